//! A repair payload as text for a prompt.

use std::fmt::{self, Display, Formatter};

use super::Repair;
use crate::inert::Inert;

impl Display for Repair {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "error[{}]: {}", self.code, Inert(&self.message))?;
        self.help.as_ref().map_or(Ok(()), |help| write!(out, "\nhelp: {}", Inert(help)))?;
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(out, "\nat {}:{line}", Inert(file))?;
        }
        let width = self.source.last().map_or(0, |last| last.number.to_string().len());
        for line in &self.source {
            let mark = if Some(line.number) == self.line { '>' } else { ' ' };
            write!(out, "\n{mark} {:width$} | {}", line.number, Inert(&line.text))?;
        }
        for (title, items) in [("traceback", &self.traceback), ("api", &self.api)] {
            if !items.is_empty() {
                write!(out, "\n{title}:")?;
                items.iter().try_for_each(|item| write!(out, "\n  {}", Inert(item)))?;
            }
        }
        self.usage.map_or(Ok(()), |usage| {
            let (fuel, time, memory, calls) =
                (usage.fuel, usage.time_ms, usage.peak_memory, usage.host_calls);
            write!(out, "\nusage: {fuel} fuel, {time} ms, {memory} bytes of memory, {calls} host calls")
        })
    }
}
