//! Files in object stores and on web servers.

mod address;
mod answer;
mod aws;
mod azure;
mod bucket;
mod failure;
mod federation;
pub(super) mod folder;
mod google;
mod keys;
mod list;
pub(super) mod object;
mod pages;
mod providers;
mod pruned;
mod ranges;
mod request;
mod retry;
mod runtime;
mod settings;
mod shared;
#[cfg(feature = "aws")]
mod sign_in;
mod store;
mod tails;
mod transport;
mod web;

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;
use object_store::ObjectStore;

use super::counters::IoCounters;
use super::folder::{Choice, Folder, Place};
use super::layout::{Found, ListOptions};
use super::options::StorageOptions;
use super::pattern::Pattern;
use super::saved::{ObjectVersion, UrlCredentials};
use super::source::Location;
use super::{local, names};
use crate::error::{Error, ErrorKind, Result};
use address::{Address, Service};
use bucket::Bucket;
use folder::RemoteFolder;
use object::RemoteSource;
use runtime::PerProcess;
use settings::{DEFAULT_MAX_REQUESTS, Settings};
use shared::Shared;
use tails::TailBudget;

/// The buckets and servers that one [`Storage`](super::Storage) has met.
pub(super) struct Remotes {
    shared: Arc<Shared>,
    /// The caller's stores by URL prefix, longest first.
    stores: Vec<(String, Arc<dyn ObjectStore>)>,
    buckets: Mutex<HashMap<BucketName, Arc<Bucket>>>,
}

/// A root, with the signature in its URL where that is part of the client.
type BucketName = (String, Option<String>);

impl Remotes {
    pub fn new(options: &StorageOptions, tail_bytes: usize) -> Result<Self> {
        let max_requests = match options.max_requests {
            Some(0) => return Err(Error::new(ErrorKind::InvalidArgument, "--max-requests must be at least 1")),
            Some(count) => count.min(tokio::sync::Semaphore::MAX_PERMITS),
            None => (local::descriptor_limit() / 4).clamp(1, DEFAULT_MAX_REQUESTS),
        };
        let settings = Settings::new(options)?;
        let trimmed = |(prefix, store): &(String, _)| (prefix.trim_end_matches('/').to_string(), Arc::clone(store));
        // Reversed, so that the later of two stores for one prefix wins.
        let mut stores: Vec<_> = options.stores.iter().rev().map(trimmed).collect();
        stores.sort_by_key(|(prefix, _)| std::cmp::Reverse(prefix.len()));
        let shared =
            Shared { settings, max_requests, turns: PerProcess::default(), tails: TailBudget::new(tail_bytes).into() };
        Ok(Self { shared: Arc::new(shared), stores, buckets: Mutex::default() })
    }

    pub fn max_requests(&self) -> usize {
        self.shared.max_requests
    }

    pub fn serves(&self, path: &str) -> bool {
        names::is_remote(path) || self.given_store(path).is_some()
    }

    /// The files in scan order. Only a prefix that holds nothing but hidden names may have none.
    pub async fn list(&self, url: String, how: ListOptions, io: Arc<IoCounters>) -> Result<Found> {
        let (url, credentials) = address::split_credentials(&url);
        let listing = async {
            let (bucket, address) = self.locate(&url, credentials)?;
            if bucket.is_web() {
                return Ok(list::web_file(bucket, &address));
            }
            runtime::spawn(list::list(bucket, address, how, io))?.await
        };
        listing.await.map_err(|error| error.in_file(&url))
    }

    /// The URL is taken as typed.
    pub fn folder(&self, url: &str) -> Result<Folder> {
        let (url, credentials) = address::split_credentials(url);
        let (bucket, address) = self.locate(&url, credentials).map_err(|error| error.in_file(&url))?;
        let folder = RemoteFolder::new(bucket, address.clone(), &address.key);
        Ok(Folder::new(folder.url(), Place::Remote(folder)))
    }

    /// `None` for a web server, which has no folders, and for a URL that a listing refuses.
    pub fn reach(&self, url: &str) -> Option<(Folder, Choice)> {
        let (url, credentials) = address::split_credentials(url);
        let (bucket, address) = self.locate(&url, credentials).ok().filter(|(bucket, _)| !bucket.is_web())?;
        let (directory, choice) = match Pattern::parse(&address.key) {
            Ok(Some((directory, pattern))) => (directory, Choice::Glob(Arc::new(pattern))),
            _ => (&*address.key, Choice::Everything),
        };
        let folder = RemoteFolder::new(bucket, address.clone(), directory);
        Some((Folder::new(folder.url(), Place::Remote(folder)), choice))
    }

    pub fn restore(&self, url: &str, version: Option<ObjectVersion>, credentials: &UrlCredentials) -> Result<Location> {
        let (bucket, address) = self.locate(url, credentials.clone()).map_err(|error| error.in_file(url))?;
        let source = RemoteSource::new(bucket, &address, &address.key);
        Ok(Location::Remote(Arc::new(match version {
            Some(version) => source.pinned(version),
            None => source,
        })))
    }

    fn given_store(&self, url: &str) -> Option<&(String, Arc<dyn ObjectStore>)> {
        let is_under =
            |prefix: &str| url.strip_prefix(prefix).is_some_and(|key| key.is_empty() || key.starts_with('/'));
        self.stores.iter().find(|(prefix, _)| is_under(prefix))
    }

    fn locate(&self, url: &str, credentials: UrlCredentials) -> Result<(Arc<Bucket>, Address)> {
        let (service, address) = match self.given_store(url) {
            Some((prefix, store)) => (Service::Given(store.clone()), Address::under(prefix, url, credentials)),
            None => Address::parse(url, credentials)?,
        };
        let signature = address.credentials.query.clone().filter(|_| matches!(service, Service::Azure));
        let name = (address.root.clone(), signature.clone());
        let mut buckets = self.buckets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(bucket) = buckets.get(&name) {
            return Ok((bucket.clone(), address));
        }
        let bucket = Arc::new(Bucket::new(service, &address.root, signature, self.shared.clone())?);
        buckets.insert(name, bucket.clone());
        Ok((bucket, address))
    }
}
