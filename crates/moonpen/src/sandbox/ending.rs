//! How a sandbox ends: by termination, which can be undone, or by a panic, which cannot.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use moonpen_vm::Engine;

use super::Sandbox;
use crate::code::ErrorCode;
use crate::error::{Error, panic_message};
use crate::gate::{Run, renew};

/// Ending and reviving.
impl Sandbox {
    /// Ends the call, every coroutine and all pending host work, and frees all that scripts have made. Until it is
    /// revived, every call gives `TERMINATED` with this message.
    ///
    /// ```
    /// let mut sandbox = moonpen::Sandbox::new();
    /// sandbox.run("function greet() return 'hello' end")?;
    /// sandbox.terminate("the mod was uninstalled");
    /// assert!(sandbox.is_terminated() && sandbox.run("return 1").is_err());
    /// sandbox.revive();
    /// assert!(sandbox.eval::<bool>("return greet == nil")?);
    /// # Ok::<(), moonpen::Error>(())
    /// ```
    pub fn terminate(&mut self, message: &str) {
        self.abandon();
        self.gate_mut().termination.get_or_insert_with(|| message.into());
        renew(&mut self.vm.engine());
    }

    /// Whether the host, a host function or a rule has terminated it.
    pub fn is_terminated(&self) -> bool {
        self.gate().termination.is_some()
    }

    /// Makes a terminated sandbox usable again, as it was when it was built but with its present grants, rules and
    /// state. Handles from before stay dead.
    pub fn revive(&mut self) {
        self.gate_mut().termination = None;
    }

    #[inline]
    pub(crate) fn check_alive(&self) -> Result<(), Error> {
        match (&self.panic, &self.gate().termination) {
            (Some(reason), _) => {
                Err(Error::new(ErrorCode::Internal, format!("the sandbox has ended after a panic: {reason}")))
            }
            (_, Some(message)) => Err(Error::new(ErrorCode::Terminated, message.clone())),
            _ => Ok(()),
        }
    }

    pub(super) fn guarded<T>(&mut self, work: impl FnOnce(&mut Run, &mut Engine) -> T) -> Result<T, Error> {
        if self.panic.is_some() {
            self.check_alive()?;
        }
        catch_unwind(AssertUnwindSafe(|| work(&mut self.run, &mut self.vm.engine())))
            .map_err(|panic| self.end_after(&*panic))
    }

    /// A panic may leave the heap in any state, so it is dropped unseen.
    #[cold]
    pub(super) fn end_after(&mut self, panic: &(dyn Any + Send)) -> Error {
        self.panic = Some(panic_message(panic).into());
        self.run.abandon(&mut self.vm.engine());
        renew(&mut self.vm.engine());
        self.check_alive().expect_err("it has panicked")
    }
}
