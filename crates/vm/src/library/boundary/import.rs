//! Bringing a host's value into the heap. Where the host screens what enters, it is asked about every part.

use std::mem;

use super::proxy::proxy;
use crate::data::{HostError, Origin, Table, Value};
use crate::heap;
use crate::library::host_error::make_host_error;
use crate::library::json::{json_null, mark_json_array};
use crate::machine::{Engine, FEW, Fault, Machine, Reply, is_simple};
use crate::meter::Stop;

/// A table is made with room for at most this many values, and grows in steps from there.
const MOST_ROOM: usize = 1000;

/// Why a value did not come in.
pub enum Refusal {
    /// No sandbox can hold it, for this reason.
    Unfit(String),
    /// The host has denied it.
    Denied(Box<HostError>),
}

/// What the host has said of the next part.
#[derive(Clone, Default)]
enum Screening {
    #[default]
    NotAsked,
    Waiting,
    Passed,
    Replaced(Value),
    Blocked,
}

/// A table that is being filled.
#[derive(Clone)]
struct Open {
    source: Table,
    /// How many of its parts are done.
    done: usize,
    /// Its position on the stack.
    slot: usize,
}

impl Open {
    /// Stores the next item, or the next field, if it is simple and the table was made with room for it.
    #[inline(always)]
    fn store_simple(&mut self, vm: &mut Machine) -> Result<bool, Fault> {
        let (items, entries) = (self.source.items(), self.source.entries());
        let (key, value, parts) = match self.done.checked_sub(items.len()) {
            _ if items.len() + entries.len() > MOST_ROOM => return Ok(false),
            None if is_simple(&items[self.done]) => (Some((self.done + 1).into()), &items[self.done], 1),
            Some(index) if index % 2 == 0 => match entries.get(index / 2) {
                Some((key @ Value::String(_), value)) if is_simple(key) && is_simple(value) => {
                    (vm.simple(key), value, 2)
                }
                _ => return Ok(false),
            },
            _ => return Ok(false),
        };
        let value = vm.simple(value).unwrap_or_default();
        vm.raw_set(vm.slot(self.slot).table(), key.unwrap_or_default(), value)?;
        vm.charge(8);
        self.done += parts;
        Ok(true)
    }
}

/// The work of importing one value, for a task. The tables that it is filling wait on the stack.
#[derive(Clone, Default)]
pub struct Import {
    pub origin: Origin,
    /// Whether the host has blocked a whole value, which then came in as nil.
    pub has_blocked: bool,
    open: Vec<Open>,
    /// Whether the value on top of the stack is complete.
    is_ready: bool,
    copied: Option<usize>,
    screening: Screening,
}

impl Import {
    pub fn from(origin: Origin) -> Import {
        Import { origin, ..Import::default() }
    }

    /// Pushes the values while they are few and simple, and gives the index of the first one that is left.
    #[inline(always)]
    pub fn few(vm: &mut Machine, values: &[Value], origin: Origin) -> Option<usize> {
        (0..values.len()).find(|&index| !Import::one_of_few(vm, &values[index], index, origin))
    }

    /// Pushes one of them, if it can.
    #[inline(always)]
    pub fn one_of_few(vm: &mut Machine, value: &Value, index: usize, origin: Origin) -> bool {
        if let (&Value::Integer(integer), false, ..FEW) = (value, vm.screens(origin), index) {
            vm.charge(1);
            vm.push(integer);
            return true;
        }
        let passes =
            index < FEW && (!vm.screens(origin) || (vm.gateway.passes)(&mut Engine(vm), value, origin));
        passes.then(|| vm.simple(value)).flatten().map(|copy| vm.push(copy)).is_some()
    }

    /// Whether it is between two values.
    pub fn is_idle(&self) -> bool {
        self.open.is_empty()
            && !self.is_ready
            && self.copied.is_none()
            && matches!(self.screening, Screening::NotAsked)
    }

