//! The release of resources after a forced end.

use std::assert_matches;
use std::sync::{Arc, Mutex};

use moonpen::plugins::{Notice, PluginHandle, PluginId, PluginLimits, Resource, State};
use moonpen::{Budget, Context, ErrorCode, HostFunction, Slice};

use crate::plugins::stage::{NOTHING, Stage, limits, plugin, registry};

/// It holds one of everything, and runs the code that it is sent.
fn hoarder(stage: &mut Stage, middle: &str) -> PluginId {
    let script = format!(
        "hold('first') follow() hold('{middle}') lease.acquire('movement') hold('last')
         task.every(1, function() note('timer') end)
         task.spawn(function()
           local _ <close> = setmetatable({{}}, {{__close = function() note('close') end}})
           task.wait(1) note('task')
         end)
         kept = setmetatable({{}}, {{__gc = function() note('gc') end}})
         app.on('run', function(code) load(code)() end)"
    );
    let limits = PluginLimits { fuel: Some(1_000_000), ..limits() };
    let id = stage.start(plugin("p", &script).grant("move").grant("camera").limits(limits));
    assert_eq!(stage.notes(), ["p is followed"]);
    id
}

#[track_caller]
fn assert_released(stage: &mut Stage, id: PluginId, newest: &[&str], middle: &str) {
    let held = ["released last", &format!("released {middle}"), "p is let go", "released first"];
    assert_eq!(stage.journal.take(), [newest, &held].concat());
    assert_eq!((stage.holder("movement"), stage.holder("camera")), (None, None));
    stage.emit("run", "note('handler')").unwrap();
    assert_eq!(stage.notes_after(5000), NOTHING);
    if let Some(status) = stage.status(id) {
        assert_eq!((status.handlers, status.tasks, status.timers, status.resources), (0, 0, 0, 0));
        stage.unload(id).unwrap();
    }
    assert_eq!(stage.journal.take(), NOTHING);
}

#[test]
fn however_a_script_ends_itself_all_is_released_once_newest_first() {
    let endings = [
        "while true do end",
        "local _ = ('x'):rep(1e9)",
        "while true do task.spawn(print) end",
        "pcall(quit)",
        "os.exit()",
        "os.exit(1)",
    ];
    for ending in endings {
        let mut stage = Stage::new();
        let id = hoarder(&mut stage, "middle");
        stage.emit("run", ending).unwrap();
        assert_matches!(stage.settle()[..], [Notice::Failed(..) | Notice::Exited(_)], "{ending}");
        assert_released(&mut stage, id, &[], "middle");
    }
}

#[test]
fn however_the_host_ends_it_the_pending_call_goes_first() {
    let endings: [fn(&mut Stage, PluginId); 5] = [
        |stage, id| stage.stop(id).unwrap(),
        |stage, id| stage.unload(id).unwrap(),
        |stage, _| stage.runtime = Stage::new().runtime,
        |stage, id| {
            stage.reload(id, plugin("p", "")).unwrap();
            stage.settle();
        },
        |stage, id| {
            stage.advance(limits().wall.unwrap());
            stage.settle();
            stage.assert_exceeded(id, Budget::Wall);
        },
    ];
    for end in endings {
        let mut stage = Stage::new();
        let id = hoarder(&mut stage, "middle");
        stage.emit("run", "walk()").unwrap();
        assert_eq!(stage.notes(), ["p walks"]);
        end(&mut stage, id);
        assert_released(&mut stage, id, &["p stops walking"], "middle");
    }
}

#[test]
fn a_stop_in_the_middle_of_a_call_runs_no_more_of_it() {
    let mut stage = Stage::new();
    let id = hoarder(&mut stage, "middle");
    stage.emit("run", "hold('newest') pcall(function() while true do end end) note('on')").unwrap();
    stage.tick(Slice::fuel(50_000));
    stage.stop(id).unwrap();
    assert_released(&mut stage, id, &["released newest"], "middle");
}

#[test]
fn a_failed_cleanup_is_reported_and_the_others_still_run() {
    for label in ["bad", "panicky"] {
        let mut stage = Stage::new();
        let bystander = stage.script("bystander", "");
        let id = hoarder(&mut stage, label);
        let error = stage.stop(id).unwrap_err();
        assert_eq!(
            (error.code(), stage.failure(id).code()),
            (ErrorCode::CleanupFailed, ErrorCode::CleanupFailed)
        );
        assert!(error.message().contains(label));
        assert_released(&mut stage, id, &[], label);
        assert_eq!(stage.of(bystander).state, State::Running);
    }
}

