//! Table constructors.

use super::Generator;
use super::code::instruction;
use super::index::{Entry, Value};
use crate::instruction::{Literal, MAX_RECORD_FIELDS, OPEN, Op};
use crate::program::RecordField;
use crate::tree::{ExpressionId, Kind, List};
use crate::watch::Result;

/// How many list items are stored at once. When an item and a `[n] =` field collide, the later store wins, so
/// this is the number that C Lua uses.
const BATCH: u8 = 50;

/// A table under construction.
struct Construction {
    table: u8,
    /// For a record, the number of its next field.
    next_field: Option<u32>,
    stored_items: u32,
    /// The fields that are left to evaluate.
    fields: List,
}

impl Generator<'_, '_> {
    pub(super) fn table(&mut self, id: ExpressionId, destination: u8) -> Result {
        let Some(mut construction) = self.begin_table(id, destination)? else { return Ok(()) };
        while let Some(field) = construction.fields {
            construction.fields = self.tree.next(field);
            match self.tree.kind(field) {
                Kind::Pair { key, value } => match &mut construction.next_field {
                    Some(number) => self.record_field(construction.table, number, value),
                    None => self.pair(construction.table, field, key, value),
                },
                _ => self.item(&mut construction, field),
            }?;
        }
        self.end_table(&mut construction, destination);
        Ok(())
    }

    /// Makes the table. If that leaves nothing to store, it is made in its destination.
    fn begin_table(&mut self, id: ExpressionId, destination: u8) -> Result<Option<Construction>> {
        let Kind::Table { fields, items, pairs } = self.tree.kind(id) else {
            unreachable!("only constructors are compiled as tables");
        };
        let record =
            if (1..=MAX_RECORD_FIELDS as u32).contains(&pairs) { self.record(fields)? } else { None };
        let (op, y, is_complete) = match record {
            Some((record, is_complete)) => (Op::NewRecord, record, is_complete),
            None => (Op::NewTable, pairs, fields.is_none()),
        };
        let table = if is_complete { destination } else { self.free };
        self.emit_for(id, instruction(op, table, 0, 0).with_x(items).with_y(y));
        if is_complete {
            return Ok(None);
        }
        self.reserve(1)?;
        Ok(Some(Construction { table, next_field: record.map(|_| 0), stored_items: 0, fields }))
    }

    /// Adds a record for these fields if their keys allow it, and tells whether it holds all the values too.
    fn record(&mut self, mut fields: List) -> Result<Option<(u32, bool)>> {
        let start = self.output.record_fields.len();
        let mut is_complete = true;
        while let Some(field) = fields {
            self.step()?;
            fields = self.tree.next(field);
            let Kind::Pair { key, value } = self.tree.kind(field) else {
                is_complete = false;
                continue;
            };
            let earlier = &self.output.record_fields[start..];
            let Some(name) =
                self.short_string(key).filter(|&name| earlier.iter().all(|field| field.name != name))
            else {
                self.output.record_fields.truncate(start);
                return Ok(None);
            };
            let literal = self.literal(value);
            is_complete &= literal.is_some();
            let (kind, bits) = literal.unwrap_or((Literal::Nil, 0));
            self.output.record_fields.push(RecordField { name, kind, bits });
        }
        self.output.records.push(start as u32..self.output.record_fields.len() as u32);
        Ok(Some((self.output.records.len() as u32 - 1, is_complete)))
    }

    fn record_field(&mut self, table: u8, number: &mut u32, value: ExpressionId) -> Result {
        if self.literal(value).is_none() {
            let free = self.free;
            let value = self.operand(value)?;
            self.emit(instruction(Op::InitField, table, value, 0).with_x(*number));
            self.free = free;
        }
        *number += 1;
        Ok(())
    }

    fn pair(&mut self, table: u8, field: ExpressionId, key: ExpressionId, value: ExpressionId) -> Result {
        self.step()?;
        let free = self.free;
        let entry = Entry { object: Value::Held(table), key: self.key(key, false)? };
        let value = self.value(value)?;
        self.set(entry, value, self.tree.expressions[field].line)?;
        self.free = free;
        Ok(())
    }

    fn item(&mut self, construction: &mut Construction, item: ExpressionId) -> Result {
        if construction.fields.is_none() && self.tree.kind(item).spreads() {
            self.spread(item, OPEN)?;
            self.store_items(construction, OPEN);
        } else if self.push(item)? - construction.table == BATCH {
            self.store_items(construction, BATCH);
        }
        Ok(())
    }

    fn store_items(&mut self, construction: &mut Construction, count: u8) {
        let table = construction.table;
        self.emit(instruction(Op::SetList, table, table + 1, count).with_y(construction.stored_items));
        construction.stored_items += u32::from(count);
        (self.free, self.is_open) = (table + 1, false);
    }

    fn end_table(&mut self, construction: &mut Construction, destination: u8) {
        let waiting = self.free - construction.table - 1;
        if waiting > 0 {
            self.store_items(construction, waiting);
        }
        if destination != construction.table {
            self.emit(instruction(Op::Move, destination, construction.table, 0));
        }
    }
}
