//! A script's values as serde's data model. They nest no deeper than [`MAX_DEPTH`](crate::MAX_DEPTH).

use moonpen_vm::{Table, Value};
use serde::de::value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer};
use serde::de::{Deserializer, IntoDeserializer, Visitor};

use super::collections::{items_of, pairs_of};
use super::{FromValue, Mismatch};

pub(super) struct Reader(pub Value);

impl<'de> IntoDeserializer<'de, Mismatch> for Reader {
    type Deserializer = Reader;

    fn into_deserializer(self) -> Reader {
        self
    }
}

fn map_of<'de>(table: Table) -> MapDeserializer<'de, impl Iterator<Item = (Reader, Reader)>, Mismatch> {
    MapDeserializer::new(pairs_of(table).map(|(key, value)| (Reader(key), Reader(value))))
}

macro_rules! integers {
    ($($method:ident)+) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
            visitor.visit_i64(i64::from_value(self.0)?)
        }
    )+};
}

impl<'de> Deserializer<'de> for Reader {
    type Error = Mismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::Nil | Value::Null => visitor.visit_unit(),
            Value::Boolean(truth) => visitor.visit_bool(truth),
            Value::Integer(integer) => visitor.visit_i64(integer),
            Value::Float(float) => visitor.visit_f64(float),
            Value::String(bytes) => match String::from_utf8(bytes) {
                Ok(text) => visitor.visit_string(text),
                Err(error) => visitor.visit_byte_buf(error.into_bytes()),
            },
            Value::Table(ref table) if table.is_array() => self.deserialize_seq(visitor),
            Value::Table(table) => map_of(table).deserialize_any(visitor),
            other => Err(Mismatch::expected("plain data", &other)),
        }
    }

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        if matches!(self.0, Value::Nil | Value::Null) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_newtype_struct(self)
    }

    /// An empty table is a list or a map, whichever is wanted.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        SeqDeserializer::new(items_of(self.0)?.into_iter().map(Reader)).deserialize_any(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        map_of(Table::from_value(self.0)?).deserialize_any(visitor)
    }

    /// A list is no struct: serde would take its items for the fields in order.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match &self.0 {
            Value::Table(table) if !table.items().is_empty() => {
                Err(Mismatch::new("record expected, got a list"))
            }
            _ => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Mismatch> {
        match self.0 {
            Value::Table(table) if table.items().is_empty() && table.entries().len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(map_of(table)))
            }
            Value::String(_) => visitor.visit_enum(String::from_value(self.0)?.into_deserializer()),
            other => Err(Mismatch::expected("a name or a table with one key", &other)),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}
