//! Moonpen, always with its limits on.
#![forbid(unsafe_code)]

use bench_protocol::{AMPLE_FUEL, AMPLE_TIME, Outcome, Runner};
use moonpen::{Error, ErrorCode, Limits, Program, Sandbox, Value};

struct Moonpen(Sandbox);

impl Moonpen {
    fn call(&mut self, source: &str, args: &[String]) -> Result<Vec<Value>, Error> {
        let args: Vec<Value> = args.iter().map(|arg| Value::from(arg.as_str())).collect();
        let program = Program::compile("bench", source)?;
        self.0.call(&program, &args)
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
        Some(self.0.usage().fuel)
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
            wall: Some(AMPLE_TIME),
            memory: job.memory as _,
            ..Limits::default()
        });
        if let Some(dir) = &job.module_dir {
            builder = builder.module_dir(dir)?;
        }
        Ok(Moonpen(builder.build()))
    })
}
