//! Making a sandbox that has no more than both the host and a manifest allow.

use super::bundle::Bundle;
use super::manifest::Manifest;
use crate::builder::Builder;
use crate::error::Error;
use crate::sandbox::Sandbox;

/// The contract version of a host that names none, such as the `moonpen` command.
pub const CONTRACT: &str = "1";

impl Builder {
    /// Names the versions of the host's API that manifests may be written for. The default is [`CONTRACT`].
    pub fn contracts(mut self, versions: impl IntoIterator<Item = impl Into<String>>) -> Builder {
        self.gate.recipe.contracts = Some(versions.into_iter().map(Into::into).collect());
        self
    }

    /// Makes the sandbox for a bundle, whose files become its modules.
    ///
    /// Under a manifest, each limit is the lower of the host's and the manifest's. A contract version that the host
    /// does not have is `INVALID_MANIFEST`.
    pub fn build_for(mut self, bundle: &Bundle) -> Result<Sandbox, Error> {
        if let Some(manifest) = bundle.manifest() {
            manifest.check_contract(self.gate.recipe.contracts.as_deref().unwrap_or(&[CONTRACT.into()]))?;
            self.gate.recipe.limits = manifest.limits.lower(self.gate.recipe.limits);
        }
        self.gate.recipe.modules_mut().bundled = bundle.files.clone();
        Ok(self.build())
    }
}

impl Manifest {
    /// Gives `INVALID_MANIFEST` if it was written for a contract version that is not among the host's.
    pub fn check_contract(&self, hosts: &[String]) -> Result<(), Error> {
        let Some(contract) = self.contract.as_ref().filter(|ours| !hosts.contains(ours)) else {
            return Ok(());
        };
        let hosts = hosts.join("' or '");
        let reason =
            format!("it was written for contract '{contract}', but this host has contract '{hosts}'");
        Err(self.document.fault(self.contract_span.clone(), reason))
    }

    /// Gives `INVALID_MANIFEST`, with the line and the nearest name, if it asks for a capability that is not known.
    pub fn check_capabilities<'a>(&self, known: impl IntoIterator<Item = &'a str>) -> Result<(), Error> {
        let known: Vec<_> = known.into_iter().collect();
        match self.capabilities.iter().find(|request| !known.contains(&&*request.capability)) {
            Some(request) => {
                Err(self.document.unknown(request.span.clone(), "capability", &request.capability, &known))
            }
            None => Ok(()),
        }
    }
}