#[test]
fn a_failed_cleanup_does_not_hide_why_the_plugin_ended() {
    let mut stage = Stage::new();
    let id = hoarder(&mut stage, "bad");
    stage.emit("run", "while true do end").unwrap();
    stage.settle();
    let expected =
        "cannot release bad: it is stuck (after BUDGET_EXCEEDED: exceeded the fuel budget of 1000000)";
    assert_eq!((stage.failure(id).code(), stage.failure(id).message()), (ErrorCode::CleanupFailed, expected));
}

#[test]
fn a_failed_cleanup_in_a_reload_stops_both_versions() {
    for (old, new) in [("hold('bad')", "hold('good')"), ("hold('good')", "hold('bad') error()")] {
        let mut stage = Stage::new();
        let id = stage.script("p", old);
        stage.reload(id, plugin("p", new)).unwrap();
        assert_eq!(stage.notes(), ["released bad", "released good"]);
        assert_eq!(stage.failure(id).code(), ErrorCode::CleanupFailed);
    }
}

type Lent = Arc<Mutex<Option<PluginHandle>>>;

/// A plugin that has handed the host its handle.
fn lender() -> (Stage, PluginId, PluginHandle) {
    let lent = Lent::default();
    let shared = lent.clone();
    let lend = HostFunction::new("lend", move |cx: &mut Context, (): ()| {
        *shared.lock().unwrap() = Some(cx.plugin()?.clone());
        Ok(())
    });
    let registry = registry().to_builder().function(lend).build().unwrap();
    let mut stage = Stage::with(|builder| builder.registry(&registry));
    let id = stage.script("p", "hold('first') lend()");
    let handle = lent.lock().unwrap().take().unwrap();
    (stage, id, handle)
}

fn hold(stage: &Stage, handle: &PluginHandle, works: bool) -> Result<Resource, moonpen::Error> {
    let journal = stage.journal.clone();
    handle.hold("a sound", move || {
        journal.add("released a sound");
        works.ok_or("it plays on".into())
    })
}

#[test]
fn a_resource_that_was_released_early_is_not_released_again() {
    let (mut stage, id, handle) = lender();
    let resource = hold(&stage, &handle, true).unwrap();
    resource.release().unwrap();
    resource.release().unwrap();
    stage.stop(id).unwrap();
    resource.release().unwrap();
    assert_eq!(stage.journal.take(), ["released a sound", "released first"]);
}

#[test]
fn an_early_release_that_fails_stops_even_a_suspended_plugin() {
    let (mut stage, id, handle) = lender();
    stage.suspend(id).unwrap();
    assert_eq!(hold(&stage, &handle, false).unwrap().release().unwrap_err().code(), ErrorCode::CleanupFailed);
    assert_eq!(stage.notes(), ["released a sound", "released first"]);
    assert_eq!(stage.failure(id).code(), ErrorCode::CleanupFailed);
}

#[test]
fn a_resource_that_comes_too_late_or_is_one_too_many_is_released_at_once() {
    let (mut stage, id, handle) = lender();
    stage.stop(id).unwrap();
    assert_eq!(hold(&stage, &handle, true).unwrap_err().code(), ErrorCode::Terminated);
    assert_eq!(stage.journal.take(), ["released first", "released a sound"]);

    let greedy = stage.script("greedy", "for i = 1, math.huge do hold(tostring(i)) end");
    stage.assert_exceeded(greedy, Budget::Memory);
    let notes = stage.journal.take();
    assert_eq!(notes, (1..=notes.len()).rev().map(|number| format!("released {number}")).collect::<Vec<_>>());
}

#[test]
fn a_panic_that_ends_the_sandbox_still_releases_all() {
    let mut stage = Stage::with(|builder| {
        builder.configure(|builder| {
            let activity = moonpen::Activity::new().with_values().sink(|record| {
                assert!(!record.to_json().contains("explode"));
                Ok(())
            });
            Ok(builder.activity(activity))
        })
    });
    let id = hoarder(&mut stage, "middle");
    stage.emit("run", "lease.holds('exp' .. 'lode')").unwrap();
    stage.settle();
    assert_eq!(stage.failure(id).code(), ErrorCode::Internal);
    assert_released(&mut stage, id, &[], "middle");
}
