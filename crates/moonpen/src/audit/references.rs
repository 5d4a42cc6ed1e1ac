//! Knowing a function, an object or a view when it appears again.
//!
//! Records show numbers of their own making, since a host value's identity is an address.

use std::collections::{HashMap, HashSet};
use std::sync::Weak;

use moonpen_vm::{Hosted, Value};

/// After this many, earlier values are forgotten, unless they are private, and count as new if they come back.
const MOST_KNOWN: u64 = 1 << 16;

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Host(u64),
    Script(u64),
    Library(u64),
}

struct Known {
    id: u64,
    first_record: u64,
    /// Once a host's value has gone, another may come to its address.
    life: Option<Weak<dyn Hosted>>,
}

#[derive(Default)]
pub(super) struct References {
    known: HashMap<Identity, Known>,
    last_id: u64,
    /// The ids of those that were met under a private name, and so hold only what is private.
    pub private: HashSet<u64>,
}

impl References {
    /// The number that stands for a value, if it has an identity, and the record in which it first appeared.
    pub fn meet(&mut self, value: &Value, record: u64) -> Option<(u64, u64)> {
        let (identity, life) = match value {
            Value::Host(host) => (Identity::Host(host.id()), Some(host.downgrade())),
            Value::Handle(handle) if handle.starting_name().is_some() => return None,
            Value::Handle(handle) if handle.key().is_some() => (Identity::Script(handle.id()), None),
            Value::Handle(handle) => (Identity::Library(handle.id()), None),
            _ => return None,
        };
        let is_alive = |known: &&Known| known.life.as_ref().is_none_or(|life| life.strong_count() > 0);
        if let Some(known) = self.known.get(&identity).filter(is_alive) {
            return Some((known.id, known.first_record));
        }
        if self.last_id % MOST_KNOWN == MOST_KNOWN - 1 {
            self.known.retain(|_, known| {
                self.private.contains(&known.id) && known.life.is_some() && is_alive(&&*known)
            });
            self.private = self.known.values().map(|known| known.id).collect();
        }
        self.last_id += 1;
        self.known.insert(identity, Known { id: self.last_id, first_record: record, life });
        Some((self.last_id, record))
    }

    pub fn forget_heap(&mut self) {
        self.known.retain(|identity, _| !matches!(identity, Identity::Script(_)));
    }
}
