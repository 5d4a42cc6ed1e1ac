//! Letting a folder's or a pack's scripts read its files.

use std::ops::Bound;

use super::bundle::Bundle;
use crate::code::Budget;
use crate::convert::Name;
use crate::error::Error;
use crate::limits::size;
use crate::{Bytes, Context, HostFunction, HostResult, Registry};

/// Copying is paid for before it is done.
const BYTES_A_FUEL: usize = 64;

impl Bundle {
    /// The registry that its sandbox has: the host's, and for a folder or a pack `assets` too.
    pub(crate) fn registry(&self, hosts: &Registry) -> Registry {
        if self.files.is_empty() { hosts.clone() } else { with_assets(hosts) }
    }
}

/// A host that has a use of its own for these names keeps them.
fn with_assets(registry: &Registry) -> Registry {
    let read = HostFunction::new("assets.read", read)
        .parameters(["name"])
        .description("Gives the bytes of one of the pack's files, or nil if it has none of that name.");
    let list = HostFunction::new("assets.list", list)
        .parameters(["prefix"])
        .description("Lists the names of the pack's files that start with the prefix, in order.");
    let extended = registry.to_builder().function(read.actions(0)).function(list.actions(0));
    extended.build().unwrap_or_else(|_| registry.clone())
}

fn read(context: &mut Context, Name(name): Name) -> HostResult<Option<Bytes>> {
    let recipe = &context.gate().recipe;
    let (files, memory) = (recipe.modules().bundled.clone(), recipe.limits.memory);
    let Some(bytes) = files.get(name.trim_start_matches("./")) else { return Ok(None) };
    if bytes.len() > memory {
        let message = format!("{name} is larger than the memory budget of {}", size(memory));
        return Err(Error::over_limit(Budget::Memory, message).into());
    }
    context.charge((bytes.len() / BYTES_A_FUEL) as u64)?;
    Ok(Some(Bytes(bytes.clone())))
}

fn list(context: &mut Context, prefix: Option<Name>) -> HostResult<Vec<String>> {
    let (files, prefix) = (&context.gate().recipe.modules().bundled, prefix.as_deref().unwrap_or_default());
    let names = files.range::<str, _>((Bound::Included(prefix), Bound::Unbounded)).map(|(name, _)| name);
    Ok(names.take_while(|name| name.starts_with(prefix)).cloned().collect())
}
