//! `moonpen run`

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use moonpen::{Call, Error, ErrorCode, Sandbox, Slice, Source, Step, Table, Value};

use crate::console::Console;
use crate::failure::Failure;
use crate::options::RunOptions;
use crate::{diagnostic, interrupt, report};

pub fn run(options: &RunOptions) -> ExitCode {
    let mut console = Console::default();
    let mut sandbox = match prepare(options, &console) {
        Ok(sandbox) => sandbox,
        Err(error) => return refuse(&Failure::of_setup(error), options.json),
    };
    let slice = options.slice.map(Slice::fuel);
    if options.json {
        let result = finish(&mut sandbox, slice).map_err(|error| blame(error, options));
        let printed = report::print(result.as_deref().map_err(|failure| &failure.error), Some(&mut sandbox));
        let status = result.map_or_else(|failure| failure.exit_code(), |_| ExitCode::SUCCESS);
        return printed.map_or_else(|error| unwritable(&error).unwrap_or(status), |()| status);
    }
    match console.finish(&mut sandbox, slice) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => refuse(&blame(error, options), false),
        Err(error) => unwritable(&error).unwrap_or(ExitCode::SUCCESS),
    }
}

/// Tells of a failure, and gives its status.
pub fn refuse(failure: &Failure, as_json: bool) -> ExitCode {
    if !as_json || report::print(Err(&failure.error), None).is_err() {
        diagnostic::show(failure);
    }
    failure.exit_code()
}

/// Tells that the output cannot be written, unless its reader has simply seen enough.
pub fn unwritable(error: &io::Error) -> Option<ExitCode> {
    let failure = Error::new(ErrorCode::HostError, format!("cannot write the output: {error}")).into();
    (error.kind() != io::ErrorKind::BrokenPipe).then(|| refuse(&failure, false))
}

/// A sandbox with the call started.
fn prepare(options: &RunOptions, console: &Console) -> Result<Sandbox, Error> {
    let (builder, limits) = (options.sandbox.builder()?, options.sandbox.limits());
    let (source, name, words) = match (&options.code, &options.words[..]) {
        (Some(code), words) => {
            (Source::new("=(command line)", code.as_encoded_bytes())?, "-e".as_ref(), words)
        }
        (None, [name, words @ ..]) if name == "-" => {
            (Source::read("=stdin", io::stdin(), limits.source)?, &**name, words)
        }
        (None, [name, words @ ..]) => (Source::open(name, limits.source)?, &**name, words),
        (None, []) => return Err(invalid("no script: give a FILE, - for standard input, or -e CODE".into())),
    };
    let arguments = || words.iter().map(|word| word.as_encoded_bytes());
    let mut call = Call::source(source).arguments(arguments()).then_finalize();
    if !words.is_empty() || options.sandbox.has_globals() {
        call = call.global("arg", Table::array(arguments()).with(0, name.as_encoded_bytes()));
    }
    if let Some(path) = &options.input {
        let text = read_input(path, limits.memory)
            .map_err(|error| invalid(format!("cannot read {}: {error}", path.display())))?;
        call = call.json_global("input", text).map_err(|error| bad_input(path, &error))?;
    }
    let mut sandbox = if options.json { builder } else { console.attach(builder) }.build();
    interrupt::cancels(&sandbox);
    interrupt::ends_process();
    sandbox.start_call(call);
    Ok(sandbox)
}

/// Reads no more than the sandbox needs to find that the text does not fit in its memory.
fn read_input(path: &Path, memory: usize) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    File::open(path)?.take(memory as u64 + 1).read_to_end(&mut text)?;
    Ok(text)
}

fn finish(sandbox: &mut Sandbox, slice: Option<Slice>) -> Result<Vec<Value>, Error> {
    loop {
        if let Step::Finished(values) = sandbox.resume(slice.unwrap_or(Slice::WHOLE))? {
            return Ok(values);
        }
    }
}

/// The input is the only thing that the sandbox can refuse before the script starts.
fn blame(error: Error, options: &RunOptions) -> Failure {
    match &options.input {
        Some(path) if error.code() == ErrorCode::InvalidArgument && error.traceback().is_empty() => {
            Failure::of_setup(bad_input(path, &error))
        }
        _ => error.into(),
    }
}

fn bad_input(path: &Path, error: &Error) -> Error {
    invalid(format!("{}: {}", path.display(), error.message()))
}

fn invalid(message: String) -> Error {
    Error::new(ErrorCode::InvalidArgument, message)
}
