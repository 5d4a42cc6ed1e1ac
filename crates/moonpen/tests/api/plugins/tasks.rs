use moonpen::plugins::State;
use moonpen::{ErrorCode, Function, HostFunction, Library};

use super::stage::{NOTHING, Stage, plugin, registry};

#[test]
fn a_task_waits_while_the_plugin_goes_on() {
    let mut stage = Stage::new();
    let script = "
        task.spawn(function() note('begun') task.wait(1) note('waited') task.wait() note('done') end)
        app.on('e', function() note('event') end)";
    let id = stage.script("p", script);
    assert_eq!(stage.notes(), ["begun"]);
    assert_eq!(stage.notes_of("e"), ["event"]);
    assert_eq!(stage.notes_after(999), NOTHING);
    assert_eq!(stage.notes_after(1), ["waited"]);
    assert_eq!(stage.of(id).tasks, 1);
    assert_eq!(stage.notes(), ["done"]);
    assert_eq!((stage.of(id).tasks, stage.idle_time()), (0, None));
}

#[test]
fn timers_fire_in_the_order_of_their_times() {
    let mut stage = Stage::new();
    stage.script(
        "p",
        "for i, t in ipairs {0.3, 0.1, 0.2, 0.1, math.huge} do task.delay(t, function() note(i) end) end",
    );
    assert_eq!(stage.notes_after(5000), ["2", "4", "3", "1"]);
}

#[test]
fn a_repeating_task_keeps_its_beat_and_skips_what_it_missed() {
    let mut stage = Stage::new();
    stage.script("p", "task.every(0.1, function() note('beat') end)");
    let beats = [99, 31, 69, 1, 1000, 99, 1].map(|step| stage.notes_after(step).len());
    assert_eq!(beats, [0, 1, 0, 1, 1, 0, 1]);
}

#[test]
fn a_repeating_task_outlives_an_error_and_never_overlaps_itself() {
    let mut stage = Stage::new();
    let id =
        stage.script("p", "task.every(0, function() note('in') task.wait(1) note('out') error('x') end)");
    assert_eq!([stage.notes(), stage.notes_after(500), stage.notes_after(500)].concat(), ["in", "out"]);
    assert_eq!(stage.notes(), ["in"]);
    assert_eq!(stage.of(id).usage.errors, 1);
}

#[test]
fn cancelling_ends_a_task_and_closes_its_variables() {
    let mut stage = Stage::new();
    let script = "
        local function guard(name) return setmetatable({}, {__close = function() note('closed', name) end}) end
        local timer = task.delay(1, function() note('never') end)
        local waiter = task.spawn(function() local _ <close> = guard 'waiter' task.wait(1) note('never') end)
        local own
        own = task.every(0, function()
          local _ <close> = guard 'own'
          task.cancel(own) note('goes on') task.wait() note('never')
        end)
        app.on('e', function() note(task.cancel(timer), task.cancel(waiter), task.cancel(waiter), task.cancel(-1)) end)";
    let id = stage.script("p", script);
    assert_eq!(stage.notes(), ["goes on", "closed own"]);
    assert_eq!(stage.notes_of("e"), ["true true false false", "closed waiter"]);
    assert_eq!(stage.notes_after(2000), NOTHING);
    assert_eq!((stage.of(id).tasks, stage.of(id).timers), (0, 0));
}

#[test]
fn a_tasks_error_has_its_code_and_its_place() {
    let mut stage = Stage::new();
    let id = stage.script("p", "task.spawn(function()\n task.wait()\n step()\n end)");
    stage.settle();
    stage.settle();
    let status = stage.of(id);
    let error = status.error.unwrap();
    assert_eq!(
        (error.code(), error.file(), error.line()),
        (ErrorCode::CapabilityDenied, Some("p.lua"), Some(3))
    );
    assert_eq!((status.state, status.tasks), (State::Running, 0));
}

