//! `json.decode`.
//!
//! Each open array or object has a place on the stack, and its members wait above that. A small one is thus made
//! when it closes, at exactly its size. A large one is made early, and takes its members a batch at a time.

use super::location::{Flaw, report};
use super::numbers::read_number;
use super::strings::{needs_escape, plain_run, read_escape};
use super::{MAX_DEPTH, Setback, array_marker, json_null};
use crate::heap::{Key, Str, Table, Value};
use crate::machine::{Fault, Machine, Outcome, Task};

/// How many values may wait for one table. It is even, as keys count.
const BATCH: usize = 128;

/// How many blanks are skipped between two checkpoints.
const MOST_BLANKS: usize = 8192;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

type Step<T = ()> = Result<T, Setback<Flaw>>;

pub(super) fn decode(vm: &mut Machine) -> Outcome {
    let source = vm.argument(1).as_string().ok_or_else(|| vm.wrong_type(1, "string"))?;
    let start = if source.bytes(&vm.heap).starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    // The source and these two stay at the bottom of the stack.
    let (null, marker) = (json_null(vm), array_marker(vm));
    vm.set_height(1);
    vm.push(null);
    vm.push(marker);
    vm.charge(16);
    let open = Container { closer: None, place: vm.height(), items: 0, taken: 0 };
    vm.start(Decoder { start, at: start, next: Next::Value, open, outer: Vec::new() })
}

const NULL: usize = 2;
const MARKER: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Next {
    /// An array's or object's first member, or its end.
    First,
    Key,
    /// The rest of a key that is being put together in the text.
    RestOfKey,
    Colon,
    Value,
    RestOfValue,
    /// A comma or an end.
    Separator,
}

#[derive(Clone, Copy)]
struct Container {
    /// The bracket that will close it. The document itself has none.
    closer: Option<u8>,
    /// Where on the stack its table is, or nil until it has one.
    place: usize,
    /// How many items an array's table has.
    items: usize,
    /// How many of the values that wait are in the table already.
    taken: usize,
}

impl Container {
    #[inline(always)]
    fn member(self) -> Next {
        if self.closer == Some(b'}') { Next::Key } else { Next::Value }
    }
}

#[derive(Clone)]
struct Decoder {
    start: usize,
    at: usize,
    next: Next,
    open: Container,
    outer: Vec<Container>,
}

impl Task for Decoder {
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let source = vm.string(1)?;
        match self.read(vm, source) {
            Ok(()) => vm.give_from(vm.height()),
            Err(Setback::Fault(fault)) => Err(fault),
            Err(Setback::Refused(flaw)) => report(vm, flaw, self.start, self.at),
        }
    }
}

fn expected<T>(wanted: &'static str) -> Step<T> {
    Err(Setback::Refused(Flaw::Expected(wanted)))
}

impl Decoder {
    /// The parts follow each other as they do in the text, so that one pass reads a whole member.
    fn read(&mut self, vm: &mut Machine, source: Str) -> Step {
        loop {
            vm.checkpoint()?;
            if self.next == Next::First {
                let is_empty = self.peek(vm, source)? == self.open.closer;
                self.next = if is_empty { Next::Separator } else { self.open.member() };
            }
            if self.next == Next::Key {
                if self.peek(vm, source)? != Some(b'"') {
                    return expected("a key in double quotes");
                }
                self.next = if self.begin_string(vm, source) { Next::Colon } else { Next::RestOfKey };
            }
            if self.next == Next::RestOfKey {
                self.finish_string(vm, source)?;
                self.next = Next::Colon;
            }
            if self.next == Next::Colon {
                if self.peek(vm, source)? != Some(b':') {
                    return expected("':'");
                }
                (self.at, self.next) = (self.at + 1, Next::Value);
            }
            if self.next == Next::Value {
                self.next = self.begin_value(vm, source)?;
                vm.charge(4);
            }
            if self.next == Next::RestOfValue {
                self.finish_string(vm, source)?;
                self.next = Next::Separator;
            }
            if self.next == Next::Separator {
                match (self.peek(vm, source)?, self.open.closer) {
                    (Some(b','), Some(_)) => {
                        if vm.height() - self.open.place >= BATCH {
                            self.fill_table(vm)?;
                        }
                        self.next = self.open.member();
                    }
                    (None, None) => return Ok(()),
                    (byte, closer) if byte == closer => {
                        self.fill_table(vm)?;
                        self.open = self.outer.pop().expect("the document is around it");
                    }
                    (_, Some(b']')) => return expected("',' or ']'"),
                    (_, Some(_)) => return expected("',' or '}'"),
                    (_, None) => return expected("the end of the text"),
                }
                self.at += 1;
            }
        }
    }

