//! The jobs of the groups that compare speed with C Lua.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bench_protocol::{Job, Outcome};

use crate::engine::{Engine, Runners, repository};
use crate::options::Options;

pub struct Workload {
    pub name: String,
    pub job: Job,
}

/// Each program with an inner iteration count that its own verification accepts, and its memory in MiB.
const AWFY: [(&str, u32, usize); 14] = [
    ("bounce", 600, 64),
    ("cd", 100, 64),
    ("deltablue", 6000, 64),
    ("havlak", 1, 512),
    ("json", 40, 64),
    ("list", 750, 64),
    ("mandelbrot", 500, 64),
    ("nbody", 250_000, 64),
    ("permute", 500, 64),
    ("queens", 600, 64),
    ("richards", 10, 64),
    ("sieve", 1600, 64),
    ("storage", 250, 64),
    ("towers", 250, 64),
];

/// The name and text of each Lua file in a folder, in order of name.
pub fn scripts(dir: &Path) -> Result<Vec<(String, String)>> {
    let mut scripts = Vec::new();
    for entry in fs::read_dir(dir).with_context(|| format!("cannot read {}", dir.display()))? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".lua") {
            scripts.push((name.to_owned(), fs::read_to_string(entry.path())?));
        }
    }
    scripts.sort();
    Ok(scripts)
}

pub fn programs(options: &Options) -> Result<Vec<Workload>> {
    let selected =
        scripts(&repository().join("bench/programs"))?.into_iter().filter(|(name, _)| options.selects(name));
    Ok(selected.map(|(name, source)| Workload { name, job: Job::new(source) }).collect())
}

pub fn awfy(options: &Options) -> Result<Vec<Workload>> {
    let dir =
        options.awfy.as_ref().context("give Are We Fast Yet's benchmarks/Lua folder with --awfy or AWFY")?;
    ensure!(
        dir.join("som.lua").is_file(),
        "{} is not Are We Fast Yet's benchmarks/Lua folder",
        dir.display()
    );
    let workload = |(name, iterations, mib): (&str, u32, usize)| {
        let source =
            format!("return assert(require('{name}'):inner_benchmark_loop({iterations}), 'wrong result')");
        Workload {
            name: name.into(),
            job: Job { module_dir: Some(dir.clone()), memory: mib << 20, ..Job::new(source) },
        }
    };
    Ok(AWFY.into_iter().filter(|(name, ..)| options.selects(name)).map(workload).collect())
}

pub fn library(runners: &Runners, options: &Options) -> Result<Vec<Workload>> {
    cases("library", Vec::new(), 20.0, runners, options)
}

pub fn compile(runners: &Runners, options: &Options) -> Result<Vec<Workload>> {
    let sources = scripts(&repository().join("bench/programs"))?.into_iter().map(|(_, source)| source);
    cases("compile", sources.collect(), 100.0, runners, options)
}

/// Has C Lua read a list of cases, and repeats each one often enough to take it about `target_ms`.
fn cases(
    file: &str,
    args: Vec<String>,
    target_ms: f64,
    runners: &Runners,
    options: &Options,
) -> Result<Vec<Workload>> {
    let module_dir = Some(repository().join("bench/cases"));
    let source = format!("return require('harness')(require('{file}'))");
    let listed = match runners.run(Engine::Lua, &Job { module_dir, ..Job::new(source) })?.outcome {
        Outcome::Returned(listed) => listed,
        other => bail!("cannot list the cases of {file}.lua: {other:?}"),
    };
    let mut workloads = Vec::new();
    for [name, setup] in listed.as_chunks().0.iter().filter(|[name, _]| options.selects(name)) {
        let repeated = |count: f64| Job {
            setup: Some(setup.clone()),
            check: Some("return digest()".into()),
            args: args.clone(),
            ..Job::new(format!("run({count:.0})"))
        };
        let mut count = 1.0;
        let job = loop {
            let report = runners.run(Engine::Lua, &repeated(count))?;
            ensure!(
                matches!(report.outcome, Outcome::Returned(_)),
                "C Lua cannot run {name}: {:?}",
                report.outcome
            );
            if report.ms > target_ms / 8.0 {
                break repeated((count * target_ms / report.ms).ceil());
            }
            count *= 8.0;
        };
        workloads.push(Workload { name: name.clone(), job });
    }
    Ok(workloads)
}
