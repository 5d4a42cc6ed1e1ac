//! How the machine hands a script's access of a proxy to the host, and what the host may do meanwhile.

use std::mem;

use super::chores::Chore;
use super::native::MAX_NESTING;
use super::stack::{MAX_FRAMES, MAX_VALUES};
use super::{Fault, Machine};
use crate::data::{Access, Field, HostValue, Origin, Passage, Value};
use crate::host::Host;

/// A sandbox's engine, lent to the host.
pub struct Engine<'a>(pub(crate) &'a mut Machine);

/// What the host says to an access. Any values are in the list that it was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reply {
    /// The values are its results.
    Return,
    /// The same, for a key and its value. If either is blocked, the host is asked for the pair after that key.
    Pair,
    /// The first value is an error.
    Raise,
    /// The run is over, with [`Stop::Host`](crate::Stop::Host).
    Stop,
    /// The run is to wait for [`Engine::reply`].
    Later,
}

pub type Answer = fn(&mut Engine, &HostValue, Access, &mut Vec<Value>) -> Reply;

/// A value, and the fuel that reading it is worth.
type Peeked = (Value, usize);

/// Takes the next of a run of items, with the fuel for reading it, and says whether it wants more.
pub type Taker<'a> = &'a mut dyn FnMut(&Value, usize) -> bool;

/// Answers a call from its [plain arguments](Engine::plain_arguments), and says how many results it has
/// [given](Engine::give). If there is more to say, it [replies](Engine::reply) with that instead.
pub type InPlace = dyn Fn(Engine, &HostValue) -> Option<usize> + Send + Sync;

/// A host, as the machine holds it.
pub trait Gatekeeper: Host {
    /// Admits a call that it can answer in place. `None` has no effect, and leaves the call to the [`Gateway`].
    fn admit_in_place<'a>(&mut self, callee: &'a HostValue) -> Option<&'a InPlace>;
}

/// The host's side of any other access, in the order in which it is asked.
pub struct Gateway {
    /// Decides, before more than a few plain arguments have been copied, whether the access may go on, and how its arguments leave.
    pub admit: fn(&mut Engine, &HostValue, Access, &mut Vec<Value>) -> Result<Passage, Reply>,
    /// Takes the arguments out of the list, and leaves the results there. Only a binary operator's arguments include
    /// the value itself.
    pub answer: Answer,
    /// Both of those, for an access that has only such arguments.
    pub admit_and_answer: Answer,
    /// Says what a value that is about to enter is to be instead, unless that is itself. [`Reply::Return`] with no
    /// value blocks it, and an error must be one of the host's making. What is in a table is asked about in turn.
    pub screen: fn(&mut Engine, &Value, Origin, &mut Vec<Value>) -> Option<Reply>,
    /// Whether the host can tell, with no side effect, that it would leave the value as it is.
    pub passes: fn(&mut Engine, &Value, Origin) -> bool,
    /// All of the above for a read of a view, if it has no side effect.
    pub peek: fn(&mut dyn Host, &HostValue, Field) -> Option<Peeked>,
    /// What `peek` would give for the items from an index on, as far as the host can tell with little work.
    pub peek_ahead: fn(&mut dyn Host, &HostValue, i64, Taker),
}

/// Something that the host wants done between two steps.
pub type Order = Box<dyn FnOnce(&mut Machine) + Send + Sync>;

impl Machine {
    /// Suspends the running task, and the run, until the host has replied.
    pub fn wait_for_host(&mut self) -> Fault {
        self.request(Chore::Wait)
    }

    /// What the host has replied, for a task that waits until it has.
    pub fn take_reply(&mut self) -> Result<(Reply, Vec<Value>, Origin), Fault> {
        self.reply.take().ok_or_else(|| self.wait_for_host())
    }

    /// Whether the host wants to be asked about values from there.
    #[inline(always)]
    pub fn screens(&self, origin: Origin) -> bool {
        self.is_screening | (origin.sender != 0)
    }

    /// Has something done before the script's next step, when no collection is in the way.
    pub fn order(&mut self, order: Order) {
        self.orders.0.push_back(order);
        self.meter.look_soon();
    }

    #[inline(always)]
    pub(super) fn has_orders(&self) -> bool {
        !self.orders.0.is_empty()
    }

    /// Whether another call from the host fits on top of the stacks, with room to fail in.
    pub fn can_nest(&self) -> bool {
        self.thread.frames.len() + 16 < MAX_FRAMES
            && self.thread.top + 4096 < MAX_VALUES
            && self.nesting().max(self.thread.protectors.len()) + 8 < MAX_NESTING
    }

    #[inline(always)]
    pub fn open_steps(&self) -> u8 {
        self.open_steps
    }

    /// Lets the host run scripts in the middle of the step in which it answers for `callee`. That step cannot pause,
    /// so they do not. If they are stopped, the stacks stay as they are until the step has ended.
    pub fn within_step<T>(&mut self, callee: &HostValue, work: impl FnOnce(&mut Machine) -> T) -> T {
        self.cover_loan(callee);
        let outer = (self.base, self.arguments, mem::take(&mut self.text));
        let slice = self.meter.lift_slice();
        self.open_steps += 1;
        let result = work(self);
        self.open_steps -= 1;
        self.meter.restore_slice(slice);
        self.clear_text();
        (self.base, self.arguments, self.text) = outer;
        result
    }
}

/// The orders that wait. A machine is only copied when there are none.
#[derive(Default)]
pub(super) struct Orders(pub std::collections::VecDeque<Order>);
