//! How a host gives a sandbox its rules and defines its globals.

use moonpen_vm::Value;

use crate::builder::Builder;
use crate::convert::IntoValue;
use crate::error::Error;
use crate::gate::{Context, Descriptor, Inquiry, Rule, RuleId, Subject, arrange};
use crate::sandbox::Sandbox;

impl Builder {
    /// Adds a rule. The first gets the [number](RuleId) 1.
    pub fn rule(mut self, rule: Rule) -> Builder {
        self.gate.add_rule(rule);
        self
    }

    /// Gives it a global that scripts can overwrite, and that is otherwise as a [`Descriptor`] makes it.
    pub fn global(mut self, name: &str, value: impl IntoValue) -> Result<Builder, Error> {
        self.gate.define(name, Descriptor::value(value.into_value()?).writable().configurable())?;
        Ok(self)
    }
}

impl Sandbox {
    /// Adds a rule, which applies from the next crossing on, even in a call that is paused.
    pub fn add_rule(&mut self, rule: Rule) -> RuleId {
        self.gate_mut().add_rule(rule)
    }

    /// Removes a rule, and returns whether it was there.
    pub fn remove_rule(&mut self, id: RuleId) -> bool {
        self.gate_mut().remove_rule(id)
    }

    /// The rule that would decide if this value were to enter now, and the name of its action, such as `block`.
    pub fn deciding_rule(&mut self, value: &Value) -> Result<Option<(RuleId, &'static str)>, Error> {
        let (Some(rules), Some(subject)) = (self.gate().recipe.rules.clone(), Subject::new(value)) else {
            return Ok(None);
        };
        let deciding = rules.deciding(&subject, &mut Inquiry::new(Some(&[])));
        Ok(deciding
            .map_err(|open| open.into_error(&mut self.vm.engine()))?
            .map(|(id, rule)| (*id, rule.action.name())))
    }

    /// Defines a global, unless it has a definition that is not configurable.
    pub fn define(&mut self, name: &str, descriptor: Descriptor) -> Result<(), Error> {
        self.gate_mut().define(name, descriptor)
    }

    /// Sets what scripts see as the read-only global `script`.
    pub fn set_script(&mut self, value: impl IntoValue) -> Result<(), Error> {
        self.define("script", Descriptor::value(value.into_value()?).configurable())
    }
}

impl Context<'_> {
    fn apply_rules(&mut self) {
        let work = arrange(&mut self.engine);
        self.engine.charge(work);
    }

    /// Adds a rule, which applies from this function's own results on.
    pub fn add_rule(&mut self, rule: Rule) -> RuleId {
        let id = self.gate().add_rule(rule);
        self.apply_rules();
        id
    }

    /// Removes a rule, and returns whether it was there.
    pub fn remove_rule(&mut self, id: RuleId) -> bool {
        let was_there = self.gate().remove_rule(id);
        self.apply_rules();
        was_there
    }
}
