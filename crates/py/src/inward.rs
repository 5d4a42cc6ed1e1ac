//! Python's values as a script's.

use std::sync::Arc;

use moonpen::{Budget, Error, MAX_DEPTH, MAX_MEMORY, Table, Value};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyByteArray, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::class::Class;
use crate::errors::{Crossed, Refusal};
use crate::handles::Handle;
use crate::imported;
use crate::keeper::{Identity, Keeper};
use crate::shared_table::SharedTable;
use crate::signature::Signature;
use crate::tool::host_function;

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
    /// The addresses of the lists and dicts that it is inside.
    open: Vec<usize>,
}

impl<'a> Inward<'a> {
    #[inline]
    pub fn new(keeper: Option<&'a Keeper>, memory: usize) -> Inward<'a> {
        Inward { keeper, room: memory.min(MAX_MEMORY), open: Vec::new() }
    }

    #[inline]
    pub fn value(&mut self, object: &Bound<PyAny>) -> Crossed<Value> {
        if let Ok(integer) = object.cast_exact::<PyInt>() {
            whole(integer)
        } else if object.is_none() {
            Ok(Value::Nil)
        } else {
            self.other(object)
        }
    }

    fn other(&mut self, object: &Bound<PyAny>) -> Crossed<Value> {
        if let Ok(text) = object.cast_exact::<PyString>() {
            self.text(text)
        } else if let Ok(float) = object.cast_exact::<PyFloat>() {
            Ok(float.value().into())
        } else if let Ok(truth) = object.cast_exact::<PyBool>() {
            Ok(truth.is_true().into())
        } else if let Ok(dict) = object.cast_exact::<PyDict>() {
            self.dict(object, dict)
        } else if let Ok(list) = object.cast_exact::<PyList>() {
            self.list(object, list.iter())
        } else if let Ok(tuple) = object.cast_exact::<PyTuple>() {
            self.list(object, tuple.iter())
        } else if let Ok(bytes) = object.cast_exact::<PyBytes>() {
            self.string(bytes.as_bytes())
        } else if let Ok(table) = object.cast_exact::<SharedTable>() {
            Ok(table.get().0.clone().into())
        } else if let (Ok(handle), Some(_)) = (object.cast::<Handle>(), self.keeper) {
            Ok(handle.get().value.clone())
        } else {
            self.rare(object)
        }
    }

    /// A class's list of members comes before its being a kind of plain data, which would show all its fields.
    #[inline(never)]
    fn rare(&mut self, object: &Bound<PyAny>) -> Crossed<Value> {
        let py = object.py();
        if let Some(value) = self.hosted(object)? {
            Ok(value)
        } else if let Ok(text) = object.cast::<PyString>() {
            self.text(text)
        } else if let Ok(integer) = object.cast::<PyInt>() {
            whole(integer)
        } else if let Ok(float) = object.cast::<PyFloat>() {
            Ok(float.value().into())
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            self.string(bytes.as_bytes())
        } else if let Ok(bytes) = object.cast::<PyByteArray>() {
            self.take(bytes.len())?;
            Ok(bytes.to_vec().into())
        } else if let Ok(list) = object.cast::<PyList>() {
            self.list(object, list.iter())
        } else if let Ok(tuple) = object.cast::<PyTuple>() {
            self.list(object, tuple.iter())
        } else if object.is_instance(imported!(py, "collections.abc", "Mapping")?)? {
            let dict = py.get_type::<PyDict>().call1((object,))?;
            self.dict(object, dict.cast().map_err(PyErr::from)?)
        } else {
            let kind = object.get_type().qualname()?;
            Err(Refusal::unfit(format_args!("{kind} is neither plain data nor exposed with moonpen.expose")))
        }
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

    fn open(&mut self, object: &Bound<PyAny>, values: usize) -> Crossed<()> {
        if self.open.contains(&address(object)) {
            return Err(Refusal::unfit("it contains itself"));
        } else if self.open.len() == MAX_DEPTH {
            return Err(Refusal::unfit(format_args!("it nests more than {MAX_DEPTH} deep")));
        }
        self.open.push(address(object));
        self.take(TABLE_BYTES + VALUE_BYTES * values)
    }

    fn list<'py>(
        &mut self,
        object: &Bound<PyAny>,
        items: impl ExactSizeIterator<Item = Bound<'py, PyAny>>,
    ) -> Crossed<Value> {
        self.open(object, items.len())?;
        let mut values = Vec::with_capacity(items.len());
        for (index, item) in items.enumerate() {
            match self.value(&item).map_err(|refusal| refusal.within(|| format!("[{index}]")))? {
                // A nil would end the list.
                Value::Nil => values.push(Value::Null),
                value => values.push(value),
            }
        }
        self.open.pop();
        Ok(Table::array(values).into())
    }

    fn dict(&mut self, object: &Bound<PyAny>, dict: &Bound<PyDict>) -> Crossed<Value> {
        self.open(object, dict.len())?;
        let mut entries = Vec::with_capacity(dict.len());
        // Converting a value may run Python code, and with it any thread that changes the dict.
        for (key, value) in Vec::from_iter(dict.iter()) {
            let step = || format!("[{:.64}]", format!("{key:?}"));
            let entry = self.key(dict, &key).and_then(|key| Ok((key, self.value(&value)?)));
            entries.push(entry.map_err(|refusal| refusal.within(step))?);
        }
        self.open.pop();
        Ok(Table::from_parts(Vec::new(), entries).into())
    }

    fn key(&mut self, dict: &Bound<PyDict>, key: &Bound<PyAny>) -> Crossed<Value> {
        let value = self.value(key)?;
        match value.as_bytes() {
            None if matches!(value, Value::Nil) || matches!(value, Value::Float(float) if float.is_nan()) => {
                Err(Refusal::unfit("a key cannot be nil or NaN"))
            }
            None if matches!(value, Value::Table(_)) => {
                Err(Refusal::unfit("no script could look up this key"))
            }
            Some(_) if key.is_instance_of::<PyString>() => Ok(value),
            Some(_) if value.as_str().map_or(Ok(false), |text| dict.contains(text))? => {
                Err(Refusal::unfit("a str key is the same string to a script"))
            }
            _ => Ok(value),
        }
    }
}

#[inline]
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
