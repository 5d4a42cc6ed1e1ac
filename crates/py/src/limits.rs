//! Between the library's limits and usage, and their classes in `moonpen._limits`.

use std::time::Duration;

use moonpen::{Limits, Usage};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyString};

use crate::errors::invalid;
use crate::imported;

/// Reads one limit. `convert` gives `None` for a value that is not `wanted`.
fn field<T>(
    limits: &Bound<PyAny>,
    name: &Bound<PyString>,
    wanted: &str,
    convert: impl Fn(&Bound<PyAny>) -> Option<T>,
) -> PyResult<T> {
    let value = limits.getattr(name)?;
    let converted = if value.is_instance_of::<PyBool>() { None } else { convert(&value) };
    converted.ok_or_else(|| invalid(format!("the limit '{name}' must be {wanted}, not {value:?}")))
}

fn count(value: &Bound<PyAny>) -> Option<u64> {
    let whole = |float: f64| {
        (float.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&float)).then_some(float as u64)
    };
    value.extract().ok().or_else(|| whole(value.extract().ok()?))
}

fn or_none<T>(convert: impl Fn(&Bound<PyAny>) -> Option<T>) -> impl Fn(&Bound<PyAny>) -> Option<Option<T>> {
    move |value| if value.is_none() { Some(None) } else { convert(value).map(Some) }
}

pub fn limits_of(limits: &Bound<PyAny>) -> PyResult<Limits> {
    let py = limits.py();
    if !limits.is_instance(imported!(py, "moonpen._limits", "Limits")?)? {
        return Err(invalid(format!("limits must be a moonpen.Limits, not {}", limits.get_type().name()?)));
    }
    let units = |name| field(limits, name, "a whole number from 0 up, or None", or_none(count));
    let bytes = |name| field(limits, name, "a whole number of bytes", |value| count(value)?.try_into().ok());
    let duration = |value: &Bound<PyAny>| Duration::try_from_secs_f64(value.extract().ok()?).ok();
    let seconds = |name| field(limits, name, "a number of seconds from 0 up, or None", or_none(duration));
    Ok(Limits {
        fuel: units(intern!(py, "fuel"))?,
        time: seconds(intern!(py, "time"))?,
        wall: seconds(intern!(py, "wall"))?,
        memory: bytes(intern!(py, "memory"))?,
        output: bytes(intern!(py, "output"))?,
        source: bytes(intern!(py, "source"))?,
        actions: units(intern!(py, "actions"))?,
    })
}

fn fields(py: Python, limits: Limits) -> PyResult<Bound<PyDict>> {
    let (Limits { fuel, time, wall, memory, output, source, actions }, fields) = (limits, PyDict::new(py));
    fields.set_item("fuel", fuel)?;
    fields.set_item("time", time.map(|time| time.as_secs_f64()))?;
    fields.set_item("wall", wall.map(|wall| wall.as_secs_f64()))?;
    fields.set_item("memory", memory)?;
    fields.set_item("output", output)?;
    fields.set_item("source", source)?;
    fields.set_item("actions", actions)?;
    Ok(fields)
}

pub fn python_limits(py: Python, limits: Limits) -> PyResult<Bound<PyAny>> {
    imported!(py, "moonpen._limits", "Limits")?.call((), Some(&fields(py, limits)?))
}

pub fn python_usage(py: Python, usage: Usage) -> PyResult<Bound<PyAny>> {
    let Usage { fuel, time, peak_memory, host_calls, actions, .. } = usage;
    imported!(py, "moonpen._limits", "Usage")?.call1((
        fuel,
        time.as_secs_f64(),
        peak_memory,
        host_calls,
        actions,
    ))
}

#[pyfunction]
pub fn default_limits(py: Python) -> PyResult<Bound<PyDict>> {
    fields(py, Limits::default())
}

#[pyfunction]
pub fn check_limits(limits: &Bound<PyAny>) -> PyResult<()> {
    limits_of(limits).map(drop)
}
