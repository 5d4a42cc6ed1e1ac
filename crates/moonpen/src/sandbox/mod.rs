//! One sandbox, and the calls into it.

mod invoking;

use std::any::Any;
use std::fmt;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::task::Waker;
use std::time::Instant;

use moonpen_vm::{Engine, Library, Value, Vm};

use crate::call::{Call, calls_in, results};
use crate::canceller::Canceller;
use crate::code::ErrorCode;
use crate::convert::{FromValue, FromValues, Function, IntoValue, TableRef};
use crate::error::{Error, panic_message};
use crate::gate::{Driven, Gate, Grants, Registry, Run, engine_for, gate_of, install, renew};
use crate::limits::{Limits, Slice, Usage};
use crate::program::Program;
use crate::source::Source;

/// Many sandboxes get a call or two and then wait, so one makes itself small after each of its first few.
const FIRST_CALLS: u8 = 4;

/// It also does after a call of this much fuel, beside which that takes no time.
const LONG_CALL: u64 = 50_000;

/// A Lua state that reaches only what it was given and never outlasts its [`Limits`].
///
/// Globals last from call to call, and the sandbox is fit for the next call after any error but `TERMINATED` and
/// `INTERNAL`. It can move between threads, even while a call is paused. Dropping it runs no Lua code.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// sandbox.set_global("price", 14)?;
/// assert_eq!(sandbox.eval::<i64>("return price * 3")?, 42);
/// # Ok::<(), moonpen::Error>(())
/// ```
pub struct Sandbox {
    /// It comes first so that the host's pending work is dropped before the state that it may refer to.
    run: Run,
    pub(crate) vm: Vm,
    /// What the panic said that ended it.
    panic: Option<Box<str>>,
    usage: Usage,
    /// How many calls it has concluded, while those are few.
    calls: u8,
    canceller: OnceLock<Canceller>,
    grants: OnceLock<Grants>,
}

/// How far one slice of a call got.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub enum Step {
    /// The slice is over, and the call can be resumed.
    Paused,
    /// The script waits for an async host function, or for the host to [answer](Sandbox::answer).
    Waiting,
    /// The script returned these values.
    Finished(Vec<Value>),
}

/// Calls that run to their end.
impl Sandbox {
    pub(crate) fn assemble(gate: Box<Gate>) -> Sandbox {
        let mut vm = engine_for(gate);
        install(&mut vm.engine());
        let flag = vm.cancel_flag().clone();
        gate_of(&mut vm.engine()).cancelled = Some(flag);
        let (run, panic, usage, canceller, grants) = Default::default();
        Sandbox { run, vm, panic, usage, calls: 0, canceller, grants }
    }

    pub(crate) fn script(&self, source: &[u8]) -> Result<Call, Error> {
        Source::read("=script", source, self.gate().recipe.limits.source).map(Call::source)
    }

    /// Compiles and runs a script, both under the limits, and gives all that it returns. Messages call it `script`.
    pub fn run(&mut self, source: impl AsRef<[u8]>) -> Result<Vec<Value>, Error> {
        self.start_call(self.script(source.as_ref())?);
        self.finish()
    }

    /// The same, with the results as Rust's types. Ones that do not fit are a `RUNTIME_ERROR`.
    pub fn eval<R: FromValues>(&mut self, source: impl AsRef<[u8]>) -> Result<R, Error> {
        self.start_call(self.script(source.as_ref())?.returning::<R>());
        results(self.finish()?)
    }

    /// Runs a program with arguments, which it gets as `...`, and gives all that it returns.
    pub fn call(&mut self, program: &Program, arguments: &[Value]) -> Result<Vec<Value>, Error> {
        self.start(program, arguments);
        self.finish()
    }

    /// Makes any [`Call`], and gives its results as Rust's types. Unlike [`Sandbox::run`], it does not abandon a call
    /// that is paused or waiting, but gives `INVALID_ARGUMENT`. So do all the methods below that use it.
    pub fn perform<R: FromValues>(&mut self, call: Call) -> Result<R, Error> {
        self.start_alone(call.returning::<R>())?;
        results(self.finish()?)
    }

