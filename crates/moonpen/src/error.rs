//! Why a call failed.

use std::any::Any;
use std::fmt;
use std::sync::OnceLock;

use moonpen_vm::{HostError, Value};
use parking_lot::Mutex;

use crate::code::{Budget, ErrorCode};
use crate::location::{Location, SourceLine};

/// Any failure of the host's own.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;

type Adviser = Box<dyn FnOnce(Option<&Location>) -> Option<String> + Send>;

/// Why a call failed, or a script could not be read or compiled.
///
/// Its texts may come from a script. Displaying it escapes their control characters; the accessors do not.
///
/// ```
/// let error = moonpen::Sandbox::new().run("return math.flor(1.5)").unwrap_err();
/// assert_eq!((error.code(), error.line()), (moonpen::ErrorCode::RuntimeError, Some(1)));
/// assert_eq!(error.help(), Some("did you mean `math.floor`?"));
/// ```
pub struct Error(Box<Details>);

struct Details {
    code: ErrorCode,
    budget: Option<Budget>,
    message: String,
    location: Option<Location>,
    traceback: Vec<String>,
    /// It may take a search of the source, which a call's deadline should not wait for.
    adviser: Mutex<Option<Adviser>>,
    help: OnceLock<Option<String>>,
    value: Option<Value>,
    cause: Option<Cause>,
}

impl Error {
    /// An error with only a code and a message.
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Error {
        let message = message.into();
        Error(Box::new(Details {
            code,
            budget: None,
            message,
            location: None,
            traceback: Vec::new(),
            adviser: Mutex::new(None),
            help: OnceLock::new(),
            value: None,
            cause: None,
        }))
    }

    /// A `BUDGET_EXCEEDED`. From a host function, it ends the call in a way that no script can catch.
    pub fn exceeded(budget: Budget, message: impl Into<String>) -> Error {
        let mut error = Error::new(ErrorCode::BudgetExceeded, message);
        error.0.budget = Some(budget);
        error
    }

    /// The same for one of the sandbox's own limits, which the help tells how to raise.
    pub(crate) fn over_limit(budget: Budget, message: String) -> Error {
        Error::exceeded(budget, message).with_help(move || {
            Some(format!("if the script needs more, raise `--{budget}` (`Limits::{budget}` in the library)"))
        })
    }

    /// Adds advice for the host's user, which is worked out when it is first asked for. Scripts do not see it.
    pub fn with_help(self, help: impl FnOnce() -> Option<String> + Send + 'static) -> Error {
        self.with_help_at(|_| help())
    }

    /// The same for advice that depends on the place, which may yet be corrected.
    pub(crate) fn with_help_at(
        mut self,
        adviser: impl FnOnce(Option<&Location>) -> Option<String> + Send + 'static,
    ) -> Error {
        self.0.adviser = Mutex::new(Some(Box::new(adviser)));
        self.0.help = OnceLock::new();
        self
    }

    pub(crate) fn at(mut self, location: Option<Location>, traceback: Vec<String>) -> Error {
        (self.0.location, self.0.traceback) = (location, traceback);
        self
    }

    pub(crate) fn with_value(mut self, value: Option<Value>) -> Error {
        self.0.value = value;
        self
    }

    pub(crate) fn with_cause(mut self, cause: Option<Cause>) -> Error {
        self.0.cause = cause;
        self
    }

    /// Another with the same code, budget, message and help.
    pub(crate) fn restated(&self) -> Error {
        let help = self.help().map(str::to_owned);
        let mut error = Error::new(self.code(), self.message()).with_help(|| help);
        error.0.budget = self.0.budget;
        error
    }

    /// As a script catches it.
    pub(crate) fn for_script(&self) -> HostError {
        HostError {
            code: self.code().to_string(),
            message: self.message().into(),
            budget: self.budget().map(|budget| budget.to_string()),
            help: self.help().map(Into::into),
        }
    }

    /// What the script raised, if that is no string. A table is a handle. Returned from a host function, the error
    /// raises this value again.
    pub fn value(&self) -> Option<&Value> {
        self.0.value.as_ref()
    }

    pub(crate) fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// What kind of error it is.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// Which budget ran out, if the code is [`ErrorCode::BudgetExceeded`].
    pub fn budget(&self) -> Option<Budget> {
        self.0.budget
    }

    /// What went wrong. For Lua's own errors it is what `pcall` would have given, up to 64 KiB of it.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The name of the chunk in which it arose.
    pub fn file(&self) -> Option<&str> {
        self.0.location.as_ref().map(|location| &*location.file)
    }

    /// The line at which it arose.
    pub fn line(&self) -> Option<u32> {
        self.0.location.as_ref().map(|location| location.line)
    }

    /// The text of that line.
    pub fn source_line(&self) -> Option<SourceLine> {
        self.0.location.as_ref()?.source_line()
    }

    /// What would likely put it right, for a person or a model to act on.
    pub fn help(&self) -> Option<&str> {
        self.0.help.get_or_init(|| self.0.adviser.lock().take()?(self.location())).as_deref()
    }

    /// The calls that were in progress, innermost first and without the middle of a deep stack.
    pub fn traceback(&self) -> &[String] {
        &self.0.traceback
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.message().chars().try_for_each(|character| match character.is_control() {
            true => write!(out, "{}", character.escape_default()),
            false => write!(out, "{character}"),
        })
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.debug_struct("Error")
            .field("code", &self.code())
            .field("message", &self.message())
            .field("file", &self.file())
            .field("line", &self.line())
            .field("help", &self.help())
            .field("traceback", &self.traceback())
            .finish()
    }
}

impl std::error::Error for Error {
    /// Why a host function failed, which the script was not told.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&**self.0.cause.as_ref()?)
    }
}

pub(crate) fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidArgument, message)
}

/// A panic in the host's own code, as the cause of a failure.
pub(crate) fn panicked(panic: &(dyn Any + Send)) -> Cause {
    format!("it panicked: {}", panic_message(panic)).into()
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref().copied()).unwrap_or("no message")
}
