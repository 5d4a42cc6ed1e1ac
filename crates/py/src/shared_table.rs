//! Plain data that sandboxes see without a copy of their own.

use moonpen::{MAX_MEMORY, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::errors::{invalid, raised};
use crate::inward::Inward;
use crate::outward::string;

/// A table of plain data that the host and any number of sandboxes share. Scripts get a live view of it, which is
/// read-only unless a rule makes it writable. Its keys are Lua's, so a list starts at 1.
#[pyclass(frozen, mapping, module = "moonpen")]
pub struct SharedTable(pub moonpen::SharedTable);

fn plain(object: &Bound<PyAny>) -> PyResult<Value> {
    Ok(Inward::new(None, MAX_MEMORY).value(object)?)
}

fn object<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    match value {
        Value::Nil | Value::Null => Ok(py.None().into_bound(py)),
        Value::Boolean(truth) => truth.into_bound_py_any(py),
        Value::Integer(integer) => integer.into_bound_py_any(py),
        Value::Float(float) => float.into_bound_py_any(py),
        Value::String(bytes) => Ok(string(py, bytes)),
        _ => match moonpen::SharedTable::of(value) {
            Some(table) => SharedTable(table).into_bound_py_any(py),
            None => Err(invalid(format!(
                "a script has stored a {}; read it through its sandbox",
                value.type_name()
            ))),
        },
    }
}

#[pymethods]
impl SharedTable {
    #[new]
    #[pyo3(signature = (contents = None))]
    fn new(contents: Option<&Bound<PyAny>>) -> PyResult<SharedTable> {
        match contents.map(plain).transpose()? {
            None => Ok(SharedTable(moonpen::SharedTable::new())),
            Some(Value::Table(table)) => Ok(SharedTable(table.into())),
            Some(_) => Err(invalid("a shared table is made from a list or a mapping")),
        }
    }

    fn __getitem__<'py>(&self, key: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        match self.0.get(plain(key)?) {
            Value::Nil => Err(PyKeyError::new_err((key.clone().unbind(),))),
            value => object(key.py(), &value),
        }
    }

    fn __setitem__(&self, key: &Bound<PyAny>, value: &Bound<PyAny>) -> PyResult<()> {
        self.0.set(plain(key)?, plain(value)?).map(drop).map_err(raised)
    }

    fn __delitem__(&self, key: &Bound<PyAny>) -> PyResult<()> {
        self.__setitem__(key, key.py().None().bind(key.py()))
    }

    fn __contains__(&self, key: &Bound<PyAny>) -> PyResult<bool> {
        Ok(self.0.get(plain(key)?) != Value::Nil)
    }

    /// Its keys as they are now.
    fn keys<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.0.pairs().iter().map(|(key, _)| object(py, key)).collect()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        self.keys(py)?.into_bound_py_any(py)?.try_iter()
    }

    fn __eq__(&self, other: &SharedTable) -> bool {
        self.0 == other.0
    }
}
