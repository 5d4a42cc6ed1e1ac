//! The `sandbox` module, and the methods of the objects by which a script controls its children.

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock};

use moonpen_vm::{Access, Chunk, Engine, HostError, HostValue, Origin, Reply, Request, Table, Target, Value};

use super::birth;
use super::child::Child;
use super::fields::Fields;
use super::member::Member;
use crate::call::Call;
use crate::code::ErrorCode;
use crate::convert::{Bytes, FromValue, FromValues, IntoValue, IntoValues, Name, TableRef, Variadic};
use crate::error::{Error, invalid};
use crate::gate::async_context::{AsyncContext, Purpose};
use crate::gate::context::Context;
use crate::gate::environment::Descriptor;
use crate::gate::function::{HostFunction, HostResult, Role};
use crate::gate::gate_of;
use crate::gate::outer::Outer;
use crate::gate::rules::{Action, Callback, Inquiry, MOST_CLASSES, RuleId, Subject};
use crate::gate::screen::inquire;

/// The longest message that a parent can give a rule or a termination.
const LONGEST_MESSAGE: usize = 4096;

fn message_or(given: Option<Bytes>, default: &str) -> String {
    given.map_or(default.into(), |text| {
        String::from_utf8_lossy(&text[..text.len().min(LONGEST_MESSAGE)]).into_owned()
    })
}

/// `false` or nil, the error, and the value that the child raised if that was no string.
fn failed(first: Value, error: &Error) -> Variadic<Value> {
    let shown = Value::from(HostError { help: None, ..error.for_script() });
    Variadic(
        [first, shown]
            .into_iter()
            .chain(error.value().filter(|value| value.as_bytes().is_none()).cloned())
            .collect(),
    )
}

fn chunk(code: Vec<u8>, name: Option<Name>) -> Chunk {
    let name = crate::source::chunk_name(&format!(
        "={:.200}",
        name.as_deref().unwrap_or("sandbox").trim_start_matches(['=', '@'])
    ));
    Chunk::Source { name, text: Arc::new(code) }
}

async fn run(
    context: AsyncContext,
    child: Child,
    (code, arguments): (Value, Variadic<Value>),
) -> HostResult<Variadic<Value>> {
    let target = match (child.inside(&code), code) {
        (_, Value::String(code)) => Target::Run(chunk(code, None)),
        (own @ Value::Handle(_), _) if own.type_name() == "function" => Target::Call(own),
        _ => {
            return Err(invalid(
                "bad argument #1 to 'run' (source, a dump, or a function of that sandbox's expected)",
            )
            .into());
        }
    };
    Ok(match child.call(&context, Request { arguments: arguments.0, ..Request::new(target) }).await {
        Ok(results) => Variadic([true.into()].into_iter().chain(results).collect()),
        Err(error) => failed(false.into(), &error),
    })
}

async fn load(
    context: AsyncContext,
    child: Child,
    (code, name): (Bytes, Option<Name>),
) -> HostResult<Variadic<Value>> {
    let loaded = child.call(&context, Request::new(Target::Load(chunk(code.0, name)))).await;
    Ok(loaded.map_or_else(|error| failed(Value::Nil, &error), Variadic))
}

async fn get(context: AsyncContext, child: Child, Name(name): Name) -> HostResult<Variadic<Value>> {
    let found = child.call(&context, Call::get(&TableRef::globals(), name).0).await;
    Ok(found.map_or_else(|error| failed(Value::Nil, &error), Variadic))
}

async fn define(
    context: AsyncContext,
    child: Child,
    (Name(name), descriptor): (Name, Value),
) -> HostResult<()> {
    let mut fields =
        Fields::of(&context, "descriptor", &descriptor, &["value", "get", "set", "writable", "configurable"])
            .await?;
    let mut accessor = |name| match fields.take(name)? {
        Value::Nil => Ok(None),
        function => child
            .callback(&function)
            .map(Some)
            .ok_or_else(|| invalid(format!("bad descriptor ('{name}' is no function)"))),
    };
    let descriptor = Descriptor {
        getter: accessor("get")?,
        setter: accessor("set")?,
        value: child.inside(&fields.take("value")?),
        is_writable: fields.take::<Option<bool>>("writable")? == Some(true),
        is_configurable: fields.take::<Option<bool>>("configurable")? == Some(true),
    };
    Ok(child.define(&context, name, descriptor).await?)
}

