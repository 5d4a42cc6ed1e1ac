//! Running a call, and the calls that its tools make in turn.
//!
//! Calls and [visits](crate::tool) alternate on a stack. A call may start when the stack is empty, or from within the
//! visit on top. Whichever call is on top drives the whole run, so it is the one that sees the run end; it leaves the
//! ending for the outermost call, which raises it whatever the tools between them do.

use std::pin::Pin;
use std::task::{self, Poll, Waker};
use std::thread::{self, ThreadId};
use std::time::Duration;

use moonpen::{Call, Error, ErrorCode, Function, Step, Value, Variadic};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::errors::{exception, invalid, raised};
use crate::imported;
use crate::outward::{self, Outward};
use crate::pace::{Pace, Turn};
use crate::sandbox::{Arguments, Locked, Sandbox};
use crate::shape::ANY;
use crate::tool::{Job, Link, Results, Visit, is_awaitable, results_of};

/// How long a call that blocks its thread runs between two looks for Ctrl-C.
const SIGNAL_TURN: Duration = Duration::from_millis(40);

type Reply = Pin<Box<dyn Future<Output = Result<Variadic<Value>, Error>> + Send>>;

/// A call that has not started.
pub struct Order {
    pub call: Call,
    /// The visit that its function was handed to.
    pub visit: Option<u64>,
    /// Whether it starts with more compiling than should be done under the GIL.
    pub is_long: bool,
}

impl From<Call> for Order {
    #[inline]
    fn from(call: Call) -> Order {
        Order { call, visit: None, is_long: false }
    }
}

impl Order {
    #[inline]
    pub fn with(self, arguments: Arguments) -> Order {
        Order { call: self.call.arguments(arguments), ..self }
    }
}

struct Frame {
    visit: Visit,
    /// The thread that the tool runs on, unless it is being awaited.
    thread: Option<ThreadId>,
    /// How its last call into the sandbox failed. If the tool lets that through, the script gets its own error back.
    failure: Option<(PyErr, Error)>,
}

/// A sandbox, and the calls that are in progress in it.
pub struct Engine {
    pub core: moonpen::Sandbox,
    /// Counts the outermost calls.
    serial: u64,
    calls: usize,
    frames: Vec<Frame>,
    ending: Option<PyResult<Vec<Value>>>,
}

impl Engine {
    pub fn new(core: moonpen::Sandbox) -> Engine {
        Engine { core, serial: 0, calls: 0, frames: Vec::new(), ending: None }
    }

    pub fn is_idle(&self) -> bool {
        self.calls == 0
    }

    #[inline]
    fn link(&mut self) -> &mut Link {
        self.core.state().expect("every sandbox is given a link")
    }

    /// Ends the run from outside, unless it has ended.
    fn end(&mut self, exception: PyErr) {
        self.core.abandon();
        self.ending.get_or_insert(Err(exception));
    }

    #[cold]
    fn exception(&mut self, sandbox: &Bound<Sandbox>, error: &Error) -> PyErr {
        let py = sandbox.py();
        if let Some(interruption) = self.link().interruption.take() {
            return interruption;
        }
        let terminated = sandbox.get().carry_out_termination(&mut self.core);
        let error = terminated.as_ref().unwrap_or(error);
        let exception = exception(py, error, &self.core.repair(error));
        if std::error::Error::source(error).is_some() {
            exception.set_cause(py, self.link().cause.take());
        }
        let value = error.value().and_then(|value| Outward::new(sandbox, false).value(value, &ANY).ok());
        exception.value(py).setattr("value", value).err().unwrap_or(exception)
    }

    /// Whether the caller is within the visit on top.
    fn admits(&self, py: Python, order: &Order) -> PyResult<bool> {
        let Some(Frame { visit, thread, .. }) =
            self.frames.last().filter(|_| self.frames.len() == self.calls)
        else {
            return Ok(false);
        };
        if order.visit == Some(visit.id) || *thread == Some(thread::current().id()) {
            return Ok(true);
        }
        imported!(py, "moonpen._waiting", "is_within")?.call1((visit.id,))?.is_truthy()
    }
}

