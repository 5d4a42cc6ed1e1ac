//! `table.sort` for any list and any order: a stable merge sort, since comparisons are what costs.
//!
//! It sorts positions and not values. The list is left alone until the order is known, and is then rearranged by
//! swaps, so it keeps its values whatever the comparator does and wherever the run is stopped.

use super::PIECE;
use super::list::{item, set_item};
use crate::machine::{Fault, Machine, Outcome, Task};

/// An order function is not checked on shorter lists, on which C Lua takes any.
const SHORTEST_CHECKED: usize = 4;

/// Sorts the first argument, which has at least two and less than 2^31 items.
pub(super) fn start(vm: &mut Machine, length: usize) -> Outcome {
    vm.start(MergeSort {
        length,
        stage: Stage::Survey,
        at: 1,
        is_descending: false,
        ordered: 0,
        order: Vec::new(),
        merged: Vec::new(),
        level: 0,
        run: 0,
        left: 0,
        middle: 0,
        right: 0,
        end: 0,
        swap: Swap::ReadFirst,
    })
}

#[derive(Clone, Copy)]
enum Stage {
    /// Finding how far the list already goes one way.
    Survey,
    /// Making sure that a list that seemed to go down all the way does not also go up.
    Confirm,
    /// Writing down the positions.
    Number,
    Merge,
    Arrange,
}

/// The next of a swap's four accesses, each of which may call Lua.
#[derive(Clone, Copy, PartialEq)]
enum Swap {
    ReadFirst,
    ReadSecond,
    WriteFirst,
    WriteSecond,
}

#[derive(Clone)]
struct MergeSort {
    length: usize,
    stage: Stage,
    /// How far the survey, or the arranging, has come.
    at: usize,
    is_descending: bool,
    /// How many of the first positions were in order from the start.
    ordered: usize,
    /// Positions in the list, from zero, as sorted runs.
    order: Vec<u32>,
    /// The same for runs twice as long, as far as they are known.
    merged: Vec<u32>,
    /// `merged` will have `2^level` runs, of even lengths so that no merge is lopsided. `run` have been begun.
    level: u32,
    run: usize,
    /// What remains of the two runs being merged: `left..middle` and `right..end`. While arranging, `left` is the
    /// position being filled.
    left: usize,
    middle: usize,
    right: usize,
    end: usize,
    swap: Swap,
}

/// Whether the item at one position belongs before that at another.
#[inline(always)]
fn precedes(vm: &mut Machine, one: usize, other: usize) -> Result<bool, Fault> {
    let (list, comparator, arguments) = (vm.argument(1), vm.argument(2), vm.argument_count());
    // The two values wait on the stack, whose height tells which of three calls of Lua was made last.
    if vm.height() < arguments + 2 {
        if vm.height() == arguments {
            vm.checkpoint()?;
            let value = item(vm, list, one as i64 + 1)?;
            vm.push(value);
        }
        let value = item(vm, list, other as i64 + 1)?;
        vm.push(value);
        vm.charge(6);
    }
    let (one, other) = (vm.slot(arguments + 1), vm.slot(arguments + 2));
    let precedes = if comparator.is_nil() {
        vm.less_than(one, other)?
    } else {
        vm.call(comparator, &[one, other])?.is_true()
    };
    vm.pop();
    vm.pop();
    Ok(precedes)
}

impl Task for MergeSort {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        loop {
            self.stage = match self.stage {
                Stage::Survey => {
                    self.survey(vm)?;
                    if self.at == self.length && !self.is_descending {
                        return vm.give_all([]);
                    }
                    Stage::Confirm
                }
                Stage::Confirm => {
                    if self.at == self.length
                        && self.length >= SHORTEST_CHECKED
                        && precedes(vm, 0, self.at - 1)?
                    {
                        return Err(vm.error("invalid order function for sorting"));
                    }
                    let bytes = self.length.saturating_mul(2 * size_of::<u32>());
                    if bytes > vm.heap.limit() {
                        return Err(vm.out_of_memory());
                    }
                    vm.hold(bytes);
                    vm.charge(16);
                    (self.ordered, self.at, self.level) = (self.at, 0, (self.length - 1).ilog2());
                    Stage::Number
                }
                Stage::Number => {
                    self.number(vm)?;
                    if self.ordered == self.length { Stage::Arrange } else { Stage::Merge }
                }
                Stage::Merge => {
                    self.merge(vm)?;
                    self.left = 0;
                    Stage::Arrange
                }
                Stage::Arrange => {
                    self.arrange(vm)?;
                    return vm.give_all([]);
                }
            }
        }
    }
}

