//! Small files that must never be seen half written, nor lose one of two changes.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::code::ErrorCode;
use crate::error::Error;
use crate::limits::size;
use crate::source::{read_at_most, unreadable, without_mark};

const MOST_BYTES: usize = 16 << 20;

/// Who may read a new file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Readers {
    Owner,
    Anyone,
}

pub(super) fn read(path: &Path) -> Result<String, Error> {
    text_of(path).map_err(|error| unreadable(&path.to_string_lossy(), &error))
}

/// A file that does not exist yet has no text.
pub(super) fn read_if_present(path: &Path) -> Result<String, Error> {
    if path.try_exists().is_ok_and(|exists| !exists) { Ok(String::new()) } else { read(path) }
}

fn text_of(path: &Path) -> io::Result<String> {
    let bytes = read_at_most(File::open(path)?, MOST_BYTES)?;
    let bytes = bytes.ok_or_else(|| io::Error::other(format!("it is larger than {}", size(MOST_BYTES))))?;
    let text = str::from_utf8(without_mark(&bytes).map_err(io::Error::other)?);
    let text = text.map_err(|_| io::Error::other("it is not UTF-8 text"))?;
    // Were a lone CR no end of a line, a comment could swallow the revocation after it.
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Rewrites a file while no other process does. If `change` fails, the file stays as it is.
pub(super) fn update(path: &Path, change: impl FnOnce(&str) -> Result<String, Error>) -> Result<(), Error> {
    let lock = || {
        fs::create_dir_all(folder_of(path))?;
        let file = File::create(real(path).with_added_extension("lock"))?;
        file.lock().map(|()| file)
    };
    let _held = lock().map_err(|error| unwritable(path, &error))?;
    replace(path, change(&read_if_present(path)?)?.as_bytes())
}

pub(super) fn replace(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let write = |path: &Path| {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let draft = draft(path, bytes, Readers::Anyone)?;
        old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
        draft.persist(path)?;
        sync_folder(path)
    };
    write(&real(path)).map_err(|error| unwritable(path, &error))
}

/// Writes a file that must not exist yet.
pub(super) fn create(path: &Path, bytes: &[u8], readers: Readers) -> Result<(), Error> {
    let write = || {
        draft(path, bytes, readers)?.persist_noclobber(path)?;
        sync_folder(path)
    };
    write().map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => unwritable(path, &io::Error::other("it already exists")),
        _ => unwritable(path, &error),
    })
}

fn draft(path: &Path, bytes: &[u8], readers: Readers) -> io::Result<NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    if readers == Readers::Anyone {
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut draft = builder.tempfile_in(folder_of(path))?;
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

/// Makes a rename outlast a loss of power, where a folder can be opened.
fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}

/// A link to the file stays a link.
fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub(super) fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::new(ErrorCode::InvalidArgument, format!("cannot write {}: {error}", path.display()))
}
