//! Rows as one Parquet file.

use std::fs::File;
use std::io;
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::SerializedFileWriter;
use unionscan::arrow::array::{Array, ArrayRef, RecordBatch};
use unionscan::arrow::compute::{CastOptions, cast_with_options};
use unionscan::arrow::datatypes::{DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit};

use super::row_group::RowGroup;
use super::sink::Sink;
use crate::failure::{Failure, Outcome};

/// A row group is held in memory until it is complete.
const ROW_GROUP_BYTES: usize = 128 << 20;
const ROW_GROUP_ROWS: usize = 1 << 20;

pub struct Parquet<'a> {
    schema: SchemaRef,
    properties: WriterPropertiesPtr,
    file: SerializedFileWriter<&'a File>,
    row_group: Option<RowGroup>,
}

impl<'a> Parquet<'a> {
    pub fn new(schema: &Schema, out: &'a File) -> Outcome<Self> {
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
        let properties = WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
        let writer = ArrowWriter::try_new(out, schema.clone(), Some(properties.clone()));
        let (file, _) = writer
            .and_then(ArrowWriter::into_serialized_writer)
            .map_err(|error| Failure::writing("Parquet", &cause(error)))?;
        Ok(Self { schema, properties: properties.into(), file, row_group: None })
    }

    fn add(&mut self, mut columns: Vec<ArrayRef>) -> Result<(), ParquetError> {
        while !columns[0].is_empty() {
            let row_group = match &mut self.row_group {
                Some(row_group) => row_group,
                none => none.insert(RowGroup::new(self.schema.fields().clone(), self.properties.clone())?),
            };
            let (rows, room) = (columns[0].len(), ROW_GROUP_ROWS - row_group.rows);
            if rows < room {
                row_group.add(columns)?;
                return if row_group.bytes() < ROW_GROUP_BYTES { Ok(()) } else { self.end_row_group() };
            }
            row_group.add(columns.iter().map(|column| column.slice(0, room)).collect())?;
            columns.iter_mut().for_each(|column| *column = column.slice(room, rows - room));
            self.end_row_group()?;
        }
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<(), ParquetError> {
        self.row_group.take().map_or(Ok(()), |row_group| row_group.write_to(&mut self.file))
    }
}

impl Sink for Parquet<'_> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let exact = CastOptions { safe: false, ..CastOptions::default() };
        let stored = |(column, field): (&ArrayRef, &FieldRef)| match field.data_type() {
            same if same == column.data_type() => Ok(column.clone()),
            other => cast_with_options(column, other, &exact),
        };
        let columns = batch.columns().iter().zip(self.schema.fields()).map(stored).collect::<Result<_, _>>();
        self.add(columns.map_err(io::Error::other)?).map_err(cause)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.end_row_group().and_then(|()| self.file.finish()).map(drop).map_err(cause)
    }
}

/// The field in types that Parquet has, if there are any. Seconds would be stored as bare integers.
fn storable(field: &FieldRef) -> Option<FieldRef> {
    let data_type = match field.data_type() {
        DataType::Union(..) => return None,
        DataType::Struct(fields) if fields.is_empty() => return None,
        DataType::Timestamp(TimeUnit::Second, zone) => DataType::Timestamp(TimeUnit::Millisecond, zone.clone()),
        DataType::Time32(TimeUnit::Second) => DataType::Time32(TimeUnit::Millisecond),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(storable).collect::<Option<_>>()?),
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
