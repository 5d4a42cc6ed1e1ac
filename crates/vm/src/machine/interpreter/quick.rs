//! The common cases of instructions, as functions of the little that they need.

use std::cmp::Ordering;

use moonpen_compiler::{CaptureSource, OPEN, Operator, whole_modulo};

use super::Registers;
use crate::heap::{Closure, Code, Event, Heap, Slot, Space, Str, Table, Tag, Value};
use crate::machine::MOST_RESULTS;
use crate::meter::Meter;

/// Emits nothing, but keeps the optimiser from merging the path that it ends with a similar one, which would cost a
/// jump; from turning a branch into a conditional move, which would stall the next fetch; and from unrolling a loop
/// that makes one or two passes.
#[inline(always)]
pub fn keep_apart() {
    std::hint::black_box(());
}

/// Applies the operator, unless that is an error or is slow enough to be charged for.
#[inline(always)]
pub fn on_integers(operator: Operator, left: i64, right: i64) -> Option<Value> {
    match operator {
        Operator::Pow => on_floats(operator, left as f64, right as f64),
        _ => operator.on_integers(left, right).map(Value::from),
    }
}

#[inline(always)]
pub fn on_floats(operator: Operator, left: f64, right: f64) -> Option<Value> {
    match operator {
        Operator::Mod => whole_modulo(left, right).map(Value::from),
        Operator::Pow if right != 2.0 => None,
        _ => operator.on_floats(left, right).map(Value::from),
    }
}

/// The bits of two values that have these tags. They are read only then, straight into the right kind of register.
#[inline(always)]
fn bits_if(left: &Value, right: &Value, tags: (Tag, Tag)) -> Option<(u64, u64)> {
    if left.tag() != tags.0 || right.tag() != tags.1 {
        return None;
    }
    keep_apart();
    Some((left.bits(), right.bits()))
}

#[inline(always)]
pub fn integers(left: &Value, right: &Value) -> Option<(i64, i64)> {
    let (left, right) = bits_if(left, right, (Tag::INTEGER, Tag::INTEGER))?;
    Some((left as i64, right as i64))
}

#[inline(always)]
pub fn floats(left: &Value, right: &Value) -> Option<(f64, f64)> {
    let (left, right) = bits_if(left, right, (Tag::FLOAT, Tag::FLOAT))?;
    Some((f64::from_bits(left), f64::from_bits(right)))
}

/// An integer and a float, in either order, as floats.
#[inline(always)]
pub fn mixed(left: &Value, right: &Value) -> Option<(f64, f64)> {
    if let Some((left, right)) = bits_if(left, right, (Tag::FLOAT, Tag::INTEGER)) {
        return Some((f64::from_bits(left), right as i64 as f64));
    }
    let (left, right) = bits_if(left, right, (Tag::INTEGER, Tag::FLOAT))?;
    Some((left as i64 as f64, f64::from_bits(right)))
}

/// The same for a comparison, which rounding the integer can only turn into a tie.
#[inline(always)]
pub fn untied_mixed(left: &Value, right: &Value) -> Option<(f64, f64)> {
    let (left, right) = mixed(left, right)?;
    (left != right).then_some((left, right))
}

/// The order of two strings, if their first eight bytes differ.
#[inline(always)]
pub fn order_by_start(space: &Space, left: Str, right: Str) -> Option<Ordering> {
    Some(left.prefix(space).cmp(&right.prefix(space))).filter(|order| order.is_ne())
}

/// Whether two values are equal, unless that takes more than a look at them.
#[inline(always)]
pub fn equality(space: &Space, left: Value, right: Value) -> Option<bool> {
    if left.tag() != right.tag() {
        // Only an integer and a float can be equal, and only if rounding the integer makes them so.
        return mixed(&left, &right).is_none_or(|(left, right)| left != right).then_some(false);
    }
    match left.tag() {
        Tag::FLOAT => Some(left.as_float() == right.as_float()),
        _ if left.is(right) => Some(true),
        Tag::TABLE => (left.table().ignores(space, Event::Eq) && right.table().ignores(space, Event::Eq))
            .then_some(false),
        Tag::LONG | Tag::USERDATA => None,
        _ => Some(false),
    }
}

