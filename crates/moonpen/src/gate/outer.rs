//! Everything outside a sandbox of which a script can hold a proxy.

use std::sync::Arc;

use moonpen_vm::{Access, Form, HostValue, Hosted};
use parking_lot::RwLock;

use super::family::{CONTROLS, Member, Remote};
use super::function::HostFunction;
use super::object::Instance;
use super::shared_table::Contents;
use super::traversal::Traversal;

/// What a shared table has of its own. Any other access fails as it does on a table with no metatable.
const TABLE_ACCESSES: u32 =
    Access::Get.bit() | Access::Set.bit() | Access::Next.bit() | Access::Pairs.bit() | Access::Length.bit();

pub(crate) enum Outer {
    Function(HostFunction),
    Object(Instance),
    Shared(RwLock<Contents>),
    Traversal(Traversal),
    /// What answers for the fields that were withdrawn from the starting table with this name.
    Keeper(String),
    /// Something of the sandbox's parent or child.
    Remote(Remote),
    /// What a script controls its child by.
    Child(Arc<Member>),
}

impl Outer {
    #[inline]
    pub fn of(value: &HostValue) -> &Outer {
        value.downcast().expect("the gate makes every host value")
    }

    pub fn into_value(self) -> HostValue {
        HostValue::new(Arc::new(self))
    }

    #[inline]
    pub fn as_function(&self) -> Option<&HostFunction> {
        if let Outer::Function(function) = self { Some(function) } else { None }
    }

    pub fn is_control(&self) -> bool {
        matches!(self, Outer::Child(_) | Outer::Function(HostFunction { is_control: true, .. }))
    }

    /// The host's object that a value is, through however many sandboxes it has come.
    pub fn object_behind(mut value: &HostValue) -> Option<&HostValue> {
        while let Outer::Remote(remote) = Outer::of(value) {
            value = remote.handle.proxied()?;
        }
        matches!(Outer::of(value), Outer::Object(_)).then_some(value)
    }
}

impl Hosted for Outer {
    fn form(&self) -> Form {
        match self {
            Outer::Function(_) | Outer::Traversal(_) => Form::Function,
            Outer::Object(object) => {
                Form::Object { class: object.class.number, accesses: object.class.accesses() }
            }
            Outer::Shared(_) | Outer::Keeper(_) => Form::View { accesses: TABLE_ACCESSES },
            Outer::Remote(remote) => remote.form(),
            Outer::Child(_) => Form::Object { class: 1, accesses: CONTROLS },
        }
    }

    fn name(&self) -> &str {
        match self {
            Outer::Function(function) => &function.signature.name,
            Outer::Object(object) => &object.class.signature.name,
            Outer::Shared(_) | Outer::Keeper(_) => "table",
            Outer::Traversal(_) => "for iterator",
            Outer::Remote(remote) => remote.name(),
            Outer::Child(_) => "Sandbox",
        }
    }

    fn weight(&self) -> usize {
        match self {
            Outer::Function(function) => function.weight,
            Outer::Object(object) => object.weight(),
            Outer::Traversal(traversal) => size_of::<Outer>() + traversal.weight(),
            Outer::Child(member) => member.weight(),
            Outer::Remote(_) => size_of::<Outer>(),
            Outer::Shared(_) | Outer::Keeper(_) => 0,
        }
    }

    #[inline]
    fn key(&self) -> Option<u64> {
        match self {
            Outer::Remote(remote) => Some(remote.key()),
            Outer::Child(member) => Some(member.id()),
            _ => None,
        }
    }

    fn fork(&self) -> Option<HostValue> {
        let Outer::Traversal(traversal) = self else { return None };
        Some(Outer::Traversal(traversal.clone()).into_value())
    }

    fn anchor(&self) -> Option<u64> {
        if let Outer::Remote(remote) = self { remote.anchor() } else { None }
    }
}
