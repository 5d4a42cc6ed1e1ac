//! Moonpen's engine: the heap, the interpreter, the meter and the standard library. It knows no policy and does no
//! I/O. Programs embed the `moonpen` crate, which is built on this one.

#![forbid(unsafe_code)]

mod call;
mod ending;
mod float_text;
mod heap;
mod host;
mod library;
mod machine;
mod meter;
mod pattern;
mod transfer;
mod vm;

pub use call::{Chunk, Global, Request};
pub use ending::{Ending, Raised, Traceback};
pub use heap::MAX_MEMORY;
pub use host::{Authority, Host, HostError, Lookup, Stream};
pub use library::{Library, UnknownName};
pub use meter::{Budget, Budgets, Reading, Slice, Stop};
pub use transfer::{MAX_DEPTH, Opaque, Table, Value};
pub use vm::{Settings, Vm};
