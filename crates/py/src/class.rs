//! The listed members of a Python class. Nothing else of its objects can be reached.

use std::sync::Arc;

use foldhash::HashMap;
use moonpen::{Error, HostFunction, Mismatch, Object, Value, Variadic};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::imported;
use crate::keeper::Kept;
use crate::shape::Shape;
use crate::signature::{Description, Options, Parameter, Signature};
use crate::tool::call;

/// What an object counts as in a sandbox's memory. Its real size is unknown, and without a weight a script could
/// keep any number alive.
const WEIGHT: usize = 512;

pub struct Instance {
    object: Kept,
    layout: Arc<Layout>,
}

#[derive(Clone, Default)]
struct Layout {
    /// The names of a class's bases, and its own.
    lineage: Vec<String>,
    /// Its methods, those that it inherits included.
    methods: HashMap<String, Arc<Description>>,
}

/// The counterpart of `moonpen._describing.Attribute`.
#[derive(FromPyObject)]
struct Attribute {
    name: String,
    shape: Shape,
    text: String,
    is_writable: bool,
    capability: Option<String>,
}

#[pyclass(frozen, module = "moonpen._native")]
pub struct Class {
    pub class: moonpen::Class<Instance>,
    layout: Arc<Layout>,
}

impl Class {
    /// An address that stays taken for as long as any of its instances lives.
    pub fn address(&self) -> usize {
        Arc::as_ptr(&self.layout).addr()
    }

    pub fn instance(&self, object: Kept) -> Object {
        self.class.instance(Instance { object, layout: self.layout.clone() })
    }
}

/// Whether an object is of the class with this name, or of one that extends it.
pub fn is_a(object: &Object, class: &str) -> bool {
    object
        .with(|instance: &mut Instance| instance.layout.lineage.iter().any(|name| name == class))
        .unwrap_or(false)
}

/// The object of a member's use. It is not locked while Python runs, since that may wait for the GIL.
///
/// A script can take a method from one object and call it on another. Python would find that one's method of the same
/// name, which may be unlisted or need a capability.
fn receiver(object: &Object, name: &str, description: &Arc<Description>, how: Use) -> Result<Kept, Error> {
    let kept = object.with(|Instance { object, layout }| {
        let is_own = || layout.methods.get(name).is_some_and(|own| Arc::ptr_eq(own, description));
        (!matches!(how, Use::Call) || is_own()).then(|| object.clone())
    })?;
    kept.ok_or_else(|| {
        Mismatch::new(format_args!("this '{name}' is no method of a {}", object.class_name())).into()
    })
}

#[derive(Clone, Copy)]
enum Use {
    Call,
    Get,
    Set,
}

fn member(py: Python, name: &str, description: Arc<Description>, how: Use) -> HostFunction {
    let (own_name, key) = (name.to_owned(), PyString::intern(py, name).unbind());
    HostFunction::new(name, move |context, (object, Variadic(values)): (Object, Variadic<Value>)| {
        let object = receiver(&object, &own_name, &description, how)?;
        call(context, &own_name, &description, &values, |py, arguments| {
            let (object, key) = (object.bind(py), key.bind(py));
            let function = match how {
                Use::Call => return object.getattr(key),
                Use::Get => imported!(py, "builtins", "getattr")?,
                Use::Set => imported!(py, "builtins", "setattr")?,
            };
            arguments.positional.splice(..0, [object.clone(), key.clone().into_any()]);
            Ok(function.clone())
        })
    })
}

impl Attribute {
    fn description(&self, is_setter: bool) -> Arc<Description> {
        let value = || Parameter {
            name: "value".into(),
            shape: self.shape.clone(),
            is_optional: false,
            has_keyword: false,
        };
        Arc::new(Description {
            name: self.name.clone(),
            text: self.text.clone(),
            options: Options {
                capability: self.capability.clone(),
                actions: is_setter.into(),
                ..Options::default()
            },
            parameters: Vec::from_iter(is_setter.then(value)),
            rest: None,
            keywords: Vec::new(),
            other_keywords: None,
            results: Vec::from_iter((!is_setter).then(|| self.shape.text.clone())),
        })
    }

    fn accessors(&self, py: Python) -> impl Iterator<Item = HostFunction> + use<> {
        let accessor = |how| {
            let description = self.description(matches!(how, Use::Set));
            description.label(member(py, &self.name, description.clone(), how), false)
        };
        let setter = self.is_writable.then(|| accessor(Use::Set).into_setter());
        [accessor(Use::Get).into_getter()].into_iter().chain(setter)
    }
}

#[pymethods]
impl Class {
    #[new]
    fn new(
        py: Python,
        name: &str,
        text: &str,
        base: Option<&Class>,
        methods: Vec<(String, Py<Signature>)>,
        attributes: Vec<Attribute>,
    ) -> Class {
        let mut class = moonpen::Class::new(name).description(text);
        class = match base {
            Some(base) => class.extends(&base.class, |instance| instance),
            None => class.holding(|_| WEIGHT),
        };
        let mut layout = base.map(|base| Layout::clone(&base.layout)).unwrap_or_default();
        layout.lineage.push(name.into());
        layout.methods.retain(|method, _| attributes.iter().all(|attribute| attribute.name != *method));
        for (method, signature) in methods {
            let description = &signature.get().0;
            let function = member(py, &method, description.clone(), Use::Call);
            class = class.member(description.label(function, true));
            layout.methods.insert(method, description.clone());
        }
        class = attributes.iter().flat_map(|one| one.accessors(py)).fold(class, moonpen::Class::member);
        Class { class, layout: Arc::new(layout) }
    }
}
