//! Running a call with its output going to the process's own streams.
//!
//! Output is written between slices. That keeps it both buffered and prompt, and a slow reader does not use up the
//! script's running time.

use std::io::{self, IsTerminal, Write};
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;
use std::time::{Duration, Instant};

use moonpen::{Builder, Error, ErrorCode, Sandbox, Slice, Step, Stream, Value};

use crate::escape::{escape, unfinished};

/// How long output may wait.
const PATIENCE: Duration = Duration::from_millis(10);

/// Runs of bytes for one stream or the other, in order.
type Waiting = Vec<(Stream, Vec<u8>)>;

#[derive(Default)]
pub struct Console {
    waiting: Arc<Mutex<Waiting>>,
    /// Whether a terminal's cursor is in the middle of a line.
    is_mid_line: bool,
}

fn lock(waiting: &Mutex<Waiting>) -> MutexGuard<'_, Waiting> {
    waiting.lock().unwrap_or_else(PoisonError::into_inner)
}

fn append(waiting: &Mutex<Waiting>, stream: Stream, bytes: &[u8]) {
    let mut waiting = lock(waiting);
    match waiting.last_mut() {
        Some((last, run)) if *last == stream => run.extend_from_slice(bytes),
        _ => waiting.push((stream, bytes.into())),
    }
}

/// Runs the call that was started, and calls `between` after each slice but the last.
pub fn drive(
    sandbox: &mut Sandbox,
    slice: Slice,
    mut between: impl FnMut(&Step) -> io::Result<()>,
) -> io::Result<Result<Vec<Value>, Error>> {
    let (parker, unparker) = parking::pair();
    let waker = Waker::from(unparker);
    loop {
        let step = match sandbox.resume_with(&waker, slice) {
            Ok(Step::Finished(values)) => return Ok(Ok(values)),
            Ok(step) => step,
            Err(error) => return Ok(Err(error)),
        };
        between(&step)?;
        if step == Step::Waiting {
            // Neither Ctrl-C nor the wall deadline wakes it.
            parker.park_timeout(PATIENCE);
        }
    }
}

impl Console {
    pub fn attach(&self, builder: Builder) -> Builder {
        let waiting = self.waiting.clone();
        builder.output(move |stream, bytes| {
            append(&waiting, stream, bytes);
            Ok(())
        })
    }

    /// Runs the call that was started, and prints what it returns after its output.
    pub fn finish(
        &mut self,
        sandbox: &mut Sandbox,
        slice: Option<Slice>,
    ) -> io::Result<Result<Vec<Value>, Error>> {
        let mut written = Instant::now();
        let result = drive(sandbox, slice.unwrap_or(Slice::time(PATIENCE)), |step| {
            // A prompt has to be seen before the script waits for its answer.
            if *step == Step::Waiting || written.elapsed() >= PATIENCE {
                self.flush(false)?;
                written = Instant::now();
            }
            Ok(())
        })?;
        self.flush(true)?;
        // A terminal has echoed Ctrl-C.
        self.is_mid_line |= io::stderr().is_terminal()
            && result.as_ref().is_err_and(|error| error.code() == ErrorCode::Cancelled);
        let values = result.as_deref().unwrap_or_default();
        if result.is_err() || !values.is_empty() {
            self.end_line()?;
        }
        self.print(values)?;
        Ok(result)
    }

    fn print(&mut self, values: &[Value]) -> io::Result<()> {
        for (index, value) in values.iter().enumerate() {
            match value.as_bytes() {
                Some(bytes) => append(&self.waiting, Stream::Out, bytes),
                None => append(&self.waiting, Stream::Out, value.to_string().as_bytes()),
            }
            append(&self.waiting, Stream::Out, if index + 1 < values.len() { b"\t" } else { b"\n" });
        }
        self.flush(true)
    }

    /// Moves a terminal's cursor to the start of a line, so that what comes next does not run into the output.
    pub fn end_line(&mut self) -> io::Result<()> {
        if self.is_mid_line {
            append(&self.waiting, if io::stdout().is_terminal() { Stream::Out } else { Stream::Err }, b"\n");
        }
        self.flush(true)
    }

    /// Writes what is waiting. Unless that `is_all`, half a character waits for its other half.
    fn flush(&mut self, is_all: bool) -> io::Result<()> {
        let mut runs = mem::take(&mut *lock(&self.waiting));
        if let Some((stream, run)) = runs.last_mut().filter(|(_, run)| !is_all && unfinished(run) > 0) {
            append(&self.waiting, *stream, &run.split_off(run.len() - unfinished(run)));
        }
        runs.iter().try_for_each(|(stream, run)| match stream {
            Stream::Out => self.write(io::stdout(), run),
            Stream::Err => self.write(io::stderr(), run),
        })
    }

    fn write(&mut self, mut stream: impl Write + IsTerminal, bytes: &[u8]) -> io::Result<()> {
        if stream.is_terminal() {
            self.is_mid_line = bytes.last().map_or(self.is_mid_line, |&last| last != b'\n');
            stream.write_all(escape(bytes).as_bytes())?;
        } else {
            stream.write_all(bytes)?;
        }
        stream.flush()
    }
}
