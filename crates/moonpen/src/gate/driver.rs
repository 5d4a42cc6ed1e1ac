//! The loop that runs one call from the host: its script, the host work that this waits for, that work's own calls into
//! the sandbox, and the calls between the sandbox and its children. They are levels of a list, and not of the thread's
//! stack, so any of them can pause.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::pin::Pin;
use std::task::{self, Poll, Waker};

use futures_core::Stream;
use moonpen_vm::{Ending, Engine, Litter, Origin, Progress, Reply, Request, Stop, Traceback, Value};

use super::access::{record, record_outcome, reply_from, shown};
use super::arrangement::arrange_some;
use super::async_context::{Answer, Errand, Purpose, Work};
use super::context::Context;
use super::family::{Seat, Tour};
use super::function::HostResult;
use super::gate_of;
use super::outer::Outer;
use crate::audit::Event;
use crate::code::ErrorCode;
use crate::error::{Error, panicked};
use crate::failure::outcome;

/// What an errand costs, besides what it does.
const ERRAND_COST: u64 = 64;

/// What has yet to be seen to before a call runs.
#[derive(Clone, Copy, PartialEq)]
enum Arrival {
    Nothing,
    /// It goes on top of one that waits.
    Nested,
    /// It is the only one in a child.
    First,
}

#[expect(clippy::large_enum_variant, reason = "a call with no waits has one level, which should need no box")]
enum Task {
    /// A call into a sandbox, and who waits for it, unless that is the host itself.
    Script(moonpen_vm::Call, Option<Answer>, Arrival),
    Work(Box<Work>),
}

struct Level {
    /// The child in which it is, unless it is in the root.
    seat: Option<Seat>,
    task: Task,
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
    /// It has one while a child runs.
    tour: Option<Box<Tour>>,
    /// What ended last. It may hold large values half copied, and dropping those would make the end late.
    spent: Vec<Task>,
    /// What a slice has left undone of dropping large values.
    litter: Litter,
    /// The status that the script gave to `os.exit`.
    pub exit_status: Option<i64>,
}

pub(super) fn too_deep() -> Error {
    Error::new(ErrorCode::RuntimeError, "stack overflow (too many nested callbacks)")
}

impl Run {
    pub fn is_running(&self) -> bool {
        !self.levels.is_empty()
    }

    /// Whether it is in a child, which needs its parent's heap to stay as it is.
    pub fn is_away(&self) -> bool {
        self.tour.is_some()
    }

