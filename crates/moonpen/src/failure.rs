//! Turning the way that a call ended into its values or its error.

use bstr::ByteSlice;
use moonpen_compiler::{Program, chunk_label};
use moonpen_vm::{Chunk, Ending, Raised, Stop, Traceback, Value};

use crate::code::{ErrorCode, budget_of};
use crate::error::Error;
use crate::gate::Gate;
use crate::help::{self, Clues};
use crate::location::Location;

/// What a stop is to the host.
pub(crate) fn stop_error(stop: Stop, gate: &Gate) -> Error {
    match stop {
        Stop::Exit(status) => {
            Error::new(ErrorCode::RuntimeError, format!("the script exited with status {status}"))
        }
        Stop::Cancelled => Error::new(ErrorCode::Cancelled, "the run was cancelled"),
        Stop::Exceeded(budget) => {
            let (amount, budget) = (gate.recipe.limits.amount(budget), budget_of(budget));
            Error::over_limit(budget, format!("exceeded the {budget} budget of {amount}"))
        }
        Stop::Host => gate.stop.as_ref().expect("the gate says why it stops a run").restated(),
    }
}

#[inline]
pub(crate) fn outcome(ending: Ending, traceback: Traceback, gate: &mut Gate) -> Result<Vec<Value>, Error> {
    match ending {
        Ending::Returned(values) => Ok(values),
        _ => failure(ending, traceback, gate),
    }
}

fn failure(ending: Ending, traceback: Traceback, gate: &mut Gate) -> Result<Vec<Value>, Error> {
    let mut location = traceback.places.first().map(|(program, line)| Location::in_program(program, *line));
    let error = match ending {
        Ending::Returned(values) => return Ok(values),
        Ending::Stopped(Stop::Exit(0)) => return Ok(Vec::new()),
        Ending::Stopped(stop) => stop_error(stop, gate),
        Ending::Refused(message) => Error::new(ErrorCode::InvalidArgument, message),
        Ending::Unreturnable(message) => Error::new(ErrorCode::RuntimeError, message),
        Ending::Denied(error) => {
            // A script that raises the stop of a child sandbox again has not been stopped itself.
            let code = ErrorCode::from_name(&error.code).filter(|code| !code.stops());
            let cause = gate.hidden.take_if(|hidden| hidden.0 == error.message).map(|hidden| hidden.1);
            let (registry, provenance) = (gate.recipe.registry.clone(), gate.recipe.provenance.clone());
            let refusal = Error::new(code.unwrap_or(ErrorCode::RuntimeError), error.message.clone());
            refusal.with_cause(cause).with_help_at(move |location| {
                let manifest = provenance.as_ref().and_then(|provenance| provenance.manifest.as_ref());
                let functions = registry.functions().map(|function| &*function.name);
                match code {
                    Some(ErrorCode::CapabilityDenied) => {
                        help::for_denial(&error.message, manifest).or(error.help)
                    }
                    _ => error.help.or_else(|| help::for_bad_argument(&error.message, location?, functions)),
                }
            })
        }
        Ending::Malformed { message, chunk: Chunk::Source { name, text }, place: Some((line, span)) } => {
            return Err(syntax_error(message, Some(Location::in_text(&name, text, line, span))));
        }
        Ending::Malformed { message, .. } => syntax_error(message, None),
        Ending::Raised(Raised { message, value, globals }) => {
            location = named_place(&message, &traceback.places).or(location);
            let (library, modules) =
                (gate.recipe.library.clone(), gate.recipe.modules.clone().unwrap_or_default());
            let (registry, text) = (gate.recipe.registry.clone(), message.clone());
            Error::new(ErrorCode::RuntimeError, message).with_value(value).with_help_at(move |location| {
                let functions = registry.functions().map(|function| function.name.clone()).collect();
                help::for_runtime_error(&Clues {
                    message: text,
                    location: location.map(Location::compiled),
                    globals,
                    library,
                    functions,
                    modules,
                })
            })
        }
    };
    Err(error.at(location, traceback.lines))
}

pub(crate) fn syntax_error(message: String, location: Option<Location>) -> Error {
    let text = message.clone();
    Error::new(ErrorCode::SyntaxError, message)
        .with_help_at(move |place| help::for_syntax_error(&text, place?))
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
