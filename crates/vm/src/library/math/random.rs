//! Pseudo-random numbers from xoshiro256**. A seed gives the same numbers as it does in C Lua.

use rand_xoshiro::Xoshiro256StarStar;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::machine::{Machine, Outcome, Shortcut, shortcut};
use crate::meter::Meter;

/// How many numbers are thrown away, so that similar seeds have drifted apart.
const WARM_UP: usize = 16;

pub(super) const SHORTCUT: Shortcut = shortcut!(|heap, meter|
    [] => Some(fraction(&mut heap.random)),
    [high] => between(&mut heap.random, meter, 1, high.as_integer()?),
    [low, high] => between(&mut heap.random, meter, low.as_integer()?, high.as_integer()?),
);

#[inline(always)]
fn fraction(generator: &mut Xoshiro256StarStar) -> f64 {
    (generator.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
}

/// Draws nothing if the interval is empty.
#[inline(always)]
fn between(generator: &mut Xoshiro256StarStar, meter: &mut Meter, low: i64, high: i64) -> Option<i64> {
    let span = (low <= high).then_some(high.abs_diff(low))?;
    let mask = u64::MAX.unbounded_shr(span.leading_zeros());
    meter.charge(2);
    // Drawing again, where a remainder would do, keeps every outcome equally likely.
    loop {
        let offset = generator.next_u64() & mask;
        if offset <= span {
            return Some(low.wrapping_add_unsigned(offset));
        }
    }
}

pub(super) fn random(vm: &mut Machine) -> Outcome {
    // A call that fails uses up a number too.
    draw(vm).inspect_err(|_| _ = vm.heap.random.next_u64())
}

fn draw(vm: &mut Machine) -> Outcome {
    let (low, high) = match vm.argument_count() {
        0 => {
            let fraction = fraction(&mut vm.heap.random);
            return vm.give(fraction);
        }
        1 => match vm.integer(1)? {
            0 => {
                let bits = vm.heap.random.next_u64();
                return vm.give(bits as i64);
            }
            high => (1, high),
        },
        2 => (vm.integer(1)?, vm.integer(2)?),
        _ => return Err(vm.error("wrong number of arguments")),
    };
    let integer = between(&mut vm.heap.random, &mut vm.meter, low, high)
        .ok_or_else(|| vm.bad_argument(1, "interval is empty"))?;
    vm.give(integer)
}

pub(super) fn seed(vm: &mut Machine) -> Outcome {
    // With no argument the seed comes from the generator, so that the host's seed still decides the whole run.
    let (first, second) = match vm.argument_count() {
        0 => (vm.heap.random.next_u64() as i64, vm.heap.random.next_u64() as i64),
        _ => (vm.integer(1)?, vm.integer_or(2, 0)?),
    };
    let state = [first, 0xff, second, 0].map(i64::to_le_bytes);
    vm.heap.random = Xoshiro256StarStar::from_seed(std::array::from_fn(|at| state.as_flattened()[at]));
    for _ in 0..WARM_UP {
        vm.heap.random.next_u64();
    }
    vm.charge(WARM_UP);
    vm.give_all([first.into(), second.into()])
}
