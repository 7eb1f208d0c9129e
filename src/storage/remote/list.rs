//! Finding the objects that a URL names.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures::future::{try_join, try_join_all};
use object_store::path::Path;

use super::address::Address;
use super::bucket::Bucket;
use super::failure::{Cause, unusable_key};
use super::object::RemoteSource;
use super::pages::{self, Extent, Listed, Pages};
use super::pruned::{Entries, PrunedListing};
use crate::error::{ErrorKind, Result};
use crate::storage::counters::IoCounters;
use crate::storage::errors::no_match;
use crate::storage::hive;
use crate::storage::layout::{Found, Layouts, ListOptions};
use crate::storage::names::{INDEX_FOLDER, TableFormat};
use crate::storage::pattern::Pattern;
use crate::storage::pruner::Pruner;
use crate::storage::source::{Location, Source};
use crate::storage::spark::{self, Sink};

/// No Parquet or ORC file is this short, and Google's console has written `placeholder` into its folders.
const LONGEST_PLACEHOLDER: u64 = 11;

/// How Hadoop's older S3 clients end the key that stands for a folder.
const FOLDER_SUFFIX: &str = "_$folder$";

pub(super) async fn list(
    bucket: Arc<Bucket>,
    address: Address,
    how: ListOptions,
    io: Arc<IoCounters>,
) -> Result<Found> {
    Path::parse(&address.key).map_err(|error| unusable_key(&error))?;
    let listing = Listing { bucket, address, how, io };
    let found = match Pattern::parse(&listing.address.key) {
        Ok(Some((directory, pattern))) => listing.glob(directory, pattern).await?,
        Ok(None) => listing.as_typed().await?,
        Err(invalid) => Some(listing.as_typed().await?.ok_or(invalid)?),
    };
    found.ok_or_else(|| no_match(&listing.address.url_of(&listing.address.key)))
}

/// A web server cannot be listed, so its URL names one file. This makes no request.
pub(super) fn web_file(server: Arc<Bucket>, address: &Address) -> Found {
    let object = RemoteSource::new(server, address, &address.key);
    source_at(address, &address.key, true, object).into()
}

fn source_at(address: &Address, key: &str, named_directly: bool, object: RemoteSource) -> Source {
    Source::new(address.url_of(key), named_directly, Location::Remote(Arc::new(object)))
}

struct Listing {
    bucket: Arc<Bucket>,
    address: Address,
    how: ListOptions,
    io: Arc<IoCounters>,
}

impl Listing {
    /// Only a request can tell an object from a directory. The name says which to try first.
    async fn as_typed(&self) -> Result<Option<Found>> {
        let key = &self.address.key;
        if key.is_empty() || key.ends_with('/') {
            return self.directory(key).await;
        }
        let directory = format!("{key}/");
        if ![".parquet", ".parq", ".pq", ".orc"].iter().any(|extension| key.ends_with(extension)) {
            return match self.directory(&directory).await {
                Ok(None) => Ok(self.object().await?.map(|object| self.named(object))),
                listed => self.or_object_if_denied(listed).await,
            };
        }
        match self.object().await? {
            Some(object) if object.size() > LONGEST_PLACEHOLDER => Ok(Some(self.named(object))),
            // An object this short may stand for a directory.
            object => match self.directory(&directory).await {
                Err(error) if error.kind() != ErrorKind::PermissionDenied || object.is_none() => Err(error),
                listed => Ok(listed.ok().flatten().or_else(|| object.map(|object| self.named(object)))),
            },
        }
    }

    /// A user may be allowed to read an object but not to list.
    async fn or_object_if_denied(&self, listed: Result<Option<Found>>) -> Result<Option<Found>> {
        if listed.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
            && let Ok(Some(object)) = self.object().await
        {
            return Ok(Some(self.named(object)));
        }
        listed
    }

    async fn object(&self) -> Result<Option<RemoteSource>> {
        let object = RemoteSource::new(self.bucket.clone(), &self.address, &self.address.key);
        match object.probe(&self.io).await {
            Ok(_) => Ok(Some(object)),
            Err(failure) if failure.cause == Cause::NoObject => Ok(None),
            Err(failure) => Err(failure.error),
        }
    }

