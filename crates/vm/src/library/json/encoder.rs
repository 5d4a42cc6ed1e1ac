//! `json.encode`. The open tables are on the stack, outermost first.

use std::fmt::NumBuffer;

use super::obstacle::{Obstacle, explain};
use super::strings::{LONGEST_RUN, push_escaped};
use super::{MAX_DEPTH, Setback, is_json_array, json_null};
use crate::heap::{Next, Space, Table, Tag, Value};
use crate::library::boundary::COPY_VIEW;
use crate::machine::{Machine, Outcome, Task};

/// Places on the stack: a member that takes more than one step, null, and the first of the open tables.
const VALUE: usize = 1;
const KEY: usize = 2;
const NULL: usize = 3;
const TABLES: usize = 4;

/// How much fuel is spent on simple members between two checkpoints.
const STINT: usize = 1024;

type Step<T = ()> = Result<T, Setback<Obstacle>>;

pub(super) fn encode(vm: &mut Machine) -> Outcome {
    vm.any(1)?;
    let null = json_null(vm);
    vm.set_height(NULL);
    vm.set_slot(NULL, null);
    vm.charge(8);
    vm.start(Encoder { stage: Stage::Value, written: 0, open: Vec::new() })
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Writing the innermost table's simple members.
    Members,
    RestOfKey,
    Value,
    RestOfValue,
    /// Waiting for a plain copy of a view.
    Copied,
}

#[derive(Clone, Copy)]
struct Container {
    /// An array's length. An object has none.
    length: Option<i64>,
    /// How many members have had their turn.
    members: i64,
    /// How far the traversal has come that lists an object's members, or checks an array for other keys.
    position: u32,
}

impl Container {
    /// The key of the member whose turn it is.
    fn key(self, space: &Space, table: Table) -> Value {
        match (self.length, table.next(space, self.position.saturating_sub(1))) {
            (None, Next::Pair(key, ..)) => key,
            _ => self.members.into(),
        }
    }
}

#[derive(Clone)]
struct Encoder {
    stage: Stage,
    /// How much of a long string has been written.
    written: usize,
    open: Vec<Container>,
}

impl Task for Encoder {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        match self.write(vm) {
            Ok(()) => vm.give_text(),
            Err(Setback::Fault(fault)) => Err(fault),
            Err(Setback::Refused(obstacle)) => {
                let levels = self.open.iter().zip(TABLES..);
                let keys: Vec<_> =
                    levels.map(|(open, place)| open.key(&vm.heap, table_at(vm, place))).collect();
                let message = explain(&vm.heap, obstacle, &keys);
                vm.charge(message.len() + 4 * keys.len());
                Err(vm.error(message))
            }
        }
    }
}

#[inline(always)]
fn table_at(vm: &Machine, place: usize) -> Table {
    vm.slot(place).as_table().expect("it was pushed when it was opened")
}

impl Encoder {
    fn write(&mut self, vm: &mut Machine) -> Step {
        loop {
            if self.stage == Stage::Copied {
                let copy = vm.take_answer();
                vm.set_slot(VALUE, copy);
                self.stage = Stage::Value;
            }
            vm.checkpoint()?;
            match self.stage {
                Stage::Members => {
                    let Some(container) = self.open.last_mut() else { return Ok(()) };
                    let (table, null) = (table_at(vm, vm.height()), vm.slot(NULL));
                    let mut writer = Writer { space: &vm.heap, out: vm.text.tail(), null, fuel: 4 };
                    let turn = writer.members(table, container);
                    vm.meter.charge(writer.fuel);
                    match turn.map_err(Setback::Refused)? {
                        Turn::Pause => {}
                        Turn::Close => drop((self.open.pop(), vm.pop())),
                        Turn::Key(key, value) => {
                            vm.set_slot(KEY, key);
                            vm.set_slot(VALUE, value);
                            vm.text.push(b"\"");
                            self.stage = Stage::RestOfKey;
                        }
                        Turn::Value(value) => self.begin(vm, value)?,
                    }
                }
                Stage::RestOfKey => {
                    self.finish_string(vm, KEY, Obstacle::KeyNotUtf8)?;
                    vm.text.push(b":");
                    self.stage = Stage::Value;
                }
                Stage::Value | Stage::Copied => {
                    let (value, null) = (vm.slot(VALUE), vm.slot(NULL));
                    let mut writer = Writer { space: &vm.heap, out: vm.text.tail(), null, fuel: 4 };
                    let is_written = writer.simple(value);
                    vm.meter.charge(writer.fuel);
                    self.stage = Stage::Members;
                    if !is_written {
                        self.begin(vm, value)?;
                    }
                }
                Stage::RestOfValue => {
                    self.finish_string(vm, VALUE, Obstacle::NotUtf8)?;
                    self.stage = Stage::Members;
                }
            }
        }
    }

