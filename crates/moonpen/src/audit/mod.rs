//! The audit trail and the activity record, which are one stream of records: denials always, the rest on request.

mod activity;
mod description;
mod event;
mod notation;
mod record;
mod recorder;
mod references;
mod script;
mod summary;
mod telemetry;

pub use activity::Activity;
pub(crate) use event::{Event, Place};
pub use record::{Record, RecordKind};
pub(crate) use recorder::Recorder;
pub use summary::Summary;
pub use telemetry::Telemetry;
