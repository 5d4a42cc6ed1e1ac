//! What the model that wrote a script needs in order to put it right.

mod api;
mod listing;
mod notation;

use serde::Serialize;

pub(crate) use self::api::relevant_api;
pub use self::listing::ListedLine;
use self::listing::Listing;
use crate::audit::Telemetry;
use crate::code::{Budget, ErrorCode};
use crate::error::Error;
use crate::hash::Hash;
use crate::inert;
use crate::redaction::Redactor;

const LONGEST_MESSAGE: usize = 1000;
const LONGEST_LINE: usize = 200;
const MOST_CALLS: usize = 10;

/// A failure, redacted and bounded, ready to hand to the model that wrote the script.
///
/// It displays as text for a prompt, and serializes for a tool's result. Its texts add up to less than 12 KiB.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// let error = sandbox.run("local password = 'opensesame'\nreturn string.fromat(password)").unwrap_err();
/// let text = sandbox.repair(&error).to_string();
/// assert!(text.contains("did you mean `string.format`?") && !text.contains("opensesame"));
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// What kind of error it is.
    pub code: ErrorCode,
    /// Which budget ran out.
    pub budget: Option<Budget>,
    /// What went wrong.
    pub message: String,
    /// What would likely put it right.
    pub help: Option<String>,
    /// The chunk in which it arose.
    pub file: Option<String>,
    /// The line at which it arose.
    pub line: Option<u32>,
    /// That line, and up to five on each side.
    pub source: Vec<ListedLine>,
    /// The innermost ten calls that were in progress.
    pub traceback: Vec<String>,
    /// The signatures of the host's functions that those lines and the message name, the likeliest first.
    pub api: Vec<String>,
    /// What the call used, unless it failed before there was a sandbox.
    pub usage: Option<Telemetry>,
    /// The hash of the script or pack that the host ran.
    pub hash: Option<Hash>,
}

impl Repair {
    /// The payload for an error that arose outside a sandbox, as in compiling. Otherwise use
    /// [`Sandbox::repair`](crate::Sandbox::repair), which knows the API, the usage and the sandbox's secrets.
    pub fn new(error: &Error, redactor: &Redactor) -> Repair {
        let Listing { lines, redactor } = Listing::new(error.location(), redactor);
        let calls = error.traceback().iter().take(MOST_CALLS);
        Repair {
            code: error.code(),
            budget: error.budget(),
            message: redactor.excerpt(error.message(), LONGEST_MESSAGE),
            help: error.help().map(|help| redactor.excerpt(help, LONGEST_MESSAGE)),
            file: error.file().map(|file| redactor.excerpt(file, LONGEST_LINE)),
            line: error.line(),
            source: lines,
            traceback: calls.map(|call| redactor.excerpt(call, LONGEST_LINE)).collect(),
            api: Vec::new(),
            usage: None,
            hash: None,
        }
    }

    /// One line of JSON that is safe to print on a terminal.
    pub fn to_json(&self) -> String {
        inert::json(self)
    }
}
