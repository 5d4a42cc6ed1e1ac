//! Turning the way that a call ended into its values or its error.

use std::sync::Arc;

use bstr::ByteSlice;
use moonpen_compiler::{Program, chunk_label};
use moonpen_vm::{Chunk, Ending, Library, Raised, Stop, Traceback, Value};

use crate::code::{ErrorCode, budget_of};
use crate::error::Error;
use crate::help::{self, Clues};
use crate::limits::Limits;
use crate::location::Location;
use crate::modules::Modules;

/// What an error may need to know of its sandbox.
pub(crate) struct Setting {
    pub limits: Limits,
    pub library: Library,
    pub modules: Arc<Modules>,
}

pub(crate) fn outcome(ending: Ending, traceback: Traceback, setting: &Setting) -> Result<Vec<Value>, Error> {
    let mut location = traceback.places.first().map(|(program, line)| Location::in_program(program, *line));
    let error = match ending {
        Ending::Returned(values) => return Ok(values),
        Ending::Stopped(Stop::Exit(0)) => return Ok(Vec::new()),
        Ending::Stopped(Stop::Exit(status)) => {
            Error::new(ErrorCode::RuntimeError, format!("the script exited with status {status}"))
        }
        Ending::Stopped(Stop::Cancelled) => Error::new(ErrorCode::Cancelled, "the run was cancelled"),
        Ending::Stopped(Stop::Exceeded(budget)) => {
            let (amount, budget) = (setting.limits.amount(budget), budget_of(budget));
            Error::over_limit(budget, format!("exceeded the {budget} budget of {amount}"))
        }
        Ending::Refused(message) => Error::new(ErrorCode::InvalidArgument, message),
        Ending::Unreturnable(message) => Error::new(ErrorCode::RuntimeError, message),
        Ending::Denied(error) => {
            let code = ErrorCode::from_name(&error.code).unwrap_or(ErrorCode::HostError);
            Error::new(code, error.message).with_help(|| error.help)
        }
        Ending::Malformed { message, chunk: Chunk::Source { name, text }, place: Some((line, span)) } => {
            return Err(syntax_error(message, Some(Location::in_text(&name, text, line, span))));
        }
        Ending::Malformed { message, .. } => syntax_error(message, None),
        Ending::Raised(Raised { message, globals }) => {
            location = named_place(&message, &traceback.places).or(location);
            let (library, modules) = (setting.library.clone(), setting.modules.clone());
            let clues =
                Clues { message: message.clone(), location: location.clone(), globals, library, modules };
            Error::new(ErrorCode::RuntimeError, message).with_help(move || help::for_runtime_error(&clues))
        }
    };
    Err(error.at(location, traceback.lines))
}

pub(crate) fn syntax_error(message: String, location: Option<Location>) -> Error {
    let (text, place) = (message.clone(), location.clone());
    Error::new(ErrorCode::SyntaxError, message)
        .with_help(move || help::for_syntax_error(&text, &place?))
        .at(location, Vec::new())
}

/// The place that a message starts with. After `error(message, 2)` or a rethrow, it is not the innermost call.
fn named_place(message: &str, places: &[(Program, u32)]) -> Option<Location> {
    places.iter().find_map(|(program, _)| {
        let label = chunk_label(program.name());
        let (line, _) = message.strip_prefix(&*label.to_str_lossy())?.strip_prefix(':')?.split_once(':')?;
        Some(Location::in_program(program, line.parse().ok().filter(|&line| line > 0)?))
    })
}
