//! Positions in strings, and the functions that take a string apart or put one together byte by byte.

use std::ops::Range;

use crate::heap::{SMALL, Str};
use crate::machine::{Fault, Machine, Outcome, Task};

/// How many values are moved between two checkpoints.
const BATCH: usize = 1024;

/// How many bytes come before a starting position. It may be more than there are.
#[inline(always)]
pub fn offset_of(position: i64, len: usize) -> usize {
    let offset = if position < 0 { len as i64 + position } else { position - 1 };
    offset.clamp(0, len as i64 + 1) as usize
}

/// The bytes from position `first` to position `last`.
#[inline(always)]
pub fn span(first: i64, last: i64, len: usize) -> Range<usize> {
    let end = if last < 0 { len as i64 + last + 1 } else { last }.clamp(0, len as i64) as usize;
    offset_of(first, len).min(end)..end
}

/// Makes room on the stack for `count` results, or raises C Lua's error with that reason.
#[inline]
pub fn reserve_results(vm: &mut Machine, count: usize, reason: &str) -> Result<(), Fault> {
    if vm.reserve_stack(count)? { Ok(()) } else { Err(vm.error(format!("stack overflow ({reason})"))) }
}

/// Moves `at` on to the next zero byte, and returns whether there is one. It may suspend, so it is for tasks.
pub fn find_zero(vm: &mut Machine, string: Str, at: &mut usize) -> Result<bool, Fault> {
    loop {
        let rest = &string.bytes(&vm.heap)[*at..];
        let zero = memchr::memchr(0, &rest[..rest.len().min(SMALL)]);
        let passed = zero.unwrap_or(rest.len().min(SMALL));
        *at += passed;
        vm.charge_bytes(passed);
        if passed < SMALL {
            return Ok(zero.is_some());
        }
        vm.checkpoint()?;
    }
}

pub fn len(vm: &mut Machine) -> Outcome {
    let len = vm.string(1)?.len(&vm.heap);
    vm.give(len)
}

pub fn sub(vm: &mut Machine) -> Outcome {
    let (string, first, last) = (vm.string(1)?, vm.integer(2)?, vm.integer_or(3, -1)?);
    let part = vm.substring(string, span(first, last, string.len(&vm.heap)))?;
    vm.give(part)
}

pub fn byte(vm: &mut Machine) -> Outcome {
    let (string, first) = (vm.string(1)?, vm.integer_or(2, 1)?);
    let last = vm.integer_or(3, first)?;
    let bytes = string.bytes(&vm.heap);
    let left = span(first, last, bytes.len());
    if let [byte] = bytes[left.clone()] {
        return vm.give(i64::from(byte));
    }
    vm.start(Bytes { left })
}

#[derive(Clone)]
struct Bytes {
    left: Range<usize>,
}

impl Task for Bytes {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let string = vm.string(1)?;
        if vm.height() == vm.argument_count() {
            reserve_results(vm, self.left.len(), "string slice too long")?;
        }
        loop {
            vm.charge(self.left.len().min(BATCH));
            for at in self.left.by_ref().take(BATCH) {
                vm.push(i64::from(string.bytes(&vm.heap)[at]));
            }
            if self.left.is_empty() {
                return vm.give_from(vm.argument_count() + 1);
            }
            vm.checkpoint()?;
        }
    }
}

pub fn char(vm: &mut Machine) -> Outcome {
    vm.start(Characters)
}

/// Its progress is the length of the text.
#[derive(Clone)]
struct Characters;

impl Task for Characters {
    #[inline]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        for position in vm.text.len() + 1..=vm.argument_count() {
            vm.checkpoint()?;
            let byte = u8::try_from(vm.integer(position)?)
                .map_err(|_| vm.bad_argument(position, "value out of range"))?;
            vm.text.tail().push(byte);
            vm.charge(1);
        }
        vm.give_text()
    }
}
