//! One call from the host. All of it is the work of the root task, so all of it is sliced and under the budgets.

use std::mem;
use std::sync::Arc;

use moonpen_compiler::Program;

use crate::ending::{Ending, Raised, global_names, message_of};
use crate::heap::known;
use crate::library::{JSON_DECODE, Loading, Source, read_host_error};
use crate::machine::{Fault, Intrinsic, Linker, Loaded, Machine, Outcome, Task, Trace};
use crate::meter::{Budget, Stop};
use crate::transfer::{Export, Import, Value};

/// What a call runs.
#[derive(Clone, Debug)]
pub enum Chunk {
    /// A program that the host has compiled.
    Compiled(Program),
    /// Source, which the call compiles.
    Source {
        /// Its name, as `load` takes it.
        name: Vec<u8>,
        /// Its text.
        text: Arc<Vec<u8>>,
    },
}

/// A global that a call sets before it runs its chunk.
#[derive(Clone, Debug)]
pub struct Global {
    /// Its name.
    pub name: String,
    /// Its value.
    pub value: Value,
    /// Whether the value is a JSON text, to be decoded.
    pub is_json: bool,
}

/// What the host wants done.
#[derive(Clone, Debug)]
pub struct Request {
    /// The globals to set first.
    pub globals: Vec<Global>,
    /// What to run.
    pub chunk: Chunk,
    /// What the chunk gets as `...`.
    pub arguments: Vec<Value>,
    /// Whether to run all finalizers at the end, as closing a Lua state does.
    pub finalizes: bool,
}

/// Each stage says what is on the stack.
enum Stage {
    /// The next global's name and value, of which this many are ready.
    Setting(usize),
    /// That name, and the results of a protected `json.decode`.
    Decoding,
    /// The globals.
    Compiling(Box<Loading>),
    Linking(Linker),
    /// The protected call of the chunk, and this many of its arguments.
    Passing(usize),
    /// The results of that call.
    Running,
    Exporting(Export),
    /// `false`, the error, and the results of a protected call of its `__tostring`.
    Describing,
}

/// It lets go of none of the host's values while it runs, since dropping a large one cannot pause.
pub struct Call {
    request: Request,
    /// How many globals have been set.
    assigned: usize,
    stage: Stage,
    import: Import,
    /// How it has ended, once that is known.
    pub ending: Option<Ending>,
    /// Where the chunk raised its error.
    pub trace: Trace,
}

impl Task for Call {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.ending.is_none() {
            self.ending = self.advance(vm)?;
        }
        vm.set_height(0);
        if mem::take(&mut self.request.finalizes) {
            vm.heap.doom_all();
            vm.push(Intrinsic::Finalize);
            return Err(vm.call_stacked(1));
        }
        vm.give_all([])
    }
}

impl Call {
    pub fn new(request: Request) -> Call {
        let (import, trace) = Default::default();
        Call { request, assigned: 0, stage: Stage::Setting(0), import, ending: None, trace }
    }

    /// Does some of the present stage.
    fn advance(&mut self, vm: &mut Machine) -> Result<Option<Ending>, Fault> {
        match &mut self.stage {
            &mut Stage::Setting(ready) => return self.set_global(vm, ready),
            Stage::Decoding if !vm.slot(2).is_true() => {
                return Ok(Some(Ending::Refused(message_of(vm, vm.slot(3)))));
            }
            Stage::Decoding => self.assign(vm, 3)?,
            Stage::Compiling(loading) => match loading.step(vm)? {
                Ok(function) => self.prepare(vm, function),
                Err(message) => {
                    let message = message_of(vm, message);
                    let chunk = self.request.chunk.clone();
                    return Ok(Some(Ending::Malformed { message, chunk, place: loading.fault() }));
                }
            },
            Stage::Linking(linker) => {
                let function = linker.closure(vm, vm.globals.into())?;
                self.prepare(vm, function);
            }
            Stage::Passing(passed) => {
                let Some(argument) = self.request.arguments.get(*passed) else {
                    if !vm.reserve_stack(0)? {
                        return Ok(Some(Ending::Refused("too many arguments".into())));
                    }
                    self.stage = Stage::Running;
                    return Err(vm.call_stacked(1));
                };
                if let Err(refusal) = self.import.step(vm, argument)? {
                    return Ok(Some(Ending::Refused(format!("bad argument #{}: {refusal}", *passed + 1))));
                }
                *passed += 1;
            }
            Stage::Running if vm.slot(1).is_true() => self.stage = Stage::Exporting(Export::new(vm, 2)),
            Stage::Running => return self.describe(vm).map(Some),
            Stage::Exporting(export) => {
                return Ok(Some(export.step(vm)?.map_or_else(Ending::Unreturnable, Ending::Returned)));
            }
            Stage::Describing => {
                vm.set_height(4);
                let has_text = vm.slot(3).is_true() && vm.slot(4).as_string().is_some();
                return Ok(Some(raised(vm, if has_text { 4 } else { 2 })));
            }
        }
        Ok(None)
    }

