//! Checks a program against what the instruction set promises the interpreter, by following every path.

use moonpen_compiler::{
    CaptureSource, Cost, Function, Instruction, MAX_COST, OPEN, Op, Program, SHORT_STRING,
};

type Verdict = Result<(), String>;

macro_rules! require {
    ($condition:expr) => {
        if !$condition {
            return Err(format!("not so: {}", stringify!($condition)));
        }
    };
}

pub fn check(program: &Program) -> Verdict {
    program.functions().iter().enumerate().try_for_each(|(index, function)| {
        check_function(program, function).map_err(|breach| format!("function {index}, {breach}"))
    })
}

/// A set of registers.
#[derive(Clone, Copy, Default, PartialEq)]
struct Set([u128; 2]);

impl Set {
    fn below(end: usize) -> Self {
        let ones = |count: usize| 1u128.checked_shl(count as u32).unwrap_or(0).wrapping_sub(1);
        Self([ones(end), ones(end.saturating_sub(128))])
    }

    fn run(first: u8, count: u8) -> Self {
        Self::below(usize::from(first) + usize::from(count)).without(Self::below(first.into()))
    }

    fn of(registers: &[u8]) -> Self {
        registers.iter().fold(Self::default(), |set, &register| set.with(Self::run(register, 1)))
    }

    fn with(self, other: Self) -> Self {
        Self([self.0[0] | other.0[0], self.0[1] | other.0[1]])
    }

    fn without(self, other: Self) -> Self {
        Self([self.0[0] & !other.0[0], self.0[1] & !other.0[1]])
    }

    fn within(self, other: Self) -> Self {
        self.without(self.without(other))
    }

    fn is_in(self, other: Self) -> bool {
        self.within(other) == self
    }
}

/// What holds on every path to an instruction.
#[derive(Clone, Copy, Default, PartialEq)]
struct State {
    /// Written, and never since outside the live count or under a call.
    valid: Set,
    cells: Set,
    marked: Set,
    /// Where the waiting open list starts.
    open: Option<u8>,
    cost: Cost,
}

fn check_function(program: &Program, function: &Function) -> Verdict {
    let length = function.code.len();
    require!(function.lines.len() == length && function.live.len() == length);
    require!(function.registers < OPEN && function.parameters <= function.registers);
    require!(function.operands.is_sorted_by_key(|name| (name.instruction, name.position)));
    require!(function.operands.iter().all(|name| (name.instruction as usize) < length));

    let mut states = vec![None; length];
    states[0] = Some(State { valid: Set::below(function.parameters.into()), ..State::default() });
    let mut waiting = std::collections::BTreeSet::from([0]);
    while let Some(at) = waiting.pop_first() {
        let state = states[at].unwrap_or_default();
        let ways =
            step(program, function, at, state).map_err(|breach| format!("instruction {at}: {breach}"))?;
        for (to, new) in ways.into_iter().flatten() {
            if merge(&mut states, to, new).map_err(|breach| format!("from {at} to {to}: {breach}"))? {
                waiting.insert(to);
            }
        }
    }
    Ok(())
}

/// Adds a path to an instruction, and tells whether that changed what is known there.
fn merge(states: &mut [Option<State>], to: usize, new: State) -> Result<bool, String> {
    require!(to < states.len());
    let old = states[to].unwrap_or(new);
    require!(old.marked == new.marked && old.open == new.open);
    let (valid, cells) = (old.valid.within(new.valid), old.cells.within(new.cells));
    let merged = Some(State { valid, cells, cost: old.cost.max(new.cost), ..old });
    Ok(std::mem::replace(&mut states[to], merged) != merged)
}

