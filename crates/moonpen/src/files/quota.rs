//! How much of the disk, and how many open files, a sandbox may have.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::code::Budget;
use crate::error::Error;
use crate::limits::size;

/// What making a file counts as, since even an empty one takes room on the disk.
pub const NEW_FILE_BYTES: u64 = 4096;

/// What a sandbox may do in the folders that it is granted.
///
/// ```
/// let limits = moonpen::FileLimits { written: 1 << 30, ..Default::default() };
/// let sandbox = moonpen::Sandbox::builder().file_limits(limits).build();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileLimits {
    /// Bytes written in the sandbox's life, with the holes that seeks leave and 4 KiB for each new file. The default is
    /// 64 MiB. Passing it is a `BUDGET_EXCEEDED` of the budget `storage`.
    pub written: u64,
    /// Files open at once. The default is 64. Past it, opening one fails as it does in C.
    pub open: usize,
}

impl Default for FileLimits {
    fn default() -> FileLimits {
        FileLimits { written: 64 << 20, open: 64 }
    }
}

/// The limits, and what has been used of them. Clones share it.
#[derive(Clone, Default)]
pub struct Quota(Arc<Mutex<Account>>);

#[derive(Default)]
struct Account {
    limits: FileLimits,
    written: u64,
    open: usize,
}

/// The right to have one file open.
pub struct Ticket(Quota);

impl Quota {
    /// Another with the same limits, and nothing used.
    pub fn afresh(&self) -> Quota {
        Quota(Arc::new(Mutex::new(Account { limits: self.0.lock().limits, ..Account::default() })))
    }

    pub fn restart(&self, limits: FileLimits) {
        let mut account = self.0.lock();
        (account.limits, account.written) = (limits, 0);
    }

    pub fn is_out_of_files(&self) -> bool {
        let account = self.0.lock();
        account.open >= account.limits.open
    }

    pub fn ticket(&self) -> Option<Ticket> {
        let mut account = self.0.lock();
        (account.open < account.limits.open).then(|| {
            account.open += 1;
            Ticket(self.clone())
        })
    }

    /// Counts bytes that are about to be written, unless they would exceed the limit.
    #[inline]
    pub fn spend(&self, bytes: u64) -> Result<(), Error> {
        let mut account = self.0.lock();
        let most = account.limits.written;
        account.written =
            account.written.checked_add(bytes).filter(|&all| all <= most).ok_or_else(|| exceeded(most))?;
        Ok(())
    }

    pub fn refund(&self, bytes: u64) {
        let mut account = self.0.lock();
        account.written = account.written.saturating_sub(bytes);
    }
}

#[cold]
fn exceeded(most: u64) -> Error {
    let message = format!("exceeded the storage budget of {} written to files", size(most as usize));
    let help = "if the script needs more, raise `FileLimits::written` in the library";
    Error::exceeded(Budget::Storage, message).with_help(|| Some(help.into()))
}

impl Ticket {
    pub fn quota(&self) -> &Quota {
        &self.0
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.0.lock().open -= 1;
    }
}
