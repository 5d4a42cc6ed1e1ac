//! A small world in the terminal, played by three good mods beside six hostile ones.
//!
//! In a terminal it runs until Enter is pressed. Otherwise it runs 300 frames and prints the last.
#![forbid(unsafe_code)]

mod api;
mod roster;
mod screen;
mod world;

use std::error::Error;
use std::io::{self, IsTerminal, Write};
use std::thread;
use std::time::{Duration, Instant};

use moonpen::plugins::{Notice, Runtime};
use moonpen::{Storage, Value};

use world::Shared;

const FRAME: Duration = Duration::from_millis(33);
const MODS_BUDGET: Duration = Duration::from_millis(2);
const FRAMES_WITHOUT_TERMINAL: u32 = 300;

fn main() -> Result<(), Box<dyn Error>> {
    let (world, saves) = (Shared::new(), tempfile::tempdir()?);
    let state = world.clone();
    let mut runtime = Runtime::builder()
        .registry(&api::registry()?)
        .storage(&Storage::open(saves.path().join("mods.db"))?)
        .configure(move |builder| Ok(builder.state(state.clone())))
        .manual_clock()
        .build()?;

    let mut page = String::new();
    for (plugin, grants) in roster::mods()? {
        screen::introduce(&mut page, &plugin, &grants)?;
        runtime.load(plugin)?;
    }
    writeln!(io::stdout(), "{page}")?;

    let mut frame_times = Vec::new();
    if io::stdout().is_terminal() && io::stdin().is_terminal() {
        writeln!(io::stdout(), "Press Enter to run these mods, and again to quit.")?;
        io::stdin().read_line(&mut String::new())?;
        let quit = thread::spawn(|| io::stdin().read_line(&mut String::new()));
        while !quit.is_finished() {
            frame_times.drain(..frame_times.len().saturating_sub(299));
            frame_times.push(play_frame(&world, &mut runtime)?);
            // Each line erases the rest of the one that it is drawn over.
            let page = draw(&world, &runtime, &frame_times)?.replace('\n', "\x1b[K\n");
            write!(io::stdout(), "\x1b[H{page}\x1b[J")?;
            io::stdout().flush()?;
            thread::sleep(FRAME);
        }
    } else {
        for _ in 0..FRAMES_WITHOUT_TERMINAL {
            frame_times.push(play_frame(&world, &mut runtime)?);
        }
        write!(io::stdout(), "{}", draw(&world, &runtime, &frame_times)?)?;
    }
    Ok(())
}

/// Moves the world and the mods on by one frame, and gives the time that this took.
fn play_frame(world: &Shared, runtime: &mut Runtime) -> Result<Duration, moonpen::Error> {
    let start = Instant::now();
    if world.lock().update() {
        runtime.emit("player.hurt", Value::Nil)?;
    }
    runtime.advance(FRAME);
    for notice in runtime.tick(MODS_BUDGET).notices {
        if let Notice::Failed(id, error) = notice
            && let Some(status) = runtime.status(id)
        {
            world.lock().say(format!("* {} was stopped: {error}", status.name));
        }
    }
    Ok(start.elapsed())
}

fn draw(world: &Shared, runtime: &Runtime, frame_times: &[Duration]) -> Result<String, std::fmt::Error> {
    let mut page = String::new();
    screen::draw_world(&mut page, &world.lock())?;
    screen::draw_usage(&mut page, runtime, frame_times)?;
    Ok(page)
}
