//! Raising errors, worded as C Lua words them.

use super::{Fault, Machine, Outcome, Task};
use crate::heap::{SMALL, Value};

/// What making a message and unwinding to a handler costs at least. It also covers the instructions that ran since
/// the last charge.
const ERROR_COST: usize = 128;

/// As much of a script's text as an error message quotes.
pub fn excerpt(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.len().min(4096)]
}

impl Machine {
    /// Raises a value as it is.
    #[cold]
    pub fn raise(&mut self, error: impl Into<Value>) -> Fault {
        self.charge(ERROR_COST);
        self.error = error.into();
        Fault::Raised
    }

    /// Raises a library function's message, which blames the line that called it.
    #[cold]
    pub fn error(&mut self, message: impl AsRef<[u8]>) -> Fault {
        self.raise_message(1, message.as_ref())
    }

    /// Raises the message of an operation of the language, which has a place only if a Lua function is running.
    #[cold]
    pub fn fail(&mut self, message: impl AsRef<[u8]>) -> Fault {
        self.raise_message(0, message.as_ref())
    }

    fn raise_message(&mut self, level: usize, message: &[u8]) -> Fault {
        let mut text = self.position(level);
        text.extend_from_slice(&message[..message.len().min(SMALL / 2)]);
        self.charge_bytes(text.len());
        let string = self.heap.string(&text);
        self.raise(string)
    }

    /// Raises an error that no message handler gets to see, because they have run out of room.
    #[cold]
    pub(super) fn fail_in_handler(&mut self) -> Fault {
        self.skips_handler = true;
        let string = self.heap.string(b"error in error handling");
        self.raise(string)
    }

    /// Raises a value, with the place of `level` put before it if it is a string.
    pub fn raise_at(&mut self, error: Value, level: usize) -> Outcome {
        let Some(message) = error.as_string().filter(|_| level > 0) else { return Err(self.raise(error)) };
        let position = self.position(level);
        self.text.push(&position);
        self.text.push_string(&self.heap, message);
        self.start(RaiseText)
    }

    /// Raises "attempt to … a … value", naming the instruction's operand at `position` if the value is that.
    #[cold]
    pub(super) fn wrong_operand(&mut self, action: &str, value: Value, position: Option<u8>) -> Fault {
        let name = position.and_then(|position| self.operand_name(position));
        self.attempt(action, value, name)
    }

    #[cold]
    pub(super) fn not_callable(&mut self, value: Value) -> Fault {
        let name = self.name_of_callee(&self.thread, self.thread.frames.len());
        self.attempt("call", value, name)
    }

    fn attempt(&mut self, action: &str, value: Value, name: Option<(&str, Vec<u8>)>) -> Fault {
        self.fail(
            [b"attempt to ", action.as_bytes(), b" a ", &self.type_name(value), b" value", &aside(name)]
                .concat(),
        )
    }
}

/// A name as messages give it: " (global 'x')".
pub(super) fn aside(name: Option<(&str, Vec<u8>)>) -> Vec<u8> {
    name.map_or_else(Vec::new, |(kind, name)| [b" (", kind.as_bytes(), b" '", &name, b"')"].concat())
}

#[derive(Clone)]
struct RaiseText;

impl Task for RaiseText {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let message = vm.finish_text()?;
        Err(vm.raise(message))
    }
}
