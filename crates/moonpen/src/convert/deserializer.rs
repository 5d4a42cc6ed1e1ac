//! A script's values as serde's data model. They nest no deeper than [`MAX_DEPTH`](crate::MAX_DEPTH).

use moonpen_vm::{Table, Value};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Deserializer, IntoDeserializer, Visitor};

use super::collections::items_of;
use super::members::{Items, map_of};
use super::{FromValue, Mismatch};

pub(super) struct Reader(pub Value);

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
            Value::Table(table) => visitor.visit_map(map_of(table, false)),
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
        Items::visit(items_of(self.0)?, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Mismatch> {
        visitor.visit_map(map_of(Table::from_value(self.0)?, false))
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
            _ => visitor.visit_map(map_of(Table::from_value(self.0)?, true)),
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
                visitor.visit_enum(MapAccessDeserializer::new(map_of(table, true)))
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
