//! The dispatch loop.
//!
//! It holds the heap's bytes and the running function's registers as plain slices, and does the common case of each
//! instruction on those alone. For anything else it leaves the inner loop, calls a method of the machine, and then
//! borrows them afresh. That keeps its state in machine registers.

#![expect(non_upper_case_globals, reason = "opcodes are matched by their names")]

use moonpen_compiler::opcode::*;
use moonpen_compiler::{CaptureSource, Literal, OPEN, Operator};

use super::comparison::Relation;
use super::intrinsics::Intrinsic;
use super::lookups::{class_of, field_to_read, field_to_write, is_writable, place_to_read, place_to_write};
use super::loops::last_pass;
use super::thread::{Frame, Then, WINDOW};
use super::{Fault, Machine};
use crate::heap::{Event, Next, SMALL, Slot, Space, Table, Tag, Value, corrupt};

type Registers = [Value; WINDOW];

#[inline(always)]
fn window(stack: &mut [Value], base: u32) -> Option<&mut Registers> {
    stack.get_mut(base as usize..base as usize + WINDOW)?.first_chunk_mut()
}

/// The operator applied to two numbers, unless that is an error or is slow enough to be charged for.
#[inline(always)]
fn quick_arithmetic(operator: Operator, left: Value, right: Value) -> Option<Value> {
    let on_floats = |left, right| {
        let is_slow = operator == Operator::Mod || operator == Operator::Pow && right != 2.0;
        if is_slow { None } else { operator.on_floats(left, right).map(Value::from) }
    };
    if let Some(left) = left.as_integer() {
        match right.as_integer() {
            Some(right) if operator == Operator::Pow => on_floats(left as f64, right as f64),
            Some(right) => operator.on_integers(left, right).map(Value::from),
            None => on_floats(left as f64, right.as_float()?),
        }
    } else {
        let left = left.as_float()?;
        match right.as_float() {
            Some(right) => on_floats(left, right),
            None => on_floats(left, right.as_integer()? as f64),
        }
    }
}

/// Whether two values are equal, unless that takes more than a look at them.
#[inline(always)]
fn quick_equality(space: &Space, left: Value, right: Value) -> Option<bool> {
    if left.tag() != right.tag() {
        return (left.as_number().is_none() || right.as_number().is_none()).then_some(false);
    }
    match left.tag() {
        Tag::FLOAT => Some(left.as_float() == right.as_float()),
        _ if left.is(right) => Some(true),
        Tag::TABLE => [left, right]
            .iter()
            .all(|table| table.as_table().is_some_and(|table| table.ignores(space, Event::Eq)))
            .then_some(false),
        Tag::LONG | Tag::USERDATA => None,
        _ => Some(false),
    }
}

