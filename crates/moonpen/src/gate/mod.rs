//! The one way between a sandbox and everything outside it.
//!
//! What must stay true:
//!
//! - Every call out of a script passes in one order: capability, budgets, lease, arguments out, the host's code,
//!   results in under the rules, audit record. A few plain arguments are copied sooner, for speed, but no code of
//!   the host's sees them before the checks.
//! - Grants live here, outside the heap, and are looked at on every call. Holding a function proves nothing.
//! - A script learns nothing of a failure of the host's but what the host chose to say.

mod access;
mod accessor;
mod arrangement;
mod async_context;
mod builtins;
mod capability;
mod class;
mod context;
mod driver;
mod environment;
mod family;
mod function;
mod identity;
mod leasing;
mod object;
mod outer;
mod recipe;
mod registry;
mod rules;
mod screen;
mod shared_table;
mod signature;
mod states;
mod system;
mod traversal;
mod views;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use arrangement::Changes;
pub(crate) use arrangement::arrange;
#[cfg(feature = "plugins")]
pub(crate) use async_context::Results;
pub(crate) use async_context::listed;
pub use async_context::{AsyncContext, Deferred, PendingCall};
use async_context::{Pending, Work};
use capability::Key;
pub use capability::{Capability, Grants, Risk};
pub(crate) use capability::{Grant, split};
pub use class::{Class, Operator};
pub use context::Context;
pub(crate) use driver::{Driven, Run};
pub use environment::Descriptor;
use family::Family;
pub use function::{HostFunction, HostResult};
pub(crate) use leasing::Leases;
use moonpen_compiler::Program;
use moonpen_vm::{Budgets, Engine, Host, HostValue, Lookup, Stream, Target, Value};
pub use object::{Cloned, Object};
pub(crate) use recipe::{Recipe, engine_for, install, renew};
pub use registry::{Registry, RegistryBuilder};
pub(crate) use rules::{Inquiry, Subject};
pub use rules::{Matcher, Rule, RuleId, Type};
pub use shared_table::SharedTable;
pub use signature::{ClassSignature, Parameter, Property, Signature};
use states::States;
use sync_wrapper::SyncWrapper;
use system::OpenFiles;
pub(crate) use system::STDIN;

use crate::audit::{Event, Place, Recorder};
use crate::code::{Budget, ErrorCode};
use crate::error::{Cause, Error};
use crate::inert::Brief;

pub(crate) type Sink = SyncWrapper<Box<dyn FnMut(Stream, &[u8]) -> io::Result<()> + Send>>;

/// The chunk and the line that a script is at.
pub(crate) type Line = Option<(Program, u32)>;

/// What a call out of a script needs.
#[derive(Clone, Copy)]
pub(crate) struct Needs<'a> {
    pub function: &'a str,
    pub capability: Option<&'a str>,
    pub scope: Option<&'a str>,
    pub actions: u64,
    pub lease: Option<&'a str>,
}

impl<'a> Needs<'a> {
    /// Those of a function that needs no capability or lease, and costs no action.
    #[inline]
    pub fn nothing(function: &'a str) -> Needs<'a> {
        Needs { function, capability: None, scope: None, actions: 0, lease: None }
    }
}

#[derive(Default)]
pub(crate) struct Gate {
    pub recipe: Recipe,
    pub seed: u64,
    pub grants: Vec<Arc<Grant>>,
    pub states: States,
    pub files: OpenFiles,
    pub leases: Option<SyncWrapper<Box<dyn Leases>>>,
    pub audit: Recorder,
    /// Where output goes, unless it is captured.
    pub sink: Option<Sink>,
    pub captured: Vec<u8>,
    /// Why the sink failed. The call is then cancelled, as the engine has no other way to hear of it.
    pub sink_error: Option<io::Error>,
    pub cancelled: Option<Arc<AtomicBool>>,
    /// What the call has used.
    pub calls: u64,
    pub actions: u64,
    /// Why the gate has stopped the run.
    pub stop: Option<Error>,
    /// Why no code may run until the sandbox is revived.
    pub termination: Option<String>,
    /// The last failure that a script was not told the cause of, and what it was told.
    pub hidden: Option<Box<(String, Cause)>>,
    /// What the access that is being answered has to wait for.
    later: Option<Box<Work>>,
    /// The call that waits for the host's own answer.
    pub pending: Option<Box<Pending>>,
    changes: Option<Box<Changes>>,
    family: Option<Box<Family>>,
}

#[inline(always)]
pub(crate) fn gate_of<'a>(engine: &'a mut Engine) -> &'a mut Gate {
    engine.host().expect("every engine is made with a gate")
}

