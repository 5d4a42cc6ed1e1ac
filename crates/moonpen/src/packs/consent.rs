//! Remembering what a user has allowed each pack.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::stored;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::provenance::{Provenance, PublicKey, Request};

/// A file that remembers what a user has allowed each signed pack, so that only a change is asked about.
///
/// ```
/// use moonpen::{Bundle, Consent, ConsentStore, Source};
///
/// # let folder = tempfile::tempdir().unwrap();
/// let answers = ConsentStore::at(folder.path().join("consent.json"));
/// let script = Bundle::script(Source::new("answer.lua", "return 42")?)?;
/// assert_eq!(answers.recall(script.provenance())?, Consent::Unsigned);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConsentStore {
    path: PathBuf,
}

/// Whether an earlier answer holds for a pack. It is displayed as a sentence for the user.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Consent {
    /// It holds, and these are the grants that the user gave.
    Given(Vec<String>),
    /// The user has not allowed a pack of this name.
    NotAsked,
    /// Anyone can claim a name, so nothing is remembered for unsigned code.
    Unsigned,
    /// The user allowed a pack of this name from this other signer.
    SignerChanged(PublicKey),
    /// The user has had this later version.
    WentBack(String),
    /// The user has not been asked for these.
    AsksForMore(Vec<Request>),
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    format: u32,
    packs: BTreeMap<String, Answer>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    signer: PublicKey,
    version: Version,
    asked: Vec<String>,
    grants: Vec<String>,
}

impl ConsentStore {
    /// The store in a file, which need not exist yet. A damaged one is `INVALID_ARGUMENT` and is never overwritten.
    pub fn at(path: impl Into<PathBuf>) -> ConsentStore {
        ConsentStore { path: path.into() }
    }

    /// Whether the user's earlier answer holds for a pack that is about to run.
    ///
    /// Where it holds for an update, the update is recorded, so that going back from it needs consent.
    pub fn recall(&self, pack: &Provenance) -> Result<Consent, Error> {
        if pack.signer.is_none() {
            return Ok(Consent::Unsigned);
        }
        let mut contents = self.parse(&stored::read_if_present(&self.path)?)?;
        let before = contents.packs.get(pack.name()).cloned();
        let mut consent = contents.advance(pack);
        if contents.packs.get(pack.name()) != before.as_ref() {
            self.update(|contents| consent = contents.advance(pack))?;
        }
        Ok(consent)
    }

    /// Records that the user has seen all that a pack asks for, and gave these grants. Unsigned code is passed over.
    pub fn remember(&self, pack: &Provenance, grants: &[String]) -> Result<(), Error> {
        let Some(answer) = Answer::new(pack, grants) else { return Ok(()) };
        self.update(|contents| drop(contents.packs.insert(pack.name().into(), answer)))
    }

    /// Drops the answer for the pack with that name, and tells whether there was one.
    pub fn forget(&self, name: &str) -> Result<bool, Error> {
        let mut was_there = false;
        self.update(|contents| was_there = contents.packs.remove(name).is_some()).map(|()| was_there)
    }

    fn update(&self, change: impl FnOnce(&mut Contents)) -> Result<(), Error> {
        stored::update(&self.path, |text| {
            let mut contents = self.parse(text)?;
            change(&mut contents);
            Ok(serde_json::to_string_pretty(&contents).expect("the keys are strings") + "\n")
        })
    }

    fn parse(&self, text: &str) -> Result<Contents, Error> {
        let refuse =
            |reason| Error::new(ErrorCode::InvalidArgument, format!("{} {reason}", self.path.display()));
        let damaged = |error| refuse(format!("is damaged: {error}; delete it to be asked afresh"));
        if text.is_empty() {
            return Ok(Contents { format: 1, packs: BTreeMap::new() });
        }
        match serde_json::from_str::<Versioned>(text).map_err(damaged)?.format {
            1 => serde_json::from_str(text).map_err(damaged),
            format => Err(refuse(format!("has format {format}, and this release reads only format 1"))),
        }
    }
}

impl Contents {
    /// Judges a pack by the answer under its name, which becomes the pack's own if it holds.
    fn advance(&mut self, pack: &Provenance) -> Consent {
        let Some(old) = self.packs.get_mut(pack.name()) else { return Consent::NotAsked };
        let Some(new) = Answer::new(pack, &old.grants) else { return Consent::Unsigned };
        let more = pack.requests().iter().filter(|request| !old.asked.contains(&request.to_string()));
        let more: Vec<_> = more.cloned().collect();
        if new.signer != old.signer {
            Consent::SignerChanged(old.signer)
        } else if new.version.cmp_precedence(&old.version).is_lt() {
            Consent::WentBack(old.version.to_string())
        } else if !more.is_empty() {
            Consent::AsksForMore(more)
        } else {
            *old = new;
            Consent::Given(old.grants.clone())
        }
    }
}

impl Answer {
    fn new(pack: &Provenance, grants: &[String]) -> Option<Answer> {
        Some(Answer {
            signer: pack.signer?,
            version: pack.manifest.as_ref()?.version.as_ref()?.parse().ok()?,
            asked: pack.requests().iter().map(Request::to_string).collect(),
            grants: grants.into(),
        })
    }
}

impl fmt::Display for Consent {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Consent::Given(_) => out.write_str("You have allowed it before."),
            Consent::NotAsked => out.write_str("You have not allowed it before."),
            Consent::Unsigned => out.write_str("It is unsigned, so no answer is remembered."),
            Consent::SignerChanged(signer) => write!(out, "Its signer has changed: you allowed {signer}."),
            Consent::WentBack(version) => {
                write!(out, "It is older than version {version}, which you have run.")
            }
            Consent::AsksForMore(more) => {
                let more: Vec<_> = more.iter().map(Request::to_string).collect();
                write!(out, "It asks for more than you allowed before: {}.", more.join(", "))
            }
        }
    }
}
