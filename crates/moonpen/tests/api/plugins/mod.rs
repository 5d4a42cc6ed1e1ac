//! The plugin runtime. Ticks are measured in fuel and the clock is manual, so nothing depends on the machine's load.

mod budgets;
mod driving;
mod events;
mod leases;
mod lifecycle;
mod loading;
mod logs;
mod scheduling;
pub mod stage;
mod tasks;
