//! The audit trail and the activity record, which are one stream of records: denials always, the rest on request.

mod activity;
mod event;
mod notation;
mod record;
mod recorder;
mod summary;

pub use activity::Activity;
pub use event::{Event, Place};
pub use record::{Record, RecordKind};
pub use recorder::Recorder;
pub use summary::Summary;
