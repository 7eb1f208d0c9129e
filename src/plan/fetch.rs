//! Fetching a remote file's bytes ahead of its decoders, inside the memory budget. For a local file it does nothing.

use std::ops::Range;
use std::sync::Arc;

use crate::error::Result;
use crate::format::{Footer, Part, RowGroup, Target};
use crate::runtime::{Outlet, Reservation};
use crate::storage::OpenFile;

/// About what a store delivers in the time of one round trip. Fetching less than this for nothing beats asking twice.
pub(crate) const ROUND_TRIP_BYTES: u64 = 4 << 20;

pub(crate) type Ranges = Vec<Range<u64>>;

pub(crate) fn total(ranges: &[Range<u64>]) -> u64 {
    ranges.iter().fold(0, |sum, range| sum.saturating_add(range.end.saturating_sub(range.start)))
}

/// For each of some row groups, what the values of each of `targets` take. `file` is opened only if the footer does not tell.
pub(crate) async fn stored_bytes(
    file: impl Future<Output = Result<OpenFile>>,
    footer: &Arc<dyn Footer>,
    numbers: &[usize],
    targets: &[&Target],
) -> Result<Vec<Vec<u64>>> {
    const AT_A_TIME: usize = 64;
    if targets.is_empty() || numbers.iter().all(|&number| footer.bytes_to_open(number).is_none()) {
        let weigh = |&number: &usize| targets.iter().map(|target| footer.weight(number, target).stored).collect();
        return Ok(numbers.iter().map(weigh).collect());
    }
    let (file, mut all) = (file.await?, Vec::new());
    for numbers in numbers.chunks(AT_A_TIME) {
        let opening: Vec<_> =
            numbers.iter().map(|&number| Fetched::open(file.clone(), footer, number, false, None)).collect();
        for (fetched, row_group) in futures::future::try_join_all(opening).await? {
            let weigh = |target: &&Target| Ok(total(&row_group.bytes_of(&fetched.file, target, Part::Data)?));
            all.push(targets.iter().map(weigh).collect::<Result<_>>()?);
        }
    }
    Ok(all)
}

/// A file, with some of its bytes at hand.
#[derive(Clone)]
pub(crate) struct Fetched {
    pub file: OpenFile,
    reservations: Vec<Arc<Reservation>>,
}

impl Fetched {
    pub fn new(file: OpenFile) -> Self {
        Self { file, reservations: Vec::new() }
    }

    /// A row group, with the file as far as opening that has fetched it.
    pub async fn open(
        file: OpenFile,
        footer: &Arc<dyn Footer>,
        number: usize,
        by_index: bool,
        outlet: Option<&Outlet>,
    ) -> Result<(Self, Arc<dyn RowGroup>)> {
        let fetched = Self::new(file).with(footer.bytes_to_open(number).into_iter().collect(), outlet).await?;
        let row_group = footer.clone().open(&fetched.file, number, by_index)?;
        Ok((fetched, row_group))
    }

    /// Where `part` of each of `targets` lies, if that matters.
    pub fn ranges(&self, row_group: &dyn RowGroup, targets: &[&Target], part: Part<'_>) -> Result<Ranges> {
        let mut ranges = Vec::new();
        for target in targets.iter().filter(|_| self.file.is_remote()) {
            ranges.extend(row_group.bytes_of(&self.file, target, part)?);
        }
        Ok(ranges)
    }

    /// With `ranges` at hand too. Those that lie outside the file are left for their readers to report.
    pub async fn with(&self, mut ranges: Ranges, outlet: Option<&Outlet>) -> Result<Self> {
        ranges.iter_mut().for_each(|range| range.end = range.end.min(self.file.len()));
        ranges.retain(|range| !range.is_empty());
        let mut fetched = self.clone();
        if self.file.is_remote() && !ranges.is_empty() {
            if let Some(outlet) = outlet {
                fetched.reservations.push(Arc::new(outlet.reserve(total(&ranges) as usize).await));
            }
            fetched.file = self.file.fetch(&ranges).await?;
        }
        Ok(fetched)
    }
}
