//! A directory whose files are reached by name, and written.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{LocalSource, failure};
use crate::error::Result;
use crate::storage::version::{Stamp, Version};

const LOCK_FILE: &str = "unionscan-index.lock";

/// By its absolute path.
#[derive(Clone)]
pub(in crate::storage) struct LocalFolder(pub PathBuf);

/// The system releases it when its process ends, however that ends. `None` on a file system without locks.
pub(in crate::storage) struct Lock(Option<File>);

impl Lock {
    pub fn is_held(&self) -> bool {
        self.0.is_some()
    }
}

pub(super) fn as_prefix(directory: &Path) -> String {
    directory.join("").to_string_lossy().into()
}

impl LocalFolder {
    pub fn prefix(&self) -> String {
        as_prefix(&self.0)
    }

    pub fn child(&self, name: &str) -> Self {
        Self(self.0.join(name))
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.parent().map(|parent| Self(parent.into()))
    }

    pub fn may_speak_for(&self, other: &Self) -> bool {
        let Ok(metadata) = fs::metadata(&self.0) else { return false };
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            [0, rustix::process::geteuid().as_raw()].contains(&metadata.uid())
                || fs::metadata(&other.0).is_ok_and(|other| other.uid() == metadata.uid())
        }
        #[cfg(not(unix))]
        {
            metadata.is_dir() && other.0.is_dir()
        }
    }

    pub fn file(&self, name: &str, version: Option<Version<'_>>) -> LocalSource {
        let mut path = PathBuf::with_capacity(self.0.as_os_str().len() + 1 + name.len());
        path.extend([&self.0, Path::new(name)]);
        let source = LocalSource::new(path, None);
        match version {
            None => source,
            Some(Version::OnDisk(stamp)) => source.pinned(stamp),
            // No file on a disk is this version.
            Some(Version::InStore { size, .. }) => {
                source.pinned(Stamp { size, modified_nanos: i64::MIN, changed_nanos: i64::MIN, inode: 0 })
            }
        }
    }

    /// `None` while another holds it.
    pub fn lock(&self) -> Result<Option<Lock>> {
        let mut options = File::options();
        #[cfg(unix)]
        {
            use rustix::fs::OFlags;
            let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
            std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags.bits() as i32);
        }
        let file = fs::create_dir_all(&self.0)
            .and_then(|()| options.write(true).create(true).truncate(false).open(self.0.join(LOCK_FILE)))
            .map_err(|error| cannot_write(&error))?;
        Ok(match file.try_lock() {
            Ok(()) => Some(Lock(Some(file))),
            Err(TryLockError::WouldBlock) => None,
            Err(TryLockError::Error(_)) => Some(Lock(None)),
        })
    }

    pub fn create(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let write = |mut file: File| file.write_all(bytes).and_then(|()| file.sync_data());
        File::create_new(self.0.join(name)).and_then(write).map_err(|error| cannot_write(&error))
    }

    pub fn replace(&self, name: &str, temporary: &str, bytes: &[u8]) -> Result<()> {
        self.create(temporary, bytes)?;
        fs::rename(self.0.join(temporary), self.0.join(name)).map_err(|error| cannot_write(&error))
    }

    pub fn files(&self) -> Result<Vec<(String, Option<i64>)>> {
        let entries = fs::read_dir(&self.0).map_err(|error| failure("read the directory", &error))?;
        let second = |metadata| Stamp::of(&metadata).modified_nanos / 1_000_000_000;
        let file =
            |entry: fs::DirEntry| Some((entry.file_name().into_string().ok()?, entry.metadata().ok().map(second)));
        Ok(entries.flatten().filter_map(file).collect())
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        fs::remove_file(self.0.join(name)).map_err(|error| failure("remove the file", &error))
    }
}

fn cannot_write(error: &io::Error) -> crate::error::Error {
    failure("write the index", error).with_fix("Keep it elsewhere with --index DIR")
}
