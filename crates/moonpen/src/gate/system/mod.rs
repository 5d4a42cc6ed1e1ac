//! The built-in capabilities, behind `io`, `os` and `storage`. Each use of one passes the gate's own checks.

mod entries;
mod open_files;
mod paths;
#[cfg_attr(not(feature = "storage"), path = "no_storage.rs")]
mod storage;
mod surroundings;

use std::io::{self, SeekFrom};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;
use moonpen_vm::{
    Authority, Buffering, Caller, Failure, FileId, FileUse, HostError, HostValue, Mode, Served, System, Value,
};
pub(crate) use open_files::OpenFiles;
pub(super) use storage::{open_storage, storage_functions};
pub(crate) use surroundings::Surroundings;

use super::async_context::Work;
use super::capability::Resource;
use super::function::HostFunction;
use super::outer::Outer;
use super::{Gate, Grant, Needs};
use crate::code::ErrorCode;
use crate::error::Error;
use crate::files::{Folder, Input};
use crate::source::preamble;

pub(crate) const STDIN: &str = "stdin";

pub(super) fn open_folder(path: &str) -> Result<Resource, Error> {
    let folder = Folder::open(Path::new(path)).map_err(|error| {
        Error::new(ErrorCode::InvalidArgument, format!("cannot open the folder {path}: {error}"))
    })?;
    Ok(Arc::new(folder))
}

pub(super) fn open_variable(name: &str) -> Result<Resource, Error> {
    if name.contains(['=', '\0']) {
        let message = "`env=NAME` takes only the name of a variable, whose value comes from the environment";
        return Err(Error::new(ErrorCode::InvalidArgument, message));
    }
    Ok(Arc::new(()))
}

fn needs(caller: &Caller) -> Needs<'static> {
    Needs::nothing(caller.function)
}

/// A failure as C words it. One that is not the system's counts as `EINVAL`.
#[cold]
fn errno(error: io::Error) -> Failure {
    let text = error.to_string();
    Failure::Errno(
        text.split(" (os error").next().unwrap_or(&text).into(),
        error.raw_os_error().unwrap_or(22),
    )
}

impl Gate {
    /// Raises an error in the script, or stops the run with it.
    #[cold]
    fn failure(&mut self, error: Error) -> Failure {
        if !error.code().stops() {
            return Failure::Refused(Box::new(error.for_script()));
        }
        self.stop.get_or_insert(error);
        Failure::Stopped
    }

    #[inline]
    fn admit_under(
        &mut self,
        caller: &Caller,
        grant: &Grant,
        actions: u64,
        arguments: &[Value],
    ) -> Result<(), Failure> {
        let needs = Needs {
            capability: Some(&grant.capability),
            scope: grant.scope.as_deref(),
            actions,
            ..needs(caller)
        };
        self.admit(&caller.line, needs, arguments).map_err(|error| self.failure(error))
    }

    /// The grant that a use of an open file needs.
    #[inline]
    fn permit(&mut self, file: FileId, usage: FileUse) -> Result<&Arc<Grant>, Failure> {
        let file = self.files.get(file)?;
        match usage {
            FileUse::Read => file.reading.as_ref(),
            FileUse::Write => file.writing.as_ref(),
            FileUse::Control => file.writing.as_ref().or(file.reading.as_ref()),
        }
        .ok_or_else(Failure::wrong_direction)
    }

    fn input(&self) -> Option<&Input> {
        let grant = self.live_grants().filter(|grant| grant.capability == STDIN).last()?;
        Some(grant.resource().unwrap_or_else(|| Input::of_process()))
    }

    fn read_input(&mut self, take: &mut dyn FnMut(&[u8]) -> usize) -> Result<Served, Failure> {
        static WAIT: LazyLock<HostValue> = LazyLock::new(|| {
            Outer::Function(HostFunction::new("wait for stdin", |_, ()| Ok(()))).into_value()
        });
        let Some(input) = self.input() else {
            return Err(self.failure(super::not_granted(Needs::nothing("io.read"), STDIN)));
        };
        let served = input.read(take).map_err(errno)?;
        if served == Served::NotYet {
            let arrival = input.arrival();
            self.later =
                Some(Work::without_errands(WAIT.clone(), async { Ok(arrival.await.map(|()| Vec::new())?) }));
        }
        Ok(served)
    }
}

