//! The host's work for a function that needs a lease, in a form that can be cancelled while its plugin does not run.

use std::future::poll_fn;
use std::sync::{Arc, Weak};
use std::task::Poll;

use parking_lot::Mutex;

use crate::code::ErrorCode;
use crate::error::Error;
use crate::gate::Results;

pub(super) struct Action {
    pub lease: Arc<str>,
    work: Weak<Mutex<Option<Results>>>,
}

impl Action {
    /// Gives the future for the script to wait on, in place of `work`.
    pub fn new(lease: &str, work: Results) -> (Action, Results) {
        let (lease, work) = (Arc::<str>::from(lease), Arc::new(Mutex::new(Some(work))));
        let action = Action { lease: lease.clone(), work: Arc::downgrade(&work) };
        let stand_in = poll_fn(move |task| match &mut *work.lock() {
            Some(work) => work.as_mut().poll(task),
            None => {
                let message = format!("the action was cancelled, since the lease '{lease}' was lost");
                Poll::Ready(Err(Error::new(ErrorCode::LeaseConflict, message).into()))
            }
        });
        (action, Box::pin(stand_in))
    }

    pub fn is_pending(&self) -> bool {
        self.work.strong_count() > 0
    }

    /// Drops the host's work now. The script learns of that when it is next resumed.
    pub fn cancel(self) {
        drop(self.work.upgrade().and_then(|work| work.lock().take()));
    }
}
