//! A host that notes down all that its plugins do to it.

use std::future::pending;
use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use moonpen::plugins::{Notice, Plugin, PluginId, PluginLimits, Runtime, RuntimeBuilder, State, Status};
use moonpen::{Budget, Capability, Context, Error, ErrorCode, HostFunction, HostResult, Registry, Slice};
use moonpen::{Value, Variadic};

#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Vec<String>>>);

impl Journal {
    pub fn add(&self, entry: impl Into<String>) {
        self.0.lock().unwrap().push(entry.into());
    }

    pub fn take(&self) -> Vec<String> {
        mem::take(&mut self.0.lock().unwrap())
    }
}

/// Notes the end of an action when its future is dropped.
struct Walk(Journal, String);

impl Drop for Walk {
    fn drop(&mut self) {
        self.0.add(format!("{} stops walking", self.1));
    }
}

fn parties(cx: &mut Context) -> HostResult<(Journal, String)> {
    Ok((cx.state::<Journal>()?.clone(), cx.plugin()?.name().into()))
}

fn act(name: &str, verb: &'static str) -> HostFunction {
    HostFunction::new(name, move |cx: &mut Context, (): ()| {
        let (journal, plugin) = parties(cx)?;
        journal.add(format!("{plugin} {verb}"));
        Ok(())
    })
}

pub fn registry() -> Registry {
    let note = HostFunction::new("note", |cx: &mut Context, values: Variadic<Value>| {
        cx.state::<Journal>()?.add(values.iter().map(Value::to_string).collect::<Vec<_>>().join(" "));
        Ok(())
    });
    // The cleanup of a label that starts with `bad` fails, and that of `panicky` panics.
    let hold = HostFunction::new("hold", |cx: &mut Context, label: String| {
        let (journal, own) = (cx.state::<Journal>()?.clone(), label.clone());
        cx.plugin()?.hold(&label, move || {
            journal.add(format!("released {own}"));
            assert_ne!(own, "panicky");
            if own.starts_with("bad") { Err("it is stuck".into()) } else { Ok(()) }
        })?;
        Ok(())
    });
    let walk = HostFunction::new("walk", |cx: &mut Context, (): ()| {
        let (journal, plugin) = parties(cx)?;
        journal.add(format!("{plugin} walks"));
        let walk = Walk(journal, plugin);
        Ok(cx.defer(async move {
            let _walk = walk;
            pending::<HostResult<()>>().await
        }))
    });
    let follow = HostFunction::new("follow", |cx: &mut Context, (): ()| {
        let (journal, plugin) = parties(cx)?;
        journal.add(format!("{plugin} is followed"));
        cx.plugin()?.hold_under("camera", "the view", move || {
            journal.add(format!("{plugin} is let go"));
            Ok(())
        })?;
        Ok(())
    });
    let quit = HostFunction::new("quit", |cx: &mut Context, (): ()| Err::<(), _>(cx.terminate("bye").into()));
    Registry::builder()
        .capability(Capability::new("move", "Move the player"))
        .capability(Capability::new("camera", "Move the camera"))
        .capability(Capability::new("raw", "Press keys"))
        .function(note.actions(0))
        .function(hold.actions(0))
        .function(quit)
        .function(act("attack", "attacks").actions(1))
        .function(act("step", "steps").capability("move").lease("movement").actions(1))
        .function(act("raw.press", "presses").capability("raw").lease("movement").actions(1).raw())
        .function(walk.capability("move").lease("movement"))
        .function(follow.capability("camera").lease("camera"))
        .function(HostFunction::deferred::<String, String>("ask"))
        .build()
        .unwrap()
}

/// The default limits without that on time.
pub fn limits() -> PluginLimits {
    PluginLimits { time: None, ..PluginLimits::default() }
}

/// A plugin that may hear and emit anything.
pub fn plugin(name: &str, script: &str) -> Plugin {
    Plugin::script(name, script).unwrap().hears("*").emits("*").limits(limits())
}

pub struct Stage {
    pub runtime: Runtime,
    pub journal: Journal,
}

impl Stage {
    pub fn new() -> Stage {
        Stage::with(|builder| builder)
    }

    pub fn with(adjust: impl FnOnce(RuntimeBuilder) -> RuntimeBuilder) -> Stage {
        let journal = Journal::default();
        let state = journal.clone();
        let builder = Runtime::builder().registry(&registry()).manual_clock();
        let builder = builder.configure(move |builder| Ok(builder.state(state.clone()).developer_mode()));
        Stage { runtime: adjust(builder).build().unwrap(), journal }
    }

    /// Loads a plugin, and runs one tick to its end.
    pub fn start(&mut self, plugin: Plugin) -> PluginId {
        let id = self.load(plugin).unwrap();
        self.settle();
        id
    }

    pub fn script(&mut self, name: &str, script: &str) -> PluginId {
        self.start(plugin(name, script))
    }

    pub fn settle(&mut self) -> Vec<Notice> {
        self.tick(Slice::WHOLE).notices
    }

    /// Runs one tick to its end, and gives what has been noted.
    pub fn notes(&mut self) -> Vec<String> {
        self.settle();
        self.journal.take()
    }

    pub fn notes_after(&mut self, milliseconds: u64) -> Vec<String> {
        self.advance(Duration::from_millis(milliseconds));
        self.notes()
    }

    pub fn notes_of(&mut self, event: &str) -> Vec<String> {
        self.emit(event, Value::Nil).unwrap();
        self.notes()
    }

    pub fn of(&self, id: PluginId) -> Status {
        self.status(id).unwrap()
    }

    #[track_caller]
    pub fn failure(&self, id: PluginId) -> Arc<Error> {
        let status = self.of(id);
        assert_eq!(status.state, State::Failed, "{status:?}");
        status.error.unwrap()
    }

    #[track_caller]
    pub fn assert_exceeded(&self, id: PluginId, budget: Budget) {
        let error = self.failure(id);
        assert_eq!((error.code(), error.budget()), (ErrorCode::BudgetExceeded, Some(budget)), "{error}");
        assert!(error.message().contains(budget.as_str()), "{error}");
    }
}

impl Deref for Stage {
    type Target = Runtime;

    fn deref(&self) -> &Runtime {
        &self.runtime
    }
}

impl DerefMut for Stage {
    fn deref_mut(&mut self) -> &mut Runtime {
        &mut self.runtime
    }
}

pub const NOTHING: [&str; 0] = [];
