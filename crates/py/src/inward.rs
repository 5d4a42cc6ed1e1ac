//! Python's values as a script's.

use std::sync::Arc;

use moonpen::{Brief, Budget, Error, MAX_DEPTH, MAX_MEMORY, Table, Value};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::class::Class;
use crate::errors::{Crossed, Refusal};
use crate::handles::Handle;
use crate::host_function::host_function;
use crate::imported;
use crate::keeper::{Identity, Keeper};
use crate::shared_table::SharedTable;
use crate::signature::Signature;

/// The least that a value, and besides a table, takes of a sandbox's memory.
const VALUE_BYTES: usize = 8;
const TABLE_BYTES: usize = 24;

/// A sandbox may have one copy of a string up to this length, however often that enters.
const SHARED_STRING: usize = 40;

/// Copies values for a sandbox. It gives up once they cannot fit, so that data which refers to one list a billion
/// times is refused before it has been copied that often.
pub struct Inward<'a> {
    /// Without one, only plain data is taken.
    keeper: Option<&'a Keeper>,
    room: usize,
}

/// What an object is, without a look inside it.
enum Shallow<'py> {
    Value(Value),
    List(Vec<Bound<'py, PyAny>>),
    Dict(Bound<'py, PyDict>),
}

/// A list or a dict that is being copied. Its parts are listed first, since converting one may run Python code, and
/// with that any thread that changes it.
struct Open<'py> {
    source: Bound<'py, PyAny>,
    parts: Parts<'py>,
}

enum Parts<'py> {
    List(Vec<Bound<'py, PyAny>>, Vec<Value>),
    Dict(Bound<'py, PyDict>, Vec<(Bound<'py, PyAny>, Bound<'py, PyAny>)>, Vec<(Value, Value)>),
}

impl<'py> Parts<'py> {
    fn next(&self) -> Option<&Bound<'py, PyAny>> {
        match self {
            Parts::List(items, done) => items.get(done.len()),
            Parts::Dict(_, entries, done) => entries.get(done.len()).map(|(_, value)| value),
        }
    }

    fn step_to_next(&self) -> String {
        match self {
            Parts::List(_, done) => format!("[{}]", done.len()),
            Parts::Dict(_, entries, done) => {
                let key = &entries[done.len()].0;
                // A `repr` would escape a secret, which no redactor would then know.
                match key.cast::<PyString>() {
                    Ok(name) => format!("['{}']", Brief(name.to_string_lossy())),
                    Err(_) => key.extract().map_or("[...]".into(), |index: i64| format!("[{index}]")),
                }
            }
        }
    }

    fn into_value(self) -> Value {
        match self {
            Parts::List(_, done) => Table::array(done).into(),
            Parts::Dict(_, _, done) => Table::from_parts(Vec::new(), done).into(),
        }
    }
}

impl<'a> Inward<'a> {
    #[inline]
    pub fn new(keeper: Option<&'a Keeper>, memory: usize) -> Inward<'a> {
        Inward { keeper, room: memory.min(MAX_MEMORY) }
    }

    #[inline(always)]
    pub fn value(&mut self, object: &Bound<PyAny>) -> Crossed<Value> {
        scalar(object).map_or_else(|| self.other(object), Ok)
    }

    #[inline(never)]
    fn other(&mut self, object: &Bound<PyAny>) -> Crossed<Value> {
        let mut open = Vec::new();
        self.walk(object, &mut open).map_err(|refusal| {
            open.iter().rev().fold(refusal, |refusal, outer| refusal.within(|| outer.parts.step_to_next()))
        })
    }

    /// It uses no recursion, since a thread's stack may be small.
    fn walk<'py>(&mut self, object: &Bound<'py, PyAny>, open: &mut Vec<Open<'py>>) -> Crossed<Value> {
        let mut complete = self.begin(object.clone(), open)?;
        while let Some(Open { parts, .. }) = open.last_mut() {
            match (&mut *parts, complete) {
                (_, None) => {}
                // A nil would end the list.
                (Parts::List(_, done), Some(Value::Nil)) => done.push(Value::Null),
                (Parts::List(_, done), Some(value)) => done.push(value),
                (Parts::Dict(dict, entries, done), Some(value)) => {
                    done.push((self.key(dict, &entries[done.len()].0)?, value));
                }
            }
            complete = match parts.next().cloned() {
                Some(part) => self.begin(part, open)?,
                None => open.pop().map(|closed| closed.parts.into_value()),
            };
        }
        Ok(complete.expect("the last step has closed the outermost table"))
    }

