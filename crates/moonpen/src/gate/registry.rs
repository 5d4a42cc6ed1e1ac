//! A host's API, built once and shared by its sandboxes.

use std::any::TypeId;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, LazyLock};

use moonpen_compiler::is_name;
use moonpen_vm::{Global, HostValue, Value};

use super::builtins;
use super::capability::{Capability, Grant, split};
use super::class::{Class, Definition};
use super::function::HostFunction;
use super::outer::Outer;
use super::signature::{ClassSignature, Signature};
use crate::code::ErrorCode;
use crate::error::{Error, invalid};
use crate::nearest::nearest;

#[derive(Clone)]
struct Contents {
    capabilities: Vec<Capability>,
    /// The built-in ones come first. The library installs those, and the registry the others.
    functions: Vec<HostValue>,
    classes: Vec<Arc<Definition>>,
}

static BUILT_IN: LazyLock<Contents> = LazyLock::new(|| Contents {
    capabilities: builtins::capabilities(),
    functions: builtins::functions()
        .into_iter()
        .map(|function| Outer::Function(function).into_value())
        .collect(),
    classes: Vec::new(),
});

/// A host's capabilities, functions and classes. Build it once: it never changes, and cloning it is cheap.
///
/// Every sandbox that is built with it has all of its functions among its globals, and can call those whose capability
/// it holds. The default has only the built-in capabilities.
///
/// ```
/// use moonpen::{Capability, ErrorCode, HostFunction, Registry, Sandbox};
///
/// let registry = Registry::builder()
///     .capability(Capability::new("stock", "See what is in stock"))
///     .function(HostFunction::new("stock.count", |_, _article: String| Ok(3)).capability("stock"))
///     .build()?;
///
/// let mut trusted = Sandbox::builder().registry(&registry).grant("stock")?.build();
/// assert_eq!(trusted.eval::<u32>("return stock.count('tea')")?, 3);
/// let mut stranger = Sandbox::builder().registry(&registry).build();
/// assert_eq!(stranger.run("stock.count('tea')").unwrap_err().code(), ErrorCode::CapabilityDenied);
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Registry(Option<Arc<Contents>>);

/// Gathers what a [`Registry`] has. Get one from [`Registry::builder`].
#[must_use]
pub struct RegistryBuilder(Contents);

fn function_of(value: &HostValue) -> &HostFunction {
    Outer::of(value).as_function().expect("only functions are registered")
}

impl Registry {
    /// Starts from the built-in capabilities.
    pub fn builder() -> RegistryBuilder {
        Registry::default().to_builder()
    }

    /// Starts another registry from all that this one has.
    pub fn to_builder(&self) -> RegistryBuilder {
        RegistryBuilder(self.contents().clone())
    }

    fn contents(&self) -> &Contents {
        self.0.as_deref().unwrap_or_else(|| &BUILT_IN)
    }

    /// Its capabilities, the built-in ones first.
    pub fn capabilities(&self) -> impl Iterator<Item = &Capability> {
        self.contents().capabilities.iter()
    }

    /// Its functions, first the built-in ones that the standard library has.
    pub fn functions(&self) -> impl Iterator<Item = &Signature> {
        self.contents().functions.iter().map(|function| &function_of(function).signature)
    }

    /// Its classes.
    pub fn classes(&self) -> impl Iterator<Item = &ClassSignature> {
        self.contents().classes.iter().map(|class| &class.signature)
    }

    /// The function with this name, as the value that scripts have.
    pub fn function(&self, name: &str) -> Option<Value> {
        self.contents().functions.iter().find(|function| function.name() == name).cloned().map(Value::from)
    }

    /// The same, unless it is one that the library installs.
    pub(super) fn own_function(&self, name: &str) -> Option<Value> {
        self.function(name).filter(|_| Registry::default().function(name).is_none())
    }

    pub(super) fn class_of(&self, type_id: TypeId) -> Option<&Arc<Definition>> {
        self.contents().classes.iter().find(|class| class.type_id == type_id)
    }

    /// The functions that the library does not install.
    pub(crate) fn globals(&self) -> impl Iterator<Item = Global> {
        let own = self.0.iter().flat_map(|contents| &contents.functions[BUILT_IN.functions.len()..]);
        own.map(|function| {
            let (owner, name) = function.name().rsplit_once('.').unwrap_or(("", function.name()));
            Global { owner: owner.into(), name: name.into(), value: function.clone().into(), is_json: false }
        })
    }

