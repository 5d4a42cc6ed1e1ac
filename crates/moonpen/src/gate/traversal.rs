//! The iterator that `pairs` gives for a host's object or view.

use moonpen_vm::Value;
use parking_lot::Mutex;

use super::outer::Outer;

pub(crate) struct Traversal {
    pairs: Mutex<std::vec::IntoIter<(Value, Value)>>,
    pub weight: usize,
}

/// About what a value takes of the host's memory. What lies deeper than one table is taken to be shared.
pub(crate) fn weight_of(value: &Value) -> usize {
    let shallow = |value: &Value| size_of::<Value>() + value.as_bytes().map_or(0, <[u8]>::len);
    let parts = value.as_table().map_or(0, |table| {
        let entries = table.entries().iter().flat_map(|(key, value)| [key, value]);
        table.items().iter().chain(entries).map(shallow).sum()
    });
    shallow(value) + parts
}

impl Traversal {
    pub fn of_list(pairs: Vec<(Value, Value)>) -> Value {
        let weight = pairs.iter().map(|(key, value)| weight_of(key) + weight_of(value)).sum();
        Outer::Traversal(Traversal { pairs: Mutex::new(pairs.into_iter()), weight }).into_value().into()
    }

    pub fn next(&self) -> Option<(Value, Value)> {
        self.pairs.lock().next()
    }
}
