//! One bucket or web server, and single requests to it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::aws::AmazonS3ConfigKey;
use object_store::path::Path;
use object_store::{GetOptions, GetRange, ObjectMeta};

use super::address::Service;
use super::failure::{Failure, unusable_key};
use super::providers::{self, Client};
use super::retry::Attempts;
use super::{Shared, aws, web};
use crate::Result;
use crate::storage::saved::{ObjectVersion, UrlCredentials};

pub(super) struct Bucket {
    pub service: Service,
    pub root: String,
    pub shared: Arc<Shared>,
    client: RwLock<Client>,
    /// S3's settings if they name no region, in which case the server's word decides.
    without_region: Option<aws::Config>,
    has_answered: AtomicBool,
}

/// What to ask of an object.
pub(super) struct Get<'a> {
    pub key: &'a str,
    pub credentials: Option<&'a UrlCredentials>,
    pub part: Part,
    /// Asks the server to refuse any other version.
    pub etag: Option<&'a str>,
}

pub(super) enum Part {
    Range(Range<u64>),
    Last(u64),
    /// Only its version is wanted.
    Nothing,
}

/// The start of an answer.
pub(super) struct Answer {
    /// Unknown only if a web server sends the whole file without its length.
    pub size: Option<u64>,
    pub etag: Option<String>,
    pub modified_seconds: Option<i64>,
    /// Where in the object the body starts, or `None` if there is no body worth reading.
    pub start: Option<u64>,
    pub body: BoxStream<'static, Result<Bytes, Box<dyn std::error::Error + Send + Sync>>>,
}

impl Bucket {
    pub fn new(service: Service, root: &str, signature: Option<String>, shared: Arc<Shared>) -> Result<Self> {
        let settings = &shared.settings;
        let mut without_region = None;
        let client = match &service {
            Service::S3 => {
                let config = aws::config(settings)?;
                without_region = (!config.contains_key(&AmazonS3ConfigKey::Region)).then(|| config.clone());
                providers::s3(name_in(root), config, settings)?
            }
            Service::Google => providers::google(root, settings)?,
            Service::Azure => providers::azure(root, signature.as_deref(), settings)?,
            Service::Web => providers::web(settings)?,
            Service::Given(store) => Client::Given(store.clone()),
        };
        let (client, has_answered) = (RwLock::new(client), AtomicBool::new(false));
        Ok(Self { service, root: root.into(), shared, client, without_region, has_answered })
    }

    pub fn is_web(&self) -> bool {
        matches!(self.service, Service::Web)
    }

    pub fn client(&self) -> Client {
        self.client.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn has_answered(&self) -> bool {
        self.has_answered.load(Ordering::Relaxed)
    }

    pub fn note_answer(&self) {
        self.has_answered.store(true, Ordering::Relaxed);
    }

    /// False if the user chose the region.
    pub fn move_to_region(&self, region: &str) -> Result<bool> {
        let Some(mut config) = self.without_region.clone() else { return Ok(false) };
        config.insert(AmazonS3ConfigKey::Region, region.into());
        let client = providers::s3(name_in(&self.root), config, &self.shared.settings)?;
        *self.client.write().unwrap_or_else(PoisonError::into_inner) = client;
        Ok(true)
    }

    /// One attempt.
    pub async fn get(&self, mut get: Get<'_>, attempts: &Attempts<'_>) -> Result<Answer, Failure> {
        // A weak tag never satisfies `If-Match`. The answer's tag is compared in any case.
        get.etag.take_if(|etag| etag.starts_with("W/") || http::HeaderValue::from_str(etag).is_err());
        let store = match self.client() {
            Client::Web(client) => return web::get(&client, &get, attempts).await,
            Client::Paged(store, _) | Client::Given(store) => store,
        };
        let range = match get.part {
            Part::Range(range) => Some(GetRange::Bounded(range)),
            Part::Last(count) => Some(GetRange::Suffix(count)),
            Part::Nothing => None,
        };
        let head = range.is_none();
        let (if_match, extensions) = (get.etag.map(String::from), attempts.trace.extensions());
        let options = GetOptions { range, head, if_match, extensions, ..Default::default() };
        let path = Path::parse(get.key).map_err(|error| unusable_key(&error))?;
        let result = attempts.send(store.get_opts(&path, options)).await?;
        let ObjectVersion { size, etag, modified_seconds } = version_of(&result.meta);
        let start = (!head).then_some(result.range.start);
        Ok(Answer { size: Some(size), etag, modified_seconds, start, body: result.into_stream().err_into().boxed() })
    }
}

fn name_in(root: &str) -> &str {
    root.split_once("://").map_or(root, |(_, name)| name)
}

pub(super) fn version_of(object: &ObjectMeta) -> ObjectVersion {
    // The clients put 1970 for a missing time.
    let modified_seconds = Some(object.last_modified.timestamp()).filter(|&seconds| seconds != 0);
    ObjectVersion { size: object.size, etag: object.e_tag.clone(), modified_seconds }
}

impl Answer {
    /// The next piece of the body.
    pub async fn next(&mut self, attempts: &Attempts<'_>) -> Result<Option<Bytes>, Failure> {
        let chunk = attempts.wait(self.body.try_next()).await?.map_err(|error| attempts.explain(&*error))?;
        attempts.io.add(0, chunk.as_ref().map_or(0, Bytes::len));
        Ok(chunk)
    }

    pub fn is_of(&self, version: &ObjectVersion) -> bool {
        // Listings and headers quote the same tag differently.
        let bare = |etag: &'_ str| etag.trim_start_matches("W/").trim_matches('"').to_owned();
        let is_same = match (&self.etag, &version.etag) {
            (Some(answered), Some(pinned)) => bare(answered) == bare(pinned),
            _ => {
                self.modified_seconds.zip(version.modified_seconds).is_none_or(|(answered, pinned)| answered == pinned)
            }
        };
        is_same && self.size.is_none_or(|size| size == version.size)
    }
}
