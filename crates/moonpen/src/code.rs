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
        /// The call used up one of its [`Limits`](crate::Limits).
        BudgetExceeded = "BUDGET_EXCEEDED",
        /// The script asked for something outside the sandbox that it was not granted.
        CapabilityDenied = "CAPABILITY_DENIED",
        /// The host cancelled the call.
        Cancelled = "CANCELLED",
        /// Moonpen or the host's code panicked. The sandbox has ended for good.
        Internal = "INTERNAL",
    }
}

names! {
    /// One of the [`Limits`](crate::Limits).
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
