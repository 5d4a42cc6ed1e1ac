//! The `utf8` table.

mod encoding;
mod positions;
mod shortcuts;

use std::ops::Range;

use super::catalog::{Constant, Content, native};
use super::string::reserve_results;
use crate::heap::{Space, Str, Value};
use crate::machine::{Done, Fault, Machine, Native, Outcome, Task, shortcut};
use encoding::{Walk, character_at, continues_at, count_some, decode_some, encode};
use positions::{default_start, to_count, to_decode, to_walk};

pub const FUNCTIONS: &[Native] = &[
    Native::new("utf8.char", |vm| vm.start(Encode { encoded: 0 })).or(shortcuts::char),
    Native::new("utf8.codepoint", codepoint).or(shortcuts::codepoint),
    Native::new("utf8.codes", codes)
        .or(shortcut!(|heap, _| [string] => codes_loop(heap, string.as_string()?, false))),
    Native::new("utf8.len", len).or(shortcuts::len),
    Native::new("utf8.offset", offset).or(shortcuts::offset),
    Native::new("codes step", |vm| codes_step(vm, false)).or(shortcuts::codes_step::<false>).unlisted(),
    Native::new("lax codes step", |vm| codes_step(vm, true)).or(shortcuts::codes_step::<true>).unlisted(),
];

pub const CONSTANTS: &[Constant] =
    &[Constant { name: "utf8.charpattern", content: Content::Text(b"[\0-\x7F\xC2-\xFD][\x80-\xBF]*") }];

const INVALID: &str = "invalid UTF-8 code";

/// How many characters are decoded between two checkpoints.
const BATCH: usize = 32;

#[derive(Clone)]
struct Encode {
    encoded: usize,
}

impl Task for Encode {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.encoded < vm.argument_count() {
            vm.checkpoint()?;
            self.encoded += 1;
            let (code, out) = (vm.integer(self.encoded)?, vm.text.tail());
            encode(&mut vm.meter, code, |byte| out.push(byte))
                .ok_or_else(|| vm.bad_argument(self.encoded, "value out of range"))?;
        }
        vm.give_text()
    }
}

fn codepoint(vm: &mut Machine) -> Outcome {
    let (len, first) = (vm.string(1)?.len(&vm.heap), vm.integer_or(2, 1)?);
    let left = to_decode(first, vm.integer_or(3, first)?, len).map_err(|refusal| refusal.raise(vm))?;
    vm.start(Decode { left })
}

#[derive(Clone)]
struct Decode {
    left: Range<usize>,
}

impl Task for Decode {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (string, is_lax) = (vm.string(1)?, vm.argument(4).is_true());
        if vm.height() == vm.argument_count() {
            reserve_results(vm, self.left.len(), "string slice too long")?;
        }
        let mut codes = [Value::NIL; BATCH];
        while !self.left.is_empty() {
            let count =
                decode_some(&mut vm.meter, string.bytes(&vm.heap), &mut self.left, is_lax, &mut codes)
                    .ok_or_else(|| vm.error(INVALID))?;
            for &code in &codes[..count] {
                vm.push(code);
            }
            vm.checkpoint()?;
        }
        vm.give_from(vm.argument_count() + 1)
    }
}

fn len(vm: &mut Machine) -> Outcome {
    let len = vm.string(1)?.len(&vm.heap);
    let left =
        to_count(vm.integer_or(2, 1)?, vm.integer_or(3, -1)?, len).map_err(|refusal| refusal.raise(vm))?;
    vm.start(Count { left, count: 0 })
}

#[derive(Clone)]
struct Count {
    left: Range<usize>,
    count: usize,
}

impl Task for Count {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (string, is_lax) = (vm.string(1)?, vm.argument(4).is_true());
        while !self.left.is_empty() {
            vm.checkpoint()?;
            match count_some(&mut vm.meter, string.bytes(&vm.heap), &mut self.left, is_lax) {
                Ok(count) => self.count += count,
                Err(at) => return vm.give_all([Value::NIL, (at + 1).into()]),
            }
        }
        vm.give(self.count)
    }
}

/// The place where a walk ends, unless that is outside the string. It may suspend, so it is for tasks.
fn finish(vm: &mut Machine, walk: &mut Walk, string: Str) -> Result<Option<usize>, Fault> {
    loop {
        if let Some(place) = walk.advance(&mut vm.meter, string.bytes(&vm.heap)) {
            return Ok(place);
        }
        vm.checkpoint()?;
    }
}

impl Task for Walk {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let string = vm.string(1)?;
        let place = finish(vm, self, string)?;
        vm.give(place.map(|at| at + 1))
    }
}

fn offset(vm: &mut Machine) -> Outcome {
    let (string, count) = (vm.string(1)?, vm.integer(2)?);
    let from = vm.integer_or(3, default_start(count, string.len(&vm.heap)))?;
    let walk = to_walk(string.bytes(&vm.heap), count, from).map_err(|refusal| refusal.raise(vm))?;
    vm.start(walk)
}

/// What a `for` loop over the string's characters starts with, unless the first is plainly invalid.
#[inline(always)]
fn codes_loop(space: &Space, string: Str, is_lax: bool) -> Option<[Value; 3]> {
    let step = if is_lax { native!("lax codes step") } else { native!("codes step") };
    (!continues_at(string.bytes(space), 0)).then_some([step, string.into(), 0_i64.into()])
}

fn codes(vm: &mut Machine) -> Outcome {
    let string = vm.string(1)?;
    let values =
        codes_loop(&vm.heap, string, vm.argument(2).is_true()).ok_or_else(|| vm.bad_argument(1, INVALID))?;
    vm.give_all(values)
}

fn codes_step(vm: &mut Machine, is_lax: bool) -> Outcome {
    let string = vm.string(1)?;
    let last = vm.coerce_to_number(vm.argument(2)).and_then(|number| number.to_integer()).unwrap_or(0);
    let bytes = string.bytes(&vm.heap);
    let Some(at) = usize::try_from(last).ok().filter(|&at| at < bytes.len()) else {
        return Ok(Done::Values(0));
    };
    let left = continues_at(bytes, at).into();
    vm.start(NextCode { walk: Walk { at, left }, is_lax })
}

#[derive(Clone)]
struct NextCode {
    walk: Walk,
    is_lax: bool,
}

impl Task for NextCode {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let string = vm.string(1)?;
        let Some(at) = finish(vm, &mut self.walk, string)?.filter(|&at| at < string.len(&vm.heap)) else {
            return Ok(Done::Values(0));
        };
        let values = character_at(&mut vm.meter, string.bytes(&vm.heap), at, self.is_lax)
            .ok_or_else(|| vm.error(INVALID))?;
        vm.give_all(values)
    }
}
