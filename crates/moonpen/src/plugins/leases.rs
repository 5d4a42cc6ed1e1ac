//! Who holds each exclusive resource.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use super::id::PluginId;
use crate::code::ErrorCode;
use crate::error::Error;

/// Who holds a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// The host, through [`Runtime::acquire`](super::Runtime::acquire).
    Host,
    /// A plugin.
    Plugin(PluginId),
}

struct Lease<T> {
    holder: Holder,
    /// The holder's versions that have taken it, with their priorities. There are two during a reload, so that
    /// whichever goes on still has it.
    claims: Vec<(i32, Option<Arc<T>>)>,
}

/// `T` is one version of a plugin.
pub(super) struct LeaseTable<T>(BTreeMap<Arc<str>, Lease<T>>);

impl<T> LeaseTable<T> {
    pub fn new() -> LeaseTable<T> {
        LeaseTable(BTreeMap::new())
    }

    pub fn holder(&self, name: &str) -> Option<Holder> {
        self.0.get(name).map(|lease| lease.holder)
    }

    /// Gives the lease to a claimant, and returns those who have lost it by that.
    pub fn claim(
        &mut self,
        name: &Arc<str>,
        holder: Holder,
        priority: i32,
        claimant: Option<Arc<T>>,
    ) -> Result<Vec<Arc<T>>, Error> {
        let lease = self.0.entry(name.clone()).or_insert(Lease { holder, claims: Vec::new() });
        let is_own = lease.holder == holder;
        if !is_own && lease.claims.iter().any(|&(theirs, _)| theirs >= priority) {
            let message = format!("the lease '{name}' has another holder, whose priority is not lower");
            return Err(Error::new(ErrorCode::LeaseConflict, message));
        }
        let losers = if is_own && holder != Holder::Host { Vec::new() } else { mem::take(&mut lease.claims) };
        lease.holder = holder;
        lease.claims.push((priority, claimant));
        Ok(losers.into_iter().filter_map(|(_, loser)| loser).collect())
    }

    /// Withdraws a claim, if it stands. `None` is the host's.
    pub fn vacate(&mut self, name: &str, claimant: Option<&T>) {
        let Some(lease) = self.0.get_mut(name) else { return };
        let address = |claimant: Option<&T>| claimant.map(std::ptr::from_ref);
        lease.claims.retain(|(_, own)| address(own.as_deref()) != address(claimant));
        if lease.claims.is_empty() {
            self.0.remove(name);
        }
    }
}
