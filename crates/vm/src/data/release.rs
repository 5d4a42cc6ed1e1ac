//! Letting go of values that may lead to others without end, without recursion.

use std::cell::RefCell;

use super::HostValue;

thread_local! {
    /// It is there while this thread is in the middle of a release.
    static WAITING: RefCell<Option<Vec<HostValue>>> = const { RefCell::new(None) };
}

/// Ends a release, even if a host's own `Drop` has panicked.
struct Releasing;

impl Drop for Releasing {
    fn drop(&mut self) {
        drop(WAITING.take());
    }
}

impl HostValue {
    /// Drops it. Whatever holds a host's value, and can be held by one, lets go of it this way.
    #[doc(hidden)]
    pub fn release(self) {
        let mut own = Some(self);
        let queued = WAITING.try_with(|waiting| match &mut *waiting.borrow_mut() {
            Some(waiting) => waiting.extend(own.take()),
            idle => *idle = Some(Vec::new()),
        });
        if queued.is_ok() && own.is_some() {
            let _releasing = Releasing;
            while let Some(next) =
                own.take().or_else(|| WAITING.with_borrow_mut(|waiting| waiting.as_mut()?.pop()))
            {
                drop(next);
            }
        }
    }
}
