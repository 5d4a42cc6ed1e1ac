//! Turning events into records, within bounds.
//!
//! Denials have room of their own, so other activity cannot crowd them out, and repeats of one denial cannot crowd
//! out the first of another. An event that finds no room is counted and costs no more than that.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::mem;

use moonpen_vm::Target;

use super::activity::Activity;
use super::description::{Describer, Memory};
use super::event::{Event, Place};
use super::record::{Record, RecordKind};
use super::script::Script;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::hash::Hash;
use crate::location::file_of;
use crate::redaction::Redactor;

/// After this many denials, only those of a new kind are recorded, and at most as many again.
const MOST_DENIALS: usize = 1000;

/// A sandbox's record. It allocates nothing until there is something to record.
pub(crate) struct Recorder {
    pub activity: Activity,
    pub redactor: Redactor,
    /// How many denials there have been in this call, recorded or not.
    pub denials: u64,
    /// The hash of the bundle that the sandbox was built for.
    pub bundle: Option<Hash>,
    script: Option<Script>,
    trail: Option<Box<Trail>>,
}

#[derive(Default)]
struct Trail {
    waiting: Vec<Record>,
    last_number: u64,
    room: Room,
    memory: Memory,
    /// For records with values: a redactor that also knows the secrets written in the script.
    informed: Option<Redactor>,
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
        let (activity, redactor, script) =
            (self.activity.clone(), self.redactor.clone(), self.script.clone());
        Recorder { activity, redactor, denials: 0, bundle: self.bundle, script, trail: None }
    }
}

impl Recorder {
    pub fn new(activity: Activity, redactor: Redactor) -> Recorder {
        Recorder { activity, redactor, denials: 0, bundle: None, script: None, trail: None }
    }

    pub fn hash(&self) -> Option<Hash> {
        self.bundle.or_else(|| self.script.as_ref().map(Script::hash))
    }

    /// Notes that the heap has been replaced, so that no new value passes for an old one.
    pub fn forget_heap(&mut self) {
        self.trail.iter_mut().for_each(|trail| trail.memory.references.forget_heap());
    }

    /// Whether anything but denials is recorded. Ask before making any other event.
    #[inline]
    pub fn is_on(&self) -> bool {
        self.activity.is_on
    }

    /// Marks a value as secret from now on.
    pub fn add_secret(&mut self, value: &[u8]) {
        self.redactor.add_secret(value);
        self.trail.iter_mut().flat_map(|trail| &mut trail.informed).for_each(|own| own.add_secret(value));
    }

    /// Notes that the host begins a call.
    #[inline(always)]
    pub fn start(&mut self, target: &Target) {
        self.denials = 0;
        if self.trail.is_some() {
            self.renew_stream();
        }
        if let Target::Run(chunk) | Target::Load(chunk) = target
            && !self.script.as_ref().is_some_and(|script| script.is(chunk))
        {
            self.script = Some(Script::new(chunk));
            self.trail.iter_mut().for_each(|trail| trail.informed = None);
        }
        if self.is_on() && self.has_room(None) {
            self.emit(Record::new(RecordKind::Start));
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
            let mut describer = self.describer();
            let file = place.map(|place| describer.text(file_of(place.chunk)));
            let record = describer.describe(event);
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
            let describer = self.describer();
            let file = error.and_then(Error::file).map(|file| describer.text(file));
            let record = describer.failure(Record::new(RecordKind::End), error);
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
        record.hash = self.hash();
        let trail = self.trail.get_or_insert_default();
        trail.last_number += 1;
        record.number = trail.last_number;
        if trail.sink_error.is_none() {
            match self.activity.send(&record) {
                Some(result) => trail.sink_error = result.err(),
                None => trail.waiting.push(record),
            }
        }
    }

    fn describer(&mut self) -> Describer<'_> {
        let Trail { memory, last_number, informed, .. } = &mut **self.trail.get_or_insert_default();
        let redactor = match self.script.as_ref().filter(|_| self.activity.has_values).map(Script::bytes) {
            Some(text) => {
                informed.get_or_insert_with(|| self.redactor.with_literals(text, &self.redactor.spans(text)))
            }
            None => &self.redactor,
        };
        Describer { redactor, has_values: self.activity.has_values, memory, number: *last_number + 1 }
    }
}
