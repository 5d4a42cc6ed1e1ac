//! A compiled script, which pickles as its source.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString, PyType};

use crate::errors::{invalid, raised};

/// What messages call a script that was given no name.
pub const UNNAMED: &str = "=script";

/// The bytes of a `str` or a `bytes`.
pub fn text_of<'a>(source: &'a Bound<PyAny>) -> PyResult<&'a [u8]> {
    if let Ok(text) = source.cast::<PyString>() {
        text.to_str()
            .map(str::as_bytes)
            .map_err(|_| invalid("a str with a lone surrogate is not UTF-8; pass bytes"))
    } else if let Ok(bytes) = source.cast::<PyBytes>() {
        Ok(bytes.as_bytes())
    } else {
        Err(PyTypeError::new_err(format!("expected str or bytes, not {}", source.get_type().name()?)))
    }
}

/// A compiled script, which any number of sandboxes and threads can share. It pickles.
#[pyclass(frozen, module = "moonpen")]
pub struct Program {
    pub program: moonpen::Program,
    #[pyo3(get)]
    pub source: Py<PyAny>,
    #[pyo3(get)]
    pub name: Option<String>,
}

#[pymethods]
impl Program {
    #[new]
    #[pyo3(signature = (source, name = None))]
    fn new(source: &Bound<PyAny>, name: Option<String>) -> PyResult<Program> {
        let text = text_of(source)?;
        let compiled =
            source.py().detach(|| moonpen::Program::compile(name.as_deref().unwrap_or(UNNAMED), text));
        Ok(Program { program: compiled.map_err(raised)?, source: source.clone().unbind(), name })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (Py<PyAny>, Option<String>)) {
        (py.get_type::<Program>(), (self.source.clone_ref(py), self.name.clone()))
    }

    fn __repr__(&self) -> String {
        format!("<moonpen.{:?}>", self.program)
    }
}
