//! Which globals and members a file counts on, though nothing provides them.

use std::collections::{BTreeMap, BTreeSet};

use super::report::Severity;
use super::surface::{Surface, prefixes};
use super::uses::Uses;
use crate::help::instead_of;

/// What all the files that run together add to the globals.
#[derive(Default)]
pub(super) struct Additions<'a> {
    assigned: BTreeSet<&'a str>,
    extended: BTreeSet<&'a str>,
    escaped: BTreeSet<&'a str>,
    /// Whether code that cannot be seen may add anything.
    pub is_incomplete: bool,
    asks_for_version: bool,
}

impl<'a> Additions<'a> {
    pub fn add(&mut self, uses: &'a Uses) {
        for (path, own) in &uses.paths {
            self.assigned.extend(own.is_assigned.then_some(&**path));
            self.extended.extend(own.is_extended.then_some(&**path));
            self.escaped.extend(own.escapes.then_some(&**path));
        }
        self.is_incomplete |= uses.loads_code;
        self.asks_for_version |= uses.asks_for_version();
    }
}

/// Each unknown name, with its first line.
pub(super) fn unknown<'a>(
    uses: &'a Uses,
    additions: &Additions,
    surface: &Surface,
) -> BTreeMap<&'a str, (u32, Severity)> {
    // A portable library may leave the asking to one module, and keep other versions' functions in locals.
    let keeps_foreign = uses.paths.iter().any(|(path, own)| own.is_bound && instead_of(path).is_some());
    let is_portable = uses.asks_for_version() || additions.asks_for_version && keeps_foreign;
    let mut unknown = BTreeMap::new();
    for (path, own) in &uses.paths {
        let Some(name) = surface.missing_part(path) else { continue };
        let owner = name.rsplit_once('.').map_or("", |(owner, _)| owner);
        let is_provided = prefixes(name).any(|prefix| additions.assigned.contains(prefix));
        let is_guarded = uses.get(name, |own| own.is_tested) || is_portable && instead_of(name).is_some();
        if is_provided || is_guarded || additions.extended.contains(owner) {
            continue;
        }
        let is_doubtful = additions.is_incomplete || additions.escaped.contains(owner) || is_withheld(name);
        let found = (own.line, if is_doubtful { Severity::Warning } else { Severity::Error });
        unknown
            .entry(name)
            .and_modify(|first: &mut (u32, Severity)| *first = found.min(*first))
            .or_insert(found);
    }
    unknown
}

/// Whether it is one of the functions of Lua's `debug` that no sandbox has. Libraries that work name them in
/// functions that are seldom called.
pub(super) fn is_withheld(name: &str) -> bool {
    const WITHHELD: &str = "debug gethook sethook getlocal setlocal getupvalue setupvalue getuservalue \
        setuservalue getregistry upvalueid upvaluejoin";
    name.strip_prefix("debug.").is_some_and(|member| WITHHELD.split(' ').any(|own| own == member))
}
