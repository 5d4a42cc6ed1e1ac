//! Building the runners, and giving them jobs.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use anyhow::{Context, Result, ensure};
use bench_protocol::{Job, Outcome, Report};
use clap::ValueEnum;

/// How long a runner may take over a runaway script, and over anything else, before it is killed.
pub const RUNAWAY_PATIENCE: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Engine {
    /// C Lua 5.4 with no limits
    Lua,
    /// Moonpen with fuel, deadline and memory limit
    Moonpen,
    /// C Lua 5.4 with a count hook and a memory limit
    Hooked,
    /// Luau's interpreter with a counting interrupt
    Luau,
    /// Luau's native code with a counting interrupt
    LuauNative,
}

impl Engine {
    /// Luau is another language, so it may fail a workload with nothing at fault.
    pub fn is_lua54(self) -> bool {
        !matches!(self, Self::Luau | Self::LuauNative)
    }

    fn build(self) -> Result<PathBuf> {
        let peer = |feature| build("bench/peers", &["--no-default-features", "--features", feature]);
        match self {
            Self::Moonpen => build("bench/moonpen", &[]),
            Self::Lua | Self::Hooked => peer("lua54"),
            Self::Luau | Self::LuauNative => peer("luau"),
        }
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// Asked of `cargo run`, since checkouts that share a target folder may share this executable.
pub fn repository() -> PathBuf {
    PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("../..")
}

/// Builds the package in a folder of the repository, and asks cargo where the executable went.
pub fn build(folder: &str, args: &[&str]) -> Result<PathBuf> {
    let output = Command::new(env!("CARGO"))
        .args(["build", "--release", "--message-format=json-render-diagnostics", "--manifest-path"])
        .arg(repository().join(folder).join("Cargo.toml"))
        .args(args)
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "could not build {folder}");
    serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .filter_map(|message| Some(PathBuf::from(message.ok()?["executable"].as_str()?)))
        .last()
        .with_context(|| format!("{folder} has no executable"))
}

pub struct Runners(BTreeMap<Engine, PathBuf>);

impl Runners {
    pub fn build(engines: &[Engine]) -> Result<Self> {
        engines.iter().map(|&engine| Ok((engine, engine.build()?))).collect::<Result<_>>().map(Self)
    }

    pub fn engines(&self) -> impl Iterator<Item = Engine> {
        self.0.keys().copied()
    }

    pub fn has(&self, engine: Engine) -> bool {
        self.0.contains_key(&engine)
    }

    /// Runs a job in a fresh process.
    pub fn run(&self, engine: Engine, job: &Job) -> Result<Report> {
        let start = Instant::now();
        let (mut command, scratch) = (Command::new(&self.0[&engine]), tempfile::tempdir()?);
        if job.is_granted {
            command.current_dir(&scratch);
        }
        let mut child = command
            .arg(engine.to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        child.stdin.take().context("no pipe to the runner")?.write_all(&serde_json::to_vec(job)?)?;
        let stderr = child.stderr.take().context("no pipe from the runner")?;
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(last_lines(stderr)));

        let patience =
            if job.deadline.is_some() && job.setup.is_none() { RUNAWAY_PATIENCE } else { PATIENCE };
        let Ok(text) = receiver.recv_timeout(patience) else {
            child.kill()?;
            child.wait()?;
            return Ok(Report::new(Outcome::Hung, patience));
        };
        let (text, status) = (text?, child.wait()?);
        Ok(serde_json::from_str(text.lines().last().unwrap_or_default()).unwrap_or_else(|_| {
            Report::new(Outcome::Failed(format!("the runner died ({status}): {text}")), start.elapsed())
        }))
    }

    /// The best report of each engine over interleaved rounds. A run that `is_good` refuses is final.
    pub fn best_of(
        &self,
        rounds: u32,
        job: &Job,
        is_good: impl Fn(&Outcome) -> bool,
    ) -> Result<BTreeMap<Engine, Report>> {
        self.best_among(&Vec::from_iter(self.engines()), rounds, job, is_good)
    }

    /// The same for some of the engines.
    pub fn best_among(
        &self,
        engines: &[Engine],
        rounds: u32,
        job: &Job,
        is_good: impl Fn(&Outcome) -> bool,
    ) -> Result<BTreeMap<Engine, Report>> {
        let mut best = BTreeMap::<Engine, Report>::new();
        for &engine in (0..rounds).flat_map(|_| engines) {
            let previous = best.get(&engine);
            if previous.is_some_and(|previous| !is_good(&previous.outcome)) {
                continue;
            }
            let report = self.run(engine, job)?;
            if !is_good(&report.outcome) || previous.is_none_or(|previous| report.ms < previous.ms) {
                best.insert(engine, report);
            }
        }
        Ok(best)
    }
}

/// Enough for a report or a panic message, without whatever a script wrote before it.
fn last_lines(stream: impl io::Read) -> io::Result<String> {
    let text = io::read_to_string(stream)?;
    let start = text.rmatch_indices('\n').nth(5).map_or(0, |(index, _)| index);
    Ok(text[start..].trim().to_owned())
}
