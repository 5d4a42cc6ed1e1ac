//! Copying values out of the heap. No metamethod runs, so the tables stay as they are meanwhile.
//!
//! A table that is reached twice is copied twice. The copies count as memory until the task ends, which bounds
//! what shared tables can blow up to, and the results of a call count as output too.

use std::mem;

use super::proxy::place_of;
use crate::data::{Contents, Handle, Passage, Value};
use crate::heap::{self, Next, SMALL, Str};
use crate::library::host_error::read_host_error;
use crate::library::json::{is_json_array, is_json_null};
use crate::machine::{FEW, Fault, Machine, copying_cost, plain};
use crate::meter::{Budget, Stop};

/// How deeply the tables that a script returns may nest, so that a host can walk them recursively.
pub const MAX_DEPTH: usize = 1000;

/// What a value counts as against the output budget. A string counts its bytes too, and a table more.
const VALUE_OUTPUT: usize = 8;
const TABLE_OUTPUT: usize = 32;

/// About what the host's allocator spends on a value, and besides on a string or a table.
const VALUE_MEMORY: usize = 24;
const STRING_MEMORY: usize = 16;
const TABLE_MEMORY: usize = 96;

/// Copies are counted as memory whenever they come to this many bytes, and at the end.
const UNBOOKED: usize = 1024;

/// What a table's copy is waiting for.
#[derive(Clone)]
enum Wanted {
    Item,
    Key,
    ValueOf(Value),
}

/// A table that is being copied.
#[derive(Clone)]
struct Open {
    /// Its position on the stack.
    slot: usize,
    contents: Contents,
    wanted: Wanted,
    /// How far the traversal of its entries has come.
    position: u32,
}

/// The work of exporting a run of the stack's values, for a task.
#[derive(Clone)]
pub struct Export {
    slots: std::ops::Range<usize>,
    passage: Passage,
    account: Account,
    results: Vec<Value>,
    open: Vec<Open>,
    /// Whether the value on top of the stack is the next to be copied.
    has_next: bool,
    /// The part of it that has been copied, if it is a string.
    bytes: Option<Vec<u8>>,
}

impl Export {
    /// Starts on the values from `position` to the top.
    pub fn new(vm: &Machine, position: usize, passage: Passage, is_output: bool) -> Export {
        Export {
            account: Account { is_output, unbooked: 0 },
            ..Export::continuing(vm, position, passage, Vec::new())
        }
    }

    /// Goes on where [`Machine::copy_few`] left off.
    pub(super) fn continuing(vm: &Machine, position: usize, passage: Passage, results: Vec<Value>) -> Export {
        let (slots, open) = (position..vm.height() + 1, Vec::new());
        Export { slots, passage, account: Account::default(), results, open, has_next: false, bytes: None }
    }

    /// Pays for all the values from `position` on if they are few and plain, and within the output budget. A call
    /// that `is_brief` gets no further look at the meter, so it pays only what needs none.
    #[inline(always)]
    pub fn admit_plain(vm: &mut Machine, position: usize, is_output: bool, is_brief: bool) -> bool {
        let measured = vm.measure_plain(position).filter(|&(fuel, _)| !is_brief || vm.meter.covers(fuel));
        let Some((fuel, bytes)) = measured else { return false };
        let output = VALUE_OUTPUT * (vm.height() + 1 - position) + bytes;
        let fits = !is_output || vm.meter.admit_output(output);
        vm.charge(if fits { fuel } else { 0 });
        fits
    }

    pub fn step(&mut self, vm: &mut Machine) -> Result<Result<Vec<Value>, String>, Fault> {
        loop {
            vm.checkpoint()?;
            if self.open.len() > MAX_DEPTH {
                return Ok(Err(format!("cannot return tables that nest more than {MAX_DEPTH} deep")));
            } else if self.has_next {
                self.copy_next(vm)?;
            } else if !self.open.is_empty() {
                self.advance(vm)?;
            } else if let Some(slot) = self.slots.next() {
                vm.push(vm.slot(slot));
                self.has_next = true;
            } else {
                vm.hold(mem::take(&mut self.account.unbooked));
                return Ok(Ok(mem::take(&mut self.results)));
            }
        }
    }

    fn copy_next(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let value = vm.slot(vm.height());
        if let Some(copy) = self.account.copy_plain(vm, value)? {
            self.deliver(vm, copy);
            return Ok(());
        } else if let Some(string) = value.as_string() {
            return self.copy_piece(vm, string);
        }
        self.account.admit(vm, VALUE_OUTPUT, VALUE_MEMORY)?;
        let is_kept = self.open.is_empty() && self.passage.keep.has(self.results.len());
        let copy = if let Some(table) = value.as_table().filter(|_| !is_kept) {
            vm.charge(self.open.len() / 2);
            match self.open.iter().rev().position(|open| vm.slot(open.slot).is(value)) {
                Some(levels) => Value::Cycle(levels),
                None => return self.open_table(vm, table),
            }
        } else if let Some(place) = place_of(vm, value).filter(|_| !self.passage.pins) {
            vm.proxied(place).clone().into()
        } else if is_json_null(vm, value) {
            Value::Null
        } else if let Some(error) = read_host_error(vm, value) {
            let bytes = error.message.len() + error.help.as_ref().map_or(0, String::len);
            self.account.admit(vm, error.message.len(), TABLE_MEMORY + 3 * STRING_MEMORY + bytes)?;
            vm.charge(48 + bytes / 8);
            error.into()
        } else {
            pinned(vm, value).into()
        };
        self.deliver(vm, copy);
        Ok(())
    }

