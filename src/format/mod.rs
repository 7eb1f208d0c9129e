//! What a scan asks of a file format, and what both formats share.
//!
//! A format supplies facts (summaries, byte ranges, decoded values) and decides nothing about the order of work. Only
//! reading a footer waits for the network. Everything else first says which bytes it will need, and then reads them.

mod allowance;
mod annotation;
mod calendar;
mod codec;
mod detect;
mod extraction;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod intern;
mod orc;
mod parquet;
mod picks;
mod spark;
mod tail;
mod trust;
mod values;
mod writers;

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;
use crate::predicate::{BySlot, Point, Predicate, Summary};
use crate::schema::keys::Keys;
use crate::schema::{Dictionary, FileField, FileSchema, Values};
use crate::storage::OpenFile;

pub(crate) use allowance::{Allowance, Meter, RETRY_DIVISOR, WholeColumn};
pub(crate) use annotation::Annotation;
pub(crate) use detect::{FooterReader, Opened};
pub(crate) use extraction::{Extracting, Extraction, Source};
#[cfg(all(any(test, fuzzing), feature = "orc"))]
pub(crate) use orc::fuzz::check_orc_runs;
#[cfg(all(any(test, fuzzing), feature = "encryption"))]
pub(crate) use parquet::fuzz::check_encrypted;
#[cfg(any(test, fuzzing))]
pub(crate) use parquet::fuzz::{check_parquet_runs, check_thrift};
pub(crate) use picks::Picks;
pub(crate) use trust::{ColumnSummaries, Fault, Trust};
pub(crate) use writers::{Writer, rules_of_trust};

/// A column or struct field to read.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    /// The ids of the structs above it, from the top.
    pub parents: Vec<usize>,
    pub field: FileField,
    /// Set if `field` is no column of the file, but stands for a path in a variant. Only an [`Extracting`] footer knows it.
    pub extraction: Option<Arc<Extraction>>,
}

impl Target {
    pub fn new(parents: Vec<usize>, field: FileField) -> Self {
        Self { parents, field, extraction: None }
    }

    /// The keys that its type can hold.
    pub fn keys(&self) -> Option<Keys> {
        Keys::of_kind(&self.field.kind)
    }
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
///
/// What is *stated* is what the file says, right or wrong. A scan takes it only through the column's [`Trust`].
pub(crate) trait Footer: Send + Sync {
    fn format(&self) -> &'static str;
    fn writer(&self) -> &Writer;
    fn limits(&self) -> Limits;
    fn schema(&self) -> &Arc<FileSchema>;
    fn row_counts(&self) -> &[u64];
    /// Its keys and values that are text. It is empty unless the reader [keeps them](FooterReader::keeping_metadata).
    #[cfg_attr(not(feature = "write"), allow(dead_code))]
    fn metadata(&self) -> &[(String, String)];
    /// The memory that keeping this footer costs.
    fn size(&self) -> usize;
    fn weight(&self, row_group: usize, target: &Target) -> Weight;
    /// Fails if the column is encrypted, and no key opens it.
    fn check_readable(&self, target: &Target) -> Result<()>;
    /// What the column's writer has earned, for a column of its type.
    fn trust(&self, target: &Target) -> Trust;
    fn stated_file_summary(&self, target: &Target) -> Summary;
    fn stated_summaries(&self, target: &Target, row_groups: Range<usize>) -> Vec<Summary>;
    /// `targets` are the columns of this file that fill the filter's slots.
    fn lower(&self, predicate: &Predicate, targets: &BySlot<&Target>) -> Box<dyn NativePredicate>;
    /// The bytes that [`Footer::open`] reads.
    fn bytes_to_open(&self, row_group: usize) -> Option<Range<u64>>;
    /// Unless `by_index`, its readers find their way without the offset index or the row index.
    fn open(self: Arc<Self>, file: &OpenFile, row_group: usize, by_index: bool) -> Result<Arc<dyn RowGroup>>;

    #[cfg_attr(not(feature = "write"), allow(dead_code))]
    fn annotation(&self, _: &FileField) -> Option<Annotation> {
        None
    }

