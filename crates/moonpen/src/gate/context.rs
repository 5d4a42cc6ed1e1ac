//! What a host function can do with the sandbox that called it.

use std::any::{TypeId, type_name};
use std::time::Instant;

use moonpen_vm::{Engine, HostValue, Request, Stop, Value};

use super::access::refused;
use super::driver::{Run, too_deep};
use super::object::Object;
use super::outer::Outer;
use super::{Gate, Needs, gate_of};
use crate::call::{Call, calls_in};
use crate::code::ErrorCode;
use crate::convert::{FromValues, Function, IntoValues};
use crate::error::{Cause, Error};
use crate::failure::stop_error;

/// How deeply host functions may nest through their callbacks. Each level is on the thread's own stack.
const MOST_CALLBACKS: u8 = 32;

/// A host function's view of the sandbox that called it.
///
/// ```
/// use moonpen::{Function, HostFunction, Registry, Sandbox};
///
/// struct Cart(Vec<u32>);
///
/// let total = HostFunction::new("total", |context, price_of: Function| {
///     let mut total = 0;
///     for article in context.state::<Cart>()?.0.clone() {
///         total += context.invoke::<u32>(&price_of, article)?;
///     }
///     Ok(total)
/// });
/// let registry = Registry::builder().function(total).build()?;
/// let mut sandbox = Sandbox::builder().registry(&registry).state(Cart(vec![1, 2])).build();
/// assert_eq!(sandbox.eval::<u32>("return total(function(article) return article * 10 end)")?, 30);
/// # Ok::<(), moonpen::Error>(())
/// ```
pub struct Context<'a> {
    pub(crate) engine: Engine<'a>,
    /// What the script accessed.
    pub(super) callee: &'a HostValue,
    /// The function that this came to.
    pub(super) function: &'a HostValue,
    pub(super) has_deferred: bool,
}

#[cold]
fn no_state(name: &str) -> Cause {
    format!("the sandbox has no state of type {name}").into()
}

impl Context<'_> {
    #[inline]
    pub(crate) fn gate(&mut self) -> &mut Gate {
        gate_of(&mut self.engine)
    }

    /// The sandbox's [state](crate::Builder::state) of this type. If it has none, the script gets a `HOST_ERROR`.
    #[inline]
    pub fn state<T: 'static>(&mut self) -> super::HostResult<&mut T> {
        self.gate().states.get().ok_or_else(|| no_state(type_name::<T>()))
    }

    /// An object of the class that the registry has for this type.
    pub fn object<T: Send + 'static>(&mut self, value: T) -> super::HostResult<Object> {
        let class = self.gate().recipe.registry.class_of(TypeId::of::<T>());
        let class = class.ok_or_else(|| format!("the registry has no class for {}", type_name::<T>()))?;
        Ok(Object::new(class.clone(), Box::new(value)))
    }

    /// Charges fuel for the function's own work, at about one unit for every few nanoseconds, and looks at the
    /// deadline and for a cancellation. After an error the run stops, whatever the function returns.
    #[inline]
    pub fn charge(&mut self, fuel: u64) -> Result<(), Error> {
        self.engine.charge(fuel);
        self.engine.mind_the_host();
        match self.engine.halted().or_else(|| self.engine.wants_break().then(|| self.engine.must_stop())?) {
            Some(stop) => Err(self.halt(stop)),
            None => Ok(()),
        }
    }

    #[cold]
    fn halt(&mut self, stop: Stop) -> Error {
        self.engine.halt(stop);
        stop_error(stop, self.gate())
    }

    /// When the call runs out of time, if it has a limit.
    pub fn deadline(&self) -> Option<Instant> {
        self.engine.deadline()
    }

    /// Ends the sandbox, as [`Sandbox::terminate`](crate::Sandbox::terminate) does, as soon as the function returns.
    pub fn terminate(&mut self, message: &str) -> Error {
        let gate = self.gate();
        gate.termination.get_or_insert_with(|| message.into());
        gate.stop = Some(Error::new(ErrorCode::Terminated, message));
        self.halt(Stop::Host)
    }

    fn capability(&self) -> Option<&str> {
        Outer::of(self.function).as_function()?.needs().capability
    }

    /// The scopes in which the function's capability is granted now. `None` means that it is granted in all.
    pub fn scopes(&mut self) -> Option<Vec<String>> {
        let capability = self.capability()?.to_owned();
        let grants = self.gate().live_grants().filter(|grant| grant.capability == capability);
        grants.map(|grant| grant.scope.clone()).collect()
    }

    /// Gives `CAPABILITY_DENIED`, and records it, unless the function's capability is granted in this scope.
    pub fn require_scope(&mut self, scope: &str) -> Result<(), Error> {
        let Some(function) = Outer::of(self.function).as_function() else { return Ok(()) };
        let needs = Needs { scope: Some(scope), ..function.needs() };
        self.gate().check_grant(None, || needs).map_err(|error| refused(&mut self.engine, needs, error))
    }

    pub(super) fn weigh(&mut self, object: &Object) {
        if object.instance().class.lineage().any(|class| class.scale.is_some()) {
            self.engine.weigh(&object.0);
        }
    }

    /// Makes any [`Call`] into the sandbox, under the budgets of the one that is running.
    ///
    /// It is part of this function, so it can neither pause nor wait. An [async](crate::HostFunction::new_async)
    /// function's calls can do both. If it is stopped, so is the run, whatever this function returns.
    pub fn perform<R: FromValues>(&mut self, call: Call) -> Result<R, Error> {
        let values = self.run_nested(call.for_callback::<R>())?;
        crate::call::results(values)
    }

    fn run_nested(&mut self, request: Request) -> Result<Vec<Value>, Error> {
        if let Some(stop) = self.engine.halted() {
            return Err(self.halt(stop));
        } else if self.engine.callbacks() == MOST_CALLBACKS || !self.engine.can_nest() {
            return Err(too_deep());
        }
        let gate = self.gate();
        let own = (gate.later.take(), gate.pending.take());
        let result = self.engine.within_answer(self.callee, |engine| {
            let mut run = Run::default();
            run.start(request);
            run.drive_without_waiting(engine)
        });
        let gate = self.gate();
        (gate.later, gate.pending) = own;
        self.engine.halted().map_or(result, |stop| Err(self.halt(stop)))
    }

    /// Calls a script's function.
    pub fn invoke<R: FromValues>(
        &mut self,
        function: &Function,
        arguments: impl IntoValues,
    ) -> Result<R, Error> {
        self.perform(Call::function(function).with(arguments)?)
    }

    calls_in!();
}