impl Machine {
    /// Runs Lua functions until a library function has to go on, or the driver's attention is needed.
    #[inline(never)]
    pub(super) fn interpret(&mut self) -> Result<(), Fault> {
        loop {
            let frame = self.thread.frame();
            if frame.has(Frame::NATIVE) || self.needs_attention() {
                return Ok(());
            }
            let (mut pc, mut base, mut closure) = (frame.pc(), frame.base, frame.closure());
            let mut space: &mut Space = &mut self.heap;
            let mut registers = window(&mut self.thread.stack, base).unwrap_or_else(|| corrupt());

            macro_rules! r {
                ($register:expr) => {
                    registers[usize::from($register)]
                };
                ($register:expr, +$offset:literal) => {
                    registers[usize::from($register.wrapping_add($offset))]
                };
            }

            let outcome = 'dispatch: loop {
                let at = pc;
                let i = at.fetch(space);
                pc = pc.next();

                /// Finishes the instruction outside the loop. The arguments are read while `i` is still there.
                macro_rules! slowly {
                    ($method:ident($($name:ident = $argument:expr),*)) => {{
                        $(let $name = $argument;)*
                        self.thread.frame_mut().pc = pc.word();
                        self.base = base as usize;
                        break 'dispatch self.$method($($name),*);
                    }};
                }
                macro_rules! pause_if {
                    ($condition:expr) => {
                        if $condition {
                            std::hint::cold_path();
                            self.thread.frame_mut().pc = pc.word();
                            return Ok(());
                        }
                    };
                }
                macro_rules! charge {
                    () => {
                        self.meter.charge(i.y() as usize)
                    };
                }
                macro_rules! jump_if {
                    ($holds:expr) => {{
                        let holds: bool = $holds;
                        if holds == (i.c() != 0) {
                            pc = pc.jump(i.x());
                            // Without this the jump becomes a conditional move, which stalls the next fetch.
                            std::hint::black_box(());
                        }
                    }};
                }
                macro_rules! allocated {
                    ($register:expr, $value:expr) => {{
                        r![$register] = $value.into();
                        pause_if!(self.heap.is_due());
                        space = &mut self.heap;
                    }};
                }
                macro_rules! arithmetic {
                    ($operator:ident, $left:expr, $right:expr) => {
                        match quick_arithmetic(Operator::$operator, $left, $right) {
                            Some(result) => r![i.a()] = result,
                            None => slowly!(arithmetic(instruction = at)),
                        }
                    };
                }
                macro_rules! order {
                    ($relation:ident, $holds:tt) => {{
                        let (left, right) = (r![i.a()], r![i.b()]);
                        if let (Some(left), Some(right)) = (left.as_integer(), right.as_integer()) {
                            jump_if!(left $holds right)
                        } else if let (Some(left), Some(right)) = (left.as_float(), right.as_float()) {
                            jump_if!(left $holds right)
                        } else {
                            slowly!(compare(relation = Relation::$relation, left = left, right = right, expected = i.c() != 0))
                        }
                    }};
                }
                macro_rules! order_with_immediate {
                    ($relation:ident, $holds:tt, $is_swapped:literal) => {{
                        let (value, limit) = (r![i.a()], i.immediate());
                        if let Some(value) = value.as_integer() {
                            jump_if!(value $holds limit)
                        } else if let Some(value) = value.as_float() {
                            jump_if!(value $holds limit as f64)
                        } else {
                            let limit = if i.b() == Literal::Float as u8 { Value::from(limit as f64) } else { limit.into() };
                            let (left, right) = if $is_swapped { (limit, value) } else { (value, limit) };
                            slowly!(compare(relation = Relation::$relation, left = left, right = right, expected = i.c() != 0))
                        }
                    }};
                }
                /// Loads `R[a]` from a place and goes on, if there is a place and it does not hold nil.
                macro_rules! load_if_there {
                    ($place:expr) => {
                        if let Some(value) = $place.map(|slot: Slot| slot.get(space))
                            && !value.is_nil()
                        {
                            r![i.a()] = value;
                            continue;
                        }
                    };
                }
                macro_rules! get_index {
                    ($object:expr, $key:expr) => {{
                        let (object, key): (Value, Value) = ($object, $key);
                        if let Some(table) = object.as_table() {
                            load_if_there!(key.as_integer().and_then(|index| table.item(space, index)));
                            if let Some(slot) = place_to_read(space, table, key) {
                                r![i.a()] = slot.get(space);
                                continue;
                            }
                        }
                        slowly!(get_for_instruction(destination = i.a(), object = object, key = key))
                    }};
                }
                macro_rules! get_field {
                    ($object:expr) => {{
                        let object: Value = $object;
                        if let Some(table) = object.as_table() {
                            load_if_there!(table.hinted(space, i.field()));
                        }
                        search_field!(object, object.as_table())
                    }};
                }
                macro_rules! search_field {
                    ($object:expr, $table:expr) => {{
                        let (destination, name) = (i.a(), i.field().name);
                        match $table.and_then(|table| field_to_read(space, table, at)) {
                            Some(slot) => r![destination] = slot.get(space),
                            None => slowly!(get_for_instruction(
                                destination = destination,
                                object = $object,
                                key = name.into()
                            )),
                        }
                    }};
                }
                macro_rules! set_index {
                    ($object:expr, $key:expr, $value:expr) => {{
                        let (object, key, value): (Value, Value, Value) = ($object, $key, $value);
                        if let Some(table) = object.as_table() {
                            if let Some(slot) = key.as_integer().and_then(|index| table.item(space, index))
                                && (table.metatable(space).is_none() || is_writable(space, table, slot))
                            {
                                slot.set(space, value);
                                continue;
                            }
                            if let Some(slot) = place_to_write(space, table, key, value.is_nil()) {
                                slot.set(space, value);
                                continue;
                            }
                        }
                        slowly!(set_for_instruction(object = object, key = key, value = value))
                    }};
                }
                macro_rules! set_field {
                    ($object:expr, $value:expr) => {{
                        let (object, value, field): (Value, Value, _) = ($object, $value, i.field());
                        if let Some(table) = object.as_table() {
                            if let Some(slot) = table.hinted(space, field)
                                && is_writable(space, table, slot)
                            {
                                slot.set(space, value);
                                continue;
                            }
                            if let Some(slot) = field_to_write(space, table, at) {
                                slot.set(space, value);
                                continue;
                            }
                        }
                        slowly!(set_for_instruction(object = object, key = field.name.into(), value = value))
                    }};
                }
                macro_rules! call {
                    ($function:expr) => {{
                        let (function, count): (Value, _) = ($function, i.b());
                        let then = Then::Registers { destination: i.destination(), count: i.c() };
                        let callee_base = base + u32::from(i.a()) + 1;
                        r![i.a()] = function;
                        charge!();
                        let frames = &mut self.thread.frames;
                        if let Some(callee) = function.as_closure()
                            && let Some(parameters) = callee.fixed_arity(space)
                            && count != OPEN
                            && frames.len() < frames.capacity()
                            && let Some(caller) = frames.last_mut()
                            && let Some(callee_registers) = window(&mut self.thread.stack, callee_base)
                        {
                            caller.pc = pc.word();
                            (pc, base, closure, registers) =
                                (callee.entry(space), callee_base, callee, callee_registers);
                            frames.push(Frame {
                                pc: pc.word(),
                                base,
                                function: closure.word(),
                                then,
                                flags: 0,
                            });
                            if count < parameters {
                                registers[count.into()..parameters.into()].fill(Value::NIL);
                            }
                            pause_if!(self.meter.is_spent());
                        } else {
                            slowly!(call_from_lua(
                                slot = callee_base as usize - 1,
                                count = count,
                                then = then
                            ))
                        }
                    }};
                }
                macro_rules! return_one {
                    ($result:expr, $first:expr, $count:expr) => {{
                        charge!();
                        let result: Value = $result;
                        if let [
                            ..,
                            caller,
                            Frame { then: Then::Registers { destination, count: 0 | 1 }, .. },
                        ] = self.thread.frames[..]
                        {
                            self.thread.frames.pop();
                            (pc, base, closure) = (caller.pc(), caller.base, caller.closure());
                            registers = window(&mut self.thread.stack, base).unwrap_or_else(|| corrupt());
                            r![destination] = result;
                            pause_if!(self.meter.is_spent());
                        } else {
                            slowly!(return_from_lua(first = $first, count = $count))
                        }
                    }};
                }
                macro_rules! pass {
                    ($key:expr, $value:expr) => {{
                        let a = i.a();
                        (r![a, +4], r![a, +5]) = ($key, $value);
                        for extra in 2..i.c() {
                            r![a.wrapping_add(extra), +4] = Value::NIL;
                        }
                        pc = pc.jump(i.x());
                        pause_if!(self.meter.is_spent());
                        continue;
                    }};
                }

                match i.opcode() {
                    Move => r![i.a()] = r![i.b()],
                    Load => r![i.a()] = i.constant(),
                    LoadString => r![i.a()] = i.string(),
                    LoadNil => {
                        for offset in 0..i.b() {
                            r![i.a().wrapping_add(offset)] = Value::NIL;
                        }
                    }

                    GetUp => r![i.a()] = closure.capture(i.b()).get(space),
                    NewCell => {
                        let (destination, value) = (i.a(), r![i.b()]);
                        allocated!(destination, self.heap.cell(value))
                    }
                    GetCell => r![i.a()] = r![i.b()].cell().slot().get(space),
                    SetCell => {
                        let (cell, value) = (r![i.a()], r![i.b()]);
                        cell.cell().slot().set(space, value)
                    }
                    GetUpCell => r![i.a()] = closure.capture(i.b()).get(space).cell().slot().get(space),
                    SetUpCell => {
                        let (cell, value) = (closure.capture(i.a()).get(space), r![i.b()]);
                        cell.cell().slot().set(space, value)
                    }
                    Closure => {
                        let (destination, Some(code)) = (i.a(), i.code()) else {
                            slowly!(link_for_instruction())
                        };
                        let new = self.heap.closure(code);
                        let captures = code.outline(&self.heap).captures;
                        for index in 0..captures {
                            let value = match code.capture_source(&self.heap, index) {
                                CaptureSource::Register(register) => r![register],
                                CaptureSource::Capture(capture) => closure.capture(capture).get(&self.heap),
                                CaptureSource::Itself => new.into(),
                            };
                            new.capture(index).set(&mut self.heap, value);
                        }
                        self.meter.charge(1 + usize::from(captures));
                        allocated!(destination, new)
                    }

                    GetIndex => get_index!(r![i.b()], r![i.c()]),
                    GetUpIndex => get_index!(closure.capture(i.b()).get(space), r![i.c()]),
                    GetItem => get_index!(r![i.b()], i.immediate().into()),
                    GetField => get_field!(r![i.b()]),
                    GetUpField => get_field!(closure.capture(i.b()).get(space)),
                    Method => {
                        let (object, field) = (r![i.b()], i.field());
                        r![i.a(), +1] = object;
                        let holder = match object.as_table() {
                            Some(table) if table.lacks(space, field) => table
                                .metatable(space)
                                .and_then(|metatable| class_of(space, metatable))
                                .or(Some(table)),
                            Some(table) => Some(table),
                            None => object
                                .as_string()
                                .and_then(|_| self.string_metatable.index_handler(space).as_table()),
                        };
                        let i = at.fetch(space);
                        if let Some(value) =
                            holder.and_then(|holder| holder.hinted(space, field)).map(|slot| slot.get(space))
                            && !value.is_nil()
                        {
                            r![i.a()] = value;
                            continue;
                        }
                        let destination = i.a();
                        match object.as_table().or(holder).and_then(|table| field_to_read(space, table, at)) {
                            Some(slot) => r![destination] = slot.get(space),
                            None => slowly!(get_for_instruction(
                                destination = destination,
                                object = object,
                                key = field.name.into()
                            )),
                        }
                    }
                    SetIndex => set_index!(r![i.a()], r![i.b()], r![i.c()]),
                    SetUpIndex => set_index!(closure.capture(i.a()).get(space), r![i.b()], r![i.c()]),
                    SetIndexK => set_index!(r![i.a()], r![i.b()], i.constant()),
                    SetItem => set_index!(r![i.a()], i.immediate().into(), r![i.b()]),
                    SetField => set_field!(r![i.a()], r![i.b()]),
                    SetUpField => set_field!(closure.capture(i.a()).get(space), r![i.b()]),
                    SetFieldK => set_field!(r![i.a()], i.small_constant()),

                    NewTable => {
                        let (destination, items, entries) = (i.a(), i.x() as usize, i.y() as usize);
                        if items | entries > 32 {
                            slowly!(new_large_table(instruction = at))
                        }
                        self.meter.charge(2);
                        allocated!(destination, self.heap.table(items, entries))
                    }
                    NewRecord => {
                        let (destination, items, template) = (i.a(), i.x() as usize, i.template());
                        if items > 32 {
                            slowly!(new_large_table(instruction = at))
                        }
                        self.meter.charge(3);
                        allocated!(destination, self.heap.record(template, items))
                    }
                    InitField => {
                        let (table, value) = (r![i.a()].as_table().unwrap_or_else(|| corrupt()), r![i.b()]);
                        table.record_field(space, i.x()).set(space, value)
                    }
                    SetList => {
                        let table = r![i.a()].as_table().unwrap_or_else(|| corrupt());
                        let (first, count, before) = (usize::from(i.b()), usize::from(i.c()), i.y() as usize);
                        if i.c() != OPEN && before + count <= table.size(space) {
                            table.set_items_from(space, before, &registers[first..first + count]);
                        } else {
                            let first = base as usize + first;
                            let count = if i.c() == OPEN { self.thread.top - first } else { count };
                            slowly!(set_list(table = table, before = before, first = first, count = count))
                        }
                    }

                    Add => arithmetic!(Add, r![i.b()], r![i.c()]),
                    Sub => arithmetic!(Sub, r![i.b()], r![i.c()]),
                    Mul => arithmetic!(Mul, r![i.b()], r![i.c()]),
                    Div => arithmetic!(Div, r![i.b()], r![i.c()]),
                    Mod => arithmetic!(Mod, r![i.b()], r![i.c()]),
                    FloorDiv => arithmetic!(FloorDiv, r![i.b()], r![i.c()]),
                    Pow => arithmetic!(Pow, r![i.b()], r![i.c()]),
                    And => arithmetic!(And, r![i.b()], r![i.c()]),
                    Or => arithmetic!(Or, r![i.b()], r![i.c()]),
                    Xor => arithmetic!(Xor, r![i.b()], r![i.c()]),
                    Shl => arithmetic!(Shl, r![i.b()], r![i.c()]),
                    Shr => arithmetic!(Shr, r![i.b()], r![i.c()]),
                    AddK => arithmetic!(Add, r![i.b()], i.constant()),
                    SubK => arithmetic!(Sub, r![i.b()], i.constant()),
                    MulK => arithmetic!(Mul, r![i.b()], i.constant()),
                    DivK => arithmetic!(Div, r![i.b()], i.constant()),
                    ModK => arithmetic!(Mod, r![i.b()], i.constant()),
                    FloorDivK => arithmetic!(FloorDiv, r![i.b()], i.constant()),
                    PowK => arithmetic!(Pow, r![i.b()], i.constant()),
                    AndK => arithmetic!(And, r![i.b()], i.constant()),
                    OrK => arithmetic!(Or, r![i.b()], i.constant()),
                    XorK => arithmetic!(Xor, r![i.b()], i.constant()),
                    ShlK => arithmetic!(Shl, r![i.b()], i.constant()),
                    ShrK => arithmetic!(Shr, r![i.b()], i.constant()),
                    KAdd => arithmetic!(Add, i.constant(), r![i.b()]),
                    KSub => arithmetic!(Sub, i.constant(), r![i.b()]),
                    KMul => arithmetic!(Mul, i.constant(), r![i.b()]),
                    KDiv => arithmetic!(Div, i.constant(), r![i.b()]),
                    Negate => arithmetic!(Negate, r![i.b()], r![i.b()]),
                    Complement => arithmetic!(Complement, r![i.b()], r![i.b()]),
                    Not => r![i.a()] = (!r![i.b()].is_true()).into(),
                    Length => {
                        let (destination, value) = (i.a(), r![i.b()]);
                        let length = match value.as_table() {
                            Some(table) if table.ignores(space, Event::Len) => table.quick_length(space),
                            _ => value.as_string().map(|string| string.len(space) as i64),
                        };
                        match length {
                            Some(length) => r![destination] = length.into(),
                            None => slowly!(length_for_instruction(destination = destination, value = value)),
                        }
                    }
                    Concat => slowly!(concat(destination = i.a(), first = i.b(), count = i.c())),

                    Jump => pc = pc.jump(i.x()),
                    JumpIf => jump_if!(r![i.a()].is_true()),
                    MoveJumpIf => {
                        let value = r![i.b()];
                        if value.is_true() == (i.c() != 0) {
                            r![i.a()] = value;
                            pc = pc.jump(i.x());
                        }
                    }
                    JumpIfIs => jump_if!(r![i.a()].tag() == Value::literal(i.b(), 0).tag()),
                    JumpIfEq => {
                        let (left, right) = (r![i.a()], r![i.b()]);
                        match quick_equality(space, left, right) {
                            Some(equal) => jump_if!(equal),
                            None => slowly!(compare(
                                relation = Relation::Equal,
                                left = left,
                                right = right,
                                expected = i.c() != 0
                            )),
                        }
                    }
                    JumpIfEqI => match r![i.a()].as_integer() {
                        Some(integer) => jump_if!(integer == i.immediate()),
                        None => jump_if!(r![i.a()].as_float() == Some(i.immediate() as f64)),
                    },
                    JumpIfEqString => jump_if!(r![i.a()].is(i.field().name.into())),
                    JumpIfLt => order!(Less, <),
                    JumpIfLe => order!(LessOrEqual, <=),
                    JumpIfLtI => order_with_immediate!(Less, <, false),
                    JumpIfLeI => order_with_immediate!(LessOrEqual, <=, false),
                    JumpIfGtI => order_with_immediate!(Less, >, true),
                    JumpIfGeI => order_with_immediate!(LessOrEqual, >=, true),

                    Loop => {
                        charge!();
                        pc = pc.jump(i.x());
                        pause_if!(self.meter.is_spent());
                    }
                    Charge => {
                        charge!();
                        pause_if!(self.meter.is_spent());
                    }
                    ForPrepare => {
                        let a = i.a();
                        match (r![a].as_integer(), r![a, +1].as_integer(), r![a, +2].as_integer()) {
                            (Some(start), Some(limit), Some(step)) if step != 0 => {
                                match last_pass(start, limit, step) {
                                    Some(last) => r![a, +1] = last.into(),
                                    None => pc = pc.jump(i.x()),
                                }
                            }
                            _ => slowly!(prepare_for(register = a)),
                        }
                    }
                    ForLoop => {
                        charge!();
                        let a = i.a();
                        let (counter, last, step) = (r![a], r![a, +1].bits(), r![a, +2].bits());
                        if let Some(counter) = counter.as_integer() {
                            if counter != last as i64 {
                                r![a] = counter.wrapping_add(step as i64).into();
                                pc = pc.jump(i.x());
                            }
                        } else {
                            let (limit, step) = (f64::from_bits(last), f64::from_bits(step));
                            let next = f64::from_bits(counter.bits()) + step;
                            if if step > 0.0 { next <= limit } else { limit <= next } {
                                r![a] = next.into();
                                pc = pc.jump(i.x());
                            }
                        }
                        pause_if!(self.meter.is_spent());
                    }
                    IterPrepare => {
                        let a = i.a();
                        if r![a, +3].is_true() {
                            slowly!(prepare_closing_for(register = a))
                        }
                        if r![a].is(Intrinsic::Next.into())
                            && r![a, +1].as_table().is_some()
                            && r![a, +2].is_nil()
                        {
                            r![a, +3] = Value::cursor(0);
                        }
                        pc = pc.jump(i.x());
                    }
                    IterNext => {
                        charge!();
                        let a = i.a();
                        if let Some(table) = r![a, +1].as_table() {
                            if r![a, +3].tag() == Tag::CURSOR {
                                match table.next(space, r![a, +3].bits() as u32) {
                                    Next::Pair(key, value, position) => {
                                        r![a, +3] = Value::cursor(position);
                                        pass!(key, value)
                                    }
                                    Next::Gap(position) => {
                                        r![a, +3] = Value::cursor(position);
                                        self.meter.charge(Table::GAP as usize / 2);
                                        pc = at;
                                    }
                                    Next::End => pc = pc.next(),
                                }
                                pause_if!(self.meter.is_spent());
                                continue;
                            }
                            if r![a].is(Intrinsic::IpairsStep.into())
                                && let Some(index) = r![a, +2].as_integer().map(|index| index.wrapping_add(1))
                            {
                                let item = table.item(space, index).filter(|slot| !slot.get(space).is_nil());
                                if let Some(value) = item
                                    .or_else(|| place_to_read(space, table, index.into()))
                                    .map(|slot| slot.get(space))
                                {
                                    if !value.is_nil() {
                                        r![a, +2] = index.into();
                                        pass!(index.into(), value)
                                    }
                                    pc = pc.next();
                                    pause_if!(self.meter.is_spent());
                                    continue;
                                }
                            }
                        }
                        slowly!(call_iterator(register = a, count = i.c()))
                    }
                    IterLoop => {
                        let control = r![i.a(), +4];
                        if !control.is_nil() {
                            r![i.a(), +2] = control;
                            pc = pc.jump(i.x());
                        }
                    }
                    MarkClose => slowly!(mark_to_close(register = i.a())),
                    Close => {
                        if self.thread.marked.last().is_some_and(|&slot| slot >= base + u32::from(i.a())) {
                            slowly!(close_from(register = i.a()))
                        }
                    }

                    Call => call!(r![i.callee()]),
                    CallUp => call!(closure.capture(i.callee()).get(space)),
                    TailCall => {
                        charge!();
                        let (a, count) = (i.a(), i.b());
                        if let Some(callee) = r![a].as_closure()
                            && let Some(parameters) = callee.fixed_arity(space)
                            && count != OPEN
                            && let Some(frame) =
                                self.thread.frames.last_mut().filter(|frame| !frame.has(Frame::VARARG))
                        {
                            for index in 0..parameters {
                                r![index] =
                                    if index < count { r![a.wrapping_add(index), +1] } else { Value::NIL };
                            }
                            (pc, closure) = (callee.entry(space), callee);
                            (frame.function, frame.flags) = (closure.word(), Frame::TAIL);
                            self.meter.charge(usize::from(parameters) / 4);
                            pause_if!(self.meter.is_spent());
                        } else {
                            slowly!(tail_call(register = a, count = count))
                        }
                    }
                    Return0 => return_one!(Value::NIL, 0, 0),
                    Return1 => return_one!(r![i.a()], i.a(), 1),
                    Return => {
                        charge!();
                        slowly!(return_from_lua(first = i.a(), count = i.b()))
                    }
                    Vararg => slowly!(vararg(register = i.a(), wanted = i.c())),

                    // Naming the last byte makes the jump table cover them all, which spares a range check.
                    u8::MAX => return Err(Fault::Stopped),
                    _ => corrupt(),
                }
            };
            if let Err(fault) = outcome {
                let frame = self.thread.frame_mut();
                if fault == Fault::Suspended && !frame.has(Frame::NATIVE) {
                    frame.pc = frame.pc().previous().word();
                }
                return Err(fault);
            }
        }
    }

    #[inline(never)]
    fn return_from_lua(&mut self, register: u8, count: u8) -> Result<(), Fault> {
        let first = self.base + usize::from(register);
        self.return_values(first, if count == OPEN { self.thread.top - first } else { count.into() });
        Ok(())
    }

    #[cold]
    fn prepare_closing_for(&mut self, register: u8) -> Result<(), Fault> {
        self.mark_to_close(register + 3)?;
        self.branch(true);
        Ok(())
    }

    #[cold]
    fn new_large_table(&mut self, at: crate::heap::Pc) -> Result<(), Fault> {
        let i = at.fetch(&self.heap);
        let (destination, items, entries, template) = (i.a(), i.x() as usize, i.y() as usize, i.template());
        let table = if i.opcode() == NewTable {
            self.new_table(items, entries)?
        } else {
            self.reserve(Table::footprint(items, 0) + SMALL)?;
            self.charge(items / 4);
            self.heap.record(template, items)
        };
        self.set_register(destination, table.into())
    }
}
