//! What the host asks of one call.

use std::sync::Arc;

use moonpen_compiler::Program;

use crate::data::{Passage, Value};

/// What a call runs.
#[derive(Clone, Debug)]
pub enum Chunk {
    /// A program that the host has compiled.
    Compiled(Program),
    /// Source, which the call compiles.
    Source {
        /// Its name, as `load` takes it.
        name: Vec<u8>,
        /// Its text.
        text: Arc<Vec<u8>>,
    },
}

/// What a call does.
#[derive(Clone, Debug)]
pub enum Target {
    /// It runs a chunk.
    Run(Chunk),
    /// It gives the chunk's function as its result.
    Load(Chunk),
    /// It calls a value.
    Call(Value),
}

/// A global that a call sets before it runs its chunk.
#[derive(Clone, Debug)]
pub struct Global {
    /// The starting table to put it in, which is made if need be. The globals have the empty name.
    pub owner: String,
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: Value,
    /// Whether the value is a JSON text, to be decoded.
    pub is_json: bool,
}

/// What the host wants done.
#[derive(Clone, Debug)]
pub struct Request {
    /// The globals to set first.
    pub globals: Vec<Global>,
    /// What to run.
    pub target: Target,
    /// What that gets as arguments.
    pub arguments: Vec<Value>,
    /// Where the arguments come from.
    pub sender: u64,
    /// How many of the first arguments only name what the call is to work on.
    pub plumbing: usize,
    /// How its results leave.
    pub passage: Passage,
    /// Whether its results count against the output budget.
    pub is_output: bool,
    /// Whether to run all finalizers at the end, as closing a Lua state does.
    pub finalizes: bool,
}

impl Request {
    /// A call with no globals and no arguments, whose results are copied.
    #[inline]
    pub fn new(target: Target) -> Request {
        let (globals, arguments) = Default::default();
        Request {
            globals,
            target,
            arguments,
            sender: 0,
            plumbing: 0,
            passage: Passage::default(),
            is_output: true,
            finalizes: false,
        }
    }
}
