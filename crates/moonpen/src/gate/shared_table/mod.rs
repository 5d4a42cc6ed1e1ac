//! A table of the host's, of which scripts get a live view.

mod contents;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use contents::is_nil;
pub(super) use contents::{Contents, TABLE_BYTES, flat_bytes};
use moonpen_vm::{HostValue, Table, Value};
use parking_lot::RwLock;

use super::identity::Identity;
use super::outer::Outer;
use crate::code::ErrorCode;
use crate::convert::{FromValue, IntoValue, Mismatch};
use crate::error::Error;

/// A table that the host and any number of sandboxes share. Cloning it is cheap, and clones are the same table.
///
/// A script gets a live view of it, which acts as a table but is read-only unless a
/// [rule](crate::Rule::writable) says otherwise. A [`Table`] that is put into it becomes a shared table too. One that
/// holds itself, by way of others or not, stays in memory until the host breaks that circle.
///
/// ```
/// let prices = moonpen::SharedTable::new();
/// let mut sandbox = moonpen::Sandbox::builder().global("prices", &prices)?.build();
/// prices.set("tea", 3)?;
/// assert_eq!(sandbox.eval::<i64>("return prices.tea")?, 3);
/// assert!(sandbox.run("prices.tea = 0").is_err());
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct SharedTable(pub(crate) HostValue);

impl SharedTable {
    /// An empty one.
    pub fn new() -> SharedTable {
        SharedTable(Outer::Shared(RwLock::default()).into_value())
    }

    /// The shared table that a value is, if it is one.
    pub fn of(value: &Value) -> Option<SharedTable> {
        let Value::Host(value) = value else { return None };
        matches!(Outer::of(value), Outer::Shared(_)).then(|| SharedTable(value.clone()))
    }

    pub(crate) fn contents(&self) -> &RwLock<Contents> {
        let Outer::Shared(contents) = Outer::of(&self.0) else {
            unreachable!("it was checked when it was made")
        };
        contents
    }

    /// The value for a key, or nil.
    pub fn get(&self, key: impl Into<Value>) -> Value {
        Identity::of(&key.into()).and_then(|key| self.contents().read().get(key).cloned()).unwrap_or_default()
    }

    /// Sets a key, or removes it with nil, and gives what was there. A key cannot be nil or NaN.
    pub fn set(&self, key: impl IntoValue, value: impl IntoValue) -> Result<Value, Error> {
        self.store(key.into_value()?, value.into_value()?, None)
    }

    /// The same for a script, whose ledger counts all that this adds for as long as it is there.
    pub(super) fn store(
        &self,
        key: Value,
        value: Value,
        ledger: Option<&Arc<AtomicUsize>>,
    ) -> Result<Value, Error> {
        let [key, value] = [key, value].map(|part| shared(part, ledger));
        if Identity::of(&key).is_none() {
            return Err(Error::new(ErrorCode::InvalidArgument, "a table's key cannot be nil or NaN"));
        }
        let mut contents = self.contents().write();
        HostValue::note_change();
        Ok(contents.set(key, value, ledger))
    }

    /// What `#` gives.
    pub fn length(&self) -> usize {
        self.contents().read().length()
    }

    /// Its keys and values as they are now.
    pub fn pairs(&self) -> Vec<(Value, Value)> {
        let contents = self.contents().read();
        contents
            .pairs_from(0)
            .filter(|(_, value)| !is_nil(value))
            .map(|(key, value)| (key, value.clone()))
            .collect()
    }

    /// Every function, object and shared table that can be reached from these values, each once.
    pub(crate) fn reachable(start: impl IntoIterator<Item = Value>) -> impl Iterator<Item = Value> {
        let (mut pending, mut seen) = (Vec::from_iter(start), foldhash::HashSet::default());
        std::iter::from_fn(move || {
            loop {
                let value = pending.pop()?;
                if let Some(Identity::Reference(id)) = Identity::of(&value)
                    && seen.insert(id)
                {
                    if let Some(table) = SharedTable::of(&value) {
                        let is_reference =
                            |value: &&Value| matches!(value, Value::Host(_) | Value::Handle(_));
                        pending.extend(table.contents().read().values().filter(is_reference).cloned());
                    }
                    return Some(value);
                }
            }
        })
    }
}

/// A value with a shared table in place of a copied one.
pub(crate) fn shared(value: Value, ledger: Option<&Arc<AtomicUsize>>) -> Value {
    if let Value::Table(table) = value { SharedTable::copy_of(table, ledger).into() } else { value }
}

/// A key that is nil or NaN is left out.
impl From<Table> for SharedTable {
    fn from(table: Table) -> SharedTable {
        SharedTable::copy_of(table, None)
    }
}

impl SharedTable {
    fn copy_of(table: Table, ledger: Option<&Arc<AtomicUsize>>) -> SharedTable {
        let whole = SharedTable::new();
        // The tables around the one that is being filled, which are those that a cycle can lead to.
        let mut around = Vec::new();
        let mut pending = vec![(table, whole.clone(), 0)];
        while let Some((source, copy, depth)) = pending.pop() {
            around.truncate(depth);
            around.push(copy.clone());
            ledger.inspect(|ledger| copy.contents().write().charge(ledger, TABLE_BYTES));
            let mut convert = |value| match value {
                Value::Table(inner) => {
                    pending.push_mut((inner, SharedTable::new(), depth + 1)).1.clone().into()
                }
                Value::Cycle(levels) => around.iter().nth_back(levels).cloned().into(),
                other => other,
            };
            let (items, entries) = source.into_parts();
            for (key, value) in (1_i64..).map(Value::from).zip(items).chain(entries) {
                let (key, value) = (convert(key), convert(value));
                if Identity::of(&key).is_some() {
                    copy.contents().write().set(key, value, ledger);
                }
            }
        }
        whole
    }
}

impl Default for SharedTable {
    fn default() -> SharedTable {
        SharedTable::new()
    }
}

impl fmt::Debug for SharedTable {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_map().entries(self.pairs()).finish()
    }
}

impl From<SharedTable> for Value {
    fn from(table: SharedTable) -> Value {
        table.0.into()
    }
}

impl FromValue for SharedTable {
    const KEEPS_TABLES: bool = true;

    fn from_value(value: Value) -> Result<SharedTable, Mismatch> {
        SharedTable::of(&value).ok_or_else(|| Mismatch::expected("one of the host's tables", &value))
    }

    fn lua_type() -> String {
        "table".into()
    }
}

impl IntoValue for SharedTable {
    fn into_value(self) -> Result<Value, Mismatch> {
        Ok(self.into())
    }

    fn lua_type() -> String {
        "table".into()
    }
}
