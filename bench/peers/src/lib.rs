//! The part of a peer's runner that is the same for C Lua and Luau.
#![forbid(unsafe_code)]

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use bench_protocol::{AMPLE_FUEL, AMPLE_TIME, Job, Outcome, Runner};
use mlua::{Error, Lua, MultiValue, Result, Value, Variadic, VmState};

/// The fuel and deadline that a careful host would enforce from a hook or an interrupt.
pub struct Meter {
    spent: Cell<u64>,
    started: Cell<Instant>,
    time: Duration,
    stopped: Cell<bool>,
}

impl Meter {
    /// Spends one unit of fuel, and looks at the clock once in `clock_period` units (a power of two).
    #[inline]
    pub fn tick(&self, clock_period: u64) -> Result<VmState> {
        let spent = self.spent.get() + 1;
        self.spent.set(spent);
        let late = spent & (clock_period - 1) == 0 && self.started.get().elapsed() > self.time;
        if late || spent > AMPLE_FUEL {
            self.stopped.set(true);
            return Err(Error::runtime("budget exceeded"));
        }
        Ok(VmState::Continue)
    }
}

pub struct Peer {
    pub lua: Lua,
    pub meter: Rc<Meter>,
}

impl Peer {
    /// A state with no limits; the meter does nothing until something ticks it.
    pub fn new(job: &Job) -> Result<Self> {
        let lua = Lua::new();
        if let Some(dir) = &job.module_dir {
            install_require(&lua, dir.clone())?;
        }
        let meter = Meter {
            spent: Cell::new(0),
            started: Cell::new(Instant::now()),
            time: job.deadline.unwrap_or(AMPLE_TIME),
            stopped: Cell::new(false),
        };
        Ok(Self { lua, meter: Rc::new(meter) })
    }

    fn call(&self, source: &str, args: &[String]) -> Result<Vec<String>> {
        let args: Variadic<&str> = args.iter().map(String::as_str).collect();
        let values: MultiValue = self.lua.load(source).set_name("=bench").call(args)?;
        values.iter().map(Value::to_string).collect()
    }
}

impl Runner for Peer {
    fn run(&mut self, source: &str, args: &[String]) -> Outcome {
        self.meter.started.set(Instant::now());
        match self.call(source, args) {
            Ok(values) => Outcome::Returned(values),
            Err(error) if self.meter.stopped.get() || matches!(error, Error::MemoryError(_)) => {
                Outcome::Stopped(error.to_string())
            }
            Err(error) => Outcome::Failed(error.to_string()),
        }
    }
}

/// Luau's own `require` takes paths and not module names, so both peers get this one.
fn install_require(lua: &Lua, dir: PathBuf) -> Result<()> {
    let loaded = lua.create_table()?;
    let require = lua.create_function(move |lua, name: String| {
        if !loaded.contains_key(name.as_str())? {
            let source = std::fs::read(dir.join(format!("{name}.lua")))?;
            loaded.set(name.as_str(), lua.load(source).set_name(&name).call::<Value>(())?)?;
        }
        loaded.get::<Value>(name)
    })?;
    lua.globals().set("require", require)
}
