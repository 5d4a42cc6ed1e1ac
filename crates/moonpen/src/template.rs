//! A sandbox that has been set up once, to be copied for each use.

use std::fmt;
use std::sync::Arc;

use crate::audit::Recorder;
use crate::builder::Builder;
use crate::error::Error;
use crate::failure::stop_error;
use crate::gate::{Gate, Grant, Recipe, arrange};
use crate::sandbox::Sandbox;

/// A sandbox at rest, from which any thread can fork fresh ones. Cloning it is cheap.
///
/// A fork starts with a copy of the template's heap, loaded modules and suspended coroutines included, and with its
/// limits, modules, registry, rules and grants. It has a random seed of its own, and none of the template's host state,
/// output or open files. Handles from the template are good in every fork. Host objects are shared, not copied.
///
/// ```
/// let mut sandbox = moonpen::Sandbox::new();
/// let count: moonpen::Function = sandbox.eval("local n = 0 return function() n = n + 1 return n end")?;
/// let template = sandbox.into_template()?;
/// for _request in 0..3 {
///     assert_eq!(template.fork().invoke::<i64>(&count, ())?, 1);
/// }
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone)]
pub struct Template(Arc<Parts>);

struct Parts {
    recipe: Recipe,
    grants: Vec<Arc<Grant>>,
    audit: Recorder,
}

impl Sandbox {
    /// Makes a template of it as it is now. A call that has not ended is abandoned. It fails if the sandbox has ended,
    /// or holds more than its memory limit.
    pub fn into_template(mut self) -> Result<Template, Error> {
        self.abandon();
        self.check_alive()?;
        arrange(&mut self.vm.engine());
        self.vm.come_to_rest().map_err(|stop| stop_error(stop, self.gate_mut()))?;
        let Gate { recipe, grants, audit, .. } = std::mem::take(self.gate_mut());
        let recipe = Recipe { image: Some(Arc::new(self.vm)), is_installed: true, ..recipe };
        let grants = grants.iter().filter(|grant| grant.is_live()).map(|grant| grant.copy()).collect();
        Ok(Template(Arc::new(Parts { recipe, grants, audit: audit.clone() })))
    }
}

impl Template {
    /// A fresh copy.
    pub fn fork(&self) -> Sandbox {
        self.builder().build()
    }

    /// Starts on a copy that gets its own state, seed, output, limits or further grants. Its library stays the
    /// template's.
    pub fn builder(&self) -> Builder {
        let Parts { recipe, grants, audit } = &*self.0;
        let grants = grants.iter().map(|grant| grant.copy()).collect();
        let mut recipe = recipe.clone();
        recipe.surroundings.part_ways();
        Builder::of(Gate::new(recipe, grants, audit.clone()))
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Template").field("limits", &self.0.recipe.limits).finish_non_exhaustive()
    }
}
