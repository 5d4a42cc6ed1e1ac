//! The commonest call of a host function: one that is allowed, with a few plain arguments. They are read where the
//! script left them, and simple results go straight onto its stack.

use std::sync::Arc;

use moonpen_vm::{Engine, Gatekeeper, HostValue, InPlace, Origin, Reply, Value};

use super::{reply_with, run};
use crate::convert::{FromValues, IntoValues, Sink};
use crate::error::Error;
use crate::gate::Gate;
use crate::gate::context::Context;
use crate::gate::function::{Failure, HostResult, take};
use crate::gate::outer::Outer;

impl Gatekeeper for Gate {
    fn admit_in_place<'a>(&mut self, callee: &'a HostValue) -> Option<&'a InPlace> {
        let function = Outer::of(callee).as_function()?;
        let body = function.body_in_place.as_deref()?;
        let is_allowed = !self.is_recording() && self.missing(function.key, || function.needs()).is_none();
        (is_allowed && self.spend(function.signature.actions)).then(|| {
            self.calls += 1;
            body
        })
    }
}

/// Puts results on the script's stack, and lists them from the first that is not simple.
struct Results<'a> {
    engine: Engine<'a>,
    given: &'a mut usize,
    rest: &'a mut Vec<Value>,
}

impl Sink for Results<'_> {
    #[inline(always)]
    fn put(&mut self, value: Value) {
        if self.rest.is_empty() && self.engine.give(&value, *self.given) {
            *self.given += 1;
            // Dropping it would be a call in vain.
            if value.is_scalar() {
                std::mem::forget(value);
            }
        } else {
            self.rest.push(value);
        }
    }
}

pub(in crate::gate) fn body_in_place<A: FromValues, R: IntoValues>(
    function: Arc<impl Fn(&mut Context, A) -> HostResult<R> + Send + Sync + 'static>,
) -> Box<InPlace> {
    Box::new(move |mut engine, callee| {
        let (mut given, mut rest) = (0, Vec::new());
        let mut context =
            Context { engine: engine.reborrow(), callee, function: callee, has_deferred: false };
        let result = run(&mut context, &mut rest, false, |context, rest| {
            let arguments = take(&mut context.engine.plain_arguments(), 0)?;
            let results = function(context, arguments).map_err(Failure::of_host)?;
            let mut sink = Results { engine: context.engine.reborrow(), given: &mut given, rest };
            results.into_values(&mut sink).map_err(Failure::of_host)
        });
        match result {
            Ok(()) if context.has_deferred => reply(engine, Ok(Reply::Later), rest),
            Ok(()) if rest.is_empty() => {
                // It owns nothing, so dropping it would be a test in vain.
                std::mem::forget(rest);
                return Some(given);
            }
            result => reply(engine, result.map(|()| Reply::Return), rest),
        }
        None
    })
}

#[inline(never)]
fn reply(mut engine: Engine, result: Result<Reply, Error>, mut values: Vec<Value>) {
    let reply = result.unwrap_or_else(|error| reply_with(&mut engine, error, &mut values));
    engine.reply(reply, values, Origin::default());
}
