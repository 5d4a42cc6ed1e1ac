//! What a host can count of a call without learning anything of the script.

use serde::Serialize;

use crate::code::{Budget, ErrorCode};
use crate::error::Error;
use crate::limits::Usage;

/// The codes and counters of one call. It holds no text, and goes only where the host sends it.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// let result = sandbox.run("io.open('diary.txt')");
/// let telemetry = sandbox.telemetry(result.as_ref().err());
/// assert_eq!((telemetry.code, telemetry.denials), (Some(moonpen::ErrorCode::CapabilityDenied), 1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Telemetry {
    /// The kind of error that the call ended with.
    pub code: Option<ErrorCode>,
    /// Which budget ran out.
    pub budget: Option<Budget>,
    /// Units of work.
    pub fuel: u64,
    /// Time spent running, in milliseconds.
    pub time_ms: f64,
    /// The most bytes that the sandbox has had in use.
    pub peak_memory: usize,
    /// How often the script called for something outside the sandbox.
    pub host_calls: u64,
    /// What those calls cost.
    pub actions: u64,
    /// How often the gate refused, whether or not the script caught it.
    pub denials: u64,
}

impl Telemetry {
    pub(crate) fn new(error: Option<&Error>, usage: Usage, denials: u64) -> Telemetry {
        Telemetry {
            code: error.map(Error::code),
            budget: error.and_then(Error::budget),
            fuel: usage.fuel,
            time_ms: usage.time.as_micros() as f64 / 1000.0,
            peak_memory: usage.peak_memory,
            host_calls: usage.host_calls,
            actions: usage.actions,
            denials,
        }
    }
}
