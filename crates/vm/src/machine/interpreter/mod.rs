//! The dispatch loop.
//!
//! It holds the heap's bytes and the running function's registers as plain slices, and does the common case of each
//! instruction on those alone. For anything else it leaves the inner loop, calls a method of the machine, and then
//! borrows them afresh. That keeps its state in machine registers: there are just enough, so the frame's base and
//! closure stay in the machine.
//!
//! Each instruction is written once, as an arm of the macro `execute`, so that the pairs of
//! [`forms`](crate::heap::forms) can run two of them for one dispatch.

#![expect(unreachable_code, reason = "some instructions never fall through")]
#![expect(clippy::redundant_locals, reason = "`slowly` names every argument")]
#![expect(non_upper_case_globals, reason = "opcodes are matched by their names")]

mod lookups;
pub(super) mod quick;

use std::hint::cold_path;

use moonpen_compiler::opcode::*;
use moonpen_compiler::{Literal, OPEN, Operator};

use self::lookups::is_writable;
use super::comparison::Relation;
use super::intrinsics::Intrinsic;
use super::loops::last_pass;
use super::shortcut::MOST_RESULTS;
use super::thread::{Frame, Then, WINDOW};
use super::{Fault, Machine};
use crate::heap::forms::{FLOAT, INTEGER, form, with_forms};
use crate::heap::{Next, Space, Table, Tag, Value, block_mut, corrupt};
use crate::meter::toll;

/// Tables up to this size are made without asking for room.
const SMALL_TABLE: usize = 32;

/// Lists of values up to this length are moved within the loop.
const FEW: u8 = 16;

type Registers = [Value; WINDOW];

#[inline(always)]
fn window(stack: &mut [Value], base: u32) -> &mut Registers {
    block_mut(stack, base as usize)
}

