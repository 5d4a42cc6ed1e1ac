//! What a Python function takes, and fitting a script's arguments to it.

use std::sync::Arc;

use moonpen::{Brief, ErrorCode, HostFunction, Mismatch, Value};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use smallvec::SmallVec;

use crate::errors::{Crossed, Refusal, invalid};
use crate::outward::Outward;
use crate::shape::Shape;

/// The counterparts of the classes in `moonpen._describing` and `moonpen._marks`.
#[derive(FromPyObject)]
pub struct Description {
    pub name: String,
    pub text: String,
    pub options: Options,
    pub parameters: Vec<Parameter>,
    pub rest: Option<Shape>,
    pub keywords: Vec<Parameter>,
    pub other_keywords: Option<Shape>,
    pub results: Vec<String>,
}

#[derive(Default, FromPyObject)]
pub struct Options {
    pub capability: Option<String>,
    pub scoped_by: Option<String>,
    pub actions: u64,
    pub unpack: bool,
    pub reentrant: bool,
}

#[derive(FromPyObject)]
pub struct Parameter {
    pub name: String,
    pub shape: Shape,
    pub is_optional: bool,
    pub has_keyword: bool,
}

impl Parameter {
    fn type_text(&self) -> String {
        let text = &self.shape.text;
        if self.is_optional && !text.ends_with('?') { format!("{text}?") } else { text.clone() }
    }
}

#[derive(Default)]
pub struct Arguments<'py> {
    pub positional: SmallVec<Bound<'py, PyAny>, 4>,
    pub keywords: Option<Bound<'py, PyDict>>,
}

#[pyclass(frozen, module = "moonpen._native")]
pub struct Signature(pub Arc<Description>);

#[pymethods]
impl Signature {
    #[new]
    fn new(description: Description) -> PyResult<Signature> {
        let Description { name, options, keywords, rest, .. } = &description;
        if options.scoped_by.is_some()
            && (description.scope_position().is_none() || options.capability.is_none())
        {
            return Err(invalid(format!(
                "the tool '{name}' needs a capability, and a positional parameter for scoped_by"
            )));
        } else if rest.is_some() && keywords.iter().any(|keyword| !keyword.is_optional) {
            return Err(invalid(format!("no script could pass the tool '{name}' a keyword after its *args")));
        }
        Ok(Signature(Arc::new(description)))
    }
}

#[inline]
fn is_nil(value: &Value) -> bool {
    matches!(value, Value::Nil | Value::Null)
}

impl Description {
    fn scope_position(&self) -> Option<usize> {
        self.parameters.iter().position(|parameter| Some(&parameter.name) == self.options.scoped_by.as_ref())
    }

    /// Whether the argument after the positional ones is a table of keywords.
    #[inline]
    fn takes_keywords(&self) -> bool {
        self.rest.is_none() && (!self.keywords.is_empty() || self.other_keywords.is_some())
    }

    /// Its number of parameters, if it is called directly, takes nothing but those, and gives one result.
    pub fn plain_arity(&self) -> Option<usize> {
        let Options { unpack, reentrant, .. } = self.options;
        (self.rest.is_none() && !self.takes_keywords() && !unpack && !reentrant)
            .then_some(self.parameters.len())
    }

    /// Tells the gate what the function needs, and the API text what it is. A method has `self` first.
    pub fn label(&self, function: HostFunction, has_self: bool) -> HostFunction {
        let mut types = Vec::from_iter(has_self.then(|| ("self", "userdata".to_owned())));
        types.extend(self.parameters.iter().map(|one| (&*one.name, one.type_text())));
        types.extend(self.rest.as_ref().map(|rest| ("...", rest.text.clone())));
        if self.takes_keywords() {
            let named = self.keywords.iter().map(|one| format!("{}: {}", one.name, one.type_text()));
            let others = self.other_keywords.iter().map(|shape| format!("[string]: {}", shape.text));
            let mark = if self.keywords.iter().all(|one| one.is_optional) { "?" } else { "" };
            types
                .push(("options", format!("{{ {} }}{mark}", Vec::from_iter(named.chain(others)).join(", "))));
        }
        let types = Vec::from_iter(types.iter().map(|(name, text)| (*name, &**text)));
        let results = Vec::from_iter(self.results.iter().map(String::as_str));
        let mut function =
            function.types(&types, &results).description(&self.text).actions(self.options.actions);
        if let Some(capability) = &self.options.capability {
            function = function.capability(capability);
        }
        self.scope_position().into_iter().fold(function, HostFunction::scoped_by)
    }

