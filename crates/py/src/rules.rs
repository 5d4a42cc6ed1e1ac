//! The library's rules, from their descriptions in `moonpen._rules`.

use moonpen::{Matcher, Registry, Rule, Type, Value};
use pyo3::prelude::*;

use crate::errors::invalid;
use crate::inward::identity_of;
use crate::sandbox::Sandbox;
use crate::shared_table::SharedTable;

#[derive(FromPyObject)]
pub struct Match<'py> {
    kind: String,
    detail: Bound<'py, PyAny>,
}

#[derive(FromPyObject)]
pub struct Described<'py> {
    action: String,
    #[pyo3(attribute("match"))]
    values: Match<'py>,
    detail: Bound<'py, PyAny>,
}

impl Described<'_> {
    pub fn rule(&self, sandbox: &Sandbox, registry: &Registry) -> PyResult<Rule> {
        let values = self.values.matcher(sandbox, registry)?;
        Ok(match &*self.action {
            "allow" => Rule::allow(values),
            "block" => Rule::block(values),
            "deny" => Rule::deny(values, self.detail.extract()?),
            "forbid" => Rule::forbid(values, self.detail.extract()?),
            "redirect" => Rule::redirect(values, sandbox.inward().value(&self.detail)?),
            "writable" => {
                sandbox.keeper.get().pin();
                Rule::writable(values)
            }
            other => return Err(invalid(format!("no rule can '{other}'"))),
        })
    }
}

impl Match<'_> {
    fn matcher(&self, sandbox: &Sandbox, registry: &Registry) -> PyResult<Matcher> {
        let (detail, inner) = (&self.detail, |one: Match| one.matcher(sandbox, registry));
        match &*self.kind {
            "value" => match sandbox.inward().value(detail)? {
                Value::Nil | Value::Table(_) => {
                    Err(invalid("no rule can match None, or a list or a dict, which enters as a copy"))
                }
                // One function may be several tools.
                value => {
                    let others = sandbox.keeper.get().values_of(identity_of(detail)?).into_iter();
                    let others = others.filter(|other| *other != value).map(Matcher::value);
                    Ok(others.fold(Matcher::value(value.clone()), Matcher::or))
                }
            },
            "name" => named(detail.extract()?, registry),
            "type" => Type::from_name(detail.extract()?)
                .map(Matcher::of_type)
                .ok_or_else(|| invalid(format!("Lua has no type {detail:?}"))),
            "class" => Ok(Matcher::class(detail.extract()?)),
            "tree" => Ok(Matcher::tree(&detail.cast::<SharedTable>()?.get().0)),
            "not" => Ok(!inner(detail.extract()?)?),
            kind => {
                let (left, right) = detail.extract()?;
                let join = if kind == "and" { Matcher::and } else { Matcher::or };
                Ok(join(inner(left)?, inner(right)?))
            }
        }
    }
}

fn named(name: &str, registry: &Registry) -> PyResult<Matcher> {
    let is_within = |function: &str| function.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
    let module = || registry.functions().any(|one| is_within(&one.name)).then(|| Matcher::module(name));
    let found = [registry.function(name).map(Matcher::value), Matcher::builtin(name).ok().or_else(module)];
    let found = found.into_iter().flatten().reduce(Matcher::or);
    found.ok_or_else(|| invalid(format!("there is no tool or standard function '{name}'")))
}
