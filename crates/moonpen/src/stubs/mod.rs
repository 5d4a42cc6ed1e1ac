//! A host's API, written out for editors and for models.

mod annotations;
mod prompt;

pub(crate) use prompt::entries;

use crate::gate::{Registry, Signature};
use crate::{Library, Sandbox};

impl Registry {
    /// A definition file for the Lua language server, LuaLS.
    ///
    /// ```
    /// let stubs = moonpen::Registry::default().stubs();
    /// assert!(stubs.starts_with("---@meta") && stubs.contains("function capabilities.list() end"));
    /// ```
    pub fn stubs(&self) -> String {
        annotations::Annotations(self).to_string()
    }

    /// The API for a prompt: one line for each function, class and member.
    ///
    /// ```
    /// use moonpen::{HostFunction, Registry};
    ///
    /// let double = HostFunction::new("double", |_, n: i64| Ok(2 * n)).parameters(["n"]).description("Doubles it.");
    /// let registry = Registry::builder().function(double).build()?;
    /// assert!(registry.api_text().ends_with("double(n: integer) -> integer  -- Doubles it.\n"));
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn api_text(&self) -> String {
        entries(self).into_iter().map(|entry| entry.text + "\n").collect()
    }
}

impl Sandbox {
    /// The same as [`Registry::api_text`], without the built-in functions that its library or its grants rule out.
    ///
    /// ```
    /// assert!(!moonpen::Sandbox::new().api_text().contains("storage.get"));
    /// ```
    pub fn api_text(&self) -> String {
        let is_in =
            |library: &Library, function: &Signature| library.names().any(|name| name == function.name);
        let is_of_use = |function: &Signature| {
            let is_granted = function.capability.as_ref().is_none_or(|name| self.gate().holds(name, None));
            !is_in(&Library::standard(), function) || is_in(self.library(), function) && is_granted
        };
        let listed =
            entries(self.registry()).into_iter().filter(|entry| entry.function.is_none_or(is_of_use));
        listed.map(|entry| entry.text + "\n").collect()
    }
}

/// What a caller must know beyond a function's description, as sentences.
fn conditions(function: &Signature) -> Vec<String> {
    let scope = function.scope_argument.and_then(|position| function.parameters.get(position));
    let scope = scope.map(|parameter| format!(" for its `{}`", parameter.name)).unwrap_or_default();
    let capability = function.capability.as_ref().map(|capability| format!("Needs `{capability}`{scope}."));
    let lease = function.lease.as_ref().map(|resource| format!("Takes the lease on `{resource}`."));
    let cost = (function.actions > 1).then(|| format!("Costs {} actions.", function.actions));
    [capability, lease, cost].into_iter().flatten().collect()
}

fn one_line(text: &str) -> String {
    text.split(|one: char| one.is_whitespace() || one.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
