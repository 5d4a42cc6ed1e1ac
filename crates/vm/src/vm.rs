//! One sandbox's engine, as the `moonpen` crate drives it.

use std::any::Any;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::call::Call;
use crate::data::{Field, Handle, HostValue, Origin, Value};
use crate::ending::{Ending, Traceback};
use crate::host::Host;
use crate::library::{self, Export, Import, Library, NATIVES};
use crate::machine::{self, Engine, Gateway, Machine, Plain, Reply};
use crate::meter::{Budgets, Reading, Slice, Stop, Verdict};

/// Owns one sandbox's engine.
pub struct Vm(Box<Machine>);

/// How far a run got.
#[derive(Debug)]
pub enum Progress {
    /// The slice is over.
    Paused,
    /// The script waits for [`Engine::reply`]. Other calls can be run meanwhile.
    Waiting,
    /// The call has ended. If it was stopped, so have all that it was nested in.
    Ended(Ending, Traceback),
}

/// How far [`Vm::call_briefly`] got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brief {
    /// Nothing has been started.
    Unfit,
    /// [`Call::running`] is to take over.
    Running,
    /// The call has ended, without the host having been asked for anything.
    Returned,
    /// The call has ended, but has used the library or the host, and its slice has yet to be ended.
    ReturnedTimed,
}

impl Vm {
    /// An engine with its library installed, to be [forked](Vm::fork). `stress` is for testing it: it then collects,
    /// and verifies the heap, at each new safe point and after every so much fuel.
    pub fn new(
        library: &Library,
        memory: usize,
        stress: Option<u64>,
        host: Box<dyn Host>,
        gateway: &'static Gateway,
    ) -> Vm {
        let mut machine = Machine::new(memory, stress, &NATIVES, host, gateway);
        library.install(&mut machine);
        machine.heap.become_original();
        Vm(Box::new(machine))
    }

    /// A copy of an engine that is new or has [come to rest](Vm::come_to_rest), with its own seed for `math.random`.
    pub fn fork(&self, memory: usize, seed: u64, host: Box<dyn Host>) -> Vm {
        let mut machine = Box::new(self.0.fork(seed, host));
        if memory != machine.heap.limit() {
            machine.heap.set_limit(memory);
        }
        Vm(machine)
    }

    /// Drops any call and all garbage, however long that takes. It fails if what is left does not fit the limit.
    pub fn come_to_rest(&mut self) -> Result<(), Stop> {
        self.engine().0.come_to_rest()
    }

    /// Lends the engine out.
    #[inline]
    pub fn engine(&mut self) -> Engine<'_> {
        self.0.unfold();
        self.0.is_poised = false;
        Engine(&mut self.0)
    }

    /// Whether neither the engine nor the host has been lent out since [`Engine::poise`].
    #[inline]
    pub fn is_poised(&self) -> bool {
        self.0.is_poised
    }

    /// Starts a call and a short slice, and ends the call if it is brief: a little work on simple values.
    #[inline]
    pub fn call_briefly(&mut self, function: &Value, arguments: &[Value]) -> Brief {
        let vm = &mut *self.0;
        let is_ready = vm.is_poised && !vm.meter.cancelled.load(Ordering::Relaxed);
        let Some(function) = is_ready.then(|| vm.simple_callee(function, arguments)).flatten() else {
            return Brief::Unfit;
        };
        vm.meter.start_brief_call();
        if !(vm.run_briefly(function, arguments) && Export::admit_plain(vm, 2, true, true)) {
            vm.meter.start_clock();
            return Brief::Running;
        }
        vm.end_briefly();
        if vm.is_poised { Brief::Returned } else { Brief::ReturnedTimed }
    }

    /// What a brief call has just returned.
    #[inline]
    pub fn brief_results(&self) -> Plain<'_> {
        self.0.plain_from(2)
    }

    /// The fuel that the current or last call has used.
    #[inline]
    pub fn fuel(&self) -> u64 {
        self.0.meter.fuel()
    }

    /// The bytes in use, garbage included.
    #[inline]
    pub fn used_memory(&mut self) -> usize {
        self.0.unfold();
        self.0.heap.used()
    }

    /// The most bytes that have been in use, garbage included.
    #[inline]
    pub fn peak_memory(&self) -> usize {
        self.0.heap.peak()
    }

    /// Gives back most of a small engine's memory, if no call is running, until it is next lent out.
    pub fn fold(&mut self) {
        self.0.fold();
    }

    /// The host, if it is of that type.
    pub fn host<H: Host>(&self) -> Option<&H> {
        (&*self.0.host as &dyn Any).downcast_ref()
    }

    /// The same, to be changed.
    #[inline]
    pub fn host_mut<H: Host>(&mut self) -> Option<&mut H> {
        self.0.is_poised = false;
        (&mut *self.0.host as &mut dyn Any).downcast_mut()
    }

    /// The flag that stops any call while it is set.
    pub fn cancel_flag(&self) -> &Arc<AtomicBool> {
        &self.0.meter.cancelled
    }
}

