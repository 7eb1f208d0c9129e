//! What a scan read and skipped.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use crate::runtime::lock;
use crate::storage::IoCounters;
use crate::warning::Warnings;

/// A reason for not reading some rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// The file's partition values, or its name.
    Partition,
    /// The filter, once adapted to the file's columns and types, passes no row.
    Schema,
    /// An ORC file's own statistics.
    FileStatistics,
    /// The statistics of a row group or a stripe.
    RowGroupStatistics,
    /// Parquet's page index, or ORC's row index.
    PageIndex,
    /// A bloom filter.
    BloomFilter,
    /// No entry of a column's dictionary passes.
    Dictionary,
    /// The bounds or the membership filters in the table's [`Index`](crate::Index).
    Index,
    /// An offset, a sample or a list of positions passes over the rows.
    Position,
}

impl Rule {
    /// Every rule, in the order that they are tried. Later releases may add to them.
    pub const ALL: &[Self] = &[
        Self::Partition,
        Self::Schema,
        Self::Index,
        Self::FileStatistics,
        Self::RowGroupStatistics,
        Self::PageIndex,
        Self::BloomFilter,
        Self::Dictionary,
        Self::Position,
    ];

    /// Its name for programs, such as `page_index`. It displays as words.
    pub fn name(self) -> &'static str {
        match self {
            Self::Partition => "partition",
            Self::Schema => "schema",
            Self::Index => "index",
            Self::FileStatistics => "file_statistics",
            Self::RowGroupStatistics => "row_group_statistics",
            Self::PageIndex => "page_index",
            Self::BloomFilter => "bloom_filter",
            Self::Dictionary => "dictionary",
            Self::Position => "position",
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name().replace('_', " "))
    }
}

/// What one [`Rule`] saved. A file or row group counts for the rule that removed the last of its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    files: u64,
    row_groups: u64,
    rows: u64,
}

impl Skipped {
    /// Whole files.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// Whole row groups.
    pub fn row_groups(&self) -> u64 {
        self.row_groups
    }

    /// Rows.
    pub fn rows(&self) -> u64 {
        self.rows
    }
}

/// Counts of a scan's work so far. Stripes count as row groups. The row groups and rows of a file that its path
/// rules out are unknown, and do not count.
///
/// ```
/// use unionscan::{Rule, Scan};
///
/// let mut batches = Scan::new(["data/flights"]).filter("arr_delay > 900".parse()?).run()?;
/// batches.try_for_each(|batch| batch.map(drop))?;
/// // Four of the twelve files lack the column.
/// assert_eq!((batches.stats().files(), batches.stats().skipped(Rule::Schema).files()), (12, 4));
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    pub(crate) files: u64,
    pub(crate) row_groups: u64,
    pub(crate) rows: u64,
    pub(crate) rows_scanned: u64,
    pub(crate) rows_returned: u64,
    bytes_read: u64,
    requests: u64,
    footers_read: u64,
    pub(crate) folders_skipped: u64,
    skipped: [Skipped; Rule::ALL.len()],
}

impl Stats {
    /// The files of the table.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// Files of which no row was scanned.
    pub fn files_skipped(&self) -> u64 {
        self.skipped.iter().map(Skipped::files).sum()
    }

    /// Directories that the filter ruled out by their names. They were not listed, so their files do not count.
    pub fn folders_skipped(&self) -> u64 {
        self.folders_skipped
    }

    /// The row groups of the table.
    pub fn row_groups(&self) -> u64 {
        self.row_groups
    }

    /// Row groups of which no row was scanned.
    pub fn row_groups_skipped(&self) -> u64 {
        self.skipped.iter().map(Skipped::row_groups).sum()
    }

    /// The rows of the table.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The rows left after all pruning by metadata and dictionaries.
    pub fn rows_scanned(&self) -> u64 {
        self.rows_scanned
    }

    /// The rows handed to the caller.
    pub fn rows_returned(&self) -> u64 {
        self.rows_returned
    }

    /// Bytes read from disk or the network, footers included.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read
    }

    /// Requests to object stores, and reads of local files.
    pub fn requests(&self) -> u64 {
        self.requests
    }

    /// How often a file's footer was read. An index spares most of them.
    pub fn footers_read(&self) -> u64 {
        self.footers_read
    }

    /// What `rule` saved.
    pub fn skipped(&self, rule: Rule) -> Skipped {
        self.skipped[rule as usize]
    }

    pub(crate) fn of_scanned_rows(rows_scanned: u64) -> Self {
        Self { rows_scanned, ..Self::default() }
    }

    /// Of a file whose row groups have so many rows. Only the empty ones are skipped.
    pub(crate) fn of_file(row_counts: &[u64]) -> Self {
        let rows = row_counts.iter().fold(0, |sum: u64, &rows| sum.saturating_add(rows));
        let mut stats = Self { row_groups: row_counts.len() as u64, rows, ..Self::default() };
        let empty = row_counts.iter().filter(|&&rows| rows == 0).count() as u64;
        stats.skip(Rule::RowGroupStatistics, u64::from(rows == 0), empty, 0);
        stats
    }

    pub(crate) fn skip(&mut self, rule: Rule, files: u64, row_groups: u64, rows: u64) {
        let skipped = &mut self.skipped[rule as usize];
        *skipped = Skipped {
            files: skipped.files + files,
            row_groups: skipped.row_groups + row_groups,
            rows: skipped.rows.saturating_add(rows),
        };
    }

    /// For one file's final counts: the rule by which it was skipped whole, if it was and that is not yet counted.
    pub(crate) fn emptied_by(&self) -> Option<Rule> {
        let emptied = self.rows_scanned == 0 && self.files_skipped() == 0;
        Rule::ALL.iter().copied().rfind(|&rule| emptied && self.skipped(rule).rows > 0)
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.files += other.files;
        self.row_groups += other.row_groups;
        self.rows = self.rows.saturating_add(other.rows);
        self.rows_scanned = self.rows_scanned.saturating_add(other.rows_scanned);
        for &rule in Rule::ALL {
            let skipped = other.skipped(rule);
            self.skip(rule, skipped.files, skipped.row_groups, skipped.rows);
        }
    }
}

/// One run's live counts and warnings.
#[derive(Debug, Default)]
pub(crate) struct Counters {
    pub counts: Mutex<Stats>,
    pub io: Arc<IoCounters>,
    pub files_done: AtomicU64,
    pub warnings: Warnings,
    /// A file may be found wanting in each pass over it.
    pub left_out: Mutex<foldhash::HashSet<usize>>,
}

impl Counters {
    pub fn add(&self, stats: &Stats) {
        lock(&self.counts).add(stats);
    }

    /// Takes back a listed file that turned out to have no part in the table.
    pub fn leave_out_file(&self, file: usize) {
        let is_news = lock(&self.left_out).insert(file);
        lock(&self.counts).files -= u64::from(is_news);
    }

    pub fn stats(&self) -> Stats {
        Stats {
            bytes_read: self.io.bytes.load(Ordering::Relaxed),
            requests: self.io.requests.load(Ordering::Relaxed),
            footers_read: self.io.footers.load(Ordering::Relaxed),
            ..lock(&self.counts).clone()
        }
    }
}
