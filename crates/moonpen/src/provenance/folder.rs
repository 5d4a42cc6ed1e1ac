//! Reading the files of a folder, which are also those that its pack gets.

use std::io;
use std::path::Path;

use bstr::ByteSlice;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, DirEntry};

use super::contents::{Files, MOST_BYTES, MOST_FILES, SIGNATURE, check_name, too_many_bytes, too_many_files};
use crate::source::read_at_most;

/// The word that a secret key's file starts with.
pub(crate) const SECRET_KEY: &str = "moonpen-secret-key";

/// Bounds the walk of a folder that is full of empty folders or of files that are left out.
const MOST_ENTRIES: usize = 10 * MOST_FILES;

/// How far into a zip the name of its first file starts.
const FIRST_NAME: usize = 30;

#[derive(Default)]
pub(super) struct Folder {
    pub files: Files,
    pub left_out: Vec<String>,
    bytes: usize,
    entries: usize,
}

impl Folder {
    pub fn read(path: &Path) -> io::Result<Folder> {
        let mut folder = Folder::default();
        folder.add_all(&Dir::open_ambient_dir(path, ambient_authority())?, b"")?;
        folder.left_out.sort();
        Ok(folder)
    }

    /// The limit on a name's length bounds the recursion.
    fn add_all(&mut self, folder: &Dir, prefix: &[u8]) -> io::Result<()> {
        for entry in folder.entries()? {
            let entry = entry?;
            let own_name = entry.file_name();
            let name = [prefix, own_name.as_encoded_bytes()].concat();
            self.entries += 1;
            if self.entries > MOST_ENTRIES {
                return Err(io::Error::other(too_many_files()));
            }
            let kind = entry.file_type()?;
            if own_name.as_encoded_bytes().starts_with(b".") || !kind.is_dir() && is_named_as_private(&name) {
                self.left_out.push(name.to_str_lossy().into());
                continue;
            }
            let name = check_name(&name).map_err(io::Error::other)?;
            if kind.is_dir() {
                self.add_all(&entry.open_dir().map_err(naming(name))?, format!("{name}/").as_bytes())?;
            } else if kind.is_file() {
                self.add_file(&entry, name)?;
            } else {
                let kind = if kind.is_symlink() { "a link" } else { "not a regular file" };
                return Err(io::Error::other(format!("'{name}' is {kind}, which a pack cannot hold")));
            }
        }
        Ok(())
    }

    fn add_file(&mut self, entry: &DirEntry, name: &str) -> io::Result<()> {
        let room = MOST_BYTES - self.bytes;
        let read = |file: cap_std::fs::File| match file.metadata()?.len() {
            length if length > room as u64 => Ok(None),
            _ => read_at_most(file, room),
        };
        let bytes = entry.open().and_then(read).map_err(naming(name))?;
        let bytes = bytes.ok_or_else(|| io::Error::other(too_many_bytes()))?;
        if holds_key(name, &bytes) || is_pack(&bytes) {
            self.left_out.push(name.into());
        } else if self.files.len() == MOST_FILES {
            return Err(io::Error::other(too_many_files()));
        } else {
            self.bytes += bytes.len();
            self.files.insert(name.into(), bytes);
        }
        Ok(())
    }
}

fn naming(name: &str) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("{name}: {error}"))
}

fn is_named_as_private(name: &[u8]) -> bool {
    let name = name.to_ascii_lowercase();
    name == SIGNATURE.as_bytes() || [".key", ".pub", ".mpack"].iter().any(|end| name.ends_with_str(end))
}

/// Finds a key that was renamed. Lua that handles PEM names its markers without holding a key.
fn holds_key(name: &str, bytes: &[u8]) -> bool {
    bytes.contains_str(format!("{SECRET_KEY} 1 "))
        || !name.ends_with(".lua") && bytes.contains_str("PRIVATE KEY-----")
}

/// Finds an earlier build of the folder, whatever it was called.
fn is_pack(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK") && bytes.get(FIRST_NAME..).is_some_and(|rest| rest.starts_with_str(SIGNATURE))
}
