//! Reading and writing table entries.

use super::Generator;
use super::code::instruction;
use super::operand::Home;
use crate::instruction::{Instruction, Literal, Op};
use crate::strings::Symbol;
use crate::tree::{ExpressionId, Kind};
use crate::watch::Result;

/// An operand that is in a register already, or is a constant or variable that is read only when it is used.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Held(u8),
    Deferred(ExpressionId),
}

#[derive(Clone, Copy)]
pub(super) enum Key {
    Field(Symbol),
    Item(i32),
    Other(Value),
}

/// A table entry whose object and key have been evaluated.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub object: Value,
    pub key: Key,
}

/// Where an instruction finds the table.
enum Object {
    Register(u8),
    Up(u8),
}

impl Generator<'_, '_> {
    /// Whether the expression is a variable that the assignment at hand changes.
    #[inline]
    pub(super) fn is_target(&self, id: ExpressionId) -> bool {
        matches!(self.tree.kind(id), Kind::Variable(variable) if self.tree.variables[variable].is_target)
    }

    /// Evaluates an entry's object and key. Variables are read at the moments at which C Lua reads them, which a
    /// call that assigns to them could tell.
    #[inline]
    pub(super) fn entry(&mut self, object: ExpressionId, key: ExpressionId, is_store: bool) -> Result<Entry> {
        let home = self.home_of(object).filter(|_| !(is_store && self.is_target(object)));
        let mut object =
            if home.is_some() { Value::Deferred(object) } else { Value::Held(self.push(object)?) };
        let key = self.key(key, is_store)?;
        if matches!(home, Some(Home::UpCell(_))) && !matches!(key, Key::Field(_)) {
            object = Value::Held(self.register(object)?);
        }
        Ok(Entry { object, key })
    }

    #[inline]
    pub(super) fn key(&mut self, key: ExpressionId, is_store: bool) -> Result<Key> {
        match self.inline_key(key, is_store) {
            Some(key) => Ok(key),
            None => Ok(Key::Other(Value::Held(self.push(key)?))),
        }
    }

    #[inline]
    fn inline_key(&self, key: ExpressionId, is_store: bool) -> Option<Key> {
        match self.tree.kind(key) {
            Kind::String(_) => self.short_string(key).map(Key::Field),
            Kind::Integer(_, n) => i32::try_from(n).ok().map(Key::Item),
            Kind::Variable(_) if is_store && self.is_target(key) => None,
            Kind::Variable(variable) => match self.home(variable) {
                Home::Register(register) => Some(Key::Other(Value::Held(register))),
                Home::Cell(_) => Some(Key::Other(Value::Deferred(key))),
                Home::Up(_) | Home::UpCell(_) => None,
            },
            _ => None,
        }
    }

    /// Evaluates a value that is about to be stored. A literal is kept back, as it may fit in the instruction.
    pub(super) fn value(&mut self, id: ExpressionId) -> Result<Value> {
        Ok(if self.literal(id).is_some() { Value::Deferred(id) } else { Value::Held(self.operand(id)?) })
    }

    #[inline]
    pub(super) fn register(&mut self, value: Value) -> Result<u8> {
        match value {
            Value::Held(register) => Ok(register),
            Value::Deferred(id) => self.operand(id),
        }
    }

    #[inline]
    fn object(&mut self, entry: Entry) -> Result<Object> {
        if let Value::Deferred(id) = entry.object
            && let Some(Home::Up(slot)) = self.home_of(id)
            && !matches!(entry.key, Key::Item(_))
        {
            return Ok(Object::Up(slot));
        }
        self.register(entry.object).map(Object::Register)
    }

    pub(super) fn index(
        &mut self,
        id: ExpressionId,
        object: ExpressionId,
        key: ExpressionId,
        to: u8,
    ) -> Result {
        let entry = self.entry(object, key, false)?;
        self.get(id, entry, to)?;
        self.name_operand(0, object);
        Ok(())
    }

    #[inline]
    fn get(&mut self, id: ExpressionId, entry: Entry, to: u8) -> Result {
        let (by_field, by_index, b) = match self.object(entry)? {
            Object::Register(b) => (Op::GetField, Op::GetIndex, b),
            Object::Up(b) => (Op::GetUpField, Op::GetUpIndex, b),
        };
        let get = match entry.key {
            Key::Field(name) => instruction(by_field, to, b, 0).with_y(name),
            Key::Item(n) => instruction(Op::GetItem, to, b, 0).with_y(n as u32),
            Key::Other(key) => instruction(by_index, to, b, self.register(key)?),
        };
        self.emit_for(id, get);
        Ok(())
    }

    /// Stores a value in an entry, and leaves the temporaries for the caller to release.
    pub(super) fn set(&mut self, entry: Entry, value: Value, line: u32) -> Result {
        self.line = line;
        let (by_field, by_index, a, literal) = match (self.object(entry)?, value) {
            (Object::Register(a), Value::Deferred(id)) => (Op::SetField, Op::SetIndex, a, self.literal(id)),
            (Object::Register(a), Value::Held(_)) => (Op::SetField, Op::SetIndex, a, None),
            (Object::Up(a), _) => (Op::SetUpField, Op::SetUpIndex, a, None),
        };
        let set = match entry.key {
            Key::Field(name) => match literal.and_then(|literal| set_field_to_literal(a, literal)) {
                Some(set) => set.with_y(name),
                None => instruction(by_field, a, self.register(value)?, 0).with_y(name),
            },
            Key::Item(n) => instruction(Op::SetItem, a, self.register(value)?, 0).with_y(n as u32),
            Key::Other(key) => match (self.register(key)?, literal) {
                (b, Some(literal)) => instruction(Op::SetIndexK, a, b, 0).with_constant(literal),
                (b, None) => instruction(by_index, a, b, self.register(value)?),
            },
        };
        self.emit(set);
        Ok(())
    }
}

fn set_field_to_literal(table: u8, (kind, bits): (Literal, u64)) -> Option<Instruction> {
    let small = i16::try_from(bits as i64).ok().filter(|_| kind != Literal::Float)?;
    Some(instruction(Op::SetFieldK, table, kind as u8, 0).with_x(u32::from(small as u16) << 16))
}
