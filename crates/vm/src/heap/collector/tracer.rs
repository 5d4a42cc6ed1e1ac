//! Copying objects to the new space and scanning them for more.

use super::Roots;
use super::weak::Weakness;
use crate::heap::closure::{self, CELL_BYTES, CELL_VALUE, Closure, TARGET};
use crate::heap::code::{self, Code, INSTRUCTION_BYTES, Pc};
use crate::heap::entries::Entries;
use crate::heap::interner::Interner;
use crate::heap::space::{
    KIND, SERIAL, Slot, Space, VALUE_BYTES, block, block_mut, corrupt, read32, write32,
};
use crate::heap::string::{self, Str};
use crate::heap::table::{self, Table};
use crate::heap::value::{Tag, Value};

/// The kind of an old object that has been copied. Its new offset is in place of its serial number.
const MOVED: u8 = 0x3f;

/// How many values or instructions are copied in one go.
pub(super) const PIECE: usize = 256;
const PIECE_BYTES: usize = 1 << 15;
/// Longer strings are copied later, or a piece of values could copy very many bytes.
const LONGEST_COPIED_AT_ONCE: usize = 512;

#[inline(always)]
pub(super) fn moved(old: &Space, offset: u32) -> Option<u32> {
    let header = block::<8, _>(old, offset as usize);
    (header[KIND] == MOVED).then(|| read32(header, SERIAL))
}

/// Work that was too large to do when it was found.
#[derive(Clone, Copy)]
pub(super) enum Job {
    Bytes {
        from: usize,
        to: usize,
        count: usize,
    },
    Items {
        from: Slot,
        to: Slot,
        count: usize,
        weakness: Weakness,
    },
    Entries {
        table: Table,
        from: Slot,
        to: Slot,
        count: usize,
        weakness: Weakness,
    },
    Instructions {
        from: usize,
        to: usize,
        count: usize,
    },
    Thread {
        thread: u32,
        from: usize,
    },
    /// The ephemerons, starting with `entry`, that waited for the key that is now at `key`.
    Waiters {
        key: u32,
        entry: Slot,
    },
    Clear {
        table: Table,
        from: usize,
        values_only: bool,
    },
}

/// What a collection remembers between its steps.
#[derive(Clone, Default)]
pub(super) struct Ledger {
    pub scanned: usize,
    pub jobs: Vec<Job>,
    /// The new tables that may have pending references, and whether their values are weak.
    pub weak: Vec<(Table, bool)>,
}