/// The registers that an instruction reads as values, and those that it writes.
fn effects(Instruction { op, a, b, c, x, .. }: Instruction, open: Option<u8>) -> (Set, Set) {
    use Op::*;
    let list =
        |first: u8, count| Set::run(first, if count == OPEN { open.unwrap_or(first) - first } else { count });
    let fixed = |first, count| Set::run(first, if count == OPEN { 0 } else { count });
    let none = Set::default();
    match op {
        Load | LoadString | GetUp | GetUpCell | GetCell | Closure | GetUpField | NewTable | NewRecord => {
            (none, Set::of(&[a]))
        }
        LoadNil => (none, Set::run(a, b)),
        Vararg => (none, fixed(a, c)),
        Move | NewCell | GetItem | GetField | AddK | SubK | MulK | DivK | ModK | FloorDivK | PowK | AndK
        | OrK | XorK | ShlK | ShrK | KAdd | KSub | KMul | KDiv | Negate | Complement | Not | Length => {
            (Set::of(&[b]), Set::of(&[a]))
        }
        GetIndex | Add | Sub | Mul | Div | Mod | FloorDiv | Pow | And | Or | Xor | Shl | Shr => {
            (Set::of(&[b, c]), Set::of(&[a]))
        }
        GetUpIndex => (Set::of(&[c]), Set::of(&[a])),
        Method => (Set::of(&[b]), Set::run(a, 2)),
        Concat => (Set::run(b, c), Set::of(&[a])),
        SetCell | SetUpCell | SetUpField | MoveJumpIf => (Set::of(&[b]), none),
        SetIndex => (Set::of(&[a, b, c]), none),
        SetUpIndex => (Set::of(&[b, c]), none),
        SetIndexK | SetItem | SetField | InitField | JumpIfEq | JumpIfLt | JumpIfLe => {
            (Set::of(&[a, b]), none)
        }
        SetFieldK | JumpIf | JumpIfIs | JumpIfEqI | JumpIfEqString | JumpIfLtI | JumpIfLeI | JumpIfGtI
        | JumpIfGeI | MarkClose | Return1 => (Set::of(&[a]), none),
        SetList => (Set::of(&[a]).with(list(b, c)), none),
        ForPrepare | ForLoop => (Set::run(a, 3), none),
        IterPrepare => (Set::run(a, 4), none),
        IterNext => (Set::run(a, 4), Set::run(a + 4, c)),
        IterLoop => (Set::run(a, 5), none),
        Call => (Set::of(&[(x >> 8) as u8]).with(list(a + 1, b)), fixed(x as u8, c)),
        CallUp => (list(a + 1, b), fixed(x as u8, c)),
        TailCall => (Set::of(&[a]).with(list(a + 1, b)), none),
        Return => (list(a, b), none),
        Jump | Loop | Charge | Close | Return0 => (none, none),
    }
}

/// Checks one instruction, and gives the places where control may go next.
fn step(program: &Program, function: &Function, at: usize, mut state: State) -> Result<Ways, String> {
    use Op::*;
    let instruction @ Instruction { op, a, b, c, x, .. } = function.code[at];
    let live = function.live[at];
    let takes_open = matches!((op, b, c), (Call | CallUp | TailCall | Return, OPEN, _) | (SetList, _, OPEN));
    require!(state.open.is_some() == (live == OPEN));
    require!(takes_open == state.open.is_some() || matches!(op, Close | Charge));
    state.valid = state.valid.within(Set::below(state.open.unwrap_or(live).into()));

    let (reads, writes) = effects(instruction, state.open);
    require!(reads.is_in(state.valid.without(state.cells)) && state.marked.is_in(state.valid));
    require!(reads.with(writes).is_in(Set::below(function.registers.into())));
    require!(writes.within(state.marked) == Set::default());
    check_references(program, function, at, state)?;

    state.cost.reads += u16::from(op.reads());
    state.cost.steps += match op {
        LoadNil => u16::from(b).div_ceil(4),
        IterNext => 2,
        IterLoop => 0,
        _ => 1,
    };
    if op.charges() {
        let Cost { steps, reads } = instruction.cost();
        require!(
            (state.cost.steps..=MAX_COST).contains(&steps) && (state.cost.reads..=steps).contains(&reads)
        );
        state.cost = Cost::default();
    }
    state.open = state.open.filter(|_| !takes_open);
    match op {
        Call | CallUp | TailCall | Vararg => {
            require!(op == Vararg || x as u8 == a || c == 1 || op == TailCall);
            if op != Vararg {
                state.valid = state.valid.within(Set::below(a.into()));
            }
            state.open = (c == OPEN || op == TailCall).then_some(a);
        }
        Concat => state.valid = state.valid.without(reads),
        MarkClose => state.marked = state.marked.with(reads),
        IterPrepare => state.marked = state.marked.with(Set::of(&[a + 3])),
        Close => {
            require!(Set::of(&[a]).is_in(state.marked));
            state.marked = state.marked.within(Set::below(a.into()));
        }
        _ => {}
    }
    require!(!matches!(op, TailCall | Return0 | Return1 | Return) || state.marked == Set::default());
    state.valid = state.valid.with(writes);
    state.cells = if op == NewCell { state.cells.with(writes) } else { state.cells.without(writes) };

    require!(op == IterNext || matches!(op, Loop | ForLoop | IterLoop) == ((x as i32) < 0) || !jumps(op));
    let mut taken = state;
    if op == MoveJumpIf {
        require!(a < function.registers);
        (taken.valid, taken.cells) = (state.valid.with(Set::of(&[a])), state.cells.without(Set::of(&[a])));
    }
    let falls_through = !matches!(op, Jump | Loop | IterPrepare | Return0 | Return1 | Return);
    Ok([falls_through.then_some((at + 1, state)), jumps(op).then(|| (target(at, x), taken))])
}

