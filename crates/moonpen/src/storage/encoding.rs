//! Values as format 1 stores them. `docs/capabilities.md` gives the layout, which every later release must read.

use moonpen_vm::{MAX_DEPTH, Table, Value};

const FALSE: u8 = 0;
const TRUE: u8 = 1;
const INTEGER: u8 = 2;
const FLOAT: u8 = 3;
const STRING: u8 = 4;
const NULL: u8 = 5;
const TABLE: u8 = 6;
const ARRAY: u8 = 7;
const NIL: u8 = 8;

/// Why a value cannot be stored.
pub enum Unfit {
    TooLarge,
    TooDeep,
    NotData,
}

/// Gives up soon after `most` bytes, since tables that share their parts can stand for any amount.
pub fn encode(value: &Value, most: usize) -> Result<Vec<u8>, Unfit> {
    let mut bytes = Vec::new();
    put_value(&mut bytes, value, most.min(u32::MAX as usize), 0)?;
    Ok(bytes)
}

fn put_value(out: &mut Vec<u8>, value: &Value, most: usize, depth: usize) -> Result<(), Unfit> {
    if out.len() + value.as_bytes().map_or(0, <[u8]>::len) > most {
        return Err(Unfit::TooLarge);
    }
    match value {
        Value::Nil => out.push(NIL),
        Value::Null => out.push(NULL),
        &Value::Boolean(truth) => out.push(if truth { TRUE } else { FALSE }),
        Value::Integer(integer) => out.extend([INTEGER].into_iter().chain(integer.to_le_bytes())),
        Value::Float(float) => out.extend([FLOAT].into_iter().chain(float.to_le_bytes())),
        Value::String(bytes) => {
            out.push(STRING);
            put_bytes(out, bytes);
        }
        Value::Table(_) if depth == MAX_DEPTH => return Err(Unfit::TooDeep),
        Value::Table(table) => {
            out.push(if table.is_array() { ARRAY } else { TABLE });
            put_count(out, table.items().len());
            put_count(out, table.entries().len());
            let entries = table.entries().iter().flat_map(|(key, value)| [key, value]);
            for part in table.items().iter().chain(entries) {
                put_value(out, part, most, depth + 1)?;
            }
        }
        _ => return Err(Unfit::NotData),
    }
    Ok(())
}

fn put_count(out: &mut Vec<u8>, count: usize) {
    out.extend((count as u32).to_le_bytes());
}

pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len());
    out.extend_from_slice(bytes);
}

/// `None` means that the bytes are not those of one value.
pub fn decode(mut bytes: &[u8]) -> Option<Value> {
    take_value(&mut bytes, 0).filter(|_| bytes.is_empty())
}

fn take_value(input: &mut &[u8], depth: usize) -> Option<Value> {
    Some(match *input.split_off_first()? {
        NIL => Value::Nil,
        NULL => Value::Null,
        FALSE => false.into(),
        TRUE => true.into(),
        INTEGER => i64::from_le_bytes(take(input)?).into(),
        FLOAT => f64::from_le_bytes(take(input)?).into(),
        STRING => take_count(input).and_then(|len| input.split_off(..len))?.into(),
        tag @ (TABLE | ARRAY) if depth < MAX_DEPTH => {
            let (item_count, entry_count) = (take_count(input)?, take_count(input)?);
            let mut items = Vec::new();
            for _ in 0..item_count {
                items.push(take_value(input, depth + 1)?);
            }
            let mut table = if tag == TABLE && items.is_empty() { Table::new() } else { Table::array(items) };
            for _ in 0..entry_count {
                table = table.with(take_value(input, depth + 1)?, take_value(input, depth + 1)?);
            }
            table.into()
        }
        _ => return None,
    })
}

fn take_count(input: &mut &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(take(input)?) as usize)
}

fn take<const N: usize>(input: &mut &[u8]) -> Option<[u8; N]> {
    input.split_off(..N)?.try_into().ok()
}
