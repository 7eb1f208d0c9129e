//! Scans directories of Parquet and ORC files whose schemas drifted, as one table.
//!
//! It reads each footer, unions the schemas by name, adapts the filter to each file's own columns and types, skips what
//! cannot match, and reads the rest in parallel into Arrow batches. The rows are always those that reading every file
//! whole would give. Where a value cannot be returned exactly, the scan fails and says which option fixes that.
//!
//! ```
//! use unionscan::Scan;
//! use unionscan::arrow::array::AsArray;
//! use unionscan::arrow::datatypes::Int64Type;
//!
//! // The files have `dep_delay` in 16, 32 and 64 bits.
//! let scan = Scan::new(["data/flights"]).filter("dep_delay > 1200".parse()?).select(["dep_delay"]);
//! let batch = scan.run()?.next().unwrap()?;
//! assert_eq!(batch["dep_delay"].as_primitive::<Int64Type>().values(), &[1301]);
//! # Ok::<(), unionscan::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read rows, or count them | [`Scan`], with a [`Filter`] from SQL or from [`col`] |
//! | Compute with columns, to filter or to select | SQL, or an [`Expression`] |
//! | Get the first rows in an order, a sample, or rows by position | [`Scan::order_by`], [`Scan::sample`] and [`Scan::take`] |
//! | See what the columns hold, and how they are laid out | [`Scan::summary`] and [`Scan::layout`] |
//! | Write a clean copy, as a file or as partitions | `Scan::write` |
//! | Find the odd files | [`Scan::files`] |
//! | Mend renamed columns, bad values or bare partitions | [`Options::rename`], [`Options::try_cast`], [`Options::path_pattern`] and others |
//! | Set types, credentials, threads or memory | [`Options`] |
//! | Read encrypted Parquet | [`Keyring`] |
//! | Scan the same files many times, or see how they differ | [`Dataset`] |
//! | Open only the files that matter, in any process | [`Index`] |
//! | Stop a blocking call from another thread | [`Cancellation`] |
//! | Read from async code | [`Dataset::open_async`], [`Scan::stream`], [`Scan::count_async`] and [`Scan::plan_async`] |
//! | See what is skipped, and why | [`Scan::explain`] and [`Stats`] |
//! | Find damaged files, and metadata that lies | [`Verification`] |
//! | Share a scan out between machines | [`Scan::plan`] and [`Split`] |
//! | Adapt a filter for a reader of your own | [`adapt_filter_for_file`] and [`adapt_filter_for_file_with_types`] |
//!
//! Reach [`arrow`], [`rayon`] and `object_store` through this crate, so that their versions always agree. The library
//! never prints: a [`Warning`] is a value, and an [`Error`] displays as a sentence.
//!
//! | Feature, on by default | Adds |
//! |---|---|
//! | `orc` | ORC files |
//! | `cloud` | `s3://`, `gs://`, `az://`, `http://` and any other `ObjectStore` |
//! | `aws` | AWS profiles that sign in by SSO, a role or a program, and containers' tokens |
//! | `encryption` | Encrypted Parquet files |
//! | `variant` | Parquet's VARIANT columns, and `variant_get` |
//! | `write` | Writing Parquet, Arrow, CSV and JSON Lines |
//! | `cli` | The `unionscan` command |
//!
//! The feature `tracing` is off by default. It gives each call a span `unionscan` below the caller's, and within that `list` and
//! `footers`, and at the debug level each `row_group` and each further `piece` of one.

#![deny(missing_docs)]
#![forbid(unsafe_code)]

// `docs/architecture.md` gives the order in which these may import each other.
mod catalog;
mod choose;
mod dataset;
mod error;
mod filter;
mod format;
mod functions;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod index;
mod indexing;
mod keyring;
mod limits;
mod options;
mod plan;
mod predicate;
mod read;
mod report;
mod runtime;
mod scan;
mod schema;
mod stats;
mod storage;
mod table_file;
mod warning;
#[cfg(feature = "write")]
mod write;

pub use arrow;
#[cfg(feature = "cloud")]
pub use object_store;
pub use rayon;

pub use dataset::{Dataset, DatasetFile};
pub use error::{Error, ErrorKind, Result};
pub use filter::{Column, Comparand, Expression, Filter, Literal, call, case, col, lit};
pub use indexing::{Index, IndexReport};
pub use keyring::{KeyRequest, Keyring};
pub use limits::Limits;
pub use options::Options;
pub use plan::{Plan, Split};
pub use predicate::{AdaptedFilter, Conjunct, adapt_filter_for_file, adapt_filter_for_file_with_types};
pub use read::{BatchStream, Batches, Count, Progress};
pub use report::{
    ChangeKind, ColumnDrift, ColumnLayout, ColumnSummary, DriftReport, Explanation, FileExplanation, FileList,
    FileVerification, Finding, Layout, SchemaChange, SeenType, SuggestedRename, TableSummary, Verification,
};
pub use runtime::Cancellation;
pub use scan::Scan;
pub use schema::{MatchBy, parse_time, parse_type, type_name};
pub use stats::{Rule, Skipped, Stats};
pub use warning::{Warning, WarningKind};
#[cfg(feature = "write")]
pub use write::{Compression, OutputFile, OutputFormat, RowWriter, ValueText, WriteOptions, Written};

#[cfg(all(doctest, feature = "orc"))]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(all(doctest, feature = "cloud"))]
#[doc = include_str!("../docs/object-stores.md")]
struct ObjectStoresPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/distributed.md")]
struct DistributedPage;

#[cfg(all(doctest, feature = "write"))]
#[doc = include_str!("../docs/writing.md")]
struct WritingPage;
