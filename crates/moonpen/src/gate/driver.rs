//! The loop that runs one call from the host: its script, the host work that this waits for, and that work's own calls
//! into the sandbox. They are levels of a list, and not of the thread's stack, so any of them can pause.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{self, Poll, Waker};

use futures_core::Stream;
use moonpen_vm::{Ending, Engine, Progress, Reply, Request, Stop, Traceback, Value};

use super::access::{record, reply_with, shown};
use super::async_context::{Answer, Errand, Work};
use super::context::Context;
use super::function::HostResult;
use super::gate_of;
use crate::audit::Event;
use crate::code::ErrorCode;
use crate::error::{Error, panic_message};
use crate::failure::outcome;

/// What an errand costs, besides what it does.
const ERRAND_COST: u64 = 64;

#[expect(clippy::large_enum_variant, reason = "a call with no waits has one level, which should need no box")]
enum Level {
    /// A call into the sandbox, and who waits for it, unless that is the host itself.
    Script(moonpen_vm::Call, Option<Answer>),
    Work(Box<Work>),
}

/// How far a call got.
pub(crate) enum Driven {
    Paused,
    Waiting,
    Ended(Result<Vec<Value>, Error>),
}

#[derive(Default)]
pub(crate) struct Run {
    levels: Vec<Level>,
    /// A call that ended may hold a large result half copied, and dropping that would make the end late.
    spent: Option<Box<moonpen_vm::Call>>,
    /// The status that the script gave to `os.exit`.
    pub exit_status: Option<i64>,
}

impl Run {
    pub fn is_running(&self) -> bool {
        !self.levels.is_empty()
    }

    pub fn start(&mut self, _engine: &mut Engine, request: Request) {
        self.exit_status = None;
        self.levels.push(Level::Script(moonpen_vm::Call::new(request), None));
    }

    /// Drops all that it holds, the innermost first.
    pub fn abandon(&mut self, engine: &mut Engine) {
        self.spent = None;
        gate_of(engine).files.flush_all();
        self.drop_levels(engine);
    }

    fn drop_levels(&mut self, engine: &mut Engine) {
        while let Some(level) = self.levels.pop() {
            if let Level::Script(call, _) = level {
                self.spent = Some(Box::new(call));
            }
        }
        let gate = gate_of(engine);
        (gate.later, gate.pending) = (None, None);
    }

    /// Runs until the call ends, the slice does, or there is nothing to do until `waker` has been woken.
    pub fn drive(&mut self, engine: &mut Engine, waker: &Waker) -> Driven {
        loop {
            let progress = match self.levels.last_mut().expect("a call has been started") {
                Level::Script(call, _) => engine.run(call),
                Level::Work(_) => match engine.settle().or_else(|| self.work(engine, waker)) {
                    Some(Progress::Waiting) => return Driven::Waiting,
                    Some(progress) => progress,
                    None => continue,
                },
            };
            match progress {
                Progress::Paused => return Driven::Paused,
                Progress::Waiting => self.levels.extend(gate_of(engine).later.take().map(Level::Work)),
                Progress::Ended(Ending::Stopped(stop), traceback) => {
                    return self.stopped(engine, stop, traceback);
                }
                Progress::Ended(ending, traceback) => {
                    let is_half_copied = matches!(ending, Ending::Unreturnable(_));
                    let result = outcome(ending, traceback, gate_of(engine));
                    match self.levels.pop() {
                        Some(Level::Script(_, Some(answer))) => _ = answer.send(result),
                        Some(Level::Script(call, None)) if is_half_copied => {
                            self.spent = Some(Box::new(call));
                            return Driven::Ended(result);
                        }
                        _ => return Driven::Ended(result),
                    }
                }
            }
        }
    }

    /// The same inside a host function that cannot wait. A script that would have to gets an error.
    pub fn drive_without_waiting(&mut self, engine: &mut Engine, waker: &Waker) -> Driven {
        loop {
            match self.drive(engine, waker) {
                Driven::Waiting => {
                    let message = "cannot wait inside the callback of a host function that is not async";
                    self.conclude(engine, Err(Error::new(ErrorCode::HostError, message).into()));
                }
                Driven::Paused => {}
                ended => return ended,
            }
        }
    }

    /// Ends the call from outside.
    pub fn stop(&mut self, engine: &mut Engine, stop: Stop) -> Driven {
        let traceback = engine.stop(stop);
        self.stopped(engine, stop, traceback)
    }

    fn stopped(&mut self, engine: &mut Engine, stop: Stop, traceback: Traceback) -> Driven {
        self.drop_levels(engine);
        gate_of(engine).files.close_all();
        if let Stop::Exit(status) = stop {
            self.exit_status = Some(status);
        }
        Driven::Ended(outcome(Ending::Stopped(stop), traceback, gate_of(engine)))
    }

    /// Takes the work on top one step further. `None` means that the loop can go on.
    fn work(&mut self, engine: &mut Engine, waker: &Waker) -> Option<Progress> {
        let Some(Level::Work(work)) = self.levels.last_mut() else { return None };
        let mut task = task::Context::from_waker(waker);
        let polled = catch_unwind(AssertUnwindSafe(|| work.results.get_mut().as_mut().poll(&mut task)))
            .unwrap_or_else(|panic| {
                Poll::Ready(Err(format!("it panicked: {}", panic_message(&*panic)).into()))
            });
        engine.mind_the_host();
        if let Poll::Ready(results) = polled {
            self.conclude(engine, results);
            return None;
        }
        let Poll::Ready(Some(errand)) = Pin::new(&mut work.errands).poll_next(&mut task) else {
            return Some(Progress::Waiting);
        };
        engine.charge(ERRAND_COST);
        match errand {
            Errand::Call(_, answer) if !engine.can_nest() => {
                _ = answer.send(Err(Error::new(
                    ErrorCode::RuntimeError,
                    "stack overflow (too many nested callbacks)",
                )));
            }
            Errand::Call(request, answer) => {
                self.levels.push(Level::Script(moonpen_vm::Call::new(request), Some(answer)))
            }
            Errand::With(errand) => {
                let function = &work.function;
                errand(&mut Context { engine: engine.reborrow(), callee: function, function });
            }
        }
        engine.halted().map(|stop| Progress::Ended(Ending::Stopped(stop), engine.stop(stop)))
    }

    /// Ends the work on top, and gives its results to the script below it.
    fn conclude(&mut self, engine: &mut Engine, results: HostResult<Vec<Value>>) {
        let Some(Level::Work(work)) = self.levels.pop() else { return };
        gate_of(engine).pending = None;
        let function = work.function.name();
        let results = results.map_err(|cause| shown(engine, function, cause));
        if gate_of(engine).audit.is_on() {
            record(engine, Event::Result { function, result: results.as_deref() });
        }
        let mut values = Vec::new();
        let reply = match results {
            Ok(results) => {
                values = results;
                Reply::Return
            }
            Err(error) => reply_with(engine, error, &mut values),
        };
        engine.reply(reply, values);
    }
}
