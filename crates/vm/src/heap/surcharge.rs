//! What a read costs in a heap that a core's own cache cannot hold.
//!
//! A script can make every read wait for main memory, which takes as long as a hundred simple instructions. Fuel must
//! be the same on every machine, so it cannot ask whether a read did wait: it goes by the size of the heap alone.
//! The larger cache that cores share is no help to rely on, since other programs can fill it.

/// The MiB in use above which each surcharge applies. `bench/run limits --only op_cache_misses` shows whether they do
/// their job.
const STEPS: [(usize, u8); 7] = [(1, 2), (2, 4), (3, 6), (6, 8), (14, 9), (48, 10), (128, 12)];

/// A range of sizes with one surcharge.
#[derive(Clone, Copy)]
pub(super) struct Band {
    pub surcharge: u8,
    /// The most bytes that are in it.
    pub end: usize,
}

impl Band {
    pub fn of(used: usize) -> Band {
        let mut surcharge = 0;
        for (mib, next) in STEPS {
            if used <= mib << 20 {
                return Band { surcharge, end: mib << 20 };
            }
            surcharge = next;
        }
        Band { surcharge, end: usize::MAX }
    }
}