type Ways = [Option<(usize, State)>; 2];

fn jumps(op: Op) -> bool {
    (Op::Jump as u8..=Op::IterLoop as u8).contains(&(op as u8)) && !matches!(op, Op::Charge | Op::IterNext)
}

fn target(at: usize, x: u32) -> usize {
    (at as u32 + 1).wrapping_add(x) as usize
}

/// Checks what an instruction names besides plain registers: strings, captures, cells and its neighbours.
fn check_references(program: &Program, function: &Function, at: usize, state: State) -> Verdict {
    use Op::*;
    let Instruction { op, a, b, c, x, y } = function.code[at];
    let up_is_cell = |slot: u8| function.captures.get(usize::from(slot)).map(|capture| capture.is_cell);
    let is_cell =
        |register| Set::of(&[register]).is_in(state.valid).then(|| Set::of(&[register]).is_in(state.cells));
    if matches!(op, GetField | GetUpField | Method | SetField | SetUpField | SetFieldK | JumpIfEqString) {
        require!(program.string(y).len() <= SHORT_STRING);
    }
    match op {
        GetUp | GetUpIndex | GetUpField => require!(up_is_cell(b) == Some(false)),
        SetUpIndex | SetUpField => require!(up_is_cell(a) == Some(false)),
        CallUp => require!(up_is_cell((x >> 8) as u8) == Some(false)),
        GetUpCell => require!(up_is_cell(b) == Some(true)),
        SetUpCell => require!(up_is_cell(a) == Some(true)),
        GetCell => require!(is_cell(b) == Some(true)),
        SetCell => require!(is_cell(a) == Some(true)),
        Vararg => require!(function.is_vararg),
        Closure => {
            for capture in &program.functions()[x as usize].captures {
                let found = match capture.source {
                    CaptureSource::Register(register) => is_cell(register),
                    CaptureSource::Capture(slot) => up_is_cell(slot),
                    CaptureSource::Itself => Some(false),
                };
                require!(found == Some(capture.is_cell));
            }
        }
        IterPrepare => require!(function.code[target(at, x)].op == IterNext),
        IterNext => {
            let next = function.code[at + 1];
            require!(next.op == IterLoop && target(at, x) == target(at + 1, next.x));
            require!(a + 4 + c.max(3) <= function.registers && function.live[at + 1] >= a + 4 + c);
        }
        TailCall => {
            require!(function.code[at + 1] == Instruction { op: Return, a, b: OPEN, c: 0, x: 0, y: 1 })
        }
        _ => {}
    }
    Ok(())
}