    fn rows(&self) -> u64 {
        self.row_counts().iter().fold(0, |sum, &rows| sum.saturating_add(rows))
    }

    /// What may be believed of a column, in the file and in each row group.
    fn summaries(&self, target: &Target) -> ColumnSummaries {
        let row_groups = self.stated_summaries(target, 0..self.row_counts().len());
        self.trust(target).sift_footer(self.stated_file_summary(target), row_groups, target.keys())
    }

    fn stated_summary(&self, target: &Target, row_group: usize) -> Summary {
        self.stated_summaries(target, row_group..row_group + 1).swap_remove(0)
    }
}

/// An adapted predicate on one file's own column ids and physical types.
pub(crate) trait NativePredicate: Send + Sync {
    fn describe(&self) -> String;
    /// What to look up in the bloom filters of a slot's column: a hash for each way in which it may store one of
    /// `points`. `None` if they cannot be listed.
    fn bloom_hashes(&self, slot: usize, points: &[Point<'_>]) -> Option<Vec<u64>>;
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
    /// Of each page or row index entry in turn, or of none. Fails if the index is damaged.
    fn stated_page_summaries(&self, file: &OpenFile, target: &Target) -> Result<Vec<Summary>>;
    /// Whether the pages that the index gives for `rows` do hold just those. `None` if telling would take a request.
    fn index_holds_for(&self, file: &OpenFile, target: &Target, rows: &[Range<u64>]) -> Result<Option<bool>>;
    /// The rows at which the index lets a reader start. Fails if the index contradicts itself or its pages.
    fn stated_positions(&self, file: &OpenFile, target: &Target) -> Result<Vec<u64>>;
    fn has_bloom_filters(&self, target: &Target) -> bool;
    /// `lookups` is about how many will be made. Fails if the filters are damaged or absent.
    fn bloom_filters(&self, file: &OpenFile, target: &Target, lookups: usize) -> Result<Box<dyn BloomFilters>>;
    /// The column's dictionary, if all of its values are said to come from it. `None` too where reading the `rows` that
    /// are left is less work.
    fn whole_dictionary(&self, file: &OpenFile, target: &Target, rows: u64) -> Result<Option<WholeDictionary>>;
    /// A reader can start at any multiple of this without decoding what lies before. `None` if it cannot.
    fn seek_step(&self, file: &OpenFile, target: &Target) -> Result<Option<u64>>;
    /// `share` is the rows that it may be asked for, where other readers take the rest.
    fn reader(self: Arc<Self>, target: &Target, share: Range<u64>) -> Result<Box<dyn ColumnReader>>;
}

pub(crate) struct WholeDictionary {
    pub dictionary: Arc<Dictionary>,
    /// False if the way the column is stored leaves no room for a NULL.
    pub stores_nulls: bool,
}

/// One column's bloom filters in one row group, each for the next stretch of rows.
pub(crate) trait BloomFilters: Send {
    fn rows_each(&self) -> u64;
    fn may_hold_any(&self, file: &OpenFile, filter: usize, hashes: &[u64]) -> Result<bool>;
}

/// Reads one column, forwards.
pub(crate) trait ColumnReader: Send {
    /// The picked ones of the rows from `start` on. At least one is picked. After an error the reader is of no more use.
    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks, meter: &mut Meter<'_>) -> Result<Values>;
    /// A reader at the same place. It is cheap, as pages and chunks are shared.
    fn duplicate(&self) -> Box<dyn ColumnReader>;
}

impl Clone for Box<dyn ColumnReader> {
    fn clone(&self) -> Self {
        self.duplicate()
    }
}

fn text_pair(key: &[u8], value: &[u8]) -> Option<(String, String)> {
    Some((str::from_utf8(key).ok()?.into(), str::from_utf8(value).ok()?.into()))
}

fn no_bloom_filter() -> Error {
    Error::corrupt("a column has no bloom filter")
}

/// An index or a bloom filter only saves work, so one that is damaged counts as absent.
pub(crate) fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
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
