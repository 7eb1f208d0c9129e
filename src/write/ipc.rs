//! Rows as an Arrow IPC stream or file.

use std::io::{self, BufWriter};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, GenericByteViewArray, RecordBatch, RecordBatchOptions, make_array};
use arrow::datatypes::{ByteViewType, DataType, Schema};
use arrow::error::ArrowError;
use arrow::ipc::writer::{FileWriter, StreamWriter};

use super::sink::{Out, Sink};

const BUFFER_BYTES: usize = 64 << 10;

enum Ipc<'a> {
    Stream(StreamWriter<BufWriter<Out<'a>>>),
    File(FileWriter<BufWriter<Out<'a>>>),
}

pub fn stream<'a>(schema: &Schema, out: Out<'a>) -> io::Result<Box<dyn Sink + 'a>> {
    Ok(Box::new(Ipc::Stream(
        StreamWriter::try_new(BufWriter::with_capacity(BUFFER_BYTES, out), schema).map_err(cause)?,
    )))
}

pub fn file<'a>(schema: &Schema, out: Out<'a>) -> io::Result<Box<dyn Sink + 'a>> {
    Ok(Box::new(Ipc::File(FileWriter::try_new(BufWriter::with_capacity(BUFFER_BYTES, out), schema).map_err(cause)?)))
}

impl Sink for Ipc<'_> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let columns = batch.columns().iter().map(compact).collect::<Result<_, _>>().map_err(cause)?;
        let rows = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let batch = RecordBatch::try_new_with_options(batch.schema(), columns, &rows).map_err(cause)?;
        match self {
            Self::Stream(writer) => writer.write(&batch).map_err(cause),
            Self::File(writer) => writer.write(&batch).map_err(cause),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Stream(writer) => writer.flush().map_err(cause),
            Self::File(writer) => writer.flush().map_err(cause),
        }
    }

    fn finish(&mut self) -> io::Result<()> {
        match self {
            Self::Stream(writer) => writer.finish().map_err(cause)?,
            Self::File(writer) => writer.finish().map_err(cause)?,
        }
        self.flush()
    }
}

/// Views point into whole pages and dictionaries, and IPC would write all of those with every batch.
fn compact(array: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    match array.data_type() {
        DataType::Utf8View => Ok(compact_views(array.as_string_view()).unwrap_or_else(|| array.clone())),
        DataType::BinaryView => Ok(compact_views(array.as_binary_view()).unwrap_or_else(|| array.clone())),
        nested if nested.is_nested() => {
            let data = array.to_data();
            let children = data.child_data().iter().map(|child| Ok(compact(&make_array(child.clone()))?.to_data()));
            let children = children.collect::<Result<Vec<_>, ArrowError>>()?;
            if children.iter().zip(data.child_data()).all(|(new, old)| new.ptr_eq(old)) {
                return Ok(array.clone());
            }
            Ok(make_array(data.into_builder().child_data(children).build()?))
        }
        _ => Ok(array.clone()),
    }
}

/// `None` if a copy would save little.
fn compact_views<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Option<ArrayRef> {
    let held: usize = array.data_buffers().iter().map(|buffer| buffer.len()).sum();
    (held > 0 && array.total_buffer_bytes_used() < held - held / 4).then(|| Arc::new(array.gc()) as ArrayRef)
}

/// Keeps a closed pipe recognizable.
pub fn cause(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, cause) => cause,
        other => io::Error::other(other),
    }
}
