//! The basic functions.

use super::catalog::{Constant, Content};
use crate::heap::{Key, Space, Table, Tag, Value, known};
use crate::host::Stream;
use crate::machine::{
    Intrinsic, MOST_RESULTS, Machine, Native, Outcome, Task, number_of, plain_text, shortcut,
};
use moonpen_compiler::MAX_NUMERAL;

pub const FUNCTIONS: &[Native] = &[
    Native::new("assert", assert).or(shortcut!(|_, _|
        [value] => value.is_true().then_some(value),
        [value, message] => value.is_true().then_some([value, message]),
    )),
    Native::new("error", error),
    Native::new("getmetatable", get_metatable).or(shortcut!(|heap, _|
        [value] => Some(visible_metatable(heap, value.as_table()?.metatable(heap)))
    )),
    Native::new("ipairs", ipairs).or(shortcut!(|_, _| [list] => Some(ipairs_loop(list)))),
    Native::new("pairs", pairs).yielding().or(shortcut!(|heap, _|
        [table] => table.as_table()?.metatable(heap).is_none().then_some(pairs_loop(table))
    )),
    Native::new("print", |vm| vm.start(Print { printed: 0 })),
    Native::new("rawequal", raw_equal).or(shortcut!(|_, _|
        [left, right] => (has_one_form(left) && has_one_form(right)).then_some(left.is(right))
    )),
    Native::new("rawget", raw_get).or(shortcut!(|heap, _|
        [table, key] => Some(table.as_table()?.get(heap, Key::new(heap, key).ok()?))
    )),
    Native::new("rawlen", raw_length).or(shortcut!(|heap, _| [value] => match value.as_table() {
        Some(table) => table.quick_length(heap),
        None => Some(value.as_string()?.len(heap) as i64),
    })),
    Native::new("rawset", raw_set).or(shortcut!(|heap, meter| [table, key, value] => {
        let (table, key) = (table.as_table()?, Key::new(heap, key).ok()?);
        let slot = match table.find(heap, key) {
            None if !value.is_nil() => table.append(heap, key),
            found => found,
        };
        slot?.set(heap, value);
        meter.charge(2);
        Some(table)
    })),
    Native::new("select", select).or(shortcut!(|heap, _|
        [selector, ref rest @ ..] if selector.tag() == Tag::INTEGER => {
            let selected = &rest[passed_over(selector.as_integer()?, rest.len())?..];
            (selected.len() <= MOST_RESULTS).then_some(selected)
        },
        [selector, ref rest @ ..] => asks_for_count(heap, selector).then_some(rest.len())
    )),
    Native::new("setmetatable", set_metatable).or(shortcut!(|heap, _| [table, metatable] => {
        let table = table.as_table().filter(|table| table.metatable(heap).is_none())?;
        heap.set_metatable(table, Some(metatable.as_table()?));
        Some(table)
    })),
    Native::new("tonumber", to_number)
        .or(shortcut!(|heap, meter| [value] => Some(number_of(heap, meter, value)))),
    Native::new("tostring", to_string).or(shortcut!(|heap, meter| [value] => plain_text(heap, meter, value))),
    Native::new("type", type_of).or(shortcut!(|_, _| [value] => Some(value.type_of().string()))),
    Native::new("warn", warn),
];

pub const CONSTANTS: &[Constant] = &[
    Constant { name: "_G", content: Content::Globals },
    Constant { name: "_VERSION", content: Content::Text(b"Lua 5.4") },
];

fn assert(vm: &mut Machine) -> Outcome {
    if vm.any(1)?.is_true() {
        return vm.give_from(1);
    }
    let message =
        if vm.argument_count() > 1 { vm.argument(2) } else { vm.heap.string(b"assertion failed!").into() };
    vm.raise_at(message, 1)
}

fn error(vm: &mut Machine) -> Outcome {
    let level = vm.integer_or(2, 1)?;
    vm.raise_at(vm.argument(1), level.max(0) as usize)
}

pub(super) fn get_metatable(vm: &mut Machine) -> Outcome {
    let value = vm.any(1)?;
    vm.give(visible_metatable(&vm.heap, vm.metatable(value).filter(|_| !is_view(vm))))
}

