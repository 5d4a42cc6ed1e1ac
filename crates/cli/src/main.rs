//! The `moonpen` command.

#![forbid(unsafe_code)]

mod console;
mod diagnostic;
mod escape;
mod failure;
mod interrupt;
mod options;
mod quantities;
mod repl;
mod report;
mod run;

use std::process::ExitCode;

use failure::Failure;
use options::Command;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    match options::parse(&words) {
        Ok(Command::Run(options)) => run::run(&options),
        Ok(Command::Repl(options)) => repl::repl(&options),
        Err(message) => run::refuse(&Failure::usage(message), words.iter().any(|word| word == "--json")),
    }
}
