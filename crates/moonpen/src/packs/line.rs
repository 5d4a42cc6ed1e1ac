//! The lines that key files and trust stores are made of: `KIND 1 KEY NAME`, where 1 is the format.

use std::path::Path;

use crate::code::ErrorCode;
use crate::error::Error;
use crate::provenance::contents::is_unprintable;
use crate::provenance::folder::SECRET_KEY;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Secret,
    Public,
    Revoked,
}

pub(super) struct Line<'a> {
    pub kind: Kind,
    pub key: &'a str,
    pub name: &'a str,
}

impl Kind {
    fn word(self) -> &'static str {
        match self {
            Kind::Secret => SECRET_KEY,
            Kind::Public => "moonpen-public-key",
            Kind::Revoked => "moonpen-revoked-key",
        }
    }
}

impl Line<'_> {
    /// A blank line or a comment gives `None`. No reason quotes the line, which may hold a secret.
    pub fn parse(text: &str) -> Result<Option<Line<'_>>, String> {
        let (word, rest) = first_word(text.trim_start_matches('\u{feff}'));
        if word.is_empty() || word.starts_with('#') {
            return Ok(None);
        }
        let kind = [Kind::Secret, Kind::Public, Kind::Revoked].into_iter().find(|kind| kind.word() == word);
        let (format, rest) = first_word(rest);
        let (key, name) = first_word(rest);
        match kind.zip(format.parse::<u32>().ok()) {
            Some((kind, 1)) => Ok(Some(Line { kind, key, name })),
            Some((_, format)) => {
                Err(format!("the key has format {format}, and this release reads only format 1"))
            }
            None => Err("this is not a key from `moonpen pack keygen`".into()),
        }
    }

    pub fn text(&self) -> String {
        format!("{} 1 {} {}", self.kind.word(), self.key, self.name).trim_end().to_owned() + "\n"
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The error for the line with that index.
pub(super) fn fault(path: &Path, index: usize, reason: &str) -> Error {
    Error::new(ErrorCode::InvalidArgument, format!("{}:{}: {reason}", path.display(), index + 1))
}

/// A key's name, made such that it stays on its line and cannot pass for a key.
pub(super) fn label(name: &str) -> String {
    name.replace(is_unprintable, " ").replace("ed25519:", "ed25519 ").trim().into()
}
