//! What the columns hold. Metadata gives what it proves to the [`totals`], and the [`rest`] is read.

mod rest;
mod totals;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::DataType;
use foldhash::HashSet;

use crate::error::{Result, unexpected};
use crate::plan::{Passes, Query};
use crate::runtime::Executor;
use crate::schema::{concat, with_offsets};
use crate::stats::Stats;
use crate::warning::Warning;
use totals::Totals;

/// The exact extremes and counts of a scan's columns, from [`Scan::summary`](crate::Scan::summary).
///
/// ```
/// use unionscan::arrow::array::AsArray;
/// use unionscan::arrow::datatypes::Int64Type;
///
/// let summary = unionscan::Scan::new(["data/flights"]).select(["dep_delay"]).summary()?;
/// let delay = &summary.columns()[0];
/// assert_eq!((summary.rows(), delay.nulls()), (336_776, 8255));
/// assert_eq!(delay.max().as_primitive::<Int64Type>().value(0), 1301);
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TableSummary {
    rows: u64,
    columns: Vec<ColumnSummary>,
    extremes: RecordBatch,
    stats: Stats,
    warnings: Vec<Warning>,
}

/// One column of a [`TableSummary`].
#[derive(Clone, Debug)]
pub struct ColumnSummary {
    name: String,
    /// The least value and the greatest.
    extremes: ArrayRef,
    nulls: u64,
    bytes: u64,
}

impl TableSummary {
    pub(crate) async fn new(query: Arc<Query>, executor: Arc<Executor>) -> Result<Self> {
        let passes = Passes::new(query, executor);
        let totals = passes.ledger.without_damaged_files(|| rest::add_up(&passes)).await?;
        Self::of(&passes, &totals, &HashSet::default())
    }

    pub(crate) async fn from_metadata(query: Arc<Query>, executor: Arc<Executor>) -> Result<Option<Self>> {
        let passes = Passes::new(query, executor);
        let proven = passes.ledger.without_damaged_files(|| rest::add_up_metadata(&passes)).await?;
        proven.map(|(totals, in_doubt)| Self::of(&passes, &totals, &in_doubt)).transpose()
    }

    /// Without the columns at the positions `left_out`.
    fn of(passes: &Passes, totals: &Totals, left_out: &HashSet<usize>) -> Result<Self> {
        let (query, rows) = (&passes.query, totals.rows);
        passes.ledger.close(query, passes.all_files().end);
        let kept: Vec<_> = (0..totals.columns.len()).filter(|position| !left_out.contains(position)).collect();
        let schema = Arc::new(query.schema.project(&kept).map_err(unexpected)?);
        let mut columns = Vec::with_capacity(kept.len());
        for (&position, field) in kept.iter().zip(schema.fields()) {
            let (total, watched) = (&totals.columns[position], &query.watched[position]);
            let extremes = match &total.extremes {
                Some([least, greatest]) => {
                    let both = concat(&[least.returned(query, watched)?, greatest.returned(query, watched)?]);
                    both.and_then(|both| with_offsets(&both, field.data_type())).map_err(unexpected)?
                }
                None => query.nulls.array(field.data_type(), 2),
            };
            let (name, nulls) = (field.name().clone(), rows.saturating_sub(total.values));
            columns.push(ColumnSummary { name, extremes, nulls, bytes: total.bytes });
        }
        let (arrays, two) =
            (columns.iter().map(|own| own.extremes.clone()), RecordBatchOptions::new().with_row_count(Some(2)));
        let extremes = RecordBatch::try_new_with_options(schema, arrays.collect(), &two).map_err(unexpected)?;
        Ok(Self { rows, columns, extremes, stats: query.counters.stats(), warnings: query.counters.warnings.grouped() })
    }

    /// The rows that pass the filter.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// In the order of the scan's.
    pub fn columns(&self) -> &[ColumnSummary] {
        &self.columns
    }

    /// Two rows with the scan's schema: each column's least value, and its greatest.
    pub fn extremes(&self) -> RecordBatch {
        self.extremes.clone()
    }

    /// What was read and skipped. The rows that metadata spoke for count as skipped.
    pub fn stats(&self) -> Stats {
        self.stats.clone()
    }

    /// The warnings, one for each kind.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }
}

impl ColumnSummary {
    /// As the scan would call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unified type.
    pub fn data_type(&self) -> &DataType {
        self.extremes.data_type()
    }

    /// An array of the least value. That is NULL if there is none, and for a type without an order, such as a list.
    pub fn min(&self) -> ArrayRef {
        self.extremes.slice(0, 1)
    }

    /// Like [`ColumnSummary::min`], for the greatest value. NaN is greater than any number.
    pub fn max(&self) -> ArrayRef {
        self.extremes.slice(1, 1)
    }

    /// The rows in which it is NULL, with those of the files that lack it.
    pub fn nulls(&self) -> u64 {
        self.nulls
    }

    /// What its values take, compressed, in the row groups that have a row that passes. It is 0 for what no file stores,
    /// and in a [summary from metadata](crate::Scan::summary_from_metadata).
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}
