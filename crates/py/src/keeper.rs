//! The Python objects that a sandbox holds.
//!
//! Python's collector cannot look into a Lua heap or a Rust closure. So each object has one reference, which the
//! closures share with a keeper, and the keeper shows it to the collector. Whatever can lead to the object's use holds
//! the keeper.

use std::sync::{Arc, Mutex, MutexGuard};

use foldhash::HashMap;
use moonpen::{HostValue, Value};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::locked;

/// The one reference to an object.
pub type Kept = Arc<Py<PyAny>>;

/// What makes two objects the same to a script: their addresses, and for a method that of its function too.
pub type Identity = (usize, usize);

/// There is no sweep while there are fewer objects than this.
const FIRST_SWEEP: usize = 32;

#[derive(Default)]
struct Contents {
    by_identity: HashMap<Identity, u64>,
    by_id: HashMap<u64, (HostValue, Kept, Identity)>,
    next_sweep: usize,
    is_pinned: bool,
}

#[pyclass(frozen, module = "moonpen._native")]
pub struct Keeper {
    /// That of the tools or the template that the sandbox was made from.
    parent: Option<Py<Keeper>>,
    /// No Python code runs while it is locked.
    contents: Mutex<Contents>,
}

impl Keeper {
    pub fn new(py: Python, parent: Option<Py<Keeper>>) -> PyResult<Py<Keeper>> {
        Py::new(py, Keeper { parent, contents: Mutex::default() })
    }

    /// Its own contents, and then those of each ancestor.
    fn all(&self) -> impl Iterator<Item = MutexGuard<'_, Contents>> {
        let keepers = std::iter::successors(Some(self), |keeper| keeper.parent.as_ref().map(Py::get));
        keepers.map(|keeper| locked(&keeper.contents))
    }

    /// Hides its objects from the collector, since a script can now put them where they outlive it.
    pub fn pin(&self) {
        self.all().for_each(|mut contents| contents.is_pinned = true);
    }

    /// All that stands for an object.
    pub fn values_of(&self, identity: Identity) -> Vec<Value> {
        let mut values = Vec::new();
        for contents in self.all() {
            values.extend(
                contents.by_id.values().filter(|kept| kept.2 == identity).map(|kept| kept.0.clone().into()),
            );
        }
        values
    }

    /// What scripts have for an object, if it has entered before.
    pub fn value_of(&self, identity: Identity) -> Option<Value> {
        self.all()
            .find_map(|contents| Some(contents.by_id[contents.by_identity.get(&identity)?].0.clone().into()))
    }

    /// The object that a value stands for.
    pub fn object_of<'py>(&self, py: Python<'py>, value: &HostValue) -> Option<Bound<'py, PyAny>> {
        self.all().find_map(|contents| Some(contents.by_id.get(&value.id())?.1.bind(py).clone()))
    }

    /// Notes what stands for an object.
    pub fn keep(&self, identity: Identity, object: Kept, value: &Value) {
        let Value::Host(value) = value else { return };
        let mut contents = locked(&self.contents);
        contents.by_identity.insert(identity, value.id());
        contents.by_id.insert(value.id(), (value.clone(), object, identity));
        if contents.by_id.len() > contents.next_sweep.max(FIRST_SWEEP) {
            drop(contents);
            self.sweep();
        }
    }

    /// Lets go of the objects that no script has any more.
    pub fn sweep(&self) {
        let mut guard = locked(&self.contents);
        let Contents { by_identity, by_id, next_sweep, .. } = &mut *guard;
        let unused = Vec::from_iter(by_id.extract_if(|_, (value, ..)| value.is_unique()));
        by_identity.retain(|_, id| by_id.contains_key(id));
        *next_sweep = 2 * by_id.len();
        // Their finalizers may do anything.
        drop(guard);
        drop(unused);
    }
}

#[pymethods]
impl Keeper {
    fn __traverse__(&self, visit: PyVisit) -> Result<(), PyTraverseError> {
        visit.call(&self.parent)?;
        let Some(contents) = self.contents.try_lock().ok().filter(|contents| !contents.is_pinned) else {
            return Ok(());
        };
        contents.by_id.values().try_for_each(|(_, object, _)| visit.call(&**object))
    }

    fn __clear__(&self) {
        let contents = std::mem::take(&mut *locked(&self.contents));
        drop(contents);
    }
}
