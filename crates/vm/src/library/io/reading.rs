//! `read` and `lines`. Fuel and checkpoints follow the bytes read, and not the pieces in which input happens to come.

use moonpen_compiler::parse_number;

use super::numeral::{self, Numeral};
use super::object::{File, identify};
use super::request::{PATH_COST, PIECE, SYSTEM_COST, admit, ask, charge_system, give_failure, raise_failure};
use crate::data;
use crate::heap::Value;
use crate::library::catalog::native;
use crate::machine::{Fault, Machine, Outcome, Reply, Task};
use crate::system::{Failure, FileId, FileUse, Served};

const MOST_LINE_FORMATS: usize = 250;

/// What an iterator is bound to: its file, whether it closes that at the end, and then its formats.
const FILE: u8 = 0;
const CLOSES: u8 = 1;
const FORMAT_COUNT: u8 = 2;
const FORMATS: u8 = 3;

#[derive(Clone, Copy)]
enum Format {
    Line { keeps_end: bool },
    Count(usize),
    All,
    Number(Numeral),
}

/// The work of reading one format into the text.
#[derive(Clone, Copy)]
struct Gathering {
    format: Format,
    /// Whether the file had anything left.
    has_input: bool,
    is_complete: bool,
    is_waiting: bool,
}

impl Gathering {
    fn new(format: Format) -> Gathering {
        Gathering { format, has_input: false, is_complete: false, is_waiting: false }
    }

    fn step(&mut self, vm: &mut Machine, file: FileId) -> Result<Result<(), Failure>, Fault> {
        if self.is_waiting {
            let (reply, mut values, _) = vm.take_reply()?;
            self.is_waiting = false;
            match (reply, values.pop()) {
                (Reply::Stop, _) => return Ok(Err(Failure::Stopped)),
                (_, Some(data::Value::Error(error))) => return Ok(Err(Failure::Refused(error))),
                _ => {}
            }
        }
        while !self.is_complete {
            let before = vm.text.len();
            if before.is_multiple_of(PIECE) {
                vm.checkpoint()?;
            }
            let (text, mut work) = (vm.text.tail(), 0);
            let served = vm.host.read_file(file, &mut |input| {
                let used = self.take(&input[..input.len().min(PIECE - before % PIECE)], text);
                work = if matches!(self.format, Format::Number(_)) {
                    used
                } else {
                    text.len() / 16 - before / 16
                };
                used
            });
            vm.charge(work);
            match served {
                Ok(Served::FromBuffer) => {}
                Ok(Served::BySystem) => charge_system(vm, SYSTEM_COST),
                Ok(Served::NotYet) => {
                    self.is_waiting = true;
                    return Err(vm.wait_for_host());
                }
                Err(failure) => return Ok(Err(failure)),
            }
        }
        Ok(Ok(()))
    }

    /// Adds what it wants of the input to the text, and returns how much of the input that used.
    #[inline]
    fn take(&mut self, input: &[u8], text: &mut Vec<u8>) -> usize {
        self.has_input |= !input.is_empty();
        let (kept, used, is_complete) = match &mut self.format {
            Format::Line { keeps_end } => match memchr::memchr(b'\n', input) {
                Some(end) => (end + usize::from(*keeps_end), end + 1, true),
                None => (input.len(), input.len(), false),
            },
            Format::Count(count) => {
                let used = input.len().min(*count - text.len());
                (used, used, text.len() + used == *count)
            }
            Format::All => (input.len(), input.len(), false),
            Format::Number(numeral) => {
                let used = take_numeral(numeral, input, text);
                (0, used, used < input.len())
            }
        };
        text.extend_from_slice(&input[..kept]);
        self.is_complete = is_complete || input.is_empty();
        used
    }

    /// What was read, or nil. The text is then empty.
    fn finish(&self, vm: &mut Machine) -> Result<Value, Fault> {
        match self.format {
            Format::Number(_) => {
                let number = parse_number(vm.text.tail());
                vm.meter.charge(8 + vm.text.len());
                vm.discard_text();
                Ok(number.into())
            }
            Format::Line { .. } | Format::Count(_) if !self.has_input => Ok(Value::NIL),
            _ => vm.finish_text().map(Value::from),
        }
    }
}

fn take_numeral(numeral: &mut Numeral, input: &[u8], text: &mut Vec<u8>) -> usize {
    for (used, &byte) in input.iter().enumerate() {
        let Some(longer) = numeral.extended(byte) else { return used };
        if text.len() == numeral::LONGEST {
            text.clear();
            return used;
        }
        *numeral = longer;
        if numeral.has_started() {
            text.push(byte);
        }
    }
    input.len()
}

/// The work of reading standard input into the text, for a task.
#[derive(Clone)]
pub struct StdinGathering(Gathering);

impl StdinGathering {
    pub fn new(vm: &mut Machine, most_bytes: usize) -> Result<StdinGathering, Fault> {
        admit(vm, FileId::STDIN, FileUse::Read)
            .map_err(|failure| raise_failure(vm, failure, <[u8]>::to_vec))?;
        Ok(StdinGathering(Gathering::new(Format::Count(most_bytes))))
    }

