//! Which script the records are about.

use std::sync::{Arc, OnceLock};

use moonpen_compiler::Program;
use moonpen_vm::Chunk;

use crate::hash::Hash;

/// The last chunk that the host ran or loaded. It is hashed only if something has to name it.
#[derive(Clone)]
pub(super) struct Script {
    text: Text,
    hash: OnceLock<Hash>,
}

#[derive(Clone)]
enum Text {
    Compiled(Program),
    Plain(Arc<Vec<u8>>),
}

impl Script {
    pub fn new(chunk: &Chunk) -> Script {
        let text = match chunk {
            Chunk::Compiled(program) => Text::Compiled(program.clone()),
            Chunk::Source { text, .. } => Text::Plain(text.clone()),
        };
        Script { text, hash: OnceLock::new() }
    }

    pub fn is(&self, chunk: &Chunk) -> bool {
        std::ptr::eq(
            self.bytes(),
            match chunk {
                Chunk::Compiled(program) => program.source(),
                Chunk::Source { text, .. } => text.as_slice(),
            },
        )
    }

    pub fn hash(&self) -> Hash {
        *self.hash.get_or_init(|| Hash::of(&[self.bytes()]))
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.text {
            Text::Compiled(program) => program.source(),
            Text::Plain(text) => text,
        }
    }
}
