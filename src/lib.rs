//! Scans directories of Parquet and ORC files whose schemas drifted, as one table.

mod error;
mod filter;
mod limits;
mod storage;
mod warning;

pub use arrow;
#[cfg(feature = "cloud")]
pub use object_store;

pub use error::{Error, ErrorKind, Result};
pub use filter::{Column, Comparand, Filter, Literal, col};
pub use limits::Limits;
pub use warning::{Warning, WarningKind};