impl MergeSort {
    #[inline(never)]
    fn survey(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        while self.at < self.length {
            let descends = precedes(vm, self.at, self.at - 1)?;
            if self.at > 1 && descends != self.is_descending {
                break;
            }
            (self.at, self.is_descending) = (self.at + 1, descends);
        }
        Ok(())
    }

    #[inline(never)]
    fn number(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let reversed = if self.is_descending { self.ordered } else { 0 };
        while self.order.len() < self.length {
            vm.checkpoint()?;
            let piece = self.order.len()..self.length.min(self.order.len() + PIECE);
            vm.charge(piece.len() / 2);
            self.order.reserve_exact(self.length - piece.start);
            self.order.extend(piece.map(|at| if at < reversed { reversed - 1 - at } else { at } as u32));
        }
        self.merged.reserve_exact(self.length);
        Ok(())
    }

    #[inline(always)]
    fn merge(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        loop {
            while self.left < self.middle && self.right < self.end {
                let (left, right) = (self.order[self.left], self.order[self.right]);
                let takes_right = precedes(vm, right as usize, left as usize)?;
                self.merged.push(if takes_right { right } else { left });
                self.left += usize::from(!takes_right);
                self.right += usize::from(takes_right);
            }
            if !self.next_merge(vm)? {
                return Ok(());
            }
        }
    }

    /// Copies what is left of the two runs, and takes up the next two if there are any.
    #[inline(never)]
    fn next_merge(&mut self, vm: &mut Machine) -> Result<bool, Fault> {
        for (next, end) in [(&mut self.left, self.middle), (&mut self.right, self.end)] {
            while *next < end {
                vm.checkpoint()?;
                let count = PIECE.min(end - *next);
                self.merged.extend_from_slice(&self.order[*next..][..count]);
                vm.charge(3 + count / 8);
                *next += count;
            }
        }
        if self.end == self.length {
            std::mem::swap(&mut self.order, &mut self.merged);
            if self.level == 0 {
                return Ok(false);
            }
            self.merged.clear();
            (self.level, self.run, self.end) = (self.level - 1, 0, 0);
        }
        let boundary = |half: usize| ((half as u64 * self.length as u64) >> (self.level + 1)) as usize;
        let (middle, end) = (boundary(2 * self.run + 1), boundary(2 * self.run + 2));
        let middle = if end <= self.ordered { end } else { middle };
        (self.left, self.middle, self.right, self.end) = (self.end, middle, middle, end);
        self.run += 1;
        Ok(true)
    }

    /// Follows each cycle of the permutation, from the position `at`. A position that is filled points to itself.
    #[inline(never)]
    fn arrange(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        while self.at < self.length {
            if self.swap == Swap::ReadFirst {
                vm.checkpoint()?;
            }
            let (place, source) = (self.left, self.order[self.left] as usize);
            if source == self.at || source == place {
                self.at += 1;
                self.left = self.at;
            } else {
                self.exchange(vm, place as i64 + 1, source as i64 + 1)?;
                self.left = source;
            }
            self.order[place] = place as u32;
            vm.charge(2);
        }
        Ok(())
    }

    #[inline(always)]
    fn exchange(&mut self, vm: &mut Machine, first: i64, second: i64) -> Result<(), Fault> {
        let (list, arguments) = (vm.argument(1), vm.argument_count());
        for (access, index, next) in
            [(Swap::ReadFirst, first, Swap::ReadSecond), (Swap::ReadSecond, second, Swap::WriteFirst)]
        {
            if self.swap == access {
                let value = item(vm, list, index)?;
                vm.push(value);
                self.swap = next;
            }
        }
        if self.swap == Swap::WriteFirst {
            set_item(vm, list, first, vm.slot(arguments + 2))?;
            self.swap = Swap::WriteSecond;
        }
        set_item(vm, list, second, vm.slot(arguments + 1))?;
        vm.set_height(arguments);
        vm.charge(8);
        self.swap = Swap::ReadFirst;
        Ok(())
    }
}
