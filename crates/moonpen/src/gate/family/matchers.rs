//! Matchers as a parent writes them in Lua.

use std::collections::BTreeSet;

use foldhash::HashSet;
use futures_core::future::BoxFuture;
use moonpen_vm::{Handle, Library, Value};

use super::child::Child;
use super::fields::{Fields, MOST_PAIRS, next_pair, pairs_of};
use crate::convert::{Mismatch, Name};
use crate::error::{Error, invalid};
use crate::gate::async_context::AsyncContext;
use crate::gate::object::Object;
use crate::gate::outer::Outer;
use crate::gate::rules::{Callback, Test, Type};

const KINDS: &[&str] = &[
    "value",
    "tree",
    "type",
    "class",
    "exact_class",
    "descendants_of",
    "ancestors_of",
    "predicate",
    "all",
    "any",
    "none",
];

const DEEPEST: usize = 16;

/// The most tables and functions under one `tree`.
const LARGEST_TREE: usize = 100_000;

/// About what one part of a matcher takes of the host's memory.
const PART_BYTES: usize = 256;

/// Reads one matcher, and counts what it takes.
pub(super) struct Reader<'a> {
    context: &'a AsyncContext,
    child: &'a Child,
    parts: usize,
}

impl<'a> Reader<'a> {
    pub fn new(context: &'a AsyncContext, child: &'a Child) -> Reader<'a> {
        Reader { context, child, parts: 0 }
    }

    /// A table with several fields matches what all of them match.
    pub fn read<'b>(&'b mut self, matcher: &'b Value, depth: usize) -> BoxFuture<'b, Result<Test, Error>> {
        Box::pin(async move {
            if depth > DEEPEST || self.parts > MOST_PAIRS {
                return Err(invalid(format!(
                    "bad matcher (more than {DEEPEST} levels or {MOST_PAIRS} parts)"
                )));
            }
            let mut tests = Vec::new();
            for (kind, value) in Fields::of(self.context, "matcher", matcher, KINDS).await?.pairs {
                self.parts += 1;
                self.child.count(self.context, PART_BYTES + value.as_bytes().map_or(0, <[u8]>::len)).await?;
                tests.push(self.part(kind, value, depth).await?);
            }
            // A misspelt variable gives `{ value = nil }`, which must pass for neither everything nor nothing.
            match tests.len() {
                0 => Err(invalid("bad matcher (it is empty; is its value nil?)")),
                1 => Ok(tests.remove(0)),
                _ => Ok(Test::All(tests)),
            }
        })
    }

    async fn part(&mut self, kind: &str, value: Value, depth: usize) -> Result<Test, Error> {
        let unfit =
            |wanted| invalid(format!("bad matcher ('{kind}': {})", Mismatch::expected(wanted, &value)));
        let object = || match &value {
            Value::Handle(handle) => handle
                .proxied()
                .and_then(Outer::object_behind)
                .cloned()
                .map(Object)
                .ok_or_else(|| unfit("host object")),
            _ => Err(unfit("host object")),
        };
        let is_exact = kind == "exact_class";
        Ok(match (kind, value.type_name(), &value) {
            ("value", ..) => self.with_namesakes(Test::Value(self.child.inside(&value)), vec![value]).await?,
            ("tree", "table", _) => {
                let values = self.tree(value).await?;
                self.with_namesakes(Test::among(values.iter().map(|value| self.child.inside(value))), values)
                    .await?
            }
            ("type", ..) => Test::Type(
                Name::of(&value).and_then(Type::from_name).ok_or_else(|| unfit("the name of a type"))?,
            ),
            ("class" | "exact_class", "table", Value::Handle(class)) => {
                Test::LuaClass { class: class.clone(), is_exact }
            }
            ("class" | "exact_class", ..) => Test::Class {
                name: Name::of(&value).ok_or_else(|| unfit("metatable or name"))?.into(),
                is_exact,
            },
            ("descendants_of", ..) => Test::DescendantOf(object()?),
            ("ancestors_of", ..) => Test::AncestorOf(object()?),
            ("predicate", ..) => Test::Predicate(Callback::Lua(
                self.child.callback(&value).ok_or_else(|| unfit("function"))?.into(),
            )),
            (_, "table", _) => {
                let mut tests = Vec::new();
                for (key, matcher) in pairs_of(self.context, "matcher", &value).await? {
                    if !matches!(key, Value::Integer(_)) {
                        return Err(invalid(format!("bad matcher ('{kind}' takes a list of matchers)")));
                    }
                    tests.push(self.read(&matcher, depth + 1).await?);
                }
                match kind {
                    "all" => Test::All(tests),
                    "any" => Test::Any(tests),
                    _ => Test::Not(Box::new(Test::Any(tests))),
                }
            }
            _ => return Err(unfit("table")),
        })
    }

    /// A table, and every table, function and userdata that its keys and values lead to.
    async fn tree(&mut self, root: Value) -> Result<Vec<Value>, Error> {
        let (mut seen, mut values, mut visited) = (HashSet::default(), Vec::new(), 0);
        let mut note = |values: &mut Vec<Value>, value: &Value| {
            if matches!(value, Value::Handle(handle) if seen.insert(handle.clone())) {
                values.push(value.clone());
            }
        };
        note(&mut values, &root);
        while let Some(table) = values.get(visited).cloned() {
            self.child.count(self.context, PART_BYTES).await?;
            visited += 1;
            let mut key = Value::Nil;
            while table.type_name() == "table"
                && let Some(pair) = next_pair(self.context, &table, key).await?
            {
                note(&mut values, &pair.0);
                note(&mut values, &pair.1);
                if values.len() > LARGEST_TREE {
                    return Err(invalid(format!(
                        "bad matcher (the tree has more than {LARGEST_TREE} tables and functions)"
                    )));
                }
                key = pair.0;
            }
        }
        Ok(values)
    }

    /// A parent's `string` names the child's `string` too, and its `io.stdout` the child's.
    async fn with_namesakes(&self, test: Test, mut values: Vec<Value>) -> Result<Test, Error> {
        values.retain(|value| matches!(value.type_name(), "table" | "userdata"));
        if values.is_empty() {
            return Ok(test);
        }
        let mut tests = self
            .context
            .with(move |context| {
                let starting = starting_objects(&context.gate().recipe.library);
                context.engine.charge(256 + 32 * values.len() as u64);
                let is_given = |own: &Handle| {
                    context.engine.pin(own).is_some_and(|pinned| values.contains(&pinned.into()))
                };
                Vec::from_iter(starting.into_iter().filter(is_given).map(|own| Test::Value(own.into())))
            })
            .await?;
        if tests.is_empty() {
            return Ok(test);
        }
        tests.push(test);
        Ok(Test::Any(tests))
    }
}

/// The tables and userdata of a library, of which each sandbox has its own.
fn starting_objects(library: &Library) -> Vec<Handle> {
    let owners = BTreeSet::from_iter(library.contents().map(|(owner, ..)| owner));
    let members = library.contents().filter_map(|(.., value)| match value {
        Value::Handle(handle) if handle.starting_name().is_some_and(|name| !owners.contains(name)) => {
            Some(handle)
        }
        _ => None,
    });
    owners.iter().copied().map(Handle::starting_table).chain(members).collect()
}
