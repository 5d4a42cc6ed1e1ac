//! The stackless machine that runs Lua on one heap.
//!
//! What must stay true:
//!
//! - Every call, of a Lua function, a metamethod or a library function, is a frame on the machine's own stacks.
//!   Rust never recurses on a script's behalf, so the machine can stop between any two steps.
//! - Between steps, every value that matters is on those stacks or among the roots. Only then is the heap
//!   collected.
//! - A step does a bounded amount of work and charges for it. One that needs something large done first (memory,
//!   a table rebuilt) asks for a chore before any side effect, and is run again afterwards.

mod arguments;
mod brief;
mod calls;
mod chores;
mod comparison;
mod concat;
mod conversion;
mod coroutines;
mod driver;
mod errors;
mod finalizers;
mod gateway;
mod handles;
mod indexing;
mod interpreter;
mod intrinsics;
mod levels;
mod linker;
mod loops;
mod native;
mod operators;
mod proxies;
mod registry;
mod resting;
mod roots;
mod shortcut;
mod side_table;
mod simple;
mod stack;
mod stress;
mod text;
mod thread;
mod unwinding;
mod views;

use chores::Chore;
pub use conversion::{number_of, plain_text};
pub use coroutines::Delivery;
pub use driver::Progress;
pub use errors::excerpt;
use gateway::Orders;
pub use gateway::{Answer, Engine, Gatekeeper, Gateway, InPlace, Reply, Taker};
use handles::Handles;
pub use intrinsics::{INTRINSICS, Intrinsic};
pub use levels::{Callee, Level, Trace};
pub use linker::{Linker, Loaded};
pub use native::{Done, Fault, Native, Outcome, Task};
pub use operators::{event, remainder_cost};
use proxies::Proxies;
pub(crate) use shortcut::shortcut;
pub use shortcut::{MOST_RESULTS, Output, Results, Shortcut, integer_or};
use side_table::SideTable;
pub use simple::{FEW, Plain, copying_cost, is_simple, plain};
use stress::Stress;
pub use text::Text;
pub use thread::Status;
use thread::{Then, Thread};
use views::Reads;

use crate::data;
use crate::heap::{Closure, Heap, Table, Value};
use crate::meter::{Meter, Stop};

/// One sandbox's heap, stacks and meter. The meter stays first, so that the interpreter needs no machine register
/// for its address.
#[repr(C)]
pub struct Machine {
    pub meter: Meter,
    pub heap: Heap,
    /// The string that the running library function is building.
    pub text: Text,
    pub host: Box<dyn Gatekeeper>,
    pub gateway: &'static Gateway,
    /// An empty list, kept so that an access of the host's values need not allocate one.
    pub crossing: Vec<data::Value>,
    /// What the host has replied to the access that waits.
    pub reply: Option<(Reply, Vec<data::Value>, data::Origin)>,
    /// Whether the host has rules on what enters.
    pub is_screening: bool,
    /// Whether `warn` writes anything.
    pub warns: bool,
    pub globals: Table,
    /// Values that the library keeps to itself.
    pub registry: Table,
    pub string_metatable: Table,
    /// An empty table with the strings' metatable, so that their methods are found as a table's are.
    string_stand_in: Table,

    /// The running coroutine, taken out of its place in `threads`.
    thread: Thread,
    current: u32,
    threads: SideTable<Box<Thread>>,
    /// Stacks that parked coroutines have handed in.
    spare_stacks: Vec<Vec<Value>>,
    programs: SideTable<Loaded>,
    natives: &'static [Native],
    handles: Handles,
    proxies: Proxies,
    reads: Reads,
    orders: Orders,

