//! Reading the values of a manifest, with errors that point at the place.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use bstr::ByteSlice;
use bytesize::ByteSize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::contents::is_unprintable;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::location::Location;
use crate::nearest::nearest;
use crate::source::chunk_name;

const MOST_BYTES: usize = 64 << 10;
const LONGEST_TEXT: usize = 1000;

pub(super) type Field<'a> = Spanned<DeValue<'a>>;

/// The TOML of a manifest, within the file that holds it. Spans count from the start of the TOML.
#[derive(Clone)]
pub(super) struct Document {
    pub file: String,
    pub text: Arc<Vec<u8>>,
    pub toml: Range<usize>,
}

impl Document {
    pub fn parse(&self) -> Result<DeTable<'_>, Error> {
        if self.toml.len() > MOST_BYTES {
            return Err(self.fault(0..0, format!("a manifest can have at most {}KiB", MOST_BYTES >> 10)));
        }
        let toml = self.text[self.toml.clone()].to_str().map_err(|error| {
            self.fault(
                error.valid_up_to()..error.valid_up_to() + 1,
                "the text is not UTF-8; save it as UTF-8",
            )
        })?;
        let table = DeTable::parse(toml);
        table
            .map(Spanned::into_inner)
            .map_err(|error| self.fault(error.span().unwrap_or(0..0), error.message()))
    }

    pub fn line_at(&self, offset: usize) -> u32 {
        1 + memchr::memchr_iter(b'\n', &self.text[..self.toml.start + offset]).count() as u32
    }

    pub fn fault(&self, span: Range<usize>, reason: impl AsRef<str>) -> Error {
        let line = self.line_at(span.start);
        let span = self.toml.start + span.start..self.toml.start + span.end;
        let location = Location::in_text(&chunk_name(&self.file), self.text.clone(), line, span);
        Error::new(ErrorCode::InvalidManifest, format!("{}:{line}: {}", self.file, reason.as_ref()))
            .at(Some(location), Vec::new())
    }

    /// The error for a name that is not one of `known`.
    pub fn unknown(&self, span: Range<usize>, kind: &str, name: &str, known: &[&str]) -> Error {
        let guess = nearest(name, known.iter().copied()).map(|guess| format!("; did you mean '{guess}'?"));
        let help = format!("the choices are {}", known.join(", "));
        self.fault(span, format!("unknown {kind} '{name}'{}", guess.unwrap_or_default()))
            .with_help(move || Some(help))
    }

    /// One line that is safe to show to a person.
    pub fn line_of_text(&self, field: &Field) -> Result<String, Error> {
        let reason = match field.get_ref().as_str() {
            None => "expected text in quotes",
            Some(text) if text.trim().is_empty() => "the text is empty",
            Some(text) if text.len() > LONGEST_TEXT => "the text is longer than 1000 bytes",
            Some(text) if text.contains(is_unprintable) => "the text has a line break or a control character",
            Some(text) => return Ok(text.trim().into()),
        };
        Err(self.fault(field.span(), reason))
    }

    pub fn count(&self, field: &Field) -> Result<u64, Error> {
        whole_number(field)
            .ok_or_else(|| self.fault(field.span(), "expected a whole number such as 5000 or 1e6"))
    }

    pub fn duration(&self, field: &Field) -> Result<Duration, Error> {
        let duration = field.get_ref().as_str().and_then(|text| humantime::parse_duration(text).ok());
        duration.ok_or_else(|| self.fault(field.span(), r#"expected a time such as "100ms" or "2s""#))
    }

    pub fn size(&self, field: &Field) -> Result<usize, Error> {
        let with_unit = || field.get_ref().as_str()?.parse().ok().map(|ByteSize(bytes)| bytes);
        let size = whole_number(field).or_else(with_unit).map(|size| size.try_into().unwrap_or(usize::MAX));
        size.ok_or_else(|| self.fault(field.span(), r#"expected a size such as 4096 or "16MiB""#))
    }
}

pub(super) fn whole_number(field: &Field) -> Option<u64> {
    let text = match field.get_ref() {
        DeValue::Integer(integer) => return u64::from_str_radix(integer.as_str(), integer.radix()).ok(),
        DeValue::Float(float) => float.as_str(),
        other => other.as_str()?,
    };
    text.parse()
        .ok()
        .filter(|number: &f64| *number >= 0.0 && number.fract() == 0.0)
        .map(|number| number as u64)
}
