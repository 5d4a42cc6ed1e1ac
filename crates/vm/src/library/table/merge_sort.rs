//! `table.sort` for any list and any order: a stable merge sort, since comparisons are what costs.
//!
//! It sorts positions and not values. The list is left alone until the order is known, and is then rearranged by
//! swaps, so it keeps its values whatever the comparator does and wherever the run is stopped.

use moonpen_compiler::SHORT_STRING;

use super::PIECE;
use super::list::{item, set_item};
use crate::heap::{Str, Value};
use crate::machine::{Fault, Machine, Outcome, Task};

/// An order function is not checked on shorter lists, on which C Lua takes any.
const SHORTEST_CHECKED: usize = 4;

/// How many objects of each run are brought into the cache at a time, in a list too long to stay there.
const WARMED: usize = 16;
const SHORTEST_WARMED: usize = 4096;

/// Places on the stack. Values on their way to a comparison or a swap wait above them.
const LIST: usize = 1;
const COMPARATOR: usize = 2;
/// Room for every position, counted from zero, twice. It is a string so that the heap counts and keeps it.
const POSITIONS: usize = 3;

/// Sorts the first argument, which has at least two and less than 2^31 items.
pub(super) fn start(vm: &mut Machine, length: usize) -> Outcome {
    vm.set_height(COMPARATOR);
    vm.push(Value::NIL);
    vm.start(MergeSort {
        length,
        stage: Stage::Survey,
        at: 1,
        is_descending: false,
        ordered: 0,
        is_comparing: false,
        from: 0,
        to: length,
        level: 0,
        run: 0,
        left: 0,
        middle: 0,
        right: 0,
        end: 0,
        swap: Swap::Read,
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

/// The next part of a swap, each of which may call Lua.
#[derive(Clone, Copy, PartialEq)]
enum Swap {
    Read,
    WriteFirst,
    WriteSecond,
}

#[derive(Clone)]
struct MergeSort {
    length: usize,
    stage: Stage,
    /// How far the survey, the numbering or the arranging has come.
    at: usize,
    is_descending: bool,
    /// How many of the first positions were in order from the start.
    ordered: usize,
    /// The answer that comes next is that of a comparison.
    is_comparing: bool,
    /// Where the half of the positions starts that holds sorted runs, and where in the other half, which gets runs
    /// twice as long, the next one goes.
    from: usize,
    to: usize,
    /// There will be `2^level` longer runs, of even lengths so that no merge is lopsided. `run` have been begun.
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

#[inline(always)]
fn positions(vm: &mut Machine) -> &mut [[u8; 4]] {
    let string = vm.slot(POSITIONS).as_string().expect("it is made before it is used");
    string.draft(&mut vm.heap).as_chunks_mut().0
}

#[inline(always)]
fn read(position: [u8; 4]) -> usize {
    u32::from_ne_bytes(position) as usize
}

#[inline(always)]
fn stored(position: usize) -> [u8; 4] {
    (position as u32).to_ne_bytes()
}

/// The items at two positions, either of which may call Lua.
#[inline(always)]
fn pair(vm: &mut Machine, one: usize, other: usize) -> Result<[Value; 2], Fault> {
    if let Some(table) = vm.slot(LIST).as_table()
        && let (Some(one), Some(other)) =
            (table.item(&vm.heap, one as i64 + 1), table.item(&vm.heap, other as i64 + 1))
        && let (one, other) = (one.get(&vm.heap), other.get(&vm.heap))
        && !(one.is_nil() | other.is_nil() | vm.has_answer())
        && vm.height() == POSITIONS
    {
        return Ok([one, other]);
    }
    push_pair(vm, one, other)?;
    let second = vm.pop();
    Ok([vm.pop(), second])
}

#[cold]
fn push_pair(vm: &mut Machine, one: usize, other: usize) -> Result<(), Fault> {
    if vm.height() == POSITIONS {
        let value = item(vm, vm.slot(LIST), one as i64 + 1)?;
        vm.push(value);
    }
    let value = item(vm, vm.slot(LIST), other as i64 + 1)?;
    vm.push(value);
    Ok(())
}

impl Task for MergeSort {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if let Stage::Merge = self.stage {
            self.merge(vm)?;
        }
        self.go_on(vm)
    }
}

impl MergeSort {
    #[inline(never)]
    fn go_on(&mut self, vm: &mut Machine) -> Outcome {
        loop {
            match self.stage {
                Stage::Survey => {
                    self.survey(vm)?;
                    if self.at == self.length && !self.is_descending {
                        return vm.give_all([]);
                    }
                    self.stage = Stage::Confirm;
                }
                Stage::Confirm => {
                    let is_checked = self.at == self.length && self.length >= SHORTEST_CHECKED;
                    if is_checked && self.precedes(vm, 0, self.length - 1)? {
                        return Err(vm.error("invalid order function for sorting"));
                    }
                    (self.ordered, self.at, self.level) = (self.at, 0, (self.length - 1).ilog2());
                    self.stage = Stage::Number;
                }
                Stage::Number => {
                    self.number(vm)?;
                    self.at = 0;
                    self.stage = if self.ordered == self.length { Stage::Arrange } else { Stage::Merge };
                }
                Stage::Merge => return self.step(vm),
                Stage::Arrange => {
                    self.arrange(vm)?;
                    return vm.give_all([]);
                }
            }
        }
    }

    /// The outcome of the comparison that the sort suspended for, if it did.
    #[inline(always)]
    fn answer(&mut self, vm: &mut Machine) -> Option<bool> {
        std::mem::take(&mut self.is_comparing).then(|| vm.take_answer().is_some_and(Value::is_true))
    }

    /// Starts to find out whether the item at one position belongs before that at another.
    #[inline(always)]
    fn compare(&mut self, vm: &mut Machine, one: usize, other: usize) -> Result<bool, Fault> {
        vm.checkpoint()?;
        let (values, comparator) = (pair(vm, one, other)?, vm.slot(COMPARATOR));
        vm.charge_reads(6, 1);
        self.is_comparing = true;
        if !comparator.is_nil() {
            return Err(vm.call_for_answer(comparator, &values));
        }
        let precedes = vm.less_than(values[0], values[1])?;
        self.is_comparing = false;
        Ok(precedes)
    }

    fn precedes(&mut self, vm: &mut Machine, one: usize, other: usize) -> Result<bool, Fault> {
        self.answer(vm).map_or_else(|| self.compare(vm, one, other), Ok)
    }

    fn survey(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        while self.at < self.length {
            let descends = self.precedes(vm, self.at, self.at - 1)?;
            if self.at > 1 && descends != self.is_descending {
                break;
            }
            (self.at, self.is_descending) = (self.at + 1, descends);
        }
        Ok(())
    }

    fn number(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        if vm.slot(POSITIONS).is_nil() {
            let bytes = self.length.saturating_mul(2 * size_of::<u32>()).max(SHORT_STRING + 1);
            if bytes > vm.heap.limit() {
                return Err(vm.out_of_memory());
            }
            vm.reserve(Str::footprint(bytes))?;
            let string = vm.heap.draft_string(bytes);
            vm.set_slot(POSITIONS, string);
        }
        let reversed = if self.is_descending { self.ordered } else { 0 };
        while self.at < self.length {
            vm.checkpoint()?;
            let piece = self.at..self.length.min(self.at + PIECE);
            vm.charge(4 + piece.len() / 2);
            self.at = piece.end;
            for (place, at) in positions(vm)[piece.clone()].iter_mut().zip(piece) {
                *place = stored(if at < reversed { reversed - 1 - at } else { at });
            }
        }
        Ok(())
    }

    /// A comparator's every return comes through here.
    #[inline(always)]
    fn merge(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let mut takes_right = self.answer(vm);
        loop {
            if self.to.is_multiple_of(WARMED) && self.length > SHORTEST_WARMED {
                self.warm(vm);
            }
            let positions = positions(vm);
            if let Some(takes_right) = takes_right {
                positions[self.to] = positions[if takes_right { self.right } else { self.left }];
                self.to += 1;
                self.left += usize::from(!takes_right);
                self.right += usize::from(takes_right);
            }
            takes_right = if self.left < self.middle && self.right < self.end {
                let (left, right) = (read(positions[self.left]), read(positions[self.right]));
                Some(self.compare(vm, right, left)?)
            } else if self.next_merge(vm)? {
                None
            } else {
                (self.stage, self.left) = (Stage::Arrange, 0);
                return Ok(());
            }
        }
    }

    /// Reads the objects that are next in both runs, so that the waits for memory overlap. A comparator would meet
    /// them one at a time.
    #[inline(never)]
    fn warm(&self, vm: &Machine) {
        let (Some(list), Some(positions)) = (vm.slot(LIST).as_table(), vm.slot(POSITIONS).as_string()) else {
            return;
        };
        let positions = positions.bytes(&vm.heap).as_chunks().0;
        for next in [self.left, self.right] {
            for &position in positions[..self.from + self.length].iter().skip(next).take(WARMED) {
                list.item(&vm.heap, read(position) as i64 + 1)
                    .inspect(|item| item.get(&vm.heap).warm(&vm.heap));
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
                positions(vm).copy_within(*next..*next + count, self.to);
                vm.charge(3 + count / 8);
                (*next, self.to) = (*next + count, self.to + count);
            }
        }
        if self.run == 1 << self.level {
            (self.from, self.to) = (self.length - self.from, self.from);
            if self.level == 0 {
                return Ok(false);
            }
            (self.level, self.run) = (self.level - 1, 0);
        }
        let [start, middle, end] = [0, 1, 2]
            .map(|half| (((2 * self.run + half) as u64 * self.length as u64) >> (self.level + 1)) as usize);
        let middle = self.from + if end <= self.ordered { end } else { middle };
        (self.left, self.middle, self.right, self.end) = (self.from + start, middle, middle, self.from + end);
        self.run += 1;
        Ok(true)
    }

    /// Follows each cycle of the permutation, from the position `at`. A position that is filled points to itself.
    fn arrange(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        while self.at < self.length {
            vm.checkpoint()?;
            let (place, source) = (self.left, read(positions(vm)[self.from + self.left]));
            if source == self.at || source == place {
                self.at += 1;
                self.left = self.at;
            } else {
                self.exchange(vm, place, source)?;
                self.left = source;
            }
            positions(vm)[self.from + place] = stored(place);
            vm.charge(2);
        }
        Ok(())
    }

    #[inline(always)]
    fn exchange(&mut self, vm: &mut Machine, one: usize, other: usize) -> Result<(), Fault> {
        if self.swap == Swap::Read {
            pair(vm, one, other)?.into_iter().for_each(|value| vm.push(value));
            self.swap = Swap::WriteFirst;
        }
        if self.swap == Swap::WriteFirst {
            set_item(vm, vm.slot(LIST), one as i64 + 1, vm.slot(POSITIONS + 2))?;
            self.swap = Swap::WriteSecond;
        }
        set_item(vm, vm.slot(LIST), other as i64 + 1, vm.slot(POSITIONS + 1))?;
        vm.set_height(POSITIONS);
        vm.charge(8);
        self.swap = Swap::Read;
        Ok(())
    }
}
