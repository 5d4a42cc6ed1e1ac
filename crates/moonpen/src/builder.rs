//! Choosing what a sandbox has.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use moonpen_vm::{Library, Settings, Stream};

use crate::code::ErrorCode;
use crate::error::Error;
use crate::gate::{Gate, Sink};
use crate::limits::Limits;
use crate::modules::Modules;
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
    pub(crate) limits: Limits,
    library: Option<Library>,
    pub(crate) modules: Modules,
    pub(crate) contracts: Option<Vec<String>>,
    sink: Option<Sink>,
    seed: Option<u64>,
    fixed_time: Option<SystemTime>,
    stress: Option<u64>,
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
    /// Sets the limits.
    pub fn limits(self, limits: Limits) -> Builder {
        Builder { limits, ..self }
    }

    /// Sets which standard functions there are. The default is [`Library::standard`].
    pub fn library(self, library: Library) -> Builder {
        Builder { library: Some(library), ..self }
    }

    /// Adds a file such as `rules/tax.lua` for `require`, `loadfile` and `dofile`. It hides any in the folders.
    pub fn module(mut self, path: &str, source: impl AsRef<[u8]>) -> Builder {
        self.modules.add_text(path, source.as_ref());
        self
    }

    /// Adds a folder for `require`, `loadfile` and `dofile`, to be searched after those added before it.
    ///
    /// Scripts can load any file in it. No path leads out of it, and a link only into another module folder.
    pub fn module_dir(mut self, path: impl AsRef<Path>) -> Result<Builder, Error> {
        let path = path.as_ref();
        self.modules.add_folder(path).map_err(|error| {
            let message = format!("cannot open the module folder {}: {error}", path.display());
            Error::new(ErrorCode::InvalidArgument, message)
        })?;
        Ok(self)
    }

    /// Streams the output to a function instead of capturing it. If that fails, the call ends with `HOST_ERROR`.
    ///
    /// No deadline can interrupt the function, so it should not block for long.
    pub fn output(self, sink: impl FnMut(Stream, &[u8]) -> io::Result<()> + Send + 'static) -> Builder {
        Builder { sink: Some(Box::new(sink)), ..self }
    }

    /// Fixes the seed of `math.random`. The default is a random one, which [`Sandbox::seed`] tells.
    pub fn seed(self, seed: u64) -> Builder {
        Builder { seed: Some(seed), ..self }
    }

    /// Stops the clock at this time, and makes `os.clock` follow fuel. With a seed too, runs repeat exactly.
    pub fn now(self, time: SystemTime) -> Builder {
        Builder { fixed_time: Some(time), ..self }
    }

    /// For testing the engine: collects, and verifies the heap, at each new safe point and whenever this much fuel
    /// has been used.
    #[doc(hidden)]
    pub fn stress(self, fuel: u64) -> Builder {
        Builder { stress: Some(fuel), ..self }
    }

    /// Makes the sandbox.
    pub fn build(self) -> Sandbox {
        let Builder { limits, library, modules, sink, seed, fixed_time, stress, .. } = self;
        // With 53 bits, a seed survives a reader that takes JSON's numbers for floats.
        let seed = seed.unwrap_or_else(|| RandomState::new().hash_one(()) >> 11);
        let settings = Settings { memory: limits.memory, seed, library: library.unwrap_or_default(), stress };
        Sandbox::assemble(
            settings,
            limits,
            Gate { sink, fixed_time, modules: Arc::new(modules), ..Gate::default() },
        )
    }
}