    /// Moves on to the next byte that is not blank.
    #[inline(always)]
    fn peek(&mut self, vm: &mut Machine, source: Str) -> Result<Option<u8>, Fault> {
        match source.bytes(&vm.heap).get(self.at) {
            Some(&byte) if byte > b' ' => Ok(Some(byte)),
            _ => self.skip_blanks(vm, source),
        }
    }

    #[inline]
    fn skip_blanks(&mut self, vm: &mut Machine, source: Str) -> Result<Option<u8>, Fault> {
        loop {
            let rest = &source.bytes(&vm.heap)[self.at..];
            let is_blank = |byte: &&u8| matches!(byte, b' ' | b'\n' | b'\r' | b'\t');
            let count = rest[..rest.len().min(MOST_BLANKS)].iter().take_while(is_blank).count();
            self.at += count;
            vm.meter.charge(count / 2);
            if count < MOST_BLANKS {
                return Ok(rest.get(count).copied());
            }
            vm.checkpoint()?;
        }
    }

    /// Reads a simple value whole, or the start of another.
    #[inline(always)]
    fn begin_value(&mut self, vm: &mut Machine, source: Str) -> Step<Next> {
        let first = self.peek(vm, source)?;
        let rest = &source.bytes(&vm.heap)[self.at..];
        let (value, len) = match first {
            Some(b'"') => {
                return Ok(if self.begin_string(vm, source) { Next::Separator } else { Next::RestOfValue });
            }
            Some(b'[') => return self.begin_container(vm, b']'),
            Some(b'{') => return self.begin_container(vm, b'}'),
            Some(b'-' | b'0'..=b'9') => {
                let numeral = read_number(rest).map_err(|(flaw, offset)| {
                    self.at += offset;
                    Setback::Refused(flaw)
                })?;
                vm.charge(numeral.fuel);
                (numeral.value, numeral.len)
            }
            _ if rest.starts_with(b"true") => (true.into(), 4),
            _ if rest.starts_with(b"false") => (false.into(), 5),
            _ if rest.starts_with(b"null") => (vm.slot(NULL), 4),
            _ => return expected("a value"),
        };
        vm.push(value);
        self.at += len;
        Ok(Next::Separator)
    }

    #[inline(always)]
    fn begin_container(&mut self, vm: &mut Machine, closer: u8) -> Step<Next> {
        if self.outer.len() == MAX_DEPTH {
            return Err(Setback::Refused(Flaw::TooDeep));
        }
        vm.push(Value::NIL);
        self.outer.push(self.open);
        self.open = Container { closer: Some(closer), place: vm.height(), items: 0, taken: 0 };
        self.at += 1;
        Ok(Next::First)
    }

    /// Reads from an opening quote, and returns whether the string is complete and on the stack.
    #[inline(always)]
    fn begin_string(&mut self, vm: &mut Machine, source: Str) -> bool {
        let rest = &source.bytes(&vm.heap)[self.at + 1..];
        let run = plain_run(rest);
        let (part, is_complete) = (self.at + 1..self.at + 1 + run.len, rest.get(run.len) == Some(&b'"'));
        self.at = part.end + usize::from(is_complete);
        vm.charge(6 + run.fuel);
        if is_complete {
            let string = vm.heap.substring(source, part);
            vm.push(string);
        } else {
            vm.text.push_part(&vm.heap, source, part);
        }
        is_complete
    }

