//! The `math` table. Its functions round correctly, so they give the same results on every machine.

mod random;

use std::f64::consts::PI;

use moonpen_compiler::{Number, Operator};

use super::catalog::Constant;
use crate::heap::{Tag, Value, known};
use crate::machine::{Machine, Native, Outcome, Task};

pub const FUNCTIONS: &[Native] = &[
    Native::new("math.abs", abs),
    Native::new("math.acos", |vm| transcendental(vm, pxfm::f_acos)),
    Native::new("math.asin", |vm| transcendental(vm, pxfm::f_asin)),
    Native::new("math.atan", atan),
    Native::new("math.atan2", atan),
    Native::new("math.ceil", |vm| round(vm, |float, whole| whole + i64::from((whole as f64) < float))),
    Native::new("math.cos", |vm| transcendental(vm, pxfm::f_cos)),
    Native::new("math.cosh", |vm| transcendental(vm, pxfm::f_cosh)),
    Native::new("math.deg", |vm| simple(vm, |radians| radians * (180.0 / PI))),
    Native::new("math.exp", |vm| transcendental(vm, pxfm::f_exp)),
    Native::new("math.floor", |vm| round(vm, |float, whole| whole - i64::from(whole as f64 > float))),
    Native::new("math.fmod", fmod),
    Native::new("math.frexp", frexp),
    Native::new("math.ldexp", ldexp),
    Native::new("math.log", log),
    Native::new("math.log10", |vm| transcendental(vm, pxfm::f_log10)),
    Native::new("math.max", extreme::<true>),
    Native::new("math.min", extreme::<false>),
    Native::new("math.modf", modf),
    Native::new("math.pow", pow),
    Native::new("math.rad", |vm| simple(vm, |degrees| degrees * (PI / 180.0))),
    Native::new("math.random", random::random),
    Native::new("math.randomseed", random::seed),
    Native::new("math.sin", |vm| transcendental(vm, pxfm::f_sin)),
    Native::new("math.sinh", |vm| transcendental(vm, pxfm::f_sinh)),
    Native::new("math.sqrt", |vm| simple(vm, f64::sqrt)),
    Native::new("math.tan", |vm| transcendental(vm, pxfm::f_tan)),
    Native::new("math.tanh", |vm| transcendental(vm, pxfm::f_tanh)),
    Native::new("math.tointeger", to_integer),
    Native::new("math.type", type_of),
    Native::new("math.ult", unsigned_less),
];

pub const CONSTANTS: &[Constant] = &[
    Constant { name: "math.huge", make: |_| f64::INFINITY.into() },
    Constant { name: "math.maxinteger", make: |_| i64::MAX.into() },
    Constant { name: "math.mininteger", make: |_| i64::MIN.into() },
    Constant { name: "math.pi", make: |_| PI.into() },
];

const TRANSCENDENTAL_COST: usize = 12;

#[inline(always)]
fn simple(vm: &mut Machine, function: impl Fn(f64) -> f64) -> Outcome {
    let float = vm.float(1)?;
    vm.give(function(float))
}

#[inline(always)]
fn transcendental(vm: &mut Machine, function: impl Fn(f64) -> f64) -> Outcome {
    vm.charge(TRANSCENDENTAL_COST);
    simple(vm, function)
}

fn abs(vm: &mut Machine) -> Outcome {
    match vm.argument(1).as_integer() {
        Some(integer) => vm.give(integer.wrapping_abs()),
        None => simple(vm, f64::abs),
    }
}

fn atan(vm: &mut Machine) -> Outcome {
    if vm.argument(2).is_nil() {
        return transcendental(vm, pxfm::f_atan);
    }
    let (y, x) = (vm.float(1)?, vm.float(2)?);
    vm.charge(2 * TRANSCENDENTAL_COST);
    vm.give(pxfm::f_atan2(y, x))
}

/// The float without its fraction, if an integer can hold that.
#[inline(always)]
fn truncated(float: f64) -> Option<i64> {
    const LIMIT: f64 = -(i64::MIN as f64);
    (-LIMIT..LIMIT).contains(&float).then_some(float as i64)
}

/// `adjust` gets the float and its whole part. A float too large for an integer has no fraction.
#[inline(always)]
fn round(vm: &mut Machine, adjust: impl Fn(f64, i64) -> i64) -> Outcome {
    if vm.argument(1).tag() == Tag::INTEGER {
        return vm.give(vm.argument(1));
    }
    let float = vm.float(1)?;
    vm.give(truncated(float).map_or(Value::from(float), |whole| adjust(float, whole).into()))
}

fn modf(vm: &mut Machine) -> Outcome {
    if vm.argument(1).tag() == Tag::INTEGER {
        return vm.give_all([vm.argument(1), 0.0.into()]);
    }
    let float = vm.float(1)?;
    let whole = truncated(float).map_or(Number::Float(float), Number::Integer);
    let fraction = if whole.to_float() == float { 0.0 } else { float - whole.to_float() };
    vm.give_all([whole.into(), fraction.into()])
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
    vm.charge_remainder(dividend, divisor);
    vm.give(dividend % divisor)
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

fn log(vm: &mut Machine) -> Outcome {
    if vm.argument(2).is_nil() {
        return transcendental(vm, pxfm::f_log);
    }
    let (float, base) = (vm.float(1)?, vm.float(2)?);
    vm.charge(2 * TRANSCENDENTAL_COST);
    vm.give(match base {
        2.0 => pxfm::f_log2(float),
        10.0 => pxfm::f_log10(float),
        _ => pxfm::f_log(float) / pxfm::f_log(base),
    })
}

fn pow(vm: &mut Machine) -> Outcome {
    let (base, exponent) = (vm.float(1)?, vm.float(2)?);
    let power = vm.apply(Operator::Pow, base.into(), exponent.into());
    vm.give(power)
}

#[inline(always)]
fn extreme<const IS_MAXIMUM: bool>(vm: &mut Machine) -> Outcome {
    let (first, second) = (vm.any(1)?, vm.argument(2));
    if vm.argument_count() == 2
        && let (Some(one), Some(other)) = (first.as_number(), second.as_number())
    {
        let order = if IS_MAXIMUM { one.compare(other) } else { other.compare(one) };
        return vm.give(if order.is_some_and(|order| order.is_lt()) { second } else { first });
    }
    vm.start(Extreme { is_maximum: IS_MAXIMUM, best: 1, next: 2 })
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
            if vm.less_than(left, right)? {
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

fn type_of(vm: &mut Machine) -> Outcome {
    let name = match vm.any(1)?.tag() {
        Tag::INTEGER => Some(known!("integer")),
        Tag::FLOAT => Some(known!("float")),
        _ => None,
    };
    vm.give(name)
}

fn unsigned_less(vm: &mut Machine) -> Outcome {
    let (left, right) = (vm.integer(1)?, vm.integer(2)?);
    vm.give((left as u64) < right as u64)
}
