//! A call that `moonpen._waiting` runs on asyncio's loop.

use std::mem;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::driver::{Order, Outcome, Run};
use crate::errors::invalid;
use crate::outward::Outward;
use crate::sandbox::Sandbox;
use crate::{imported, locked};

/// How long a call runs before the loop's other tasks have their turn.
const TURN: Duration = Duration::from_millis(2);

/// The seconds to sleep while the library's own work is pending. Its threads must never wait for the GIL to say so.
const NAP: f64 = 0.01;

#[derive(Default)]
enum State {
    Ordered(Box<Order>),
    Running(Run),
    #[default]
    Over,
}

#[pyclass(frozen, module = "moonpen._native")]
pub struct AsyncCall {
    sandbox: Py<Sandbox>,
    /// It is taken out while it is worked on.
    state: Mutex<State>,
}

impl AsyncCall {
    /// The call starts when the coroutine does.
    pub fn coroutine<'py>(sandbox: &Bound<'py, Sandbox>, order: Order) -> PyResult<Bound<'py, PyAny>> {
        let state = Mutex::new(State::Ordered(Box::new(order)));
        let call = AsyncCall { sandbox: sandbox.clone().unbind(), state };
        imported!(sandbox.py(), "moonpen._waiting", "finish")?.call1((call,))
    }

    fn take(&self) -> State {
        mem::take(&mut locked(&self.state))
    }

    fn with_run<T>(&self, work: impl FnOnce(&mut Run) -> PyResult<T>) -> PyResult<T> {
        let State::Running(mut run) = self.take() else { return Err(invalid("the call is not running")) };
        let result = work(&mut run);
        *locked(&self.state) = State::Running(run);
        result
    }
}

#[pymethods]
impl AsyncCall {
    fn step<'py>(&self, py: Python<'py>) -> PyResult<(&'static str, Bound<'py, PyAny>)> {
        let sandbox = self.sandbox.bind(py);
        let (mut run, engine) = match self.take() {
            State::Ordered(order) => {
                let mut engine = sandbox.get().lock()?;
                (Run::start(py, &mut engine, *order)?, engine)
            }
            State::Running(run) => (run, sandbox.get().relock(py)?),
            State::Over => return Err(invalid("the call has ended")),
        };
        let (state, detail) = match run.advance(sandbox, engine, TURN)? {
            Outcome::Finished(values) => return Ok(("finished", Outward::results(sandbox, &values)?)),
            Outcome::Paused => ("paused", 0.into_bound_py_any(py)),
            Outcome::Blocked => ("paused", NAP.into_bound_py_any(py)),
            Outcome::Awaiting(visit, awaitable) => ("awaiting", (visit, awaitable).into_bound_py_any(py)),
        };
        *locked(&self.state) = State::Running(run);
        Ok((state, detail?))
    }

    /// The seconds for which the tool may still be awaited.
    fn time_left(&self, py: Python) -> PyResult<f64> {
        self.with_run(|run| {
            let sandbox = self.sandbox.get();
            let mut engine = sandbox.relock(py)?;
            if run.has_ended(&engine) || sandbox.is_cancelled() {
                return Ok(0.0);
            }
            let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now()).as_secs_f64();
            Ok(engine.core.wall_deadline().map_or(f64::INFINITY, left))
        })
    }

    /// Gives the script what `outcome()` returns or raises.
    fn answer(&self, outcome: &Bound<PyAny>) -> PyResult<()> {
        self.with_run(|run| run.answer(self.sandbox.bind(outcome.py()), outcome.call0()))
    }

    fn close(&self, py: Python) {
        if let State::Running(mut run) = self.take() {
            run.close(self.sandbox.bind(py), None);
        }
    }
}
