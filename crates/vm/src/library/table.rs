//! The `table` table.

mod list;
mod merge_sort;
mod moving;
mod plain_sort;

use super::catalog::{Constant, Content, native};
use crate::heap::{Heap, Key, Value, known};
use crate::machine::{MOST_RESULTS, Machine, Native, Outcome, Task, shortcut};
use crate::meter::Meter;
use list::{Use, checked_length, item, length, plain_items};

pub const FUNCTIONS: &[Native] = &[
    Native::new("table.concat", concat),
    Native::new("table.insert", moving::insert)
        .or(shortcut!(|heap, _| [list, value] => moving::push(heap, list, value))),
    Native::new("table.move", moving::move_items),
    Native::new("table.pack", |vm| vm.start(Pack { stored: 0 })),
    Native::new("table.remove", moving::remove).or(shortcut!(|heap, _| [list] => moving::pop(heap, list))),
    Native::new("table.sort", sort),
    Native::new("table.unpack", unpack).or(unpack_few),
];

pub const CONSTANTS: &[Constant] =
    &[Constant { name: "unpack", content: Content::Function(native!("table.unpack")) }];

/// How many values are copied between two checkpoints.
const PIECE: usize = 2048;

fn concat(vm: &mut Machine) -> Outcome {
    let length = checked_length(vm, &[Use::Read])?;
    vm.optional_string(2)?;
    let (first, last) = (vm.integer_or(3, 1)?, vm.integer_or(4, length)?);
    if first > last { vm.give(known!("")) } else { vm.start(Concat { index: first, last }) }
}

#[derive(Clone)]
struct Concat {
    index: i64,
    last: i64,
}

impl Task for Concat {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (list, separator) = (vm.argument(1), vm.argument(2).as_string());
        loop {
            vm.checkpoint()?;
            let value = item(vm, list, self.index)?;
            if !vm.push_text(value) {
                let (kind, index) = (value.type_of().name(), self.index);
                return Err(
                    vm.error(format!("invalid value ({kind}) at index {index} in table for 'concat'"))
                );
            }
            vm.charge(3);
            if self.index == self.last {
                return vm.give_text();
            }
            if let Some(separator) = separator {
                vm.text.push_string(&vm.heap, separator);
            }
            self.index += 1;
        }
    }
}

#[derive(Clone)]
struct Pack {
    stored: usize,
}

impl Task for Pack {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let count = vm.argument_count();
        if vm.height() == count {
            let table = vm.new_table(count, 1)?;
            let field = table.append(&mut vm.heap, Key::field(known!("n"))).expect("it has room for one");
            field.set(&mut vm.heap, count.into());
            vm.push(table);
        }
        let table = vm.slot(count + 1).as_table().expect("it was pushed above");
        let items = table.stretch(&vm.heap, 1, count).expect("it was made that large");
        loop {
            let end = count.min(self.stored + PIECE);
            for position in self.stored..end {
                let value = vm.slot(position + 1);
                items.slot(position).set(&mut vm.heap, value);
            }
            vm.charge((end - self.stored) / 2);
            self.stored = end;
            if end == count {
                return vm.give_from(count + 1);
            }
            vm.checkpoint()?;
        }
    }
}

/// The shortcut for the whole of a short plain list.
fn unpack_few(
    heap: &mut Heap,
    _: &mut Meter,
    arguments: &[Value],
    results: &mut [Value; MOST_RESULTS],
) -> Option<u8> {
    let [list] = *arguments else { return None };
    let table = list.as_table().filter(|table| table.metatable(heap).is_none())?;
    let length = table.quick_length(heap)? as usize;
    let (results, items) = (results.get_mut(..length)?, table.stretch(heap, 1, length)?);
    results.iter_mut().zip(items.values(heap)).for_each(|(result, item)| *result = item);
    Some(length as u8)
}

fn unpack(vm: &mut Machine) -> Outcome {
    let first = vm.integer_or(2, 1)?;
    let last = if vm.argument(3).is_nil() { length(vm, vm.argument(1))? } else { vm.integer(3)? };
    if first > last {
        return vm.give_all([]);
    }
    let count = usize::try_from(last.abs_diff(first)).map_or(usize::MAX, |gap| gap.saturating_add(1));
    vm.start(Unpack { first, count, has_room: false })
}

#[derive(Clone)]
struct Unpack {
    first: i64,
    count: usize,
    has_room: bool,
}

impl Task for Unpack {
    #[inline(always)]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        self.has_room = self.has_room || vm.reserve_stack(self.count)?;
        if !self.has_room {
            return Err(vm.error("too many results to unpack"));
        }
        let (list, arguments) = (vm.argument(1), vm.argument_count());
        loop {
            let pushed = vm.height() - arguments;
            let (index, count) = (self.first + pushed as i64, PIECE.min(self.count - pushed));
            if let Some(items) = plain_items(vm, list, Use::Read, index, count) {
                for position in 0..count {
                    vm.push(items.slot(position).get(&vm.heap));
                }
                vm.charge(count / 2);
            } else {
                let value = item(vm, list, index)?;
                vm.push(value);
                vm.charge(2);
            }
            if vm.height() - arguments == self.count {
                return vm.give_from(arguments + 1);
            }
            vm.checkpoint()?;
        }
    }
}

fn sort(vm: &mut Machine) -> Outcome {
    let length = checked_length(vm, &[Use::Read, Use::Write])?;
    if length < 2 {
        return vm.give_all([]);
    }
    if length >= i32::MAX.into() {
        return Err(vm.bad_argument(1, "array too big"));
    }

    if vm.argument(2).is_nil() {
        return plain_sort::start(vm, length as usize);
    }
    vm.function(2)?;
    merge_sort::start(vm, length as usize)
}
