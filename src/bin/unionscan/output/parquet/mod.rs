//! Rows as one Parquet file.
//!
//! The `parquet` crate writes the schema, the page headers and the footer. The pages are encoded here, because the crate's
//! own encoders take twice as long, and tens of kilobytes each before they have seen a value.

mod chunk;
mod dictionary;
mod hybrid;
mod page;
mod shred;
mod statistics;
mod values;

use std::fs::File;
use std::io::{self, BufWriter};
use std::sync::Arc;

use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::properties::{DEFAULT_CREATED_BY, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;
use unionscan::arrow::array::RecordBatch;
use unionscan::arrow::datatypes::{DataType, FieldRef, Fields, Schema, TimeUnit};

use super::sink::Sink;
use super::workers::Workers;
use crate::failure::{Failure, Outcome};
use chunk::Chunk;
use shred::Slots;

/// A row group is held in memory until it is complete.
const ROW_GROUP_BYTES: usize = 128 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;
/// Batches are encoded together, so that the workers have several pages to share. They wait until they have either.
const ROUND_BATCHES: usize = 4;
const ROUND_BYTES: usize = 32 << 20;
/// A page may end after each so many rows.
const STEP_ROWS: usize = 1024;

type Writer<'a> = SerializedFileWriter<BufWriter<&'a File>>;

pub struct Parquet<'a> {
    file: Writer<'a>,
    workers: Workers,
    waiting: Vec<RecordBatch>,
    waiting_bytes: usize,
    /// For each column of the open row group, its leaves. It has `rows`, with those that wait.
    open: Vec<Vec<Chunk>>,
    rows: usize,
    /// The row group before, which is written while the next rows are encoded.
    closed: Vec<(Bytes, ColumnCloseResult)>,
}

impl<'a> Parquet<'a> {
    pub fn new(schema: &Schema, workers: Workers, out: &'a File) -> Outcome<Self> {
        let refuse = |field: &FieldRef| {
            let (name, type_name) = (field.name(), unionscan::type_name(field.data_type()));
            Failure::Failed(format!(
                "column {name} is {type_name}, which Parquet cannot hold. Leave it out with --select, or write .arrow"
            ))
        };
        let fields = schema.fields().iter().map(|field| storable(field).ok_or_else(|| refuse(field)));
        let schema = Arc::new(Schema::new(fields.collect::<Outcome<Fields>>()?));
        if schema.fields().is_empty() {
            return Err(Failure::Failed("the scan has no columns, and a Parquet file needs one".into()));
        }
        let created_by = format!("{DEFAULT_CREATED_BY} (build unionscan {})", env!("CARGO_PKG_VERSION"));
        let properties = WriterProperties::builder().set_created_by(created_by).build();
        let (file, _) = ArrowWriter::try_new(BufWriter::with_capacity(1 << 20, out), schema, Some(properties))
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(|error| Failure::writing("Parquet", &cause(error)))?;
        Ok(Self { file, workers, waiting: Vec::new(), waiting_bytes: 0, open: Vec::new(), rows: 0, closed: Vec::new() })
    }

    fn open_row_group(&mut self) {
        let schema = self.file.schema_descr();
        self.open.resize_with(schema.root_schema().get_fields().len(), Vec::new);
        for leaf in 0..schema.num_columns() {
            self.open[schema.get_column_root_idx(leaf)].push(Chunk::new(schema.column(leaf)));
        }
        self.open.iter_mut().for_each(Vec::shrink_to_fit);
    }

    /// Encodes the rows that wait, and closes the row group if it `is_last` or full.
    fn encode(&mut self, is_last: bool) -> io::Result<()> {
        if self.open.is_empty() {
            self.open_row_group();
        }
        let (batches, open, mut encoded) = (std::mem::take(&mut self.waiting), &mut self.open, Ok(()));
        self.waiting_bytes = 0;
        let pool = self.workers.pool()?;
        pool.in_place_scope(|scope| {
            scope.spawn(|_| {
                let most_at_once = 1 + open.len() / 64;
                let columns = open.par_iter_mut().enumerate().with_max_len(most_at_once);
                encoded = columns.try_for_each(|(column, leaves)| encode_column(&batches, column, leaves));
            });
            write_row_group(std::mem::take(&mut self.closed), &mut self.file)
        })?;
        encoded?;
        let bytes: usize = self.open.iter().flatten().map(Chunk::memory).sum();
        if is_last || self.rows == ROW_GROUP_ROWS || bytes >= ROW_GROUP_BYTES {
            let chunks = std::mem::take(&mut self.open).into_par_iter().flatten();
            self.closed = pool.install(|| chunks.map(Chunk::close).collect::<Result<_, _>>()).map_err(cause)?;
            self.rows = 0;
        }
        Ok(())
    }
}

fn encode_column(batches: &[RecordBatch], column: usize, leaves: &mut [Chunk]) -> io::Result<()> {
    for batch in batches {
        let (field, array) = (batch.schema_ref().field(column), batch.column(column));
        for start in (0..batch.num_rows()).step_by(STEP_ROWS) {
            let (rows, mut leaves) = (start..batch.num_rows().min(start + STEP_ROWS), leaves.iter_mut());
            Slots::of_rows(rows.clone()).shred(field, array, &mut |array, slots| {
                leaves.next().expect("the schema has each leaf").add(rows.len(), array, &slots)
            })?;
        }
    }
    leaves.par_iter_mut().try_for_each(Chunk::compress).map_err(cause)
}

fn write_row_group(chunks: Vec<(Bytes, ColumnCloseResult)>, file: &mut Writer<'_>) -> io::Result<()> {
    if chunks.is_empty() {
        return Ok(());
    }
    let mut row_group = file.next_row_group().map_err(cause)?;
    for (bytes, closed) in chunks {
        row_group.append_column(&bytes, closed).map_err(cause)?;
    }
    row_group.close().map(drop).map_err(cause)
}

impl Sink for Parquet<'_> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let mut done = 0;
        while done < batch.num_rows() {
            let rows = (batch.num_rows() - done).min(ROW_GROUP_ROWS - self.rows);
            self.waiting.push(if rows == batch.num_rows() { batch.clone() } else { batch.slice(done, rows) });
            self.waiting_bytes += batch.get_array_memory_size();
            self.rows += rows;
            done += rows;
            if self.rows == ROW_GROUP_ROWS || self.waiting.len() == ROUND_BATCHES || self.waiting_bytes >= ROUND_BYTES {
                self.encode(false)?;
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.encode(true)?;
        }
        write_row_group(std::mem::take(&mut self.closed), &mut self.file)?;
        self.file.finish().map(drop).map_err(cause)
    }
}

/// The field in types that Parquet has, if there are any. Seconds would be stored as bare integers, and many readers know
/// no views.
fn storable(field: &FieldRef) -> Option<FieldRef> {
    let data_type = match field.data_type() {
        DataType::Union(..) => return None,
        DataType::Struct(fields) if fields.is_empty() => return None,
        DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(storable).collect::<Option<_>>()?),
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::FixedSizeList(item, size) => DataType::FixedSizeList(storable(item)?, *size),
        DataType::List(item) => DataType::List(storable(item)?),
        DataType::Map(entries, sorted) => DataType::Map(storable(entries)?, *sorted),
        other => other.clone(),
    };
    Some(Arc::new(field.as_ref().clone().with_data_type(data_type)))
}

/// Keeps a closed pipe recognizable.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
