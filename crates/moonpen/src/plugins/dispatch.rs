//! Choosing a plugin's next call: news of a lost lease, and then whichever event or task has waited longest.

use std::sync::Arc;
use std::time::Duration;

use super::event::Event;
use super::inbox::Inbox;
use super::port::Port;
use super::prelude::Prelude;
use super::status::PluginUsage;
use crate::{Call, Function};

/// What a call is for.
#[derive(Clone, Copy)]
pub(super) enum Job {
    Main,
    Handler,
    Task(u64),
}

/// A call that has yet to start.
pub(super) enum Start {
    Handler(Function, Arc<Event>),
    Task(u64, Box<Call>),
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
    ) -> Result<Start, Option<Duration>> {
        if let Some(start) = self.unfinished.take().and_then(|delivery| self.deliver(delivery, port)) {
            return Ok(start);
        }
        loop {
            let task = port.tasks.next_due();
            let is_tasks_turn = task.is_some_and(|due| {
                port.now.has_reached(due) && inbox.oldest().is_none_or(|came| due <= came)
            });
            let event = if let Some(lease) = port.lost.pop_first() {
                Arc::new(Event::lease_lost(&lease))
            } else if is_tasks_turn && let Some((id, next)) = port.tasks.take_next() {
                return Ok(Start::Task(id, Box::new(self.prelude.call(next))));
            } else {
                inbox.pop().ok_or(task.map(|due| due.time))?
            };
            if let Some(start) =
                self.deliver(Delivery { event, after: 0, last: port.handlers.newest() }, port)
            {
                usage.events_handled += 1;
                return Ok(start);
            }
            usage.events_ignored += 1;
        }
    }

    /// The call of the event's next handler, if one is left.
    #[inline(always)]
    fn deliver(&mut self, Delivery { event, after, last }: Delivery, port: &Port) -> Option<Start> {
        let (id, handler, is_last) = port.handlers.next(event.name(), after, last)?;
        if !is_last {
            self.unfinished = Some(Delivery { event: event.clone(), after: id, last });
        }
        Some(Start::Handler(handler.clone(), event))
    }
}
