//! What is known of a piece of code before it runs.

use std::fmt;

use serde::Serialize;

use super::manifest::Manifest;
use super::request::Request;
use super::signer::PublicKey;
use crate::hash::Hash;
use crate::inert::Inert;

/// What a piece of code is, who stands behind it, and what it asks for. It is displayed as one line for a person.
///
/// ```
/// let bundle = moonpen::Bundle::script(moonpen::Source::new("answer.lua", "return 42")?)?;
/// assert_eq!(bundle.provenance().to_string(), "answer.lua (unsigned script)");
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The hash of a script's bytes, or of the names and bytes of all files. A folder and its pack have the same.
    pub hash: Hash,
    /// The form it came in.
    pub origin: Origin,
    /// The path or name that the host gave for it.
    pub source: String,
    /// Who signed it. Only a pack has a signer.
    pub signer: Option<PublicKey>,
    /// What checking it has found.
    pub validation: Validation,
    /// What it says of itself. Only a single script can do without.
    pub manifest: Option<Manifest>,
}

/// The form that code came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Origin {
    /// One unsigned script.
    #[serde(rename = "script")]
    Script,
    /// An unsigned folder, for development.
    #[serde(rename = "unsigned folder")]
    Folder,
    /// A signed pack.
    #[serde(rename = "pack")]
    Pack,
}

/// What checking code without running it has found. It is advice: nothing is granted or refused for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Validation {
    /// It has not been checked.
    #[default]
    Unchecked,
    /// The check found no error.
    Passed,
    /// The check found an error.
    Failed,
}

impl Provenance {
    /// The name in the manifest, or else the source.
    pub fn name(&self) -> &str {
        self.manifest.as_ref().and_then(|manifest| manifest.name.as_deref()).unwrap_or(&self.source)
    }

    /// The capabilities that its manifest asks for.
    pub fn requests(&self) -> &[Request] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.capabilities)
    }
}

impl fmt::Display for Provenance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", Inert(self.name()))?;
        if let Some(Manifest { version, author, .. }) = &self.manifest {
            version.iter().try_for_each(|version| write!(out, " {version}"))?;
            author.iter().try_for_each(|author| write!(out, " by {author}"))?;
        }
        match (self.signer, self.origin) {
            (Some(signer), _) => write!(out, " (signed by {signer})"),
            (None, Origin::Folder) => out.write_str(" (unsigned folder)"),
            (None, _) => out.write_str(" (unsigned script)"),
        }
    }
}

impl fmt::Display for Validation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
