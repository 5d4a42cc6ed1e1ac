//! The leases and the host's resources that one plugin holds, in the order in which it took them.
//!
//! Whoever takes a holding out must release it. That is why each is released exactly once.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use crate::HostResult;

type Cleanup = Box<dyn FnOnce() -> HostResult<()> + Send>;

pub(super) enum Holding {
    Lease(Arc<str>),
    Resource { label: String, lease: Option<Arc<str>>, cleanup: Cleanup },
}

impl Holding {
    pub fn resource(
        label: &str,
        lease: Option<&str>,
        cleanup: impl FnOnce() -> HostResult<()> + Send + 'static,
    ) -> Holding {
        Holding::Resource { label: label.into(), lease: lease.map(Into::into), cleanup: Box::new(cleanup) }
    }
}

#[derive(Default)]
pub(super) struct Holdings {
    all: BTreeMap<u64, Holding>,
    /// The number of each lease, and whether it outlasts the present call.
    leases: BTreeMap<Arc<str>, (u64, bool)>,
    newest: u64,
}

impl Holdings {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn resources(&self) -> usize {
        self.all.len() - self.leases.len()
    }

    pub fn leases(&self) -> Vec<Arc<str>> {
        let mut leases: Vec<_> = self.leases.iter().map(|(name, &(number, _))| (number, name)).collect();
        leases.sort();
        leases.into_iter().map(|(_, name)| name.clone()).collect()
    }

    pub fn has_lease(&self, name: &str) -> bool {
        self.leases.contains_key(name)
    }

    pub fn add(&mut self, holding: Holding) -> u64 {
        self.newest += 1;
        if let Holding::Lease(name) = &holding {
            self.leases.insert(name.clone(), (self.newest, false));
        }
        self.all.insert(self.newest, holding);
        self.newest
    }

    /// Lets a lease outlast the present call, and returns whether it is held.
    pub fn keep_lease(&mut self, name: &str) -> bool {
        self.leases.get_mut(name).map(|(_, is_kept)| *is_kept = true).is_some()
    }

    pub fn take_resource(&mut self, number: u64) -> Option<Holding> {
        self.all.remove(&number)
    }

    /// Takes out a lease and the resources that depend on it, oldest first.
    pub fn take_lease(&mut self, name: &str) -> Vec<Holding> {
        let Some((number, _)) = self.leases.remove(name) else { return Vec::new() };
        let belongs = |_: &u64, holding: &mut Holding| match holding {
            Holding::Lease(lease) => **lease == *name,
            Holding::Resource { lease, .. } => lease.as_deref() == Some(name),
        };
        self.all.extract_if(number.., belongs).map(|(_, holding)| holding).collect()
    }

    /// Takes out the leases that were only for the call that has ended.
    pub fn take_passing_leases(&mut self) -> Vec<Holding> {
        let passing = self.leases.extract_if(.., |_, (_, is_kept)| !*is_kept);
        passing.filter_map(|(_, (number, _))| self.all.remove(&number)).collect()
    }

    /// Takes out everything, oldest first.
    pub fn take_all(&mut self) -> Vec<Holding> {
        self.leases.clear();
        mem::take(&mut self.all).into_values().collect()
    }
}
