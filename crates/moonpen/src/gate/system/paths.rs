//! Which file, in which granted folder, a script's path means.

use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

use crate::code::ErrorCode;
use crate::error::Error;
use crate::files::Folder;
use crate::gate::Grant;

pub(super) const READ: &str = "fs.read";
pub(super) const WRITE: &str = "fs.write";

/// The capabilities that an operation needs, the one that it is recorded under first.
pub(super) type Rights = &'static [&'static str];

/// A file that a script may reach, unless the rest of the path leads out of the folder.
pub(super) struct Location {
    /// The grant whose folder it is.
    home: Arc<Grant>,
    pub rest: PathBuf,
    /// A grant for each of the rights.
    pub permits: Vec<Arc<Grant>>,
}

fn folder_of(grant: &Grant) -> &Folder {
    grant.resource().expect("only grants of folders are searched")
}

impl Location {
    pub fn with_rest(self, rest: PathBuf) -> Location {
        Location { rest, ..self }
    }

    pub fn folder(&self) -> &Folder {
        folder_of(&self.home)
    }
}

/// The live grants of folders, in the order in which they were given.
pub(super) struct Folders<'a>(Vec<&'a Arc<Grant>>);

impl<'a> Folders<'a> {
    pub fn among(grants: &'a [Arc<Grant>]) -> Folders<'a> {
        Folders(
            grants.iter().filter(|grant| grant.is_live() && grant.resource::<Folder>().is_some()).collect(),
        )
    }

    /// Rights go by where a folder really is, and not by its name, which may pass through a link.
    fn in_folder(&self, home: &Arc<Grant>, rest: PathBuf, rights: Rights) -> Option<Location> {
        let permit = |right: &&str| {
            let covers =
                |grant: &Grant| grant.capability == *right && folder_of(grant).contains(folder_of(home));
            self.0.iter().copied().find(|grant| covers(grant)).cloned()
        };
        Some(Location {
            home: home.clone(),
            rest,
            permits: rights.iter().map(permit).collect::<Option<_>>()?,
        })
    }

    /// A path that names a granted folder means only that one. Any other relative path may start in any folder.
    pub fn locate(&self, path: &Path, rights: Rights) -> Result<Option<Location>, Error> {
        let named: Vec<_> =
            self.0.iter().filter_map(|&home| Some((home, folder_of(home).rest_of(path)?))).collect();
        if named.is_empty() && path.is_relative() {
            return self.search(path, rights);
        }
        // The outermost folder leaves the most room for `..` and links.
        let permitted = named.into_iter().filter_map(|(home, rest)| self.in_folder(home, rest, rights));
        let mut location = permitted.min_by_key(|location| location.folder().real_path.as_os_str().len());
        if path.as_os_str().as_encoded_bytes().last().is_some_and(|&last| is_separator(last.into())) {
            location.iter_mut().for_each(|location| location.rest.push(""));
        }
        Ok(location)
    }

    fn search(&self, path: &Path, rights: Rights) -> Result<Option<Location>, Error> {
        let mut candidates: Vec<Location> = Vec::new();
        // Those granted for the first right come first, so that the order of the others' grants does not matter.
        let (own, others): (Vec<&Arc<Grant>>, Vec<_>) =
            self.0.iter().copied().partition(|grant| grant.capability == rights[0]);
        for home in own.into_iter().chain(others.into_iter().filter(|_| rights.len() > 1)) {
            if candidates.iter().all(|known| known.folder().real_path != folder_of(home).real_path) {
                candidates.extend(self.in_folder(home, path.into(), rights));
            }
        }
        let mut holders =
            (0..candidates.len()).filter(|&at| candidates.len() > 1 && candidates[at].folder().has(path));
        match (holders.next(), holders.next()) {
            (Some(one), Some(other)) => {
                let [one, other] = [one, other].map(|at| candidates[at].folder().path_of(path));
                let message = format!(
                    "the path '{}' may mean '{}' or '{}'",
                    path.display(),
                    one.display(),
                    other.display()
                );
                Err(Error::new(ErrorCode::InvalidArgument, message))
            }
            (holder, _) => Ok(candidates.into_iter().nth(holder.unwrap_or(0))),
        }
    }

    pub fn first_writable(&self) -> Option<Location> {
        let home = self.0.iter().find(|grant| grant.capability == WRITE)?;
        self.in_folder(home, PathBuf::new(), &[WRITE])
    }

    /// Whether any part of a folder can be read.
    pub fn can_read_in(&self, folder: &Folder) -> bool {
        let mut readable =
            self.0.iter().filter(|grant| grant.capability == READ).map(|grant| folder_of(grant));
        readable.any(|readable| readable.contains(folder) || folder.contains(readable))
    }
}
