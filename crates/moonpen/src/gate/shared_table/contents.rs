//! The keys and values of a shared table, and which sandbox's memory each part counts as.

use std::hash::{Hash, Hasher};
use std::mem;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use foldhash::fast::RandomState;
use indexmap::{Equivalent, IndexMap};
use moonpen_vm::Value;

use crate::gate::identity::Identity;

/// A value that has an identity.
struct Key(Value);

impl Hash for Key {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        Identity::of(&self.0).inspect(|identity| identity.hash(hasher));
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Key) -> bool {
        Identity::of(&self.0) == Identity::of(&other.0)
    }
}

impl Eq for Key {}

impl Equivalent<Key> for Identity<'_> {
    #[inline]
    fn equivalent(&self, key: &Key) -> bool {
        Identity::of(&key.0) == Some(*self)
    }
}

/// As in a script's own tables, a traversal gives the items and then the other keys in the order of their coming.
#[derive(Default)]
pub(crate) struct Contents {
    /// The last is not nil.
    items: Vec<Value>,
    /// How many there have been, so that a traversal can go on from one that was removed.
    most_items: usize,
    /// A key that was removed stays, with nil, for the same reason. No key of an item is here.
    entries: IndexMap<Key, Value, RandomState>,
    removed: usize,
    /// About what its own keys and values take of the host's memory.
    bytes: usize,
    /// How much of that each sandbox's ledger counts. Together they come to no more.
    shares: Vec<(Weak<AtomicUsize>, usize)>,
}

/// About what a table takes of the host's memory when it is empty.
pub(crate) const TABLE_BYTES: usize = 512;

/// The same for a key or a value.
#[inline]
pub(crate) fn flat_bytes(value: &Value) -> usize {
    48 + value.as_bytes().map_or(0, <[u8]>::len)
}

fn refund(ledger: &Weak<AtomicUsize>, bytes: usize) {
    ledger.upgrade().inspect(|ledger| _ = ledger.fetch_sub(bytes, Ordering::Relaxed));
}

#[inline]
pub(super) fn is_nil(value: &Value) -> bool {
    matches!(value, Value::Nil)
}

/// The place among the first `count` items that a key names.
#[inline]
fn place_among(count: usize, key: Identity) -> Option<usize> {
    let Identity::Integer(index) = key else { return None };
    usize::try_from(index).ok()?.checked_sub(1).filter(|&place| place < count)
}

impl Contents {
    #[inline]
    pub fn get(&self, key: Identity) -> Option<&Value> {
        place_among(self.items.len(), key).map(|place| &self.items[place]).or_else(|| self.entries.get(&key))
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.items.len()
    }

    /// Sets a key that has an identity, and gives what was there. What this adds goes on a sandbox's ledger if there is
    /// one, and what it frees comes off that one's first.
    pub(super) fn set(&mut self, key: Value, value: Value, ledger: Option<&Arc<AtomicUsize>>) -> Value {
        let key_bytes = flat_bytes(&key);
        let pair_bytes = |value: &Value| if is_nil(value) { 0 } else { key_bytes + flat_bytes(value) };
        let added = pair_bytes(&value);
        let former = self.replace(key, value);
        self.bytes = self.bytes + added - pair_bytes(&former);
        if let Some(ledger) = ledger {
            self.charge(ledger, added);
            if let Some((own, share)) = self.shares.last_mut() {
                let freed = pair_bytes(&former).min(*share);
                *share -= freed;
                refund(own, freed);
            }
        }
        let mut uncounted = TABLE_BYTES + self.bytes;
        self.shares.retain_mut(|(ledger, share)| {
            refund(ledger, share.saturating_sub(uncounted));
            *share = uncounted.min(*share);
            uncounted -= *share;
            *share > 0 && ledger.strong_count() > 0
        });
        former
    }