impl Gate {
    pub fn new(recipe: Recipe, grants: Vec<Arc<Grant>>, audit: Recorder) -> Gate {
        Gate { recipe, grants, audit, ..Gate::default() }
    }

    /// Adds `CAPABILITY[=SCOPE]` to what it holds.
    pub fn grant(&mut self, grant: &str) -> Result<Arc<Grant>, Error> {
        // This comes first, since granting may make a file.
        self.check_manifest(grant)?;
        self.hold(self.recipe.registry.grant(grant, self.recipe.is_developer)?)
    }

    pub fn hold(&mut self, grant: Arc<Grant>) -> Result<Arc<Grant>, Error> {
        self.check_manifest(&grant)?;
        self.prepare_for(&grant)?;
        self.grants.retain(|grant| grant.is_live());
        self.grants.push(grant.clone());
        Ok(grant)
    }

    fn check_manifest(&self, grant: &(impl ToString + ?Sized)) -> Result<(), Error> {
        self.recipe.provenance.as_ref().map_or(Ok(()), |provenance| provenance.admit(&grant.to_string()))
    }

    /// Forgets the last call, and gives the budgets of the next.
    #[inline(always)]
    pub fn begin_call(&mut self, target: &Target) -> Budgets {
        (self.calls, self.actions, self.stop) = (0, 0, None);
        if self.hidden.is_some() {
            self.hidden = None;
        }
        if self.captured.len() > self.recipe.limits.output {
            self.captured = Vec::new();
        }
        self.audit.start(target);
        self.recipe.limits.budgets()
    }

    /// Whether a call that asks it for nothing leaves it with nothing to do, before or after.
    #[inline(always)]
    pub fn is_quiet(&self) -> bool {
        self.termination.is_none() && self.changes.is_none() && !self.audit.is_on() && self.files.is_idle()
    }

    pub fn live_grants(&self) -> impl Iterator<Item = &Arc<Grant>> {
        self.grants.iter().filter(|grant| grant.is_live())
    }

    #[inline(never)]
    pub fn holds(&self, capability: &str, scope: Option<&str>) -> bool {
        self.grants.iter().any(|grant| grant.covers(capability, scope))
    }

