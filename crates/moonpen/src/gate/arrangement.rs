//! Bringing a heap's globals in line with the rules and definitions: the library's, the registry's and the host's own.
//!
//! One that the rules plainly allow is in its table like any other value, and as quick. Any other is withdrawn from
//! there, and each read of it is a crossing. The work grows with the rules times the globals, so it is done in pieces,
//! and no script runs until the last of them.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::ops::Bound;

use moonpen_vm::{Engine, Handle, Value};

use super::outer::Outer;
use super::{Gate, gate_of};

/// What seeing to one global costs, besides its rules.
pub(super) const PLACE_COST: u64 = 128;

/// A piece ends once it is worth this much fuel.
const PIECE: u64 = 4096;

/// After so much work for one change, the rest are withdrawn without asking the rules.
const MOST_WORK: u64 = 2_000_000;

/// The table, the name and the value of each thing that a sandbox starts with.
type StartingValues = BTreeMap<(String, String), Value>;

/// What the heap has yet to hear of.
#[derive(Default)]
pub(crate) struct Changes {
    /// Whether everything is to be judged anew.
    pub(super) rules: bool,
    /// The names that have a new definition.
    pub(super) globals: BTreeSet<String>,
    /// Whether the heap has none of its definitions.
    is_heap_new: bool,
    /// Those that have yet to be judged.
    starting: StartingValues,
    /// Where the definitions begin that have yet to be judged, if there may be any.
    unjudged: Option<Bound<String>>,
    work: u64,
}

impl Gate {
    /// Notes that the heap has not been held to the rules.
    pub(super) fn forget_rules(&mut self) {
        if self.recipe.rules.is_some() {
            self.changes.get_or_insert_default().rules = true;
        }
    }

    /// Notes that the heap has none of its definitions, and has not been held to the rules.
    pub(super) fn forget_arrangement(&mut self) {
        self.forget_rules();
        if self.recipe.definitions.is_some() {
            let changes = self.changes.get_or_insert_default();
            (changes.is_heap_new, changes.unjudged) = (true, Some(Bound::Unbounded));
        }
    }

    fn starting_values(&self) -> StartingValues {
        let library = self
            .recipe
            .library
            .contents()
            .map(|(owner, name, value)| (owner.to_owned(), name.to_owned(), value));
        let registry = self.recipe.registry.globals().map(|global| (global.owner, global.name, global.value));
        let mut values = BTreeMap::new();
        for (owner, name, value) in library.chain(registry) {
            for table in enclosing(&owner) {
                let (around, name) = table.rsplit_once('.').unwrap_or(("", table));
                values.insert((around.into(), name.into()), Handle::starting_table(table).into());
            }
            values.insert((owner, name), value);
        }
        values
    }

    /// Whether the rules are sure to let in a value and the starting tables around it. Scripts have other ways to some
    /// of those, such as string methods and `require`, so a table's members are kept out with it.
    fn plainly_allows(&mut self, owner: &str, value: &Value, work: &mut u64) -> bool {
        let tables = enclosing(owner).map(|table| Handle::starting_table(table).into());
        std::iter::once(value.clone()).chain(tables).all(|value| {
            let verdict = (*work < MOST_WORK).then(|| self.lets_in(&value)).flatten();
            verdict.inspect(|(_, more)| *work += *more as u64).is_some_and(|(is_allowed, _)| is_allowed)
        })
    }
}

/// The name of a table such as `a.b`, and of each around it but the globals.
pub(super) fn enclosing(table: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(table), |table| Some(table.rsplit_once('.')?.0))
        .filter(|table| !table.is_empty())
}

/// Has all changes made before the script's next step, and gives the fuel that this is worth.
pub(crate) fn arrange(engine: &mut Engine) -> u64 {
    std::iter::from_fn(|| arrange_some(engine)).sum()
}

/// The same for the next piece of them, if there is one.
pub(super) fn arrange_some(engine: &mut Engine) -> Option<u64> {
    let gate = gate_of(engine);
    let (mut changes, has_rules) = (gate.changes.take()?, gate.recipe.rules.is_some());
    if mem::take(&mut changes.rules) {
        (changes.starting, changes.unjudged) = (gate.starting_values(), Some(Bound::Unbounded));
        (changes.work, gate.recipe.open_library) = (0, None);
    }
    engine.set_screening(has_rules);
    let before = changes.work;
    while changes.see_to_next(engine).is_some() {
        changes.work += PLACE_COST;
        if changes.work - before >= PIECE {
            let work = changes.work - before;
            gate_of(engine).changes = Some(changes);
            return Some(work);
        }
    }
    Some(changes.work - before)
}

impl Changes {
    fn see_to_next(&mut self, engine: &mut Engine) -> Option<()> {
        if let Some(((owner, name), value)) = self.starting.pop_first() {
            self.see_to_starting(engine, &owner, &name, value);
            return Some(());
        }
        let definitions = gate_of(engine).recipe.definitions.clone()?;
        let unjudged =
            self.unjudged.take().and_then(|from| definitions.range((from, Bound::Unbounded)).next());
        self.unjudged = unjudged.map(|(name, _)| Bound::Excluded(name.clone()));
        let (name, descriptor) = unjudged.or_else(|| definitions.get_key_value(self.globals.first()?))?;
        let (value, is_new) = (&descriptor.value, self.globals.remove(name) | self.is_heap_new);
        if descriptor.is_plain() && gate_of(engine).plainly_allows("", value, &mut self.work) {
            engine.offer("", name, value.clone(), is_new);
        } else if is_new || descriptor.is_plain() {
            let keeper = Outer::Keeper(String::new()).into_value();
            engine.withdraw("", name, (!is_new).then(|| value.clone()), keeper, descriptor.takes_writes());
        }
        Some(())
    }

    fn see_to_starting(&mut self, engine: &mut Engine, owner: &str, name: &str, value: Value) {
        let gate = gate_of(engine);
        let is_allowed = gate.plainly_allows(owner, &value, &mut self.work);
        if !is_allowed {
            let open = gate.recipe.open_library.get_or_insert_with(|| gate.recipe.library.clone());
            let path = if owner.is_empty() { name.into() } else { format!("{owner}.{name}") };
            _ = open.clone().without(&path).map(|less| *open = less);
        }
        match is_allowed {
            _ if owner.is_empty() && gate.definition(name.as_bytes()).is_some() => {}
            true => engine.offer(owner, name, value, false),
            false => {
                engine.withdraw(owner, name, Some(value), Outer::Keeper(owner.into()).into_value(), false)
            }
        }
    }
}