/// Moves objects for one step of a collection.
pub struct Tracer<'a> {
    pub(super) old: &'a mut Space,
    pub(super) new: &'a mut Space,
    pub(super) top: usize,
    pub(super) work: usize,
    pub(super) ledger: &'a mut Ledger,
    strings: &'a mut Interner,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(
        old: &'a mut Space,
        new: &'a mut Space,
        top: usize,
        strings: &'a mut Interner,
        ledger: &'a mut Ledger,
    ) -> Self {
        Tracer { old, new, top, work: 0, ledger, strings }
    }

    /// Keeps a value alive, and updates it.
    #[inline(always)]
    pub fn value(&mut self, value: &mut Value) {
        self.work += 1;
        *value = self.forwarded(*value);
    }

    /// Counts work that was done outside the heap.
    pub fn add_work(&mut self, work: usize) {
        self.work += work;
    }

    /// Has [`Roots::trace_thread`] called for this number later.
    pub fn postpone(&mut self, thread: u32) {
        self.ledger.jobs.push(Job::Thread { thread, from: 0 });
    }

    pub fn table(&mut self, table: &mut Table) {
        table.0 = self.forward(table.0);
    }

    pub fn string(&mut self, string: &mut Str) {
        self.work += 1;
        string.offset = self.forward(string.offset);
    }

    /// Keeps a running function alive, and returns it and its place anew.
    pub fn frame(&mut self, closure: Closure, pc: Pc) -> (Closure, Pc) {
        self.work += 2;
        let code = closure.code(self.old);
        (Closure(self.forward(closure.0)), Pc(pc.0 - code.0 + self.forward(code.0)))
    }

    #[inline(always)]
    pub(super) fn forwarded(&mut self, value: Value) -> Value {
        if value.is_object() { Value::object(value.tag(), self.forward(value.offset())) } else { value }
    }

    /// The new offset of an old object, if it has been reached.
    #[inline(always)]
    pub(super) fn moved(&self, offset: u32) -> Option<u32> {
        moved(self.old, offset)
    }

    /// The new offset of an old object, which is reached by this.
    #[inline(always)]
    pub(super) fn forward(&mut self, offset: u32) -> u32 {
        self.moved(offset).unwrap_or_else(|| self.evacuate(offset as usize))
    }

    /// Reserves an object's whole size in the new space, but copies only what is small.
    #[inline(never)]
    pub(super) fn evacuate(&mut self, from: usize) -> u32 {
        let to = self.top;
        self.top += match Tag(self.old[from + KIND]) {
            Tag::TABLE | Tag::USERDATA | Tag::VIEW => {
                let table = Table(from as u32);
                *block_mut(self.new, to) = *table.header(self.old);
                table::footprint(table.size(self.old), table.entries(self.old).shape)
            }
            Tag::SHORT | Tag::LONG => {
                let bytes = Str::footprint(Str::short(from as u32).len(self.old));
                let now = bytes.min(LONGEST_COPIED_AT_ONCE);
                self.copy_small(from, to, now);
                if now < bytes {
                    self.ledger.jobs.push(Job::Bytes { from: from + now, to: to + now, count: bytes - now });
                }
                bytes
            }
            Tag::CLOSURE | Tag::BOUND | Tag::COROUTINE => {
                self.copy_small(from, to, closure::footprint(self.old[from + closure::COUNT].into()))
            }
            Tag::CELL => self.copy_small(from, to, CELL_BYTES),
            Tag::CODE => self.evacuate_code(Code(from as u32), to),
            _ => return self.evacuate_awaited(from),
        };
        let header = block_mut::<8, _>(self.old, from);
        header[KIND] = MOVED;
        write32(header, SERIAL, to as u32);
        self.work += 2;
        to as u32
    }

    #[inline(always)]
    fn copy_small(&mut self, from: usize, to: usize, bytes: usize) -> usize {
        self.new[to..to + bytes].copy_from_slice(&self.old[from..from + bytes]);
        self.work += bytes / 64;
        bytes
    }

    fn evacuate_code(&mut self, code: Code, to: usize) -> usize {
        let (from, bytes, captures) = (code.0 as usize, code.bytes(self.old), code.captures_at(self.old));
        self.copy_small(from, to, code::HEADER);
        self.copy_small(captures, to + (captures - from), from + bytes - captures);
        let count = code.linked(self.old);
        self.ledger.jobs.push(Job::Instructions { from: from + code::HEADER, to: to + code::HEADER, count });
        bytes
    }

    /// Scans until nothing that was reached is left, which returns true, or `budget` work has been done.
    pub(super) fn drain(&mut self, roots: &mut impl Roots, budget: usize) -> bool {
        while self.work < budget {
            if let Some(job) = self.ledger.jobs.pop() {
                self.run(job, roots);
            } else if self.ledger.scanned < self.top {
                self.ledger.scanned += self.scan(self.ledger.scanned, roots);
            } else {
                return true;
            }
        }
        false
    }

    /// Forwards what the new object at `at` refers to, and returns its size.
    #[inline(always)]
    fn scan(&mut self, at: usize, roots: &mut impl Roots) -> usize {
        let header = block::<{ string::HEADER }, _>(self.new, at);
        match Tag(header[KIND]) {
            Tag::TABLE | Tag::USERDATA | Tag::VIEW => self.scan_table(Table(at as u32)),
            Tag::SHORT | Tag::LONG => {
                let bytes = Str::footprint(read32(header, string::LENGTH) as usize);
                if header[string::STANDING] == string::INTERNED {
                    self.strings.add(at as u32, read32(header, string::HASH));
                    self.work += 2;
                } else {
                    self.new[at + string::STANDING] = string::UNKNOWN;
                }
                bytes
            }
            tag @ (Tag::CLOSURE | Tag::BOUND | Tag::COROUTINE) => {
                let (count, target) = (usize::from(header[closure::COUNT]), read32(header, TARGET));
                if tag == Tag::CLOSURE {
                    let code = self.forward(target - code::HEADER as u32);
                    write32(self.new, at + TARGET, Code(code).entry().0);
                } else if tag == Tag::COROUTINE {
                    self.ledger.jobs.push(Job::Thread { thread: target, from: 0 });
                }
                self.scan_values(Slot(at + closure::HEADER), count);
                closure::footprint(count)
            }
            Tag::CELL => {
                self.scan_values(Slot(at + CELL_VALUE), 1);
                CELL_BYTES
            }
            Tag::CODE => {
                roots.keep_program(read32(header, code::PROGRAM));
                Code(at as u32).bytes(self.new)
            }
            _ => corrupt(),
        }
    }

    #[inline(always)]
    fn scan_values(&mut self, first: Slot, count: usize) {
        self.work += count;
        for slot in (0..count).map(|index| first.skip(index)) {
            let value = slot.get(self.new);
            if value.is_object() {
                self.forwarded(value).store(slot, self.new);
            }
        }
    }

    /// The header still points to the old items and entries. Their new place is right behind it.
    #[inline(always)]
    fn scan_table(&mut self, table: Table) -> usize {
        let (size, old_items, old) = (table.size(self.new), table.items(self.new), table.entries(self.new));
        let items = Slot(table.0 as usize + table::HEADER);
        let entries = Entries { used: old.used, ..Entries::at(items.skip(size).0 as u32, old.shape) };
        let mut weakness = Weakness::default();
        if let Some(metatable) = table.metatable(self.new) {
            weakness = self.weakness(table, metatable);
            let metatable = self.forward(metatable.0);
            write32(table.header_mut(self.new), table::METATABLE, metatable);
        }
        let header = table.header_mut(self.new);
        write32(header, table::ITEMS, items.0 as u32);
        write32(header, table::ENTRIES, entries.start);
        if size > 0 {
            self.copy_items(old_items, items, size, weakness);
        }
        if old.shape.is_indexed() {
            let count = old.shape.index_bytes();
            self.copy_bytes(old.start as usize - count, entries.start as usize - count, count);
        }
        if old.used > 0 {
            self.copy_entries(table, old.key(0), entries.key(0), old.count(), weakness);
        }
        table::footprint(size, old.shape)
    }

    fn run(&mut self, job: Job, roots: &mut impl Roots) {
        match job {
            Job::Bytes { from, to, count } => self.copy_bytes(from, to, count),
            Job::Items { from, to, count, weakness } => self.copy_items(from, to, count, weakness),
            Job::Entries { table, from, to, count, weakness } => {
                self.copy_entries(table, from, to, count, weakness)
            }
            Job::Instructions { from, to, count } => self.copy_instructions(from, to, count),
            Job::Thread { thread, from } => {
                self.work += 8;
                if let Some(from) = roots.trace_thread(thread, from, self) {
                    self.ledger.jobs.push(Job::Thread { thread, from });
                }
            }
            Job::Waiters { key, entry } => self.wake(key, entry),
            Job::Clear { table, from, values_only } => self.clear(table, from, values_only),
        }
    }

    fn copy_bytes(&mut self, from: usize, to: usize, count: usize) {
        let now = count.min(PIECE_BYTES);
        if now < count {
            self.ledger.jobs.push(Job::Bytes { from: from + now, to: to + now, count: count - now });
        }
        self.copy_small(from, to, now);
    }

    #[inline(always)]
    fn copy_items(&mut self, from: Slot, to: Slot, count: usize, weakness: Weakness) {
        let now = count.min(PIECE);
        if now < count {
            self.ledger.jobs.push(Job::Items {
                from: from.skip(now),
                to: to.skip(now),
                count: count - now,
                weakness,
            });
        }
        self.work += now.div_ceil(2);
        for index in 0..now {
            let value = from.skip(index).get(self.old);
            let value = if weakness.values { self.weakly(value) } else { self.forwarded(value) };
            value.store(to.skip(index), self.new);
        }
    }

    #[inline(always)]
    fn copy_entries(&mut self, table: Table, from: Slot, to: Slot, count: usize, mut weakness: Weakness) {
        let now = count.min(PIECE);
        self.work += now;
        for index in 0..now {
            let entry = block::<{ 2 * VALUE_BYTES }, _>(self.old, from.skip(2 * index).0);
            let (key, value, to) = (Slot(0).get(entry), Slot(VALUE_BYTES).get(entry), to.skip(2 * index));
            // A removed key stays only for the sake of a traversal, which would hold it too.
            if weakness.keys
                || weakness.values
                || value.is_nil() && key.is_object() && key.tag() != Tag::SHORT
            {
                self.copy_weak_entry(table, to, key, value, &mut weakness);
            } else {
                self.forwarded(key).store(to, self.new);
                self.forwarded(value).store(to.skip(1), self.new);
            }
        }
        if now < count {
            let (from, to) = (from.skip(2 * now), to.skip(2 * now));
            self.ledger.jobs.push(Job::Entries { table, from, to, count: count - now, weakness });
        }
    }

    fn copy_instructions(&mut self, from: usize, to: usize, count: usize) {
        let now = count.min(PIECE);
        let bytes = self.copy_small(from, to, now * INSTRUCTION_BYTES);
        if now < count {
            self.ledger.jobs.push(Job::Instructions {
                from: from + bytes,
                to: to + bytes,
                count: count - now,
            });
        }
        self.work += now / 2;
        for at in (to..to + bytes).step_by(INSTRUCTION_BYTES) {
            let instruction = Pc(at as u32).fetch(self.new);
            if code::holds_object(instruction.op()) && instruction.y() != 0 {
                let object = self.forward(instruction.y());
                write32(self.new, at + code::Y, object);
            }
        }
    }
}

impl Value {
    /// [`Slot::set`] with the value first, for when finding the value needs the space too.
    #[inline(always)]
    pub(super) fn store(self, slot: Slot, space: &mut Space) {
        slot.set(space, self);
    }
}
