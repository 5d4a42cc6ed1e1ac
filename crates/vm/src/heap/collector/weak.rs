//! Weak references and ephemerons.
//!
//! An ephemeron whose key has not been reached waits in a chain that starts at the key's old copy and runs through
//! the spare half of each waiting entry's key. Reaching the key wakes the chain, so the work is linear however
//! the ephemerons depend on each other, and takes no memory.

use super::tracer::{Job, PIECE, Tracer};
use crate::heap::names::{Event, known};
use crate::heap::space::{KIND, SERIAL, Slot, corrupt, read32, write32};
use crate::heap::table::Table;
use crate::heap::value::{Tag, Value};

/// In the tag of a stored value: it still refers to the old space.
const PENDING: u8 = 0x80;
/// In the kind of an old object, or the tag of a pending key: what follows is an entry that waits. The last entry
/// of a chain holds the object's serial number instead.
const CHAINED: u8 = 0x40;

/// Which of a table's references do not keep their objects alive.
#[derive(Clone, Copy, Default)]
pub(super) struct Weakness {
    pub keys: bool,
    pub values: bool,
    /// Whether the table is among those to clear.
    listed: bool,
}

fn pending(value: Value) -> Value {
    Value::new(Tag(value.tag().0 | PENDING), value.bits())
}

/// The old value that a pending one stands for.
fn unmarked(value: Value) -> Option<Value> {
    (value.tag().0 & PENDING != 0)
        .then(|| Value::object(Tag(value.tag().0 & !(PENDING | CHAINED)), value.offset()))
}

/// Strings are values to a script, so they never vanish from weak tables.
fn can_vanish(value: Value) -> bool {
    value.is_object() && value.as_string().is_none()
}

impl Tracer<'_> {
    /// Reads `__mode` from the old copy of a metatable, whose entries are intact.
    #[inline(always)]
    pub(super) fn weakness(&mut self, table: Table, metatable: Table) -> Weakness {
        if !metatable.may_handle(self.old, Event::Mode) {
            return Weakness::default();
        }
        let mode = metatable.field(self.old, known!("__mode"));
        if mode.tag() != Tag::SHORT {
            return Weakness::default();
        }
        let mode = self.forwarded(mode).as_string().map_or(&[][..], |mode| mode.bytes(self.new));
        let weakness = Weakness { keys: mode.contains(&b'k'), values: mode.contains(&b'v'), listed: true };
        self.ledger.weak.push((table, weakness.values));
        weakness
    }

    pub(super) fn weakly(&mut self, value: Value) -> Value {
        if can_vanish(value) { pending(value) } else { self.forwarded(value) }
    }

    pub(super) fn copy_weak_entry(
        &mut self,
        table: Table,
        to: Slot,
        key: Value,
        value: Value,
        weakness: &mut Weakness,
    ) {
        if !std::mem::replace(&mut weakness.listed, true) {
            self.ledger.weak.push((table, false));
        }
        let unreached = key.is_object() && self.moved(key.offset()).is_none();
        let (key, value) = if unreached && (value.is_nil() || weakness.keys && weakness.values) {
            (pending(key), self.weakly(value))
        } else if unreached && weakness.keys && can_vanish(key) {
            (self.wait(key, to), if value.is_object() { pending(value) } else { value })
        } else {
            (self.forwarded(key), if weakness.values { self.weakly(value) } else { self.forwarded(value) })
        };
        to.set(self.new, key);
        to.skip(1).set(self.new, value);
    }

    /// Puts `entry` at the head of its key's chain, and returns what to store as its key.
    fn wait(&mut self, key: Value, entry: Slot) -> Value {
        let object = key.offset() as usize;
        let (chained, rest) = (self.old[object + KIND] & CHAINED, read32(self.old, object + SERIAL));
        self.old[object + KIND] |= CHAINED;
        write32(self.old, object + SERIAL, entry.0 as u32);
        Value::new(Tag(key.tag().0 | PENDING | chained), key.bits() | u64::from(rest) << 32)
    }

    /// Evacuates an object that ephemerons wait for.
    #[cold]
    pub(super) fn evacuate_awaited(&mut self, from: usize) -> u32 {
        if self.old[from + KIND] & CHAINED == 0 {
            corrupt();
        }
        self.old[from + KIND] &= !CHAINED;
        let entry = Slot(read32(self.old, from + SERIAL) as usize);
        let key = self.evacuate(from);
        self.ledger.jobs.push(Job::Waiters { key, entry });
        key
    }

    pub(super) fn wake(&mut self, key: u32, entry: Slot) {
        self.work += 4;
        let link = entry.get(self.new);
        let rest = (link.bits() >> 32) as u32;
        if link.tag().0 & CHAINED == 0 {
            write32(self.new, key as usize + SERIAL, rest);
        } else {
            self.ledger.jobs.push(Job::Waiters { key, entry: Slot(rest as usize) });
        }
        entry.set(self.new, Value::object(Tag(self.new[key as usize + KIND]), key));
        if let Some(value) = unmarked(entry.skip(1).get(self.new)) {
            self.forwarded(value).store(entry.skip(1), self.new);
        }
    }

    /// Settles a piece of a table's pending references, counting its items and then its entries from `from`.
    pub(super) fn clear(&mut self, table: Table, from: usize, values_only: bool) {
        let (size, entries) = (table.size(self.new), table.entries(self.new));
        let end = (size + entries.count()).min(from + PIECE);
        if end < size + entries.count() {
            self.ledger.jobs.push(Job::Clear { table, from: end, values_only });
        }
        self.work += end - from;
        for position in from..end {
            if position < size {
                self.settle(table.items(self.new).skip(position));
                continue;
            }
            let entry = entries.key(position - size);
            self.settle(entry.skip(1));
            let Some(key) = unmarked(entry.get(self.new)).filter(|_| !values_only) else { continue };
            let is_wanted = !can_vanish(key) && !entry.skip(1).get(self.new).is_nil();
            if is_wanted || self.moved(key.offset()).is_some() {
                self.forwarded(key).store(entry, self.new);
            } else {
                entry.set(self.new, Value::new(Tag::DEAD, 0));
                entry.skip(1).set(self.new, Value::NIL);
            }
        }
    }

    fn settle(&mut self, slot: Slot) {
        if let Some(value) = unmarked(slot.get(self.new)) {
            let moved = self.moved(value.offset()).map(|offset| Value::object(value.tag(), offset));
            slot.set(self.new, moved.into());
        }
    }
}
