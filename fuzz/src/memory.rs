//! Measuring memory at the allocator, so that the engine's own account of it need not be trusted.

use peak_alloc::PeakAlloc;

#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

/// Does some work, and panics if it ever has more than `bytes` allocated.
pub fn within<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    ALLOCATOR.reset_peak_usage();
    let before = ALLOCATOR.current_usage();
    let result = work();
    let peak = ALLOCATOR.peak_usage().saturating_sub(before);
    assert!(peak <= bytes, "{peak} bytes were allocated, and the bound is {bytes}");
    result
}
