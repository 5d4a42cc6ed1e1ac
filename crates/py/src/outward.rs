//! A script's values as Python's.

use std::borrow::Cow;
use std::time::Instant;

use foldhash::HashMap;
use moonpen::{Brief, Budget, Error, ErrorCode, Mismatch, Table, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::errors::{Crossed, Refusal};
use crate::handles::{Handle, Loan};
use crate::sandbox::Sandbox;
use crate::shape::{ANY, Kind, Shape};
use crate::shared_table::SharedTable;

/// How many different keys are kept, so that the dicts in a list of records share theirs.
const MOST_KEYS: usize = 256;

/// How many entries are stored between two looks at the clock.
const STRIDE: usize = 1024;

/// Copies values that have left a sandbox. Its budgets have bounded their size.
pub struct Outward<'a, 'py> {
    sandbox: &'a Bound<'py, Sandbox>,
    /// Whether the values are a tool's arguments.
    is_lending: bool,
    /// What the functions among those arguments share.
    pub loan: Option<Loan>,
    tables: Option<Box<Tables<'py>>>,
}

/// What only tables need.
struct Tables<'py> {
    keys: HashMap<Vec<u8>, Bound<'py, PyAny>>,
    entries: usize,
    started: Option<Instant>,
}

/// A table that is being copied.
struct Open<'v, 'py> {
    table: &'v Table,
    /// That of its values.
    shape: &'v Shape,
    done: usize,
    copy: Container<'py>,
}