    fn copy_piece(&mut self, vm: &mut Machine, string: Str) -> Result<(), Fault> {
        let len = string.len(&vm.heap);
        let Some(bytes) = &mut self.bytes else {
            self.account.admit(vm, VALUE_OUTPUT + len, VALUE_MEMORY + STRING_MEMORY + len)?;
            self.bytes = Some(Vec::with_capacity(len));
            return Ok(());
        };
        let piece = &string.bytes(&vm.heap)[bytes.len()..len.min(bytes.len() + SMALL)];
        bytes.extend_from_slice(piece);
        vm.charge(12 + piece.len() / 8);
        if let Some(bytes) = self.bytes.take_if(|bytes| bytes.len() == len) {
            self.deliver(vm, bytes.into());
        }
        Ok(())
    }

    fn open_table(&mut self, vm: &mut Machine, table: heap::Table) -> Result<(), Fault> {
        self.account.admit(vm, TABLE_OUTPUT, TABLE_MEMORY)?;
        vm.charge(32);
        let items = Vec::with_capacity(table.size(&vm.heap).min(FEW));
        let entries = Vec::with_capacity(table.entry_count(&vm.heap).min(FEW));
        let contents = Contents { items, entries, is_marked_array: false };
        self.open.push(Open { slot: vm.height(), contents, wanted: Wanted::Item, position: 0 });
        self.has_next = false;
        Ok(())
    }

    /// Copies or pushes the innermost table's next item, or its next value and key, or else closes it.
    fn advance(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let Some(open) = self.open.last_mut() else { return Ok(()) };
        let table = vm.slot(open.slot).as_table().expect("only tables are opened");
        let items = open.contents.items.len();
        vm.charge(4);
        if matches!(open.wanted, Wanted::Item) {
            let item = table.get(&vm.heap, (items as i64 + 1).into());
            if !item.is_nil() {
                match self.account.copy_plain(vm, item)? {
                    Some(copy) => open.contents.items.push(copy),
                    None => {
                        vm.push(item);
                        self.has_next = true;
                    }
                }
                return Ok(());
            }
            (open.wanted, open.position) = (Wanted::Key, items.min(table.size(&vm.heap)) as u32);
        }
        match table.next(&vm.heap, open.position) {
            Next::Pair(key, value, position) => {
                open.position = position;
                if key.as_integer().is_some_and(|index| (1..=items as i64).contains(&index)) {
                    return Ok(());
                }
                let Some(key) = self.account.copy_plain(vm, key)? else {
                    vm.push(value);
                    vm.push(key);
                    self.has_next = true;
                    return Ok(());
                };
                if let Some(value) = self.account.copy_plain(vm, value)? {
                    open.contents.entries.push((key, value));
                } else {
                    vm.push(value);
                    (open.wanted, self.has_next) = (Wanted::ValueOf(key), true);
                }
            }
            Next::Gap(position) => {
                open.position = position;
                vm.charge(heap::Table::GAP as usize / 2);
            }
            Next::End => {
                let mut contents = mem::take(&mut open.contents);
                contents.is_marked_array = contents.items.is_empty() && is_json_array(vm, table);
                contents.items.shrink_to_fit();
                contents.entries.shrink_to_fit();
                self.open.pop();
                self.deliver(vm, contents.into_table().into());
            }
        }
        Ok(())
    }

    /// Pops the value on top of the stack, and puts its copy where that belongs.
    fn deliver(&mut self, vm: &mut Machine, copy: Value) {
        vm.pop();
        self.has_next = false;
        let Some(open) = self.open.last_mut() else { return self.results.push(copy) };
        match &mut open.wanted {
            Wanted::Item => open.contents.items.push(copy),
            Wanted::Key => (open.wanted, self.has_next) = (Wanted::ValueOf(copy), true),
            Wanted::ValueOf(key) => {
                open.contents.entries.push((mem::take(key), copy));
                open.wanted = Wanted::Key;
            }
        }
    }
}

/// The handle on anything but plain data, a proxy included.
pub(super) fn pinned(vm: &mut Machine, value: heap::Value) -> Handle {
    let proxied = place_of(vm, value).map(|place| vm.proxied(place).clone());
    vm.handle_on(value, proxied)
}

/// What the copies count against.
#[derive(Clone, Default)]
struct Account {
    is_output: bool,
    /// Their bytes that have yet to be counted as memory.
    unbooked: usize,
}

impl Account {
    #[inline(always)]
    fn admit(&mut self, vm: &mut Machine, output: usize, memory: usize) -> Result<(), Fault> {
        if self.is_output && !vm.meter.admit_output(output) {
            return Err(vm.halt(Stop::Exceeded(Budget::Output)));
        }
        self.unbooked += memory;
        if self.unbooked >= UNBOOKED {
            vm.hold(mem::take(&mut self.unbooked));
        }
        vm.charge(6);
        Ok(())
    }

    #[inline(always)]
    fn copy_plain(&mut self, vm: &mut Machine, value: heap::Value) -> Result<Option<Value>, Fault> {
        let Some(copy) = plain(&vm.heap, value) else { return Ok(None) };
        let (len, overhead) = copy.as_bytes().map_or((0, 0), |bytes| (bytes.len(), STRING_MEMORY));
        self.admit(vm, VALUE_OUTPUT + len, VALUE_MEMORY + overhead + len)?;
        vm.charge(copying_cost(&copy));
        Ok(Some(copy))
    }
}