impl Machine {
    /// Runs until the root task has to go on, or the driver's attention is needed.
    #[inline(never)]
    #[rustfmt::skip]
    pub(super) fn interpret(&mut self) -> Result<(), Fault> {
        let mut results = [Value::NIL; MOST_RESULTS];
        loop {
            let frame = self.thread.frame();
            if self.needs_attention() || frame.has(Frame::NATIVE) && frame.function == Intrinsic::Root as u32
            {
                return Ok(());
            }
            if frame.has(Frame::NATIVE) {
                self.run_native(frame, None)?;
                continue;
            }
            (self.base, self.closure) = (frame.base as usize, frame.closure());
            let mut pc = frame.pc();
            let mut space: &mut Space = &mut self.heap;
            let mut registers = window(&mut self.thread.stack, frame.base);

            let outcome = 'dispatch: loop {
                macro_rules! r {
                    ($register:expr) => {
                        registers[usize::from($register)]
                    };
                    ($register:expr, +$offset:literal) => {
                        registers[usize::from($register.wrapping_add($offset))]
                    };
                }
                macro_rules! up {
                    ($capture:expr) => {
                        self.closure.capture($capture).get(space)
                    };
                }
                /// Finishes the instruction outside the loop. The arguments are read before the heap is given back.
                macro_rules! slowly {
                    ($method:ident($($name:ident = $argument:expr),*)) => {{
                        cold_path();
                        $(let $name = $argument;)*
                        self.thread.frame_mut().pc = pc.next().word();
                        break 'dispatch self.$method($($name),*);
                    }};
                }
                /// Makes a call with none of the loop's state kept across it, which would tie that state to the few
                /// machine registers that calls preserve and push some of it into memory everywhere.
                macro_rules! aside {
                    ($call:expr) => {{
                        let mut kept = pc;
                        let kept = std::hint::black_box(&mut kept);
                        let result = $call;
                        pc = *kept;
                        space = &mut self.heap;
                        registers = window(&mut self.thread.stack, self.base as u32);
                        result
                    }};
                }
                macro_rules! go_to {
                    ($target:expr) => {{
                        pc = $target;
                        continue 'dispatch;
                    }};
                    ($target:expr, unless $must_pause:expr) => {{
                        pc = $target;
                        if $must_pause {
                            cold_path();
                            self.thread.frame_mut().pc = pc.word();
                            return Ok(());
                        }
                        continue 'dispatch;
                    }};
                }
                /// Goes on after an instruction that has charged fuel.
                macro_rules! go_on_at {
                    ($target:expr) => {
                        go_to!($target, unless self.meter.is_spent())
                    };
                }
                macro_rules! jump_if {
                    ($i:ident, $holds:expr) => {{
                        let holds: bool = $holds;
                        if holds == ($i.c() != 0) {
                            quick::keep_apart();
                            go_to!(pc.jump($i.x()))
                        }
                    }};
                }
                /// Runs an instruction that allocates, and so needs the whole heap.
                macro_rules! allocating {
                    ($make:expr) => {{
                        let must_pause = aside!({
                            $make;
                            self.heap.is_due() | self.meter.is_spent()
                        });
                        if must_pause {
                            cold_path();
                            self.thread.frame_mut().pc = pc.next().word();
                            return Ok(());
                        }
                    }};
                }
                macro_rules! arithmetic {
                    ($i:ident, $operator:ident, $left:expr, $right:expr) => {{
                        let (operator, left, right): (_, &Value, &Value) = (Operator::$operator, &$left, &$right);
                        // Each pair of types stores on a path of its own, which makes the result's tag a constant.
                        if let Some((left, right)) = quick::integers(left, right)
                            && let Some(result) = quick::on_integers(operator, left, right)
                        {
                            r![$i.a()] = result;
                            quick::keep_apart();
                        } else if let Some((left, right)) = quick::floats(left, right)
                            && let Some(result) = quick::on_floats(operator, left, right)
                        {
                            r![$i.a()] = result;
                            quick::keep_apart();
                        } else if let Some((left, right)) = quick::mixed(left, right)
                            && let Some(result) = quick::on_floats(operator, left, right)
                        {
                            r![$i.a()] = result;
                        } else {
                            slowly!(arithmetic(at = pc))
                        }
                    }};
                }
                macro_rules! order {
                    ($i:ident, $relation:ident, $holds:tt) => {{
                        let (left, right) = (&r![$i.a()], &r![$i.b()]);
                        if let Some((left, right)) = quick::integers(left, right) {
                            jump_if!($i, left $holds right)
                        } else if let Some((left, right)) = quick::floats(left, right) {
                            jump_if!($i, left $holds right)
                        } else if let Some((left, right)) = quick::untied_mixed(left, right) {
                            jump_if!($i, left $holds right)
                        } else if let (Some(left), Some(right)) = (left.as_string(), right.as_string())
                            && let Some(order) = quick::order_by_start(space, left, right)
                        {
                            self.meter.pay(toll(1, 1));
                            jump_if!($i, order.is_lt())
                        } else {
                            slowly!(compare(relation = Relation::$relation, left = *left, right = *right, expected = $i.c() != 0))
                        }
                    }};
                }
                macro_rules! order_with_immediate {
                    ($i:ident, $relation:ident, $holds:tt, $is_swapped:literal) => {{
                        let (value, limit) = (r![$i.a()], $i.immediate());
                        if let Some(value) = value.as_integer() {
                            jump_if!($i, value $holds limit)
                        } else if let Some(value) = value.as_float() {
                            jump_if!($i, value $holds limit as f64)
                        } else {
                            let limit = if $i.b() == Literal::Float as u8 { Value::from(limit as f64) } else { limit.into() };
                            let (left, right) = if $is_swapped { (limit, value) } else { (value, limit) };
                            slowly!(compare(relation = Relation::$relation, left = left, right = right, expected = $i.c() != 0))
                        }
                    }};
                }
                /// The call's number of arguments, unless they are an open list that reaches past the registers.
                macro_rules! argument_count {
                    ($i:ident) => {
                        match $i.b() {
                            OPEN => quick::open_count(self.thread.top - self.base, $i.a()),
                            count => Some(count),
                        }
                    };
                }
                /// Whether the arguments are as the closure takes them, or could be made so in place.
                macro_rules! arguments_fit {
                    ($i:ident, $callee:expr) => {
                        $callee.takes(space, $i.b()) || {
                            cold_path();
                            quick::pad_arguments(space, $callee, registers, $i.a(), argument_count!($i))
                        }
                    };
                }

                'library: {
                    /// Finishes an indexing instruction whose first guess was wrong.
                    macro_rules! search {
                        ($object:expr, |$table:ident| $attempt:expr) => {{
                            cold_path();
                            let Some($table) = $object.as_table() else { slowly!(index_instruction(at = pc)) };
                            if !aside!($attempt) {
                                slowly!(index_instruction(at = pc))
                            }
                            go_to!(pc.next())
                        }};
                    }
                    macro_rules! get_index {
                        ($i:ident, $object:expr, $key:expr) => {{
                            let (object, key): (Value, Value) = ($object, $key);
                            if let Some(table) = object.as_table()
                                && let Some(index) = key.as_integer()
                                && let Some(value) = quick::present(space, table.item(space, index))
                            {
                                r![$i.a()] = value;
                                quick::keep_apart();
                            } else {
                                self.meter.pay(lookups::READ_TOLL);
                                let destination = &mut r![$i.a()];
                                search!(object, |table| lookups::get_index(space, destination, table, key, &mut self.meter))
                            }
                        }};
                    }
                    /// `$holder` is the table in which the field is expected, and what getting to it costs.
                    macro_rules! get_field {
                        ($i:ident, $object:expr, $holder:expr) => {
                            if let Some((holder, cost)) = $holder
                                && let Some(value) = quick::present(space, holder.hinted(space, $i.field()))
                            {
                                self.meter.pay(cost);
                                r![$i.a()] = value;
                                quick::keep_apart();
                            } else {
                                search!($object, |table| lookups::get_field(space, registers, pc, table, &mut self.meter))
                            }
                        };
                    }
                    macro_rules! set_index {
                        ($i:ident, $object:expr, $key:expr, $value:expr) => {{
                            let (object, key): (Value, Value) = ($object, $key);
                            if let Some(table) = object.as_table()
                                && let Some(index) = key.as_integer()
                                && let Some(slot) = table.item(space, index)
                                && (table.metatable(space).is_none() || is_writable(space, table, slot))
                            {
                                let value = $value;
                                slot.set(space, value);
                                quick::keep_apart();
                            } else {
                                self.meter.pay(lookups::WRITE_TOLL);
                                let value = &$value;
                                search!(object, |table| lookups::set_index(space, table, key, value))
                            }
                        }};
                    }
                    macro_rules! set_field {
                        ($i:ident, $object:expr, $value:expr) => {{
                            let object: Value = $object;
                            if let Some(table) = object.as_table()
                                && let Some(slot) = table.hinted(space, $i.field())
                                && is_writable(space, table, slot)
                            {
                                let value = $value;
                                slot.set(space, value);
                                quick::keep_apart();
                            } else {
                                let value = $value;
                                search!(object, |table| lookups::set_field(space, pc, table, value))
                            }
                        }};
                    }
                    /// Enters a Lua function whose arguments are in place above register `$a`, if the stacks have room.
                    macro_rules! enter {
                        ($callee:expr, $a:expr, $count:expr, $destination:expr) => {{
                            let base = self.base as u32 + u32::from($a) + 1;
                            if base as usize + WINDOW <= self.thread.stack.len()
                                && self.thread.frames.len() < self.thread.frames.capacity()
                            {
                                let then = Then::Registers { count: $count, destination: $destination };
                                let entry = $callee.entry(space);
                                registers = window(&mut self.thread.stack, base);
                                self.thread.frames.push(Frame::new(0, base as usize, $callee.word(), then, 0));
                                if let [.., caller, _] = &mut self.thread.frames[..] {
                                    caller.pc = pc.next().word();
                                }
                                (self.base, self.closure) = (base as usize, $callee);
                                go_on_at!(entry)
                            }
                        }};
                    }
                    macro_rules! call {
                        ($i:ident, $function:expr) => {{
                            let function: Value = $function;
                            self.meter.pay($i.y() as usize);
                            r![$i.a()] = function;
                            let Some(callee) = function.as_closure() else { break 'library };
                            if arguments_fit!($i, callee) {
                                enter!(callee, $i.a(), $i.c(), $i.destination());
                            }
                            slowly!(call_instruction(at = pc))
                        }};
                    }
                    macro_rules! return_to {
                        ($caller:expr) => {
                            self.thread.frames.pop();
                            (self.base, self.closure) = ($caller.base as usize, $caller.closure());
                            registers = window(&mut self.thread.stack, $caller.base);
                        };
                    }
                    /// Returns no value or one, if the caller is a Lua function that can do with that.
                    macro_rules! return_few {
                        ($count:literal, $result:expr) => {
                            if let [.., caller, callee] = self.thread.frames[..]
                                && let Some((OPEN | 0 | 1, destination)) = callee.registers_wanted()
                            {
                                let result: Value = $result;
                                return_to!(caller);
                                self.thread.top = self.base + usize::from(destination) + $count;
                                r![destination] = result;
                                go_on_at!(caller.pc())
                            }
                        };
                    }
                    /// Starts a pass of a generic `for`.
                    macro_rules! pass {
                        ($i:ident, $key:expr, $value:expr) => {{
                            let a = $i.a();
                            (r![a, +4], r![a, +5]) = ($key, $value);
                            if $i.c() > 2 {
                                quick::clear(registers, a + 6, $i.c() - 2);
                            }
                            go_on_at!(pc.jump($i.x()))
                        }};
                    }

                    /// Runs the instruction `$i`, and falls through if the next one is to run.
                    macro_rules! execute {
                        (Move, $i:ident) => { r![$i.a()] = r![$i.b()] };
                        (Load, $i:ident) => { r![$i.a()] = $i.constant() };
                        (LoadString, $i:ident) => { r![$i.a()] = $i.string() };
                        (LoadNil, $i:ident) => { quick::clear(registers, $i.a(), $i.b()) };

                        (GetUp, $i:ident) => { r![$i.a()] = up!($i.b()) };
                        (NewCell, $i:ident) => {{
                            let (destination, value) = ($i.a(), r![$i.b()]);
                            self.meter.charge(1);
                            allocating!(quick::cell(&mut self.heap, &mut r![destination], value))
                        }};
                        (GetCell, $i:ident) => { r![$i.a()] = r![$i.b()].cell().slot().get(space) };
                        (SetCell, $i:ident) => {{
                            let (cell, value) = (r![$i.a()].cell(), r![$i.b()]);
                            cell.slot().set(space, value)
                        }};
                        (GetUpCell, $i:ident) => { r![$i.a()] = up!($i.b()).cell().slot().get(space) };
                        (SetUpCell, $i:ident) => {{
                            let (cell, value) = (up!($i.a()).cell(), r![$i.b()]);
                            cell.slot().set(space, value)
                        }};
                        (Closure, $i:ident) => {{
                            let (destination, Some(code)) = ($i.a(), $i.code()) else { slowly!(link_for_instruction()) };
                            allocating!(quick::closure(&mut self.heap, &mut self.meter, registers, destination, code, self.closure))
                        }};

                        (GetIndex, $i:ident) => { get_index!($i, r![$i.b()], r![$i.c()]) };
                        (GetUpIndex, $i:ident) => { get_index!($i, up!($i.b()), r![$i.c()]) };
                        (GetItem, $i:ident) => { get_index!($i, r![$i.b()], $i.immediate().into()) };
                        (GetField, $i:ident) => { get_field!($i, r![$i.b()], lookups::own(r![$i.b()])) };
                        (GetUpField, $i:ident) => { get_field!($i, up!($i.b()), lookups::own(up!($i.b()))) };
                        (Method, $i:ident) => {{
                            let object = r![$i.b()];
                            r![$i.a(), +1] = object;
                            let object = if object.as_string().is_some() { cold_path(); self.string_stand_in.into() } else { object };
                            get_field!($i, object, lookups::method_holder(space, object, $i.field()))
                        }};
                        (SetIndex, $i:ident) => { set_index!($i, r![$i.a()], r![$i.b()], r![$i.c()]) };
                        (SetUpIndex, $i:ident) => { set_index!($i, up!($i.a()), r![$i.b()], r![$i.c()]) };
                        (SetIndexK, $i:ident) => { set_index!($i, r![$i.a()], r![$i.b()], $i.constant()) };
                        (SetItem, $i:ident) => { set_index!($i, r![$i.a()], $i.immediate().into(), r![$i.b()]) };
                        (SetField, $i:ident) => { set_field!($i, r![$i.a()], r![$i.b()]) };
                        (SetUpField, $i:ident) => { set_field!($i, up!($i.a()), r![$i.b()]) };
                        (SetFieldK, $i:ident) => { set_field!($i, r![$i.a()], $i.small_constant()) };

                        (NewTable, $i:ident) => {{
                            let (destination, items, entries) = ($i.a(), $i.x() as usize, $i.y() as usize);
                            if items | entries >= SMALL_TABLE {
                                slowly!(new_large_table(destination = destination, items = items, entries = entries, template = None))
                            }
                            self.meter.charge(2);
                            allocating!(quick::table(&mut self.heap, &mut r![destination], items, entries))
                        }};
                        (NewRecord, $i:ident) => {{
                            let (destination, items, template) = ($i.a(), $i.x() as usize, $i.template());
                            if items >= SMALL_TABLE {
                                slowly!(new_large_table(destination = destination, items = items, entries = SMALL_TABLE, template = Some(template)))
                            }
                            self.meter.charge(3);
                            allocating!(quick::record(&mut self.heap, &mut r![destination], template, items))
                        }};
                        (InitField, $i:ident) => {{
                            let (slot, value) = (r![$i.a()].table().record_field(space, $i.x()), r![$i.b()]);
                            slot.set(space, value)
                        }};
                        (SetList, $i:ident) => {{
                            let (table, before) = (r![$i.a()].table(), $i.y() as usize);
                            let (first, count) = (usize::from($i.b()), usize::from($i.c()));
                            if $i.c() != OPEN && before + count <= table.size(space) {
                                table.set_items_from(space, before, &registers[first..first + count]);
                            } else {
                                let first = self.base + first;
                                let count = if $i.c() == OPEN { self.thread.top - first } else { count };
                                slowly!(set_list(table = table, before = before, first = first, count = count))
                            }
                        }};

                        (Add, $i:ident) => { arithmetic!($i, Add, r![$i.b()], r![$i.c()]) };
                        (Sub, $i:ident) => { arithmetic!($i, Sub, r![$i.b()], r![$i.c()]) };
                        (Mul, $i:ident) => { arithmetic!($i, Mul, r![$i.b()], r![$i.c()]) };
                        (Div, $i:ident) => { arithmetic!($i, Div, r![$i.b()], r![$i.c()]) };
                        (Mod, $i:ident) => { arithmetic!($i, Mod, r![$i.b()], r![$i.c()]) };
                        (FloorDiv, $i:ident) => { arithmetic!($i, FloorDiv, r![$i.b()], r![$i.c()]) };
                        (Pow, $i:ident) => { arithmetic!($i, Pow, r![$i.b()], r![$i.c()]) };
                        (And, $i:ident) => { arithmetic!($i, And, r![$i.b()], r![$i.c()]) };
                        (Or, $i:ident) => { arithmetic!($i, Or, r![$i.b()], r![$i.c()]) };
                        (Xor, $i:ident) => { arithmetic!($i, Xor, r![$i.b()], r![$i.c()]) };
                        (Shl, $i:ident) => { arithmetic!($i, Shl, r![$i.b()], r![$i.c()]) };
                        (Shr, $i:ident) => { arithmetic!($i, Shr, r![$i.b()], r![$i.c()]) };
                        (AddK, $i:ident) => { arithmetic!($i, Add, r![$i.b()], $i.constant()) };
                        (SubK, $i:ident) => { arithmetic!($i, Sub, r![$i.b()], $i.constant()) };
                        (MulK, $i:ident) => { arithmetic!($i, Mul, r![$i.b()], $i.constant()) };
                        (DivK, $i:ident) => { arithmetic!($i, Div, r![$i.b()], $i.constant()) };
                        (ModK, $i:ident) => { arithmetic!($i, Mod, r![$i.b()], $i.constant()) };
                        (FloorDivK, $i:ident) => { arithmetic!($i, FloorDiv, r![$i.b()], $i.constant()) };
                        (PowK, $i:ident) => { arithmetic!($i, Pow, r![$i.b()], $i.constant()) };
                        (AndK, $i:ident) => { arithmetic!($i, And, r![$i.b()], $i.integer_constant()) };
                        (OrK, $i:ident) => { arithmetic!($i, Or, r![$i.b()], $i.integer_constant()) };
                        (XorK, $i:ident) => { arithmetic!($i, Xor, r![$i.b()], $i.integer_constant()) };
                        (ShlK, $i:ident) => { arithmetic!($i, Shl, r![$i.b()], $i.integer_constant()) };
                        (ShrK, $i:ident) => { arithmetic!($i, Shr, r![$i.b()], $i.integer_constant()) };
                        (KAdd, $i:ident) => { arithmetic!($i, Add, $i.constant(), r![$i.b()]) };
                        (KSub, $i:ident) => { arithmetic!($i, Sub, $i.constant(), r![$i.b()]) };
                        (KMul, $i:ident) => { arithmetic!($i, Mul, $i.constant(), r![$i.b()]) };
                        (KDiv, $i:ident) => { arithmetic!($i, Div, $i.constant(), r![$i.b()]) };
                        (Negate, $i:ident) => { arithmetic!($i, Negate, r![$i.b()], r![$i.b()]) };
                        (Complement, $i:ident) => { arithmetic!($i, Complement, r![$i.b()], r![$i.b()]) };
                        (Not, $i:ident) => { r![$i.a()] = (!r![$i.b()].is_true()).into() };
                        (Length, $i:ident) => {{
                            let (destination, value) = ($i.a(), r![$i.b()]);
                            match quick::length(space, value) {
                                Some(length) => r![destination] = length.into(),
                                None => slowly!(length_for_instruction(destination = destination, value = value)),
                            }
                        }};
                        (Concat, $i:ident) => { slowly!(concat(destination = $i.a(), first = $i.b(), count = $i.c())) };

                        (Jump, $i:ident) => { go_to!(pc.jump($i.x())) };
                        (JumpIf, $i:ident) => { jump_if!($i, r![$i.a()].is_true()) };
                        (MoveJumpIf, $i:ident) => {{
                            let value = r![$i.b()];
                            if value.is_true() == ($i.c() != 0) {
                                r![$i.a()] = value;
                                go_to!(pc.jump($i.x()))
                            }
                        }};
                        (JumpIfIs, $i:ident) => { jump_if!($i, r![$i.a()].tag() == Value::literal($i.b(), 0).tag()) };
                        (JumpIfEq, $i:ident) => {{
                            let (left, right) = (r![$i.a()], r![$i.b()]);
                            match quick::equality(space, left, right) {
                                Some(equal) => jump_if!($i, equal),
                                None => slowly!(compare(relation = Relation::Equal, left = left, right = right, expected = $i.c() != 0)),
                            }
                        }};
                        (JumpIfEqI, $i:ident) => {
                            match r![$i.a()].as_integer() {
                                Some(integer) => jump_if!($i, integer == $i.immediate()),
                                None => jump_if!($i, r![$i.a()].as_float() == Some($i.immediate() as f64)),
                            }
                        };
                        (JumpIfEqString, $i:ident) => { jump_if!($i, r![$i.a()].is($i.field().name.into())) };
                        (JumpIfLt, $i:ident) => { order!($i, Less, <) };
                        (JumpIfLe, $i:ident) => { order!($i, LessOrEqual, <=) };
                        (JumpIfLtI, $i:ident) => { order_with_immediate!($i, Less, <, false) };
                        (JumpIfLeI, $i:ident) => { order_with_immediate!($i, LessOrEqual, <=, false) };
                        (JumpIfGtI, $i:ident) => { order_with_immediate!($i, Less, >, true) };
                        (JumpIfGeI, $i:ident) => { order_with_immediate!($i, LessOrEqual, >=, true) };

                        (Loop, $i:ident) => {{
                            self.meter.pay($i.y() as usize);
                            go_on_at!(pc.jump($i.x()))
                        }};
                        (Charge, $i:ident) => {{
                            self.meter.pay($i.y() as usize);
                            go_on_at!(pc.next())
                        }};
                        (ForPrepare, $i:ident) => {{
                            let a = $i.a();
                            match (r![a].as_integer(), r![a, +1].as_integer(), r![a, +2].as_integer()) {
                                (Some(start), Some(limit), Some(step)) if step != 0 => match last_pass(start, limit, step) {
                                    Some(last) => r![a, +1] = last.into(),
                                    None => go_to!(pc.jump($i.x())),
                                },
                                _ => slowly!(prepare_for(register = a)),
                            }
                        }};
                        (ForLoop, $i:ident) => {{
                            let goes_on = quick::advance(block_mut(registers, $i.a().into()));
                            self.meter.pay($i.y() as usize);
                            if goes_on { go_on_at!(pc.jump($i.x())) } else { go_on_at!(pc.next()) }
                        }};
                        (IterPrepare, $i:ident) => {{
                            let [iterator, state, control, closing] = block_mut(registers, $i.a().into());
                            if closing.is_true() {
                                slowly!(prepare_closing_for(register = $i.a()))
                            }
                            if iterator.is(Intrinsic::Next.into()) && state.as_table().is_some() && control.is_nil() {
                                *closing = Value::cursor(0);
                            }
                            go_to!(pc.jump($i.x()))
                        }};
                        (IterNext, $i:ident) => {{
                            self.meter.pay($i.y() as usize);
                            let [iterator, state, control, cursor] = block_mut(registers, $i.a().into());
                            if cursor.tag() == Tag::CURSOR {
                                match state.table().next(space, cursor.bits() as u32) {
                                    Next::Pair(key, value, position) => {
                                        *cursor = Value::cursor(position);
                                        pass!($i, key, value)
                                    }
                                    Next::Gap(position) => {
                                        *cursor = Value::cursor(position);
                                        self.meter.charge(Table::GAP as usize / 2);
                                        go_on_at!(pc)
                                    }
                                    Next::End => go_on_at!(pc.next().next()),
                                }
                            }
                            if iterator.is(Intrinsic::IpairsStep.into())
                                && let Some(table) = state.as_table()
                                && let Some(index) = control.as_integer().map(|index| index.wrapping_add(1))
                            {
                                if let Some(value) = quick::present(space, table.item(space, index)) {
                                    *control = index.into();
                                    pass!($i, index.into(), value)
                                }
                                if table.ends_before(space, index) {
                                    go_on_at!(pc.next().next())
                                }
                            }
                            if let Some(callee) = iterator.as_closure()
                                && callee.fixed_arity(space).is_some_and(|parameters| parameters <= 2)
                            {
                                let (a, call) = ($i.a().wrapping_add(4), [*iterator, *state, *control]);
                                [r![a], r![a, +1], r![a, +2]] = call;
                                enter!(callee, a, $i.c(), a);
                            }
                            slowly!(call_iterator(register = $i.a(), count = $i.c()))
                        }};
                        (IterLoop, $i:ident) => {{
                            let control = r![$i.a(), +4];
                            if !control.is_nil() {
                                r![$i.a(), +2] = control;
                                go_to!(pc.jump($i.x()))
                            }
                        }};
                        (MarkClose, $i:ident) => { slowly!(mark_to_close(register = $i.a())) };
                        (Close, $i:ident) => {
                            if self.thread.marked.last().is_some_and(|&slot| slot as usize >= self.base + usize::from($i.a())) {
                                slowly!(close_instruction(at = pc))
                            }
                        };

                        (Call, $i:ident) => { call!($i, r![$i.callee()]) };
                        (CallUp, $i:ident) => { call!($i, up!($i.callee())) };
                        (TailCall, $i:ident) => {{
                            self.meter.pay($i.y() as usize);
                            let Some(callee) = r![$i.a()].as_closure() else { break 'library };
                            if arguments_fit!($i, callee)
                                && let Some(frame) = self.thread.frames.last_mut().filter(|frame| !frame.has(Frame::VARARG))
                            {
                                let (a, parameters) = ($i.a(), callee.fixed_arity(space).unwrap_or(0));
                                for index in 0..parameters {
                                    r![index] = r![a.wrapping_add(index), +1];
                                    quick::keep_apart();
                                }
                                (frame.function, self.closure) = (callee.word(), callee);
                                frame.set(Frame::TAIL);
                                self.meter.charge(usize::from(parameters) / 4);
                                go_on_at!(callee.entry(space))
                            }
                            slowly!(call_instruction(at = pc))
                        }};
                        (Return0, $i:ident) => {{
                            self.meter.pay($i.y() as usize);
                            return_few!(0, Value::NIL);
                            slowly!(return_from_lua(first = 0, count = 0))
                        }};
                        (Return1, $i:ident) => {{
                            self.meter.pay($i.y() as usize);
                            return_few!(1, r![$i.a()]);
                            slowly!(return_one(register = $i.a()))
                        }};
                        (Return, $i:ident) => {{
                            self.meter.pay($i.y() as usize);
                            let (a, count) = (usize::from($i.a()), usize::from($i.b()));
                            let count = if $i.b() == OPEN { self.thread.top - self.base - a } else { count };
                            if count == 1 {
                                return_few!(1, r![$i.a()]);
                            } else if let [.., caller, callee] = self.thread.frames[..]
                                && let Some((wanted @ (2..=FEW | OPEN), _)) = callee.registers_wanted()
                                && count <= usize::from(FEW)
                                && !callee.has(Frame::VARARG)
                            {
                                let (to, wanted) = (self.base - 1, if wanted == OPEN { count } else { wanted.into() });
                                quick::place(&mut self.thread.stack, self.base + a, count, to, wanted);
                                self.thread.top = to + wanted;
                                self.meter.charge(wanted / 2);
                                return_to!(caller);
                                go_on_at!(caller.pc())
                            }
                            slowly!(return_from_lua(first = $i.a(), count = $i.b()))
                        }};
                        (Vararg, $i:ident) => {{
                            let (to, extras) = (self.base + usize::from($i.a()), self.thread.stack[self.base - 1].bits() as usize);
                            let wanted = if $i.c() == OPEN { extras } else { $i.c().into() };
                            if wanted > usize::from(FEW) || to + wanted > self.thread.stack.len() {
                                slowly!(vararg(register = $i.a(), wanted = $i.c()))
                            }
                            quick::place(&mut self.thread.stack, self.base - 1 - extras, extras, to, wanted);
                            self.thread.top = to + wanted;
                            self.meter.charge(wanted / 2);
                            registers = window(&mut self.thread.stack, self.base as u32);
                        }};
                    }

                    macro_rules! dispatch {
                        (
                            [$($op:ident)+]
                            $($form:ident = $first:ident $(($first_c:tt))? $(, $second:ident $(($second_c:tt))?)?;)+
                        ) => {{
                            let i = pc.fetch_ahead(space);
                            match i.opcode() {
                                $($op => {
                                    execute!($op, i);
                                    quick::keep_apart();
                                })+
                                $(form::$form => {
                                    $(let i = i.knowing_c($first_c);)?
                                    execute!($first, i);
                                    $(
                                        let i = pc.fetch_second(space) $(.knowing_c($second_c))?;
                                        pc = pc.next();
                                        execute!($second, i);
                                    )?
                                    quick::keep_apart();
                                })+
                                // Naming every byte, where `_` would do, spares the jump table its range check.
                                #[expect(unreachable_patterns, clippy::manual_range_patterns)]
                                seq_macro::seq!(BYTE in 0..=255 { #(| BYTE)* }) => corrupt(),
                            }
                        }};
                    }
                    with_forms!(dispatch [
                        Move Load LoadString LoadNil GetUp NewCell GetCell SetCell GetUpCell SetUpCell Closure
                        GetIndex GetUpIndex GetItem GetField GetUpField Method
                        SetIndex SetUpIndex SetIndexK SetItem SetField SetUpField SetFieldK
                        NewTable NewRecord InitField SetList
                        Add Sub Mul Div Mod FloorDiv Pow And Or Xor Shl Shr
                        AddK SubK MulK DivK ModK FloorDivK PowK AndK OrK XorK ShlK ShrK KAdd KSub KMul KDiv
                        Negate Complement Not Length Concat
                        Jump JumpIf MoveJumpIf JumpIfIs JumpIfEq JumpIfEqI JumpIfEqString
                        JumpIfLt JumpIfLe JumpIfLtI JumpIfLeI JumpIfGtI JumpIfGeI
                        Loop Charge ForPrepare ForLoop IterPrepare IterNext IterLoop MarkClose Close
                        Call CallUp TailCall Return0 Return1 Return Vararg
                    ]);
                    go_to!(pc.next())
                }

                // A call of something other than a Lua function, with that in `R[a]`.
                let i = pc.fetch(space);
                let (function, first) = (r![i.a()], usize::from(i.a()) + 1);
                if function.tag() == Tag::NATIVE
                    && let Some(native) = self.natives.get(function.bits() as usize)
                    && let Some(shortcut) = native.shortcut
                    && let Some(count) = argument_count!(i)
                    && let Some(arguments) = registers.get(first..first + usize::from(count))
                    && let (Some(given), is_due) = aside!((
                        shortcut(&mut self.heap, &mut self.meter, arguments, &mut results),
                        self.heap.is_due()
                    ))
                {
                    let i = pc.fetch(space);
                    let (destination, wanted) = (i.destination(), i.c());
                    if wanted == 1 && given > 0 {
                        r![destination] = results[0];
                    } else {
                        self.thread.top = self.base + usize::from(destination) + usize::from(given);
                        quick::spread(&results, given, registers, destination, wanted);
                    }
                    self.meter.charge(2);
                    go_to!(pc.next(), unless self.meter.is_spent() | is_due)
                }
                self.thread.frame_mut().pc = pc.next().word();
                break self.call_instruction(pc);
            };
            if let Err(fault) = outcome {
                if fault == Fault::Suspended && let frame = self.thread.frame_mut() && !frame.has(Frame::NATIVE) {
                    frame.pc = frame.pc().previous().word();
                }
                return Err(fault);
            }
        }
    }
}
