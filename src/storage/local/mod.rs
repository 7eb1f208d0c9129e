//! Files on disk.

mod file;
mod folder;
mod list;

use std::io;

pub(super) use file::{LocalFile, LocalSource};
pub(super) use folder::{LocalFolder, Lock};
pub(super) use list::{Lister, folder_at, reach};

use crate::error::{Error, ErrorKind};

/// How many local files one scan should have in use at once. The rest of the process's descriptors is left for
/// parked handles, connections and the caller.
pub(crate) fn max_open_files() -> usize {
    (descriptor_limit() / 4).clamp(1, 256)
}

pub(super) fn descriptor_limit() -> usize {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    #[cfg(not(unix))]
    let limit = None::<u64>;
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// `action` continues "cannot".
fn failure(action: &str, error: &io::Error) -> Error {
    let kind = match error.kind() {
        io::ErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
        _ if is_missing(error) => ErrorKind::NotFound,
        _ => ErrorKind::Io,
    };
    let failure = Error::new(kind, format!("cannot {action}: {error}")).caused_by(error);
    #[cfg(unix)]
    if rustix::io::Errno::from_io_error(error) == Some(rustix::io::Errno::MFILE) {
        return failure.with_fix("Raise the limit with `ulimit -n`");
    }
    failure
}
