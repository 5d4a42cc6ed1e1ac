//! The command line.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use crate::engine::Engine;

/// Times Moonpen beside C Lua 5.4 and Luau.
#[derive(Parser)]
#[command(name = "bench/run", bin_name = "bench/run")]
pub struct Options {
    #[arg(value_enum, default_value = "programs")]
    pub group: Group,
    /// Print the rows as JSON
    #[arg(long)]
    pub json: bool,
    /// Run only these rows; `string` also selects `string.rep`, and that `string.rep/large`
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    only: Vec<String>,
    /// Report the best of this many interleaved runs
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    pub rounds: u32,
    /// Build and run only these engines, and the group's baseline
    #[arg(long, value_delimiter = ',')]
    engines: Vec<Engine>,
    /// The `benchmarks/Lua` folder of Are We Fast Yet
    #[arg(long, value_name = "DIR", env = "AWFY")]
    pub awfy: Option<PathBuf>,
    /// The module folder that has Penlight, for `boundary`
    #[arg(long, value_name = "DIR", default_value = "/usr/share/lua/5.3")]
    pub penlight: PathBuf,
    /// The runaway scripts for `limits`, in place of those of the test suite
    #[arg(long, value_name = "DIR")]
    pub cases: Option<PathBuf>,
    /// The deadline for `limits`, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1500))]
    pub deadline: u32,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Group {
    /// Programs like those that sandboxes run
    Programs,
    /// Are We Fast Yet
    Awfy,
    /// Each function of the standard library
    Library,
    /// `load` of small and large sources
    Compile,
    /// The cost of embedding, against mlua
    Boundary,
    /// The `json` library against serde_json
    Json,
    /// Granted files against C Lua's, and storage
    Files,
    /// Verifying and opening a pack, against unzipping and hashing it
    Packs,
    /// The plugin runtime among hostile plugins, idle ones, many events and many loads
    Plugins,
    /// The Python package against lupa
    Python,
    /// The speed of redaction
    Redaction,
    /// Reads through views, and crossings under many rules
    Rules,
    /// The time of the command to start and exit
    Start,
    /// Small and large calls through `moonpen mcp`
    Mcp,
    /// How far runaway scripts get past a deadline
    Limits,
}

impl Options {
    /// The engines that take part, with the baseline first in the groups that compare with C Lua.
    pub fn engines(&self) -> Vec<Engine> {
        use Engine::{Hooked, Lua, Luau, LuauNative, Moonpen};
        let able: &[Engine] = match self.group {
            Group::Boundary
            | Group::Files
            | Group::Mcp
            | Group::Packs
            | Group::Plugins
            | Group::Python
            | Group::Redaction
            | Group::Rules => &[],
            Group::Json => &[Moonpen],
            Group::Compile | Group::Start => &[Lua, Moonpen],
            Group::Limits => &[Moonpen, Hooked, Luau],
            Group::Programs | Group::Awfy | Group::Library => &[Lua, Moonpen, Hooked, Luau, LuauNative],
        };
        let wanted =
            |engine: &Engine| *engine == Lua || self.engines.is_empty() || self.engines.contains(engine);
        able.iter().copied().filter(wanted).collect()
    }

    pub fn selects(&self, name: &str) -> bool {
        let matches = |only: &String| {
            name.strip_prefix(only).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
        };
        self.only.is_empty() || self.only.iter().any(matches)
    }
}
