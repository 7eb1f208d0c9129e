//! The requests of a listing.

use futures::TryStreamExt;
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore};

use super::answer::version_of;
use super::bucket::Bucket;
use super::failure::{Cause, Failure, unusable_key};
use super::keys;
use super::providers::Client;
use super::retry::Attempts;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::counters::IoCounters;
use crate::storage::saved::ObjectVersion;

/// An object, or with a key that ends in `/`, a folder.
pub(super) struct Listed {
    pub key: String,
    pub version: ObjectVersion,
}

impl Listed {
    fn object(object: &ObjectMeta) -> Self {
        Self { key: keys::unmark(object.location.as_ref()).into(), version: version_of(object) }
    }

    fn folder(path: &Path) -> Self {
        Self { key: format!("{path}/"), version: ObjectVersion { size: 0, etag: None, modified_seconds: None } }
    }
}

/// How much to list of the keys that start with a prefix.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    All,
    FirstPage,
    /// Each folder stands for all that is in it.
    Shallow,
    ShallowFirstPage,
}

/// What a listing gave.
#[derive(Default)]
pub(super) struct Pages {
    pub entries: Vec<Listed>,
    /// Asks for the rest, if there is more.
    pub token: Option<String>,
}

pub(super) async fn list(bucket: &Bucket, prefix: &str, extent: Extent, io: &IoCounters) -> Result<Pages> {
    go_on(Pages::default(), bucket, prefix, extent, io).await
}

/// Adds the pages that follow those `listed`.
pub(super) async fn go_on(
    mut listed: Pages,
    bucket: &Bucket,
    prefix: &str,
    extent: Extent,
    io: &IoCounters,
) -> Result<Pages> {
    let mut attempts = Attempts::begin(bucket, io).await?;
    loop {
        let page = match bucket.client() {
            Client::Paged(_, store) => next_page(&*store, prefix, extent, listed.token.clone(), &attempts).await,
            Client::Given(store) => only_page(&*store, prefix, &attempts).await,
            Client::Web(_) => Ok(Pages::default()),
        };
        match page {
            Ok(mut page) => {
                if page.token.is_some() && page.token == listed.token {
                    return Err(Error::new(ErrorKind::Io, "the server repeats one page of its listing"));
                }
                listed.entries.append(&mut page.entries);
                listed.token = page.token;
                if listed.token.is_none() || matches!(extent, Extent::FirstPage | Extent::ShallowFirstPage) {
                    return Ok(listed);
                }
                attempts.note_progress();
            }
            Err(failure) => attempts.retry(failure).await.map_err(|failure| failure.error)?,
        }
    }
}

async fn next_page(
    store: &dyn PaginatedListStore,
    prefix: &str,
    extent: Extent,
    page_token: Option<String>,
    attempts: &Attempts<'_>,
) -> Result<Pages, Failure> {
    let delimiter = matches!(extent, Extent::Shallow | Extent::ShallowFirstPage).then(|| "/".into());
    let extensions = attempts.trace.for_listing();
    let options = PaginatedListOptions { page_token, delimiter, extensions, ..Default::default() };
    let page = attempts.send(store.list_paginated(Some(prefix).filter(|prefix| !prefix.is_empty()), options)).await?;
    let objects = page.result.objects.iter().map(Listed::object);
    let entries = objects.chain(page.result.common_prefixes.iter().map(Listed::folder)).collect();
    Ok(Pages { entries, token: page.page_token.filter(|token| !token.is_empty()) })
}

async fn only_page(store: &dyn ObjectStore, directory: &str, attempts: &Attempts<'_>) -> Result<Pages, Failure> {
    let mut stream = store.list(Some(&Path::parse(directory).map_err(|error| unusable_key(&error))?));
    let mut next = match attempts.send(stream.try_next()).await {
        Err(failure) if failure.cause == Cause::NoObject => None,
        first => first?,
    };
    let mut entries = Vec::new();
    while let Some(object) = next {
        entries.push(Listed::object(&object));
        next = attempts.wait(stream.try_next()).await?.map_err(|error| attempts.explain(&error))?;
    }
    Ok(Pages { entries, token: None })
}