#[cold]
pub fn busy() -> PyErr {
    invalid(
        "the sandbox is in the middle of a call; give each thread or task a sandbox of its own, \
         and mark a tool that uses its caller's with @moonpen.tool(reentrant=True)",
    )
}

#[cold]
fn cancelled(message: &str) -> PyErr {
    raised(Error::new(ErrorCode::Cancelled, message))
}

/// Why a call has returned to its caller.
pub enum Outcome<'py> {
    Finished(Vec<Value>),
    Paused,
    /// It waits for the library's own work, such as storage.
    Blocked,
    /// It waits for the caller to await this, and to [answer](Run::answer) the visit with that number.
    Awaiting(u64, Bound<'py, PyAny>),
}

/// A call in progress. Whoever has started one must [close](Run::close) it, unless it has finished or failed.
pub struct Run {
    serial: u64,
    /// How many calls are below it.
    depth: usize,
    /// What the library answers a call from within a visit.
    reply: Option<Reply>,
    pace: Pace,
}

impl Run {
    #[inline]
    pub fn start(py: Python, engine: &mut Engine, order: Order) -> PyResult<Run> {
        let (depth, pace) = (engine.calls, Pace { holds_gil: !order.is_long });
        let mut run = Run { serial: engine.serial, depth, reply: None, pace };
        if depth == 0 {
            engine.core.start_call(order.call);
        } else if engine.admits(py, &order)? {
            let context = engine.frames[depth - 1].visit.context.clone();
            run.reply = Some(Box::pin(async move { context.perform(order.call).await }));
            // The first poll hands the call over.
            if run.poll_reply().is_some() {
                run.reply = None;
            }
        } else {
            return Err(busy());
        }
        engine.calls += 1;
        Ok(run)
    }