    /// Whether it holds nothing of any call.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.levels.is_empty()
            && self.tour.is_none()
            && self.spent.is_empty()
            && self.litter.is_empty()
            && self.exit_status.is_none()
    }

    pub fn start(&mut self, request: Request) {
        self.take_over(moonpen_vm::Call::new(request));
    }

    #[inline]
    pub fn take_over(&mut self, call: moonpen_vm::Call) {
        self.exit_status = None;
        self.levels.reserve_exact(1);
        self.levels.push(Level { seat: None, task: Task::Script(call, None, Arrival::Nothing) });
    }

    /// Drops all that it holds, the innermost first.
    pub fn abandon(&mut self, engine: &mut Engine) {
        Tour::go_home(engine);
        self.tour = None;
        gate_of(engine).files.tidy();
        self.drop_levels(engine);
        (self.spent, self.litter) = Default::default();
    }

    fn drop_levels(&mut self, engine: &mut Engine) {
        while let Some(Level { seat, task }) = self.levels.pop() {
            match &task {
                Task::Script(..) => _ = seat.as_ref().map(Seat::give_up),
                Task::Work(work) if Outer::of(&work.function).is_control() => {}
                // Dropping the host's work is what cancels it.
                Task::Work(_) => continue,
            }
            self.spent.push(task);
        }
        let gate = gate_of(engine);
        (gate.later, gate.pending) = (None, None);
    }

    /// Runs until the call ends, the slice does, or there is nothing to do until `waker` has been woken. `stop` is one
    /// that came while it was not running.
    pub fn drive(&mut self, engine: &mut Engine, waker: &Waker, stop: Option<Stop>) -> Driven {
        let mut litter = std::mem::take(&mut self.litter);
        let driven = litter.gather(|| self.take_steps(engine, waker, stop));
        // After a success only the host's own inputs can be left, which an idle sandbox should not keep.
        if !matches!(driven, Driven::Ended(Ok(_))) {
            self.litter = litter;
        }
        driven
    }

    fn take_steps(&mut self, engine: &mut Engine, waker: &Waker, stop: Option<Stop>) -> Driven {
        self.tour.iter().for_each(|tour| tour.come_back(engine));
        let mut driven = stop.and_then(|stop| {
            let traceback = engine.stop(stop);
            self.stopped(engine, stop, traceback)
        });
        loop {
            match driven {
                None => driven = self.step(engine, waker),
                Some(driven) => {
                    self.tour.iter().for_each(|_| Tour::go_home(engine));
                    return driven;
                }
            }
        }
    }

    /// The same inside a host function that cannot wait. A script that would have to gets an error.
    pub fn drive_without_waiting(&mut self, engine: &mut Engine) -> Result<Vec<Value>, Error> {
        loop {
            match self.step(engine, Waker::noop()) {
                Some(Driven::Waiting) => {
                    let message = "cannot wait inside the callback of a host function that is not async";
                    self.conclude(engine, Err(Error::new(ErrorCode::HostError, message).into()));
                }
                Some(Driven::Ended(result)) => return result,
                Some(Driven::Paused) | None => {}
            }
        }
    }

    /// Takes the level on top as far as it goes by itself. `None` means that the loop can go on.
    fn step(&mut self, engine: &mut Engine, waker: &Waker) -> Option<Driven> {
        let Level { seat, task } = self.levels.last_mut().expect("a call has been started");
        let progress = if seat.as_ref().is_some_and(Seat::is_dead) {
            return self.give_up();
        } else if !Tour::is_at(self.tour.as_deref(), seat.as_ref()) {
            Tour::advance(&mut self.tour, engine, seat.as_ref())?
        } else {
            match task {
                Task::Script(.., arrival @ (Arrival::Nested | Arrival::First)) => {
                    let refusal = arrive(engine, std::mem::replace(arrival, Arrival::Nothing)).err()?;
                    return self.end_call(Err(refusal));
                }
                _ if gate_of(engine).changes.is_some() => self.arrange(engine)?,
                Task::Script(call, ..) => engine.run(call),
                Task::Work(_) => match engine.settle().or_else(|| self.work(engine, waker))? {
                    Progress::Waiting => return Some(Driven::Waiting),
                    progress => progress,
                },
            }
        };
        match progress {
            Progress::Paused => Some(Driven::Paused),
            Progress::Waiting => {
                let seat = self.tour.as_ref().and_then(|tour| tour.seat());
                self.levels
                    .extend(gate_of(engine).later.take().map(|work| Level { seat, task: Task::Work(work) }));
                None
            }
            Progress::Ended(Ending::Stopped(stop), traceback) => self.stopped(engine, stop, traceback),
            Progress::Ended(ending, traceback) => {
                let gate = gate_of(engine);
                let result = outcome(ending, traceback, gate);
                let flushed = if self.tour.is_some() { gate.files.end_call() } else { Ok(()) };
                self.end_call(result.and_then(|values| flushed.map(|()| values)))
            }
        }
    }

    /// Makes a piece of the changes that the heap has yet to hear of, unless the run has to pause or stop first.
    #[cold]
    fn arrange(&mut self, engine: &mut Engine) -> Option<Progress> {
        if let progress @ Some(_) = engine.settle() {
            return progress;
        }
        let work = arrange_some(engine)?;
        match &mut self.tour {
            Some(tour) => tour.charge_parent(engine, work),
            None => engine.hurry(work as usize),
        }
        None
    }

    /// Hands the result of the call on top to whoever waits for it.
    fn end_call(&mut self, result: Result<Vec<Value>, Error>) -> Option<Driven> {
        let Level { seat, task: Task::Script(call, answer, _) } = self.levels.pop()? else { return None };
        seat.inspect(Seat::end_call);
        if result.is_err() {
            self.spent = vec![Task::Script(call, None, Arrival::Nothing)];
        }
        match answer {
            Some(answer) => answer.send(result).ok().and(None),
            None => Some(Driven::Ended(result)),
        }
    }

    /// Drops a level of a child that has been stopped since, by itself or with a sandbox above it. The parent of
    /// the one that was stopped is running.
    fn give_up(&mut self) -> Option<Driven> {
        if let Level { seat: Some(seat), task: Task::Script(call, Some(answer), _) } = self.levels.pop()? {
            _ = answer.send(seat.give_up());
            self.spent = vec![Task::Script(call, None, Arrival::Nothing)];
        }
        None
    }

    fn stopped(&mut self, engine: &mut Engine, stop: Stop, mut traceback: Traceback) -> Option<Driven> {
        if self.tour.is_some() {
            if Tour::contain(&mut self.tour, engine, stop) {
                return None;
            }
            traceback = engine.stop(stop);
        }
        self.drop_levels(engine);
        gate_of(engine).files.close_for_stop();
        if let Stop::Exit(status) = stop {
            self.exit_status = Some(status);
        }
        Some(Driven::Ended(outcome(Ending::Stopped(stop), traceback, gate_of(engine))))
    }

    /// Takes the work on top one step further. `None` means that the loop can go on.
    fn work(&mut self, engine: &mut Engine, waker: &Waker) -> Option<Progress> {
        let Some(Level { seat, task: Task::Work(work) }) = self.levels.last_mut() else { return None };
        let mut task = task::Context::from_waker(waker);
        let polled = catch_unwind(AssertUnwindSafe(|| work.results.get_mut().as_mut().poll(&mut task)))
            .unwrap_or_else(|panic| Poll::Ready(Err(panicked(&*panic))));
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
            Errand::Call(other, request, answer) => {
                let seat = other.map_or_else(|| seat.clone(), Seat::of);
                let arrival = if seat.as_ref().is_some_and(Seat::begin_call) {
                    Arrival::First
                } else {
                    Arrival::Nested
                };
                self.levels.push(Level {
                    seat,
                    task: Task::Script(moonpen_vm::Call::new(request), Some(answer), arrival),
                });
            }
            Errand::With(errand) => {
                let (function, callbacks) = (&work.function, engine.callbacks());
                let mut context =
                    Context { engine: engine.reborrow(), callee: function, function, has_deferred: false };
                match catch_unwind(AssertUnwindSafe(|| errand(&mut context))) {
                    Ok(()) => {}
                    // It came out of the engine, which may be in any state.
                    Err(panic) if engine.callbacks() != callbacks => resume_unwind(panic),
                    Err(panic) => self.conclude(engine, Err(panicked(&*panic))),
                }
            }
        }
        engine.halted().map(|stop| Progress::Ended(Ending::Stopped(stop), engine.stop(stop)))
    }

    /// Ends the work on top, and gives its results to the script below it.
    fn conclude(&mut self, engine: &mut Engine, results: HostResult<Vec<Value>>) {
        let Some(Level { task: Task::Work(work), .. }) = self.levels.pop() else { return };
        gate_of(engine).pending = None;
        let function = work.function.name();
        let results = results.map_err(|cause| shown(engine, function, cause));
        let (is_recording, result) = (gate_of(engine).is_recording(), results.as_deref());
        let (reply, origin) = match work.purpose {
            Purpose::Function(origin) => {
                is_recording.then(|| record(engine, Event::Result { function, result }));
                (Reply::Return, origin)
            }
            Purpose::Forwarding { reply, origin, access, ref target, ref key } => {
                is_recording.then(|| record_outcome(engine, target, (access, reply), key, result));
                (reply, origin)
            }
            Purpose::Screening => (Reply::Return, Origin::default()),
        };
        let mut values = Vec::new();
        let reply = results
            .map(|results| values = results)
            .map_or_else(|error| reply_from(engine, origin, error, &mut values), |()| reply);
        engine.reply(reply, values, origin);
    }
}

fn arrive(engine: &mut Engine, arrival: Arrival) -> Result<(), Error> {
    match &gate_of(engine).termination {
        Some(message) if arrival == Arrival::First => Err(Error::new(ErrorCode::Terminated, message.clone())),
        _ if arrival == Arrival::First => {
            engine.clear();
            Ok(())
        }
        _ => engine.can_nest().ok_or_else(too_deep),
    }
}
