//! The events that wait for one plugin.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::HashMap;

use super::clock::Moment;
use super::event::Event;
use super::id::PluginId;
use super::limits::PluginLimits;

#[derive(Default)]
pub(super) struct Inbox {
    events: VecDeque<(Moment, Arc<Event>)>,
    bytes: usize,
    /// The events and the bytes that each plugin has in it.
    shares: HashMap<PluginId, (usize, usize)>,
}

impl Inbox {
    pub fn len(&self) -> usize {
        self.events.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Queues an event, if it fits.
    ///
    /// A plugin may have in it only as much as remains free. However many plugins flood it, each thus leaves as much
    /// room for the host and the quiet ones as it takes itself.
    pub fn offer(&mut self, event: &Arc<Event>, now: Moment, limits: &PluginLimits) -> bool {
        let (count, bytes) = event.sender().and_then(|id| self.shares.get(&id).copied()).unwrap_or_default();
        if self.len() + count >= limits.queue || self.bytes + bytes + event.bytes > limits.side_memory() {
            return false;
        }
        if let Some(sender) = event.sender() {
            self.shares.insert(sender, (count + 1, bytes + event.bytes));
        }
        self.bytes += event.bytes;
        self.events.push_back((now, event.clone()));
        true
    }

    /// When the oldest event came.
    pub fn oldest(&self) -> Option<Moment> {
        self.events.front().map(|&(moment, _)| moment)
    }

    pub fn pop(&mut self) -> Option<Arc<Event>> {
        let (_, event) = self.events.pop_front()?;
        self.bytes -= event.bytes;
        if let Some(sender) = event.sender()
            && let Entry::Occupied(mut share) = self.shares.entry(sender)
        {
            match *share.get() {
                (1, _) => _ = share.remove(),
                (count, bytes) => _ = share.insert((count - 1, bytes - event.bytes)),
            }
        }
        Some(event)
    }
}
