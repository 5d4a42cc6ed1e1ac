//! Replies that fit in a model's context.

use std::borrow::Cow;

use moonpen::{CheckReport, Hash, Repair, Value};
use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;

use super::excerpt::{excerpt, weight};
use crate::check::Verdict;
use crate::report::{Json, UsageReport};

/// The JSON parsers of clients give up at a depth of 128 or little more.
const MOST_DEPTH: usize = 64;
/// Enough for all of a reply but its values, output and repair payload.
const FRAME_BYTES: usize = 1024;
const CUT: &str = "The result is too large or too deep to be given whole. Return or print a part of it.";

pub struct Outcome {
    pub result: Result<Vec<Value>, Repair>,
    pub output: Vec<u8>,
    pub session: Option<SessionState>,
    pub usage: Option<UsageReport>,
    pub hash: Option<Hash>,
}

#[derive(Serialize)]
pub struct SessionState {
    /// This call began it, so it had no globals from before.
    pub new: bool,
    pub open: bool,
}

#[derive(Serialize)]
struct Reply<'a> {
    ok: bool,
    /// Null if they do not fit, so that a part cannot be taken for the whole.
    values: Option<&'a [Json<'a>]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    values_excerpt: Option<Cow<'a, str>>,
    output: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    truncated: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Repair>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<SessionState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<UsageReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hash: Option<Hash>,
}

/// Values and output each get half of the room, and what the other leaves.
pub fn of_run(
    Outcome { result, output, session, usage, hash }: Outcome,
    most_bytes: usize,
) -> CallToolResult {
    let result = result.map_err(|repair| shortened(repair, most_bytes - FRAME_BYTES));
    let (values, output) = (result.as_deref().unwrap_or_default(), String::from_utf8_lossy(&output));
    let json: Vec<_> = values.iter().map(Json).collect();
    let mut reply = Reply {
        ok: result.is_ok(),
        values: None,
        values_excerpt: Some("".into()),
        output: "".into(),
        truncated: Some(CUT),
        error: result.as_ref().err(),
        session,
        // A repair payload has them already.
        usage: usage.filter(|_| result.is_ok()),
        hash: hash.filter(|_| result.is_ok()),
    };
    let room = most_bytes.saturating_sub(text_of(&reply).len());
    let (values_text, values_room) = (text_of(&json), room - weight(&output, room / 2));
    let used = if values.is_empty()
        || values_text.len() <= values_room && values.iter().all(|value| is_within(value, MOST_DEPTH))
    {
        (reply.values, reply.values_excerpt) = (Some(&json[..]), None);
        values_text.len()
    } else {
        weight(reply.values_excerpt.insert(excerpt(&values_text, values_room)), values_room)
    };
    reply.output = excerpt(&output, room.saturating_sub(used));
    reply.truncated.take_if(|_| reply.values.is_some() && reply.output == output);
    answer(&reply, result.is_err())
}

/// A payload is bounded, but JSON takes six bytes for a control character.
fn shortened(mut repair: Repair, most_bytes: usize) -> Repair {
    if text_of(&repair).len() > most_bytes {
        repair.source.retain(|line| Some(line.number) == repair.line);
        (repair.traceback, repair.api) = Default::default();
    }
    repair
}

/// A check that finds mistakes has done its job, so it is no error of the tool.
pub fn of_check(mut report: CheckReport, most_bytes: usize) -> CallToolResult {
    loop {
        let verdict = Verdict { ok: report.is_ok(), report: &report, provenance: None };
        if report.findings.is_empty() || text_of(&verdict).len() <= most_bytes {
            return answer(&verdict, false);
        }
        report.findings.pop();
        report.omitted += 1;
    }
}

/// Clients show a model either the text or the structure. Only the text keeps the order of keys.
fn answer(reply: &impl Serialize, is_error: bool) -> CallToolResult {
    let mut result = CallToolResult::success(vec![ContentBlock::text(text_of(reply))]);
    (result.structured_content, result.is_error) = (serde_json::to_value(reply).ok(), Some(is_error));
    result
}

fn text_of(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all keys are strings")
}

fn is_within(value: &Value, depth: usize) -> bool {
    let Value::Table(table) = value else { return true };
    let mut inside = table.items().iter().chain(table.entries().iter().map(|(_, value)| value));
    depth > 0 && inside.all(|value| is_within(value, depth - 1))
}
