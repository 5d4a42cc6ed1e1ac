//! What a script does to the entries of its folders: opening, making, removing and renaming them.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use bstr::ByteSlice;
use cap_std::fs::File;
use moonpen_vm::{Caller, Failure, FileId, LONGEST_PATH, Mode, Value};

use super::open_files::OpenFile;
use super::paths::{Folders, Location, READ, Rights, WRITE};
use super::{errno, needs};
use crate::code::ErrorCode;
use crate::error::Error;
use crate::files::{Buffered, NEW_FILE_BYTES, Ticket, check_kind, is_escape};
use crate::gate::{Gate, Needs, not_granted};
use crate::inert::Brief;

const OUTSIDE: &str = "it leads outside the granted folders";

impl Gate {
    /// Records a refusal that concerns a path.
    fn deny_path(&mut self, caller: &Caller, rights: Rights, path: &[u8], reason: &str) -> Failure {
        let message = format!("{} cannot reach '{}': {reason}", caller.function, Brief(path.as_bstr()));
        let error = Error::new(ErrorCode::CapabilityDenied, message);
        self.refuse(&caller.line, Needs { capability: Some(rights[0]), ..needs(caller) }, &error);
        self.failure(error)
    }

    fn require(&mut self, caller: &Caller, rights: Rights) -> Result<(), Failure> {
        let Some(&missing) = rights.iter().find(|right| !self.holds(right, None)) else { return Ok(()) };
        let needs = Needs { capability: Some(missing), ..needs(caller) };
        let error = not_granted(needs, missing);
        self.calls += 1;
        self.refuse(&caller.line, needs, &error);
        Err(self.failure(error))
    }

    fn locate(&mut self, caller: &Caller, path: &[u8], rights: Rights) -> Result<Location, Failure> {
        self.require(caller, rights)?;
        let parsed = match path.to_path() {
            _ if path.is_empty() => Err(("No such file or directory", 2)),
            _ if path.len() > LONGEST_PATH => Err(("File name too long", 36)),
            Ok(parsed) if !path.contains(&0) => Ok(parsed),
            _ => Err(("Invalid argument", 22)),
        };
        let parsed = parsed.map_err(|(text, number)| Failure::Errno(text.into(), number))?;
        match Folders::among(&self.grants).locate(parsed, rights) {
            Ok(Some(location)) => Ok(location),
            Ok(None) => {
                self.calls += 1;
                let reason = format!("it is in no folder for which '{}' is granted", rights.join("' and '"));
                Err(self.deny_path(caller, rights, path, &reason))
            }
            Err(error) => Err(self.failure(error)),
        }
    }

    fn admit_at(&mut self, caller: &Caller, location: &Location, paths: &[&[u8]]) -> Result<(), Failure> {
        let arguments: Vec<Value> = paths.iter().map(|&path| path.into()).collect();
        self.admit_under(caller, &location.permits[0], 1, &arguments)
    }

    fn outcome<T>(
        &mut self,
        caller: &Caller,
        rights: Rights,
        path: &[u8],
        result: io::Result<T>,
    ) -> Result<T, Failure> {
        result.map_err(|error| {
            if is_escape(&error) { self.deny_path(caller, rights, path, OUTSIDE) } else { errno(error) }
        })
    }

    fn ticket(&mut self) -> Result<Ticket, Failure> {
        self.recipe
            .surroundings
            .quota()
            .ticket()
            .ok_or_else(|| Failure::Errno("Too many open files".into(), 24))
    }

    /// Pays for a new file, and takes the payment back if none is made.
    fn making<T>(&mut self, make: impl FnOnce() -> io::Result<T>) -> Result<io::Result<T>, Failure> {
        let quota = self.recipe.surroundings.quota().clone();
        quota.spend(NEW_FILE_BYTES).map_err(|error| self.failure(error))?;
        Ok(make().inspect_err(|_| quota.refund(NEW_FILE_BYTES)))
    }

