//! `json.encode`.
//!
//! The stack holds each open table with the key of its current member, which together are the path that an error
//! names. The key is nil until the first member.

use std::fmt::Write;

use super::strings::{needs_escape, plain_run, push_escape};
use super::{MAX_DEPTH, Setback, is_json_array, json_null};
use crate::heap::{Next, Str, Table, Tag, Value};
use crate::machine::{Machine, Outcome, Task};

/// Places on the stack. The value whose turn it is, and then null, come before the path.
const VALUE: usize = 1;
const NULL: usize = 2;

/// How many steps at each end of a long path, and how many bytes of a key, an error shows.
const SHOWN_STEPS: usize = 8;
const SHOWN_BYTES: usize = 40;

enum Obstacle {
    /// The current value is of a kind that JSON lacks.
    Value,
    NotUtf8,
    Cycle,
    TooDeep,
    /// The innermost table has a key that is not UTF-8, lacks an item, or has a key that does not belong.
    KeyNotUtf8,
    Hole(i64),
    Key(Value),
}

type Step<T = ()> = Result<T, Setback<Obstacle>>;

pub(super) fn encode(vm: &mut Machine) -> Outcome {
    vm.any(1)?;
    let null = json_null(vm);
    vm.set_height(VALUE);
    vm.push(null);
    vm.charge(8);
    vm.start(Encoder { stage: Stage::Value, written: 0, open: Vec::new() })
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Finding the innermost table's next member.
    Member,
    RestOfKey,
    Value,
    RestOfValue,
}

#[derive(Clone, Copy)]
struct Container {
    /// An array's length. An object has none.
    length: Option<i64>,
    /// How many of an array's items have had their turn.
    items: i64,
    /// How far the traversal has come that lists an object's members, or checks an array for other keys.
    position: u32,
}

#[derive(Clone)]
struct Encoder {
    stage: Stage,
    /// How much of a string has been written.
    written: usize,
    open: Vec<Container>,
}

impl Task for Encoder {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        match self.write(vm) {
            Ok(()) => vm.give_text(),
            Err(Setback::Fault(fault)) => Err(fault),
            Err(Setback::Refused(obstacle)) => {
                let message = self.explain(vm, obstacle);
                vm.charge(message.len());
                Err(vm.error(message))
            }
        }
    }
}

impl Encoder {
    fn write(&mut self, vm: &mut Machine) -> Step {
        loop {
            vm.checkpoint()?;
            if self.stage == Stage::Member {
                let Some(container) = self.open.last_mut() else { return Ok(()) };
                vm.charge(4);
                match next_member(vm, container)? {
                    Some(stage) => self.stage = stage,
                    None => drop(self.open.pop()),
                }
            }
            if self.stage == Stage::RestOfKey {
                self.finish_string(vm, vm.slot(vm.height()), Obstacle::KeyNotUtf8)?;
                vm.text.tail().push(b':');
                self.stage = Stage::Value;
            }
            if self.stage == Stage::Value {
                self.stage = self.begin_value(vm)?;
            }
            if self.stage == Stage::RestOfValue {
                self.finish_string(vm, vm.slot(VALUE), Obstacle::NotUtf8)?;
                self.stage = Stage::Member;
            }
        }
    }

    /// Writes a simple value whole, or the start of another.
    #[inline(always)]
    fn begin_value(&mut self, vm: &mut Machine) -> Step<Stage> {
        let value = vm.slot(VALUE);
        if value.as_string().is_some() {
            vm.text.tail().push(b'"');
            return Ok(Stage::RestOfValue);
        } else if let Some(integer) = value.as_integer() {
            vm.text.push(itoa::Buffer::new().format(integer).as_bytes());
            vm.charge(2);
        } else if let Some(float) = value.as_float().filter(|float| float.is_finite()) {
            vm.text.push(zmij::Buffer::new().format_finite(float).as_bytes());
            vm.charge(8);
        } else if let Some(table) = value.as_table() {
            self.begin_table(vm, table)?;
        } else {
            match value.tag() {
                Tag::TRUE => vm.text.push(b"true"),
                Tag::FALSE => vm.text.push(b"false"),
                _ if value.is_nil() || value.is(vm.slot(NULL)) => vm.text.push(b"null"),
                _ => return Err(Setback::Refused(Obstacle::Value)),
            }
        }
        Ok(Stage::Member)
    }

    #[inline]
    fn begin_table(&mut self, vm: &mut Machine, table: Table) -> Step {
        let depth = self.open.len();
        vm.charge(4 + depth / 2);
        if (0..depth).any(|level| vm.slot(NULL + 1 + 2 * level).is(table.into())) {
            return Err(Setback::Refused(Obstacle::Cycle));
        }
        if depth == MAX_DEPTH {
            return Err(Setback::Refused(Obstacle::TooDeep));
        }
        let length = Some(vm.raw_length(table)).filter(|&length| length > 0 || is_json_array(vm, table));
        let position = length.map_or(0, |length| length.min(table.size(&vm.heap) as i64) as u32);
        self.open.push(Container { length, items: 0, position });
        vm.text.tail().push(if length.is_some() { b'[' } else { b'{' });
        vm.push(table);
        vm.push(Value::NIL);
        Ok(())
    }

