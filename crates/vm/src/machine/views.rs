//! Reading a view without a frame, and remembering the last few reads and the numbers that follow them.
//!
//! A read that is remembered costs the fuel that it did at first, and one that is not allocates nothing that it did
//! before. So nothing but time depends on when reads are forgotten, and any thread's write may have them forgotten.

use super::Machine;
use crate::data::{self, Field, HostValue};
use crate::heap::{Tag, Value};

const REMEMBERED: usize = 64;

/// Fuel does not pay for what is read ahead in vain, so it is little.
const AHEAD: usize = 16;

#[derive(Clone, Copy, Default)]
struct Read {
    /// The moment at which it was true.
    moment: u64,
    view: u32,
    fuel: u32,
    key: Value,
    value: Value,
}

/// Items of one view that were read ahead, so that a loop over a list asks the host once for several.
#[derive(Clone, Default)]
struct Run {
    moment: u64,
    view: u32,
    first: i64,
    len: usize,
    /// Each with its fuel.
    items: [(Value, u32); AHEAD],
}

#[derive(Clone)]
struct Recent {
    reads: [Read; REMEMBERED],
    /// Two, for a loop over two lists.
    runs: [Run; 2],
}

#[derive(Clone, Default)]
pub(super) struct Reads {
    recent: Option<Box<Recent>>,
    /// How often this machine has had a reason of its own to forget them.
    changes: u64,
}

#[inline(always)]
fn place(view: u32, key: Value) -> usize {
    ((u64::from(view) << 20 ^ key.bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize
}

impl Recent {
    #[inline(always)]
    fn find(&self, view: u32, key: Value, moment: u64) -> Option<(Value, u32)> {
        let read = &self.reads[place(view, key)];
        if read.moment == moment && read.view == view && read.key.is(key) {
            return Some((read.value, read.fuel));
        }
        let index = key.as_integer()?;
        let run = self.runs.iter().find(|run| run.view == view && run.moment == moment)?;
        run.items.get(..run.len)?.get(usize::try_from(index.wrapping_sub(run.first)).ok()?).copied()
    }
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
        if let Some((value, fuel)) =
            self.reads.recent.as_ref().and_then(|recent| recent.find(view.bits() as u32, key, moment))
        {
            self.meter.charge(fuel as usize);
            return Some(value);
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
            self.heap.hold(size_of::<Recent>());
            Box::new(Recent { reads: [Read::default(); REMEMBERED], runs: Default::default() })
        });
        // A long string is a new object each time.
        if value.tag() != Tag::LONG {
            let (view, fuel) = (view.bits() as u32, (self.meter.fuel() - before) as u32);
            recent.reads[place(view, key)] = Read { moment, view, fuel, key, value };
        }
        if let Some(index) = key.as_integer().filter(|index| (1..i64::from(u32::MAX)).contains(index)) {
            self.read_ahead(view, index, moment);
        }
        Some(value)
    }

    /// Reads the numbers after an item, if it followed the one that was read before.
    fn read_ahead(&mut self, view: Value, index: i64, moment: u64) -> Option<()> {
        let (runs, id) = (&mut self.reads.recent.as_mut()?.runs, view.bits() as u32);
        if runs[0].view != id {
            runs.swap(0, 1);
        }
        let run = &mut runs[0];
        let follows = run.view == id && run.moment == moment && run.first + run.len as i64 == index;
        (run.view, run.moment, run.first, run.len) = (id, moment, index + 1, 0);
        if follows {
            let original =
                self.proxies.at(view.as_userdata()?.item(&self.heap, 1)?.get(&self.heap).bits() as u32)?;
            (self.gateway.peek_ahead)(&mut *self.host, original, run.first, &mut |item, fuel| {
                let number = match *item {
                    data::Value::Integer(integer) => integer.into(),
                    data::Value::Float(float) => float.into(),
                    _ => return false,
                };
                // One more is what `simple` charges for a number.
                run.items[run.len] = (number, fuel as u32 + 1);
                run.len += 1;
                run.len < AHEAD
            });
        }
        Some(())
    }
}
