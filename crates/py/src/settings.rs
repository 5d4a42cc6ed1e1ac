//! The options of a new sandbox, and of a fork.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use moonpen::{Builder, Library};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyMapping, PyString};

use crate::errors::{invalid, raised};
use crate::limits::limits_of;
use crate::program::text_of;

/// Differs in each process that `os.fork` has made. All of them inherit the state that seeds are drawn from.
static PROCESS: AtomicU64 = AtomicU64::new(0);

#[pyfunction]
pub fn reseed(entropy: u64) {
    PROCESS.store(entropy, Ordering::Relaxed);
}

/// An option that takes a list. Python's own complaint about a lone string speaks of Rust's types.
pub fn listed<'py, T: FromPyObjectOwned<'py>>(given: &Bound<'py, PyAny>) -> PyResult<Vec<T>> {
    if given.is_instance_of::<PyString>() || given.is_instance_of::<PyBytes>() {
        return Err(PyTypeError::new_err("a list is expected, even of one item"));
    }
    given.extract()
}

pub fn library_of(preset: &str) -> PyResult<Library> {
    match preset {
        "empty" => Ok(Library::empty()),
        "minimal" => Ok(Library::minimal()),
        "standard" => Ok(Library::standard()),
        _ => Err(invalid(format!("a preset is 'empty', 'minimal' or 'standard', not '{preset}'"))),
    }
}

pub fn with_modules(
    mut builder: Builder,
    modules: Option<&Bound<PyMapping>>,
    folders: &[PathBuf],
) -> PyResult<Builder> {
    for item in modules.map(|modules| modules.items()).transpose()?.iter().flatten() {
        let (name, source): (String, Bound<PyAny>) = item.extract()?;
        let path = if name.ends_with(".lua") { name } else { name.replace('.', "/") + ".lua" };
        builder = builder.module(&path, text_of(&source)?);
    }
    folders.iter().try_fold(builder, Builder::module_dir).map_err(raised)
}

/// What a fork can choose too.
pub struct Settings<'a, 'py> {
    pub limits: Option<&'a Bound<'py, PyAny>>,
    pub allow: Vec<String>,
    pub seed: Option<u64>,
    pub now: Option<SystemTime>,
}

impl Settings<'_, '_> {
    #[inline]
    pub fn apply(self, mut builder: Builder) -> PyResult<Builder> {
        if let Some(limits) = self.limits {
            builder = builder.limits(limits_of(limits)?);
        }
        let process = PROCESS.load(Ordering::Relaxed);
        // As in the library, 53 bits survive a reader that takes JSON's numbers for floats.
        if let Some(seed) =
            self.seed.or_else(|| (process != 0).then(|| RandomState::new().hash_one(process) >> 11))
        {
            builder = builder.seed(seed);
        }
        builder = self.now.into_iter().fold(builder, Builder::now);
        self.allow.iter().try_fold(builder, |builder, grant| builder.grant(grant)).map_err(raised)
    }
}
