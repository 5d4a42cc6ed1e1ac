//! Turning text into functions: `load`, `loadfile`, `dofile` and `string.dump`.

mod compiling;
mod envelope;

pub use compiling::{Loading, Source};

use super::catalog::native;
use super::io::StdinGathering;
use crate::heap::{SMALL, Value};
use crate::host::Lookup;
use crate::machine::{Callee, Done, Fault, Intrinsic, Loaded, Machine, Native, Outcome, Task, excerpt};
use crate::meter::{Budget, Stop};

pub const FUNCTIONS: &[Native] = &[
    Native::new("load", load),
    Native::new("loadfile", load_file),
    Native::new("dofile", do_file),
    Native::new("string.dump", dump),
];

/// Gives a function, or nil and a message.
fn give_loaded(vm: &mut Machine, loaded: Result<Value, Value>) -> Outcome {
    match loaded {
        Ok(function) => vm.give(function),
        Err(message) => vm.give_all([Value::NIL, message]),
    }
}

/// The letters of the mode at `position`.
fn mode(vm: &mut Machine, position: usize) -> Result<Vec<u8>, Fault> {
    Ok(vm.optional_string(position)?.map_or(b"bt".into(), |mode| excerpt(mode.bytes(&vm.heap)).to_vec()))
}

/// Leaves the environment at `position` on top of the stack, after filling in the arguments before it.
fn settle_environment(vm: &mut Machine, position: usize) {
    let environment = if vm.argument_count() >= position { vm.argument(position) } else { vm.globals.into() };
    vm.set_height(position - 1);
    vm.push(environment);
}

fn load(vm: &mut Machine) -> Outcome {
    let is_text = vm.argument(1).as_string().is_some() || vm.argument(1).as_number().is_some();
    let (mode, name) = (mode(vm, 3)?, vm.optional_string(2)?);
    let default_name =
        if is_text { vm.string(1)? } else { vm.function(1).map(|_| vm.heap.string(b"=(load)"))? };
    settle_environment(vm, 4);
    vm.set_slot(2, name.unwrap_or(default_name));
    let loading = Loading::new(Source::Stacked { text: 1, name: 2 }, mode, 4);
    vm.start(Load { stage: if is_text { Stage::Compiling } else { Stage::Reading }, loading })
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Reading,
    Joining,
    Compiling,
}

#[derive(Clone)]
struct Load {
    stage: Stage,
    loading: Loading,
}

impl Task for Load {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if self.stage == Stage::Reading && vm.height() > 4 {
            vm.set_height(6);
            let (succeeded, piece, before) = (vm.slot(5).is_true(), vm.slot(6), vm.text.len());
            vm.set_height(4);
            if !succeeded {
                return give_loaded(vm, Err(piece));
            }
            if !piece.is_nil() && !vm.push_text(piece) {
                let message = [&vm.position(1)[..], b"reader function must return a string"].concat();
                let message = vm.heap.string(&message);
                return give_loaded(vm, Err(message.into()));
            }
            if vm.text.len() > vm.meter.budgets.source {
                return Err(vm.halt(Stop::Exceeded(Budget::Source)));
            }
            self.stage = if vm.text.len() == before { Stage::Joining } else { Stage::Reading };
        }
        if self.stage == Stage::Reading {
            vm.checkpoint()?;
            vm.push(Intrinsic::Protect);
            vm.push(vm.slot(1));
            return Err(vm.call_stacked(5));
        }
        if self.stage == Stage::Joining {
            let text = vm.finish_text()?;
            vm.set_slot(1, text);
            self.stage = Stage::Compiling;
        }
        let loaded = self.loading.step(vm)?;
        give_loaded(vm, loaded)
    }
}

