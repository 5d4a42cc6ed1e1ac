//! The Python package against lupa.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::engine::repository;
use crate::options::Options;
use crate::table::{Cell, Table};

pub fn compare(options: &Options) -> Result<Table> {
    let mut runner = Command::new(repository().join("bench/python/run"));
    let output = runner.arg(options.rounds.to_string()).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "bench/python failed");
    let rows: Vec<(String, f64, f64)> = serde_json::from_slice(&output.stdout)?;
    let mut table =
        Table::new("Microseconds for one operation. Moonpen has its limits on, and lupa has none.");
    for (name, ours, lupa) in rows.into_iter().filter(|(name, ..)| options.selects(name)) {
        let cells = [("lupa us", lupa), ("moonpen us", ours), ("moonpen", lupa / ours)];
        table.push(&name, cells.map(|(heading, figure)| (heading.into(), Cell::Number(figure))).into());
    }
    Ok(table)
}
