//! Values that the library keeps in a sandbox, out of its scripts' reach.

use super::Machine;
use crate::heap::{Table, Value, known};

impl Machine {
    /// One of the tables that the library or the host has put among the globals, whatever scripts have done since.
    /// The globals themselves have the empty name.
    pub fn starting_table(&mut self, name: &str) -> Option<Table> {
        self.starting_value(name)?.as_table()
    }

    /// The same, or one of the library's userdata.
    pub(super) fn starting_value(&mut self, name: &str) -> Option<Value> {
        if name.is_empty() {
            return Some(self.globals.into());
        }
        let name = self.heap.string(name.as_bytes());
        let key = self.key(name.into()).ok()??;
        Some(self.starting_tables().get(&self.heap, key)).filter(|value| !value.is_nil())
    }

    /// All of those, by name.
    pub fn starting_tables(&self) -> Table {
        self.registry.field(&self.heap, known!("table")).as_table().expect("the library has been installed")
    }

    /// The value kept under a short name, or nil.
    pub fn registered(&mut self, name: &str) -> Value {
        let name = self.heap.string(name.as_bytes());
        self.registry.field(&self.heap, name)
    }

    pub fn register(&mut self, name: &str, value: impl Into<Value>) {
        self.set_field(self.registry, name, value);
    }

    /// The value kept under a short name, which is made when it is first asked for.
    pub fn registered_or(&mut self, name: &str, make: impl FnOnce(&mut Machine) -> Value) -> Value {
        let mut value = self.registered(name);
        if value.is_nil() {
            value = make(self);
            self.register(name, value);
        }
        value
    }
}