    pub(crate) fn start_alone(&mut self, call: Call) -> Result<(), Error> {
        if self.is_running() {
            return Err(Error::new(
                ErrorCode::InvalidArgument,
                "a call has not ended; finish or abandon it first",
            ));
        }
        self.start_call(call);
        Ok(())
    }

    calls_in!();

    /// Compiles a script, or links a program, and gives its function without running it.
    pub fn load(&mut self, call: Call) -> Result<Function, Error> {
        self.perform(call.without_running())
    }

    /// Reads a global, as a script would.
    pub fn global<T: FromValue>(&mut self, name: &str) -> Result<T, Error> {
        self.get(&TableRef::globals(), name)
    }

    /// Sets a global, whatever metatable the globals have.
    pub fn set_global(&mut self, name: &str, value: impl IntoValue) -> Result<(), Error> {
        self.perform(Call::nothing().global(name, value.into_value()?))
    }
}

/// Calls that run a slice at a time.
impl Sandbox {
    /// Prepares a call of a program, for [`Sandbox::resume`] to run.
    ///
    /// ```
    /// use moonpen::{Program, Sandbox, Slice, Step};
    ///
    /// let program = Program::compile("sum.lua", "local n = 0 for i = 1, ... do n = n + i end return n")?;
    /// let mut sandbox = Sandbox::new();
    /// sandbox.start(&program, &[1000.into()]);
    /// let values = loop {
    ///     if let Step::Finished(values) = sandbox.resume(Slice::fuel(100))? {
    ///         break values;
    ///     }
    ///     // Draw a frame.
    /// };
    /// assert_eq!(values, [500_500.into()]);
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn start(&mut self, program: &Program, arguments: &[Value]) {
        self.start_call(Call::program(program).arguments(arguments.iter().cloned()));
    }

    /// Prepares any [`Call`]. Its budgets start now, and a call that has not ended is abandoned.
    pub fn start_call(&mut self, call: Call) {
        self.abandon();
        self.usage = Usage { peak_memory: self.usage.peak_memory, ..Usage::default() };
        let engine = &mut self.vm.engine();
        let budgets = gate_of(engine).begin_call(&call.0.target);
        engine.start_call(budgets);
        self.run.start(call.0);
    }

    /// Whether a call has been started and has not ended.
    pub fn is_running(&self) -> bool {
        self.run.is_running()
    }

    /// Drops the call that has not ended, if there is one, with the host's work that it waits for. No Lua code runs.
    pub fn abandon(&mut self) {
        let engine = &mut self.vm.engine();
        self.run.abandon(engine);
        engine.clear();
    }

    /// Runs the call that was started for one slice. Its output, results and fuel do not depend on the slicing.
    pub fn resume(&mut self, slice: Slice) -> Result<Step, Error> {
        self.resume_with(Waker::noop(), slice)
    }

    /// The same for a host with a scheduler of its own. After [`Step::Waiting`], resume it again when `waker` has been
    /// woken or at its [`Sandbox::wall_deadline`].
    pub fn resume_with(&mut self, waker: &Waker, slice: Slice) -> Result<Step, Error> {
        if let Err(error) = self.check_alive() {
            self.abandon();
            return Err(error);
        } else if !self.is_running() {
            return Err(Error::new(ErrorCode::InvalidArgument, "there is no call to resume"));
        }
        self.run_slice(waker, Some(slice))
    }

    /// With no slice, it goes on with the one that has been started.
    fn run_slice(&mut self, waker: &Waker, slice: Option<Slice>) -> Result<Step, Error> {
        let driven = self.guarded(|run, engine| {
            let stop = slice.and_then(|slice| engine.start_slice(slice.0));
            let driven = run.drive(engine, waker, stop);
            engine.end_slice();
            driven
        })?;
        self.note_usage();
        match driven {
            Driven::Paused => Ok(Step::Paused),
            Driven::Waiting => {
                self.canceller().wakes(waker);
                Ok(Step::Waiting)
            }
            Driven::Ended(result) => self.conclude(result).map(Step::Finished),
        }
    }

