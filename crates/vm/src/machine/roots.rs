//! What refers to heap objects from outside the heap.

use moonpen_compiler::Program;

use super::driver::MAIN;
use super::handles::Handles;
use super::linker::Loaded;
use super::proxies::Proxies;
use super::side_table::SideTable;
use super::stack::GROWTH_STEP;
use super::thread::{Frame, Thread, WINDOW};
use crate::heap::{Roots, Table, Tracer, Value};

/// How many values or frames are traced in one go.
const PIECE: usize = 512;

/// The handles are traced in pieces, as if they were the stack of a coroutine with this number.
const HANDLES: u32 = u32::MAX;

/// How many functions of a program are freed in one go, and what each is worth.
const FUNCTIONS: usize = 64;
const FUNCTION_WORK: usize = 16;

/// A program that is being freed, and how many of its functions are left. Those are counted even if the host keeps
/// the program alive, so that fuel does not depend on that.
pub(super) type Discarded = Option<(Program, usize)>;

pub(super) struct Outside<'a> {
    pub threads: &'a mut SideTable<Box<Thread>>,
    pub programs: &'a mut SideTable<Loaded>,
    pub handles: &'a mut Handles,
    pub proxies: &'a mut Proxies,
    pub current: u32,
    pub tables: [&'a mut Table; 4],
    pub answer: &'a mut Option<Value>,
    pub discarded: &'a mut Discarded,
}

impl Roots for Outside<'_> {
    fn trace(&mut self, tracer: &mut Tracer) {
        self.tables.iter_mut().for_each(|table| tracer.table(table));
        self.answer.iter_mut().for_each(|answer| tracer.value(answer));
        if !self.handles.is_empty() {
            self.handles.start_tracing();
            tracer.postpone(HANDLES);
        }
        // These are copies: each thread updates its own handle when its turn comes.
        for index in [MAIN, self.current] {
            tracer.value(&mut { self.threads[index].handle });
        }
    }

    /// `from` counts through the values, then the frames, then the suspended functions.
    fn trace_thread(&mut self, index: u32, from: usize, tracer: &mut Tracer) -> Option<usize> {
        if index == HANDLES {
            return self.handles.trace_some(tracer).then_some(0);
        }
        if from == 0 {
            self.threads.mark(index);
        }
        let thread = &mut self.threads[index];
        if from == 0 {
            tracer.value(&mut thread.handle);
            tracer.value(&mut thread.link);
        }
        let (top, depth) = (thread.top, thread.frames.len());
        let mut end = from;
        if end < top {
            end = top.min(from + PIECE);
            thread.values_mut()[from..end].iter_mut().for_each(|value| tracer.value(value));
        }
        if (top..top + depth).contains(&end) {
            let frames = &mut thread.frames[end - top..depth.min(end - top + PIECE)];
            end += frames.len();
            for frame in frames.iter_mut().filter(|frame| !frame.has(Frame::NATIVE)) {
                let (closure, pc) = tracer.frame(frame.closure(), frame.pc());
                (frame.function, frame.pc) = (closure.word(), pc.word());
            }
        }
        if let Some(suspension) =
            end.checked_sub(top + depth).and_then(|index| thread.suspensions.get_mut(index))
        {
            suspension.text.trace(tracer);
            end += 1;
        }
        (end < top + depth + thread.suspensions.len()).then_some(end)
    }

    fn keep_program(&mut self, program: u32) {
        self.programs.mark(program);
    }

    fn sweep(&mut self, survivor: &dyn Fn(Value) -> Option<Value>) -> Option<(usize, usize)> {
        let (mut bytes, mut work) = (self.handles.take_freed(), 0);
        while work < PIECE {
            if let Some(freed) = self.proxies.sweep(survivor) {
                (bytes, work) = (bytes + freed, work + if freed > 0 { 64 } else { 4 });
                continue;
            }
            if let Some((mut program, left)) = self.discarded.take() {
                let kept = left.saturating_sub(FUNCTIONS);
                program.dismantle_to(kept);
                *self.discarded = (kept > 0).then_some((program, kept));
                work += (left - kept) * FUNCTION_WORK;
                continue;
            }
            let freed = match self.threads.sweep(|thread| thread.tidy()) {
                Some(Ok(freed)) => freed,
                Some(Err(thread)) => {
                    thread.bytes() + thread.suspensions.iter().map(|one| one.text.held()).sum::<usize>()
                }
                None => match self.programs.sweep(|_| 0) {
                    Some(Ok(freed)) => freed,
                    Some(Err(loaded)) if loaded.is_own => {
                        bytes += loaded.bytes();
                        let functions = loaded.program.functions().len();
                        *self.discarded = Some((loaded.program, functions));
                        continue;
                    }
                    Some(Err(loaded)) => loaded.bytes(),
                    None => {
                        bytes += self.proxies.take_refund();
                        return (work + bytes > 0).then_some((bytes, work));
                    }
                },
            };
            bytes += freed;
            work += 8 + freed / 64;
        }
        Some((bytes, work))
    }
}

impl Thread {
    /// Clears the values above the top, which were not traced, and gives up room that is far more than is in use.
    /// Returns the bytes freed.
    fn tidy(&mut self) -> usize {
        let (before, top) = (self.bytes(), self.top);
        if !self.stack.is_empty() {
            self.parked = Vec::new();
        }
        let may_trim = !self.is_reserving;
        let values = self.values_mut();
        if may_trim && values.len() > top + WINDOW + (top / 2).clamp(WINDOW, GROWTH_STEP) {
            values.truncate(top + WINDOW);
            values.shrink_to_fit();
        }
        values[top..].fill(Value::NIL);
        if self.frames.capacity() > 64 + 4 * self.frames.len() {
            self.frames.shrink_to(8 + 2 * self.frames.len());
        }
        // These are not counted, so they must stay small beside the stacks that are.
        self.marked.shrink_to(2 * self.marked.len());
        self.protectors.shrink_to(2 * self.protectors.len());
        before - self.bytes()
    }
}
