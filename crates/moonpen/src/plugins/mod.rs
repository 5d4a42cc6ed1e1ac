//! Runs many long-lived scripts at once, so that none can freeze or starve the host or the others.
//!
//! ```
//! use std::time::Duration;
//! use moonpen::plugins::{Notice, Plugin, Runtime};
//!
//! let mut runtime = Runtime::new();
//! let echo = "app.on('ping', function(number) app.emit('pong', number + 1) end)";
//! runtime.load(Plugin::script("echo", echo)?.hears("ping").emits("pong"))?;
//! runtime.load(Plugin::script("spinner", "while true do end")?)?;
//!
//! runtime.listen("pong");
//! runtime.emit("ping", 41)?;
//! let pong = loop {
//!     let tick = runtime.tick(Duration::from_millis(2));
//!     if let Some(Notice::Event(event)) = tick.notices.into_iter().last() {
//!         break event;
//!     }
//! };
//! assert_eq!((pong.sender_name(), pong.payload()), ("echo", &42.into()));
//! # Ok::<(), moonpen::Error>(())
//! ```
//!
//! `docs/plugins.md` is the manual.

mod action;
mod allowance;
mod assembly;
mod bucket;
mod builder;
mod clock;
mod dispatch;
mod event;
mod handle;
mod handlers;
mod holdings;
mod id;
mod inbox;
mod instance;
mod leases;
mod lifecycle;
mod limits;
mod log;
mod permissions;
mod plugin;
mod port;
mod prelude;
mod router;
mod runtime;
mod scheduler;
mod script;
mod signals;
mod slot;
mod status;
mod tasks;
mod tenant;
mod tick;

pub use builder::RuntimeBuilder;
pub use event::Event;
pub use handle::{PluginHandle, Resource};
pub use id::PluginId;
pub use leases::Holder;
pub use limits::{Excess, PluginLimits, Rate};
pub use plugin::Plugin;
pub use runtime::Runtime;
pub use signals::Emitter;
pub use status::{Notice, PluginUsage, Receipt, State, Status, Tick};