    /// As in Lua, a missing argument is nil and an extra one is dropped. Nil leaves a parameter its default.
    #[inline(always)]
    pub fn fit<'py>(
        &self,
        name: &str,
        values: &[Value],
        outward: &mut Outward<'_, 'py>,
        arguments: &mut Arguments<'py>,
        py: Python<'py>,
    ) -> Crossed<()> {
        let named = |refusal: Box<Refusal>, position: usize, parameter: &str| {
            let subject = format_args!("argument #{} '{parameter}' to '{name}'", position + 1);
            refusal.of(ErrorCode::InvalidArgument, subject)
        };
        let rest = values.get(self.parameters.len()..).unwrap_or_default();
        let has_rest = self.rest.is_some() && !rest.is_empty();
        for (position, parameter) in self.parameters.iter().enumerate() {
            let value = values.get(position).unwrap_or(&Value::Nil);
            if parameter.is_optional && is_nil(value) && !has_rest && self.can_skip(position, values) {
                continue;
            }
            let object = outward.value(value, &parameter.shape);
            let object = object.map_err(|refusal| named(refusal, position, &parameter.name))?;
            if arguments.positional.len() == position {
                arguments.positional.push(object);
            } else {
                arguments
                    .keywords
                    .get_or_insert_with(|| PyDict::new(py))
                    .set_item(&parameter.name, object)?;
            }
        }
        if let Some(shape) = &self.rest {
            for (value, position) in rest.iter().zip(self.parameters.len()..) {
                let object =
                    outward.value(value, shape).map_err(|refusal| named(refusal, position, "..."))?;
                arguments.positional.push(object);
            }
        } else if self.takes_keywords() {
            let keywords = arguments.keywords.get_or_insert_with(|| PyDict::new(py));
            self.fit_keywords(rest.first().unwrap_or(&Value::Nil), outward, keywords)
                .map_err(|refusal| named(refusal, self.parameters.len(), "options"))?;
        }
        Ok(())
    }

    /// Whether all the arguments after this one can be passed by name.
    fn can_skip(&self, position: usize, values: &[Value]) -> bool {
        let mut later = self.parameters.iter().zip(values).skip(position);
        later.all(|(parameter, value)| parameter.has_keyword || is_nil(value))
    }

    fn fit_keywords<'py>(
        &self,
        table: &Value,
        outward: &mut Outward<'_, 'py>,
        keywords: &Bound<'py, PyDict>,
    ) -> Crossed<()> {
        let entries = match table {
            Value::Nil | Value::Null => &[],
            Value::Table(table) if table.items().is_empty() => table.entries(),
            other => return Err(Mismatch::expected("table of options", other).into()),
        };
        let mut set = |name: &str, value: &Value, shape: &Shape| -> Crossed<()> {
            let object = outward
                .value(value, shape)
                .map_err(|refusal| refusal.within(|| format!(".{}", Brief(name))))?;
            Ok(keywords.set_item(name, object)?)
        };
        for keyword in &self.keywords {
            let given =
                entries.iter().find(|(key, value)| key.as_str() == Some(&keyword.name) && !is_nil(value));
            if given.is_some() || !keyword.is_optional {
                set(&keyword.name, given.map_or(&Value::Nil, |(_, value)| value), &keyword.shape)?;
            }
        }
        let is_among = |list: &[Parameter], name: &str| list.iter().any(|one| one.name == name);
        for (key, value) in entries {
            match (key.as_str(), &self.other_keywords) {
                (Some(name), _) if is_among(&self.keywords, name) => {}
                (Some(name), Some(shape)) if !is_among(&self.parameters, name) => set(name, value, shape)?,
                _ => return Err(Refusal::unfit(format_args!("there is no option '{}'", Brief(key)))),
            }
        }
        Ok(())
    }
}
