//! All that the engine asks of the program around it. The engine itself does no I/O and knows no policy.

use std::any::Any;

use crate::data::HostValue;
use crate::system::System;

/// Where a script's text goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// `print`, `io.write` and `io.stdout`
    Out,
    /// `io.stderr` and `warn`
    Err,
}

/// The answer to a request for a module.
#[derive(Clone, Debug)]
pub enum Lookup {
    /// Its source, ready to compile.
    Found(Vec<u8>),
    /// There is no such file.
    Missing,
    /// It has more bytes than were allowed.
    TooLarge,
    /// It exists, but cannot be used, for this reason.
    Unreadable(String),
}

/// The program around a sandbox.
pub trait Host: System + Any + Send + Sync {
    /// Takes a piece of the script's output, which has been counted against the budget.
    fn write(&mut self, stream: Stream, bytes: &[u8]);

    /// Whether the host holds on to the output, which then counts as the sandbox's memory until the next call.
    fn keeps_output(&self) -> bool;

    /// The time, in seconds since 1970 in UTC.
    fn now(&mut self) -> i64;

    /// Whether [`Host::now`] is fixed, in which case `os.clock` follows fuel so that runs repeat exactly.
    fn is_clock_fixed(&self) -> bool;

    /// The module at a relative path such as `pl/utils.lua`, if it has at most `most_bytes`.
    fn module(&mut self, path: &[u8], most_bytes: usize) -> Lookup;

    /// What stands behind a function of the library that only the host can supply, such as `storage.get`.
    fn function(&mut self, name: &str) -> HostValue;
}
