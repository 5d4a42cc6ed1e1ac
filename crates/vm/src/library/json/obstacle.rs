//! Telling what `json.encode` cannot write, and where it is.

use super::MAX_DEPTH;
use crate::heap::{Space, Value};

/// How many steps at each end of a long path, and how long a key, an error shows.
const SHOWN_STEPS: usize = 8;
const SHOWN_BYTES: usize = 40;

pub(super) enum Obstacle {
    /// The member whose turn it is.
    Value(Value),
    NotUtf8,
    Cycle,
    TooDeep,
    /// The innermost table has a key that is not UTF-8, lacks an item, or has a key that does not belong.
    KeyNotUtf8,
    Hole(i64),
    Key(Value),
}

/// `keys` lead to the member whose turn it is.
#[cold]
pub(super) fn explain(space: &Space, obstacle: Obstacle, keys: &[Value]) -> String {
    let to_table = &keys[..keys.len().saturating_sub(1)];
    let (what, keys) = match obstacle {
        Obstacle::Value(value) => match value.as_float() {
            Some(float) if float.is_nan() => ("NaN".into(), keys),
            Some(_) => ("an infinite number".into(), keys),
            None => (format!("a {}", value.type_of().name()), keys),
        },
        Obstacle::NotUtf8 => ("a string that is not UTF-8".into(), keys),
        Obstacle::Cycle => ("a table that contains itself".into(), keys),
        Obstacle::TooDeep => (format!("tables nested more than {MAX_DEPTH} deep"), keys),
        Obstacle::KeyNotUtf8 => ("a key that is not UTF-8".into(), to_table),
        Obstacle::Hole(index) => (format!("a sparse array (item {index} is nil)"), to_table),
        Obstacle::Key(key) => (table_with(space, key), to_table),
    };
    let path = |keys: &[Value]| keys.iter().map(|&key| indexing(space, key)).collect::<String>();
    if keys.len() <= 2 * SHOWN_STEPS {
        return format!("cannot encode {what} at value{}", path(keys));
    }
    format!(
        "cannot encode {what} at value{} ... {}",
        path(&keys[..SHOWN_STEPS]),
        path(&keys[keys.len() - SHOWN_STEPS..])
    )
}

fn table_with(space: &Space, key: Value) -> String {
    match (key.as_string(), key.as_integer()) {
        (Some(name), _) => format!("an array that also has the key {}", quoted(name.bytes(space))),
        (_, Some(index)) => format!("a sparse or mixed table (it has the key {index})"),
        _ if key.as_float().is_some() => "a table with a float as a key".into(),
        _ => format!("a table with a {} as a key", key.type_of().name()),
    }
}

/// How Lua code would index by a string or an integer.
fn indexing(space: &Space, key: Value) -> String {
    match key.as_string().map(|name| name.bytes(space)) {
        Some(name) if is_identifier(name) => format!(".{}", name.escape_ascii()),
        Some(name) => format!("[{}]", quoted(name)),
        None => format!("[{}]", key.as_integer().unwrap_or_default()),
    }
}

fn is_identifier(name: &[u8]) -> bool {
    name.len() <= SHOWN_BYTES
        && name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A long key is left out, since a cut might fall inside a secret that the host would then not know to redact.
fn quoted(bytes: &[u8]) -> String {
    match bytes.len() {
        ..=SHOWN_BYTES => format!("{:?}", bstr::BStr::new(bytes)),
        length => format!("<{length} bytes>"),
    }
}
