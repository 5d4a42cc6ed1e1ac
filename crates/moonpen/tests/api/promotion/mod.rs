//! The promotion gate: one group of tests for each area that `SECURITY.md` names.

mod authority;
mod bridge;
#[cfg(feature = "plugins")]
mod cleanup;
mod exhaustion;
#[cfg(feature = "plugins")]
mod flooding;
mod redaction;
mod reflection;
#[cfg(feature = "packs")]
mod tampering;
