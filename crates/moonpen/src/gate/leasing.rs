//! Keeping a function that names a lease from acting without it.

use super::access::refused;
use super::async_context::Results;
use super::context::Context;
use super::function::HostFunction;
use super::outer::Outer;
use crate::error::Error;

/// Decides who may use the resources that host functions name.
pub(crate) trait Leases: Send {
    fn acquire(&mut self, resource: &str) -> Result<(), Error>;

    /// Gives a future that stands for `work`, which is dropped as soon as the lease is lost.
    fn bind(&mut self, resource: &str, work: Results) -> Results;
}

impl Context<'_> {
    /// The run can pause while arguments are copied out, and lose the lease that it was admitted with.
    #[inline(always)]
    pub(super) fn confirm_lease(&mut self, function: &HostFunction) -> Result<(), Error> {
        function.signature.lease.as_ref().map_or(Ok(()), |resource| self.acquire(function, resource))
    }

    #[inline(never)]
    fn acquire(&mut self, function: &HostFunction, resource: &str) -> Result<(), Error> {
        let held = self.gate().leases.as_mut().map_or(Ok(()), |leases| leases.get_mut().acquire(resource));
        held.map_err(|error| refused(&mut self.engine, function.needs(), error))
    }

    pub(super) fn under_lease(&mut self, work: Results) -> Results {
        let resource = Outer::of(self.function).as_function().and_then(|function| function.needs().lease);
        match (resource, &mut self.gate().leases) {
            (Some(resource), Some(leases)) => leases.get_mut().bind(resource, work),
            _ => work,
        }
    }
}
