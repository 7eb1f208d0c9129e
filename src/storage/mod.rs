//! Listing files and reading ranges of them: on disk, in memory or in an object store.
//!
//! [`Storage`] turns paths into [`Source`]s, and a source opens as an [`OpenFile`]. The futures here run on any
//! executor. Those of local files are ready at once.

mod file;
mod local;
mod names;
mod pattern;
mod saved;
mod source;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};

pub(crate) use file::OpenFile;
pub(crate) use local::max_open_files;
pub(crate) use saved::SavedSource;
pub(crate) use source::Source;

use crate::{Error, ErrorKind, Result};
use saved::SavedLocation;
use source::Location;

/// Where files come from, and how to reach them.
#[derive(Clone, Default)]
pub(crate) struct StorageOptions {
    pub memory: Vec<(String, Bytes)>,
    #[cfg(feature = "cloud")]
    pub anonymous: bool,
    #[cfg(feature = "cloud")]
    pub options: Vec<(String, String)>,
    #[cfg(feature = "cloud")]
    pub max_requests: Option<usize>,
    #[cfg(feature = "cloud")]
    pub stores: Vec<(String, Arc<dyn object_store::ObjectStore>)>,
}

/// Shows names only, as any value may be a secret.
impl fmt::Debug for StorageOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn keys<T>(pairs: &[(String, T)]) -> Vec<String> {
            pairs.iter().map(|(key, _)| names::without_secrets(key)).collect()
        }
        let mut fields = f.debug_struct("StorageOptions");
        fields.field("memory", &keys(&self.memory));
        #[cfg(feature = "cloud")]
        fields
            .field("anonymous", &self.anonymous)
            .field("options", &keys(&self.options))
            .field("max_requests", &self.max_requests)
            .field("stores", &keys(&self.stores));
        fields.finish()
    }
}

/// What was really read. A positional read of a local file counts as a request.
#[derive(Default, Debug)]
pub(crate) struct IoCounters {
    pub bytes: AtomicU64,
    pub requests: AtomicU64,
}

impl IoCounters {
    fn add(&self, requests: u64, bytes: usize) {
        self.requests.fetch_add(requests, Ordering::Relaxed);
        self.bytes.fetch_add(bytes as u64, Ordering::Relaxed);
    }
}

/// Finds files.
pub(crate) struct Storage {
    memory: HashMap<String, Bytes>,
}

impl Storage {
    pub fn new(options: &StorageOptions) -> Result<Storage> {
        Ok(Storage { memory: options.memory.iter().cloned().collect() })
    }

    /// The files that `paths` name, each once, in scan order.
    pub async fn list(&self, paths: &[PathBuf], raw_files: bool, _io: &Arc<IoCounters>) -> Result<Vec<Arc<Source>>> {
        let mut lister = local::Lister::new(raw_files);
        let mut sources = Vec::new();
        for path in paths {
            let text = path.to_string_lossy();
            if let Some(bytes) = self.memory.get(&*text) {
                sources.push(Source::new(text.into(), true, Location::Memory(bytes.clone())));
            } else if names::is_remote(&text) {
                return Err(needs_cloud(&text));
            } else {
                sources.append(&mut lister.list(path)?);
            }
        }
        if sources.is_empty() {
            return Err(match paths.first() {
                Some(path) => no_match(path),
                None => Error::new(ErrorKind::NotFound, "no file matches, as no path was given"),
            });
        }
        let sources: Vec<_> = sources.into_iter().map(Arc::new).collect();
        let mut seen = HashSet::with_capacity_and_hasher(sources.len(), Default::default());
        Ok(sources.iter().filter(|source| seen.insert(source.identity())).cloned().collect())
    }

    /// The file that [`Source::save`] described, pinned to the version it had then.
    pub fn restore(&self, saved: &SavedSource) -> Result<Arc<Source>> {
        let location = match &saved.location {
            SavedLocation::Local { file, version } => {
                Location::Local(local::LocalSource::new(file.to_path(), *version))
            }
            SavedLocation::Memory { .. } => {
                let missing = || {
                    Error::new(ErrorKind::NotFound, "the file was in memory when the scan was planned")
                        .with_fix("Pass the same bytes to `Options::in_memory` here")
                        .in_file(&saved.path)
                };
                let bytes = self.memory.get(&saved.path).ok_or_else(missing)?;
                if SavedLocation::memory(bytes) != saved.location {
                    return Err(changed().in_file(&saved.path));
                }
                Location::Memory(bytes.clone())
            }
        };
        Ok(Arc::new(Source::new(saved.path.clone(), saved.named_directly, location)))
    }

    /// How many requests to object stores may be in flight.
    pub fn max_requests(&self) -> usize {
        64
    }
}

fn needs_cloud(url: &str) -> Error {
    Error::new(ErrorKind::Unsupported, "this build reads local files only")
        .with_fix("Build unionscan with its `cloud` feature to read URLs")
        .in_file(&names::without_secrets(url))
}

fn no_match(path: &Path) -> Error {
    Error::new(ErrorKind::NotFound, "no file matches")
        .with_fix("Check the path; names that start with `_` or `.` are read only when named in full")
        .in_file(&names::without_secrets(&path.to_string_lossy()))
}

fn changed() -> Error {
    Error::new(ErrorKind::Changed, "the file was changed during the scan").with_fix("Run the scan again")
}

fn removed() -> Error {
    Error::new(ErrorKind::Changed, "the file was removed during the scan").with_fix("Run the scan again")
}