    /// Pushes what `value` comes in as, and is then ready for another.
    pub fn step(&mut self, vm: &mut Machine, value: &Value) -> Result<Result<(), Refusal>, Fault> {
        loop {
            vm.checkpoint()?;
            if self.is_ready {
                let Some(open) = self.open.last_mut() else {
                    self.is_ready = false;
                    return Ok(Ok(()));
                };
                if let Err(refusal) = store(vm, open)? {
                    return Ok(Err(refusal));
                }
                (open.done, self.is_ready) = (open.done + 1, false);
            }
            if let Some(open) = self.open.last_mut()
                && !vm.screens(self.origin)
                && matches!(self.screening, Screening::NotAsked)
                && open.store_simple(vm)?
            {
                continue;
            }
            let Some(given) = self.open.last().map_or(Some(value), |open| open.source.part(open.done)) else {
                self.open.pop();
                self.is_ready = true;
                continue;
            };
            if (vm.screens(self.origin) || matches!(self.screening, Screening::Waiting))
                && let Err(refusal) = self.screening.advance(vm, given, self.origin)?
            {
                return Ok(Err(refusal));
            }
            let next = match &self.screening {
                Screening::Replaced(replacement) => replacement,
                Screening::Blocked => {
                    self.leave_out(vm);
                    continue;
                }
                _ => given,
            };
            let copy = match make(vm, next, &self.open, &mut self.copied)? {
                Ok(copy) => copy,
                Err(reason) => return Ok(Err(Refusal::Unfit(reason))),
            };
            vm.push(copy);
            vm.charge(8);
            let source = next.as_table().cloned();
            (self.is_ready, self.screening) = (source.is_none(), Screening::NotAsked);
            self.open.extend(source.map(|source| Open { source, done: 0, slot: vm.height() }));
        }
    }

    /// A blocked value is nil, and a blocked key takes its value with it.
    fn leave_out(&mut self, vm: &mut Machine) {
        self.screening = Screening::NotAsked;
        self.has_blocked |= self.open.is_empty();
        vm.charge(4);
        match self.open.last_mut() {
            Some(open)
                if open.done.checked_sub(open.source.items().len()).is_some_and(|index| index % 2 == 0) =>
            {
                open.done += 2;
            }
            _ => {
                vm.push(heap::Value::NIL);
                self.is_ready = true;
            }
        }
    }
}

impl Screening {
    /// Asks the host about a value, unless it has already said.
    fn advance(
        &mut self,
        vm: &mut Machine,
        value: &Value,
        origin: Origin,
    ) -> Result<Result<(), Refusal>, Fault> {
        let (reply, mut values) = match self {
            Screening::NotAsked => {
                let mut values = Vec::new();
                let Some(reply) = (vm.gateway.screen)(&mut Engine(vm), value, origin, &mut values) else {
                    *self = Screening::Passed;
                    return Ok(Ok(()));
                };
                (reply, values)
            }
            Screening::Waiting => vm.take_reply().map(|(reply, values, _)| (reply, values))?,
            _ => return Ok(Ok(())),
        };
        match (reply, values.first_mut().map(mem::take)) {
            (Reply::Later, _) => {
                *self = Screening::Waiting;
                return Err(vm.wait_for_host());
            }
            (Reply::Raise, Some(Value::Error(error))) => return Ok(Err(Refusal::Denied(error))),
            (Reply::Stop, _) => return Err(vm.halt(Stop::Host)),
            (Reply::Return, Some(replacement)) => *self = Screening::Replaced(replacement),
            _ => *self = Screening::Blocked,
        }
        Ok(Ok(()))
    }
}

/// A value in the heap, or a table that is yet to be filled.
#[inline(always)]
fn make(
    vm: &mut Machine,
    value: &Value,
    open: &[Open],
    copied: &mut Option<usize>,
) -> Result<Result<heap::Value, String>, Fault> {
    Ok(Ok(match value {
        Value::String(bytes) => vm.import_string(bytes, copied)?.into(),
        Value::Table(table) => {
            let (items, entries) = (table.items().len(), table.entries().len());
            let copy = vm.new_table(items.min(MOST_ROOM), entries.min(MOST_ROOM))?;
            if items == 0 && table.is_array() {
                mark_json_array(vm, copy);
            }
            copy.into()
        }
        Value::Null => json_null(vm),
        Value::Host(value) => proxy(vm, value)?,
        Value::Error(error) => make_host_error(vm, error),
        Value::Cycle(levels) => match open.iter().nth_back(*levels) {
            Some(around) => vm.slot(around.slot),
            None => return Ok(Err("a cycle leads to no table around it".into())),
        },
        _ => {
            let foreign =
                || format!("the {} belongs to another sandbox, or to one that has ended", value.type_name());
            return Ok(vm.simple(value).ok_or_else(foreign));
        }
    }))
}

/// Moves the next part from the top of the stack into its table. A key waits for its value.
fn store(vm: &mut Machine, open: &Open) -> Result<Result<(), Refusal>, Fault> {
    let key = match open.done.checked_sub(open.source.items().len()) {
        None => (open.done + 1).into(),
        Some(index) if index % 2 == 0 => return Ok(Ok(())),
        Some(_) => vm.slot(open.slot + 1),
    };
    if key.is_nil() || key.as_float().is_some_and(f64::is_nan) {
        return Ok(Err(Refusal::Unfit("a table's key cannot be nil or NaN".into())));
    }
    vm.raw_set(vm.slot(open.slot).table(), key, vm.slot(vm.height()))?;
    vm.set_height(open.slot);
    Ok(Ok(()))
}