    /// Gives an object's value, or else opens it.
    #[inline]
    fn begin<'py>(&mut self, source: Bound<'py, PyAny>, open: &mut Vec<Open<'py>>) -> Crossed<Option<Value>> {
        let (count, parts) = match self.shallow(&source)? {
            Shallow::Value(value) => return Ok(Some(value)),
            Shallow::List(items) => {
                let done = Vec::with_capacity(items.len());
                (items.len(), Parts::List(items, done))
            }
            Shallow::Dict(dict) => {
                let (entries, done) = (Vec::from_iter(dict.iter()), Vec::with_capacity(dict.len()));
                (entries.len(), Parts::Dict(dict, entries, done))
            }
        };
        if open.iter().any(|outer| outer.source.is(&source)) {
            return Err(Refusal::unfit("it contains itself"));
        } else if open.len() == MAX_DEPTH {
            return Err(Refusal::unfit(format_args!("it nests more than {MAX_DEPTH} deep")));
        }
        self.take(TABLE_BYTES + VALUE_BYTES * count)?;
        open.push(Open { source, parts });
        Ok(None)
    }

    #[inline]
    fn shallow<'py>(&mut self, object: &Bound<'py, PyAny>) -> Crossed<Shallow<'py>> {
        Ok(Shallow::Value(if let Ok(text) = object.cast_exact::<PyString>() {
            self.text(text)?
        } else if let Some(value) = scalar(object) {
            value
        } else if let Ok(dict) = object.cast_exact::<PyDict>() {
            return Ok(Shallow::Dict(dict.clone()));
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            return Ok(Shallow::List(list.iter().collect()));
        } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
            return Ok(Shallow::List(tuple.iter().collect()));
        } else if let Ok(bytes) = object.cast_exact::<PyBytes>() {
            self.string(bytes.as_bytes())?
        } else {
            return self.rare(object);
        }))
    }

    /// A class's list of members comes before its being a kind of plain data, which would show all its fields.
    #[inline(never)]
    fn rare<'py>(&mut self, object: &Bound<'py, PyAny>) -> Crossed<Shallow<'py>> {
        let py = object.py();
        Ok(Shallow::Value(if let Ok(table) = object.cast_exact::<SharedTable>() {
            table.get().0.clone().into()
        } else if let (Ok(handle), Some(_)) = (object.cast::<Handle>(), self.keeper) {
            handle.get().value.clone()
        } else if let Some(value) = self.hosted(object)? {
            value
        } else if let Ok(text) = object.cast::<PyString>() {
            self.text(text)?
        } else if let Ok(integer) = object.cast::<PyInt>() {
            whole(integer)?
        } else if let Ok(float) = object.cast::<PyFloat>() {
            float.value().into()
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            self.string(bytes.as_bytes())?
        } else if let Ok(bytes) = object.cast::<PyByteArray>() {
            self.take(bytes.len())?;
            bytes.to_vec().into()
        } else if let Ok(list) = object.cast::<PyList>() {
            return Ok(Shallow::List(list.iter().collect()));
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            return Ok(Shallow::List(tuple.iter().collect()));
        } else if is_mapping(object)? {
            let dict = py.get_type::<PyDict>().call1((object,))?;
            return Ok(Shallow::Dict(dict.cast_into().map_err(PyErr::from)?));
        } else {
            let kind = object.get_type().qualname()?;
            return Err(Refusal::unfit(format_args!(
                "{kind} is neither plain data nor exposed with moonpen.expose"
            )));
        }))
    }

    /// A function or an exposed object.
    fn hosted(&mut self, object: &Bound<PyAny>) -> Crossed<Option<Value>> {
        if let Some(keeper) = self.keeper
            && let Some(value) = keeper.value_of(identity_of(object)?)
        {
            return Ok(Some(value));
        }
        let entrance = imported!(object.py(), "moonpen._describing", "entrance_of")?.call1((object,))?;
        let Some((target, kind)) = entrance.extract::<Option<(Bound<PyAny>, Bound<PyAny>)>>()? else {
            return Ok(None);
        };
        let keeper = self.keeper.ok_or_else(|| Refusal::unfit("a shared table holds only plain data"))?;
        let identity = match kind.cast::<Class>() {
            // An `Exposed` is kept by no one, so its target and its list of members stand for it.
            Ok(class) if !target.is(object) => (address(&target), class.get().address()),
            _ => identity_of(object)?,
        };
        if let Some(value) = keeper.value_of(identity) {
            return Ok(Some(value));
        }
        let kept = Arc::new(target.unbind());
        let value = match kind.cast::<Class>() {
            Ok(class) => class.get().instance(kept.clone()).into(),
            Err(_) => {
                let signature = kind.cast::<Signature>().map_err(PyErr::from)?.get();
                host_function(&signature.0.name, signature, kept.clone()).into()
            }
        };
        keeper.keep(identity, kept, &value);
        Ok(Some(value))
    }

    #[inline]
    fn take(&mut self, bytes: usize) -> Crossed<()> {
        self.room = self.room.checked_sub(bytes).ok_or_else(|| {
            let error = Error::exceeded(Budget::Memory, "the data does not fit the sandbox's memory budget");
            Box::new(Refusal::Settled(error))
        })?;
        Ok(())
    }

    #[inline]
    fn string(&mut self, bytes: &[u8]) -> Crossed<Value> {
        if bytes.len() > SHARED_STRING {
            self.take(bytes.len())?;
        }
        Ok(bytes.into())
    }

    #[inline]
    fn text(&mut self, text: &Bound<PyString>) -> Crossed<Value> {
        let unfit = |_| Refusal::unfit("a str with a lone surrogate is not UTF-8; pass bytes");
        self.string(text.to_str().map_err(unfit)?.as_bytes())
    }

    fn key(&mut self, dict: &Bound<PyDict>, key: &Bound<PyAny>) -> Crossed<Value> {
        let Shallow::Value(value) = self.shallow(key)? else {
            return Err(Refusal::unfit("no script could look up this key"));
        };
        let reason = match value {
            Value::Nil => "a key cannot be nil or NaN",
            Value::Float(float) if float.is_nan() => "a key cannot be nil or NaN",
            Value::String(_) if key.is_instance_of::<PyString>() => return Ok(value),
            _ if value.as_str().map_or(Ok(false), |text| dict.contains(text))? => {
                "a str key is the same string to a script"
            }
            _ => return Ok(value),
        };
        Err(Refusal::unfit(reason))
    }
}

