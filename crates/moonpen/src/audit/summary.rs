//! What a record tells of a value.

use moonpen_vm::{Table, Value};
use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::redaction::{HIDDEN, Redactor};

/// The most bytes that are shown of one string.
pub(super) const LONGEST_TEXT: usize = 200;

/// The most keys and values that one record shows, those inside tables included.
const MOST_PARTS: usize = 32;

/// What a [`Record`](super::Record) tells of one value.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Its Lua type.
    pub kind: &'static str,
    /// A string's bytes, or a table's items and entries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<usize>,
    /// For a function, an object or a view: a number that stands for it in all of the sandbox's records.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<u64>,
    /// The host's name for it, or for its class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The number of the earlier record in which it first appeared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_seen: Option<u64>,
    /// The value itself, if values were asked for: redacted, and with `...` for what does not fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
}

impl Summary {
    /// The kind and the size alone.
    pub(super) fn outline(value: &Value) -> Summary {
        let size = match value {
            Value::String(bytes) => Some(bytes.len()),
            Value::Table(table) => Some(table.items().len() + table.entries().len()),
            _ => None,
        };
        Summary { kind: value.type_name(), size, ..Summary::default() }
    }
}

/// Makes redacted copies of the values of one record, until its room is used up.
pub(super) struct Copier<'a> {
    redactor: &'a Redactor,
    room: usize,
}

impl<'a> Copier<'a> {
    pub fn new(redactor: &'a Redactor) -> Copier<'a> {
        Copier { redactor, room: MOST_PARTS }
    }

    /// Each level of nesting takes room, which bounds the recursion.
    pub fn copy(&mut self, value: &Value, is_private: bool) -> Json {
        let Some(room) = self.room.checked_sub(1) else { return "...".into() };
        self.room = room;
        match value {
            _ if is_private => HIDDEN.into(),
            Value::Nil | Value::Null => Json::Null,
            Value::Boolean(truth) => (*truth).into(),
            Value::Integer(integer) if self.is_harmless(value) => (*integer).into(),
            Value::Float(float) if float.is_finite() && self.is_harmless(value) => (*float).into(),
            Value::Integer(_) | Value::Float(_) => {
                self.redactor.excerpt(value.to_string(), LONGEST_TEXT).into()
            }
            Value::String(bytes) => self.redactor.excerpt(bytes, LONGEST_TEXT).into(),
            Value::Table(table) => self.copy_table(table),
            _ => format!("<{}>", value.type_name()).into(),
        }
    }

    fn is_harmless(&self, number: &Value) -> bool {
        self.redactor.spans(number.to_string().as_bytes()).is_empty()
    }

    fn copy_table(&mut self, table: &Table) -> Json {
        let mut items = Vec::new();
        for item in table.items() {
            let is_last = self.room == 0;
            items.push(self.copy(item, false));
            if is_last {
                break;
            }
        }
        if table.is_array() {
            return items.into();
        }
        let mut fields: Map<_, _> = (1_u32..).map(|index| index.to_string()).zip(items).collect();
        for (key, value) in table.entries() {
            let is_last = self.room == 0;
            let mut name = match self.copy(key, false) {
                Json::String(name) => name,
                other => other.to_string(),
            };
            // Keys that differ may look alike once they are redacted.
            while fields.contains_key(&name) {
                name.push('\'');
            }
            fields.insert(name, self.copy(value, self.redactor.is_private_key(key)));
            if is_last {
                break;
            }
        }
        fields.into()
    }
}
