//! When to hold the GIL.
//!
//! Giving it up costs more than a short call does, and getting it back takes milliseconds if another thread wants it.
//! So a call keeps it for its first moment, and for as long as the script calls Python at least once a moment. At all
//! other times Lua runs without it.

use std::task::Waker;
use std::time::{Duration, Instant};

use moonpen::{Error, Sandbox, Slice, Step};
use pyo3::Python;

const MOMENT: Duration = Duration::from_micros(50);

/// How long Lua runs without the GIL before a look at whether it has begun to call Python.
const STRETCH: Duration = Duration::from_millis(1);

/// The time until the driver returns to Python. It starts when it is first asked about, so short calls read no clock.
pub struct Turn {
    length: Duration,
    end: Option<Instant>,
}

impl Turn {
    #[inline]
    pub fn new(length: Duration) -> Turn {
        Turn { length, end: None }
    }

    pub fn end(&mut self) -> Instant {
        *self.end.get_or_insert_with(|| Instant::now() + self.length)
    }

    pub fn is_over(&mut self) -> bool {
        self.end() <= Instant::now()
    }
}

pub struct Pace {
    pub holds_gil: bool,
}

impl Pace {
    /// Runs until the call ends or waits, or the turn is over.
    #[inline]
    pub fn run(
        &mut self,
        py: Python,
        sandbox: &mut Sandbox,
        waker: &Waker,
        turn: &mut Turn,
    ) -> Result<Step, Error> {
        loop {
            let calls = sandbox.usage().host_calls;
            let has_called = |sandbox: &Sandbox| sandbox.usage().host_calls != calls;
            let step = if self.holds_gil {
                sandbox.resume_with(waker, Slice::time(MOMENT))
            } else {
                py.detach(|| {
                    loop {
                        let step = sandbox.resume_with(waker, Slice::time(STRETCH));
                        if !matches!(step, Ok(Step::Paused)) || has_called(sandbox) || turn.is_over() {
                            break step;
                        }
                    }
                })
            };
            if !matches!(step, Ok(Step::Paused)) {
                self.holds_gil = true;
                return step;
            }
            self.holds_gil = has_called(sandbox);
            if turn.is_over() {
                // Tools that are written in C never let another thread have it.
                if self.holds_gil {
                    py.detach(|| ());
                }
                return step;
            }
        }
    }
}