/// Unlike a cast to `PyMapping`, it loses no exception, which might be a `KeyboardInterrupt`.
pub fn is_mapping(object: &Bound<PyAny>) -> PyResult<bool> {
    object.is_instance(imported!(object.py(), "collections.abc", "Mapping")?)
}

/// The copy of `None`, a `bool`, a `float`, or an `int` that fits.
#[inline(always)]
pub fn scalar(object: &Bound<PyAny>) -> Option<Value> {
    if let Ok(integer) = object.cast_exact::<PyInt>() {
        integer.extract().ok().map(Value::Integer)
    } else if let Ok(float) = object.cast_exact::<PyFloat>() {
        Some(float.value().into())
    } else if let Ok(truth) = object.cast_exact::<PyBool>() {
        Some(truth.is_true().into())
    } else {
        object.is_none().then_some(Value::Nil)
    }
}

fn whole(integer: &Bound<PyInt>) -> Crossed<Value> {
    integer.extract().map(Value::Integer).map_err(|_| Refusal::unfit("the int does not fit in 64 bits"))
}

fn address(object: &Bound<PyAny>) -> usize {
    object.as_ptr().addr()
}

/// Python makes a new object each time that a method is looked up.
pub fn identity_of(object: &Bound<PyAny>) -> PyResult<Identity> {
    let py = object.py();
    if !object.get_type().is(imported!(py, "types", "MethodType")?) {
        return Ok((address(object), 0));
    }
    Ok((
        address(&object.getattr(intern!(py, "__self__"))?),
        address(&object.getattr(intern!(py, "__func__"))?),
    ))
}
