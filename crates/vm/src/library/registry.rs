//! Values that the library keeps in a sandbox, out of its scripts' reach.

use crate::heap::Value;
use crate::machine::Machine;

impl Machine {
    /// The value kept under a short name, or nil.
    pub(super) fn registered(&mut self, name: &str) -> Value {
        let name = self.heap.string(name.as_bytes());
        self.registry.field(&self.heap, name)
    }

    pub(super) fn register(&mut self, name: &str, value: impl Into<Value>) {
        self.set_field(self.registry, name, value);
    }

    /// The value kept under a short name, which is made when it is first asked for.
    pub(super) fn registered_or(&mut self, name: &str, make: impl FnOnce(&mut Machine) -> Value) -> Value {
        let mut value = self.registered(name);
        if value.is_nil() {
            value = make(self);
            self.register(name, value);
        }
        value
    }
}
