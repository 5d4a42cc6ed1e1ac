//! `table.sort` without a comparator, for an array of only integers, only floats or only strings.
//!
//! No script can watch such a sort, or tell equal values apart. So it is a quicksort in place, down to parts small
//! enough for the standard library to sort in one step. Any other list, and one on which the pivots keep turning
//! out badly, goes to the merge sort.

use std::marker::PhantomData;
use std::ops::Range;

use super::merge_sort;
use crate::heap::{Items, Space, Str, Tag, Value, known};
use crate::machine::{Fault, Machine, Outcome, Task};

/// Longer strings could make one step of comparisons too slow.
const LONGEST_STRING: usize = 256;

/// Parts this short are sorted without allocating.
const TINY: usize = 24;

/// Sorts the first argument, which has at least two and less than 2^31 items.
pub(super) fn start(vm: &mut Machine, length: usize) -> Outcome {
    match array(vm, length).map(|items| items.slot(0).get(&vm.heap).tag()) {
        Some(Tag::INTEGER) => vm.start(PlainSort::<Integer>::new(length)),
        Some(Tag::FLOAT) => vm.start(PlainSort::<Float>::new(length)),
        Some(Tag::SHORT | Tag::LONG) => vm.start(PlainSort::<Text>::new(length)),
        _ => merge_sort::start(vm, length),
    }
}

fn array(vm: &Machine, length: usize) -> Option<Items> {
    vm.argument(1).as_table()?.stretch(&vm.heap, 1, length)
}

/// A value in a form that is quick to compare.
trait Sortable: Copy + Send + Sync + 'static {
    /// The most that are sorted in one step.
    const MOST_AT_ONCE: usize;
    /// The fuel for two comparisons.
    const COST: usize;

    fn admits(space: &Space, value: Value) -> bool;
    fn of(space: &Space, value: Value) -> Self;
    fn value(self) -> Value;
    fn precedes(self, space: &Space, other: Self) -> bool;
    fn sort(space: &Space, keys: &mut [Self]);
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Integer(i64);

impl Sortable for Integer {
    const MOST_AT_ONCE: usize = 2048;
    const COST: usize = 1;

    fn admits(_: &Space, value: Value) -> bool {
        value.tag() == Tag::INTEGER
    }

    fn of(_: &Space, value: Value) -> Integer {
        Integer(value.bits() as i64)
    }

    fn value(self) -> Value {
        self.0.into()
    }

    fn precedes(self, _: &Space, other: Integer) -> bool {
        self < other
    }

    fn sort(_: &Space, keys: &mut [Integer]) {
        keys.sort_unstable();
    }
}

/// A float's bits, with the magnitude of a negative one inverted so that they are ordered as integers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Float(i64);

fn invert_if_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

impl Sortable for Float {
    const MOST_AT_ONCE: usize = 2048;
    const COST: usize = 1;

    fn admits(_: &Space, value: Value) -> bool {
        value.as_float().is_some_and(|float| !float.is_nan()) && !value.is((-0.0).into())
    }

    fn of(_: &Space, value: Value) -> Float {
        Float(invert_if_negative(value.bits() as i64))
    }

    fn value(self) -> Value {
        f64::from_bits(invert_if_negative(self.0) as u64).into()
    }

    fn precedes(self, _: &Space, other: Float) -> bool {
        self < other
    }

    fn sort(_: &Space, keys: &mut [Float]) {
        keys.sort_unstable();
    }
}

/// A string with its first eight bytes, which settle most comparisons.
#[derive(Clone, Copy)]
struct Text {
    prefix: u64,
    string: Str,
}

impl Text {
    #[inline(always)]
    fn compare(self, space: &Space, other: Text) -> std::cmp::Ordering {
        self.prefix.cmp(&other.prefix).then_with(|| self.string.bytes(space).cmp(other.string.bytes(space)))
    }
}

impl Sortable for Text {
    const MOST_AT_ONCE: usize = 512;
    const COST: usize = 6;

    fn admits(space: &Space, value: Value) -> bool {
        value.as_string().is_some_and(|string| string.len(space) <= LONGEST_STRING)
    }

    #[inline(always)]
    fn of(space: &Space, value: Value) -> Text {
        let string = value.as_string().unwrap_or(known!(""));
        Text { prefix: string.prefix(space), string }
    }

    fn value(self) -> Value {
        self.string.into()
    }

    #[inline(always)]
    fn precedes(self, space: &Space, other: Text) -> bool {
        self.compare(space, other).is_lt()
    }

    fn sort(space: &Space, keys: &mut [Text]) {
        keys.sort_unstable_by(|one, other| one.compare(space, *other));
    }
}

/// Positions that have yet to be sorted among themselves.
#[derive(Clone)]
struct Part {
    range: Range<usize>,
    /// How many more times it may be divided.
    patience: u32,
}

/// A pass over a part, whose first value is the pivot, that gathers the lesser values right after that.
#[derive(Clone)]
struct Partition {
    part: Part,
    next: usize,
    /// Where the gathered values end.
    boundary: usize,
    /// No value is less than the pivot, so the pass gathers those equal to it, which are then in place.
    gathers_equals: bool,
}

