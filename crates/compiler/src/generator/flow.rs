//! Jumps and their targets.

use super::Generator;
use super::code::instruction;
use crate::instruction::{Cost, Instruction, Op};
use crate::watch::Result;

/// The longest uncharged path that may run into a loop, each of whose passes would pay for it again.
const MAX_COST_BEFORE_LOOP: u16 = 16;

/// A jump over more instructions than this may land on code that is in no cache.
const NEAR: u32 = 256;

/// A place to jump to, as an index of `Generator::marks`.
#[derive(Clone, Copy)]
pub(super) struct Target(pub u32);

#[derive(Clone, Copy)]
pub(super) enum Mark {
    Unused,
    /// Jumps lead here, and `cost` is that of the uncharged paths through them.
    Awaited {
        cost: Cost,
    },
    /// Forward jumps come to `position`, and backward ones to `head`, which may be past a `Charge`.
    Placed {
        position: u32,
        head: u32,
    },
}

/// The `x` of a jump at `from`.
pub(super) fn offset(from: u32, to: u32) -> u32 {
    to.wrapping_sub(from + 1)
}

impl Generator<'_, '_> {
    pub(super) fn target(&mut self) -> Target {
        self.marks.push(Mark::Unused);
        Target(self.marks.len() as u32 - 1)
    }

    /// Puts the target at the next instruction.
    pub(super) fn place(&mut self, target: Target) {
        let placed = Mark::Placed { position: self.here(), head: self.here() };
        if let Mark::Awaited { cost } = std::mem::replace(&mut self.marks[target.0 as usize], placed) {
            self.cost = if self.is_reachable { self.cost.max(cost) } else { cost };
            self.is_reachable = true;
        }
    }

    /// Gives the position for backward jumps to come to.
    pub(super) fn loop_head(&mut self) -> u32 {
        if self.cost.steps > MAX_COST_BEFORE_LOOP {
            self.charge();
        }
        self.here()
    }

    /// Emits an instruction that may jump forwards to `target`.
    pub(super) fn branch(&mut self, instruction: Instruction, target: Target) {
        if !self.is_reachable {
            return;
        }
        self.emit(instruction.with_x(target.0));
        self.jumps.push(self.here() - 1);
        let mark = &mut self.marks[target.0 as usize];
        let others = if let Mark::Awaited { cost } = *mark { cost } else { Cost::default() };
        *mark = Mark::Awaited { cost: self.cost.max(others) };
    }

    pub(super) fn jump(&mut self, target: Target) {
        self.branch(instruction(Op::Jump, 0, 0, 0), target);
        self.is_reachable = false;
    }

    pub(super) fn jump_back(&mut self, head: u32) {
        self.cost.reads += u16::from(self.here() - head > NEAR);
        self.leave(instruction(Op::Loop, 0, 0, 0).with_x(offset(self.here(), head)));
    }

    /// Turns targets into offsets and takes the short cuts. Going from the last jump to the first, whatever a
    /// jump lands on is already final.
    pub(super) fn link_jumps(&mut self) -> Result {
        while let Some(from) = self.jumps.pop() {
            self.step()?;
            let code = &mut self.code;
            let jump = code.instructions[from as usize];
            let Mark::Placed { position: mut to, .. } = self.marks[jump.x as usize] else {
                unreachable!("the parser lets no jump go without a target");
            };
            let mut landing = code.instructions[to as usize];
            if landing.op == Op::Jump && jump.op != Op::ForPrepare {
                to += 1 + landing.x;
                landing = code.instructions[to as usize];
            }
            let loop_head = (to + 1).wrapping_add(landing.x);
            code.instructions[from as usize] = match (jump.op, landing.op) {
                (Op::Jump, Op::Return0 | Op::Return1) => landing,
                (Op::Jump, Op::Loop) if loop_head <= from => landing.with_x(offset(from, loop_head)),
                _ => {
                    code.instructions[from as usize].x = offset(from, to);
                    continue;
                }
            };
            code.lines[from as usize] = code.lines[to as usize];
            code.live[from as usize] = code.live[to as usize];
        }
        Ok(())
    }
}
