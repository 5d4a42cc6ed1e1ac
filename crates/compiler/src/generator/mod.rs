//! A syntax tree to instructions, one function after another.
//!
//! Registers are a stack, and `free` is its height. A temporary is reserved only once it has been written, and
//! released as soon as it has been used, so `free` is also each instruction's live count. An expression is
//! compiled into a destination that is either a local or the first free register, and writes it only when it
//! has its final value. That is what makes `x = f(x) + x` or `x = y and x` safe without a copy.

mod assignment;
mod call;
mod code;
mod condition;
mod expression;
mod flow;
mod index;
mod loops;
mod names;
mod operand;
mod statement;
mod table;

use std::ops::Range;

use crate::arena::Id;
use crate::instruction::Cost;
use crate::instruction::Op;
use crate::program::{Capture, CaptureSource, Function, RecordField};
use crate::strings::Strings;
use crate::tree::{self, ExpressionId, FunctionId, Statement, Tree};
use crate::watch::{Part, Result, STEP_STRIDE, Stop, Watch};
use assignment::Store;
use code::{Code, instruction};
use flow::{Mark, Target};
use statement::{Closer, Exit};

/// The most registers of a function. No count of them can then be mistaken for `OPEN`.
const MAX_REGISTERS: usize = 254;

/// How deeply operations and statements may nest. The parser's limit does not cover this: in `(a < b and c or d)`,
/// one level of syntax holds three operations.
const MAX_DEPTH: u32 = 300;

/// A limit that the statement at `line` and `offset` has passed.
pub(crate) struct Excess {
    pub problem: String,
    pub line: u32,
    pub offset: usize,
}

/// The finished parts of a program.
#[derive(Default)]
pub(crate) struct Output {
    pub functions: Vec<Function>,
    pub record_fields: Vec<RecordField>,
    pub records: Vec<Range<u32>>,
    function_bytes: usize,
}

impl Output {
    pub fn held(&self) -> usize {
        self.function_bytes + 16 * self.record_fields.len() + 8 * self.records.len()
    }
}

pub(crate) struct Generator<'a, 'w> {
    tree: &'a mut Tree,
    strings: &'a Strings,
    watch: &'a mut Watch<'w>,
    steps_left: u32,
    pub output: Output,
    pub excess: Option<Excess>,
    depth: u32,

    function: FunctionId,
    statement: Option<Id<Statement>>,
    code: Code,
    line: u32,
    free: u8,
    registers: u8,
    /// Whether an open list waits on the stack.
    is_open: bool,
    /// Whether control can get here. If not, nothing is emitted.
    is_reachable: bool,
    /// That of the uncharged paths that lead here.
    cost: Cost,
    /// The chunk's own labels, and then those of the function at hand.
    marks: Vec<Mark>,
    /// The forward jumps, which name their target in `x` until the function is finished.
    jumps: Vec<u32>,
    closers: Vec<Closer>,
    /// Where `break` leads.
    exit: Exit,
    /// Expressions that wait for their first operand.
    spine: Vec<ExpressionId>,
    /// The expression whose value was last put in the first free register, ahead of its use.
    ready: Option<ExpressionId>,
    stores: Vec<Store>,
}

impl<'a, 'w> Generator<'a, 'w> {
    pub fn new(tree: &'a mut Tree, strings: &'a Strings, watch: &'a mut Watch<'w>) -> Self {
        Self {
            code: Code::with_capacity(tree.expressions.len().min(256) + 1),
            tree,
            strings,
            watch,
            steps_left: STEP_STRIDE,
            output: Output::default(),
            excess: None,
            depth: 0,
            function: Id::at(0),
            statement: None,
            line: 0,
            free: 0,
            registers: 0,
            is_open: false,
            is_reachable: true,
            cost: Cost::default(),
            marks: Vec::new(),
            jumps: Vec::new(),
            closers: Vec::new(),
            exit: Exit { target: Target(0), closers: 0 },
            spine: Vec::new(),
            ready: None,
            stores: Vec::new(),
        }
    }

