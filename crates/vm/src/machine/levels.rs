//! The calls in progress, as error messages, tracebacks and `debug.getinfo` describe them.

use std::fmt::NumBuffer;

use moonpen_compiler::{Function, Op, Program};

use super::linker::Loaded;
use super::thread::{Frame, Thread};
use super::{Intrinsic, Machine, Native, excerpt};
use crate::heap::{Code, Coroutine, Value};

/// How many of the innermost and outermost levels a traceback shows.
const INNERMOST: usize = 10;
const OUTERMOST: usize = 11;

/// A function, described without any heap handle.
#[derive(Clone)]
pub enum Callee {
    Lua { loaded: Loaded, index: u32 },
    Native(Native),
}

impl Callee {
    pub fn function(&self) -> Option<&Function> {
        match self {
            Callee::Lua { loaded, index } => Some(&loaded.program.functions()[*index as usize]),
            Callee::Native(_) => None,
        }
    }

    /// The name under which scripts find a library function.
    pub fn global_name(&self) -> Option<&'static str> {
        match self {
            Callee::Native(native) if native.is_listed => Some(native.name),
            _ => None,
        }
    }

    /// The chunk's name as messages show it.
    pub fn label(&self) -> Vec<u8> {
        match self {
            Callee::Lua { loaded, .. } => loaded.label(),
            Callee::Native(_) => b"[C]".into(),
        }
    }
}

/// One call in progress.
#[derive(Clone)]
pub struct Level {
    pub callee: Callee,
    /// The instruction that a Lua function is at.
    pub instruction: usize,
    /// What its caller called it: a kind such as `global`, and a name.
    pub called_as: Option<(&'static str, Vec<u8>)>,
    pub is_tail_call: bool,
    /// The function's identity, and its name as a member of a module if someone has looked that up.
    pub identity: Option<u32>,
    pub member_name: Option<Vec<u8>>,
}

impl Level {
    pub fn line(&self) -> Option<u32> {
        match &self.callee {
            Callee::Lua { loaded, .. } if !loaded.is_stripped => {
                Some(self.callee.function()?.lines[self.instruction])
            }
            _ => None,
        }
    }

    /// The function as a traceback words it, such as "function 'string.rep'" or "main chunk".
    pub fn description(&self) -> Vec<u8> {
        let full_name = self.callee.global_name().map(str::as_bytes).or(self.member_name.as_deref());
        match (full_name, &self.called_as, self.callee.function()) {
            (Some(name), ..) => [b"function '", name, b"'"].concat(),
            (_, Some((kind, name)), _) => [kind.as_bytes(), b" '", name, b"'"].concat(),
            (.., Some(function)) if function.first_line == 0 => b"main chunk".into(),
            (.., Some(function)) => {
                [b"function <", &self.callee.label()[..], format!(":{}>", function.first_line).as_bytes()]
                    .concat()
            }
            _ => b"?".into(),
        }
    }
}

/// The calls in progress, innermost first, without the middle of a deep stack.
#[derive(Clone, Default)]
pub struct Trace {
    pub levels: Vec<Level>,
    /// How many levels are left out, and the index of the first one after them.
    pub skipped: Option<(usize, usize)>,
}

impl Trace {
    /// The lines of a traceback, as C Lua words them.
    pub fn lines(&self) -> Vec<Vec<u8>> {
        let mut lines = Vec::new();
        for (index, level) in self.levels.iter().enumerate() {
            if let Some((count, _)) = self.skipped.filter(|&(_, before)| before == index) {
                lines.push(format!("...\t(skipping {count} levels)").into());
            }
            let line = level.line().map(|line| format!(":{line}")).unwrap_or_default();
            lines.push([&level.callee.label()[..], line.as_bytes(), b": in ", &level.description()].concat());
            if level.is_tail_call {
                lines.push(b"(...tail calls...)".into());
            }
        }
        lines
    }
}

impl Machine {
    pub(super) fn function_of(&self, code: Code) -> &Function {
        &self.programs[code.program(&self.heap)].program.functions()[code.function(&self.heap) as usize]
    }

    fn thread_of(&self, coroutine: Option<Coroutine>) -> &Thread {
        self.thread_at(coroutine.map_or(self.current, |coroutine| coroutine.thread(&self.heap)))
    }

