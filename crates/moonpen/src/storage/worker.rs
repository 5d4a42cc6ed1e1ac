//! The thread that does one file's disk work, so that no script's thread waits for the disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};

use futures_channel::oneshot;
use moonpen_vm::Value;
use parking_lot::{Condvar, Mutex};
use redb::Database;

use super::opening::{self, Unusable};
use super::owner::Owner;
use super::tables;
pub use super::tables::Change;
use crate::code::ErrorCode;
use crate::error::Error;

/// The most requests that are taken at once, so that a flood of them does not put off every answer.
const BATCH: usize = 1024;

/// The files that this process has open, by their real paths. One whose worker has gone is still being closed.
static OPEN: Mutex<BTreeMap<PathBuf, Weak<Worker>>> = Mutex::new(BTreeMap::new());
static CLOSED: Condvar = Condvar::new();

type Reply<T> = oneshot::Sender<Result<T, Error>>;

enum Request {
    Get(Vec<u8>, Reply<Value>),
    Keys(Owner, Reply<Vec<Vec<u8>>>),
    /// The caller keeps the value, so that abandoned calls cannot pile up data behind a slow disk.
    Set(Weak<Change>, Reply<()>),
}

pub struct Worker {
    path: PathBuf,
    running: Option<(mpsc::Sender<Request>, JoinHandle<()>)>,
}

impl Worker {
    /// The file's one worker in this process.
    pub fn of(path: &Path) -> Result<Arc<Worker>, Unusable> {
        let path = opening::find_or_make(path)?;
        let mut open = OPEN.lock();
        while let Some(entry) = open.get(&path) {
            match entry.upgrade() {
                Some(worker) => return Ok(worker),
                None => CLOSED.wait(&mut open),
            }
        }
        let (database, (requests, queue)) = (opening::open(&path)?, mpsc::channel());
        let thread = thread::Builder::new().name("moonpen storage".into());
        let listed = path.clone();
        let thread = thread.spawn(move || {
            let _listing = Listing(listed);
            serve(database, &queue);
        })?;
        let running = Some((requests, thread));
        let worker = Arc::new(Worker { path: path.clone(), running });
        open.insert(path, Arc::downgrade(&worker));
        Ok(worker)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub async fn get(&self, place: Vec<u8>) -> Result<Value, Error> {
        self.ask(|reply| Request::Get(place, reply)).await
    }

    pub async fn keys(&self, owner: Owner) -> Result<Vec<Vec<u8>>, Error> {
        self.ask(|reply| Request::Keys(owner, reply)).await
    }

    pub async fn set(&self, change: Change) -> Result<(), Error> {
        let change = Arc::new(change);
        self.ask(|reply| Request::Set(Arc::downgrade(&change), reply)).await
    }

    async fn ask<T>(&self, request: impl FnOnce(Reply<T>) -> Request) -> Result<T, Error> {
        let (reply, answer) = oneshot::channel();
        if let Some((requests, _)) = &self.running {
            // If the thread has died, the reply is dropped, which the wait below reports.
            requests.send(request(reply)).ok();
        }
        answer.await.unwrap_or_else(|_| Err(failure(&"its thread has ended")))
    }
}

/// Waits for the file to be closed, so that it can be opened again at once, by any process.
impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((requests, thread)) = self.running.take() {
            drop(requests);
            // An executor may drop a task as it wakes it, and so drop this on the worker's own thread.
            if thread.thread().id() != thread::current().id() {
                thread.join().ok();
            }
        }
    }
}

/// Takes a file off the list of open ones, however its thread ends.
struct Listing(PathBuf);

impl Drop for Listing {
    fn drop(&mut self) {
        OPEN.lock().remove(&self.0);
        CLOSED.notify_all();
    }
}

/// All the changes that gathered during one commit go into the next.
fn serve(database: Database, queue: &Receiver<Request>) {
    while let Ok(first) = queue.recv() {
        let (mut changes, mut replies) = (Vec::new(), Vec::new());
        for request in [first].into_iter().chain(queue.try_iter()).take(BATCH) {
            match request {
                Request::Get(place, reply) => look_up(reply, || tables::get(&database, &place)),
                Request::Keys(owner, reply) => look_up(reply, || tables::keys(&database, &owner)),
                Request::Set(change, reply) => {
                    if let Some(change) = change.upgrade() {
                        changes.push(change);
                        replies.push(reply);
                    }
                }
            }
        }
        if !changes.is_empty() {
            let verdicts = tables::apply(&database, changes.iter().map(Arc::as_ref))
                .unwrap_or_else(|error| changes.iter().map(|_| Err(failure(&error))).collect());
            replies.into_iter().zip(verdicts).for_each(|(reply, verdict)| drop(reply.send(verdict)));
        }
    }
}

fn look_up<T>(reply: Reply<T>, read: impl FnOnce() -> Result<T, redb::Error>) {
    if !reply.is_canceled() {
        reply.send(read().map_err(|error| failure(&error))).ok();
    }
}

fn failure(reason: &dyn std::fmt::Display) -> Error {
    Error::new(ErrorCode::HostError, format!("the storage file has failed: {reason}"))
}