    /// Fills `output`. A function comes after the one around it, whose registers its captures name.
    pub fn generate(&mut self) -> Result {
        for _ in 0..self.tree.labels.len() {
            self.step()?;
            self.target();
        }
        self.output.functions.reserve_exact(self.tree.functions.len());
        for index in 0..self.tree.functions.len() {
            self.step()?;
            self.function = Id::at(index);
            let function = self.function()?;
            self.output.function_bytes +=
                96 + 17 * function.code.len() + 12 * function.operands.len() + 8 * function.captures.len();
            self.output.functions.push(function);
        }
        Ok(())
    }

    fn function(&mut self) -> Result<Function> {
        let tree::Function { parent, parameters, is_vararg, body, first_line, last_line, .. } =
            self.tree.functions[self.function];
        (self.line, self.free, self.registers, self.cost) = (first_line, 0, 0, Cost::default());
        self.is_reachable = true;
        self.marks.truncate(self.tree.labels.len());
        let captures = self.captures()?;
        self.reserve(parameters.count.into())?;
        self.bind_variables(parameters, 0);
        self.block(body)?;
        self.line = last_line;
        self.leave(instruction(Op::Return0, 0, 0, 0));
        self.link_jumps()?;
        Ok(Function {
            captures,
            registers: self.registers,
            parameters: parameters.count,
            is_vararg,
            first_line,
            last_line: if parent.is_some() { last_line } else { 0 },
            ..self.code.finish()
        })
    }

    /// Numbers the captures of the function at hand, leaving out the variables that became constants.
    fn captures(&mut self) -> Result<Box<[Capture]>> {
        let tree::Function { parent, own_name, ref captures, .. } = self.tree.functions[self.function];
        let (own, outer_start) =
            (captures.clone(), parent.map_or(0, |id| self.tree.functions[id].captures.start));
        let mut captures = Vec::with_capacity(own.len());
        for index in own {
            self.step()?;
            let tree::Capture { variable: id, outer, .. } = self.tree.captures[index as usize];
            if self.tree.fixed_value(id).is_some() {
                continue;
            }
            let variable = &mut self.tree.variables[id];
            let source = if variable.owner != parent {
                CaptureSource::Capture(self.tree.captures[outer_start as usize + usize::from(outer)].slot)
            } else if own_name == Some(id) && !variable.is_cell() {
                CaptureSource::Itself
            } else {
                CaptureSource::Register(variable.register)
            };
            variable.slot = captures.len() as u8;
            self.tree.captures[index as usize].slot = variable.slot;
            captures.push(Capture { source, is_cell: variable.is_cell(), name: variable.name });
        }
        Ok(captures.into())
    }

    /// Takes `count` more registers, and gives the first.
    #[inline]
    fn reserve(&mut self, count: usize) -> Result<u8> {
        let (first, height) = (self.free, usize::from(self.free) + count);
        if height > MAX_REGISTERS {
            return Err(self.exceed("function or expression needs too many registers"));
        }
        self.free = height as u8;
        self.registers = self.registers.max(self.free);
        Ok(first)
    }

    /// Counts a step and a level, which the caller gives back.
    #[inline]
    fn descend(&mut self) -> Result {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(self.too_deep()) } else { self.step() }
    }

    #[cold]
    fn too_deep(&mut self) -> Stop {
        self.exceed(&format!("too many nested operations (limit is {MAX_DEPTH})"))
    }

    #[cold]
    fn exceed(&mut self, problem: &str) -> Stop {
        let statement = self.statement.map(|id| self.tree.statements[id]);
        let (line, offset) = statement.map_or((self.line, 0), |at| (at.line, at.offset as usize));
        self.excess = Some(Excess { problem: problem.to_owned(), line, offset });
        Stop
    }

    #[inline]
    fn step(&mut self) -> Result {
        self.steps_left -= 1;
        if self.steps_left == 0 { self.report() } else { Ok(()) }
    }

    #[cold]
    fn report(&mut self) -> Result {
        self.steps_left = STEP_STRIDE;
        let lists = 12 * self.marks.len() + 4 * (self.jumps.len() + self.spine.len());
        self.watch.report(Part::Output, self.output.held() + self.code.held() + lists)
    }
}
