//! The public library, as a host uses it.

mod activity;
mod brief_calls;
mod calls;
mod capabilities;
mod check;
mod children;
mod control;
mod describing;
mod environments;
mod errors;
mod files;
mod folders;
mod forks;
mod functions;
mod handles;
mod help;
mod input;
mod isolation;
mod manifests;
mod memory;
mod objects;
#[cfg(feature = "packs")]
mod packs;
#[cfg(feature = "plugins")]
mod plugins;
mod promotion;
mod redaction;
mod rules;
mod rules_at_random;
mod scaling;
mod stops;
#[cfg(feature = "storage")]
mod storage;
mod surcharge;
mod values;
mod views;
mod waits;

use moonpen::{Builder, Error, Limits, Registry, Sandbox};

fn limited(limits: Limits) -> Sandbox {
    Sandbox::builder().limits(limits).build()
}

/// The default limits without those on time, which would make a test depend on the machine's load.
fn untimed() -> Limits {
    Limits { time: None, wall: None, ..Limits::default() }
}

/// A sandbox with these functions, none of which needs a capability.
fn offering(functions: impl IntoIterator<Item = moonpen::HostFunction>) -> Builder {
    let registry =
        functions.into_iter().fold(Registry::builder(), |registry, function| registry.function(function));
    Sandbox::builder().limits(untimed()).registry(&registry.build().unwrap())
}

#[track_caller]
fn failure(source: &str) -> Error {
    Sandbox::new().run(source).unwrap_err()
}
