//! Doing the work of one call.

use std::time::Instant;

use moonpen::{Bundle, Canceller, Error, ErrorCode, FindingKind, Redactor, Repair, Sandbox, Source};
use rmcp::model::CallToolResult;

use super::reply::{self, Outcome, SessionState};
use super::sessions::Resting;
use super::tools::{CheckArguments, RunArguments};
use crate::failure::invalid;
use crate::setup::SandboxOptions;

const CHUNK_NAME: &str = "=code";

pub struct Workshop {
    pub options: SandboxOptions,
    pub reply_bytes: usize,
    /// The signatures of the functions that are not Lua's own.
    pub api: String,
    /// Made at the start, so that a bad grant stops the server and not each call. It keeps a storage file open.
    _first: std::sync::Mutex<Sandbox>,
}

impl Workshop {
    pub fn new(options: SandboxOptions, reply_bytes: usize) -> Result<Workshop, Error> {
        if options.reach.allows("stdin") {
            return Err(invalid("standard input carries the protocol, so it cannot be granted"));
        }
        let first = options.builder(&options.reach.allow)?.build();
        Ok(Workshop { options, reply_bytes, api: first.api_text(), _first: first.into() })
    }

    pub fn can_write(&self) -> bool {
        self.options.reach.allows("fs.write") || self.options.reach.allows("storage")
    }

    /// Runs in the sandbox that is `resting`, or else in a new one, and leaves it there if the session goes on.
    pub fn run(
        &self,
        arguments: RunArguments,
        input: Option<Vec<u8>>,
        resting: &mut Option<Resting>,
        on_start: impl FnOnce(Canceller),
    ) -> Result<CallToolResult, Error> {
        let bundle = Bundle::script(self.source(&arguments.code)?)?;
        if arguments.session.is_some() && bundle.manifest().is_some() {
            let message = "a manifest describes a whole sandbox, so code with one cannot run in a session";
            return Err(Error::new(ErrorCode::InvalidManifest, message));
        }
        let is_last = arguments.session.is_none() || arguments.close == Some(true);
        let call = if is_last { bundle.call().then_finalize() } else { bundle.call() };
        let call = input.into_iter().try_fold(call, |call, input| call.json_global("input", input))?;
        let is_new = resting.is_none();
        let mut sandbox = match resting.take() {
            Some(resting) => resting.sandbox,
            None => self.options.builder(&self.options.reach.allow)?.build_for(&bundle)?,
        };

        sandbox.canceller().withdraw();
        on_start(sandbox.canceller());
        sandbox.start_call(call);
        let result = sandbox.finish();

        let has_ended = sandbox.is_terminated()
            || result.as_ref().is_err_and(|error| error.code() == ErrorCode::Internal);
        let is_open = !is_last && !has_ended;
        let outcome = Outcome {
            result: result.map_err(|error| sandbox.repair(&error)),
            output: sandbox.take_output(),
            session: arguments.session.map(|_| SessionState { new: is_new, open: is_open }),
            usage: Some(sandbox.usage().into()),
            hash: Some(bundle.provenance().hash),
        };
        *resting = is_open.then(|| Resting { sandbox, since: Instant::now() });
        Ok(reply::of_run(outcome, self.reply_bytes))
    }

    pub fn check(&self, arguments: CheckArguments) -> Result<CallToolResult, Error> {
        let reach = &self.options.reach;
        let checker = reach.checker(&arguments.globals.unwrap_or_default())?.declared(&reach.allow);
        let mut report = checker.check(&self.source(&arguments.code)?);
        // The grants are the server's, and no one script is meant to use them all. A manifest's own have a line.
        report
            .findings
            .retain(|finding| finding.kind != FindingKind::UnusedCapability || finding.line.is_some());
        Ok(reply::of_check(report, self.reply_bytes))
    }

    /// The reply to a call that ran nothing.
    pub fn refuse(&self, error: &Error) -> CallToolResult {
        let result = Err(Repair::new(error, &Redactor::new()));
        reply::of_run(
            Outcome { result, output: Vec::new(), session: None, usage: None, hash: None },
            self.reply_bytes,
        )
    }

    fn source(&self, code: &str) -> Result<Source, Error> {
        Source::read(CHUNK_NAME, code.as_bytes(), self.options.limits().source)
    }
}