/// Running calls.
impl Engine<'_> {
    /// The same engine, for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> Engine<'_> {
        Engine(self.0)
    }

    /// The host, if it is of that type.
    #[inline]
    pub fn host<H: Host>(&mut self) -> Option<&mut H> {
        (&mut *self.0.host as &mut dyn Any).downcast_mut()
    }

    /// Abandons any call that has not ended.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Whether there is room for a call on top of the one that waits.
    pub fn can_nest(&self) -> bool {
        self.0.can_nest()
    }

    /// Runs the innermost call: the first since [`Engine::clear`], or one on top of a script that waits for the host.
    pub fn run(&mut self, call: &mut Call) -> Progress {
        if !mem::replace(&mut call.is_entered, true) {
            self.0.enter_root();
        }
        match self.0.run(call) {
            machine::Progress::Finished => {
                let ending = call.ending.take().expect("the root task returns with an ending");
                Progress::Ended(ending, Traceback::new(&call.trace))
            }
            other => self.interrupted(other),
        }
    }

    /// Makes it ready for [`Vm::call_briefly`] under these budgets, if it can be.
    #[inline]
    pub fn poise(&mut self, budgets: Budgets) -> bool {
        self.0.poise(budgets)
    }

    /// Does what is due before the next step, such as a collection. `None` means that all of it is done.
    pub fn settle(&mut self) -> Option<Progress> {
        self.0.settle().map(|progress| self.interrupted(progress))
    }

    fn interrupted(&mut self, progress: machine::Progress) -> Progress {
        match progress {
            machine::Progress::Stopped(stop) => Progress::Ended(Ending::Stopped(stop), self.traceback()),
            machine::Progress::Waiting => Progress::Waiting,
            _ => Progress::Paused,
        }
    }

    fn traceback(&mut self) -> Traceback {
        // The trace is for the outermost call, which has yet to hear of the stop.
        if self.0.is_halted() { Traceback::default() } else { Traceback::new(&self.0.take_trace()) }
    }

    /// Answers the access that waits.
    pub fn reply(&mut self, reply: Reply, values: Vec<Value>, origin: Origin) {
        self.0.reply = Some((reply, values, origin));
    }

    /// Ends every call, and tells where the script was.
    pub fn stop(&mut self, stop: Stop) -> Traceback {
        self.0.stop_run(stop);
        self.traceback()
    }

    /// Runs calls while the host is answering for `callee`. They cannot pause.
    pub fn within_answer<T>(&mut self, callee: &HostValue, work: impl FnOnce(&mut Engine) -> T) -> T {
        self.0.within_step(callee, |machine| work(&mut Engine(machine)))
    }

    /// While the host is answering: ends the run as soon as it has, whatever it replies.
    pub fn halt(&mut self, stop: Stop) {
        self.0.halt_step(stop);
    }

    /// The stop that will end the run as soon as the host has answered.
    #[inline]
    pub fn halted(&self) -> Option<Stop> {
        self.0.is_halted().then(|| self.0.last_stop())
    }

    /// Trades places with another engine, all but the meter, so that one set of budgets follows the run.
    pub fn trade_places(&mut self, other: &mut Vm) {
        self.0.forget_reads();
        mem::swap(self.0, other.engine().0);
        mem::swap(&mut self.0.meter, &mut other.0.meter);
        self.0.update_surcharge();
    }

    /// Takes another engine's heap in place of its own, and keeps its host and its meter.
    pub fn take_heap_of(&mut self, mut other: Vm) {
        self.trade_places(&mut other);
        mem::swap(&mut self.0.host, &mut other.0.host);
    }

    /// While the host is admitting an access: its argument at this position, from 1, if that is a string.
    #[inline]
    pub fn string_argument(&self, position: usize) -> Option<&[u8]> {
        Some(self.0.argument(position).as_string()?.bytes(&self.0.heap))
    }

    /// While the host answers in place: the arguments, until it gives a result.
    #[inline(always)]
    pub fn plain_arguments(&self) -> Plain<'_> {
        self.0.plain_from(1)
    }

    /// While the host answers in place: gives the script a result, if that is simple. `given` came before it.
    #[inline(always)]
    pub fn give(&mut self, result: &Value, given: usize) -> bool {
        !self.0.is_halted() && Import::one_of_few(self.0, result, given, Origin::default())
    }

    /// The chunk and the line of the innermost Lua function.
    pub fn place(&self) -> Option<(moonpen_compiler::Program, u32)> {
        self.0.line()
    }
}