#[inline]
fn visible_metatable(space: &Space, metatable: Option<Table>) -> Value {
    let guard = metatable.map_or(Value::NIL, |metatable| metatable.field(space, known!("__metatable")));
    if guard.is_nil() { metatable.into() } else { guard }
}

/// Whether the first argument is a view. The raw functions treat one as its metamethods do, so none gets round the host.
fn is_view(vm: &Machine) -> bool {
    vm.argument(1).tag() == Tag::VIEW
}

pub(super) fn set_metatable(vm: &mut Machine) -> Outcome {
    if is_view(vm) {
        return Err(vm.error("cannot change a protected metatable"));
    }
    let (table, metatable) = (vm.table(1)?, vm.argument(2));
    if vm.argument_count() < 2 || !matches!(metatable.tag(), Tag::NIL | Tag::TABLE) {
        return Err(vm.wrong_type(2, "nil or table"));
    }
    if !vm.metamethod(table.into(), known!("__metatable")).is_nil() {
        return Err(vm.error("cannot change a protected metatable"));
    }
    vm.heap.set_metatable(table, metatable.as_table());
    vm.give(table)
}

fn ipairs(vm: &mut Machine) -> Outcome {
    let list = vm.any(1)?;
    vm.give_all(ipairs_loop(list))
}

fn ipairs_loop(list: Value) -> [Value; 3] {
    [Intrinsic::IpairsStep.into(), list, 0_i64.into()]
}

fn pairs_loop(table: Value) -> [Value; 3] {
    [Intrinsic::Next.into(), table, Value::NIL]
}

fn pairs(vm: &mut Machine) -> Outcome {
    let value = vm.any(1)?;
    let handler = vm.metamethod(value, known!("__pairs"));
    if handler.is_nil() {
        return vm.give_all(pairs_loop(value));
    }
    vm.set_height(0);
    vm.push(handler);
    vm.push(value);
    vm.start(CustomPairs { has_called: false })
}

#[derive(Clone)]
struct CustomPairs {
    has_called: bool,
}

impl Task for CustomPairs {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if !std::mem::replace(&mut self.has_called, true) {
            return Err(vm.call_stacked(1));
        }
        vm.set_height(3);
        vm.give_from(1)
    }
}

#[derive(Clone)]
struct Print {
    printed: usize,
}

impl Task for Print {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let count = vm.argument_count();
        while self.printed < count {
            vm.checkpoint()?;
            let value = vm.argument(self.printed + 1);
            // What a `__tostring` prints, or an error in it, comes after the arguments before it.
            if !vm.metamethod(value, known!("__tostring")).is_nil() {
                vm.write_text(Stream::Out)?;
            }
            let text = vm.display(value)?;
            vm.text.push(if self.printed > 0 { b"\t" } else { b"" });
            vm.text.push_string(&vm.heap, text);
            vm.charge(4);
            self.printed += 1;
        }
        if self.printed == count {
            vm.text.push(b"\n");
            self.printed += 1;
        }
        vm.write_text(Stream::Out)?;
        vm.give_all([])
    }
}

/// Floats and long strings can equal a value with other bits.
#[inline]
fn has_one_form(value: Value) -> bool {
    !matches!(value.tag(), Tag::FLOAT | Tag::LONG)
}

fn raw_equal(vm: &mut Machine) -> Outcome {
    let (left, right) = (vm.any(1)?, vm.any(2)?);
    let equal = vm.raw_equal(left, right)?;
    vm.give(equal)
}

fn raw_get(vm: &mut Machine) -> Outcome {
    if is_view(vm) {
        return vm.get(vm.argument(1), vm.argument(2)).and_then(|value| vm.give(value));
    }
    let (table, key) = (vm.table(1)?, vm.any(2)?);
    let value = vm.raw_get(table, key)?;
    vm.give(value)
}

fn raw_length(vm: &mut Machine) -> Outcome {
    let value = vm.argument(1);
    let length = match (value.as_table(), value.as_string()) {
        (Some(table), _) => vm.raw_length(table),
        (_, Some(string)) => string.len(&vm.heap) as i64,
        _ if is_view(vm) => vm.length(value)?,
        _ => return Err(vm.wrong_type(1, "table or string")),
    };
    vm.give(length)
}

