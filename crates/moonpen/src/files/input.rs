//! Standard input. A thread does the reading, so that a script's wait for it can end at a deadline or a cancellation.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io::{self, BufRead, ErrorKind, Read};
use std::sync::{Arc, LazyLock};
use std::task::{Poll, Waker};
use std::{mem, thread};

use moonpen_vm::Served;
use parking_lot::{Condvar, Mutex, MutexGuard};

/// The most that is read ahead.
const CHUNK: usize = 1 << 16;

type Reader = Box<dyn Read + Send>;

/// A stream that any number of sandboxes take bytes from. Nothing is read from it until one of them asks.
pub struct Input(Arc<Shared>);

struct Shared {
    inbox: Mutex<Inbox>,
    wanted: Condvar,
}

#[derive(Default)]
struct Inbox {
    /// It waits here until the thread is needed.
    reader: Option<Reader>,
    bytes: VecDeque<u8>,
    /// The end or an error, which is told once: a terminal may have more after it.
    interruption: Option<io::Result<()>>,
    /// Those who want the next read.
    waiting: Vec<Waker>,
    is_closed: bool,
}

impl Input {
    pub fn new(reader: impl Read + Send + 'static) -> Input {
        let inbox = Inbox { reader: Some(Box::new(reader)), ..Inbox::default() };
        Input(Arc::new(Shared { inbox: Mutex::new(inbox), wanted: Condvar::new() }))
    }

    /// There is one for the process, so that what has been read ahead is not lost with a sandbox.
    pub fn of_process() -> &'static Input {
        static STDIN: LazyLock<Input> = LazyLock::new(|| Input::new(io::stdin()));
        &STDIN
    }

    pub fn read(&self, take: &mut dyn FnMut(&[u8]) -> usize) -> io::Result<Served> {
        let mut inbox = self.0.inbox.lock();
        if !inbox.bytes.is_empty() {
            let used = take(inbox.bytes.as_slices().0);
            inbox.bytes.consume(used);
            return Ok(Served::FromBuffer);
        }
        if let Some(interruption) = inbox.interruption.take() {
            interruption?;
            take(&[]);
            return Ok(Served::BySystem);
        }
        Ok(Served::NotYet)
    }

    /// Has more read, and is ready when there is something for [`Input::read`].
    pub fn arrival(&self) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let shared = self.0.clone();
        poll_fn(move |task| {
            let mut inbox = shared.inbox.lock();
            if !inbox.bytes.is_empty() || inbox.interruption.is_some() || inbox.is_closed {
                return Poll::Ready(Ok(()));
            }
            if inbox.reader.is_some() {
                let shared = shared.clone();
                thread::Builder::new().name("moonpen stdin".into()).spawn(move || shared.serve())?;
            }
            if !inbox.waiting.iter().any(|known| known.will_wake(task.waker())) {
                inbox.waiting.push(task.waker().clone());
            }
            shared.wanted.notify_one();
            Poll::Pending
        })
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        self.0.inbox.lock().is_closed = true;
        self.0.wanted.notify_one();
    }
}

impl Shared {
    fn serve(&self) {
        // Two threads may have been started before either got here.
        let Some(mut reader) = self.inbox.lock().reader.take() else { return };
        let mut chunk = vec![0; CHUNK];
        loop {
            let mut inbox = self.inbox.lock();
            self.wanted.wait_while(&mut inbox, |inbox| inbox.waiting.is_empty() && !inbox.is_closed);
            if inbox.is_closed {
                return;
            }
            match MutexGuard::unlocked(&mut inbox, || reader.read(&mut chunk)) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Ok(len @ 1..) => inbox.bytes.extend(&chunk[..len]),
                ended => inbox.interruption = Some(ended.map(drop)),
            }
            let waiting = mem::take(&mut inbox.waiting);
            drop(inbox);
            waiting.into_iter().for_each(Waker::wake);
        }
    }
}
