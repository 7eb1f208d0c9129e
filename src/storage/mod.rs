//! Listing files and reading ranges of them: on disk, in memory or in an object store.
//!
//! [`Storage`] turns paths into [`Source`]s, and a source opens as an [`OpenFile`]. The futures here run on any
//! executor. Those of local files are ready at once.

mod counters;
mod errors;
mod exclusions;
mod file;
mod folder;
mod hive;
mod layout;
mod local;
mod names;
mod options;
mod pattern;
mod pruner;
#[cfg(feature = "cloud")]
mod remote;
#[cfg(not(feature = "cloud"))]
#[path = "no_remote.rs"]
mod remote;
mod saved;
mod source;
mod spark;
mod version;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use futures::StreamExt;

pub(crate) use counters::IoCounters;
pub(crate) use exclusions::Exclusions;
pub(crate) use file::OpenFile;
pub(crate) use folder::{Claim, Folder, Reach};
pub(crate) use layout::ListOptions;
pub(crate) use local::max_open_files;
pub(crate) use names::{HIVE_NULL, INDEX_FOLDER, could_be_listed, is_remote, split_partition, split_scheme, splits_of};
pub(crate) use options::StorageOptions;
pub(crate) use pruner::{Pruner, Rooted, Unlisted};
pub(crate) use saved::SavedSource;
pub(crate) use source::Source;
pub(crate) use version::{Stamp, Version};

use crate::error::{Error, ErrorKind, Result};
use crate::warning::{WarningKind, Warnings};
use errors::{changed, is_no_match, no_match};
use layout::{Found, LeftOut};
use remote::Remotes;
use saved::SavedLocation;
use source::Location;

/// Finds files.
pub(crate) struct Storage {
    memory: HashMap<String, Bytes>,
    remotes: Remotes,
}

/// What some paths name.
pub(crate) struct Listing {
    /// Each once, in scan order.
    pub sources: Vec<Arc<Source>>,
    /// The prefixes of the listed folders of stores that turned out to have an index.
    pub indexed: HashSet<String>,
    /// With any of these, there may be no source.
    pub unlisted: Vec<Unlisted>,
}

impl Storage {
    /// Starts no thread and opens no connection. It keeps up to `tail_bytes` of the ends of remote files.
    pub fn new(options: &StorageOptions, tail_bytes: usize) -> Result<Storage> {
        Ok(Storage { memory: options.memory.iter().cloned().collect(), remotes: Remotes::new(options, tail_bytes)? })
    }

    fn is_remote(&self, path: &str) -> bool {
        !self.memory.contains_key(path) && self.remotes.serves(path)
    }

    /// `known` has the files of some paths, by their positions, which spares those their listing.
    pub async fn list(
        &self,
        paths: &[PathBuf],
        mut known: HashMap<usize, Vec<Arc<Source>>>,
        mut how: ListOptions,
        io: &Arc<IoCounters>,
        warnings: &Warnings,
    ) -> Result<Listing> {
        how.pruner.take_if(|_| self.may_overlap(paths));
        let whole = ListOptions::whole(how.raw_files);
        let is_remote = |text: &str| self.is_remote(text);
        let listed = paths.iter().enumerate().filter(|(position, _)| !known.contains_key(position));
        let texts = listed.map(|(_, path)| path.to_string_lossy());
        let urls: Vec<String> = texts.filter(|text| is_remote(text)).map(String::from).collect();
        let listings = futures::stream::iter(urls).map(|url| self.remotes.list(url, how.clone(), io.clone()));
        let mut listings = listings.buffered(self.max_requests());
        let or_nothing = |found: Result<Found>| {
            found.or_else(
                |error| if how.allows_empty && is_no_match(&error) { Ok(Found::default()) } else { Err(error) },
            )
        };
        let mut lister = local::Lister::default();
        let mut unlisted = Vec::new();
        let (mut sources, mut left_out, mut indexed) = (Vec::new(), Vec::new(), HashSet::default());
        for (position, path) in paths.iter().enumerate() {
            if let Some(mut files) = known.remove(&position) {
                sources.append(&mut files);
                continue;
            }
            let text = path.to_string_lossy();
            let mut found = if let Some(bytes) = self.memory.get(&*text) {
                Found::from(Source::new(text.to_string(), true, Location::Memory(bytes.clone())))
            } else if is_remote(&text) {
                listings.next().await.map_or_else(|| Ok(Found::default()), or_nothing)?
            } else {
                or_nothing(lister.list(path, &how))?
            };
            // A stream's log wants all of its files to be there.
            if !found.unlisted.is_empty() && !found.layouts.sinks.is_empty() {
                found = self.list_one(path, &mut lister, &whole, io).await?;
            }
            let list_again = self.list_one(path, &mut lister, &whole, io);
            unlisted.append(&mut found.unlisted);
            indexed.extend(found.layouts.indexed.take());
            let mut sorted = found.sort_out(list_again, self.max_requests(), io).await?;
            sources.extend(sorted.kept.into_iter().map(Arc::new));
            left_out.append(&mut sorted.left_out);
        }
        if sources.is_empty() && unlisted.is_empty() && !how.allows_empty {
            return Err(nothing_to_read(paths, &left_out));
        }
        // One path gives no file twice.
        if paths.len() == 1 && left_out.is_empty() {
            return Ok(Listing { sources, indexed, unlisted });
        }
        let mut seen = HashSet::with_capacity_and_hasher(sources.len(), Default::default());
        let distinct = sources.iter().filter(|source| seen.insert(source.identity())).cloned().collect();
        // Another path may have named such a file directly, and then it is read.
        for LeftOut { source, reason } in left_out.iter().filter(|file| seen.insert(file.source.identity())) {
            warnings.add(WarningKind::NotInTable, source.path(), format!("{reason}. --raw-files reads it"));
        }
        Ok(Listing { sources: distinct, indexed, unlisted })
    }

