//! The report that `--json` prints.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::Duration;

use moonpen::{Error, Provenance, Redactor, Repair, Usage, Value};
use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use crate::diagnostic;
use crate::escape::is_active;
use crate::failure::Failure;

#[derive(Default, Serialize)]
pub struct Report<'a> {
    pub ok: bool,
    pub values: Vec<Json<'a>>,
    pub output: Cow<'a, str>,
    pub seed: Option<u64>,
    pub error: Option<ErrorReport<'a>>,
    pub usage: UsageReport,
    pub provenance: Option<&'a Provenance>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<Repair>,
}

#[derive(Serialize)]
pub struct ErrorReport<'a> {
    code: &'a str,
    budget: Option<&'a str>,
    message: Cow<'a, str>,
    file: Option<Cow<'a, str>>,
    line: Option<u32>,
    help: Option<Cow<'a, str>>,
    traceback: Vec<Cow<'a, str>>,
}

#[derive(Default, Serialize)]
pub struct UsageReport {
    fuel: u64,
    time_ms: f64,
    longest_slice_ms: f64,
    peak_memory: usize,
    host_calls: u64,
    actions: u64,
}

impl<'a> ErrorReport<'a> {
    pub fn new(error: &'a Error, redactor: Option<&Redactor>) -> ErrorReport<'a> {
        let text = |text: &'a str| redactor.map_or(text.into(), |redactor| redactor.redact(text));
        ErrorReport {
            code: error.code().as_str(),
            budget: error.budget().map(|budget| budget.as_str()),
            message: text(error.message()),
            file: error.file().map(text),
            line: error.line(),
            help: error.help().map(text),
            traceback: error.traceback().iter().map(|line| text(line)).collect(),
        }
    }
}

impl From<Usage> for UsageReport {
    fn from(usage: Usage) -> UsageReport {
        let milliseconds = |time: Duration| time.as_micros() as f64 / 1000.0;
        UsageReport {
            fuel: usage.fuel,
            time_ms: milliseconds(usage.time),
            longest_slice_ms: milliseconds(usage.longest_slice),
            peak_memory: usage.peak_memory,
            host_calls: usage.host_calls,
            actions: usage.actions,
        }
    }
}

/// Prints one line of JSON, and gives `status` unless that fails.
pub fn print(report: &impl Serialize, status: ExitCode) -> ExitCode {
    write(report).err().and_then(|error| diagnostic::unwritable(&error)).unwrap_or(status)
}

/// Tells of a failure that came before there was anything to run, and gives its status.
pub fn refuse(error: Error, as_json: bool) -> ExitCode {
    let failure = Failure::of_setup(error);
    let report = || Report { error: Some(ErrorReport::new(&failure.error, None)), ..Report::default() };
    if as_json && write(&report()).is_ok() { failure.exit_code() } else { diagnostic::refuse(&failure) }
}

fn write(report: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    report.serialize(&mut serde_json::Serializer::with_formatter(&mut out, Inert))?;
    writeln!(out)?;
    out.flush()
}

/// A returned value, which nests no deeper than [`moonpen::MAX_DEPTH`].
pub struct Json<'a>(pub &'a Value);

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
