//! Drawing.

use std::fmt::{self, Write};
use std::time::Duration;

use moonpen::plugins::{Plugin, Runtime};

use crate::world::{HEIGHT, WIDTH, World};

const VIEW: i64 = 41;

/// Where a mod comes from and what it asks for, before any of it runs.
pub fn introduce(out: &mut String, plugin: &Plugin, grants: &[&str]) -> fmt::Result {
    let provenance = plugin.bundle().provenance();
    write!(out, "{provenance}\n    asks for:")?;
    let requests = provenance.manifest.iter().flat_map(|manifest| &manifest.capabilities);
    for (index, request) in requests.enumerate() {
        let is_granted = grants.iter().any(|grant| grant.split('=').next() == Some(&request.capability));
        write!(
            out,
            "{} {request}{}",
            if index > 0 { "," } else { "" },
            if is_granted { "" } else { " (refused)" }
        )?;
    }
    let asks_nothing = provenance.manifest.as_ref().is_some_and(|manifest| manifest.capabilities.is_empty());
    writeln!(out, "{}", if asks_nothing { " nothing" } else { "" })
}

/// The map, with the HUD and the chat beside it.
pub fn draw_world(out: &mut String, world: &World) -> fmt::Result {
    let left = (world.camera.unwrap_or(world.player.0) - VIEW / 2).clamp(0, WIDTH - VIEW);
    let player = format!("health {}, potions {}, kills {}", world.health, world.potions, world.kills);
    let hud = world.hud.iter().map(|(name, line)| format!("[{name}] {line}"));
    let mut beside = [player].into_iter().chain(hud).chain(world.chat.iter().cloned());
    for y in 0..HEIGHT {
        out.extend((left..left + VIEW).map(|x| match (x, y) {
            place if place == world.player => '@',
            place if world.slimes.contains(&place) => 's',
            _ if (x * 7 + y * 13) % 17 == 0 => ',',
            _ => '.',
        }));
        writeln!(out, "  {}", beside.next().unwrap_or_default())?;
    }
    Ok(())
}

pub fn draw_usage(out: &mut String, runtime: &Runtime, frame_times: &[Duration]) -> fmt::Result {
    let mut sorted = frame_times.to_vec();
    sorted.sort();
    if let Some(longest) = sorted.last() {
        let median = sorted[sorted.len() / 2];
        writeln!(out, "frame time over {} frames: median {median:.2?}, longest {longest:.2?}", sorted.len())?;
    }
    writeln!(out, "mod        state       time    fuel   memory actions  heard  sent dropped  last error")?;
    for status in runtime.plugins().into_iter().filter_map(|id| runtime.status(id)) {
        let usage = status.usage;
        let (time, fuel, memory) = (usage.time.as_secs_f64() * 1e3, usage.fuel / 1000, status.memory / 1024);
        let dropped = usage.events_missed + usage.events_dropped + usage.logs_dropped;
        write!(out, "{:10} {:8} {time:5.1}ms {fuel:6}k {memory:5}KiB ", status.name, status.state)?;
        write!(out, "{:7} {:6} {:5} {dropped:7}", usage.actions, usage.events_handled, usage.events_emitted)?;
        if let Some(error) = status.error {
            write!(out, "  {}", error.code())?;
            error.budget().iter().try_for_each(|budget| write!(out, " ({budget})"))?;
        }
        writeln!(out)?;
    }
    Ok(())
}
