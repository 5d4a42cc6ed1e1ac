//! The capabilities for events, whose scopes are patterns of names. Manifests and plugins both read them.

pub(crate) const HEAR: &str = "events.hear";
pub(crate) const EMIT: &str = "events.emit";

/// Whether a grant's pattern covers a name: `chat.*` covers all that start with `chat.`, and `*` all.
#[inline]
pub(crate) fn covers(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}

/// Whether a capability's scopes are patterns of events, of which the first takes in all that the second does.
pub(crate) fn includes_events(capability: &str, wide: &str, narrow: &str) -> bool {
    matches!(capability, HEAR | EMIT) && covers(wide, narrow)
}
