//! The frameless forms of the string functions, for arguments that need no conversion and work that takes one piece.

use std::ops::Range;

use super::layout::{Kind, Layout};
use super::pack::add_size;
use super::search::{FROM, LAST_END, PATTERN, SUBJECT, borrow_pattern, is_anchored};
use super::slices::{offset_of, span};
use super::unpack::{Content, read};
use crate::heap::{Heap, Str, Value};
use crate::machine::{MOST_RESULTS, Output, Results, integer_or};
use crate::meter::Meter;
use crate::pattern::{Capture, Matcher, PlainSearch, Step, is_plain};

/// The longest pattern that a shortcut reads, and the longest string that it makes.
const LONGEST: usize = 1024;

/// The longest format that the shortcut of `unpack` tries. Few longer ones have few enough results.
const LONGEST_FORMAT: usize = 8;

pub fn byte(heap: &mut Heap, _: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let (bytes, first) = (arguments.first()?.as_string()?.bytes(heap), integer_or(arguments, 1, 1)?);
    if arguments.len() < 3 && first > 0 {
        return Some(i64::from(*bytes.get(usize::try_from(first - 1).ok()?)?).store(results));
    }
    let bytes = &bytes[span(first, integer_or(arguments, 2, first)?, bytes.len())];
    for (result, &byte) in results.get_mut(..bytes.len())?.iter_mut().zip(bytes) {
        *result = i64::from(byte).into();
    }
    Some(bytes.len() as u8)
}

pub fn char(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let mut buffer = [0; 8];
    let bytes = buffer.get_mut(..arguments.len())?;
    for (byte, argument) in bytes.iter_mut().zip(arguments) {
        *byte = argument.as_integer()?.try_into().ok()?;
    }
    meter.charge(4);
    Some(heap.string(bytes).store(results))
}

pub fn sub(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let (string, first) = (arguments.first()?.as_string()?, arguments.get(1)?.as_integer()?);
    let part = span(first, integer_or(arguments, 2, -1)?, string.len(heap));
    Some(substring(heap, meter, string, part)?.store(results))
}

#[inline(always)]
fn substring(heap: &mut Heap, meter: &mut Meter, string: Str, part: Range<usize>) -> Option<Str> {
    if part.len() > LONGEST {
        return None;
    }
    meter.charge(2 + part.len() / 16);
    Some(heap.substring(string, part))
}

pub fn packsize(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let format =
        Some(arguments.first()?.as_string()?.bytes(heap)).filter(|format| format.len() <= LONGEST)?;
    let (mut layout, mut total) = (Layout::START, 0);
    while let Some(field) = layout.advance(meter, format, total).ok()? {
        total = add_size(total, field).ok()?;
    }
    Some(total.store(results))
}

pub fn unpack(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let format = arguments.first()?.as_string().filter(|format| format.len(heap) <= LONGEST_FORMAT)?;
    let data = arguments.get(1)?.as_string()?;
    let mut at =
        Some(offset_of(integer_or(arguments, 2, 1)?, data.len(heap))).filter(|&at| at <= data.len(heap))?;
    let (mut layout, mut count) = (Layout::START, 0);
    while let Some(field) = layout.advance(meter, format.bytes(heap), at).ok()? {
        let (bytes, mut zero) = (data.bytes(heap), None);
        if field.kind == Kind::Terminated {
            zero = Some(at + memchr::memchr(0, &bytes[at..bytes.len().min(at + LONGEST)])?);
        }
        let (content, end) = read(bytes, at, field, layout.is_big_endian, zero).ok()?;
        at = end;
        *results[..MOST_RESULTS - 1].get_mut(count)? = match content {
            Content::Nothing => continue,
            Content::Number(number) => number,
            Content::Text(part) => substring(heap, meter, data, part)?.into(),
        };
        count += 1;
    }
    results[count] = (at + 1).into();
    Some(count as u8 + 1)
}

/// The subject, the pattern and where the search starts.
#[inline(always)]
fn search_arguments(heap: &Heap, arguments: &[Value]) -> Option<(Str, Str, usize)> {
    let (subject, pattern) = (arguments.first()?.as_string()?, arguments.get(1)?.as_string()?);
    let from = offset_of(integer_or(arguments, 2, 1)?, subject.len(heap));
    (from <= subject.len(heap) && pattern.len(heap) <= LONGEST).then_some((subject, pattern, from))
}

