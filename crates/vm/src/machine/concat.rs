//! The `..` operator.

use moonpen_compiler::SHORT_STRING;

use super::intrinsics::Intrinsic;
use super::thread::Then;
use super::{Fault, Machine, Outcome, Task};
use crate::heap::{SMALL, Value, known};

fn is_text(value: Value) -> bool {
    value.as_string().is_some() || value.as_number().is_some()
}

impl Machine {
    /// The `Concat` instruction.
    #[inline(never)]
    pub(super) fn concat(&mut self, destination: u8, first: u8, count: u8) -> Result<(), Fault> {
        let first = self.base + usize::from(first);
        let operands = first..first + usize::from(count);
        if let Some(joined) = self.heap.join_short(&self.thread.stack[operands.clone()]) {
            self.charge(4 + usize::from(count));
            return self.set_register(destination, joined.into());
        }
        if let [left, right] = self.thread.stack[operands.clone()]
            && !(is_text(left) && is_text(right))
            && let handler = self.binary_handler(left, right, known!("__concat"))
            && !handler.is_nil()
        {
            return self.call_for_instruction(
                handler,
                &[left, right],
                Then::Registers { count: 1, destination },
            );
        }
        let (mut len, mut has_numbers, mut all_text) = (0, false, true);
        for &operand in &self.thread.stack[operands.clone()] {
            match operand.as_string() {
                Some(string) => len += string.len(&self.heap),
                None => (has_numbers, all_text) = (true, all_text && is_text(operand)),
            }
        }
        self.charge(count.into());
        if !all_text || len > SMALL / 2 {
            // The operands are temporaries and nothing lives above them, so they become the arguments.
            self.thread.top = operands.end;
            self.push(Value::NIL);
            self.thread.stack.copy_within(operands, first + 1);
            self.thread.stack[first] = Intrinsic::Concat.into();
            return self.enter(first, Then::Registers { destination, count: 1 });
        }
        let result = if len > SHORT_STRING && !has_numbers {
            self.charge(2 + len / 16);
            let (draft, mut at) = (self.heap.draft_string(len), 0);
            for string in self.thread.stack[operands].iter().filter_map(|operand| operand.as_string()) {
                let len = string.len(&self.heap);
                draft.fill_from(&mut self.heap, at, string, 0..len);
                at += len;
            }
            draft
        } else {
            for operand in operands {
                self.push_text(self.thread.stack[operand]);
            }
            self.finish_small_text().expect("the operands are small")
        };
        self.set_register(destination, result.into())
    }
}

pub(super) fn concat(vm: &mut Machine) -> Outcome {
    vm.start(Concat { joining: false })
}

/// Works from the right, replacing operands on the stack by results.
#[derive(Clone)]
struct Concat {
    joining: bool,
}

impl Task for Concat {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        loop {
            if self.joining {
                let joined = vm.finish_text()?;
                vm.push(joined);
                self.joining = false;
            } else if let Some(answer) = vm.take_answer() {
                vm.set_height(vm.height() - 2);
                vm.push(answer);
            }
            let last = vm.height();
            if last == 1 {
                return vm.give_from(1);
            }
            let run = (1..=last).rev().take_while(|&position| is_text(vm.slot(position))).count();
            if run >= 2 {
                for position in last - run + 1..=last {
                    vm.push_text(vm.slot(position));
                }
                vm.set_height(last - run);
                self.joining = true;
                continue;
            }
            let (left, right) = (vm.slot(last - 1), vm.slot(last));
            let handler = vm.binary_handler(left, right, known!("__concat"));
            if handler.is_nil() {
                let culprit = if is_text(left) { last } else { last - 1 };
                return Err(vm.wrong_operand("concatenate", vm.slot(culprit), Some(culprit as u8 - 1)));
            }
            vm.call(handler, &[left, right])?;
        }
    }
}
