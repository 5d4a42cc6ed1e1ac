//! Running a call to its end when its script may have to wait: by blocking, as a future, or by answering for it.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use futures_timer::Delay;
use moonpen_vm::Value;

use crate::call::{Call, results};
use crate::code::ErrorCode;
use crate::convert::{FromValues, IntoValues};
use crate::error::Error;
use crate::gate::{HostResult, PendingCall, listed};
use crate::limits::Slice;
use crate::sandbox::{Sandbox, Step};

/// How long a future runs before it lets its executor's other tasks have a turn.
const TURN: Duration = Duration::from_millis(1);

/// How often a blocked thread looks for a cancellation by a signal handler, which cannot wake it.
const LONGEST_SLEEP: Duration = Duration::from_millis(10);

/// Abandons the call if its future is dropped before it has ended.
struct AbandonOnDrop<'a>(&'a mut Sandbox);

impl AbandonOnDrop<'_> {
    fn sandbox(&mut self) -> &mut Sandbox {
        self.0
    }
}

impl Drop for AbandonOnDrop<'_> {
    fn drop(&mut self) {
        if self.0.is_running() {
            self.0.abandon();
        }
    }
}

impl Sandbox {
    /// Runs the call that was started to its end, and blocks the thread while the script waits for an async function.
    ///
    /// A [deferred](crate::HostFunction::deferred) call could never be answered meanwhile, so it is a `HOST_ERROR`,
    /// after which the call still waits.
    pub fn finish(&mut self) -> Result<Vec<Value>, Error> {
        if let Step::Finished(values) = self.resume(Slice::WHOLE)? {
            return Ok(values);
        }
        let (parker, unparker) = parking::pair();
        let waker = Waker::from(unparker);
        loop {
            if let Step::Finished(values) = self.resume_with(&waker, Slice::WHOLE)? {
                return Ok(values);
            }
            self.check_answerable()?;
            let latest = Instant::now() + LONGEST_SLEEP;
            parker.park_deadline(self.wall_deadline().map_or(latest, |deadline| deadline.min(latest)));
        }
    }

    /// Runs the call that was started as a future, which works on any executor and yields to it every millisecond.
    /// Dropping the future abandons the call, and drops the host's work that it waited for.
    pub fn finish_async(&mut self) -> impl Future<Output = Result<Vec<Value>, Error>> + Send {
        let (mut guard, mut timer) = (AbandonOnDrop(self), None);
        poll_fn(move |task| {
            let sandbox = guard.sandbox();
            match sandbox.resume_with(task.waker(), Slice::time(TURN))? {
                Step::Finished(values) => return Poll::Ready(Ok(values)),
                Step::Paused => task.waker().wake_by_ref(),
                Step::Waiting => {
                    sandbox.check_answerable()?;
                    if let Some(deadline) = sandbox.wall_deadline() {
                        let left = || Delay::new(deadline.saturating_duration_since(Instant::now()));
                        if Pin::new(timer.get_or_insert_with(left)).poll(task).is_ready() {
                            task.waker().wake_by_ref();
                        }
                    }
                }
            }
            Poll::Pending
        })
    }

    /// [`Sandbox::run`] as a future, like that of [`Sandbox::finish_async`].
    pub async fn run_async(&mut self, source: impl AsRef<[u8]>) -> Result<Vec<Value>, Error> {
        self.start_call(self.script(source.as_ref())?);
        self.finish_async().await
    }

    /// [`Sandbox::perform`] as a future, like that of [`Sandbox::finish_async`].
    pub async fn perform_async<R: FromValues>(&mut self, call: Call) -> Result<R, Error> {
        self.start_alone(call.returning::<R>())?;
        results(self.finish_async().await?)
    }

    fn check_answerable(&self) -> Result<(), Error> {
        let Some(PendingCall { function, .. }) = self.pending_call() else { return Ok(()) };
        let message =
            format!("'{function}' waits for the host's answer, so the call must be run with `resume`");
        Err(Error::new(ErrorCode::HostError, message))
    }

    /// The call of a [deferred](crate::HostFunction::deferred) function that the script waits in.
    pub fn pending_call(&self) -> Option<&PendingCall> {
        self.gate().pending.as_ref().map(|pending| &pending.call)
    }

    /// Gives that call its results or its error. The script gets them when it is resumed.
    pub fn answer(&mut self, results: HostResult<impl IntoValues>) -> Result<(), Error> {
        let none = || Error::new(ErrorCode::InvalidArgument, "no call waits for an answer");
        _ = self.gate_mut().pending.take().ok_or_else(none)?.answer.send(listed(results));
        Ok(())
    }
}
