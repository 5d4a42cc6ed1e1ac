//! A Python function as a host function. Most calls pass a few numbers or strings by position, and need no look at
//! the sandbox.

use std::sync::Arc;

use moonpen::{Context, HostFunction, HostResult, Value, Variadic};
use pyo3::prelude::*;

use crate::keeper::Kept;
use crate::signature::{Description, Signature};
use crate::tool::{Link, Results, call, conclude, tuple_of};
use crate::{inward, outward};

struct Tool {
    name: String,
    description: Arc<Description>,
    function: Kept,
}

pub fn host_function(name: &str, Signature(description): &Signature, function: Kept) -> HostFunction {
    let tool = Tool { name: name.to_owned(), description: description.clone(), function };
    let function = match description.plain_arity() {
        Some(0) => HostFunction::new(name, move |context, ()| tool.call_plainly(context, [])),
        Some(1) => HostFunction::new(name, move |context, a| tool.call_plainly(context, [a])),
        Some(2) => HostFunction::new(name, move |context, (a, b)| tool.call_plainly(context, [a, b])),
        Some(3) => HostFunction::new(name, move |context, (a, b, c)| tool.call_plainly(context, [a, b, c])),
        _ => HostFunction::new(name, move |context, Variadic(values)| tool.call(context, &values)),
    };
    description.label(function, false)
}

impl Tool {
    #[inline(never)]
    fn call(&self, context: &mut Context, values: &[Value]) -> HostResult<Results> {
        call(context, &self.name, &self.description, values, |py, _| Ok(self.function.bind(py).clone()))
    }

    /// For a plain call that has given more than a scalar.
    #[inline(never)]
    fn conclude(
        &self,
        py: Python,
        context: &mut Context,
        result: PyResult<Bound<PyAny>>,
    ) -> HostResult<Value> {
        let sandbox = context.state::<Link>()?.sandbox(py)?;
        conclude(context, &sandbox, &self.name, &self.description, result).map(|(only, _)| only)
    }

    #[inline(always)]
    fn call_plainly<const N: usize>(&self, context: &mut Context, values: [Value; N]) -> HostResult<Value> {
        let called = Python::try_attach(
            #[inline(always)]
            |py| {
                context.state::<Link>().ok().filter(|link| !link.has_loans())?;
                let parameters = self.description.parameters.first_chunk::<N>()?;
                let objects: [_; N] =
                    std::array::from_fn(|at| outward::plain(py, &values[at], &parameters[at].shape));
                if objects.iter().any(Option::is_none) {
                    return None;
                }
                let result =
                    tuple_of(py, objects.into_iter()).and_then(|tuple| self.function.bind(py).call1(tuple));
                Some(match result.as_ref().ok().and_then(inward::scalar) {
                    Some(value) => Ok(value),
                    None => self.conclude(py, context, result),
                })
            },
        );
        called.flatten().unwrap_or_else(|| self.call(context, &values).map(|(only, _)| only))
    }
}
