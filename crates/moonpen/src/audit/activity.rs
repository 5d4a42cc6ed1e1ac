//! Choosing what is recorded, and where it goes.

use std::fmt;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use super::record::Record;

type Sink = dyn FnMut(&Record) -> io::Result<()> + Send;

/// What a sandbox records of its dealings with the host. Denials are recorded whatever this says.
///
/// ```
/// let activity = moonpen::Activity::new().with_values().sink(|record| {
///     println!("{record}");
///     Ok(())
/// });
/// moonpen::Sandbox::builder().activity(activity).build().run("return capabilities.list()")?;
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Activity {
    pub(super) is_on: bool,
    pub(super) has_values: bool,
    pub(super) most_records: usize,
    sink: Option<Arc<Mutex<Sink>>>,
}

impl Activity {
    /// Records gets, sets, calls, results and rule decisions, with the kinds and sizes of their values.
    pub fn new() -> Activity {
        Activity { is_on: true, has_values: false, most_records: 10_000, sink: None }
    }

    /// Records denials alone, as a sandbox does by default.
    pub fn denials_only() -> Activity {
        Activity { is_on: false, ..Activity::new() }
    }

    /// Also records the values themselves and the messages of errors, redacted and cut short.
    pub fn with_values(self) -> Activity {
        Activity { has_values: true, ..self }
    }

    /// Sets how many records may wait to be taken, or go to the sink in one call. The default is 10,000. Denials
    /// have room of their own besides.
    pub fn most_records(self, most_records: usize) -> Activity {
        Activity { most_records, ..self }
    }

    /// Hands each record to a function as it is made, instead of keeping it. Clones share the function.
    ///
    /// If it fails, a call that would have succeeded ends with `HOST_ERROR`. No deadline can interrupt it, so it
    /// should not block for long.
    pub fn sink(self, sink: impl FnMut(&Record) -> io::Result<()> + Send + 'static) -> Activity {
        Activity { sink: Some(Arc::new(Mutex::new(sink))), ..self }
    }

    pub(super) fn has_sink(&self) -> bool {
        self.sink.is_some()
    }

    /// `None` means that there is no sink.
    pub(super) fn send(&self, record: &Record) -> Option<io::Result<()>> {
        Some(self.sink.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner)(record))
    }
}

impl Default for Activity {
    fn default() -> Activity {
        Activity::new()
    }
}

impl fmt::Debug for Activity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Activity")
            .field("is_on", &self.is_on)
            .field("has_values", &self.has_values)
            .field("most_records", &self.most_records)
            .finish_non_exhaustive()
    }
}
