//! Host work that a script waits for, and what that work can ask of the sandbox meanwhile.

use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::{Arc, LazyLock};

use futures_channel::{mpsc, oneshot};
use moonpen_vm::{Access, Engine, HostValue, Origin, Reply, Request, Value};
use sync_wrapper::SyncWrapper;

use super::context::Context;
use super::family::Member;
use super::function::{HostFunction, HostResult};
use super::gate_of;
use super::outer::Outer;
use crate::call::{Call, results};
use crate::code::ErrorCode;
use crate::convert::{FromValues, Function, IntoValues, Mismatch, Sink};
use crate::error::Error;

/// What having the script wait costs.
const WORK_COST: u64 = 64;

pub(super) type Answer = oneshot::Sender<Result<Vec<Value>, Error>>;
pub(crate) type Results = Pin<Box<dyn Future<Output = HostResult<Vec<Value>>> + Send>>;

/// What the driver does for work that is waiting.
pub(super) enum Errand {
    /// A call in the sandbox that waits, or in its parent or child.
    Call(Option<Arc<Member>>, Request, Answer),
    With(Box<dyn FnOnce(&mut Context) + Send>),
}

/// What becomes of the results of some work.
pub(super) enum Purpose {
    /// They are those of a host function.
    Function(Origin),
    /// They are what another sandbox made of an access.
    Forwarding { reply: Reply, origin: Origin, access: Access, target: HostValue, key: Value },
    /// They are what a value that is entering becomes.
    Screening,
}

/// What an access waits for.
pub(crate) struct Work {
    pub(super) results: SyncWrapper<Results>,
    pub(super) errands: mpsc::UnboundedReceiver<Errand>,
    /// The function whose work it is.
    pub(super) function: HostValue,
    pub(super) purpose: Purpose,
}

impl Work {
    /// Work of the library's own, which needs nothing of the sandbox.
    pub(super) fn without_errands(
        function: HostValue,
        work: impl Future<Output = HostResult<Vec<Value>>> + Send + 'static,
    ) -> Box<Work> {
        Work::new(function, Purpose::Function(Origin::default()), |_| work)
    }

    fn new<F: Future<Output = HostResult<Vec<Value>>> + Send + 'static>(
        function: HostValue,
        purpose: Purpose,
        work: impl FnOnce(AsyncContext) -> F,
    ) -> Box<Work> {
        let (sender, errands) = mpsc::unbounded();
        let results = SyncWrapper::new(Box::pin(work(AsyncContext { errands: sender })) as Results);
        Box::new(Work { results, errands, function, purpose })
    }
}

/// Has the script wait for work of the gate's own.
pub(super) fn begin_work<F: Future<Output = HostResult<Vec<Value>>> + Send + 'static>(
    engine: &mut Engine,
    purpose: Purpose,
    work: impl FnOnce(AsyncContext) -> F,
) -> Reply {
    static RULE: LazyLock<HostValue> =
        LazyLock::new(|| Outer::Function(HostFunction::new("a rule", |_, ()| Ok(()))).into_value());
    gate_of(engine).later = Some(Work::new(RULE.clone(), purpose, work));
    engine.charge(WORK_COST);
    Reply::Later
}

/// A call of a [deferred](crate::HostFunction::deferred) function, which waits for the host's answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PendingCall {
    /// The function's name.
    pub function: String,
    /// What the script passed.
    pub arguments: Vec<Value>,
}

pub(crate) struct Pending {
    pub call: PendingCall,
    pub answer: oneshot::Sender<HostResult<Vec<Value>>>,
}

/// What a host function returns after [`Context::defer`]: its results will be an `R`.
#[must_use]
pub struct Deferred<R>(PhantomData<fn() -> R>);

impl<R: IntoValues> IntoValues for Deferred<R> {
    fn into_values(self, _: &mut impl Sink) -> Result<(), Mismatch> {
        Ok(())
    }

    fn lua_types(types: &mut Vec<String>) {
        R::lua_types(types);
    }
}

pub(crate) fn listed(results: HostResult<impl IntoValues>) -> HostResult<Vec<Value>> {
    let mut values = Vec::new();
    results?.into_values(&mut values)?;
    Ok(values)
}

