//! The public library, as a host uses it.

mod calls;
mod control;
mod errors;
mod files;
mod help;
mod values;

use moonpen::{Error, Limits, Sandbox};

fn limited(limits: Limits) -> Sandbox {
    Sandbox::builder().limits(limits).build()
}

#[track_caller]
fn failure(source: &str) -> Error {
    Sandbox::new().run(source).unwrap_err()
}
