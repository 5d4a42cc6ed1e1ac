//! How a host refers to a plugin.

/// One plugin of a [`Runtime`](super::Runtime), from loading to unloading and through any reload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PluginId {
    /// No other plugin of the process has had it, and later ones have higher ones.
    pub(super) serial: u64,
    pub(super) slot: u32,
}
