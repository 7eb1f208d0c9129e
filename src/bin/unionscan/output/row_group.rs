//! One row group of a Parquet file that is being written.
//!
//! An encoder takes tens of kilobytes before it has seen a value, and then megabytes. So only the first columns of a
//! wide table are encoded as their rows come. The others wait for the end of the row group, and are then encoded one by one.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::errors::Result;
use parquet::file::properties::WriterPropertiesPtr;
use parquet::file::writer::SerializedFileWriter;
use unionscan::arrow::array::{Array, ArrayRef};
use unionscan::arrow::datatypes::{DataType, FieldRef, Fields, Schema};

const ENCODERS_AT_ONCE: usize = 64;

pub struct RowGroup {
    fields: Fields,
    properties: WriterPropertiesPtr,
    /// For each of the first fields, those of its leaves.
    encoders: Vec<Vec<ArrowColumnWriter>>,
    /// For each batch, the other fields.
    waiting: Vec<Vec<ArrayRef>>,
    waiting_bytes: usize,
    pub rows: usize,
}

impl RowGroup {
    pub fn new(fields: Fields, properties: WriterPropertiesPtr) -> Result<Self> {
        let (mut encoders, mut leaves) = (Vec::new(), 0);
        for field in &fields {
            leaves += strands(field).len();
            if leaves > ENCODERS_AT_ONCE {
                break;
            }
            encoders.push(encoders_of(field, &properties)?);
        }
        Ok(Self { fields, properties, encoders, waiting: Vec::new(), waiting_bytes: 0, rows: 0 })
    }

    /// About what it holds in memory.
    pub fn bytes(&self) -> usize {
        self.waiting_bytes
            + self.encoders.iter().flatten().map(ArrowColumnWriter::get_estimated_total_bytes).sum::<usize>()
    }

    /// `columns` has an array for each field.
    pub fn add(&mut self, mut columns: Vec<ArrayRef>) -> Result<()> {
        self.rows += columns[0].len();
        let later = columns.split_off(self.encoders.len());
        for ((field, column), encoders) in self.fields.iter().zip(&columns).zip(&mut self.encoders) {
            encoders
                .iter_mut()
                .zip(compute_leaves(field, column)?)
                .try_for_each(|(encoder, leaf)| encoder.write(&leaf))?;
        }
        // The columns that a file lacks share their arrays.
        let mut counted = std::collections::HashSet::new();
        let distinct = later.iter().filter(|column| counted.insert(Arc::as_ptr(column).addr()));
        self.waiting_bytes += size_of_val(&later[..]) + distinct.map(Array::get_array_memory_size).sum::<usize>();
        self.waiting.push(later);
        Ok(())
    }

    pub fn write_to(self, file: &mut SerializedFileWriter<impl Write + Send>) -> Result<()> {
        let (mut row_group, later) = (file.next_row_group()?, &self.fields[self.encoders.len()..]);
        for encoder in self.encoders.into_iter().flatten() {
            encoder.close()?.append_to_row_group(&mut row_group)?;
        }
        for (position, field) in later.iter().enumerate() {
            let leaves =
                self.waiting.iter().map(|columns| compute_leaves(field, &columns[position]).map(Vec::into_iter));
            let mut leaves_by_batch = leaves.collect::<Result<Vec<_>>>()?;
            for strand in strands(field) {
                for mut encoder in encoders_of(&strand, &self.properties)? {
                    leaves_by_batch.iter_mut().filter_map(Iterator::next).try_for_each(|leaf| encoder.write(&leaf))?;
                    encoder.close()?.append_to_row_group(&mut row_group)?;
                }
            }
        }
        row_group.close().map(drop)
    }
}

/// `field` once for each of its leaves, without the others. A map stays whole, as its values cannot be without its keys.
fn strands(field: &FieldRef) -> Vec<FieldRef> {
    let with_type = |data_type| Arc::new(field.as_ref().clone().with_data_type(data_type));
    match field.data_type() {
        DataType::Struct(fields) => {
            fields.iter().flat_map(strands).map(|only| with_type(DataType::Struct([only].into()))).collect()
        }
        DataType::List(item) => strands(item).into_iter().map(|item| with_type(DataType::List(item))).collect(),
        _ => vec![field.clone()],
    }
}

/// The library makes encoders only for all the columns of a file, so these are those of a file that has only `field`.
fn encoders_of(field: &FieldRef, properties: &WriterPropertiesPtr) -> Result<Vec<ArrowColumnWriter>> {
    let schema = Arc::new(Schema::new([field.clone()]));
    let root = ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr();
    let unwritten = SerializedFileWriter::new(io::sink(), root, properties.clone())?;
    ArrowRowGroupWriterFactory::try_new(&unwritten, schema)?.create_column_writers(0)
}
