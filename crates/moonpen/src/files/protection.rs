//! The host's own files, which no script may change: modules, trust stores, keys and storage.

use std::io;
use std::path::{Component, Path, PathBuf};

use cap_fs_ext::MetadataExt;
use cap_std::fs::Metadata;

use super::folder::Folder;
use crate::code::ErrorCode;
use crate::error::Error;

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub struct Protected {
    /// What it is, and its path as the host gave it.
    description: String,
    real_path: PathBuf,
    /// Where the links on the way to it are. Whoever can replace one decides where the path leads.
    links: Vec<PathBuf>,
    /// Its device and number, if it is a file.
    identity: Option<(u64, u64)>,
}

impl Protected {
    /// The path need not exist, since a script must not be the one to make it either.
    pub fn new(kind: &str, path: &Path) -> Result<Protected, Error> {
        let description = format!("{kind} {}", path.display());
        let (mut real_path, mut links) = (PathBuf::new(), Vec::new());
        std::path::absolute(path).and_then(|path| follow(&path, &mut real_path, &mut links)).map_err(
            |error| Error::new(ErrorCode::InvalidArgument, format!("cannot find {description}: {error}")),
        )?;
        let file = real_path.is_file().then(|| std::fs::File::open(&real_path).ok()).flatten();
        let identity = file.and_then(|file| Metadata::from_file(&file).ok()).as_ref().map(identity);
        Ok(Protected { description, real_path, links, identity })
    }

    pub fn is_file(&self, metadata: &Metadata) -> bool {
        self.identity == Some(identity(metadata))
    }

    /// Refuses a writable folder that holds it, or lies in it.
    pub fn check(&self, writable: &Folder) -> Result<(), Error> {
        let folder = &writable.real_path;
        let is_inside = self.links.iter().chain([&self.real_path]).any(|path| path.starts_with(folder));
        if !is_inside && !folder.starts_with(&self.real_path) {
            return Ok(());
        }
        let message = format!("the writable folder {} overlaps {}", folder.display(), self.description);
        let help = "a script could change what the host trusts; give `fs.write` a folder of its own";
        Err(Error::new(ErrorCode::InvalidArgument, message).with_help(|| Some(help.into())))
    }
}

fn identity(metadata: &Metadata) -> (u64, u64) {
    (metadata.dev(), metadata.ino())
}

/// Moves `place` along a path, as the system would. Unlike `canonicalize`, it tells of links and needs nothing to exist.
fn follow(path: &Path, place: &mut PathBuf, links: &mut Vec<PathBuf>) -> io::Result<()> {
    for part in path.components() {
        match part {
            Component::CurDir => continue,
            Component::ParentDir => drop(place.pop()),
            _ => place.push(part),
        }
        match place.read_link() {
            Ok(_) if links.len() == MOST_LINKS => return Err(io::Error::other("it has too many links")),
            Ok(target) => {
                links.push(place.clone());
                place.pop();
                follow(&target, place, links)?;
            }
            // This gives the spelling that a folder's real path has, where a file system allows several.
            Err(_) => *place = place.canonicalize().unwrap_or_else(|_| place.clone()),
        }
    }
    Ok(())
}
