//! Which values a rule is about.

use std::fmt;
use std::sync::Arc;

use moonpen_vm::{Handle, Library, UnknownName, Value};

use super::judgement::{Callback, Test, Type};
use crate::gate::object::Object;
use crate::gate::shared_table::SharedTable;

/// Says which values a [`Rule`](crate::Rule) is about. Nil matches nothing. `!` turns one round.
///
/// ```
/// use moonpen::{Matcher, Rule, Sandbox, Type};
///
/// let all_but_print = Matcher::of_type(Type::Function).and(!Matcher::builtin("print")?);
/// let mut sandbox = Sandbox::builder().rule(Rule::block(all_but_print)).build();
/// assert!(sandbox.eval::<bool>("return print ~= nil and pcall == nil and string.rep == nil")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Matcher(pub(crate) Test);

impl Matcher {
    /// One value: an object, a shared table, a [function](crate::Registry::function), or a string, number or boolean.
    /// A [`Table`](crate::Table) is a copy, and so equals nothing.
    pub fn value(value: impl Into<Value>) -> Matcher {
        Matcher(Test::Value(value.into()))
    }

    /// A function, a value or a whole table of the standard library, such as `print`, `io.stdout` or `os`.
    pub fn builtin(name: &str) -> Result<Matcher, UnknownName> {
        let is_table =
            || Library::standard().contents().any(|(owner, ..)| owner == name && !owner.is_empty());
        let value = Library::value(name).or_else(|| is_table().then(|| Handle::starting_table(name).into()));
        value.map(Matcher::value).ok_or_else(|| UnknownName(name.into()))
    }

    /// The table into which a registry puts its functions with such names as `name.f`.
    pub fn module(name: &str) -> Matcher {
        Matcher::value(Handle::starting_table(name))
    }

    /// A shared table, and every table, function and object that can be reached from it now.
    pub fn tree(table: &SharedTable) -> Matcher {
        Matcher(Test::among(SharedTable::reachable([table.clone().into()])))
    }

    /// Every value of a type.
    pub fn of_type(kind: Type) -> Matcher {
        Matcher(Test::Type(kind))
    }

    /// The objects of the class with this name, and of every class that extends it.
    pub fn class(name: &str) -> Matcher {
        Matcher(Test::Class { name: name.into(), is_exact: false })
    }

    /// The objects of that class alone.
    pub fn exact_class(name: &str) -> Matcher {
        Matcher(Test::Class { name: name.into(), is_exact: true })
    }

    /// The objects that are under this one when they cross, but not itself.
    pub fn descendants_of(object: &Object) -> Matcher {
        Matcher(Test::DescendantOf(object.clone()))
    }

    /// The objects that are above this one when they cross, but not itself.
    pub fn ancestors_of(object: &Object) -> Matcher {
        Matcher(Test::AncestorOf(object.clone()))
    }

    /// The values for which a function says so. If it panics, the value does not enter and the script gets a
    /// `HOST_ERROR`.
    pub fn predicate(predicate: impl Fn(&Value) -> bool + Send + Sync + 'static) -> Matcher {
        Matcher(Test::Predicate(Callback::Rust(Arc::new(move |value| predicate(value).into()))))
    }

    /// What both match.
    pub fn and(self, other: Matcher) -> Matcher {
        let mut tests = if let Test::All(tests) = self.0 { tests } else { vec![self.0] };
        tests.push(other.0);
        Matcher(Test::All(tests))
    }

    /// What either matches.
    pub fn or(self, other: Matcher) -> Matcher {
        let mut tests = if let Test::Any(tests) = self.0 { tests } else { vec![self.0] };
        tests.push(other.0);
        Matcher(Test::Any(tests))
    }
}

impl std::ops::Not for Matcher {
    type Output = Matcher;

    fn not(self) -> Matcher {
        Matcher(Test::Not(Box::new(self.0)))
    }
}

/// It may hold a secret.
impl fmt::Debug for Matcher {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Matcher").finish_non_exhaustive()
    }
}
