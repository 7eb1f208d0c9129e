//! The errors that read the same for a disk and for an object store.

use crate::error::{Error, ErrorKind};

const NO_MATCH: &str = "no file matches";

pub(super) fn is_no_match(error: &Error) -> bool {
    error.kind() == ErrorKind::NotFound && error.cause().starts_with(NO_MATCH)
}

pub(super) fn no_match(path: &str) -> Error {
    Error::new(ErrorKind::NotFound, NO_MATCH)
        .with_fix("Check the path; names that start with `_` or `.` are read only when named in full")
        .in_file(path)
}

pub(super) fn changed() -> Error {
    Error::new(ErrorKind::Changed, "the file was changed during the scan").with_fix("Run the scan again")
}

pub(super) fn removed() -> Error {
    Error::new(ErrorKind::Changed, "the file was removed during the scan").with_fix("Run the scan again")
}

pub(super) fn not_as_indexed() -> Error {
    Error::new(ErrorKind::Changed, "the file has been changed or removed since it was indexed")
        .with_fix("Run `unionscan index` again, or leave out --trust-index")
}
