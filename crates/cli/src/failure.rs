//! An error, and the status that the command exits with for it.

use std::process::ExitCode;

use moonpen::{Error, ErrorCode};

const WRONG_USAGE: u8 = 2;
pub const DENIED_OR_CANCELLED: u8 = 4;

/// An error in what the command was given.
pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorCode::InvalidArgument, message)
}

pub struct Failure {
    pub error: Error,
    status: u8,
}

impl Failure {
    /// Before the script starts, an invalid argument is one of the command's own.
    pub fn of_setup(error: Error) -> Failure {
        match error.code() {
            ErrorCode::InvalidArgument => Failure { error, status: WRONG_USAGE },
            _ => error.into(),
        }
    }

    pub fn is_usage(&self) -> bool {
        self.status == WRONG_USAGE
    }

    pub fn exit_code(&self) -> ExitCode {
        self.status.into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let status = match error.code() {
            ErrorCode::BudgetExceeded => 3,
            ErrorCode::CapabilityDenied | ErrorCode::AccessDenied => DENIED_OR_CANCELLED,
            ErrorCode::Terminated | ErrorCode::Cancelled => DENIED_OR_CANCELLED,
            ErrorCode::UntrustedPack | ErrorCode::InvalidManifest => 5,
            ErrorCode::CleanupFailed | ErrorCode::Internal => 70,
            _ => 1,
        };
        Failure { error, status }
    }
}
