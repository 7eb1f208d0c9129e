//! How a run can end badly, and the exit status of each.

use std::io;
use std::process::ExitCode;

use unionscan::ErrorKind;

use crate::terminal::{self, Tone};

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The arguments are wrong: status 2.
    WrongCall(String),
    /// Reading or writing failed: status 1.
    Failed(String),
    /// The reader of the output has all that it wants: status 0.
    ClosedPipe,
}

impl Failure {
    pub fn writing(target: impl std::fmt::Display, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            io::ErrorKind::FileTooLarge => Self::Failed(format!(
                "cannot write {target}: {error}. Raise the limit with `ulimit -f`, or write to another file system"
            )),
            _ => Self::Failed(format!("cannot write {target}: {error}")),
        }
    }

    pub fn report(self) -> ExitCode {
        let (message, status) = match self {
            Self::WrongCall(message) => (message, 2),
            Self::Failed(message) => (message, 1),
            Self::ClosedPipe => return ExitCode::SUCCESS,
        };
        terminal::announce(Tone::Error, "error", &message);
        ExitCode::from(status)
    }
}

impl From<unionscan::Error> for Failure {
    fn from(error: unionscan::Error) -> Self {
        match error.kind() {
            ErrorKind::InvalidArgument | ErrorKind::InvalidFilter | ErrorKind::UnknownColumn => {
                Self::WrongCall(error.to_string())
            }
            _ => Self::Failed(error.to_string()),
        }
    }
}
