//! Calling a script's function. Most such calls are brief, and take a short way that needs no run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Waker;

use moonpen_vm::{Brief, Keep, Request, Target, Value};
use smallvec::SmallVec;

use super::{Sandbox, Step};
use crate::call::{Call, results};
use crate::convert::{FromValues, Function, IntoValues};
use crate::error::Error;
use crate::gate::gate_of;
use crate::limits::Usage;

impl Sandbox {
    /// Calls a script's function.
    #[inline]
    pub fn invoke<R: FromValues>(
        &mut self,
        function: &Function,
        arguments: impl IntoValues,
    ) -> Result<R, Error> {
        let mut values = SmallVec::<Value, 4>::new();
        arguments.into_values(&mut values)?;
        match self.try_briefly::<R>(function, &values)? {
            Brief::Returned | Brief::ReturnedTimed => {
                // Dropping them would be calls in vain.
                if !values.spilled() && values.iter().all(Value::is_scalar) {
                    std::mem::forget(values);
                }
                results(self.vm.brief_results())
            }
            Brief::Running => results(self.finish_brief()?),
            Brief::Unfit => self.invoke_at_length(function, values.into_vec()),
        }
    }

    #[inline(never)]
    fn invoke_at_length<R: FromValues>(
        &mut self,
        function: &Function,
        arguments: Vec<Value>,
    ) -> Result<R, Error> {
        self.perform(Call(Request { arguments, ..Call::function(function).0 }))
    }

    /// Starts a call of a script's function, and gives its results if it ends within about a microsecond of work.
    /// Otherwise it is left for [`Sandbox::resume`]. This is the quickest way to make many calls of which any may be
    /// long.
    ///
    /// ```
    /// use moonpen::{Function, Sandbox, Slice, Step};
    ///
    /// let mut sandbox = Sandbox::new();
    /// let count: Function = sandbox.eval("return function(n) for i = 1, n do end end")?;
    /// for n in [1, 1_000_000] {
    ///     let mut has_ended = sandbox.invoke_briefly::<()>(&count, &[n.into()])?.is_some();
    ///     while !has_ended {
    ///         has_ended = matches!(sandbox.resume(Slice::fuel(10_000))?, Step::Finished(_));
    ///     }
    /// }
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    #[inline]
    pub fn invoke_briefly<R: FromValues>(
        &mut self,
        function: &Function,
        arguments: &[Value],
    ) -> Result<Option<R>, Error> {
        match self.try_briefly::<R>(function, arguments)? {
            Brief::Returned | Brief::ReturnedTimed => return results(self.vm.brief_results()).map(Some),
            // A stop is not a state that a call can be left in.
            Brief::Running if self.vm.engine().halted().is_some() => {
                return results(self.finish_brief()?).map(Some);
            }
            Brief::Running => {
                self.vm.engine().end_slice();
                self.note_usage();
            }
            Brief::Unfit => {
                self.start_alone(
                    Call::function(function).arguments(arguments.iter().cloned()).returning::<R>(),
                )?;
            }
        }
        Ok(None)
    }

    /// Each caller gets a copy of its own, in which the kinds of the arguments are mostly known.
    #[inline(always)]
    fn try_briefly<R: FromValues>(
        &mut self,
        function: &Function,
        arguments: &[Value],
    ) -> Result<Brief, Error> {
        if !self.vm.is_poised() && !self.poise() {
            return Ok(Brief::Unfit);
        }
        let call = || self.vm.call_briefly(&function.0, arguments);
        let brief = catch_unwind(AssertUnwindSafe(call)).map_err(|panic| self.end_after(&*panic))?;
        if brief == Brief::Returned {
            self.usage.fuel = self.vm.fuel();
            self.usage.peak_memory = self.usage.peak_memory.max(self.vm.peak_memory());
            return Ok(brief);
        }
        self.see_to(brief, R::KEEP).map(|()| brief)
    }

    #[inline(never)]
    fn poise(&mut self) -> bool {
        let engine = &mut self.vm.engine();
        let gate = gate_of(engine);
        let is_fit = self.panic.is_none() && self.run.is_empty() && gate.is_quiet();
        let budgets = is_fit.then(|| gate.begin_call(const { &Target::Call(Value::Nil) }));
        let is_poised = budgets.is_some_and(|budgets| engine.poise(budgets));
        if is_poised {
            self.usage = Usage { peak_memory: self.usage.peak_memory, ..Usage::default() };
        }
        is_poised
    }

    #[inline(never)]
    fn see_to(&mut self, brief: Brief, keep: Keep) -> Result<(), Error> {
        match brief {
            Brief::Unfit | Brief::Returned => {}
            Brief::Running => self.run.take_over(moonpen_vm::Call::running(keep.into())),
            Brief::ReturnedTimed => {
                self.vm.engine().end_slice();
                self.note_usage();
                self.conclude(Ok(Vec::new()))?;
            }
        }
        Ok(())
    }

    /// Goes on with the slice that a brief call has started.
    fn finish_brief(&mut self) -> Result<Vec<Value>, Error> {
        self.vm.engine().lift_slice();
        match self.run_slice(Waker::noop(), None)? {
            Step::Finished(values) => Ok(values),
            _ => self.finish(),
        }
    }
}