    fn poll_reply(&mut self) -> Option<Result<Variadic<Value>, Error>> {
        match self.reply.as_mut()?.as_mut().poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => Some(result),
            Poll::Pending => None,
        }
    }

    /// Whether the run is over, though this call has yet to hear of it.
    pub fn has_ended(&self, engine: &Engine) -> bool {
        self.serial != engine.serial || engine.ending.is_some()
    }

    /// Runs for one turn.
    #[inline]
    pub fn advance<'a, 'py>(
        &mut self,
        sandbox: &'a Bound<'py, Sandbox>,
        mut engine: Locked<'a>,
        length: Duration,
    ) -> PyResult<Outcome<'py>> {
        let (py, mut turn) = (sandbox.py(), Turn::new(length));
        let mut parking: Option<(parking::Parker, Waker)> = None;
        while !self.has_ended(&engine) {
            let waker = parking.as_ref().map_or(Waker::noop(), |(_, waker)| waker);
            match self.pace.run(py, &mut engine.core, waker, &mut turn) {
                Ok(Step::Finished(values)) if self.depth == 0 => {
                    self.leave(&mut engine);
                    return Ok(Outcome::Finished(values));
                }
                Ok(Step::Finished(values)) => engine.ending = Some(Ok(values)),
                Err(error) => engine.ending = Some(Err(engine.exception(sandbox, &error))),
                Ok(Step::Waiting) if let Some((visit, job)) = engine.link().visit.take() => {
                    if let Some(outcome) = self.visit(sandbox, engine, visit, job)? {
                        return Ok(outcome);
                    } else if turn.is_over() {
                        return Ok(Outcome::Paused);
                    }
                    engine = sandbox.get().relock(py)?;
                }
                Ok(Step::Waiting) if let Some(result) = self.poll_reply() => {
                    return self.conclude(sandbox, &mut engine, result).map(Outcome::Finished);
                }
                Ok(Step::Waiting) if turn.is_over() => return Ok(Outcome::Blocked),
                Ok(Step::Waiting) => {
                    parking = Some(match parking {
                        Some((parker, waker)) => {
                            let end =
                                engine.core.wall_deadline().map_or(turn.end(), |wall| wall.min(turn.end()));
                            py.detach(move || (parker.park_deadline(end), (parker, waker)).1)
                        }
                        None => {
                            let (parker, unparker) = parking::pair();
                            (parker, unparker.into())
                        }
                    });
                }
                Ok(_) => return Ok(Outcome::Paused),
            }
        }
        self.ending(py, &mut engine).map(Outcome::Finished)
    }

    /// Does the Python part of a visit, unless that has to be awaited.
    fn visit<'py>(
        &mut self,
        sandbox: &Bound<'py, Sandbox>,
        mut engine: Locked,
        visit: Visit,
        job: Job,
    ) -> PyResult<Option<Outcome<'py>>> {
        let (py, id) = (sandbox.py(), visit.id);
        let thread = matches!(job, Job::Call(..)).then(|| thread::current().id());
        engine.frames.push(Frame { visit, thread, failure: None });
        drop(engine);
        let result = match job {
            Job::Await(awaitable) => return Ok(Some(Outcome::Awaiting(id, awaitable.into_bound(py)))),
            Job::Call(callee, arguments, keywords) => {
                callee.bind(py).call(arguments.into_bound(py), keywords.as_ref().map(|dict| dict.bind(py)))
            }
        };
        match result {
            Ok(awaitable) if is_awaitable(&awaitable) => {
                let mut engine = sandbox.get().relock(py)?;
                engine
                    .frames
                    .iter_mut()
                    .filter(|frame| frame.visit.id == id)
                    .for_each(|frame| frame.thread = None);
                Ok(Some(Outcome::Awaiting(id, awaitable)))
            }
            result => self.answer(sandbox, result).map(|()| None),
        }
    }

    /// Gives the script what the tool that it waits for has returned or raised.
    pub fn answer(&mut self, sandbox: &Bound<Sandbox>, result: PyResult<Bound<PyAny>>) -> PyResult<()> {
        let py = sandbox.py();
        let mut engine = sandbox.get().relock(py)?;
        if self.serial != engine.serial {
            return Ok(());
        }
        let Some(Frame { visit, failure, .. }) = engine.frames.drain(self.depth..).next() else {
            return Ok(());
        };
        let name = &visit.description.name;
        if engine.calls > self.depth + 1 {
            engine.end(invalid(format!(
                "the tool '{name}' returned while its call into the sandbox was running"
            )));
        }
        let results = match (result, failure) {
            (Err(exception), Some((own, error))) if exception.value(py).is(own.value(py)) => {
                engine.link().cause = own.cause(py);
                Err(error.into())
            }
            (Err(exception), _) => engine.link().failure(py, exception),
            (Ok(result), _) => results_of(sandbox.get(), &visit.description, &result)
                .or_else(|refusal| engine.link().bad_result(py, name, refusal)),
        };
        _ = visit.answer.send(results);
        Ok(())
    }

    /// Ends a call from within a visit.
    fn conclude(
        &mut self,
        sandbox: &Bound<Sandbox>,
        engine: &mut Engine,
        result: Result<Variadic<Value>, Error>,
    ) -> PyResult<Vec<Value>> {
        self.leave(engine);
        result.map(|Variadic(values)| values).map_err(|error| {
            let exception = engine.exception(sandbox, &error);
            engine.frames[self.depth - 1].failure = Some((exception.clone_ref(sandbox.py()), error));
            exception
        })
    }

    /// What this call gives now that the run is over.
    #[cold]
    fn ending(&mut self, py: Python, engine: &mut Engine) -> PyResult<Vec<Value>> {
        let is_current = self.serial == engine.serial;
        let ending = match &engine.ending {
            // The tool may have been interrupted while it dealt with the end.
            _ if is_current && self.depth == 0 => {
                engine.link().interruption.take().map(Err).or(engine.ending.take())
            }
            Some(Err(exception)) if is_current => Some(Err(exception.clone_ref(py))),
            _ => None,
        };
        self.leave(engine);
        ending.unwrap_or_else(|| Err(cancelled("the script that called this tool has ended")))
    }

    #[inline]
    fn leave(&mut self, engine: &mut Engine) {
        if self.serial == engine.serial {
            engine.calls = engine.calls.min(self.depth);
        }
        if self.depth == 0 && self.serial == engine.serial {
            engine.serial += 1;
            engine.frames.clear();
            engine.ending = None;
            let link = engine.link();
            (link.visit, link.cause, link.interruption) = (None, None, None);
        }
    }

    /// Gives up a call that has not ended, and with it the whole run.
    #[cold]
    pub fn close(&mut self, sandbox: &Bound<Sandbox>, reason: Option<PyErr>) {
        let Ok(mut engine) = sandbox.get().relock(sandbox.py()) else { return };
        if self.serial == engine.serial {
            engine.end(reason.unwrap_or_else(|| cancelled("a tool gave up its call into the sandbox")));
            self.leave(&mut engine);
        }
    }
}

