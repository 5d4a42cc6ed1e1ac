//! What a host function can know of the plugin that calls it, and tie to that plugin's life.

use std::fmt;
use std::sync::{Arc, Weak};

use super::action::Action;
use super::holdings::Holding;
use super::id::PluginId;
use super::tenant::Tenant;
use crate::code::ErrorCode;
use crate::error::Error;
use crate::gate::{Leases, Results};
use crate::{Context, HostResult};

/// The plugin that has called a host function. Get it from [`Context::plugin`]; a clone may go to any thread.
///
/// After a reload, it still stands for the version that made the call.
///
/// ```
/// let whoami = moonpen::HostFunction::new("whoami", |context, ()| Ok(context.plugin()?.name().to_owned()));
/// ```
#[derive(Clone)]
pub struct PluginHandle(pub(super) Arc<Tenant>);

/// Something that a plugin holds. Dropping this does not release it.
#[derive(Clone, Debug)]
pub struct Resource {
    tenant: Weak<Tenant>,
    number: u64,
}

impl Context<'_> {
    /// The plugin that is calling. In a sandbox that is no plugin's, it is a `HOST_ERROR`.
    pub fn plugin(&mut self) -> Result<&PluginHandle, Error> {
        let outside = |_| Error::new(ErrorCode::HostError, "only a plugin can call this function");
        self.state::<PluginHandle>().map(|plugin| &*plugin).map_err(outside)
    }
}

impl PluginHandle {
    /// Its id.
    pub fn id(&self) -> PluginId {
        self.0.id
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Ties something of the host's to the plugin. `cleanup` runs exactly once: at [`Resource::release`], or else when
    /// the plugin ends, however it does. If it fails or panics, the plugin is stopped with `CLEANUP_FAILED`, in whose
    /// message `label` names the resource.
    ///
    /// If the plugin has ended, or has no memory left for another resource, `cleanup` runs at once and this fails.
    pub fn hold(
        &self,
        label: &str,
        cleanup: impl FnOnce() -> HostResult<()> + Send + 'static,
    ) -> Result<Resource, Error> {
        self.add(None, Holding::resource(label, None, cleanup))
    }

    /// The same for something that lasts only as long as the plugin has a lease, such as a camera that follows it.
    ///
    /// The plugin must hold that lease, and now keeps it beyond the present call. If another takes the lease,
    /// `cleanup` runs before that one's function does.
    pub fn hold_under(
        &self,
        lease: &str,
        label: &str,
        cleanup: impl FnOnce() -> HostResult<()> + Send + 'static,
    ) -> Result<Resource, Error> {
        self.add(Some(lease), Holding::resource(label, Some(lease), cleanup))
    }

    fn add(&self, lease: Option<&str>, holding: Holding) -> Result<Resource, Error> {
        let mut port = self.0.port();
        let refusal = if port.has_ended {
            Error::new(ErrorCode::Terminated, format!("the plugin {} has ended", self.name()))
        } else if let Err(error) = port.reserve_entry() {
            error
        } else if let Some(lease) = lease.filter(|lease| !port.holdings.keep_lease(lease)) {
            Error::new(ErrorCode::LeaseConflict, format!("the plugin does not hold the lease '{lease}'"))
        } else {
            return Ok(Resource { tenant: Arc::downgrade(&self.0), number: port.holdings.add(holding) });
        };
        drop(port);
        self.0.release_now(vec![holding])?;
        Err(refusal)
    }
}

impl Resource {
    /// Runs its cleanup now, unless that has run.
    pub fn release(&self) -> Result<(), Error> {
        let Some(tenant) = self.tenant.upgrade() else { return Ok(()) };
        let holding = tenant.port().holdings.take_resource(self.number);
        tenant.release_now(holding.into_iter().collect())
    }
}

impl Leases for PluginHandle {
    fn acquire(&mut self, resource: &str) -> Result<(), Error> {
        self.0.acquire(resource)
    }

    fn bind(&mut self, resource: &str, work: Results) -> Results {
        let (action, stand_in) = Action::new(resource, work);
        let mut port = self.0.port();
        port.actions.retain(Action::is_pending);
        port.actions.push(action);
        stand_in
    }
}

impl fmt::Debug for PluginHandle {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_tuple("PluginHandle").field(&self.name()).finish()
    }
}
