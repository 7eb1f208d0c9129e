//! Rows as a folder of numbered files, perhaps in partitions.

mod keys;
mod partitioned;
mod series;
mod spill;
mod staging;

use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;

use super::options::WriteOptions;
use super::writer::Encoder;
use crate::error::{Result, unexpected};
use keys::Keys;
use partitioned::Partitioned;
use series::{Series, Shared};

pub use staging::Staging;

pub enum FolderWriter {
    Whole(Series),
    Partitioned(Box<Partitioned>),
}

impl FolderWriter {
    pub fn new(staging: &Staging, schema: &SchemaRef, options: &WriteOptions, threads: usize) -> Result<Self> {
        const FILE_BYTES: u64 = 512 << 20;
        let keys = Keys::new(schema, &options.partition_by)?;
        let stored = schema.project(&keys.other_columns).map_err(unexpected)?;
        let shared = Arc::new(Shared {
            encoder: Encoder::new(stored.into(), options, threads)?,
            root: staging.path().into(),
            name: staging.name().into(),
            extension: options.extension(),
            file_bytes: options.file_size.unwrap_or(FILE_BYTES),
        });
        Ok(match keys.columns.is_empty() {
            true => Self::Whole(Series::new(shared, String::new(), 0)),
            false => Self::Partitioned(Box::new(Partitioned::new(shared, keys))),
        })
    }

    /// A path below the folder that is like those of its files.
    pub fn some_file(&self) -> String {
        match self {
            Self::Whole(series) => series.next_file(),
            Self::Partitioned(writer) => writer.some_file(),
        }
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        match self {
            Self::Whole(series) => series.write(&batch),
            Self::Partitioned(writer) => writer.write(batch),
        }
    }

    /// Returns the files' paths below the folder. It stops once `go_on` fails.
    pub fn finish(self, go_on: &dyn Fn() -> Result<()>) -> Result<Vec<PathBuf>> {
        match self {
            Self::Whole(series) => series.finish_with_a_file(),
            Self::Partitioned(writer) => writer.finish(go_on),
        }
    }
}
