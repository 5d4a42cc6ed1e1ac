//! Serde's data model as a script's values.

use moonpen_vm::{Table, Value};
use serde::ser::{self, Serialize, Serializer};

use super::{IntoValue, Mismatch};

type Written = Result<Value, Mismatch>;

#[derive(Clone, Copy, Default)]
pub(super) struct Writer {
    /// In a list, where nil would leave a hole.
    is_item: bool,
}

/// A table that is being written, and the variant whose content it is.
pub(super) struct Parts {
    items: Vec<Value>,
    entries: Vec<(Value, Value)>,
    variant: Option<&'static str>,
}

fn tagged(variant: Option<&str>, content: Value) -> Written {
    Ok(match variant {
        Some(name) => Table::new().with(name, content).into(),
        None => content,
    })
}

impl Parts {
    fn new(items: usize, entries: usize, variant: Option<&'static str>) -> Result<Parts, Mismatch> {
        Ok(Parts { items: Vec::with_capacity(items), entries: Vec::with_capacity(entries), variant })
    }
}

macro_rules! scalars {
    ($($method:ident $type:ty),+) => {$(
        #[inline]
        fn $method(self, value: $type) -> Written {
            value.into_value()
        }
    )+};
}

impl Serializer for Writer {
    type Ok = Value;
    type Error = Mismatch;
    type SerializeSeq = Parts;
    type SerializeTuple = Parts;
    type SerializeTupleStruct = Parts;
    type SerializeTupleVariant = Parts;
    type SerializeMap = Parts;
    type SerializeStruct = Parts;
    type SerializeStructVariant = Parts;

    scalars!(serialize_bool bool, serialize_f32 f32, serialize_f64 f64, serialize_str &str);
    scalars!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128);
    scalars!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128);

    fn serialize_char(self, character: char) -> Written {
        Ok(character.to_string().into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Written {
        Ok(bytes.into())
    }

    fn serialize_none(self) -> Written {
        Ok(if self.is_item { Value::Null } else { Value::Nil })
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Written {
        Ok(Value::Null)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Written {
        Ok(Value::Null)
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Written {
        Ok(variant.into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        tagged(Some(variant), value.serialize(Writer { is_item: true })?)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Parts, Mismatch> {
        Parts::new(len.unwrap_or(0), 0, None)
    }

    fn serialize_tuple(self, len: usize) -> Result<Parts, Mismatch> {
        Parts::new(len, 0, None)
    }

    fn serialize_tuple_struct(self, _: &'static str, len: usize) -> Result<Parts, Mismatch> {
        Parts::new(len, 0, None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Parts, Mismatch> {
        Parts::new(len, 0, Some(variant))
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Parts, Mismatch> {
        Parts::new(0, len.unwrap_or(0), None)
    }

    fn serialize_struct(self, _: &'static str, len: usize) -> Result<Parts, Mismatch> {
        Parts::new(0, len, None)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<Parts, Mismatch> {
        Parts::new(0, len, Some(variant))
    }
}

macro_rules! lists {
    ($($trait:ident $method:ident),+) => {$(
        impl ser::$trait for Parts {
            type Ok = Value;
            type Error = Mismatch;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), Mismatch> {
                item.serialize(Writer { is_item: true }).map(|item| self.items.push(item))
            }

            fn end(self) -> Written {
                tagged(self.variant, Table::array(self.items).into())
            }
        }
    )+};
}

lists!(SerializeSeq serialize_element, SerializeTuple serialize_element);
lists!(SerializeTupleStruct serialize_field, SerializeTupleVariant serialize_field);

macro_rules! records {
    ($($trait:ident),+) => {$(
        impl ser::$trait for Parts {
            type Ok = Value;
            type Error = Mismatch;

            #[inline]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Result<(), Mismatch> {
                value.serialize(Writer::default()).map(|value| self.entries.push((name.into(), value)))
            }

            fn end(self) -> Written {
                ser::SerializeMap::end(self)
            }
        }
    )+};
}

records!(SerializeStruct, SerializeStructVariant);

impl ser::SerializeMap for Parts {
    type Ok = Value;
    type Error = Mismatch;

    #[inline]
    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Mismatch> {
        key.serialize(Writer::default()).map(|key| self.entries.push((key, Value::Nil)))
    }

    /// A key whose value is `None` would vanish with nil, and so gets null.
    #[inline]
    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Mismatch> {
        let entry = self.entries.last_mut().ok_or_else(|| Mismatch::new("a value came before its key"))?;
        value.serialize(Writer { is_item: true }).map(|value| entry.1 = value)
    }

    fn end(self) -> Written {
        tagged(self.variant, Table::from_parts(Vec::new(), self.entries).into())
    }
}
