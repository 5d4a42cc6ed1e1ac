//! What the game offers to mods.

use std::future::poll_fn;
use std::task::Poll;

use moonpen::{Capability, Context, Error, ErrorCode, HostFunction, HostResult, Registry, Risk, Table};

use crate::world::{Place, Shared, inside};

const LONGEST_LINE: usize = 60;

pub fn registry() -> Result<Registry, Error> {
    let capabilities = [
        Capability::new("world.observe", "See the player and the slimes").risk(Risk::Low),
        Capability::new("player.move", "Walk"),
        Capability::new("camera", "Move the camera"),
        Capability::new("player.attack", "Attack"),
        Capability::new("inventory", "See and use items"),
        Capability::new("hud", "Show a line on the screen").risk(Risk::Low),
        Capability::new("chat", "Write in the chat"),
        Capability::new("input.raw", "Press any key").risk(Risk::High),
    ];
    let functions = [
        HostFunction::new("world.player", player).capability("world.observe"),
        HostFunction::new("world.slimes", slimes).capability("world.observe"),
        HostFunction::new("player.walk_to", walk_to).capability("player.move").lease("movement"),
        HostFunction::new("camera.look_at", look_at).capability("camera").lease("camera"),
        HostFunction::new("player.attack", attack).capability("player.attack").actions(5),
        HostFunction::new("inventory.potions", potions).capability("inventory"),
        HostFunction::new("inventory.drink", drink).capability("inventory").actions(5),
        HostFunction::new("hud.show", show).capability("hud"),
        HostFunction::new("chat.say", say).capability("chat").actions(20),
        HostFunction::new("input.press", press).capability("input.raw").lease("movement").raw(),
    ];
    let registry = capabilities.into_iter().fold(Registry::builder(), |registry, it| registry.capability(it));
    functions.into_iter().fold(registry, |registry, it| registry.function(it)).build()
}

fn world(cx: &mut Context) -> HostResult<Shared> {
    cx.state::<Shared>().cloned()
}

fn place((x, y): Place) -> Table {
    Table::new().with("x", x).with("y", y)
}

/// A mod's text must not act on the terminal.
fn printable(text: &str) -> String {
    text.chars().filter(|character| matches!(character, ' '..='~')).take(LONGEST_LINE).collect()
}

fn player(cx: &mut Context, (): ()) -> HostResult<Table> {
    let world = cx.state::<Shared>()?.lock();
    Ok(place(world.player).with("health", world.health))
}

fn slimes(cx: &mut Context, (): ()) -> HostResult<Table> {
    Ok(Table::array(world(cx)?.lock().slimes.iter().copied().map(place)))
}

/// The player stops when the walk's future is dropped: on arrival, on losing the lease, or when the mod ends.
struct Walk(Shared);

impl Drop for Walk {
    fn drop(&mut self) {
        self.0.lock().goal = None;
    }
}

fn walk_to(cx: &mut Context, goal: Place) -> HostResult<moonpen::Deferred<()>> {
    let (walk, goal) = (Walk(world(cx)?), inside(goal));
    walk.0.lock().goal = Some(goal);
    Ok(cx.defer(poll_fn(move |task| {
        let mut world = walk.0.lock();
        world.on_arrival = Some(task.waker().clone());
        if world.player == goal { Poll::Ready(Ok(())) } else { Poll::Pending }
    })))
}

fn look_at(cx: &mut Context, x: i64) -> HostResult<()> {
    let world = world(cx)?;
    if world.lock().camera.replace(inside((x, 0)).0).is_none() {
        cx.plugin()?.hold_under("camera", "the view", move || {
            world.lock().camera = None;
            Ok(())
        })?;
    }
    Ok(())
}

fn attack(cx: &mut Context, (): ()) -> HostResult<bool> {
    Ok(world(cx)?.lock().attack())
}

fn potions(cx: &mut Context, (): ()) -> HostResult<i64> {
    Ok(world(cx)?.lock().potions)
}

fn drink(cx: &mut Context, (): ()) -> HostResult<bool> {
    Ok(world(cx)?.lock().drink())
}

fn show(cx: &mut Context, text: String) -> HostResult<()> {
    let (world, name) = (world(cx)?, cx.plugin()?.name().to_owned());
    if world.lock().hud.insert(name.clone(), printable(&text)).is_none() {
        cx.plugin()?.hold("a line of the HUD", move || {
            world.lock().hud.remove(&name);
            Ok(())
        })?;
    }
    Ok(())
}

fn say(cx: &mut Context, text: String) -> HostResult<()> {
    let line = format!("<{}> {}", cx.plugin()?.name(), printable(&text));
    world(cx)?.lock().say(line);
    Ok(())
}

fn press(cx: &mut Context, key: String) -> HostResult<()> {
    let (right, down) = match &*key {
        "left" => (-1, 0),
        "right" => (1, 0),
        "up" => (0, -1),
        "down" => (0, 1),
        _ => {
            return Err(
                Error::new(ErrorCode::InvalidArgument, "the keys are left, right, up and down").into()
            );
        }
    };
    let mut world = cx.state::<Shared>()?.lock();
    world.player = inside((world.player.0 + right, world.player.1 + down));
    Ok(())
}
