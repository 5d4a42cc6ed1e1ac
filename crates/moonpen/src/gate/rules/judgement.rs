//! Testing one value against one rule's matcher.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foldhash::HashMap;
use moonpen_vm::{Handle, HostValue, Value};

use crate::error::{Cause, panicked};
use crate::gate::identity::Identity;
use crate::gate::object::Object;
use crate::gate::outer::Outer;

/// Lua's types, nil aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is named as `type` names it")]
pub enum Type {
    Boolean,
    Number,
    String,
    Table,
    Function,
    Userdata,
    Thread,
}

impl Type {
    /// The one that `type` calls this.
    #[inline]
    pub fn from_name(name: &str) -> Option<Type> {
        Some(match name {
            "boolean" => Type::Boolean,
            "number" => Type::Number,
            "string" => Type::String,
            "table" => Type::Table,
            "function" => Type::Function,
            "userdata" => Type::Userdata,
            "thread" => Type::Thread,
            _ => return None,
        })
    }
}

/// A value that is being judged.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub value: &'a Value,
    pub kind: Type,
    pub object: Option<&'a HostValue>,
    /// For a table of a parent sandbox's, each metatable and its `__index` table.
    pub classes: &'a [[Handle; 2]],
}

impl<'a> Subject<'a> {
    /// No rule is about nil, a script's own values, or what the engine makes for its own work.
    #[inline(always)]
    pub fn new(value: &'a Value) -> Option<Subject<'a>> {
        let (kind, object) = match value {
            Value::Integer(_) | Value::Float(_) => (Type::Number, None),
            Value::String(_) => (Type::String, None),
            _ => Subject::sort(value)?,
        };
        Some(Subject { value, kind, object, classes: &[] })
    }

    fn sort(value: &Value) -> Option<(Type, Option<&HostValue>)> {
        Some(match value {
            Value::Host(host) => match Outer::of(host) {
                Outer::Function(_) => (Type::Function, None),
                Outer::Shared(_) => (Type::Table, None),
                Outer::Object(_) => (Type::Userdata, Some(host)),
                Outer::Child(_) => (Type::Userdata, None),
                Outer::Remote(remote) => (Type::from_name(remote.handle.kind())?, Outer::object_behind(host)),
                Outer::Traversal(_) | Outer::Keeper(_) => return None,
            },
            Value::Handle(handle) if handle.key().is_some() => return None,
            Value::Cycle(_) | Value::Error(_) => return None,
            _ => (Type::from_name(value.type_name())?, None),
        })
    }

    /// The name of its class, and then of each that this extends.
    #[inline]
    pub fn class_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let class = self.object.and_then(|object| match Outer::of(object) {
            Outer::Object(instance) => Some(&*instance.class),
            _ => None,
        });
        std::iter::successors(class, |class| class.base()).map(|class| &*class.signature.name)
    }
}

/// Why a judgement is not over.
pub(crate) enum Open {
    /// It needs what a function of a parent sandbox's makes of a value, or only whether that is true.
    Ask {
        function: Value,
        value: Value,
        is_test: bool,
    },
    /// It would have to call the host's code, which was not allowed.
    Unknown,
    Failed(Cause),
}

/// One go at a judgement. When that has to ask, it is made again from the start with one more answer.
pub(crate) struct Inquiry<'a> {
    /// `None` if no code may be called.
    answers: Option<std::slice::Iter<'a, Value>>,
    /// The fuel that it is worth.
    pub work: usize,
}

/// A host's code that a rule calls.
#[derive(Clone)]
pub(crate) enum Callback {
    Rust(Arc<dyn Fn(&Value) -> Value + Send + Sync>),
    Lua(Value),
}

impl<'a> Inquiry<'a> {
    #[inline]
    pub fn new(answers: Option<&'a [Value]>) -> Inquiry<'a> {
        Inquiry { answers: answers.map(<[Value]>::iter), work: 0 }
    }

    pub fn ask(&mut self, callback: &Callback, value: &Value, is_test: bool) -> Result<Value, Open> {
        let answers = self.answers.as_mut().ok_or(Open::Unknown)?;
        self.work += 8;
        match callback {
            Callback::Lua(function) => answers.next().cloned().ok_or_else(|| Open::Ask {
                function: function.clone(),
                value: value.clone(),
                is_test,
            }),
            Callback::Rust(function) => catch_unwind(AssertUnwindSafe(|| function(value)))
                .map_err(|panic| Open::Failed(panicked(&*panic))),
        }
    }
}

#[derive(Clone)]
pub(crate) enum Test {
    Value(Value),
    /// Values that refer to something, by their identity.
    Among(Arc<HashMap<u64, Value>>),
    Type(Type),
    Class {
        name: String,
        is_exact: bool,
    },
    /// A metatable or an `__index` table of a parent sandbox's.
    LuaClass {
        class: Handle,
        is_exact: bool,
    },
    DescendantOf(Object),
    AncestorOf(Object),
    Predicate(Callback),
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
}

impl Test {
    pub fn among(values: impl IntoIterator<Item = Value>) -> Test {
        let keyed = values.into_iter().filter_map(|value| match Identity::of(&value)? {
            Identity::Reference(id) => Some((id, value)),
            _ => None,
        });
        Test::Among(Arc::new(keyed.collect()))
    }

    pub fn matches(&self, subject: &Subject, inquiry: &mut Inquiry) -> Result<bool, Open> {
        let levels = |is_exact: bool| if is_exact { 1 } else { usize::MAX };
        let mut is_above = |upper: &Object, lower: &Object| {
            lower.ancestors().inspect(|_| inquiry.work += 8).any(|above| above == *upper)
        };
        Ok(match self {
            Test::Value(value) => {
                Identity::of(value).is_some_and(|own| Identity::of(subject.value) == Some(own))
            }
            Test::Among(values) => {
                matches!(Identity::of(subject.value), Some(Identity::Reference(id)) if values.contains_key(&id))
            }
            Test::Type(kind) => subject.kind == *kind,
            Test::Class { name, is_exact } => {
                subject.class_names().take(levels(*is_exact)).any(|own| own == name)
            }
            Test::LuaClass { class, is_exact } => {
                subject.classes.iter().take(levels(*is_exact)).any(|level| level.contains(class))
            }
            Test::DescendantOf(other) => {
                subject.object.is_some_and(|own| is_above(other, &Object(own.clone())))
            }
            Test::AncestorOf(other) => {
                subject.object.is_some_and(|own| is_above(&Object(own.clone()), other))
            }
            Test::Predicate(predicate) => inquiry.ask(predicate, subject.value, true)?.is_true(),
            Test::All(tests) => !Test::has_one(tests, false, subject, inquiry)?,
            Test::Any(tests) => Test::has_one(tests, true, subject, inquiry)?,
            Test::Not(test) => !test.matches(subject, inquiry)?,
        })
    }

    fn has_one(
        tests: &[Test],
        outcome: bool,
        subject: &Subject,
        inquiry: &mut Inquiry,
    ) -> Result<bool, Open> {
        for test in tests {
            inquiry.work += 2;
            if test.matches(subject, inquiry)? == outcome {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn needs_lua_classes(&self) -> bool {
        match self {
            Test::All(tests) | Test::Any(tests) => tests.iter().any(Test::needs_lua_classes),
            Test::Not(test) => test.needs_lua_classes(),
            test => matches!(test, Test::LuaClass { .. }),
        }
    }
}
