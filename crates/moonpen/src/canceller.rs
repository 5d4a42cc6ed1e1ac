//! Stopping a call from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use atomic_waker::AtomicWaker;

/// Cancels a sandbox's call, from any thread. Get one from [`Sandbox::canceller`](crate::Sandbox::canceller).
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// let canceller = sandbox.canceller();
/// std::thread::spawn(move || canceller.cancel());
/// let error = sandbox.run("while true do end").unwrap_err();
/// assert_eq!(error.code(), moonpen::ErrorCode::Cancelled);
/// ```
#[derive(Clone, Debug)]
pub struct Canceller(Arc<AtomicBool>, Arc<AtomicWaker>);

impl Canceller {
    pub(crate) fn new(flag: Arc<AtomicBool>) -> Canceller {
        Canceller(flag, Arc::default())
    }

    /// Has a cancellation wake a call that waits, even one that came a moment ago.
    pub(crate) fn wakes(&self, waker: &Waker) {
        self.1.register(waker);
        if self.0.load(Ordering::Relaxed) {
            self.1.wake();
        }
    }

    /// Ends one call with `CANCELLED`: the present one, or the next if none is running or it ends first.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
        self.1.wake();
    }

    /// Takes back a cancellation that no call has met yet.
    pub fn withdraw(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    /// The flag that [`Canceller::cancel`] sets, for a signal handler.
    pub fn into_flag(self) -> Arc<AtomicBool> {
        self.0
    }
}
