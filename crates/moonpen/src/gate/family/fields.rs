//! Reading the tables that a parent passes to the `sandbox` module.

use moonpen_vm::{Access, Request, Value};

use super::remote::DOWNWARDS;
use crate::call::Call;
use crate::convert::{FromValue, Mismatch, Name};
use crate::error::{Error, invalid};
use crate::gate::async_context::AsyncContext;
use crate::inert::Brief;
use crate::nearest::nearest;

/// The most pairs that one such table may have.
pub(super) const MOST_PAIRS: usize = 10_000;

/// The pair after `key` in a table of the sandbox that waits. Whatever is not plain in it is a handle.
pub(super) async fn next_pair(
    context: &AsyncContext,
    table: &Value,
    key: Value,
) -> Result<Option<(Value, Value)>, Error> {
    let call = Call::access(Access::Next).arguments([table.clone(), key]);
    let request = Request { passage: DOWNWARDS, is_output: false, ..call.0 };
    let mut pair = context.call_in(None, request).await?.into_iter();
    Ok(pair.next().filter(|key| *key != Value::Nil).zip(pair.next()))
}

/// All the pairs of a table, which messages call `what`. Nil has none.
pub(super) async fn pairs_of(
    context: &AsyncContext,
    what: &str,
    table: &Value,
) -> Result<Vec<(Value, Value)>, Error> {
    let mut pairs: Vec<(Value, Value)> = Vec::new();
    match table.type_name() {
        "nil" => return Ok(pairs),
        "table" => {}
        _ => return Err(invalid(format!("bad {what} ({})", Mismatch::expected("table", table)))),
    }
    let mut bytes = 0;
    while let Some(pair) =
        next_pair(context, table, pairs.last().map(|(key, _)| key.clone()).unwrap_or_default()).await?
    {
        // Many fields can hold one long string, of which each has a copy here.
        bytes += [&pair.0, &pair.1].map(|part| part.as_bytes().map_or(0, <[u8]>::len)).iter().sum::<usize>();
        if pairs.len() == MOST_PAIRS
            || bytes > 1 << 20 && bytes > context.with(|context| context.engine.memory_limit() / 4).await?
        {
            return Err(invalid(format!(
                "bad {what} (more than {MOST_PAIRS} fields, or a quarter of the memory limit)"
            )));
        }
        pairs.push(pair);
    }
    Ok(pairs)
}

/// The fields of a table that may have only certain ones, so that a misspelt limit is not passed over.
pub(super) struct Fields {
    what: &'static str,
    pub pairs: Vec<(&'static str, Value)>,
}

impl Fields {
    pub async fn of(
        context: &AsyncContext,
        what: &'static str,
        table: &Value,
        known: &[&'static str],
    ) -> Result<Fields, Error> {
        let named = |(key, value): (Value, Value)| {
            let name = known.iter().find(|name| Name::of(&key) == Some(name)).ok_or_else(|| {
                let near = Name::of(&key).and_then(|key| nearest(key, known.iter().copied()));
                let hint = near.map_or_else(
                    || format!("there are {}", known.join(", ")),
                    |near| format!("did you mean '{near}'?"),
                );
                invalid(format!("bad {what} (no field '{}'; {hint})", Brief(key)))
            });
            Ok((*name?, value))
        };
        let pairs =
            pairs_of(context, what, table).await?.into_iter().map(named).collect::<Result<_, Error>>()?;
        Ok(Fields { what, pairs })
    }

    pub fn take<T: FromValue>(&mut self, name: &str) -> Result<T, Error> {
        let value = self.pairs.extract_if(.., |(own, _)| *own == name).next().map(|(_, value)| value);
        T::from_value(value.unwrap_or_default())
            .map_err(|why| invalid(format!("bad {} ('{name}': {why})", self.what)))
    }
}
