//! Finding a script's mistakes without running it. It is advice: the gate alone decides what a script may do.

mod capabilities;
mod checker;
mod declarations;
mod names;
mod report;
mod surface;
mod uses;

pub use checker::Checker;
pub use report::{CheckReport, Finding, FindingKind, Severity};