    fn named(&self, object: RemoteSource) -> Found {
        source_at(&self.address, &self.address.key, true, object).into()
    }

    async fn directory(&self, directory: &str) -> Result<Option<Found>> {
        let entries = self.wanted(directory, directory, self.how.pruner.as_deref()).await?;
        let is_empty = entries.listed.is_empty() && entries.unlisted.is_empty();
        if is_empty { Ok(None) } else { self.choose(entries, directory, Pattern::everything()).map(Some) }
    }

    /// The keys that start with `prefix`, which is `directory` or lies in it.
    async fn wanted(&self, prefix: &str, directory: &str, pruner: Option<&dyn Pruner>) -> Result<Entries> {
        PrunedListing { bucket: &self.bucket, address: &self.address, io: &self.io, pruner, directory }
            .run(prefix)
            .await
    }

    async fn glob(&self, directory: &str, pattern: Pattern) -> Result<Option<Found>> {
        let key = &self.address.key;
        let entries = match self.entries_for_glob(directory).await {
            Ok(entries) => entries,
            Err(error) => return self.or_object_if_denied(Err(error)).await,
        };
        let typed_directory = format!("{}/", key.trim_end_matches('/'));
        if entries.listed.iter().any(|entry| entry.key.starts_with(&typed_directory)) {
            // The folders were judged from another root.
            let entries =
                if entries.unlisted.is_empty() { entries } else { self.wanted(&typed_directory, "", None).await? };
            return self.choose(entries, &typed_directory, Pattern::everything()).map(Some);
        }
        if let Some(object) = entries.listed.iter().find(|entry| entry.key == *key) {
            return Ok(Some(self.named(self.pinned(object))));
        }
        Ok(Some(self.choose(entries, directory, pattern)?)
            .filter(|found| !found.sources.is_empty() || !found.unlisted.is_empty()))
    }

    /// All that the glob can match, and whatever else in `directory` has a say in which of that counts.
    async fn entries_for_glob(&self, directory: &str) -> Result<Entries> {
        let fixed = if self.bucket.lists_any_prefix { Pattern::fixed_start(&self.address.key) } else { directory };
        let candidates = self.wanted(fixed, directory, self.how.pruner.as_deref());
        if fixed == directory || self.how.raw_files {
            return candidates.await;
        }
        // A listing that starts within a name misses the logs of tables. One request finds both that start with `_`.
        let beside = |start: &str, extent| self.list(format!("{directory}{start}"), extent);
        let others = try_join_all([".hoodie/", "metadata/"].map(|marker| beside(marker, Extent::FirstPage)));
        let markers = try_join(beside("_", Extent::ShallowFirstPage), others);
        let (mut candidates, (underscored, others)) = try_join(candidates, markers).await?;

        // Only a directory that looks like Spark's or Hive's, or has very many hidden names, takes more requests.
        let mut further = Vec::new();
        let log = format!("{directory}{}/", spark::LOG_DIRECTORY);
        if underscored.token.is_some() || underscored.entries.iter().any(|entry| entry.key.starts_with(&log)) {
            further.push(self.list(log, Extent::All));
        }
        if underscored.token.is_some() {
            further.push(beside("_delta_log/", Extent::FirstPage));
        }
        let mut names =
            candidates.listed.iter().filter_map(|entry| entry.key.strip_prefix(directory)?.split('/').next());
        if names.any(hive::could_be_replaced) {
            further.extend(["base_", "del"].map(|start| beside(start, Extent::Shallow)));
        }
        let further = try_join_all(further).await?;
        let listings = [underscored].into_iter().chain(others).chain(further);
        candidates.listed.extend(listings.flat_map(|pages| pages.entries));
        Ok(candidates)
    }

    async fn list(&self, prefix: String, extent: Extent) -> Result<Pages> {
        pages::list(&self.bucket, &prefix, extent, &self.io).await
    }

    fn pinned(&self, object: &Listed) -> RemoteSource {
        RemoteSource::new(self.bucket.clone(), &self.address, &object.key).pinned(object.version.clone())
    }

    fn source(&self, object: &Listed) -> Source {
        source_at(&self.address, &object.key, false, self.pinned(object))
    }

