//! What a host does to a script's values, as functions that it can call like any other.

use crate::data::{Access, Handle, Referent};
use crate::heap::Value;
use crate::library::catalog::native;
use crate::machine::{Done, Intrinsic, Machine, Outcome, Task};

/// Gives a plain table with the pairs that a view shows.
pub const COPY_VIEW: Value = native!("copy view");

/// The functions by which a host works on a script's values.
pub struct Operation;

impl Operation {
    /// Takes the number of an [`Access`] and its operands, and does what the language does, metamethods included.
    pub const ACCESS: Handle = Handle(Referent::Function(native!("operate").bits() as u32));
    /// Gives its arguments.
    pub const IDENTITY: Handle = Handle(Referent::Function(native!("identity").bits() as u32));
}

pub(super) fn operate(vm: &mut Machine) -> Outcome {
    let number = vm.integer(1)?;
    let access = *Access::ALL.get(number as usize).ok_or_else(|| vm.bad_argument(1, "no such access"))?;
    let (object, other) = (vm.argument(2), vm.argument(3));
    let function = match access {
        Access::Get => return vm.get(object, other).and_then(|value| vm.give(value)),
        Access::Set => return vm.set(object, other, vm.argument(4)).and_then(|()| vm.give_all([])),
        Access::Length => return vm.length(object).and_then(|length| vm.give(length)),
        Access::Call => return Ok(Done::Forward(2)),
        Access::Next => Intrinsic::Next.into(),
        Access::Pairs => native!("pairs"),
        Access::ToString => native!("tostring"),
        _ => {
            let name = vm.heap.string(access.metamethod().as_bytes());
            let handler = [object, other].map(|operand| vm.metamethod(operand, name));
            match handler.into_iter().find(|handler| !handler.is_nil()) {
                Some(handler) => handler,
                None if access == Access::Equal => return vm.give(false),
                None => {
                    let kind = object.type_of().name();
                    return Err(
                        vm.fail(format!("attempt to use '{}' on a {kind} value", access.metamethod()))
                    );
                }
            }
        }
    };
    vm.set_slot(1, function);
    Ok(Done::Forward(1))
}

pub(super) fn copy_view(vm: &mut Machine) -> Outcome {
    let copy = vm.new_table(0, 0)?;
    vm.set_height(1);
    vm.push(copy);
    vm.start(CopyView { has_iterator: false })
}

/// The stack holds the view, the copy, the view's iterator, and what that gave last.
#[derive(Clone)]
struct CopyView {
    has_iterator: bool,
}

impl Task for CopyView {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if vm.height() == 2 {
            vm.push(native!("pairs"));
            vm.push(vm.slot(1));
            return Err(vm.call_stacked(3));
        }
        if std::mem::replace(&mut self.has_iterator, true) {
            vm.set_height(5);
            if vm.slot(4).is_nil() {
                return vm.give(vm.slot(2));
            }
            vm.raw_set(vm.slot(2).table(), vm.slot(4), vm.slot(5))?;
        }
        vm.set_height(3);
        vm.push(vm.slot(3));
        Err(vm.call_stacked(4))
    }
}
