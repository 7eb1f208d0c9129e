//! The consumer's side of a running scan: skipping damaged files, keeping to the limit, and gathering parcels into batches.

use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;

use super::join::{self, Joined};
use crate::error::Result;
use crate::plan::Query;
use crate::runtime::{Parcel, Pipeline, Position, lock};

/// How long a few rows wait for more to join them.
const PATIENCE: Duration = Duration::from_millis(100);

pub(crate) struct Delivery {
    query: Arc<Query>,
    /// `None` once the limit is reached.
    pipeline: Option<Pipeline>,
    rows_wanted: u64,
    /// How many rows each file has given, for the warning if it turns out damaged.
    returned: foldhash::HashMap<usize, u64>,
    joined: Joined,
    patience: Duration,
    held: Held,
    /// What came while parcels were held, and must follow them.
    next: Option<Result<Parcel>>,
}

#[derive(Default)]
struct Held {
    parcels: Vec<Parcel>,
    rows: usize,
    bytes: usize,
    deadline: Option<Instant>,
}

impl Delivery {
    pub fn new(query: Arc<Query>, pipeline: Pipeline) -> Self {
        // Only the end of a job can end the wait, and one that fetches may take any time.
        let patience = if query.catalog.has_remote_files() { Duration::ZERO } else { PATIENCE };
        Self {
            pipeline: Some(pipeline),
            rows_wanted: query.request.limit.unwrap_or(u64::MAX),
            returned: Default::default(),
            joined: Joined::of(&query),
            patience,
            held: Held::default(),
            next: None,
            query,
        }
    }

    pub fn query(&self) -> &Arc<Query> {
        &self.query
    }

    /// Whether the last row within the limit has been handed over.
    pub fn has_reached_limit(&self) -> bool {
        self.pipeline.is_none() && self.next.is_none() && self.held.parcels.is_empty()
    }

    pub fn poll_batch(&mut self, context: &Context<'_>) -> Poll<Result<Option<RecordBatch>>> {
        loop {
            let is_first = self.held.parcels.is_empty();
            match self.poll_parcel(context) {
                Poll::Pending if self.held.deadline.is_none_or(|deadline| Instant::now() < deadline) => {
                    return Poll::Pending;
                }
                Poll::Ready(None) if is_first => return Poll::Ready(Ok(None)),
                Poll::Pending | Poll::Ready(None) => break,
                Poll::Ready(Some(Ok(parcel))) if self.may_join(&parcel) => {
                    self.hold(parcel);
                    if self.held.rows == self.joined.rows {
                        break;
                    }
                }
                Poll::Ready(Some(outcome)) if is_first => {
                    self.hold(outcome?);
                    break;
                }
                Poll::Ready(later) => {
                    self.next = later;
                    break;
                }
            }
        }
        let batch = join::batch(&self.query, std::mem::take(&mut self.held).parcels)?;
        lock(&self.query.counters.counts).rows_returned += batch.num_rows() as u64;
        Poll::Ready(Ok(Some(batch)))
    }

    fn may_join(&self, parcel: &Parcel) -> bool {
        let (held, most) = (&self.held, self.joined);
        let rows_fit = most.is_asked_for || held.rows + parcel.rows <= most.rows;
        // The columns that the files lack take memory too, once they are filled in.
        let filled_in = self.query.row_width.saturating_mul((held.rows + parcel.rows).min(most.rows) as u64);
        most.takes(parcel) && rows_fit && (held.bytes + parcel.bytes).max(filled_in as usize) <= most.bytes
    }

    fn hold(&mut self, mut parcel: Parcel) {
        if !self.joined.is_asked_for {
            self.held.deadline.get_or_insert_with(|| Instant::now() + self.patience);
        } else if parcel.rows > self.joined.rows - self.held.rows {
            self.next = Some(Ok(join::split_off(&mut parcel, self.joined.rows - self.held.rows)));
        }
        self.held.rows += parcel.rows;
        self.held.bytes += parcel.bytes;
        self.held.parcels.push(parcel);
    }

    fn poll_parcel(&mut self, context: &Context<'_>) -> Poll<Option<Result<Parcel>>> {
        let (None, Some(pipeline)) = (&self.next, &self.pipeline) else { return Poll::Ready(self.next.take()) };
        let (catalog, warnings) = (&self.query.catalog, &self.query.counters.warnings);
        let (file, mut parcel) = loop {
            match ready!(pipeline.poll_next(context, self.held.deadline)) {
                None => return Poll::Ready(None),
                Some((Position { file, .. }, Ok(parcel))) => break (file, parcel),
                Some((Position { file, .. }, Err(error))) => {
                    let rows = self.returned.get(&file).copied().unwrap_or(0);
                    catalog.opener.forgive(error, catalog.files[file].source.path(), rows, warnings)?;
                    pipeline.abandon(file);
                }
            }
        };
        if self.rows_wanted <= parcel.rows as u64 {
            join::split_off(&mut parcel, self.rows_wanted as usize);
            self.pipeline = None;
        }
        self.rows_wanted -= parcel.rows as u64;
        if catalog.opener.options.skip_corrupt {
            *self.returned.entry(file).or_default() += parcel.rows as u64;
        }
        Poll::Ready(Some(Ok(parcel)))
    }
}
