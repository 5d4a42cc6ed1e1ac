//! The promotion gate: one group of tests for each area that `SECURITY.md` names.

#[cfg(feature = "plugins")]
mod cleanup;
#[cfg(feature = "plugins")]
mod flooding;
#[cfg(feature = "packs")]
mod tampering;