/// The number and the action of the rule that decides for a value.
async fn rule_for(
    context: AsyncContext,
    child: Child,
    value: Value,
) -> HostResult<(Option<u64>, Option<&'static str>)> {
    let (rules, inside) =
        (child.gate(|gate| gate.recipe.rules.clone()).unwrap_or_default(), child.inside(&value));
    inquire(&context, child.0.id(), move |engine, answers| {
        let Some(subject) = Subject::new(&inside) else { return Ok((None, None)) };
        let classes = if let Value::Handle(table) = &value {
            engine.glance_classes(table, MOST_CLASSES + 1)
        } else {
            Vec::new()
        };
        let subject = Subject { classes: &classes, ..subject };
        let mut inquiry = Inquiry::new(Some(answers));
        let deciding = rules.deciding(&subject, &mut inquiry);
        engine.charge(inquiry.work as u64);
        Ok(deciding?.map(|(id, rule)| (id.0, rule.action.name())).unzip())
    })
    .await
}

fn remove(context: &mut Context, child: Child, id: u64) -> HostResult<bool> {
    child.check_not_judging()?;
    // All the others are filed anew, in one step, which must not begin unless the fuel is there for it.
    (0..child.gate(|gate| gate.family().rule_bytes.len())).try_for_each(|_| context.charge(16))?;
    let bytes = child.gate(|gate| {
        gate.remove_rule(RuleId(id));
        gate.family().rule_bytes.remove(&RuleId(id))
    });
    child.0.other_bytes.fetch_sub(bytes.unwrap_or(0), Ordering::Relaxed);
    child.weigh(&mut context.engine);
    Ok(bytes.is_some())
}

fn activity(context: &mut Context, child: Child, format: Option<Name>) -> HostResult<Value> {
    if !matches!(format.as_deref(), None | Some("data" | "json" | "text")) {
        return Err(invalid("bad argument #1 to 'activity' (\"data\", \"json\" or \"text\" expected)").into());
    }
    let records = child.gate(|gate| gate.family().activity.as_mut().map(|recorder| recorder.take()));
    let records = records.ok_or_else(|| invalid("the sandbox was not made with 'activity'"))?;
    context.charge(512 * records.len() as u64)?;
    Ok(match format.as_deref() {
        Some("json") => String::from_iter(records.iter().map(|record| record.to_json() + "\n")).into(),
        Some("text") => String::from_iter(records.iter().map(|record| format!("{record}\n"))).into(),
        _ => crate::Serde(records).into_value()?,
    })
}

fn usage(_: &mut Context, child: Child, (): ()) -> HostResult<Table> {
    let (used, memory) = (child.0.account.lock().used, child.0.heap_bytes.load(Ordering::Relaxed));
    let amounts = [
        ("fuel", used.fuel),
        ("memory", memory as u64),
        ("output", used.output as u64),
        ("actions", used.actions),
    ];
    Ok(amounts.into_iter().map(|(name, amount)| (name, amount as i64)).collect())
}

fn controlling(function: HostFunction) -> HostValue {
    Outer::Function(HostFunction { is_control: true, ..function.capability("sandbox").actions(0) })
        .into_value()
}

/// A method, which works only for the sandbox's own parent.
fn method<A: FromValues, R: IntoValues>(
    name: &str,
    method: impl Fn(&mut Context, Child, A) -> HostResult<R> + Send + Sync + 'static,
) -> HostValue {
    let mut function = HostFunction::new(name, move |context, (child, arguments): (Child, A)| {
        if child.0.parent.as_ptr() != Arc::as_ptr(&context.gate().member()) {
            return Err(Error::new(ErrorCode::AccessDenied, "the sandbox is not this one's child").into());
        }
        method(context, child, arguments)
    });
    function.role = Role::Method;
    function.signature.parameters.clear();
    controlling(function)
}

