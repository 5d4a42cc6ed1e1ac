//! The capabilities that every registry has, and the functions that the standard library leaves to the gate.

use super::capability::{Capability, Opener, Risk, split};
use super::function::HostFunction;
use super::system::{open_folder, open_storage, open_variable, storage_functions};
use crate::convert::Name;

pub(super) fn capabilities() -> Vec<Capability> {
    vec![
        opening(open_folder, "fs.read", "Read the files in a folder"),
        opening(open_folder, "fs.write", "Create, change and remove the files in a folder").risk(Risk::High),
        opening(open_variable, "env", "Read an environment variable"),
        Capability::new("stdin", "Read standard input").risk(Risk::Low),
        opening(open_storage, "storage", "Keep data of its own between runs").risk(Risk::Low),
        Capability::new("sandbox", "Run Lua in sandboxes of its own, within its budgets").risk(Risk::Low),
    ]
}

fn opening(open: Opener, name: &str, description: &str) -> Capability {
    Capability { open: Some(open), ..Capability::new(name, description).scoped() }
}

/// How a grant of a capability is written.
pub(super) fn form_of(capability: &str) -> &str {
    match capability {
        "fs.read" => "fs.read=DIR",
        "fs.write" => "fs.write=DIR",
        "storage" => "storage=FILE",
        other => other,
    }
}

pub(super) fn functions() -> Vec<HostFunction> {
    let has = HostFunction::new("capabilities.has", |context, (name, scope): (Name, Option<Name>)| {
        let (name, written) = split(&name);
        Ok(context.gate().holds(name, scope.as_deref().or(written)))
    });
    let list = HostFunction::new("capabilities.list", |context, ()| {
        let mut names: Vec<_> = context.gate().live_grants().map(|grant| grant.capability.clone()).collect();
        names.sort();
        names.dedup();
        Ok(names)
    });
    let mut functions = vec![
        has.parameters(["name", "scope"]).description("Tells whether a capability is granted.").actions(0),
        list.description("Lists the names of the capabilities that are granted.").actions(0),
    ];
    functions.extend(storage_functions());
    functions
}
