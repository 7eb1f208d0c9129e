//! One bucket or web server, and the client that reaches it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use object_store::ClientOptions;
use object_store::aws::AmazonS3ConfigKey;

use super::address::Service;
use super::aws;
use super::providers::{self, Client};
use super::shared::Shared;
use super::transport::http_client;
use crate::error::Result;

pub(super) struct Bucket {
    pub service: Service,
    pub root: String,
    pub shared: Arc<Shared>,
    client: RwLock<Client>,
    /// S3's settings if they name no region, in which case the server's word decides.
    without_region: Option<aws::Setup>,
    /// Whether a listing may start within a name.
    pub lists_any_prefix: bool,
    has_answered: AtomicBool,
}

impl Bucket {
    pub fn new(service: Service, root: &str, signature: Option<String>, shared: Arc<Shared>) -> Result<Self> {
        let settings = &shared.settings;
        let mut without_region = None;
        let mut lists_any_prefix = !matches!(service, Service::Given(_));
        let client = match &service {
            Service::S3 => {
                let mut setup = aws::setup(settings)?;
                if aws::is_directory_bucket(name_in(root)) {
                    aws::adapt_to_directory_bucket(&mut setup.config)?;
                    lists_any_prefix = false;
                }
                without_region = (!setup.config.contains_key(&AmazonS3ConfigKey::Region)).then(|| setup.clone());
                providers::s3(name_in(root), setup, settings)?
            }
            Service::Google => providers::google(root, settings)?,
            Service::Azure => providers::azure(name_in(root), signature.as_deref(), settings)?,
            Service::Web => Client::Web(http_client(settings, ClientOptions::new())?),
            Service::Given(store) => Client::Given(store.clone()),
        };
        let (client, has_answered) = (RwLock::new(client), AtomicBool::new(false));
        Ok(Self { service, root: root.into(), shared, client, without_region, lists_any_prefix, has_answered })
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
        let Some(mut setup) = self.without_region.clone() else { return Ok(false) };
        setup.config.insert(AmazonS3ConfigKey::Region, region.into());
        let client = providers::s3(name_in(&self.root), setup, &self.shared.settings)?;
        *self.client.write().unwrap_or_else(PoisonError::into_inner) = client;
        Ok(true)
    }
}

fn name_in(root: &str) -> &str {
    root.split_once("://").map_or(root, |(_, name)| name)
}
