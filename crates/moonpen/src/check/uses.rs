//! What one file does with each global and member that it names.

use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use moonpen_compiler::{Argument, Mention, Role, SyntaxError, survey};

use super::capabilities::{Need, needs};
use super::surface::Surface;

/// What a file does with one path.
#[derive(Default)]
pub(super) struct Use {
    /// The first line that names it.
    pub line: u32,
    pub is_bound: bool,
    pub is_tested: bool,
    pub is_assigned: bool,
    /// Whether it is given members whose names cannot be known.
    pub is_extended: bool,
    /// Whether it goes where it cannot be followed, and may be changed there.
    pub escapes: bool,
    /// Whether any of its members may be used without being named.
    pub is_searched: bool,
}

#[derive(Default)]
pub(super) struct Uses {
    /// By dotted path. The empty one is the table of globals.
    pub paths: BTreeMap<String, Use>,
    /// The first line and function with each need.
    pub needs: BTreeMap<Need, (u32, String)>,
    /// The modules that are required by name, and whether one is required for its effects alone.
    pub modules: BTreeMap<String, bool>,
    /// Whether it runs code that cannot be seen.
    pub loads_code: bool,
    /// The capabilities that it may need, though that cannot be shown.
    pub possible_needs: BTreeSet<String>,
}

impl Uses {
    pub fn of(text: &[u8], chunk_name: &[u8], surface: &Surface) -> Result<Uses, SyntaxError> {
        let mut uses = Uses::default();
        survey(text, chunk_name, &mut |mention| uses.add(&mention, surface))?;
        Ok(uses)
    }

    fn add(&mut self, mention: &Mention, surface: &Surface) {
        let Mention { role, line, arguments, .. } = *mention;
        let path = mention.path.join(&b'.').to_str_lossy().into_owned();
        if mention.is_module
            && !mention.path.first().is_some_and(|name| surface.is_table(&name.to_str_lossy()))
        {
            return;
        }
        let is_call = matches!(role, Role::Called | Role::Run);
        match (&*path, arguments[0]) {
            ("require", Argument::Literal(name)) => {
                *self.modules.entry(name.to_str_lossy().into_owned()).or_default() |= role == Role::Run;
            }
            ("require", _) => self.loads_code |= role == Role::Run,
            ("load" | "loadfile" | "dofile", _) => self.loads_code |= is_call,
            _ => {}
        }
        for need in needs(&path, is_call.then_some(arguments), surface) {
            if need.is_certain && (is_call || role == Role::Read) {
                self.needs.entry(need).or_insert_with(|| (line, path.clone()));
            } else {
                self.possible_needs.extend(need.capability);
            }
        }
        let is_root = path.is_empty();
        let own = self.paths.entry(path).or_insert(Use { line, ..Use::default() });
        match role {
            // `_G or _ENV` tests it only to pass it on.
            Role::Tested if is_root => own.escapes = true,
            Role::Bound => own.is_bound = true,
            Role::Tested => own.is_tested = true,
            Role::Assigned => own.is_assigned = true,
            Role::Extended => own.is_extended = true,
            Role::Read => own.escapes = true,
            Role::Called | Role::Run | Role::Indexed => {}
        }
        own.is_searched |= matches!(role, Role::Read | Role::Indexed | Role::Tested);
    }

    /// Code that asks which Lua it is on has branches for the others.
    pub fn asks_for_version(&self) -> bool {
        self.paths.keys().any(|path| matches!(path.split('.').next(), Some("_VERSION" | "jit")))
    }

    pub fn get(&self, path: &str, holds: impl Fn(&Use) -> bool) -> bool {
        self.paths.get(path).is_some_and(holds)
    }
}
