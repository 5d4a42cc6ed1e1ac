//! Arithmetic and length in full: mixed numbers, metamethods and errors.

use moonpen_compiler::{Op, Operator};

use super::errors::aside;
use super::thread::Then;
use super::{Fault, Machine};
use crate::heap::{Pc, Str, Value, known};

/// Where an arithmetic instruction has its operands.
#[derive(Clone, Copy)]
pub(super) enum Operands {
    Registers,
    ConstantRight,
    ConstantLeft,
    One,
}

pub(super) fn form(op: Op) -> Option<(Operator, Operands)> {
    use Operands::*;
    Some(match op {
        Op::Add => (Operator::Add, Registers),
        Op::Sub => (Operator::Sub, Registers),
        Op::Mul => (Operator::Mul, Registers),
        Op::Div => (Operator::Div, Registers),
        Op::Mod => (Operator::Mod, Registers),
        Op::FloorDiv => (Operator::FloorDiv, Registers),
        Op::Pow => (Operator::Pow, Registers),
        Op::And => (Operator::And, Registers),
        Op::Or => (Operator::Or, Registers),
        Op::Xor => (Operator::Xor, Registers),
        Op::Shl => (Operator::Shl, Registers),
        Op::Shr => (Operator::Shr, Registers),
        Op::AddK => (Operator::Add, ConstantRight),
        Op::SubK => (Operator::Sub, ConstantRight),
        Op::MulK => (Operator::Mul, ConstantRight),
        Op::DivK => (Operator::Div, ConstantRight),
        Op::ModK => (Operator::Mod, ConstantRight),
        Op::FloorDivK => (Operator::FloorDiv, ConstantRight),
        Op::PowK => (Operator::Pow, ConstantRight),
        Op::AndK => (Operator::And, ConstantRight),
        Op::OrK => (Operator::Or, ConstantRight),
        Op::XorK => (Operator::Xor, ConstantRight),
        Op::ShlK => (Operator::Shl, ConstantRight),
        Op::ShrK => (Operator::Shr, ConstantRight),
        Op::KAdd => (Operator::Add, ConstantLeft),
        Op::KSub => (Operator::Sub, ConstantLeft),
        Op::KMul => (Operator::Mul, ConstantLeft),
        Op::KDiv => (Operator::Div, ConstantLeft),
        Op::Negate => (Operator::Negate, One),
        Op::Complement => (Operator::Complement, One),
        _ => return None,
    })
}

/// The operator's metamethod, and what messages call it.
pub fn event(operator: Operator) -> (Str, &'static str) {
    match operator {
        Operator::Add => (known!("__add"), "add"),
        Operator::Sub => (known!("__sub"), "sub"),
        Operator::Mul => (known!("__mul"), "mul"),
        Operator::Div => (known!("__div"), "div"),
        Operator::Mod => (known!("__mod"), "mod"),
        Operator::FloorDiv => (known!("__idiv"), "idiv"),
        Operator::Pow => (known!("__pow"), "pow"),
        Operator::Negate => (known!("__unm"), "unm"),
        Operator::And => (known!("__band"), "band"),
        Operator::Or => (known!("__bor"), "bor"),
        Operator::Xor => (known!("__bxor"), "bxor"),
        Operator::Shl => (known!("__shl"), "shl"),
        Operator::Shr => (known!("__shr"), "shr"),
        Operator::Complement => (known!("__bnot"), "bnot"),
    }
}

/// A float remainder takes a step for every bit by which the exponents differ.
#[inline]
pub fn remainder_cost(dividend: f64, divisor: f64) -> usize {
    let exponent = |number: f64| (number.to_bits() >> 52 & 0x7ff) as usize;
    4 + exponent(dividend).saturating_sub(exponent(divisor)) / 4
}

impl Machine {
    /// The metamethod of the first operand that has it, or nil.
    #[inline]
    pub(super) fn binary_handler(&self, left: Value, right: Value, name: Str) -> Value {
        let handler = self.metamethod(left, name);
        if handler.is_nil() { self.metamethod(right, name) } else { handler }
    }

