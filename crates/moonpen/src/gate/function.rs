//! Rust functions that scripts can call.

use std::fmt;
use std::sync::Arc;

use moonpen_vm::{Access, InPlace, Keep, Value};

use super::access::body_in_place;
use super::async_context::AsyncContext;
use super::capability::Key;
use super::context::Context;
use super::object::Object;
use super::outer::Outer;
use super::signature::{Parameter, Signature};
use crate::convert::{FromValues, IntoValue, IntoValues, Mismatch, Source};
use crate::error::Cause;

/// What a host function returns. `?` works on any error.
///
/// A [`moonpen::Error`](crate::Error) reaches the script with its code and message. Of any other error, and of a
/// panic, the script learns only that the function failed with `HOST_ERROR`. If it does not catch that, the host finds
/// the cause in the [`source`](std::error::Error::source) of the call's error.
pub type HostResult<T> = Result<T, Cause>;

pub(super) enum Failure {
    /// The argument at this position, from 0, does not fit.
    Argument(usize, Mismatch),
    Host(Cause),
}

/// It is boxed, so that success fits in a register.
pub(super) type Answered = Result<(), Box<Failure>>;

impl Failure {
    #[cold]
    fn of_argument((position, why): (usize, Mismatch)) -> Box<Failure> {
        Box::new(Failure::Argument(position, why))
    }

    #[cold]
    pub fn of_host(cause: impl Into<Cause>) -> Box<Failure> {
        Box::new(Failure::Host(cause.into()))
    }
}

#[inline(always)]
pub(super) fn take<A: FromValues>(values: &mut impl Source, first: usize) -> Result<A, Box<Failure>> {
    A::from_values(values, first).map_err(Failure::of_argument)
}

/// Takes the arguments out of the list, and leaves the results there.
type Body = Box<dyn Fn(&mut Context, &mut Vec<Value>) -> Answered + Send + Sync>;

/// What a function is to a class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    Method,
    Getter,
    Setter,
    Operator(Access),
}

/// A Rust function that scripts can call. Put it in a [`Registry`](crate::Registry) or a [`Class`](crate::Class), or
/// hand it over as a value.
///
/// ```
/// use moonpen::{HostFunction, Registry, Sandbox};
///
/// let add = HostFunction::new("calc.add", |_, (a, b): (i64, i64)| Ok(a.wrapping_add(b))).parameters(["a", "b"]);
/// let registry = Registry::builder().function(add).build()?;
/// let mut sandbox = Sandbox::builder().registry(&registry).build();
/// assert_eq!(sandbox.eval::<i64>("return calc.add(40, 2)")?, 42);
///
/// let error = sandbox.run("calc.add(1, 'two')").unwrap_err();
/// assert_eq!(error.message(), "bad argument #2 'b' to 'calc.add' (integer expected, got string)");
/// # Ok::<(), moonpen::Error>(())
/// ```
#[must_use]
pub struct HostFunction {
    pub(super) signature: Signature,
    /// That of the capability in its signature.
    pub(super) key: Option<Key>,
    pub(super) role: Role,
    pub(super) keep: Keep,
    pub(super) weight: usize,
    /// It controls a sandbox, and so never enters one but that to which it was first given.
    pub(crate) is_control: bool,
    pub(super) body: Body,
    /// The same for arguments that are still on the script's stack. One with a scope or a lease to check has none.
    pub(super) body_in_place: Option<Box<InPlace>>,
}

#[inline(always)]
fn give(results: HostResult<impl IntoValues>, values: &mut Vec<Value>) -> Answered {
    Value::clear_all(values);
    results.and_then(|results| Ok(results.into_values(values)?)).map_err(Failure::of_host)
}

impl HostFunction {
    fn with_body<A: FromValues, R: IntoValues>(
        name: &str,
        body: impl Fn(&mut Context, &mut Vec<Value>) -> Answered + Send + Sync + 'static,
    ) -> HostFunction {
        let (mut types, mut results) = (Vec::new(), Vec::new());
        A::lua_types(&mut types);
        R::lua_types(&mut results);
        let parameter = |(type_name, number): (String, usize)| match type_name.strip_prefix("...") {
            Some(each) => Parameter { name: "...".into(), type_name: each.into() },
            None => Parameter { name: format!("arg{number}"), type_name },
        };
        let parameters = types.into_iter().zip(1..).map(parameter).collect();
        let signature =
            Signature { name: name.into(), parameters, results, actions: 1, ..Signature::default() };
        let weight = 512 + size_of_val(&body);
        HostFunction {
            signature,
            key: None,
            role: Role::Plain,
            keep: A::KEEP,
            weight,
            is_control: false,
            body: Box::new(body),
            body_in_place: None,
        }
    }

