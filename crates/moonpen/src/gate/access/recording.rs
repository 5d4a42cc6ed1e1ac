//! Putting accesses on record, with the line that made them.

use moonpen_vm::{Access, Engine, HostValue, Reply, Value};

use super::answer_otherwise;
use crate::audit::Event;
use crate::error::Error;
use crate::gate::gate_of;
use crate::gate::outer::Outer;

#[cold]
pub(in crate::gate) fn record(engine: &mut Engine, event: Event) {
    let line = engine.place();
    gate_of(engine).record(&line, event);
    // Describing values is work that a script can ask for without end.
    engine.hurry(64);
}

#[cold]
pub(super) fn answer_on_record(
    engine: &mut Engine,
    callee: &HostValue,
    access: Access,
    values: &mut Vec<Value>,
) -> Result<Reply, Error> {
    let (outer, own) = (Outer::of(callee), Value::from(callee.clone()));
    let key =
        values.first().filter(|_| matches!(access, Access::Get | Access::Set)).cloned().unwrap_or_default();
    if access == Access::Set {
        let target = (!matches!(outer, Outer::Keeper(_))).then_some(&own);
        record(engine, Event::Set { target, key: &key, value: values.get(1).unwrap_or(&Value::Nil) });
    } else if matches!(outer, Outer::Remote(_))
        && !matches!(access, Access::Get | Access::Next | Access::Pairs)
    {
        let function = if access == Access::Call { callee.name() } else { access.metamethod() };
        record(
            engine,
            Event::Call { function, capability: None, scope: None, parameters: &[], arguments: values },
        );
    }
    let reply = answer_otherwise(engine, callee, callee, access, values)?;
    if gate_of(engine).later.is_none() {
        record_outcome(engine, callee, (access, reply), &key, Ok(values));
    }
    Ok(reply)
}

/// Records what an access of an object or a view gave.
pub(in crate::gate) fn record_outcome(
    engine: &mut Engine,
    callee: &HostValue,
    (access, reply): (Access, Reply),
    key: &Value,
    result: Result<&[Value], &Error>,
) {
    let (outer, own) = (Outer::of(callee), Value::from(callee.clone()));
    let target = (!matches!(outer, Outer::Keeper(_))).then_some(&own);
    match (access, reply, result) {
        (_, Reply::Pair, Ok([key, value])) if *key != Value::Nil => {
            record(engine, Event::Get { target, key, value })
        }
        (Access::Get, _, Ok(values)) => {
            record(engine, Event::Get { target, key, value: values.first().unwrap_or(&Value::Nil) })
        }
        // This tells whose the iterator is, which is the target of the gets that follow.
        (Access::Pairs, _, Ok([value, ..])) => {
            record(engine, Event::Get { target, key: &access.metamethod().into(), value })
        }
        (Access::Get | Access::Set | Access::Pairs, ..) | (_, Reply::Pair, _) => {}
        _ if matches!(outer, Outer::Remote(_)) => {
            let function = if access == Access::Call { callee.name() } else { access.metamethod() };
            record(engine, Event::Result { function, result });
        }
        _ => {}
    }
}
