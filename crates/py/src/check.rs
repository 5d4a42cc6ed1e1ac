//! Checking a script without running it.

use moonpen::{Checker, Source};
use pyo3::prelude::*;

use crate::bundle::Bundle;
use crate::errors::{raised, report};
use crate::program::{UNNAMED, text_of};
use crate::settings::library_of;
use crate::tools::Tools;

/// Finds what is wrong with a script without running it. `globals` names those that the host will set.
#[pyfunction]
#[pyo3(signature = (code, /, *, tools = None, globals = Vec::new(), preset = "standard", allow = None))]
pub fn check<'py>(
    code: &Bound<'py, PyAny>,
    tools: Option<&Bound<'py, PyAny>>,
    globals: Vec<String>,
    preset: &str,
    allow: Option<Vec<String>>,
) -> PyResult<Bound<'py, PyAny>> {
    let mut checker = Checker::new().library(library_of(preset)?);
    if let Some(tools) = tools {
        checker = checker.registry(&Tools::of(tools)?.get().registry);
    }
    checker = globals.iter().fold(checker, |checker, name| checker.global(name));
    checker = allow.into_iter().fold(checker, Checker::declared);
    let findings = if let Ok(bundle) = code.cast::<Bundle>() {
        let mut bundle = bundle.get().bundle.clone();
        code.py().detach(|| checker.check_bundle(&mut bundle))
    } else {
        let source = Source::new(UNNAMED, text_of(code)?).map_err(raised)?;
        code.py().detach(|| checker.check(&source))
    };
    report(code.py(), &findings)
}
