//! A table as the host holds it.

use std::mem;
use std::sync::Arc;

use super::Value;

/// A copy of a Lua table: its items, which have the keys 1, 2, 3 and so on, and its other entries in order.
///
/// Cloning it is cheap. Comparing, printing and dropping it use no recursion, so it may be of any depth. Two tables
/// are equal if they have equal items and equal entries in the same order. A large one that is dropped while a sandbox
/// runs, as in a host function, is freed a piece at a time before the script goes on.
///
/// ```
/// # use moonpen_vm as moonpen;
/// let order = moonpen::Table::array(["tea", "milk"]).with("total", 5);
/// assert_eq!(order.to_string(), r#"{"tea", "milk", total = 5}"#);
/// ```
#[derive(Clone, Default)]
pub struct Table(Arc<Contents>);

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub items: Vec<Value>,
    pub entries: Vec<(Value, Value)>,
    pub is_marked_array: bool,
}

impl Table {
    /// An empty table.
    pub fn new() -> Table {
        Table::default()
    }

    /// A table of these items. `json.encode` writes it as an array even if it is empty.
    pub fn array(items: impl IntoIterator<Item = impl Into<Value>>) -> Table {
        let items = items.into_iter().map(Into::into).collect();
        Contents { items, entries: Vec::new(), is_marked_array: true }.into_table()
    }

    /// A table of these items and entries.
    pub fn from_parts(items: Vec<Value>, entries: Vec<(Value, Value)>) -> Table {
        Contents { items, entries, is_marked_array: false }.into_table()
    }

    /// Its items and entries, which are copied only if the table has been cloned.
    pub fn into_parts(self) -> (Vec<Value>, Vec<(Value, Value)>) {
        let mut contents = Arc::unwrap_or_clone(self.0);
        (mem::take(&mut contents.items), mem::take(&mut contents.entries))
    }

    /// Adds an entry. Of two with the same key, the later one counts.
    #[must_use]
    pub fn with(mut self, key: impl Into<Value>, value: impl Into<Value>) -> Table {
        Arc::make_mut(&mut self.0).entries.push((key.into(), value.into()));
        self
    }

    /// The values for the keys from 1 up.
    #[inline]
    pub fn items(&self) -> &[Value] {
        &self.0.items
    }

    /// All other keys, with their values.
    #[inline]
    pub fn entries(&self) -> &[(Value, Value)] {
        &self.0.entries
    }

    /// The value for a key. It searches the entries one by one.
    pub fn get(&self, key: impl Into<Value>) -> Option<&Value> {
        let key = key.into();
        let entry = self.entries().iter().rfind(|(own, _)| *own == key).map(|(_, value)| value);
        let Value::Integer(index) = key else { return entry };
        entry.or_else(|| self.items().get(usize::try_from(index).ok()?.checked_sub(1)?))
    }

    /// Whether it has items only. An empty table counts only if it was made as an array, here or by `json`.
    pub fn is_array(&self) -> bool {
        self.entries().is_empty() && (self.0.is_marked_array || !self.items().is_empty())
    }

    /// Its contents, unless it has clones.
    #[inline]
    pub(super) fn into_unique(self) -> Option<Contents> {
        Arc::into_inner(self.0)
    }

    /// Counts through the items, and then through each entry's key and value.
    #[inline]
    pub(crate) fn part(&self, index: usize) -> Option<&Value> {
        let Some(index) = index.checked_sub(self.items().len()) else { return Some(&self.items()[index]) };
        self.entries().get(index / 2).map(|(key, value)| if index % 2 == 0 { key } else { value })
    }
}

impl Contents {
    pub fn into_table(self) -> Table {
        Table(Arc::new(self))
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Table) -> bool {
        let mut pending = vec![(self, other)];
        while let Some((left, right)) = pending.pop() {
            if left.items().len() != right.items().len() || left.entries().len() != right.entries().len() {
                return false;
            }
            for pair in (0..).map_while(|index| left.part(index).zip(right.part(index))) {
                match pair {
                    (Value::Table(left), Value::Table(right)) => pending.push((left, right)),
                    (left, right) if left == right => {}
                    _ => return false,
                }
            }
        }
        true
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Table {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Table {
        Table::from_parts(
            Vec::new(),
            entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect(),
        )
    }
}