#[test]
fn a_tasks_error_has_its_source_line_and_advice() {
    let long_name = "p".repeat(100);
    for (name, script, file, line, advice) in [
        ("p", "task.spawn(function()\n app.lgo(1)\n end)", "p.lua", " app.lgo(1)", "`app.log`"),
        ("p", "task.spawn(function()\r\n app:on 'e'\r\n end)", "p.lua", " app:on 'e'", "`app.on(...)`"),
        ("p", "task.spawn((require 'm'))", "m.lua", " return t.helth + 1", "`health`"),
        ("p", "task.spawn(function()\n while 1 do end\n end)", "p.lua", " while 1 do end", "PluginLimits"),
        (
            &long_name,
            "task.spawn(function()\n prnt()\n end)",
            &format!("{long_name}.lua"),
            " prnt()",
            "`print`",
        ),
    ] {
        let module = "local t = { health = 1 }\nreturn function()\n return t.helth + 1\nend";
        let mut stage = Stage::new();
        let id =
            stage.start(plugin(name, script).configure(move |builder| Ok(builder.module("m.lua", module))));
        stage.settle();
        let error = stage.of(id).error.unwrap();
        assert_eq!((error.file(), &*error.source_line().unwrap().text), (Some(file), line));
        assert!(error.help().is_some_and(|help| help.contains(advice)), "{error:?}");
    }
}

#[test]
fn only_a_task_itself_can_wait_and_only_for_a_real_time() {
    let mut stage = Stage::new();
    let script = "
        local function try(...) local ok, e = pcall(...) note(ok or e.code or e:match('only be called by a task')) end
        try(task.wait, 1)
        task.spawn(function()
          coroutine.wrap(try)(task.wait, 1)
          try(table.sort, {1, 2}, function() task.wait(1) end)
          try(task.wait, -1) try(task.wait, 0 / 0) try(task.delay, 'soon', print)
          try(task.wait, 0)
        end)";
    stage.script("p", script);
    let (misplaced, invalid) = ("only be called by a task", "INVALID_ARGUMENT");
    assert_eq!(stage.notes(), [misplaced, misplaced, misplaced, invalid, invalid, invalid]);
    assert_eq!(stage.notes(), ["true"]);
}

#[test]
fn a_scripts_own_coroutines_and_globals_do_not_confuse_tasks() {
    let mut stage = Stage::new();
    let script = "
        local real, wait, threads = coroutine, task.wait, {}
        task.spawn(function()
          threads[1] = real.running()
          for n in real.wrap(function() real.yield(1) real.yield(2) end) do note(n) end
          wait(1) note('woke') real.yield('raw') note('again')
        end)
        task.spawn(function() threads[2] = real.running() wait(1) note('never') end)
        app.on('meddle', function() note(real.resume(threads[1])) note(real.close(threads[2])) end)
        coroutine, task, debug, error, pcall = nil";
    let id = stage.script("p", script);
    assert_eq!(stage.notes(), ["1", "2"]);
    assert_eq!(stage.notes_of("meddle"), ["true", "true"]);
    assert_eq!(stage.notes_after(1000), ["woke"]);
    assert_eq!(stage.notes(), ["again"]);
    assert_eq!((stage.of(id).tasks, stage.of(id).usage.errors), (0, 0));
}

#[test]
fn tasks_need_no_standard_library() {
    let mut stage = Stage::new();
    let bare = plugin("p", "task.spawn(function() task.wait(1) note(coroutine) end)");
    stage.start(bare.configure(|builder| Ok(builder.library(Library::empty()))));
    stage.settle();
    assert_eq!(stage.notes_after(1000), ["nil"]);
}

#[test]
fn neither_events_nor_tasks_starve_the_other() {
    let mut stage = Stage::new();
    stage.script("p", "task.every(0, function() note('task') end) app.on('e', function() note('event') end)");
    for _ in 0..3 {
        assert_eq!(stage.notes_of("e"), ["event", "task"]);
    }
}

#[test]
fn a_task_cannot_wait_inside_a_host_functions_callback() {
    let now = HostFunction::new("now", |cx, callback: Function| Ok(cx.invoke::<()>(&callback, ())?));
    let later = HostFunction::new_async("later", |cx, callback: Function| async move {
        Ok(cx.invoke::<()>(&callback, ()).await?)
    });
    let registry = registry().to_builder().function(now).function(later).build().unwrap();
    let mut stage = Stage::with(|builder| builder.registry(&registry));
    let script = "task.spawn(function()
        for _, call in ipairs {now, later} do note((pcall(call, task.wait)), (pcall(call, coroutine.yield))) end
        task.wait() note('on')
      end)";
    stage.script("p", script);
    let notes: Vec<_> = (0..5).flat_map(|_| stage.notes()).collect();
    assert_eq!(notes, ["false false", "false false", "on"]);
}
