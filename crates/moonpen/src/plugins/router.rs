//! Who hears each event.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::slot::Slot;
use crate::event_scopes::covers;

/// It knows a plugin by the number of its slot.
#[derive(Default)]
pub(super) struct Router {
    listeners: HashMap<Arc<str>, BTreeSet<u32>>,
    events_of: BTreeMap<u32, BTreeSet<Arc<str>>>,
    /// The plugins whose handlers are not known yet, with the patterns of all that they may hear.
    starting: BTreeMap<u32, Vec<String>>,
    host_patterns: BTreeSet<String>,
}

impl Router {
    /// Forgets what it knew of a plugin, and takes in what that hears now.
    pub fn follow(&mut self, slot: &Slot) {
        let number = slot.id.slot;
        self.starting.remove(&number);
        for event in self.events_of.remove(&number).unwrap_or_default() {
            self.remove_listener(number, &event);
        }
        if let Some(current) = &slot.current {
            current.tenant.port().handlers.events().for_each(|event| self.set(number, event.clone(), true));
        } else if let Some(next) = slot.instances().next() {
            self.starting.insert(number, next.heard_patterns());
        }
    }

    pub fn set(&mut self, slot: u32, event: Arc<str>, is_heard: bool) {
        let events = self.events_of.entry(slot).or_default();
        if is_heard {
            events.insert(event.clone());
            self.listeners.entry(event).or_default().insert(slot);
        } else {
            events.remove(&event);
            self.remove_listener(slot, &event);
        }
    }

    fn remove_listener(&mut self, slot: u32, event: &str) {
        if self.listeners.get_mut(event).is_some_and(|slots| slots.remove(&slot) && slots.is_empty()) {
            self.listeners.remove(event);
        }
    }

    pub fn hearers(&self, event: &str) -> impl Iterator<Item = u32> {
        let starting = self.starting.iter().filter(|(_, patterns)| any_covers(*patterns, event));
        self.listeners.get(event).into_iter().flatten().chain(starting.map(|(slot, _)| slot)).copied()
    }

    pub fn hears(&self, slot: u32, event: &str) -> bool {
        self.events_of.get(&slot).is_some_and(|events| events.contains(event))
            || self.starting.get(&slot).is_some_and(|patterns| any_covers(patterns, event))
    }

    pub fn add_host_pattern(&mut self, pattern: &str) {
        self.host_patterns.insert(pattern.into());
    }

    pub fn host_hears(&self, event: &str) -> bool {
        any_covers(&self.host_patterns, event)
    }
}

fn any_covers<'a>(patterns: impl IntoIterator<Item = &'a String>, event: &str) -> bool {
    patterns.into_iter().any(|pattern| covers(pattern, event))
}
