use std::assert_matches;
use std::time::Duration;

use moonpen::plugins::{Excess, Plugin, PluginLimits, Rate, State};
use moonpen::{Budget, Slice};

use super::stage::{Stage, limits, plugin};

#[test]
fn each_budget_stops_by_its_name_and_cannot_be_caught() {
    let strict = PluginLimits { on_excess: Excess::Stop, ..limits() };
    let cases = [
        (Budget::Fuel, "while true do end", PluginLimits { fuel: Some(100_000), ..limits() }),
        (
            Budget::Time,
            "while true do end",
            PluginLimits { fuel: None, time: Some(Duration::from_millis(5)), ..limits() },
        ),
        (Budget::Memory, "local t = {} while true do t[#t + 1] = {} end", limits()),
        (Budget::Memory, "while true do app.on('e', print) end", limits()),
        (Budget::Source, "load(('x = 1 '):rep(3000))", limits()),
        (Budget::Actions, "while true do attack() end", limits()),
        (Budget::Events, "while true do app.emit('e') end", strict),
        (Budget::Logs, "while true do app.log('line') end", strict),
        (Budget::Logs, "while true do print('line') end", strict),
        (Budget::Queue, "while true do task.spawn(print) end", limits()),
        (Budget::Queue, "while true do task.delay(1, print) end", limits()),
    ];
    for (budget, script, limits) in cases {
        for place in ["(function(f) f() end)", "task.spawn", "(function(f) app.on('go', f) end)"] {
            let mut stage = Stage::new();
            let script = format!("{place}(function() pcall(function() {script} end) note('survived') end)");
            let id = stage.start(plugin("p", &script).limits(limits));
            assert!(!stage.notes_of("go").contains(&"survived".into()), "{script}");
            stage.assert_exceeded(id, budget);
            assert!(stage.failure(id).help().unwrap().contains("PluginLimits::"), "{script}");
        }
    }
}

#[test]
fn the_defaults_stop_a_spinner() {
    let mut stage = Stage::new();
    let id = stage.start(Plugin::script("p", "while true do end").unwrap());
    assert_matches!(stage.failure(id).budget(), Some(Budget::Fuel | Budget::Time));
}

#[test]
fn fuel_starts_afresh_with_each_call() {
    let mut stage = Stage::new();
    let script = "task.spawn(function() while true do for _ = 1, 1000 do end task.wait() end end)";
    let id = stage.start(plugin("p", script).limits(PluginLimits { fuel: Some(20_000), ..limits() }));
    for _ in 0..50 {
        stage.settle();
    }
    assert_eq!(stage.of(id).state, State::Running);
    assert!(stage.of(id).usage.fuel > 250_000);
}

#[test]
fn rates_throttle_count_and_recover() {
    let mut stage = Stage::new();
    let script = "app.on('go', function()
        local events, lines = 0, 0
        for _ = 1, 25 do
          events, lines = events + (app.emit('e') and 1 or 0), lines + (app.log('x') and 1 or 0)
        end
        note(events, lines)
      end)";
    let limits = PluginLimits { events: Rate::per_second(10), logs: Rate::per_second(4), ..limits() };
    let id = stage.start(plugin("p", script).limits(limits));
    for (wait, passed) in [(0, "10 4"), (0, "0 0"), (500, "5 2"), (60_000, "10 4")] {
        stage.advance(Duration::from_millis(wait));
        assert_eq!(stage.notes_of("go"), [passed]);
    }
    let usage = stage.of(id).usage;
    assert_eq!(
        (usage.events_emitted, usage.events_dropped, usage.logs, usage.logs_dropped),
        (25, 75, 10, 90)
    );
}

#[test]
fn a_plugin_that_is_handed_much_work_is_slowed_and_not_stopped() {
    let mut stage = Stage::new();
    let limits = PluginLimits { actions: Rate::per_second(10), ..limits() };
    let id = stage.start(plugin("p", "app.on('e', function() attack() end)").limits(limits));
    for _ in 0..20 {
        stage.emit("e", 1).unwrap();
    }
    assert_eq!(stage.notes().len(), 6);
    assert_eq!((0..14).map(|_| stage.notes_after(100).len()).collect::<Vec<_>>(), [1; 14]);
    assert_eq!((stage.of(id).state, stage.of(id).usage.actions), (State::Running, 20));
}

#[test]
fn a_full_queue_drops_the_newest_or_stops_the_plugin() {
    let mut stage = Stage::new();
    let [lenient, strict] =
        [("lenient", Excess::Throttle), ("strict", Excess::Stop)].map(|(name, on_excess)| {
            stage.start(plugin(name, "app.on('e', note)").limits(PluginLimits {
                queue: 2,
                on_excess,
                ..limits()
            }))
        });
    assert_eq!([1, 2, 3].map(|number| stage.emit("e", number).unwrap().missed), [0, 0, 2]);
    assert_eq!(stage.notes(), ["1 host", "2 host"]);
    assert_eq!(stage.of(lenient).usage.events_missed, 1);
    assert_eq!(stage.of(strict).usage.events_missed, 3);
    stage.assert_exceeded(strict, Budget::Queue);
}

#[test]
fn queued_payloads_and_handlers_count_as_memory() {
    let mut stage = Stage::new();
    let id = stage.script("p", "app.on('e', function() end)");
    let before = stage.of(id).memory;
    let queued: usize = (0..100).map(|_| stage.emit("e", "x".repeat(100_000)).unwrap().queued).sum();
    assert_eq!(queued, 10);
    assert!(stage.of(id).memory >= before + 1_000_000);
    let many = stage.script("many", "for _ = 1, 1000 do app.on('e', print) end");
    assert!(stage.of(many).memory > 500_000);
}

#[test]
fn only_waiting_for_the_host_counts_against_wall() {
    let mut stage = Stage::new();
    let waiter = stage.script("waiter", "ask('one') ask('two')");
    let worker = stage.load(plugin("worker", "for _ = 1, 1e6 do end")).unwrap();
    stage.tick(Slice::fuel(1000));
    stage.advance(Duration::from_secs(59));
    stage.answer(waiter, Ok("yes")).unwrap();
    stage.tick(Slice::fuel(100_000));
    stage.notes_after(59_000);
    assert!(stage.of(waiter).is_waiting);
    stage.notes_after(1000);
    stage.assert_exceeded(waiter, Budget::Wall);
    assert_eq!(stage.of(worker).state, State::Running);
}
