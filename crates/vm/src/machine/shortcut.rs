//! The frameless form that a library function can have for its ordinary calls.

use crate::heap::{Heap, Value};
use crate::meter::Meter;

/// The most results that a shortcut gives.
pub const MOST_RESULTS: usize = 4;

/// Where a shortcut stores its results.
pub type Output = [Value; MOST_RESULTS];

/// Does what a library function does, for the arguments on which that is quick and cannot fail. It allocates little,
/// charges for anything beyond a few nanoseconds, and returns how many results it has stored. The interpreter calls
/// it without making a frame, and calls the function itself if it declines, which it does before any side effect.
///
/// That of a function with values of its own is tried only by `for` loops, and gets the function as its argument.
pub type Shortcut = fn(&mut Heap, &mut Meter, &[Value], &mut Output) -> Option<u8>;

/// What a shortcut can give: one value, or up to [`MOST_RESULTS`] of them.
pub trait Results {
    fn store(self, results: &mut Output) -> u8;
}

impl<T: Into<Value>> Results for T {
    #[inline(always)]
    fn store(self, results: &mut Output) -> u8 {
        [self.into()].store(results)
    }
}

impl<const N: usize> Results for [Value; N] {
    #[inline(always)]
    fn store(self, results: &mut Output) -> u8 {
        self.as_slice().store(results)
    }
}

impl Results for &[Value] {
    #[inline(always)]
    fn store(self, results: &mut Output) -> u8 {
        // One by one, since a copy of whole values would wait for the stores of their halves.
        for (index, result) in results.iter_mut().enumerate() {
            if let Some(&value) = self.get(index) {
                *result = value;
            }
        }
        self.len() as u8
    }
}

/// The argument at `index`, counted from 0, if it is an integer, or the default if it is absent.
#[inline(always)]
pub fn integer_or(arguments: &[Value], index: usize, default: i64) -> Option<i64> {
    arguments.get(index).map_or(Some(default), |value| value.as_integer())
}

/// Makes a [`Shortcut`] of arms like those of a `match` on the arguments, each giving an `Option` of [`Results`].
macro_rules! shortcut {
    (|$heap:pat_param, $meter:pat_param| $($arguments:pat $(if $guard:expr)? => $body:expr),+ $(,)?) => {
        |$heap, $meter, arguments, results| match *arguments {
            $($arguments $(if $guard)? => Some($crate::machine::Results::store($body?, results)),)+
            _ => None,
        }
    };
}
pub(crate) use shortcut;
