//! The globals that the host defines for a sandbox, and the accesses of those that it keeps to itself.

use std::collections::BTreeMap;
use std::sync::Arc;

use moonpen_vm::{Access, Engine, Handle, HostValue, Library, Origin, Reply, Value};

use super::access::denied;
use super::arrangement::{PLACE_COST, enclosing};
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

    pub(super) fn takes_writes(&self) -> bool {
        self.setter.is_some() || !self.is_writable
    }

    /// Whether it can be put among the globals in one step, and needs no watching there.
    pub(super) fn is_plain(&self) -> bool {
        let is_small = !matches!(self.value, Value::Null | Value::Error(_) | Value::Cycle(_))
            && self.value.as_bytes().is_none_or(|bytes| bytes.len() <= 1024);
        is_small && self.getter.is_none() && !self.takes_writes()
    }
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

    pub(super) fn definition(&self, name: &[u8]) -> Option<&Descriptor> {
        self.recipe.definitions.as_ref()?.get(str::from_utf8(name).ok()?)
    }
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
            let own = gate.recipe.registry.own_function(&path);
            own.or_else(|| Library::value(&path)).unwrap_or_else(|| Handle::starting_table(&path).into())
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