enum Container<'py> {
    List(Vec<Bound<'py, PyAny>>),
    Dict(Bound<'py, PyDict>),
}

impl<'v, 'py> Open<'v, 'py> {
    fn new(py: Python<'py>, table: &'v Table, shape: &'v Shape) -> Open<'v, 'py> {
        let copy = match shape.kind == Kind::List || shape.kind == Kind::Any && table.is_array() {
            true => Container::List(Vec::with_capacity(table.items().len())),
            false => Container::Dict(PyDict::new(py)),
        };
        Open { table, shape: shape.inner(), done: 0, copy }
    }

    /// The next key and value.
    #[inline]
    fn next(&self) -> Option<(Cow<'v, Value>, &'v Value)> {
        match self.done.checked_sub(self.table.items().len()) {
            None => Some((Cow::Owned((self.done as i64 + 1).into()), &self.table.items()[self.done])),
            Some(index) => self.table.entries().get(index).map(|(key, value)| (Cow::Borrowed(key), value)),
        }
    }

    fn step_to_next(&self) -> String {
        let (key, _) = self.next().expect("a table is open until its last value is stored");
        key.as_str().map_or_else(|| format!("[{}]", Brief(&key)), |name| format!(".{}", Brief(name)))
    }

    fn close(self, py: Python<'py>) -> Crossed<Bound<'py, PyAny>> {
        match self.copy {
            Container::List(items) => Ok(PyList::new(py, items)?.into_any()),
            Container::Dict(dict) if dict.len() == self.done => Ok(dict.into_any()),
            _ => Err(Refusal::unfit("two of its keys, such as 1 and true, are the same to Python")),
        }
    }
}

impl<'a, 'py> Outward<'a, 'py> {
    #[inline]
    pub fn new(sandbox: &'a Bound<'py, Sandbox>, is_lending: bool) -> Outward<'a, 'py> {
        Outward { sandbox, is_lending, loan: None, tables: None }
    }

    /// What a call gives: `None`, its one result, or a tuple of several.
    #[inline]
    pub fn results(sandbox: &Bound<'py, Sandbox>, values: &[Value]) -> PyResult<Bound<'py, PyAny>> {
        let (py, mut outward) = (sandbox.py(), Outward::new(sandbox, false));
        let mut convert = |(value, number): (&Value, usize)| {
            let named =
                |refusal: Box<Refusal>| refusal.of(ErrorCode::RuntimeError, format_args!("result #{number}"));
            outward.value(value, &ANY).map_err(|refusal| sandbox.get().refused(named(refusal)))
        };
        match values {
            [] => Ok(py.None().into_bound(py)),
            [value] => convert((value, 1)),
            _ => Ok(PyTuple::new(py, values.iter().zip(1..).map(convert).collect::<PyResult<Vec<_>>>()?)?
                .into_any()),
        }
    }

    #[inline]
    pub fn value(&mut self, value: &Value, shape: &Shape) -> Crossed<Bound<'py, PyAny>> {
        plain(self.sandbox.py(), value, shape).map_or_else(|| self.other(value, shape), Ok)
    }

    #[inline(never)]
    fn other(&mut self, value: &Value, shape: &Shape) -> Crossed<Bound<'py, PyAny>> {
        let shape = shape.choose(value).ok_or_else(|| mismatch(shape, value))?;
        match value {
            Value::Nil | Value::Null => Ok(self.sandbox.py().None().into_bound(self.sandbox.py())),
            Value::Table(table) => self.table(table, shape),
            Value::Cycle(_) => Err(Refusal::unfit("the table contains itself")),
            _ => Ok(self.reference(value)?),
        }
    }

    #[inline(never)]
    fn reference(&mut self, value: &Value) -> PyResult<Bound<'py, PyAny>> {
        let (py, sandbox) = (self.sandbox.py(), self.sandbox.get());
        match value {
            Value::Host(host) if let Some(object) = sandbox.keeper.get().object_of(py, host) => Ok(object),
            Value::Host(_) if let Some(table) = moonpen::SharedTable::of(value) => {
                SharedTable(table).into_bound_py_any(py)
            }
            Value::Error(error) => {
                let code = ErrorCode::from_name(&error.code).unwrap_or(ErrorCode::RuntimeError);
                Ok(sandbox
                    .raised(&Error::new(code, &*error.message))
                    .into_value(py)
                    .into_bound(py)
                    .into_any())
            }
            _ => {
                let is_lent = self.is_lending && value.type_name() == "function";
                let loan = is_lent.then(|| self.loan.get_or_insert_with(|| sandbox.lender.lend()).clone());
                Handle::make(self.sandbox, value.clone(), loan)
            }
        }
    }

    #[inline(never)]
    fn table(&mut self, table: &Table, shape: &Shape) -> Crossed<Bound<'py, PyAny>> {
        let mut open = vec![Open::new(self.sandbox.py(), table, shape)];
        self.walk(&mut open).map_err(|refusal| {
            open.iter().rev().fold(refusal, |refusal, outer| refusal.within(|| outer.step_to_next()))
        })
    }

    /// It uses no recursion, since a script chooses the depth and a thread's stack may be small.
    fn walk(&mut self, open: &mut Vec<Open<'_, 'py>>) -> Crossed<Bound<'py, PyAny>> {
        let py = self.sandbox.py();
        loop {
            let top = open.last().expect("it returns when it closes the outermost");
            let object = match (top.next(), top.shape) {
                (Some((_, value @ Value::Table(table))), shape) => {
                    open.push(Open::new(
                        py,
                        table,
                        shape.choose(value).ok_or_else(|| mismatch(shape, value))?,
                    ));
                    continue;
                }
                (Some((_, value)), shape) => self.value(value, shape)?,
                (None, _) => open.pop().expect("it was the last").close(py)?,
            };
            let Some(top) = open.last_mut() else { return Ok(object) };
            match (top.next(), &mut top.copy) {
                (Some((key, _)), Container::Dict(dict)) => dict.set_item(self.key(&key)?, object)?,
                (_, Container::List(items)) => items.push(object),
                (None, _) => unreachable!("the value came from it"),
            }
            top.done += 1;
        }
    }

    fn key(&mut self, key: &Value) -> Crossed<Bound<'py, PyAny>> {
        let py = self.sandbox.py();
        let empty = || Box::new(Tables { keys: HashMap::default(), entries: 0, started: None });
        let tables = self.tables.get_or_insert_with(empty);
        tables.entries += 1;
        if tables.entries.is_multiple_of(STRIDE) {
            // Python's hash of a number has no secret, so a script can choose keys that make a dict slow.
            py.check_signals()?;
            let (limits, took) =
                (self.sandbox.get().limits(), tables.started.get_or_insert_with(Instant::now).elapsed());
            for (budget, limit) in [(Budget::Time, limits.time), (Budget::Wall, limits.wall)] {
                if limit.is_some_and(|limit| took > limit) {
                    let message = format!("exceeded the {budget} budget in making a dict");
                    return Err(Box::new(Refusal::Settled(Error::exceeded(budget, message))));
                }
            }
        }
        match key {
            Value::Table(_) | Value::Cycle(_) => Err(Refusal::unfit("a table cannot be the key of a dict")),
            // The first few dicts are too few to be worth remembering keys for.
            Value::String(bytes) if tables.entries > 16 => {
                Ok(tables.keys.get(bytes).cloned().unwrap_or_else(|| {
                    let text = string(py, bytes);
                    if tables.keys.len() < MOST_KEYS {
                        tables.keys.insert(bytes.clone(), text.clone());
                    }
                    text
                }))
            }
            Value::Host(_) => {
                let object = self.value(key, &ANY)?;
                match object.hash() {
                    Err(error) if error.is_instance_of::<PyTypeError>(py) => {
                        Err(Refusal::unfit("an object that has no hash cannot be the key of a dict"))
                    }
                    hashed => Ok(hashed.map(|_| object)?),
                }
            }
            _ => self.value(key, &ANY),
        }
    }
}