    fn note_usage(&mut self) {
        let &Gate { calls: host_calls, actions, .. } = self.gate();
        let (reading, peak_memory) =
            (self.vm.engine().reading(), self.vm.peak_memory().max(self.usage.peak_memory));
        let (fuel, time, longest_slice) = (reading.fuel, reading.time, reading.longest_slice);
        self.usage = Usage { fuel, time, longest_slice, peak_memory, host_calls, actions };
    }

    fn conclude(&mut self, mut result: Result<Vec<Value>, Error>) -> Result<Vec<Value>, Error> {
        let gate = self.gate_mut();
        let sink_error = gate.sink_error.take();
        if sink_error.is_some()
            || gate.stop.is_none() && result.as_ref().is_err_and(|error| error.code() == ErrorCode::Cancelled)
        {
            gate.cancelled.iter().for_each(|flag| flag.store(false, Ordering::Relaxed));
        }
        if let Some(error) = sink_error {
            result = Err(Error::new(ErrorCode::HostError, format!("cannot write the output: {error}")));
        }
        if let Err(loss) = gate.files.end_call() {
            result = result.and(Err(loss));
        }
        let recorded = gate.audit.end(result.as_ref().err());
        if let Some(stop) = gate.stop.take().filter(|stop| stop.code() == ErrorCode::Terminated) {
            self.terminate(stop.message());
        }
        self.calls = self.calls.saturating_add(1);
        if self.calls <= FIRST_CALLS || self.usage.fuel >= LONG_CALL {
            self.vm.fold();
        }
        result.and_then(|values| recorded.map(|()| values))
    }

    /// When the call runs out of `wall`, however long it waits.
    pub fn wall_deadline(&mut self) -> Option<Instant> {
        self.vm.engine().wall_deadline()
    }

    /// Collects garbage for one slice of the host's idle time, so that a later call need not, and returns whether
    /// nothing is left to do. No call pays for it, and no Lua code runs.
    pub fn collect_idly(&mut self, slice: Slice) -> Result<bool, Error> {
        self.guarded(|run, engine| {
            if !run.is_running() {
                run.abandon(engine);
            }
            run.is_away() || engine.collect_idly(slice.0)
        })
    }

    fn guarded<T>(&mut self, work: impl FnOnce(&mut Run, &mut Engine) -> T) -> Result<T, Error> {
        if self.panic.is_some() {
            self.check_alive()?;
        }
        catch_unwind(AssertUnwindSafe(|| work(&mut self.run, &mut self.vm.engine())))
            .map_err(|panic| self.end_after(&*panic))
    }

    /// A panic may leave the heap in any state, so it is dropped unseen.
    #[cold]
    fn end_after(&mut self, panic: &(dyn Any + Send)) -> Error {
        self.panic = Some(panic_message(panic).into());
        self.run.abandon(&mut self.vm.engine());
        renew(&mut self.vm.engine());
        self.check_alive().expect_err("it has panicked")
    }
}

/// Ending and reviving.
impl Sandbox {
    /// Ends the call, every coroutine and all pending host work, and frees all that scripts have made. Until it is
    /// revived, every call gives `TERMINATED` with this message.
    ///
    /// ```
    /// let mut sandbox = moonpen::Sandbox::new();
    /// sandbox.run("function greet() return 'hello' end")?;
    /// sandbox.terminate("the mod was uninstalled");
    /// assert!(sandbox.is_terminated() && sandbox.run("return 1").is_err());
    /// sandbox.revive();
    /// assert!(sandbox.eval::<bool>("return greet == nil")?);
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn terminate(&mut self, message: &str) {
        self.abandon();
        self.gate_mut().termination.get_or_insert_with(|| message.into());
        renew(&mut self.vm.engine());
    }

    /// Whether the host, a host function or a rule has terminated it.
    pub fn is_terminated(&self) -> bool {
        self.gate().termination.is_some()
    }

