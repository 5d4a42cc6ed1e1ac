//! The lines of source around a failure.

use serde::Serialize;

use super::LONGEST_LINE;
use crate::location::{Location, lines};
use crate::redaction::{Redactor, show};

/// How many lines are given on each side.
const CONTEXT: u32 = 5;

/// One redacted line of a [`Repair`](super::Repair).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListedLine {
    /// Its number, from 1.
    pub number: u32,
    /// The line, or some 200 bytes of a longer one with `...` for the rest.
    pub text: String,
}

pub(super) struct Listing {
    pub lines: Vec<ListedLine>,
    /// It also knows the strings that were hidden in the source, which a message may quote without their field.
    pub redactor: Redactor,
}

impl Listing {
    pub fn new(location: Option<&Location>, redactor: &Redactor) -> Listing {
        let mut listing = Listing { lines: Vec::new(), redactor: redactor.clone() };
        let Some(location) = location.filter(|location| !location.source().is_empty()) else {
            return listing;
        };
        let source = location.source();
        // A secret may begin long before the lines that are shown, so all the source is searched.
        let spans = redactor.spans(source);
        listing.redactor = redactor.with_literals(source, &spans);
        let numbers = location.line.saturating_sub(CONTEXT)..=location.line.saturating_add(CONTEXT);
        let numbered = (1..=*numbers.end()).zip(lines(source)).filter(|(number, _)| numbers.contains(number));
        for (number, line) in
            numbered.filter(|(number, line)| line.start < source.len() || *number == location.line)
        {
            let token = location.around_token().map(|(before, _)| before.len());
            let token = token.filter(|at| line.len() > LONGEST_LINE && line.contains(at));
            let start = token.map_or(0, |at| at.saturating_sub(LONGEST_LINE / 2)).max(line.start);
            let text = show(&source[..line.end], &spans, start, LONGEST_LINE);
            let text = if start > line.start { format!("...{text}") } else { text };
            listing.lines.push(ListedLine { number, text });
        }
        listing
    }
}
