//! Lists, maps, and whatever serde can read and write.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use moonpen_vm::{Table, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::deserializer::Reader;
use super::serializer::Writer;
use super::{FromValue, IntoValue, Mismatch};

/// Carries any of serde's types across, as plain tables.
///
/// A struct or a map is a table with those keys, and a sequence a list. `None` is nil, or `json.null` in a list. An
/// enum's variant is its name, or a table with that name as its one key.
///
/// ```
/// use moonpen::{Sandbox, Serde};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct Order {
///     total: u32,
/// }
///
/// let mut sandbox = Sandbox::new();
/// sandbox.set_global("order", Serde(Order { total: 100 }))?;
/// let Serde(Order { total }) = sandbox.eval("return { total = order.total - 15 }")?;
/// assert_eq!(total, 85);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Serde<T>(pub T);

impl<T: DeserializeOwned> FromValue for Serde<T> {
    fn from_value(value: Value) -> Result<Serde<T>, Mismatch> {
        T::deserialize(Reader(value)).map(Serde)
    }
}

impl<T: Serialize> IntoValue for Serde<T> {
    fn into_value(self) -> Result<Value, Mismatch> {
        self.0.serialize(Writer::default())
    }
}

/// The items of a table that has nothing else.
pub(super) fn items_of(value: Value) -> Result<Vec<Value>, Mismatch> {
    match Table::from_value(value)?.into_parts() {
        (items, entries) if entries.is_empty() => Ok(items),
        _ => Err(Mismatch::new("list expected, got a table with holes or other keys")),
    }
}

/// Every key and value of a table.
pub(super) fn pairs_of(table: Table) -> impl Iterator<Item = (Value, Value)> {
    let (items, entries) = table.into_parts();
    (1_i64..).map(Value::from).zip(items).chain(entries)
}

fn list_type(item: String) -> String {
    if item.contains(['?', '|']) { format!("({item})[]") } else { item + "[]" }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: Value) -> Result<Vec<T>, Mismatch> {
        let items = items_of(value)?.into_iter().zip(1_usize..);
        items
            .map(|(item, index)| T::from_value(item).map_err(|why| why.at(format_args!("item {index}"))))
            .collect()
    }

    fn lua_type() -> String {
        list_type(T::lua_type())
    }
}

impl<T: IntoValue> IntoValue for Vec<T> {
    fn into_value(self) -> Result<Value, Mismatch> {
        Ok(Table::array(self.into_iter().map(T::into_value).collect::<Result<Vec<_>, _>>()?).into())
    }

    fn lua_type() -> String {
        list_type(T::lua_type())
    }
}

macro_rules! maps {
    ($($map:ty, [$($more:tt)*], [$($key:tt)*];)+) => {$(
        impl<K: FromValue + $($key)*, V: FromValue, $($more)*> FromValue for $map {
            fn from_value(value: Value) -> Result<Self, Mismatch> {
                let convert = |(key, value): (Value, Value)| {
                    let value = V::from_value(value).map_err(|why| why.at(&key))?;
                    Ok((K::from_value(key).map_err(|why| why.at("a key"))?, value))
                };
                pairs_of(Table::from_value(value)?).map(convert).collect()
            }

            fn lua_type() -> String {
                format!("table<{}, {}>", K::lua_type(), V::lua_type())
            }
        }

        /// The entries come in the order of their keys, so that runs repeat.
        impl<K: IntoValue + Ord, V: IntoValue, $($more)*> IntoValue for $map {
            fn into_value(self) -> Result<Value, Mismatch> {
                let mut pairs = Vec::from_iter(self);
                pairs.sort_unstable_by(|left, right| left.0.cmp(&right.0));
                let pairs = pairs.into_iter().map(|(key, value)| Ok((key.into_value()?, value.into_value()?)));
                pairs.collect::<Result<Table, _>>().map(Value::from)
            }

            fn lua_type() -> String {
                format!("table<{}, {}>", K::lua_type(), V::lua_type())
            }
        }
    )+};
}

maps! {
    BTreeMap<K, V>, [], [Ord];
    HashMap<K, V, S>, [S: BuildHasher + Default], [Eq + Hash];
}
