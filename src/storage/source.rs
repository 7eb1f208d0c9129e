//! A file that was listed.

use std::ffi::OsStr;
use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use super::local::LocalSource;
use super::names;
use super::pruner::Rooted;
#[cfg(feature = "cloud")]
use super::remote::object::RemoteSource;
use super::saved::{SavedLocation, SavedSource};
use super::version::Version;
use crate::error::Result;
use crate::runtime::Executor;

/// One file of a scan. Its listing or its first open fixes its version.
pub(crate) struct Source {
    path: Box<str>,
    /// Where its own name starts in that.
    name_start: u32,
    /// Where the names that a listing found start.
    root: u16,
    named_directly: bool,
    /// No listing has shown it.
    is_from_index: bool,
    pub(super) location: Location,
}

pub(super) enum Location {
    Local(LocalSource),
    Memory(Bytes),
    #[cfg(feature = "cloud")]
    Remote(Arc<RemoteSource>),
}

/// Equal for two spellings of one file.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Identity<'a> {
    Local(&'a OsStr),
    Memory(&'a str),
    #[cfg(feature = "cloud")]
    Remote((&'a str, &'a str, Option<&'a str>)),
}

impl Source {
    pub(super) fn new(path: String, named_directly: bool, location: Location) -> Self {
        let name_start = names::splits_of(&path).next().map_or(0, |(directory, _)| directory.len() as u32);
        Self { path: path.into(), name_start, root: 0, named_directly, is_from_index: false, location }
    }

    /// `root` is the length of the prefix of the folder that was listed.
    pub(super) fn below(self, root: usize) -> Self {
        Self { root: root.try_into().unwrap_or(u16::MAX), ..self }
    }

    pub(super) fn taken_from_index(self) -> Self {
        Self { is_from_index: true, ..self }
    }

    pub fn is_from_index(&self) -> bool {
        self.is_from_index
    }

    /// For a local file this fixes it. `None` for bytes in memory, and for a URL that has not been asked for yet.
    pub fn version(&self) -> Result<Option<Version<'_>>> {
        Ok(match &self.location {
            Location::Local(local) => Some(Version::OnDisk(local.stamp().map_err(|error| error.in_file(&self.path))?)),
            Location::Memory(_) => None,
            #[cfg(feature = "cloud")]
            Location::Remote(remote) => remote.version(),
        })
    }

    /// Does for many at once what [`Source::version`] would do for each. A file that fails says so when it is opened.
    pub async fn fix_versions(sources: Arc<[Arc<Self>]>, executor: &Arc<Executor>) -> Result<()> {
        const AT_A_TIME: usize = 256;
        let parts = sources.len().div_ceil(AT_A_TIME);
        let fix = move |part: usize| {
            sources.iter().skip(part * AT_A_TIME).take(AT_A_TIME).for_each(|source| _ = source.version());
            std::future::ready(Ok(()))
        };
        executor.map(parts, executor.threads(), fix).await.map(drop)
    }

    /// Fails if a local file is no longer its version. Each remote request is pinned, so it checks itself.
    pub fn check_unchanged(&self) -> Result<()> {
        match &self.location {
            Location::Local(local) => local.check_unchanged().map_err(|error| error.in_file(&self.path)),
            _ => Ok(()),
        }
    }

    /// The path as it was given, with the part found under it, and without credentials.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// False for a file found under a directory or wildcard.
    pub fn named_directly(&self) -> bool {
        self.named_directly
    }

    pub fn is_remote(&self) -> bool {
        !matches!(self.location, Location::Local(_) | Location::Memory(_))
    }

    /// Its path without its name.
    pub fn directory(&self) -> &str {
        &self.path[..self.name_start as usize]
    }

    pub fn rooted(&self) -> Rooted<'_> {
        Rooted { path: &self.path, root: (!self.named_directly).then_some(self.root.into()) }
    }

    /// In nanoseconds since 1970. `None` unless its listing, or an answer for it, has told.
    pub fn modified(&self) -> Result<Option<i128>> {
        Ok(match (&self.location, self.version()?) {
            (_, Some(Version::OnDisk(stamp))) => Some(stamp.modified_nanos.into()),
            #[cfg(feature = "cloud")]
            (Location::Remote(remote), _) => {
                remote.modified_seconds().map(|seconds| i128::from(seconds) * 1_000_000_000)
            }
            _ => None,
        })
    }

    pub fn save(&self) -> SavedSource {
        let location = match &self.location {
            Location::Local(local) => local.save(),
            Location::Memory(bytes) => SavedLocation::memory(bytes),
            #[cfg(feature = "cloud")]
            Location::Remote(remote) => remote.save(&self.path),
        };
        SavedSource { path: self.path().into(), named_directly: self.named_directly, location }
    }

    pub(super) fn identity(&self) -> Identity<'_> {
        match &self.location {
            Location::Local(local) => Identity::Local(local.real_path().as_os_str()),
            Location::Memory(_) => Identity::Memory(&self.path),
            #[cfg(feature = "cloud")]
            Location::Remote(remote) => Identity::Remote(remote.identity()),
        }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.path).finish()
    }
}
