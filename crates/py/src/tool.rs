//! A script's call of a Python function.
//!
//! Most calls are direct: Python runs inside the host function, and the sandbox stays locked. One that may use the
//! sandbox in turn, or that has to be awaited, is a *visit*: the script waits, and the driver does the Python part with
//! the sandbox unlocked. So no borrow of an engine ever spans Python code that could reach that engine.

use std::sync::Arc;

use futures_channel::oneshot;
use moonpen::{AsyncContext, Context, Error, ErrorCode, HostResult, Value, Variadic};
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt, PyString, PyTuple, PyWeakrefReference};

use crate::errors::{Crossed, Refusal};
use crate::handles::{Loans, next_visit};
use crate::imported;
use crate::outward::Outward;
use crate::sandbox::Sandbox;
use crate::signature::{Arguments, Description};

/// The first result stands apart, so that the usual single one needs no list.
pub type Results = (Value, Variadic<Value>);

/// What a sandbox's host functions and its driver share. Between calls it holds no Python object but a weak reference.
pub struct Link {
    sandbox: Py<PyWeakrefReference>,
    loans: Loans,
    /// The visit that the script has just asked for.
    pub visit: Option<(Visit, Job)>,
    /// The last exception that a script was not shown.
    pub cause: Option<PyErr>,
    /// The exception, such as `KeyboardInterrupt`, for which the run is being stopped.
    pub interruption: Option<PyErr>,
}

/// A call of a tool that the script waits for.
pub struct Visit {
    pub id: u64,
    pub description: Arc<Description>,
    pub context: AsyncContext,
    pub answer: oneshot::Sender<HostResult<Results>>,
}

pub enum Job {
    Call(Py<PyAny>, Py<PyTuple>, Option<Py<PyDict>>),
    Await(Py<PyAny>),
}

impl Link {
    pub fn new(sandbox: &Bound<Sandbox>) -> PyResult<Link> {
        let (loans, sandbox) = (sandbox.get().lender.loans(), PyWeakrefReference::new(sandbox)?.unbind());
        Ok(Link { sandbox, loans, visit: None, cause: None, interruption: None })
    }

    #[inline]
    pub fn sandbox<'py>(&self, py: Python<'py>) -> HostResult<Bound<'py, Sandbox>> {
        Ok(self.sandbox.bind(py).upgrade_as_exact()?.ok_or("the sandbox is being freed")?)
    }

    /// Whether a tool may call a function that a script has handed over, so that every call must be a visit.
    #[inline]
    pub fn has_loans(&self) -> bool {
        self.loans.are_open()
    }

    /// What a script is told of an exception.
    #[cold]
    pub fn failure<T>(&mut self, py: Python, exception: PyErr) -> HostResult<T> {
        if !exception.is_instance_of::<PyException>(py) {
            return Err(self.interrupt(exception).into());
        }
        match shown(py, &exception) {
            Ok(Some(error)) => Err(error.into()),
            Err(other) if !other.is_instance_of::<PyException>(py) => Err(self.interrupt(other).into()),
            _ => {
                self.cause = Some(exception);
                Err("it raised an exception".into())
            }
        }
    }

    /// Has the run stop, in a way that no script can catch, and the caller get this exception.
    pub fn interrupt(&mut self, exception: PyErr) -> Error {
        self.interruption = Some(exception);
        Error::new(ErrorCode::Cancelled, "the run was interrupted")
    }

    /// The same as `failure` for a result that cannot cross. That is the host's fault, unless a budget forbids it.
    #[cold]
    pub fn bad_result<T>(&mut self, py: Python, name: &str, refusal: Box<Refusal>) -> HostResult<T> {
        match *refusal {
            Refusal::Settled(error) => Err(error.into()),
            _ => self.failure(
                py,
                refusal.of(ErrorCode::InvalidArgument, format_args!("result of '{name}'")).into(),
            ),
        }
    }
}

fn shown(py: Python, exception: &PyErr) -> PyResult<Option<Error>> {
    if !exception.is_instance(py, imported!(py, "moonpen._errors", "ToolError")?) {
        return Ok(None);
    }
    let text = |name| PyResult::Ok(exception.value(py).getattr(name)?.str()?.to_string());
    let message = text("message")?;
    Ok(ErrorCode::from_name(&text("code")?).map(|code| Error::new(code, message)))
}

