//! How a call ended, in terms that need no heap.

use std::ops::Range;

use moonpen_compiler::{Program, SHORT_STRING};

use crate::data::{HostError, Value};
use crate::heap::{self, Next};
use crate::machine::{Callee, Machine, Trace};
use crate::meter::Stop;
use crate::request::Chunk;

/// The most bytes of an error's message that the host gets.
const LONGEST_MESSAGE: usize = 1 << 16;

/// The most globals that are listed with an error.
const MOST_GLOBALS: usize = 512;

/// How a call ended.
#[derive(Clone, Debug)]
pub enum Ending {
    /// The chunk returned these values.
    Returned(Vec<Value>),
    /// An argument or a global could not be passed in, for this reason.
    Refused(String),
    /// The chunk did not compile.
    Malformed {
        /// What the compiler said.
        message: String,
        /// The chunk.
        chunk: Chunk,
        /// The line and the bytes that are at fault.
        place: Option<(u32, Range<usize>)>,
    },
    /// It raised an error of its own.
    Raised(Raised),
    /// It did not catch an error of the host's making.
    Denied(HostError),
    /// What it returned could not be passed out, for this reason.
    Unreturnable(String),
    /// It was stopped.
    Stopped(Stop),
}

/// An error that a script raised.
#[derive(Clone, Debug)]
pub struct Raised {
    /// What it says.
    pub message: String,
    /// The value itself, unless that is a string and the caller is the host.
    pub value: Option<Value>,
    /// The names of some hundreds of the globals at the time, which a misspelt one may be near to.
    pub globals: Vec<String>,
}

/// The calls that were in progress when a call failed, innermost first.
#[derive(Debug, Default)]
pub struct Traceback {
    /// Each as C Lua words it.
    pub lines: Vec<String>,
    /// The program and line of each Lua function among them.
    pub places: Vec<(Program, u32)>,
}

impl Traceback {
    pub(crate) fn new(trace: &Trace) -> Traceback {
        let places = trace.levels.iter().filter_map(|level| match &level.callee {
            Callee::Lua { loaded, .. } => Some((loaded.program.clone(), level.line()?)),
            Callee::Native(_) => None,
        });
        let lines = trace.lines().iter().map(|line| String::from_utf8_lossy(line).into_owned()).collect();
        Traceback { lines, places: places.collect() }
    }
}

/// What an error value says without a metamethod's help.
pub fn message_of(vm: &mut Machine, error: heap::Value) -> String {
    let Some(string) = vm.coerce_to_string(error) else {
        return format!("(error object is a {} value)", error.type_of().name());
    };
    let bytes = string.bytes(&vm.heap);
    let (shown, rest) = bytes.split_at(bytes.len().min(LONGEST_MESSAGE));
    let mut message = String::from_utf8_lossy(shown).into_owned();
    if !rest.is_empty() {
        message += &format!("... ({} more bytes)", rest.len());
    }
    vm.charge_bytes(message.len());
    message
}

pub fn global_names(vm: &mut Machine) -> Vec<String> {
    let (mut names, mut position) = (Vec::new(), 0);
    for _ in 0..MOST_GLOBALS {
        position = match vm.globals.next(&vm.heap, position) {
            Next::Pair(key, _, next) => {
                let name = key.as_string().map(|name| name.bytes(&vm.heap));
                let name = name.filter(|name| name.len() <= SHORT_STRING);
                names.extend(name.map(|name| String::from_utf8_lossy(name).into_owned()));
                next
            }
            Next::Gap(next) => next,
            Next::End => break,
        };
        vm.charge(8);
    }
    names
}
