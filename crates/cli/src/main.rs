//! The `moonpen` command.

#![forbid(unsafe_code)]

mod consent;
mod console;
mod diagnostic;
mod escape;
mod failure;
mod interrupt;
mod options;
mod pack;
mod pack_inspect;
mod quantities;
mod repl;
mod report;
mod run;
mod trust;

use std::process::ExitCode;

use failure::Failure;
use options::Command;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    match options::parse(&words) {
        Ok(Command::Run(options)) => run::run(&options),
        Ok(Command::Repl(options)) => repl::repl(&options),
        Ok(Command::Pack(command)) => pack::conclude(pack::run(&command)),
        Ok(Command::Trust(command)) => pack::conclude(trust::run(&command)),
        Err(message) => run::refuse(&Failure::usage(message), words.iter().any(|word| word == "--json")),
    }
}
