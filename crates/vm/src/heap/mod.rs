//! One sandbox's objects, in one flat run of bytes, referring to each other by 32-bit offset.
//!
//! What must stay true:
//!
//! - Only this folder knows layouts. Everything else holds typed handles.
//! - A collection moves every object, so a handle is good only until the next one. Allocation never collects: it
//!   sets [`Heap::is_due`], and the machine collects when all its handles are where the collector finds them.
//! - So that this overshoots by little, one allocation of more than [`SMALL`] bytes first asks
//!   [`Heap::has_room`], before any side effect.
//! - When a collection is due depends only on what was allocated, never on hashes or time.

mod border;
mod closure;
mod code;
mod collector;
mod entries;
mod finalizers;
mod folding;
pub mod forms;
mod growth;
mod hash;
mod interner;
mod items;
mod key;
mod names;
mod pacing;
mod rebuild;
mod space;
mod string;
mod surcharge;
mod table;
mod value;

use std::collections::VecDeque;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use rand_xoshiro::Xoshiro256StarStar;
use rand_xoshiro::rand_core::SeedableRng;

pub use closure::{Closure, Coroutine};
pub use code::{Code, Pc};
pub use collector::{Collection, Roots, Tracer};
pub use folding::Folded;
use folding::Original;
pub use growth::reserve_ahead;
use growth::{GROWTH_STEP, extend, extend_towards};
use interner::Interner;
pub use interner::Interning;
pub use items::Items;
pub use key::{Key, NotAKey};
pub(crate) use names::known;
pub use names::{Event, same_name};
pub use pacing::MAX_MEMORY;
use pacing::Pacing;
pub use rebuild::{Progress, Rebuild};
use space::FIRST_OBJECT;
pub use space::{Slot, Space, block_mut, corrupt};
pub use string::Str;
pub use table::{Field, Next, Table};
pub use value::{Tag, Type, Value};

use crate::pattern;

/// The most bytes that may be allocated, or copied, without asking first or pausing.
pub const SMALL: usize = 1 << 16;

/// The room that a copy of a heap starts with: enough for a short script.
const FORK_SLACK: usize = 512;

/// The numbers below this are those of library functions.
const FIRST_SERIAL: u32 = 0x1000;

/// The objects of one sandbox, and the account of all its memory.
pub struct Heap {
    space: Vec<u8>,
    /// The first free byte.
    top: usize,
    /// How far allocation can go without a look at the books.
    end: usize,
    /// What the next collection copies into. Keeping it saves touching new memory every time.
    spare: Vec<u8>,
    /// Whether the machine has to look at the books: to collect, or because the surcharge has risen.
    due: bool,
    serial: u32,
    pacing: Pacing,
    strings: Interner,
    /// Compiled patterns, which hold no handles.
    patterns: pattern::Cache,
    /// The generator behind `math.random`, which is here so that a shortcut can reach it.
    pub random: Xoshiro256StarStar,
    /// The objects with a finalizer, oldest first.
    finalizable: Vec<Table>,
    /// How many of them were there when the current call from the host began.
    inherited: usize,
    /// Those found unreachable, in the order in which their finalizers run.
    doomed: VecDeque<Table>,
    original: Option<Arc<Original>>,
}

impl Heap {
    /// An empty heap whose live data may take `limit` bytes.
    pub fn new(limit: usize) -> Heap {
        hash::prepare();
        let pacing = Pacing::new(limit);
        let mut heap = Heap {
            space: Vec::new(),
            top: FIRST_OBJECT,
            end: 0,
            spare: Vec::new(),
            due: false,
            serial: FIRST_SERIAL,
            strings: Interner::new(pacing.largest_heap()),
            patterns: pattern::Cache::default(),
            random: Xoshiro256StarStar::seed_from_u64(0),
            pacing,
            finalizable: Vec::new(),
            inherited: 0,
            doomed: VecDeque::new(),
            original: None,
        };
        heap.hold(heap.strings.bytes());
        names::install(&mut heap);
        heap
    }

    /// A copy of every object, between two collections, with a generator of its own.
    pub fn fork(&self, seed: u64) -> Heap {
        let mut space = Vec::with_capacity(self.top + FORK_SLACK);
        space.extend_from_slice(&self.space[..self.top]);
        space.resize(self.top + FORK_SLACK, 0);
        let mut heap = Heap {
            space,
            spare: Vec::new(),
            pacing: self.pacing.clone(),
            strings: self.strings.clone(),
            patterns: self.patterns.clone(),
            random: Xoshiro256StarStar::seed_from_u64(seed),
            finalizable: self.finalizable.clone(),
            doomed: self.doomed.clone(),
            original: self.original.clone(),
            ..*self
        };
        heap.place_end();
        heap
    }

    /// `bytes` is a multiple of the alignment. The bytes hold junk.
    #[inline(always)]
    fn allocate(&mut self, bytes: usize) -> u32 {
        let start = self.top;
        self.top += bytes;
        if self.top > self.end {
            self.catch_up();
        }
        start as u32
    }

    #[cold]
    #[inline(never)]
    fn catch_up(&mut self) {
        if self.top > self.space.len() {
            let len = self.top + self.top.clamp(4096, GROWTH_STEP);
            assert!(
                len <= self.pacing.largest_heap() && extend(&mut self.space, len, self.pacing.hard_limit()),
                "the host is out of memory"
            );
        }
        self.count_allocation();
        self.review();
    }

    #[inline(always)]
    fn next_serial(&mut self) -> u32 {
        self.serial = self.serial.wrapping_add(1);
        self.serial
    }

    /// Whether a collection should run at the next safe point, once [`Heap::take_surcharge`] has been called there.
    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.due
    }

    /// Whether that many bytes can be allocated now. If not, [`Heap::prepare`] makes it so.
    #[inline(always)]
    pub fn has_room(&self, bytes: usize) -> bool {
        bytes <= SMALL || bytes <= self.room()
    }

    /// Takes one step towards having `bytes` ready. `None` means that the host has no memory to give.
    pub fn prepare(&mut self, bytes: usize) -> Option<bool> {
        let ready = extend_towards(&mut self.space, self.top + bytes, self.pacing.hard_limit())?;
        self.review();
        Some(ready)
    }

    /// Lends out the compiled patterns, beside the objects that have their text.
    #[inline(always)]
    pub fn with_patterns<T>(&mut self, work: impl FnOnce(&mut pattern::Cache, &Space) -> T) -> T {
        work(&mut self.patterns, &self.space)
    }

    /// Gives back most of a space that is more than twice as large as what is in it.
    pub fn shrink(&mut self) {
        if self.space.len() > 2 * self.top + 8192 {
            self.space.truncate(self.top + self.top / 2);
            self.space.shrink_to_fit();
            self.place_end();
        }
    }

    /// Gives back the memory that only speeds up the next collection.
    pub fn free_spare(&mut self) {
        self.spare = Vec::new();
    }
}

impl Deref for Heap {
    type Target = Space;

    #[inline(always)]
    fn deref(&self) -> &Space {
        &self.space
    }
}

impl DerefMut for Heap {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Space {
        &mut self.space
    }
}
