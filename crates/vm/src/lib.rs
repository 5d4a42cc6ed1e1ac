//! Moonpen's engine: the heap, the interpreter, the meter and the standard library. It knows no policy and does no
//! I/O. Programs embed the `moonpen` crate, which is built on this one.

#![forbid(unsafe_code)]

mod call;
mod data;
mod ending;
mod float_text;
mod heap;
mod host;
mod library;
mod machine;
mod meter;
mod pattern;
mod request;
mod system;
mod vm;

pub use call::Call;
pub use data::{
    Access, Field, Form, Handle, HostError, HostValue, Hosted, Keep, Litter, Origin, Passage, Table, Value,
    character_boundary,
};
pub use ending::{Ending, Raised, Traceback};
pub use heap::MAX_MEMORY;
pub use host::{Host, Lookup, Stream};
pub use library::{Library, MAX_DEPTH, Operation, UnknownName};
pub use machine::{Engine, Gatekeeper, Gateway, InPlace, Plain, Reply, Taker};
pub use meter::{Budget, Budgets, Reading, Slice, Stop};
pub use request::{Chunk, Global, Request, Target};
pub use system::{
    Authority, Buffering, Caller, Failure, FileId, FileUse, LONGEST_PATH, Mode, Served, System,
};
pub use vm::{Brief, Progress, Vm};
