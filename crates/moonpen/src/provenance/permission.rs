//! What to show a person who is asked to grant a request.

use std::fmt;

use serde::Serialize;

use super::record::Provenance;
use super::request::Request;
use crate::{Registry, Risk};

/// A request, with what the host's registry says of its capability. It is displayed as one line, without its origin.
///
/// ```
/// let text = "--[[ moonpen\n name = 'greeter'\n capabilities = ['env=LANG']\n]]";
/// let bundle = moonpen::Bundle::script(moonpen::Source::new("greeter.lua", text)?)?;
/// let permissions = bundle.provenance().permissions(&moonpen::Registry::default());
/// assert_eq!(permissions[0].to_string(), "env=LANG: Read an environment variable (medium risk)");
/// # Ok::<(), moonpen::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Permission {
    /// What is asked for.
    pub request: Request,
    /// What it allows, in the host's words.
    pub description: String,
    /// How much harm it can do, or `None` if the host has no such capability.
    pub risk: Option<Risk>,
    /// Who asks for it: the name, version, author and signer.
    pub origin: String,
    /// Whether it can be granted only once the host has chosen a scope, such as a folder.
    pub lacks_scope: bool,
}

impl Provenance {
    /// Each capability that is asked for, with its description, risk and origin.
    pub fn permissions(&self, registry: &Registry) -> Vec<Permission> {
        let permission = |request: &Request| {
            let known = registry.capabilities().find(|capability| capability.name == request.capability);
            Permission {
                request: request.clone(),
                description: known.map_or("Unknown to this host", |known| &known.description).into(),
                risk: known.map(|known| known.risk),
                origin: self.to_string(),
                lacks_scope: request.scope.is_none() && known.is_some_and(|known| known.open.is_some()),
            }
        };
        self.requests().iter().map(permission).collect()
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.request, self.description)?;
        self.risk.iter().try_for_each(|risk| write!(out, " ({risk} risk)"))
    }
}
