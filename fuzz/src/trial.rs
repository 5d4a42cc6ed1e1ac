//! Running one call in several ways, which must all keep the sandbox's promises and agree with each other.

use std::time::UNIX_EPOCH;

use bstr::BString;
use moonpen::{Budget, Builder, Call, Error, ErrorCode, Limits, Sandbox, Slice, Step, Usage, Value};

use crate::memory::within;

/// Without limits on time, a finding repeats, and work that is not charged shows as a timeout.
const LIMITS: Limits = Limits {
    fuel: None,
    time: None,
    wall: None,
    memory: 1 << 20,
    output: 1 << 16,
    source: 1 << 18,
    actions: None,
};

/// By the engine's own account, garbage included. Between two safe points it takes a few 64 KiB without asking.
const MOST_IN_USE: usize = LIMITS.memory * 5 / 4 + (256 << 10);

/// The promise of 2.5 times the limit is about memory that is touched. The allocator also counts the untouched half
/// of a vector that has doubled, the old block of one that is growing, and the host's copies of values.
const MOST_ALLOCATED: usize = 2 * (LIMITS.memory * 5 / 2) + MOST_IN_USE + (1 << 20);

/// What one indivisible step may use. The largest is compiling a chunk.
const FUEL_OVERRUN: u64 = 100_000 + LIMITS.source as u64;

/// The fuel of successive slices. Their number is prime, so that pauses drift through any loop.
const SLICES: [u64; 7] = [1, 1, 2, 1, 3, 7, 20];

/// Slices grow by their first size after each this many, so that long runs stay affordable.
const SLICES_OF_A_SIZE: u64 = 256;

/// About how many collections a stressed run has.
const COLLECTIONS: u64 = 5;

/// One call to try.
pub struct Trial {
    pub call: Call,
    pub fuel: u64,
    /// Whether the script may notice a collection, or leave a finalizer for the next call to run.
    pub sees_collector: bool,
}

/// All that a host sees of a call. Values are text so that NaN equals itself.
#[derive(Debug, PartialEq)]
struct Seen {
    output: BString,
    ending: Result<String, (ErrorCode, String, Vec<String>)>,
}

struct Run {
    result: Result<Vec<Value>, Error>,
    seen: Seen,
    fuel: u64,
}

impl Trial {
    /// Runs the call plainly, sliced and stressed, and gives the plain run's result.
    pub fn check(&self) -> Result<Vec<Value>, Error> {
        let plain = self.run(self.builder(), |_| Slice::WHOLE);

        let sliced = self.run(self.builder(), |count| {
            Slice::fuel(SLICES[count as usize % SLICES.len()] * (1 + count / SLICES_OF_A_SIZE))
        });
        assert_eq!(sliced.seen, plain.seen, "the sliced run differs");
        assert_eq!(sliced.fuel, plain.fuel, "the sliced run used other fuel");

        let stressed = self.run(self.builder().stress(plain.fuel / COLLECTIONS), |_| Slice::WHOLE);
        if !(self.sees_collector || plain.was_stopped() || stressed.was_stopped()) {
            assert_eq!(stressed.seen, plain.seen, "the stressed run differs");
        }
        plain.result
    }

    fn builder(&self) -> Builder {
        let limits = Limits { fuel: Some(self.fuel), ..LIMITS };
        Sandbox::builder().limits(limits).seed(7).now(UNIX_EPOCH).module("m.lua", "return { ... }")
    }

    fn run(&self, builder: Builder, slice: impl Fn(u64) -> Slice) -> Run {
        let (mut sandbox, result) = within(MOST_ALLOCATED, || {
            let mut sandbox = builder.build();
            sandbox.start_call(self.call.clone());
            let result = finish(&mut sandbox, slice);
            (sandbox, result)
        });
        let Usage { fuel, peak_memory, .. } = sandbox.usage();
        assert!(peak_memory <= MOST_IN_USE, "{peak_memory} bytes were in use");
        assert!(fuel <= self.fuel + FUEL_OVERRUN, "{fuel} fuel was used, and the limit is {}", self.fuel);

        let output = BString::from(sandbox.take_output());
        assert!(output.len() <= LIMITS.output, "{} bytes were printed", output.len());
        let ending = match &result {
            Ok(values) => Ok(format!("{values:?}")),
            Err(error) => Err((error.code(), error.message().to_owned(), error.traceback().to_vec())),
        };
        if let Err(error) = &result {
            read_error(error);
        }
        self.check_next_call(&mut sandbox);
        Run { result, seen: Seen { output, ending }, fuel }
    }

    fn check_next_call(&self, sandbox: &mut Sandbox) {
        let may_be_full = sandbox.usage().peak_memory > LIMITS.memory / 2;
        match sandbox.run("local t = { 6 } return t[1] * 7") {
            Ok(values) if values == [42.into()] => {}
            Err(error) if error.budget() == Some(Budget::Memory) && may_be_full => {}
            Err(error) if self.sees_collector => read_error(&error),
            // A finalizer called `os.exit`.
            Ok(_) if self.sees_collector && sandbox.exit_status().is_some() => {}
            other => panic!("the next call gave {other:?}"),
        }
    }
}

impl Run {
    fn was_stopped(&self) -> bool {
        self.result.as_ref().is_err_and(|error| error.budget().is_some())
    }
}

fn finish(sandbox: &mut Sandbox, slice: impl Fn(u64) -> Slice) -> Result<Vec<Value>, Error> {
    let mut count = 0;
    loop {
        match sandbox.resume(slice(count))? {
            Step::Finished(values) => return Ok(values),
            _ => count += 1,
        }
    }
}

/// Asks an error for the parts that it works out lazily, and checks that it is fit to show.
pub fn read_error(error: &Error) {
    assert_ne!(error.code(), ErrorCode::Internal, "{error}");
    assert!(!error.to_string().contains(char::is_control), "{error:?} displays a control character");
    std::hint::black_box((error.help(), error.source_line()));
}
