//! What stands for the `storage` capability in a build without that feature.

use crate::code::ErrorCode;
use crate::error::Error;
use crate::gate::HostFunction;
use crate::gate::capability::Resource;

pub(in crate::gate) fn open_storage(_path: &str) -> Result<Resource, Error> {
    Err(Error::new(ErrorCode::InvalidArgument, "this build of Moonpen lacks the feature `storage`"))
}

/// As the capability cannot be granted, the gate refuses every call of them.
pub(in crate::gate) fn storage_functions() -> [HostFunction; 3] {
    ["storage.get", "storage.keys", "storage.set"]
        .map(|name| HostFunction::new(name, |_, ()| Ok(())).capability("storage"))
}