/// One that has to wait. What it returns comes from the child, if it is not plain.
fn waiting<A: FromValues, R: IntoValues, F: Future<Output = HostResult<R>> + Send + 'static>(
    name: &str,
    work: impl Fn(AsyncContext, Child, A) -> F + Send + Sync + 'static,
) -> HostValue {
    method(name, move |context, child, arguments| {
        let origin = Origin { sender: child.0.id(), is_plumbing: false };
        let deferred = context.defer_with(|context| work(context, child, arguments));
        context.gate().later.iter_mut().for_each(|work| work.purpose = Purpose::Function(origin));
        Ok(deferred)
    })
}

static METHODS: LazyLock<Vec<HostValue>> = LazyLock::new(|| {
    let rule = |name, action: Action| {
        waiting(name, move |context, child, matcher| child.add_rule(context, matcher, action.clone()))
    };
    let refusing = |name, action: fn(String) -> Action, default| {
        waiting(name, move |context, child, (matcher, message)| {
            child.add_rule(context, matcher, action(message_or(message, default)))
        })
    };
    let global = |name, descriptor: fn(&Child, &Value) -> Descriptor, fixed: Option<&'static str>| {
        waiting(name, move |context, child, (first, second): (Value, Value)| async move {
            let (name, value) = match fixed {
                Some(name) => (name.into(), first),
                None => (
                    Name::from_value(first)
                        .map_err(|why| invalid(format!("bad argument #1 to 'set' ({why})")))?
                        .0,
                    second,
                ),
            };
            Ok(child.define(&context, name, descriptor(&child, &value)).await?)
        })
    };
    vec![
        waiting("run", run),
        waiting("load", load),
        waiting("get", get),
        global("set", Child::plain_global, None),
        global("set_script", Child::script, Some("script")),
        waiting("define", define),
        rule("allow", Action::Allow),
        rule("writable", Action::Writable),
        rule("block", Action::Block),
        refusing("deny", Action::Deny, "a rule denies access to this value"),
        refusing("forbid", Action::Forbid, "the script came upon a forbidden value"),
        waiting("redirect", |context, child, (matcher, value): (Value, Value)| {
            let action = Action::Redirect(child.inside(&value));
            child.add_rule(context, matcher, action)
        }),
        waiting("redirect_with", |context, child, (matcher, function): (Value, Value)| async move {
            let callback = child
                .callback(&function)
                .ok_or_else(|| invalid("bad argument #2 to 'redirect_with' (function expected)"))?;
            child.add_rule(context, matcher, Action::RedirectWith(Callback::Lua(callback.into()))).await
        }),
        method("remove", remove),
        waiting("rule_for", rule_for),
        method("terminate", |context, child, message| {
            child.terminate(&mut context.engine, &message_or(message, "the sandbox was terminated"));
            Ok(())
        }),
        method("is_terminated", |_, child, ()| Ok(child.gate(|gate| gate.termination.is_some()))),
        method("revive", |_, child, ()| {
            child.gate(|gate| gate.termination = None);
            Ok(())
        }),
        method("usage", usage),
        method("activity", activity),
    ]
});

/// The accesses that a child's object has.
pub(crate) const CONTROLS: u32 = Access::Get.bit() | Access::Close.bit();

/// Reads a method of a child's object, or closes it, which terminates it.
pub(crate) fn control(
    engine: &mut Engine,
    member: &Arc<Member>,
    access: Access,
    values: &mut Vec<Value>,
) -> Reply {
    let name = values.first().and_then(Value::as_str);
    let method = METHODS.iter().find(|method| access == Access::Get && Some(method.name()) == name).cloned();
    if access == Access::Close && member.parent.as_ptr() == Arc::as_ptr(&gate_of(engine).member()) {
        Child(member.clone()).terminate(engine, "the sandbox was closed");
    }
    values.clear();
    values.extend(method.map(Value::from));
    Reply::Return
}

/// What `require "sandbox"` calls.
pub(crate) fn loader() -> HostValue {
    static NEW: LazyLock<HostValue> =
        LazyLock::new(|| controlling(HostFunction::new_async("Sandbox.new", birth::make)));
    static LOADER: LazyLock<HostValue> = LazyLock::new(|| {
        controlling(HostFunction::new("require \"sandbox\"", |_, ()| {
            Ok(Table::new().with("new", NEW.clone()))
        }))
    });
    LOADER.clone()
}
