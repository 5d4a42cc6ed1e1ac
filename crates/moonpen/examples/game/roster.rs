//! The mods, and how far the game trusts each.

use std::path::Path;

use moonpen::plugins::{Plugin, PluginLimits, Rate};
use moonpen::{Bundle, Error, Pack, SecretKey, Source, TrustStore};

const MODS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/game/mods");

/// What any mod may have, if its manifest asks for it.
const ORDINARY: [&str; 6] =
    ["world.observe", "player.attack", "hud", "chat", "events.hear=*", "events.emit=*"];

/// Each mod with the capabilities that the game is willing to grant it.
pub fn mods() -> Result<Vec<(Plugin, Vec<&'static str>)>, Error> {
    let folder = |name| Bundle::folder(Path::new(MODS).join(name));
    let script = |name| Bundle::script(Source::open(Path::new(MODS).join(name), 1 << 20)?);
    let entries: [(Bundle, i32, &[&str]); 9] = [
        (signed(&folder("hunter")?)?, 0, &["player.move", "storage"]),
        (folder("medic")?, 10, &["inventory", "input.raw"]),
        (script("director.lua")?, 0, &["camera"]),
        (script("spinner.lua")?, 0, &[]),
        (script("hoarder.lua")?, 0, &[]),
        (script("flooder.lua")?, 0, &[]),
        (script("berserker.lua")?, 0, &[]),
        (script("impostor.lua")?, 0, &[]),
        (script("burglar.lua")?, 0, &[]),
    ];
    let limits = PluginLimits {
        fuel: Some(20_000_000),
        memory: 2 << 20,
        events: Rate::per_second(100),
        logs: Rate::per_second(2),
        actions: Rate::per_second(500),
        ..PluginLimits::default()
    };
    let terms = |(bundle, priority, extra): (Bundle, i32, &[&'static str])| {
        let grants = [&ORDINARY, extra].concat();
        let plugin = Plugin::new(bundle).limits(limits).priority(priority);
        (grants.iter().fold(plugin, |plugin, grant| plugin.grant(grant)), grants)
    };
    Ok(entries.into_iter().map(terms).collect())
}

/// A real game would ship with its publishers' keys, and get their packs ready made.
fn signed(folder: &Bundle) -> Result<Bundle, Error> {
    let (key, mut trust) = (SecretKey::generate()?, TrustStore::default());
    trust.add(key.public_key(), "the game's publisher")?;
    Bundle::pack("hunter.mpack", &Pack::build(folder, &key)?, &trust)
}
