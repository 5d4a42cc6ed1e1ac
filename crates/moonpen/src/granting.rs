//! What a host can say about the built-in capabilities besides granting them by name.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use crate::builder::Builder;
use crate::error::Error;
use crate::files::{FileLimits, Input, Protected};
use crate::gate::{Grant, STDIN};
use crate::sandbox::Sandbox;
#[cfg(feature = "storage")]
use crate::storage::{Owner, Storage};

impl Builder {
    /// Keeps scripts from a file or folder of the host's, such as a trust store or a key. It need not exist yet.
    ///
    /// An `fs.write` folder that overlaps it is refused, whichever is given first, and a protected file cannot be
    /// read either. Module folders and the storage file are protected already.
    ///
    /// ```
    /// let builder = moonpen::Sandbox::builder().protect("keys/trusted.pub")?;
    /// assert!(builder.grant("fs.write=.").is_err());
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn protect(mut self, path: impl AsRef<Path>) -> Result<Builder, Error> {
        self.gate.protect(Protected::new("the protected path", path.as_ref())?)?;
        Ok(self)
    }

    /// Sets what it may do in the folders that it is granted.
    pub fn file_limits(mut self, limits: FileLimits) -> Builder {
        self.gate.recipe.surroundings.quota().restart(limits);
        self
    }

    /// Grants `stdin`, with this in place of the process's standard input. A thread reads it, so it may block.
    ///
    /// ```
    /// let mut sandbox = moonpen::Sandbox::builder().stdin(&b"6 7"[..]).build();
    /// assert_eq!(sandbox.eval::<i64>("return io.read 'n' * io.read 'n'")?, 42);
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn stdin(mut self, reader: impl Read + Send + 'static) -> Builder {
        // Only a fork's manifest can refuse it, and then it is cut as `build_for` would have cut it.
        _ = self.gate.hold(Grant::new(STDIN, None, Some(Arc::new(Input::new(reader)))));
        self
    }
}

#[cfg(feature = "storage")]
impl Builder {
    /// Grants `storage`, for that owner's data. It fails if a writable folder holds the file.
    ///
    /// ```
    /// use moonpen::{Owner, Sandbox, Storage};
    ///
    /// # let folder = tempfile::tempdir().unwrap();
    /// let storage = Storage::open(folder.path().join("plugins.db"))?;
    /// let mut sandbox = Sandbox::builder().storage(&storage, Owner::unsigned("chess"))?.build();
    /// assert_eq!(sandbox.eval::<i64>("storage.set('best', 120) return storage.get 'best'")?, 120);
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn storage(mut self, storage: &Storage, owner: Owner) -> Result<Builder, Error> {
        self.gate.hold(Grant::new("storage", None, Some(Arc::new(storage.clone()))))?;
        Ok(self.storage_owner(owner))
    }

    /// Says whose data a grant of `storage=FILE` reaches, be that given before or after. The default is
    /// [`Owner::default`].
    pub fn storage_owner(mut self, owner: Owner) -> Builder {
        self.gate.recipe.surroundings.owner = Some(owner);
        self
    }
}

impl Sandbox {
    /// Changes what it may do in its folders, and starts the count of bytes written afresh.
    pub fn set_file_limits(&mut self, limits: FileLimits) {
        self.gate_mut().recipe.surroundings.quota().restart(limits);
    }
}
