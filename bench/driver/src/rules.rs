//! What views and rules cost, for a Rust host and for a parent sandbox.

use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::engine::build;
use crate::options::Options;
use crate::table::{Cell, Table};

const ROWS: &str = "
    view/rust/number view/rust/scan view/rust/string view/rust/table
    view/lua/number view/lua/scan view/lua/string view/lua/table
    rules/rust/number rules/rust/string rules/rust/table rules/rust/object rules/rust/scan rules/rust/call
    rules/lua/number rules/lua/string rules/lua/table rules/lua/scan rules/lua/call";

const LEGEND: &str =
    "Figures are nanoseconds for one pass of a loop, and the ratio is the baseline's over Moonpen's.
view: a read through a view, against a metatable proxy on C Lua with no limits. The goal is 2 or more.
scan reads 5,000 items in turn, which is more than a sandbox remembers; the other reads repeat one key.
rules: a crossing under 1,000 value, type and class rules, against one under none. The goal is 0.5 or more.";

pub fn compare(options: &Options) -> Result<Table> {
    let (runner, mut table) = (build("bench/rules", &[])?, Table::new(LEGEND));
    for row in ROWS.split_whitespace().filter(|row| options.selects(row)) {
        let output = Command::new(&runner)
            .args([row, &options.rounds.to_string()])
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(output.status.success(), "{row} failed");
        let [baseline, measured]: [f64; 2] = serde_json::from_slice(&output.stdout)?;
        let cells = [("baseline ns", baseline), ("moonpen ns", measured), ("moonpen", baseline / measured)];
        table.push(row, cells.map(|(heading, figure)| (heading.into(), Cell::Number(figure))).into());
    }
    Ok(table)
}