    fn keep_open(
        &mut self,
        file: File,
        mode: Mode,
        location: Location,
        ticket: Ticket,
    ) -> Result<FileId, Failure> {
        let content = Buffered::new(file, mode).map_err(errno)?;
        let reading = location.permits.last().filter(|_| mode.reads()).cloned();
        let writing = location.permits.first().filter(|_| mode != Mode::Read).cloned();
        Ok(self.files.add(OpenFile { content, reading, writing, ticket, is_temporary: false }))
    }

    pub(super) fn open_entry(&mut self, caller: &Caller, path: &[u8], mode: Mode) -> Result<FileId, Failure> {
        let rights: Rights = match mode {
            Mode::Read => &[READ],
            // `w+` can read only what it has written.
            Mode::Write | Mode::Append | Mode::WriteAndRead => &[WRITE],
            Mode::Update | Mode::AppendAndRead => &[WRITE, READ],
        };
        let location = self.locate(caller, path, rights)?;
        self.admit_at(caller, &location, &[path])?;
        let open = || location.folder().open_file(&location.rest, mode);
        let found = location.folder().metadata(&location.rest);
        if let Ok(metadata) = &found
            && self.recipe.surroundings.protected.iter().any(|protected| protected.is_file(metadata))
        {
            return Err(self.deny_path(caller, rights, path, "the host keeps it to itself"));
        }
        let (ticket, may_make) = (self.ticket()?, !matches!(mode, Mode::Read | Mode::Update));
        let opened = match found {
            Ok(metadata) => check_kind(&metadata).and_then(|()| open()),
            Err(error) if may_make && error.kind() == ErrorKind::NotFound => self.making(open)?,
            Err(error) => Err(error),
        };
        let file = self.outcome(caller, rights, path, opened)?;
        self.keep_open(file, mode, location, ticket)
    }

    fn make_temporary(&mut self, caller: &Caller) -> Result<(Location, File), Failure> {
        self.require(caller, &[WRITE])?;
        let location = Folders::among(&self.grants).first_writable();
        let location =
            location.ok_or_else(|| self.deny_path(caller, &[WRITE], b".", "the grant has been revoked"))?;
        self.admit_at(caller, &location, &[])?;
        let (name, file) = self.making(|| location.folder().make_temporary())?.map_err(errno)?;
        Ok((location.with_rest(name), file))
    }

    pub(super) fn open_nameless(&mut self, caller: &Caller) -> Result<FileId, Failure> {
        let (location, file) = self.make_temporary(caller)?;
        location.folder().remove(&location.rest).map_err(errno)?;
        self.recipe.surroundings.quota().refund(NEW_FILE_BYTES);
        let ticket = self.ticket()?;
        let id = self.keep_open(file, Mode::WriteAndRead, location, ticket)?;
        self.files.get(id)?.is_temporary = true;
        Ok(id)
    }

    pub(super) fn make_named(&mut self, caller: &Caller) -> Result<PathBuf, Failure> {
        self.make_temporary(caller).map(|(location, _)| location.folder().path_of(&location.rest))
    }

    pub(super) fn remove_entry(&mut self, caller: &Caller, path: &[u8]) -> Result<(), Failure> {
        let location = self.locate(caller, path, &[WRITE])?;
        self.admit_at(caller, &location, &[path])?;
        self.outcome(caller, &[WRITE], path, location.folder().remove(&location.rest))
    }

    pub(super) fn rename_entry(&mut self, caller: &Caller, from: &[u8], to: &[u8]) -> Result<(), Failure> {
        let target = self.locate(caller, to, &[WRITE])?;
        // Moving a file to where it can be read is a way of reading it.
        let reveals = Folders::among(&self.grants).can_read_in(target.folder());
        let source = self.locate(caller, from, if reveals { &[WRITE, READ] } else { &[WRITE] })?;
        self.admit_at(caller, &source, &[from, to])?;
        let renamed = source.folder().rename(&source.rest, target.folder(), &target.rest);
        let blamed = if renamed.is_err() && !source.folder().has(&source.rest) { from } else { to };
        self.outcome(caller, &[WRITE], blamed, renamed)
    }
}