pub fn find(heap: &mut Heap, meter: &mut Meter, arguments: &[Value], results: &mut Output) -> Option<u8> {
    let (subject, pattern, from) = search_arguments(heap, arguments)?;
    let needle = pattern.bytes(heap);
    if !arguments.get(3).is_some_and(|plain| plain.is_true()) && !is_plain(needle) {
        return search_once::<true>(heap, meter, (subject, pattern, from), results);
    }
    let mut search = PlainSearch::new(from);
    let (step, fuel) = search.step(subject.bytes(heap), needle);
    meter.charge(fuel + needle.len() / 4);
    match step {
        Step::Found => Some([(search.at + 1).into(), (search.at + needle.len()).into()].store(results)),
        Step::NotFound => Some(Value::NIL.store(results)),
        _ => None,
    }
}

pub fn first_match(
    heap: &mut Heap,
    meter: &mut Meter,
    arguments: &[Value],
    results: &mut Output,
) -> Option<u8> {
    search_once::<false>(heap, meter, search_arguments(heap, arguments)?, results)
}

#[inline(always)]
fn search_once<const WITH_PLACE: bool>(
    heap: &mut Heap,
    meter: &mut Meter,
    arguments: (Str, Str, usize),
    results: &mut Output,
) -> Option<u8> {
    let is_anchored = is_anchored(heap, arguments.1);
    search::<WITH_PLACE>(heap, meter, arguments, is_anchored, &mut None, results)
}

pub fn gmatch_step(
    heap: &mut Heap,
    meter: &mut Meter,
    arguments: &[Value],
    results: &mut Output,
) -> Option<u8> {
    let iterator = arguments.first()?.as_bound()?;
    let value = |index| iterator.value(index).get(heap);
    let offset = |index| value(index).as_integer().map(|offset| offset as usize);
    let arguments = (value(SUBJECT).as_string()?, value(PATTERN).as_string()?, offset(FROM)?);
    let mut last_end = offset(LAST_END);
    let given = search::<false>(heap, meter, arguments, false, &mut last_end, results)?;
    if !results[0].is_nil() {
        for index in [FROM, LAST_END] {
            iterator.value(index).set(heap, last_end.into());
        }
    }
    Some(given)
}

/// One piece of a search for a pattern that is in the cache. A match must not end at `last_end`, and updates it.
#[inline(always)]
fn search<const WITH_PLACE: bool>(
    heap: &mut Heap,
    meter: &mut Meter,
    (subject, text, from): (Str, Str, usize),
    is_anchored: bool,
    last_end: &mut Option<usize>,
    results: &mut Output,
) -> Option<u8> {
    let mut pattern = borrow_pattern(heap, meter, text, is_anchored)?;
    let (matcher, (place, least)) = (&mut pattern.matcher, if WITH_PLACE { (2, 0) } else { (0, 1) });
    let count = place + matcher.capture_count().max(least);
    let given = results.get_mut(..count).and_then(|results| {
        matcher.begin(from, is_anchored, *last_end);
        let (step, fuel) = matcher.step(subject.bytes(heap));
        meter.charge(fuel);
        match step {
            Step::Found if matcher.found().len() <= LONGEST => {
                *last_end = Some(matcher.found().end);
                if WITH_PLACE {
                    (results[0], results[1]) =
                        ((matcher.found().start + 1).into(), matcher.found().end.into());
                }
                store_captures(heap, meter, matcher, subject, &mut results[place..]).map(|()| count as u8)
            }
            Step::NotFound => {
                results[0] = Value::NIL;
                Some(1)
            }
            _ => None,
        }
    });
    heap.with_patterns(|patterns, _| patterns.put(pattern));
    given
}

#[inline(always)]
fn store_captures(
    heap: &mut Heap,
    meter: &mut Meter,
    matcher: &Matcher,
    subject: Str,
    results: &mut [Value],
) -> Option<()> {
    for (index, result) in results.iter_mut().enumerate() {
        *result = match matcher.capture(index).ok()? {
            Capture::Text(part) => substring(heap, meter, subject, part)?.into(),
            Capture::Position(position) => position.into(),
        };
    }
    Some(())
}
