//! What a plugin's grants say of events and leases.

use std::collections::BTreeMap;

use super::event::LEASE_LOST;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::event_scopes::covers;
pub(super) use crate::event_scopes::{EMIT, HEAR};
use crate::gate::{Gate, Needs};
use crate::inert::Brief;
use crate::{Context, Registry};

/// The patterns for which one of those two capabilities is granted now.
pub(super) fn patterns<'a>(gate: &'a Gate, capability: &str) -> impl Iterator<Item = &'a str> {
    let grants = gate.live_grants().filter(move |grant| grant.capability == capability);
    grants.map(|grant| grant.scope.as_deref().unwrap_or("*"))
}

pub(super) fn allows_event(gate: &Gate, capability: &str, event: &str) -> bool {
    patterns(gate, capability).any(|pattern| covers(pattern, event))
        || capability == HEAR && event == LEASE_LOST
}

/// Has the gate refuse, and record, a call for which the capability is not granted in that scope.
pub(super) fn refuse(
    context: &mut Context,
    function: &str,
    capability: &str,
    scope: Option<&str>,
) -> Result<(), Error> {
    let line = context.engine.place();
    context.gate().admit(
        &line,
        Needs { capability: Some(capability), scope, ..Needs::nothing(function) },
        &[],
    )
}

/// For each lease, the capabilities of the functions that name it. `None` stands for one that needs none.
pub(super) struct LeaseUses(BTreeMap<String, Vec<Option<String>>>);

impl LeaseUses {
    pub fn of(registry: &Registry) -> LeaseUses {
        let members = registry.classes().flat_map(|class| class.methods.iter().chain(&class.operators));
        let mut uses = BTreeMap::<_, Vec<_>>::new();
        for function in registry.functions().chain(members) {
            if let Some(lease) = &function.lease {
                uses.entry(lease.clone()).or_default().push(function.capability.clone());
            }
        }
        LeaseUses(uses)
    }

    /// A capability that would make the lease of use, unless one is granted already.
    pub fn missing(&self, gate: &Gate, lease: &str) -> Result<Option<&str>, Error> {
        let unknown = || {
            Error::new(ErrorCode::InvalidArgument, format!("no function needs a lease '{}'", Brief(lease)))
        };
        let capabilities = self.0.get(lease).ok_or_else(unknown)?;
        let is_granted =
            |capability: &Option<String>| capability.as_ref().is_none_or(|it| gate.holds(it, None));
        Ok(capabilities[0].as_deref().filter(|_| !capabilities.iter().any(is_granted)))
    }
}
