//! A sandbox, and who may use it when.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use moonpen::{Call, Canceller, Error, ErrorCode, Grants, Limits, Redactor, Repair, RuleId, Source, Value};
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::types::{PyInt, PyMapping, PyTuple};
use smallvec::SmallVec;

use crate::bundle::Bundle;
use crate::driver::{Engine, Order, busy, perform};
use crate::errors::{Refusal, exception, invalid, raised};
use crate::handles::{Function, Lender};
use crate::inward::Inward;
use crate::keeper::Keeper;
use crate::locked;
use crate::program::{Program, UNNAMED, text_of};
use crate::rules::Described;
use crate::tool::Link;

/// Source up to this size compiles in well under a millisecond.
const SHORT_SOURCE: usize = 4096;

pub type Arguments = SmallVec<Value, 4>;

/// A Lua state that reaches only what it was given, and never outlasts its limits.
///
/// Globals last from call to call. It runs one call at a time, on any thread.
#[pyclass(frozen, mapping, weakref, module = "moonpen")]
pub struct Sandbox {
    /// It is locked while Lua runs, and `None` once the sandbox is closed. The other fields can be used at any time.
    engine: Mutex<Option<Engine>>,
    pub keeper: Py<Keeper>,
    pub lender: Lender,
    pub canceller: Canceller,
    pub grants: Grants,
    limits: Mutex<Limits>,
    /// The memory limit again, since every call needs it.
    memory: AtomicUsize,
    /// The message of a `terminate` that came in the middle of a call.
    termination: Mutex<Option<String>>,
    is_doomed: AtomicBool,
}

pub struct Locked<'a>(MutexGuard<'a, Option<Engine>>);

impl Deref for Locked<'_> {
    type Target = Engine;

    #[inline]
    fn deref(&self) -> &Engine {
        self.0.as_ref().expect("it was open when it was locked")
    }
}

impl DerefMut for Locked<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Engine {
        self.0.as_mut().expect("it was open when it was locked")
    }
}

impl Locked<'_> {
    /// Closes the sandbox.
    pub fn take(mut self) -> moonpen::Sandbox {
        self.0.take().expect("it was open when it was locked").core
    }
}

#[inline]
fn open(guard: MutexGuard<Option<Engine>>) -> PyResult<Locked> {
    match *guard {
        Some(_) => Ok(Locked(guard)),
        None => {
            Err(raised(Error::new(ErrorCode::Terminated, "the sandbox has been closed, or made a template")))
        }
    }
}

