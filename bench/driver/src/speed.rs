//! Speed as a ratio to C Lua with no limits, whose results are also the right ones.

use anyhow::{Result, bail};
use bench_protocol::Outcome;

use crate::engine::{Engine, Runners};
use crate::options::Options;
use crate::table::{Cell, Table};
use crate::workloads::Workload;

pub fn compare(workloads: Vec<Workload>, runners: &Runners, options: &Options) -> Result<Table> {
    let mut table = Table::new("Ratios are speed against C Lua with no limits; higher is faster.");
    for Workload { name, job } in workloads {
        let expected = runners.run(Engine::Lua, &job)?.outcome;
        if !matches!(expected, Outcome::Returned(_)) {
            bail!("C Lua cannot run {name}: {expected:?}");
        }
        let best = runners.best_of(options.rounds, &job, |outcome| *outcome == expected)?;
        let (mut times, mut ratios) = (Vec::new(), Vec::new());
        for (&engine, report) in &best {
            let right = report.outcome == expected;
            let faulty = !right && engine.is_lua54();
            if faulty {
                table.faults.push(format!("{name} on {engine}: {:?}, not {expected:?}", report.outcome));
            }
            let cell = |figure| if faulty { Cell::Missing("wrong") } else { right.then_some(figure).into() };
            times.push((format!("{engine} ms"), cell(report.ms)));
            if engine != Engine::Lua {
                ratios.push((engine.to_string(), cell(best[&Engine::Lua].ms / report.ms)));
            }
        }
        times.append(&mut ratios);
        table.push(&name, times);
    }
    summarise(&mut table);
    Ok(table)
}

/// Adds the foot of a table of times and ratios.
pub fn summarise(table: &mut Table) {
    let is_ratio = |heading: &str| !heading.ends_with(" ms");
    table.summarise("geometric mean", is_ratio, |ratios| {
        (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
    });
    table.summarise("worst", is_ratio, |ratios| ratios[0]);
}

/// The cells of a row that sets Moonpen, if it ran, against one baseline.
pub fn against(baseline: &str, baseline_ms: f64, moonpen_ms: Option<f64>) -> Vec<(String, Cell)> {
    vec![
        (format!("{baseline} ms"), Cell::Number(baseline_ms)),
        ("moonpen ms".into(), moonpen_ms.into()),
        ("moonpen".into(), moonpen_ms.map(|ms| baseline_ms / ms).into()),
    ]
}