/// The copy of a boolean, a number or a string, if the shape takes it.
#[inline(always)]
pub fn plain<'py>(py: Python<'py>, value: &Value, shape: &Shape) -> Option<Bound<'py, PyAny>> {
    match (value, shape.kind) {
        (&Value::Integer(integer), Kind::Any | Kind::Integer) => Some(PyInt::new(py, integer).into_any()),
        (Value::Boolean(_) | Value::Integer(_) | Value::Float(_) | Value::String(_), _) => {
            fitted(py, value, shape)
        }
        _ => None,
    }
}

fn fitted<'py>(py: Python<'py>, value: &Value, shape: &Shape) -> Option<Bound<'py, PyAny>> {
    Some(match (value, shape.choose(value)?.kind) {
        (&Value::Boolean(truth), _) => PyBool::new(py, truth).to_owned().into_any(),
        (&Value::Integer(integer), Kind::Number) => PyFloat::new(py, integer as f64).into_any(),
        (&Value::Integer(integer), _) => PyInt::new(py, integer).into_any(),
        (&Value::Float(float), Kind::Integer) => PyInt::new(py, float as i64).into_any(),
        (&Value::Float(float), _) => PyFloat::new(py, float).into_any(),
        (Value::String(bytes), Kind::Bytes) => PyBytes::new(py, bytes).into_any(),
        (Value::String(bytes), _) => string(py, bytes),
        _ => return None,
    })
}

#[inline]
pub fn string<'py>(py: Python<'py>, bytes: &[u8]) -> Bound<'py, PyAny> {
    PyString::from_bytes(py, bytes).map_or_else(|_| PyBytes::new(py, bytes).into_any(), Bound::into_any)
}

#[cold]
fn mismatch(shape: &Shape, value: &Value) -> Box<Refusal> {
    match (shape.kind, value) {
        (Kind::Text, Value::String(_)) => Refusal::unfit("string is not UTF-8"),
        (Kind::Integer, Value::Float(_)) => Refusal::unfit("number has no integer representation"),
        (Kind::List, Value::Table(_)) => {
            Refusal::unfit("list expected, got a table with holes or other keys")
        }
        _ if shape.has_literal_like(value) => {
            let quote = if value.as_str().is_some() { "\"" } else { "" };
            Refusal::unfit(format_args!("{} expected, got {quote}{}{quote}", shape.text, Brief(value)))
        }
        _ => Mismatch::expected(&shape.text, value).into(),
    }
}
