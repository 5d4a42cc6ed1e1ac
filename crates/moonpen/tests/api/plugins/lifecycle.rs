use std::assert_matches;

use moonpen::plugins::{Notice, PluginLimits, State};
use moonpen::{ErrorCode, Slice, Value};

use super::stage::{NOTHING, Stage, limits, plugin};

#[test]
fn a_plugin_starts_stops_and_starts_afresh() {
    let mut stage = Stage::new();
    let id = stage.load(plugin("p", "n = (n or 0) + 1 app.on('e', function() note(n) end)")).unwrap();
    assert_eq!(stage.of(id).state, State::Starting);
    assert_matches!(stage.settle()[..], [Notice::Started(own)] if own == id);
    assert_eq!((stage.of(id).state, stage.find("p")), (State::Running, Some(id)));
    assert_eq!(stage.runtime.start(id).unwrap_err().code(), ErrorCode::InvalidArgument);

    stage.emit("e", Value::Nil).unwrap();
    stage.stop(id).unwrap();
    assert_eq!(stage.notes_of("e"), NOTHING);
    assert_eq!((stage.of(id).state, stage.of(id).usage.events_missed), (State::Stopped, 1));
    stage.runtime.start(id).unwrap();
    assert_eq!(stage.notes_of("e"), ["1"]);
}

#[test]
fn an_unloaded_plugins_id_reaches_no_other() {
    let mut stage = Stage::new();
    let old = stage.script("p", "");
    stage.unload(old).unwrap();
    let (new, foreign) = (stage.script("p", ""), Stage::new().script("p", ""));
    for id in [old, foreign] {
        assert!(stage.status(id).is_none());
        assert_eq!(stage.stop(id).unwrap_err().code(), ErrorCode::InvalidArgument);
    }
    assert_eq!((stage.plugins(), stage.of(new).state), (vec![new], State::Running));
}

#[test]
fn a_suspended_plugin_goes_on_where_it_was() {
    let mut stage = Stage::new();
    let script = "
        app.on('long', function() for _ = 1, 1e5 do end note('finished') end)
        app.on('e', function() note('event') end)
        task.delay(1, function() note('timer') end)";
    let id = stage.script("p", script);
    stage.emit("long", Value::Nil).unwrap();
    stage.tick(Slice::fuel(1000));
    stage.suspend(id).unwrap();
    assert_eq!([stage.notes_of("e"), stage.notes_after(3_600_000)].concat(), NOTHING);
    assert_eq!((stage.of(id).state, stage.of(id).queued, stage.idle_time()), (State::Suspended, 1, None));
    stage.resume(id).unwrap();
    assert_eq!(stage.notes(), ["finished", "event", "timer"]);
}

#[test]
fn a_plugin_that_fails_to_start_has_emitted_nothing() {
    let mut stage = Stage::new();
    stage.script("hearer", "app.on('e', note)");
    let id = stage.load(plugin("p", "app.emit('e')\nerror('no')")).unwrap();
    assert_matches!(&stage.settle()[..], [Notice::Failed(_, error)] if error.line() == Some(2));
    assert_eq!(stage.notes(), NOTHING);
    assert_eq!((stage.of(id).state, stage.of(id).usage.events_dropped), (State::Failed, 1));
}

#[test]
fn what_a_running_plugin_emitted_before_its_end_arrives() {
    let mut stage = Stage::new();
    stage.script("hearer", "app.on('last', note)");
    let good = stage.script("good", "app.on('a', function() app.emit('last', 1) os.exit() end)");
    let bad = stage.script("bad", "task.delay(1, function() app.emit('last', 2) os.exit(3) end)");
    assert_eq!([stage.notes_of("a"), stage.notes_after(1000)].concat(), ["1 good", "2 bad"]);
    assert_eq!((stage.of(good).state, stage.failure(bad).code()), (State::Stopped, ErrorCode::RuntimeError));
}

const OLD: &str = "hold('old') n = 0 app.on('e', function() n = n + 1 note('old', n) end)";

#[test]
fn a_reload_that_fails_keeps_the_old_version() {
    let mut stage = Stage::new();
    stage.script("hearer", "app.on('hello', note)");
    let id = stage.script("p", OLD);
    assert_eq!(stage.reload(id, plugin("p", "x = = 1")).unwrap_err().code(), ErrorCode::SyntaxError);
    let endings =
        ["error('no')", "while true do end", "local s = ('x'):rep(1e9)", "quit()", "os.exit()", "step()"];
    for (index, ending) in endings.into_iter().enumerate() {
        let script = format!("hold('new') app.on('e', note) app.emit('hello') task.spawn(note) {ending}");
        let limits = PluginLimits { fuel: Some(100_000), ..limits() };
        stage.reload(id, plugin("p", &script).limits(limits)).unwrap();
        assert!(stage.of(id).is_reloading);
        assert_matches!(stage.settle()[..], [Notice::ReloadFailed(..)], "{ending}");
        assert_eq!(stage.notes_of("e"), ["released new".into(), format!("old {}", index + 1)]);
        assert_eq!(stage.of(id).state, State::Running);
    }
}

#[test]
fn a_reload_loses_no_event_and_repeats_none() {
    let mut stage = Stage::new();
    let id = stage.script("p", "hold('old') app.on('e', function(n) note('old', n) end)");
    stage.reload(id, plugin("other", "ask('ready?') app.on('e', function(n) note('new', n) end)")).unwrap();
    stage.emit("e", 1).unwrap();
    assert_eq!(stage.notes(), ["old 1"]);
    stage.answer(id, Ok("yes")).unwrap();
    for number in 2..=4 {
        stage.emit("e", number).unwrap();
    }
    let notes = stage.notes();
    let numbers: Vec<_> =
        notes.iter().filter_map(|note| note.split(' ').nth(1)?.parse::<u8>().ok()).collect();
    assert_eq!((numbers, notes.last().unwrap().as_str()), (vec![2, 3, 4], "new 4"));
    assert!(notes.contains(&"released old".into()));
    assert_eq!((&*stage.of(id).name, stage.of(id).is_reloading), ("p", false));
}

#[test]
fn a_reload_replaces_a_version_that_spins_and_one_that_is_still_starting() {
    let mut stage = Stage::new();
    let endless = |script| plugin("p", script).limits(PluginLimits { fuel: None, ..limits() });
    let id = stage.start(endless("hold('first') task.spawn(function() while true do end end)"));
    stage.reload(id, endless("hold('second') while true do end")).unwrap();
    stage.tick(Slice::fuel(200_000));
    stage.reload(id, plugin("p", "note('third')")).unwrap();
    assert_eq!(stage.notes(), ["released second", "third", "released first"]);
}

#[test]
fn a_new_version_takes_over_from_one_that_fails_meanwhile() {
    let mut stage = Stage::new();
    let id = stage.script("p", "app.on('die', function() quit() end)");
    stage.reload(id, plugin("p", "ask('ready?') app.on('e', note)")).unwrap();
    stage.notes_of("die");
    assert_eq!(stage.of(id).state, State::Starting);
    stage.emit("e", 1).unwrap();
    stage.answer(id, Ok("yes")).unwrap();
    assert_eq!(stage.notes(), ["1 host"]);
}
