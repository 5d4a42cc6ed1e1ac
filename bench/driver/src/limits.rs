//! How far runaway scripts get past a deadline, and how much time a unit of fuel buys them.

use std::time::Duration;

use anyhow::{Context, Result};
use bench_protocol::{Job, Outcome, Report};

use crate::engine::{Engine, RUNAWAY_PATIENCE, Runners, repository};
use crate::options::Options;
use crate::table::{Cell, Table};
use crate::workloads::{Workload, scripts};

/// The script whose time for a unit of fuel counts as 1.
const PLAIN_LOOP: &str = "loop_while";

pub fn compare(runners: &Runners, options: &Options) -> Result<Table> {
    let dir =
        options.cases.clone().unwrap_or_else(|| repository().join("crates/moonpen/tests/cases/runaway"));
    let deadline = options.deadline;
    let cases: Vec<Workload> =
        scripts(&dir)?.iter().flat_map(|(name, source)| cases(name, source, deadline)).collect();
    let mut plain_cost = None;
    if runners.has(Engine::Moonpen) {
        let plain = cases.iter().find(|case| case.name == PLAIN_LOOP);
        let plain = plain.with_context(|| format!("{} has no {PLAIN_LOOP}.lua", dir.display()))?;
        for _ in 0..options.rounds {
            let cost = ns_per_fuel(&runners.run(Engine::Moonpen, &plain.job)?);
            plain_cost = plain_cost.into_iter().chain(cost).reduce(f64::min);
        }
    }

    let mut table = Table::new(format!(
        "Overrun past a {deadline} ms deadline; 0.00 where another limit came first.\n\
         hung: killed after {RUNAWAY_PATIENCE:?}, and left out of the foot. -: the engine cannot run the script.\n\
         fuel ratio: Moonpen's time for a unit of fuel against that in {PLAIN_LOOP}."
    ));
    let mut hangs = Vec::new();
    for Workload { name, job } in cases.iter().filter(|case| options.selects(&case.name)) {
        let best = runners.best_of(options.rounds, job, |outcome| matches!(outcome, Outcome::Stopped(_)))?;
        let mut cells: Vec<_> = best
            .iter()
            .map(|(engine, report)| (format!("{engine} overrun ms"), overrun(report, deadline)))
            .collect();
        hangs.extend(
            best.iter().filter(|(_, report)| report.outcome == Outcome::Hung).map(|(&engine, _)| engine),
        );
        if let Some(report) = best.get(&Engine::Moonpen) {
            if !matches!(report.outcome, Outcome::Stopped(_)) {
                table.faults.push(format!("{name}: {:?}, not stopped by a limit", report.outcome));
            }
            let cost = ns_per_fuel(report);
            cells.push(("longest slice ms".into(), report.longest_slice_ms.into()));
            cells.push(("ns/fuel".into(), cost.into()));
            cells.push(("fuel ratio".into(), cost.zip(plain_cost).map(|(cost, plain)| cost / plain).into()));
            cells.push(("resident MiB".into(), report.peak_resident_mib.into()));
        }
        table.push(name, cells);
    }

    table.summarise("worst", |_| true, |figures| figures[figures.len() - 1]);
    table.summarise("99th percentile", |_| true, |figures| figures[(figures.len() * 99).div_ceil(100) - 1]);
    for engine in runners.engines() {
        let count = hangs.iter().filter(|&&hung| hung == engine).count();
        table.legend += &format!("\n{engine} hung on {count}.");
    }
    Ok(table)
}

/// The whole script, then each case that its second line lists, as in `-- Cases: 1 index, 2 call`.
fn cases(name: &str, source: &str, deadline: u32) -> Vec<Workload> {
    let workload = |name, args| {
        let deadline = Some(Duration::from_millis(deadline.into()));
        Workload { name, job: Job { args, deadline, ..Job::new(source) } }
    };
    let listed = source.lines().nth(1).and_then(|line| line.strip_prefix("-- Cases:")).unwrap_or_default();
    let numbered = listed.split(',').filter_map(|case| case.trim().split_once(' '));
    let mut cases = vec![workload(name.to_owned(), Vec::new())];
    cases
        .extend(numbered.map(|(number, label)| workload(format!("{name}/{label}"), vec![number.to_owned()])));
    cases
}

fn overrun(report: &Report, deadline: u32) -> Cell {
    match report.outcome {
        Outcome::Stopped(_) => Cell::Number((report.ms - f64::from(deadline)).max(0.0)),
        Outcome::Hung => Cell::Missing("hung"),
        Outcome::Returned(_) | Outcome::Failed(_) => Cell::Missing("-"),
    }
}

fn ns_per_fuel(report: &Report) -> Option<f64> {
    report.fuel.map(|fuel| report.ms * 1e6 / fuel.max(1) as f64)
}
