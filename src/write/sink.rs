//! What every output format does.

use std::fmt::Display;
use std::io::{self, Write};

use arrow::array::RecordBatch;

use crate::error::{Error, ErrorKind};

pub type Out<'a> = Box<dyn Write + Send + 'a>;

pub trait Sink: Send {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()>;
    /// Lets go of the batches that it has been given, and passes on what its format allows before the end.
    fn flush(&mut self) -> io::Result<()>;
    /// About the bytes that it keeps until more rows have come.
    fn held(&self) -> usize {
        0
    }
    /// Passes those on too.
    fn release(&mut self) -> io::Result<()> {
        self.flush()
    }
    fn finish(&mut self) -> io::Result<()>;
}

pub fn cannot_write(target: impl Display, error: &io::Error) -> Error {
    let message = format!("cannot write {target}: {error}");
    let failure = match error.kind() {
        io::ErrorKind::PermissionDenied => Error::new(ErrorKind::PermissionDenied, message),
        io::ErrorKind::FileTooLarge => Error::new(ErrorKind::Io, message)
            .with_fix("Raise the limit with `ulimit -f`, or write to another file system"),
        _ => Error::new(ErrorKind::Io, message),
    };
    failure.caused_by(error)
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}
