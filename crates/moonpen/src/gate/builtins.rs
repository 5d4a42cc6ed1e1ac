//! The capabilities that every registry has, and the functions that the standard library leaves to the gate.

use super::capability::{Capability, Risk, split};
use super::function::HostFunction;
use crate::code::ErrorCode;
use crate::convert::Variadic;
use crate::error::Error;
use moonpen_vm::Value;

pub(super) fn capabilities() -> Vec<Capability> {
    vec![
        Capability::new("fs.read", "Read the files in a folder").scoped(),
        Capability::new("fs.write", "Create, change and remove the files in a folder")
            .risk(Risk::High)
            .scoped(),
        Capability::new("env", "Read an environment variable").scoped(),
        Capability::new("stdin", "Read standard input").risk(Risk::Low),
        Capability::new("storage", "Keep data of its own between runs").risk(Risk::Low).scoped(),
        Capability::new("sandbox", "Run Lua in sandboxes of its own, within its budgets").risk(Risk::Low),
    ]
}

pub(super) fn functions() -> Vec<HostFunction> {
    let has = HostFunction::new("capabilities.has", |context, (name, scope): (String, Option<String>)| {
        let (name, written) = split(&name);
        Ok(context.gate().holds(name, scope.as_deref().or(written)))
    });
    let list = HostFunction::new("capabilities.list", |context, ()| {
        let mut names: Vec<_> = context.gate().live_grants().map(|grant| grant.capability.clone()).collect();
        names.sort();
        names.dedup();
        Ok(names)
    });
    let storage = ["storage.get", "storage.keys", "storage.set"].map(|name| {
        let absent = |_: &mut super::Context, _: Variadic<Value>| -> super::HostResult<()> {
            Err(Error::new(ErrorCode::HostError, "this build has no storage").into())
        };
        HostFunction::new(name, absent).capability("storage")
    });
    let mut functions = vec![
        has.parameters(["name", "scope"]).description("Tells whether a capability is granted.").actions(0),
        list.description("Lists the names of the capabilities that are granted.").actions(0),
    ];
    functions.extend(storage);
    functions
}

/// What `require "sandbox"` calls.
pub(super) fn sandbox_loader() -> HostFunction {
    HostFunction::new("require \"sandbox\"", |_, ()| Ok(moonpen_vm::Table::new()))
        .capability("sandbox")
        .actions(0)
}