pub fn is_awaitable(object: &Bound<PyAny>) -> bool {
    // Looking for an attribute that is missing costs more than the rest of a call.
    let is_plain = object.is_none()
        || object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyBool>()
        || object.is_exact_instance_of::<PyString>();
    !is_plain && object.get_type().hasattr(intern!(object.py(), "__await__")).unwrap_or(false)
}

/// What a function has returned, for the script.
#[inline(always)]
pub fn results_of(sandbox: &Sandbox, description: &Description, result: &Bound<PyAny>) -> Crossed<Results> {
    let mut inward = sandbox.inward();
    if description.options.unpack
        && let Ok(tuple) = result.cast::<PyTuple>()
    {
        let mut values = tuple.iter().map(|item| inward.value(&item));
        let first = values.next().transpose()?.unwrap_or_default();
        return Ok((first, Variadic(values.collect::<Crossed<_>>()?)));
    }
    Ok((inward.value(result)?, Variadic(Vec::new())))
}

/// Does a script's call of what `callee` gives, which may add arguments of its own.
#[inline]
pub fn call(
    context: &mut Context,
    name: &str,
    description: &Arc<Description>,
    values: &[Value],
    callee: impl for<'py> FnOnce(Python<'py>, &mut Arguments<'py>) -> PyResult<Bound<'py, PyAny>>,
) -> HostResult<Results> {
    let results = Python::try_attach(|py| {
        let link = context.state::<Link>()?;
        let sandbox = link.sandbox(py)?;
        let (mut outward, mut arguments) = (Outward::new(&sandbox, true), Arguments::default());
        if let Err(refusal) = description.fit(name, values, &mut outward, &mut arguments, py) {
            return match *refusal {
                Refusal::Settled(error) => Err(error.into()),
                _ => link.failure(py, refusal.into()),
            };
        }
        let callee = callee(py, &mut arguments);
        let Arguments { positional, keywords } = arguments;
        let (callee, positional) =
            match callee.and_then(|callee| Ok((callee, tuple_of(py, positional.into_iter())?))) {
                Ok(both) => both,
                Err(exception) => return link.failure(py, exception),
            };
        if !description.options.reentrant && !link.has_loans() {
            return conclude(
                context,
                &sandbox,
                name,
                description,
                callee.call(positional, keywords.as_ref()),
            );
        }
        let job = Job::Call(callee.unbind(), positional.unbind(), keywords.map(Bound::unbind));
        wait_for(context, outward.loan.map_or_else(next_visit, |loan| loan.visit), description, job)
    });
    results
        .unwrap_or_else(|| Err(Error::new(ErrorCode::Cancelled, "the interpreter is shutting down").into()))
}

/// Gives the script what a direct call has returned or raised, or has it wait for that.
pub fn conclude(
    context: &mut Context,
    sandbox: &Bound<Sandbox>,
    name: &str,
    description: &Arc<Description>,
    result: PyResult<Bound<PyAny>>,
) -> HostResult<Results> {
    let py = sandbox.py();
    let result = match result {
        Ok(result) => result,
        Err(exception) => return context.state::<Link>()?.failure(py, exception),
    };
    match results_of(sandbox.get(), description, &result) {
        Ok(results) => Ok(results),
        Err(refusal) if matches!(*refusal, Refusal::Unfit { .. }) && is_awaitable(&result) => {
            wait_for(context, next_visit(), description, Job::Await(result.unbind()))
        }
        Err(refusal) => context.state::<Link>()?.bad_result(py, name, refusal),
    }
}

/// A tuple of a known length is made in about half the time.
#[inline(always)]
pub fn tuple_of<'py>(
    py: Python<'py>,
    mut items: impl ExactSizeIterator<Item: IntoPyObject<'py>>,
) -> PyResult<Bound<'py, PyTuple>> {
    match items.len() {
        1 => (items.next(),).into_pyobject(py),
        2 => (items.next(), items.next()).into_pyobject(py),
        _ => PyTuple::new(py, items),
    }
}

#[inline(never)]
fn wait_for(context: &mut Context, id: u64, description: &Arc<Description>, job: Job) -> HostResult<Results> {
    let (answer, answered) = oneshot::channel();
    let mut visit = None;
    _ = context.defer_with(|context| {
        visit = Some((Visit { id, description: description.clone(), context, answer }, job));
        async move { answered.await? }
    });
    context.state::<Link>()?.visit = visit;
    Ok(Results::default())
}
