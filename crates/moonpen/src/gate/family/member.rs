//! One sandbox of a family, and where its engine is kept while another one runs.

use std::collections::BTreeMap;
use std::mem;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use moonpen_vm::{Engine, Stop, Vm};
use parking_lot::Mutex;

use crate::audit::Recorder;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::gate::{Gate, RuleId, gate_of, renew};
use crate::limits::Limits;

/// What a child and its descendants have used of the budgets that add up.
#[derive(Clone, Copy, Default)]
pub(super) struct Used {
    pub fuel: u64,
    pub time: Duration,
    pub output: usize,
    pub actions: u64,
}

#[derive(Default)]
pub(super) struct Account {
    /// How many of its calls have not ended.
    calls: u32,
    /// Since the first of those began.
    pub used: Used,
    /// How long the host's call had lasted by then.
    pub started: Option<Duration>,
    /// How it was last stopped, unless that was by `os.exit` with success.
    last_stop: Option<Error>,
}

pub(crate) struct Member {
    /// The root has none.
    pub(super) parent: Weak<Member>,
    pub(super) depth: usize,
    /// Its own, which may be laxer than those that it inherits.
    pub(super) limits: Limits,
    /// It is empty while this one or one of its children runs.
    parked: Mutex<Option<Vm>>,
    pub(super) account: Mutex<Account>,
    /// How often it has been stopped, and how often terminated.
    stops: AtomicU32,
    pub(super) life: AtomicU32,
    /// What its parent counts for its heap, and for what it has besides.
    pub(super) heap_bytes: AtomicUsize,
    pub(super) other_bytes: AtomicUsize,
}

/// What a gate knows of its sandbox's family. A root has none until it makes a child.
pub(crate) struct Family {
    pub(super) own: Weak<Member>,
    /// A child belongs to its parent's heap, but the root belongs to nobody else.
    pub(super) root: Option<Arc<Member>>,
    /// While a child runs it has its parent's engine at hand, to read views from.
    pub(super) parent: Option<Vm>,
    /// The record that its parent asked for.
    pub activity: Option<Recorder>,
    pub(super) children_made: u64,
    /// What its parent counts for each of its rules.
    pub(super) rule_bytes: BTreeMap<RuleId, usize>,
}

impl Family {
    pub(super) fn of(own: &Arc<Member>) -> Box<Family> {
        let root = (own.depth == 0).then(|| own.clone());
        Box::new(Family {
            own: Arc::downgrade(own),
            root,
            parent: None,
            activity: None,
            children_made: 0,
            rule_bytes: BTreeMap::new(),
        })
    }
}

impl Gate {
    pub(super) fn family(&mut self) -> &mut Family {
        self.family.get_or_insert_with(|| Family::of(&Member::new(None, Limits::default())))
    }

    pub(super) fn member(&mut self) -> Arc<Member> {
        self.family().own.upgrade().expect("a sandbox that runs is kept by its parent or by itself")
    }

    /// Trades what belongs to the run, and not to one sandbox.
    fn trade_run(&mut self, other: &mut Gate) {
        mem::swap(&mut self.sink, &mut other.sink);
        mem::swap(&mut self.sink_error, &mut other.sink_error);
        mem::swap(&mut self.captured, &mut other.captured);
        mem::swap(&mut self.cancelled, &mut other.cancelled);
        mem::swap(&mut self.audit, &mut other.audit);
        mem::swap(&mut self.calls, &mut other.calls);
        mem::swap(&mut self.actions, &mut other.actions);
        mem::swap(&mut self.pending, &mut other.pending);
    }
}

impl Member {
    pub(super) fn new(parent: Option<&Arc<Member>>, limits: Limits) -> Arc<Member> {
        let (parked, account, stops, life, heap_bytes, other_bytes) = Default::default();
        let (depth, parent) =
            (parent.map_or(0, |parent| parent.depth + 1), parent.map(Arc::downgrade).unwrap_or_default());
        Arc::new(Member { parent, depth, limits, parked, account, stops, life, heap_bytes, other_bytes })
    }

    /// It is also the id of the object by which its parent controls it.
    pub fn id(&self) -> u64 {
        std::ptr::from_ref(self).addr() as u64
    }

    pub fn weight(&self) -> usize {
        self.heap_bytes.load(Ordering::Relaxed).saturating_add(self.other_bytes.load(Ordering::Relaxed))
    }

