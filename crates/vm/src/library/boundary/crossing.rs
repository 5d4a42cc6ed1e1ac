//! A script's access of something of the host's: the host admits it, its arguments leave, the host answers, and the
//! results come in. Only the host's own part cannot pause.

use std::mem;

use super::export::Export;
use super::import::{Import, Refusal};
use super::proxy::{place_of, proxy};
use crate::data::{self, Access, HostError, HostValue, Origin, Passage};
use crate::machine::{Answer, Done, Engine, Fault, Machine, Outcome, Reply, Task};
use crate::meter::Stop;

/// What an access costs before any value has moved.
const COST: usize = 8;

/// A list of values that has grown beyond this is not kept for the next access.
const LONGEST_KEPT: usize = 64;

/// A call of a host's function.
pub(super) fn call(vm: &mut Machine) -> Outcome {
    let place = vm.bound(0).get(&vm.heap).bits() as u32;
    let Some((fuel, _)) = vm.measure_plain(1) else { return call_with_copies(vm, place) };
    let ask = |vm: &mut Machine, callee: &_| Some(vm.host.admit_in_place(callee)?(Engine(vm), callee));
    let Some(given) = vm.with_proxied(place, ask) else { return call_with_copies(vm, place) };
    vm.charge(COST + fuel);
    vm.meter.mind_the_host();
    match given {
        Some(given) if !vm.is_halted() => Ok(Done::Values(given as u32)),
        _ => go_on_with_reply(vm, place),
    }
}

#[inline(never)]
fn call_with_copies(vm: &mut Machine, place: u32) -> Outcome {
    cross(vm, place, Access::Call, 1)
}

/// Sees to a call that was answered in place, and has not simply returned.
#[inline(never)]
fn go_on_with_reply(vm: &mut Machine, place: u32) -> Outcome {
    let (reply, mut values, _) = vm.reply.take().filter(|_| !vm.is_halted()).ok_or(Fault::Stopped)?;
    let stage = match reply {
        Reply::Return => {
            let given = vm.height() - vm.argument_count();
            values.splice(..0, std::iter::repeat_n(data::Value::Nil, given));
            Stage::importing(Origin::default(), given, reply)
        }
        _ => Stage::Replied(reply, Origin::default()),
    };
    Crossing { place, access: Access::Call, values, stage }.start(vm)
}

/// A metamethod of a host's object or view.
pub(super) fn access(vm: &mut Machine) -> Outcome {
    let access = Access::ALL[vm.bound(0).get(&vm.heap).bits() as usize];
    if !access.is_binary() {
        return access_own(vm, access);
    }
    let name = vm.heap.string(access.metamethod().as_bytes());
    let handles = |value| place_of(vm, value).filter(|_| !vm.metamethod(value, name).is_nil());
    let place = handles(vm.argument(1)).or_else(|| handles(vm.argument(2)));
    let place = place.ok_or_else(|| vm.wrong_type(1, "host object"))?;
    cross(vm, place, access, 1)
}

/// Passes on an access of the first argument, which is a proxy, with the others.
fn access_own(vm: &mut Machine, access: Access) -> Outcome {
    let place = place_of(vm, vm.argument(1)).ok_or_else(|| vm.wrong_type(1, "host object"))?;
    if !matches!(access, Access::Call | Access::Get | Access::Set | Access::Next) {
        vm.set_height(1);
    }
    cross(vm, place, access, 2)
}

/// A function of the library that the host supplies, under the same name.
pub(super) fn hosted(vm: &mut Machine) -> Outcome {
    let name = vm.own_name();
    let function = vm.host.function(name);
    let function = proxy(vm, &function)?;
    vm.insert(1, function);
    Ok(Done::Forward(1))
}

/// The arguments are the values from `first` on. The proxy at `place` is one that the stack keeps alive.
#[inline(always)]
pub(super) fn cross(vm: &mut Machine, place: u32, access: Access, first: usize) -> Outcome {
    vm.charge(COST);
    let (mut values, gateway) = (mem::take(&mut vm.crossing), vm.gateway);
    let asked = vm.with_proxied(
        place,
        #[inline(always)]
        |vm, callee| {
            // Copying these has no effect that a refusal would have to undo.
            let Some(next) = vm.copy_few(first, &mut values) else {
                return Ok(ask(vm, gateway.admit_and_answer, callee, access, &mut values));
            };
            (gateway.admit)(&mut Engine(vm), callee, access, &mut values)
                .map_or_else(Ok, |passage| Err((next, passage)))
        },
    );
    let stage = match asked {
        Ok(reply) => match Stage::after(vm, reply, Origin::default(), &values)? {
            Some(stage) => stage,
            None => return Ok(finish(vm, values)),
        },
        Err((next, passage)) => Stage::exporting(vm, next, passage, mem::take(&mut values)),
    };
    Crossing { place, access, values, stage }.start(vm)
}

