//! Scans directories of Parquet and ORC files whose schemas drifted, as one table.

mod error;
mod filter;
mod format;
mod kernels;
mod limits;
mod predicate;
mod scan;
mod schema;
mod storage;
mod warning;

pub use arrow;
#[cfg(feature = "cloud")]
pub use object_store;
pub use rayon;

pub use error::{Error, ErrorKind, Result};
pub use filter::{Column, Comparand, Filter, Literal, col};
pub use limits::Limits;
pub use predicate::{AdaptedFilter, Conjunct, adapt_filter_for_file, adapt_filter_for_file_with_types};
pub use scan::{
    BatchStream, Batches, Cancellation, ColumnDrift, Count, Dataset, DriftReport, Explanation, FileExplanation,
    Options, Plan, Progress, Rule, Scan, SeenType, Skipped, Split, Stats,
};
pub use schema::{parse_type, type_name};
pub use warning::{Warning, WarningKind};
