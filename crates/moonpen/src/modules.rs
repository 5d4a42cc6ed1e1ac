//! The only files that `require`, `loadfile` and `dofile` can see.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use cap_std::ambient_authority;
use cap_std::fs::Dir;
use moonpen_vm::Lookup;

use crate::source::{preamble, read_at_most};

/// A path with more parts than this is not followed from one folder into another.
const MOST_PARTS: usize = 32;

/// The most files of one folder that are listed.
const MOST_LISTED: usize = 1000;

const OUTSIDE: &str = "it leads outside the module folders";

#[derive(Clone, Default)]
pub(crate) struct Modules {
    /// The files of a pack, which hide all others.
    pub bundled: Arc<BTreeMap<String, Vec<u8>>>,
    texts: BTreeMap<String, Vec<u8>>,
    folders: Vec<Arc<Folder>>,
}

struct Folder {
    /// Every file is opened through this handle, which nothing can lead out of.
    handle: Dir,
    real_path: PathBuf,
}

impl Modules {
    pub fn add_text(&mut self, path: &str, text: &[u8]) {
        self.texts.insert(path.trim_start_matches("./").into(), text.into());
    }

    pub fn add_folder(&mut self, path: &Path) -> io::Result<()> {
        let real_path = path.canonicalize()?;
        self.folders.push(Arc::new(Folder {
            handle: Dir::open_ambient_dir(&real_path, ambient_authority())?,
            real_path,
        }));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.bundled.is_empty() && self.texts.is_empty() && self.folders.is_empty()
    }

    pub fn find(&self, path: &[u8], most_bytes: usize) -> Lookup {
        let name = path.to_str().ok().map(|path| path.trim_start_matches("./"));
        if let Some(text) = name.and_then(|name| self.bundled.get(name).or_else(|| self.texts.get(name))) {
            return checked((text.len() <= most_bytes).then(|| text.clone()));
        }
        let Ok(path) = path.to_path() else { return Lookup::Missing };
        let mut reason = None;
        for folder in &self.folders {
            match self.within(folder, path, |handle, path| read(handle, path, most_bytes)) {
                Ok(text) => return checked(text),
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => reason = reason.or(Some(error.to_string())),
            }
        }
        reason.map_or(Lookup::Missing, Lookup::Unreadable)
    }

    /// The names of some of the files and folders in one folder of the modules, such as `pl/` or the empty path.
    pub fn list(&self, path: &str) -> Vec<String> {
        let texts = self.bundled.keys().chain(self.texts.keys());
        let texts = texts.filter_map(|name| name.strip_prefix(path)?.split('/').next());
        let listings = self.folders.iter().filter_map(|folder| {
            self.within(folder, &Path::new(".").join(path), |handle, path| handle.read_dir(path)).ok()
        });
        let files = listings.flat_map(|listing| listing.take(MOST_LISTED).flatten());
        let files = files.filter_map(|entry| entry.file_name().into_string().ok());
        texts.take(MOST_LISTED).map(String::from).chain(files).collect()
    }

    /// Acts on a path in a folder, or in the module folder that its links lead to.
    fn within<T>(
        &self,
        folder: &Folder,
        path: &Path,
        act: impl Fn(&Dir, &Path) -> io::Result<T>,
    ) -> io::Result<T> {
        match act(&folder.handle, path) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
            result => return result,
        }
        // Each step is checked, so that a script cannot learn what exists beyond a link that leads outside.
        let (mut real_path, mut home) = (folder.real_path.clone(), folder);
        for (index, part) in path.components().enumerate() {
            real_path = real_path.join(part).canonicalize()?;
            let found = self.folders.iter().find(|folder| real_path.starts_with(&folder.real_path));
            home = found.filter(|_| index < MOST_PARTS).ok_or_else(|| io::Error::other(OUTSIDE))?;
        }
        act(&home.handle, &Path::new(".").join(real_path.strip_prefix(&home.real_path).unwrap_or(path)))
    }
}

fn read(folder: &Dir, path: &Path, most_bytes: usize) -> io::Result<Option<Vec<u8>>> {
    // Merely opening a FIFO or a device can block.
    match folder.metadata(path)? {
        metadata if metadata.is_dir() => Err(io::Error::other("it is a folder")),
        metadata if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        metadata if metadata.len() > most_bytes as u64 => Ok(None),
        _ => read_at_most(folder.open(path)?, most_bytes),
    }
}

fn checked(text: Option<Vec<u8>>) -> Lookup {
    let Some(mut text) = text else { return Lookup::TooLarge };
    match preamble(&text, true) {
        Ok(start) => {
            text.drain(..start);
            Lookup::Found(text)
        }
        Err(reason) => Lookup::Unreadable(reason.into()),
    }
}
