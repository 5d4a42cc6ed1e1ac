//! The globals that the host gives a sandbox: the library's, the registry's, and those that it defines.
//!
//! One that the rules plainly allow is in its table like any other value, and as quick. Any other is withdrawn from
//! there, and each read of it is a crossing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use moonpen_vm::{Access, Engine, Handle, HostValue, Library, Origin, Reply, Value};

use super::access::denied;
use super::async_context::Purpose;
use super::context::Context;
use super::function::{HostFunction, HostResult};
use super::outer::Outer;
use super::rules::{Rule, RuleId};
use super::screen::reach_through;
use super::shared_table::shared;
use super::{Gate, gate_of};
use crate::code::ErrorCode;
use crate::convert::{FromValues, IntoValue};
use crate::error::Error;
use crate::inert::Brief;

/// What seeing to one global costs, besides its rules.
const PLACE_COST: u64 = 128;

/// Seeing to them all is one step. After so much work, the rest are withdrawn without asking the rules.
const MOST_WORK: u64 = 2_000_000;

pub(crate) type Definitions = BTreeMap<String, Descriptor>;

/// Defines a global. It is read-only and final unless it is made [writable](Descriptor::writable) or
/// [configurable](Descriptor::configurable). Unlike one that is [set](crate::Sandbox::set_global), it stays under the
/// rules at every read, and is there again after [`Sandbox::revive`](crate::Sandbox::revive).
///
/// ```
/// use moonpen::{Descriptor, Sandbox};
///
/// let mut sandbox = Sandbox::builder().state(0_u32).build();
/// sandbox.define("VERSION", Descriptor::value(3))?;
/// sandbox.define("ticket", Descriptor::getter(|context| {
///     *context.state::<u32>()? += 1;
///     Ok(*context.state::<u32>()?)
/// }))?;
/// assert_eq!(sandbox.eval::<(u32, u32)>("return ticket, ticket")?, (1, 2));
/// assert!(sandbox.run("VERSION = 4").is_err());
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Descriptor {
    pub(super) value: Value,
    pub(super) getter: Option<HostValue>,
    pub(super) setter: Option<HostValue>,
    pub(super) is_writable: bool,
    pub(super) is_configurable: bool,
}

impl Descriptor {
    /// A global with this value. A [`Table`](crate::Table) becomes a [`SharedTable`](crate::SharedTable).
    pub fn value(value: impl Into<Value>) -> Descriptor {
        Descriptor { value: shared(value.into(), None), ..Descriptor::default() }
    }

    /// A global whose every read calls a function.
    pub fn getter<R: IntoValue>(
        getter: impl Fn(&mut Context) -> HostResult<R> + Send + Sync + 'static,
    ) -> Descriptor {
        let function = HostFunction::new("getter", move |context, ()| getter(context)).actions(0);
        Descriptor { getter: Some(Outer::Function(function).into_value()), ..Descriptor::default() }
    }

    /// Has every assignment call a function.
    pub fn setter<V: FromValues>(
        self,
        setter: impl Fn(&mut Context, V) -> HostResult<()> + Send + Sync + 'static,
    ) -> Descriptor {
        Descriptor { setter: Some(Outer::Function(HostFunction::new("setter", setter)).into_value()), ..self }
    }

    /// Lets scripts put a value of their own in its place, if it has no setter.
    pub fn writable(self) -> Descriptor {
        Descriptor { is_writable: true, ..self }
    }

    /// Lets the host define it again.
    pub fn configurable(self) -> Descriptor {
        Descriptor { is_configurable: true, ..self }
    }

    fn takes_writes(&self) -> bool {
        self.setter.is_some() || !self.is_writable
    }

    /// Whether it can be put among the globals in one step, and needs no watching there.
    fn is_plain(&self) -> bool {
        let is_small = !matches!(self.value, Value::Null | Value::Error(_) | Value::Cycle(_))
            && self.value.as_bytes().is_none_or(|bytes| bytes.len() <= 1024);
        is_small && self.getter.is_none() && !self.takes_writes()
    }
}

