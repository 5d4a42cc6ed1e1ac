//! The common cases of instructions, as functions of the little that they need.

use moonpen_compiler::{CaptureSource, OPEN, Operator};

use crate::heap::{Closure, Code, Event, Heap, Space, Table, Tag, Value};
use crate::machine::thread::WINDOW;
use crate::meter::Meter;

type Registers = [Value; WINDOW];

/// Applies the operator to two numbers, unless that is an error or is slow enough to be charged for. Each kind of
/// result is stored on a path of its own, so that its tag is a constant.
#[inline(always)]
pub fn arithmetic(operator: Operator, left: Value, right: Value, store: impl FnOnce(Value)) -> bool {
    let (left, right) = if let Some(left) = left.as_integer() {
        match right.as_integer() {
            Some(right) if operator == Operator::Pow => (left as f64, right as f64),
            Some(right) => {
                return operator.on_integers(left, right).map(|result| store(result.into())).is_some();
            }
            None => match right.as_float() {
                Some(right) => (left as f64, right),
                None => return false,
            },
        }
    } else if let Some(left) = left.as_float() {
        match (right.as_float(), right.as_integer()) {
            (Some(right), _) => (left, right),
            (_, Some(right)) => (left, right as f64),
            _ => return false,
        }
    } else {
        return false;
    };
    let is_slow = operator == Operator::Mod || operator == Operator::Pow && right != 2.0;
    !is_slow && operator.on_floats(left, right).map(|result| store(result.into())).is_some()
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
