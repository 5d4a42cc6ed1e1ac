//! `moonpen repl`

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use moonpen::{Builder, Error, ErrorCode, Program, Sandbox};
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use crate::activity::ActivityOptions;
use crate::console::Console;
use crate::diagnostic::{self, refuse, unwritable};
use crate::failure::{Failure, invalid};
use crate::interrupt;
use crate::setup::SandboxOptions;

const NAME: &str = "=stdin";
const HISTORY_ENTRIES: usize = 1000;
const GREETING: &str = concat!(
    "Moonpen ",
    env!("CARGO_PKG_VERSION"),
    " (Lua 5.4). Globals last, locals end with their entry. Ctrl-C cancels, Ctrl-D leaves."
);

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    sandbox: SandboxOptions,
    #[command(flatten)]
    activity: ActivityOptions,
}

struct Repl {
    sandbox: Sandbox,
    console: Console,
    editor: DefaultEditor,
    history: Option<PathBuf>,
}

pub fn repl(options: &Options) -> ExitCode {
    let console = Console::default();
    let sandbox = match builder(options) {
        Ok(builder) => console.attach(builder).build(),
        Err(error) => return refuse(&Failure::of_setup(error)),
    };
    interrupt::cancels(&sandbox);
    Repl::new(sandbox, console).and_then(Repl::converse).unwrap_or_else(|error| {
        refuse(&Error::new(ErrorCode::HostError, format!("cannot read the entry: {error}")).into())
    })
}

fn builder(Options { sandbox, activity }: &Options) -> Result<Builder, Error> {
    if sandbox.reach.allows("stdin") {
        return Err(invalid("standard input carries the entries, so it cannot be granted"));
    }
    activity.attach(sandbox.builder(&sandbox.reach.allow)?)
}

impl Repl {
    fn new(sandbox: Sandbox, console: Console) -> Result<Repl, ReadlineError> {
        let mut editor =
            DefaultEditor::with_config(Config::builder().max_history_size(HISTORY_ENTRIES)?.build())?;
        let mut history = None;
        if io::stdin().is_terminal() {
            writeln!(io::stdout(), "{GREETING}")?;
            history = history_file();
        }
        // There is none at first, and a conversation is possible without.
        let _ = history.as_ref().map(|path| editor.load_history(path));
        Ok(Repl { sandbox, console, editor, history })
    }

    fn converse(mut self) -> Result<ExitCode, ReadlineError> {
        loop {
            let program = match self.read() {
                Ok(Ok(program)) => program,
                Ok(Err(error)) => {
                    diagnostic::show(&error.into());
                    continue;
                }
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => return Ok(ExitCode::SUCCESS),
                Err(error) => return Err(error),
            };
            self.sandbox.canceller().withdraw();
            self.sandbox.start(&program, &[]);
            let finished = self.console.finish(&mut self.sandbox, None);
            let error = match finished.and_then(|result| self.console.end_line().map(|()| result)) {
                Ok(result) => result.err(),
                Err(error) => return Ok(unwritable(&error).unwrap_or(ExitCode::SUCCESS)),
            };
            let is_over = self.sandbox.exit_status().is_some()
                || error.as_ref().is_some_and(|error| error.code() == ErrorCode::Internal);
            let status = error.map_or(ExitCode::SUCCESS, |error| refuse(&error.into()));
            if is_over {
                return Ok(status);
            }
        }
    }

    /// Reads lines until they are a whole entry, or cannot become one.
    fn read(&mut self) -> Result<Result<Program, Error>, ReadlineError> {
        let mut entry = self.editor.readline("> ")?;
        let compiled = loop {
            let compiled = compile(&entry);
            if !compiled.as_ref().is_err_and(is_unfinished) {
                break compiled;
            }
            match self.editor.readline(">> ") {
                Ok(line) => entry = entry + "\n" + &line,
                Err(ReadlineError::Eof) => break compiled,
                Err(error) => return Err(error),
            }
        };
        self.editor.add_history_entry(entry)?;
        let _ = self.history.as_ref().map(|path| self.editor.append_history(path));
        Ok(compiled)
    }
}

/// Takes an entry as an expression if it can be one. `1 +` is an unfinished expression, and no statement at all.
fn compile(entry: &str) -> Result<Program, Error> {
    Program::compile(NAME, format!("return {entry}")).or_else(|as_expression| {
        Program::compile(NAME, entry)
            .map_err(|error| if is_unfinished(&as_expression) { as_expression } else { error })
    })
}

fn is_unfinished(error: &Error) -> bool {
    error.message().ends_with("<eof>")
}

fn history_file() -> Option<PathBuf> {
    let folder = dirs::state_dir().or_else(dirs::data_local_dir)?.join("moonpen");
    std::fs::create_dir_all(&folder).ok()?;
    Some(folder.join("history"))
}
