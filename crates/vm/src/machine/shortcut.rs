//! The frameless form that a library function can have for its ordinary calls.

use crate::heap::{Heap, Value};
use crate::meter::Meter;

/// The most results that a shortcut gives.
pub const MOST_RESULTS: usize = 4;

/// Does what a library function does, for the arguments on which that is quick and cannot fail. It allocates little,
/// charges for anything beyond a few nanoseconds, and returns how many results it has stored. The interpreter calls
/// it without making a frame, and calls the function itself if it declines, which it does before any side effect.
pub type Shortcut = fn(&mut Heap, &mut Meter, &[Value], &mut [Value; MOST_RESULTS]) -> Option<u8>;

/// What a shortcut can give: one value, or an array of them.
pub trait Results {
    fn store(self, results: &mut [Value; MOST_RESULTS]) -> u8;
}

impl<T: Into<Value>> Results for T {
    #[inline(always)]
    fn store(self, results: &mut [Value; MOST_RESULTS]) -> u8 {
        [self.into()].store(results)
    }
}

impl<const N: usize> Results for [Value; N] {
    #[inline(always)]
    fn store(self, results: &mut [Value; MOST_RESULTS]) -> u8 {
        // One by one, since a copy of whole values would wait for the stores of their halves.
        for (result, value) in results.iter_mut().zip(self) {
            *result = value;
        }
        N as u8
    }
}

/// Makes a [`Shortcut`] of arms like those of a `match` on the arguments, each giving an `Option` of [`Results`].
macro_rules! shortcut {
    (|$heap:pat_param, $meter:pat_param| $($arguments:pat => $body:expr),+ $(,)?) => {
        |$heap, $meter, arguments, results| match *arguments {
            $($arguments => Some($crate::machine::Results::store($body?, results)),)+
            _ => None,
        }
    };
}
pub(crate) use shortcut;
