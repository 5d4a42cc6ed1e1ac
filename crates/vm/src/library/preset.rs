//! Which parts of the standard library a sandbox gets.

use std::sync::LazyLock;

use super::catalog::{Content, NATIVES};
use super::members::{MEMBERS, Member};
use super::{package, string};
use crate::data::{Handle, Referent, Value};
use crate::heap::Table;
use crate::machine::Machine;

const MINIMAL: &[&str] = &[
    "print", "type", "tostring", "tonumber", "pairs", "ipairs", "next", "select", "unpack", "error",
    "assert", "pcall", "xpcall", "math", "string", "table", "utf8",
];

/// The standard functions and values that a sandbox starts with. String methods follow it too.
///
/// A name is that of a global (`print`), of a member (`string.rep`), or of a whole table (`string`).
///
/// ```
/// # use moonpen_vm as moonpen;
/// let library = moonpen::Library::minimal().with("os.time")?.without("print")?;
/// assert!(library.names().any(|name| name == "os.time"));
/// # Ok::<(), moonpen::UnknownName>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Library {
    /// A bit for each of [`MEMBERS`].
    chosen: [u64; MEMBERS.len().div_ceil(64)],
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
        let mut chosen = [0; _];
        for (index, member) in MEMBERS.iter().enumerate() {
            chosen[index / 64] |= u64::from(choose(member.name)) << (index % 64);
        }
        Library { chosen }
    }

    /// No globals at all.
    pub fn empty() -> Library {
        Library::choosing(|_| false)
    }

    /// Pure computation: no `_G`, `load`, metatables, raw access, coroutines or `collectgarbage`.
    pub fn minimal() -> Library {
        static CHOICE: LazyLock<Library> = LazyLock::new(|| {
            Library::choosing(|name| name != "string.dump" && MINIMAL.iter().any(|given| covers(given, name)))
        });
        CHOICE.clone()
    }

    /// All of Lua 5.4 that carries no authority, with `json`, `storage` and `capabilities`.
    pub fn standard() -> Library {
        static CHOICE: LazyLock<Library> = LazyLock::new(|| Library::choosing(|name| name != "unpack"));
        CHOICE.clone()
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
        let covered = Library::choosing(|name| covers(given, name));
        if covered == Library::empty() {
            return Err(UnknownName(given.into()));
        }
        for (own, covered) in self.chosen.iter_mut().zip(covered.chosen) {
            *own = if wanted { *own | covered } else { *own & !covered };
        }
        Ok(self)
    }

    /// Whether a handle is on something that any sandbox has under the same name, if its library has it.
    #[doc(hidden)]
    pub fn is_standard(handle: &Handle) -> bool {
        match handle.0 {
            Referent::Function(number) => NATIVES[number as usize].is_listed,
            Referent::Table(_) | Referent::Userdata(_) => true,
            Referent::Held(_) => false,
        }
    }

    /// What it and another both have.
    pub fn within(mut self, other: &Library) -> Library {
        self.chosen.iter_mut().zip(other.chosen).for_each(|(own, other)| *own &= other);
        self
    }

    /// The table, the name and the value of everything in it.
    #[doc(hidden)]
    pub fn contents(&self) -> impl Iterator<Item = (&'static str, &'static str, Value)> {
        self.members().map(|member| (member.owner, member.field, member.value()))
    }

    /// The standard function with this name, which any sandbox can be given, whatever its library.
    #[doc(hidden)]
    pub fn handle(name: &str) -> Option<Handle> {
        match Library::value(name)? {
            Value::Handle(handle @ Handle(Referent::Function(_))) => Some(handle),
            _ => None,
        }
    }

    /// The standard function or other value with this name.
    #[doc(hidden)]
    pub fn value(name: &str) -> Option<Value> {
        MEMBERS.iter().find(|member| member.name == name).map(Member::value)
    }

    /// The full name of everything in it.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.members().map(|member| member.name)
    }

    fn members(&self) -> impl Iterator<Item = &'static Member> {
        MEMBERS
            .iter()
            .enumerate()
            .filter(|(index, _)| self.chosen[index / 64] >> (index % 64) & 1 != 0)
            .map(|(_, member)| member)
    }

    pub(crate) fn install(&self, vm: &mut Machine) {
        let (mut sizes, mut made) = ([0_u8; MEMBERS.len()], [None; MEMBERS.len()]);
        for member in self.members() {
            sizes[member.owner_number] += 1;
        }
        let mut tables: Vec<(&str, Table)> = Vec::new();
        for member in self.members() {
            let value = member.make(vm);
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
        for member in
            self.members().filter(|member| matches!(member.content, Content::Table(_) | Content::Userdata(_)))
        {
            let value = member.make(vm);
            vm.set_field(vm.starting_tables(), member.name, value);
        }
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
