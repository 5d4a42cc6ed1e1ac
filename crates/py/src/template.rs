//! A sandbox at rest, to be forked.

use std::time::SystemTime;

use pyo3::prelude::*;
use pyo3::types::PyMapping;
use pyo3::{PyTraverseError, PyVisit};

use crate::keeper::Keeper;
use crate::sandbox::Sandbox;
use crate::settings::{Settings, listed};

/// A sandbox at rest, from which any thread can fork fresh ones.
#[pyclass(frozen, module = "moonpen")]
pub struct Template {
    pub template: moonpen::Template,
    pub keeper: Py<Keeper>,
}

#[pymethods]
impl Template {
    /// A fresh copy, with its own random seed, and any further globals and grants.
    #[pyo3(signature = (*, limits = None, globals = None, allow = Vec::new(), seed = None, now = None))]
    fn fork<'py>(
        &self,
        py: Python<'py>,
        limits: Option<&Bound<'py, PyAny>>,
        globals: Option<&Bound<'py, PyMapping>>,
        #[pyo3(from_py_with = listed)] allow: Vec<String>,
        seed: Option<u64>,
        now: Option<SystemTime>,
    ) -> PyResult<Bound<'py, Sandbox>> {
        let builder = Settings { limits, allow, seed, now }.apply(self.template.builder())?;
        Sandbox::around(py, builder.build(), Some(self.keeper.clone_ref(py)), &[], globals)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.keeper)
    }
}
