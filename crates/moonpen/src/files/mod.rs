//! The host's files and standard input, as far as scripts may have them. The gate decides who may.
//!
//! What must stay true:
//!
//! - Every file is reached through a granted folder's handle, never by a path of the process's.
//! - Nothing here waits for anything but a disk.
//! - What a script has written reaches its file, or somebody is told that it has not.

mod buffered;
mod folder;
mod input;
mod protection;
mod quota;

pub(crate) use buffered::Buffered;
pub(crate) use folder::{Folder, check_kind, is_escape};
pub(crate) use input::Input;
pub(crate) use protection::Protected;
pub use quota::FileLimits;
pub(crate) use quota::{NEW_FILE_BYTES, Quota, Ticket};
