//! One sandbox, and the calls into it.

use std::any::Any;
use std::fmt;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};

use moonpen_vm::{Ending, Settings, Stop, Value, Vm};

use crate::call::Call;
use crate::canceller::Canceller;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::failure::{Setting, outcome};
use crate::gate::Gate;
use crate::limits::{Limits, Slice, Usage};
use crate::program::Program;
use crate::source::Source;

/// A Lua state that reaches only what it was given and never outlasts its [`Limits`].
///
/// Globals last from call to call, and the sandbox is fit for the next call after any error but `INTERNAL`. It can
/// move between threads, even while a call is paused. Dropping it runs no Lua code.
pub struct Sandbox {
    /// After a panic, only what the panic said is left.
    engine: Result<Vm, String>,
    setting: Setting,
    canceller: Canceller,
    seed: u64,
    usage: Usage,
    exit_status: Option<i64>,
}

/// How far one slice of a call got.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
pub enum Step {
    /// The slice is over, and the call can be resumed.
    Paused,
    /// The script returned these values.
    Finished(Vec<Value>),
}

impl Sandbox {
    pub(crate) fn assemble(settings: Settings, limits: Limits, gate: Gate) -> Sandbox {
        let modules = gate.modules.clone();
        let mut vm = Vm::new(&settings, Box::new(gate));
        let canceller = Canceller(vm.cancel_flag().clone());
        gate_of(&mut vm).canceller = canceller.clone();
        let setting = Setting { limits, library: settings.library, modules };
        Sandbox {
            engine: Ok(vm),
            setting,
            canceller,
            seed: settings.seed,
            usage: Usage::default(),
            exit_status: None,
        }
    }

    /// Compiles and runs a script, both under the limits, and gives all that it returns. Messages call it `script`.
    pub fn run(&mut self, source: impl AsRef<[u8]>) -> Result<Vec<Value>, Error> {
        let source = Source::read("=script", source.as_ref(), self.setting.limits.source);
        self.start_call(Call::source(source?));
        self.finish()
    }

    /// Runs a program with arguments, which it gets as `...`, and gives all that it returns.
    pub fn call(&mut self, program: &Program, arguments: &[Value]) -> Result<Vec<Value>, Error> {
        self.start(program, arguments);
        self.finish()
    }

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

    /// Prepares any [`Call`]. Its budgets start now, and a call that is still paused is abandoned.
    pub fn start_call(&mut self, call: Call) {
        (self.usage, self.exit_status) =
            (Usage { peak_memory: self.usage.peak_memory, ..Usage::default() }, None);
        let Ok(vm) = &mut self.engine else { return };
        let gate = gate_of(vm);
        gate.calls = 0;
        if gate.captured.len() > self.setting.limits.output {
            gate.captured = Vec::new();
        }
        vm.start(call.0, self.setting.limits.budgets());
    }

    /// Runs the call that was started for one slice. Its output, results and fuel do not depend on the slicing.
    pub fn resume(&mut self, slice: Slice) -> Result<Step, Error> {
        if self.engine.as_ref().is_ok_and(|vm| !vm.is_running()) {
            return Err(Error::new(ErrorCode::InvalidArgument, "there is no call to resume"));
        }
        let (ended, usage, sink_error) = self.guarded(|vm| {
            let (ended, reading, peak_memory) = (vm.run(slice.0), vm.reading(), vm.peak_memory());
            let (gate, fuel, time) = (gate_of(vm), reading.fuel, reading.time);
            let usage = Usage {
                fuel,
                time,
                longest_slice: reading.longest_slice,
                peak_memory,
                host_calls: gate.calls,
            };
            let sink_error = gate.sink_error.take_if(|_| ended.is_some());
            (ended, usage, sink_error)
        })?;
        self.usage = usage;
        let Some((ending, traceback)) = ended else { return Ok(Step::Paused) };
        if let Some(error) = sink_error {
            self.canceller.withdraw();
            return Err(Error::new(ErrorCode::HostError, format!("cannot write the output: {error}")));
        }
        match ending {
            Ending::Stopped(Stop::Cancelled) => self.canceller.withdraw(),
            Ending::Stopped(Stop::Exit(status)) => self.exit_status = Some(status),
            _ => {}
        }
        outcome(ending, traceback, &self.setting).map(Step::Finished)
    }

    /// Runs the call that was started to its end.
    pub fn finish(&mut self) -> Result<Vec<Value>, Error> {
        loop {
            if let Step::Finished(values) = self.resume(Slice::WHOLE)? {
                return Ok(values);
            }
        }
    }

    /// Collects garbage for one slice of the host's idle time, so that a later call need not, and returns whether
    /// nothing is left to do. No call pays for it, and no Lua code runs.
    pub fn collect_idly(&mut self, slice: Slice) -> Result<bool, Error> {
        self.guarded(|vm| vm.collect_idly(slice.0))
    }

    /// Takes what scripts have written to either stream, unless it was [streamed](crate::Builder::output).
    ///
    /// Output gathers from call to call. Once more than the output budget is waiting, the next call discards it.
    pub fn take_output(&mut self) -> Vec<u8> {
        self.engine.as_mut().map(|vm| mem::take(&mut gate_of(vm).captured)).unwrap_or_default()
    }

    /// What the current or last call has used.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The status that the last call gave to `os.exit`, if it ended that way. `true` is 0 and `false` is 1.
    pub fn exit_status(&self) -> Option<i64> {
        self.exit_status
    }

    /// The seed that `math.random` started from.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// A handle by which other threads can cancel this sandbox's calls.
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }

    /// A panic may leave the engine in any state, so it is dropped unseen.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Vm) -> T) -> Result<T, Error> {
        let reason = match &mut self.engine {
            Ok(vm) => match catch_unwind(AssertUnwindSafe(|| work(vm))) {
                Ok(result) => return Ok(result),
                Err(panic) => panic_message(&*panic).to_owned(),
            },
            Err(reason) => mem::take(reason),
        };
        let error = Error::new(ErrorCode::Internal, format!("the sandbox has ended after a panic: {reason}"));
        self.engine = Err(reason);
        Err(error)
    }
}

fn gate_of(vm: &mut Vm) -> &mut Gate {
    vm.host().expect("the engine was made with a gate")
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref().copied()).unwrap_or("no message")
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Sandbox")
            .field("limits", &self.setting.limits)
            .field("usage", &self.usage)
            .finish_non_exhaustive()
    }
}
