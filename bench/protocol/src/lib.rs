//! What the driver and the runners say to each other.
//!
//! A runner is a process that holds one engine. It reads a [`Job`] as JSON from standard input and writes a
//! [`Report`] as JSON to standard error. Standard output belongs to the script.
#![forbid(unsafe_code)]

use std::io;
use std::path::PathBuf;
use std::process;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// More fuel than any workload needs: engines count it, and never run out.
pub const AMPLE_FUEL: u64 = 1 << 50;
/// The deadline of a job that sets none.
pub const AMPLE_TIME: Duration = Duration::from_secs(600);

/// Up to three chunks, run in order in one set of globals. Only `source` is timed.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub setup: Option<String>,
    pub source: String,
    /// Its results are reported in place of those of `source`.
    pub check: Option<String>,
    /// Passed to every chunk.
    pub args: Vec<String>,
    pub module_dir: Option<PathBuf>,
    /// Whether it gets files, storage and sandboxes of its own. The runner then starts in an empty folder.
    pub is_granted: bool,
    /// The memory limit in bytes, for engines that have one.
    pub memory: usize,
    /// Set for a script that never ends by itself. It then has no fuel limit.
    pub deadline: Option<Duration>,
    /// Whether another thread cancels it at that time, in place of a time limit.
    pub is_cancelled: bool,
}

impl Job {
    pub fn new(source: impl Into<String>) -> Self {
        Self {
            setup: None,
            source: source.into(),
            check: None,
            args: Vec::new(),
            module_dir: None,
            is_granted: false,
            memory: 64 << 20,
            deadline: None,
            is_cancelled: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    /// The values that the script returned, as text.
    Returned(Vec<String>),
    /// A limit ended the script.
    Stopped(String),
    Failed(String),
    /// The driver had to kill the runner.
    Hung,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Report {
    pub outcome: Outcome,
    /// The time to compile and run `source`.
    pub ms: f64,
    pub fuel: Option<u64>,
    pub longest_slice_ms: Option<f64>,
    pub peak_resident_mib: Option<f64>,
    /// The time from the cancellation to the end.
    pub cancel_ms: Option<f64>,
}

impl Report {
    pub fn new(outcome: Outcome, elapsed: Duration) -> Self {
        Self {
            outcome,
            ms: elapsed.as_secs_f64() * 1e3,
            fuel: None,
            longest_slice_ms: None,
            peak_resident_mib: None,
            cancel_ms: None,
        }
    }
}

pub trait Runner {
    /// Compiles and runs one chunk.
    fn run(&mut self, source: &str, args: &[String]) -> Outcome;

    /// Puts the job's deadline in force, once the set-up is over.
    fn arm(&mut self, _job: &Job) {}

    /// When another thread cancelled the last chunk.
    fn cancelled_at(&self) -> Option<Instant> {
        None
    }

    /// The fuel that the last chunk used.
    fn fuel(&self) -> Option<u64> {
        None
    }

    /// The longest that the last chunk ran without a pause.
    fn longest_slice(&self) -> Option<Duration> {
        None
    }
}

/// The whole life of a runner process. `open` gets the engine's name, since one runner may serve several.
pub fn serve<R: Runner>(open: impl FnOnce(&str, &Job) -> Result<R>) -> Result<()> {
    let job: Job = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let mut runner = open(&std::env::args().nth(1).unwrap_or_default(), &job)?;
    eprintln!("\n{}", serde_json::to_string(&measure(&mut runner, &job))?);
    // Dropping the engine would run finalizers, which a runaway script may have left spinning.
    process::exit(0)
}

fn measure(runner: &mut impl Runner, job: &Job) -> Report {
    if let Some(setup) = &job.setup {
        let outcome = runner.run(setup, &job.args);
        if !matches!(outcome, Outcome::Returned(_)) {
            return Report::new(outcome, Duration::ZERO);
        }
    }
    runner.arm(job);
    let start = Instant::now();
    let outcome = runner.run(&job.source, &job.args);
    let end = Instant::now();
    let mut report = Report::new(outcome, end - start);
    report.cancel_ms = runner.cancelled_at().map(|at| (end - at).as_secs_f64() * 1e3);
    report.fuel = runner.fuel();
    report.longest_slice_ms = runner.longest_slice().map(|slice| slice.as_secs_f64() * 1e3);
    report.peak_resident_mib = process_kib("VmHWM").map(|kib| kib / 1024.0);
    if let (Some(check), Outcome::Returned(_)) = (&job.check, &report.outcome) {
        report.outcome = runner.run(check, &job.args);
    }
    report
}

/// A figure of the process's memory, such as `VmRSS`. Known on Linux only.
pub fn process_kib(field: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.split_once(&format!("{field}:"))?.1.split_whitespace().next()?.parse().ok()
}

/// One record of the documents that the benchmarks pass around.
pub fn customer(id: u32) -> Value {
    json!({
        "id": id * 7919,
        "name": format!("Customer {id}"),
        "email": format!("customer{id}@example.org"),
        "active": !id.is_multiple_of(3),
        "balance": f64::from(id * 37 % 10_000) + 0.25,
        "note": "Said \"call after five\"\nCafé, second floor",
        "tags": ["retail", format!("region-{}", id % 12)],
        "address": { "street": format!("{} High Street", id % 300), "zone": id % 40 },
        "orders": [id % 97, id % 1013, id + 100_000],
    })
}
