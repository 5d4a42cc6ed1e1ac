//! What the database holds, and the transactions on it.

use moonpen_vm::{MAX_DEPTH, Value};
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition, TableError, WriteTransaction};

use super::encoding::{Unfit, decode, encode};
use super::owner::Owner;
use crate::code::{Budget, ErrorCode};
use crate::error::Error;
use crate::limits::size;

pub const FORMAT: u64 = 1;

const ABOUT: TableDefinition<&str, u64> = TableDefinition::new("moonpen");
/// The key is the owner's prefix and then the script's key.
const VALUES: TableDefinition<&[u8], &[u8]> = TableDefinition::new("values");
/// How much of its quota each owner has used.
const USAGE: TableDefinition<&[u8], u64> = TableDefinition::new("usage");

/// What an entry counts as besides its key and value, so that small ones cannot take much more of the disk.
const ENTRY_BYTES: u64 = 64;

/// One `set`.
pub struct Change {
    pub owner: Owner,
    pub key: Vec<u8>,
    pub value: Value,
    pub quota: u64,
}

/// With one phase, redb takes damage to the last commit for a crash during it, and silently goes back by one.
fn begin_write(database: &Database) -> Result<WriteTransaction, redb::Error> {
    let mut transaction = database.begin_write()?;
    transaction.set_two_phase_commit(true);
    Ok(transaction)
}

pub fn create(database: &Database) -> Result<(), redb::Error> {
    let transaction = begin_write(database)?;
    transaction.open_table(ABOUT)?.insert("format", FORMAT)?;
    transaction.open_table(VALUES)?;
    transaction.open_table(USAGE)?;
    Ok(transaction.commit()?)
}

/// The format that the database says it has, unless it is another program's.
pub fn format(database: &Database) -> Result<Option<u64>, redb::Error> {
    match database.begin_read()?.open_table(ABOUT) {
        Ok(about) => Ok(about.get("format")?.map(|format| format.value())),
        Err(TableError::Storage(error)) => Err(error.into()),
        Err(_) => Ok(None),
    }
}

pub fn get(database: &Database, place: &[u8]) -> Result<Value, redb::Error> {
    let values = database.begin_read()?.open_table(VALUES)?;
    let Some(bytes) = values.get(place)? else { return Ok(Value::Nil) };
    decode(bytes.value()).ok_or_else(|| redb::Error::Corrupted("a value cannot be decoded".into()))
}

pub fn keys(database: &Database, owner: &Owner) -> Result<Vec<Vec<u8>>, redb::Error> {
    let values = database.begin_read()?.open_table(VALUES)?;
    let mut keys = Vec::new();
    for entry in values.range(owner.prefix()..)? {
        let (place, _) = entry?;
        let Some(key) = place.value().strip_prefix(owner.prefix()) else { break };
        keys.push(key.to_vec());
    }
    Ok(keys)
}

/// Makes the changes in one commit. One that is refused does not hold back the others.
pub fn apply<'a>(
    database: &Database,
    changes: impl Iterator<Item = &'a Change>,
) -> Result<Vec<Result<(), Error>>, redb::Error> {
    let transaction = begin_write(database)?;
    let (mut values, mut usage) = (transaction.open_table(VALUES)?, transaction.open_table(USAGE)?);
    let mut verdicts = Vec::new();
    for change in changes {
        let (owner, place) = (change.owner.prefix(), change.owner.place_of(&change.key));
        let cost = |value: &[u8]| ENTRY_BYTES + (change.key.len() + value.len()) as u64;
        let used = usage.get(owner)?.map_or(0, |used| used.value());
        let by_others = used.saturating_sub(values.get(&*place)?.map_or(0, |old| cost(old.value())));
        // An owner that is over a lowered quota may still shrink.
        let room = change.quota.max(used) - by_others;
        let added = match encoded(&change.value, room, cost) {
            Ok(Some(bytes)) => values.insert(&*place, &*bytes).map(|_| cost(&bytes))?,
            Ok(None) => values.remove(&*place).map(|_| 0)?,
            Err(unfit) => {
                verdicts.push(Err(refusal(unfit, change.quota)));
                continue;
            }
        };
        match by_others + added {
            0 => usage.remove(owner)?,
            used => usage.insert(owner, used)?,
        };
        verdicts.push(Ok(()));
    }
    drop((values, usage));
    if verdicts.iter().any(Result::is_ok) {
        transaction.commit()?;
    }
    Ok(verdicts)
}

fn encoded(value: &Value, room: u64, cost: impl Fn(&[u8]) -> u64) -> Result<Option<Vec<u8>>, Unfit> {
    if matches!(value, Value::Nil) {
        return Ok(None);
    }
    let bytes = encode(value, room.try_into().unwrap_or(usize::MAX))?;
    if cost(&bytes) > room { Err(Unfit::TooLarge) } else { Ok(Some(bytes)) }
}

fn refusal(unfit: Unfit, quota: u64) -> Error {
    let reason = match unfit {
        Unfit::NotData => "a function, coroutine, userdata or table that contains itself".into(),
        Unfit::TooDeep => format!("tables nested more than {MAX_DEPTH} deep"),
        Unfit::TooLarge => {
            let message = format!("exceeded the storage budget of {}", size(quota as usize));
            let help =
                "remove keys with `storage.set(key, nil)`, or raise `Storage::with_quota` in the library";
            return Error::exceeded(Budget::Storage, message).with_help(|| Some(help.into()));
        }
    };
    Error::new(ErrorCode::InvalidArgument, format!("cannot store {reason}"))
}
