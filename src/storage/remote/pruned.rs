//! Listing a store's folders level by level, so as to leave out those that a filter rules out.

use futures::future::{BoxFuture, try_join_all};

use super::address::Address;
use super::bucket::Bucket;
use super::pages::{self, Extent, Listed};
use crate::error::Result;
use crate::storage::counters::IoCounters;
use crate::storage::names;
use crate::storage::pruner::{Pruner, Rooted, Unlisted};
use crate::storage::spark::LOG_DIRECTORY;

/// Each folder takes a request. With more of them, and none ruled out, pages of a thousand keys are the cheaper way.
const MOST_FOLDERS: usize = 256;

pub(super) struct PrunedListing<'a> {
    pub bucket: &'a Bucket,
    pub address: &'a Address,
    pub io: &'a IoCounters,
    pub pruner: Option<&'a dyn Pruner>,
    /// The folder that was named, or the fixed one of a glob.
    pub directory: &'a str,
}

#[derive(Default)]
pub(super) struct Entries {
    pub listed: Vec<Listed>,
    pub unlisted: Vec<Unlisted>,
}

impl PrunedListing<'_> {
    /// The keys that start with `prefix`.
    pub async fn run(&self, prefix: &str) -> Result<Entries> {
        let Some(pruner) = self.pruner else { return self.all(prefix).await };
        // It may be all there is, and otherwise shows which levels have the keys.
        let mut pages = pages::list(self.bucket, prefix, Extent::FirstPage, self.io).await?;
        if pages.token.is_some() {
            let levels_above = |entry: &Listed| {
                pruner.levels_above(Rooted { path: &self.address.url_of(&entry.key), root: Some(self.root()) })
            };
            match pages.entries.iter().map(levels_above).max() {
                Some(levels @ 1..) => return self.descend(pruner, prefix.into(), levels).await,
                _ => pages = pages::go_on(pages, self.bucket, prefix, Extent::All, self.io).await?,
            }
        }
        Ok(Entries { listed: pages.entries, unlisted: Vec::new() })
    }

    fn root(&self) -> usize {
        self.address.url_of(self.directory).len()
    }

    async fn all(&self, prefix: &str) -> Result<Entries> {
        let pages = pages::list(self.bucket, prefix, Extent::All, self.io).await?;
        Ok(Entries { listed: pages.entries, unlisted: Vec::new() })
    }

    fn descend<'a>(&'a self, pruner: &'a dyn Pruner, prefix: String, levels: usize) -> BoxFuture<'a, Result<Entries>> {
        Box::pin(async move {
            if levels == 0 {
                return self.all(&prefix).await;
            }
            let (mut found, mut folders) = (Entries::default(), Vec::new());
            for entry in pages::list(self.bucket, &prefix, Extent::Shallow, self.io).await?.entries {
                let below = entry.key.strip_suffix('/').filter(|_| entry.key != prefix);
                let folder = || Unlisted { path: self.address.url_of(&entry.key), root: self.root() };
                match below.and_then(|key| key.rsplit('/').next()) {
                    Some(LOG_DIRECTORY) => folders.push((entry.key, 0)),
                    // That a hidden one is there is all that counts of it.
                    name if name.is_none_or(|name| names::is_hidden(name, true)) => found.listed.push(entry),
                    _ if pruner.rules_out(folder().rooted()) => found.unlisted.push(folder()),
                    _ => folders.push((entry.key, levels - 1)),
                }
            }
            if found.unlisted.is_empty() && !folders.is_empty() && (levels == 1 || folders.len() > MOST_FOLDERS) {
                return self.all(&prefix).await;
            }
            let below: Vec<_> = folders.into_iter().map(|(key, levels)| self.descend(pruner, key, levels)).collect();
            for mut entries in try_join_all(below).await? {
                found.listed.append(&mut entries.listed);
                found.unlisted.append(&mut entries.unlisted);
            }
            Ok(found)
        })
    }
}