#[inline(always)]
pub fn clear(registers: &mut Registers, first: u8, count: u8) {
    for offset in 0..count {
        registers[usize::from(first.wrapping_add(offset))] = Value::NIL;
        keep_apart();
    }
}

/// Puts `wanted` of the `given` results in the registers from `first` on, with nil for those that are missing.
#[inline(always)]
pub fn spread(results: &[Value; MOST_RESULTS], given: u8, registers: &mut Registers, first: u8, wanted: u8) {
    for offset in 0..if wanted == OPEN { given } else { wanted } {
        let result = if offset < given { results[usize::from(offset) % MOST_RESULTS] } else { Value::NIL };
        registers[usize::from(first.wrapping_add(offset))] = result;
        keep_apart();
    }
}

/// Copies a few of the `count` values from `first` on, so that `wanted` are at `to`, with nil for those missing.
#[inline(always)]
pub fn place(stack: &mut [Value], first: usize, count: usize, to: usize, wanted: usize) {
    for offset in 0..wanted {
        stack[to + offset] = if offset < count { stack[first + offset] } else { Value::NIL };
        keep_apart();
    }
}

/// Advances a numeric `for`, and returns whether it makes another pass.
#[inline(always)]
pub fn advance([counter, last, step]: &mut [Value; 3]) -> bool {
    if let Some(now) = counter.as_integer() {
        let goes_on = now != last.bits() as i64;
        if goes_on {
            *counter = now.wrapping_add(step.bits() as i64).into();
        }
        return goes_on;
    }
    let [now, limit, step] = [*counter, *last, *step].map(|number| f64::from_bits(number.bits()));
    *counter = (now + step).into();
    if step > 0.0 { now + step <= limit } else { limit <= now + step }
}

/// How many arguments follow register `a` up to `top`, if they all lie within the registers.
#[inline(always)]
pub fn open_count(top: usize, a: u8) -> Option<u8> {
    Some(u8::try_from(top).ok()? - a - 1)
}

/// Supplies the arguments that a call at register `a` leaves out, unless it needs more than that.
#[inline(always)]
pub fn pad_arguments(
    space: &Space,
    callee: Closure,
    registers: &mut Registers,
    a: u8,
    count: Option<u8>,
) -> bool {
    let (Some(count), Some(parameters)) = (count, callee.fixed_arity(space)) else { return false };
    let fits = a.checked_add(parameters).is_some();
    if fits {
        clear(registers, a.wrapping_add(1 + count), parameters.saturating_sub(count));
    }
    fits
}

/// The value in a place, if there is a place and it does not hold nil.
#[inline(always)]
pub fn present(space: &Space, place: Option<Slot>) -> Option<Value> {
    let value = place?.get(space);
    if value.is_nil() { None } else { Some(value) }
}

#[inline(always)]
pub fn length(space: &mut Space, value: Value) -> Option<i64> {
    match value.as_table() {
        Some(table) if table.ignores(space, Event::Len) => table.quick_length(space),
        _ => Some(value.as_string()?.len(space) as i64),
    }
}

#[inline(never)]
pub fn closure(
    heap: &mut Heap,
    meter: &mut Meter,
    registers: &mut Registers,
    destination: u8,
    code: Code,
    maker: Closure,
) {
    let (closure, captures) = (heap.closure(code), code.outline(heap).captures);
    let space: &mut Space = heap;
    for index in 0..captures {
        let value = match code.capture_source(space, index) {
            CaptureSource::Register(register) => registers[usize::from(register)],
            CaptureSource::Capture(capture) => maker.capture(capture).get(space),
            CaptureSource::Itself => closure.into(),
        };
        closure.capture(index).set(space, value);
    }
    meter.charge(1 + usize::from(captures));
    registers[usize::from(destination)] = closure.into();
}

#[inline(never)]
pub fn cell(heap: &mut Heap, destination: &mut Value, content: Value) {
    *destination = heap.cell(content);
}

#[inline(never)]
pub fn table(heap: &mut Heap, destination: &mut Value, items: usize, entries: usize) {
    *destination = if items | entries == 0 { heap.table(0, 0) } else { heap.table(items, entries) }.into();
}

#[inline(never)]
pub fn record(heap: &mut Heap, destination: &mut Value, template: Table, items: usize) {
    *destination = if items == 0 { heap.record(template, 0) } else { heap.record(template, items) }.into();
}
