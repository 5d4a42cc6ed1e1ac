//! The library functions that the machine itself refers to. They have the lowest numbers.

use super::comparison::{self, Relation};
use super::{
    Machine, Native, Outcome, Output, Results, Task, concat, conversion, coroutines, finalizers, linker,
    unwinding,
};
use crate::heap::{Heap, Key, Next, Table, Tag, Value};
use crate::meter::{Meter, toll};

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $name:ident = $native:expr,)+) => {
        /// A library function that the machine knows by number.
        #[derive(Clone, Copy, Debug)]
        pub enum Intrinsic { $($(#[$doc])* $name,)+ }

        /// The functions, in the order of [`Intrinsic`].
        pub const INTRINSICS: &[Native] = &[$($native,)+];
    };
}

// A name that starts with "metamethod" is what messages call the functions that it calls.
intrinsics! {
    /// The bottom frame of the main coroutine, whose task the host supplies.
    Root = Native::new("root", |vm| vm.give_all([])).hidden(),
    /// `pcall`, unseen.
    Protect = Native::new("protect", unwinding::pcall).hidden(),
    /// The same, leaving the host a trace of where an error was raised.
    ProtectForHost = Native::new("protect for host", unwinding::protect_for_host).hidden(),
    /// Runs the finalizers that are waiting.
    Finalize = Native::new("metamethod __gc", finalizers::finalize).hidden(),
    Handle = Native::new("handle", unwinding::handle).hidden(),
    Recover = Native::new("metamethod close", unwinding::recover).hidden().yielding(),
    Concat = Native::new("metamethod concat", concat::concat).hidden().yielding(),
    NotGreater = Native::new("metamethod le", comparison::not_greater).hidden().yielding(),
    StringsEqual = Native::new("equal", |vm| comparison::compare_strings(vm, Relation::Equal)).hidden(),
    StringLess = Native::new("less", |vm| comparison::compare_strings(vm, Relation::Less)).hidden(),
    StringLessOrEqual = Native::new("at most", |vm| comparison::compare_strings(vm, Relation::LessOrEqual)).hidden(),
    Substring = Native::new("substring", conversion::large_substring).hidden(),
    Link = Native::new("link", linker::link).hidden(),
    Finish = Native::new("finish", coroutines::finish).hidden(),
    Closed = Native::new("closed", coroutines::closed).hidden(),
    Rethrow = Native::new("rethrow", coroutines::rethrow).hidden(),
    /// A `for` loop over this, or over the next, calls nothing while the table is plain.
    Next = Native::new("next", next).or(next_nearby),
    IpairsStep = Native::new("ipairs step", ipairs_step).unlisted(),
    _Pcall = Native::new("pcall", unwinding::pcall),
    _Xpcall = Native::new("xpcall", unwinding::xpcall),
}

impl From<Intrinsic> for Value {
    #[inline(always)]
    fn from(intrinsic: Intrinsic) -> Value {
        Value::native(intrinsic as u32)
    }
}

fn next_nearby(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let table = arguments.first()?.as_table()?;
    let position = match arguments.get(1) {
        Some(&key) if !key.is_nil() => table.position_after(heap, Key::new(heap, key).ok()?)?,
        _ => 0,
    };
    meter.pay(toll(2, 2));
    match table.next(heap, position) {
        Next::Pair(key, value, _) => Some([key, value].store(results)),
        Next::End => Some(Value::NIL.store(results)),
        Next::Gap(_) => None,
    }
}

fn next(vm: &mut Machine) -> Outcome {
    if vm.argument(1).tag() == Tag::VIEW {
        vm.set_height(2);
        return vm.pass_to_view("__next");
    }
    let (table, key) = (vm.table(1)?, vm.argument(2));
    let position =
        if key.is_nil() { Some(0) } else { vm.key(key)?.and_then(|key| table.position_after(&vm.heap, key)) };
    let position = position.ok_or_else(|| vm.fail("invalid key to 'next'"))?;
    vm.start(FindNext { position })
}

#[derive(Clone)]
struct FindNext {
    position: u32,
}

impl Task for FindNext {
    #[inline]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let table = vm.table(1)?;
        loop {
            match table.next(&vm.heap, self.position) {
                Next::Pair(key, value, _) => return vm.give_all([key, value]),
                Next::End => return vm.give(Value::NIL),
                Next::Gap(position) => {
                    self.position = table.skip_gap(&vm.heap, position, 4096);
                    vm.charge((Table::GAP + self.position - position) as usize / 4);
                }
            }
            vm.checkpoint()?;
        }
    }
}

fn ipairs_step(vm: &mut Machine) -> Outcome {
    let index = vm.integer(2)?.wrapping_add(1);
    match vm.get(vm.argument(1), index)? {
        value if value.is_nil() => vm.give(value),
        value => vm.give_all([index.into(), value]),
    }
}