/// Asks the host for a module's file. `Err` says why there is none, unless it is simply missing.
pub(super) fn read_module(vm: &mut Machine, path: &[u8]) -> Result<Result<Vec<u8>, Option<String>>, Fault> {
    // The host may go to the disk.
    vm.charge(2048);
    vm.meter.hurry(1 << 16);
    match vm.host.module(path, vm.meter.budgets.source) {
        Lookup::Found(text) => {
            vm.charge(text.len() / 8);
            Ok(Ok(text))
        }
        Lookup::Missing => Ok(Err(None)),
        Lookup::Unreadable(reason) => Ok(Err(Some(reason))),
        Lookup::TooLarge => Err(vm.halt(Stop::Exceeded(Budget::Source))),
    }
}

fn load_file(vm: &mut Machine) -> Outcome {
    let Some(path) = vm.optional_string(1)? else { return load_stdin(vm) };
    let (path, mode) = (excerpt(path.bytes(&vm.heap)).to_vec(), mode(vm, 2)?);
    match read_module(vm, &path)? {
        Ok(text) => {
            settle_environment(vm, 3);
            vm.start(LoadFile(Loading::new(Source::file(&path, text), mode, 3)))
        }
        Err(reason) => {
            let reason = reason.as_deref().unwrap_or("No such file or directory");
            let message =
                vm.heap.string(&[b"cannot open ", &path[..], b": ", excerpt(reason.as_bytes())].concat());
            give_loaded(vm, Err(message.into()))
        }
    }
}

#[derive(Clone)]
struct LoadFile(Loading);

impl Task for LoadFile {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let loaded = self.0.step(vm)?;
        give_loaded(vm, loaded)
    }
}

fn load_stdin(vm: &mut Machine) -> Outcome {
    let mode = mode(vm, 2)?;
    let input = StdinGathering::new(vm, vm.meter.budgets.source.saturating_add(1))?;
    settle_environment(vm, 3);
    vm.start(LoadStdin { input, mode })
}

#[derive(Clone)]
struct LoadStdin {
    input: StdinGathering,
    mode: Vec<u8>,
}

impl Task for LoadStdin {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        self.input.step(vm)?;
        if vm.text.len() > vm.meter.budgets.source {
            return Err(vm.halt(Stop::Exceeded(Budget::Source)));
        }
        let source = match vm.host.without_preamble(vm.text.tail()) {
            Ok(text) => Source::Owned { text: text.to_vec().into(), name: b"=stdin".into() },
            Err(reason) => {
                let message = vm.heap.string(format!("cannot read stdin: {reason}").as_bytes());
                return give_loaded(vm, Err(message.into()));
            }
        };
        vm.discard_text();
        vm.start(LoadFile(Loading::new(source, std::mem::take(&mut self.mode), 3)))
    }
}

fn do_file(vm: &mut Machine) -> Outcome {
    let path = vm.optional_string(1)?;
    vm.set_height(0);
    vm.push(native!("loadfile"));
    vm.push(path);
    vm.start(DoFile { has_loaded: false })
}

#[derive(Clone)]
struct DoFile {
    has_loaded: bool,
}

impl Task for DoFile {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if !std::mem::replace(&mut self.has_loaded, true) {
            return Err(vm.call_stacked(1));
        }
        if vm.slot(1).is_nil() { Err(vm.raise(vm.slot(2))) } else { Ok(Done::Forward(1)) }
    }
}

fn dump(vm: &mut Machine) -> Outcome {
    let function = vm.function(1)?;
    let Callee::Lua { mut loaded, index } = vm.callee(function) else {
        return Err(vm.error("unable to dump given function"));
    };
    loaded.is_stripped |= vm.argument(2).is_true();
    vm.text.push(&envelope::header(&loaded, index));
    vm.start(Dump { loaded, copied: 0 })
}

#[derive(Clone)]
struct Dump {
    loaded: Loaded,
    copied: usize,
}

impl Task for Dump {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let pieces = envelope::body(&self.loaded).into_iter().flat_map(|part| part.chunks(SMALL));
        for piece in pieces.skip(self.copied) {
            vm.checkpoint()?;
            vm.text.push(piece);
            self.copied += 1;
        }
        vm.give_text()
    }
}
