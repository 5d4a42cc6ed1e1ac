//! The `moonpen` command.

#![forbid(unsafe_code)]

mod activity;
mod check;
mod consent;
mod console;
mod diagnostic;
mod escape;
mod failure;
mod host;
mod interrupt;
mod mcp;
mod options;
mod pack;
mod pack_inspect;
mod quantities;
mod repl;
mod report;
mod run;
mod script;
mod setup;
mod trust;

use std::process::ExitCode;

use moonpen::Error;
use options::Command;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    match options::parse(&words) {
        Ok(Command::Run(options)) => run::run(&options),
        Ok(Command::Check(options)) => check::check(&options),
        Ok(Command::Repl(options)) => repl::repl(&options),
        Ok(Command::Mcp(options)) => tell(mcp::serve(options).map(|()| "")),
        Ok(Command::Pack { command }) => tell(pack::run(&command).map(escape::escape)),
        Ok(Command::Trust(command)) => tell(trust::run(&command).map(escape::escape)),
        Ok(Command::Stubs { text: false, plugin }) => tell(Ok(host::built_in(plugin).stubs())),
        Ok(Command::Stubs { text: true, plugin }) => tell(Ok(host::built_in(plugin).api_text())),
        Ok(Command::Completions { shell }) => tell(Ok(options::completions(shell))),
        Err(message) => report::refuse(failure::invalid(message), words.iter().any(|word| word == "--json")),
    }
}

/// Ends a command that has only a text to print.
fn tell(result: Result<impl AsRef<[u8]>, Error>) -> ExitCode {
    match result {
        Ok(text) => diagnostic::conclude(text, ExitCode::SUCCESS),
        Err(error) => report::refuse(error, false),
    }
}
