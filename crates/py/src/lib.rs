//! The extension module of the `moonpen` package for Python. It has no policy of its own.
//!
//! What must stay true:
//!
//! - A script reaches a Python object only through a listed member, and learns nothing of an exception but a
//!   `ToolError`.
//! - An exception that is no `Exception`, such as `KeyboardInterrupt`, stops the run and reaches the caller.
//! - No thread waits for a lock while it holds the GIL, unless that lock's holder never needs the GIL.
//! - Each Python object that a sandbox keeps between calls is in a [`keeper::Keeper`], where Python's collector sees it.

#![forbid(unsafe_code)]

mod async_call;
mod bundle;
mod check;
mod class;
mod driver;
mod errors;
mod handles;
mod host_function;
mod inward;
mod keeper;
mod limits;
mod methods;
mod outward;
mod pace;
mod program;
mod rules;
mod sandbox;
mod settings;
mod shape;
mod shared_table;
mod signature;
mod template;
mod tool;
mod tools;

/// Looks up a name in a Python module, once.
macro_rules! imported {
    ($py:expr, $module:literal, $name:literal) => {{
        static FOUND: pyo3::sync::PyOnceLock<pyo3::Py<pyo3::PyAny>> = pyo3::sync::PyOnceLock::new();
        FOUND.import($py, $module, $name)
    }};
}
pub(crate) use imported;

/// Locks a mutex whose content is whole at every step, so that a panic cannot have spoilt it.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        async_call::AsyncCall,
        bundle::{Bundle, generate_key},
        check::check,
        class::Class,
        handles::{Function, Handle},
        limits::{check_limits, default_limits},
        program::Program,
        sandbox::Sandbox,
        settings::reseed,
        shared_table::SharedTable,
        signature::Signature,
        template::Template,
        tools::Tools,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
