//! Moonpen, always with its limits on.
#![forbid(unsafe_code)]

use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use bench_protocol::{AMPLE_FUEL, AMPLE_TIME, Job, Outcome, Runner};
use moonpen::{Builder, Error, ErrorCode, Limits, Program, Sandbox, Slice, Step, Value};

/// A runaway script runs in slices of this much fuel, to show the longest step that it takes.
const RUNAWAY_SLICE: u64 = 10_000;

struct Moonpen {
    sandbox: Sandbox,
    slice: Slice,
    /// Waiting for the disk takes time that no fuel stands for.
    has_waited: bool,
    cancelled_at: Arc<OnceLock<Instant>>,
}

impl Moonpen {
    fn call(&mut self, source: &str, args: &[String]) -> Result<Vec<Value>, Error> {
        let args: Vec<Value> = args.iter().map(|arg| Value::from(arg.as_str())).collect();
        let program = Program::compile("bench", source)?;
        self.sandbox.start(&program, &args);
        loop {
            match self.sandbox.resume(self.slice)? {
                Step::Finished(values) => return Ok(values),
                step => self.has_waited |= step == Step::Waiting,
            }
        }
    }
}

impl Runner for Moonpen {
    fn run(&mut self, source: &str, args: &[String]) -> Outcome {
        match self.call(source, args) {
            Ok(values) => Outcome::Returned(values.iter().map(text).collect()),
            Err(error) if matches!(error.code(), ErrorCode::BudgetExceeded | ErrorCode::Cancelled) => {
                Outcome::Stopped(error.to_string())
            }
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    fn arm(&mut self, job: &Job) {
        let Some(deadline) = job.deadline else { return };
        let time = Some(if job.is_cancelled { AMPLE_TIME } else { deadline });
        self.sandbox.set_limits(Limits { fuel: None, time, wall: time, ..self.sandbox.limits() });
        self.slice = Slice::fuel(RUNAWAY_SLICE);
        if job.is_cancelled {
            let (canceller, cancelled_at) = (self.sandbox.canceller(), self.cancelled_at.clone());
            thread::spawn(move || {
                thread::sleep(deadline);
                cancelled_at.get_or_init(Instant::now);
                canceller.cancel();
            });
        }
    }

    fn cancelled_at(&self) -> Option<Instant> {
        self.cancelled_at.get().copied()
    }

    fn fuel(&self) -> Option<u64> {
        (!self.has_waited).then(|| self.sandbox.usage().fuel)
    }

    fn longest_slice(&self) -> Option<Duration> {
        Some(self.sandbox.usage().longest_slice)
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        other => other.to_string(),
    }
}

fn main() -> anyhow::Result<()> {
    bench_protocol::serve(|_, job| {
        let mut builder = Sandbox::builder().limits(Limits {
            fuel: Some(AMPLE_FUEL),
            time: Some(AMPLE_TIME),
            wall: Some(AMPLE_TIME),
            memory: job.memory as _,
            ..Limits::default()
        });
        if let Some(dir) = &job.module_dir {
            builder = builder.module_dir(dir)?;
        }
        if job.is_granted {
            std::fs::create_dir("files")?;
            let grants = ["sandbox", "fs.read=files", "fs.write=files", "storage=data.db"];
            builder = grants.into_iter().try_fold(builder, Builder::grant)?;
        }
        Ok(Moonpen {
            sandbox: builder.build(),
            slice: Slice::WHOLE,
            has_waited: false,
            cancelled_at: Arc::default(),
        })
    })
}
