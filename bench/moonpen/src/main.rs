//! Moonpen, always with its limits on.
#![forbid(unsafe_code)]

use std::time::Duration;

use bench_protocol::{AMPLE_FUEL, AMPLE_TIME, Outcome, Runner};
use moonpen::{Error, ErrorCode, Limits, Program, Sandbox, Slice, Step, Value};

/// A runaway script runs in slices of this much fuel, to show the longest step that it takes.
const RUNAWAY_SLICE: u64 = 10_000;

struct Moonpen {
    sandbox: Sandbox,
    slice: Slice,
}

impl Moonpen {
    fn call(&mut self, source: &str, args: &[String]) -> Result<Vec<Value>, Error> {
        let args: Vec<Value> = args.iter().map(|arg| Value::from(arg.as_str())).collect();
        let program = Program::compile("bench", source)?;
        self.sandbox.start(&program, &args);
        loop {
            if let Step::Finished(values) = self.sandbox.resume(self.slice)? {
                return Ok(values);
            }
        }
    }
}

impl Runner for Moonpen {
    fn run(&mut self, source: &str, args: &[String]) -> Outcome {
        match self.call(source, args) {
            Ok(values) => Outcome::Returned(values.iter().map(text).collect()),
            Err(error) if error.code() == ErrorCode::BudgetExceeded => Outcome::Stopped(error.to_string()),
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }

    fn fuel(&self) -> Option<u64> {
        Some(self.sandbox.usage().fuel)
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
            fuel: job.deadline.is_none().then_some(AMPLE_FUEL),
            time: Some(job.deadline.unwrap_or(AMPLE_TIME)),
            wall: Some(job.deadline.unwrap_or(AMPLE_TIME)),
            memory: job.memory as _,
            ..Limits::default()
        });
        if let Some(dir) = &job.module_dir {
            builder = builder.module_dir(dir)?;
        }
        let slice = job.deadline.map_or(Slice::WHOLE, |_| Slice::fuel(RUNAWAY_SLICE));
        Ok(Moonpen { sandbox: builder.build(), slice })
    })
}
