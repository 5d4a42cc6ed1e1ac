//! The kinds of authority that a host can grant, and the grants that a sandbox holds.

use std::any::Any;
use std::fmt;
use std::num::NonZeroU128;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::error::Error;

/// What a built-in capability opens when it is granted, such as a folder.
pub(crate) type Resource = Arc<dyn Any + Send + Sync>;

pub(super) type Opener = fn(&str) -> Result<Resource, Error>;

/// How much harm a capability can do, for those who are asked to grant it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    /// It reveals or changes little.
    Low,
    /// It reveals or changes something that matters.
    #[default]
    Medium,
    /// It can destroy data, spend money or act in the user's name.
    High,
}

impl fmt::Display for Risk {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(["low", "medium", "high"][*self as usize])
    }
}

/// A kind of authority. Host functions name the one that they need, and work only while it is granted.
///
/// ```
/// use moonpen::{Capability, Risk};
///
/// let refunds = Capability::new("refunds", "Pay money back to customers").risk(Risk::High);
/// let registry = moonpen::Registry::builder().capability(refunds).build()?;
/// let sandbox = moonpen::Sandbox::builder().registry(&registry).grant("refunds")?.build();
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Capability {
    /// What grants and manifests call it.
    pub name: String,
    /// What it allows, in words for the person who grants it.
    pub description: String,
    /// How much harm it can do.
    pub risk: Risk,
    /// Whether a grant may name a scope.
    pub is_scoped: bool,
    /// Whether it can be granted only in [developer mode](crate::Builder::developer_mode).
    pub is_developer_only: bool,
    /// Opens what a scope names. A capability that has this cannot be granted without a scope.
    pub(crate) open: Option<Opener>,
}

impl Capability {
    /// One of medium risk, with no scopes.
    pub fn new(name: &str, description: &str) -> Capability {
        let (name, description) = (name.into(), description.into());
        Capability {
            name,
            description,
            risk: Risk::Medium,
            is_scoped: false,
            is_developer_only: false,
            open: None,
        }
    }

    /// Sets how much harm it can do.
    pub fn risk(self, risk: Risk) -> Capability {
        Capability { risk, ..self }
    }

    /// Lets a grant be narrowed, as in `mail=example.org`. A grant without a scope covers every one. Functions check
    /// it with [`HostFunction::scoped_by`](crate::HostFunction::scoped_by) or
    /// [`Context::require_scope`](crate::Context::require_scope).
    pub fn scoped(self) -> Capability {
        Capability { is_scoped: true, ..self }
    }

    /// Refuses to grant it outside [developer mode](crate::Builder::developer_mode).
    pub fn developer_only(self) -> Capability {
        Capability { is_developer_only: true, ..self }
    }
}

/// A capability's name as a number, which is quicker to compare. Long names have none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key(NonZeroU128);

impl Key {
    pub fn of(name: &str) -> Option<Key> {
        let mut bytes = [0; 16];
        let (length, text) = bytes.split_first_mut()?;
        text.get_mut(..name.len())?.copy_from_slice(name.as_bytes());
        *length = name.len() as u8;
        NonZeroU128::new(u128::from_le_bytes(bytes)).map(Key)
    }
}

/// One capability that a sandbox was given. Its children hold the very same, so that revoking reaches them too.
pub(crate) struct Grant {
    pub capability: String,
    pub scope: Option<String>,
    pub resource: Option<Resource>,
    key: Option<Key>,
    is_revoked: AtomicBool,
}

/// The capability and the scope of a grant as it is written, `CAPABILITY[=SCOPE]`.
pub(crate) fn split(grant: &str) -> (&str, Option<&str>) {
    grant.split_once('=').map_or((grant, None), |(capability, scope)| (capability, Some(scope)))
}

impl Grant {
    pub fn new(capability: &str, scope: Option<&str>, resource: Option<Resource>) -> Arc<Grant> {
        let (key, is_revoked) = (Key::of(capability), AtomicBool::new(false));
        Arc::new(Grant {
            capability: capability.into(),
            scope: scope.map(Into::into),
            resource,
            key,
            is_revoked,
        })
    }

    /// The same authority for a fork, to be revoked on its own.
    pub fn copy(&self) -> Arc<Grant> {
        Grant::new(&self.capability, self.scope.as_deref(), self.resource.clone())
    }

    #[inline]
    pub fn is_live(&self) -> bool {
        !self.is_revoked.load(Ordering::Acquire)
    }

    /// Whether it allows that capability now, in some scope.
    #[inline(always)]
    pub(super) fn has_key(&self, key: Key) -> bool {
        self.key == Some(key) && self.is_live()
    }

    /// Whether it allows this now. With no scope asked for, any will do.
    #[inline]
    pub fn covers(&self, capability: &str, scope: Option<&str>) -> bool {
        self.capability == capability
            && self.is_live()
            && (scope.is_none() || self.scope.is_none() || self.scope.as_deref() == scope)
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.capability)?;
        self.scope.iter().try_for_each(|scope| write!(out, "={scope}"))
    }
}

/// What a sandbox has been granted, for any thread to see and to revoke. Get it from
/// [`Sandbox::grants`](crate::Sandbox::grants).
///
/// ```
/// let mut sandbox = moonpen::Sandbox::builder().grant("sandbox")?.build();
/// sandbox.grants().revoke("sandbox");
/// assert!(!sandbox.eval::<bool>("return capabilities.has('sandbox')")?);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Grants(pub(crate) Arc<Mutex<Vec<Arc<Grant>>>>);

impl Grants {
    /// Takes back a capability in every scope, or with `CAPABILITY=SCOPE` in that one, and returns whether that was
    /// granted. From the next call of a host function on, it is denied, even in the middle of a run.
    pub fn revoke(&self, grant: &str) -> bool {
        let (capability, scope) = split(grant);
        let mut grants = self.0.lock();
        let named = |own: &mut Arc<Grant>| {
            own.capability == capability && (scope.is_none() || own.scope.as_deref() == scope)
        };
        grants.extract_if(.., named).map(|own| own.is_revoked.store(true, Ordering::Release)).count() > 0
    }

    /// Whether a capability is granted, in any scope or with `CAPABILITY=SCOPE` in that one.
    pub fn holds(&self, grant: &str) -> bool {
        let (capability, scope) = split(grant);
        self.0.lock().iter().any(|own| own.covers(capability, scope))
    }

    /// Each grant, as it was written.
    pub fn list(&self) -> Vec<String> {
        self.0.lock().iter().map(|grant| grant.to_string()).collect()
    }
}

impl fmt::Debug for Grants {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.list()).finish()
    }
}
