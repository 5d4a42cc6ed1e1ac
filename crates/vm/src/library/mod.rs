//! The standard library. How its functions are written is told in [`crate::machine`]'s `native` module.

mod base;
mod boundary;
mod catalog;
mod chunks;
mod coroutine;
mod debug;
mod garbage;
mod host_error;
mod io;
mod json;
mod math;
mod members;
mod os;
mod package;
mod preset;
mod string;
mod table;
mod utf8;

pub use boundary::{
    Export, Import, MAX_DEPTH, Operation, Refusal, glance, glance_classes, glance_length, glance_next,
    glance_numbers, offer, withdraw,
};
pub use catalog::NATIVES;
pub use chunks::{Loading, Source};
pub use host_error::read_host_error;
pub use json::JSON_DECODE;
pub use preset::{Library, UnknownName};
