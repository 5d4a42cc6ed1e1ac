//! `Sandbox.new`

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering;
use std::time::Duration;

use moonpen_vm::{Library, Value};

use super::child::Child;
use super::fields::{Fields, pairs_of};
use super::member::{Family, Member};
use crate::audit::{Activity, Recorder};
use crate::convert::{FromValue, Name};
use crate::error::{Error, invalid};
use crate::gate::async_context::AsyncContext;
use crate::gate::context::Context;
use crate::gate::function::HostResult;
use crate::gate::{Gate, Needs, Recipe, engine_for, not_granted, split};
use crate::inert::Brief;
use crate::limits::Limits;
use crate::redaction::Redactor;

/// How many sandboxes may be above a child.
const DEEPEST: usize = 16;

/// About what a sandbox takes of the host's memory besides its heap, and what making one costs.
const SANDBOX_BYTES: usize = 4096;
const BIRTH_COST: u64 = 2048;

/// The most that a record of activity can take, as it has this many lines without values or this many with.
const ACTIVITY_BYTES: usize = 4 << 20;
const ACTIVITY_LINES: [usize; 2] = [5000, 250];

struct Options {
    library: Library,
    limits: Limits,
    grants: Option<Vec<String>>,
    has_modules: bool,
    seed: Option<i64>,
    activity: Option<Activity>,
}

pub(super) async fn make(context: AsyncContext, options: Value) -> HostResult<Child> {
    let known = ["preset", "globals", "limits", "grants", "modules", "seed", "activity", "script"];
    let mut fields = Fields::of(&context, "options", &options, &known).await?;
    let library = match fields.take::<Option<Name>>("preset")?.as_deref() {
        Some("empty") => Library::empty(),
        Some("minimal") => Library::minimal(),
        Some("standard") | None => Library::standard(),
        Some(other) => {
            return Err(invalid(format!(
                "bad options (no preset '{}'; there are empty, minimal, standard)",
                Brief(other)
            ))
            .into());
        }
    };
    let activity = match fields.take("activity")? {
        Value::Nil | Value::Boolean(false) => None,
        Value::Boolean(true) => Some(Activity::new().most_records(ACTIVITY_LINES[0])),
        other if Name::of(&other) == Some("values") => {
            Some(Activity::new().with_values().most_records(ACTIVITY_LINES[1]))
        }
        _ => return Err(invalid("bad options ('activity' is true, false or \"values\")").into()),
    };
    let grants = match fields.take("grants")? {
        Value::Nil => None,
        list => {
            let names = pairs_of(&context, "grants", &list)
                .await?
                .into_iter()
                .map(|(_, name)| Name::from_value(name).map(|name| name.0));
            Some(names.collect::<Result<_, _>>().map_err(|why| invalid(format!("bad grants ({why})")))?)
        }
    };
    let limits = read_limits(&context, &fields.take("limits")?).await?;
    let (has_modules, seed) = (fields.take::<Option<bool>>("modules")? == Some(true), fields.take("seed")?);
    let options = Options { library, limits, grants, has_modules, seed, activity };
    let child = context.with(|context| assemble(context, options)).await??;
    for (name, value) in pairs_of(&context, "globals", &fields.take("globals")?).await? {
        let Name(name) =
            Name::from_value(name).map_err(|why| invalid(format!("bad globals (a name: {why})")))?;
        child.define(&context, name, child.plain_global(&value)).await?;
    }
    if let Some(script) = fields.take::<Option<Value>>("script")? {
        child.define(&context, "script".into(), child.script(&script)).await?;
    }
    Ok(child)
}

/// A child has no limit of its own where it is given none.
async fn read_limits(context: &AsyncContext, table: &Value) -> Result<Limits, Error> {
    let known = ["fuel", "time", "wall", "memory", "output", "source", "actions"];
    let mut fields = Fields::of(context, "limits", table, &known).await?;
    let mut amount = |name| match fields.take::<Option<f64>>(name)? {
        Some(amount) if amount.is_nan() || amount < 0.0 => {
            Err(invalid(format!("bad limits ('{name}' is less than zero)")))
        }
        amount => Ok(amount),
    };
    let seconds = |seconds: f64| Duration::try_from_secs_f64(seconds).ok();
    let size = |bytes: Option<f64>| bytes.map_or(usize::MAX, |bytes| bytes as usize);
    Ok(Limits {
        fuel: amount("fuel")?.map(|fuel| fuel as u64),
        time: amount("time")?.and_then(seconds),
        wall: amount("wall")?.and_then(seconds),
        memory: size(amount("memory")?),
        output: size(amount("output")?),
        source: size(amount("source")?),
        actions: amount("actions")?.map(|actions| actions as u64),
    })
}

fn assemble(context: &mut Context, options: Options) -> Result<Child, Error> {
    context.engine.charge(BIRTH_COST);
    let memory = options.limits.memory.min(context.engine.memory_limit());
    let gate = context.gate();
    let parent = gate.member();
    if parent.depth == DEEPEST {
        return Err(invalid(format!("sandboxes cannot nest more than {DEEPEST} deep")));
    }
    let mut grants = Vec::new();
    for wanted in options.grants.unwrap_or_else(|| vec!["sandbox".into()]) {
        let (capability, scope) = split(&wanted);
        let is_wanted = |own: Option<&str>| scope.is_none() || own == scope;
        let held: Vec<_> = gate
            .live_grants()
            .filter(|own| own.capability == capability && is_wanted(own.scope.as_deref()))
            .collect();
        if held.is_empty() {
            let needs = Needs { scope, ..Needs::nothing("Sandbox.new") };
            return Err(not_granted(needs, &Brief(capability).to_string()));
        }
        grants.extend(
            held.into_iter()
                .filter(|own| !grants.iter().any(|given| std::sync::Arc::ptr_eq(given, own)))
                .cloned()
                .collect::<Vec<_>>(),
        );
    }
    // The same run makes the same children, and one child's numbers tell nothing of its parent's.
    gate.family().children_made += 1;
    let mut hasher = DefaultHasher::new();
    (gate.seed, gate.family().children_made).hash(&mut hasher);
    // `unpack` is only the minimal preset's name for `table.unpack`.
    let open = gate.recipe.open_library.as_ref().unwrap_or(&gate.recipe.library).clone();
    let open = if open.names().any(|name| name == "table.unpack") { open.with("unpack") } else { Ok(open) };
    let recipe = Recipe {
        limits: Limits { memory, ..options.limits },
        library: options.library.within(&open.expect("the library has `unpack`")),
        modules: gate.recipe.modules.clone().filter(|_| options.has_modules),
        surroundings: gate.recipe.surroundings.clone(),
        fixed_time: gate.recipe.fixed_time,
        stress: gate.recipe.stress,
        ..Recipe::default()
    };
    let member = Member::new(Some(&parent), options.limits);
    let mut family = Family::of(&member);
    // A script reads these records, and must not be able to try guesses against the host's secrets.
    family.activity = options.activity.map(|activity| Recorder::new(activity, Redactor::new()));
    member
        .other_bytes
        .store(SANDBOX_BYTES + if family.activity.is_some() { ACTIVITY_BYTES } else { 0 }, Ordering::Relaxed);
    let seed = options.seed.map_or(hasher.finish(), |seed| seed as u64);
    let mut vm = engine_for(Box::new(Gate {
        seed,
        family: Some(family),
        ..Gate::new(recipe, grants, Recorder::default())
    }));
    member.heap_bytes.store(vm.engine().used_memory(), Ordering::Relaxed);
    member.park(vm);
    Ok(Child(member))
}
