//! The process's memory over 100,000 loads and unloads of plugins that leave something of every kind behind.

use std::fs;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use moonpen::plugins::{Plugin, Runtime};
use moonpen::{Context, HostFunction, Registry};

use crate::{Figures, settle};

const CYCLES: u32 = 100_000;
const WARM_UP: u32 = 1000;

/// Each has names of its own, so that an index that forgot to shrink would show.
const SCRIPT: &str = "
    app.on('own.NUMBER', print)
    app.on('shared', function() app.emit('reply.NUMBER') grab() ask() end)
    task.every(3600, print)
    task.spawn(function() task.wait(3600) end)";

pub fn measure() -> Result<Figures> {
    let grab = HostFunction::new("grab", |cx: &mut Context, (): ()| {
        let buffer = vec![0_u8; 1000];
        cx.plugin()?.hold_under("camera", "a buffer", move || {
            drop(buffer);
            Ok(())
        })?;
        Ok(())
    });
    let registry = Registry::builder().function(grab.lease("camera"));
    let registry = registry.function(HostFunction::deferred::<(), ()>("ask")).build()?;
    let mut runtime = Runtime::builder().registry(&registry).build()?;
    let (start, mut warm) = (Instant::now(), 0.0);
    for cycle in 0..CYCLES {
        if cycle == WARM_UP {
            warm = resident_bytes()?;
        }
        let plugin = Plugin::script(&format!("p{cycle}"), SCRIPT.replace("NUMBER", &cycle.to_string()))?;
        let id = runtime.load(plugin.hears("*").emits("*"))?;
        settle(&mut runtime)?;
        runtime.emit("shared", 1)?;
        runtime.emit("shared", 2)?;
        settle(&mut runtime)?;
        ensure!(runtime.status(id).is_some_and(|it| it.is_waiting && it.resources == 1 && it.queued == 1));
        runtime.unload(id)?;
    }
    Ok(vec![
        ("resident_after_1000_KiB", warm / 1024.0),
        ("growth_until_100000_KiB", (resident_bytes()? - warm) / 1024.0),
        ("one_cycle_us", start.elapsed().as_secs_f64() * 1e6 / f64::from(CYCLES)),
    ])
}

pub fn resident_bytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let field = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.strip_suffix("kB"));
    Ok(field.context("the system does not tell the resident memory")?.trim().parse::<f64>()? * 1024.0)
}
