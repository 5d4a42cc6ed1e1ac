//! Choosing what all plugins of a runtime have.

use std::sync::Arc;

use parking_lot::Mutex;

use super::assembly::Assembly;
use super::clock::Clock;
use super::leases::LeaseTable;
use super::permissions::LeaseUses;
use super::plugin::Configure;
use super::runtime::Runtime;
use super::script;
use crate::error::Error;
use crate::{Builder, Redactor, Registry, Storage};

/// Chooses what all plugins of a runtime have. Get one from [`Runtime::builder`].
///
/// ```
/// let mut runtime = moonpen::plugins::Runtime::builder().manual_clock().build()?;
/// runtime.advance(std::time::Duration::from_secs(1));
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct RuntimeBuilder {
    registry: Registry,
    configure: Vec<Configure>,
    storage: Option<Storage>,
    is_clock_manual: bool,
}

impl Runtime {
    /// A runtime with the real clock, whose plugins have no functions of the host's.
    pub fn new() -> Runtime {
        Runtime::builder().build().expect("the runtime's names are not among the built-in ones")
    }

    /// Starts from what [`Runtime::new`] gives.
    pub fn builder() -> RuntimeBuilder {
        RuntimeBuilder::default()
    }
}

impl Default for Runtime {
    fn default() -> Runtime {
        Runtime::new()
    }
}

impl RuntimeBuilder {
    /// Sets the host's capabilities, functions and classes.
    pub fn registry(self, registry: &Registry) -> RuntimeBuilder {
        RuntimeBuilder { registry: registry.clone(), ..self }
    }

    /// Sets where the plugins that are granted `storage` keep their data, each under its own name and signer.
    pub fn storage(self, storage: &Storage) -> RuntimeBuilder {
        RuntimeBuilder { storage: Some(storage.clone()), ..self }
    }

    /// Adds to the builder of every plugin's sandbox, before [`Plugin::configure`](super::Plugin::configure) does.
    pub fn configure(
        mut self,
        configure: impl Fn(Builder) -> Result<Builder, Error> + Send + Sync + 'static,
    ) -> RuntimeBuilder {
        self.configure.push(Arc::new(configure));
        self
    }

    /// Lets only [`Runtime::advance`] move the clock of tasks, rates and waits, as for a game's own time or a test.
    pub fn manual_clock(self) -> RuntimeBuilder {
        RuntimeBuilder { is_clock_manual: true, ..self }
    }

    /// Makes the runtime. It fails if the registry has a name that the runtime needs, such as `app.on`.
    pub fn build(self) -> Result<Runtime, Error> {
        let RuntimeBuilder { registry, configure, storage, is_clock_manual } = self;
        let lease_uses = Arc::new(LeaseUses::of(&registry));
        let registry = script::register(registry.to_builder(), lease_uses.clone()).build()?;
        let leases = Arc::new(Mutex::new(LeaseTable::new()));
        // The patterns are compiled on first use, which should not fall in a tick.
        Redactor::new().redact("plugins");
        Ok(Runtime::assemble(
            Assembly { registry, configure, storage, leases, lease_uses },
            Clock::new(is_clock_manual),
        ))
    }
}
