//! Choosing what a sandbox has.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use moonpen_vm::{Library, Stream};
use sync_wrapper::SyncWrapper;

use crate::code::ErrorCode;
use crate::error::Error;
use crate::files::Protected;
use crate::gate::{Gate, Registry};
use crate::limits::Limits;
use crate::sandbox::Sandbox;

/// Chooses what a sandbox has. Get one from [`Sandbox::builder`].
///
/// ```
/// let mut sandbox = moonpen::Sandbox::builder().module("answer.lua", "return 42").seed(7).build();
/// assert_eq!(sandbox.run("return (require 'answer')")?, [42.into()]);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct Builder {
    pub(crate) gate: Box<Gate>,
    seed: Option<u64>,
}

impl Sandbox {
    /// A sandbox with the default limits, the standard library, no modules, and its output captured.
    pub fn new() -> Sandbox {
        Sandbox::builder().build()
    }

    /// Starts from what [`Sandbox::new`] gives.
    pub fn builder() -> Builder {
        Builder::default()
    }
}

impl Default for Sandbox {
    fn default() -> Sandbox {
        Sandbox::new()
    }
}

impl Builder {
    pub(crate) fn of(gate: Gate) -> Builder {
        Builder { gate: Box::new(gate), seed: None }
    }

    /// Sets the limits.
    pub fn limits(mut self, limits: Limits) -> Builder {
        self.gate.recipe.limits = limits;
        self
    }

    /// Sets which standard functions there are. The default is [`Library::standard`].
    pub fn library(mut self, library: Library) -> Builder {
        if self.gate.recipe.image.is_none() {
            self.gate.recipe.library = library;
        }
        self
    }

    /// Gives it the host's functions, and the capabilities that [`Builder::grant`] can name.
    pub fn registry(mut self, registry: &Registry) -> Builder {
        (self.gate.recipe.registry, self.gate.recipe.is_installed) = (registry.clone(), false);
        self
    }

    /// Grants `CAPABILITY` or `CAPABILITY=SCOPE`, such as `fs.read=data`. The capability must be built in, or of the
    /// registry that was set before.
    pub fn grant(mut self, grant: &str) -> Result<Builder, Error> {
        self.gate.grant(grant)?;
        Ok(self)
    }

    /// Lets [developer-only](crate::Capability::developer_only) capabilities be granted from here on.
    pub fn developer_mode(mut self) -> Builder {
        self.gate.recipe.is_developer = true;
        self
    }

    /// Gives it a value for the host's functions to [find by its type](crate::Context::state). Scripts never see it.
    pub fn state<T: Send + 'static>(mut self, state: T) -> Builder {
        self.gate.states.set(state);
        self
    }

    /// Adds a file such as `rules/tax.lua` for `require`, `loadfile` and `dofile`. It hides any in the folders.
    pub fn module(mut self, path: &str, source: impl AsRef<[u8]>) -> Builder {
        self.gate.recipe.modules_mut().add_text(path, source.as_ref());
        self
    }

    /// Adds a folder for `require`, `loadfile` and `dofile`, to be searched after those added before it.
    ///
    /// Scripts can load any file in it. No path leads out of it, and a link only into another module folder.
    pub fn module_dir(mut self, path: impl AsRef<Path>) -> Result<Builder, Error> {
        let path = path.as_ref();
        self.gate.recipe.modules_mut().add_folder(path).map_err(|error| {
            let message = format!("cannot open the module folder {}: {error}", path.display());
            Error::new(ErrorCode::InvalidArgument, message)
        })?;
        self.gate.protect(Protected::new("the module folder", path)?)?;
        Ok(self)
    }

    /// Streams the output to a function instead of capturing it. If that fails, the call ends with `HOST_ERROR`.
    ///
    /// No deadline can interrupt the function, so it should not block for long.
    pub fn output(mut self, sink: impl FnMut(Stream, &[u8]) -> io::Result<()> + Send + 'static) -> Builder {
        self.gate.sink = Some(SyncWrapper::new(Box::new(sink)));
        self
    }

    /// Fixes the seed of `math.random`. The default is a random one, which [`Sandbox::seed`] tells.
    pub fn seed(self, seed: u64) -> Builder {
        Builder { seed: Some(seed), ..self }
    }

    /// Stops the clock at this time, and makes `os.clock` follow fuel. With a seed too, runs repeat exactly.
    pub fn now(mut self, time: SystemTime) -> Builder {
        self.gate.recipe.fixed_time = Some(time);
        self
    }

    /// For testing the engine: collects, and verifies the heap, at each new safe point and whenever this much fuel
    /// has been used.
    #[doc(hidden)]
    pub fn stress(mut self, fuel: u64) -> Builder {
        self.gate.recipe.stress = Some(fuel);
        self
    }

    /// Makes the sandbox.
    pub fn build(mut self) -> Sandbox {
        // With 53 bits, a seed survives a reader that takes JSON's numbers for floats.
        self.gate.seed = self.seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 11);
        Sandbox::assemble(self.gate)
    }
}