    /// Writes what comes after a string's opening quote.
    #[inline(always)]
    fn finish_string(&mut self, vm: &mut Machine, string: Value, not_utf8: Obstacle) -> Step {
        let string = string.as_string().expect("only strings come to this stage");
        loop {
            let rest = &string.bytes(&vm.heap)[self.written..];
            let run = plain_run(rest);
            vm.text.push(&rest[..run.len]);
            vm.meter.charge(3 + run.fuel);
            self.written += run.len;
            match rest.get(run.len) {
                None => break,
                Some(&byte) if needs_escape(byte) => {
                    push_escape(vm.text.tail(), byte);
                    self.written += 1;
                }
                Some(_) if run.len == 0 => return Err(Setback::Refused(not_utf8)),
                Some(_) => {}
            }
            vm.checkpoint()?;
        }
        vm.text.tail().push(b'"');
        self.written = 0;
        Ok(())
    }

    #[cold]
    fn explain(&self, vm: &Machine, obstacle: Obstacle) -> String {
        let (value, depth) = (vm.slot(VALUE), self.open.len());
        let (what, steps) = match obstacle {
            Obstacle::Value => match value.as_float() {
                Some(float) if float.is_nan() => ("NaN".into(), depth),
                Some(_) => ("an infinite number".into(), depth),
                None => (format!("a {}", value.type_of().name()), depth),
            },
            Obstacle::NotUtf8 => ("a string that is not UTF-8".into(), depth),
            Obstacle::Cycle => ("a table that contains itself".into(), depth),
            Obstacle::TooDeep => (format!("tables nested more than {MAX_DEPTH} deep"), depth),
            Obstacle::KeyNotUtf8 => ("a key that is not UTF-8".into(), depth - 1),
            Obstacle::Hole(index) => (format!("a sparse array (item {index} is nil)"), depth - 1),
            Obstacle::Key(key) => (
                match (key.as_string(), key.as_integer()) {
                    (Some(name), _) => format!("an array that also has the key {}", quoted(vm, name)),
                    (_, Some(index)) => format!("a sparse or mixed table (it has the key {index})"),
                    _ if key.as_float().is_some() => "a table with a float as a key".into(),
                    _ => format!("a table with a {} as a key", key.type_of().name()),
                },
                depth - 1,
            ),
        };
        format!("cannot encode {what} at {}", path(vm, steps))
    }
}

/// Takes up the innermost table's next member, and gives the stage to go on with. `None` means that it has closed.
#[inline(always)]
fn next_member(vm: &mut Machine, container: &mut Container) -> Step<Option<Stage>> {
    let top = vm.height();
    let table = vm.slot(top - 1).as_table().expect("it was pushed when it was opened");
    let (key, value, stage) = if container.length.is_some_and(|length| container.items < length) {
        container.items += 1;
        let value = table.get(&vm.heap, container.items.into());
        if value.is_nil() {
            return Err(Setback::Refused(Obstacle::Hole(container.items)));
        }
        (container.items.into(), value, Stage::Value)
    } else {
        let (key, value) = match table.next(&vm.heap, container.position) {
            Next::Pair(key, value, position) => {
                container.position = position;
                (key, value)
            }
            Next::Gap(position) => {
                container.position = position;
                vm.charge(4);
                return Ok(Some(Stage::Member));
            }
            Next::End => {
                vm.text.tail().push(if container.length.is_some() { b']' } else { b'}' });
                vm.pop();
                vm.pop();
                return Ok(None);
            }
        };
        match (container.length, key.as_integer()) {
            (None, _) if key.as_string().is_some() => (key, value, Stage::RestOfKey),
            (Some(length), Some(index)) if (1..=length).contains(&index) => return Ok(Some(Stage::Member)),
            _ => return Err(Setback::Refused(Obstacle::Key(key))),
        }
    };
    if !vm.slot(top).is_nil() {
        vm.text.tail().push(b',');
    }
    if stage == Stage::RestOfKey {
        vm.text.tail().push(b'"');
    }
    vm.set_slot(top, key);
    vm.set_slot(VALUE, value);
    Ok(Some(stage))
}

/// The first `steps` keys, as Lua code would index by them.
fn path(vm: &Machine, steps: usize) -> String {
    let mut path = String::from("value");
    for step in 0..steps {
        let key = vm.slot(NULL + 2 + 2 * step);
        let _ = match key.as_string() {
            _ if step == SHOWN_STEPS && step + SHOWN_STEPS < steps => write!(path, " ... "),
            _ if step >= SHOWN_STEPS && step + SHOWN_STEPS < steps => Ok(()),
            Some(name) if is_identifier(name.bytes(&vm.heap)) => {
                write!(path, ".{}", name.bytes(&vm.heap).escape_ascii())
            }
            Some(name) => write!(path, "[{}]", quoted(vm, name)),
            None => write!(path, "[{}]", key.as_integer().unwrap_or_default()),
        };
    }
    path
}

fn is_identifier(name: &[u8]) -> bool {
    name.len() <= SHOWN_BYTES
        && name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn quoted(vm: &Machine, name: Str) -> String {
    let bytes = name.bytes(&vm.heap);
    let shown = bstr::BStr::new(&bytes[..bytes.len().min(SHOWN_BYTES)]);
    format!("{shown:?}{}", if bytes.len() > SHOWN_BYTES { "..." } else { "" })
}
