//! Writing an index so that it is whole at every moment: new segments first, then the manifest, and then the old ones go.

use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use futures::future::{join_all, try_join_all};

use crate::error::Result;
use crate::index::{Draft, Manifest, SegmentInfo, new_name, segment_of, temporary_name};
use crate::limits::Limits;
use crate::storage::{Claim, Folder, IoCounters};

/// Where no lock keeps other updates out, a file that no manifest names may be one of theirs for this long.
const LONGEST_UPDATE_SECONDS: i64 = 24 * 60 * 60;

pub(super) struct Publisher<'a> {
    home: &'a Folder,
    claim: Claim,
    io: &'a Arc<IoCounters>,
    /// Those that this update has made, or found in the manifest. No other update can still publish them.
    known_names: Vec<String>,
    pub bytes_written: u64,
}

impl<'a> Publisher<'a> {
    /// `before` was read after the claim was made.
    pub fn new(home: &'a Folder, claim: Claim, before: Option<&Manifest>, io: &'a Arc<IoCounters>) -> Self {
        let known_names = before.iter().flat_map(|manifest| &manifest.segments).map(|own| own.name.clone()).collect();
        Self { home, claim, io, known_names, bytes_written: 0 }
    }

    fn new_name(&mut self) -> String {
        self.known_names.push_mut(new_name()).clone()
    }

    pub async fn write(&mut self, draft: Draft) -> Result<SegmentInfo> {
        let (info, files) = draft.finish(self.new_name())?;
        let uploads: Vec<_> =
            files.iter().map(|(name, bytes)| self.home.create(name, bytes.clone(), self.io)).collect();
        try_join_all(uploads).await?;
        self.bytes_written += info.bytes();
        Ok(info)
    }

    /// False if another update has replaced the manifest since the claim.
    pub async fn publish(&mut self, manifest: &Manifest) -> Result<bool> {
        let (temporary, bytes) = (temporary_name(&self.new_name()), manifest.to_bytes());
        self.bytes_written += bytes.len() as u64;
        self.home.replace(&self.claim, &temporary, bytes, self.io).await
    }

    /// Removes what the manifest does not name, however the update ended. What it cannot remove only takes room, and the
    /// next update tries again.
    pub async fn sweep(self, limits: Limits) {
        let segments = match Manifest::read(self.home, limits, self.io).await {
            Ok(manifest) => manifest.map(|manifest| manifest.segments).unwrap_or_default(),
            Err(_) => return,
        };
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64);
        let is_garbage = |(file, written): &&(String, Option<i64>)| {
            let unused = segment_of(file).filter(|name| !segments.iter().any(|segment| segment.name == *name));
            unused.is_some_and(|name| {
                self.claim.is_exclusive()
                    || self.known_names.iter().any(|known| known == name)
                    || written.is_some_and(|written| now.saturating_sub(written) > LONGEST_UPDATE_SECONDS)
            })
        };
        let files = self.home.files(self.io).await.unwrap_or_default();
        let removals: Vec<_> =
            files.iter().filter(is_garbage).map(|(file, _)| self.home.remove(file, self.io)).collect();
        join_all(removals).await;
    }
}
