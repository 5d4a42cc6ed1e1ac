//! Verifying and opening a pack, against unzipping and hashing it.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::engine::build;
use crate::options::Options;
use crate::speed;
use crate::table::{Cell, Table};

pub fn compare(options: &Options) -> Result<Table> {
    let mut runner = Command::new(build("bench/packs", &[])?);
    let output = runner.arg(options.rounds.to_string()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "bench/packs failed");
    let rows: Vec<(String, f64, f64)> = serde_json::from_slice(&output.stdout)?;
    let mut table =
        Table::new("Each pack holds 10 MB. `time ratio` is Moonpen's time over that of zip and sha2.");
    for (name, unzip_ms, moonpen_ms) in rows.into_iter().filter(|(name, ..)| options.selects(name)) {
        let mut cells = speed::against("unzip", unzip_ms, Some(moonpen_ms));
        cells.push(("time ratio".into(), Cell::Number(moonpen_ms / unzip_ms)));
        table.push(&name, cells);
    }
    Ok(table)
}
