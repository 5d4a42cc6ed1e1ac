//! Reading a view without a frame, and remembering the last few reads.
//!
//! A read that is remembered costs the fuel that it did at first, and one that is not allocates nothing that it did
//! before. So nothing but time depends on when reads are forgotten, and any thread's write may have them forgotten.

use super::Machine;
use crate::data::{Field, HostValue};
use crate::heap::{Tag, Value};

const REMEMBERED: usize = 64;

#[derive(Clone, Copy, Default)]
struct Read {
    /// The moment at which it was true.
    moment: u64,
    view: u32,
    fuel: u32,
    key: Value,
    value: Value,
}

#[derive(Clone, Default)]
pub(super) struct Reads {
    recent: Option<Box<[Read; REMEMBERED]>>,
    /// How often this machine has had a reason of its own to forget them.
    changes: u64,
}

#[inline(always)]
fn place(view: u32, key: Value) -> usize {
    ((u64::from(view) << 20 ^ key.bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize
}

impl Machine {
    /// For when objects move, rules change, or another sandbox has run.
    #[inline]
    pub fn forget_reads(&mut self) {
        self.reads.changes += 1;
    }

    /// What a view's original has under a key, if the host can tell at once.
    #[inline(always)]
    pub(super) fn peek(&mut self, view: Value, key: Value) -> Option<Value> {
        let moment = HostValue::changes() + self.reads.changes;
        if let Some(recent) = &self.reads.recent
            && let read = &recent[place(view.bits() as u32, key)]
            && read.moment == moment
            && read.view == view.bits() as u32
            && read.key.is(key)
        {
            self.meter.charge(read.fuel as usize);
            return Some(read.value);
        }
        self.peek_afresh(view, key, moment)
    }

    #[inline(never)]
    fn peek_afresh(&mut self, view: Value, key: Value, moment: u64) -> Option<Value> {
        let field = match key.as_integer() {
            Some(index) => Field::Index(index),
            None => Field::Name(key.as_string().filter(|_| key.tag() == Tag::SHORT)?.bytes(&self.heap)),
        };
        let original =
            self.proxies.at(view.as_userdata()?.item(&self.heap, 1)?.get(&self.heap).bits() as u32)?;
        let (value, fuel) = (self.gateway.peek)(&mut *self.host, original, field)?;
        let before = self.meter.fuel();
        self.charge(fuel);
        let value = self.simple(&value)?;
        let recent = self.reads.recent.get_or_insert_with(|| {
            self.heap.hold(size_of::<[Read; REMEMBERED]>());
            Box::new([Read::default(); REMEMBERED])
        });
        // A long string is a new object each time.
        if value.tag() != Tag::LONG {
            let (view, fuel) = (view.bits() as u32, (self.meter.fuel() - before) as u32);
            recent[place(view, key)] = Read { moment, view, fuel, key, value };
        }
        Some(value)
    }
}
