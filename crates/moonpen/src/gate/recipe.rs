//! What a sandbox is made from, apart from what cannot be shared with its forks.

use std::cell::RefCell;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use moonpen_vm::{Budgets, Engine, Library, Operation, Request, Slice, Target, Vm};

use super::access::GATEWAY;
use super::environment::Definitions;
use super::registry::Registry;
use super::rules::Rules;
use super::system::Surroundings;
use super::{Gate, gate_of};
use crate::limits::Limits;
use crate::modules::Modules;
use crate::provenance::Provenance;

/// How many libraries a thread keeps an installed copy of.
const MOST_IMAGES: usize = 4;

#[derive(Clone, Default)]
pub(crate) struct Recipe {
    pub limits: Limits,
    pub library: Library,
    /// What of it the rules are sure to let in, and so may be given to a child, unless that is all.
    pub open_library: Option<Library>,
    pub registry: Registry,
    pub rules: Option<Arc<Rules>>,
    pub definitions: Option<Arc<Definitions>>,
    pub modules: Option<Arc<Modules>>,
    pub surroundings: Surroundings,
    pub contracts: Option<Vec<String>>,
    /// That of the bundle which it was built for.
    pub provenance: Option<Arc<Provenance>>,
    pub fixed_time: Option<SystemTime>,
    pub stress: Option<u64>,
    pub is_developer: bool,
    /// The heap of the template that it is a fork of.
    pub image: Option<Arc<Vm>>,
    /// Whether that heap has the registry's functions.
    pub is_installed: bool,
}

impl Recipe {
    pub fn modules(&self) -> &Modules {
        static NONE: LazyLock<Modules> = LazyLock::new(Modules::default);
        self.modules.as_deref().unwrap_or_else(|| &NONE)
    }

    pub fn modules_mut(&mut self) -> &mut Modules {
        Arc::make_mut(self.modules.get_or_insert_default())
    }
}

/// An engine around a gate, with the heap that its recipe starts from. Copying a library takes a fraction of the time
/// that installing it does.
pub(crate) fn engine_for(mut gate: Box<Gate>) -> Vm {
    thread_local! {
        static IMAGES: RefCell<Vec<(Library, Option<u64>, Vm)>> = const { RefCell::new(Vec::new()) };
    }
    let (memory, stress, seed) = (gate.recipe.limits.memory, gate.recipe.stress, gate.seed);
    if let Some(image) = gate.recipe.image.take() {
        let mut vm = image.fork(memory, seed, gate);
        gate_of(&mut vm.engine()).recipe.image = Some(image);
        return vm;
    }
    let library = gate.recipe.library.clone();
    IMAGES.with_borrow_mut(|images| {
        let known = images.iter().position(|image| image.0 == library && image.1 == stress);
        let place = known.unwrap_or_else(|| {
            let image = Vm::new(&library, Limits::default().memory, stress, Box::<Gate>::default(), &GATEWAY);
            images.truncate(MOST_IMAGES - 1);
            images.insert(0, (library, stress, image));
            0
        });
        images[place].2.fork(memory, seed, gate)
    })
}

/// Gives a heap that is new the host's functions. That is the host's work, which no budget but memory limits.
pub(crate) fn install(engine: &mut Engine) {
    let recipe = &gate_of(engine).recipe;
    let globals: Vec<_> = if recipe.is_installed { Vec::new() } else { recipe.registry.globals().collect() };
    if !globals.is_empty() {
        // They are held to the rules afterwards, as the library is.
        engine.set_screening(false);
        gate_of(engine).forget_rules();
        engine.start_call(Budgets::NONE);
        engine.clear();
        engine.start_slice(Slice::default());
        let request = Request { globals, ..Request::new(Target::Call(Operation::IDENTITY.into())) };
        // If they do not fit the memory limit, the first call finds that too.
        _ = engine.run(&mut moonpen_vm::Call::new(request));
    }
}

/// Replaces the heap by the one that the recipe starts from, which frees all that scripts have made.
pub(crate) fn renew(engine: &mut Engine) {
    let gate = gate_of(engine);
    gate.files.close_all();
    gate.audit.forget_heap();
    gate.forget_arrangement();
    let stand_in = Gate { recipe: gate.recipe.clone(), seed: gate.seed, ..Gate::default() };
    let mut fresh = engine_for(Box::new(stand_in));
    install(&mut fresh.engine());
    engine.take_heap_of(fresh);
}
