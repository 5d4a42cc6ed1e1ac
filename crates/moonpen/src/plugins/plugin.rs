//! What to load, and on which terms.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::limits::PluginLimits;
use super::permissions::{EMIT, HEAR};
use crate::error::Error;
use crate::{Builder, Bundle, Source};

pub(super) type Configure = Arc<dyn Fn(Builder) -> Result<Builder, Error> + Send + Sync>;

/// Code for [`Runtime::load`](super::Runtime::load), with what the host grants it. By default that is nothing.
///
/// ```
/// use moonpen::plugins::Plugin;
///
/// let plugin = Plugin::script("greeter", "app.on('join', print)")?.hears("join").priority(5);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Plugin {
    pub(super) bundle: Bundle,
    pub(super) name: Arc<str>,
    pub(super) grants: Vec<String>,
    /// What the host has taken back since it was loaded, which starting it again must not undo.
    pub(super) revoked: Vec<String>,
    pub(super) limits: PluginLimits,
    pub(super) priority: i32,
    pub(super) configure: Vec<Configure>,
}

impl Plugin {
    /// A script, a folder or a pack, under the name in its manifest, or else that of its file.
    ///
    /// If it has a manifest, it gets only the grants that this asks for, and is held to any lower limits there.
    pub fn new(bundle: Bundle) -> Plugin {
        let provenance = bundle.provenance();
        let stem = || Path::new(&provenance.source).file_stem()?.to_str();
        let name = bundle.manifest().and_then(|manifest| manifest.name.as_deref()).or_else(stem);
        let (name, limits) = (name.unwrap_or_default().into(), PluginLimits::default());
        Plugin {
            bundle,
            name,
            grants: Vec::new(),
            revoked: Vec::new(),
            limits,
            priority: 0,
            configure: Vec::new(),
        }
    }

    /// A script that is in memory. Messages call it `NAME.lua`.
    pub fn script(name: &str, text: impl Into<Vec<u8>>) -> Result<Plugin, Error> {
        Ok(Plugin::new(Bundle::script(Source::new(&format!("{name}.lua"), text)?)?).named(name))
    }

    /// Sets the name under which it sends events and stores data. No two plugins of a runtime have the same.
    pub fn named(self, name: &str) -> Plugin {
        Plugin { name: name.into(), ..self }
    }

    /// Grants a capability, as [`Builder::grant`] does. `storage` is a share of the runtime's
    /// [storage](super::RuntimeBuilder::storage).
    pub fn grant(mut self, grant: &str) -> Plugin {
        self.grants.push(grant.into());
        self
    }

    /// Grants `events.hear` for one name, for all that start alike (`chat.*`), or for all (`*`).
    pub fn hears(self, pattern: &str) -> Plugin {
        self.grant(&format!("{HEAR}={pattern}"))
    }

    /// Grants `events.emit` likewise.
    pub fn emits(self, pattern: &str) -> Plugin {
        self.grant(&format!("{EMIT}={pattern}"))
    }

    /// Sets its budgets.
    pub fn limits(self, limits: PluginLimits) -> Plugin {
        Plugin { limits, ..self }
    }

    /// Sets its priority for leases: it can take one from a holder with a lower priority. The default is 0.
    pub fn priority(self, priority: i32) -> Plugin {
        Plugin { priority, ..self }
    }

    /// Adds to the builder of its sandbox, each time that it starts: the library, host state, rules, a redactor.
    /// The runtime sets the registry, the limits and the output.
    pub fn configure(
        mut self,
        configure: impl Fn(Builder) -> Result<Builder, Error> + Send + Sync + 'static,
    ) -> Plugin {
        self.configure.push(Arc::new(configure));
        self
    }

    /// Its code, with its origin and what it asks for.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    /// The host's limits, or the manifest's where those are lower.
    pub(super) fn lowered_limits(&self) -> PluginLimits {
        let Some(manifest) = self.bundle.manifest() else { return self.limits };
        let PluginLimits { fuel, time, wall, memory, source, .. } = self.limits;
        let host = crate::Limits { fuel, time, wall, memory, source, ..Default::default() };
        let crate::Limits { fuel, time, wall, memory, source, .. } = manifest.limits.lower(host);
        PluginLimits { fuel, time, wall, memory, source, ..self.limits }
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Plugin")
            .field("name", &self.name)
            .field("grants", &self.grants)
            .finish_non_exhaustive()
    }
}
