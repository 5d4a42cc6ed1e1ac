//! Errors of the host's making, as scripts see them: userdata that they can read but not forge.

use super::catalog::native;
use crate::data::HostError;
use crate::heap::{Value, known};
use crate::machine::{Done, Fault, Intrinsic, Machine, Native, Outcome, excerpt};
use crate::system::{Authority, Caller};

pub const FUNCTIONS: &[Native] = &[
    Native::new("host error __index", index).unlisted(),
    Native::new("host error __tostring", to_string).unlisted(),
    Native::new("host error __concat", concat).unlisted(),
    Native::new("host error __len", length).unlisted(),
    Native::new("host error method", method).unlisted(),
];

const CODE: i64 = 1;
const MESSAGE: i64 = 2;
const HELP: i64 = 3;
const BUDGET: i64 = 4;

pub(super) fn caller(vm: &Machine) -> Caller {
    Caller { function: vm.own_name(), line: vm.line() }
}

/// Raises the host's refusal of the running function, which needs that authority.
pub(super) fn deny(vm: &mut Machine, authority: Authority) -> Fault {
    let error = vm.host.deny(&caller(vm), authority);
    raise(vm, &error)
}

pub(super) fn raise(vm: &mut Machine, error: &HostError) -> Fault {
    let object = make_host_error(vm, error);
    vm.raise(object)
}

pub(super) fn make_host_error(vm: &mut Machine, error: &HostError) -> Value {
    vm.charge(32 + error.message.len().min(4096) / 16);
    let mut text = |text: &str| Value::from(vm.heap.string(excerpt(text.as_bytes())));
    let (code, message) = (text(&error.code), text(&error.message));
    let [help, budget] = [&error.help, &error.budget].map(|part| part.as_deref().map(&mut text).into());
    let parts = [code, message, help, budget];
    let (object, metatable) = (vm.heap.table(parts.len(), 0), metatable(vm));
    object.set_items_from(&mut vm.heap, 0, &parts);
    vm.heap.set_metatable(object, metatable.as_table());
    object.hide(&mut vm.heap)
}

fn metatable(vm: &mut Machine) -> Value {
    vm.registered_or("host error", |vm| {
        let (metatable, name) = (vm.heap.table(0, 6), vm.heap.string(b"error"));
        vm.set_field(metatable, "__index", native!("host error __index"));
        vm.set_field(metatable, "__tostring", native!("host error __tostring"));
        vm.set_field(metatable, "__concat", native!("host error __concat"));
        vm.set_field(metatable, "__len", native!("host error __len"));
        vm.set_field(metatable, "__name", name);
        vm.set_field(metatable, "__metatable", name);
        metatable.into()
    })
}

/// One part of a value, if that is a host's error.
fn part(vm: &mut Machine, value: Value, part: i64) -> Option<Value> {
    let object = value.as_userdata()?;
    Value::from(object.metatable(&vm.heap)?)
        .is(vm.registered("host error"))
        .then(|| object.get(&vm.heap, part.into()))
}

/// What a value says, if it is a host's error.
pub fn read_host_error(vm: &mut Machine, value: Value) -> Option<HostError> {
    let mut text = |index| {
        Some(String::from_utf8_lossy(part(vm, value, index)?.as_string()?.bytes(&vm.heap)).into_owned())
    };
    Some(HostError { code: text(CODE)?, message: text(MESSAGE)?, budget: text(BUDGET), help: text(HELP) })
}

/// The argument, with an error standing for its message.
fn plain(vm: &mut Machine, position: usize) -> Value {
    part(vm, vm.argument(position), MESSAGE).unwrap_or(vm.argument(position))
}

fn index(vm: &mut Machine) -> Outcome {
    let (error, key) = (vm.argument(1), vm.argument(2));
    let field = match key.as_string().map(|key| key.bytes(&vm.heap)) {
        Some(b"code") => part(vm, error, CODE),
        Some(b"budget") => part(vm, error, BUDGET),
        Some(b"message") => part(vm, error, MESSAGE),
        _ => {
            let function = Some(vm.get(known!("").into(), key)?).filter(|function| function.is_function());
            function.map(|function| vm.heap.bind(native!("host error method"), &[function]))
        }
    };
    vm.give(field)
}

/// Calls a string method on the message.
fn method(vm: &mut Machine) -> Outcome {
    vm.any(1)?;
    let message = plain(vm, 1);
    vm.set_slot(1, message);
    vm.insert(1, vm.bound(0).get(&vm.heap));
    Ok(Done::Forward(1))
}

fn to_string(vm: &mut Machine) -> Outcome {
    let message = plain(vm, 1);
    vm.give(message)
}

fn length(vm: &mut Machine) -> Outcome {
    let length = plain(vm, 1).as_string().map(|message| message.len(&vm.heap));
    vm.give(length)
}

fn concat(vm: &mut Machine) -> Outcome {
    let operands = [Intrinsic::Concat.into(), plain(vm, 1), plain(vm, 2)];
    vm.set_height(0);
    operands.into_iter().for_each(|value| vm.push(value));
    Ok(Done::Forward(1))
}
