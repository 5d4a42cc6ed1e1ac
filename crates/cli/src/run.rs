//! `moonpen run`

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use moonpen::{
    Builder, Bundle, Call, Error, ErrorCode, Origin, Redactor, Repair, Sandbox, Slice, Table, Value,
};

use crate::activity::ActivityOptions;
use crate::console::{self, Console};
use crate::failure::{Failure, invalid};
use crate::report::{self, ErrorReport, Json, Report};
use crate::script::ScriptOptions;
use crate::setup::SandboxOptions;
use crate::{consent, diagnostic, interrupt, quantities};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub script: ScriptOptions,
    /// A JSON document, given as the global `input`
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Pause and resume after every N fuel, as a game loop would
    #[arg(long, value_name = "N", value_parser = quantities::positive, allow_hyphen_values = true)]
    slice: Option<u64>,
    /// Print one JSON report in place of the output
    #[arg(long)]
    json: bool,
    /// Tell of a failure in a redacted form, for the model that wrote the script
    #[arg(long)]
    repair: bool,
    /// The script, folder or pack, or - for standard input, and then what it gets as `...` and `arg`
    #[arg(value_name = "FILE", trailing_var_arg = true)]
    pub words: Vec<OsString>,
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    activity: ActivityOptions,
}

/// How far a run got, which is what there is to report.
#[derive(Default)]
struct Progress {
    bundle: Option<Bundle>,
    sandbox: Option<Sandbox>,
}

pub fn run(options: &Options) -> ExitCode {
    let (mut progress, mut console) = (Progress::default(), Console::default());
    let slice = options.slice.map(Slice::fuel);
    let finished = progress.start(options, &console).map(|sandbox| match options.json {
        true => console::drive(sandbox, slice.unwrap_or(Slice::WHOLE), |_| Ok(())),
        false => console.finish(sandbox, slice),
    });
    let result = match finished {
        Ok(Ok(result)) => result.map_err(|error| blame(error, options)),
        Ok(Err(error)) => return diagnostic::unwritable(&error).unwrap_or(ExitCode::SUCCESS),
        Err(error) => Err(Failure::of_setup(error)),
    };
    match result {
        result if options.json => progress.report(&result, options.repair),
        Ok(_) => ExitCode::SUCCESS,
        Err(failure) if options.repair => {
            let _ = writeln!(io::stderr(), "{}", progress.repair(&failure.error));
            failure.exit_code()
        }
        Err(failure) => diagnostic::refuse(&failure),
    }
}

impl Progress {
    /// Makes the sandbox and starts the call.
    fn start(&mut self, options: &Options, console: &Console) -> Result<&mut Sandbox, Error> {
        let path = options.words.first().filter(|_| options.script.code.is_none()).map(|word| &**word);
        let bundle = self.bundle.insert(options.script.open(path, options.sandbox.limits().source)?);
        let call = call_of(bundle, options)?;
        let read = [path.map(Path::new), options.input.as_deref(), options.script.trust.as_deref()];
        read.into_iter().flatten().try_for_each(|path| options.activity.spare(path))?;
        if !options.json {
            consent::label(bundle);
        }
        let builder = options.sandbox.builder(&consent::grants(bundle, &options.sandbox.reach.allow)?)?;
        // A folder or a pack holds modules, which no script may rewrite.
        let modules = path.filter(|_| bundle.provenance().origin != Origin::Script).map(Path::new);
        let builder =
            options.script.trust.as_deref().into_iter().chain(modules).try_fold(builder, Builder::protect)?;
        let builder =
            options.activity.attach(if options.json { builder } else { console.attach(builder) })?;
        let sandbox = self.sandbox.insert(builder.build_for(bundle)?);
        interrupt::cancels(sandbox);
        interrupt::ends_process();
        sandbox.start_call(call);
        Ok(sandbox)
    }

    fn repair(&self, error: &Error) -> Repair {
        self.sandbox
            .as_ref()
            .map_or_else(|| Repair::new(error, &Redactor::new()), |sandbox| sandbox.repair(error))
    }

    fn report(mut self, result: &Result<Vec<Value>, Failure>, with_repair: bool) -> ExitCode {
        let output = self.sandbox.as_mut().map(Sandbox::take_output).unwrap_or_default();
        let (sandbox, error) = (self.sandbox.as_ref(), result.as_ref().err().map(|failure| &failure.error));
        // A report with a repair payload is meant to be passed on, so its error must not undo the redaction.
        let redactor =
            with_repair.then(|| sandbox.map_or_else(Redactor::new, |sandbox| sandbox.redactor().clone()));
        let report = Report {
            ok: result.is_ok(),
            values: result.iter().flatten().map(Json).collect(),
            output: String::from_utf8_lossy(&output),
            seed: sandbox.map(Sandbox::seed),
            error: error.map(|error| ErrorReport::new(error, redactor.as_ref())),
            usage: sandbox.map(Sandbox::usage).unwrap_or_default().into(),
            provenance: self.bundle.as_ref().map(Bundle::provenance),
            repair: error.filter(|_| with_repair).map(|error| self.repair(error)),
        };
        report::print(&report, result.as_ref().map_or_else(Failure::exit_code, |_| ExitCode::SUCCESS))
    }
}

fn call_of(bundle: &Bundle, options: &Options) -> Result<Call, Error> {
    let (name, words) = match options.words.split_first() {
        Some((name, words)) if options.script.code.is_none() => (&**name, words),
        _ => (OsStr::new("-e"), &options.words[..]),
    };
    let arguments = || words.iter().map(|word| word.as_encoded_bytes());
    let mut call = bundle.call().arguments(arguments()).then_finalize();
    if !words.is_empty() || options.sandbox.reach.has_globals() {
        call = call.global("arg", Table::array(arguments()).with(0, name.as_encoded_bytes()));
    }
    let Some(path) = &options.input else { return Ok(call) };
    let text = read_input(path, options.sandbox.limits().memory)
        .map_err(|error| invalid(format!("cannot read {}: {error}", path.display())))?;
    call.json_global("input", text).map_err(|error| bad_input(path, &error))
}

/// Reads no more than the sandbox needs to find that the text does not fit in its memory.
fn read_input(path: &Path, memory: usize) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    File::open(path)?.take(memory as u64 + 1).read_to_end(&mut text)?;
    Ok(text)
}

/// The input is the only thing that the sandbox can refuse before the script starts.
fn blame(error: Error, options: &Options) -> Failure {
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
