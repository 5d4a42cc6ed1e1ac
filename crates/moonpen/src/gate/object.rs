//! A host's value of some class, which scripts and the host share.

use std::any::{Any, TypeId, type_name};
use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use moonpen_vm::{HostValue, Value};
use parking_lot::{Mutex, ReentrantMutex};

use super::class::Definition;
use super::outer::Outer;
use crate::code::ErrorCode;
use crate::convert::{FromValue, IntoValue, Mismatch};
use crate::error::Error;

/// How long to wait for another thread to be done with an object. Without a bound, two threads that each use two
/// objects could wait for each other for ever.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Instance {
    pub class: Arc<Definition>,
    /// The thread that has it can lock it again, and then finds it borrowed instead of waiting for itself.
    value: ReentrantMutex<RefCell<Option<Box<dyn Any + Send>>>>,
    is_revoked: AtomicBool,
    weight: AtomicUsize,
    parent: Mutex<Option<Object>>,
}

impl Instance {
    pub fn weight(&self) -> usize {
        self.weight.load(Ordering::Relaxed)
    }

    pub fn check_not_revoked(&self) -> Result<(), Error> {
        if self.is_revoked.load(Ordering::Acquire) { Err(self.revoked()) } else { Ok(()) }
    }

    fn revoked(&self) -> Error {
        Error::new(ErrorCode::AccessDenied, format!("this {} has been revoked", self.class.signature.name))
    }

    fn weigh(&self, mut value: &mut dyn Any) {
        let mut bytes = size_of::<Outer>() + size_of_val(value);
        for class in self.class.lineage() {
            bytes = bytes.saturating_add(class.scale.as_ref().map_or(0, |scale| scale(value)));
            let Some(part) = class.base.as_ref().and_then(|(_, project)| project(value)) else { break };
            value = part;
        }
        self.weight.store(bytes, Ordering::Relaxed);
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.parent.get_mut().take().into_iter().for_each(|parent| parent.0.release());
    }
}

/// A value of the host's that scripts use through the members of its [`Class`](crate::Class).
///
/// Clones are one and the same object, to scripts and to rules. It can be in many sandboxes at once, and counts as
/// memory in each.
///
/// ```
/// let key = moonpen::Class::<u32>::new("Key").getter("code", |_, code| Ok(*code)).instance(1234);
/// let mut sandbox = moonpen::Sandbox::new();
/// sandbox.set_global("key", &key)?;
/// key.revoke();
/// assert_eq!(sandbox.run("return key.code").unwrap_err().code(), moonpen::ErrorCode::AccessDenied);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Object(pub(crate) HostValue);

impl Object {
    pub(super) fn new(class: Arc<Definition>, mut value: Box<dyn Any + Send>) -> Object {
        let (is_revoked, weight, parent, empty) = Default::default();
        let mut instance = Instance { class, value: empty, is_revoked, weight, parent };
        instance.weigh(&mut *value);
        *instance.value.get_mut().get_mut() = Some(value);
        Object(Outer::Object(instance).into_value())
    }

    /// The object that a value is, if it is one.
    pub fn of(value: &Value) -> Option<Object> {
        let Value::Host(value) = value else { return None };
        matches!(Outer::of(value), Outer::Object(_)).then(|| Object(value.clone()))
    }

    pub(crate) fn instance(&self) -> &Instance {
        let Outer::Object(instance) = Outer::of(&self.0) else {
            unreachable!("it was checked when it was made")
        };
        instance
    }

    /// The name of its class.
    pub fn class_name(&self) -> &str {
        self.0.name()
    }

