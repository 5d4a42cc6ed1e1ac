//! What a script does to a view of a host's shared table.

use std::mem;

use moonpen_vm::{Access, Engine, HostValue, Reply, Value};

use super::access::denied;
use super::identity::Identity;
use super::outer::Outer;
use super::screen::is_writable;
use super::shared_table::{SharedTable, TABLE_BYTES, flat_bytes};
use super::traversal::Traversal;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::inert::Brief;

/// The most values in a table that a script stores in a shared one, which is done in one step.
const MOST_STORED: usize = 10_000;

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::RuntimeError, message)
}

#[cold]
pub(super) fn read_only(engine: &mut Engine, key: Option<&Value>) -> Error {
    let key = key.unwrap_or(&Value::Nil);
    let name = if key.as_table().is_some() { "<table>".into() } else { Brief(key).to_string() };
    denied(
        engine,
        &name,
        Error::new(ErrorCode::AccessDenied, format!("cannot set '{name}': the table is read-only")),
    )
}

pub(super) fn answer(
    engine: &mut Engine,
    view: &HostValue,
    access: Access,
    values: &mut Vec<Value>,
) -> Result<Reply, Error> {
    let table = SharedTable(view.clone());
    let key = values.first_mut().map(mem::take).unwrap_or_default();
    let result = match access {
        Access::Get => table.get(key),
        Access::Length => (table.length() as i64).into(),
        Access::Pairs => Traversal::of_table(table),
        Access::Next => return next(engine, &table, &key, values),
        Access::Set => {
            let value = values.get_mut(1).map(mem::take).unwrap_or_default();
            store(engine, &table, key, value)?;
            Value::Nil
        }
        _ => return Err(failure(format!("attempt to use '{}' on a table value", access.metamethod()))),
    };
    values.clear();
    values.push(result);
    Ok(Reply::Return)
}

pub(super) fn next(
    engine: &mut Engine,
    table: &SharedTable,
    key: &Value,
    values: &mut Vec<Value>,
) -> Result<Reply, Error> {
    let (pair, passed) = table.contents().read().next(key).ok_or_else(|| failure("invalid key to 'next'"))?;
    engine.charge(4 + passed as u64);
    values.clear();
    values.extend(pair);
    Ok(Reply::Pair)
}

/// What the script adds counts as its memory until it takes it out again.
fn store(engine: &mut Engine, table: &SharedTable, key: Value, value: Value) -> Result<(), Error> {
    if !is_writable(engine, &table.clone().into(), &[]).map_err(|open| open.into_error(engine))? {
        return Err(read_only(engine, Some(&key)));
    } else if key.as_table().is_none() && Identity::of(&key).is_none() {
        return Err(failure(if key == Value::Nil { "table index is nil" } else { "table index is NaN" }));
    }
    check(engine, table, &key).and(check(engine, table, &value))?;
    engine.with_ledger(|ledger| table.store(key, value, Some(ledger))).map(drop)
}

/// Charges for storing a value, and refuses one that could keep `table` in memory for ever.
fn check(engine: &mut Engine, table: &SharedTable, value: &Value) -> Result<(), Error> {
    let (mut pending, mut shared, mut bytes) = (vec![value], Vec::new(), 0);
    let circle = || Error::new(ErrorCode::InvalidArgument, "a shared table cannot be made to hold itself");
    for count in 0.. {
        let Some(value) = pending.pop() else { break };
        bytes += flat_bytes(value);
        match value {
            Value::Table(inner)
                if count + pending.len() + inner.items().len() + 2 * inner.entries().len() > MOST_STORED =>
            {
                let message =
                    format!("cannot store more than {MOST_STORED} values in a shared table at once");
                return Err(Error::new(ErrorCode::InvalidArgument, message));
            }
            Value::Table(inner) => {
                bytes += TABLE_BYTES;
                pending.extend(
                    inner.items().iter().chain(inner.entries().iter().flat_map(|(key, value)| [key, value])),
                );
            }
            Value::Cycle(_) => return Err(circle()),
            Value::Host(host) => match Outer::of(host) {
                Outer::Shared(_) | Outer::Object(_) | Outer::Function(_) => shared.push(value.clone()),
                _ => {
                    let message =
                        "a shared table cannot hold a view's iterator, or anything of another sandbox's";
                    return Err(Error::new(ErrorCode::InvalidArgument, message));
                }
            },
            _ => {}
        }
    }
    engine.charge(bytes as u64 / 4);
    let own = Value::from(table.clone());
    let mut leads_back = |start: Vec<Value>| {
        SharedTable::reachable(start).any(|value| {
            engine.charge(
                16 + SharedTable::of(&value)
                    .map_or(0, |table| table.contents().read().values().count() as u64),
            );
            value == own
        })
    };
    // A circle that the host has made is the host's to break.
    if leads_back(shared) && !leads_back(table.pairs().into_iter().flat_map(<[Value; 2]>::from).collect()) {
        return Err(circle());
    }
    Ok(())
}
