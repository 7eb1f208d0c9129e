//! What a scan asks of a file format, and what both formats share.
//!
//! A format supplies facts (summaries, byte ranges, decoded values) and decides nothing about the order of work. Only
//! reading a footer waits for the network. Everything else first says which bytes it will need, and then reads them.

mod calendar;
mod codec;
mod detect;
mod intern;
#[cfg(feature = "orc")]
mod orc;
mod parquet;
mod picks;
mod values;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use detect::{FooterReader, Opened};
pub(crate) use picks::Picks;

use crate::error::{Error, ErrorKind, Result};
use crate::predicate::{Leaf, Predicate, RangeSet, Verdict};
use crate::schema::{Dictionary, FileField, FileSchema, Values};
use crate::storage::OpenFile;

/// A column or struct field to read.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// The ids of the structs above it, from the top.
    #[cfg_attr(not(feature = "orc"), expect(dead_code))]
    pub parents: Vec<usize>,
    pub field: FileField,
}

/// How much a column takes in one row group.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Weight {
    pub stored: u64,
    /// An estimate of the bytes beyond each row's fixed width: text, and the items of lists.
    pub variable: u64,
}

impl std::ops::AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        *self = Self {
            stored: self.stored.saturating_add(other.stored),
            variable: self.variable.saturating_add(other.variable),
        };
    }
}

/// A parsed footer. "Row group" also means an ORC stripe.
pub(crate) trait Footer: Send + Sync {
    fn format(&self) -> &'static str;
    fn schema(&self) -> &Arc<FileSchema>;
    fn row_counts(&self) -> &[u64];
    /// The memory that keeping this footer costs.
    fn size(&self) -> usize;
    fn weight(&self, row_group: usize, target: &Target) -> Weight;
    /// Fails if the column is encrypted.
    fn check_readable(&self, target: &Target) -> Result<()>;
    /// `targets` has, for each of the filter's slots, the column of this file that fills it.
    fn lower(self: Arc<Self>, predicate: &Predicate, targets: &[Option<&Target>]) -> Arc<dyn NativePredicate>;
}

/// An adapted predicate on one file's own column ids and physical types.
pub(crate) trait NativePredicate: Send + Sync {
    fn describe(&self) -> String;
    fn judge_file(&self, leaf: &Leaf) -> Verdict;
    fn judge_row_group(&self, row_group: usize, leaf: &Leaf) -> Verdict;
    /// The bytes that [`NativePredicate::open`] reads.
    fn bytes_to_open(&self, row_group: usize) -> Option<Range<u64>>;
    /// Without `use_indexes`, its readers find their way without any index.
    fn open(self: Arc<Self>, file: &OpenFile, row_group: usize, use_indexes: bool) -> Result<Arc<dyn RowGroup>>;
}

/// A part of a column, for fetching ahead.
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    /// What finds a row: an offset index or a row index.
    Positions,
    /// Statistics of pages or row index entries.
    Statistics,
    BloomFilter,
    Dictionary,
    /// All that reading these rows takes, once the positions are at hand.
    Rows(&'a [Range<u64>]),
    /// All the values, wherever they lie.
    Data,
}

/// One row group, shared by the threads that scan it. Rows count from its start.
pub(crate) trait RowGroup: Send + Sync {
    fn bytes_of(&self, file: &OpenFile, target: &Target, part: Part<'_>) -> Result<Vec<Range<u64>>>;
    /// The rows that the page index or row index leaves.
    fn rows_by_index(&self, file: &OpenFile, leaf: &Leaf) -> Result<RangeSet<u64>>;
    fn rows_by_bloom_filter(&self, file: &OpenFile, leaf: &Leaf) -> Result<RangeSet<u64>>;
    /// The column's dictionary, if all of its values come from it, and whether it also has NULLs. `None` too where
    /// reading the `rows` that are left is less work.
    fn whole_dictionary(
        &self,
        file: &OpenFile,
        target: &Target,
        rows: u64,
    ) -> Result<Option<(Arc<Dictionary>, Option<bool>)>>;
    /// A reader can start at any multiple of this without decoding what lies before. `None` if it cannot.
    fn seek_step(&self, file: &OpenFile, target: &Target) -> Result<Option<u64>>;
    /// `share` is the rows that it may be asked for, where other readers take the rest.
    fn reader(self: Arc<Self>, target: &Target, share: Range<u64>) -> Result<Box<dyn ColumnReader>>;
}

/// Reads one column, forwards.
pub(crate) trait ColumnReader: Send {
    /// The picked ones of the rows from `start` on. At least one is picked.
    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks) -> Result<Values>;
}

fn encrypted_column() -> Error {
    Error::new(ErrorKind::Encrypted, "the column is encrypted, and no keys can be given. Leave it out with --select")
}

/// An index or a bloom filter only saves work, so one that is damaged counts as absent.
fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::Corrupt => Ok(None),
        other => other.map(Some),
    }
}

/// A value that is computed at most once, with its error.
type Lazy<T> = std::sync::OnceLock<Result<T>>;

fn force<T>(lazy: &Lazy<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    lazy.get_or_init(compute).as_ref().map_err(Clone::clone)
}