impl Context<'_> {
    /// Has the script wait for a future once this function has returned, and get that one's results.
    ///
    /// ```
    /// use moonpen::HostFunction;
    ///
    /// #[derive(Clone)]
    /// struct Tenant(String);
    ///
    /// let whoami = HostFunction::new("whoami", |context, ()| {
    ///     let Tenant(name) = context.state::<Tenant>()?.clone();
    ///     Ok(context.defer(async move { Ok(name) }))
    /// });
    /// ```
    pub fn defer<R: IntoValues>(
        &mut self,
        work: impl Future<Output = HostResult<R>> + Send + 'static,
    ) -> Deferred<R> {
        self.defer_with(|_| work)
    }

    /// The same for a future that needs the sandbox.
    pub fn defer_with<R: IntoValues, F: Future<Output = HostResult<R>> + Send + 'static>(
        &mut self,
        work: impl FnOnce(AsyncContext) -> F,
    ) -> Deferred<R> {
        let mut work = Work::new(self.function.clone(), Purpose::Function(Origin::default()), |context| {
            let work = work(context);
            async move { listed(work.await) }
        });
        work.results = SyncWrapper::new(self.under_lease(work.results.into_inner()));
        (self.gate().later, self.has_deferred) = (Some(work), true);
        self.engine.charge(WORK_COST);
        Deferred(PhantomData)
    }

    pub(super) fn leave_to_host(&mut self, arguments: Vec<Value>) {
        let (answer, answered) = oneshot::channel();
        let call = PendingCall { function: self.function.name().into(), arguments };
        _ = self.defer(async move { Ok(crate::Variadic(answered.await??)) });
        self.gate().pending = Some(Box::new(Pending { call, answer }));
    }
}

/// An async host function's way to the sandbox that waits for it. Once that no longer does, all gives `CANCELLED`.
///
/// ```
/// use moonpen::{Function, HostFunction, Registry, Sandbox};
///
/// let retry = HostFunction::new_async("retry", |context, attempt: Function| async move {
///     for number in 1..=3 {
///         if context.invoke::<bool>(&attempt, number).await? {
///             return Ok(Some(number));
///         }
///     }
///     Ok(None)
/// });
/// let registry = Registry::builder().function(retry).build()?;
/// let mut sandbox = Sandbox::builder().registry(&registry).build();
/// assert_eq!(sandbox.eval::<u32>("return retry(function(n) return n == 2 end)")?, 2);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct AsyncContext {
    errands: mpsc::UnboundedSender<Errand>,
}

impl AsyncContext {
    pub(super) async fn send<T>(
        &self,
        errand: impl FnOnce(oneshot::Sender<T>) -> Errand,
    ) -> Result<T, Error> {
        let (sender, receiver) = oneshot::channel();
        // If it cannot be sent it is dropped, which the receiver hears of.
        _ = self.errands.unbounded_send(errand(sender));
        receiver
            .await
            .map_err(|_| Error::new(ErrorCode::Cancelled, "the script no longer waits for this function"))
    }

    /// Does something with the [`Context`], such as using its state or charging fuel.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Context) -> T + Send + 'static,
    ) -> Result<T, Error> {
        self.send(|answer| Errand::With(Box::new(|context| _ = answer.send(work(context))))).await
    }

    /// Makes any [`Call`] into the sandbox, under the budgets of the one that waits. It can pause and wait in turn.
    pub async fn perform<R: FromValues>(&self, call: Call) -> Result<R, Error> {
        results(self.call_in(None, call.for_callback::<R>()).await?)
    }

    pub(super) async fn call_in(
        &self,
        other: Option<Arc<Member>>,
        request: Request,
    ) -> Result<Vec<Value>, Error> {
        self.send(|answer| Errand::Call(other, request, answer)).await?
    }

    /// Calls a script's function.
    pub fn invoke<R: FromValues>(
        &self,
        function: &Function,
        arguments: impl IntoValues,
    ) -> impl Future<Output = Result<R, Error>> {
        let call = Call::function(function).with(arguments);
        async move { self.perform(call?).await }
    }
}
