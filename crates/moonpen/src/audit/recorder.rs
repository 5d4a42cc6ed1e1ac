//! Turning events into records, within bounds.
//!
//! Denials have room of their own, so other activity cannot crowd them out, and repeats of one denial cannot crowd
//! out the first of another. An event that finds no room is counted and costs no more than that.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::mem;

use moonpen_vm::Value;

use super::activity::Activity;
use super::event::{Event, Place};
use super::record::{Record, RecordKind};
use super::summary::{Copier, LONGEST_TEXT, Summary};
use crate::call::Call;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::location::file_of;
use crate::provenance::Hash;
use crate::redaction::Redactor;

/// After this many denials, only those of a new kind are recorded, and at most as many again.
const MOST_DENIALS: usize = 1000;

const MOST_VALUES: usize = 16;

/// A sandbox's record. It allocates nothing until there is something to record.
pub struct Recorder {
    activity: Activity,
    /// What hides the secrets.
    pub redactor: Redactor,
    /// How many denials there have been in this call, recorded or not.
    pub denials: u64,
    /// The hash of the bundle that the sandbox was built for.
    pub bundle: Option<Hash>,
    trail: Option<Box<Trail>>,
}

#[derive(Default)]
struct Trail {
    waiting: Vec<Record>,
    last_number: u64,
    room: Room,
    sink_error: Option<io::Error>,
    hasher: RandomState,
}

/// What has been used and refused since the records were last taken, or since the call began if they go to a sink.
#[derive(Default)]
struct Room {
    records: usize,
    denials: usize,
    kinds_of_denial: HashSet<u64>,
    dropped: u64,
    dropped_denials: u64,
}

impl Default for Recorder {
    fn default() -> Recorder {
        Recorder::new(Activity::denials_only(), Redactor::new())
    }
}

/// A clone has the settings and none of the records, as a fork should.
impl Clone for Recorder {
    fn clone(&self) -> Recorder {
        Recorder { bundle: self.bundle, ..Recorder::new(self.activity.clone(), self.redactor.clone()) }
    }
}

impl Recorder {
    /// One with no records yet.
    pub fn new(activity: Activity, redactor: Redactor) -> Recorder {
        Recorder { activity, redactor, denials: 0, bundle: None, trail: None }
    }

