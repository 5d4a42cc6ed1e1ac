//! The options of `moonpen mcp`.

use std::time::Duration;

use clap::{Args, value_parser};

use crate::quantities;
use crate::setup::SandboxOptions;

/// A reply has to have room for a repair payload.
const LEAST_REPLY: usize = 16 << 10;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub capacity: Capacity,
    /// Size of one reply; longer values and output are cut
    #[arg(long, value_name = "S", default_value = "32KiB", value_parser = reply, allow_hyphen_values = true)]
    pub reply: usize,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
}

#[derive(Args)]
pub struct Capacity {
    /// How many calls run at once; more wait their turn
    #[arg(long, value_name = "N", default_value = "32", value_parser = value_parser!(u16).range(1..=256))]
    pub calls: u16,
    /// How many sessions there may be
    #[arg(long, value_name = "N", default_value = "32")]
    pub sessions: u16,
    /// How long a session lasts without a call
    #[arg(long, value_name = "D", default_value = "30min", value_parser = quantities::duration)]
    pub session_idle: Duration,
}

fn reply(text: &str) -> Result<usize, String> {
    let size = Some(quantities::size(text)?).filter(|&bytes| bytes >= LEAST_REPLY);
    size.ok_or(format!("the least is {}KiB", LEAST_REPLY >> 10))
}
