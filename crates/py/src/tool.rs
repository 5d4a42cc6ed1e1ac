//! A script's call of a Python function.
//!
//! Most calls are direct: Python runs inside the host function, and the sandbox stays locked. One that may use the
//! sandbox in turn, or that has to be awaited, is a *visit*: the script waits, and the driver does the Python part with
//! the sandbox unlocked. So no borrow of an engine ever spans Python code that could reach that engine.

use std::sync::Arc;

use futures_channel::oneshot;
use moonpen::{AsyncContext, Context, Error, ErrorCode, HostFunction, HostResult, Value, Variadic};
use pyo3::exceptions::PyException;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyInt, PyString, PyTuple, PyWeakrefReference};

use crate::errors::{Crossed, Refusal};
use crate::handles::next_visit;
use crate::imported;
use crate::keeper::Kept;
use crate::outward::Outward;
use crate::sandbox::Sandbox;
use crate::signature::{Arguments, Description, Signature};

/// The first result stands apart, so that the usual single one needs no list.
pub type Results = (Value, Variadic<Value>);

/// What a sandbox's host functions and its driver share. Between calls it holds no Python object but a weak reference.
pub struct Link {
    sandbox: Py<PyWeakrefReference>,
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
        let sandbox = PyWeakrefReference::new(sandbox)?.unbind();
        Ok(Link { sandbox, visit: None, cause: None, interruption: None })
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
        let sandbox =
            link.sandbox.bind(py).upgrade_as_exact::<Sandbox>()?.ok_or("the sandbox is being freed")?;
        let (mut outward, mut arguments) = (Outward::new(&sandbox, true), Arguments::default());
        if let Err(refusal) = description.fit(name, values, &mut outward, &mut arguments, py) {
            return match *refusal {
                Refusal::Settled(error) => Err(error.into()),
                _ => link.failure(py, refusal.into()),
            };
        }
        let callee = callee(py, &mut arguments);
        let Arguments { positional, keywords } = arguments;
        let (callee, positional) = match callee.and_then(|callee| Ok((callee, tuple_of(py, &positional)?))) {
            Ok(both) => both,
            Err(exception) => return link.failure(py, exception),
        };
        let job = if description.options.reentrant || sandbox.get().lender.has_loans() {
            Job::Call(callee.unbind(), positional.unbind(), keywords.map(Bound::unbind))
        } else {
            let result = match callee.call(positional, keywords.as_ref()) {
                Ok(result) => result,
                Err(exception) => return link.failure(py, exception),
            };
            match results_of(sandbox.get(), description, &result) {
                Ok(results) => return Ok(results),
                Err(refusal) if matches!(*refusal, Refusal::Unfit { .. }) && is_awaitable(&result) => {
                    Job::Await(result.unbind())
                }
                Err(refusal) => return link.bad_result(py, name, refusal),
            }
        };
        wait_for(context, outward.loan.map_or_else(next_visit, |loan| loan.visit), description, job)
    });
    results
        .unwrap_or_else(|| Err(Error::new(ErrorCode::Cancelled, "the interpreter is shutting down").into()))
}

/// A tuple of a known length is made in about half the time.
#[inline(always)]
fn tuple_of<'py>(py: Python<'py>, items: &[Bound<'py, PyAny>]) -> PyResult<Bound<'py, PyTuple>> {
    match items {
        [only] => (only,).into_pyobject(py),
        [first, second] => (first, second).into_pyobject(py),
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

pub fn host_function(name: &str, Signature(description): &Signature, function: Kept) -> HostFunction {
    let (own_name, own) = (name.to_owned(), description.clone());
    let body = move |context: &mut Context, values: &[Value]| {
        call(context, &own_name, &own, values, |py, _| Ok(function.bind(py).clone()))
    };
    // A few arguments need no list.
    let function = match (&description.rest, description.parameters.len()) {
        (None, 0..=2) => HostFunction::new(name, move |context, (a, b, c)| body(context, &[a, b, c])),
        _ => HostFunction::new(name, move |context, Variadic(values)| body(context, &values)),
    };
    description.label(function, false)
}
