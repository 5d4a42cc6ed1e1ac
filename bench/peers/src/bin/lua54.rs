//! C Lua 5.4, as `lua` (no limits) and as `hooked` (fuel, deadline and memory limit).
#![forbid(unsafe_code)]

use bench_peers::Peer;
use mlua::HookTriggers;

const INSTRUCTIONS_PER_HOOK: u32 = 1000;

fn main() -> anyhow::Result<()> {
    bench_protocol::serve(|engine, job| open(engine, job).map_err(|error| anyhow::anyhow!("{error}")))
}

fn open(engine: &str, job: &bench_protocol::Job) -> mlua::Result<Peer> {
    let peer = Peer::new(job)?;
    if engine == "hooked" {
        let meter = peer.meter.clone();
        let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_HOOK);
        peer.lua.set_global_hook(triggers, move |_, _| meter.tick(1))?;
        peer.lua.set_memory_limit(job.memory)?;
    }
    Ok(peer)
}
