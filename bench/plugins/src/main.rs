//! Runs one scenario of the plugin runtime, and prints a JSON list of its figures with their names.
#![forbid(unsafe_code)]

mod crowd;
mod cycles;
mod events;
mod idle;

use anyhow::{Result, bail};
use moonpen::Slice;
use moonpen::plugins::{Notice, Runtime};

type Figures = Vec<(&'static str, f64)>;

fn main() -> Result<()> {
    // With a subscriber, lines are redacted and formatted as they are in a real host.
    tracing_subscriber::fmt().with_writer(std::io::sink).init();
    let figures = match std::env::args().nth(1).as_deref() {
        Some("crowd") => crowd::measure(),
        Some("idle") => idle::measure(),
        Some("events") => events::measure(),
        Some("cycles") => cycles::measure(),
        _ => bail!("name a scenario: crowd, idle, events or cycles"),
    }?;
    println!("{}", serde_json::to_string(&figures)?);
    Ok(())
}

/// Runs a tick to its end, in which no plugin may fail.
fn settle(runtime: &mut Runtime) -> Result<()> {
    for notice in runtime.tick(Slice::WHOLE).notices {
        if let Notice::Failed(_, error) = notice {
            bail!("a plugin failed: {error}");
        }
    }
    Ok(())
}