#[inline(always)]
fn ask(
    vm: &mut Machine,
    answer: Answer,
    callee: &HostValue,
    access: Access,
    values: &mut Vec<data::Value>,
) -> Reply {
    let reply = answer(&mut Engine(vm), callee, access, values);
    vm.meter.mind_the_host();
    reply
}

/// The values are on the stack, as the results.
#[inline(always)]
fn finish(vm: &mut Machine, mut values: Vec<data::Value>) -> Done {
    let count = values.len();
    data::Value::clear_all(&mut values);
    if values.capacity() <= LONGEST_KEPT && vm.crossing.capacity() == 0 {
        // It owns nothing, so dropping it would be a call in vain.
        mem::forget(mem::replace(&mut vm.crossing, values));
    }
    Done::Values(count as u32)
}

#[derive(Clone)]
enum Stage {
    Exporting(Box<Export>),
    Asking,
    Waiting,
    Replied(Reply, Origin),
    Importing { import: Box<Import>, done: usize, reply: Reply },
}

impl Stage {
    /// What follows the host's reply, unless its values are on the stack already.
    #[inline(always)]
    fn after(
        vm: &mut Machine,
        reply: Reply,
        origin: Origin,
        values: &[data::Value],
    ) -> Result<Option<Stage>, Fault> {
        Ok(match reply {
            _ if vm.is_halted() => return Err(Fault::Stopped),
            Reply::Return | Reply::Pair => {
                Import::few(vm, values, origin).map(|done| Stage::importing(origin, done, reply))
            }
            Reply::Raise => Some(Stage::importing(origin, 0, reply)),
            Reply::Stop => return Err(vm.halt(Stop::Host)),
            Reply::Later => Some(Stage::Waiting),
        })
    }

    #[cold]
    fn importing(origin: Origin, done: usize, reply: Reply) -> Stage {
        Stage::Importing { import: Box::new(Import::from(origin)), done, reply }
    }

    #[cold]
    fn exporting(vm: &Machine, next: usize, passage: Passage, so_far: Vec<data::Value>) -> Stage {
        Stage::Exporting(Box::new(Export::continuing(vm, next, passage, so_far)))
    }
}

#[derive(Clone)]
struct Crossing {
    place: u32,
    access: Access,
    /// The arguments, and then the results.
    values: Vec<data::Value>,
    stage: Stage,
}

impl Task for Crossing {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        loop {
            let (reply, origin) = match self.stage {
                Stage::Asking => {
                    let ask = |vm: &mut Machine, callee: &_| {
                        ask(vm, vm.gateway.answer, callee, self.access, &mut self.values)
                    };
                    (vm.with_proxied(self.place, ask), Origin::default())
                }
                Stage::Replied(reply, origin) => (reply, origin),
                _ => match self.step_slowly(vm)? {
                    Some(done) => return Ok(done),
                    None => continue,
                },
            };
            match Stage::after(vm, reply, origin, &self.values)? {
                Some(stage) => self.stage = stage,
                None => return Ok(finish(vm, mem::take(&mut self.values))),
            }
        }
    }
}

impl Crossing {
    #[inline(never)]
    fn start(self, vm: &mut Machine) -> Outcome {
        vm.start(self)
    }

    fn step_slowly(&mut self, vm: &mut Machine) -> Result<Option<Done>, Fault> {
        match &mut self.stage {
            Stage::Exporting(export) => match export.step(vm)? {
                Ok(values) => (self.values, self.stage) = (values, Stage::Asking),
                Err(refusal) => self.refuse("INVALID_ARGUMENT", refusal),
            },
            Stage::Waiting => {
                let (reply, values, origin) = vm.take_reply()?;
                (self.values, self.stage) = (values, Stage::Replied(reply, origin));
            }
            Stage::Importing { import, done, reply: Reply::Pair }
                if import.has_blocked && import.is_idle() =>
            {
                vm.checkpoint()?;
                vm.set_height(vm.height() - *done);
                vm.charge(COST);
                self.values.truncate(1);
                self.stage = Stage::Asking;
            }
            Stage::Importing { import, done, reply } => match self.values.get(*done) {
                Some(_) if import.is_idle() && !vm.reserve_stack(1)? => return Err(vm.fail("stack overflow")),
                Some(value) => match import.step(vm, value)? {
                    Ok(()) => *done += 1,
                    Err(Refusal::Unfit(why)) => {
                        self.refuse("HOST_ERROR", format!("bad result from the host: {why}"))
                    }
                    Err(Refusal::Denied(error)) => self.raise(*error),
                },
                None if *reply == Reply::Raise => return Err(vm.raise(vm.slot(vm.height()))),
                None => return Ok(Some(finish(vm, mem::take(&mut self.values)))),
            },
            Stage::Asking | Stage::Replied(..) => {}
        }
        Ok(None)
    }

    fn refuse(&mut self, code: &str, message: String) {
        self.raise(HostError { code: code.into(), message, budget: None, help: None });
    }

    fn raise(&mut self, error: HostError) {
        (self.values, self.stage) = (vec![error.into()], Stage::Replied(Reply::Raise, Origin::default()));
    }
}
