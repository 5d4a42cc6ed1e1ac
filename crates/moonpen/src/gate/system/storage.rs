//! `storage.get`, `storage.set` and `storage.keys`.

use std::path::Path;
use std::sync::Arc;

use moonpen_vm::{Table, Value};

use crate::code::ErrorCode;
use crate::convert::{Bytes, FromValues, IntoValues};
use crate::error::Error;
use crate::files::Protected;
use crate::gate::capability::Resource;
use crate::gate::{Gate, Grant, HostFunction};
use crate::storage::{Owner, Storage};

/// What handing a request to the file's thread, and being woken by it, is worth in fuel.
const REQUEST_COST: u64 = 2048;

pub(in crate::gate) fn open_storage(path: &str) -> Result<Resource, Error> {
    Ok(Arc::new(Storage::open(path)?))
}

pub(in crate::gate) fn storage_functions() -> [HostFunction; 3] {
    let get =
        function("storage.get", |storage, owner, Bytes(key)| async move { storage.get(&owner, key).await });
    let set = function("storage.set", |storage, owner, (Bytes(key), value): (Bytes, Value)| async move {
        storage.set(&owner, key, value).await
    });
    let keys =
        function(
            "storage.keys",
            |storage, owner, ()| async move { storage.keys(&owner).await.map(Table::array) },
        );
    [
        get.parameters(["key"]).description("Gives the value that is stored under a key, or nil."),
        keys.types(&[], &["string[]"]).description("Lists the keys that have a value."),
        set.parameters(["key", "value"])
            .description("Stores plain data under a key, for later runs. Nil removes the key."),
    ]
}

fn function<A: FromValues, R: IntoValues, F: Future<Output = Result<R, Error>> + Send + 'static>(
    name: &str,
    work: impl Fn(Storage, Owner, A) -> F + Send + Sync + 'static,
) -> HostFunction {
    let mut function = HostFunction::new(name, move |context, arguments| {
        context.charge(REQUEST_COST)?;
        let gate = context.gate();
        let revoked = || Error::new(ErrorCode::CapabilityDenied, "the capability 'storage' has been revoked");
        let storage = gate.storage().ok_or_else(revoked)?.clone();
        let work = work(storage, gate.recipe.surroundings.owner.clone().unwrap_or_default(), arguments);
        Ok(context.defer(async move { Ok(work.await?) }))
    });
    function.signature.is_async = true;
    function.capability("storage")
}

impl Gate {
    fn storage(&self) -> Option<&Storage> {
        self.live_grants().filter_map(|grant| grant.resource()).last()
    }

    pub(super) fn prepare_for_storage(&mut self, grant: &Grant) -> Result<(), Error> {
        let Some(path) = grant.resource().map(Storage::path) else { return Ok(()) };
        if let Some(other) = self.storage().map(Storage::path).filter(|&other| other != path) {
            let message =
                format!("a sandbox can have one storage file, and this one has {}", other.display());
            return Err(Error::new(ErrorCode::InvalidArgument, message));
        }
        // The path as it was written may pass through links, which the next run would follow too.
        let written = grant.scope.as_deref().map_or(path, Path::new);
        self.protect(Protected::new("the storage file", written)?)
    }
}
