//! The options that say what a sandbox has.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use clap::{Args, ValueEnum};
use moonpen::{Builder, Checker, Error, Library, Limits, Registry, Sandbox};

use crate::failure::invalid;
use crate::quantities::{self, Liftable};
use crate::trust;

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub struct SandboxOptions {
    /// Work budget, such as 5000 or 1e9, or none [default: 1e9]
    #[arg(long, value_name = "N", value_parser = quantities::budget, allow_hyphen_values = true)]
    fuel: Option<Liftable<u64>>,
    /// Running time, such as 100ms or 2s, or none; waits do not count [default: 30s]
    #[arg(long, value_name = "D", value_parser = quantities::deadline, allow_hyphen_values = true)]
    time: Option<Liftable<Duration>>,
    /// Elapsed time, waits included, or none [default: 60s]
    #[arg(long, value_name = "D", value_parser = quantities::deadline, allow_hyphen_values = true)]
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
    /// What calls of the host may cost, or none [default: 1e6]
    #[arg(long, value_name = "N", value_parser = quantities::budget, allow_hyphen_values = true)]
    actions: Option<Liftable<u64>>,
    #[command(flatten)]
    pub reach: Reach,
    /// Fix the random seed
    #[arg(long, value_name = "N", value_parser = quantities::count, allow_hyphen_values = true)]
    seed: Option<u64>,
    /// Fix the clock, such as 2030-01-31T12:00:00Z
    #[arg(long, value_name = "T", value_parser = quantities::moment)]
    now: Option<SystemTime>,
}

// What a script can call and touch.
#[derive(Args)]
pub struct Reach {
    /// Which standard functions there are
    #[arg(long, value_name = "P", default_value = "standard")]
    preset: Preset,
    /// Where require, loadfile and dofile look; repeatable
    #[arg(long, value_name = "DIR")]
    pub modules: Vec<PathBuf>,
    /// Grant fs.read=DIR, fs.write=DIR, env=NAME, stdin, storage=FILE or sandbox; repeatable
    #[arg(long, value_name = "CAP[=SCOPE]")]
    pub allow: Vec<String>,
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
            actions: self.actions.unwrap_or(default.actions),
        }
    }

    /// `grants` are those of `--allow`, or what consent has made of them.
    pub fn builder(&self, grants: &[String]) -> Result<Builder, Error> {
        let mut builder = Sandbox::builder().limits(self.limits()).library(self.reach.library());
        if let Some(seed) = self.seed {
            builder = builder.seed(seed);
        }
        if let Some(now) = self.now {
            builder = builder.now(now);
        }
        if !grants.is_empty() {
            builder = trust::home().into_iter().try_fold(builder, Builder::protect)?;
        }
        builder = self.reach.modules.iter().try_fold(builder, Builder::module_dir)?;
        grants.iter().try_fold(builder, |builder, grant| builder.grant(grant))
    }
}

impl Reach {
    pub fn library(&self) -> Library {
        match self.preset {
            Preset::Empty => Library::empty(),
            Preset::Minimal => Library::minimal(),
            Preset::Standard => Library::standard(),
        }
    }

    pub fn has_globals(&self) -> bool {
        !matches!(self.preset, Preset::Empty)
    }

    pub fn allows(&self, capability: &str) -> bool {
        self.capabilities().any(|name| name == capability)
    }

    /// Finds a misspelt capability without opening what the grants name.
    pub fn check_names(&self, registry: &Registry) -> Result<(), Error> {
        let known: Vec<_> = registry.capabilities().map(|capability| &*capability.name).collect();
        match self.capabilities().find(|name| !known.contains(name)) {
            Some(name) => {
                Err(invalid(format!("there is no capability '{name}'; there are {}", known.join(", "))))
            }
            None => Ok(()),
        }
    }

    fn capabilities(&self) -> impl Iterator<Item = &str> {
        self.allow.iter().filter_map(|grant| grant.split('=').next())
    }

    /// One that knows the global `input` and these others.
    pub fn checker(&self, globals: &[String]) -> Result<Checker, Error> {
        let checker = Checker::new().library(self.library()).global("input");
        let checker = globals.iter().fold(checker, |checker, name| checker.global(name));
        self.modules.iter().try_fold(checker, Checker::module_dir)
    }
}