    /// Whether it is a `T`, or of a class that extends one of `T`.
    pub fn is<T: 'static>(&self) -> bool {
        self.instance().class.lineage().any(|class| class.type_id == TypeId::of::<T>())
    }

    pub(super) fn check<T: 'static>(&self) -> Result<(), Mismatch> {
        if self.is::<T>() {
            Ok(())
        } else {
            Err(Mismatch::new(format_args!("a {} will not do", self.class_name())))
        }
    }

    /// Lends out its value, or the part that a base class has. It fails if the object has been revoked, is no `T`, or
    /// is in use: further up in this thread, or by another for more than a second.
    pub fn with<T: 'static, R>(&self, work: impl FnOnce(&mut T) -> R) -> Result<R, Error> {
        let instance = self.instance();
        let in_use = || Error::new(ErrorCode::HostError, format!("this {} is in use", self.class_name()));
        let lock = instance.value.try_lock_for(PATIENCE).ok_or_else(in_use)?;
        let mut content = lock.try_borrow_mut().map_err(|_| in_use())?;
        let whole =
            content.as_deref_mut().filter(|_| !self.is_revoked()).ok_or_else(|| instance.revoked())?;
        let (mut class, mut part): (_, &mut dyn Any) = (&*instance.class, &mut *whole);
        while class.type_id != TypeId::of::<T>() {
            let wrong =
                || Error::new(ErrorCode::InvalidArgument, format!("a {} will not do", self.class_name()));
            let (base, project) = class.base.as_ref().ok_or_else(wrong)?;
            (class, part) = (base, project(part).ok_or_else(wrong)?);
        }
        let result = work(part.downcast_mut().expect("a class has values of its type"));
        instance.weigh(whole);
        content.take_if(|_| self.is_revoked());
        Ok(result)
    }

    /// Makes every later use of it, in any sandbox, an `ACCESS_DENIED`, and drops its value once that is not in use.
    pub fn revoke(&self) {
        let instance = self.instance();
        instance.is_revoked.store(true, Ordering::Release);
        let value = instance.value.try_lock().and_then(|lock| lock.try_borrow_mut().ok()?.take());
        drop(value);
    }

    /// Whether it has been revoked.
    pub fn is_revoked(&self) -> bool {
        self.instance().check_not_revoked().is_err()
    }

    /// Its parent, for rules on descendants and ancestors. Scripts see it only if a member gives it to them.
    pub fn parent(&self) -> Option<Object> {
        self.instance().parent.lock().clone()
    }

    /// Its parent, that one's parent, and so on.
    pub fn ancestors(&self) -> impl Iterator<Item = Object> + use<> {
        std::iter::successors(self.parent(), Object::parent)
    }

    /// Moves it under another object, which it then keeps alive. An object cannot be its own ancestor.
    pub fn set_parent(&self, parent: Option<&Object>) -> Result<(), Error> {
        // Two threads could otherwise each find no cycle, and make one together.
        static MOVING: Mutex<()> = Mutex::new(());
        let moving = MOVING.lock();
        if parent.is_some_and(|parent| parent == self || parent.ancestors().any(|above| above == *self)) {
            return Err(Error::new(ErrorCode::InvalidArgument, "an object cannot be its own ancestor"));
        }
        let former = std::mem::replace(&mut *self.instance().parent.lock(), parent.cloned());
        HostValue::note_change();
        drop((moving, former));
        Ok(())
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("Object").field(&self.class_name()).finish()
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Value {
        object.0.into()
    }
}

impl FromValue for Object {
    fn from_value(value: Value) -> Result<Object, Mismatch> {
        match value {
            Value::Host(value) if matches!(Outer::of(&value), Outer::Object(_)) => Ok(Object(value)),
            other => Err(Mismatch::expected("object", &other)),
        }
    }

    fn lua_type() -> String {
        "userdata".into()
    }
}

impl IntoValue for Object {
    fn into_value(self) -> Result<Value, Mismatch> {
        Ok(self.into())
    }

    fn lua_type() -> String {
        "userdata".into()
    }
}

/// An argument that is a copy of an [`Object`]'s value, for small values such as vectors.
///
/// ```
/// use moonpen::{Class, Cloned, Operator, Sandbox};
///
/// #[derive(Clone)]
/// struct Money(i64);
///
/// let money = Class::<Money>::new("Money")
///     .operator(Operator::Less, |_, (Cloned(a), Cloned(b)): (Cloned<Money>, Cloned<Money>)| Ok(a.0 < b.0));
/// let mut sandbox = Sandbox::new();
/// sandbox.set_global("price", money.instance(Money(5)))?;
/// assert!(!sandbox.eval::<bool>("return price < price")?);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cloned<T>(pub T);

impl<T: Clone + 'static> FromValue for Cloned<T> {
    fn from_value(value: Value) -> Result<Cloned<T>, Mismatch> {
        Object::from_value(value)?.with(|value: &mut T| Cloned(value.clone())).map_err(Mismatch::new)
    }

    /// A class is most likely named as its type is.
    fn lua_type() -> String {
        let path = type_name::<T>().split('<').next().unwrap_or_default();
        path.rsplit("::").next().unwrap_or_default().into()
    }
}
