//! A script's values as Python's.

use std::time::Instant;

use foldhash::HashMap;
use moonpen::{Budget, Error, ErrorCode, Mismatch, Table, Value};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::errors::{Crossed, Refusal, raised};
use crate::handles::{Handle, Loan};
use crate::sandbox::Sandbox;
use crate::shape::{ANY, Kind, Shape};
use crate::shared_table::SharedTable;

/// How many different keys are kept, so that the dicts in a list of records share theirs.
const MOST_KEYS: usize = 256;

/// How many entries are stored between two looks at the clock.
const STRIDE: usize = 1024;

/// Copies values that have left a sandbox. They nest no deeper than `MAX_DEPTH`, and its budgets bound their size.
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
            outward.value(value, &ANY).map_err(|refusal| PyErr::from(named(refusal)))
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
        match (value, shape.kind) {
            (&Value::Integer(integer), Kind::Any | Kind::Integer) => {
                Ok(PyInt::new(self.sandbox.py(), integer).into_any())
            }
            _ => self.other(value, shape),
        }
    }

    fn other(&mut self, value: &Value, shape: &Shape) -> Crossed<Bound<'py, PyAny>> {
        let py = self.sandbox.py();
        let shape = shape.choose(value).ok_or_else(|| mismatch(shape, value))?;
        Ok(match (value, shape.kind) {
            (Value::Nil | Value::Null, _) => py.None().into_bound(py),
            (&Value::Boolean(truth), _) => PyBool::new(py, truth).to_owned().into_any(),
            (&Value::Integer(integer), Kind::Number) => PyFloat::new(py, integer as f64).into_any(),
            (&Value::Integer(integer), _) => PyInt::new(py, integer).into_any(),
            (&Value::Float(float), Kind::Integer) => PyInt::new(py, float as i64).into_any(),
            (&Value::Float(float), _) => PyFloat::new(py, float).into_any(),
            (Value::String(bytes), Kind::Bytes) => PyBytes::new(py, bytes).into_any(),
            (Value::String(bytes), _) => string(py, bytes),
            (Value::Table(table), Kind::List) => self.list(table, shape.inner())?,
            (Value::Table(table), Kind::Any) if table.is_array() => self.list(table, &ANY)?,
            (Value::Table(table), _) => self.dict(table, shape.inner())?,
            (Value::Cycle(_), _) => return Err(Refusal::unfit("the table contains itself")),
            _ => self.reference(value)?,
        })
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
                Ok(raised(Error::new(code, &*error.message)).into_value(py).into_bound(py).into_any())
            }
            _ => {
                let is_lent = self.is_lending && value.type_name() == "function";
                let loan = is_lent.then(|| self.loan.get_or_insert_with(|| sandbox.lender.lend()).clone());
                Handle::make(self.sandbox, value.clone(), loan)
            }
        }
    }

    fn list(&mut self, table: &Table, shape: &Shape) -> Crossed<Bound<'py, PyAny>> {
        let mut items = Vec::with_capacity(table.items().len());
        for (item, index) in table.items().iter().zip(1_usize..) {
            items.push(self.value(item, shape).map_err(|refusal| refusal.within(|| format!("[{index}]")))?);
        }
        Ok(PyList::new(self.sandbox.py(), items)?.into_any())
    }

    fn dict(&mut self, table: &Table, shape: &Shape) -> Crossed<Bound<'py, PyAny>> {
        let dict = PyDict::new(self.sandbox.py());
        for (item, index) in table.items().iter().zip(1_i64..) {
            self.entry(&dict, &index.into(), item, shape)?;
        }
        for (key, value) in table.entries() {
            self.entry(&dict, key, value, shape)?;
        }
        if dict.len() != table.items().len() + table.entries().len() {
            return Err(Refusal::unfit("two of its keys, such as 1 and true, are the same to Python"));
        }
        Ok(dict.into_any())
    }

    fn entry(&mut self, dict: &Bound<'py, PyDict>, key: &Value, value: &Value, shape: &Shape) -> Crossed<()> {
        let step = || key.as_str().map_or_else(|| format!("[{key:.64}]"), |name| format!(".{name:.64}"));
        let value = self.value(value, shape).map_err(|refusal| refusal.within(step))?;
        Ok(dict.set_item(self.key(key)?, value)?)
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
        _ => Mismatch::expected(&shape.text, value).into(),
    }
}
