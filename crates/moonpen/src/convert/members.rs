//! A table's members as serde reads them, so that a mismatch says which one it is in.

use moonpen_vm::{Table, Value};
use serde::de::{DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::Mismatch;
use super::collections::pairs_of;
use super::deserializer::Reader;

pub(super) struct Items {
    rest: std::vec::IntoIter<Value>,
    taken: usize,
}

impl Items {
    pub fn visit<'de, V: Visitor<'de>>(items: Vec<Value>, visitor: V) -> Result<V::Value, Mismatch> {
        let mut items = Items { rest: items.into_iter(), taken: 0 };
        let read = visitor.visit_seq(&mut items)?;
        match (items.taken, items.rest.len()) {
            (_, 0) => Ok(read),
            (taken, left) => Err(Mismatch::new(format_args!("{taken} items expected, got {}", taken + left))),
        }
    }
}

impl<'de> SeqAccess<'de> for Items {
    type Error = Mismatch;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Mismatch> {
        let Some(item) = self.rest.next() else { return Ok(None) };
        self.taken += 1;
        seed.deserialize(Reader(item)).map(Some).map_err(|why| why.at(format_args!("item {}", self.taken)))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

struct Pairs<I> {
    rest: I,
    current: (Value, Value),
    has_names: bool,
}

/// With `has_names`, the keys name fields or variants, and so are read without a copy.
pub(super) fn map_of<'de>(table: Table, has_names: bool) -> impl MapAccess<'de, Error = Mismatch> {
    Pairs { rest: pairs_of(table), current: Default::default(), has_names }
}

impl<'de, I: Iterator<Item = (Value, Value)>> MapAccess<'de> for Pairs<I> {
    type Error = Mismatch;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Mismatch> {
        let Some(pair) = self.rest.next() else { return Ok(None) };
        self.current = pair;
        match self.current.0.as_str().filter(|_| self.has_names) {
            Some(name) => seed.deserialize(name.into_deserializer()).map(Some),
            None => seed.deserialize(Reader(self.current.0.clone())).map(Some).map_err(|why| why.at("a key")),
        }
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Mismatch> {
        seed.deserialize(Reader(std::mem::take(&mut self.current.1))).map_err(|why| why.at(&self.current.0))
    }

    fn size_hint(&self) -> Option<usize> {
        self.rest.size_hint().1
    }
}
