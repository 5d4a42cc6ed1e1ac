//! A view of a file in which writes reach only memory.
//!
//! redb writes to a file as it opens it, and must repair one that a crash has left before it can read it. Through
//! this view it does all that to a file that may yet prove damaged or another program's.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Bound;

use parking_lot::Mutex;
use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub struct Rehearsal {
    file: FileBackend,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    len: u64,
    /// How much of the file no truncation has cut off.
    kept: u64,
    /// Offsets and bytes, oldest first.
    writes: Vec<(u64, Vec<u8>)>,
}

impl Rehearsal {
    pub fn new(file: File) -> io::Result<Rehearsal> {
        let len = file.metadata()?.len();
        let changes = Changes { len, kept: len, writes: Vec::new() };
        Ok(Rehearsal { file: FileBackend::new(file), changes: Mutex::new(changes) })
    }
}

/// How many of `len` bytes at `offset` lie before `end`.
fn before(end: u64, offset: u64, len: usize) -> usize {
    end.saturating_sub(offset).min(len as u64) as usize
}

impl StorageBackend for Rehearsal {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.changes.lock().len)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let changes = self.changes.lock();
        if before(changes.len, offset, out.len()) < out.len() {
            return Err(io::Error::from(ErrorKind::UnexpectedEof).into());
        }
        let (original, grown) = out.split_at_mut(before(changes.kept, offset, out.len()));
        self.file.read(offset, original)?;
        grown.fill(0);
        for (at, bytes) in &changes.writes {
            let source = &bytes[before(offset, *at, bytes.len())..];
            let start = before(*at, offset, out.len());
            let len = source.len().min(out.len() - start);
            out[start..start + len].copy_from_slice(&source[..len]);
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        let mut changes = self.changes.lock();
        (changes.len, changes.kept) = (len, changes.kept.min(len));
        changes.writes.iter_mut().for_each(|(at, bytes)| bytes.truncate(before(len, *at, bytes.len())));
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.changes.lock().writes.push((offset, data.to_vec()));
        Ok(())
    }

    // The locks are real, or a file that another process is writing would pass for a damaged one.

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.file.try_lock_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<(), BackendError> {
        self.file.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Result<bool, BackendError> {
        self.file.query_lock_range(start, end)
    }

    fn close(&self) -> Result<(), BackendError> {
        self.file.close()
    }
}
