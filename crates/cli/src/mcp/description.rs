//! The text that `describe_api` gives.

use std::collections::BTreeMap;
use std::fmt::Display;

use bytesize::ByteSize;
use humantime::format_duration;
use moonpen::{Library, Redactor};

use super::options::Capacity;
use super::workshop::Workshop;

pub fn of(workshop: &Workshop, capacity: &Capacity) -> String {
    let (reach, limits) = (&workshop.options.reach, workshop.options.limits());
    let size = |bytes: usize| ByteSize(bytes as u64);
    let modules = if reach.modules.is_empty() { "has no" } else { "can `require` the host's" };
    format!(
        "# The sandbox\n\
         Code is Lua 5.4. It {modules} Lua modules. It has no network, processes or native modules, and files, \
         environment variables and storage only as granted.\n\
         Granted: {grants}\n\n\
         # Limits of each call\n\
         fuel {fuel} (about one for a simple step), running time {time}, elapsed time {wall}, memory {memory}, \
         output {output}, source {source}, actions {actions}. `pcall` cannot catch BUDGET_EXCEEDED.\n\
         A reply is cut to {reply}. There can be {sessions} sessions, each of which ends after {idle} without a call.\n\n\
         # Standard functions\n{library}\n\
         # Functions of the host\n{api}",
        grants = Redactor::new().redact(&or_none(Some(reach.allow.join(", ")).filter(|all| !all.is_empty()))),
        fuel = or_none(limits.fuel),
        time = or_none(limits.time.map(format_duration)),
        wall = or_none(limits.wall.map(format_duration)),
        memory = size(limits.memory),
        output = size(limits.output),
        source = size(limits.source),
        actions = or_none(limits.actions),
        reply = size(workshop.reply_bytes),
        sessions = capacity.sessions,
        idle = format_duration(capacity.session_idle),
        library = listing(&reach.library()),
        api = workshop.api,
    )
}

fn or_none(value: Option<impl Display>) -> String {
    value.map_or("none".into(), |value| value.to_string())
}

/// A line for the globals, and one for each table.
fn listing(library: &Library) -> String {
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for name in library.names() {
        let (table, member) = name.split_once('.').unwrap_or(("_G", name));
        tables.entry(table).or_default().push(member);
    }
    tables.iter().map(|(table, members)| format!("{table}: {}\n", members.join(" "))).collect()
}
