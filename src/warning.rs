//! Things that a scan carried on past, grouped by kind.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use serde::{Serialize, Serializer};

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
    /// [`Options::try_cast`](crate::Options::try_cast) made NULL of some values.
    CastToNull,
    /// A file's path does not follow the [pattern](crate::Options::path_pattern), so it lacks some of its keys.
    UnmatchedPath,
    /// A file that was read is named like a backup or a temporary copy, so its rows may count twice.
    LeftoverFile,
    /// A file stores a column that its path has too, with other values. The path's value wins.
    HiddenColumn,
    /// The filter compares with NULL, which never holds.
    ComparedWithNull,
    /// Rows were written where later scans of the same paths will find them.
    OutputInTable,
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
            Self::CastToNull => "cast_to_null",
            Self::UnmatchedPath => "unmatched_path",
            Self::LeftoverFile => "leftover_file",
            Self::HiddenColumn => "hidden_column",
            Self::ComparedWithNull => "compared_with_null",
            Self::OutputInTable => "output_in_table",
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
    /// Empty if it is about no file.
    path: String,
    message: String,
    /// The rows that a skipped file had returned, or the values that a cast made NULL.
    amount: u64,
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

    /// The file of each occurrence that is about one.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.occurrences.iter().map(|occurrence| occurrence.path.as_str()).filter(|path| !path.is_empty())
    }

    /// One JSON object with its `kind`, `message`, `count` and `paths`, as reports have it under `warnings`.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&WarningJson::of(self)).expect("a warning has only strings and numbers")
    }
}

#[derive(Serialize)]
struct WarningJson<'a> {
    kind: &'static str,
    message: String,
    count: usize,
    paths: Vec<&'a str>,
}

impl<'a> WarningJson<'a> {
    fn of(warning: &'a Warning) -> Self {
        Self {
            kind: warning.kind.name(),
            message: warning.to_string(),
            count: warning.count(),
            paths: warning.paths().collect(),
        }
    }
}

/// For a report's `#[serde(serialize_with)]`.
pub(crate) fn serialize_warnings<S: Serializer>(warnings: &[Warning], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(warnings.iter().map(WarningJson::of))
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let example = &self.occurrences[0];
        write!(f, "{}{}{}", example.path, if example.path.is_empty() { "" } else { ": " }, example.message)?;
        let amount: u64 = self.occurrences.iter().map(|occurrence| occurrence.amount).sum();
        if self.kind == WarningKind::SkippedCorrupt {
            write!(f, "; skipped, after {} of its rows were returned", example.amount)?;
        }
        match (self.kind, self.count()) {
            (WarningKind::CastToNull, _) if amount == 1 => f.write_str(" (1 such value was read)"),
            (WarningKind::CastToNull, _) => write!(f, " ({amount} such values were read)"),
            (_, 1) => Ok(()),
            (WarningKind::SkippedCorrupt, count) => {
                write!(f, " ({count} such warnings in all, with {amount} rows returned from those files)")
            }
            (_, count) => write!(f, " ({count} such warnings in all)"),
        }
    }
}

/// One reader's run through some rows of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stretch {
    /// The rows that an order, a sample or a summary looks at may be read again for the result.
    pub is_visit: bool,
    pub first_row: u64,
}

/// The values that a cast made NULL in one column of one file.
#[derive(Debug)]
struct MadeNull {
    counts: BTreeMap<Stretch, u64>,
    /// From the earliest stretch.
    example: String,
}

impl MadeNull {
    fn count(&self) -> u64 {
        let sum = |of_visits| self.counts.iter().filter(|(own, _)| own.is_visit == of_visits).map(|(_, n)| n).sum();
        u64::max(sum(true), sum(false))
    }
}

/// Collects warnings from any thread.
#[derive(Debug, Default)]
pub(crate) struct Warnings {
    by_kind: Mutex<BTreeMap<WarningKind, Vec<Occurrence>>>,
    /// By file and column.
    made_null: Mutex<BTreeMap<(String, String), MadeNull>>,
}

impl Warnings {
    pub fn add(&self, kind: WarningKind, path: &str, message: impl Into<String>) {
        self.push(kind, Occurrence { path: path.into(), message: message.into(), amount: 0 });
    }

    pub fn add_skipped(&self, path: &str, cause: String, rows_returned: u64) {
        self.push(WarningKind::SkippedCorrupt, Occurrence { path: path.into(), message: cause, amount: rows_returned });
    }

    /// `so_far` counts from the start of the stretch, so rows that are read twice count once.
    pub fn add_made_null(&self, path: &str, column: &str, stretch: Stretch, so_far: u64, example: String) {
        let mut all = self.made_null.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || MadeNull { counts: BTreeMap::new(), example: String::new() };
        let own = all.entry((path.into(), column.into())).or_insert_with(new);
        if own.counts.keys().next().is_none_or(|earliest| stretch < *earliest) {
            own.example = example;
        }
        own.counts.entry(stretch).and_modify(|count| *count = so_far.max(*count)).or_insert(so_far);
    }

    pub fn extend(&self, warnings: &[Warning]) {
        for warning in warnings {
            warning.occurrences.iter().for_each(|occurrence| self.push(warning.kind, occurrence.clone()));
        }
    }

    fn push(&self, kind: WarningKind, occurrence: Occurrence) {
        self.by_kind.lock().unwrap_or_else(PoisonError::into_inner).entry(kind).or_default().push(occurrence);
    }

    /// Sorted, so that the example does not depend on which thread came first.
    pub fn grouped(&self) -> Vec<Warning> {
        let mut groups = self.by_kind.lock().unwrap_or_else(PoisonError::into_inner).clone();
        for ((path, _), own) in self.made_null.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let occurrence = Occurrence { path: path.clone(), message: own.example.clone(), amount: own.count() };
            groups.entry(WarningKind::CastToNull).or_default().push(occurrence);
        }
        let sorted = |(kind, mut occurrences): (WarningKind, Vec<Occurrence>)| {
            occurrences.sort();
            occurrences.dedup();
            Warning { kind, occurrences }
        };
        groups.into_iter().map(sorted).collect()
    }
}
