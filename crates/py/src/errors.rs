//! Moonpen's errors as Python's exceptions.

use moonpen::{Error, ErrorCode, Mismatch, Redactor, Repair};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::imported;

/// Something that is both plain data and a text, as a `moonpen.Report`.
pub fn report<'py>(
    py: Python<'py>,
    content: &(impl serde::Serialize + ToString),
) -> PyResult<Bound<'py, PyAny>> {
    let document = serde_json::to_string(content).expect("its keys are strings");
    imported!(py, "moonpen._errors", "Report")?.call1((document, content.to_string()))
}

pub fn exception(py: Python, error: &Error, repair: &Repair) -> PyErr {
    let make = || {
        let kind = imported!(py, "moonpen._errors", "BY_CODE")?.get_item(error.code().as_str())?;
        let exception = kind.call1((error.to_string(),))?;
        exception.setattr("message", error.message())?;
        exception.setattr("budget", error.budget().map(|budget| budget.as_str()))?;
        exception.setattr("file", error.file())?;
        exception.setattr("line", error.line())?;
        exception.setattr("help", error.help())?;
        if let Some(help) = error.help() {
            // Python prints these under an uncaught exception, from 3.11 on.
            exception.setattr("__notes__", [format!("help: {}", Error::new(error.code(), help))])?;
        }
        exception.setattr("traceback", PyTuple::new(py, error.traceback())?)?;
        exception.setattr("repair", report(py, repair)?)?;
        Ok(PyErr::from_value(exception))
    };
    make().unwrap_or_else(|failure| failure)
}

/// The exception for an error that no script's run has led to.
#[cold]
pub fn raised(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    Python::attach(|py| exception(py, &error, &Repair::new(&error, &Redactor::new())))
}

#[cold]
pub fn invalid(message: impl Into<String>) -> PyErr {
    raised(Error::new(ErrorCode::InvalidArgument, message))
}

/// Why a value could not cross.
pub enum Refusal {
    /// It has no counterpart, or is not what was asked for. The path leads to it from the outside, last step first.
    Unfit {
        reason: String,
        path: Vec<String>,
    },
    /// It is too much for a budget, or was unfit and has been [named](Refusal::of).
    Settled(Error),
    Python(PyErr),
}

pub type Crossed<T> = Result<T, Box<Refusal>>;

/// How many of the outermost steps of a path are shown.
const LONGEST_PATH: usize = 8;

impl Refusal {
    #[cold]
    pub fn unfit(reason: impl ToString) -> Box<Refusal> {
        Box::new(Refusal::Unfit { reason: reason.to_string(), path: Vec::new() })
    }

    #[cold]
    pub fn within(mut self: Box<Refusal>, step: impl FnOnce() -> String) -> Box<Refusal> {
        if let Refusal::Unfit { path, .. } = &mut *self {
            path.push(step());
        }
        self
    }

    /// Settles what an unfit value is to be called, as in `bad argument #1`, and its code.
    #[cold]
    pub fn of(self: Box<Refusal>, code: ErrorCode, subject: impl std::fmt::Display) -> Box<Refusal> {
        let Refusal::Unfit { reason, path } = *self else { return self };
        let shown: String = path.iter().rev().take(LONGEST_PATH).map(String::as_str).collect();
        let place = match path.len() {
            0 => String::new(),
            1..=LONGEST_PATH => format!("at {shown}: "),
            _ => format!("at {shown}...: "),
        };
        Box::new(Refusal::Settled(Error::new(code, format!("bad {subject} ({place}{reason})"))))
    }
}

impl From<PyErr> for Box<Refusal> {
    #[cold]
    fn from(error: PyErr) -> Box<Refusal> {
        Box::new(Refusal::Python(error))
    }
}

impl From<Mismatch> for Box<Refusal> {
    fn from(mismatch: Mismatch) -> Box<Refusal> {
        Refusal::unfit(mismatch)
    }
}

impl From<Box<Refusal>> for PyErr {
    #[cold]
    fn from(refusal: Box<Refusal>) -> PyErr {
        match *refusal {
            Refusal::Python(error) => error,
            Refusal::Settled(error) => raised(error),
            Refusal::Unfit { .. } => refusal.of(ErrorCode::InvalidArgument, "value").into(),
        }
    }
}
