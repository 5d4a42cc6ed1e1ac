//! `find`, `match` and `gmatch`, and how a library function runs a pattern.

use super::slices::offset_of;
use crate::heap::{Heap, Str, Value};
use crate::library::catalog::native;
use crate::machine::{Done, Fault, Machine, Outcome, Task};
use crate::meter::Meter;
use crate::pattern::{Capture, Malformed, Matcher, Pattern, PlainSearch, Step, is_plain};

/// How much of a pattern is looked through for special characters between two checkpoints.
const PIECE: usize = 4096;

/// The values of a `gmatch` iterator.
pub const SUBJECT: u8 = 0;
pub const PATTERN: u8 = 1;
pub const FROM: u8 = 2;
pub const LAST_END: u8 = 3;

/// What a function does with its pattern, once that is compiled.
pub trait Job: Clone + Send + Sync + 'static {
    fn pattern(vm: &mut Machine) -> Result<Str, Fault> {
        vm.string(2)
    }

    fn step(&mut self, vm: &mut Machine, matcher: &mut Matcher) -> Outcome;
}

/// Borrows a pattern from the sandbox's cache for as long as a job takes.
#[derive(Clone)]
struct Matching<J> {
    pattern: Option<Box<Pattern>>,
    is_anchored: bool,
    job: J,
}

/// Takes a pattern out of the cache, if it is there.
#[inline(always)]
pub fn borrow_pattern(
    heap: &mut Heap,
    meter: &mut Meter,
    text: Str,
    is_anchored: bool,
) -> Option<Box<Pattern>> {
    heap.with_patterns(|patterns, space| {
        let text = &text.bytes(space)[usize::from(is_anchored)..];
        meter.charge(4 + text.len().min(PIECE) / 8);
        patterns.take(text)
    })
}

/// Starts a job whose first search begins at `from`. An anchor is the pattern's first byte.
#[inline(always)]
pub fn start_job<J: Job>(
    vm: &mut Machine,
    job: J,
    from: usize,
    is_anchored: bool,
    last_end: Option<usize>,
) -> Outcome {
    let (text, skipped) = (J::pattern(vm)?, usize::from(is_anchored));
    let mut pattern = borrow_pattern(&mut vm.heap, &mut vm.meter, text, is_anchored).unwrap_or_else(|| {
        vm.heap.with_patterns(|patterns, space| patterns.make_room(&text.bytes(space)[skipped..]))
    });
    pattern.matcher.begin(from, is_anchored, last_end);
    vm.start(Matching { pattern: Some(pattern), is_anchored, job })
}

#[cold]
fn compile<J: Job>(vm: &mut Machine, pattern: &mut Pattern, is_anchored: bool) -> Result<(), Fault> {
    while !pattern.is_compiled() {
        vm.checkpoint()?;
        let (fuel, bytes) = pattern.compile(&J::pattern(vm)?.bytes(&vm.heap)[usize::from(is_anchored)..]);
        vm.charge(fuel);
        vm.hold(bytes);
    }
    let growth = vm.heap.with_patterns(|patterns, _| patterns.account_for(pattern));
    vm.heap.hold(growth);
    Ok(())
}

impl<J: Job> Task for Matching<J> {
    #[inline(always)]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let pattern = self.pattern.as_deref_mut().expect("the pattern is kept until the job ends");
        if !pattern.is_compiled() {
            compile::<J>(vm, pattern, self.is_anchored)?;
        }
        let outcome = self.job.step(vm, &mut pattern.matcher);
        if !matches!(outcome, Err(Fault::Suspended))
            && let Some(pattern) = self.pattern.take()
        {
            vm.heap.with_patterns(|patterns, _| patterns.put(pattern));
        }
        outcome
    }
}

#[cold]
pub fn refuse(vm: &mut Machine, fault: Malformed) -> Fault {
    vm.error(fault.to_string())
}

/// Runs a search to its end, and returns whether it found a match.
#[inline(always)]
pub fn complete(vm: &mut Machine, mut step: impl FnMut(&Machine) -> (Step, usize)) -> Result<bool, Fault> {
    loop {
        let (step, fuel) = step(vm);
        vm.charge(fuel);
        match step {
            Step::Found => return Ok(true),
            Step::NotFound => return Ok(false),
            Step::Refused(fault) => return Err(refuse(vm, fault)),
            Step::Unfinished => vm.checkpoint()?,
        }
    }
}

/// Pushes the first `count` captures above the `below` values on the stack, going on from those that are there.
#[inline(always)]
pub fn push_captures(
    vm: &mut Machine,
    matcher: &Matcher,
    subject: Str,
    below: usize,
    count: usize,
) -> Result<(), Fault> {
    for index in vm.height() - below..count {
        if index > 0 {
            vm.checkpoint()?;
        }
        let value = match matcher.capture(index).map_err(|fault| refuse(vm, fault))? {
            Capture::Text(part) => vm.substring(subject, part)?,
            Capture::Position(position) => position.into(),
        };
        vm.push(value);
    }
    Ok(())
}

