//! What a check has found.

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

use crate::error::Error;
use crate::hash::Hash;
use crate::inert::{self, Inert};
use crate::provenance::Validation;

/// The most findings that are given.
pub(super) const MOST_FINDINGS: usize = 100;

/// What a [`Checker`](super::Checker) has found. It displays as text, with a script's control characters escaped.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CheckReport {
    /// `Failed` if any finding is an error, and otherwise `Passed`.
    pub validation: Validation,
    /// The hash of what was checked.
    pub hash: Hash,
    /// The capabilities that it uses, in the order of their names.
    pub capabilities: Vec<String>,
    /// At most 100 findings, the errors first. Each name is reported once for each file.
    pub findings: Vec<Finding>,
    /// How many more there are.
    pub omitted: usize,
}

/// One mistake, or one likely mistake.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Whether it fails the check.
    pub severity: Severity,
    /// What sort of mistake it is.
    pub kind: FindingKind,
    /// The file that it is in.
    pub file: String,
    /// Its line, unless it is about the whole file.
    pub line: Option<u32>,
    /// The global, member or capability that it is about.
    pub name: Option<String>,
    /// What is wrong.
    pub message: String,
    /// What would likely put it right.
    pub help: Option<String>,
}

/// Whether a [`Finding`] fails the check.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The code will not work as written if it gets there.
    Error,
    /// The code may well work.
    Warning,
}

/// What sort of mistake a [`Finding`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingKind {
    /// The file is not Lua 5.4.
    SyntaxError,
    /// The manifest cannot be read, or names a capability that the host does not have.
    InvalidManifest,
    /// A global is read that nothing sets.
    UnknownGlobal,
    /// A library's or the host's table has no such member.
    UnknownMember,
    /// A function is used whose capability is not declared.
    UndeclaredCapability,
    /// A capability is declared that no function needs.
    UnusedCapability,
    /// A function is used that no grant allows, such as `os.execute` or `debug.sethook`.
    Unavailable,
}

impl CheckReport {
    /// Whether there is no error. There may be warnings.
    pub fn is_ok(&self) -> bool {
        self.validation == Validation::Passed
    }

    /// One line of JSON that is safe to print on a terminal.
    pub fn to_json(&self) -> String {
        inert::json(self)
    }
}

impl Finding {
    pub(super) fn of_error(kind: FindingKind, error: &Error, file: &str) -> Finding {
        let (file, line) = (error.file().unwrap_or(file), error.line());
        let place = line.and_then(|line| error.message().split_once(&format!(":{line}: ")));
        Finding {
            severity: Severity::Error,
            kind,
            file: file.into(),
            line,
            name: None,
            message: place.map_or(error.message(), |(_, problem)| problem).into(),
            help: error.help().map(Into::into),
        }
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}", Inert(&self.file))?;
        self.line.map_or(Ok(()), |line| write!(out, ":{line}"))?;
        out.write_str(": ")?;
        self.severity.serialize(&mut *out)?;
        out.write_str("[")?;
        self.kind.serialize(&mut *out)?;
        write!(out, "]: {}", Inert(&self.message))?;
        self.help.as_ref().map_or(Ok(()), |help| write!(out, "\n  help: {}", Inert(help)))
    }
}

impl Display for CheckReport {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| writeln!(out, "{finding}"))?;
        if self.omitted > 0 {
            writeln!(out, "and {} more", self.omitted)?;
        }
        write!(out, "check {}", self.validation)?;
        if !self.capabilities.is_empty() {
            write!(out, "; it uses {}", self.capabilities.join(", "))?;
        }
        Ok(())
    }
}
