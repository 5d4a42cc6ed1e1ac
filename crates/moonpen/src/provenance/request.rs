//! One capability that a manifest asks for, and what a host's grant has in common with it.

use std::fmt;
use std::ops::Range;
use std::path::{Component, Path};

use serde::{Serialize, Serializer};

#[cfg(feature = "plugins")]
use crate::event_scopes::includes_events;
use crate::gate::split;

/// One capability that a manifest asks for, displayed as it was written: `storage`, or `env=LANG`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The capability's name.
    pub capability: String,
    /// The part of it that is wanted. Without one, the host chooses.
    pub scope: Option<String>,
    /// Its line in [`Manifest::file`](crate::Manifest::file).
    pub line: u32,
    pub(super) span: Range<usize>,
}

/// Which of a request and a grant lies within the other, and so is what both allow.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Narrower {
    Grant,
    Request,
}

impl Request {
    /// Whether a grant, written as `CAPABILITY[=SCOPE]`, gives all or some of what it asks for.
    pub fn is_met_by(&self, grant: &str) -> bool {
        self.narrower(grant).is_some()
    }

    pub(super) fn narrower(&self, grant: &str) -> Option<Narrower> {
        let (capability, granted) = split(grant);
        match (self.scope.as_deref(), granted) {
            _ if capability != self.capability => None,
            (None, _) => Some(Narrower::Grant),
            (Some(_), None) => Some(Narrower::Request),
            (Some(asked), Some(granted)) if asked == granted => Some(Narrower::Grant),
            (Some(asked), Some(granted)) if self.is_for_folder() => {
                narrower_folder(asked.as_ref(), granted.as_ref())
            }
            #[cfg(feature = "plugins")]
            (Some(asked), Some(granted)) if includes_events(capability, asked, granted) => {
                Some(Narrower::Grant)
            }
            #[cfg(feature = "plugins")]
            (Some(asked), Some(granted)) if includes_events(capability, granted, asked) => {
                Some(Narrower::Request)
            }
            _ => None,
        }
    }

    /// Whether its scope is a path.
    pub fn is_for_folder(&self) -> bool {
        matches!(&*self.capability, "fs.read" | "fs.write")
    }
}

fn narrower_folder(asked: &Path, granted: &Path) -> Option<Narrower> {
    // With `/private/guess/../../granted`, a manifest would learn which folders exist outside its grant.
    if asked
        .components()
        .skip_while(|part| *part == Component::ParentDir)
        .any(|part| part == Component::ParentDir)
    {
        return None;
    }
    let (asked, granted) = (asked.canonicalize().ok()?, granted.canonicalize().ok()?);
    if granted.starts_with(&asked) {
        Some(Narrower::Grant)
    } else {
        (asked.starts_with(&granted) && asked.is_dir()).then_some(Narrower::Request)
    }
}

impl fmt::Display for Request {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.capability)?;
        self.scope.iter().try_for_each(|scope| write!(out, "={scope}"))
    }
}

impl Serialize for Request {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}
