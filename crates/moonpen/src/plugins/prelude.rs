//! The Lua side of tasks, which `tasks.lua` holds.

use std::sync::{Arc, LazyLock};

use moonpen_compiler::chunk_label;
use moonpen_vm::{Lookup, Value};

use super::tasks::Move;
use crate::error::Error;
use crate::location::{Location, file_of};
use crate::modules::Modules;
use crate::{Bytes, Call, Context, Function, HostFunction, Program, Sandbox, Source};

const LABEL: &str = "[tasks]";

/// The largest source that is fetched or compiled again to describe an error.
const MOST_RECALLED: usize = 1 << 20;

/// In the order in which the script takes them.
const USED: [&str; 9] = [
    "coroutine.create",
    "coroutine.resume",
    "coroutine.yield",
    "coroutine.running",
    "coroutine.status",
    "coroutine.close",
    "coroutine.isyieldable",
    "debug.traceback",
    "error",
];

static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    Program::compile(&format!("={LABEL}"), include_str!("tasks.lua"))
        .expect("the runtime's own script compiles")
});

static ARGUMENTS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let note_traceback = HostFunction::new("task.failed", |context: &mut Context, traceback: Bytes| {
        let text = String::from_utf8_lossy_owned(traceback.0);
        let modules = context.gate().recipe.modules.clone().unwrap_or_default();
        let mut port = context.plugin()?.0.port();
        port.traceback = Some(TaskTraceback { text, entry: port.entry.clone(), modules });
        Ok(())
    });
    let used = USED.map(|name| Function::builtin(name).expect("it is a standard function").into());
    used.into_iter().chain([note_traceback.actions(0).into()]).collect()
});

pub(super) struct Prelude {
    begin: Function,
    resume: Function,
    close: Function,
}

impl Prelude {
    /// It must come before any code of the plugin's.
    pub fn install(sandbox: &mut Sandbox) -> Result<Prelude, Error> {
        let program = sandbox.load(Call::program(&PROGRAM))?;
        let mut call = Call::function(&program).arguments(ARGUMENTS.clone());
        // The plugin never gets these, so its rules have no say.
        call.0.plumbing = ARGUMENTS.len();
        let (begin, resume, close) = sandbox.perform(call)?;
        Ok(Prelude { begin, resume, close })
    }

    /// The call returns the task's coroutine if that is then waiting.
    pub fn call(&self, next: Move) -> Call {
        let (function, argument) = match next {
            Move::Begin(body) => (&self.begin, body),
            Move::Continue(coroutine) => (&self.resume, coroutine),
            Move::Close(coroutine) => (&self.close, coroutine),
        };
        Call::function(function).arguments([argument])
    }
}

/// The calls that a task was in when it failed, and the code that they may be in.
pub(super) struct TaskTraceback {
    text: String,
    entry: Source,
    modules: Arc<Modules>,
}

impl TaskTraceback {
    fn place(&self, label: &str, line: u32) -> Location {
        if *chunk_label(&self.entry.name) == *label.as_bytes() {
            let text = Some(self.entry.text.clone()).filter(|text| text.len() <= MOST_RECALLED);
            return Location::recalled(file_of(&self.entry.name), line, move || {
                text.unwrap_or_default().to_vec()
            });
        }
        let (modules, path) = (self.modules.clone(), label.to_owned());
        Location::recalled(label.into(), line, move || match modules.find(path.as_bytes(), MOST_RECALLED) {
            Lookup::Found(text) => text,
            _ => Vec::new(),
        })
    }
}

/// Points a task's error at the place in the task, instead of the one at which the prelude raised it again.
pub(super) fn relocate(error: Error, traceback: &TaskTraceback) -> Error {
    let calls = traceback.text.split("\n\t").skip(1).filter(|call| !call.starts_with(LABEL));
    let calls: Vec<String> = calls.map(String::from).collect();
    let location = calls.iter().find_map(|call| {
        let (label, line) = call.split_once(": in ")?.0.rsplit_once(':')?;
        Some(traceback.place(label, line.parse().ok()?))
    });
    error.at(location, calls)
}