    /// Where the running frame's values start.
    base: usize,
    /// The running Lua function, while the interpreter runs.
    closure: Closure,
    /// How many arguments the running library function got.
    arguments: usize,
    /// The call that the running library function is suspending for.
    callout: Option<(usize, Then)>,
    /// The task that it goes on as.
    successor: Option<Box<dyn Task>>,
    /// The tasks and texts of a run that was stopped. One may be large, and dropping that would make the stop late.
    remains: Vec<Box<dyn Send + Sync>>,
    /// The result of the call that it waited for.
    answer: Option<Value>,
    /// The value being raised.
    error: Value,
    skips_handler: bool,
    stop: Stop,
    /// Where the run failed, or where it was when the collection in progress began.
    trace: Trace,
    chore: Option<Chore>,
    /// The bytes of this call's output that count as memory.
    kept_output: usize,
    /// The bytes of open files' buffers that do.
    file_buffers: usize,
    finalizers_due: bool,
    is_finalizing: bool,
    /// The stacks still hold what an earlier call left there.
    must_reset: bool,
    /// The next root task needs its frame.
    must_enter: bool,
    /// A brief call has left the root task's frame standing, for the next.
    has_idle_root: bool,
    /// Nothing has had the use of it or of its host since it was found fit for a brief call.
    pub is_poised: bool,
    /// The innermost root task has returned.
    has_returned: bool,
    /// How many steps have called back into the machine and not ended.
    open_steps: u8,
    /// The run was stopped inside one of them.
    is_halted: bool,
    /// The last run was stopped, and its finalizers have not all been forgotten.
    was_stopped: bool,
    /// `trace` tells where an error was raised that reached the host.
    has_failed: bool,
    stress: Option<Stress>,
    folded: Option<Box<resting::Folded>>,
}

impl Machine {
    /// A machine with empty globals. `natives` starts with [`INTRINSICS`].
    pub fn new(
        memory: usize,
        stress: Option<u64>,
        natives: &'static [Native],
        host: Box<dyn Gatekeeper>,
        gateway: &'static Gateway,
    ) -> Machine {
        let mut heap = Heap::new(memory);
        let mut threads = SideTable::default();
        let current = threads.insert(Box::default());
        let thread = Thread::new(heap.coroutine(current), Status::Running);
        heap.hold(thread.bytes());
        let (string_metatable, string_stand_in) = (heap.table(0, 0), heap.table(0, 0));
        heap.set_metatable(string_stand_in, Some(string_metatable));
        Machine {
            meter: Meter::new(stress.is_some()),
            text: Text::default(),
            host,
            gateway,
            crossing: Vec::new(),
            reply: None,
            is_screening: false,
            warns: false,
            globals: heap.table(0, 64),
            registry: heap.table(0, 8),
            string_metatable,
            string_stand_in,
            heap,
            thread,
            current,
            threads,
            spare_stacks: Vec::new(),
            programs: SideTable::default(),
            natives,
            handles: Handles::default(),
            proxies: Proxies::default(),
            reads: Reads::default(),
            orders: Orders::default(),
            base: 0,
            closure: Closure::from_word(0),
            arguments: 0,
            callout: None,
            successor: None,
            remains: Vec::new(),
            answer: None,
            error: Value::NIL,
            skips_handler: false,
            stop: Stop::Cancelled,
            trace: Trace::default(),
            chore: None,
            kept_output: 0,
            file_buffers: 0,
            finalizers_due: false,
            is_finalizing: false,
            must_reset: false,
            must_enter: false,
            has_idle_root: false,
            is_poised: false,
            has_returned: false,
            open_steps: 0,
            is_halted: false,
            was_stopped: false,
            has_failed: false,
            stress: stress.map(Stress::new),
            folded: None,
        }
    }

    /// A copy of a machine that is [at rest](Machine::come_to_rest), for another host.
    pub fn fork(&self, seed: u64, host: Box<dyn Gatekeeper>) -> Machine {
        Machine {
            meter: Meter::new(self.stress.is_some()),
            heap: self.heap.fork(seed),
            text: Text::default(),
            host,
            crossing: Vec::new(),
            reply: None,
            thread: self.thread.clone(),
            threads: self.threads.clone(),
            spare_stacks: self.spare_stacks.clone(),
            programs: self.programs.clone(),
            handles: self.handles.clone(),
            proxies: self.proxies.fork(),
            reads: self.reads.clone(),
            orders: Orders::default(),
            successor: None,
            remains: Vec::new(),
            trace: Trace::default(),
            chore: None,
            stress: self.stress.clone(),
            folded: None,
            ..*self
        }
    }
}