    /// Whether anything but denials is recorded. Ask before making any other event.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.activity.is_on
    }

    /// Marks a value as secret from now on.
    pub fn add_secret(&mut self, value: &[u8]) {
        self.redactor.add_secret(value);
    }

    /// Notes that the host begins a call.
    #[inline]
    pub fn start(&mut self, _call: &Call) {
        self.denials = 0;
        if self.trail.is_some() || self.is_on() {
            self.renew_stream();
            if self.is_on() && self.has_room(None) {
                self.emit(Record::new(RecordKind::Start));
            }
        }
    }

    /// Records an event, if it is wanted and there is room.
    pub fn record(&mut self, place: Option<Place>, event: Event) {
        let denial = match event {
            Event::Denial { function, capability, error, .. } => Some((function, capability, error.code())),
            _ if self.is_on() => None,
            _ => return,
        };
        self.denials += u64::from(denial.is_some());
        if self.has_room(denial) {
            let file = place.map(|place| self.text(file_of(place.chunk)));
            let record = self.describe(event);
            self.emit(Record { file, line: place.map(|place| place.line), ..record });
        }
    }

    /// Notes how the host's call ended. The error is for a sink that failed during it.
    #[inline]
    pub fn end(&mut self, error: Option<&Error>) -> Result<(), Error> {
        if self.trail.is_none() { Ok(()) } else { self.end_trail(error) }
    }

    /// Takes the records that are waiting, which makes room for more.
    pub fn take(&mut self) -> Vec<Record> {
        if self.trail.is_none() || self.activity.has_sink() {
            return Vec::new();
        }
        self.renew_room();
        mem::take(&mut self.trail().waiting)
    }

    fn end_trail(&mut self, error: Option<&Error>) -> Result<(), Error> {
        self.renew_stream();
        if self.is_on() && (self.activity.has_sink() || self.has_room(None)) {
            let file = error.and_then(Error::file).map(|file| self.text(file));
            let record = self.failure(Record::new(RecordKind::End), error);
            self.emit(Record { file, line: error.and_then(Error::line), ..record });
        }
        self.trail().sink_error.take().map_or(Ok(()), |error| {
            Err(Error::new(ErrorCode::HostError, format!("cannot write the activity record: {error}")))
        })
    }

    fn trail(&mut self) -> &mut Trail {
        self.trail.get_or_insert_default()
    }

    fn renew_stream(&mut self) {
        if self.activity.has_sink() {
            self.renew_room();
        }
    }

    fn renew_room(&mut self) {
        let Room { dropped, dropped_denials, .. } = mem::take(&mut self.trail().room);
        if dropped > 0 {
            let (dropped, dropped_denials) = (Some(dropped), Some(dropped_denials));
            self.emit(Record { dropped, dropped_denials, ..Record::new(RecordKind::Dropped) });
        }
    }

    /// Takes room for one record, or counts it as dropped.
    fn has_room(&mut self, denial: Option<(&str, Option<&str>, ErrorCode)>) -> bool {
        let most_records = self.activity.most_records;
        let Trail { room, hasher, .. } = self.trail();
        let has_room = match denial {
            None => room.records < most_records,
            Some(_) if room.denials >= 2 * MOST_DENIALS => false,
            Some(kind) => room.kinds_of_denial.insert(hasher.hash_one(kind)) || room.denials < MOST_DENIALS,
        };
        match (has_room, denial) {
            (true, None) => room.records += 1,
            (true, Some(_)) => room.denials += 1,
            (false, _) => {
                room.dropped += 1;
                room.dropped_denials += u64::from(denial.is_some());
            }
        }
        has_room
    }

    fn emit(&mut self, mut record: Record) {
        let trail = self.trail.get_or_insert_default();
        trail.last_number += 1;
        (record.number, record.hash) = (trail.last_number, self.bundle);
        if trail.sink_error.is_none() {
            match self.activity.send(&record) {
                Some(result) => trail.sink_error = result.err(),
                None => trail.waiting.push(record),
            }
        }
    }

    fn describe(&mut self, event: Event) -> Record {
        match event {
            Event::Get { target, key, value } => self.access(RecordKind::Get, target, key, value),
            Event::Set { target, key, value } => self.access(RecordKind::Set, target, key, value),
            Event::Call { function, capability, scope, arguments } => {
                let record = self.request(RecordKind::Call, function, capability, scope);
                self.with_values(record, None, arguments)
            }
            Event::Result { function, result } => {
                let record =
                    self.failure(self.request(RecordKind::Result, function, None, None), result.err());
                self.with_values(record, None, result.unwrap_or_default())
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

    fn access(&mut self, event: RecordKind, target: Option<&Value>, key: &Value, value: &Value) -> Record {
        let mut record = Record { target: target.map(|target| self.outline(target)), ..Record::new(event) };
        match key {
            Value::String(name) => record.name = Some(self.text(name)),
            _ => {
                record.key =
                    self.with_values(Record::new(event), None, std::slice::from_ref(key)).values.pop()
            }
        }
        self.with_values(record, Some(key), std::slice::from_ref(value))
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

    fn failure(&self, record: Record, error: Option<&Error>) -> Record {
        let Some(error) = error else { return record };
        let has_message = self.activity.has_values || record.event == RecordKind::Denial;
        let message = has_message.then(|| self.text(error.message()));
        Record { code: Some(error.code()), budget: error.budget(), message, ..record }
    }

    /// Each value is private if the one before it names a private field, as in `storage.set("password", x)`.
    fn with_values<'a>(
        &mut self,
        mut record: Record,
        mut key: Option<&'a Value>,
        values: &'a [Value],
    ) -> Record {
        record.values = values.iter().take(MOST_VALUES).map(|value| self.outline(value)).collect();
        record.dropped = (values.len() > MOST_VALUES).then(|| (values.len() - MOST_VALUES) as u64);
        if self.activity.has_values {
            let mut copier = Copier::new(&self.redactor);
            for (summary, value) in record.values.iter_mut().zip(values) {
                let is_private = key.replace(value).is_some_and(|key| self.redactor.is_private_key(key));
                summary.value =
                    (summary.id.is_none() && *value != Value::Nil).then(|| copier.copy(value, is_private));
            }
        }
        record
    }

    fn outline(&mut self, value: &Value) -> Summary {
        Summary::outline(value)
    }

    fn text(&self, text: impl AsRef<[u8]>) -> String {
        self.redactor.excerpt(text, LONGEST_TEXT)
    }
}
