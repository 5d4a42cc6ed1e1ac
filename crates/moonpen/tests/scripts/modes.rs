//! The ways to run a script on Moonpen, which must agree: plainly, sliced, stressed and starved.

use std::time::{Duration, UNIX_EPOCH};

use bstr::ByteSlice;
use libtest_mimic::Failed;
use moonpen::{Budget, Builder, Error, Limits, Program, Sandbox, Slice, Step, Usage, Value};

/// The fuel of successive slices. Their number is prime, so that pauses drift through any loop.
const SLICES: [u64; 7] = [1, 1, 2, 1, 3, 7, 20];

/// A sliced run moves to a new thread after this many slices, then after twice as many, and so on.
const SLICES_ON_FIRST_THREAD: usize = 64;

/// About how many bytes the collections of one stressed run may go through.
const STRESS_BYTES: u64 = 4 << 30;

/// How many different limits on fuel, and on memory, a starved script gets.
const STARVED_RUNS: u64 = 8;

/// Uses the heap, a coroutine and the library, which a stop must have left in order.
const NEXT_CALL: &str = "
    local squares = {}
    for i = 1, 20 do squares[i] = coroutine.wrap(function() coroutine.yield(i * i) end)() end
    return select(2, pcall(table.concat, squares, ',', 18))";

pub struct Script {
    pub program: Program,
    pub arguments: Vec<Value>,
    pub module_folders: &'static [&'static str],
    pub is_granted: bool,
}

/// What a run that succeeded left behind.
pub struct Run {
    pub output: Vec<u8>,
    pub values: Vec<Value>,
    pub usage: Usage,
}

/// The default limits without those on time, which would make a test depend on the machine's load.
pub fn timeless() -> Limits {
    Limits { time: None, wall: None, ..Limits::default() }
}

/// A sandbox that does the same on every run.
pub fn repeatable(limits: Limits) -> Builder {
    Sandbox::builder().limits(limits).seed(7).now(UNIX_EPOCH + Duration::from_secs(1_700_000_000))
}

/// The same with a new folder to read and write, and new storage, which last as long as it does.
pub fn granted(limits: Limits) -> Result<Builder, Error> {
    let scratch = || tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder can be made");
    let (files, storage) = (scratch(), scratch());
    let builder = repeatable(limits)
        .grant("sandbox")?
        .grant(&format!("fs.read={}", files.path().display()))?
        .grant(&format!("fs.write={}", files.path().display()))?
        .grant(&format!("storage={}", storage.path().join("data.db").display()))?;
    Ok(builder.state([files, storage]))
}

pub fn describe(error: &Error) -> Failed {
    format!("{:?}: {}\n{}", error.code(), error.message(), error.traceback().join("\n")).into()
}

/// Checks that a sandbox that was stopped is fit for use.
pub fn check_next_call(sandbox: &mut Sandbox) -> Result<(), Failed> {
    check_next_result(sandbox.run(NEXT_CALL))
}

fn check_next_result(outcome: Result<Vec<Value>, Error>) -> Result<(), Failed> {
    match outcome {
        Ok(values) if values == [Value::from("324,361,400")] => Ok(()),
        other => Err(format!("the next call gave {other:?}").into()),
    }
}

/// Fails with the first line that differs.
pub fn compare(who: &str, actual: &[u8], expected: &[u8]) -> Result<(), Failed> {
    if actual == expected {
        return Ok(());
    }
    let lines = |text| ByteSlice::lines_with_terminator(text).map(ByteSlice::as_bstr).collect::<Vec<_>>();
    let (actual, expected): (Vec<_>, Vec<_>) = (lines(actual), lines(expected));
    let at = actual.iter().zip(&expected).take_while(|(left, right)| left == right).count();
    let (actual, expected) = (actual.get(at), expected.get(at));
    Err(format!("{who} differs in line {}\n  expected {expected:?}\n   printed {actual:?}", at + 1).into())
}

impl Script {
    pub fn new(program: Program) -> Script {
        Script { program, arguments: Vec::new(), module_folders: &[], is_granted: false }
    }

    fn builder(&self, limits: Limits) -> Result<Builder, Error> {
        let builder = if self.is_granted { granted(limits)? } else { repeatable(limits) };
        self.module_folders.iter().try_fold(builder, Builder::module_dir)
    }

