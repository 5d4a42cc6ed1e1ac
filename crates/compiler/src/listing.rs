//! A program as text, for people who work on the engine.

use std::fmt::{self, Display, Formatter};

use crate::instruction::{Instruction, Literal, OPEN, Op};
use crate::program::{Function, Program};

/// Lists every function, one instruction a line: its index, source line, live count, operation, `a b c`, the
/// other operands, and the names that error messages would use.
impl Display for Program {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (index, function) in self.functions().iter().enumerate() {
            let Function { first_line, last_line, parameters, registers, .. } = function;
            let more = if function.is_vararg { " and ..." } else { "" };
            write!(out, "function {index}, lines {first_line}-{last_line}: ")?;
            writeln!(out, "{parameters} parameters{more}, {registers} registers")?;
            for (slot, capture) in function.captures.iter().enumerate() {
                let cell = if capture.is_cell { ", a cell" } else { "" };
                writeln!(out, "  U[{slot}] {} from {:?}{cell}", self.quoted(capture.name), capture.source)?;
            }
            self.list_code(function, out)?;
        }
        Ok(())
    }
}

impl Program {
    fn list_code(&self, function: &Function, out: &mut Formatter) -> fmt::Result {
        let count = |n: u8| if n == OPEN { "*".to_owned() } else { n.to_string() };
        let mut names = function.operands.iter().peekable();
        for (at, &instruction) in function.code.iter().enumerate() {
            let Instruction { op, a, b, c, .. } = instruction;
            let (line, live, op) = (function.lines[at], count(function.live[at]), format!("{op:?}"));
            let (b, c, details) = (count(b), count(c), self.details(at, instruction));
            let text =
                format!("{at:6}  line {line:<4} live {live:<3} {op:<14} {a:3} {b:>3} {c:>3}  {details}");
            out.write_str(text.trim_end())?;
            while let Some(name) = names.next_if(|name| name.instruction as usize == at) {
                write!(out, "  ; {}: {} {}", name.position, name.kind.word(), self.quoted(name.name))?;
            }
            writeln!(out)?;
        }
        Ok(())
    }

    /// What `x` and `y` mean.
    fn details(&self, at: usize, instruction: Instruction) -> String {
        use Op::*;
        let Instruction { op, b, c, x, y, .. } = instruction;
        let steps = instruction.cost().steps;
        let target = at as i64 + 1 + i64::from(x as i32);
        match op {
            Load | SetIndexK | AddK | SubK | MulK | DivK | ModK | FloorDivK | PowK | AndK | OrK | XorK
            | ShlK | ShrK | KAdd | KSub | KMul | KDiv => literal(c, instruction.constant_bits()),
            LoadString | GetField | GetUpField | Method | SetField | SetUpField => self.quoted(y),
            SetFieldK => format!("{} = {}", self.quoted(y), literal(b, i64::from(x as i32 >> 16) as u64)),
            GetItem | SetItem => format!("[{}]", y as i32),
            Closure => format!("function {x}"),
            NewTable => format!("{x} items, {y} entries"),
            NewRecord => {
                let fields = self.record(y).iter().map(|field| {
                    format!(", {} = {}", self.quoted(field.name), literal(field.kind as u8, field.bits))
                });
                format!("{x} items{}", fields.collect::<String>())
            }
            InitField => format!("field {x}"),
            SetList => format!("after {y}"),
            Jump | JumpIf | MoveJumpIf | JumpIfEq | JumpIfLt | JumpIfLe | ForPrepare | IterPrepare
            | IterLoop => {
                format!("to {target}")
            }
            JumpIfIs => format!("{}, to {target}", literal(b, 0)),
            JumpIfEqI | JumpIfLtI | JumpIfLeI | JumpIfGtI | JumpIfGeI => format!("{}, to {target}", y as i32),
            JumpIfEqString => format!("{}, to {target}", self.quoted(y)),
            Loop | ForLoop | IterNext => format!("to {target}, cost {steps}"),
            Call => format!("R[{}] into {}, cost {steps}", x >> 8, x as u8),
            CallUp => format!("U[{}] into {}, cost {steps}", x >> 8, x as u8),
            Charge | TailCall | Return0 | Return1 | Return => format!("cost {steps}"),
            _ => String::new(),
        }
    }

    fn quoted(&self, index: u32) -> String {
        const SHOWN: usize = 60;
        match self.string(index).split_at_checked(SHOWN) {
            Some((start, [_, ..])) => format!("\"{}\"...", start.escape_ascii()),
            _ => format!("\"{}\"", self.string(index).escape_ascii()),
        }
    }
}

fn literal(kind: u8, bits: u64) -> String {
    match kind {
        _ if kind == Literal::Integer as u8 => (bits as i64).to_string(),
        _ if kind == Literal::Float as u8 => format!("{:?}", f64::from_bits(bits)),
        _ if kind == Literal::True as u8 => "true".to_owned(),
        _ if kind == Literal::False as u8 => "false".to_owned(),
        _ => "nil".to_owned(),
    }
}
