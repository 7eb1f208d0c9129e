//! Rows as one Parquet file.
//!
//! The `parquet` crate writes the schema, the page headers and the footer. The pages are encoded here, because the crate's
//! own encoders take twice as long, and tens of kilobytes each before they have seen a value.

mod bloom;
mod chunk;
mod design;
mod dictionary;
mod hybrid;
mod page;
mod shred;
mod statistics;
mod values;

use std::io::{self, BufWriter};
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytes::Bytes;
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::ParquetError;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use super::sink::{Out, Sink};
use super::workers::Workers;
use chunk::Chunk;
use shred::Slots;

pub use design::Design;

/// A row group is held in memory until it is complete.
const ROW_GROUP_BYTES: usize = 128 << 20;
/// Batches are encoded together, so that the workers have several pages to share. They wait until they have either.
const ROUND_BATCHES: usize = 4;
const ROUND_BYTES: usize = 32 << 20;
/// A page may end after each so many rows.
const STEP_ROWS: usize = 1024;

type Writer<'a> = SerializedFileWriter<BufWriter<Out<'a>>>;

pub struct Parquet<'a> {
    design: Arc<Design>,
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
    pub fn new(design: Arc<Design>, workers: Workers, out: Out<'a>) -> io::Result<Self> {
        let out = BufWriter::with_capacity(256 << 10, out);
        let file = Writer::new(out, design.root.clone(), design.properties.clone()).map_err(cause)?;
        let (waiting, open, closed) = Default::default();
        Ok(Self { design, file, workers, waiting, waiting_bytes: 0, open, rows: 0, closed })
    }

    fn write_closed(&mut self) -> io::Result<()> {
        write_row_group(std::mem::take(&mut self.closed), &mut self.file)
    }

    fn open_row_group(&mut self) {
        let schema = self.file.schema_descr();
        self.open.resize_with(schema.root_schema().get_fields().len(), Vec::new);
        for leaf in 0..schema.num_columns() {
            let chunk = Chunk::new(schema.column(leaf), self.design.codec, self.design.has_bloom_filter[leaf]);
            self.open[schema.get_column_root_idx(leaf)].push(chunk);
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
        if is_last || self.rows == self.design.row_group_rows || self.held() >= ROW_GROUP_BYTES {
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
        if batch.num_columns() == 0 && batch.num_rows() > 0 {
            return Err(io::Error::other("the rows have no columns, and a Parquet file needs one"));
        }
        let mut done = 0;
        while done < batch.num_rows() {
            let rows = (batch.num_rows() - done).min(self.design.row_group_rows - self.rows);
            self.waiting.push(if rows == batch.num_rows() { batch.clone() } else { batch.slice(done, rows) });
            self.waiting_bytes += batch.get_array_memory_size();
            self.rows += rows;
            done += rows;
            if self.rows == self.design.row_group_rows
                || self.waiting.len() == ROUND_BATCHES
                || self.waiting_bytes >= ROUND_BYTES
            {
                self.encode(false)?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.waiting.is_empty() {
            self.encode(false)?;
        }
        self.write_closed()?;
        self.file.flush()
    }

    fn held(&self) -> usize {
        self.open.iter().flatten().map(Chunk::memory).sum()
    }

    fn release(&mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.encode(true)?;
        }
        self.flush()
    }

    fn finish(&mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.encode(true)?;
        }
        self.write_closed()?;
        self.file.finish().map(drop).map_err(cause)
    }
}

/// Keeps a closed pipe recognizable.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |cause| *cause),
        other => io::Error::other(other),
    }
}
