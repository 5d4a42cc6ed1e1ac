//! The speed of redaction.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::engine::build;
use crate::options::Options;
use crate::table::{Cell, Table};

const HEADINGS: [&str; 3] = ["default MB/s", "marked MB/s", "by line MB/s"];

pub fn compare(options: &Options) -> Result<Table> {
    let mut runner = Command::new(build("bench/redaction", &[])?);
    let output = runner.arg(options.rounds.to_string()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "bench/redaction failed");
    let rows: Vec<(String, [f64; 3])> = serde_json::from_slice(&output.stdout)?;
    let mut table =
        Table::new("`marked` adds 100 secret values and two fields; `by line` is that, a line at a time.");
    for (name, speeds) in rows.into_iter().filter(|(name, _)| options.selects(name)) {
        table.push(&name, HEADINGS.map(String::from).into_iter().zip(speeds.map(Cell::Number)).collect());
    }
    Ok(table)
}
