//! Where rows are written: stdout, or a file that appears whole or not at all.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::failure::{Failure, Outcome};
use crate::terminal::Screen;

pub struct Destination {
    file: File,
    name: String,
    staged: Option<Staged>,
}

/// A file that is written beside its target, and takes its place once it is complete.
struct Staged {
    target: PathBuf,
    /// `None` while the file has no name, so that nothing is left however the process ends.
    temporary: Option<TempPath>,
}

impl Destination {
    /// Stdout without its line buffer.
    pub fn stdout() -> Outcome<Self> {
        #[cfg(unix)]
        let handle = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned();
        #[cfg(windows)]
        let handle = std::os::windows::io::AsHandle::as_handle(&io::stdout()).try_clone_to_owned();
        let name = "the output".to_owned();
        let file = handle.map_err(|error| Failure::writing(&name, &error))?.into();
        Ok(Self { file, name, staged: None })
    }

    pub fn file(path: &Path) -> Outcome<Self> {
        let name = path.display().to_string();
        if name.contains("://") {
            return Err(Failure::WrongCall("--output takes a local file, not a URL".into()));
        }
        if path.is_dir() || name.ends_with(std::path::is_separator) {
            return Err(Failure::WrongCall(format!("--output takes a file, and {name} is a directory")));
        }
        let (file, staged) = open(path).map_err(|error| Failure::writing(&name, &error))?;
        Ok(Self { file, name, staged })
    }

    pub fn writer(&self) -> &File {
        &self.file
    }

    pub fn screen(&self) -> Screen {
        Screen::of(&self.file)
    }

    pub fn refuse_to_replace<'a>(&self, mut inputs: impl Iterator<Item = &'a Path>) -> Outcome {
        let target = self.staged.as_ref().and_then(|staged| identity(&staged.target));
        if target.is_some() && inputs.any(|input| identity(input) == target) {
            return Err(self.is_an_input());
        }
        Ok(())
    }

    /// For folders of the table whose files are not known.
    pub fn refuse_to_replace_under<'a>(&self, mut folders: impl Iterator<Item = &'a Path>) -> Outcome {
        let Some(target) = self.staged.as_ref().and_then(|staged| fs::canonicalize(&staged.target).ok()) else {
            return Ok(());
        };
        let holds_it = |folder: &Path| fs::canonicalize(folder).is_ok_and(|folder| target.starts_with(folder));
        if folders.any(holds_it) { Err(self.is_an_input()) } else { Ok(()) }
    }

    fn is_an_input(&self) -> Failure {
        Failure::WrongCall(format!("{self} is one of the inputs. Give --output another file"))
    }

    /// Puts a staged file in its place. Dropping it instead leaves the target as it was.
    pub fn commit(self) -> Outcome {
        let Some(Staged { target, temporary }) = self.staged else { return Ok(()) };
        let commit = || {
            // A crash must not cost an earlier file, and the file systems without unnamed files may report errors late.
            if temporary.is_some() || target.exists() {
                self.file.sync_all()?;
            }
            let temporary = temporary.map_or_else(|| unnamed::link(&self.file, folder(&target)), Ok)?;
            Ok(temporary.persist(&target)?)
        };
        commit().map_err(|error| Failure::writing(&self.name, &error))
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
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
fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".unionscan-");
    builder
}

fn folder(file: &Path) -> &Path {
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