#[derive(Clone)]
struct PlainSort<K> {
    length: usize,
    /// How many values are known to be of the one kind, and whether those are in order.
    checked: usize,
    is_sorted: bool,
    current: Option<Part>,
    waiting: Vec<Part>,
    partition: Option<Partition>,
    kind: PhantomData<K>,
}

impl<K: Sortable> Task for PlainSort<K> {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        match array(vm, self.length) {
            Some(items) if self.check(vm, items)? && (self.is_sorted || self.sort(vm, items)?) => {
                vm.give_all([])
            }
            _ => merge_sort::start(vm, self.length),
        }
    }
}

impl<K: Sortable> PlainSort<K> {
    fn new(length: usize) -> Self {
        let whole = Part { range: 0..length, patience: 2 * length.ilog2() };
        PlainSort {
            length,
            checked: 0,
            is_sorted: true,
            current: Some(whole),
            waiting: Vec::new(),
            partition: None,
            kind: PhantomData,
        }
    }

    /// Whether all values are of the one kind.
    fn check(&mut self, vm: &mut Machine, items: Items) -> Result<bool, Fault> {
        while self.checked < self.length {
            vm.checkpoint()?;
            // Pieces overlap by one, so that all neighbours meet.
            let piece =
                items.part(self.checked.saturating_sub(1)..self.length.min(self.checked + K::MOST_AT_ONCE));
            let (count, space) = (K::MOST_AT_ONCE.min(self.length - self.checked), &*vm.heap);
            vm.meter.charge(count * K::COST);
            if !piece.values(space).all(|value| K::admits(space, value)) {
                return Ok(false);
            }
            let keys = piece.values(space).map(|value| K::of(space, value));
            self.is_sorted = self.is_sorted && keys.is_sorted_by(|one, next| !next.precedes(space, *one));
            self.checked += count;
        }
        Ok(true)
    }

    /// False means that it has given up.
    fn sort(&mut self, vm: &mut Machine, items: Items) -> Result<bool, Fault> {
        while self.current.is_some() || self.partition.is_some() {
            vm.checkpoint()?;
            match self.current.take() {
                None => self.go_on_dividing(vm, items),
                Some(part) if part.range.len() <= K::MOST_AT_ONCE => {
                    sort_at_once::<K>(vm, items.part(part.range));
                    self.current = self.waiting.pop();
                }
                Some(part) if part.patience == 0 => return Ok(false),
                Some(part) => self.partition = Some(choose_pivot::<K>(vm, items, part)),
            }
        }
        Ok(true)
    }

    fn go_on_dividing(&mut self, vm: &mut Machine, items: Items) {
        let Some(partition) = &mut self.partition else { return };
        let (Range { start, end }, space) = (partition.part.range.clone(), &mut *vm.heap);
        let pivot = K::of(space, items.slot(start).get(space));
        let (piece, mut boundary) =
            (partition.next..end.min(partition.next + K::MOST_AT_ONCE), partition.boundary);
        for position in piece.clone() {
            let key = K::of(space, items.slot(position).get(space));
            let belongs = if partition.gathers_equals {
                !pivot.precedes(space, key)
            } else {
                key.precedes(space, pivot)
            };
            // Swapping either way spares a branch that could not be predicted.
            items.swap(space, boundary, position);
            boundary += usize::from(belongs);
        }
        vm.meter.charge(piece.len() * K::COST);
        (partition.next, partition.boundary) = (piece.end, boundary);
        if piece.end == end {
            let patience = partition.part.patience - 1;
            if !partition.gathers_equals {
                items.swap(space, start, boundary - 1);
                self.waiting.push(Part { range: start..boundary - 1, patience });
            }
            (self.current, self.partition) = (Some(Part { range: boundary..end, patience }), None);
        }
    }
}

/// Puts the median of some evenly spaced values first.
fn choose_pivot<K: Sortable>(vm: &mut Machine, items: Items, part: Part) -> Partition {
    const SAMPLES: usize = 15;
    let (start, space) = (part.range.start, &mut *vm.heap);
    let samples = items.part(start..start + SAMPLES);
    for sample in 0..SAMPLES {
        items.swap(space, start + sample, start + part.range.len() / (2 * SAMPLES) * (2 * sample + 1));
    }
    sort_at_once::<K>(vm, samples);
    let space = &mut *vm.heap;
    samples.swap(space, 0, SAMPLES / 2);
    // The value before a part is no greater than any in it.
    let key = |position| K::of(space, items.slot(position).get(space));
    let gathers_equals = start > 0 && !key(start - 1).precedes(space, key(start));
    Partition { part, next: start + 1, boundary: start + 1, gathers_equals }
}

fn sort_at_once<K: Sortable>(vm: &mut Machine, items: Items) {
    let (count, space) = (items.count(), &mut *vm.heap);
    let (mut few, mut many) = ([K::of(space, Value::NIL); TINY], Vec::new());
    let read = items.values(space).map(|value| K::of(space, value));
    let keys = if count <= TINY {
        few.iter_mut().zip(read).for_each(|(place, key)| *place = key);
        &mut few[..count]
    } else {
        many.extend(read);
        &mut many[..]
    };
    K::sort(space, keys);
    for (position, key) in keys.iter().enumerate() {
        items.slot(position).set(space, key.value());
    }
    vm.charge(4 + count * (count + 1).ilog2() as usize * K::COST / 2);
}
