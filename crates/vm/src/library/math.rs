//! The `math` table. Its functions round correctly, so they give the same results on every machine.

mod random;

use std::f64::consts::PI;

use moonpen_compiler::{Number, Operator};

use super::catalog::{Constant, Content};
use crate::heap::{Str, Tag, Value, known};
use crate::machine::{Fault, Machine, Native, Outcome, Task, remainder_cost, shortcut};
use crate::meter::Meter;

/// A function of one float, which costs this much fuel besides its call.
macro_rules! of_float {
    ($name:literal, $function:expr, $cost:expr) => {
        Native::new($name, |vm| on_float(vm, $function, $cost))
            .or(shortcut!(|_, meter| [value] => Some(charged(meter, $cost, $function(float(value)?)))))
    };
}

/// A function of a float and an optional second one.
macro_rules! of_floats {
    ($name:literal, $of_one:expr, $of_two:expr) => {
        Native::new($name, |vm| on_floats(vm, $of_one, $of_two)).or(shortcut!(|_, meter|
            [only] => float(only).map(|only| charged(meter, TRANSCENDENTAL, $of_one(only))),
            [first, second] => Some(charged(meter, 2 * TRANSCENDENTAL, $of_two(float(first)?, float(second)?))),
        ))
    };
}

/// A function of one number, which tells integers from floats.
macro_rules! of_number {
    ($name:literal, $function:expr) => {
        Native::new($name, |vm| number(vm).and_then(|number| vm.give($function(number))))
            .or(shortcut!(|_, _| [value] => value.as_number().map($function)))
    };
}

pub const FUNCTIONS: &[Native] = &[
    of_number!("math.abs", abs),
    of_float!("math.acos", pxfm::f_acos, TRANSCENDENTAL),
    of_float!("math.asin", pxfm::f_asin, TRANSCENDENTAL),
    of_floats!("math.atan", pxfm::f_atan, pxfm::f_atan2),
    of_floats!("math.atan2", pxfm::f_atan, pxfm::f_atan2),
    of_number!("math.ceil", ceil),
    of_float!("math.cos", pxfm::f_cos, TRANSCENDENTAL),
    of_float!("math.cosh", pxfm::f_cosh, TRANSCENDENTAL),
    of_float!("math.deg", degrees, 0),
    of_float!("math.exp", pxfm::f_exp, TRANSCENDENTAL),
    of_number!("math.floor", floor),
    Native::new("math.fmod", fmod).or(shortcut!(|_, meter|
        [dividend, divisor] if dividend.tag() == Tag::INTEGER && divisor.tag() == Tag::INTEGER =>
            dividend.as_integer()?.checked_rem(divisor.as_integer()?),
        [dividend, divisor] => Some(remainder(meter, float(dividend)?, float(divisor)?)),
    )),
    Native::new("math.frexp", frexp),
    Native::new("math.ldexp", ldexp),
    of_floats!("math.log", pxfm::f_log, log),
    of_float!("math.log10", pxfm::f_log10, TRANSCENDENTAL),
    Native::new("math.max", |vm| extreme(vm, true))
        .or(shortcut!(|_, meter| [first, ref rest @ ..] => extreme_number(meter, first, rest, true))),
    Native::new("math.min", |vm| extreme(vm, false))
        .or(shortcut!(|_, meter| [first, ref rest @ ..] => extreme_number(meter, first, rest, false))),
    Native::new("math.modf", |vm| number(vm).and_then(|number| vm.give_all(modf(number))))
        .or(shortcut!(|_, _| [value] => value.as_number().map(modf))),
    Native::new("math.pow", pow).or(shortcut!(|_, meter|
        [base, exponent] => Some(power(meter, float(base)?, float(exponent)?))
    )),
    of_float!("math.rad", radians, 0),
    Native::new("math.random", random::random).or(random::SHORTCUT),
    Native::new("math.randomseed", random::seed),
    of_float!("math.sin", pxfm::f_sin, TRANSCENDENTAL),
    of_float!("math.sinh", pxfm::f_sinh, TRANSCENDENTAL),
    of_float!("math.sqrt", f64::sqrt, 1),
    of_float!("math.tan", pxfm::f_tan, TRANSCENDENTAL),
    of_float!("math.tanh", pxfm::f_tanh, TRANSCENDENTAL),
    Native::new("math.tointeger", to_integer)
        .or(shortcut!(|_, _| [value] => value.as_number().map(Number::to_integer))),
    Native::new("math.type", type_of).or(shortcut!(|_, _| [value] => Some(subtype(value)))),
    Native::new("math.ult", unsigned_less).or(shortcut!(|_, _|
        [left, right] => Some((left.as_integer()? as u64) < right.as_integer()? as u64)
    )),
];

