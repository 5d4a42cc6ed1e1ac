//! What reaches a runtime from other threads and from futures: wake-ups, and the host's events.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::task::{Wake, Waker};

use parking_lot::{Mutex, MutexGuard};

use super::event::Event;
use super::id::PluginId;
use crate::code::{Budget, ErrorCode};
use crate::convert::IntoValue;
use crate::error::Error;

const MOST_EVENTS: usize = 4096;
const MOST_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Signals(Mutex<Pending>);

#[derive(Default)]
struct Pending {
    woken: Vec<Arc<Bell>>,
    events: VecDeque<Event>,
    bytes: usize,
    /// The task that drives the runtime, while it sleeps.
    driver: Option<Waker>,
}

impl Signals {
    pub fn is_empty(&self) -> bool {
        let pending = self.0.lock();
        pending.woken.is_empty() && pending.events.is_empty()
    }

    pub fn wake_on_next(&self, driver: &Waker) {
        self.0.lock().driver = Some(driver.clone());
    }

    pub fn take_woken(&self) -> impl Iterator<Item = PluginId> + use<> {
        std::mem::take(&mut self.0.lock().woken).into_iter().map(|bell| {
            bell.is_ringing.swap(false, Ordering::AcqRel);
            bell.plugin
        })
    }

    pub fn event_count(&self) -> usize {
        self.0.lock().events.len()
    }

    pub fn take_event(&self) -> Option<Event> {
        let mut pending = self.0.lock();
        let event = pending.events.pop_front()?;
        pending.bytes -= event.bytes;
        Some(event)
    }
}

fn wake_driver(mut pending: MutexGuard<Pending>) {
    let driver = pending.driver.take();
    drop(pending);
    driver.into_iter().for_each(Waker::wake);
}

/// Asks for a turn for one plugin in the next tick.
pub(super) struct Bell {
    plugin: PluginId,
    is_ringing: AtomicBool,
    signals: Weak<Signals>,
}

impl Bell {
    pub fn waker(plugin: PluginId, signals: &Arc<Signals>) -> Waker {
        Arc::new(Bell { plugin, is_ringing: AtomicBool::new(false), signals: Arc::downgrade(signals) }).into()
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Bell>) {
        if !self.is_ringing.swap(true, Ordering::AcqRel)
            && let Some(signals) = self.signals.upgrade()
        {
            let mut pending = signals.0.lock();
            pending.woken.push(self);
            wake_driver(pending);
        }
    }
}

/// Emits the host's events from where the runtime is out of reach: another thread, or a host function. Get one from
/// [`Runtime::emitter`](super::Runtime::emitter).
///
/// ```
/// let runtime = moonpen::plugins::Runtime::new();
/// let emitter = runtime.emitter();
/// std::thread::spawn(move || emitter.emit("download.done", 200)).join().unwrap()?;
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Emitter(pub(super) Weak<Signals>);

impl Emitter {
    /// Emits an event as the next tick begins.
    ///
    /// While 4,096 events or 16 MiB wait for that, it gives `BUDGET_EXCEEDED` and emits nothing. Once the runtime is
    /// gone, it gives `TERMINATED`.
    pub fn emit(&self, name: &str, payload: impl IntoValue) -> Result<(), Error> {
        let event = Event::from_host(name, payload.into_value()?)?;
        let gone = || Error::new(ErrorCode::Terminated, "the plugin runtime has been dropped");
        let signals = self.0.upgrade().ok_or_else(gone)?;
        let mut pending = signals.0.lock();
        if pending.events.len() >= MOST_EVENTS || pending.bytes + event.bytes > MOST_BYTES {
            return Err(Error::exceeded(Budget::Queue, "too many of the host's events wait for a tick"));
        }
        pending.bytes += event.bytes;
        pending.events.push_back(event);
        wake_driver(pending);
        Ok(())
    }
}