    pub fn run(&self) -> Result<Run, Failed> {
        self.run_in(self.builder(timeless())?.build())
    }

    fn run_in(&self, mut sandbox: Sandbox) -> Result<Run, Failed> {
        let values = sandbox.call(&self.program, &self.arguments).map_err(|error| describe(&error))?;
        Ok(Run { output: sandbox.take_output(), values, usage: sandbox.usage() })
    }

    /// Pausing every few instructions, and moving between threads, changes nothing: not even the fuel.
    pub fn check_sliced(&self, plain: &Run) -> Result<(), Failed> {
        let mut sandbox = self.builder(timeless())?.build();
        sandbox.start(&self.program, &self.arguments);
        let mut slices = SLICES_ON_FIRST_THREAD;
        let values = loop {
            let stretch = std::thread::scope(|scope| scope.spawn(|| resume(&mut sandbox, slices)).join());
            match stretch.map_err(|_| "the sliced run panicked")?.map_err(|error| describe(&error))? {
                Some(values) => break values,
                None => slices *= 2,
            }
        };
        let sliced = Run { output: sandbox.take_output(), values, usage: sandbox.usage() };
        sliced.check_against(plain, "the sliced run")?;
        if sliced.usage.fuel != plain.usage.fuel {
            return Err(format!("fuel: {} sliced, {} plain", sliced.usage.fuel, plain.usage.fuel).into());
        }
        Ok(())
    }

    /// Moving and verifying the heap at every safe point changes nothing. A script whose fuel times its memory
    /// is too large for that gets as many collections as fit [`STRESS_BYTES`], evenly spread.
    pub fn check_stressed(&self, plain: &Run) -> Result<(), Failed> {
        let interval = plain.usage.fuel * plain.usage.peak_memory as u64 / STRESS_BYTES;
        let stressed = self.run_in(self.builder(timeless())?.stress(interval).build())?;
        stressed.check_against(plain, &format!("the run with stress({interval})"))
    }

    /// With too little fuel or memory, the script is stopped cleanly wherever it has got to.
    pub fn check_starved(&self, plain: &Run) -> Result<(), Failed> {
        for step in 1..=STARVED_RUNS {
            let fuel = plain.usage.fuel * step / (STARVED_RUNS + 1);
            // Squares, since most of the peak is garbage and the limits that bite are the low ones.
            let memory = plain.usage.peak_memory * step.pow(2) as usize / STARVED_RUNS.pow(2) as usize;
            self.check_limited(plain, Budget::Fuel, Limits { fuel: Some(fuel), ..timeless() })?;
            self.check_limited(plain, Budget::Memory, Limits { memory, ..timeless() })?;
        }
        Ok(())
    }

    fn check_limited(&self, plain: &Run, budget: Budget, limits: Limits) -> Result<(), Failed> {
        let who = format!("the run with {:?} fuel and {} bytes", limits.fuel, limits.memory);
        let mut sandbox = self.builder(limits)?.build();
        let outcome = sandbox.call(&self.program, &self.arguments);
        let (output, usage) = (sandbox.take_output(), sandbox.usage());
        match outcome {
            Ok(values) if budget == Budget::Memory => {
                return Run { output, values, usage }.check_against(plain, &who);
            }
            Err(error) if error.budget() == Some(budget) => {}
            other => return Err(format!("{who} gave {other:?}").into()),
        }
        compare(&who, &output, &plain.output[..output.len().min(plain.output.len())])?;
        // A limit this low may be too low for the next call too.
        match sandbox.run(NEXT_CALL) {
            Err(error) if error.budget() == Some(budget) => Ok(()),
            outcome => check_next_result(outcome),
        }
    }
}

/// The results, if the call ends within that many slices.
fn resume(sandbox: &mut Sandbox, slices: usize) -> Result<Option<Vec<Value>>, Error> {
    for fuel in SLICES.into_iter().cycle().take(slices) {
        if let Step::Finished(values) = sandbox.resume(Slice::fuel(fuel))? {
            return Ok(Some(values));
        }
    }
    Ok(None)
}

impl Run {
    fn check_against(&self, plain: &Run, who: &str) -> Result<(), Failed> {
        compare(who, &self.output, &plain.output)?;
        if self.values != plain.values {
            return Err(format!("{who} returned {:?}, not {:?}", self.values, plain.values).into());
        }
        Ok(())
    }
}
