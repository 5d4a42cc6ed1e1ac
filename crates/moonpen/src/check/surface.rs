//! The names that a script can count on.

use std::collections::{BTreeMap, BTreeSet};

use moonpen_vm::Library;

use crate::gate::Registry;

#[derive(Default)]
pub(super) struct Surface {
    /// The full name of each function and value, with the capability that it needs.
    pub members: BTreeMap<String, Option<String>>,
    /// The tables whose members are all known.
    tables: BTreeSet<String>,
    /// The capabilities that cannot be used without naming a function that needs them.
    pub traceable: BTreeSet<String>,
}

impl Surface {
    pub fn new(library: &Library, registry: &Registry, globals: &[String]) -> Surface {
        let mut surface = Surface::default();
        library.names().for_each(|name| surface.add(name, None));
        let built_in = Registry::default();
        let is_optional = |name: &str| built_in.functions().any(|function| function.name == name);
        for function in registry.functions() {
            if !is_optional(&function.name) || surface.members.contains_key(&function.name) {
                surface.add(&function.name, function.capability.as_deref());
            }
        }
        surface.traceable.extend(built_in.capabilities().map(|capability| capability.name.clone()));
        surface.traceable.extend(registry.functions().filter_map(|function| function.capability.clone()));
        for member in registry.classes().flat_map(|class| class.methods.iter().chain(&class.operators)) {
            member.capability.iter().for_each(|capability| _ = surface.traceable.remove(capability));
        }
        globals.iter().for_each(|name| surface.add(name, None));
        surface
    }

    fn add(&mut self, name: &str, capability: Option<&str>) {
        self.tables.extend(prefixes(name).filter(|prefix| prefix.len() < name.len()).map(String::from));
        self.members.insert(name.into(), capability.map(String::from));
    }

    pub fn is_table(&self, path: &str) -> bool {
        self.tables.contains(path)
    }

    /// The shortest part of a path that is known not to exist.
    pub fn missing_part<'a>(&self, path: &'a str) -> Option<&'a str> {
        let first_leaf = prefixes(path).find(|prefix| !self.is_table(prefix))?;
        (!path.is_empty() && !self.members.contains_key(first_leaf)).then_some(first_leaf)
    }
}

/// `a`, `a.b` and `a.b.c` for the last of them.
pub(super) fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('.').map(|(at, _)| &path[..at]).chain([path])
}
