//! A run's way through a family: going from sandbox to sandbox, and holding each to its budgets and its ancestors'.
//!
//! There is one meter. Each move books what has been used to the sandbox that is left and to those above it, and sets
//! the meter to the tightest of what those above and in the next one have left. A child may fill whatever memory its
//! parent has free, and when it is left, its parent counts what it then has.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use moonpen_vm::{Budget, Budgets, Engine, Progress, Stop};

use super::member::{Member, Seat, Used};
use crate::code::ErrorCode;
use crate::error::Error;
use crate::failure::stop_error;
use crate::gate::gate_of;
use crate::gate::outer::Outer;

/// What a move costs.
const MOVE_COST: u64 = 128;

/// So much of a parent's garbage is never worth a collection before a move. A child has no such allowance, since a
/// parent counts that of all its children.
const TOLERATED: usize = 64 << 10;

/// The depth of the sandbox whose limit is the one in force.
#[derive(Clone, Copy, Default)]
struct Blame {
    fuel: usize,
    time: usize,
    wall: usize,
    output: usize,
    source: usize,
    actions: usize,
}

/// It lasts from leaving the root until coming back there.
pub(crate) struct Tour {
    current: Arc<Member>,
    /// The root's.
    budgets: Budgets,
    actions: Option<u64>,
    /// What the whole run had used at the last move.
    mark: Used,
    blame: Blame,
    /// The same for memory, for each depth down to the current one.
    memory_blame: Vec<usize>,
}

/// Lowers a limit to `own` if that is tighter, and notes whose it then is.
fn tighten<T: Ord + Copy>(limit: &mut Option<T>, own: Option<T>, blame: &mut usize, depth: usize) {
    if own.is_some_and(|own| limit.is_none_or(|limit| own < limit)) {
        (*limit, *blame) = (own, depth);
    }
}

impl Tour {
    pub fn is_at(tour: Option<&Tour>, seat: Option<&Seat>) -> bool {
        tour.map(|tour| Arc::as_ptr(&tour.current)) == seat.map(|seat| Arc::as_ptr(&seat.member))
    }

    pub fn seat(&self) -> Option<Seat> {
        Seat::of(self.current.clone())
    }

    /// Makes the root the sandbox that `engine` is, for the host to find between slices. It changes no account.
    #[inline]
    pub fn go_home(engine: &mut Engine) {
        let gate = gate_of(engine);
        if gate.family.as_ref().is_some_and(|family| family.root.is_none()) {
            gate.member().line().last().inspect(|root| root.visit(engine));
        }
    }

    /// Undoes that.
    pub fn come_back(&self, engine: &mut Engine) {
        self.current.visit(engine);
    }

    /// Makes one move towards a sandbox, unless the run has to pause or stop first.
    pub fn advance(
        tour: &mut Option<Box<Tour>>,
        engine: &mut Engine,
        target: Option<&Seat>,
    ) -> Option<Progress> {
        let current = gate_of(engine).member();
        let child = target
            .and_then(|seat| seat.member.line().find(|one| one.parent.as_ptr() == Arc::as_ptr(&current)));
        // Garbage must neither crowd a child out nor be counted against its parent.
        let tolerated = if child.is_some() {
            (engine.memory_limit() / 8).max(TOLERATED)
        } else {
            engine.live_memory() / 4
        };
        for _ in 0..2 {
            if let progress @ Some(_) = engine.settle() {
                return progress;
            } else if engine.used_memory() > engine.live_memory() + tolerated {
                engine.demand_collection();
            }
        }
        engine.charge(MOVE_COST);
        match child {
            Some(child) => tour.get_or_insert_with(|| Tour::begin(engine, current)).descend(engine, child),
            None => Tour::ascend(tour, engine),
        }
        None
    }

    fn begin(engine: &mut Engine, root: Arc<Member>) -> Box<Tour> {
        let (budgets, actions) = (engine.budgets(), gate_of(engine).recipe.limits.actions);
        let (mark, blame) = Default::default();
        Box::new(Tour { current: root, budgets, actions, mark, blame, memory_blame: vec![0] })
    }

    fn descend(&mut self, engine: &mut Engine, child: Arc<Member>) {
        let (limit, used) = (engine.memory_limit(), engine.used_memory());
        let others = used.saturating_sub(child.heap_bytes.load(Ordering::Relaxed));
        // The parent's garbage is within its eighth. Rounding keeps the child's limit from changing with every call.
        let room =
            (limit + limit / 8).saturating_sub(others).next_multiple_of((limit / 64).max(1)).min(limit);
        let inherited = self.memory_blame.last().copied().unwrap_or_default();
        self.memory_blame.push(if child.limits.memory <= room { child.depth } else { inherited });
        let memory = child.limits.memory.min(room);
        self.move_to(engine, child);
        if engine.memory_limit() != memory {
            engine.set_memory(memory);
        }
    }

    fn ascend(tour: &mut Option<Box<Tour>>, engine: &mut Engine) {
        let Some(own) = tour else { return };
        let child = own.current.clone();
        let parent = child.parent.upgrade().expect("the parent of a sandbox that runs is waiting for it");
        engine.shrink();
        child.heap_bytes.store(engine.used_memory(), Ordering::Relaxed);
        own.memory_blame.pop();
        own.move_to(engine, parent);
        engine.weigh(&Outer::Child(child).into_value());
        tour.take_if(|tour| tour.current.depth == 0);
    }

