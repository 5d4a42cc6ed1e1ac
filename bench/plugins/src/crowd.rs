//! 900 good plugins and 100 hostile ones under the default limits, in a game of 60 frames a second.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use moonpen::plugins::{Notice, Plugin, Runtime};
use moonpen::{Context, HostFunction, Registry, Table};

use crate::{Figures, settle};

const GOOD: usize = 900;
const HOSTILE: usize = 100;
const FRAMES: u64 = 5000;
const BUDGET: Duration = Duration::from_millis(2);

/// Each good plugin has work in every so many frames.
const PERIOD: usize = 3;

/// So many of the good plugins listen to what the flooders emit.
const EXPOSED: usize = 10;

const GOOD_SCRIPT: &str = "
    local x = 0
    local is_exposed = pcall(app.on, 'chat', function(message) x = x + #message.text end)
    app.on(PHASE, function(frame) x = x + frame.dt served(frame.number, is_exposed) end)
    task.every(1, function() x = 0 end)";

const HOSTILE_SCRIPTS: [&str; 10] = [
    "while true do end",
    "while true do pcall(string.find, ('a'):rep(60), ('a-'):rep(30) .. 'b') end",
    "local text = ('x = x + 1 '):rep(1600) while true do load(text) end",
    "while true do app.emit('chat', {text = 'buy gold'}) end",
    "local page = ('spam '):rep(400) while true do app.log(page) print(page) end",
    "app.on('echo', function(p) app.emit('echo', p) app.emit('echo', p) end) app.emit('echo', ('x'):rep(999))",
    "for _ = 1, 250 do task.every(0, function() error('again') end) end",
    "local all = {} while true do all[#all + 1] = {#all} end",
    "local text = 'x' while true do text = text .. text end",
    "local all = {} for i = 1, 60000 do all[i] = {} end while true do all[math.random(#all)] = {} end",
];

#[derive(Default)]
struct Service {
    frame: AtomicU64,
    count: AtomicU64,
    on_time: AtomicU64,
    /// Of the plugins that do not hear the flooders, and of those that do.
    longest_delays: [AtomicU64; 2],
}

pub fn measure() -> Result<Figures> {
    let service = Arc::new(Service::default());
    let mut runtime = populate(service.clone())?;
    let (mut times, mut processor_times, mut restarts) = (Vec::new(), Vec::new(), 0);
    for frame in 0..FRAMES {
        service.frame.store(frame, Relaxed);
        runtime.advance(Duration::from_secs(1) / 60);
        let payload = Table::new().with("number", frame as i64).with("dt", 1.0 / 60.0);
        let (processor_start, start) = (ThreadTime::now(), Instant::now());
        runtime.emit(&format!("frame.{}", frame as usize % PERIOD), payload)?;
        let tick = runtime.tick(BUDGET);
        times.push(start.elapsed().as_secs_f64() * 1e3);
        processor_times.push(processor_start.elapsed().as_secs_f64() * 1e3);
        // Those that are stopped come back, so that there are always a hundred.
        for notice in tick.notices {
            if let Notice::Failed(id, error) = notice {
                let name = runtime.status(id).map(|status| status.name).unwrap_or_default();
                ensure!(name.starts_with("hostile"), "{name} failed: {error}");
                runtime.start(id)?;
                restarts += 1;
            }
        }
    }
    let sent = (FRAMES as usize * GOOD / PERIOD) as f64;
    let on_time = service.on_time.load(Relaxed);
    let delays = service.longest_delays.each_ref().map(|delay| delay.load(Relaxed) as f64);
    // What is still queued is neither late nor lost yet.
    for id in runtime.plugins().into_iter().skip(GOOD) {
        runtime.stop(id)?;
    }
    settle(&mut runtime)?;
    times.sort_by(f64::total_cmp);
    processor_times.sort_by(f64::total_cmp);
    Ok(vec![
        ("tick_median_ms", times[times.len() / 2]),
        ("tick_p99_ms", times[times.len() * 99 / 100]),
        ("tick_longest_ms", times[times.len() - 1]),
        // These leave out the time for which the system ran something else.
        ("tick_p99_processor_ms", processor_times[times.len() * 99 / 100]),
        ("tick_longest_processor_ms", processor_times[times.len() - 1]),
        ("good_served_percent", service.count.load(Relaxed) as f64 / sent * 100.0),
        ("good_served_in_the_same_tick_percent", on_time as f64 / sent * 100.0),
        ("good_longest_delay_ticks", delays[0]),
        ("good_longest_delay_behind_a_flood_ticks", delays[1]),
        ("hostile_restarts", f64::from(restarts)),
    ])
}

fn populate(service: Arc<Service>) -> Result<Runtime> {
    let served = HostFunction::new("served", move |_: &mut Context, (frame, is_exposed): (u64, bool)| {
        let delay = service.frame.load(Relaxed) - frame;
        service.count.fetch_add(1, Relaxed);
        service.on_time.fetch_add(u64::from(delay == 0), Relaxed);
        service.longest_delays[usize::from(is_exposed)].fetch_max(delay, Relaxed);
        Ok(())
    });
    let registry = Registry::builder().function(served).build()?;
    let mut runtime = Runtime::builder().registry(&registry).manual_clock().build()?;
    for index in 0..GOOD {
        let script = GOOD_SCRIPT.replace("PHASE", &format!("'frame.{}'", index % PERIOD));
        let plugin = Plugin::script(&format!("good{index}"), script)?.hears("frame.*");
        runtime.load(if index < EXPOSED { plugin.hears("chat") } else { plugin })?;
    }
    settle(&mut runtime)?;
    for (index, script) in HOSTILE_SCRIPTS.iter().cycle().take(HOSTILE).enumerate() {
        let plugin =
            Plugin::script(&format!("hostile{index}"), format!("task.spawn(function() {script} end)"))?;
        runtime.load(plugin.hears("echo").emits("*"))?;
    }
    Ok(runtime)
}
