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
use crate::machine::{Fault, Machine, plain};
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

/// So many values are moved without a task.
pub(super) const FEW: usize = 16;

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
    is_output: bool,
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
        Export { is_output, ..Export::continuing(vm, position, passage, Vec::new()) }
    }

    /// Goes on where [`Export::few`] left off.
    pub(super) fn continuing(vm: &Machine, position: usize, passage: Passage, results: Vec<Value>) -> Export {
        let (slots, open) = (position..vm.height() + 1, Vec::new());
        Export { slots, passage, is_output: false, results, open, has_next: false, bytes: None }
    }

    /// Adds the values from `position` on to `results` while they are few and plain, and gives the position of the
    /// first one that is left.
    #[inline(always)]
    pub(super) fn few(vm: &mut Machine, position: usize, results: &mut Vec<Value>) -> Option<usize> {
        for position in position..vm.height() + 1 {
            let Some(value) = plain(&vm.heap, vm.slot(position)).filter(|_| position <= FEW) else {
                return Some(position);
            };
            vm.charge(value.as_bytes().map_or(1, |bytes| 12 + bytes.len() / 8));
            results.push(value);
        }
        None
    }

    pub fn step(&mut self, vm: &mut Machine) -> Result<Result<Vec<Value>, String>, Fault> {
        loop {
            vm.checkpoint()?;
            if self.open.len() > MAX_DEPTH {
                return Ok(Err(format!("cannot return tables that nest more than {MAX_DEPTH} deep")));
            } else if self.has_next {
                self.copy_next(vm)?;
            } else if !self.open.is_empty() {
                self.advance(vm);
            } else if let Some(slot) = self.slots.next() {
                vm.push(vm.slot(slot));
                self.has_next = true;
            } else {
                return Ok(Ok(mem::take(&mut self.results)));
            }
        }
    }

    fn copy_next(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let value = vm.slot(vm.height());
        if let Some(string) = value.as_string() {
            return self.copy_piece(vm, string);
        }
        admit(vm, self.is_output, VALUE_OUTPUT, VALUE_MEMORY)?;
        let is_kept = self.open.is_empty() && self.passage.keep.has(self.results.len());
        let copy = if let Some(copy) = plain(&vm.heap, value) {
            copy
        } else if value.as_table().is_some() && !is_kept {
            vm.charge(self.open.len() / 2);
            match self.open.iter().rev().position(|open| vm.slot(open.slot).is(value)) {
                Some(levels) => Value::Cycle(levels),
                None => return self.open_table(vm),
            }
        } else if let Some(place) = place_of(vm, value).filter(|_| !self.passage.pins) {
            vm.proxied(place).clone().into()
        } else if is_json_null(vm, value) {
            Value::Null
        } else if let Some(error) = read_host_error(vm, value) {
            let bytes = error.message.len() + error.help.as_ref().map_or(0, String::len);
            admit(vm, self.is_output, error.message.len(), TABLE_MEMORY + 3 * STRING_MEMORY + bytes)?;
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
            admit(vm, self.is_output, VALUE_OUTPUT + len, VALUE_MEMORY + STRING_MEMORY + len)?;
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

    fn open_table(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        admit(vm, self.is_output, TABLE_OUTPUT, TABLE_MEMORY)?;
        vm.charge(32);
        let contents = Contents::default();
        self.open.push(Open { slot: vm.height(), contents, wanted: Wanted::Item, position: 0 });
        self.has_next = false;
        Ok(())
    }

    /// Pushes the innermost table's next item, or its next value and key, or else closes it.
    fn advance(&mut self, vm: &mut Machine) {
        let Some(open) = self.open.last_mut() else { return };
        let table = vm.slot(open.slot).as_table().expect("only tables are opened");
        let items = open.contents.items.len();
        vm.charge(4);
        if matches!(open.wanted, Wanted::Item) {
            let item = table.get(&vm.heap, (items as i64 + 1).into());
            if !item.is_nil() {
                vm.push(item);
                self.has_next = true;
                return;
            }
            (open.wanted, open.position) = (Wanted::Key, items.min(table.size(&vm.heap)) as u32);
        }
        match table.next(&vm.heap, open.position) {
            Next::Pair(key, value, position) => {
                open.position = position;
                if !key.as_integer().is_some_and(|index| (1..=items as i64).contains(&index)) {
                    vm.push(value);
                    vm.push(key);
                    self.has_next = true;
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

fn admit(vm: &mut Machine, is_output: bool, output: usize, memory: usize) -> Result<(), Fault> {
    if is_output && !vm.meter.admit_output(output) {
        return Err(vm.halt(Stop::Exceeded(Budget::Output)));
    }
    vm.hold(memory);
    vm.charge(6);
    Ok(())
}