#[inline(always)]
pub fn is_anchored(heap: &Heap, pattern: Str) -> bool {
    pattern.bytes(heap).first() == Some(&b'^')
}

/// The pattern, and where the search starts, unless that is past the end.
#[inline(always)]
fn arguments(vm: &mut Machine) -> Result<(Str, Option<usize>), Fault> {
    let (len, pattern) = (vm.string(1)?.len(&vm.heap), vm.string(2)?);
    let from = offset_of(vm.integer_or(3, 1)?, len);
    Ok((pattern, (from <= len).then_some(from)))
}

pub fn find(vm: &mut Machine) -> Outcome {
    let (pattern, Some(from)) = arguments(vm)? else { return vm.give(Value::NIL) };
    let checked = if vm.argument(4).is_true() { pattern.len(&vm.heap) } else { 0 };
    vm.start(Find { checked, search: PlainSearch::new(from) })
}

/// A plain search, unless the pattern turns out to have a special character.
#[derive(Clone)]
struct Find {
    checked: usize,
    search: PlainSearch,
}

impl Task for Find {
    #[inline(always)]
    fn step(&mut self, vm: &mut Machine) -> Outcome {
        let (subject, pattern) = (vm.string(1)?, vm.string(2)?);
        let len = pattern.len(&vm.heap);
        while self.checked < len {
            let piece = &pattern.bytes(&vm.heap)[self.checked..len.min(self.checked + PIECE)];
            if !is_plain(piece) {
                let job = First::<true> { is_found: false };
                return start_job(vm, job, self.search.at, is_anchored(&vm.heap, pattern), None);
            }
            self.checked += piece.len();
            vm.charge(piece.len() / 2);
            vm.checkpoint()?;
        }
        if complete(vm, |vm| self.search.step(subject.bytes(&vm.heap), pattern.bytes(&vm.heap)))? {
            vm.give_all([(self.search.at + 1).into(), (self.search.at + len).into()])
        } else {
            vm.give(Value::NIL)
        }
    }
}

pub fn first_match(vm: &mut Machine) -> Outcome {
    let (pattern, Some(from)) = arguments(vm)? else { return vm.give(Value::NIL) };
    start_job(vm, First::<false> { is_found: false }, from, is_anchored(&vm.heap, pattern), None)
}

/// Gives the captures of the first match, after its place if that is wanted.
#[derive(Clone)]
struct First<const WITH_PLACE: bool> {
    is_found: bool,
}

impl<const WITH_PLACE: bool> Job for First<WITH_PLACE> {
    #[inline(always)]
    fn step(&mut self, vm: &mut Machine, matcher: &mut Matcher) -> Outcome {
        let subject = vm.string(1)?;
        if !self.is_found {
            if !complete(vm, |vm| matcher.step(subject.bytes(&vm.heap)))? {
                return vm.give(Value::NIL);
            }
            self.is_found = true;
            if WITH_PLACE {
                vm.push(matcher.found().start + 1);
                vm.push(matcher.found().end);
            }
        }
        let (place, least) = if WITH_PLACE { (2, 0) } else { (0, 1) };
        push_captures(vm, matcher, subject, vm.argument_count() + place, matcher.capture_count().max(least))?;
        vm.give_from(vm.argument_count() + 1)
    }
}

pub fn gmatch(vm: &mut Machine) -> Outcome {
    let (pattern, from) = arguments(vm)?;
    let values = [vm.argument(1), pattern.into(), from.into(), Value::NIL];
    let iterator = vm.heap.bind(native!("gmatch step"), &values);
    vm.charge(4);
    vm.give(iterator)
}

pub fn gmatch_step(vm: &mut Machine) -> Outcome {
    let offset = |index| vm.bound(index).get(&vm.heap).as_integer().map(|offset| offset as usize);
    let (Some(from), last_end) = (offset(FROM), offset(LAST_END)) else { return Ok(Done::Values(0)) };
    start_job(vm, Next { is_found: false }, from, false, last_end)
}

#[inline(always)]
fn bound_string(vm: &Machine, index: u8) -> Str {
    vm.bound(index).get(&vm.heap).as_string().expect("the iterator was bound to strings")
}

#[derive(Clone)]
struct Next {
    is_found: bool,
}

impl Job for Next {
    #[inline(always)]
    fn pattern(vm: &mut Machine) -> Result<Str, Fault> {
        Ok(bound_string(vm, PATTERN))
    }

    #[inline(always)]
    fn step(&mut self, vm: &mut Machine, matcher: &mut Matcher) -> Outcome {
        let subject = bound_string(vm, SUBJECT);
        if !self.is_found {
            if !complete(vm, |vm| matcher.step(subject.bytes(&vm.heap)))? {
                return Ok(Done::Values(0));
            }
            self.is_found = true;
            for index in [FROM, LAST_END] {
                vm.bound(index).set(&mut vm.heap, matcher.found().end.into());
            }
        }
        push_captures(vm, matcher, subject, vm.argument_count(), matcher.capture_count().max(1))?;
        vm.give_from(vm.argument_count() + 1)
    }
}
