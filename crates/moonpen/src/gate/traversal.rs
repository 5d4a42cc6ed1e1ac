//! The iterator that `pairs` gives for a host's object or a view. It keeps its own place, so that a key that a rule
//! has redirected does not lead it astray.

use std::sync::Arc;

use moonpen_vm::{Engine, HostValue, Reply, Value};
use parking_lot::Mutex;

use super::family::Remote;
use super::outer::Outer;
use super::shared_table::SharedTable;
use super::views;
use crate::error::Error;

pub(crate) enum Traversal {
    /// The pairs that are left, and about what all of them took of the host's memory.
    List(Mutex<std::vec::IntoIter<(Value, Value)>>, usize),
    /// The table, and the last key.
    Shared(SharedTable, Mutex<Value>),
    /// What `pairs` gave in the other sandbox, with the last key in place of the first.
    Remote(Remote, Arc<Mutex<[Value; 3]>>),
}

/// What lies deeper than one table is taken to be shared with the object.
fn weight_of(value: &Value) -> usize {
    let shallow = |value: &Value| size_of::<Value>() + value.as_bytes().map_or(0, <[u8]>::len);
    let parts = value.as_table().map_or(0, |table| {
        let entries = table.entries().iter().flat_map(|(key, value)| [key, value]);
        table.items().iter().chain(entries).map(shallow).sum()
    });
    shallow(value) + parts
}

/// A copy has a place of its own.
impl Clone for Traversal {
    fn clone(&self) -> Traversal {
        match self {
            Traversal::List(pairs, weight) => Traversal::List(pairs.lock().clone().into(), *weight),
            Traversal::Shared(table, key) => Traversal::Shared(table.clone(), key.lock().clone().into()),
            Traversal::Remote(remote, state) => {
                Traversal::Remote(remote.clone(), Arc::new(state.lock().clone().into()))
            }
        }
    }
}

impl Traversal {
    fn into_value(self) -> Value {
        Outer::Traversal(self).into_value().into()
    }

    pub fn of_list(pairs: Vec<(Value, Value)>) -> Value {
        let weight = pairs.iter().map(|(key, value)| weight_of(key) + weight_of(value)).sum();
        Traversal::List(Mutex::new(pairs.into_iter()), weight).into_value()
    }

    pub fn of_table(table: SharedTable) -> Value {
        Traversal::Shared(table, Mutex::default()).into_value()
    }

    pub fn of_remote(remote: Remote, state: Vec<Value>) -> Value {
        let mut state = state.into_iter();
        let state = [(); 3].map(|()| state.next().unwrap_or_default());
        Traversal::Remote(remote, Arc::new(Mutex::new(state))).into_value()
    }

    pub fn weight(&self) -> usize {
        match self {
            Traversal::List(_, weight) => *weight,
            Traversal::Shared(_, key) => weight_of(&key.lock()),
            Traversal::Remote(_, state) => state.lock().iter().map(weight_of).sum(),
        }
    }

    /// Gives the next pair. `callee` is this.
    pub fn step(
        &self,
        engine: &mut Engine,
        callee: &HostValue,
        values: &mut Vec<Value>,
    ) -> Result<Reply, Error> {
        match self {
            Traversal::List(pairs, _) => {
                values.clear();
                values.extend(pairs.lock().next().into_iter().flat_map(<[Value; 2]>::from));
                Ok(Reply::Pair)
            }
            Traversal::Shared(table, last) => {
                let mut last = last.lock();
                let reply = views::next(engine, table, &last, values)?;
                let is_long = values[0].as_bytes().is_some_and(|key| key.len() > 256);
                *last = values[0].clone();
                drop(last);
                if is_long {
                    engine.weigh(callee);
                }
                Ok(reply)
            }
            Traversal::Remote(remote, state) => {
                engine.weigh(callee);
                remote.step(engine, callee, state, values)
            }
        }
    }
}