    /// Itself, its parent, and so on up to the root.
    pub(super) fn line(self: &Arc<Member>) -> impl Iterator<Item = Arc<Member>> + use<> {
        std::iter::successors(Some(self.clone()), |member| member.parent.upgrade())
    }

    pub(super) fn park(&self, vm: Vm) {
        *self.parked.lock() = Some(vm);
    }

    fn unpark(&self) -> Vm {
        self.parked.lock().take().expect("all are parked but the one that runs and its parent")
    }

    /// Works on a sandbox that is neither running nor the parent of the one that is.
    pub(super) fn while_parked<T>(&self, work: impl FnOnce(&mut Engine) -> T) -> T {
        work(&mut self.parked.lock().as_mut().expect("it is not running").engine())
    }

    /// Makes this the sandbox that `engine` is. The meter, the output and the audit trail stay with the run.
    pub(super) fn visit(&self, engine: &mut Engine) {
        let gate = gate_of(engine);
        let former = gate.member();
        if let Some((vm, parent)) = gate.family().parent.take().zip(former.parent.upgrade()) {
            parent.park(vm);
        }
        let mut vm = self.unpark();
        engine.trade_places(&mut vm);
        gate_of(engine).trade_run(gate_of(&mut vm.engine()));
        former.park(vm);
        gate_of(engine).family().parent = self.parent.upgrade().map(|parent| parent.unpark());
    }

    /// Notes that a call begins, and returns whether it is the only one, whose budgets start afresh.
    pub(super) fn begin_call(&self) -> bool {
        let mut account = self.account.lock();
        account.calls += 1;
        if account.calls == 1 {
            (account.used, account.started) = Default::default();
        }
        account.calls == 1
    }

    pub(super) fn end_call(&self) {
        let mut account = self.account.lock();
        account.calls = account.calls.saturating_sub(1);
    }

    /// Ends all of its calls, and with them those of its descendants. `engine` is its own.
    pub(super) fn halt(&self, engine: &mut Engine, error: Option<Error>) {
        engine.stop(Stop::Cancelled);
        let gate = gate_of(engine);
        gate.files.close_all();
        (gate.stop, gate.later) = (None, None);
        if let Some(error) = error.as_ref().filter(|error| error.code() == ErrorCode::Terminated) {
            gate.termination.get_or_insert_with(|| error.message().into());
            self.life.fetch_add(1, Ordering::Relaxed);
            renew(engine);
            self.heap_bytes.store(engine.used_memory(), Ordering::Relaxed);
        }
        self.stops.fetch_add(1, Ordering::Relaxed);
        let mut account = self.account.lock();
        (account.calls, account.last_stop) = (0, error);
    }
}

/// A child sandbox, as it was when one of the run's levels began there.
#[derive(Clone)]
pub(crate) struct Seat {
    pub(super) member: Arc<Member>,
    own_stops: u32,
    stops_in_line: u32,
    /// The length of its line. An ancestor that has been terminated may have let go of the next.
    line: usize,
}

impl Seat {
    /// The root needs none: when that stops, the whole run does.
    pub fn of(member: Arc<Member>) -> Option<Seat> {
        let (own_stops, (stops_in_line, line)) =
            (member.stops.load(Ordering::Relaxed), stops_in_line(&member));
        (member.depth > 0).then_some(Seat { member, own_stops, stops_in_line, line })
    }

    /// Notes that a call begins, and returns whether no other is in progress.
    pub fn begin_call(&self) -> bool {
        self.member.begin_call()
    }

    pub fn end_call(&self) {
        self.member.end_call();
    }

    /// Whether it, or a sandbox above it, has been stopped since.
    pub fn is_dead(&self) -> bool {
        stops_in_line(&self.member) != (self.stops_in_line, self.line)
    }

    /// Gives up a call in it, and tells how that ended. It is not the sandbox that runs, nor that one's parent.
    pub fn give_up(&self) -> Result<Vec<moonpen_vm::Value>, Error> {
        if self.member.stops.load(Ordering::Relaxed) == self.own_stops {
            let error = Error::new(ErrorCode::Cancelled, "the sandbox above it was stopped");
            self.member.while_parked(|engine| self.member.halt(engine, Some(error)));
        }
        self.member.account.lock().last_stop.as_ref().map_or(Ok(Vec::new()), |error| Err(error.restated()))
    }
}

fn stops_in_line(member: &Arc<Member>) -> (u32, usize) {
    member.line().fold((0, 0), |(stops, count), one| {
        (stops.wrapping_add(one.stops.load(Ordering::Relaxed)), count + 1)
    })
}
