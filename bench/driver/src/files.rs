//! The speed of granted files and of storage.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::engine::build;
use crate::options::Options;
use crate::table::{Cell, Table};

const HEADINGS: [&str; 3] = ["moonpen ms", "lua ms", "speedup"];

pub fn compare(options: &Options) -> Result<Table> {
    let mut runner = Command::new(build("bench/files", &[])?);
    let output = runner.arg(options.rounds.to_string()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "bench/files failed");
    let rows: Vec<(String, f64, Option<f64>)> = serde_json::from_slice(&output.stdout)?;
    let mut table =
        Table::new("A `storage` row is 1,024 calls; `many` spreads them over 64 sandboxes that run at once.");
    for (name, own, peer) in rows.into_iter().filter(|(name, ..)| options.selects(name)) {
        let cells = [Some(own), peer, peer.map(|peer| peer / own)].map(Cell::from);
        table.push(&name, HEADINGS.map(String::from).into_iter().zip(cells).collect());
    }
    Ok(table)
}