/// What the heap has yet to hear of.
#[derive(Default)]
pub(crate) struct Changes {
    rules: bool,
    globals: BTreeSet<String>,
}

impl Gate {
    pub fn add_rule(&mut self, rule: Rule) -> RuleId {
        self.changes.get_or_insert_default().rules = true;
        Arc::make_mut(self.recipe.rules.get_or_insert_default()).add(rule)
    }

    pub fn remove_rule(&mut self, id: RuleId) -> bool {
        self.changes.get_or_insert_default().rules = true;
        self.recipe.rules.as_mut().is_some_and(|rules| Arc::make_mut(rules).remove(id))
    }

    pub fn define(&mut self, name: &str, descriptor: Descriptor) -> Result<(), Error> {
        let refusal = match self.definition(name.as_bytes()) {
            Some(former) if !former.is_configurable => "is not configurable",
            _ if name.len() > 1024 => "has too long a name",
            _ => {
                Arc::make_mut(self.recipe.definitions.get_or_insert_default())
                    .insert(name.into(), descriptor);
                self.changes.get_or_insert_default().globals.insert(name.into());
                return Ok(());
            }
        };
        Err(Error::new(ErrorCode::InvalidArgument, format!("the global '{}' {refusal}", Brief(name))))
    }

    fn definition(&self, name: &[u8]) -> Option<&Descriptor> {
        self.recipe.definitions.as_ref()?.get(str::from_utf8(name).ok()?)
    }

    /// Notes that the heap has not been held to the rules.
    pub(super) fn forget_rules(&mut self) {
        if self.recipe.rules.is_some() {
            self.changes.get_or_insert_default().rules = true;
        }
    }

    /// Notes that the heap has none of its definitions, and has not been held to the rules.
    pub(super) fn forget_arrangement(&mut self) {
        self.forget_rules();
        if let Some(definitions) = &self.recipe.definitions {
            self.changes.get_or_insert_default().globals = definitions.keys().cloned().collect();
        }
    }

    /// The table, the name and the value of each function and table that the sandbox starts with.
    fn starting_values(&self) -> BTreeMap<(String, String), Value> {
        let library = self.recipe.library.contents().filter_map(|(owner, name, function)| {
            let value = function.or_else(|| (name == "_G").then(|| Handle::starting_table("")));
            (value.is_some() || !owner.is_empty())
                .then(|| (owner.to_owned(), name.to_owned(), value.map(Value::from)))
        });
        let registry =
            self.recipe.registry.globals().map(|global| (global.owner, global.name, Some(global.value)));
        let mut values = BTreeMap::new();
        for (owner, name, value) in library.chain(registry) {
            for table in enclosing(&owner) {
                let (around, name) = table.rsplit_once('.').unwrap_or(("", table));
                values.insert((around.into(), name.into()), Handle::starting_table(table).into());
            }
            values.extend(value.map(|value| ((owner, name), value)));
        }
        values
    }

    /// Whether the rules are sure to let in a value and the starting tables around it. Scripts have other ways to some
    /// of those, such as string methods and `require`, so a table's members are kept out with it.
    fn plainly_allows(&mut self, owner: &str, value: &Value, work: &mut u64) -> bool {
        let tables = enclosing(owner).map(|table| Handle::starting_table(table).into());
        *work += PLACE_COST;
        std::iter::once(value.clone()).chain(tables).all(|value| {
            let verdict = (*work < MOST_WORK).then(|| self.lets_in(&value)).flatten();
            verdict.inspect(|(_, more)| *work += *more as u64).is_some_and(|(is_allowed, _)| is_allowed)
        })
    }

    /// What of the library is sure to be let in, and so may be given to a child, and the fuel that this took.
    pub(super) fn open_library(&mut self) -> (Library, u64) {
        let (mut library, mut work) = (self.recipe.library.clone(), 0);
        let starting = if self.recipe.rules.is_some() { self.starting_values() } else { BTreeMap::new() };
        for ((owner, name), value) in starting {
            if !self.plainly_allows(&owner, &value, &mut work) {
                let name = if owner.is_empty() { name } else { format!("{owner}.{name}") };
                library = library.clone().without(&name).unwrap_or(library);
            }
        }
        (library, work)
    }
}

