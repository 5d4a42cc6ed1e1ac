//! One sandbox, and the calls into it.

mod ending;
mod invoking;
mod slicing;

use std::fmt;
use std::mem;
use std::sync::{Arc, OnceLock};

use moonpen_vm::{Library, Value, Vm};

use crate::call::{Call, calls_in, results};
use crate::canceller::Canceller;
use crate::code::ErrorCode;
use crate::convert::{FromValue, FromValues, Function, IntoValue, TableRef};
use crate::error::Error;
use crate::gate::{Gate, Grants, Registry, Run, engine_for, gate_of, install};
use crate::limits::{Limits, Usage};
use crate::program::Program;
use crate::source::Source;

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
