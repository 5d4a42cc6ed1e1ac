//! Making a storage file, and checking one before it is used.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use redb::backends::FileBackend;
use redb::{Builder, Database};
use tempfile::NamedTempFile;

use super::rehearsal::Rehearsal;
use super::tables::{self, FORMAT};

/// The most memory that redb keeps pages in. Its own default is a gibibyte.
const CACHE_BYTES: usize = 16 << 20;

/// Why a file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Unusable {
    #[error("another process has it open")]
    Locked,
    #[error("it is not a Moonpen storage file, or its start is damaged; it has been left as it is")]
    Foreign,
    #[error("it is damaged ({0}) and has been left as it is; restore it, or move it away to start afresh")]
    Damaged(String),
    #[error("it has format {0}, and this release of Moonpen reads only format {FORMAT}")]
    Newer(u64),
    #[error("it is not a regular file")]
    Irregular,
    #[error(transparent)]
    System(#[from] io::Error),
}

impl From<redb::Error> for Unusable {
    fn from(error: redb::Error) -> Unusable {
        match error {
            redb::Error::DatabaseAlreadyOpen | redb::Error::LockProtocolMismatch => Unusable::Locked,
            redb::Error::UpgradeRequired(_) => Unusable::Foreign,
            redb::Error::Io(error) if error.kind() == ErrorKind::InvalidData => Unusable::Foreign,
            redb::Error::Io(error) if error.raw_os_error().is_some() => Unusable::System(error),
            redb::Error::Corrupted(detail) => Unusable::Damaged(detail),
            error => Unusable::Damaged(error.to_string()),
        }
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

/// The real path of the file, which is made if there is none.
pub fn find_or_make(path: &Path) -> Result<PathBuf, Unusable> {
    if !path.try_exists()? {
        make(&std::path::absolute(path)?)?;
    }
    Ok(path.canonicalize()?)
}

/// The file gets its name only when it is complete, so that no crash leaves half of one.
fn make(path: &Path) -> Result<(), Unusable> {
    let folder = path.parent().ok_or(Unusable::Irregular)?.canonicalize()?;
    let draft = NamedTempFile::with_prefix_in(".moonpen-", &folder)?;
    fill(draft.reopen()?)?;
    match draft.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error.into()),
        // Only Unix can sync a folder.
        _ if cfg!(unix) => Ok(File::open(folder)?.sync_all()?),
        _ => Ok(()),
    }
}

fn fill(empty: File) -> Result<(), redb::Error> {
    tables::create(&builder().create_with_backend(FileBackend::new(empty))?)
}

pub fn open(path: &Path) -> Result<Database, Unusable> {
    // Merely opening a FIFO or a device can block.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(Unusable::Irregular);
    }
    let file = File::options().read(true).write(true).open(path)?;
    if metadata.len() == 0 {
        fill(file)?;
    } else {
        let inspected = catch_unwind(|| inspect(file));
        match inspected.map_err(|_| Unusable::Damaged("it cannot be read".into()))?? {
            Some(FORMAT) => {}
            Some(format) => return Err(Unusable::Newer(format)),
            None => return Err(Unusable::Foreign),
        }
    }
    Ok(builder().open(path).map_err(redb::Error::from)?)
}

/// Verifies every page and gives the format, without a change to the file.
fn inspect(file: File) -> Result<Option<u64>, redb::Error> {
    tables::format(&builder().set_check_integrity_on_open(true).create_with_backend(Rehearsal::new(file)?)?)
}
