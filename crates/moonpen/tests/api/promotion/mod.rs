//! The promotion gate: one group of tests for each area that `SECURITY.md` names.

#[cfg(feature = "packs")]
mod tampering;