pub const CONSTANTS: &[Constant] = &[
    Constant { name: "math.huge", content: Content::Float(f64::INFINITY) },
    Constant { name: "math.maxinteger", content: Content::Integer(i64::MAX) },
    Constant { name: "math.mininteger", content: Content::Integer(i64::MIN) },
    Constant { name: "math.pi", content: Content::Float(PI) },
];

/// The fuel for a sine, a logarithm and the like.
const TRANSCENDENTAL: usize = 16;

#[inline(always)]
fn on_float(vm: &mut Machine, function: impl Fn(f64) -> f64, cost: usize) -> Outcome {
    let float = vm.float(1)?;
    vm.charge(cost);
    vm.give(function(float))
}

#[inline(always)]
fn on_floats(vm: &mut Machine, of_one: impl Fn(f64) -> f64, of_two: impl Fn(f64, f64) -> f64) -> Outcome {
    if vm.argument(2).is_nil() {
        return on_float(vm, of_one, TRANSCENDENTAL);
    }
    let (first, second) = (vm.float(1)?, vm.float(2)?);
    vm.charge(2 * TRANSCENDENTAL);
    vm.give(of_two(first, second))
}

#[inline(always)]
fn float(value: Value) -> Option<f64> {
    value.as_number().map(Number::to_float)
}

#[inline(always)]
fn charged<T>(meter: &mut Meter, cost: usize, result: T) -> T {
    meter.charge(cost);
    result
}

fn degrees(radians: f64) -> f64 {
    radians * (180.0 / PI)
}

fn radians(degrees: f64) -> f64 {
    degrees * (PI / 180.0)
}

/// The first argument. A string counts as a float, even if it spells an integer.
#[inline(always)]
fn number(vm: &mut Machine) -> Result<Number, Fault> {
    vm.argument(1).as_number().map_or_else(|| vm.float(1).map(Number::Float), Ok)
}

#[inline(always)]
fn abs(number: Number) -> Number {
    match number {
        Number::Integer(integer) => Number::Integer(integer.wrapping_abs()),
        Number::Float(float) => Number::Float(float.abs()),
    }
}

/// Rounds towards zero, and lets `correction` add to that. A float too large for an integer has no fraction.
#[inline(always)]
fn round(number: Number, correction: impl Fn(f64, f64) -> i64) -> Number {
    const LIMIT: f64 = -(i64::MIN as f64);
    match number {
        Number::Float(float) if (-LIMIT..LIMIT).contains(&float) => {
            let whole = float as i64;
            Number::Integer(whole + correction(float, whole as f64))
        }
        _ => number,
    }
}

#[inline(always)]
fn floor(number: Number) -> Number {
    round(number, |float, whole| -i64::from(float < whole))
}

#[inline(always)]
fn ceil(number: Number) -> Number {
    round(number, |float, whole| i64::from(float > whole))
}

#[inline(always)]
fn modf(number: Number) -> [Value; 2] {
    let (float, whole) = (number.to_float(), round(number, |_, _| 0));
    let fraction = if whole.to_float() == float { 0.0 } else { float - whole.to_float() };
    [whole.into(), fraction.into()]
}

fn fmod(vm: &mut Machine) -> Outcome {
    if let (Some(dividend), Some(divisor)) = (vm.argument(1).as_integer(), vm.argument(2).as_integer()) {
        if divisor == 0 {
            return Err(vm.bad_argument(2, "zero"));
        }
        vm.charge(2);
        return vm.give(dividend.wrapping_rem(divisor));
    }
    let (divisor, dividend) = (vm.float(2)?, vm.float(1)?);
    let remainder = remainder(&mut vm.meter, dividend, divisor);
    vm.give(remainder)
}

