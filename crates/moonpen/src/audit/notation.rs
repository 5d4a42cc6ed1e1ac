//! A record as readable text.

use std::fmt::{self, Display, Formatter};

use super::record::{Record, RecordKind};
use super::summary::Summary;
use crate::inert;

/// A name that a script may have chosen. It is quoted unless it is plain, so that it cannot pass for the line's rest.
struct Name<'a>(&'a str);

impl Display for Name<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_./-:".contains(&byte);
        match !self.0.is_empty() && self.0.bytes().all(is_plain) {
            true => out.write_str(self.0),
            false => out.write_str(&inert::json(&self.0)),
        }
    }
}

impl Display for Summary {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match (&self.value, self.size) {
            (Some(value), _) => out.write_str(&inert::json(value))?,
            (None, Some(size)) => write!(out, "{}({size})", self.kind)?,
            (None, None) => out.write_str(self.kind)?,
        }
        self.id.map_or(Ok(()), |id| write!(out, "#{id}"))?;
        self.name.as_ref().map_or(Ok(()), |name| write!(out, "<{}>", Name(name)))?;
        self.first_seen.map_or(Ok(()), |number| write!(out, " (from {number})"))
    }
}

impl Record {
    fn write_values(&self, out: &mut Formatter) -> fmt::Result {
        for (index, value) in self.values.iter().enumerate() {
            write!(out, "{}{value}", if index > 0 { ", " } else { "" })?;
        }
        self.dropped.map_or(Ok(()), |count| write!(out, " and {count} more"))
    }

    fn write_event(&self, out: &mut Formatter) -> fmt::Result {
        let name = Name(self.name.as_deref().unwrap_or_default());
        match self.event {
            RecordKind::Start => out.write_str("start"),
            RecordKind::End => out.write_str("end"),
            RecordKind::Denial => write!(out, "denied {name}"),
            RecordKind::Dropped => {
                let (all, denials) = (self.dropped.unwrap_or(0), self.dropped_denials.unwrap_or(0));
                write!(out, "dropped {all} records, {denials} of them denials")
            }
            RecordKind::Get | RecordKind::Set => {
                let (verb, sign) = if self.event == RecordKind::Get { ("get", "->") } else { ("set", "=") };
                write!(out, "{verb} ")?;
                self.target.as_ref().map_or(Ok(()), |target| write!(out, "{target}"))?;
                match &self.key {
                    Some(key) => write!(out, "[{key}] {sign} ")?,
                    None => write!(out, "{}{name} {sign} ", if self.target.is_some() { "." } else { "" })?,
                }
                self.write_values(out)
            }
            RecordKind::Call => {
                write!(out, "call {name}(")?;
                self.write_values(out)?;
                out.write_str(")")
            }
            RecordKind::Result => {
                write!(out, "result {name}{}", if self.values.is_empty() { "" } else { " -> " })?;
                self.write_values(out)
            }
            RecordKind::Rule => {
                let action = Name(self.action.as_deref().unwrap_or_default());
                write!(out, "rule {}: {action} ", self.rule.unwrap_or(0))?;
                self.write_values(out)
            }
        }
    }
}

impl Display for Record {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{} ", self.number)?;
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(out, "{}:{line} ", Name(file))?;
        }
        self.write_event(out)?;
        match (&self.capability, &self.scope) {
            (Some(capability), Some(scope)) => write!(out, " [{}={}]", Name(capability), Name(scope))?,
            (Some(capability), None) => write!(out, " [{}]", Name(capability))?,
            (None, _) => {}
        }
        self.code.map_or(Ok(()), |code| write!(out, " {code}"))?;
        self.budget.map_or(Ok(()), |budget| write!(out, " {budget}"))?;
        self.message.as_ref().map_or(Ok(()), |message| write!(out, " {}", inert::json(message)))?;
        // With activity off there is no start to name the script, so a denial has to.
        let names_script = matches!(self.event, RecordKind::Start | RecordKind::Denial);
        self.hash.as_ref().filter(|_| names_script).map_or(Ok(()), |hash| write!(out, " {hash}"))
    }
}