/// Makes a call, and blocks the thread until it has ended.
#[inline]
pub fn perform<'py>(sandbox: &Bound<'py, Sandbox>, order: Order) -> PyResult<Bound<'py, PyAny>> {
    let mut engine = sandbox.get().lock()?;
    let run = Run::start(sandbox.py(), &mut engine, order)?;
    finish(sandbox, engine, run)
}

/// The same for a call of a function in a sandbox that is idle. Most are so brief that they need no run.
#[inline]
pub fn invoke<'py>(
    sandbox: &Bound<'py, Sandbox>,
    mut engine: Locked,
    function: &Function,
    arguments: &[Value],
) -> PyResult<Bound<'py, PyAny>> {
    let called = engine.core.invoke_briefly::<Results>(function, arguments);
    match &called {
        Ok(Some((only, rest))) if rest.is_empty() && engine.core.usage().host_calls == 0 => {
            drop(engine);
            outward::plain(sandbox.py(), only, &ANY)
                .map_or_else(|| Outward::results(sandbox, std::slice::from_ref(only)), Ok)
        }
        _ => go_on(sandbox, engine, called),
    }
}

/// Takes over a call that has done more than to give one value.
#[inline(never)]
fn go_on<'py>(
    sandbox: &Bound<'py, Sandbox>,
    mut engine: Locked,
    called: Result<Option<Results>, Error>,
) -> PyResult<Bound<'py, PyAny>> {
    let listed = |(first, Variadic(rest)): Results| std::iter::once(first).chain(rest).collect();
    engine.ending = called
        .map(|results| results.map(listed))
        .map_err(|error| engine.exception(sandbox, &error))
        .transpose();
    engine.calls = 1;
    let run = Run { serial: engine.serial, depth: 0, reply: None, pace: Pace { holds_gil: true } };
    finish(sandbox, engine, run)
}

fn finish<'a, 'py>(
    sandbox: &'a Bound<'py, Sandbox>,
    mut engine: Locked<'a>,
    mut run: Run,
) -> PyResult<Bound<'py, PyAny>> {
    let py = sandbox.py();
    loop {
        let interruption = match run.advance(sandbox, engine, SIGNAL_TURN)? {
            Outcome::Finished(values) => return Outward::results(sandbox, &values),
            Outcome::Paused | Outcome::Blocked => py.check_signals().err(),
            Outcome::Awaiting(_, awaitable) => Some(not_awaited(&awaitable)),
        };
        if let Some(exception) = interruption {
            run.close(sandbox, Some(exception.clone_ref(py)));
            return Err(exception);
        }
        engine = sandbox.get().relock(py)?;
    }
}

#[cold]
fn not_awaited(awaitable: &Bound<PyAny>) -> PyErr {
    // A coroutine would warn that it was never awaited.
    _ = awaitable.call_method0(intern!(awaitable.py(), "close"));
    PyTypeError::new_err(
        "the script called an async tool, so it must be run with `run_async` or `call_async`",
    )
}
