//! The plugin runtime under load. Each scenario has a process of its own, so that none inherits another's heap.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::engine::build;
use crate::options::Options;
use crate::table::{Cell, Table};

const SCENARIOS: [&str; 4] = ["crowd", "idle", "events", "cycles"];

pub fn measure(options: &Options) -> Result<Table> {
    let runner = build("bench/plugins", &[])?;
    let mut table =
        Table::new("Each row's name ends with its unit. The rounds are whole runs of a scenario.");
    for scenario in SCENARIOS.into_iter().filter(|scenario| options.selects(scenario)) {
        let mut rounds: Vec<Vec<(String, f64)>> = Vec::new();
        for _ in 0..options.rounds {
            let output = Command::new(&runner).arg(scenario).stderr(Stdio::inherit()).output()?;
            ensure!(output.status.success(), "the scenario {scenario} failed");
            rounds.push(serde_json::from_slice(&output.stdout)?);
        }
        for (row, (name, _)) in rounds[0].iter().enumerate() {
            let mut figures: Vec<f64> = rounds.iter().map(|round| round[row].1).collect();
            figures.sort_by(f64::total_cmp);
            let columns = [("median", figures.len() / 2), ("lowest", 0), ("highest", figures.len() - 1)];
            let cells = columns.map(|(heading, index)| (heading.into(), Cell::Number(figures[index])));
            table.push(&format!("{scenario}/{name}"), cells.into());
        }
    }
    Ok(table)
}
