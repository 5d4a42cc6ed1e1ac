//! Compiling a chunk for a script, under its budgets, and linking it.

use std::ops::Range;
use std::sync::Arc;

use moonpen_compiler::{CompileError, chunk_label, compile_watched};

use super::envelope::{self, Envelope};
use crate::heap::Value;
use crate::machine::{Fault, Linker, Loaded, Machine};
use crate::meter::{Budget, Stop};

/// What compiling even the smallest chunk costs.
const COMPILE_COST: usize = 256;

/// Where a chunk's text and name are.
#[derive(Clone)]
pub enum Source {
    /// Strings at these positions on the stack.
    Stacked {
        text: usize,
        name: usize,
    },
    Owned {
        text: Arc<Vec<u8>>,
        name: Vec<u8>,
    },
}

impl Source {
    pub fn file(path: &[u8], text: Vec<u8>) -> Source {
        Source::Owned { text: Arc::new(text), name: [b"@", path].concat() }
    }
}

/// The work of loading one chunk, for a task.
#[derive(Clone)]
pub struct Loading {
    source: Source,
    mode: Vec<u8>,
    /// The position on the stack of the chunk's environment.
    environment: usize,
    has_collected: bool,
    linker: Option<Linker>,
    fault: Option<(u32, Range<usize>)>,
}

impl Loading {
    pub fn new(source: Source, mode: Vec<u8>, environment: usize) -> Loading {
        Loading { source, mode, environment, has_collected: false, linker: None, fault: None }
    }

    /// The line and the bytes of the syntax error that it met.
    pub fn fault(&self) -> Option<(u32, Range<usize>)> {
        self.fault.clone()
    }

    /// Gives the chunk's function, or else the message that says why it has none.
    pub fn step(&mut self, vm: &mut Machine) -> Result<Result<Value, Value>, Fault> {
        let linker = match &mut self.linker {
            Some(linker) => linker,
            None => match self.compile(vm)? {
                Ok(linker) => self.linker.insert(linker),
                Err(message) => return Ok(Err(vm.heap.string(&message).into())),
            },
        };
        linker.closure(vm, vm.slot(self.environment)).map(Ok)
    }

    fn open<'a>(&self, text: &'a [u8], name: &'a [u8]) -> Result<Envelope<'a>, Vec<u8>> {
        let (kind, letter) = if envelope::is_binary(text) { ("binary", b'b') } else { ("text", b't') };
        if !self.mode.contains(&letter) {
            return Err(
                [format!("attempt to load a {kind} chunk (mode is '").as_bytes(), &self.mode, b"')"].concat()
            );
        }
        if letter == b't' {
            return Ok(Envelope { is_stripped: false, function: u32::MAX, name, source: text });
        }
        envelope::open(text).map_err(|reason| bad_format(name, reason))
    }

    fn compile(&mut self, vm: &mut Machine) -> Result<Result<Linker, Vec<u8>>, Fault> {
        if self.has_collected {
            vm.heap.free_spare();
        }
        let stacked = |position| vm.slot(position).as_string().expect("the caller checked it");
        let (text, name) = match self.source {
            Source::Stacked { text, name } => (stacked(text).bytes(&vm.heap), stacked(name).bytes(&vm.heap)),
            Source::Owned { ref text, ref name } => (&text[..], &name[..]),
        };
        let chunk = match self.open(text, name) {
            Ok(chunk) => chunk,
            Err(message) => return Ok(Err(message)),
        };
        if chunk.source.len().max(chunk.name.len()) > vm.meter.budgets.source {
            return Err(vm.halt(Stop::Exceeded(Budget::Source)));
        }
        // The compiler's own memory counts too, and its work is charged by that as it goes.
        let (room, meter) = (vm.heap.room_for_scratch(), &mut vm.meter);
        let (mut charged, mut stop) = (0, None);
        meter.charge_ahead(COMPILE_COST + chunk.source.len() + chunk.name.len() / 8);
        let compiled = compile_watched(chunk.source, chunk.name, &mut |bytes| {
            meter.charge(bytes.saturating_sub(charged) / 8);
            charged = charged.max(bytes);
            stop = meter.stop().or((bytes > room).then_some(Stop::Exceeded(Budget::Memory)));
            stop.is_none()
        });
        let program = match compiled {
            Ok(program) => program,
            Err(CompileError::Syntax(error)) => {
                self.fault = Some((error.line, error.span));
                return Ok(Err(error.message));
            }
            Err(CompileError::Interrupted)
                if stop == Some(Stop::Exceeded(Budget::Memory)) && !self.has_collected =>
            {
                self.has_collected = true;
                vm.heap.demand_collection();
                return Err(Fault::Suspended);
            }
            Err(CompileError::Interrupted) => return Err(vm.halt(stop.unwrap_or(Stop::Cancelled))),
        };
        meter.charge(program.bytes().saturating_sub(charged) / 8);
        let function = if envelope::is_binary(text) { chunk.function } else { program.main() };
        if function as usize >= program.functions().len() {
            return Ok(Err(bad_format(name, "no such function")));
        }
        Ok(Ok(Linker::new(Loaded { program, is_stripped: chunk.is_stripped, is_own: true }, function)))
    }
}

fn bad_format(name: &[u8], reason: &str) -> Vec<u8> {
    let label = if envelope::is_binary(name) { b"binary string".into() } else { chunk_label(name) };
    [&label[..], b": bad binary format (", reason.as_bytes(), b")"].concat()
}
