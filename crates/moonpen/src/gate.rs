//! Everything that a script can reach outside its sandbox.

use std::io;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use moonpen_vm::{Authority, Host, HostError, Lookup, Stream};

use crate::canceller::Canceller;
use crate::code::ErrorCode;
use crate::modules::Modules;

pub(crate) type Sink = Box<dyn FnMut(Stream, &[u8]) -> io::Result<()> + Send>;

#[derive(Default)]
pub(crate) struct Gate {
    /// Where output goes, unless it is captured.
    pub sink: Option<Sink>,
    pub captured: Vec<u8>,
    /// Why the sink failed. The call is then cancelled, as the engine has no other way to hear of it.
    pub sink_error: Option<io::Error>,
    pub canceller: Canceller,
    pub modules: Arc<Modules>,
    pub fixed_time: Option<SystemTime>,
    pub calls: u64,
}

impl Host for Gate {
    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        let Some(sink) = &mut self.sink else { return self.captured.extend_from_slice(bytes) };
        if self.sink_error.is_none()
            && let Err(error) = sink(stream, bytes)
        {
            self.sink_error = Some(error);
            self.canceller.cancel();
        }
    }

    fn keeps_output(&self) -> bool {
        self.sink.is_none()
    }

    fn now(&mut self) -> i64 {
        match self.fixed_time.unwrap_or_else(SystemTime::now).duration_since(UNIX_EPOCH) {
            Ok(since) => since.as_secs() as i64,
            Err(before) => -before.duration().as_secs_f64().ceil() as i64,
        }
    }

    fn is_clock_fixed(&self) -> bool {
        self.fixed_time.is_some()
    }

    fn module(&mut self, path: &[u8], most_bytes: usize) -> Lookup {
        self.modules.find(path, most_bytes)
    }

    fn deny(&mut self, function: &str, authority: Authority) -> HostError {
        const PASS_IN: &str =
            "this sandbox has no such grant; pass the data in as an argument or a global (`--input`)";
        let needs = |grant| format!("{function} needs the capability '{grant}', which is not granted");
        let (message, help) = match authority {
            Authority::ReadFile => (needs("fs.read"), PASS_IN),
            Authority::Stdin => (needs("stdin"), PASS_IN),
            Authority::WriteFile => (
                needs("fs.write"),
                "this sandbox has no such grant; print or return the data for the host to store",
            ),
            Authority::Process => (
                format!("{function} is denied: a sandbox cannot start a process"),
                "no grant allows it; do the work in Lua, or return what the host should do",
            ),
            Authority::NativeCode => (
                format!("{function} is denied: a sandbox cannot load native code"),
                "no grant allows it; use a module that is written in Lua",
            ),
        };
        self.calls += 1;
        HostError { code: ErrorCode::CapabilityDenied.to_string(), message, help: Some(help.into()) }
    }
}