impl System for Gate {
    fn deny(&mut self, caller: &Caller, authority: Authority) -> HostError {
        let (act, advice) = match authority {
            Authority::Process => {
                ("start a process", "do the work in Lua, or return what the host should do")
            }
            Authority::NativeCode => ("load native code", "use a module that is written in Lua"),
        };
        let message = format!("{} is denied: a sandbox cannot {act}", caller.function);
        let error = Error::new(ErrorCode::CapabilityDenied, message)
            .with_help(move || Some(format!("no grant allows it; {advice}")));
        self.calls += 1;
        self.refuse(&caller.line, needs(caller), &error);
        error.for_script()
    }

    fn variable(&mut self, caller: &Caller, name: &[u8]) -> Result<Option<Vec<u8>>, Failure> {
        let Ok(name) = name.to_str() else { return Ok(None) };
        let needs = Needs { capability: Some("env"), scope: Some(name), actions: 1, ..needs(caller) };
        match self.admit(&caller.line, needs, &[]) {
            Ok(()) => {}
            // Libraries look at the environment as they load. The audit trail has the refusal.
            Err(error) if error.code() == ErrorCode::CapabilityDenied => return Ok(None),
            Err(error) => return Err(self.failure(error)),
        }
        Ok(std::env::var_os(name)
            .map(|value| value.into_encoded_bytes())
            .inspect(|value| self.audit.add_secret(value)))
    }

    fn without_preamble<'a>(&self, text: &'a [u8]) -> Result<&'a [u8], &'static str> {
        preamble(text, true).map(|start| &text[start..])
    }

    fn is_out_of_files(&self) -> bool {
        self.recipe.surroundings.is_out_of_files()
    }

    fn buffer_bytes(&self) -> usize {
        self.files.buffer_bytes()
    }

    fn open(&mut self, caller: &Caller, path: &[u8], mode: Mode) -> Result<FileId, Failure> {
        self.open_entry(caller, path, mode)
    }

    fn open_temporary(&mut self, caller: &Caller) -> Result<FileId, Failure> {
        self.open_nameless(caller)
    }

    fn name_temporary(&mut self, caller: &Caller) -> Result<Vec<u8>, Failure> {
        Ok(self.make_named(caller)?.into_os_string().into_encoded_bytes())
    }

    fn remove(&mut self, caller: &Caller, path: &[u8]) -> Result<(), Failure> {
        self.remove_entry(caller, path)
    }

    fn rename(&mut self, caller: &Caller, from: &[u8], to: &[u8]) -> Result<(), Failure> {
        self.rename_entry(caller, from, to)
    }

    fn is_open(&self, file: FileId) -> bool {
        self.files.has(file)
    }

    fn admit_file_quietly(&mut self, file: FileId, usage: FileUse) -> bool {
        let is_granted = match file {
            FileId::STDIN => self.holds(STDIN, None),
            _ => self.permit(file, usage).is_ok_and(|grant| grant.is_live()),
        };
        let is_admitted = is_granted && !self.is_recording();
        self.calls += u64::from(is_admitted);
        is_admitted
    }

    fn admit_file(&mut self, caller: &Caller, file: FileId, usage: FileUse) -> Result<(), Failure> {
        if file == FileId::STDIN {
            let needs = Needs { capability: Some(STDIN), ..needs(caller) };
            return self.admit(&caller.line, needs, &[]).map_err(|error| self.failure(error));
        }
        let grant = self.permit(file, usage)?.clone();
        self.admit_under(caller, &grant, 0, &[])
    }

    fn read_file(&mut self, file: FileId, take: &mut dyn FnMut(&[u8]) -> usize) -> Result<Served, Failure> {
        match file {
            FileId::STDIN => self.read_input(take),
            _ => self.files.get(file)?.content.read(take).map_err(errno),
        }
    }

    fn write_file(&mut self, file: FileId, bytes: &[u8]) -> Result<Served, Failure> {
        let file = self.files.get(file)?;
        match file.ticket.quota().spend(file.content.growth(bytes.len())) {
            Ok(()) => file.content.write(bytes).map_err(errno),
            Err(error) => Err(self.failure(error)),
        }
    }

    fn seek(&mut self, file: FileId, position: SeekFrom) -> Result<u64, Failure> {
        self.files.get(file)?.content.seek(position).map_err(errno)
    }

    fn flush(&mut self, file: FileId) -> Result<(), Failure> {
        self.files.get(file)?.content.flush().map_err(errno)
    }

    fn set_buffering(&mut self, file: FileId, buffering: Buffering) -> Result<(), Failure> {
        self.files.get(file)?.content.set_buffering(buffering).map_err(errno)
    }

    fn close(&mut self, file: FileId) -> Result<(), Failure> {
        self.files.close(file).map_err(errno)
    }

    fn release(&mut self, file: FileId) {
        self.files.release(file);
    }
}
