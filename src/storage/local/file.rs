//! Opening and reading a local file, and noticing that it changed.

use std::fs::{self, File, Metadata};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use unionscan_kernels::recycle;

use super::{descriptor_limit, failure, is_missing};
use crate::error::{Error, Result};
use crate::storage::counters::IoCounters;
use crate::storage::errors::{changed, removed};
use crate::storage::saved::{FileVersion, SavedLocation, SavedPath};
use crate::storage::version::Stamp;

/// How many more handles the process may park. Linux stalls a threaded process each time that its descriptor table
/// grows, first at 64, which costs more than opening files twice.
static PARKING_PLACES: LazyLock<AtomicUsize> = LazyLock::new(|| AtomicUsize::new((descriptor_limit() / 4).min(32)));

pub(in crate::storage) struct LocalSource {
    /// Absolute and free of links.
    real_path: Box<Path>,
    /// The version in the split that this came from.
    planned: Option<FileVersion>,
    first_seen: OnceLock<Stamp>,
    parked: Mutex<Option<Parked>>,
}

pub(in crate::storage) struct LocalFile {
    handle: File,
    len: u64,
}

struct Parked(Arc<LocalFile>);

impl Drop for Parked {
    fn drop(&mut self) {
        PARKING_PLACES.fetch_add(1, Ordering::Relaxed);
    }
}

impl From<Stamp> for FileVersion {
    fn from(stamp: Stamp) -> Self {
        Self { size: stamp.size, modified_nanos: stamp.modified_nanos }
    }
}

impl LocalSource {
    pub fn new(real_path: PathBuf, planned: Option<FileVersion>) -> Self {
        Self { real_path: real_path.into(), planned, first_seen: OnceLock::new(), parked: Mutex::new(None) }
    }

    pub fn pinned(self, stamp: Stamp) -> Self {
        Self { first_seen: stamp.into(), ..self }
    }

    /// Fixes the version, unless that has been done.
    pub fn stamp(&self) -> Result<Stamp> {
        match self.first_seen.get() {
            Some(&stamp) => Ok(stamp),
            None => self.check_unchanged().and_then(|()| self.stamp()),
        }
    }

    pub fn real_path(&self) -> &Path {
        &self.real_path
    }

    pub fn save(&self) -> SavedLocation {
        let version = self.first_seen.get().map(|&stamp| stamp.into()).or(self.planned);
        SavedLocation::Local { file: SavedPath::new(&self.real_path), version }
    }

    pub fn open(&self) -> Result<Arc<LocalFile>> {
        let parked = self.parked.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(parked) = parked {
            self.check_unchanged()?;
            return Ok(parked.0.clone());
        }
        let handle = open_without_waiting(&self.real_path).map_err(|error| self.cannot_open(&error))?;
        let metadata = handle.metadata().map_err(|error| self.cannot_open(&error))?;
        self.check(&metadata)?;
        Ok(Arc::new(LocalFile { handle, len: metadata.len() }))
    }

    pub fn check_unchanged(&self) -> Result<()> {
        self.check(&fs::metadata(&self.real_path).map_err(|error| self.cannot_open(&error))?)
    }

    pub fn park(&self, file: Arc<LocalFile>) {
        if PARKING_PLACES.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |free| free.checked_sub(1)).is_ok() {
            *self.parked.lock().unwrap_or_else(PoisonError::into_inner) = Some(Parked(file));
        }
    }

    fn check(&self, metadata: &Metadata) -> Result<()> {
        let stamp = Stamp::of(metadata);
        let is_same = metadata.is_file()
            && self.planned.is_none_or(|planned| planned == stamp.into())
            && *self.first_seen.get_or_init(|| stamp) == stamp;
        if is_same { Ok(()) } else { Err(changed()) }
    }

    fn cannot_open(&self, error: &io::Error) -> Error {
        match (is_missing(error), self.planned) {
            (false, _) => failure("open the file", error),
            (true, None) if self.real_path.is_symlink() => {
                failure("follow the link", error).with_fix("Mend or remove the link")
            }
            (true, None) => removed(),
            (true, Some(_)) => {
                removed().with_fix(format_args!("Each machine that runs a split needs {}", self.real_path.display()))
            }
        }
    }
}

impl LocalFile {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn read(&self, range: Range<u64>, io: &IoCounters) -> Result<Bytes> {
        let cannot_read = |error: io::Error| failure("read the file", &error);
        let wanted = usize::try_from(range.end - range.start).unwrap_or(usize::MAX);
        let mut buffer = recycle::bytes_to_overwrite(wanted).map_err(|error| cannot_read(error.into()))?;
        let mut filled = 0;
        while filled < wanted {
            match read_at(&self.handle, &mut buffer[filled..wanted], range.start + filled as u64) {
                Ok(0) => return Err(changed()),
                Ok(count) => {
                    io.add(1, count);
                    filled += count;
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(cannot_read(error)),
            }
        }
        Ok(recycle::shared_bytes(buffer, wanted))
    }
}

/// A plain open would wait for a writer if a pipe has taken the file's place since the listing.
#[cfg(unix)]
fn open_without_waiting(path: &Path) -> io::Result<File> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    Ok(rustix::io::retry_on_intr(|| rustix::fs::open(path, flags, Mode::empty()))?.into())
}

#[cfg(not(unix))]
fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::open(path)
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(windows)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::windows::fs::FileExt::seek_read(file, buffer, offset)
}
