//! The sandboxes that are kept from call to call.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use moonpen::{Budget, Error, Sandbox};
use tokio::sync::Mutex;

use crate::failure::invalid;

const MOST_NAME_BYTES: usize = 128;

/// A session that has not begun, or has been closed, is `None`. Calls take turns at its lock in order.
pub type Session = Arc<Mutex<Option<Resting>>>;

/// A sandbox between two calls.
pub struct Resting {
    pub sandbox: Sandbox,
    pub since: Instant,
}

pub struct Sessions {
    named: std::sync::Mutex<BTreeMap<String, Session>>,
    most: usize,
    idle: Duration,
}

impl Sessions {
    pub fn new(most: usize, idle: Duration) -> Sessions {
        Sessions { named: Default::default(), most, idle }
    }

    /// The session of that name. No other is dropped to make room for it, since its globals may be hard to make again.
    pub fn find_or_add(&self, name: &str) -> Result<Session, Error> {
        if !(1..=MOST_NAME_BYTES).contains(&name.len()) {
            let message = format!("the name of a session has 1 to {MOST_NAME_BYTES} bytes");
            return Err(invalid(message));
        }
        let mut named = self.unexpired();
        if named.len() >= self.most && !named.contains_key(name) {
            let names = named.keys().cloned().collect::<Vec<_>>();
            let message = format!("the server already has its most sessions, {}", self.most);
            return Err(Error::exceeded(Budget::Queue, message).with_help(move || {
                Some(format!("run without `session`, or use one of {names:?}, or end one with `close`"))
            }));
        }
        Ok(named.entry(name.into()).or_default().clone())
    }

    /// Frees the memory of expired sessions even if no call comes.
    pub async fn keep_expiring(self: Arc<Sessions>) {
        loop {
            tokio::time::sleep(self.idle.clamp(Duration::from_secs(1), Duration::from_secs(60))).await;
            drop(self.unexpired());
        }
    }

    fn unexpired(&self) -> MutexGuard<'_, BTreeMap<String, Session>> {
        let mut named = self.named.lock().unwrap_or_else(PoisonError::into_inner);
        // A session that is shared has a call running or waiting.
        named.retain(|_, session| {
            Arc::get_mut(session).is_none_or(|session| {
                session.get_mut().as_ref().is_some_and(|resting| resting.since.elapsed() < self.idle)
            })
        });
        named
    }
}
