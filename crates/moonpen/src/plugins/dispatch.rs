//! Choosing a plugin's next call: news of a lost lease, and then whichever event or task has waited longest.

use std::sync::Arc;
use std::time::Duration;

use super::event::Event;
use super::inbox::Inbox;
use super::port::Port;
use super::prelude::Prelude;
use super::status::PluginUsage;
use crate::call::Call;

/// What a call is for.
#[derive(Clone, Copy)]
pub(super) enum Job {
    Main,
    Handler,
    Task(u64),
}

/// An event on its way through the handlers that it found, the newest of which is `last`.
struct Delivery {
    event: Arc<Event>,
    /// The newest handler that has had it, or 0.
    after: u64,
    last: u64,
}

pub(super) struct Dispatcher {
    prelude: Prelude,
    unfinished: Option<Delivery>,
}

impl Dispatcher {
    pub fn new(prelude: Prelude) -> Dispatcher {
        Dispatcher { prelude, unfinished: None }
    }

    /// The next call, or else the time at which there will be one.
    #[inline]
    pub fn next(
        &mut self,
        port: &mut Port,
        inbox: &mut Inbox,
        usage: &mut PluginUsage,
    ) -> Result<(Job, Call), Option<Duration>> {
        if let Some(call) = self.unfinished.take().and_then(|delivery| self.deliver(delivery, port)) {
            return Ok((Job::Handler, call));
        }
        loop {
            let task = port.tasks.next_due();
            let is_tasks_turn = task.is_some_and(|due| {
                port.now.has_reached(due) && inbox.oldest().is_none_or(|came| due <= came)
            });
            let event = if let Some(lease) = port.lost.pop_first() {
                Arc::new(Event::lease_lost(&lease))
            } else if is_tasks_turn && let Some((id, next)) = port.tasks.take_next() {
                return Ok((Job::Task(id), self.prelude.call(next)));
            } else {
                inbox.pop().ok_or(task.map(|due| due.time))?
            };
            if let Some(call) = self.deliver(Delivery { event, after: 0, last: port.handlers.newest() }, port)
            {
                usage.events_handled += 1;
                return Ok((Job::Handler, call));
            }
            usage.events_ignored += 1;
        }
    }

    /// The call of the event's next handler, if one is left.
    #[inline(always)]
    fn deliver(&mut self, Delivery { event, after, last }: Delivery, port: &Port) -> Option<Call> {
        let (id, handler, is_last) = port.handlers.next(event.name(), after, last)?;
        let mut call = Call::function(handler);
        call.0.arguments = vec![event.payload().clone(), event.sender_name().into()];
        if !is_last {
            self.unfinished = Some(Delivery { event, after: id, last });
        }
        Some(call)
    }
}
