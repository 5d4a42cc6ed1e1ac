//! One sandbox's engine, as the `moonpen` crate drives it.

use moonpen_compiler::Program;

use crate::heap::Value;
use crate::host::Host;
use crate::library::{Library, NATIVES, read_host_error};
use crate::machine::{Intrinsic, Linker, Loaded, Machine, Outcome, Progress, Task};
use crate::meter::{Budgets, Reading, Slice, Stop};

/// What is fixed for the life of a sandbox.
pub struct Settings {
    /// The most bytes of live data.
    pub memory: usize,
    /// The seed of `math.random`.
    pub seed: u64,
    /// The standard functions that it has.
    pub library: Library,
    /// For testing the engine: collect, and verify the heap, at the first safe point after this much fuel.
    pub stress: Option<u64>,
}

/// How a call ended.
#[derive(Debug)]
pub enum Ending {
    /// The program returned.
    Returned,
    /// It raised this error.
    Raised(String),
    /// It was stopped.
    Stopped(Stop),
}

/// One sandbox's engine.
pub struct Vm {
    machine: Machine,
    call: Option<Call>,
}

impl Vm {
    /// An engine with its library installed.
    pub fn new(settings: &Settings, host: Box<dyn Host>) -> Vm {
        let mut machine = Machine::new(settings.memory, settings.seed, settings.stress, &NATIVES, host);
        settings.library.install(&mut machine);
        Vm { machine, call: None }
    }

    /// Prepares a call of a program. Nothing runs yet.
    pub fn start(&mut self, program: &Program, arguments: Vec<Vec<u8>>, budgets: Budgets) {
        self.machine.begin(budgets);
        let loaded = Loaded { program: program.clone(), is_stripped: false, is_own: false };
        self.call = Some(Call { linker: Some(Linker::new(loaded, program.main())), arguments, error: None });
    }

    /// Runs the call for one slice. `None` means that it has paused.
    pub fn run(&mut self, slice: Slice) -> Option<Ending> {
        let call = self.call.as_mut()?;
        Some(match self.machine.run(call, slice) {
            Progress::Paused => return None,
            Progress::Stopped(stop) => Ending::Stopped(stop),
            Progress::Finished => match call.error.take() {
                None => Ending::Returned,
                Some(message) => {
                    let lines = self.machine.take_trace().lines().into_iter();
                    Ending::Raised(
                        lines.fold(message, |text, line| text + "\n\t" + &String::from_utf8_lossy(&line)),
                    )
                }
            },
        })
    }

    /// What the current or last call has used.
    pub fn reading(&self) -> Reading {
        self.machine.meter.reading()
    }
}

/// The root task of a call.
struct Call {
    linker: Option<Linker>,
    arguments: Vec<Vec<u8>>,
    error: Option<String>,
}

impl Task for Call {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        if let Some(linker) = &mut self.linker {
            let function = linker.closure(vm, vm.globals.into())?;
            self.linker = None;
            vm.push(Intrinsic::ProtectForHost);
            vm.push(function);
            for argument in &self.arguments {
                let argument = vm.heap.string(argument);
                vm.push(argument);
            }
            return Err(vm.call_stacked(1));
        }
        if !vm.slot(1).is_true() {
            let error: Value = vm.slot(2);
            let text = vm
                .coerce_to_string(error)
                .map(|text| String::from_utf8_lossy(text.bytes(&vm.heap)).into_owned());
            self.error = text
                .or(read_host_error(vm, error).map(|error| error.message))
                .or(Some("an error object".into()));
        }
        vm.give_all([])
    }
}