    /// Adds to a ledger's share, which then comes last.
    pub(super) fn charge(&mut self, ledger: &Arc<AtomicUsize>, bytes: usize) {
        let before = self.shares.extract_if(.., |(own, _)| own.as_ptr() == Arc::as_ptr(ledger)).next();
        ledger.fetch_add(bytes, Ordering::Relaxed);
        self.shares.push((Arc::downgrade(ledger), before.map_or(0, |(_, share)| share) + bytes));
    }

    fn replace(&mut self, key: Value, value: Value) -> Value {
        let Some(identity) = Identity::of(&key) else { return Value::Nil };
        let key = if let Identity::Integer(index) = identity { index.into() } else { key.clone() };
        let Some(place) = place_among(self.items.len() + usize::from(!is_nil(&value)), identity) else {
            return self.set_entry(key, value);
        };
        if place == self.items.len() {
            self.take_entry(place + 1);
            self.items.push(Value::Nil);
        }
        let former = mem::replace(&mut self.items[place], value);
        while self.items.pop_if(|last| is_nil(last)).is_some() {}
        while self
            .entries
            .get(&Identity::Integer(self.items.len() as i64 + 1))
            .is_some_and(|next| !is_nil(next))
        {
            let next = self.take_entry(self.items.len() + 1);
            self.items.push(next);
        }
        self.most_items = self.most_items.max(self.items.len());
        former
    }

    fn take_entry(&mut self, index: usize) -> Value {
        let taken = self.entries.swap_remove(&Identity::Integer(index as i64));
        self.removed -= usize::from(taken.as_ref().is_some_and(is_nil));
        taken.unwrap_or_default()
    }

    fn set_entry(&mut self, key: Value, value: Value) -> Value {
        let key = Key(key);
        if let Some(place) = self.entries.get_mut(&key) {
            self.removed = self.removed + usize::from(is_nil(&value)) - usize::from(is_nil(place));
            return mem::replace(place, value);
        } else if !is_nil(&value) {
            if 2 * self.removed > self.entries.len() {
                self.entries.retain(|_, value| !is_nil(value));
                self.removed = 0;
            }
            self.entries.insert(key, value);
        }
        Value::Nil
    }

    /// The pairs from a position on, removed ones included.
    pub(super) fn pairs_from(&self, position: usize) -> impl Iterator<Item = (Value, &Value)> {
        let items = self.items.get(position..).unwrap_or_default().iter().zip(position as i64 + 1..);
        let entries = &self.entries[position.saturating_sub(self.items.len())..];
        let key = |key: &Key, value| if is_nil(value) { Value::Nil } else { key.0.clone() };
        items
            .map(|(item, index)| (index.into(), item))
            .chain(entries.iter().map(move |(own, value)| (key(own, value), value)))
    }

    /// The pair after a key, or two nils, and how many places were passed over. `None` means that it is no key.
    pub fn next(&self, key: &Value) -> Option<([Value; 2], usize)> {
        let position = match Identity::of(key) {
            None => is_nil(key).then_some(0)?,
            Some(key) => match self.entries.get_index_of(&key) {
                Some(number) => self.items.len() + number + 1,
                None => self.items.len().min(place_among(self.most_items, key)? + 1),
            },
        };
        let mut passed = 0;
        let found = self.pairs_from(position).inspect(|_| passed += 1).find(|(_, value)| !is_nil(value));
        Some((found.map(|(key, value)| [key, value.clone()]).unwrap_or_default(), passed))
    }

    /// Every key and value but the items' keys.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.items.iter().chain(self.entries.iter().flat_map(|(key, value)| [&key.0, value]))
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        self.shares.iter().for_each(|(ledger, share)| refund(ledger, *share));
        let entries = mem::take(&mut self.entries).into_iter().flat_map(|(key, value)| [key.0, value]);
        for value in mem::take(&mut self.items).into_iter().chain(entries) {
            if let Value::Host(value) = value {
                value.release();
            }
        }
    }
}