    /// Charges for work in the current sandbox that its parent asked for.
    pub fn charge_parent(&mut self, engine: &mut Engine, fuel: u64) {
        engine.charge(fuel);
        let elapsed = self.book(engine);
        self.current.account.lock().used.fuel -= fuel;
        self.set_budgets(engine, elapsed);
    }

    fn move_to(&mut self, engine: &mut Engine, next: Arc<Member>) {
        let elapsed = self.book(engine);
        engine.free_spare();
        next.visit(engine);
        self.current = next;
        self.set_budgets(engine, elapsed);
    }

    /// Books what has been used since the mark, and gives the time since the run started.
    fn book(&mut self, engine: &mut Engine) -> Duration {
        let (reading, (time, elapsed)) = (engine.reading(), engine.times());
        let now = Used { fuel: reading.fuel, time, output: reading.output, actions: gate_of(engine).actions };
        for member in self.current.line().filter(|member| member.depth > 0) {
            let used = &mut member.account.lock().used;
            used.fuel += now.fuel - self.mark.fuel;
            used.time += now.time.saturating_sub(self.mark.time);
            used.output += now.output - self.mark.output;
            used.actions += now.actions - self.mark.actions;
        }
        self.mark = now;
        elapsed
    }

    fn set_budgets(&mut self, engine: &mut Engine, elapsed: Duration) {
        let Budgets { mut fuel, mut time, mut wall, output, source } = self.budgets;
        let (mut output, mut source, mut actions) = (Some(output), Some(source), self.actions);
        let (now, blame) = (self.mark, &mut self.blame);
        *blame = Blame::default();
        for member in Vec::from_iter(self.current.line()).iter().rev().skip(1) {
            let (own, depth, mut account) = (member.limits, member.depth, member.account.lock());
            let (used, started) = (account.used, *account.started.get_or_insert(elapsed));
            tighten(
                &mut fuel,
                own.fuel.map(|own| own.saturating_add(now.fuel - used.fuel)),
                &mut blame.fuel,
                depth,
            );
            let before = now.time.saturating_sub(used.time);
            tighten(&mut time, own.time.map(|own| own.saturating_add(before)), &mut blame.time, depth);
            tighten(&mut wall, own.wall.map(|own| own.saturating_add(started)), &mut blame.wall, depth);
            tighten(
                &mut output,
                Some(own.output.saturating_add(now.output - used.output)),
                &mut blame.output,
                depth,
            );
            tighten(&mut source, Some(own.source), &mut blame.source, depth);
            let before = now.actions - used.actions;
            tighten(
                &mut actions,
                own.actions.map(|own| own.saturating_add(before)),
                &mut blame.actions,
                depth,
            );
        }
        let (output, source) = (output.unwrap_or_default(), source.unwrap_or_default());
        engine.set_budgets(Budgets { fuel, time, wall, output, source });
        if self.current.depth > 0 {
            gate_of(engine).recipe.limits.actions = actions;
        }
    }

    /// The depth of the outermost sandbox that a stop ends.
    fn victim(&self, stop: Stop, reason: Option<&Error>) -> usize {
        match (stop, reason.map(|reason| (reason.code(), reason.budget()))) {
            (Stop::Exceeded(Budget::Fuel), _) => self.blame.fuel,
            (Stop::Exceeded(Budget::Time), _) => self.blame.time,
            (Stop::Exceeded(Budget::Wall), _) => self.blame.wall,
            (Stop::Exceeded(Budget::Output), _) => self.blame.output,
            (Stop::Exceeded(Budget::Source), _) => self.blame.source,
            (Stop::Exceeded(Budget::Memory), _) => self.memory_blame.last().copied().unwrap_or_default(),
            (Stop::Host, Some((_, Some(crate::Budget::Actions)))) => self.blame.actions,
            (Stop::Exit(_), _) | (Stop::Host, Some((ErrorCode::Terminated, _))) => self.current.depth,
            _ => 0,
        }
    }

    /// Takes a stop up to the sandbox whose limit it was. If that is a child, it goes on to that one's parent, which
    /// can catch it, and returns true. Otherwise the root has yet to be stopped.
    pub fn contain(tour: &mut Option<Box<Tour>>, engine: &mut Engine, stop: Stop) -> bool {
        let mut reason = gate_of(engine).stop.take();
        let victim = tour.as_ref().map_or(0, |tour| tour.victim(stop, reason.as_ref()));
        while let Some(member) = tour.as_ref().map(|tour| tour.current.clone()) {
            let error = match stop {
                _ if member.depth > victim => {
                    Some(Error::new(ErrorCode::Cancelled, "the sandbox above it was stopped"))
                }
                Stop::Exit(0) => None,
                Stop::Host => reason.take().map(|reason| match (reason.budget(), member.limits.actions) {
                    (Some(budget), Some(most)) => {
                        Error::exceeded(budget, format!("exceeded the actions budget of {most}"))
                    }
                    _ => reason,
                }),
                _ => Some(stop_error(stop, gate_of(engine))),
            };
            member.halt(engine, error);
            Tour::ascend(tour, engine);
            if member.depth == victim {
                return true;
            }
        }
        gate_of(engine).stop = reason;
        false
    }
}
