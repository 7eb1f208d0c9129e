//! A prefix whose objects are reached by name, and written.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use object_store::path::Path;
use object_store::{GetOptions, ObjectStore, ObjectStoreExt, PutMode, PutOptions, UpdateVersion};

use super::address::Address;
use super::bucket::Bucket;
use super::failure::{Cause, Failure, unusable_key};
use super::object::RemoteSource;
use super::pages::{self, Extent};
use super::providers::Client;
use super::retry::Attempts;
use super::runtime;
use super::transport::Outcome;
use crate::error::{Error, ErrorKind, Result};
use crate::storage::counters::IoCounters;
use crate::storage::saved::ObjectVersion;
use crate::storage::version::Version;

/// A server is silent while it is sent an object. An upload that is slower than this has stalled.
const SLOWEST_BYTES_A_SECOND: u64 = 128 << 10;

/// The key of its address is empty, or ends in `/`.
#[derive(Clone)]
pub(in crate::storage) struct RemoteFolder {
    bucket: Arc<Bucket>,
    address: Address,
}

/// That an object is still as it was, or still missing.
#[derive(Clone)]
pub(in crate::storage) struct Precondition(PutMode);

impl RemoteFolder {
    pub(super) fn new(bucket: Arc<Bucket>, address: Address, directory: &str) -> Self {
        let slash = if directory.is_empty() || directory.ends_with('/') { "" } else { "/" };
        Self { bucket, address: Address { key: [directory, slash].concat(), ..address } }
    }

    pub fn url(&self) -> String {
        self.address.url_of(&self.address.key)
    }

    pub fn identity(&self) -> String {
        format!("{}/{}", self.address.root, self.address.key)
    }

    pub fn child(&self, name: &str) -> Self {
        Self::new(self.bucket.clone(), self.address.clone(), &self.key_of(name))
    }

    pub fn parent(&self) -> Option<Self> {
        let directory = self.address.key.strip_suffix('/')?.rsplit_once('/').map_or("", |(parent, _)| parent);
        Some(Self::new(self.bucket.clone(), self.address.clone(), directory))
    }

    fn key_of(&self, name: &str) -> String {
        [&self.address.key, name].concat()
    }

    pub fn object(&self, name: &str, version: Option<Version<'_>>) -> RemoteSource {
        let object = RemoteSource::new(self.bucket.clone(), &self.address, &self.key_of(name));
        let (size, etag) = match version {
            None => return object,
            Some(Version::InStore { size, etag }) => (size, etag),
            // No object is this version.
            Some(Version::OnDisk(stamp)) => (stamp.size, Some("\"on disk\"")),
        };
        object.pinned(ObjectVersion { size, etag: etag.map(String::from), modified_seconds: None })
    }

    /// Tries `request` on the object until it succeeds, or fails for good.
    async fn retrying<T: Send + 'static>(
        &self,
        name: &str,
        io: &Arc<IoCounters>,
        request: impl for<'a> Fn(Arc<dyn ObjectStore>, Path, &'a Attempts<'a>) -> Attempt<'a, T> + Send + 'static,
    ) -> Result<T> {
        let path = Path::parse(self.key_of(name)).map_err(|error| unusable_key(&error))?;
        let (bucket, io) = (self.bucket.clone(), io.clone());
        let work = async move {
            let mut attempts = Attempts::begin(&bucket, &io).await?;
            loop {
                let (Client::Paged(store, _) | Client::Given(store)) = bucket.client() else {
                    let message = "a web server cannot be written to. Keep the index on disk or in a bucket";
                    return Err(Error::new(ErrorKind::Unsupported, message));
                };
                let attempt = request(store, path.clone(), &attempts);
                match attempt.await {
                    Ok(outcome) => return Ok(outcome),
                    Err(failure) => attempts.retry(failure).await.map_err(|failure| failure.error)?,
                }
            }
        };
        runtime::spawn(work)?.await
    }

    pub async fn precondition(&self, name: &str, io: &Arc<IoCounters>) -> Result<Precondition> {
        self.retrying(name, io, |store, path, attempts| {
            Box::pin(async move {
                let options = GetOptions { head: true, extensions: attempts.trace.extensions(), ..Default::default() };
                Ok(Precondition(match attempts.send(store.get_opts(&path, options)).await {
                    Ok(found) if found.meta.e_tag.is_none() => PutMode::Overwrite,
                    Ok(found) => {
                        PutMode::Update(UpdateVersion { e_tag: found.meta.e_tag, version: found.meta.version })
                    }
                    Err(failure) if failure.cause == Cause::NoObject => PutMode::Create,
                    Err(failure) => return Err(failure),
                }))
            })
        })
        .await
    }

    /// False if the `precondition` no longer holds. A store that takes none is written to all the same.
    pub async fn put(
        &self,
        name: &str,
        bytes: Bytes,
        precondition: Option<Precondition>,
        io: &Arc<IoCounters>,
    ) -> Result<bool> {
        let mode = precondition.map_or(PutMode::Overwrite, |precondition| precondition.0);
        let put = self.retrying(name, io, move |store, path, attempts| {
            let (mode, bytes) = (mode.clone(), bytes.clone());
            Box::pin(async move { put(&*store, &path, bytes, mode, attempts).await })
        });
        put.await.map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => error.with_fix("Without the right to write, use --index DIR"),
            _ => error,
        })
    }

    pub async fn files(&self, io: &Arc<IoCounters>) -> Result<Vec<(String, Option<i64>)>> {
        let (bucket, prefix, io) = (self.bucket.clone(), self.address.key.clone(), io.clone());
        let listing = runtime::spawn(async move { pages::list(&bucket, &prefix, Extent::Shallow, &io).await })?;
        let file = |entry: pages::Listed| {
            let name = entry.key.strip_prefix(&self.address.key).filter(|name| !name.contains('/'))?;
            Some((name.to_owned(), entry.version.modified_seconds))
        };
        Ok(listing.await?.entries.into_iter().filter_map(file).collect())
    }

    pub async fn remove(&self, name: &str, io: &Arc<IoCounters>) -> Result<()> {
        self.retrying(name, io, |store, path, attempts| {
            Box::pin(async move { attempts.send(store.delete(&path)).await })
        })
        .await
    }
}

type Attempt<'a, T> = futures::future::BoxFuture<'a, Result<T, Failure>>;

async fn put(
    store: &dyn ObjectStore,
    path: &Path,
    bytes: Bytes,
    mut mode: PutMode,
    attempts: &Attempts<'_>,
) -> Result<bool, Failure> {
    use object_store::Error as Store;
    let upload = Duration::from_secs(bytes.len() as u64 / SLOWEST_BYTES_A_SECOND);
    loop {
        let options = PutOptions { mode: mode.clone(), extensions: attempts.trace.extensions(), ..Default::default() };
        attempts.io.add(1, 0);
        let Err(error) = attempts.wait_longer(upload, store.put_opts(path, bytes.clone().into(), options)).await?
        else {
            attempts.bucket.note_answer();
            return Ok(true);
        };
        let is_unknown_to_store = matches!(error, Store::NotImplemented { .. } | Store::NotSupported { .. })
            || matches!(attempts.trace.outcome(), Outcome::Refused(refusal) if refusal.status == 501);
        match error {
            _ if mode == PutMode::Overwrite => return Err(attempts.explain(&error)),
            Store::Precondition { .. } | Store::AlreadyExists { .. } => return Ok(false),
            _ if is_unknown_to_store => mode = PutMode::Overwrite,
            _ => return Err(attempts.explain(&error)),
        }
    }
}