    #[inline(never)]
    fn finish_string(&mut self, vm: &mut Machine, source: Str) -> Step {
        let refuse = |problem| Setback::Refused(Flaw::Other(problem));
        loop {
            vm.checkpoint()?;
            let rest = &source.bytes(&vm.heap)[self.at..];
            match rest.first() {
                Some(b'"') => break,
                Some(b'\\') => {
                    let (character, len) = read_escape(rest).map_err(refuse)?;
                    match u8::try_from(character) {
                        Ok(byte @ ..0x80) => vm.text.tail().push(byte),
                        _ => vm.text.push(character.encode_utf8(&mut [0; 4]).as_bytes()),
                    }
                    vm.charge(len);
                    self.at += len;
                }
                Some(&byte) if needs_escape(byte) => return Err(refuse("control character in a string")),
                Some(_) => {
                    let run = plain_run(rest);
                    if run.len == 0 {
                        return Err(refuse("string is not UTF-8"));
                    }
                    vm.text.push_part(&vm.heap, source, self.at..self.at + run.len);
                    vm.charge(3 + run.fuel);
                    self.at += run.len;
                }
                None => return expected("a closing quote"),
            }
        }
        let string = vm.finish_text()?;
        vm.push(string);
        self.at += 1;
        Ok(())
    }

    /// Moves the values that wait into the open container's table, which is made if need be.
    #[inline]
    fn fill_table(&mut self, vm: &mut Machine) -> Result<(), Fault> {
        let (place, is_array) = (self.open.place, self.open.closer == Some(b']'));
        let waiting = vm.height() - place;
        let table = vm.slot(place).as_table().unwrap_or_else(|| {
            let table = if is_array { vm.heap.table(waiting, 0) } else { vm.heap.table(0, waiting / 2) };
            if is_array {
                let marker = vm.slot(MARKER).as_table();
                vm.heap.set_metatable(table, marker);
            }
            vm.set_slot(place, table);
            vm.charge(8);
            table
        });
        if is_array {
            self.take_items(vm, table, waiting)?
        } else {
            self.take_fields(vm, table, waiting)?
        }
        // The keys of a large object are scattered over more memory than the processor's cache holds.
        vm.charge(if is_array || waiting < BATCH { waiting } else { 12 * waiting });
        vm.set_height(place);
        self.open.taken = 0;
        Ok(())
    }

    #[inline(always)]
    fn take_items(&mut self, vm: &mut Machine, table: Table, waiting: usize) -> Result<(), Fault> {
        let open = &mut self.open;
        while open.taken < waiting {
            let (value, index) = (vm.slot(open.place + open.taken + 1), open.items as i64 + 1);
            match table.item(&vm.heap, index) {
                Some(slot) => slot.set(&mut vm.heap, value),
                None => vm.raw_set(table, index, value)?,
            }
            (open.taken, open.items) = (open.taken + 1, open.items + 1);
        }
        Ok(())
    }

    #[inline(always)]
    fn take_fields(&mut self, vm: &mut Machine, table: Table, waiting: usize) -> Result<(), Fault> {
        let open = &mut self.open;
        while open.taken < waiting {
            let (key, value) = (vm.slot(open.place + open.taken + 1), vm.slot(open.place + open.taken + 2));
            let name = Key::new(&vm.heap, key).ok();
            match name
                .and_then(|name| table.find(&vm.heap, name).or_else(|| table.append(&mut vm.heap, name)))
            {
                Some(slot) => slot.set(&mut vm.heap, value),
                None => {
                    vm.checkpoint()?;
                    vm.raw_set(table, key, value)?;
                }
            }
            open.taken += 2;
        }
        Ok(())
    }
}
