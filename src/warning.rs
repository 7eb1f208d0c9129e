//! Things that a scan carried on past, grouped by kind.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

/// What a [`Warning`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// A file that is neither Parquet nor ORC was left out.
    UnknownFormat,
    /// A file has zero bytes, and so no rows.
    EmptyFile,
    /// A damaged or encrypted file was skipped, in whole or in part.
    SkippedCorrupt,
    /// Timestamps without a zone were read as UTC, because other files have a zone.
    AssumedUtc,
    /// ORC files that have only `_col0`, `_col1`… are mixed with files that name their columns.
    UnnamedColumns,
    /// A cast of integers gave dates past the year 9999.
    FarDates,
    /// A file was left out because its table does not count it: a Spark streaming sink never committed it, or Hive has
    /// put its rows into another.
    NotInTable,
    /// An index, or a part of one, cannot be used, so footers are read instead.
    UnusableIndex,
    /// An index could not take in a file, which scans then read as they do without one.
    NotIndexed,
}

impl WarningKind {
    /// Its name for programs, such as `empty_file`. Unlike its `Debug` text, that never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::UnknownFormat => "unknown_format",
            Self::EmptyFile => "empty_file",
            Self::SkippedCorrupt => "skipped_corrupt",
            Self::AssumedUtc => "assumed_utc",
            Self::UnnamedColumns => "unnamed_columns",
            Self::FarDates => "far_dates",
            Self::NotInTable => "not_in_table",
            Self::UnusableIndex => "unusable_index",
            Self::NotIndexed => "not_indexed",
        }
    }
}

/// Every occurrence of one [`WarningKind`]. It displays as one line, with a count and an example.
///
/// ```
/// use unionscan::{Dataset, Options, WarningKind};
///
/// let options = Options::new().in_memory("empty.parquet", []);
/// let warnings = Dataset::open_with(["data/flights", "empty.parquet"], options)?.warnings();
/// assert_eq!(warnings[0].kind(), WarningKind::EmptyFile);
/// assert!(warnings[0].paths().eq(["empty.parquet"]));
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    occurrences: Vec<Occurrence>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    path: String,
    message: String,
    rows_returned: u64,
}

impl Warning {
    /// What happened.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// How often it happened.
    pub fn count(&self) -> usize {
        self.occurrences.len()
    }

    /// The file of each occurrence.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.occurrences.iter().map(|occurrence| occurrence.path.as_str())
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let example = &self.occurrences[0];
        write!(f, "{}: {}", example.path, example.message)?;
        let counts_rows = self.kind == WarningKind::SkippedCorrupt;
        if counts_rows {
            write!(f, "; skipped, after {} of its rows were returned", example.rows_returned)?;
        }
        if self.count() > 1 {
            write!(f, " ({} such warnings in all", self.count())?;
            if counts_rows {
                let rows: u64 = self.occurrences.iter().map(|occurrence| occurrence.rows_returned).sum();
                write!(f, ", with {rows} rows returned from those files")?;
            }
            f.write_str(")")?;
        }
        Ok(())
    }
}

/// Collects warnings from any thread.
#[derive(Debug, Default)]
pub(crate) struct Warnings(Mutex<BTreeMap<WarningKind, Vec<Occurrence>>>);

impl Warnings {
    pub fn add(&self, kind: WarningKind, path: &str, message: impl Into<String>) {
        self.push(kind, Occurrence { path: path.into(), message: message.into(), rows_returned: 0 });
    }

    pub fn add_skipped(&self, path: &str, cause: String, rows_returned: u64) {
        self.push(WarningKind::SkippedCorrupt, Occurrence { path: path.into(), message: cause, rows_returned });
    }

    pub fn extend(&self, warnings: &[Warning]) {
        for warning in warnings {
            warning.occurrences.iter().for_each(|occurrence| self.push(warning.kind, occurrence.clone()));
        }
    }

    fn push(&self, kind: WarningKind, occurrence: Occurrence) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(kind).or_default().push(occurrence);
    }

    /// Sorted, so that the example does not depend on which thread came first.
    pub fn grouped(&self) -> Vec<Warning> {
        let mut groups = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let sorted = |(&kind, occurrences): (&WarningKind, &mut Vec<Occurrence>)| {
            occurrences.sort();
            occurrences.dedup();
            Warning { kind, occurrences: occurrences.clone() }
        };
        groups.iter_mut().map(sorted).collect()
    }
}
