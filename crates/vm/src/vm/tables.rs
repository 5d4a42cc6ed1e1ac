//! What the host reads from a script's tables, and keeps out of them, without running any code.

use crate::data::{Field, Handle, HostValue, Value};
use crate::library;
use crate::machine::Engine;

/// Reading a table without running anything. Each gives `None` if that would take a metamethod or move much.
impl Engine<'_> {
    /// `table[field]`
    #[inline]
    pub fn glance(&mut self, table: &Handle, field: Field) -> Option<Value> {
        library::glance(self.0, table, field)
    }

    /// Hands over the items from an index on, while they are numbers and are wanted.
    #[inline]
    pub fn glance_numbers(&mut self, table: &Handle, first: i64, take: impl FnMut(&Value) -> bool) {
        library::glance_numbers(self.0, table, first, take);
    }

    /// `#table`
    pub fn glance_length(&mut self, table: &Handle) -> Option<i64> {
        library::glance_length(self.0, table)
    }

    /// `next(table, key)`
    pub fn glance_next(&mut self, table: &Handle, key: &Value) -> Option<[Value; 2]> {
        library::glance_next(self.0, table, key)
    }

    /// A table's metatable and that one's `__index` table, then the same of the latter, and so on.
    pub fn glance_classes(&mut self, table: &Handle, most: usize) -> Vec<[Handle; 2]> {
        library::glance_classes(self.0, table, most)
    }
}

/// What enters.
impl Engine<'_> {
    /// Sets whether the host is asked about every value of its own that enters. Call it whenever the answers change.
    pub fn set_screening(&mut self, is_screening: bool) {
        self.0.is_screening = is_screening;
        self.0.forget_reads();
    }

    /// Before the next step, takes a field out of a starting table, unless it is no longer the `expected` one. Reads
    /// of it then go to `keeper`, and so do writes if it `takes_writes`.
    pub fn withdraw(
        &mut self,
        owner: &str,
        name: &str,
        expected: Option<Value>,
        keeper: HostValue,
        takes_writes: bool,
    ) {
        let (owner, name) = (owner.to_owned(), name.to_owned());
        self.0.order(Box::new(move |machine| {
            library::withdraw(machine, (&owner, &name), expected.as_ref(), &keeper, takes_writes);
        }));
    }

    /// Before the next step, puts a withdrawn field back, or a new one in place of whatever is there.
    pub fn offer(&mut self, owner: &str, name: &str, value: Value, is_new: bool) {
        let (owner, name) = (owner.to_owned(), name.to_owned());
        self.0.order(Box::new(move |machine| _ = library::offer(machine, (&owner, &name), &value, is_new)));
    }
}
