//! Pseudo-random numbers from xoshiro256**. A seed gives the same numbers as it does in C Lua.

use rand_xoshiro::Xoshiro256StarStar;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

use crate::machine::{Machine, Outcome};

/// How many numbers are thrown away, so that similar seeds have drifted apart.
const WARM_UP: usize = 16;

pub(super) fn random(vm: &mut Machine) -> Outcome {
    let bits = vm.random.next_u64();
    let (low, high) = match vm.argument_count() {
        0 => return vm.give((bits >> 11) as f64 / (1_u64 << 53) as f64),
        1 => match vm.integer(1)? {
            0 => return vm.give(bits as i64),
            high => (1, high),
        },
        2 => (vm.integer(1)?, vm.integer(2)?),
        _ => return Err(vm.error("wrong number of arguments")),
    };
    if low > high {
        return Err(vm.bad_argument(1, "interval is empty"));
    }
    // Drawing again, where a remainder would do, keeps every outcome equally likely.
    let span = high.abs_diff(low);
    let mask = u64::MAX.unbounded_shr(span.leading_zeros());
    let mut offset = bits & mask;
    while offset > span {
        offset = vm.random.next_u64() & mask;
    }
    vm.charge(2);
    vm.give(low.wrapping_add_unsigned(offset))
}

pub(super) fn seed(vm: &mut Machine) -> Outcome {
    // With no argument the seed comes from the generator, so that the host's seed still decides the whole run.
    let (first, second) = match vm.argument_count() {
        0 => (vm.random.next_u64() as i64, vm.random.next_u64() as i64),
        _ => (vm.integer(1)?, vm.integer_or(2, 0)?),
    };
    let state = [first, 0xff, second, 0].map(i64::to_le_bytes);
    vm.random = Xoshiro256StarStar::from_seed(std::array::from_fn(|at| state.as_flattened()[at]));
    for _ in 0..WARM_UP {
        vm.random.next_u64();
    }
    vm.charge(WARM_UP);
    vm.give_all([first.into(), second.into()])
}
