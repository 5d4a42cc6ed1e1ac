//! `gsub`.

use moonpen_compiler::Number;

use super::search::{Job, complete, is_anchored, push_captures, refuse, start_job};
use crate::heap::{Event, Key, Str, Type, Value};
use crate::machine::{Fault, Machine, Outcome};
use crate::pattern::{Capture, Matcher};

/// How much of a template is read between two checkpoints.
const PIECE: usize = 4096;

pub fn gsub(vm: &mut Machine) -> Outcome {
    let (_, pattern, most) = (vm.string(1)?, vm.string(2)?, vm.integer_or(4, i64::MAX)?);
    if !matches!(vm.argument(3).type_of(), Type::String | Type::Number | Type::Table | Type::Function) {
        return Err(vm.wrong_type(3, "string/function/table"));
    }
    let is_anchored = is_anchored(&vm.heap, pattern);
    let most = if is_anchored { most.min(1) } else { most };
    let job = Replace { most, count: 0, copied: 0, has_changed: false, stage: Stage::Search };
    start_job(vm, job, 0, is_anchored, None)
}

#[derive(Clone, Copy)]
enum Stage {
    Search,
    /// Expanding the template from this offset.
    Expand(usize),
    LookUp,
    Call,
    /// The function has given its answer, or left its results on the stack.
    Called,
    Finish,
}

#[derive(Clone)]
struct Replace {
    most: i64,
    count: i64,
    /// How much of the subject the text stands for.
    copied: usize,
    has_changed: bool,
    stage: Stage,
}

impl Job for Replace {
    fn step(&mut self, vm: &mut Machine, matcher: &mut Matcher) -> Outcome {
        let (subject, replacement, below) = (vm.string(1)?, vm.argument(3), vm.argument_count());
        loop {
            if let Stage::Search = self.stage {
                vm.checkpoint()?;
                let is_found =
                    self.count < self.most && complete(vm, |vm| matcher.step(subject.bytes(&vm.heap)))?;
                self.stage = if !is_found {
                    if !self.has_changed {
                        return vm.give_all([subject.into(), self.count.into()]);
                    }
                    vm.text.push_part(&vm.heap, subject, self.copied..subject.len(&vm.heap));
                    Stage::Finish
                } else if replacement.is_function() {
                    vm.push(replacement);
                    Stage::Call
                } else if replacement.type_of() == Type::Table {
                    Stage::LookUp
                } else {
                    self.drop_match(vm, matcher, subject);
                    Stage::Expand(0)
                };
            }
            match &mut self.stage {
                Stage::Search => {}
                Stage::Expand(at) => expand(vm, matcher, subject, at)?,
                Stage::LookUp => {
                    push_captures(vm, matcher, subject, below, 1)?;
                    let value = look_up(vm, replacement, vm.slot(below + 1))?;
                    self.substitute(vm, matcher, subject, value)?;
                }
                Stage::Call => {
                    push_captures(vm, matcher, subject, below + 1, matcher.capture_count().max(1))?;
                    self.stage = Stage::Called;
                    vm.charge(8);
                    if vm.height() > below + 2 {
                        return Err(vm.call_stacked(below + 1));
                    }
                    // Asking for one result only is quicker.
                    let capture = vm.pop();
                    vm.set_height(below);
                    return Err(vm.call_for_answer(replacement, &[capture]));
                }
                Stage::Called => {
                    let stacked = if vm.height() > below { vm.slot(below + 1) } else { Value::NIL };
                    let value = vm.take_answer().unwrap_or(stacked);
                    self.substitute(vm, matcher, subject, value)?;
                }
                Stage::Finish => {
                    let result = vm.finish_text()?;
                    return vm.give_all([result.into(), self.count.into()]);
                }
            }
            let end = matcher.found().end;
            matcher.begin(end, false, Some(end));
            (self.count, self.stage) = (self.count + 1, Stage::Search);
            vm.charge(2);
        }
    }
}

impl Replace {
    /// Brings the text up to the start of the match, and passes over the match.
    #[inline(always)]
    fn drop_match(&mut self, vm: &mut Machine, matcher: &Matcher, subject: Str) {
        let found = matcher.found();
        if self.copied < found.start {
            vm.text.push_part(&vm.heap, subject, self.copied..found.start);
        }
        (self.copied, self.has_changed) = (found.end, true);
    }

    /// Replaces the match by what a table or a function gave for it.
    #[inline(always)]
    fn substitute(
        &mut self,
        vm: &mut Machine,
        matcher: &Matcher,
        subject: Str,
        value: Value,
    ) -> Result<(), Fault> {
        vm.set_height(vm.argument_count());
        if value.is_true() {
            self.drop_match(vm, matcher, subject);
            if !vm.push_text(value) {
                return Err(vm.error(format!("invalid replacement value (a {})", value.type_of().name())));
            }
        }
        Ok(())
    }
}

/// `table[key]`. It may call Lua.
#[inline(always)]
fn look_up(vm: &mut Machine, table: Value, key: Value) -> Result<Value, Fault> {
    match (table.as_table(), Key::new(&vm.heap, key)) {
        (Some(table), Ok(key)) if table.ignores(&vm.heap, Event::Index) && !vm.has_answer() => {
            vm.charge(2);
            Ok(table.get(&vm.heap, key))
        }
        _ => vm.get(table, key),
    }
}

/// Appends the template from `at`, with captures in place of `%0` to `%9`.
#[inline(always)]
fn expand(vm: &mut Machine, matcher: &Matcher, subject: Str, at: &mut usize) -> Result<(), Fault> {
    let template = vm.string(3)?;
    loop {
        let rest = &template.bytes(&vm.heap)[*at..];
        let (total, plain) = (rest.len(), rest.iter().take(PIECE).take_while(|&&byte| byte != b'%').count());
        let used = match *rest {
            [] => return Ok(()),
            [b'%', b'%', ..] => {
                vm.text.push(b"%");
                2
            }
            [b'%', digit @ b'0'..=b'9', ..] => {
                let capture = match digit {
                    b'0' => Capture::Text(matcher.found()),
                    _ => matcher.capture(usize::from(digit - b'1')).map_err(|fault| refuse(vm, fault))?,
                };
                match capture {
                    Capture::Text(part) => vm.text.push_part(&vm.heap, subject, part),
                    Capture::Position(position) => {
                        vm.meter.charge(vm.text.push_number(Number::Integer(position as i64)))
                    }
                }
                2
            }
            [b'%', ..] => return Err(vm.error("invalid use of '%' in replacement string")),
            _ => {
                vm.text.push_part(&vm.heap, template, *at..*at + plain);
                plain
            }
        };
        *at += used;
        vm.charge(2 + used / 4);
        if used == total {
            return Ok(());
        }
        vm.checkpoint()?;
    }
}
