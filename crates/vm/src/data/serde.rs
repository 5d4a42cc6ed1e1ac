//! Plain data in any of serde's formats.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Contents, Table, Value};

/// A string that is not UTF-8 becomes bytes. What is not plain data is an error.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Value::Nil => out.serialize_none(),
            Value::Null => out.serialize_unit(),
            Value::Boolean(truth) => out.serialize_bool(*truth),
            Value::Integer(integer) => out.serialize_i64(*integer),
            Value::Float(float) => out.serialize_f64(*float),
            Value::String(bytes) => match str::from_utf8(bytes) {
                Ok(text) => out.serialize_str(text),
                Err(_) => out.serialize_bytes(bytes),
            },
            Value::Table(table) => table.serialize(out),
            Value::Error(error) => out.serialize_str(&error.message),
            other => Err(S::Error::custom(format_args!("{other} is not plain data"))),
        }
    }
}

/// An [array](Table::is_array) is a sequence, and any other table a map.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;
        if self.is_array() {
            return out.collect_seq(self.items());
        }
        let mut map = out.serialize_map(Some(self.items().len() + self.entries().len()))?;
        self.items().iter().zip(1_i64..).try_for_each(|(item, key)| map.serialize_entry(&key, item))?;
        self.entries().iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

/// A format's null becomes [`Value::Null`], as in `json.decode`.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Value, D::Error> {
        input.deserialize_any(Any)
    }
}

struct Any;

impl<'de> Visitor<'de> for Any {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("plain data")
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_some<D: Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Value, E> {
        Ok(i64::try_from(integer).map_or(Value::Float(integer as f64), Value::Integer))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Value, E> {
        Ok(float.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(bytes.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| input.next_element().transpose()).collect::<Result<_, _>>()?;
        Ok(Contents { items, entries: Vec::new(), is_marked_array: true }.into_table().into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| input.next_entry().transpose()).collect::<Result<_, _>>()?;
        Ok(Table::from_parts(Vec::new(), entries).into())
    }
}
