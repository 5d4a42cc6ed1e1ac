//! Dropping copies of tables without recursion, and during a run a piece at a time.
//!
//! A script chooses how large its arguments and results are, and dropping half a million tables takes longer than a
//! step may. A copy can be dropped anywhere, the host's functions included, so what is left of one goes to a list
//! of the thread's, which the machine clears between its steps.

use std::cell::Cell;
use std::hint::black_box;
use std::mem;

use super::Value;
use super::table::Contents;

/// How many values are dropped in one go.
const PIECE: usize = 2048;

/// The units of work that dropping a value is worth. They bring the end of the slice closer, and use no fuel.
const WORK_A_VALUE: usize = 8;

/// So many bytes are past the allocator's cache of small blocks.
const LARGE_REQUEST: usize = 4096;

/// A list with more values than this is dropped as a table's items are.
const SHORT_LIST: usize = 16;

thread_local! {
    /// It is there while this thread runs a sandbox.
    static GATHERED: Cell<Option<Litter>> = const { Cell::new(None) };
}

/// What has yet to be dropped of some tables.
#[derive(Default)]
pub struct Litter(Vec<Contents>);

/// Puts back the list of an outer run, after a panic too.
struct Gathering<'a> {
    own: &'a mut Litter,
    outer: Option<Litter>,
}

impl Drop for Gathering<'_> {
    fn drop(&mut self) {
        *self.own = replace_gathered(self.outer.take()).unwrap_or_default();
    }
}

/// A thread that is ending gathers nothing.
fn replace_gathered(litter: Option<Litter>) -> Option<Litter> {
    GATHERED.try_with(|gathered| gathered.replace(litter)).ok()?
}

impl Litter {
    /// Whether there is none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes in the large tables that are dropped during `work`, for any machine that runs meanwhile to clear.
    #[inline]
    pub fn gather<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let _gathering = Gathering { outer: replace_gathered(Some(mem::take(self))), own: self };
        work()
    }

    /// Drops a piece of what is being gathered, if there is any, and gives the units of work that this is worth.
    pub(crate) fn clear_gathered() -> Option<usize> {
        let mut litter = replace_gathered(None)?;
        let work = (!litter.is_empty()).then(|| {
            let dropped = litter.clear(PIECE);
            // glibc merges all freed blocks at its next large request, which takes as long as freeing them did.
            drop(black_box(Vec::<u8>::with_capacity(LARGE_REQUEST)));
            WORK_A_VALUE * dropped
        });
        replace_gathered(Some(litter));
        work
    }

    /// Empties a list that may be long.
    pub(crate) fn clear_list(values: &mut Vec<Value>) {
        if values.len() > SHORT_LIST {
            drop(Contents { items: mem::take(values), entries: Vec::new(), is_marked_array: false });
        }
        values.clear();
    }

    /// Drops about `most` values, and gives how many.
    fn clear(&mut self, most: usize) -> usize {
        let mut done = 0;
        while done < most
            && let Some(contents) = self.0.last_mut()
        {
            if let Some(item) = contents.items.pop() {
                done += self.add(item);
            } else if let Some((key, value)) = contents.entries.pop() {
                done += self.add(key) + self.add(value);
            } else {
                self.0.pop();
                done += 1;
            }
        }
        done
    }

    /// Drops a value or keeps it for later, and gives how many have gone.
    #[inline]
    fn add(&mut self, value: Value) -> usize {
        let Value::Table(table) = value else { return 1 };
        match table.into_unique() {
            Some(contents) if contents.is_slight() => return 1 + contents.len(),
            contents => self.0.extend(contents),
        }
        1
    }
}

impl Drop for Litter {
    #[inline]
    fn drop(&mut self) {
        self.clear(usize::MAX);
    }
}

impl Contents {
    fn len(&self) -> usize {
        self.items.len() + 2 * self.entries.len()
    }

    /// Whether it can be dropped in one go.
    fn is_slight(&self) -> bool {
        let is_table = |value: &Value| matches!(value, Value::Table(_));
        self.len() <= PIECE
            && !self.items.iter().any(is_table)
            && !self.entries.iter().any(|(key, value)| is_table(key) || is_table(value))
    }
}

impl Drop for Contents {
    fn drop(&mut self) {
        if self.is_slight() {
            return;
        }
        let mut rest = Litter(vec![mem::take(self)]);
        rest.clear(PIECE);
        if !rest.is_empty()
            && let Some(mut gathered) = replace_gathered(None)
        {
            gathered.0.append(&mut rest.0);
            replace_gathered(Some(gathered));
        }
    }
}
