//! What 10,000 plugins that have handlers and timers, but nothing to do, add to a tick.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use moonpen::plugins::{Plugin, Runtime};

use crate::cycles::resident_bytes;
use crate::{Figures, settle};

const IDLE: u32 = 10_000;
const TICKS: u32 = 200_000;

pub fn measure() -> Result<Figures> {
    let mut runtime = Runtime::new();
    let busy = runtime.load(Plugin::script("busy", "app.on('frame', function() end)")?.hears("frame"))?;
    let alone = microseconds_a_tick(&mut runtime)?;
    let (memory, start) = (resident_bytes()?, Instant::now());
    for index in 0..IDLE {
        let script = "app.on('rare', print) task.delay(3600, print)";
        runtime.load(Plugin::script(&format!("idle{index}"), script)?.hears("rare"))?;
    }
    settle(&mut runtime)?;
    let loading = start.elapsed() / IDLE;
    let among_idle = microseconds_a_tick(&mut runtime)?;
    ensure!(runtime.status(busy).is_some_and(|status| status.usage.events_handled == 2 * u64::from(TICKS)));
    Ok(vec![
        ("added_to_a_tick_us", among_idle - alone),
        ("whole_tick_us", among_idle),
        ("load_and_start_of_one_us", loading.as_secs_f64() * 1e6),
        ("memory_of_one_KiB", (resident_bytes()? - memory) / f64::from(IDLE) / 1024.0),
    ])
}

fn microseconds_a_tick(runtime: &mut Runtime) -> Result<f64> {
    let start = Instant::now();
    for frame in 0..TICKS {
        runtime.emit("frame", frame)?;
        runtime.tick(Duration::from_millis(2));
    }
    Ok(start.elapsed().as_secs_f64() * 1e6 / f64::from(TICKS))
}
