//! `table.insert`, `table.remove` and `table.move`, which all copy a range of items.

use super::PIECE;
use super::list::{Use, check, checked_length, item, plain_items, set_item};
use crate::heap::{Event, Heap, Value};
use crate::machine::{Fault, Machine, Outcome, Task};

/// A copy in progress of `left` items of the first argument, from the index `from` on, to the index `to` on.
#[derive(Clone)]
struct Transfer {
    from: i64,
    to: i64,
    left: u64,
    /// Whether the last item goes first.
    is_backwards: bool,
    /// The next item has been read, and is on top of the stack.
    is_carrying: bool,
}

impl Transfer {
    #[inline(always)]
    fn new(from: i64, to: i64, left: u64, is_backwards: bool) -> Transfer {
        Transfer { from, to, left, is_backwards, is_carrying: false }
    }

    /// Where the next `count` items come from and go to.
    #[inline(always)]
    fn next(&self, count: u64) -> (i64, i64) {
        let skipped = if self.is_backwards { self.left - count } else { 0 };
        (self.from.wrapping_add_unsigned(skipped), self.to.wrapping_add_unsigned(skipped))
    }

    /// The most items that are worth trying to copy at once: going forwards, no more than both arrays have left.
    #[inline(always)]
    fn room(&self, vm: &Machine, source: Value, target: Value) -> u64 {
        let after = |list: Value, index: i64| {
            list.as_table().map_or(0, |table| (table.size(&vm.heap) as u64 + 1).saturating_sub(index as u64))
        };
        if self.is_backwards {
            PIECE as u64
        } else {
            after(source, self.from).min(after(target, self.to)).min(PIECE as u64)
        }
    }

    #[inline(always)]
    fn advance(&mut self, count: u64) {
        self.left -= count;
        if !self.is_backwards {
            (self.from, self.to) =
                (self.from.wrapping_add_unsigned(count), self.to.wrapping_add_unsigned(count));
        }
    }

    #[inline(always)]
    fn finish(&mut self, vm: &mut Machine, target: Value) -> Result<(), Fault> {
        while self.left > 0 {
            self.copy_some(vm, target)?;
        }
        Ok(())
    }

    fn copy_some(&mut self, vm: &mut Machine, target: Value) -> Result<(), Fault> {
        vm.checkpoint()?;
        let source = vm.argument(1);
        if !self.is_carrying {
            let count = self.left.min(self.room(vm, source, target)).max(1);
            let (from, to) = self.next(count);
            if let Some(destination) = plain_items(vm, target, Use::Write, to, count as usize)
                && let Some(items) = plain_items(vm, source, Use::Read, from, count as usize)
            {
                items.copy_to(&mut vm.heap, destination);
                vm.charge(2 + count as usize / 4);
                self.advance(count);
                return Ok(());
            }
            let value = item(vm, source, self.next(1).0)?;
            vm.push(value);
            self.is_carrying = true;
        }
        set_item(vm, target, self.next(1).1, vm.slot(vm.height()))?;
        vm.pop();
        vm.charge(4);
        self.is_carrying = false;
        self.advance(1);
        Ok(())
    }
}

/// Appends to a plain list whose array has room.
#[inline(always)]
pub(super) fn push(heap: &mut Heap, list: Value, value: Value) -> Option<[Value; 0]> {
    let table = list
        .as_table()
        .filter(|table| table.ignores(heap, Event::Len) && table.ignores(heap, Event::NewIndex))?;
    let length = table.quick_length(heap)?;
    table.item(heap, length + 1)?.set(heap, value);
    Some([])
}

/// Takes the last item of a plain list that has one.
#[inline(always)]
pub(super) fn pop(heap: &mut Heap, list: Value) -> Option<Value> {
    let table = list.as_table().filter(|table| table.ignores(heap, Event::Len))?;
    let length = table.quick_length(heap)?;
    let slot = table.item(heap, length)?;
    let last = slot.get(heap);
    slot.set(heap, Value::NIL);
    Some(last)
}

pub(super) fn insert(vm: &mut Machine) -> Outcome {
    let end = checked_length(vm, &[Use::Read, Use::Write])?.wrapping_add(1);
    let index = match vm.argument_count() {
        2 => end,
        3 => {
            let index = vm.integer(2)?;
            if (index as u64).wrapping_sub(1) >= end as u64 {
                return Err(vm.bad_argument(2, "position out of bounds"));
            }
            index
        }
        _ => return Err(vm.error("wrong number of arguments to 'insert'")),
    };
    let after = if index < end { end.abs_diff(index) } else { 0 };
    vm.start(Insert { index, shift: Transfer::new(index, index.wrapping_add(1), after, true) })
}

#[derive(Clone)]
struct Insert {
    index: i64,
    shift: Transfer,
}

impl Task for Insert {
    #[inline(always)]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let list = vm.argument(1);
        self.shift.finish(vm, list)?;
        set_item(vm, list, self.index, vm.slot(vm.argument_count()))?;
        vm.give_all([])
    }
}

pub(super) fn remove(vm: &mut Machine) -> Outcome {
    let length = checked_length(vm, &[Use::Read, Use::Write])?;
    let index = vm.integer_or(2, length)?;
    if index != length && (index as u64).wrapping_sub(1) > length as u64 {
        return Err(vm.bad_argument(2, "position out of bounds"));
    }
    let after = if index < length { length.abs_diff(index) } else { 0 };
    vm.start(Remove { shift: Transfer::new(index.wrapping_add(1), index, after, false) })
}

/// The shift's destination is at first the item to return, and in the end the one to clear.
#[derive(Clone)]
struct Remove {
    shift: Transfer,
}

impl Task for Remove {
    #[inline(always)]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (list, arguments) = (vm.argument(1), vm.argument_count());
        if vm.height() == arguments {
            let removed = item(vm, list, self.shift.to)?;
            vm.push(removed);
        }
        self.shift.finish(vm, list)?;
        set_item(vm, list, self.shift.to, Value::NIL)?;
        vm.give_from(arguments + 1)
    }
}

pub(super) fn move_items(vm: &mut Machine) -> Outcome {
    let (first, last, to) = (vm.integer(2)?, vm.integer(3)?, vm.integer(4)?);
    let target = if vm.argument(5).is_nil() { 1 } else { 5 };
    check(vm, 1, &[Use::Read])?;
    check(vm, target, &[Use::Write])?;
    if last < first {
        return vm.give(vm.argument(target));
    }
    let Some(gap) = last.checked_sub(first).filter(|&gap| gap < i64::MAX) else {
        return Err(vm.bad_argument(3, "too many elements to move"));
    };
    if to.checked_add(gap).is_none() {
        return Err(vm.bad_argument(4, "destination wrap around"));
    }
    // Two proxies that call themselves equal may stand for the same list.
    let overlaps = first < to && to <= last && vm.equal(vm.argument(1), vm.argument(target))?;
    vm.start(Move { target, transfer: Transfer::new(first, to, gap as u64 + 1, overlaps) })
}

#[derive(Clone)]
struct Move {
    /// The position of the list to write to among the arguments.
    target: usize,
    transfer: Transfer,
}

impl Task for Move {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let target = vm.argument(self.target);
        self.transfer.finish(vm, target)?;
        vm.give(target)
    }
}