/// The name of a table such as `a.b`, and of each around it but the globals.
fn enclosing(table: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(table), |table| Some(table.rsplit_once('.')?.0))
        .filter(|table| !table.is_empty())
}

/// Has the heap brought in line with the rules and definitions before the script's next step, and gives the fuel that
/// this is worth.
#[inline]
pub(crate) fn arrange(engine: &mut Engine) -> u64 {
    gate_of(engine).changes.take().map_or(0, |changes| rearrange(engine, *changes))
}

fn rearrange(engine: &mut Engine, changes: Changes) -> u64 {
    let mut work = 0;
    let gate = gate_of(engine);
    let (has_rules, definitions) =
        (gate.recipe.rules.is_some(), gate.recipe.definitions.clone().unwrap_or_default());
    let keeper = |owner: &str| Outer::Keeper(owner.into()).into_value();
    let starting = if changes.rules { gate.starting_values() } else { BTreeMap::new() };
    let starting = starting
        .into_iter()
        .filter(|((owner, name), _)| !owner.is_empty() || !definitions.contains_key(name));
    engine.set_screening(has_rules);
    for ((owner, name), value) in starting {
        match gate_of(engine).plainly_allows(&owner, &value, &mut work) {
            true => engine.offer(&owner, &name, value, false),
            false => engine.withdraw(&owner, &name, Some(value), keeper(&owner), false),
        }
    }
    let new = changes.globals;
    let names: Vec<_> = if changes.rules { definitions.keys().collect() } else { new.iter().collect() };
    for (name, descriptor) in names.into_iter().filter_map(|name| definitions.get_key_value(name)) {
        let (value, is_new) = (&descriptor.value, new.contains(name));
        if descriptor.is_plain() && gate_of(engine).plainly_allows("", value, &mut work) {
            engine.offer("", name, value.clone(), is_new);
        } else if is_new || descriptor.is_plain() {
            engine.withdraw(
                "",
                name,
                (!is_new).then(|| value.clone()),
                keeper(""),
                descriptor.takes_writes(),
            );
        }
    }
    work
}

/// The getter or the setter that an access of a withdrawn global comes to.
pub(super) fn accessor(gate: &Gate, owner: &str, access: Access, name: Option<&[u8]>) -> Option<HostValue> {
    let definition = gate.definition(name.filter(|_| owner.is_empty())?)?;
    if access == Access::Get { definition.getter.clone() } else { definition.setter.clone() }
}

/// Any other access of a withdrawn field. What a read gives is yet to be screened.
pub(super) fn answer(
    engine: &mut Engine,
    keeper: &HostValue,
    owner: &str,
    access: Access,
    values: &mut Vec<Value>,
) -> Result<Reply, Error> {
    let key = values.first().cloned().unwrap_or_default();
    let name = key.as_str().unwrap_or_default();
    if access == Access::Set {
        let error = Error::new(ErrorCode::AccessDenied, format!("the global '{name}' is read-only"));
        return Err(denied(engine, name, error));
    }
    engine.charge(PLACE_COST);
    let gate = gate_of(engine);
    let value = gate.definition(name.as_bytes()).filter(|_| owner.is_empty()).map_or_else(
        || {
            let path = if owner.is_empty() { name.into() } else { format!("{owner}.{name}") };
            let table = || Handle::starting_table(if path == "_G" { "" } else { &path });
            let own = gate.recipe.registry.own_function(&path);
            own.unwrap_or_else(|| Library::handle(&path).unwrap_or_else(table).into())
        },
        |definition| definition.value.clone(),
    );
    let tables = enclosing(owner).map(|table| Handle::starting_table(table).into()).collect();
    let purpose = Purpose::Forwarding {
        reply: Reply::Return,
        origin: Origin::default(),
        access,
        target: keeper.clone(),
        key,
    };
    reach_through(engine, tables, value, purpose, values)
}
