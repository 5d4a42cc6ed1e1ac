//! How many small events reach a handler in a second, emitting included, in ticks of 2 ms.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use moonpen::plugins::{Plugin, PluginLimits, Rate, Runtime};
use moonpen::{Table, Value};

use crate::{Figures, settle};

const DELIVERIES: u64 = 2_000_000;
const BURST: u32 = 100;

const NUMBERS: &str = "local sum = 0 app.on('e', function(n) sum = sum + n end)";
const TABLES: &str = "local sum = 0 app.on('e', function(p) sum = sum + p.x + p.y end)";

pub fn measure() -> Result<Figures> {
    let from_host = |payload: fn(u32) -> Value| {
        move |runtime: &mut Runtime| {
            (0..BURST).try_for_each(|number| runtime.emit("e", payload(number)).map(drop))
        }
    };
    let point = |number| Table::new().with("x", number).with("y", 2.5).into();
    let from_plugin = |runtime: &mut Runtime| runtime.emit("burst", BURST).map(drop);
    Ok(vec![
        ("number_from_host_to_1_millions", rate(1, NUMBERS, from_host(Value::from))?),
        ("number_from_host_to_100_millions", rate(100, NUMBERS, from_host(Value::from))?),
        ("table_from_host_to_100_millions", rate(100, TABLES, from_host(point))?),
        ("number_from_plugin_to_1_millions", rate(1, NUMBERS, from_plugin)?),
        ("number_from_plugin_to_100_millions", rate(100, NUMBERS, from_plugin)?),
    ])
}

fn rate(
    hearers: u64,
    script: &str,
    burst: impl Fn(&mut Runtime) -> Result<(), moonpen::Error>,
) -> Result<f64> {
    let mut runtime = Runtime::new();
    let load = |index| runtime.load(Plugin::script(&format!("hearer{index}"), script)?.hears("e"));
    let ids = (0..hearers).map(load).collect::<Result<Vec<_>, _>>()?;
    let sender =
        Plugin::script("sender", "app.on('burst', function(n) for i = 1, n do app.emit('e', i) end end)")?;
    let limits = PluginLimits { events: Rate::per_second(u32::MAX), ..PluginLimits::default() };
    runtime.load(sender.hears("burst").emits("e").limits(limits))?;
    settle(&mut runtime)?;

    let start = Instant::now();
    for _ in 0..DELIVERIES / hearers / u64::from(BURST) {
        burst(&mut runtime)?;
        while runtime.tick(Duration::from_millis(2)).is_behind {}
    }
    let seconds = start.elapsed().as_secs_f64();
    for usage in ids.iter().filter_map(|&id| runtime.status(id)).map(|status| status.usage) {
        ensure!(usage.events_handled == DELIVERIES / hearers && usage.errors == 0, "{usage:?}");
    }
    Ok(DELIVERIES as f64 / seconds / 1e6)
}
