//! Sandboxes that scripts make, each with a heap of its own.
//!
//! What must stay true:
//!
//! - A child spends its parent's budgets, and holds at most its grants and its library.
//! - One of a family runs at a time, in the one driver loop. Values and calls pass only between a parent and its child.
//! - A child belongs to its parent's heap. Every other reference between sandboxes is weak, or a handle.
//! - Nothing that controls a sandbox passes into another.

mod birth;
mod child;
mod control;
mod fields;
mod matchers;
mod member;
mod remote;
mod tour;

pub(super) use control::{CONTROLS, control, loader};
pub(super) use member::{Family, Member, Seat};
pub(super) use remote::{DOWNWARDS, Remote, adopt, ask, classes_of};
pub(super) use tour::Tour;

/// The number by which values name the sandbox that runs as their sender.
pub(super) fn own_id(gate: &mut super::Gate) -> u64 {
    gate.member().id()
}
