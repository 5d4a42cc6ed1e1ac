//! What a call may use, and what it has used.

use std::time::Duration;

use moonpen_vm::{Budget, Budgets};

/// What a sandbox may use. Memory is a budget of the sandbox; the others start afresh with each call.
///
/// ```
/// let limits = moonpen::Limits { fuel: Some(1_000_000), memory: 4 << 20, ..Default::default() };
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Units of work, each about one simple instruction. The default is 10⁹, and `None` lifts the limit.
    pub fuel: Option<u64>,
    /// Time spent running, pauses left out. The default is 30 s, and `None` lifts the limit.
    pub time: Option<Duration>,
    /// Time from the start of the call, pauses included. The default is 60 s, and `None` lifts the limit.
    pub wall: Option<Duration>,
    /// Bytes of live data. The default is 64 MiB, and more than [`MAX_MEMORY`](crate::MAX_MEMORY) counts as that.
    pub memory: usize,
    /// Bytes printed and returned. The default is 16 MiB.
    pub output: usize,
    /// Bytes of one chunk of source. The default is 16 MiB.
    pub source: usize,
    /// What calls of host functions may cost in all. The default is 1,000,000, and `None` lifts the limit.
    pub actions: Option<u64>,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            fuel: Some(1_000_000_000),
            time: Some(Duration::from_secs(30)),
            wall: Some(Duration::from_secs(60)),
            memory: 64 << 20,
            output: 16 << 20,
            source: 16 << 20,
            actions: Some(1_000_000),
        }
    }
}

impl Limits {
    #[inline]
    pub(crate) fn budgets(&self) -> Budgets {
        let Limits { fuel, time, wall, output, source, .. } = *self;
        Budgets { fuel, time, wall, output, source }
    }

    /// One budget, as a message gives it.
    pub(crate) fn amount(&self, budget: Budget) -> String {
        match budget {
            Budget::Fuel => self.fuel.unwrap_or_default().to_string(),
            Budget::Time => format!("{:?}", self.time.unwrap_or_default()),
            Budget::Wall => format!("{:?}", self.wall.unwrap_or_default()),
            Budget::Memory => size(self.memory.min(moonpen_vm::MAX_MEMORY)),
            Budget::Output => size(self.output),
            Budget::Source => size(self.source),
        }
    }
}

/// A size in the largest unit that gives it exactly.
pub(crate) fn size(bytes: usize) -> String {
    let units = [(1 << 30, "GiB"), (1 << 20, "MiB"), (1 << 10, "KiB")];
    let unit = units.into_iter().find(|&(unit, _)| bytes > 0 && bytes.is_multiple_of(unit));
    unit.map_or_else(|| format!("{bytes} bytes"), |(unit, name)| format!("{}{name}", bytes / unit))
}

/// How long to run before pausing. A slice always gets some work done, however short it is.
///
/// ```
/// use moonpen::{Program, Sandbox, Slice, Step};
///
/// let mut sandbox = Sandbox::new();
/// sandbox.start(&Program::compile("spin.lua", "while true do end")?, &[]);
/// assert_eq!(sandbox.resume(Slice::fuel(1000))?, Step::Paused);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Slice(pub(crate) moonpen_vm::Slice);

impl Slice {
    /// Runs to the end. The [`Limits`] still hold.
    pub const WHOLE: Slice = Slice(moonpen_vm::Slice { fuel: None, time: None });

    /// Pauses once this much fuel has been used, at the same place in every run.
    pub fn fuel(fuel: u64) -> Slice {
        Slice(moonpen_vm::Slice { fuel: Some(fuel), time: None })
    }

    /// Pauses once this much time has passed.
    pub fn time(time: Duration) -> Slice {
        Slice(moonpen_vm::Slice { fuel: None, time: Some(time) })
    }
}

/// What the current or last call has used.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// sandbox.run("for i = 1, 1000 do end")?;
/// assert!(sandbox.usage().fuel >= 1000);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Usage {
    /// Units of work. It is the same in every run, however that is sliced.
    pub fuel: u64,
    /// Time spent running. [`Sandbox::invoke`](crate::Sandbox::invoke) may leave out its first microsecond or so, and
    /// so give zero.
    pub time: Duration,
    /// The longest stretch between two pauses.
    pub longest_slice: Duration,
    /// The most bytes that the sandbox has had in use since it was built, garbage included.
    pub peak_memory: usize,
    /// How often the script called for something outside the sandbox, whether or not it was allowed.
    pub host_calls: u64,
    /// What the calls that were allowed cost.
    pub actions: u64,
}
