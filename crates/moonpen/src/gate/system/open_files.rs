//! The files that one sandbox has open.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use moonpen_vm::{Failure, FileId};

use crate::code::ErrorCode;
use crate::error::Error;
use crate::files::{Buffered, Ticket};
use crate::gate::Grant;

/// It is the process's, as a fork's heap still has the numbers of its template's files.
static NEXT_ID: AtomicI64 = AtomicI64::new(FileId::STDIN.0 + 1);

pub(super) struct OpenFile {
    pub content: Buffered,
    /// The grants that reading and writing need, if it is open for them.
    pub reading: Option<Arc<Grant>>,
    pub writing: Option<Arc<Grant>>,
    pub ticket: Ticket,
    pub is_temporary: bool,
}

#[derive(Default)]
pub(crate) struct OpenFiles {
    files: BTreeMap<FileId, OpenFile>,
    buffer_bytes: usize,
    /// The temporary files of a call that was stopped. Closing one deletes it, which would make the stop late.
    spent: Vec<Buffered>,
    /// Why some data could not be written, when no script was there to be told.
    loss: Option<io::Error>,
}

impl OpenFiles {
    pub(super) fn add(&mut self, file: OpenFile) -> FileId {
        let id = FileId(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        self.buffer_bytes += file.content.memory();
        self.files.insert(id, file);
        id
    }

    pub(super) fn has(&self, id: FileId) -> bool {
        self.files.contains_key(&id)
    }

    #[inline]
    pub(super) fn get(&mut self, id: FileId) -> Result<&mut OpenFile, Failure> {
        self.files.get_mut(&id).ok_or_else(Failure::wrong_direction)
    }

    pub(super) fn buffer_bytes(&self) -> usize {
        self.buffer_bytes
    }

    pub(super) fn close(&mut self, id: FileId) -> io::Result<()> {
        let Some(mut file) = self.files.remove(&id) else { return Ok(()) };
        self.buffer_bytes -= file.content.memory();
        file.content.flush()
    }

    pub(super) fn release(&mut self, id: FileId) {
        let loss = self.close(id).err();
        self.loss = self.loss.take().or(loss);
    }

    /// Whether it has nothing to write out, and nothing to tell.
    #[inline]
    pub fn is_idle(&self) -> bool {
        self.files.is_empty() && self.loss.is_none()
    }

    pub fn close_all(&mut self) {
        self.close_for_stop();
        self.tidy();
    }

    pub fn close_for_stop(&mut self) {
        self.flush_all();
        let temporary = std::mem::take(&mut self.files).into_values().filter(|file| file.is_temporary);
        self.spent.extend(temporary.map(|file| file.content));
        self.buffer_bytes = 0;
    }

    /// Sees to what the last call has left.
    #[inline]
    pub fn tidy(&mut self) {
        self.flush_all();
        self.spent.clear();
    }

    #[inline]
    fn flush_all(&mut self) {
        if !self.files.is_empty() {
            let losses = self.files.values_mut().filter_map(|file| file.content.flush().err());
            self.loss = losses.fold(self.loss.take(), |first, loss| first.or(Some(loss)));
        }
    }

    /// Writes out what a call has left in buffers, and tells of anything that has been lost.
    #[inline]
    pub fn end_call(&mut self) -> Result<(), Error> {
        self.flush_all();
        self.loss.take().map_or(Ok(()), |loss| {
            Err(Error::new(ErrorCode::HostError, format!("cannot write a file: {loss}")))
        })
    }
}