/// The meter.
impl Engine<'_> {
    /// Starts the budgets of a new call.
    pub fn start_call(&mut self, budgets: Budgets) {
        self.0.meter.start_call(budgets);
    }

    /// The budgets of the running call.
    pub fn budgets(&self) -> Budgets {
        self.0.meter.budgets
    }

    /// Changes the budgets of the running call.
    pub fn set_budgets(&mut self, budgets: Budgets) {
        self.0.meter.set_budgets(budgets);
    }

    /// Starts the clock of running time, and tells whether the call must stop already.
    pub fn start_slice(&mut self, slice: Slice) -> Option<Stop> {
        self.0.meter.start_slice(slice)
    }

    /// Has the slice that is running last as long as the call.
    pub fn lift_slice(&mut self) {
        self.0.meter.lift_slice();
    }

    /// Stops the clock of running time.
    pub fn end_slice(&mut self) {
        self.0.meter.end_slice();
    }

    /// Charges for the host's work.
    #[inline]
    pub fn charge(&mut self, fuel: u64) {
        self.0.meter.charge_any(fuel);
    }

    /// Brings the next look at the clock closer, for work that uses no fuel.
    pub fn hurry(&mut self, work: usize) {
        self.0.meter.look_sooner(work as i64);
    }

    /// The same for work of the host's, which may have taken any time.
    #[inline]
    pub fn mind_the_host(&mut self) {
        self.0.meter.mind_the_host();
    }

    /// Why the call must stop now, if it must.
    pub fn must_stop(&self) -> Option<Stop> {
        self.0.meter.stop()
    }

    /// Whether the slice is over or the call must stop, for work between runs. It is cheap while little was charged.
    pub fn wants_break(&mut self) -> bool {
        self.0.meter.is_spent() && !matches!(self.0.meter.check(), Verdict::Continue)
    }

    /// When the call will run out of time, if it goes on without a pause.
    pub fn deadline(&self) -> Option<Instant> {
        self.0.meter.deadline()
    }

    /// When the call will run out of time, however long it waits.
    pub fn wall_deadline(&self) -> Option<Instant> {
        self.0.meter.wall_deadline()
    }

    /// What the current or last call has used, as of the last slice's end.
    #[inline]
    pub fn reading(&self) -> Reading {
        self.0.meter.reading()
    }

    /// The running time and the elapsed time of the call, during a slice.
    pub fn times(&self) -> (Duration, Duration) {
        (self.0.meter.running_time(), self.0.meter.elapsed())
    }
}

