//! The functions that a plugin's script has: `app`, `task` and `lease`.

use std::sync::Arc;
use std::time::Duration;

use moonpen_vm::Value;

use super::event::{Event, LEASE_LOST, check_name};
use super::log::Line;
use super::permissions::{EMIT, HEAR, LeaseUses, allows_event, refuse};
use super::tasks::Kind;
use super::tenant::Tenant;
use crate::convert::Name;
use crate::error::{Error, invalid};
use crate::gate::Needs;
use crate::{Capability, Context, Function, HostFunction, HostResult, RegistryBuilder, Risk, Variadic};

/// Longer than any program runs, and short enough to add to a clock.
const LONGEST_DELAY: Duration = Duration::from_secs(1 << 32);

pub(super) fn register(registry: RegistryBuilder, uses: Arc<LeaseUses>) -> RegistryBuilder {
    let functions = [
        HostFunction::new("app.on", on).parameters(["event", "handler"]).description(
            "Calls handler(payload, sender) for each such event, and returns an id. It needs events.hear.",
        ),
        HostFunction::new("app.off", off).parameters(["id_or_event", "handler"]).description(
            "Removes a handler by its id, or one or all of an event. Returns whether there was any.",
        ),
        HostFunction::new("app.emit", emit)
            .capability(EMIT)
            .parameters(["event", "payload"])
            .description("Emits an event with plain data. Returns false if that exceeds the plugin's rate."),
        HostFunction::new("app.log", log)
            .description("Logs the values as one line. Returns false if that exceeds the plugin's rate."),
        HostFunction::new("task.spawn", spawn)
            .parameters(["body"])
            .description("Runs a function as a task in the next tick, and returns the task's id."),
        HostFunction::new("task.delay", delay)
            .parameters(["seconds", "body"])
            .description("Runs a function as a task after a delay, and returns the task's id."),
        HostFunction::new("task.every", every)
            .parameters(["seconds", "body"])
            .description("Runs a function as a task at intervals until it is cancelled, and returns its id."),
        HostFunction::new("task.wait", wait)
            .parameters(["seconds"])
            .description("Suspends the running task for that long, and at least until the next tick."),
        HostFunction::new("task.cancel", cancel)
            .parameters(["id"])
            .description("Cancels a task, and returns whether it was unfinished."),
        HostFunction::new("lease.acquire", move |context, name: Name| acquire(context, &name, &uses))
            .parameters(["name"])
            .description("Takes a lease until it is released or taken away, or raises LEASE_CONFLICT."),
        HostFunction::new("lease.release", release)
            .parameters(["name"])
            .description("Gives a lease back, and returns whether the plugin held it."),
        HostFunction::new("lease.holds", holds)
            .parameters(["name"])
            .description("Whether the plugin holds a lease."),
    ];
    let registry = registry
        .capability(Capability::new(HEAR, "Hear events of the host and of plugins").risk(Risk::Low).scoped())
        .capability(Capability::new(EMIT, "Emit events to the host and to plugins").risk(Risk::Low).scoped());
    // They have budgets of their own, which leaves `actions` to the host's functions.
    functions.into_iter().fold(registry, |registry, function| registry.function(function.actions(0)))
}

fn tenant<'a>(context: &'a mut Context) -> Result<&'a Arc<Tenant>, Error> {
    Ok(&context.plugin()?.0)
}

fn require(context: &mut Context, function: &str, capability: &str, event: &str) -> Result<(), Error> {
    check_name("an event", event)?;
    if allows_event(context.gate(), capability, event) {
        Ok(())
    } else {
        refuse(context, function, capability, Some(event))
    }
}

fn on(context: &mut Context, (event, handler): (Name, Function)) -> HostResult<i64> {
    require(context, "app.on", HEAR, &event)?;
    Ok(tenant(context)?.port().add_handler(&event, handler)? as i64)
}

fn off(context: &mut Context, (which, handler): (Value, Option<Function>)) -> HostResult<bool> {
    let mut port = tenant(context)?.port();
    let count = port.handlers.len();
    let was_there = match (&which, Name::of(&which)) {
        (&Value::Integer(id), _) => port.handlers.remove(id as u64),
        (_, Some(event)) => {
            port.handlers.remove_where(event, |_, own| handler.as_ref().is_none_or(|it| it == own))
        }
        _ => return Err(invalid("app.off needs the id that app.on returned, or the name of an event").into()),
    };
    drop(port);
    context.charge(count as u64)?;
    Ok(was_there)
}

fn emit(context: &mut Context, (Name(name), payload): (Name, Option<Value>)) -> HostResult<bool> {
    require(context, "app.emit", EMIT, &name)?;
    if name == LEASE_LOST {
        return Err(invalid(format!("only the runtime can emit '{LEASE_LOST}'")).into());
    }
    let tenant = tenant(context)?;
    let mut port = tenant.port();
    let sender = Some((tenant.id, &*tenant.name));
    let event = Event::new(name, payload.unwrap_or_default(), sender, port.limits.payload)?;
    Ok(port.emit(event)?)
}

fn log(context: &mut Context, values: Variadic<Value>) -> HostResult<bool> {
    Ok(tenant(context)?.port().log(|| Line::of_values(&values))?)
}

fn duration(seconds: f64) -> Result<Duration, Error> {
    if seconds >= 0.0 {
        Ok(Duration::from_secs_f64(seconds.abs().min(LONGEST_DELAY.as_secs_f64())))
    } else {
        Err(invalid(format!("cannot wait for {seconds} seconds")))
    }
}

fn add_task(context: &mut Context, kind: Kind, body: Function) -> HostResult<i64> {
    Ok(tenant(context)?.port().add_task(kind, body.into())? as i64)
}

fn spawn(context: &mut Context, body: Function) -> HostResult<i64> {
    add_task(context, Kind::Spawned, body)
}

fn delay(context: &mut Context, (seconds, body): (f64, Function)) -> HostResult<i64> {
    add_task(context, Kind::Delayed(duration(seconds)?), body)
}

fn every(context: &mut Context, (seconds, body): (f64, Function)) -> HostResult<i64> {
    add_task(context, Kind::Repeating(duration(seconds)?), body)
}

/// `tasks.lua` wraps this in a function that then yields.
fn wait(context: &mut Context, seconds: Option<f64>) -> HostResult<()> {
    tenant(context)?.port().tasks.pause = duration(seconds.unwrap_or_default())?;
    Ok(())
}

fn cancel(context: &mut Context, id: i64) -> HostResult<bool> {
    Ok(tenant(context)?.port().tasks.cancel(id as u64))
}

fn acquire(context: &mut Context, name: &str, uses: &LeaseUses) -> HostResult<()> {
    // Otherwise a plugin that may do nothing could still keep all others from doing it.
    if let Some(capability) = uses.missing(context.gate(), name)? {
        refuse(context, "lease.acquire", capability, None)?;
    }
    let (line, tenant) = (context.engine.place(), tenant(context)?.clone());
    let needs = Needs { lease: Some(name), ..Needs::nothing("lease.acquire") };
    tenant.acquire(name).inspect_err(|error| context.gate().refuse(&line, needs, error))?;
    tenant.port().holdings.keep_lease(name);
    Ok(())
}

fn release(context: &mut Context, name: Name) -> HostResult<bool> {
    Ok(tenant(context)?.let_go(&name)?)
}

fn holds(context: &mut Context, name: Name) -> HostResult<bool> {
    Ok(tenant(context)?.port().holdings.has_lease(&name))
}