    /// A function that answers at once. No deadline can interrupt it, so it should not block.
    ///
    /// It needs no capability until it [names one](HostFunction::capability), and costs one action.
    pub fn new<A: FromValues, R: IntoValues>(
        name: &str,
        function: impl Fn(&mut Context, A) -> HostResult<R> + Send + Sync + 'static,
    ) -> HostFunction {
        let (weight, function) = (size_of_val(&function), Arc::new(function));
        let in_place = body_in_place(function.clone());
        let listing = HostFunction::with_body::<A, R>(name, move |context, values| {
            give(function(context, take(values, 0)?), values)
        });
        HostFunction { body_in_place: Some(in_place), ..listing }.holding(weight)
    }

    /// A function that the script waits for, on whatever executor drives the call. Waiting counts against `wall`, and
    /// the future is dropped if the call ends first.
    ///
    /// ```
    /// use moonpen::{HostFunction, Registry, Sandbox};
    ///
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> Result<(), moonpen::Error> {
    /// let sleep = HostFunction::new_async("sleep", |_, seconds: f64| async move {
    ///     tokio::time::sleep(std::time::Duration::try_from_secs_f64(seconds)?).await;
    ///     Ok(())
    /// });
    /// let registry = Registry::builder().function(sleep).build()?;
    /// Sandbox::builder().registry(&registry).build().run_async("sleep(0.01)").await?;
    /// # Ok(()) }
    /// ```
    pub fn new_async<A: FromValues, R: IntoValues, F: Future<Output = HostResult<R>> + Send + 'static>(
        name: &str,
        function: impl Fn(AsyncContext, A) -> F + Send + Sync + 'static,
    ) -> HostFunction {
        let mut function = HostFunction::with_body::<A, R>(name, move |context, values| {
            let arguments = take(values, 0)?;
            _ = context.defer_with(|context| function(context, arguments));
            Ok(())
        });
        function.signature.is_async = true;
        function
    }

    /// A function with no code: the call waits until the host [answers](crate::Sandbox::answer) it, with no executor.
    /// The arguments are checked against `A` first.
    ///
    /// ```
    /// use moonpen::{Call, HostFunction, Registry, Sandbox, Slice, Source, Step};
    ///
    /// let registry = Registry::builder().function(HostFunction::deferred::<String, bool>("approve")).build()?;
    /// let mut sandbox = Sandbox::builder().registry(&registry).build();
    /// sandbox.start_call(Call::source(Source::new("=agent", "return approve('send the mail')")?));
    /// assert_eq!(sandbox.resume(Slice::WHOLE)?, Step::Waiting);
    /// assert_eq!(sandbox.pending_call().unwrap().arguments, ["send the mail".into()]);
    /// sandbox.answer(Ok(true))?;
    /// assert_eq!(sandbox.finish()?, [true.into()]);
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn deferred<A: FromValues, R: IntoValues>(name: &str) -> HostFunction {
        let mut function = HostFunction::with_body::<A, R>(name, |context, values| {
            take::<A>(&mut values.clone(), 0)?;
            context.leave_to_host(std::mem::take(values));
            Ok(())
        });
        function.signature.is_async = true;
        function
    }

