//! Making a sandbox that has no more than both the host and a manifest allow.

use std::mem;

use super::bundle::Bundle;
use super::manifest::Manifest;
use super::record::Provenance;
use super::request::{Narrower, Request};
use crate::builder::Builder;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::gate::Registry;
use crate::sandbox::Sandbox;

/// The contract version of a host that names none, such as the `moonpen` command.
pub const CONTRACT: &str = "1";

impl Builder {
    /// Names the versions of the host's API that manifests may be written for. The default is [`CONTRACT`].
    pub fn contracts(mut self, versions: impl IntoIterator<Item = impl Into<String>>) -> Builder {
        self.gate.recipe.contracts = Some(versions.into_iter().map(Into::into).collect());
        self
    }

    /// Makes the sandbox for a bundle, whose files become its modules and assets.
    ///
    /// Under a manifest, each limit is the lower of the host's and the manifest's, and of the grants only what the
    /// manifest asks for is left. A contract version or a capability that the host lacks is `INVALID_MANIFEST`.
    /// Unless the host has named an owner, storage is private to the manifest's name and the signer.
    pub fn build_for(mut self, bundle: &Bundle) -> Result<Sandbox, Error> {
        if let Some(manifest) = bundle.manifest() {
            let recipe = &mut self.gate.recipe;
            manifest.check(&recipe.registry, recipe.contracts.as_deref().unwrap_or(&[CONTRACT.into()]))?;
            recipe.limits = manifest.limits.lower(recipe.limits);
            self.narrow_grants(&manifest.capabilities)?;
        }
        if !bundle.files.is_empty() {
            self.gate.recipe.modules_mut().bundled = bundle.files.clone();
            let registry = bundle.registry(&self.gate.recipe.registry);
            self = self.registry(&registry);
        }
        #[cfg(feature = "storage")]
        if let Some(name) = bundle.manifest().and_then(|manifest| manifest.name.as_ref()) {
            self.gate.recipe.surroundings.owner.get_or_insert_with(|| bundle.provenance.owner(name));
        }
        self.gate.audit.bundle = Some(bundle.provenance.hash);
        self.gate.recipe.provenance = Some(bundle.provenance.clone());
        Ok(self.build())
    }

    fn narrow_grants(&mut self, requests: &[Request]) -> Result<(), Error> {
        for grant in mem::take(&mut self.gate.grants).into_iter().filter(|grant| grant.is_live()) {
            let written = grant.to_string();
            let those = |narrower| {
                requests
                    .iter()
                    .filter(|request| request.narrower(&written) == Some(narrower))
                    .collect::<Vec<_>>()
            };
            if those(Narrower::Grant).is_empty() {
                for request in those(Narrower::Request) {
                    self.gate.grant(&request.to_string())?;
                }
            } else {
                self.gate.grants.push(grant);
            }
        }
        Ok(())
    }
}

impl Sandbox {
    /// That of the bundle which it was [built for](Builder::build_for).
    pub fn provenance(&self) -> Option<&Provenance> {
        self.gate().recipe.provenance.as_deref()
    }
}

impl Provenance {
    /// Whose data it reaches in a storage file under a name: only code with the same signer shares that.
    #[cfg(feature = "storage")]
    pub(crate) fn owner(&self, name: &str) -> crate::Owner {
        self.signer.map_or_else(|| crate::Owner::unsigned(name), |key| crate::Owner::signed(name, key.0))
    }

    /// Passes a grant that is made after the sandbox was built, unless it gives more than the manifest asks for.
    pub(crate) fn admit(&self, grant: &str) -> Result<(), Error> {
        let is_asked_for = |request: &Request| request.narrower(grant) == Some(Narrower::Grant);
        if self.manifest.is_none() || self.requests().iter().any(is_asked_for) {
            return Ok(());
        }
        let message = format!("the manifest of {} does not ask for '{grant}'", self.name());
        Err(Error::new(ErrorCode::CapabilityDenied, message))
    }
}

impl Manifest {
    /// Gives `INVALID_MANIFEST` unless a host with this registry and these contract versions can meet it.
    pub fn check(&self, registry: &Registry, contracts: &[String]) -> Result<(), Error> {
        self.check_contract(contracts)?;
        self.check_capabilities(registry.capabilities().map(|capability| &*capability.name))?;
        let takes_no_scope =
            |name| registry.capabilities().any(|known| known.name == name && !known.is_scoped);
        match self
            .capabilities
            .iter()
            .find(|request| request.scope.is_some() && takes_no_scope(&*request.capability))
        {
            Some(Request { capability, span, .. }) => Err(self
                .document
                .fault(span.clone(), format!("the capability '{capability}' takes no scope"))),
            None => Ok(()),
        }
    }

    /// Gives `INVALID_MANIFEST` if it was written for a contract version that is not among the host's.
    fn check_contract(&self, hosts: &[String]) -> Result<(), Error> {
        let Some(contract) = self.contract.as_ref().filter(|ours| !hosts.contains(ours)) else {
            return Ok(());
        };
        let hosts = hosts.join("' or '");
        let reason =
            format!("it was written for contract '{contract}', but this host has contract '{hosts}'");
        Err(self.document.fault(self.contract_span.clone(), reason))
    }

    /// Gives `INVALID_MANIFEST`, with the line and the nearest name, if it asks for a capability that is not known.
    pub(crate) fn check_capabilities<'a>(
        &self,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Result<(), Error> {
        let known: Vec<_> = known.into_iter().collect();
        match self.capabilities.iter().find(|request| !known.contains(&&*request.capability)) {
            Some(request) => {
                Err(self.document.unknown(request.span.clone(), "capability", &request.capability, &known))
            }
            None => Ok(()),
        }
    }
}