    /// The objects under `directory` that match and are not hidden, by the bytes of their keys.
    fn choose(&self, found: Entries, directory: &str, pattern: Pattern) -> Result<Found> {
        let Entries { listed: mut entries, unlisted } = found;
        entries.retain(|entry| entry.key.starts_with(directory));
        spell_folders_alike(&mut entries, directory);
        entries.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        entries.dedup_by(|a, b| a.key == b.key);

        let pattern = Arc::new(pattern);
        let mut layouts = Layouts::default();
        let mut tables = HashMap::default();
        let index_prefix = format!("{directory}{INDEX_FOLDER}/");
        if entries.iter().any(|entry| entry.key.starts_with(&index_prefix)) {
            layouts.indexed = Some(self.address.url_of(directory));
        }
        for entry in entries.iter().filter(|_| !self.how.raw_files) {
            for (start, name) in directories_of(&entry.key, directory) {
                let (parent, inside) = (&entry.key[..start], &entry.key[start + name.len() + 1..]);
                if let Some(format) = TableFormat::marked_by(name, |test| test(inside)) {
                    tables.insert(parent, format);
                } else if hive::is_transaction(name) {
                    layouts.transactions.entry(self.address.url_of(parent)).or_default().insert(name.into());
                } else if name == spark::LOG_DIRECTORY
                    && let Some(progress) = pattern.advance_along(&pattern.start(), &parent[directory.len()..])
                {
                    let new_sink = || Sink { log_files: Vec::new(), pattern: pattern.clone(), progress };
                    let sink = layouts.sinks.entry(self.address.url_of(parent)).or_insert_with(new_sink);
                    if !inside.is_empty() && !inside.contains('/') {
                        sink.log_files.push(self.source(entry));
                    }
                }
            }
        }

        let (start, root, mut sources) = (pattern.start(), self.address.url_of(directory).len(), Vec::new());
        for entry in &entries {
            let (key, path) = (&entry.key, &entry.key[directory.len()..]);
            if path.is_empty() || path.ends_with('/') || !pattern.chooses(&start, path) {
                continue;
            }
            let file_start = key.rfind('/').map_or(0, |slash| slash + 1);
            for start in directories_of(key, directory).map(|(start, _)| start).chain([file_start]) {
                if let Some(format) = tables.get(&key[..start]) {
                    return Err(format.refusal(&self.address.url_of(&key[..start])));
                }
            }
            sources.push(self.source(entry).below(root));
        }
        Ok(Found { sources, layouts, unlisted })
    }
}

/// Gives each object that stands for a folder the key `name/`. Some tools write it as `name_$folder$`, or as `name`.
fn spell_folders_alike(entries: &mut [Listed], root: &str) {
    let is_short = |entry: &Listed| entry.version.size <= LONGEST_PLACEHOLDER && !entry.key.ends_with('/');
    if !entries.iter().any(is_short) {
        return;
    }
    let mut directories = HashSet::default();
    for key in entries.iter().map(|entry| &entry.key) {
        directories.extend(directories_of(key, root).map(|(start, name)| &key[..start + name.len()]));
    }
    let folder_of = |entry: &Listed| {
        let name = entry.key.rsplit('/').next().unwrap_or_default();
        // An empty base matters, as it is how Hive empties a partition.
        let is_folder = directories.contains(&*entry.key) || hive::is_transaction(name);
        let folder = entry.key.strip_suffix(FOLDER_SUFFIX).or(is_folder.then_some(&entry.key))?;
        Some(format!("{folder}/"))
    };
    let folders: Vec<_> = entries.iter().map(|entry| is_short(entry).then(|| folder_of(entry)).flatten()).collect();
    for (entry, folder) in entries.iter_mut().zip(folders) {
        if let Some(folder) = folder {
            entry.key = folder;
        }
    }
}

/// The offset and name of each directory in `key` below `root`.
fn directories_of<'a>(key: &'a str, root: &str) -> impl Iterator<Item = (usize, &'a str)> {
    let mut start = root.len();
    key[start..].split_inclusive('/').filter_map(move |name| {
        start += name.len();
        Some((start - name.len(), name.strip_suffix('/')?))
    })
}
