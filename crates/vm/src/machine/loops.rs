//! Starting `for` loops, and the passes that the interpreter does not make itself.

use moonpen_compiler::Number;

use super::interpreter::quick::keep_apart;
use super::{Fault, MOST_RESULTS, Machine};
use crate::heap::Value;

/// The last value of the counter, unless the loop makes no pass. `step` is not zero.
#[inline(always)]
pub(super) fn last_pass(start: i64, limit: i64, step: i64) -> Option<i64> {
    if if step > 0 { start > limit } else { start < limit } {
        return None;
    }
    Some(match step {
        1 | -1 => limit,
        _ => start.wrapping_add(((start.abs_diff(limit) / step.unsigned_abs()) as i64).wrapping_mul(step)),
    })
}

impl Machine {
    fn loop_number(&mut self, value: Value, what: &str) -> Result<Number, Fault> {
        self.coerce_to_number(value).ok_or_else(|| {
            self.fail(
                [b"bad 'for' ", what.as_bytes(), b" (number expected, got ", &self.type_name(value), b")"]
                    .concat(),
            )
        })
    }

    /// The `ForPrepare` instruction. An integer loop's limit becomes the counter's last value.
    #[inline(never)]
    pub(super) fn prepare_for(&mut self, register: u8) -> Result<(), Fault> {
        let first = self.base + usize::from(register);
        let [start, limit, step] = [0, 1, 2].map(|index| self.thread.stack[first + index]);
        self.charge(2);
        let runs = if let (Some(start), Some(step)) = (start.as_integer(), step.as_integer()) {
            if step == 0 {
                return Err(self.fail("'for' step is zero"));
            }
            let limit = match self.loop_number(limit, "limit")? {
                Number::Integer(limit) => Some(limit),
                // The cast saturates, which is right unless the start lies at that end too.
                Number::Float(limit) if step > 0 => {
                    (limit >= i64::MIN as f64).then_some(limit.floor() as i64)
                }
                Number::Float(limit) if limit.is_nan() => Some(i64::MIN),
                Number::Float(limit) => (limit < i64::MAX as f64).then_some(limit.ceil() as i64),
            };
            let last = limit.and_then(|limit| last_pass(start, limit, step));
            self.thread.stack[first + 1] = last.into();
            last.is_some()
        } else {
            let limit = self.loop_number(limit, "limit")?.to_float();
            let step = self.loop_number(step, "step")?.to_float();
            let start = self.loop_number(start, "initial value")?.to_float();
            if step == 0.0 {
                return Err(self.fail("'for' step is zero"));
            }
            self.thread.stack[first..first + 3].copy_from_slice(&[start, limit, step].map(Value::from));
            !(if step > 0.0 { limit < start } else { start < limit })
        };
        self.branch(!runs);
        Ok(())
    }

    /// The `IterPrepare` instruction, for a loop that has a closing value.
    #[cold]
    pub(super) fn prepare_closing_for(&mut self, register: u8) -> Result<(), Fault> {
        self.mark_to_close(register + 3)?;
        self.branch(true);
        Ok(())
    }

    /// The `IterNext` instruction, for an iterator that has to be called.
    #[inline(never)]
    pub(super) fn call_iterator(&mut self, register: u8, count: u8) -> Result<(), Fault> {
        let first = self.base + usize::from(register);
        if self.iterate_by_shortcut(first, count.into()).is_some() {
            return Ok(());
        }
        for index in first..first + 3 {
            self.thread.stack[index + 4] = self.thread.stack[index];
        }
        self.thread.top = first + 7;
        self.call_from_lua(first + 4, count, register + 4)
    }

    /// Gives the `count` variables of the loop at `first` their values without a frame, if the iterator can.
    #[inline(always)]
    fn iterate_by_shortcut(&mut self, first: usize, count: usize) -> Option<()> {
        let iterator = self.thread.stack[first];
        let shortcut = self.natives[iterator.native_id(&self.heap)? as usize].shortcut?;
        let (state, variables) = self.thread.stack[first..first + 4 + count].split_at_mut(4);
        let arguments = if iterator.as_bound().is_some() { &state[..1] } else { &state[1..3] };
        let mut results = [Value::NIL; MOST_RESULTS];
        let given = shortcut(&mut self.heap, &mut self.meter, arguments, &mut results)?;
        let results = &results[..given.into()];
        for (index, variable) in variables.iter_mut().enumerate() {
            *variable = results.get(index).copied().unwrap_or_default();
            keep_apart();
        }
        self.charge(2 + count / 2);
        Some(())
    }
}
