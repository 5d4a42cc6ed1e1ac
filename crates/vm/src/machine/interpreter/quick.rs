//! The common cases of instructions, as functions of the little that they need.

use moonpen_compiler::{CaptureSource, OPEN, Operator};

use crate::heap::{Closure, Code, Event, Heap, Space, Table, Tag, Value};
use crate::machine::thread::WINDOW;
use crate::meter::Meter;

type Registers = [Value; WINDOW];

/// Emits nothing, but keeps the optimiser from merging the path that it ends with a similar one, which would cost a
/// jump, and from turning a branch into a conditional move, which would stall the next fetch.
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
    let is_slow = operator == Operator::Mod || operator == Operator::Pow && right != 2.0;
    if is_slow { None } else { operator.on_floats(left, right).map(Value::from) }
}

/// An integer and a float, in either order, as floats.
#[inline(always)]
pub fn mixed(left: &Value, right: &Value) -> Option<(f64, f64)> {
    match left.as_float() {
        Some(left) => Some((left, right.as_integer()? as f64)),
        None => Some((left.as_integer()? as f64, right.as_float()?)),
    }
}

/// Whether two values are equal, unless that takes more than a look at them.
#[inline(always)]
pub fn equality(space: &Space, left: Value, right: Value) -> Option<bool> {
    if left.tag() != right.tag() {
        return (left.as_number().is_none() || right.as_number().is_none()).then_some(false);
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

/// Supplies the arguments that a call at register `a` leaves out, unless it needs more than that.
#[inline(never)]
pub fn pad_arguments(space: &Space, callee: Closure, registers: &mut Registers, a: u8, count: u8) -> bool {
    let parameters =
        callee.fixed_arity(space).filter(|&parameters| count != OPEN && a.checked_add(parameters).is_some());
    if let Some(parameters) = parameters {
        clear(registers, a + 1 + count, parameters.saturating_sub(count));
    }
    parameters.is_some()
}

#[inline(never)]
pub fn closure(
    heap: &mut Heap,
    meter: &mut Meter,
    code: Code,
    maker: Closure,
    registers: &Registers,
) -> Closure {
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
    closure
}

#[inline(never)]
pub fn table(heap: &mut Heap, items: usize, entries: usize) -> Table {
    if items | entries == 0 { heap.table(0, 0) } else { heap.table(items, entries) }
}

#[inline(never)]
pub fn record(heap: &mut Heap, template: Table, items: usize) -> Table {
    if items == 0 { heap.record(template, 0) } else { heap.record(template, items) }
}
