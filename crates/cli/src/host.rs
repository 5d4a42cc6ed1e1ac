//! The options that describe another host, for code that the command handles but does not run.

use moonpen::plugins::Runtime;
use moonpen::{Capability, Error, Registry, RegistryBuilder};

#[derive(clap::Args)]
#[command(next_help_heading = "Another host")]
pub struct Host {
    /// It runs the code as a plugin, with app, task, lease and events
    #[arg(long)]
    plugin: bool,
    /// Capabilities that it has besides the built-in ones; repeatable
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    host_capability: Vec<String>,
}

impl Host {
    pub fn registry(&self) -> Result<Registry, Error> {
        let base = built_in(self.plugin);
        let is_new = |name: &&String| base.capabilities().all(|known| known.name != **name);
        let names = self.host_capability.iter().filter(is_new);
        let capabilities = names.map(|name| Capability::new(name, "Defined by its host").scoped());
        capabilities.fold(base.to_builder(), RegistryBuilder::capability).build()
    }
}

/// What Moonpen itself gives a script, or a plugin.
pub fn built_in(is_plugin: bool) -> Registry {
    if is_plugin { Runtime::new().registry().clone() } else { Registry::default() }
}

/// Adds these options to the advice for a manifest's unknown capability.
pub fn with_options(help: &str) -> String {
    format!("{help}; add those of events with `--plugin`, and another host's with `--host-capability`")
}
