//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, FromArgMatches, Parser, ValueEnum};
use moonpen::{Builder, Error, Library, Limits, Sandbox};

use crate::quantities::{self, Liftable};

/// Runs untrusted Lua 5.4 under hard budgets
#[derive(Parser)]
#[command(name = "moonpen", version)]
pub enum Command {
    /// Run a script in a new sandbox
    #[command(override_usage = "moonpen run [OPTIONS] <FILE | - | -e CODE> [ARGS]...")]
    Run(RunOptions),
    /// Try Lua in a sandbox, one entry at a time
    Repl(SandboxOptions),
    /// Make, sign, verify and inspect packs
    #[command(subcommand)]
    Pack(crate::pack::Command),
    /// Choose whose packs may run
    Trust(crate::trust::Command),
}

#[derive(Args)]
pub struct RunOptions {
    /// Run this code instead of a file
    #[arg(short = 'e', value_name = "CODE", allow_hyphen_values = true)]
    pub code: Option<OsString>,
    /// A JSON document, given as the global `input`
    #[arg(long, value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Pause and resume after every N fuel, as a game loop would
    #[arg(long, value_name = "N", value_parser = quantities::slice, allow_hyphen_values = true)]
    pub slice: Option<u64>,
    /// Print one JSON report in place of the output
    #[arg(long)]
    pub json: bool,
    /// The script, or - for standard input, and then what it gets as `...` and `arg`
    #[arg(value_name = "FILE", trailing_var_arg = true)]
    pub words: Vec<OsString>,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
}

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxOptions {
    /// Work budget, such as 5000 or 1e9, or none [default: 1e9]
    #[arg(long, value_name = "N", value_parser = quantities::fuel, allow_hyphen_values = true)]
    fuel: Option<Liftable<u64>>,
    /// Running time, such as 100ms or 2s, or none; waits do not count [default: 30s]
    #[arg(long, value_name = "D", value_parser = quantities::duration, allow_hyphen_values = true)]
    time: Option<Liftable<Duration>>,
    /// Elapsed time, waits included, or none [default: 60s]
    #[arg(long, value_name = "D", value_parser = quantities::duration, allow_hyphen_values = true)]
    wall: Option<Liftable<Duration>>,
    /// Live memory [default: 64MiB]
    #[arg(long, value_name = "S", value_parser = quantities::memory, allow_hyphen_values = true)]
    memory: Option<usize>,
    /// Printed and returned bytes [default: 16MiB]
    #[arg(long, value_name = "S", value_parser = quantities::size, allow_hyphen_values = true)]
    output: Option<usize>,
    /// Size of one chunk of source [default: 16MiB]
    #[arg(long, value_name = "S", value_parser = quantities::size, allow_hyphen_values = true)]
    source: Option<usize>,
    /// Which standard functions there are
    #[arg(long, value_name = "P", default_value = "standard")]
    preset: Preset,
    /// Where require, loadfile and dofile look; repeatable
    #[arg(long, value_name = "DIR")]
    modules: Vec<PathBuf>,
    /// Fix the random seed
    #[arg(long, value_name = "N", value_parser = quantities::count, allow_hyphen_values = true)]
    seed: Option<u64>,
    /// Fix the clock, such as 2030-01-31T12:00:00Z
    #[arg(long, value_name = "T", value_parser = quantities::moment)]
    now: Option<SystemTime>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Preset {
    Empty,
    Minimal,
    Standard,
}

impl SandboxOptions {
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        Limits {
            fuel: self.fuel.unwrap_or(default.fuel),
            time: self.time.unwrap_or(default.time),
            wall: self.wall.unwrap_or(default.wall),
            memory: self.memory.unwrap_or(default.memory),
            output: self.output.unwrap_or(default.output),
            source: self.source.unwrap_or(default.source),
            ..default
        }
    }

    pub fn has_globals(&self) -> bool {
        !matches!(self.preset, Preset::Empty)
    }

    pub fn builder(&self) -> Result<Builder, Error> {
        let mut builder = Sandbox::builder().limits(self.limits()).library(match self.preset {
            Preset::Empty => Library::empty(),
            Preset::Minimal => Library::minimal(),
            Preset::Standard => Library::standard(),
        });
        if let Some(seed) = self.seed {
            builder = builder.seed(seed);
        }
        if let Some(now) = self.now {
            builder = builder.now(now);
        }
        self.modules.iter().try_fold(builder, Builder::module_dir)
    }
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
    let lenient = Command::command()
        .mut_subcommand("run", |run| run.mut_arg("words", |words| words.allow_hyphen_values(true)));
    let command = Command::from_arg_matches(&lenient.try_get_matches_from(words).ok()?).ok()?;
    let Command::Run(RunOptions { code: Some(_), words, .. }) = &command else { return None };
    (!words.first()?.as_encoded_bytes().starts_with(b"--")).then_some(command)
}

fn one_line(error: &clap::Error) -> String {
    let text = error.to_string();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let lines = lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    lines.collect::<Vec<_>>().join("; ").trim_start_matches("error: ").into()
}
