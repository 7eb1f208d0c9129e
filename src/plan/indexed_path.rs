//! What an index says of a path in a variant, from the columns that its file shreds it into.

use std::cell::Cell;
use std::sync::Arc;

use foldhash::HashMap;

use crate::error::Result;
use crate::format::{Extraction, Source};
use crate::index::{IndexedColumn, Segment, warn_of_unusable};
use crate::predicate::Summary;
use crate::schema::FileField;
use crate::stats::Counters;

pub(super) struct IndexedPath {
    extraction: Arc<Extraction>,
    /// By the id of their field.
    columns: HashMap<usize, Arc<IndexedColumn>>,
}

/// `None`, perhaps with a warning, if the index knows nothing of it.
pub(super) async fn indexed_column(
    segment: &Segment,
    field: &FileField,
    counters: &Counters,
) -> Result<Option<Arc<IndexedColumn>>> {
    let column = segment.column(field, &counters.io).await;
    column.or_else(|error| warn_of_unusable(segment.home(), error, &counters.warnings).map(|()| None))
}

impl IndexedPath {
    pub async fn load(extraction: &Arc<Extraction>, segment: &Segment, counters: &Counters) -> Result<Self> {
        let load =
            async |field: &FileField| Ok(indexed_column(segment, field, counters).await?.map(|own| (field.id, own)));
        let loads: Vec<_> = extraction.evidence.iter().chain(&extraction.leaf).map(|own| load(&own.field)).collect();
        let columns = futures::future::join_all(loads).await.into_iter().filter_map(Result::transpose);
        Ok(Self { extraction: extraction.clone(), columns: columns.collect::<Result<_>>()? })
    }

    /// The column whose membership filters speak for it, in the row groups where that has all its values.
    pub fn hashed_leaf(&self) -> Option<Arc<IndexedColumn>> {
        self.columns.get(&self.extraction.leaf.as_ref().filter(|_| self.extraction.keeps_keys())?.field.id).cloned()
    }

    /// Of one of the row groups of one of the segment's files, with whether all its values are in the leaf.
    pub fn summary(&self, file: usize, row_counts: &[u64], number: usize) -> (Summary, bool) {
        let (rows, is_vouched) = (row_counts[number], Cell::new(true));
        let summary_of = |id: usize| {
            let column = self.columns.get(&id)?;
            let own = column.summary(column.rows_of(file, row_counts.len())?.start + number, rows);
            is_vouched.set(is_vouched.get() && own.is_vouched);
            Some(own)
        };
        let source = self.extraction.source(&summary_of);
        let summary = self.extraction.summary(&source, rows, || summary_of(self.extraction.leaf.as_ref()?.field.id));
        (Summary { is_vouched: is_vouched.get(), ..summary }, matches!(source, Source::Leaf))
    }
}
