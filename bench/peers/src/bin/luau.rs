//! Luau with a counting interrupt, as `luau` (interpreted) and as `luau-native`.
#![forbid(unsafe_code)]

use bench_peers::Peer;
use mlua::Function;
use mlua::chunk::Compiler;

fn main() -> anyhow::Result<()> {
    bench_protocol::serve(|engine, job| open(engine, job).map_err(|error| anyhow::anyhow!("{error}")))
}

fn open(engine: &str, job: &bench_protocol::Job) -> mlua::Result<Peer> {
    let peer = Peer::new(job)?;
    let (lua, meter) = (&peer.lua, peer.meter.clone());
    lua.enable_jit(engine == "luau-native");
    lua.set_compiler(Compiler::new().set_optimization_level(2));

    // Portable programs then choose `bit32` over the operators that Luau lacks.
    let globals = lua.globals();
    globals.set("_VERSION", "Lua 5.1")?;
    globals.set("load", globals.get::<Function>("loadstring")?)?;
    // Luau's fast paths for built-ins need the read-only libraries of its sandbox mode.
    lua.sandbox(true)?;

    // Each group sees Luau at its best: prompt against a runaway script, cheap otherwise. It does not
    // collect before refusing memory, so a limit would fail programs whose live data fits.
    let runaway = job.deadline.is_some();
    if runaway {
        lua.set_memory_limit(job.memory)?;
    }
    let clock_period = if runaway { 1 } else { 1024 };
    lua.set_interrupt(move |_| meter.tick(clock_period));
    Ok(peer)
}