    fn is_hidden(&self, frame: Frame) -> bool {
        frame.has(Frame::NATIVE) && self.natives[frame.function as usize].is_hidden
    }

    /// The indices of the frames that scripts can see, innermost first.
    fn visible<'a>(&'a self, thread: &'a Thread) -> impl DoubleEndedIterator<Item = usize> + 'a {
        let is_front =
            |frame: &Frame| frame.has(Frame::NATIVE) && self.natives[frame.function as usize].is_front;
        (0..thread.frames.len()).rev().filter(move |&index| {
            !self.is_hidden(thread.frames[index]) && !thread.frames[..index].last().is_some_and(is_front)
        })
    }

    /// A Lua frame's code, and the instruction that it is running.
    fn place_of(&self, frame: Frame) -> Option<(Code, usize)> {
        let code = (!frame.has(Frame::NATIVE)).then(|| frame.closure().code(&self.heap))?;
        Some((code, code.index_of(frame.pc()).saturating_sub(1)))
    }

    /// Describes a function value.
    pub fn callee(&self, function: Value) -> Callee {
        match function.as_closure().map(|closure| closure.code(&self.heap)) {
            Some(code) => Callee::Lua {
                loaded: self.programs[code.program(&self.heap)].clone(),
                index: code.function(&self.heap),
            },
            None => Callee::Native(self.natives[function.native_id(&self.heap).unwrap_or_default() as usize]),
        }
    }

    fn function_in(&self, thread: &Thread, frame: Frame) -> Value {
        if !frame.has(Frame::NATIVE) {
            return frame.closure().into();
        }
        let values = if thread.stack.is_empty() { &thread.parked } else { &thread.stack };
        values[frame.base as usize - 1]
    }

    fn describe(&self, thread: &Thread, index: usize) -> Level {
        let frame = thread.frames[index];
        let function = self.function_in(thread, frame);
        Level {
            callee: self.callee(function),
            identity: function.identity(&self.heap),
            member_name: None,
            instruction: self.place_of(frame).map_or(0, |(_, instruction)| instruction),
            called_as: if frame.has(Frame::TAIL) { None } else { self.name_of_callee(thread, index) },
            is_tail_call: frame.has(Frame::TAIL),
        }
    }

    fn find_level(&mut self, coroutine: Option<Coroutine>, level: usize) -> Option<usize> {
        let thread = self.thread_of(coroutine);
        let (found, depth) = (self.visible(thread).nth(level), thread.frames.len());
        self.charge(8 + level.min(depth) / 2);
        found
    }

    /// The call `level` levels out from the innermost, in a coroutine or else the running one.
    pub fn level(&mut self, coroutine: Option<Coroutine>, level: usize) -> Option<Level> {
        let index = self.find_level(coroutine, level)?;
        Some(self.describe(self.thread_of(coroutine), index))
    }

    /// The chunk and the line of the innermost Lua function, if that is among the few frames on top.
    pub fn line(&self) -> Option<(Program, u32)> {
        let (code, instruction) =
            self.thread.frames.iter().rev().take(16).find_map(|&frame| self.place_of(frame))?;
        let loaded = Some(&self.programs[code.program(&self.heap)]).filter(|loaded| !loaded.is_stripped)?;
        Some((loaded.program.clone(), self.function_of(code).lines[instruction]))
    }

    /// The function of that call.
    pub fn function_at(&mut self, coroutine: Option<Coroutine>, level: usize) -> Option<Value> {
        let index = self.find_level(coroutine, level)?;
        let thread = self.thread_of(coroutine);
        Some(self.function_in(thread, thread.frames[index]))
    }

    /// The "file:line: " that a message from `level` starts with. A library function has none.
    pub fn position(&mut self, level: usize) -> Vec<u8> {
        let place = self.find_level(None, level).and_then(|index| self.place_of(self.thread.frames[index]));
        let Some((code, instruction)) = place else { return Vec::new() };
        let loaded = &self.programs[code.program(&self.heap)];
        match (loaded.is_stripped, level) {
            (true, 0) => b"?:-1: ".into(),
            (true, _) => Vec::new(),
            _ => {
                let line = self.function_of(code).lines[instruction];
                [&loaded.label()[..], b":", line.format_into(&mut NumBuffer::new()).as_bytes(), b": "]
                    .concat()
            }
        }
    }

