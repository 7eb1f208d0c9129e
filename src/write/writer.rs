//! Writing batches to a stream, in any format.

use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, SchemaRef};

use super::ipc;
use super::options::{OutputFormat, WriteOptions};
use super::parquet::{Design, Parquet};
use super::sink::{Out, Sink, cannot_write, invalid};
use super::text::TextFormat;
use super::workers::Workers;
use crate::error::Result;

/// Options that have been checked against a schema. It opens any number of files.
pub struct Encoder {
    format: Prepared,
    pub workers: Workers,
}

enum Prepared {
    Text(TextFormat),
    ArrowStream(SchemaRef),
    ArrowFile(SchemaRef),
    Parquet(Arc<Design>),
}

impl Encoder {
    pub fn new(schema: SchemaRef, options: &WriteOptions, threads: usize) -> Result<Self> {
        options.check()?;
        let coded = schema.fields().iter().find(|field| matches!(field.data_type(), DataType::Dictionary(..)));
        if let Some(field) = coded.filter(|_| !options.takes_dictionaries()) {
            return Err(invalid("--dictionary is for an Arrow stream, and the format is another. Leave it out")
                .in_column(field.name()));
        }
        let format = match options.format_or_csv() {
            OutputFormat::Parquet => Prepared::Parquet(Arc::new(Design::new(&schema, options)?)),
            OutputFormat::ArrowStream => Prepared::ArrowStream(schema),
            OutputFormat::ArrowFile => Prepared::ArrowFile(schema),
            _ => Prepared::Text(TextFormat::new(schema, options)?),
        };
        Ok(Self { format, workers: Workers::new(threads) })
    }

    pub fn open<'a>(&self, out: Out<'a>) -> io::Result<Box<dyn Sink + 'a>> {
        match &self.format {
            Prepared::Text(format) => format.open(self.workers.clone(), out),
            Prepared::ArrowStream(schema) => ipc::stream(schema, out),
            Prepared::ArrowFile(schema) => ipc::file(schema, out),
            Prepared::Parquet(design) => Ok(Box::new(Parquet::new(design.clone(), self.workers.clone(), out)?)),
        }
    }

    /// About the memory that an open file takes before it has many rows.
    pub fn bytes_per_file(&self) -> usize {
        match &self.format {
            Prepared::Parquet(design) => design.leaves() * (384 << 10),
            // Most of it is a compressor's.
            _ => 6 << 20,
        }
    }
}

/// Writes a scan's batches to any stream, encoding them on all cores. [`Batches::writer`](crate::Batches::writer) makes one
/// that also keeps what the scanned files say of their columns.
///
/// ```
/// use unionscan::{OutputFormat, Scan, WriteOptions};
///
/// let batches = Scan::new(["data/flights"]).filter("dep_delay > 1200".parse()?).select(["carrier", "dest"]).run()?;
/// let mut text = Vec::new();
/// let mut writer = batches.writer(&mut text, &WriteOptions::new().format(OutputFormat::Csv).delimiter(';'))?;
/// for batch in batches {
///     writer.write(&batch?)?;
/// }
/// writer.finish()?;
/// assert_eq!(text, b"carrier;dest\nHA;HNL\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct RowWriter<'a> {
    schema: SchemaRef,
    sink: Box<dyn Sink + 'a>,
}

impl<'a> RowWriter<'a> {
    /// For batches of `schema`, whose types are those that scans return.
    pub fn new(out: impl Write + Send + 'a, schema: SchemaRef, options: &WriteOptions) -> Result<Self> {
        Self::open(Box::new(out), schema.clone(), schema, options, 0)
    }

    /// `described` is `schema` with all that is to be stored of it.
    pub(super) fn open(
        out: Out<'a>,
        schema: SchemaRef,
        described: SchemaRef,
        options: &WriteOptions,
        threads: usize,
    ) -> Result<Self> {
        if options.asks_for_folder() {
            return Err(invalid("--partition-by and --file-size make a folder. Name one with --output"));
        }
        let sink = Encoder::new(described, options, threads)?.open(out);
        Ok(Self { schema, sink: sink.map_err(|error| cannot_write("the output", &error))? })
    }

    /// Adds rows. They may be written later.
    pub fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        if batch.schema_ref().fields() != self.schema.fields() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the batch has other columns than the writer"));
        }
        self.sink.write(batch)
    }

    /// Writes the rows so far, where the format allows that before the end.
    pub fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }

    /// Writes the rest, and the format's end. Without it the output is not complete.
    pub fn finish(mut self) -> io::Result<()> {
        self.sink.finish()
    }
}

impl fmt::Debug for RowWriter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RowWriter").finish_non_exhaustive()
    }
}
