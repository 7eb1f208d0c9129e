//! A file that appears whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::options::WriteOptions;
use super::sink::{cannot_write, invalid};
use crate::error::{Error, Result};
use crate::read::Batches;

/// A file that appears whole or not at all. Unless it is committed, an earlier file of its name stays as it was.
#[derive(Debug)]
pub struct OutputFile {
    file: File,
    name: String,
    staged: Option<Staged>,
}

/// A file that is written beside its target, and takes its place once it is complete.
#[derive(Debug)]
struct Staged {
    target: PathBuf,
    /// `None` while the file has no name, so that nothing is left however the process ends.
    temporary: Option<TempPath>,
}

impl OutputFile {
    /// Starts the file, out of sight. A device or a pipe is written to directly.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), local_name(path.as_ref())?);
        if path.is_dir() || name.ends_with(std::path::is_separator) {
            return Err(invalid(format!("this output is one file, and {name} is a directory")));
        }
        let (file, staged) = open(path).map_err(|error| cannot_write(&name, &error))?;
        Ok(Self { file, name, staged })
    }

    /// What to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Fails if it would replace one of these files, under any of its names.
    pub fn refuse_to_replace(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        let target = self.staged.as_ref().and_then(|staged| identity(&staged.target));
        if target.is_some() && inputs.into_iter().any(|input| identity(input.as_ref()) == target) {
            return Err(self.is_an_input());
        }
        Ok(())
    }

    /// Fails if it would replace a file of the scan's table. If later scans would take it in, this one gets a warning.
    pub fn check_against(&self, scan: &Batches, options: &WriteOptions) -> Result<()> {
        let Some(Staged { target, .. }) = &self.staged else { return Ok(()) };
        self.refuse_to_replace(scan.paths().map(on_disk))?;
        // The files of these are not known.
        if let Ok(target) = fs::canonicalize(target)
            && scan.skipped_folders().flat_map(|own| fs::canonicalize(on_disk(own))).any(|own| target.starts_with(own))
        {
            return Err(self.is_an_input());
        }
        scan.warn_if_scanned(folder(target), Path::new(target.file_name().unwrap_or_default()), &self.name, options);
        Ok(())
    }

    fn is_an_input(&self) -> Error {
        invalid(format!("{} is one of the inputs. Give --output another file", self.name))
    }

    /// Puts it in its place.
    pub fn commit(self) -> Result<()> {
        let Some(Staged { target, temporary }) = self.staged else { return Ok(()) };
        let commit = || {
            // A crash must not cost an earlier file, and the file systems without unnamed files may report errors late.
            if temporary.is_some() || target.exists() {
                self.file.sync_all()?;
            }
            let temporary = temporary.map_or_else(|| unnamed::link(&self.file, folder(&target)), Ok)?;
            Ok(temporary.persist(&target)?)
        };
        commit().map_err(|error| cannot_write(&self.name, &error))
    }
}

/// The path as messages have it.
pub(super) fn local_name(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    if name.contains("://") { Err(invalid("--output takes a local path, not a URL")) } else { Ok(name) }
}

fn on_disk(path: &str) -> &Path {
    Path::new(path.strip_prefix("file://").unwrap_or(path))
}

fn open(path: &Path) -> io::Result<(File, Option<Staged>)> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // A device or a pipe is written to, never replaced.
        return Ok((File::options().write(true).open(path)?, None));
    }
    // A link stays a link.
    let target = if existing.is_some() { fs::canonicalize(path)? } else { path.to_owned() };
    let (file, temporary) = match unnamed::create(folder(&target)) {
        Some(file) => (file, None),
        None => {
            let (file, temporary) = hidden().make_in(folder(&target), |name| File::create_new(name))?.into_parts();
            (file, Some(temporary))
        }
    };
    if let Some(metadata) = existing {
        file.set_permissions(metadata.permissions())?;
    }
    Ok((file, Some(Staged { target, temporary })))
}

/// Scans leave out names that start with a dot.
pub(super) fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".unionscan-");
    builder
}

pub(super) fn folder(file: &Path) -> &Path {
    file.parent().filter(|&parent| parent != "").unwrap_or(Path::new("."))
}

/// Equal for all names of one file.
#[cfg(unix)]
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

#[cfg(not(unix))]
fn identity(path: &Path) -> Option<PathBuf> {
    fs::canonicalize(path).ok()
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, TempPath, hidden, io};

    /// `None` where the file system cannot, or where there is no `/proc` to name the file through.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        Path::new(&handle(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, folder: &Path) -> io::Result<TempPath> {
        let link = |name: &Path| Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        Ok(hidden().make_in(folder, link)?.into_temp_path())
    }

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{File, Path, TempPath, io};

    pub fn create(_folder: &Path) -> Option<File> {
        None
    }

    pub fn link(_file: &File, _folder: &Path) -> io::Result<TempPath> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
