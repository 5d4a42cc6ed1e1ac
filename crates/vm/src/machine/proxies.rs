//! The host's values of which the heap has a proxy. Each is let go of when its proxy has been collected.
//!
//! A proxy holds only its place here, and a place gives no authority: the host checks every access.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::Machine;
use super::side_table::SideTable;
use crate::data::HostValue;
use crate::heap::Value;

/// About what one takes of the host's memory, besides the value's own weight.
const BYTES: usize = 192;

#[derive(Clone)]
struct Proxied {
    /// It is taken out while the host is being asked about it, which spares counting a reference.
    value: Option<HostValue>,
    id: u64,
    /// This does not keep it alive.
    proxy: Value,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Proxies {
    proxied: SideTable<Proxied>,
    places: BTreeMap<u64, u32>,
    /// The bytes that the host keeps for the sandbox elsewhere, and what they were when they were last counted.
    ledger: Option<(Arc<AtomicUsize>, usize)>,
}

impl Proxies {
    /// The value at a place, unless it is lent out.
    #[inline]
    pub fn at(&self, place: u32) -> Option<&HostValue> {
        self.proxied[place].value.as_ref()
    }

    pub fn fork(&self) -> Proxies {
        let mut fork = Proxies { proxied: self.proxied.clone(), places: self.places.clone(), ledger: None };
        for (&place, own) in
            self.places.values().filter_map(|place| Some((place, self.at(*place)?.hosted().fork()?)))
        {
            let proxied = &mut fork.proxied[place];
            fork.places.remove(&proxied.id);
            fork.places.insert(own.id(), place);
            (proxied.id, proxied.value) = (own.id(), Some(own));
        }
        fork
    }

    /// The bytes that have gone from the ledger since it was last counted.
    pub fn take_refund(&mut self) -> usize {
        let Some((ledger, counted)) = &mut self.ledger else { return 0 };
        let refund = counted.saturating_sub(ledger.load(Ordering::Relaxed));
        *counted -= refund;
        refund
    }

    pub fn start_sweep(&mut self) {
        self.proxied.start_sweep();
    }

    /// Looks at the next one, if there is one, and gives the bytes that this freed.
    pub fn sweep(&mut self, survivor: &dyn Fn(Value) -> Option<Value>) -> Option<usize> {
        let dropped =
            self.proxied.sweep_by(|one| survivor(one.proxy).map(|moved| one.proxy = moved).is_some())?;
        Some(dropped.map_or(0, |(_, one)| {
            self.places.remove(&one.id);
            one.bytes
        }))
    }
}

impl Machine {
    /// The proxy that the value with this id has already.
    #[inline]
    pub fn proxy_of(&self, id: u64) -> Option<Value> {
        Some(self.proxies.proxied[*self.proxies.places.get(&id)?].proxy)
    }

    /// The value with this id, if it has a proxy and is not lent out.
    pub fn proxied_with(&self, id: u64) -> Option<&HostValue> {
        self.proxies.at(*self.proxies.places.get(&id)?)
    }

    /// Gives a value its proxy, which `make` makes of its place.
    pub fn add_proxy(&mut self, value: &HostValue, make: impl FnOnce(&mut Machine, u32) -> Value) -> Value {
        let id = value.id();
        let place = self.proxies.proxied.insert(Proxied {
            value: Some(value.clone()),
            id,
            proxy: Value::NIL,
            bytes: 0,
        });
        self.proxies.places.insert(id, place);
        let proxy = make(self, place);
        self.proxies.proxied[place].proxy = proxy;
        self.weigh(value);
        self.charge(48);
        proxy
    }

    /// Lends out the count of the bytes that the host keeps for the sandbox, which only this may raise.
    pub fn with_ledger<T>(&mut self, work: impl FnOnce(&Arc<AtomicUsize>) -> T) -> T {
        let (ledger, counted) = self.proxies.ledger.get_or_insert_default();
        let result = work(ledger);
        self.heap.release(std::mem::replace(counted, ledger.load(Ordering::Relaxed)));
        self.heap.hold(*counted);
        result
    }

    /// Counts a value as what it weighs now, if it has a proxy.
    pub fn weigh(&mut self, value: &HostValue) {
        let Some(&place) = self.proxies.places.get(&value.id()) else { return };
        // Anything past the limit stops the call alike, and this keeps the sums from overflowing.
        let bytes = BYTES + value.hosted().weight().min(crate::heap::MAX_MEMORY);
        self.heap.release(std::mem::replace(&mut self.proxies.proxied[place].bytes, bytes));
        self.heap.hold(bytes);
    }

    pub fn proxied(&self, place: u32) -> &HostValue {
        self.proxies.at(place).expect("no script runs while it is lent")
    }

    /// Lends out the value at a place, beside the machine.
    #[inline(always)]
    pub fn with_proxied<T>(&mut self, place: u32, work: impl FnOnce(&mut Machine, &HostValue) -> T) -> T {
        let value = self.proxies.proxied[place].value.take().expect("no script runs while it is lent");
        let result = work(self, &value);
        self.proxies.proxied[place].value = Some(value);
        result
    }

    /// Fills the place of a value that is lent out, so that scripts can run meanwhile.
    pub(super) fn cover_loan(&mut self, value: &HostValue) {
        if let Some(&place) = self.proxies.places.get(&value.id()) {
            self.proxies.proxied[place].value.get_or_insert_with(|| value.clone());
        }
    }
}
