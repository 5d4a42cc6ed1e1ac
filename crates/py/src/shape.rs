//! What a parameter's annotation asks for.

use moonpen::{FromValue, Object, Value};
use pyo3::prelude::*;

use crate::class::is_a;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Any,
    Nil,
    Boolean,
    Integer,
    Number,
    Text,
    Bytes,
    Function,
    Object,
    List,
    Dict,
    Union,
}

/// The counterpart of `moonpen._shapes.Shape`.
#[derive(Clone, FromPyObject)]
pub struct Shape {
    #[pyo3(from_py_with = kind_of)]
    pub kind: Kind,
    pub text: String,
    pub parts: Vec<Shape>,
    pub only: Option<Literal>,
}

/// A choice of a `Literal` annotation. Python's `bool` is an `int`, so it is tried first.
#[derive(Clone, FromPyObject)]
pub enum Literal {
    Boolean(bool),
    Integer(i64),
    Text(String),
}

impl Literal {
    fn is(&self, value: &Value) -> bool {
        match self {
            Literal::Boolean(truth) => *value == Value::Boolean(*truth),
            Literal::Integer(integer) => i64::from_value(value.clone()) == Ok(*integer),
            Literal::Text(text) => value.as_str() == Some(text),
        }
    }
}

pub static ANY: Shape = Shape { kind: Kind::Any, text: String::new(), parts: Vec::new(), only: None };

fn kind_of(name: &Bound<PyAny>) -> PyResult<Kind> {
    Ok(match name.extract()? {
        "nil" => Kind::Nil,
        "boolean" => Kind::Boolean,
        "integer" => Kind::Integer,
        "number" => Kind::Number,
        "text" => Kind::Text,
        "bytes" => Kind::Bytes,
        "function" => Kind::Function,
        "object" => Kind::Object,
        "list" => Kind::List,
        "dict" => Kind::Dict,
        "union" => Kind::Union,
        _ => Kind::Any,
    })
}

impl Shape {
    /// Itself, or the choice of a union, if that takes the value. It does not look inside tables.
    #[inline]
    pub fn choose(&self, value: &Value) -> Option<&Shape> {
        match self.kind {
            Kind::Any => Some(self),
            Kind::Union => {
                // An integer stays one under `float | int`, and a list under `dict | list`.
                let choices = self
                    .parts
                    .iter()
                    .filter(|part| part.takes(value) && part.only.as_ref().is_none_or(|only| only.is(value)));
                choices.min_by_key(|part| part.converts(value))
            }
            _ => self.takes(value).then_some(self),
        }
    }

    /// Whether a value that it refuses has the type of one of its literals.
    pub fn has_literal_like(&self, value: &Value) -> bool {
        self.parts.iter().any(|part| part.only.is_some() && part.takes(value))
    }

    #[inline]
    fn takes(&self, value: &Value) -> bool {
        match (self.kind, value) {
            (Kind::Nil, Value::Nil | Value::Null)
            | (Kind::Boolean, Value::Boolean(_))
            | (Kind::Integer, Value::Integer(_))
            | (Kind::Number, Value::Integer(_) | Value::Float(_))
            | (Kind::Bytes, Value::String(_))
            | (Kind::Dict, Value::Table(_)) => true,
            (Kind::Integer, Value::Float(_)) => i64::from_value(value.clone()).is_ok(),
            (Kind::Text, _) => value.as_str().is_some(),
            (Kind::Function, _) => value.type_name() == "function",
            (Kind::List, Value::Table(table)) => table.entries().is_empty(),
            (Kind::Object, _) => Object::of(value).is_some_and(|object| is_a(&object, &self.text)),
            _ => false,
        }
    }

    fn converts(&self, value: &Value) -> bool {
        match (self.kind, value) {
            (Kind::Integer, Value::Float(_)) | (Kind::Number, Value::Integer(_)) | (Kind::Bytes, _) => true,
            (Kind::Dict, Value::Table(table)) => table.is_array(),
            _ => false,
        }
    }

    /// That of a table's values.
    pub fn inner(&self) -> &Shape {
        self.parts.first().unwrap_or(&ANY)
    }
}
