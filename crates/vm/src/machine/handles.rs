//! The objects on which the host has a handle. They are roots for as long as it does.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use super::Machine;
use super::side_table::SideTable;
use crate::data::{Handle, HostValue, Referent, Token};
use crate::heap::{Tracer, Value};

/// About what one takes of the host's memory.
const BYTES: usize = 128;

/// How many are traced in one go.
const PIECE: usize = 128;

#[derive(Clone)]
struct Held {
    value: Value,
    identity: u32,
    token: Weak<Token>,
}

#[derive(Clone, Default)]
pub(super) struct Handles {
    held: SideTable<Held>,
    /// The identity and the place of each. Identities wrap around, so two objects can have the same.
    index: BTreeSet<(u32, u32)>,
    /// The bytes of those that the running collection has let go of.
    freed: usize,
}

impl Handles {
    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub fn start_tracing(&mut self) {
        self.held.start_sweep();
    }

    /// Traces some that the host still holds and drops some that it does not. Returns whether there are more.
    pub fn trace_some(&mut self, tracer: &mut Tracer) -> bool {
        for _ in 0..PIECE {
            let swept = self.held.sweep_by(|held| {
                let is_held = held.token.strong_count() > 0;
                if is_held {
                    tracer.value(&mut held.value);
                }
                is_held
            });
            tracer.add_work(8);
            match swept {
                None => return false,
                Some(None) => {}
                Some(Some((place, held))) => {
                    self.index.remove(&(held.identity, place));
                    self.freed += BYTES;
                }
            }
        }
        true
    }

    pub fn take_freed(&mut self) -> usize {
        std::mem::take(&mut self.freed)
    }
}

impl Machine {
    /// The handle on a function, table, userdata or coroutine. It equals any other on the same one.
    pub fn handle_on(&mut self, value: Value, proxied: Option<HostValue>) -> Handle {
        let identity = value.identity(&self.heap).expect("only objects have handles");
        if !value.is_object() {
            return Handle(Referent::Function(identity));
        }
        self.charge(24);
        let handles = &mut self.handles;
        let mut places = handles.index.range((identity, 0)..=(identity, u32::MAX)).map(|&(_, place)| place);
        let place = places.find(|&place| handles.held[place].value.is(value)).unwrap_or_else(|| {
            let place = handles.held.insert(Held { value, identity, token: Weak::new() });
            handles.index.insert((identity, place));
            self.heap.hold(BYTES);
            place
        });
        let held = &mut handles.held[place];
        Handle(Referent::Held(held.token.upgrade().unwrap_or_else(|| {
            let token = Arc::new(Token { place, identity, kind: value.type_of().name(), proxied });
            held.token = Arc::downgrade(&token);
            token
        })))
    }

    /// What a token stands for, if it is one of this sandbox's.
    #[inline]
    pub(crate) fn held_by(&self, token: &Arc<Token>) -> Option<Value> {
        let held = self.handles.held.get(token.place)?;
        (held.token.as_ptr() == Arc::as_ptr(token)).then_some(held.value)
    }
}
