//! What stays inside a sandbox, as Python holds it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use moonpen::{Call, FromValue, TableRef, Value};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::async_call::AsyncCall;
use crate::driver::{Order, invoke, perform};
use crate::errors::raised;
use crate::sandbox::{Arguments, Sandbox};

/// Marks the functions that scripts hand to a sandbox's tools.
#[derive(Default)]
pub struct Lender(Arc<()>);

/// Knows whether the tools still have any of those.
pub struct Loans(Weak<()>);

/// Marks the functions that one call of a tool was handed.
#[derive(Clone)]
pub struct Loan {
    pub visit: u64,
    _lender: Arc<()>,
}

/// A number for one call of a tool, which no other has.
pub fn next_visit() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Lender {
    pub fn lend(&self) -> Loan {
        Loan { visit: next_visit(), _lender: self.0.clone() }
    }

    pub fn loans(&self) -> Loans {
        Loans(Arc::downgrade(&self.0))
    }
}

impl Loans {
    #[inline]
    pub fn are_open(&self) -> bool {
        self.0.strong_count() > 1
    }
}

/// Something that stays inside a sandbox, such as a coroutine. It can be passed back in.
#[pyclass(frozen, subclass, module = "moonpen")]
pub struct Handle {
    pub value: Value,
    sandbox: Py<Sandbox>,
    pub loan: Option<Loan>,
}

impl Handle {
    pub fn make<'py>(
        sandbox: &Bound<'py, Sandbox>,
        value: Value,
        loan: Option<Loan>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let function = moonpen::Function::from_value(value.clone());
        let handle = PyClassInitializer::from(Handle { value, sandbox: sandbox.clone().unbind(), loan });
        match function {
            Ok(function) => {
                Bound::new(sandbox.py(), handle.add_subclass(Function(function))).map(Bound::into_any)
            }
            Err(_) => Bound::new(sandbox.py(), handle).map(Bound::into_any),
        }
    }
}

#[pymethods]
impl Handle {
    /// What Lua's `type` says of it.
    #[getter]
    fn r#type(&self) -> &'static str {
        self.value.type_name()
    }

    /// A table's contents.
    fn copy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let table = TableRef::from_value(self.value.clone()).map_err(raised)?;
        perform(self.sandbox.bind(py), Call::copy(&table).into())
    }

    fn __eq__(&self, other: &Handle) -> bool {
        self.value == other.value
    }

    fn __hash__(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        match &self.value {
            Value::Handle(handle) => handle.hash(&mut hasher),
            Value::Host(value) => value.id().hash(&mut hasher),
            _ => {}
        }
        hasher.finish()
    }

    fn __repr__(&self) -> String {
        format!("<Lua {}>", self.value)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.sandbox)
    }
}

/// A script's function. Calling it runs it in its sandbox, under the limits.
#[pyclass(frozen, extends = Handle, module = "moonpen")]
pub struct Function(moonpen::Function);

impl Function {
    #[inline]
    pub fn order(this: &Bound<Function>) -> Order {
        let visit = this.as_super().get().loan.as_ref().map(|loan| loan.visit);
        Order { visit, ..Call::function(&this.get().0).into() }
    }
}

#[pymethods]
impl Function {
    // With this signature alone, PyO3 hands the arguments over without parsing them.
    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if keywords.is_some_and(|keywords| !keywords.is_empty()) {
            return Err(PyTypeError::new_err("a Lua function takes no keyword arguments"));
        }
        let sandbox = this.as_super().get().sandbox.bind(this.py());
        let mut values = Arguments::new();
        sandbox.get().fill_arguments(arguments, &mut values)?;
        let engine = sandbox.get().lock()?;
        if engine.is_idle() {
            let result = invoke(sandbox, engine, &this.get().0, &values);
            // Dropping them would be calls in vain.
            if !values.spilled() && values.iter().all(Value::is_scalar) {
                std::mem::forget(values);
            }
            return result;
        }
        drop(engine);
        perform(sandbox, Function::order(this).with(values))
    }

    /// Calls it as `Sandbox.run_async` does.
    #[pyo3(signature = (*arguments))]
    fn call_async<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let sandbox = this.as_super().get().sandbox.bind(this.py());
        AsyncCall::coroutine(sandbox, sandbox.get().order(this, arguments, None)?)
    }
}