    /// The arithmetic instruction `at`.
    #[inline(never)]
    pub(super) fn arithmetic(&mut self, at: Pc) -> Result<(), Fault> {
        let instruction = at.fetch(&self.heap);
        let (operator, operands) = form(instruction.op()).expect("it is arithmetic");
        let register = |register: u8| self.thread.stack[self.base + usize::from(register)];
        let (destination, first) = (instruction.a(), register(instruction.b()));
        let (left, right) = match operands {
            Operands::Registers => (first, register(instruction.c())),
            Operands::ConstantRight => (first, instruction.constant()),
            Operands::ConstantLeft => (instruction.constant(), first),
            Operands::One => (first, first),
        };
        if let Some(result) = self.apply(operator, left, right) {
            return self.set_register(destination, result);
        }
        let handler = self.binary_handler(left, right, event(operator).0);
        if handler.is_nil() {
            return Err(self.arithmetic_error(operator, left, right));
        }
        self.call_for_instruction(handler, &[left, right], Then::Registers { destination, count: 1 })
    }

    /// Applies an operator to two numbers, and charges for the two that are slow.
    #[inline]
    pub fn apply(&mut self, operator: Operator, left: Value, right: Value) -> Option<Value> {
        let (left, right) = (left.as_number()?, right.as_number()?);
        match operator {
            Operator::Pow => self.charge(16),
            Operator::Mod => self.charge(remainder_cost(left.to_float(), right.to_float())),
            _ => self.charge(1),
        }
        operator.apply(left, right).map(Value::from)
    }

    /// The error for operands that have no metamethod, and that the operator cannot be applied to.
    #[cold]
    pub fn arithmetic_error(&mut self, operator: Operator, left: Value, right: Value) -> Fault {
        let (Some(first), Some(_)) = (left.as_number(), right.as_number()) else {
            let (culprit, position) = if left.as_number().is_none() { (left, 0) } else { (right, 1) };
            let action =
                if operator.is_bitwise() { "perform bitwise operation on" } else { "perform arithmetic on" };
            return self.wrong_operand(action, culprit, Some(position));
        };
        match operator {
            Operator::Mod => self.fail("attempt to perform 'n%0'"),
            Operator::FloorDiv => self.fail("attempt to divide by zero"),
            _ => {
                let name = self.operand_name(first.to_integer().is_some().into());
                self.fail([b"number", &aside(name)[..], b" has no integer representation"].concat())
            }
        }
    }

    /// The length of a table, without `__len`.
    #[inline]
    pub fn raw_length(&mut self, table: crate::heap::Table) -> i64 {
        let (length, looks) = table.length(&mut self.heap);
        self.charge_reads(2 * looks, looks);
        length
    }

    /// The length of a value, or else its `__len`.
    fn length_or_handler(&mut self, value: Value) -> Result<Result<Value, Value>, Fault> {
        if let Some(string) = value.as_string() {
            return Ok(Ok(string.len(&self.heap).into()));
        }
        match (self.metamethod(value, known!("__len")), value.as_table()) {
            (handler, _) if !handler.is_nil() => Ok(Err(handler)),
            (_, Some(table)) => Ok(Ok(self.raw_length(table).into())),
            _ => Err(self.wrong_operand("get length of", value, Some(0))),
        }
    }

    /// `#value` for a library function, which must be an integer. It may call Lua.
    pub fn length(&mut self, value: Value) -> Result<i64, Fault> {
        let length = match self.take_answer() {
            Some(answer) => answer,
            None => self.length_or_handler(value)?.or_else(|handler| self.call(handler, &[value, value]))?,
        };
        self.coerce_to_number(length)
            .and_then(|length| length.to_integer())
            .ok_or_else(|| self.error("object length is not an integer"))
    }

    /// `R[destination] = #value` for the running instruction.
    #[inline(never)]
    pub(super) fn length_for_instruction(&mut self, destination: u8, value: Value) -> Result<(), Fault> {
        match self.length_or_handler(value)? {
            Ok(length) => self.set_register(destination, length),
            Err(handler) => {
                self.call_for_instruction(handler, &[value, value], Then::Registers { destination, count: 1 })
            }
        }
    }
}