    pub fn step(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let word = |text: &[u8]| [b"cannot read stdin: ", text].concat();
        self.0.step(vm, FileId::STDIN)?.map_err(|failure| raise_failure(vm, failure, word))
    }
}

fn format_at(vm: &mut Machine, position: usize) -> Result<Format, Fault> {
    let value = vm.slot(position);
    if let Some(number) = value.as_number() {
        let count = number.to_integer().map(|count| Format::Count(count.try_into().unwrap_or(usize::MAX)));
        return count.ok_or_else(|| vm.bad_argument(position, "number has no integer representation"));
    }
    let Some(name) = value.as_string().map(|name| name.bytes(&vm.heap)) else {
        return Err(vm.bad_argument(position, [&b"string expected, got "[..], &vm.type_name(value)].concat()));
    };
    match name.strip_prefix(b"*").unwrap_or(name).first() {
        Some(b'l') => Ok(Format::Line { keeps_end: false }),
        Some(b'L') => Ok(Format::Line { keeps_end: true }),
        Some(b'a') => Ok(Format::All),
        Some(b'n') => Ok(Format::Number(Numeral::default())),
        _ => Err(vm.bad_argument(position, "invalid format")),
    }
}

/// Reads the formats from `first` on. Each result takes its format's place.
pub fn read(vm: &mut Machine, file: File, first: usize) -> Outcome {
    start(vm, file, first, false)
}

#[inline]
fn start(vm: &mut Machine, file: File, first: usize, is_iterator: bool) -> Outcome {
    let mut reading = Reading { file: FileId::STDIN, first, next: first, gathering: None, is_iterator };
    match file {
        File::Stdin => {}
        File::Opened(id) => reading.file = id,
        File::Output(_) | File::Closed => return reading.fail(vm, Failure::wrong_direction()),
    }
    if let Err(failure) = admit(vm, reading.file, FileUse::Read) {
        return reading.fail(vm, failure);
    }
    if vm.height() < first {
        vm.push(Value::NIL);
        reading.gathering = Some(Gathering::new(Format::Line { keeps_end: false }));
    }
    vm.start(reading)
}

#[derive(Clone)]
struct Reading {
    file: FileId,
    first: usize,
    next: usize,
    gathering: Option<Gathering>,
    is_iterator: bool,
}

impl Reading {
    fn fail(&self, vm: &mut Machine, failure: Failure) -> Outcome {
        if self.is_iterator {
            Err(raise_failure(vm, failure, <[u8]>::to_vec))
        } else {
            give_failure(vm, failure, None)
        }
    }
}

impl Task for Reading {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        while self.next <= vm.height() {
            let gathering = match &mut self.gathering {
                Some(gathering) => gathering,
                None => self.gathering.insert(Gathering::new(format_at(vm, self.next)?)),
            };
            if let Err(failure) = gathering.step(vm, self.file)? {
                return self.fail(vm, failure);
            }
            let value = gathering.finish(vm)?;
            vm.charge(8);
            vm.set_slot(self.next, value);
            if value.is_nil() {
                vm.set_height(self.next);
            }
            (self.next, self.gathering) = (self.next + 1, None);
        }
        if !self.is_iterator || !vm.slot(self.first).is_nil() {
            return vm.give_from(self.first);
        }
        if vm.bound(CLOSES).get(&vm.heap).is_true() {
            ask(vm, PATH_COST, |host, _| host.release(self.file));
        }
        vm.give_all([])
    }
}

pub fn check_format_count(vm: &mut Machine) -> Result<(), Fault> {
    if vm.argument_count() > MOST_LINE_FORMATS + 1 {
        return Err(vm.bad_argument(MOST_LINE_FORMATS + 2, "too many arguments"));
    }
    Ok(())
}

/// An iterator that reads the arguments from the second on as formats, once their count has been checked.
pub fn iterator(vm: &mut Machine, file: Value, closes: bool) -> Value {
    let count = vm.argument_count().saturating_sub(1);
    let formats = (0..count).map(|index| vm.argument(2 + index));
    let bound: Vec<_> = [file, closes.into(), count.into()].into_iter().chain(formats).collect();
    vm.charge(16 + count);
    vm.heap.bind(native!("lines iterator"), &bound)
}

pub fn next_line(vm: &mut Machine) -> Outcome {
    let object = vm.bound(FILE).get(&vm.heap);
    let Some(file) = identify(vm, object).filter(|&file| file != File::Closed) else {
        return Err(vm.error("file is already closed"));
    };
    vm.set_height(1);
    for index in 0..vm.bound(FORMAT_COUNT).get(&vm.heap).as_integer().unwrap_or(0) as u8 {
        vm.push(vm.bound(FORMATS + index).get(&vm.heap));
    }
    vm.charge(vm.height());
    start(vm, file, 2, true)
}
