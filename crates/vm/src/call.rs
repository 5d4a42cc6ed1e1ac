//! One call from the host. All of it is the work of the root task, so all of it is sliced and under the budgets.

use std::mem;

use crate::data::{Keep, Origin, Passage, Value};
use crate::ending::{Ending, Raised, global_names, message_of};
use crate::heap::known;
use crate::library::{Export, Import, JSON_DECODE, Loading, Refusal, Source, read_host_error};
use crate::machine::{Fault, Intrinsic, Linker, Loaded, Machine, Outcome, Task, Trace};
use crate::meter::{Budget, Stop};
use crate::request::{Chunk, Request, Target};

/// Each stage says what is on the stack.
#[derive(Clone)]
enum Stage {
    /// The next global's name and value, of which this many are ready.
    Setting(usize),
    /// That name, and the results of a protected `json.decode`.
    Decoding,
    /// The globals.
    Compiling(Box<Loading>),
    Linking(Linker),
    /// Nothing yet: the value that is to be called is coming in.
    Fetching,
    /// The protected call of the chunk, and this many of its arguments.
    Passing(usize),
    /// The results of that call.
    Running,
    Exporting(Export),
    /// `false`, the error, and the results of a protected call of its `__tostring`.
    Describing,
    /// The error, which is leaving.
    Raising(Box<(Export, String)>),
}

/// One call from the host, in progress.
#[derive(Clone)]
pub struct Call {
    /// Whether the machine has been told to give it a frame.
    pub(crate) is_entered: bool,
    request: Request,
    /// How many globals have been set.
    assigned: usize,
    stage: Stage,
    import: Import,
    /// How it has ended, once that is known.
    pub(crate) ending: Option<Ending>,
    /// Where the chunk raised its error.
    pub(crate) trace: Trace,
}

impl Task for Call {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.ending.is_none() {
            self.ending = self.advance(vm)?;
        }
        vm.set_height(0);
        Value::clear_all(&mut self.request.arguments);
        if mem::take(&mut self.request.finalizes) {
            vm.heap.doom_all();
            vm.push(Intrinsic::Finalize);
            return Err(vm.call_stacked(1));
        }
        vm.leave_root()
    }
}

impl Call {
    /// Nothing runs yet.
    pub fn new(request: Request) -> Call {
        let (import, trace) = Default::default();
        Call {
            is_entered: false,
            request,
            assigned: 0,
            stage: Stage::Setting(0),
            import,
            ending: None,
            trace,
        }
    }

