//! Something of the host's, of which a script gets a proxy.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// It starts above zero, so that a blank record is of no moment.
static CHANGES: AtomicU64 = AtomicU64::new(1);

/// What a proxy is to a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A function.
    Function,
    /// A table whose every access goes to the host.
    View {
        /// The [bits](super::Access::bit) of the metamethods that it has.
        accesses: u32,
    },
    /// A userdata.
    Object {
        /// Objects with the same number have the same name and accesses.
        class: u32,
        /// The [bits](super::Access::bit) of the metamethods that it has.
        accesses: u32,
    },
}

/// What the engine needs to know of a [`HostValue`].
pub trait Hosted: Any + Send + Sync {
    /// What its proxy is.
    fn form(&self) -> Form;

    /// The name of the function or of the class.
    fn name(&self) -> &str;

    /// The bytes that a sandbox answers for while it has a proxy.
    fn weight(&self) -> usize;

    /// Its identity, if that is not its own address. Nothing else that is alive may have the same.
    fn key(&self) -> Option<u64>;

    /// The [id](HostValue::id) of another value whose proxy must live as long as this one's.
    fn anchor(&self) -> Option<u64>;

    /// A copy for a fork, if it has state that belongs to one sandbox.
    fn fork(&self) -> Option<HostValue>;
}

/// A host's function, object or shared table. Cloning it is cheap, and clones are the same thing to a script.
#[derive(Clone)]
pub struct HostValue(Arc<dyn Hosted>);

impl HostValue {
    #[doc(hidden)]
    pub fn new(hosted: Arc<dyn Hosted>) -> HostValue {
        HostValue(hosted)
    }

    #[doc(hidden)]
    #[inline]
    pub fn downcast<T: Hosted>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    /// A reference that tells whether it still lives, without keeping it alive.
    #[doc(hidden)]
    pub fn downgrade(&self) -> std::sync::Weak<dyn Hosted> {
        Arc::downgrade(&self.0)
    }

    /// Tells every sandbox that a read of a view may no longer give what it did.
    #[doc(hidden)]
    pub fn note_change() {
        CHANGES.fetch_add(1, Ordering::Release);
    }

    #[inline(always)]
    pub(crate) fn changes() -> u64 {
        CHANGES.load(Ordering::Acquire)
    }

    /// Whether it has no clones.
    #[doc(hidden)]
    pub fn is_unique(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    pub(crate) fn hosted(&self) -> &dyn Hosted {
        &*self.0
    }

    /// What `type` says of it.
    pub fn kind(&self) -> &'static str {
        match self.0.form() {
            Form::Function => "function",
            Form::View { .. } => "table",
            Form::Object { .. } => "userdata",
        }
    }

    /// The name of the function, or of the object's class.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// A number that nothing else in the process has while this lives. It is an address: keep it from scripts.
    pub fn id(&self) -> u64 {
        self.0.key().unwrap_or_else(|| Arc::as_ptr(&self.0).addr() as u64)
    }
}

impl PartialEq for HostValue {
    fn eq(&self, other: &HostValue) -> bool {
        self.id() == other.id()
    }
}

impl fmt::Debug for HostValue {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {:?}", self.kind(), self.name())
    }
}