    /// Starts on a value that is not simple.
    #[inline(always)]
    fn begin(&mut self, vm: &mut Machine, value: Value) -> Step {
        let Some(table) = value.as_table() else {
            if value.tag() == Tag::VIEW {
                self.stage = Stage::Copied;
                return Err(vm.call_for_answer(COPY_VIEW, &[value]).into());
            }
            value.as_string().ok_or(Setback::Refused(Obstacle::Value(value)))?;
            vm.set_slot(VALUE, value);
            vm.text.push(b"\"");
            self.stage = Stage::RestOfValue;
            return Ok(());
        };
        let depth = self.open.len();
        vm.charge_reads(4 + depth / 2, 1);
        if (TABLES..TABLES + depth).any(|place| vm.slot(place).is(value)) {
            return Err(Setback::Refused(Obstacle::Cycle));
        }
        if depth == MAX_DEPTH {
            return Err(Setback::Refused(Obstacle::TooDeep));
        }
        let length = Some(vm.raw_length(table)).filter(|&length| length > 0 || is_json_array(vm, table));
        let position = length.map_or(0, |length| length.min(table.size(&vm.heap) as i64) as u32);
        self.open.push(Container { length, members: 0, position });
        vm.text.tail().push(if length.is_some() { b'[' } else { b'{' });
        vm.push(table);
        Ok(())
    }

    /// Writes what comes after the opening quote of the string at `place`.
    #[inline(never)]
    fn finish_string(&mut self, vm: &mut Machine, place: usize, not_utf8: Obstacle) -> Step {
        let string = vm.slot(place).as_string().expect("only strings come to this stage");
        while self.written < string.len(&vm.heap) {
            vm.checkpoint()?;
            let rest = &string.bytes(&vm.heap)[self.written..];
            let run = push_escaped(vm.text.tail(), &rest[..rest.len().min(LONGEST_RUN)]);
            vm.charge(run.fuel);
            if run.len == 0 {
                return Err(Setback::Refused(not_utf8));
            }
            self.written += run.len;
        }
        vm.text.push(b"\"");
        self.written = 0;
        Ok(())
    }
}

/// What ends a stint of simple members.
enum Turn {
    Pause,
    Close,
    /// A member whose key is not simple.
    Key(Value, Value),
    Value(Value),
}

/// Writes all that takes one step: values other than tables and long strings.
struct Writer<'a> {
    space: &'a Space,
    out: &'a mut Vec<u8>,
    null: Value,
    fuel: usize,
}

impl Writer<'_> {
    #[inline(always)]
    fn members(&mut self, table: Table, container: &mut Container) -> Result<Turn, Obstacle> {
        while self.fuel < STINT {
            self.fuel += 3;
            let value = if container.length.is_some_and(|length| container.members < length) {
                self.separate(container);
                Some(table.get(self.space, container.members.into()))
                    .filter(|item| !item.is_nil())
                    .ok_or(Obstacle::Hole(container.members))?
            } else {
                let (key, value) = match table.next(self.space, container.position) {
                    Next::Pair(key, value, position) => {
                        container.position = position;
                        (key, value)
                    }
                    Next::Gap(position) => {
                        (container.position, self.fuel) = (position, self.fuel + 4);
                        continue;
                    }
                    Next::End => {
                        self.out.push(if container.length.is_some() { b']' } else { b'}' });
                        return Ok(Turn::Close);
                    }
                };
                match (container.length, key.as_string(), key.as_integer()) {
                    (None, Some(name), _) => {
                        self.separate(container);
                        if !self.string(name.bytes(self.space)) {
                            return Ok(Turn::Key(key, value));
                        }
                        self.out.push(b':');
                        value
                    }
                    (Some(length), _, Some(index)) if (1..=length).contains(&index) => continue,
                    _ => return Err(Obstacle::Key(key)),
                }
            };
            if !self.simple(value) {
                return Ok(Turn::Value(value));
            }
        }
        Ok(Turn::Pause)
    }

    #[inline(always)]
    fn separate(&mut self, container: &mut Container) {
        if container.members > 0 {
            self.out.push(b',');
        }
        container.members += 1;
    }

    /// False means that the value is not simple, and that nothing was written.
    #[inline(always)]
    fn simple(&mut self, value: Value) -> bool {
        if let Some(string) = value.as_string() {
            return self.string(string.bytes(self.space));
        } else if let Some(integer) = value.as_integer() {
            self.out.extend_from_slice(integer.format_into(&mut NumBuffer::new()).as_bytes());
            self.fuel += 2;
        } else if let Some(float) = value.as_float().filter(|float| float.is_finite()) {
            self.out.extend_from_slice(zmij::Buffer::new().format_finite(float).as_bytes());
            self.fuel += 8;
        } else {
            match value.tag() {
                Tag::TRUE => self.out.extend_from_slice(b"true"),
                Tag::FALSE => self.out.extend_from_slice(b"false"),
                _ if value.is_nil() || value.is(self.null) => self.out.extend_from_slice(b"null"),
                _ => return false,
            }
        }
        true
    }

    #[inline(always)]
    fn string(&mut self, text: &[u8]) -> bool {
        if text.len() > LONGEST_RUN {
            return false;
        }
        let start = self.out.len();
        self.out.push(b'"');
        let run = push_escaped(self.out, text);
        self.fuel += run.fuel;
        if run.len == text.len() {
            self.out.push(b'"')
        } else {
            self.out.truncate(start)
        }
        run.len == text.len()
    }
}
