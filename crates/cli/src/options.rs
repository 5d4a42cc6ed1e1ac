//! The command line.

use std::ffi::OsString;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches, Parser};
use clap_complete::Shell;

use crate::{check, mcp, pack, repl, run, trust};

/// Runs untrusted Lua 5.4 under hard budgets
#[derive(Parser)]
// Deferred, so that a run does not pay for setting up the options of every other command.
#[command(name = "moonpen", version, defer = true)]
pub enum Command {
    /// Run a script, a folder or a pack in a new sandbox
    #[command(override_usage = "moonpen run [OPTIONS] <FILE | FOLDER | PACK | - | -e CODE> [ARGS]...")]
    Run(run::Options),
    /// Find mistakes in a script, a folder or a pack without running it
    #[command(override_usage = "moonpen check [OPTIONS] <FILE | FOLDER | PACK | - | -e CODE>")]
    Check(check::Options),
    /// Try Lua in a sandbox, one entry at a time
    Repl(repl::Options),
    /// Serve the sandbox to a model, over the Model Context Protocol on standard input and output
    Mcp(mcp::Options),
    /// Make, sign, verify and inspect packs
    Pack {
        #[command(subcommand)]
        command: pack::Command,
    },
    /// Choose whose packs may run
    Trust(trust::Command),
    /// Print LuaLS annotations of the functions that Moonpen adds to Lua, for an editor
    Stubs {
        /// Print a short text for a prompt instead
        #[arg(long)]
        text: bool,
        /// Include what a plugin has: app, task and lease
        #[arg(long)]
        plugin: bool,
    },
    /// Print a shell's completions for this command
    Completions { shell: Shell },
}

/// The script that teaches a shell the commands and their options.
pub fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "moonpen", &mut script);
    script
}

/// The command, or one line that says what is wrong. A request for help ends the process.
pub fn parse(words: &[OsString]) -> Result<Command, String> {
    Command::try_parse_from(words).or_else(|error| match error.kind() {
        ErrorKind::DisplayHelp
        | ErrorKind::DisplayVersion
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => error.exit(),
        _ => with_dashed_arguments(words).ok_or_else(|| one_line(&error)),
    })
}

/// After `-e CODE`, a word such as `-5` is the script's first argument. One such as `--fule` is not, or a misspelt
/// limit would be dropped in silence.
fn with_dashed_arguments(words: &[OsString]) -> Option<Command> {
    let words = words.get(1..).filter(|words| words.first().is_some_and(|command| command == "run"))?;
    let lenient = run::Options::augment_args(clap::Command::new("run"))
        .mut_arg("words", |words| words.allow_hyphen_values(true));
    let options = run::Options::from_arg_matches(&lenient.try_get_matches_from(words).ok()?).ok()?;
    let is_argument =
        options.script.code.is_some() && !options.words.first()?.as_encoded_bytes().starts_with(b"--");
    is_argument.then_some(Command::Run(options))
}

fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let lines = lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    lines.collect::<Vec<_>>().join("; ").trim_start_matches("error: ").into()
}