#[inline(always)]
fn remainder(meter: &mut Meter, dividend: f64, divisor: f64) -> f64 {
    charged(meter, remainder_cost(dividend, divisor), dividend % divisor)
}

fn frexp(vm: &mut Machine) -> Outcome {
    let (mantissa, exponent) = libm::frexp(vm.float(1)?);
    vm.give_all([mantissa.into(), i64::from(exponent).into()])
}

fn ldexp(vm: &mut Machine) -> Outcome {
    let (mantissa, exponent) = (vm.float(1)?, vm.integer(2)?);
    vm.charge(4);
    vm.give(libm::ldexp(mantissa, exponent as i32))
}

fn log(float: f64, base: f64) -> f64 {
    match base {
        2.0 => pxfm::f_log2(float),
        10.0 => pxfm::f_log10(float),
        _ => pxfm::f_log(float) / pxfm::f_log(base),
    }
}

fn pow(vm: &mut Machine) -> Outcome {
    let (base, exponent) = (vm.float(1)?, vm.float(2)?);
    let power = power(&mut vm.meter, base, exponent);
    vm.give(power)
}

#[inline(always)]
fn power(meter: &mut Meter, base: f64, exponent: f64) -> Option<Number> {
    charged(meter, TRANSCENDENTAL, Operator::Pow.apply(Number::Float(base), Number::Float(exponent)))
}

/// `left < right`, if both are numbers.
#[inline(always)]
fn is_less(left: Value, right: Value) -> Option<bool> {
    match (left.tag(), right.tag()) {
        (Tag::INTEGER, Tag::INTEGER) => Some(left.as_integer() < right.as_integer()),
        (Tag::FLOAT, Tag::FLOAT) => Some(left.as_float() < right.as_float()),
        _ => Some(left.as_number()?.compare(right.as_number()?).is_some_and(|order| order.is_lt())),
    }
}

/// The greatest or least of the arguments, if no two need more than a comparison of numbers.
#[inline(always)]
fn extreme_number(meter: &mut Meter, first: Value, rest: &[Value], is_maximum: bool) -> Option<Value> {
    meter.charge(rest.len());
    let mut best = first;
    for &next in rest {
        if if is_maximum { is_less(best, next)? } else { is_less(next, best)? } {
            best = next;
        }
    }
    Some(best)
}

fn extreme(vm: &mut Machine, is_maximum: bool) -> Outcome {
    vm.any(1)?;
    vm.start(Extreme { is_maximum, best: 1, next: 2 })
}

/// A search among arguments of any type that `<` takes.
#[derive(Clone)]
struct Extreme {
    is_maximum: bool,
    best: usize,
    next: usize,
}

impl Task for Extreme {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.next <= vm.argument_count() {
            vm.checkpoint()?;
            let (best, next) = (vm.argument(self.best), vm.argument(self.next));
            let (left, right) = if self.is_maximum { (best, next) } else { (next, best) };
            if is_less(left, right).map_or_else(|| vm.less_than(left, right), Ok)? {
                self.best = self.next;
            }
            vm.charge(2);
            self.next += 1;
        }
        vm.give(vm.argument(self.best))
    }
}

fn to_integer(vm: &mut Machine) -> Outcome {
    let value = vm.any(1)?;
    let integer = vm.coerce_to_number(value).and_then(Number::to_integer);
    vm.give(integer)
}

#[inline(always)]
fn subtype(value: Value) -> Option<Str> {
    match value.tag() {
        Tag::INTEGER => Some(known!("integer")),
        Tag::FLOAT => Some(known!("float")),
        _ => None,
    }
}

fn type_of(vm: &mut Machine) -> Outcome {
    let value = vm.any(1)?;
    vm.give(subtype(value))
}

fn unsigned_less(vm: &mut Machine) -> Outcome {
    let (left, right) = (vm.integer(1)?, vm.integer(2)?);
    vm.give((left as u64) < right as u64)
}
