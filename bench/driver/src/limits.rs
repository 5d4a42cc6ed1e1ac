//! How far runaway scripts get past a deadline, and how much time a unit of fuel buys them.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use bench_protocol::{Job, Outcome, Report};

use crate::engine::{Engine, RUNAWAY_PATIENCE, Runners, repository};
use crate::options::Options;
use crate::table::{Cell, Table};
use crate::workloads::{Workload, scripts};

/// The script whose time for a unit of fuel counts as 1.
const PLAIN_LOOP: &str = "loop_while";

/// The script that misses the cache, and the MiB of heap that it is run on. Some are just below a dearer read.
const CACHE_MISSES: &str = "op_cache_misses";
const HEAP_SIZES: [f64; 10] = [0.9, 1.8, 2.8, 5.5, 8.0, 13.0, 20.0, 28.0, 44.0, 56.0];

pub fn compare(runners: &Runners, options: &Options) -> Result<Table> {
    let (own, deadline) = (repository().join("crates/moonpen/tests/cases"), options.deadline);
    let dir = options.cases.clone().unwrap_or_else(|| own.join("runaway"));
    let cases_in = |dir: &Path| -> Result<Vec<_>> {
        Ok(scripts(dir)?.iter().flat_map(|(name, source)| cases(name, source, deadline)).collect())
    };
    let mut cases = cases_in(&dir)?;
    if options.cases.is_none() {
        cases.extend(cases_in(&own.join("runaway_granted"))?.into_iter().map(granted));
    }
    let missing =
        cases.iter().filter(|case| case.name.starts_with(CACHE_MISSES) && !case.job.args.is_empty());
    cases.extend(missing.flat_map(|case| HEAP_SIZES.map(|mib| on_built_heap(case, mib))).collect::<Vec<_>>());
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
         cancel: the time from another thread's cancellation to the end, in a run with no deadline.\n\
         fuel ratio: Moonpen's time for a unit of fuel against that in {PLAIN_LOOP}."
    ));
    let mut hangs = Vec::new();
    for Workload { name, job } in cases.iter().filter(|case| options.selects(&case.name)) {
        let is_for_peers = job.setup.is_none() && !job.is_granted;
        let engines = runners.engines().filter(|&engine| is_for_peers || engine == Engine::Moonpen);
        let is_stopped = |outcome: &Outcome| matches!(outcome, Outcome::Stopped(_));
        let best = runners.best_among(&Vec::from_iter(engines), options.rounds, job, is_stopped)?;
        let cell = |engine| best.get(&engine).map_or(Cell::Missing("-"), |report| overrun(report, deadline));
        let mut cells: Vec<_> =
            runners.engines().map(|engine| (format!("{engine} overrun ms"), cell(engine))).collect();
        hangs.extend(
            best.iter().filter(|(_, report)| report.outcome == Outcome::Hung).map(|(&engine, _)| engine),
        );
        if let Some(report) = best.get(&Engine::Moonpen) {
            if !matches!(report.outcome, Outcome::Stopped(_)) {
                table.faults.push(format!("{name}: {:?}, not stopped by a limit", report.outcome));
            }
            let cost = ns_per_fuel(report);
            cells.push(("cancel ms".into(), cancel_ms(runners, options.rounds, job)?.into()));
            cells.push(("longest slice ms".into(), report.longest_slice_ms.into()));
            cells.push(("ns/fuel".into(), cost.into()));
            cells.push(("fuel ratio".into(), cost.zip(plain_cost).map(|(cost, plain)| cost / plain).into()));
            cells.push((
                "resident MiB".into(),
                report.peak_resident_mib.filter(|_| job.setup.is_none()).into(),
            ));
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

fn granted(Workload { name, job }: Workload) -> Workload {
    Workload { name: format!("granted/{name}"), job: Job { is_granted: true, ..job } }
}

/// A case that takes longer than the deadline to build its heap, timed from when it has.
fn on_built_heap(case: &Workload, mib: f64) -> Workload {
    let job = Job {
        setup: Some(format!("loop = (function(...) {}\nend)(...)", case.job.source)),
        source: "loop()".into(),
        args: [&case.job.args[..], &[mib.to_string()]].concat(),
        // A table that grows holds its old and new parts for a moment.
        memory: 2 * case.job.memory,
        ..case.job.clone()
    };
    Workload { name: format!("{}/{mib}MiB", case.name), job }
}

/// The least of some rounds. There is none if another limit comes first.
fn cancel_ms(runners: &Runners, rounds: u32, job: &Job) -> Result<Option<f64>> {
    if job.setup.is_some() {
        return Ok(None);
    }
    let job = Job { is_cancelled: true, ..job.clone() };
    let mut times = Vec::new();
    for _ in 0..rounds {
        let report = runners.run(Engine::Moonpen, &job)?;
        times.extend(if report.outcome == Outcome::Hung { Some(report.ms) } else { report.cancel_ms });
    }
    Ok(times.into_iter().reduce(f64::min))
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