/// The heap.
impl Engine<'_> {
    /// Collects for one slice of the host's idle time, and returns whether nothing is left to do.
    pub fn collect_idly(&mut self, slice: Slice) -> bool {
        self.0.collect_idly(slice)
    }

    /// Has the heap collected before the next step.
    pub fn demand_collection(&mut self) {
        self.0.heap.demand_collection();
    }

    /// For tests: makes the allocation with this number, from 1, exceed the memory limit. Returns what was left of the
    /// last such number.
    pub fn fail_allocation(&mut self, number: u32) -> u32 {
        self.0.heap.fail_allocation(number)
    }

    /// Gives back the memory that only speeds up the next collection.
    pub fn free_spare(&mut self) {
        if !self.0.is_collecting() {
            self.0.heap.free_spare();
        }
    }

    /// Gives back the room that it has beyond what is in use, where that is much, so that this is all that it takes.
    pub fn shrink(&mut self) {
        if !self.0.is_collecting() {
            self.0.heap.shrink();
            self.0.text.tail().shrink_to(1024);
        }
    }

    /// The bytes in use, garbage included.
    pub fn used_memory(&self) -> usize {
        self.0.heap.used()
    }

    /// The bytes that were in use after the last collection.
    pub fn live_memory(&self) -> usize {
        self.0.heap.live()
    }

    /// The most bytes of live data.
    pub fn memory_limit(&self) -> usize {
        self.0.heap.limit()
    }

    /// Lends out the count of the bytes that the host keeps for the sandbox elsewhere. The host may lower it at any time.
    pub fn with_ledger<T>(&mut self, work: impl FnOnce(&Arc<AtomicUsize>) -> T) -> T {
        self.0.with_ledger(work)
    }

    /// Changes the memory limit, before the next step.
    pub fn set_memory(&mut self, limit: usize) {
        self.0.order(Box::new(move |machine| machine.heap.set_limit(limit)));
    }

    /// Counts a host's value as what it weighs now.
    pub fn weigh(&mut self, value: &HostValue) {
        self.0.weigh(value);
    }

    /// The value with this id, if the heap has a proxy of it.
    pub fn proxied(&self, id: u64) -> Option<&HostValue> {
        self.0.proxied_with(id)
    }

    /// Whether a handle is good in this sandbox.
    pub fn owns(&mut self, handle: &Handle) -> bool {
        handle.key().is_none() || self.0.referent(handle).is_some()
    }

    /// The handle that a script's own use of a starting table gives.
    pub fn pin(&mut self, table: &Handle) -> Option<Handle> {
        let table = self.0.referent(table)?;
        Some(self.0.handle_on(table, None))
    }
}

/// Reading a table without running anything. Each gives `None` if that would take a metamethod or move much.
impl Engine<'_> {
    /// `table[field]`
    #[inline]
    pub fn glance(&mut self, table: &Handle, field: Field) -> Option<Value> {
        library::glance(self.0, table, field)
    }

    /// Hands over the items from an index on, while they are numbers and are wanted.
    #[inline]
    pub fn glance_numbers(&mut self, table: &Handle, first: i64, take: impl FnMut(&Value) -> bool) {
        library::glance_numbers(self.0, table, first, take);
    }

    /// `#table`
    pub fn glance_length(&mut self, table: &Handle) -> Option<i64> {
        library::glance_length(self.0, table)
    }

    /// `next(table, key)`
    pub fn glance_next(&mut self, table: &Handle, key: &Value) -> Option<[Value; 2]> {
        library::glance_next(self.0, table, key)
    }

    /// A table's metatable and that one's `__index` table, then the same of the latter, and so on.
    pub fn glance_classes(&mut self, table: &Handle, most: usize) -> Vec<[Handle; 2]> {
        library::glance_classes(self.0, table, most)
    }
}

/// What enters.
impl Engine<'_> {
    /// Sets whether the host is asked about every value of its own that enters. Call it whenever the answers change.
    pub fn set_screening(&mut self, is_screening: bool) {
        self.0.is_screening = is_screening;
        self.0.forget_reads();
    }

    /// Before the next step, takes a field out of a starting table, unless it is no longer the `expected` one. Reads
    /// of it then go to `keeper`, and so do writes if it `takes_writes`.
    pub fn withdraw(
        &mut self,
        owner: &str,
        name: &str,
        expected: Option<Value>,
        keeper: HostValue,
        takes_writes: bool,
    ) {
        let (owner, name) = (owner.to_owned(), name.to_owned());
        self.0.order(Box::new(move |machine| {
            library::withdraw(machine, (&owner, &name), expected.as_ref(), &keeper, takes_writes);
        }));
    }

    /// Before the next step, puts a withdrawn field back, or a new one in place of whatever is there.
    pub fn offer(&mut self, owner: &str, name: &str, value: Value, is_new: bool) {
        let (owner, name) = (owner.to_owned(), name.to_owned());
        self.0.order(Box::new(move |machine| _ = library::offer(machine, (&owner, &name), &value, is_new)));
    }
}