    /// Makes a grant of `CAPABILITY[=SCOPE]`, and opens what its scope names.
    pub(crate) fn grant(&self, grant: &str, is_developer: bool) -> Result<Arc<Grant>, Error> {
        let (name, scope) = split(grant);
        let capability = self.contents().capability(name)?;
        if capability.is_developer_only && !is_developer {
            let message = format!("the capability '{name}' can be granted only in developer mode");
            return Err(Error::new(ErrorCode::CapabilityDenied, message));
        }
        let resource = match (scope, capability.open) {
            (Some(_), _) if !capability.is_scoped => {
                Err(invalid(format!("the capability '{name}' takes no scope")))
            }
            (Some(""), _) | (None, Some(_)) => {
                Err(invalid(format!("the capability '{name}' needs a scope: {name}=…")))
            }
            (Some(scope), Some(open)) => open(scope).map(Some),
            _ => Ok(None),
        };
        Ok(Grant::new(name, scope, resource?))
    }
}

impl Contents {
    fn capability(&self, name: &str) -> Result<&Capability, Error> {
        self.capabilities.iter().find(|capability| capability.name == name).ok_or_else(|| {
            let known = self.capabilities.iter().map(|capability| &*capability.name);
            let hint = match nearest(name, known.clone()) {
                Some(near) => format!("did you mean '{near}'?"),
                None => format!("there are {}", Vec::from_iter(known).join(", ")),
            };
            invalid(format!("there is no capability '{name}'; {hint}"))
        })
    }

    fn check_function(
        &self,
        Signature { name, capability, scope_argument, is_raw, .. }: &Signature,
    ) -> Result<(), Error> {
        let capability = capability.as_ref().map(|capability| self.capability(capability)).transpose();
        match capability.map_err(|error| invalid(format!("the function '{name}': {}", error.message())))? {
            None if *is_raw => Err(invalid(format!("the raw function '{name}' names no capability"))),
            capability if scope_argument.is_some() && !capability.is_some_and(|one| one.is_scoped) => {
                Err(invalid(format!(
                    "the function '{name}' takes a scope, but names no capability that has scopes"
                )))
            }
            _ => Ok(()),
        }
    }
}

impl RegistryBuilder {
    /// Declares a capability.
    pub fn capability(mut self, capability: Capability) -> RegistryBuilder {
        self.0.capabilities.push(capability);
        self
    }

    /// Adds a function. With a name such as `orders.find`, it goes into a table, which may be a standard one.
    pub fn function(mut self, function: HostFunction) -> RegistryBuilder {
        self.0.functions.push(Outer::Function(function).into_value());
        self
    }

    /// Adds a class, for stubs and for [`Context::object`](crate::Context::object).
    pub fn class<T>(mut self, class: Class<T>) -> RegistryBuilder {
        self.0.classes.push(class.0);
        self
    }

    /// Makes the registry. A name that is taken or is no Lua name, or a capability that was not declared, is an
    /// `INVALID_ARGUMENT`.
    pub fn build(self) -> Result<Registry, Error> {
        let contents = self.0;
        let mut taken = BTreeSet::new();
        let capabilities = contents.capabilities.iter().map(|capability| ("capability", &*capability.name));
        let functions = contents.functions.iter().map(|function| ("function", function.name()));
        let classes = contents.classes.iter().map(|class| ("class", &*class.signature.name));
        for (kind, name) in capabilities.chain(functions).chain(classes) {
            let is_sound = match kind {
                "function" => name.split('.').all(is_name),
                _ => !name.is_empty() && !name.contains(|one: char| one == '=' || one.is_control()),
            };
            if !is_sound {
                return Err(invalid(format!("'{name}' cannot be the name of a {kind}")));
            } else if !taken.insert((kind, name)) {
                return Err(invalid(format!("there are two of the {kind} '{name}'")));
            }
        }
        for name in contents.functions.iter().map(HostValue::name) {
            let mut owners = name.match_indices('.').map(|(end, _)| &name[..end]);
            if let Some(owner) = owners.find(|owner| taken.contains(&("function", owner))) {
                return Err(invalid(format!("'{owner}' is a function, so it cannot hold '{name}'")));
            }
        }
        let members = contents.classes.iter().flat_map(|class| class.functions());
        for function in contents.functions.iter().map(function_of).chain(members) {
            contents.check_function(&function.signature)?;
        }
        Ok(Registry(Some(Arc::new(contents))))
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_list().entries(self.functions().map(|function| &function.name)).finish()
    }
}
