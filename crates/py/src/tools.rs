//! A host's API, built once and shared by its sandboxes.

use std::sync::Arc;

use moonpen::{Capability, Registry, Risk};
use pyo3::prelude::*;
use pyo3::types::PyString;
use pyo3::{PyTraverseError, PyVisit};

use crate::class::Class;
use crate::errors::{invalid, raised};
use crate::host_function::host_function;
use crate::imported;
use crate::inward::{identity_of, is_mapping};
use crate::keeper::Keeper;
use crate::signature::Signature;

/// The counterpart of `moonpen.Capability`.
#[derive(FromPyObject)]
struct Declared {
    name: String,
    description: String,
    risk: String,
    scoped: bool,
    developer_only: bool,
}

impl Declared {
    fn capability(&self) -> PyResult<Capability> {
        let risk =
            [Risk::Low, Risk::Medium, Risk::High].into_iter().find(|risk| risk.to_string() == self.risk);
        let risk =
            risk.ok_or_else(|| invalid(format!("a risk is low, medium or high, not '{}'", self.risk)))?;
        let mut capability = Capability::new(&self.name, &self.description).risk(risk);
        (capability.is_scoped, capability.is_developer_only) = (self.scoped, self.developer_only);
        Ok(capability)
    }
}

/// A host's functions, capabilities and classes. Build it once, and give it to any number of sandboxes.
#[pyclass(frozen, module = "moonpen")]
pub struct Tools {
    pub registry: Registry,
    pub keeper: Py<Keeper>,
}

impl Tools {
    /// What a `tools=` argument stands for.
    pub fn of<'py>(tools: &Bound<'py, PyAny>) -> PyResult<Bound<'py, Tools>> {
        let build = |_| Bound::new(tools.py(), Tools::new(tools, Vec::new(), Vec::new())?);
        tools.cast::<Tools>().cloned().or_else(build)
    }
}

#[pymethods]
impl Tools {
    #[new]
    #[pyo3(signature = (functions, *, capabilities = Vec::new(), classes = Vec::new()))]
    fn new(
        functions: &Bound<PyAny>,
        capabilities: Vec<Declared>,
        classes: Vec<Bound<PyAny>>,
    ) -> PyResult<Tools> {
        let py = functions.py();
        let mut builder = Registry::builder();
        for declared in &capabilities {
            builder = builder.capability(declared.capability()?);
        }
        for class in classes {
            let class = imported!(py, "moonpen._describing", "declared_class")?.call1((class,))?;
            builder = builder.class(class.cast::<Class>()?.get().class.clone());
        }
        let mut kept = Vec::new();
        let is_named = is_mapping(functions)?;
        for item in
            (if is_named { functions.call_method0("items")? } else { functions.clone() }).try_iter()?
        {
            let (name, function): (Option<Bound<PyString>>, Bound<PyAny>) =
                if is_named { item?.extract()? } else { (None, item?) };
            let signature = imported!(py, "moonpen._describing", "signature_of")?.call1((&function,))?;
            let signature = signature.cast::<Signature>()?.get();
            let name = name.map_or_else(|| signature.0.name.clone(), |name| name.to_string());
            let (identity, function) = (identity_of(&function)?, Arc::new(function.unbind()));
            builder = builder.function(host_function(&name, signature, function.clone()));
            kept.push((name, identity, function));
        }
        let (registry, keeper) = (builder.build().map_err(raised)?, Keeper::new(py, None)?);
        for (name, identity, function) in kept {
            keeper.get().keep(identity, function, &registry.function(&name).expect("it has been registered"));
        }
        Ok(Tools { registry, keeper })
    }

    /// The signatures and descriptions, as text for a prompt.
    fn api_text(&self) -> String {
        self.registry.api_text()
    }

    /// The same as a LuaLS definition file.
    fn stubs(&self) -> String {
        self.registry.stubs()
    }

    fn __repr__(&self) -> String {
        format!("<moonpen.Tools {:?}>", self.registry)
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.keeper)
    }
}
