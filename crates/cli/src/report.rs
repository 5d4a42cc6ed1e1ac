//! The report that `--json` prints.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::time::Duration;

use moonpen::{Error, Sandbox, Value};
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::escape::is_active;

#[derive(Serialize)]
struct Report<'a> {
    ok: bool,
    values: Vec<Json<'a>>,
    output: Cow<'a, str>,
    seed: Option<u64>,
    error: Option<ErrorReport<'a>>,
    usage: UsageReport,
}

#[derive(Serialize)]
struct ErrorReport<'a> {
    code: &'a str,
    budget: Option<&'a str>,
    message: &'a str,
    file: Option<&'a str>,
    line: Option<u32>,
    help: Option<&'a str>,
    traceback: &'a [String],
}

#[derive(Serialize)]
struct UsageReport {
    fuel: u64,
    time_ms: f64,
    longest_slice_ms: f64,
    peak_memory: usize,
    host_calls: u64,
}

/// Prints the report of a run, or of one that failed before it had a sandbox.
pub fn print(result: Result<&[Value], &Error>, mut sandbox: Option<&mut Sandbox>) -> io::Result<()> {
    let output = sandbox.as_mut().map(|sandbox| sandbox.take_output()).unwrap_or_default();
    let usage = sandbox.as_ref().map(|sandbox| sandbox.usage()).unwrap_or_default();
    let milliseconds = |time: Duration| time.as_micros() as f64 / 1000.0;
    let report = Report {
        ok: result.is_ok(),
        values: result.unwrap_or_default().iter().map(Json).collect(),
        output: String::from_utf8_lossy(&output),
        seed: sandbox.map(|sandbox| sandbox.seed()),
        error: result.err().map(|error| ErrorReport {
            code: error.code().as_str(),
            budget: error.budget().map(|budget| budget.as_str()),
            message: error.message(),
            file: error.file(),
            line: error.line(),
            help: error.help(),
            traceback: error.traceback(),
        }),
        usage: UsageReport {
            fuel: usage.fuel,
            time_ms: milliseconds(usage.time),
            longest_slice_ms: milliseconds(usage.longest_slice),
            peak_memory: usage.peak_memory,
            host_calls: usage.host_calls,
        },
    };
    let mut out = BufWriter::new(io::stdout().lock());
    report.serialize(&mut serde_json::Serializer::with_formatter(&mut out, Inert))?;
    writeln!(out)?;
    out.flush()
}

/// A returned value, which nests no deeper than [`moonpen::MAX_DEPTH`].
struct Json<'a>(&'a Value);

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Nil | Value::Null => out.serialize_unit(),
            Value::Boolean(truth) => out.serialize_bool(*truth),
            Value::Integer(integer) => out.serialize_i64(*integer),
            Value::Float(float) if float.is_finite() => out.serialize_f64(*float),
            Value::Float(float) if float.is_nan() => out.serialize_str("<nan>"),
            Value::Float(_) => out.collect_str(&format_args!("<{}>", self.0)),
            Value::Table(table) if table.is_array() => out.collect_seq(table.items().iter().map(Json)),
            Value::Table(table) => {
                let items =
                    table.items().iter().zip(1_u64..).map(|(item, key)| (key.to_string(), Json(item)));
                out.collect_map(
                    items.chain(table.entries().iter().map(|(key, value)| (key.to_string(), Json(value)))),
                )
            }
            other => out.collect_str(other),
        }
    }
}

/// Also escapes the characters that JSON allows in a string but a terminal acts on.
struct Inert;

impl Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        let mut start = 0;
        for (at, active) in fragment.char_indices().filter(|&(_, character)| is_active(character)) {
            write!(out, "{}\\u{:04x}", &fragment[start..at], u32::from(active))?;
            start = at + active.len_utf8();
        }
        out.write_all(&fragment.as_bytes()[start..])
    }
}
