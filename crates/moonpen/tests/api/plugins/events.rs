use moonpen::plugins::{Notice, Plugin, State};
use moonpen::{ErrorCode, Matcher, Rule, Slice, Table, Value};

use super::stage::{NOTHING, Stage, plugin};

#[test]
fn events_come_in_order_and_so_do_handlers() {
    let mut stage = Stage::new();
    let script = "
        app.on('b', function(n) note('b', n) end)
        app.on('a', function(n) note('first', n) app.emit('b', n * 10) end)
        app.on('a', function(n) note('second', n) end)";
    stage.script("p", script);
    for (name, number) in [("a", 1), ("b", 2), ("a", 3)] {
        stage.emit(name, number).unwrap();
    }
    assert_eq!(stage.notes(), ["first 1", "second 1", "b 2", "first 3", "second 3", "b 10", "b 30"]);
}

#[test]
fn all_plugins_see_one_order_however_ticks_are_cut() {
    for fuel in [1, 300, 50_000] {
        let mut stage = Stage::new();
        for name in ["x", "y"] {
            stage.script(name, "app.on('go', function() for i = 1, 50 do app.emit('n', i) end end)");
        }
        let hearer = "
            local seen = {}
            app.on('n', function(n, sender) seen[#seen + 1] = sender .. n end)
            app.on('tell', function() note(#seen, table.concat(seen)) end)";
        stage.script("one", hearer);
        stage.script("two", hearer);
        stage.emit("go", Value::Nil).unwrap();
        while stage.tick(Slice::fuel(fuel)).is_behind {}
        let notes = stage.notes_of("tell");
        assert!(notes[0].starts_with("100 "));
        assert_eq!(notes[0], notes[1]);
    }
}

#[test]
fn each_plugin_gets_its_own_copy() {
    let mut stage = Stage::new();
    for name in ["a", "b"] {
        stage.script(name, "app.on('e', function(p) note(p.inner.n) p.inner.n = 'changed' end)");
    }
    stage.emit("e", Table::new().with("inner", Table::new().with("n", 1))).unwrap();
    assert_eq!(stage.notes(), ["1", "1"]);
    stage.script("sender", "local p = {inner = {n = 2}} app.emit('e', p) p.inner.n = 3");
    assert_eq!(stage.notes(), ["2", "2"]);
}

#[test]
fn the_sender_is_the_true_one() {
    let mut stage = Stage::new();
    stage.script("hearer", "app.on('e', function(_, sender) note(sender) end)");
    stage.script("liar", "app.emit('e', {sender = 'host'}, 'host')");
    assert_eq!(stage.notes_of("e"), ["liar", "host"]);
    for name in ["host", "HOST", "h\u{43e}st", "host ", "", "liar"] {
        assert_eq!(stage.load(plugin("x", "").named(name)).unwrap_err().code(), ErrorCode::InvalidArgument);
    }
    stage.script("forger", "note(select(2, pcall(app.emit, 'lease.lost', 'camera')).code)");
    assert_eq!(stage.notes(), ["INVALID_ARGUMENT"]);
}

#[test]
fn grants_say_what_a_plugin_may_hear_and_emit() {
    let mut stage = Stage::new();
    let script = "
        local function try(f, ...) local ok, e = pcall(f, ...) note(ok or e.code) end
        for _, name in ipairs {'chat.said', 'chatter', 'score'} do try(app.on, name, print) end
        for _, name in ipairs {'chat.said', 'score', 'score.high'} do try(app.emit, name) end";
    stage.start(Plugin::script("some", script).unwrap().hears("chat.*").emits("score"));
    const NO: &str = "CAPABILITY_DENIED";
    assert_eq!(stage.notes(), ["true", NO, NO, NO, "true", NO]);
    stage.start(Plugin::script("none", script).unwrap());
    assert_eq!(stage.notes(), [NO; 6]);
}

#[test]
fn a_revoked_grant_ends_hearing_and_a_new_one_allows_it() {
    let mut stage = Stage::new();
    let id = stage.script("p", "app.on('e', function() note('heard', (pcall(app.emit, 'f'))) end)");
    stage.revoke(id, "events.emit").unwrap();
    assert_eq!(stage.notes_of("e"), ["heard false"]);
    stage.grant(id, "events.emit=f").unwrap();
    assert_eq!(stage.notes_of("e"), ["heard true"]);
    stage.emit("e", 1).unwrap();
    stage.revoke(id, "events.hear").unwrap();
    assert_eq!(stage.notes_of("e"), NOTHING);
    assert_eq!(stage.of(id).handlers, 0);
    stage.stop(id).unwrap();
    stage.runtime.start(id).unwrap();
    stage.settle();
    assert_eq!(stage.failure(id).code(), ErrorCode::CapabilityDenied);
}

#[test]
fn payloads_are_plain_data_of_a_bounded_size() {
    let mut stage = Stage::new();
    let script = "
        local cycle, wide = {}, {}
        cycle.self = cycle
        for _ = 1, 12 do wide = {wide, wide} end
        local bad = {print, {{function() end}}, {[print] = 1}, coroutine.create(print), io.stdout, cycle, note,
                     ('x'):rep(70000), wide}
        for _, payload in ipairs(bad) do note(select(2, pcall(app.emit, 'e', payload)).code) end
        note(select(2, pcall(app.emit, 'no spaces')).code)";
    let id = stage.script("p", script);
    assert_eq!(stage.notes(), ["INVALID_ARGUMENT"; 10]);
    assert_eq!(stage.of(id).usage.events_emitted, 0);
}

#[test]
fn one_handlers_error_harms_no_other() {
    let mut stage = Stage::new();
    let id = stage
        .script("a", "app.on('e', function()\n error('boom') end) app.on('e', function() note('a') end)");
    stage.script("b", "app.on('e', function() note('b') end)");
    for _ in 0..2 {
        let mut notes = stage.notes_of("e");
        notes.sort();
        assert_eq!(notes, ["a", "b"]);
    }
    let status = stage.of(id);
    assert_eq!((status.state, status.usage.errors, status.usage.events_handled), (State::Running, 2, 2));
    let error = status.error.unwrap();
    assert_eq!((error.message(), error.line()), ("a.lua:2: boom", Some(2)));
}

#[test]
fn handlers_can_be_removed_by_id_function_or_event() {
    let mut stage = Stage::new();
    let script = "
        local function say(word) return function() note(word) end end
        local two = say 'two'
        local one = app.on('e', say 'one')
        app.on('e', two) app.on('e', say 'three')
        app.on('by.id', function() note(app.off(one), app.off(one)) end)
        app.on('by.function', function() note(app.off('e', two), app.off('e', two)) end)
        app.on('by.event', function() note(app.off('e'), app.off('e')) end)";
    stage.script("p", script);
    for (way, left) in [("by.id", &["two", "three"][..]), ("by.function", &["three"]), ("by.event", &[])] {
        assert_eq!(stage.notes_of(way), ["true false"]);
        assert_eq!(stage.notes_of("e"), left);
    }
    assert_eq!(stage.emit("e", 1).unwrap().queued, 0);
}

#[test]
fn a_removal_counts_at_once_and_an_addition_from_the_next_event() {
    let mut stage = Stage::new();
    let script = "
        local doomed
        app.on('e', function() note('first') if app.off(doomed) then app.on('e', function() note('new') end) end end)
        doomed = app.on('e', function() note('doomed') end)";
    stage.script("p", script);
    assert_eq!(stage.notes_of("e"), ["first"]);
    assert_eq!(stage.notes_of("e"), ["first", "new"]);
}

#[test]
fn events_are_kept_for_a_plugin_that_has_yet_to_start() {
    let mut stage = Stage::new();
    let id = stage.load(Plugin::script("p", "app.on('a.x', note)").unwrap().hears("a.*")).unwrap();
    let queued = ["a.x", "a.y", "b"].map(|name| stage.emit(name, name).unwrap().queued);
    assert_eq!(queued, [1, 1, 0]);
    assert_eq!(stage.notes(), ["a.x host"]);
    assert_eq!((stage.of(id).usage.events_handled, stage.of(id).usage.events_ignored), (1, 1));
}

#[test]
fn the_host_can_address_one_plugin_and_hear_all() {
    let mut stage = Stage::new();
    let script = "app.on('e', function(n) app.emit('reply.n', n) app.emit('other') end)";
    let (_, second) = (stage.script("first", script), stage.script("second", script));
    stage.listen("reply.*");
    assert_eq!(stage.send(second, "e", 7).unwrap().queued, 1);
    assert_eq!(stage.send(second, "unheard", 7).unwrap().queued, 0);
    let notices = stage.settle();
    let [Notice::Event(event)] = &notices[..] else { panic!("{notices:?}") };
    assert_eq!((event.name(), event.payload(), event.sender()), ("reply.n", &7.into(), Some(second)));
}

#[test]
fn a_plugins_rules_apply_to_payloads_and_leave_its_tasks_working() {
    let mut stage = Stage::new();
    let script = "app.on('e', function(p) task.spawn(function() task.wait() note(p.open, p.hidden) end) end)";
    let rule = || Rule::block(Matcher::value("secret").or(Matcher::builtin("coroutine.resume").unwrap()));
    stage.start(plugin("p", script).configure(move |builder| Ok(builder.rule(rule()))));
    stage.emit("e", Table::new().with("open", "word").with("hidden", "secret")).unwrap();
    assert_eq!((0..3).flat_map(|_| stage.notes()).collect::<Vec<_>>(), ["word nil"]);
}

#[test]
fn the_host_emits_whatever_it_can_pass_to_a_script() {
    #[derive(serde::Serialize)]
    struct Player {
        name: &'static str,
    }
    let mut stage = Stage::new();
    let id = stage.script("p", "app.on('e', function(player) note(player.name or player[1]) end)");
    stage.runtime.emit("e", moonpen::Serde(Player { name: "knight" })).unwrap();
    stage.runtime.send(id, "e", vec!["archer"]).unwrap();
    stage.runtime.emitter().emit("e", moonpen::Serde(Player { name: "mage" })).unwrap();
    assert_eq!(stage.notes(), ["knight", "archer", "mage"]);
}
