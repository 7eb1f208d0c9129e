//! Parquet: its footer, its native predicate, and selective decoders for its pages.

mod column;
mod encoding;
mod encryption;
mod file;
#[cfg(any(test, fuzzing))]
pub(super) mod fuzz;
mod metadata;
mod pruning;
mod row_group;
mod thrift;

pub(super) use file::Parquet;
