//! How a table's values lie in its row groups, and which files lack the metadata that a filter skips by.

use std::sync::Arc;

use arrow::datatypes::FieldRef;
use serde::Serialize;

use crate::error::Result;
use crate::format::{Part, Target};
use crate::plan::{Fetched, Passes, Query, Surveyed};
use crate::predicate::{OwnedPoint, Summary};
use crate::runtime::Executor;
use crate::schema::type_name;
use crate::stats::Stats;
use crate::warning::Warning;

/// The stretches into which a column's row groups are divided for [`ColumnLayout::depths`].
const STRETCHES: usize = 20;

/// Why filters skip as much as they do, from [`Scan::layout`](crate::Scan::layout).
///
/// ```
/// let layout = unionscan::Scan::new(["data/flights"]).select(["scheduled", "dest"]).layout()?;
/// let [scheduled, dest] = [0, 1].map(|column| layout.columns()[column].overlap().unwrap());
/// // The flights are in the order of time, and every row group has most destinations.
/// assert!(scheduled < 0.1 && dest > 0.5);
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct Layout {
    files: u64,
    row_groups: u64,
    rows: u64,
    row_group_rows: Spread,
    row_group_bytes: Spread,
    columns: Vec<ColumnLayout>,
    #[serde(skip)]
    stats: Stats,
    #[serde(serialize_with = "crate::warning::serialize_warnings")]
    warnings: Vec<Warning>,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct Spread {
    min: u64,
    median: u64,
    max: u64,
}

/// One column of a [`Layout`].
#[derive(Clone, Debug, Serialize)]
pub struct ColumnLayout {
    name: String,
    r#type: String,
    files: u64,
    overlap: Option<f64>,
    depths: Vec<f64>,
    without_statistics: Vec<Arc<str>>,
    without_page_index: Vec<Arc<str>>,
    without_bloom_filter: Vec<Arc<str>>,
}

struct FileLayout {
    path: Arc<str>,
    /// The rows and the selected bytes of each row group.
    sizes: Vec<(u64, u64)>,
    columns: Vec<ColumnInFile>,
}

struct ColumnInFile {
    position: usize,
    /// Exact, for each row group with a value. `None` if they are unknown.
    bounds: Vec<Option<[OwnedPoint; 2]>>,
    lacks_page_index: bool,
    lacks_bloom_filter: bool,
}

async fn layout_of(file: Surveyed) -> Result<FileLayout> {
    let (query, mut columns, mut targets) = (&file.query, Vec::new(), Vec::<Option<&Target>>::new());
    for output in &file.mapping.outputs {
        let watched = &query.watched[output.position];
        let Some(slot) = watched.slot().filter(|_| watched.has_order()) else { continue };
        let kind = &file.mapping.kinds[slot];
        let exact = |own: &Summary| {
            Some(own.bounds.as_ref().filter(|_| watched.is_as_stored(kind))?.ends().map(watched.exactly(kind)))
        };
        let bounds = file.summaries(slot).await?.iter().filter(|own| !own.is_all_null()).map(exact).collect();
        columns.push(ColumnInFile {
            position: output.position,
            bounds,
            lacks_page_index: false,
            lacks_bloom_filter: false,
        });
        targets.push(output.input.target());
    }
    // Writers treat all row groups alike.
    if let Some(footer) = &file.footer {
        let handle = file.entry().source.open(&query.counters.io).await?;
        let (fetched, row_group) = Fetched::open(handle, footer, file.candidates[0].number, true, None).await?;
        for (column, target) in columns.iter_mut().zip(targets) {
            let Some(target) = target.filter(|_| !column.bounds.is_empty()) else { continue };
            column.lacks_page_index = row_group.bytes_of(&fetched.file, target, Part::Statistics)?.is_empty();
            column.lacks_bloom_filter = !row_group.has_bloom_filters(target);
        }
    }
    let bytes =
        file.stored_bytes().await?.into_iter().map(|own| own.iter().fold(0, |sum, own| own.1.saturating_add(sum)));
    let sizes = file.candidates.iter().map(|own| own.rows).zip(bytes).collect();
    Ok(FileLayout { path: file.entry().source.path().into(), sizes, columns })
}

impl Spread {
    fn of(values: impl Iterator<Item = u64>) -> Self {
        let mut values: Vec<_> = values.collect();
        values.sort_unstable();
        let at = |index: usize| values.get(index).copied().unwrap_or(0);
        Self { min: at(0), median: at(values.len() / 2), max: at(values.len().saturating_sub(1)) }
    }

    fn to_array(self) -> [u64; 3] {
        [self.min, self.median, self.max]
    }
}

impl Layout {
    pub(crate) async fn new(query: Arc<Query>, executor: Arc<Executor>) -> Result<Self> {
        let passes = Passes::new(query.clone(), executor);
        let files = passes.ledger.without_damaged_files(|| passes.survey(passes.all_files(), true, layout_of)).await?;
        passes.ledger.close(&query, passes.all_files().end);
        let mut by_position: Vec<Vec<_>> = query.watched.iter().map(|_| Vec::new()).collect();
        for file in &files {
            file.columns.iter().for_each(|column| by_position[column.position].push((&file.path, column)));
        }
        let column = |(field, own): (&FieldRef, Vec<_>)| {
            ColumnLayout::new(field.name().clone(), type_name(field.data_type()), &own)
        };
        let sizes = || files.iter().flat_map(|file| &file.sizes);
        Ok(Self {
            files: files.len() as u64,
            row_groups: sizes().count() as u64,
            rows: sizes().fold(0, |sum, size| size.0.saturating_add(sum)),
            row_group_rows: Spread::of(sizes().map(|size| size.0)),
            row_group_bytes: Spread::of(sizes().map(|size| size.1)),
            columns: query.schema.fields().iter().zip(by_position).map(column).collect(),
            stats: query.counters.stats(),
            warnings: query.counters.warnings.grouped(),
        })
    }

    /// The files that have one of the row groups.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// The row groups and stripes that the filter does not rule out by their statistics.
    pub fn row_groups(&self) -> u64 {
        self.row_groups
    }

    /// Their rows.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The fewest rows in one of them, the median and the most.
    pub fn row_group_rows(&self) -> [u64; 3] {
        self.row_group_rows.to_array()
    }

    /// Like [`Layout::row_group_rows`], for the bytes of the selected columns.
    pub fn row_group_bytes(&self) -> [u64; 3] {
        self.row_group_bytes.to_array()
    }

    /// In the order of the scan's.
    pub fn columns(&self) -> &[ColumnLayout] {
        &self.columns
    }

    /// What was read, and what the filter ruled out.
    pub fn stats(&self) -> Stats {
        self.stats.clone()
    }

    /// The warnings, one for each kind.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }

    /// One JSON object, as the command's `summary --layout --format json` prints it. Later releases may add keys.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a layout has only string keys")
    }
}