    /// One that [`Vm::call_briefly`](crate::Vm::call_briefly) has left running.
    pub fn running(passage: Passage) -> Call {
        let request = Request { passage, ..Request::new(Target::Call(Value::Nil)) };
        Call { is_entered: true, stage: Stage::Running, ..Call::new(request) }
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
                    let (Target::Run(chunk) | Target::Load(chunk)) = self.request.target.clone() else {
                        unreachable!("only a chunk is compiled");
                    };
                    return Ok(Some(Ending::Malformed { message, chunk, place: loading.fault() }));
                }
            },
            Stage::Linking(linker) => {
                let function = linker.closure(vm, vm.globals.into())?;
                self.prepare(vm, function);
            }
            Stage::Fetching => {
                let Target::Call(function) = &self.request.target else {
                    unreachable!("only a value is fetched")
                };
                self.import.origin = Origin { sender: 0, is_plumbing: true };
                if let Err(refusal) = self.import.step(vm, function)? {
                    return Ok(Some(refused(refusal, format_args!(""))));
                }
                self.prepare(vm, vm.slot(1));
            }
            Stage::Passing(passed) => {
                let Some(argument) = self.request.arguments.get(*passed) else {
                    if !vm.reserve_stack(0)? {
                        return Ok(Some(Ending::Refused("too many arguments".into())));
                    }
                    self.stage = Stage::Running;
                    return Err(vm.call_stacked(1));
                };
                self.import.origin =
                    Origin { sender: self.request.sender, is_plumbing: *passed < self.request.plumbing };
                if let Err(refusal) = self.import.step(vm, argument)? {
                    return Ok(Some(refused(refusal, format_args!("bad argument #{}: ", *passed + 1))));
                }
                *passed += 1;
            }
            Stage::Running if vm.slot(1).is_true() => {
                if Export::admit_plain(vm, 2, self.request.is_output, false) {
                    let results = vm.plain_from(2);
                    return Ok(Some(Ending::Returned(
                        (0..results.count()).map(|at| results.get(at)).collect(),
                    )));
                }
                self.export(vm, 2);
            }
            Stage::Running => return self.describe(vm),
            Stage::Exporting(export) => {
                return Ok(Some(export.step(vm)?.map_or_else(Ending::Unreturnable, Ending::Returned)));
            }
            Stage::Describing => {
                vm.set_height(4);
                let has_text = vm.slot(3).is_true() && vm.slot(4).as_string().is_some();
                return Ok(self.raise(vm, if has_text { 4 } else { 2 }));
            }
            Stage::Raising(raising) => {
                let value = raising.0.step(vm)?.ok().and_then(|mut values| values.pop());
                let (message, globals) = (mem::take(&mut raising.1), global_names(vm));
                return Ok(Some(Ending::Raised(Raised { message, value, globals })));
            }
        }
        Ok(None)
    }

    fn set_global(&mut self, vm: &mut Machine, ready: usize) -> Result<Option<Ending>, Fault> {
        let Some(global) = self.request.globals.get(self.assigned) else {
            return self.load(vm).map(|()| None);
        };
        if let Some(next) = [&global.name.as_str().into(), &global.value].get(ready) {
            self.import.origin = Origin { sender: 0, is_plumbing: ready == 0 || global.is_json };
            let refusal = self.import.step(vm, next)?.err();
            self.stage = Stage::Setting(ready + 1);
            return Ok(
                refusal.map(|refusal| refused(refusal, format_args!("bad global '{}': ", global.name)))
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
        let table = starting_table(vm, &self.request.globals[self.assigned].owner)?;
        vm.raw_set(table, vm.slot(1), vm.slot(position))?;
        vm.set_height(0);
        self.assigned += 1;
        self.stage = Stage::Setting(0);
        Ok(())
    }

    fn load(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let (Target::Run(chunk) | Target::Load(chunk)) = &self.request.target else {
            return self.fetch(vm);
        };
        self.stage = match chunk {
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
                Stage::Compiling(Box::new(Loading::new(source, b"bt".into(), 1)))
            }
        };
        Ok(())
    }

    /// Starts on the call of a value.
    fn fetch(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        if let Request { target: Target::Call(function), arguments, sender: 0, .. } = &self.request
            && let Some(function) = vm.simple_callee(function, arguments)
        {
            vm.push_simple_call(function, arguments);
            self.stage = Stage::Running;
            return Err(vm.call_stacked(1));
        }
        self.stage = Stage::Fetching;
        Ok(())
    }

    fn prepare(&mut self, vm: &mut Machine, function: crate::heap::Value) {
        vm.set_height(0);
        if matches!(self.request.target, Target::Load(_)) {
            vm.push(function);
            return self.export(vm, 1);
        }
        vm.push(Intrinsic::ProtectForHost);
        vm.push(function);
        self.stage = Stage::Passing(0);
    }

    fn export(&mut self, vm: &Machine, position: usize) {
        self.stage =
            Stage::Exporting(Export::new(vm, position, self.request.passage, self.request.is_output));
    }

    /// Ends with the error at position 2, whose text is at `position`.
    fn raise(&mut self, vm: &mut Machine, position: usize) -> Option<Ending> {
        let message = message_of(vm, vm.slot(position));
        if vm.slot(2).as_string().is_some() && !self.request.passage.pins {
            return Some(Ending::Raised(Raised { message, value: None, globals: global_names(vm) }));
        }
        vm.set_height(2);
        // A host that gets a handle can raise the very same value again. Another sandbox gets it as it would a result.
        let passage = if self.request.passage.pins { self.request.passage } else { Keep::ALL.into() };
        self.stage = Stage::Raising(Box::new((Export::new(vm, 2, passage, false), message)));
        None
    }

    fn describe(&mut self, vm: &mut Machine) -> Result<Option<Ending>, Fault> {
        self.trace = vm.take_trace();
        let error = vm.slot(2);
        if let Some(error) = read_host_error(vm, error) {
            return Ok(Some(Ending::Denied(error)));
        }
        let handler = vm.metamethod(error, known!("__tostring"));
        if handler.is_nil() || error.as_string().is_some() {
            return Ok(self.raise(vm, 2));
        }
        [Intrinsic::Protect.into(), handler, error].into_iter().for_each(|value| vm.push(value));
        self.stage = Stage::Describing;
        Err(vm.call_stacked(3))
    }
}

fn refused(refusal: Refusal, subject: std::fmt::Arguments) -> Ending {
    match refusal {
        Refusal::Unfit(reason) => Ending::Refused(format!("{subject}{reason}")),
        Refusal::Denied(error) => Ending::Denied(*error),
    }
}

/// The starting table with a name such as `game.camera`, which is made, with those around it, if there is none.
fn starting_table(vm: &mut Machine, path: &str) -> Result<crate::heap::Table, Fault> {
    if let Some(table) = vm.starting_table(path) {
        return Ok(table);
    }
    let (owner, name) = path.rsplit_once('.').unwrap_or(("", path));
    let (owner, table) = (starting_table(vm, owner)?, vm.heap.table(0, 0));
    for (list, name) in [(owner, name), (vm.starting_tables(), path)] {
        let name = vm.heap.string(name.as_bytes());
        vm.raw_set(list, name, table)?;
    }
    Ok(table)
}
