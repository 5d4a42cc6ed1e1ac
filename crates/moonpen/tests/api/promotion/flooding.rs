//! Event and action flooding.

use std::time::Duration;

use moonpen::plugins::{Excess, PluginLimits, Rate, State};
use moonpen::{Budget, Slice, Value};

use crate::plugins::stage::{Stage, limits, plugin};

const FRAME: Duration = Duration::from_millis(10);

fn unthrottled() -> PluginLimits {
    PluginLimits { fuel: None, events: Rate::per_second(u32::MAX), ..limits() }
}

#[test]
fn an_event_flood_is_held_to_the_senders_rate() {
    let mut stage = Stage::new();
    let hearer = stage.script("hearer", "app.on('spam', function() end)");
    let flooder =
        stage.script("flooder", "task.every(0, function() for _ = 1, 500 do app.emit('spam') end end)");
    for _ in 0..100 {
        stage.advance(FRAME);
        stage.settle();
    }
    let (sent, got) = (stage.of(flooder).usage, stage.of(hearer).usage);
    assert_eq!((sent.events_emitted, sent.events_dropped), (1990, 48_010));
    assert_eq!(got.events_handled + got.events_missed, sent.events_emitted);
}

#[test]
fn flooders_can_neither_stop_a_plugin_nor_crowd_others_out_of_its_queue() {
    for payload in ["nil", "('x'):rep(20000)"] {
        let mut stage = Stage::new();
        let strict = PluginLimits { on_excess: Excess::Stop, ..limits() };
        let script =
            "app.on('spam', function() end) app.on('word', note) task.spawn(function() ask('busy') end)";
        let victim = stage.start(plugin("victim", script).limits(strict));
        stage.script("quiet", "app.on('speak', function() app.emit('word', 'hello') end)");
        let flood =
            format!("task.spawn(function() local p = {payload} while true do app.emit('spam', p) end end)");
        let flooders: Vec<_> = (0..8)
            .map(|index| stage.load(plugin(&format!("f{index}"), &flood).limits(unthrottled())).unwrap())
            .collect();
        for _ in 0..20 {
            stage.tick(Slice::fuel(200_000));
        }
        assert!(stage.of(victim).usage.events_missed > 0);
        assert_eq!(stage.emit("word", "frame").unwrap().queued, 1);
        stage.emit("speak", Value::Nil).unwrap();
        stage.tick(Slice::fuel(200_000));
        flooders.into_iter().for_each(|id| stage.stop(id).unwrap());
        stage.answer(victim, Ok("done")).unwrap();
        assert_eq!(stage.notes(), ["frame host", "hello quiet"]);
        assert_eq!(stage.of(victim).state, State::Running);
    }
}

#[test]
fn an_event_loop_that_doubles_stays_bounded_and_counted() {
    let mut stage = Stage::new();
    let ids = [("a", "b"), ("b", "a")].map(|(own, other)| {
        let script =
            format!("app.on('{own}', function(p) app.emit('{other}', p) app.emit('{other}', p) end)");
        stage.start(plugin(own, &script).limits(unthrottled()))
    });
    stage.emit("a", "x".repeat(2000)).unwrap();
    for _ in 0..200 {
        stage.tick(Slice::fuel(100_000));
        assert!(
            ids.iter().map(|&id| stage.of(id)).all(|status| status.queued <= 1024 && status.memory < 8 << 20)
        );
    }
    ids.into_iter().for_each(|id| stage.stop(id).unwrap());
    stage.settle();
    let [a, b] = ids.map(|id| stage.of(id).usage);
    assert!(b.events_missed > 1000);
    // A plugin that has ended is no longer sent anything, which leaves the other's last few.
    assert!((0..=2).contains(&(a.events_emitted - b.events_handled - b.events_missed)));
}

#[test]
fn a_flood_from_the_host_stays_bounded_and_counted() {
    let mut stage = Stage::new();
    let id = stage.script("p", "app.on('e', function() end)");
    let missed: usize = (0..100_000).map(|number| stage.emit("e", number).unwrap().missed).sum();
    assert_eq!((stage.of(id).queued, missed), (1024, 98_976));

    let emitter = stage.emitter();
    let refused = (0..10_000).filter_map(|number| emitter.emit("e", number).err());
    assert_eq!(refused.filter(|error| error.budget() == Some(Budget::Queue)).count(), 10_000 - 4096);
    stage.settle();
    let usage = stage.of(id).usage;
    assert_eq!(usage.events_handled + usage.events_missed, 104_096);
}

#[test]
fn the_sender_pays_for_a_wide_broadcast() {
    let mut stage = Stage::new();
    let hearers: Vec<_> =
        (0..100).map(|n| stage.script(&format!("h{n}"), "app.on('spam', function() end)")).collect();
    hearers.iter().for_each(|&id| stage.suspend(id).unwrap());
    stage.start(
        plugin("flooder", "task.spawn(function() while true do app.emit('spam') end end)")
            .limits(unthrottled()),
    );
    stage.tick(Slice::fuel(100_000));
    assert!((1..100).contains(&stage.of(hearers[0]).queued));
}

#[test]
fn actions_keep_to_their_rate_however_they_are_spread() {
    let floods = [
        "task.every(0, function() attack() attack() end)",
        "for _ = 1, 200 do task.every(0, function() raw.press() end) end",
        "app.on('again', function() attack() app.emit('again') end) app.emit('again')",
        "task.spawn(function() while true do pcall(attack) end end)",
        "task.spawn(function() while true do pcall(raw.press) end end)",
    ];
    for flood in floods {
        let mut stage = Stage::new();
        stage.start(
            plugin("p", flood)
                .grant("raw")
                .limits(PluginLimits { actions: Rate::per_second(20), ..limits() }),
        );
        let actions: usize = (0..100).map(|_| stage.notes_after(10).len()).sum();
        assert!((20..=40).contains(&actions), "{actions} for {flood}");
    }
}

#[test]
fn churn_of_handlers_and_tasks_leaves_nothing_behind() {
    let mut stage = Stage::new();
    let script = "task.spawn(function()
        for i = 1, 20000 do app.off(app.on('e' .. i, print)) task.cancel(task.delay(1e6, function() return i end)) end
      end)";
    let id = stage.script("p", script);
    stage.settle();
    let status = stage.of(id);
    assert_eq!((status.state, status.handlers, status.timers), (State::Running, 0, 0));
    assert!(status.memory < 1 << 20);
    assert_eq!(stage.emit("e1", 1).unwrap().queued, 0);
}
