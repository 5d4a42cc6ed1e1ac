//! The frameless form that a library function can have for its ordinary calls.

use crate::heap::{Heap, Tag, Value};

/// Does what a library function does, for the arguments on which that is quick and cannot fail, and gives its one
/// result. It takes a few nanoseconds and allocates little. The interpreter calls it without making a frame, and
/// calls the function itself when it declines, which it does before any side effect.
pub type Shortcut = fn(&mut Heap, &[Value]) -> Reply;

/// An `Option<Value>` that is returned in two machine registers.
#[derive(Clone, Copy)]
pub struct Reply(Value);

impl Reply {
    #[inline(always)]
    pub fn value(self) -> Option<Value> {
        Some(self.0).filter(|value| value.tag() != Tag::CURSOR)
    }
}

impl From<Option<Value>> for Reply {
    #[inline(always)]
    fn from(result: Option<Value>) -> Reply {
        Reply(result.unwrap_or(Value::cursor(0)))
    }
}

/// Makes a [`Shortcut`] of a closure-like body that gives an `Option` of anything that converts to a value. The
/// arguments must match the slice pattern.
macro_rules! shortcut {
    (|$heap:pat_param, $arguments:pat_param| $body:expr) => {
        |heap, arguments| {
            #[inline(always)]
            fn attempt(
                $heap: &mut $crate::heap::Heap,
                arguments: &[$crate::heap::Value],
            ) -> Option<$crate::heap::Value> {
                let $arguments = *arguments else { return None };
                $body.map(Into::into)
            }
            attempt(heap, arguments).into()
        }
    };
}
pub(crate) use shortcut;