impl ColumnLayout {
    fn new(name: String, r#type: String, files: &[(&Arc<str>, &ColumnInFile)]) -> Self {
        let paths = |lacks: fn(&ColumnInFile) -> bool| {
            files.iter().filter(|(_, column)| lacks(column)).map(|&(path, _)| path.clone()).collect()
        };
        let shares = shares_that_meet(&files.iter().flat_map(|(_, column)| &column.bounds).collect::<Vec<_>>());
        let mean = |shares: &[f64]| shares.iter().sum::<f64>() / shares.len() as f64;
        let depth = |stretch: usize| {
            let start = stretch * shares.len() / STRETCHES;
            mean(&shares[start..((stretch + 1) * shares.len() / STRETCHES).max(start + 1)])
        };
        Self {
            name,
            r#type,
            files: files.len() as u64,
            overlap: (!shares.is_empty()).then(|| mean(&shares)),
            depths: (0..STRETCHES).filter(|_| !shares.is_empty()).map(depth).collect(),
            without_statistics: paths(|column| column.bounds.contains(&None)),
            without_page_index: paths(|column| column.lacks_page_index),
            without_bloom_filter: paths(|column| column.lacks_bloom_filter),
        }
    }

    /// As the scan would call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The unified type, as [`type_name`] spells it.
    pub fn type_name(&self) -> &str {
        &self.r#type
    }

    /// The files that have it. It is 0 for an expression, and for a type without an order.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// The share of its row groups whose ranges meet that of any one, on average: near 0 if the rows are sorted by it, and
    /// near 1 if each row group spans most values. `None` if it has no value.
    pub fn overlap(&self) -> Option<f64> {
        self.overlap
    }

    /// That share for each of some stretches of its row groups, from those with the least values to the greatest.
    pub fn depths(&self) -> &[f64] {
        &self.depths
    }

    /// The files with a row group whose bounds are missing, or of no use to a scan.
    pub fn without_statistics(&self) -> impl ExactSizeIterator<Item = &str> {
        self.without_statistics.iter().map(|path| &**path)
    }

    /// The files that have no page index or row index for it.
    pub fn without_page_index(&self) -> impl ExactSizeIterator<Item = &str> {
        self.without_page_index.iter().map(|path| &**path)
    }

    /// The files that have no bloom filter for it.
    pub fn without_bloom_filter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.without_bloom_filter.iter().map(|path| &**path)
    }
}

/// For each row group with bounds, from the lowest to the highest, the share of all whose ranges meet its own. One without
/// bounds meets every other.
fn shares_that_meet(row_groups: &[&Option<[OwnedPoint; 2]>]) -> Vec<f64> {
    let mut known: Vec<_> = row_groups.iter().filter_map(|bounds| bounds.as_ref()).collect();
    if known.is_empty() {
        return if row_groups.is_empty() { Vec::new() } else { vec![1.0] };
    }
    known.sort_unstable();
    let mut highs: Vec<_> = known.iter().map(|[_, high]| high).collect();
    highs.sort_unstable();
    let share = |[low, high]: &&[OwnedPoint; 2]| {
        let (below, above) =
            (highs.partition_point(|other| *other < low), known.partition_point(|other| other[0] <= *high));
        (row_groups.len() - below - (known.len() - above)) as f64 / row_groups.len() as f64
    };
    known.iter().map(share).collect()
}
