//! A host's hold on something that stays inside a sandbox.

use std::fmt;
use std::sync::Arc;

use super::HostValue;

/// Refers to a script's function, table, coroutine or userdata, and keeps it alive. Cloning it is cheap.
///
/// It is good in the sandbox that it came from, and if that becomes a template, in each fork. Two are equal if they
/// refer to the same thing. A handle on something of the standard library's is good in any sandbox.
#[derive(Clone)]
pub struct Handle(pub(crate) Referent);

#[derive(Clone)]
pub(crate) enum Referent {
    Held(Arc<Token>),
    /// A library function, by its number.
    Function(u32),
    /// One of the tables that a sandbox started with, by its name. The globals have the empty one.
    Table(Arc<String>),
    /// Likewise a userdata, such as `io.stdout`.
    Userdata(Arc<String>),
}

/// The sandbox that made it knows it by its address, so no other can mistake it for one of its own.
pub(crate) struct Token {
    pub place: u32,
    pub identity: u32,
    pub kind: &'static str,
    pub proxied: Option<HostValue>,
}

impl Drop for Token {
    fn drop(&mut self) {
        self.proxied.take().into_iter().for_each(HostValue::release);
    }
}

impl Handle {
    /// One of the tables that a sandbox started with, such as `string`, whatever its scripts have done to the global
    /// of that name. The globals themselves have the empty name.
    #[doc(hidden)]
    pub fn starting_table(name: &str) -> Handle {
        Handle(Referent::Table(Arc::new(name.into())))
    }

    /// The name of the table or userdata that a sandbox starts with, if it is one.
    #[doc(hidden)]
    pub fn starting_name(&self) -> Option<&str> {
        if let Referent::Table(name) | Referent::Userdata(name) = &self.0 { Some(name) } else { None }
    }

    /// The host's value of which it holds the proxy, if it does.
    #[doc(hidden)]
    pub fn proxied(&self) -> Option<&HostValue> {
        if let Referent::Held(token) = &self.0 { token.proxied.as_ref() } else { None }
    }

    /// What `type` says of it.
    pub fn kind(&self) -> &'static str {
        match &self.0 {
            Referent::Held(token) => token.kind,
            Referent::Function(_) => "function",
            Referent::Table(_) => "table",
            Referent::Userdata(_) => "userdata",
        }
    }

    /// The number that `tostring` shows for it, which is the same in every run.
    pub fn id(&self) -> u64 {
        match &self.0 {
            Referent::Held(token) => token.identity.into(),
            Referent::Function(number) => (*number).into(),
            Referent::Table(_) | Referent::Userdata(_) => 0,
        }
    }

    /// A number that nothing else in the process has while this handle lives, unless it is the library's.
    #[doc(hidden)]
    pub fn key(&self) -> Option<usize> {
        if let Referent::Held(token) = &self.0 { Some(Arc::as_ptr(token).addr()) } else { None }
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Handle) -> bool {
        match (&self.0, &other.0) {
            (Referent::Held(left), Referent::Held(right)) => Arc::ptr_eq(left, right),
            (Referent::Function(left), Referent::Function(right)) => left == right,
            (Referent::Table(left), Referent::Table(right))
            | (Referent::Userdata(left), Referent::Userdata(right)) => left == right,
            _ => false,
        }
    }
}

impl Eq for Handle {}

impl std::hash::Hash for Handle {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        match &self.0 {
            Referent::Held(token) => Arc::as_ptr(token).hash(hasher),
            Referent::Function(number) => number.hash(hasher),
            Referent::Table(name) | Referent::Userdata(name) => name.hash(hasher),
        }
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {:#010x}", self.kind(), self.id())
    }
}
