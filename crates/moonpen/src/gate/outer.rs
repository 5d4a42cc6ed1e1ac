//! Everything outside a sandbox of which a script can hold a proxy.

use std::sync::Arc;

use moonpen_vm::{Form, HostValue, Hosted};

use super::function::HostFunction;
use super::object::Instance;
use super::traversal::Traversal;

pub(crate) enum Outer {
    Function(HostFunction),
    Object(Instance),
    Traversal(Traversal),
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
}

impl Hosted for Outer {
    fn form(&self) -> Form {
        match self {
            Outer::Function(_) | Outer::Traversal(_) => Form::Function,
            Outer::Object(object) => {
                Form::Object { class: object.class.number, accesses: object.class.accesses() }
            }
        }
    }

    fn name(&self) -> &str {
        match self {
            Outer::Function(function) => &function.signature.name,
            Outer::Object(object) => &object.class.signature.name,
            Outer::Traversal(_) => "for iterator",
        }
    }

    fn weight(&self) -> usize {
        match self {
            Outer::Function(function) => function.weight,
            Outer::Object(object) => object.weight(),
            Outer::Traversal(traversal) => traversal.weight,
        }
    }

    fn key(&self) -> Option<usize> {
        None
    }
}
