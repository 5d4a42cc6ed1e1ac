//! From an event to its record, with all that is private left out.

use moonpen_vm::Value;

use super::event::Event;
use super::record::{Record, RecordKind};
use super::references::References;
use super::summary::{Copier, LONGEST_TEXT, Summary};
use crate::error::Error;
use crate::redaction::{HIDDEN, Redactor};

const MOST_VALUES: usize = 16;

/// What describing one event needs to know of those before it.
#[derive(Default)]
pub(super) struct Memory {
    pub references: References,
    /// Whether the last call ended with a private name, as `storage.get("password")` does.
    asked_for_private: bool,
}

pub(super) struct Describer<'a> {
    pub redactor: &'a Redactor,
    pub has_values: bool,
    pub memory: &'a mut Memory,
    /// The number that the record will have.
    pub number: u64,
}

impl Describer<'_> {
    pub fn describe(&mut self, event: Event) -> Record {
        let redactor = self.redactor;
        let names_private = |value: Option<&Value>| value.is_some_and(|name| redactor.is_private_key(name));
        let is_private = |name: &str| name.split('.').any(|part| redactor.is_private(part.as_bytes()));
        match event {
            Event::Get { target, key, value } => self.access(RecordKind::Get, target, key, value),
            Event::Set { target, key, value } => self.access(RecordKind::Set, target, key, value),
            Event::Call { function, capability, scope, parameters, arguments } => {
                self.memory.asked_for_private = names_private(arguments.last());
                let record = self.request(RecordKind::Call, function, capability, scope);
                self.with_values(record, arguments, |index| {
                    is_private(function)
                        || parameters.get(index).is_some_and(|name| is_private(name))
                        || names_private(arguments[..index].last())
                })
            }
            Event::Result { function, result } => {
                let is_private = self.memory.asked_for_private || is_private(function);
                let record =
                    self.failure(self.request(RecordKind::Result, function, None, None), result.err());
                self.with_outcome(record, result.unwrap_or_default(), is_private)
            }
            Event::Rule { rule, action, value } => Record {
                rule: Some(rule),
                action: Some(action.into()),
                // Its key is not known here, so it might be a private field's.
                values: vec![self.outline(value)],
                ..Record::new(RecordKind::Rule)
            },
            Event::Denial { function, capability, scope, error } => {
                self.failure(self.request(RecordKind::Denial, function, capability, scope), Some(error))
            }
        }
    }

    pub fn failure(&self, record: Record, error: Option<&Error>) -> Record {
        let Some(error) = error else { return record };
        let message =
            (self.has_values || record.event == RecordKind::Denial).then(|| self.text(error.message()));
        Record { code: Some(error.code()), budget: error.budget(), message, ..record }
    }

    pub fn text(&self, text: impl AsRef<[u8]>) -> String {
        self.redactor.excerpt(text, LONGEST_TEXT)
    }

    fn access(&mut self, event: RecordKind, target: Option<&Value>, key: &Value, value: &Value) -> Record {
        let mut record = Record { target: target.map(|target| self.outline(target)), ..Record::new(event) };
        let target = record.target.as_ref().and_then(|target| target.id);
        let is_in_private = target.is_some_and(|id| self.memory.references.private.contains(&id));
        match key {
            Value::String(_) if is_in_private => record.name = Some(HIDDEN.into()),
            Value::String(name) => record.name = Some(self.text(name)),
            _ => record.key = Some(self.summary(key, &mut Copier::new(self.redactor), is_in_private)),
        }
        let is_private = is_in_private || self.redactor.is_private_key(key);
        self.with_outcome(record, std::slice::from_ref(value), is_private)
    }

    /// A view or an object that is private passes that on to all that is read from it later.
    fn with_outcome(&mut self, record: Record, values: &[Value], is_private: bool) -> Record {
        let record = self.with_values(record, values, |_| is_private);
        self.memory
            .references
            .private
            .extend(record.values.iter().filter_map(|value| value.id).filter(|_| is_private));
        record
    }

    fn request(
        &self,
        event: RecordKind,
        function: &str,
        capability: Option<&str>,
        scope: Option<&str>,
    ) -> Record {
        let (capability, scope) = (capability.map(Into::into), scope.map(|scope| self.text(scope)));
        Record { name: Some(self.text(function)), capability, scope, ..Record::new(event) }
    }

    fn with_values(
        &mut self,
        record: Record,
        values: &[Value],
        is_private: impl Fn(usize) -> bool,
    ) -> Record {
        let mut copier = Copier::new(self.redactor);
        let shown = values.iter().take(MOST_VALUES).enumerate();
        let summaries = shown.map(|(index, value)| self.summary(value, &mut copier, is_private(index)));
        let dropped = (values.len() > MOST_VALUES).then(|| (values.len() - MOST_VALUES) as u64);
        Record { values: summaries.collect(), dropped, ..record }
    }

    fn summary(&mut self, value: &Value, copier: &mut Copier, is_private: bool) -> Summary {
        let is_shown = self.has_values && !matches!(value, Value::Nil | Value::Handle(_) | Value::Host(_));
        Summary { value: is_shown.then(|| copier.copy(value, is_private)), ..self.outline(value) }
    }

    fn outline(&mut self, value: &Value) -> Summary {
        let mut summary = Summary::outline(value);
        if let Some((id, first_record)) = self.memory.references.meet(value, self.number) {
            (summary.id, summary.first_seen) =
                (Some(id), (first_record < self.number).then_some(first_record));
        }
        if let Value::Host(host) = value {
            summary.name =
                Some(self.text(host.name())).filter(|name| !name.is_empty() && name != summary.kind);
        }
        summary
    }
}
