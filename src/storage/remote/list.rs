//! Finding the objects that a bucket's URL names.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use futures::TryStreamExt;
use futures::future::try_join_all;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};

use super::RemoteSource;
use super::address::Address;
use super::bucket::{Bucket, version_of};
use super::failure::{Cause, Failure, unusable_key};
use super::providers::Client;
use super::retry::Attempts;
use crate::storage::names::{self, TableFormat};
use crate::storage::pattern::{Pattern, Progress};
use crate::storage::source::Source;
use crate::storage::{IoCounters, no_match};
use crate::{Error, ErrorKind, Result};

pub(super) async fn list(
    bucket: Arc<Bucket>,
    address: Address,
    raw_files: bool,
    io: Arc<IoCounters>,
) -> Result<Vec<Source>> {
    Path::parse(&address.key).map_err(|error| unusable_key(&error))?;
    let listing = Listing { bucket, address, raw_files, io };
    let found = match Pattern::parse(&listing.address.key) {
        Ok(Some((directory, pattern))) => listing.glob(directory, &pattern).await?,
        Ok(None) => listing.as_typed().await?,
        Err(invalid) => Some(listing.as_typed().await?.ok_or(invalid)?),
    };
    found.ok_or_else(|| no_match(&listing.address.url_of(&listing.address.key)))
}

struct Listing {
    bucket: Arc<Bucket>,
    address: Address,
    raw_files: bool,
    io: Arc<IoCounters>,
}

impl Listing {
    /// Only a request can tell an object from a directory. The name says which to try first.
    async fn as_typed(&self) -> Result<Option<Vec<Source>>> {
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
            Some(object) if object.size() > 0 => Ok(Some(self.named(object))),
            // An empty object may mark a directory.
            object => match self.directory(&directory).await {
                Err(error) if error.kind() != ErrorKind::PermissionDenied || object.is_none() => Err(error),
                listed => Ok(listed.ok().flatten().or_else(|| object.map(|object| self.named(object)))),
            },
        }
    }

    /// A user may be allowed to read an object but not to list.
    async fn or_object_if_denied(&self, listed: Result<Option<Vec<Source>>>) -> Result<Option<Vec<Source>>> {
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

    fn named(&self, object: RemoteSource) -> Vec<Source> {
        vec![self.address.source(&self.address.key, true, object)]
    }

    async fn directory(&self, directory: &str) -> Result<Option<Vec<Source>>> {
        let objects = self.objects(directory.into(), usize::MAX).await?;
        if objects.is_empty() { Ok(None) } else { self.choose(objects, directory, &Pattern::everything()).map(Some) }
    }

    async fn glob(&self, directory: &str, pattern: &Pattern) -> Result<Option<Vec<Source>>> {
        let key = &self.address.key;
        let fixed = match self.bucket.client() {
            Client::Paged(..) => Pattern::fixed_start(key),
            _ => directory,
        };
        let mut listings = vec![self.objects(fixed.into(), usize::MAX)];
        if fixed != directory && !self.raw_files {
            // A listing that starts within a name would miss these.
            listings.extend(TableFormat::MARKERS.map(|marker| self.objects(format!("{directory}{marker}/"), 1)));
        }
        let objects = match try_join_all(listings).await {
            Ok(listings) => listings.concat(),
            Err(error) => return self.or_object_if_denied(Err(error)).await,
        };

        let typed_directory = format!("{}/", key.trim_end_matches('/'));
        if objects.iter().any(|object| object.location.as_ref().starts_with(&typed_directory)) {
            return self.choose(objects, &typed_directory, &Pattern::everything()).map(Some);
        }
        if let Some(object) = objects.iter().find(|object| object.location.as_ref() == key) {
            return Ok(Some(self.named(self.pinned(object))));
        }
        Ok(Some(self.choose(objects, directory, pattern)?).filter(|sources| !sources.is_empty()))
    }

    fn pinned(&self, object: &ObjectMeta) -> RemoteSource {
        RemoteSource::new(self.bucket.clone(), &self.address, object.location.as_ref()).pinned(version_of(object))
    }

    /// The objects under `directory` that match and are not hidden, by the bytes of their keys.
    fn choose(&self, mut objects: Vec<ObjectMeta>, directory: &str, pattern: &Pattern) -> Result<Vec<Source>> {
        objects.retain(|object| object.location.as_ref().starts_with(directory));
        objects.sort_unstable_by(|a, b| a.location.as_ref().cmp(b.location.as_ref()));
        let mut directories = HashSet::default();
        let mut tables = HashMap::default();
        for key in objects.iter().map(|object| object.location.as_ref()) {
            for (start, name) in directories_of(key, directory) {
                let end = start + name.len();
                directories.insert(&key[..end]);
                if let Some(format) = TableFormat::marked_by(name, |test| test(&key[end + 1..]))
                    && !self.raw_files
                {
                    tables.insert(&key[..start], format);
                }
            }
        }

        let mut sources = Vec::new();
        for object in &objects {
            let key = object.location.as_ref();
            let marks_directory = object.size == 0 && directories.contains(key);
            if marks_directory || !is_chosen(key, directory, pattern) {
                continue;
            }
            let file_start = key.rfind('/').map_or(0, |slash| slash + 1);
            for start in directories_of(key, directory).map(|(start, _)| start).chain([file_start]) {
                if let Some(format) = tables.get(&key[..start]) {
                    return Err(format.refusal(&self.address.url_of(&key[..start])));
                }
            }
            sources.push(self.address.source(key, false, self.pinned(object)));
        }
        Ok(sources)
    }

    /// The objects whose keys start with `prefix`, from at most `max_pages` pages.
    async fn objects(&self, prefix: String, max_pages: usize) -> Result<Vec<ObjectMeta>> {
        let mut attempts = Attempts::begin(&self.bucket, &self.io).await?;
        let (mut objects, mut token, mut pages) = (Vec::new(), None, 0);
        loop {
            let page = match self.bucket.client() {
                Client::Paged(_, store) => next_page(&*store, &prefix, token.clone(), &attempts).await,
                Client::Given(store) => only_page(&*store, &prefix, &attempts).await,
                Client::Web(_) => Ok((Vec::new(), None)),
            };
            match page {
                Ok((mut page, next)) => {
                    objects.append(&mut page);
                    pages += 1;
                    if next.is_none() || pages == max_pages {
                        return Ok(objects);
                    }
                    if next == token {
                        return Err(Error::new(ErrorKind::Io, "the server repeats one page of its listing"));
                    }
                    token = next;
                    attempts.note_progress();
                }
                Err(failure) => attempts.retry(failure).await.map_err(|failure| failure.error)?,
            }
        }
    }
}