    /// A method of a [`Class`](crate::Class) whose objects are, or extend, a `T`. The object is in use while it runs,
    /// so a callback cannot touch it. To allow that, or to wait, give the class a function that takes an
    /// [`Object`] first.
    pub fn method<T: 'static, A: FromValues, R: IntoValues>(
        name: &str,
        method: impl Fn(&mut Context, &mut T, A) -> HostResult<R> + Send + Sync + 'static,
    ) -> HostFunction {
        let function = HostFunction::with_body::<A, R>(name, move |context, values| {
            let object: Object = take(values, 0)?;
            object.check::<T>().map_err(|why| Failure::of_argument((0, why)))?;
            let arguments = take(values, 1)?;
            let results = object.with(|this| method(context, this, arguments));
            context.weigh(&object);
            give(results.unwrap_or_else(|error| Err(error.into())), values)
        });
        HostFunction { role: Role::Method, keep: Keep(A::KEEP.0 << 1), ..function }
    }

    /// What reading a property of a [`Class`](crate::Class) does. It costs no action.
    pub fn getter<T: 'static, R: IntoValue>(
        name: &str,
        getter: impl Fn(&mut Context, &T) -> HostResult<R> + Send + Sync + 'static,
    ) -> HostFunction {
        let method = HostFunction::method(name, move |context, this: &mut T, ()| getter(context, this));
        HostFunction { role: Role::Getter, ..method }.actions(0)
    }

    /// What assigning to a property of a [`Class`](crate::Class) does.
    pub fn setter<T: 'static, V: FromValues>(
        name: &str,
        setter: impl Fn(&mut Context, &mut T, V) -> HostResult<()> + Send + Sync + 'static,
    ) -> HostFunction {
        HostFunction { role: Role::Setter, ..HostFunction::method(name, setter) }.parameters(["value"])
    }

    /// Makes every call need this capability.
    pub fn capability(mut self, name: &str) -> HostFunction {
        (self.signature.capability, self.key) = (Some(name.into()), Key::of(name));
        self
    }

    /// Makes the argument at this position, from 0, a string that a grant of the capability must have as its scope.
    pub fn scoped_by(mut self, position: usize) -> HostFunction {
        (self.signature.scope_argument, self.body_in_place) = (Some(position), None);
        self
    }

    /// Makes a plugin that calls it take the lease on this resource first.
    pub fn lease(mut self, resource: &str) -> HostFunction {
        (self.signature.lease, self.body_in_place) = (Some(resource.into()), None);
        self
    }

    /// Says what it does, for stubs and prompts.
    pub fn description(mut self, text: &str) -> HostFunction {
        self.signature.description = text.into();
        self
    }

    /// Names its parameters, for errors, stubs and prompts.
    pub fn parameters(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> HostFunction {
        let named = self.signature.parameters.iter_mut().filter(|parameter| parameter.name != "...");
        named.zip(names).for_each(|(parameter, name)| parameter.name = name.into());
        self
    }

    /// Replaces what stubs and prompts say of its parameters and results, for a function that takes or gives plain
    /// [`Value`]s. Types are written as LuaLS writes them, and are not checked.
    pub fn types(mut self, parameters: &[(&str, &str)], results: &[&str]) -> HostFunction {
        let parameter =
            |&(name, type_name): &(&str, &str)| Parameter { name: name.into(), type_name: type_name.into() };
        self.signature.parameters = parameters.iter().map(parameter).collect();
        self.signature.results = results.iter().map(|&result| result.into()).collect();
        self
    }

    /// Sets what a call costs of the `actions` budget.
    pub fn actions(mut self, cost: u64) -> HostFunction {
        self.signature.actions = cost;
        self
    }

    /// Marks it as low-level. That only labels it: it must name a capability, and passes every check that others do.
    pub fn raw(mut self) -> HostFunction {
        self.signature.is_raw = true;
        self
    }

    /// Counts what the closure owns as the memory of any sandbox that is handed the function.
    pub fn holding(mut self, bytes: usize) -> HostFunction {
        self.weight = self.weight.saturating_add(bytes);
        self
    }

    /// What is known of it.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// How many values come before the first of its parameters.
    pub(super) fn receivers(&self) -> usize {
        matches!(self.role, Role::Method | Role::Getter | Role::Setter).into()
    }
}

/// Clones of the value are one and the same function to scripts and to rules.
impl From<HostFunction> for Value {
    fn from(function: HostFunction) -> Value {
        Outer::Function(function).into_value().into()
    }
}

impl IntoValue for HostFunction {
    fn into_value(self) -> Result<Value, Mismatch> {
        Ok(self.into())
    }

    fn lua_type() -> String {
        "function".into()
    }
}

impl fmt::Debug for HostFunction {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("HostFunction").field(&self.signature.name).finish()
    }
}
