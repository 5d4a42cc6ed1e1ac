//! One line of the record.

use serde::Serialize;

use super::summary::Summary;
use crate::code::{Budget, ErrorCode};
use crate::hash::Hash;
use crate::inert;

/// What a [`Record`] tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RecordKind {
    /// The host began a call into the sandbox.
    Start,
    /// The script read a field of the host's.
    Get,
    /// The script wrote a field of the host's.
    Set,
    /// The script called a function of the host's.
    Call,
    /// That function returned or failed.
    Result,
    /// A rule decided for a value.
    Rule,
    /// The gate refused something.
    Denial,
    /// Records were left out for want of room.
    Dropped,
    /// The host's call ended.
    End,
}

/// One thing that happened between a script and its host. It is redacted and of bounded size.
///
/// It displays as one line of text, and [`Record::to_json`] gives one line of JSON. Nothing that a script chooses can
/// break either line or act on a terminal. The fields themselves are not escaped.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// sandbox.run("pcall(os.execute, 'ls')")?;
/// let record = &sandbox.take_activity()[0];
/// assert_eq!((record.event, record.name.as_deref()), (moonpen::RecordKind::Denial, Some("os.execute")));
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Record {
    /// Its place among the sandbox's records, from 1.
    pub number: u64,
    /// What happened.
    pub event: RecordKind,
    /// The chunk that was running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line that was running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The function that was called or refused, or the field that was read or written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What that field belongs to, unless it is a global.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<Summary>,
    /// The field's key, if it is not a string.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Summary>,
    /// The capability that the function needs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability: Option<String>,
    /// The scope that was asked for, such as a file's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// The rule that decided.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<u64>,
    /// What it decided, such as `block`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    /// The arguments, the results, or the value that was read, written or ruled on. At most the first 16.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Summary>,
    /// How many values or records were left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<u64>,
    /// How many of the records that were left out were denials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_denials: Option<u64>,
    /// The code of the failure or the denial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<ErrorCode>,
    /// The budget that ran out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<Budget>,
    /// Why it was denied. A failure has its message only if values were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The hash of the script or pack that the host ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<Hash>,
}

impl Record {
    pub(super) fn new(event: RecordKind) -> Record {
        Record {
            number: 0,
            event,
            file: None,
            line: None,
            name: None,
            target: None,
            key: None,
            capability: None,
            scope: None,
            rule: None,
            action: None,
            values: Vec::new(),
            dropped: None,
            dropped_denials: None,
            code: None,
            budget: None,
            message: None,
            hash: None,
        }
    }

    /// One line of JSON Lines, without its line end.
    pub fn to_json(&self) -> String {
        inert::json(self)
    }
}
