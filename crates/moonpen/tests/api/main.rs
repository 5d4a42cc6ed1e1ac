//! The public library, as a host uses it.

mod calls;
mod check;
mod control;
mod errors;
mod files;
mod help;
mod isolation;
mod manifests;
mod memory;
#[cfg(feature = "packs")]
mod packs;
mod promotion;
mod redaction;
mod scaling;
mod stops;
#[cfg(feature = "storage")]
mod storage;
mod values;

use moonpen::{Error, Limits, Sandbox};

fn limited(limits: Limits) -> Sandbox {
    Sandbox::builder().limits(limits).build()
}

/// The default limits without those on time, which would make a test depend on the machine's load.
fn untimed() -> Limits {
    Limits { time: None, wall: None, ..Limits::default() }
}

#[track_caller]
fn failure(source: &str) -> Error {
    Sandbox::new().run(source).unwrap_err()
}