    /// The file that `path` names. `None` for a directory or a glob.
    pub async fn open_named(&self, path: &Path, io: &Arc<IoCounters>) -> Result<Option<OpenFile>> {
        let (paths, how) = ([path.into()], ListOptions::whole(true));
        match self.list(&paths, HashMap::default(), how, io, &Warnings::default()).await?.sources.first() {
            Some(source) if source.named_directly() => source.open(io).await.map(Some),
            _ => Ok(None),
        }
    }

    async fn list_one(
        &self,
        path: &Path,
        lister: &mut local::Lister,
        how: &ListOptions,
        io: &Arc<IoCounters>,
    ) -> Result<Found> {
        let text = path.to_string_lossy();
        if self.is_remote(&text) {
            self.remotes.list(text.into(), how.clone(), io.clone()).await
        } else {
            lister.list(path, how)
        }
    }

    /// Whether two of `paths` could lead to one file. It then has the keys of the first, even if that is ruled out.
    fn may_overlap(&self, paths: &[PathBuf]) -> bool {
        if paths.len() == 1 {
            return false;
        }
        let mut folders: Vec<_> = self.reach(paths).iter().flatten().map(|reach| reach.folder.identity()).collect();
        folders.sort_unstable();
        folders.windows(2).any(|pair| pair[1].starts_with(&pair[0]))
    }

    /// Where each of `paths` looks for files, if that is a folder. It makes no request.
    pub fn reach(&self, paths: &[PathBuf]) -> Vec<Option<Reach>> {
        let mut on_disk: HashMap<OsString, Option<Arc<Folder>>> = HashMap::default();
        let mut reach = |path: &Path| {
            let text = path.to_string_lossy();
            if self.is_remote(&text) {
                return self.remotes.reach(&text).map(|(folder, choice)| Reach { folder: Arc::new(folder), choice });
            }
            let (directory, choice) = local::reach(path).filter(|_| !self.memory.contains_key(&*text))?;
            let resolve = |directory: &OsString| local::folder_at(directory.as_ref()).ok().map(Arc::new);
            Some(Reach { folder: on_disk.entry(directory.into()).or_insert_with_key(resolve).clone()?, choice })
        };
        paths.iter().map(|path| reach(path)).collect()
    }

    /// `path` is taken as typed, and need not exist.
    pub fn folder(&self, path: &Path) -> Result<Folder> {
        let text = path.to_string_lossy();
        if self.is_remote(&text) { self.remotes.folder(&text) } else { local::folder_at(path) }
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
            SavedLocation::Remote { url, is_signed: true, credentials, .. } if credentials.is_empty() => {
                return Err(Error::new(
                    ErrorKind::InvalidArgument,
                    "a stored split does not keep a URL's query or password",
                )
                .with_fix("Name the file by its bucket's URL, and give each machine the credentials")
                .in_file(url));
            }
            SavedLocation::Remote { url, version, credentials, .. } => {
                self.remotes.restore(url, version.clone(), credentials)?
            }
        };
        Ok(Arc::new(Source::new(saved.path.clone(), saved.named_directly, location)))
    }

    /// A path as it was given, fit for a message.
    pub fn display(path: &Path) -> String {
        names::without_secrets(&path.to_string_lossy())
    }

    /// For a listing of `path` in which every file turned out to be of another format.
    pub fn no_table_among(path: &Path) -> Error {
        let message = "no file matches: none of those found is Parquet or ORC. Check the path";
        Error::new(ErrorKind::NotFound, message).in_file(&Self::display(path))
    }

    /// How many requests to object stores may be in flight.
    pub fn max_requests(&self) -> usize {
        self.remotes.max_requests()
    }
}

fn nothing_to_read(paths: &[PathBuf], left_out: &[LeftOut]) -> Error {
    match (left_out.first(), paths.first()) {
        (Some(LeftOut { source, reason }), _) => {
            Error::new(ErrorKind::NotFound, format!("{reason}, and no other file matches"))
                .with_fix("Pass --raw-files to scan the files as they are")
                .in_file(source.path())
        }
        (None, Some(path)) => no_match(&Storage::display(path)),
        (None, None) => Error::new(ErrorKind::NotFound, "no file matches, as no path was given"),
    }
}
