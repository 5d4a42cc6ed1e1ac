//! Making one version of a plugin ready to run.

use std::io;
use std::sync::Arc;
use std::task::Waker;

use moonpen_vm::Stream;
use sync_wrapper::SyncWrapper;

use super::handle::PluginHandle;
use super::id::PluginId;
use super::instance::Instance;
use super::permissions::LeaseUses;
use super::plugin::{Configure, Plugin};
use super::port::Port;
use super::prelude::Prelude;
use super::tenant::{SharedLeases, Tenant};
use crate::error::Error;
use crate::limits::Limits;
use crate::source::file_name;
use crate::{
    Budget, Builder, Bundle, Call, ErrorCode, Function, Registry, Sandbox, Source, Storage, TableRef,
};

/// What all plugins of a runtime have in common.
pub(super) struct Assembly {
    pub registry: Registry,
    pub configure: Vec<Configure>,
    pub storage: Option<Storage>,
    pub leases: SharedLeases,
    pub lease_uses: Arc<LeaseUses>,
}

impl Assembly {
    /// Compiles the plugin, and runs none of it.
    pub fn assemble(&self, id: PluginId, plugin: &Plugin, waker: Waker) -> Result<Instance, Error> {
        let limits = plugin.lowered_limits();
        let port = Port::new(limits, plugin.bundle.entry().clone());
        let tenant = Arc::new(Tenant::new(id, plugin, port, waker, self.leases.clone()));
        let while_loading = Limits { memory: limits.heap_memory(), ..Limits::default() };
        let mut sandbox = self.builder(plugin, &tenant)?.limits(while_loading).build_for(&plugin.bundle)?;
        for grant in &plugin.revoked {
            sandbox.grants().revoke(grant);
        }
        let (prelude, main) = compile(&mut sandbox, &plugin.bundle, limits.source).map_err(|error| {
            if error.budget() == Some(Budget::Memory) { limits.restate(error) } else { error }
        })?;
        sandbox.set_limits(limits.for_calls());
        sandbox.start_call(Call::function(&main));
        Ok(Instance::new(sandbox, tenant, prelude, limits))
    }

    fn builder(&self, plugin: &Plugin, tenant: &Arc<Tenant>) -> Result<Builder, Error> {
        let mut builder = Sandbox::builder().registry(&self.registry);
        for configure in self.configure.iter().chain(&plugin.configure) {
            builder = configure(builder)?;
        }
        let owner = plugin.bundle.provenance().owner(&plugin.name);
        builder = builder.registry(&self.registry).storage_owner(owner.clone());
        for grant in &plugin.grants {
            builder = match (&**grant, &self.storage) {
                ("storage", Some(storage)) => builder.storage(storage, owner.clone())?,
                ("storage", None) => {
                    let message =
                        "the runtime has no storage to grant; give it one with `RuntimeBuilder::storage`";
                    return Err(Error::new(ErrorCode::InvalidArgument, message));
                }
                _ => builder.grant(grant)?,
            };
        }
        builder.gate.leases = Some(SyncWrapper::new(Box::new(PluginHandle(tenant.clone()))));
        let printer = tenant.clone();
        Ok(builder.state(PluginHandle(tenant.clone())).output(move |stream, piece| {
            let printed = printer.port().print(piece, stream == Stream::Err);
            // The failure ends the call at once, and the runtime then finds the reason.
            printed.map_err(|error| printer.condemn(error)).map_err(|()| io::Error::other("too many lines"))
        }))
    }
}

/// Gives the prelude and the main chunk.
fn compile(
    sandbox: &mut Sandbox,
    bundle: &Bundle,
    most_in_tick: usize,
) -> Result<(Prelude, Function), Error> {
    let prelude = Prelude::install(sandbox)?;
    preload(sandbox, bundle, most_in_tick)?;
    Ok((prelude, sandbox.load(bundle.call())?))
}

/// Compiles the modules that are too large for `require` to compile during a tick.
fn preload(sandbox: &mut Sandbox, bundle: &Bundle, most_in_tick: usize) -> Result<(), Error> {
    let entry = bundle.manifest().and_then(|manifest| manifest.entry.as_deref());
    let large = bundle.files().filter(|&(path, text)| text.len() > most_in_tick && Some(path) != entry);
    for (path, stem, text) in large.filter_map(|(path, text)| Some((path, path.strip_suffix(".lua")?, text)))
    {
        let Some(package) = sandbox.global::<Option<TableRef>>("package")? else { break };
        let Some(preload) = sandbox.get::<Option<TableRef>>(&package, "preload")? else { break };
        let loader = sandbox.load(Call::source(Source::new(&file_name(path), text)?))?;
        let folder =
            stem.strip_suffix("/init").filter(|folder| bundle.file(&format!("{folder}.lua")).is_none());
        for name in [stem].into_iter().chain(folder) {
            for spelling in [name.replace('/', "."), name.into()] {
                sandbox.set(&preload, spelling, loader.clone())?;
            }
        }
    }
    Ok(())
}
