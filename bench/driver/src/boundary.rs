//! The cost of embedding, against mlua on Lua 5.4 with a hook and a memory limit.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::engine::build;
use crate::options::Options;
use crate::table::{Cell, Table};

/// Each row, and the ratio that it aims for.
const ROWS: [(&str, Option<f64>); 10] = [
    ("fresh", Some(10.0)),
    ("idle_memory", Some(2.0)),
    ("script_to_host", Some(2.5)),
    ("host_to_script", Some(2.0)),
    ("serde_round_trip/1KB", Some(2.0)),
    ("serde_round_trip/1MB", Some(2.0)),
    ("fork", Some(20.0)),
    ("two_threads", Some(2.0)),
    ("live_100000", None),
    ("leak", None),
];

const LEGEND: &str = "\
    Figures are nanoseconds against mlua with a hook and a memory limit; a higher ratio is better. Except:
    idle_memory: resident bytes for each sandbox that has evaluated something.
    serde_round_trip: the worse of its two sizes.
    fork: against loading Penlight into a new sandbox. two_threads: a request, against one thread.
    live_100000: resident MiB for so many sandboxes. leak: resident bytes gained over a million cycles.";

pub fn compare(options: &Options) -> Result<Table> {
    let runner = build("bench/boundary", &[])?;
    let mut rows = Vec::new();
    for (name, goal) in ROWS.into_iter().filter(|(name, _)| options.selects(name)) {
        if name == "fork" && !options.penlight.join("pl").is_dir() {
            eprintln!("fork is left out: {} has no Penlight (--penlight)", options.penlight.display());
            continue;
        }
        let mut command = Command::new(&runner);
        command.args([name, &options.rounds.to_string()]).arg(&options.penlight);
        let output = command.stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "{name} failed");
        let (baseline, measured): (Option<f64>, f64) = serde_json::from_slice(&output.stdout)?;
        rows.push((name, [baseline, Some(measured), baseline.map(|baseline| baseline / measured), goal]));
    }
    let sizes = rows.iter().enumerate().filter(|(_, (name, _))| name.starts_with("serde_round_trip/"));
    if let [(first, (_, small)), (_, (_, large))] = Vec::from_iter(sizes)[..] {
        rows.insert(first, ("serde_round_trip", if small[2] < large[2] { *small } else { *large }));
    }
    let mut table = Table::new(LEGEND.replace("\n    ", "\n"));
    for (name, figures) in rows {
        let headings = ["baseline figure", "moonpen figure", "moonpen", "goal"].map(String::from);
        table.push(name, headings.into_iter().zip(figures.map(Cell::from)).collect());
    }
    Ok(table)
}