/// Some objects, and the token for the rest.
type Page = (Vec<ObjectMeta>, Option<String>);

async fn next_page(
    store: &dyn PaginatedListStore,
    prefix: &str,
    page_token: Option<String>,
    attempts: &Attempts<'_>,
) -> Result<Page, Failure> {
    let options = PaginatedListOptions { page_token, extensions: attempts.trace.extensions(), ..Default::default() };
    let page = attempts.send(store.list_paginated(Some(prefix).filter(|prefix| !prefix.is_empty()), options)).await?;
    Ok((page.result.objects, page.page_token.filter(|token| !token.is_empty())))
}

async fn only_page(store: &dyn ObjectStore, directory: &str, attempts: &Attempts<'_>) -> Result<Page, Failure> {
    let mut stream = store.list(Some(&Path::parse(directory).map_err(|error| unusable_key(&error))?));
    let mut next = match attempts.send(stream.try_next()).await {
        Err(failure) if failure.cause == Cause::NoObject => None,
        first => first?,
    };
    let mut objects = Vec::new();
    while let Some(object) = next {
        objects.push(object);
        next = attempts.wait(stream.try_next()).await?.map_err(|error| attempts.explain(&error))?;
    }
    Ok((objects, None))
}

/// The offset and name of each directory in `key` below `root`.
fn directories_of<'a>(key: &'a str, root: &str) -> impl Iterator<Item = (usize, &'a str)> {
    let mut start = root.len();
    key[start..].split_inclusive('/').filter_map(move |name| {
        start += name.len();
        Some((start - name.len(), name.strip_suffix('/')?))
    })
}

fn is_chosen(key: &str, root: &str, pattern: &Pattern) -> bool {
    let progress = key[root.len()..].split_inclusive('/').try_fold(pattern.start(), |progress, name| {
        let (name, is_directory) = name.strip_suffix('/').map_or((name, false), |name| (name, true));
        pattern.advance(&progress, name).filter(|_| !names::is_hidden(name, is_directory))
    });
    progress == Some(Progress::Matched)
}
