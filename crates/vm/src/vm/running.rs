//! Running calls in an engine that is lent out, and answering them.

use std::any::Any;
use std::mem;

use super::Vm;
use crate::call::Call;
use crate::data::{HostValue, Origin, Value};
use crate::ending::{Ending, Traceback};
use crate::host::Host;
use crate::library::Import;
use crate::machine::{self, Engine, Plain, Reply};
use crate::meter::{Budgets, Stop};

/// How far a run got.
#[derive(Debug)]
pub enum Progress {
    /// The slice is over.
    Paused,
    /// The script waits for [`Engine::reply`]. Other calls can be run meanwhile.
    Waiting,
    /// The call has ended. If it was stopped, so have all that it was nested in.
    Ended(Ending, Traceback),
}

/// Running calls.
impl Engine<'_> {
    /// The same engine, for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> Engine<'_> {
        Engine(self.0)
    }

    /// The host, if it is of that type.
    #[inline]
    pub fn host<H: Host>(&mut self) -> Option<&mut H> {
        (&mut *self.0.host as &mut dyn Any).downcast_mut()
    }

    /// Abandons any call that has not ended.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Whether there is room for a call on top of the one that waits.
    pub fn can_nest(&self) -> bool {
        self.0.can_nest()
    }

    /// Runs the innermost call: the first since [`Engine::clear`], or one on top of a script that waits for the host.
    pub fn run(&mut self, call: &mut Call) -> Progress {
        if !mem::replace(&mut call.is_entered, true) {
            self.0.enter_root();
        }
        match self.0.run(call) {
            machine::Progress::Finished => {
                let ending = call.ending.take().expect("the root task returns with an ending");
                Progress::Ended(ending, Traceback::new(&call.trace))
            }
            other => self.interrupted(other),
        }
    }

    /// Makes it ready for [`Vm::call_briefly`] under these budgets, if it can be.
    #[inline]
    pub fn poise(&mut self, budgets: Budgets) -> bool {
        self.0.poise(budgets)
    }

    /// Does what is due before the next step, such as a collection. `None` means that all of it is done.
    pub fn settle(&mut self) -> Option<Progress> {
        self.0.settle().map(|progress| self.interrupted(progress))
    }

    fn interrupted(&mut self, progress: machine::Progress) -> Progress {
        match progress {
            machine::Progress::Stopped(stop) => Progress::Ended(Ending::Stopped(stop), self.traceback()),
            machine::Progress::Waiting => Progress::Waiting,
            _ => Progress::Paused,
        }
    }

    fn traceback(&mut self) -> Traceback {
        // The trace is for the outermost call, which has yet to hear of the stop.
        if self.0.is_halted() { Traceback::default() } else { Traceback::new(&self.0.take_trace()) }
    }

    /// Answers the access that waits, or the call that is being answered in place.
    pub fn reply(&mut self, reply: Reply, values: Vec<Value>, origin: Origin) {
        self.0.reply = Some((reply, values, origin));
    }

    /// Ends every call, and tells where the script was.
    pub fn stop(&mut self, stop: Stop) -> Traceback {
        self.0.stop_run(stop);
        self.traceback()
    }

    /// Runs calls while the host is answering for `callee`. They cannot pause.
    pub fn within_answer<T>(&mut self, callee: &HostValue, work: impl FnOnce(&mut Engine) -> T) -> T {
        self.0.within_step(callee, |machine| work(&mut Engine(machine)))
    }

    /// How many [answers](Engine::within_answer) are running calls. One that a panic has come out of still counts.
    #[inline(always)]
    pub fn callbacks(&self) -> u8 {
        self.0.open_steps()
    }

    /// While the host is answering: ends the run as soon as it has, whatever it replies.
    pub fn halt(&mut self, stop: Stop) {
        self.0.halt_step(stop);
    }

    /// The stop that will end the run as soon as the host has answered.
    #[inline]
    pub fn halted(&self) -> Option<Stop> {
        self.0.is_halted().then(|| self.0.last_stop())
    }

    /// Trades places with another engine, all but the meter, so that one set of budgets follows the run.
    pub fn trade_places(&mut self, other: &mut Vm) {
        self.0.forget_reads();
        mem::swap(self.0, other.engine().0);
        mem::swap(&mut self.0.meter, &mut other.0.meter);
        self.0.update_surcharge();
    }

    /// Takes another engine's heap in place of its own, and keeps its host and its meter.
    pub fn take_heap_of(&mut self, mut other: Vm) {
        self.trade_places(&mut other);
        mem::swap(&mut self.0.host, &mut other.0.host);
    }

    /// While the host is admitting an access: its argument at this position, from 1, if that is a string.
    #[inline]
    pub fn string_argument(&self, position: usize) -> Option<&[u8]> {
        Some(self.0.argument(position).as_string()?.bytes(&self.0.heap))
    }

    /// While the host answers in place: the arguments, until it gives a result.
    #[inline(always)]
    pub fn plain_arguments(&self) -> Plain<'_> {
        self.0.plain_from(1)
    }

    /// While the host answers in place: gives the script a result, if that is simple. `given` came before it.
    #[inline(always)]
    pub fn give(&mut self, result: &Value, given: usize) -> bool {
        !self.0.is_halted() && Import::one_of_few(self.0, result, given, Origin::default())
    }

    /// The chunk and the line of the innermost Lua function.
    pub fn place(&self) -> Option<(moonpen_compiler::Program, u32)> {
        self.0.line()
    }
}
