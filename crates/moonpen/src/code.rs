//! The stable names of what can go wrong.

use std::fmt;

macro_rules! names {
    ($(#[$doc:meta])* $type:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type { $($(#[$variant_doc])* $variant,)+ }

        impl $type {
            /// Its name in reports, which never changes.
            pub fn as_str(self) -> &'static str {
                match self { $($type::$variant => $name,)+ }
            }

            /// The one with that name.
            pub fn from_name(name: &str) -> Option<$type> {
                match name { $($name => Some($type::$variant),)+ _ => None }
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
                out.serialize_str(self.as_str())
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.pad(self.as_str())
            }
        }
    };
}

names! {
    /// The kind of an [`Error`](crate::Error). A script cannot choose it: what it raises is a `RuntimeError`.
    ErrorCode {
        /// The source is not Lua 5.4.
        SyntaxError = "SYNTAX_ERROR",
        /// The script raised an error, or called `os.exit` with a failing status.
        RuntimeError = "RUNTIME_ERROR",
        /// Something that was passed in cannot be used.
        InvalidArgument = "INVALID_ARGUMENT",
        /// The host's own code failed.
        HostError = "HOST_ERROR",
        /// Another holder has the resource that the function needs.
        LeaseConflict = "LEASE_CONFLICT",
        /// The call used up one of its [`Limits`](crate::Limits).
        BudgetExceeded = "BUDGET_EXCEEDED",
        /// The script asked for something outside the sandbox that it was not granted.
        CapabilityDenied = "CAPABILITY_DENIED",
        /// A rule refused the script a value, or a write.
        AccessDenied = "ACCESS_DENIED",
        /// The host or a rule ended the sandbox.
        Terminated = "TERMINATED",
        /// The host cancelled the call.
        Cancelled = "CANCELLED",
        /// A pack is not whole, or not signed by a trusted key. None of it ran.
        UntrustedPack = "UNTRUSTED_PACK",
        /// A manifest cannot be read or cannot be met. No code ran.
        InvalidManifest = "INVALID_MANIFEST",
        /// The host could not release something that a plugin held.
        CleanupFailed = "CLEANUP_FAILED",
        /// Moonpen or the host's code panicked. The sandbox has ended for good.
        Internal = "INTERNAL",
    }
}

names! {
    /// One of the [`Limits`](crate::Limits), or of a plugin's or a grant's.
    Budget {
        /// Work.
        Fuel = "fuel",
        /// Running time.
        Time = "time",
        /// Elapsed time.
        Wall = "wall",
        /// Live memory.
        Memory = "memory",
        /// Printed and returned bytes.
        Output = "output",
        /// The size of one chunk.
        Source = "source",
        /// What the calls of host functions cost.
        Actions = "actions",
        /// The events that a plugin emits.
        Events = "events",
        /// The lines that a plugin logs.
        Logs = "logs",
        /// What waits for a plugin's turn.
        Queue = "queue",
        /// Stored bytes.
        Storage = "storage",
    }
}

impl ErrorCode {
    /// Whether it ends the run in a way that no script can catch.
    pub(crate) fn stops(self) -> bool {
        use ErrorCode::*;
        matches!(self, BudgetExceeded | Terminated | Cancelled | CleanupFailed | Internal)
    }
}

pub(crate) fn budget_of(budget: moonpen_vm::Budget) -> Budget {
    match budget {
        moonpen_vm::Budget::Fuel => Budget::Fuel,
        moonpen_vm::Budget::Time => Budget::Time,
        moonpen_vm::Budget::Wall => Budget::Wall,
        moonpen_vm::Budget::Memory => Budget::Memory,
        moonpen_vm::Budget::Output => Budget::Output,
        moonpen_vm::Budget::Source => Budget::Source,
    }
}
