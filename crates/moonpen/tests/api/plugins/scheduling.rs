use moonpen::plugins::{PluginId, PluginLimits, State};
use moonpen::{HostFunction, Slice, Value};

use super::stage::{Stage, limits, plugin, registry};

fn endless(stage: &mut Stage, name: &str, script: &str) -> PluginId {
    stage.load(plugin(name, script).limits(PluginLimits { fuel: None, ..limits() })).unwrap()
}

fn total_fuel(stage: &Stage) -> u64 {
    stage.plugins().into_iter().map(|id| stage.of(id).usage.fuel).sum()
}

#[test]
fn a_tick_keeps_to_its_budget_wherever_scripts_spin() {
    let mut stage = Stage::new();
    let spinners = [
        "while true do end",
        "task.spawn(function() while true do pcall(string.rep, 'x', 1000) end end)",
        "string.find(('a'):rep(100), ('a-'):rep(50) .. 'b')",
        "table.sort({1, 2, 3}, function() while true do end end)",
        "setmetatable({}, {__gc = function() while true do end end}) collectgarbage()",
        "app.on('e', function() error(setmetatable({}, {__tostring = function() while true do end end})) end)",
    ];
    for (index, script) in spinners.iter().enumerate() {
        endless(&mut stage, &format!("p{index}"), script);
    }
    stage.emit("e", Value::Nil).unwrap();
    for _ in 0..100 {
        let before = total_fuel(&stage);
        assert!(stage.tick(Slice::fuel(50_000)).is_behind);
        assert!((25_000..60_000).contains(&(total_fuel(&stage) - before)));
    }
}

#[test]
fn busy_plugins_get_equal_shares() {
    let mut stage = Stage::new();
    let crowd = "for _ = 1, 200 do task.every(0, function() for _ = 1, 1e5 do end end) end";
    let ids = [("a", "while true do end"), ("b", "while true do local _ = {} end"), ("crowd", crowd)]
        .map(|(name, script)| endless(&mut stage, name, script));
    for _ in 0..300 {
        stage.tick(Slice::fuel(20_000));
    }
    let fuel = ids.map(|id| stage.of(id).usage.fuel);
    assert!(fuel.iter().all(|fuel| (1_700_000..2_200_000).contains(fuel)), "{fuel:?}");
}

#[test]
fn a_light_plugin_is_served_in_every_tick_among_spinners() {
    let mut stage = Stage::new();
    stage.script("light", "app.on('frame', function() note('served') end)");
    for index in 0..50 {
        endless(&mut stage, &format!("spinner{index}"), "while true do end");
    }
    // A spinner looks like any other plugin until it has had a turn.
    stage.tick(Slice::fuel(2_000_000));
    for _ in 0..200 {
        stage.emit("frame", Value::Nil).unwrap();
        stage.tick(Slice::fuel(40_000));
        assert_eq!(stage.journal.take(), ["served"]);
    }
}

#[test]
fn idling_does_not_earn_a_plugin_the_whole_of_later_ticks() {
    let mut stage = Stage::new();
    let sleeper = endless(&mut stage, "sleeper", "app.on('wake', function() while true do end end)");
    let spinner = endless(&mut stage, "spinner", "while true do end");
    stage.tick(Slice::fuel(10_000_000));
    stage.emit("wake", Value::Nil).unwrap();
    let before = stage.of(spinner).usage.fuel;
    stage.tick(Slice::fuel(2_000_000));
    assert!(stage.of(spinner).usage.fuel - before > 800_000);
    assert!(stage.of(sleeper).usage.fuel > 800_000);
}

#[test]
fn the_smallest_tick_makes_progress() {
    let mut stage = Stage::new();
    stage.load(plugin("p", "task.spawn(function() for _ = 1, 100 do end note('done') end)")).unwrap();
    for _ in 0..10_000 {
        stage.tick(std::time::Duration::ZERO);
    }
    assert_eq!(stage.journal.take(), ["done"]);
}

#[test]
fn idle_plugins_take_nothing_from_a_tick() {
    let mut stage = Stage::new();
    for index in 0..300 {
        stage.script(&format!("idle{index}"), "app.on('rare', print) task.delay(3600, print)");
    }
    stage.script("busy", "app.on('e', function() note('served') end)");
    let before = total_fuel(&stage);
    assert!(!stage.tick(Slice::fuel(1)).is_behind);
    assert_eq!((total_fuel(&stage), stage.idle_time()), (before, None));
    stage.emit("e", Value::Nil).unwrap();
    stage.tick(Slice::fuel(1000));
    assert_eq!(stage.journal.take(), ["served"]);
}

#[test]
fn spare_time_goes_to_collection() {
    let mut stage = Stage::new();
    let spinner = endless(&mut stage, "spinner", "while true do end");
    let id = stage
        .load(plugin("p", "local _ = ('x'):rep(2e6) collectgarbage('stop') _ = ('y'):rep(2e6)"))
        .unwrap();
    stage.tick(Slice::fuel(10_000_000));
    assert_eq!(stage.of(id).state, State::Running);
    assert!(stage.of(id).memory > 4_000_000);
    let fuel = stage.of(id).usage.fuel;
    stage.stop(spinner).unwrap();
    stage.settle();
    assert!(stage.of(id).memory < 100_000, "{}", stage.of(id).memory);
    assert_eq!(stage.of(id).usage.fuel, fuel);
}

#[test]
fn a_step_that_cannot_pause_is_not_begun_at_the_end_of_a_tick() {
    let heavy = HostFunction::new("heavy", |cx, ()| Ok(cx.charge(600_000)?)).actions(0);
    let registry = registry().to_builder().function(heavy).build().unwrap();
    let mut stage = Stage::with(|builder| builder.registry(&registry));
    let id = endless(&mut stage, "heavy", "while true do heavy() end");
    for _ in 0..20 {
        let before = stage.of(id).usage.fuel;
        stage.tick(Slice::fuel(2_000_000));
        assert!((1_500_000..2_000_000).contains(&(stage.of(id).usage.fuel - before)));
    }
}
