//! What a URL means in a build without the `cloud` feature: an error.

use std::sync::Arc;

use super::counters::IoCounters;
use super::folder::{Choice, Folder};
use super::layout::{Found, ListOptions};
use super::names;
use super::options::StorageOptions;
use super::saved::{ObjectVersion, UrlCredentials};
use super::source::Location;
use crate::error::{Error, ErrorKind, Result};

pub(super) struct Remotes;

impl Remotes {
    pub fn new(_: &StorageOptions, _tail_bytes: usize) -> Result<Self> {
        Ok(Self)
    }

    pub fn max_requests(&self) -> usize {
        1
    }

    pub fn serves(&self, path: &str) -> bool {
        names::is_remote(path)
    }

    pub async fn list(&self, url: String, _: ListOptions, _: Arc<IoCounters>) -> Result<Found> {
        Err(unsupported(&url))
    }

    pub fn folder(&self, url: &str) -> Result<Folder> {
        Err(unsupported(url))
    }

    pub fn reach(&self, _: &str) -> Option<(Folder, Choice)> {
        None
    }

    pub fn restore(&self, url: &str, _: Option<ObjectVersion>, _: &UrlCredentials) -> Result<Location> {
        Err(unsupported(url))
    }
}

fn unsupported(url: &str) -> Error {
    Error::new(ErrorKind::Unsupported, "this build reads local files only")
        .with_fix("Build unionscan with its `cloud` feature to read URLs")
        .in_file(&names::without_secrets(url))
}
