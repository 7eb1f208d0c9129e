//! An index whose segments have been opened, with its files in the order of their names.

use std::sync::Arc;

use futures::future::try_join_all;

use super::manifest::Manifest;
use super::segment::Segment;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::schema::Wanted;
use crate::storage::{Folder, IoCounters};
use crate::warning::{WarningKind, Warnings};

#[derive(Default)]
pub(crate) struct StoredIndex {
    pub segments: Vec<Arc<Segment>>,
    /// The segment of each file that counts, and its number there.
    order: Vec<(u32, u32)>,
}

/// Where the last search ended. Names mostly come in order, so the next is found at once.
#[derive(Default)]
pub(crate) struct Cursor(usize);

impl StoredIndex {
    pub fn new(segments: Vec<Arc<Segment>>) -> Self {
        let mut order = Vec::with_capacity(segments.iter().map(|segment| segment.file_count()).sum());
        for (number, segment) in (0..).zip(&segments) {
            order.extend(segment.live_files().map(|file| (number, file as u32)));
        }
        // Each segment has a few sorted runs, which this sort only merges.
        order.sort_by_key(|&(segment, file)| segments[segment as usize].name(file as usize));
        Self { segments, order }
    }

    pub async fn open(
        home: &Arc<Folder>,
        mut manifest: Manifest,
        wanted: &Wanted,
        limits: Limits,
        io: &Arc<IoCounters>,
    ) -> Result<Self> {
        let mut attempts_left = 5;
        loop {
            manifest.check_rules()?;
            let open = |info| Segment::open(home.clone(), info, wanted, limits, io);
            let error = match try_join_all(manifest.segments.iter().cloned().map(open)).await {
                Ok(segments) => return Ok(Self::new(segments)),
                Err(error) => error,
            };
            // A build may have replaced the segments since the manifest was read.
            attempts_left -= 1;
            match Manifest::read(home, limits, io).await {
                Ok(Some(later)) if later != manifest && later.table == manifest.table && attempts_left > 0 => {
                    manifest = later;
                }
                _ => return Err(error),
            }
        }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    /// The segment and the number of the file at a position in the order of names.
    pub fn at(&self, position: usize) -> (usize, usize) {
        let (segment, file) = self.order[position];
        (segment as usize, file as usize)
    }

    fn name_of(&self, &(segment, file): &(u32, u32)) -> &str {
        self.segments[segment as usize].name(file as usize)
    }

    pub fn position_of(&self, name: &str, cursor: &mut Cursor) -> Option<usize> {
        let is_at = |position: usize| self.order.get(position).is_some_and(|file| self.name_of(file) == name);
        if !is_at(cursor.0) {
            cursor.0 = self.order.partition_point(|file| self.name_of(file) < name);
        }
        let position = Some(cursor.0).filter(|&position| is_at(position))?;
        cursor.0 += 1;
        Some(position)
    }

    /// The positions of the files whose names start so.
    pub fn positions_under(&self, start: &str) -> std::ops::Range<usize> {
        let first = self.order.partition_point(|file| self.name_of(file) < start);
        first..first + self.order[first..].partition_point(|file| self.name_of(file).starts_with(start))
    }
}

/// An index only saves work, so all that `error` costs is a warning. Only a cancellation stands.
pub(crate) fn warn_of_unusable(home: &Folder, error: Error, warnings: &Warnings) -> Result<()> {
    let fix = match error.kind() {
        ErrorKind::Cancelled => return Err(error),
        ErrorKind::Corrupt | ErrorKind::Unsupported | ErrorKind::NotFound => ". Run `unionscan index` to renew it",
        _ => "",
    };
    let message = format!("the index cannot be used, so footers are read instead: {}{fix}", error.damage());
    warnings.add(WarningKind::UnusableIndex, home.shown(), message);
    Ok(())
}
