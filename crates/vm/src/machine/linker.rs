//! Bringing a shared program's functions into this sandbox, each when its first closure is made.

use moonpen_compiler::{Instruction, MAX_RECORD_FIELDS, Op, Program, chunk_label};

use super::intrinsics::Intrinsic;
use super::thread::Then;
use super::{Fault, Machine, Outcome, Task};
use crate::heap::{Code, SMALL, Str, Value};

/// A program as one sandbox has loaded it.
#[derive(Clone)]
pub struct Loaded {
    pub program: Program,
    /// Whether it came from a dump made without debug information.
    pub is_stripped: bool,
    /// Whether a script compiled it, so that its memory is the sandbox's.
    pub is_own: bool,
}

impl Loaded {
    pub(super) fn bytes(&self) -> usize {
        64 + if self.is_own { self.program.bytes() } else { 0 }
    }

    /// The chunk's name as messages show it.
    pub fn label(&self) -> Vec<u8> {
        if self.is_stripped { b"?".into() } else { chunk_label(self.program.name()) }
    }
}

/// The work of linking one function. Between steps it keeps the code, and any long string that it is copying, on
/// top of the stack.
#[derive(Clone)]
pub struct Linker {
    loaded: Loaded,
    function: u32,
    /// The program's place, if the sandbox has it already.
    place: Option<u32>,
    has_code: bool,
    /// How much of a long string has been copied.
    copied: Option<usize>,
    /// Whether it is whole, and waits to be interned.
    is_interning: bool,
}

impl Linker {
    /// Starts on a function of a program that is new to the sandbox.
    pub fn new(loaded: Loaded, function: u32) -> Linker {
        Linker { loaded, function, place: None, has_code: false, copied: None, is_interning: false }
    }

    /// Gives a closure of the function whose first capture is `environment`, and whose others are nil.
    pub fn closure(&mut self, vm: &mut Machine, environment: Value) -> Result<Value, Fault> {
        let code = self.code(vm)?;
        let closure = vm.heap.closure(code);
        for (index, capture) in
            self.loaded.program.functions()[self.function as usize].captures.iter().enumerate()
        {
            let value = if index == 0 { environment } else { Value::NIL };
            let value = if capture.is_cell { vm.heap.cell(value) } else { value };
            closure.capture(index as u8).set(&mut vm.heap, value);
            vm.charge(2);
        }
        Ok(closure.into())
    }

    fn code(&mut self, vm: &mut Machine) -> Result<Code, Fault> {
        let program = self.loaded.program.clone();
        let function = &program.functions()[self.function as usize];
        if !self.has_code {
            vm.reserve(Code::footprint(function))?;
            let place = self.place.unwrap_or_else(|| {
                vm.heap.hold(self.loaded.bytes());
                vm.programs.insert(self.loaded.clone())
            });
            let code = vm.heap.code(place, self.function, function);
            vm.push(code);
            vm.charge(16);
            self.has_code = true;
        }
        let code = vm
            .slot(vm.height() - usize::from(self.copied.is_some() || self.is_interning))
            .as_code()
            .expect("it was pushed above");
        for next in code.linked(&vm.heap)..function.code.len() {
            vm.checkpoint()?;
            let object = self.object(vm, &program, function.code[next])?;
            code.link(&mut vm.heap, &function.code[next..], object);
            vm.charge(if object.is_some() { 6 } else { 1 });
        }
        vm.pop();
        Ok(code)
    }

    /// A long constant is interned too, so that all the instructions that name it share one string.
    fn string(&mut self, vm: &mut Machine, bytes: &[u8]) -> Result<Value, Fault> {
        if !self.is_interning {
            let string = vm.import_string(bytes, &mut self.copied)?;
            vm.push(string);
            self.is_interning = true;
        }
        let key = vm.key(vm.slot(vm.height()))?.expect("a string is a key");
        self.is_interning = false;
        vm.pop();
        Ok(key.into())
    }

    /// The string or record template that an instruction names.
    #[inline]
    fn object(
        &mut self,
        vm: &mut Machine,
        program: &Program,
        instruction: Instruction,
    ) -> Result<Option<Value>, Fault> {
        use Op::*;
        Ok(Some(match instruction.op {
            LoadString | JumpIfEqString | GetField | GetUpField | Method | SetField | SetUpField
            | SetFieldK => self.string(vm, program.string(instruction.y))?,
            NewRecord => {
                let record = program.record(instruction.y);
                let mut fields = [(crate::heap::known!(""), Value::NIL); MAX_RECORD_FIELDS];
                for (field, given) in fields.iter_mut().zip(record) {
                    *field = (
                        vm.heap.string(program.string(given.name)),
                        Value::literal(given.kind as u8, given.bits),
                    );
                }
                vm.charge(6 * record.len());
                vm.heap.record_template(&fields[..record.len()]).into()
            }
            _ => return Ok(None),
        }))
    }
}

impl Machine {
    /// Copies bytes of any length into a string, for a task. `copied` is its progress, and starts and ends as `None`;
    /// in between, the unfinished string is on top of the stack.
    pub fn import_string(&mut self, bytes: &[u8], copied: &mut Option<usize>) -> Result<Str, Fault> {
        if bytes.len() <= SMALL {
            self.charge_bytes(bytes.len());
            return Ok(self.heap.string(bytes));
        }
        if copied.is_none() {
            self.reserve(Str::footprint(bytes.len()))?;
            let draft = self.heap.draft_string(bytes.len());
            self.push(draft);
            *copied = Some(0);
        }
        let draft = self.slot(self.height()).as_string().expect("it was pushed above");
        while let Some(start) = copied.filter(|&start| start < bytes.len()) {
            self.checkpoint()?;
            let end = bytes.len().min(start + SMALL);
            draft.draft(&mut self.heap)[start..end].copy_from_slice(&bytes[start..end]);
            self.charge_bytes(end - start);
            *copied = Some(end);
        }
        *copied = None;
        self.pop();
        Ok(draft)
    }

    /// Links the function of the running `Closure` instruction, which is then run again.
    #[cold]
    pub(super) fn link_for_instruction(&mut self) -> Result<(), Fault> {
        self.call_for_instruction(Intrinsic::Link.into(), &[], Then::Retry)
    }
}

pub(super) fn link(vm: &mut Machine) -> Outcome {
    let caller = vm.thread.frames[vm.thread.frames.len() - 2];
    let place = caller.closure().code(&vm.heap).program(&vm.heap);
    let function = caller.pc().previous().fetch(&vm.heap).x();
    vm.start(LinkInner(Linker { place: Some(place), ..Linker::new(vm.programs[place].clone(), function) }))
}

#[derive(Clone)]
struct LinkInner(Linker);

impl Task for LinkInner {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let code = self.0.code(vm)?;
        vm.thread.frames[vm.thread.frames.len() - 2].pc().previous().set_code(&mut vm.heap, code);
        vm.give_all([])
    }
}