    /// Makes a terminated sandbox usable again, as it was when it was built but with its present grants, rules and
    /// state. Handles from before stay dead.
    pub fn revive(&mut self) {
        self.gate_mut().termination = None;
    }

    #[inline]
    pub(crate) fn check_alive(&self) -> Result<(), Error> {
        match (&self.panic, &self.gate().termination) {
            (Some(reason), _) => {
                Err(Error::new(ErrorCode::Internal, format!("the sandbox has ended after a panic: {reason}")))
            }
            (_, Some(message)) => Err(Error::new(ErrorCode::Terminated, message.clone())),
            _ => Ok(()),
        }
    }
}

/// What it has and has used.
impl Sandbox {
    #[inline]
    pub(crate) fn gate(&self) -> &Gate {
        self.vm.host().expect("every engine is made with a gate")
    }

    #[inline]
    pub(crate) fn gate_mut(&mut self) -> &mut Gate {
        self.vm.host_mut().expect("every engine is made with a gate")
    }

    /// Takes what scripts have written to either stream, unless it was [streamed](crate::Builder::output).
    ///
    /// Output gathers from call to call. Once more than the output budget is waiting, the next call discards it.
    pub fn take_output(&mut self) -> Vec<u8> {
        mem::take(&mut self.gate_mut().captured)
    }

    /// What the current or last call has used.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The bytes that it has in use now, garbage included.
    pub fn used_memory(&mut self) -> usize {
        self.vm.used_memory()
    }

    /// For testing the engine: makes the allocation with this number, from 1, exceed the memory limit. Returns what
    /// was left of the last such number.
    #[doc(hidden)]
    pub fn fail_allocation(&mut self, number: u32) -> u32 {
        self.vm.engine().fail_allocation(number)
    }

    /// The status that the last call gave to `os.exit`, if it ended that way. `true` is 0 and `false` is 1.
    pub fn exit_status(&self) -> Option<i64> {
        self.run.exit_status
    }

    /// The seed that `math.random` started from.
    pub fn seed(&self) -> u64 {
        self.gate().seed
    }

    /// Its limits.
    pub fn limits(&self) -> Limits {
        self.gate().recipe.limits
    }

    /// Changes its limits: that of memory from now on, and the others from the next call.
    pub fn set_limits(&mut self, limits: Limits) {
        if mem::replace(&mut self.gate_mut().recipe.limits, limits).memory != limits.memory {
            self.vm.engine().set_memory(limits.memory);
        }
    }

    /// The standard functions that it started with.
    pub fn library(&self) -> &Library {
        &self.gate().recipe.library
    }

    /// The host's API that it has.
    pub fn registry(&self) -> &Registry {
        &self.gate().recipe.registry
    }

    /// Its [state](crate::Builder::state) of this type.
    pub fn state<T: 'static>(&mut self) -> Option<&mut T> {
        self.gate_mut().states.get()
    }

    /// Gives it state, in place of any of the same type.
    pub fn set_state<T: Send + 'static>(&mut self, state: T) {
        self.gate_mut().states.set(state);
    }

    /// Takes its state of this type out.
    pub fn take_state<T: 'static>(&mut self) -> Option<T> {
        self.gate_mut().states.take()
    }

    /// Adds a grant, as [`Builder::grant`](crate::Builder::grant) does.
    pub fn grant(&mut self, grant: &str) -> Result<(), Error> {
        let grant = self.gate_mut().grant(grant)?;
        self.grants.get().inspect(|shared| shared.0.lock().push(grant));
        Ok(())
    }

    /// A handle by which any thread can see and revoke its grants.
    pub fn grants(&self) -> Grants {
        let list = || Grants(Arc::new(Vec::from_iter(self.gate().live_grants().cloned()).into()));
        self.grants.get_or_init(list).clone()
    }

    /// A handle by which other threads can cancel this sandbox's calls.
    pub fn canceller(&self) -> Canceller {
        self.canceller.get_or_init(|| Canceller::new(self.vm.cancel_flag().clone())).clone()
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Sandbox")
            .field("limits", &self.limits())
            .field("usage", &self.usage)
            .finish_non_exhaustive()
    }
}