impl Sandbox {
    pub fn around<'py>(
        py: Python<'py>,
        core: moonpen::Sandbox,
        parent: Option<Py<Keeper>>,
        rules: &[Described],
        globals: Option<&Bound<PyMapping>>,
    ) -> PyResult<Bound<'py, Sandbox>> {
        let sandbox = Sandbox {
            keeper: Keeper::new(py, parent)?,
            lender: Lender::default(),
            canceller: core.canceller(),
            grants: core.grants(),
            limits: core.limits().into(),
            memory: core.limits().memory.into(),
            termination: Mutex::default(),
            is_doomed: AtomicBool::default(),
            engine: Mutex::new(Some(Engine::new(core))),
        };
        let sandbox = Bound::new(py, sandbox)?;
        let link = Link::new(&sandbox)?;
        sandbox.get().lock()?.core.set_state(link);
        rules.iter().try_for_each(|rule| sandbox.get().enact(rule).map(drop))?;
        if globals.is_some() {
            perform(&sandbox, sandbox.get().with_globals(Call::nothing(), globals)?.into())?;
        }
        Ok(sandbox)
    }

    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, Option<Engine>>> {
        match self.engine.try_lock() {
            Ok(guard) => Some(guard),
            Err(TryLockError::Poisoned(poisoned)) => Some(poisoned.into_inner()),
            Err(TryLockError::WouldBlock) => None,
        }
    }

    /// Fails at once if Lua is running. Waiting could be waiting for oneself.
    #[inline(always)]
    pub fn lock(&self) -> PyResult<Locked<'_>> {
        let mut engine = open(self.try_lock().ok_or_else(busy)?)?;
        if self.is_doomed.load(Ordering::Acquire) && engine.is_idle() {
            self.carry_out_termination(&mut engine.core);
        }
        Ok(engine)
    }

    /// The same, and also if a call is paused or waiting.
    pub fn lock_idle(&self) -> PyResult<Locked<'_>> {
        Some(self.lock()?).filter(|engine| engine.is_idle()).ok_or_else(busy)
    }

    /// For a call that is in progress, and so can only be kept waiting by another thread.
    pub fn relock(&self, py: Python) -> PyResult<Locked<'_>> {
        open(self.engine.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner))
    }

    /// Has the sandbox terminated as soon as no Lua is running in it.
    pub fn doom(&self, message: String) {
        self.canceller.cancel();
        locked(&self.termination).get_or_insert(message);
        self.is_doomed.store(true, Ordering::Release);
    }

    /// Terminates the sandbox if it is doomed, and gives the error for its call.
    pub fn carry_out_termination(&self, core: &mut moonpen::Sandbox) -> Option<Error> {
        let message = locked(&self.termination).take()?;
        self.is_doomed.store(false, Ordering::Release);
        self.canceller.withdraw();
        core.terminate(&message);
        Some(Error::new(ErrorCode::Terminated, message))
    }

    pub fn is_doomed(&self) -> bool {
        self.is_doomed.load(Ordering::Acquire)
    }

    pub fn is_cancelled(&self) -> bool {
        self.canceller.clone().into_flag().load(Ordering::Relaxed)
    }

    pub fn limits(&self) -> Limits {
        *locked(&self.limits)
    }

    pub fn change_limits(&self, limits: Limits) -> PyResult<()> {
        let core = &mut self.lock_idle()?.core;
        core.set_limits(limits);
        *locked(&self.limits) = core.limits();
        self.memory.store(core.limits().memory, Ordering::Relaxed);
        Ok(())
    }

    /// The exception for an error whose message may hold the sandbox's secrets. While those cannot be asked for, its
    /// repair payload has only the code.
    #[cold]
    pub fn raised(&self, error: &Error) -> PyErr {
        let repair =
            self.try_lock().and_then(|mut engine| Some(Repair::new(error, engine.as_mut()?.core.redactor())));
        let repair = repair.unwrap_or_else(|| Repair::new(&Error::new(error.code(), ""), &Redactor::new()));
        Python::attach(|py| exception(py, error, &repair))
    }

    #[cold]
    pub fn refused(&self, refusal: Box<Refusal>) -> PyErr {
        match &*refusal {
            Refusal::Settled(error) => self.raised(error),
            _ => refusal.into(),
        }
    }

    pub fn enact(&self, rule: &Described) -> PyResult<RuleId> {
        let registry = self.lock()?.core.registry().clone();
        let rule = rule.rule(self, &registry)?;
        Ok(self.lock()?.core.add_rule(rule))
    }

    #[inline]
    pub fn inward(&self) -> Inward<'_> {
        Inward::new(Some(self.keeper.get()), self.memory.load(Ordering::Relaxed))
    }

    pub fn with_globals(&self, mut call: Call, globals: Option<&Bound<PyMapping>>) -> PyResult<Call> {
        let mut inward = self.inward();
        for item in globals.map(|globals| globals.items()).transpose()?.iter().flatten() {
            let (name, value): (String, Bound<PyAny>) = item.extract()?;
            let value = inward.value(&value);
            let value = value.map_err(|why| {
                self.refused(why.of(ErrorCode::InvalidArgument, format_args!("global '{name}'")))
            })?;
            call = call.global(&name, value);
        }
        Ok(call)
    }

    /// What `run` is asked for.
    #[inline]
    pub fn order(
        &self,
        code: &Bound<PyAny>,
        arguments: &Bound<PyTuple>,
        globals: Option<&Bound<PyMapping>>,
    ) -> PyResult<Order> {
        let mut order = if let Ok(program) = code.cast_exact::<Program>() {
            Call::program(&program.get().program).into()
        } else if let Ok(function) = code.cast_exact::<Function>() {
            Function::order(function)
        } else if let Ok(bundle) = code.cast_exact::<Bundle>() {
            let bundle = &bundle.get().bundle;
            if self.lock()?.core.provenance().is_none_or(|own| own.hash != bundle.provenance().hash) {
                return Err(invalid("a bundle runs only under its manifest, in Sandbox(bundle=...)"));
            }
            Order { is_long: true, ..bundle.call().into() }
        } else {
            let text = text_of(code)?;
            let source = Source::read(UNNAMED, text, self.limits().source).map_err(raised)?;
            Order { is_long: text.len() > SHORT_SOURCE, ..Call::source(source).into() }
        };
        if globals.is_some() {
            order.call = self.with_globals(order.call, globals)?;
        }
        let mut values = Arguments::new();
        self.fill_arguments(arguments, &mut values)?;
        Ok(order.with(values))
    }

    /// The list and each integer are made where they stay, since moving what was just written in parts stalls the
    /// processor.
    #[inline(always)]
    pub fn fill_arguments(&self, arguments: &Bound<PyTuple>, values: &mut Arguments) -> PyResult<()> {
        let mut inward = self.inward();
        for (argument, number) in arguments.iter_borrowed().zip(1_usize..) {
            let value = values.push_mut(Value::Nil);
            if let Ok(Ok(integer)) = argument.cast_exact::<PyInt>().map(|integer| integer.extract()) {
                std::mem::forget(std::mem::replace(value, Value::Integer(integer)));
                continue;
            }
            let named =
                |why: Box<Refusal>| why.of(ErrorCode::InvalidArgument, format_args!("argument #{number}"));
            *value = inward.value(&argument).map_err(|why| self.refused(named(why)))?;
        }
        Ok(())
    }
}
