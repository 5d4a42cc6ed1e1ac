//! Data that outlasts a sandbox, in one file on disk.
//!
//! What must stay true:
//!
//! - A script reaches only its owner's keys, and an owner never holds more than the quota.
//! - A `set` is answered only once it is on the disk.
//! - After the file has been opened, only its worker thread touches it.
//! - A file is not written to until all of it has been found sound and of a known format.

mod encoding;
mod opening;
mod owner;
mod rehearsal;
mod tables;
mod worker;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use moonpen_vm::Value;
pub use owner::Owner;
use worker::{Change, Worker};

use crate::code::ErrorCode;
use crate::error::Error;

const DEFAULT_QUOTA: u64 = 4 << 20;
const LONGEST_KEY: usize = 1024;

/// A file in which scripts keep data, each [`Owner`] apart from the others. Clones share it.
///
/// The disk is used by a thread of the file's own, and the methods' futures run on any executor. The file stays
/// locked against other processes until the last clone, and the last sandbox that was given one, is dropped.
///
/// ```
/// use moonpen::{Owner, Storage};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let storage = Storage::open(folder.path().join("plugins.db"))?;
/// let owner = Owner::unsigned("scores");
/// pollster::block_on(storage.set(&owner, "best", 120))?;
/// assert_eq!(pollster::block_on(storage.get(&owner, "best"))?, 120.into());
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone)]
pub struct Storage {
    worker: Arc<Worker>,
    quota: u64,
}

impl Storage {
    /// Opens the file, or makes it. If this process has it open already, the two share it.
    ///
    /// This reads the whole file to check it. One that is damaged, locked by another process, or not a storage file
    /// gives an `INVALID_ARGUMENT` and is left as it is.
    pub fn open(path: impl AsRef<Path>) -> Result<Storage, Error> {
        let path = path.as_ref();
        let worker = Worker::of(path).map_err(|reason| {
            let message = format!("cannot open the storage file {}: {reason}", path.display());
            Error::new(ErrorCode::InvalidArgument, message)
        })?;
        Ok(Storage { worker, quota: DEFAULT_QUOTA })
    }

    /// Sets how many bytes an owner may hold through this handle and its clones. The default is 4 MiB.
    #[must_use]
    pub fn with_quota(self, bytes: u64) -> Storage {
        Storage { quota: bytes, ..self }
    }

    pub(crate) fn path(&self) -> &Path {
        self.worker.path()
    }

    /// An owner's value for a key, or nil.
    pub async fn get(&self, owner: &Owner, key: impl AsRef<[u8]>) -> Result<Value, Error> {
        self.worker.get(owner.place_of(checked(key.as_ref())?)).await
    }

    /// Stores plain data under a key, or removes the key if the value is nil. It is on the disk once this is done.
    ///
    /// What would take the owner past the quota is a `BUDGET_EXCEEDED`, and changes nothing.
    pub async fn set(
        &self,
        owner: &Owner,
        key: impl AsRef<[u8]>,
        value: impl Into<Value>,
    ) -> Result<(), Error> {
        let key = checked(key.as_ref())?.to_vec();
        self.worker.set(Change { owner: owner.clone(), key, value: value.into(), quota: self.quota }).await
    }

    /// An owner's keys, in the order of their bytes.
    pub async fn keys(&self, owner: &Owner) -> Result<Vec<Vec<u8>>, Error> {
        self.worker.keys(owner.clone()).await
    }
}

fn checked(key: &[u8]) -> Result<&[u8], Error> {
    if key.len() > LONGEST_KEY {
        let message = format!("a storage key may have {LONGEST_KEY} bytes, and this one has {}", key.len());
        return Err(Error::new(ErrorCode::InvalidArgument, message));
    }
    Ok(key)
}

impl fmt::Debug for Storage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Storage").field("path", &self.path()).field("quota", &self.quota).finish()
    }
}
