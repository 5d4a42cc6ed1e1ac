//! Runs untrusted Lua 5.4 inside your program, under hard budgets.
//!
//! ```
//! let mut sandbox = moonpen::Sandbox::new();
//! assert_eq!(sandbox.run("return 6 * 7")?, [42.into()]);
//!
//! let error = sandbox.run("return ('x'):rep(2^30)").unwrap_err();
//! assert_eq!(error.budget(), Some(moonpen::Budget::Memory));
//! # Ok::<(), moonpen::Error>(())
//! ```
//!
//! A [`Sandbox`] has its own heap and globals, and reaches only what its [`Builder`] gave it. Every call into it
//! runs under [`Limits`], which are on by default, and can be paused, moved to another thread, or cancelled. A
//! [`Program`] is compiled once and shared by any number of sandboxes.

#![forbid(unsafe_code)]

mod audit;
mod auditing;
mod builder;
mod call;
mod canceller;
mod check;
mod code;
mod convert;
mod error;
#[cfg(feature = "plugins")]
mod event_scopes;
mod failure;
mod files;
mod gate;
mod granting;
mod hash;
mod help;
mod inert;
mod limits;
mod location;
mod modules;
mod nearest;
#[cfg(feature = "packs")]
mod packs;
#[cfg(feature = "plugins")]
pub mod plugins;
mod program;
mod provenance;
mod redaction;
mod repair;
mod ruling;
mod sandbox;
mod source;
#[cfg(feature = "storage")]
mod storage;
mod stubs;
mod template;
mod waiting;

pub use audit::{Activity, Record, RecordKind, Summary, Telemetry};
pub use builder::Builder;
pub use call::Call;
pub use canceller::Canceller;
pub use check::{CheckReport, Checker, Finding, FindingKind, Severity};
pub use code::{Budget, ErrorCode};
pub use convert::{
    Bytes, FromValue, FromValues, Function, IntoValue, IntoValues, Mismatch, Serde, TableRef, Variadic,
};
pub use error::Error;
pub use files::FileLimits;
pub use gate::{
    AsyncContext, Capability, Class, ClassSignature, Cloned, Context, Deferred, Grants, HostFunction,
    HostResult, Object, Operator, Parameter, PendingCall, Property, Registry, RegistryBuilder, Risk,
    Signature,
};
pub use gate::{Descriptor, Matcher, Rule, RuleId, SharedTable, Type};
pub use hash::Hash;
#[doc(hidden)]
pub use inert::Brief;
pub use limits::{Limits, Slice, Usage};
pub use location::SourceLine;
pub use moonpen_vm::{
    Handle, HostError, HostValue, Library, MAX_DEPTH, MAX_MEMORY, Stream, Table, UnknownName, Value,
};
#[cfg(feature = "packs")]
pub use packs::{Consent, ConsentStore, ListedKey, Pack, SecretKey, TrustStore};
pub use program::Program;
pub use provenance::{
    Bundle, CONTRACT, Ceilings, Manifest, Origin, Permission, Provenance, PublicKey, Request, Validation,
};
pub use redaction::Redactor;
pub use repair::{ListedLine, Repair};
pub use sandbox::{Sandbox, Step};
pub use source::Source;
#[cfg(feature = "storage")]
pub use storage::{Owner, Storage};
pub use template::Template;

/// Makes tests of the Rust in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/rules.md")]
#[doc = include_str!("../../../docs/audit.md")]
#[cfg_attr(feature = "packs", doc = include_str!("../../../docs/packs.md"))]
#[cfg_attr(feature = "storage", doc = include_str!("../../../docs/capabilities.md"))]
#[cfg_attr(feature = "plugins", doc = include_str!("../../../docs/plugins.md"))]
struct Manual;
