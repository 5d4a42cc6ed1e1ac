//! Which parts of the standard library a sandbox gets.

use super::members::{MEMBERS, Member, Origin};
use super::{package, string};
use crate::heap::Table;
use crate::machine::Machine;

const MINIMAL: &[&str] = &[
    "print", "type", "tostring", "tonumber", "pairs", "ipairs", "next", "select", "unpack", "error",
    "assert", "pcall", "xpcall", "math", "string", "table", "utf8",
];

/// The standard functions and values that a sandbox starts with. String methods follow it too.
///
/// A name is that of a global (`print`), of a member (`string.rep`), or of a whole table (`string`).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    /// Whether each of [`MEMBERS`] is there.
    chosen: Vec<bool>,
}

/// A name that the standard library does not have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the standard library has no '{0}'")]
pub struct UnknownName(pub String);

fn covers(given: &str, name: &str) -> bool {
    name.strip_prefix(given).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl Library {
    fn choosing(choose: impl Fn(&str) -> bool) -> Library {
        Library { chosen: MEMBERS.iter().map(|member| choose(member.name)).collect() }
    }

    /// No globals at all.
    pub fn empty() -> Library {
        Library::choosing(|_| false)
    }

    /// Pure computation: no `_G`, `load`, metatables, raw access, coroutines or `collectgarbage`.
    pub fn minimal() -> Library {
        Library::choosing(|name| name != "string.dump" && MINIMAL.iter().any(|given| covers(given, name)))
    }

    /// All of Lua 5.4 that carries no authority, and `json`.
    pub fn standard() -> Library {
        Library::choosing(|name| name != "unpack")
    }

    /// Adds a function, a value or a whole table.
    pub fn with(self, name: &str) -> Result<Library, UnknownName> {
        self.set(name, true)
    }

    /// Takes a function, a value or a whole table away.
    pub fn without(self, name: &str) -> Result<Library, UnknownName> {
        self.set(name, false)
    }

    fn set(mut self, given: &str, wanted: bool) -> Result<Library, UnknownName> {
        let covered = MEMBERS.iter().zip(&mut self.chosen).filter(|(member, _)| covers(given, member.name));
        match covered.map(|(_, chosen)| *chosen = wanted).count() {
            0 => Err(UnknownName(given.into())),
            _ => Ok(self),
        }
    }

    /// The full name of everything in it.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.members().map(|member| member.name)
    }

    fn members(&self) -> impl Iterator<Item = &'static Member> {
        MEMBERS.iter().zip(&self.chosen).filter_map(|(member, &chosen)| chosen.then_some(member))
    }

    pub(crate) fn install(&self, vm: &mut Machine) {
        let (mut sizes, mut made) = ([0_u8; MEMBERS.len()], [None; MEMBERS.len()]);
        for member in self.members() {
            sizes[member.owner_number] += 1;
        }
        let mut tables: Vec<(&str, Table)> = Vec::new();
        for member in self.members() {
            let value = match member.origin {
                Origin::Function(function) => function,
                Origin::Constant(make) => make(vm),
            };
            let table = *made[member.owner_number].get_or_insert_with(|| {
                if member.owner.is_empty() {
                    return vm.globals;
                }
                let table = vm.heap.table(0, sizes[member.owner_number].into());
                vm.set_field(vm.globals, member.owner, table);
                tables.push((member.owner, table));
                table
            });
            vm.set_field(table, member.field, value);
        }
        package::note_loaded(vm, &tables);
        let methods = tables
            .iter()
            .find(|(name, _)| *name == "string")
            .map_or_else(|| vm.heap.table(0, 0), |&(_, table)| table);
        string::fill_metatable(vm, methods);
    }
}

impl Default for Library {
    fn default() -> Library {
        Library::standard()
    }
}
