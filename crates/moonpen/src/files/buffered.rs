//! One open file, with its buffers.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};

use cap_std::fs::File;
use moonpen_vm::{Buffering, Mode, Served};

const BUFFER: usize = 8192;

/// At most one of the two buffers has anything in it.
pub struct Buffered {
    reader: BufReader<File>,
    unwritten: Vec<u8>,
    buffering: Buffering,
    /// Whether a write lands where the last seek went, and not always at the end.
    writes_in_place: bool,
    /// How far past the end the last seek went.
    gap: u64,
}

impl Buffered {
    pub fn new(mut file: File, mode: Mode) -> io::Result<Buffered> {
        if mode == Mode::Append {
            file.seek(SeekFrom::End(0))?;
        }
        let room = |is_unused| if is_unused { 0 } else { BUFFER };
        Ok(Buffered {
            reader: BufReader::with_capacity(room(!mode.reads()), file),
            unwritten: Vec::with_capacity(room(mode == Mode::Read)),
            buffering: Buffering::Full,
            writes_in_place: matches!(mode, Mode::Write | Mode::Update | Mode::WriteAndRead),
            gap: 0,
        })
    }

    pub fn memory(&self) -> usize {
        self.reader.capacity() + self.unwritten.capacity()
    }

    #[inline]
    pub fn read(&mut self, take: &mut dyn FnMut(&[u8]) -> usize) -> io::Result<Served> {
        let served = if self.reader.buffer().is_empty() { Served::BySystem } else { Served::FromBuffer };
        self.flush()?;
        let used = take(self.reader.fill_buf()?);
        self.reader.consume(used);
        Ok(served)
    }

    /// By how much a write of that many bytes may lengthen the file.
    pub fn growth(&self, len: usize) -> u64 {
        if len == 0 { 0 } else { self.gap + len as u64 }
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<Served> {
        if bytes.is_empty() {
            return Ok(Served::FromBuffer);
        }
        self.gap = 0;
        let mut served = Served::FromBuffer;
        if !self.reader.buffer().is_empty() {
            let ahead = self.reader.buffer().len();
            self.reader.get_mut().seek_relative(-(ahead as i64))?;
            self.reader.consume(ahead);
            served = Served::BySystem;
        }
        let is_due = match self.buffering {
            Buffering::None => true,
            Buffering::Line => memchr::memchr(b'\n', bytes).is_some(),
            Buffering::Full => false,
        };
        let is_direct = is_due || bytes.len() >= BUFFER;
        if is_direct || self.unwritten.len() + bytes.len() > BUFFER {
            self.flush()?;
            served = Served::BySystem;
        }
        if is_direct {
            self.reader.get_mut().write_all(bytes)?;
        } else {
            self.unwritten.extend_from_slice(bytes);
        }
        Ok(served)
    }

    pub fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        let position = self.reader.seek(position)?;
        if self.writes_in_place {
            self.gap = position.saturating_sub(self.reader.get_ref().metadata()?.len());
        }
        Ok(position)
    }

    /// What cannot be written is given up, so that one failure is told once.
    #[inline]
    pub fn flush(&mut self) -> io::Result<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let written = self.reader.get_mut().write_all(&self.unwritten);
        self.unwritten.clear();
        written
    }

    pub fn set_buffering(&mut self, buffering: Buffering) -> io::Result<()> {
        self.buffering = buffering;
        self.flush()
    }
}

/// Only a sandbox that is dropped in the middle of a call has anything left to write, and nobody left to tell.
impl Drop for Buffered {
    fn drop(&mut self) {
        self.flush().ok();
    }
}
