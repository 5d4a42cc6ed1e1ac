//! Arithmetic on strings that spell numbers.

use moonpen_compiler::Operator;

use crate::heap::Value;
use crate::machine::{Machine, Outcome, event};

pub fn calculate(vm: &mut Machine, operator: Operator) -> Outcome {
    if let Some(answer) = vm.take_answer() {
        return vm.give(answer);
    }
    let (left, right) = (vm.argument(1), vm.argument(2));
    // C Lua takes a lone operand for both.
    let second = if vm.argument_count() == 1 { left } else { right };
    if let Some(first) = vm.coerce_to_number(left).map(Value::from)
        && let Some(second) = vm.coerce_to_number(second).map(Value::from)
    {
        let first = if operator == Operator::Negate { second } else { first };
        let result =
            vm.apply(operator, first, second).ok_or_else(|| vm.arithmetic_error(operator, first, second))?;
        return vm.give(result);
    }
    let (name, verb) = event(operator);
    let handler = vm.metamethod(right, name);
    if handler.is_nil() || right.as_string().is_some() {
        let (left, right) = (left.type_of().name(), right.type_of().name());
        return Err(vm.error(format!("attempt to {verb} a '{left}' with a '{right}'")));
    }
    let result = vm.call(handler, &[left, right])?;
    vm.give(result)
}
