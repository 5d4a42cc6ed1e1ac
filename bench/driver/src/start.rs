//! The whole life of the `moonpen` process, beside that of the C Lua runner.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use bench_protocol::{Job, Outcome};

use crate::engine::{self, Engine, Runners};
use crate::options::Options;
use crate::speed;
use crate::table::Table;

const STARTS_PER_ROUND: u32 = 100;

pub fn compare(runners: &Runners, options: &Options) -> Result<Table> {
    let build = || engine::build(".", &["--package", "moonpen-cli"]);
    let command = runners.has(Engine::Moonpen).then(build).transpose()?;
    let (mut lua_times, mut moonpen_times) = (Vec::new(), Vec::new());
    for _ in 0..options.rounds.saturating_mul(STARTS_PER_ROUND) {
        let start = Instant::now();
        let outcome = runners.run(Engine::Lua, &Job::new("return 1"))?.outcome;
        lua_times.push(start.elapsed());
        ensure!(outcome == Outcome::Returned(vec!["1".into()]), "C Lua gave {outcome:?}");
        if let Some(command) = &command {
            let start = Instant::now();
            let output = Command::new(command).args(["run", "-e", "return 1"]).output()?;
            moonpen_times.push(start.elapsed());
            ensure!(output.status.success(), "moonpen failed: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
    let [lua_ms, moonpen_ms] = [lua_times, moonpen_times].map(|mut times| {
        times.sort();
        times.get(times.len() / 2).map(|median| median.as_secs_f64() * 1e3)
    });
    let mut table = Table::new("Median time from starting a process for `return 1` to its exit.");
    if let Some(lua_ms) = lua_ms.filter(|_| options.selects("start")) {
        table.push("start", speed::against("lua", lua_ms, moonpen_ms));
    }
    Ok(table)
}
