//! Stopping a call from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Cancels a sandbox's call, from any thread. Get one from [`Sandbox::canceller`](crate::Sandbox::canceller).
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// let canceller = sandbox.canceller();
/// std::thread::spawn(move || canceller.cancel());
/// let error = sandbox.run("while true do end").unwrap_err();
/// assert_eq!(error.code(), moonpen::ErrorCode::Cancelled);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Canceller(pub(crate) Arc<AtomicBool>);

impl Canceller {
    /// Ends one call with `CANCELLED`: the present one, or the next if none is running or it ends first.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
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