    /// The checks that come before any argument leaves. The caller records a refusal, as it knows the line. Only a
    /// refusal has all the needs written out. A `key` stands for their capability, in any scope.
    #[inline(always)]
    fn check<'a>(&mut self, key: Option<Key>, needs: impl Fn() -> Needs<'a>) -> Result<(), Error> {
        self.calls += 1;
        self.check_grant(key, &needs)?;
        let needs = needs();
        if !self.spend(needs.actions) {
            return Err(out_of_actions(self.recipe.limits.actions.unwrap_or(u64::MAX)));
        }
        match (needs.lease, &mut self.leases) {
            (Some(resource), Some(leases)) => leases.get_mut().acquire(resource),
            _ => Ok(()),
        }
    }

    /// The capability that is needed and not granted.
    #[inline(always)]
    fn missing<'a>(&self, key: Option<Key>, needs: impl Fn() -> Needs<'a>) -> Option<&'a str> {
        if key.is_some_and(|key| self.grants.iter().any(|grant| grant.has_key(key))) {
            return None;
        }
        needs().capability.filter(|capability| !self.holds(capability, needs().scope))
    }

    /// Counts actions, unless they would exceed the budget.
    #[inline(always)]
    fn spend(&mut self, actions: u64) -> bool {
        let total = self.actions.saturating_add(actions);
        let fits = self.recipe.limits.actions.is_none_or(|most| total <= most);
        if fits {
            self.actions = total;
        }
        fits
    }

    #[inline(always)]
    fn check_grant<'a>(&self, key: Option<Key>, needs: impl Fn() -> Needs<'a>) -> Result<(), Error> {
        self.missing(key, &needs).map_or(Ok(()), |capability| Err(not_granted(needs(), capability)))
    }

    /// Checks and records a call of a library function that reaches outside.
    pub fn admit(&mut self, line: &Line, needs: Needs, arguments: &[Value]) -> Result<(), Error> {
        let Needs { function, capability, scope, .. } = needs;
        self.check(None, || needs).inspect_err(|error| self.refuse(line, needs, error))?;
        if self.is_recording() {
            self.record(line, Event::Call { function, capability, scope, parameters: &[], arguments });
        }
        Ok(())
    }

    /// Records a refusal.
    #[cold]
    pub fn refuse(&mut self, line: &Line, Needs { function, capability, scope, .. }: Needs, error: &Error) {
        self.record(line, Event::Denial { function, capability, scope, error });
    }

    /// Whether more than denials is recorded, for the host or for a parent sandbox.
    #[inline]
    pub fn is_recording(&self) -> bool {
        self.audit.is_on() || self.family.as_ref().is_some_and(|family| family.activity.is_some())
    }

    pub fn record(&mut self, line: &Line, event: Event) {
        let place = line.as_ref().map(|(program, line)| Place { chunk: program.name(), line: *line });
        self.audit.record(place, event);
        if let Some(activity) = self.family.as_mut().and_then(|family| family.activity.as_mut()) {
            activity.record(place, event);
        }
    }
}

#[cold]
fn out_of_actions(most: u64) -> Error {
    Error::over_limit(Budget::Actions, format!("exceeded the actions budget of {most}"))
}

#[cold]
fn not_granted(Needs { function, scope, .. }: Needs, capability: &str) -> Error {
    let scope = scope.map(|scope| format!(" for '{}'", Brief(scope))).unwrap_or_default();
    let message = format!("{function} needs the capability '{capability}'{scope}, which is not granted");
    let form = builtins::form_of(capability);
    let help = format!("only the host can grant it (`--allow {form}`, or `Builder::grant` in the library)");
    Error::new(ErrorCode::CapabilityDenied, message).with_help(|| Some(help))
}

impl Host for Gate {
    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        let Some(sink) = &mut self.sink else { return self.captured.extend_from_slice(bytes) };
        if self.sink_error.is_none()
            && let Err(error) = sink.get_mut()(stream, bytes)
        {
            self.sink_error = Some(error);
            self.cancelled.iter().for_each(|flag| flag.store(true, Ordering::Relaxed));
        }
    }

    fn keeps_output(&self) -> bool {
        self.sink.is_none()
    }

    fn now(&mut self) -> i64 {
        match self.recipe.fixed_time.unwrap_or_else(SystemTime::now).duration_since(UNIX_EPOCH) {
            Ok(since) => since.as_secs() as i64,
            Err(before) => -before.duration().as_secs_f64().ceil() as i64,
        }
    }

    fn is_clock_fixed(&self) -> bool {
        self.recipe.fixed_time.is_some()
    }

    fn module(&mut self, path: &[u8], most_bytes: usize) -> Lookup {
        self.recipe.modules().find(path, most_bytes)
    }

    fn function(&mut self, name: &str) -> HostValue {
        match Registry::default().function(name) {
            Some(Value::Host(function)) => function,
            _ => family::loader(),
        }
    }
}