fn raw_set(vm: &mut Machine) -> Outcome {
    if is_view(vm) {
        return vm.set(vm.argument(1), vm.argument(2), vm.argument(3)).and_then(|()| vm.give(vm.argument(1)));
    }
    let (table, key, value): (Table, _, _) = (vm.table(1)?, vm.any(2)?, vm.any(3)?);
    vm.raw_set(table, key, value)?;
    vm.give(table)
}

#[inline]
fn asks_for_count(space: &Space, selector: Value) -> bool {
    selector.as_string().is_some_and(|string| string.bytes(space).starts_with(b"#"))
}

/// How many of `count` values come before the one at `index`, unless that is out of range.
#[inline]
fn passed_over(index: i64, count: usize) -> Option<usize> {
    usize::try_from(if index < 0 { count as i64 + index } else { (index - 1).min(count as i64) }).ok()
}

fn select(vm: &mut Machine) -> Outcome {
    let count = vm.argument_count().saturating_sub(1);
    if asks_for_count(&vm.heap, vm.argument(1)) {
        return vm.give(count);
    }
    let passed =
        passed_over(vm.integer(1)?, count).ok_or_else(|| vm.bad_argument(1, "index out of range"))?;
    vm.give_from(passed + 2)
}

fn to_number(vm: &mut Machine) -> Outcome {
    if vm.argument(2).is_nil() {
        let value = vm.any(1)?;
        let number = vm.coerce_to_number(value);
        return vm.give(number);
    }
    let base = vm.integer(2)?;
    let string = vm.argument(1).as_string().ok_or_else(|| vm.wrong_type(1, "string"))?;
    if !(2..=36).contains(&base) {
        return Err(vm.bad_argument(2, "base out of range"));
    }
    vm.charge(string.len(&vm.heap).min(MAX_NUMERAL));
    vm.give(parse_in_base(string.bytes(&vm.heap), base as u32))
}

fn parse_in_base(text: &[u8], base: u32) -> Option<i64> {
    if text.len() > MAX_NUMERAL {
        return None;
    }
    let is_blank = |byte: &u8| matches!(byte, b' ' | b'\t'..=b'\r');
    let text = &text
        [text.iter().position(|byte| !is_blank(byte))?..=text.iter().rposition(|byte| !is_blank(byte))?];
    let digits = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    let append = |value: i64, &digit: &u8| {
        Some(value.wrapping_mul(base.into()).wrapping_add(char::from(digit).to_digit(base)?.into()))
    };
    let value = digits.iter().try_fold(0, append).filter(|_| !digits.is_empty())?;
    Some(if text[0] == b'-' { value.wrapping_neg() } else { value })
}

fn to_string(vm: &mut Machine) -> Outcome {
    let value = vm.any(1)?;
    let text = vm.display(value)?;
    vm.give(text)
}

fn type_of(vm: &mut Machine) -> Outcome {
    let value = vm.any(1)?;
    vm.give(value.type_of().string())
}

fn warn(vm: &mut Machine) -> Outcome {
    let first = vm.string(1)?.bytes(&vm.heap);
    if vm.argument_count() == 1 && first.starts_with(b"@") {
        vm.warns = first == b"@on" || vm.warns && first != b"@off";
        return vm.give_all([]);
    }
    vm.text.push(b"Lua warning: ");
    vm.start(Warn { pushed: 0 })
}

#[derive(Clone)]
struct Warn {
    pushed: usize,
}

impl Task for Warn {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.pushed < vm.argument_count() {
            vm.checkpoint()?;
            let piece = vm.string(self.pushed + 1)?;
            vm.text.push_string(&vm.heap, piece);
            vm.charge(2);
            self.pushed += 1;
            vm.text.push(if self.pushed == vm.argument_count() { b"\n" } else { b"" });
        }
        if vm.warns {
            vm.write_text(Stream::Err)?;
        }
        vm.give_all([])
    }
}
