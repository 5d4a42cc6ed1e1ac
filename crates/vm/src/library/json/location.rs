//! Telling where bad JSON is bad. Lines are counted only then, so that good text does not pay for it.

use super::MAX_DEPTH;
use crate::machine::{Machine, Outcome, Task};

/// How many bytes are counted between two checkpoints.
const PIECE: usize = 8192;

#[derive(Clone, Copy)]
pub(super) enum Flaw {
    Expected(&'static str),
    TooDeep,
    Other(&'static str),
}

/// Raises the error for a flaw at the byte `at` of the first argument, whose text begins at `start`.
#[cold]
pub(super) fn report(vm: &mut Machine, flaw: Flaw, start: usize, at: usize) -> Outcome {
    vm.discard_text();
    vm.start(Locate { flaw, counted: start, at, line: 1, column: 1 })
}

#[derive(Clone)]
struct Locate {
    flaw: Flaw,
    counted: usize,
    at: usize,
    line: usize,
    column: usize,
}

impl Task for Locate {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let source = vm.string(1)?;
        while self.counted < self.at {
            vm.checkpoint()?;
            let (text, end) = (source.bytes(&vm.heap), self.at.min(self.counted + PIECE));
            for at in self.counted..end {
                match text[at] {
                    b'\r' if text.get(at + 1) == Some(&b'\n') => {}
                    b'\n' | b'\r' => (self.line, self.column) = (self.line + 1, 1),
                    // Columns count characters.
                    0x80..0xc0 => {}
                    _ => self.column += 1,
                }
            }
            vm.charge(end - self.counted);
            self.counted = end;
        }
        let problem = match self.flaw {
            Flaw::Expected(wanted) => {
                format!("expected {wanted}, found {}", describe(&source.bytes(&vm.heap)[self.at..]))
            }
            Flaw::TooDeep => format!("nested more than {MAX_DEPTH} deep"),
            Flaw::Other(problem) => problem.into(),
        };
        Err(vm.error(format!("invalid JSON at line {}, column {}: {problem}", self.line, self.column)))
    }
}

/// Names what a text starts with, in a way that is safe to print.
fn describe(text: &[u8]) -> String {
    match (text, bstr::decode_utf8(text).0) {
        ([], _) => "the end of the text".into(),
        ([0xff, 0xfe, ..] | [0xfe, 0xff, ..], _) => "the byte order mark of UTF-16".into(),
        (_, Some(character)) if character.is_ascii_graphic() => format!("'{character}'"),
        (_, Some(character)) => format!("U+{:04X}", u32::from(character)),
        ([byte, ..], None) => format!("the byte {byte:#04x}"),
    }
}
