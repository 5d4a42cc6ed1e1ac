//! The functions that one plugin has given to `app.on`.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use crate::Function;

#[derive(Default)]
pub(super) struct Handlers {
    /// Each list is in the order of the ids, and none is empty.
    lists: BTreeMap<Arc<str>, Vec<(u64, Function)>>,
    names: BTreeMap<u64, Arc<str>>,
    newest: u64,
    /// The events that have gained their first handler or lost their last.
    changed: BTreeSet<Arc<str>>,
}

impl Handlers {
    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn newest(&self) -> u64 {
        self.newest
    }

    pub fn events(&self) -> impl Iterator<Item = &Arc<str>> {
        self.lists.keys()
    }

    pub fn has(&self, event: &str) -> bool {
        self.lists.contains_key(event)
    }

    pub fn add(&mut self, event: Arc<str>, function: Function) -> u64 {
        self.newest += 1;
        let list = self.lists.entry(event.clone()).or_default();
        if list.is_empty() {
            self.changed.insert(event.clone());
        }
        list.push((self.newest, function));
        self.names.insert(self.newest, event);
        self.newest
    }

    pub fn remove(&mut self, id: u64) -> bool {
        self.names.get(&id).cloned().is_some_and(|event| self.remove_where(&event, |own, _| own == id))
    }

    /// Returns whether there were any.
    pub fn remove_where(&mut self, event: &str, is_meant: impl Fn(u64, &Function) -> bool) -> bool {
        let Some(list) = self.lists.get_mut(event) else { return false };
        let before = self.names.len();
        for (id, _) in list.extract_if(.., |(id, function)| is_meant(*id, function)) {
            self.names.remove(&id);
        }
        if list.is_empty() {
            self.changed.extend(self.lists.remove_entry(event).map(|(event, _)| event));
        }
        self.names.len() < before
    }

    /// The first handler of an event whose id is above `after` and at most `last`, and whether it has no successor.
    pub fn next(&self, event: &str, after: u64, last: u64) -> Option<(u64, &Function, bool)> {
        let list = self.lists.get(event)?;
        let position = list.partition_point(|&(id, _)| id <= after);
        let (id, function) = list.get(position).filter(|&&(id, _)| id <= last)?;
        Some((*id, function, position + 1 == list.len()))
    }

    pub fn take_changed(&mut self) -> Option<BTreeSet<Arc<str>>> {
        (!self.changed.is_empty()).then(|| mem::take(&mut self.changed))
    }
}