    fn set_global(&mut self, vm: &mut Machine, ready: usize) -> Result<Option<Ending>, Fault> {
        let Some(global) = self.request.globals.get(self.assigned) else {
            return self.load(vm).map(|()| None);
        };
        if let Some(next) = [&global.name.as_str().into(), &global.value].get(ready) {
            let refusal = self.import.step(vm, next)?.err();
            self.stage = Stage::Setting(ready + 1);
            return Ok(
                refusal.map(|refusal| Ending::Refused(format!("bad global '{}': {refusal}", global.name)))
            );
        }
        if global.is_json {
            let text = vm.pop();
            [Intrinsic::Protect.into(), JSON_DECODE, text].into_iter().for_each(|value| vm.push(value));
            self.stage = Stage::Decoding;
            return Err(vm.call_stacked(2));
        }
        self.assign(vm, 2).map(|()| None)
    }

    /// Gives the global the value at `position`.
    fn assign(&mut self, vm: &mut Machine, position: usize) -> Result<(), Fault> {
        vm.raw_set(vm.globals, vm.slot(1), vm.slot(position))?;
        vm.set_height(0);
        self.assigned += 1;
        self.stage = Stage::Setting(0);
        Ok(())
    }

    fn load(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        self.stage = match &self.request.chunk {
            Chunk::Compiled(program) if program.source().len() > vm.meter.budgets.source => {
                return Err(vm.halt(Stop::Exceeded(Budget::Source)));
            }
            Chunk::Compiled(program) => {
                let loaded = Loaded { program: program.clone(), is_stripped: false, is_own: false };
                Stage::Linking(Linker::new(loaded, program.main()))
            }
            Chunk::Source { name, text } => {
                vm.push(vm.globals);
                let source = Source::Owned { text: text.clone(), name: name.clone() };
                Stage::Compiling(Box::new(Loading::new(source, b"t".into(), 1)))
            }
        };
        Ok(())
    }

    fn prepare(&mut self, vm: &mut Machine, function: crate::heap::Value) {
        vm.set_height(0);
        vm.push(Intrinsic::ProtectForHost);
        vm.push(function);
        self.stage = Stage::Passing(0);
    }

    fn describe(&mut self, vm: &mut Machine) -> Result<Ending, Fault> {
        self.trace = vm.take_trace();
        let error = vm.slot(2);
        if let Some(error) = read_host_error(vm, error) {
            return Ok(Ending::Denied(error));
        }
        let handler = vm.metamethod(error, known!("__tostring"));
        if handler.is_nil() || error.as_string().is_some() {
            return Ok(raised(vm, 2));
        }
        [Intrinsic::Protect.into(), handler, error].into_iter().for_each(|value| vm.push(value));
        self.stage = Stage::Describing;
        Err(vm.call_stacked(3))
    }
}

fn raised(vm: &mut Machine, position: usize) -> Ending {
    Ending::Raised(Raised { message: message_of(vm, vm.slot(position)), globals: global_names(vm) })
}