    /// The calls from `level` outwards.
    pub fn trace(&mut self, coroutine: Option<Coroutine>, level: usize) -> Trace {
        let trace = self.trace_of(self.thread_of(coroutine), level);
        self.charge(self.thread_of(coroutine).frames.len() / 2 + 32 * trace.levels.len());
        trace
    }

    fn trace_of(&self, thread: &Thread, level: usize) -> Trace {
        let count = self.visible(thread).count().saturating_sub(level);
        let skipped = count.checked_sub(INNERMOST + OUTERMOST).filter(|&skipped| skipped > 1);
        let mut indices: Vec<_> =
            self.visible(thread).skip(level).take(skipped.map_or(count, |_| INNERMOST)).collect();
        if skipped.is_some() {
            indices.extend(self.visible(thread).rev().take(OUTERMOST));
            indices[INNERMOST..].reverse();
        }
        let levels = indices.into_iter().map(|index| self.describe(thread, index)).collect();
        Trace { levels, skipped: skipped.map(|skipped| (skipped, INNERMOST)) }
    }

    /// The running coroutine's calls between two steps, when a Lua function on top has yet to start its instruction.
    pub(super) fn trace_at_rest(&self) -> Trace {
        let mut trace = self.trace_of(&self.thread, 0);
        if let Some(&frame) = self.thread.frames.last()
            && let Some((code, _)) = self.place_of(frame)
        {
            trace.levels[0].instruction =
                code.index_of(frame.pc()).min(self.function_of(code).code.len() - 1);
        }
        trace
    }

    fn name_in(&self, frame: Frame, position: u8) -> Option<(&'static str, Vec<u8>)> {
        let (code, instruction) = self.place_of(frame)?;
        let loaded = &self.programs[code.program(&self.heap)];
        let operands = &self.function_of(code).operands;
        let first = operands.partition_point(|operand| (operand.instruction as usize) < instruction);
        let mut own =
            operands[first..].iter().take_while(|operand| operand.instruction as usize == instruction);
        let operand = own.find(|operand| operand.position == position)?;
        Some((operand.kind.word(), excerpt(loaded.program.string(operand.name)).to_vec()))
    }

    /// What the running instruction's operand is called, unless a library function is running.
    pub(super) fn operand_name(&self, position: u8) -> Option<(&'static str, Vec<u8>)> {
        self.name_in(self.thread.frames[self.visible(&self.thread).next()?], position)
    }

    /// What the frame below `index` calls the function that it is calling.
    pub(super) fn name_of_callee(&self, thread: &Thread, index: usize) -> Option<(&'static str, Vec<u8>)> {
        let mut callers = thread.frames[..index].iter().rev();
        let mut caller = *callers.next()?;
        if caller.has(Frame::NATIVE) && caller.function == Intrinsic::Protect as u32 {
            caller = *callers.next()?;
        }
        let Some((code, instruction)) = self.place_of(caller) else {
            let native = self.natives[caller.function as usize];
            return native.name.strip_prefix("metamethod ").map(|event| ("metamethod", event.into()));
        };
        match self.function_of(code).code[instruction].op {
            Op::Call | Op::CallUp | Op::TailCall => self.name_in(caller, 0),
            Op::IterNext => Some(("for iterator", b"for iterator".into())),
            op => event_of(op).map(|event| ("metamethod", event.into())),
        }
    }
}

/// The metamethod that an instruction calls, without its underscores.
fn event_of(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        GetIndex | GetUpIndex | GetItem | GetField | GetUpField | Method => "index",
        SetIndex | SetUpIndex | SetIndexK | SetItem | SetField | SetUpField | SetFieldK => "newindex",
        Length => "len",
        Close => "close",
        Concat => "concat",
        JumpIfEq => "eq",
        JumpIfLt | JumpIfLtI | JumpIfGtI => "lt",
        JumpIfLe | JumpIfLeI | JumpIfGeI => "le",
        _ => super::operators::event(super::operators::form(op)?.0).1,
    })
}
