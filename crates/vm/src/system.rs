//! What `io` and `os` ask of the program around the engine: files, standard input and the environment.
//!
//! The engine knows Lua's side of these, and the host decides what is allowed and does it.

use std::io::SeekFrom;

use moonpen_compiler::Program;

use crate::data::HostError;

/// The longest path, or name of a variable. The engine cuts a longer one to one byte more.
pub const LONGEST_PATH: usize = 4096;

/// Who asks, for the host's errors and records.
pub struct Caller {
    /// The library function, such as `io.open`.
    pub function: &'static str,
    /// The chunk and the line that called it.
    pub line: Option<(Program, u32)>,
}

/// Something that no grant allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Authority {
    /// Starting a process.
    Process,
    /// Loading native code.
    NativeCode,
}

/// The host's number for a file. It gives no authority, and names no other file once this one is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FileId(pub i64);

impl FileId {
    /// Standard input, which can only be read.
    pub const STDIN: FileId = FileId(0);
}

/// How a file is opened, as by C's `fopen`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// `r`
    Read,
    /// `w`
    Write,
    /// `a`
    Append,
    /// `r+`
    Update,
    /// `w+`
    WriteAndRead,
    /// `a+`
    AppendAndRead,
}

impl Mode {
    /// Whether a file that is opened so can be read.
    pub fn reads(self) -> bool {
        !matches!(self, Mode::Write | Mode::Append)
    }
}

/// What a library function is about to do with an open file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileUse {
    /// Read from it.
    Read,
    /// Write to it.
    Write,
    /// Seek, flush, or set its buffering.
    Control,
}

/// When what is written reaches the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Buffering {
    /// At once.
    None,
    /// At the end of a line.
    Line,
    /// When the buffer is full.
    Full,
}

/// What it took to serve a read or a write, which decides its cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Served {
    /// A buffer was enough.
    FromBuffer,
    /// The operating system was called.
    BySystem,
    /// There is no input yet. The run waits for the host's reply, and then asks again.
    NotYet,
}

/// Why an operation was not done.
#[derive(Debug)]
pub enum Failure {
    /// It failed as it might in C, with this text and `errno`. Most functions return these.
    Errno(Box<str>, i32),
    /// The host refused it, which is raised.
    Refused(Box<HostError>),
    /// The run is over, with [`Stop::Host`](crate::Stop::Host).
    Stopped,
}

impl Failure {
    /// Reading a file that is open only for writing, or the reverse.
    pub fn wrong_direction() -> Failure {
        Failure::Errno("Bad file descriptor".into(), 9)
    }
}

/// The system around a sandbox.
pub trait System {
    /// The error for a call that needs such an authority.
    fn deny(&mut self, caller: &Caller, authority: Authority) -> HostError;

    /// The value of an environment variable, if it is set and the script may know it.
    fn variable(&mut self, caller: &Caller, name: &[u8]) -> Result<Option<Vec<u8>>, Failure>;

    /// The Lua in the text of a source file, or why there is none.
    fn without_preamble<'a>(&self, text: &'a [u8]) -> Result<&'a [u8], &'static str>;

    /// Whether as many files are open as may be, so that it is worth closing those that are garbage.
    fn is_out_of_files(&self) -> bool;

    /// The bytes that the open files' buffers take, which count as the sandbox's memory.
    fn buffer_bytes(&self) -> usize;

    /// Opens a file.
    fn open(&mut self, caller: &Caller, path: &[u8], mode: Mode) -> Result<FileId, Failure>;

    /// Opens a new file that has no name.
    fn open_temporary(&mut self, caller: &Caller) -> Result<FileId, Failure>;

    /// Makes an empty file, and gives a path of it.
    fn name_temporary(&mut self, caller: &Caller) -> Result<Vec<u8>, Failure>;

    /// Removes a file or an empty folder.
    fn remove(&mut self, caller: &Caller, path: &[u8]) -> Result<(), Failure>;

    /// Renames a file or a folder.
    fn rename(&mut self, caller: &Caller, from: &[u8], to: &[u8]) -> Result<(), Failure>;

    /// Whether a file is still open. The host may close any between two calls.
    fn is_open(&self, file: FileId) -> bool;

    /// Admits a use of a file if that takes no error and no record. If it does not, [`System::admit_file`] decides.
    fn admit_file_quietly(&mut self, file: FileId, usage: FileUse) -> bool;

    /// Decides whether one call of a library function may use a file. It comes before each of the next five.
    fn admit_file(&mut self, caller: &Caller, file: FileId, usage: FileUse) -> Result<(), Failure>;

    /// Shows `take` the next bytes, of which there are none only at the end. It says how many it has used.
    fn read_file(&mut self, file: FileId, take: &mut dyn FnMut(&[u8]) -> usize) -> Result<Served, Failure>;

    /// Writes some kilobytes.
    fn write_file(&mut self, file: FileId, bytes: &[u8]) -> Result<Served, Failure>;

    /// Moves to a position, and gives it as counted from the start.
    fn seek(&mut self, file: FileId, position: SeekFrom) -> Result<u64, Failure>;

    /// Writes out what is buffered.
    fn flush(&mut self, file: FileId) -> Result<(), Failure>;

    /// Flushes a file, and sets its buffering.
    fn set_buffering(&mut self, file: FileId, buffering: Buffering) -> Result<(), Failure>;

    /// Flushes and closes a file, which is never refused.
    fn close(&mut self, file: FileId) -> Result<(), Failure>;

    /// The same where the script would not hear of a failure, so that the host must tell of it.
    fn release(&mut self, file: FileId);
}
