//! What Python can do with a sandbox.

use std::path::PathBuf;
use std::time::SystemTime;

use moonpen::{Activity, Call, Owner, Redactor, RuleId, TableRef};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyMapping, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use crate::async_call::AsyncCall;
use crate::bundle::Bundle;
use crate::driver::{Engine, perform};
use crate::errors::{raised, report};
use crate::limits::{limits_of, python_limits, python_usage};
use crate::program::text_of;
use crate::rules::Described;
use crate::sandbox::Sandbox;
use crate::settings::{Settings, library_of, listed, with_modules};
use crate::template::Template;
use crate::tools::Tools;

#[pymethods]
impl Sandbox {
    #[new]
    #[pyo3(signature = (
        *, tools = None, globals = None, limits = None, preset = "standard", allow = Vec::new(), rules = Vec::new(),
        modules = None, module_dirs = Vec::new(), bundle = None, contracts = None, storage_owner = None,
        protect = Vec::new(), secrets = Vec::new(), activity = false, developer_mode = false, seed = None,
        now = None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords")]
    fn new<'py>(
        py: Python<'py>,
        tools: Option<&Bound<'py, PyAny>>,
        globals: Option<&Bound<'py, PyMapping>>,
        limits: Option<&Bound<'py, PyAny>>,
        preset: &str,
        #[pyo3(from_py_with = listed)] allow: Vec<String>,
        rules: Vec<Described<'py>>,
        modules: Option<&Bound<'py, PyMapping>>,
        #[pyo3(from_py_with = listed)] module_dirs: Vec<PathBuf>,
        bundle: Option<&Bundle>,
        contracts: Option<Vec<String>>,
        storage_owner: Option<&str>,
        #[pyo3(from_py_with = listed)] protect: Vec<PathBuf>,
        #[pyo3(from_py_with = listed)] secrets: Vec<Bound<'py, PyAny>>,
        activity: bool,
        developer_mode: bool,
        seed: Option<u64>,
        now: Option<SystemTime>,
    ) -> PyResult<Bound<'py, Sandbox>> {
        let mut builder = moonpen::Sandbox::builder().library(library_of(preset)?);
        let tools = tools.map(Tools::of).transpose()?;
        if let Some(tools) = &tools {
            builder = builder.registry(&tools.get().registry);
        }
        if let Some(contracts) = contracts {
            builder = builder.contracts(contracts);
        }
        if let Some(name) = storage_owner {
            builder = builder.storage_owner(Owner::unsigned(name));
        }
        if !secrets.is_empty() {
            let mark = |redactor: Redactor, secret| PyResult::Ok(redactor.secret(text_of(secret)?));
            builder = builder.redactor(secrets.iter().try_fold(Redactor::new(), mark)?);
        }
        if activity {
            builder = builder.activity(Activity::new());
        }
        if developer_mode {
            builder = builder.developer_mode();
        }
        for path in protect.iter().chain(bundle.iter().flat_map(|bundle| &bundle.protected)) {
            builder = builder.protect(path).map_err(raised)?;
        }
        builder =
            Settings { limits, allow, seed, now }.apply(with_modules(builder, modules, &module_dirs)?)?;
        let core = match bundle {
            Some(bundle) => builder.build_for(&bundle.bundle).map_err(raised)?,
            None => builder.build(),
        };
        Sandbox::around(py, core, tools.map(|tools| tools.get().keeper.clone_ref(py)), &rules, globals)
    }

    /// Runs code with `arguments` as its `...`, and gives `None`, its one result, or a tuple of several.
    #[pyo3(signature = (code, /, *arguments, globals = None))]
    fn run<'py>(
        this: &Bound<'py, Self>,
        code: &Bound<'py, PyAny>,
        arguments: &Bound<'py, PyTuple>,
        globals: Option<&Bound<'py, PyMapping>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        perform(this, this.get().order(code, arguments, globals)?)
    }

    /// The same as a coroutine, which awaits async tools and lets the loop's other tasks run.
    #[pyo3(signature = (code, /, *arguments, globals = None))]
    fn run_async<'py>(
        this: &Bound<'py, Self>,
        code: &Bound<'py, PyAny>,
        arguments: &Bound<'py, PyTuple>,
        globals: Option<&Bound<'py, PyMapping>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        AsyncCall::coroutine(this, this.get().order(code, arguments, globals)?)
    }

    fn __getitem__<'py>(this: &Bound<'py, Self>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        perform(this, Call::get(&TableRef::globals(), name).into())
    }

    fn __setitem__(this: &Bound<Self>, name: &str, value: &Bound<PyAny>) -> PyResult<()> {
        let globals = PyDict::new(this.py());
        globals.set_item(name, value)?;
        perform(this, this.get().with_globals(Call::nothing(), Some(globals.as_mapping()))?.into()).map(drop)
    }

    fn __delitem__(this: &Bound<Self>, name: &str) -> PyResult<()> {
        Sandbox::__setitem__(this, name, this.py().None().bind(this.py()))
    }

    /// Takes what scripts have printed. Bytes that are not UTF-8 become U+FFFD.
    fn take_output(&self) -> PyResult<String> {
        Ok(String::from_utf8_lossy_owned(self.take_output_bytes()?))
    }

    /// Takes what scripts have printed, as it is.
    fn take_output_bytes(&self) -> PyResult<Vec<u8>> {
        Ok(self.lock()?.core.take_output())
    }

    /// Takes the records of denials, and with `activity=True` of all dealings with the host.
    fn take_activity<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let records = self.lock()?.core.take_activity();
        records.iter().map(|record| report(py, record)).collect()
    }

    /// Its tools' signatures and descriptions, as text for a prompt.
    fn api_text(&self) -> PyResult<String> {
        Ok(self.lock()?.core.api_text())
    }

    /// What the last call used.
    #[getter]
    fn usage<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let usage = self.lock()?.core.usage();
        python_usage(py, usage)
    }

    /// The seed that `math.random` started from.
    #[getter]
    fn seed(&self) -> PyResult<u64> {
        Ok(self.lock()?.core.seed())
    }

    /// Its limits, which can be changed between calls.
    #[getter]
    fn get_limits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        python_limits(py, self.limits())
    }

    #[setter]
    fn set_limits(&self, limits: &Bound<PyAny>) -> PyResult<()> {
        self.change_limits(limits_of(limits)?)
    }

    /// What it is granted now.
    #[getter]
    fn grants(&self) -> Vec<String> {
        self.grants.list()
    }

    /// Grants `CAPABILITY` or `CAPABILITY=SCOPE`.
    fn grant(&self, grant: &str) -> PyResult<()> {
        self.lock()?.core.grant(grant).map_err(raised)
    }

    /// Takes a grant back, even in the middle of a call, and tells whether there was one.
    fn revoke(&self, grant: &str) -> bool {
        self.grants.revoke(grant)
    }

    /// Adds a rule, and gives its number.
    fn add_rule(&self, rule: Described) -> PyResult<u64> {
        Ok(self.enact(&rule)?.0)
    }

    /// Removes the rule with this number, and tells whether there was one.
    fn remove_rule(&self, number: u64) -> PyResult<bool> {
        Ok(self.lock()?.core.remove_rule(RuleId(number)))
    }

    /// Ends one call with `Cancelled`, from any thread: the present one, or else the next.
    fn cancel(&self) {
        self.canceller.cancel();
    }

    /// Ends any call and frees all that scripts have made. Every call then raises `Terminated`.
    #[pyo3(signature = (message = "the host terminated the sandbox"))]
    fn terminate(&self, message: &str) {
        self.doom(message.into());
        // If no call is in progress, locking it does the rest.
        drop(self.lock());
    }

    /// Whether it has been terminated or closed.
    #[getter]
    fn is_terminated(&self) -> bool {
        let has_ended =
            |engine: &Option<Engine>| engine.as_ref().is_none_or(|engine| engine.core.is_terminated());
        self.is_doomed() || self.try_lock().is_some_and(|engine| has_ended(&engine))
    }

    /// Makes a terminated sandbox usable again, without the globals that it was given or made.
    fn revive(&self) -> PyResult<()> {
        self.lock_idle()?.core.revive();
        Ok(())
    }

    /// Makes a template of it as it is now, and closes it.
    #[pyo3(name = "into_template")]
    fn template(&self, py: Python) -> PyResult<Template> {
        let core = self.lock_idle()?.take();
        let template = py.detach(|| core.into_template()).map_err(raised)?;
        Ok(Template { template, keeper: self.keeper.clone_ref(py) })
    }

    /// Frees it now. No Lua code runs.
    fn close(&self) -> PyResult<()> {
        if self.try_lock().is_none_or(|engine| engine.is_some()) {
            drop(self.lock_idle()?.take());
            self.keeper.get().sweep();
        }
        Ok(())
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&self, _exception: &Bound<PyTuple>) -> PyResult<()> {
        self.close()
    }

    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.keeper)
    }

    fn __clear__(&self) {
        let engine = self.try_lock().and_then(|mut engine| engine.take());
        drop(engine);
    }
}
