//! Arrow IPC files, of which one batch at a time is read and checked.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, RecordBatch, StructArray, UInt32Array, UInt64Array};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::datatypes::{Field, SchemaRef, UInt32Type, UInt64Type};
use arrow::ipc::reader::FileDecoder;
use arrow::ipc::writer::{FileWriter, IpcWriteOptions};
use arrow::ipc::{Block, MetadataVersion, root_as_message};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, unexpected};

/// Some bytes of a file.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Extent {
    pub offset: u64,
    pub length: u64,
    pub crc32: u32,
}

impl Extent {
    pub fn of(file: &[u8], start: usize) -> Self {
        Self { offset: start as u64, length: (file.len() - start) as u64, crc32: crc32fast::hash(&file[start..]) }
    }

    pub fn range(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.length)
    }

    pub fn check(&self, crc32: u32) -> Result<()> {
        if crc32 == self.crc32 { Ok(()) } else { Err(Error::corrupt("a part does not match its checksum")) }
    }

    pub fn array(extents: impl Iterator<Item = Self> + Clone) -> ArrayRef {
        structs([
            ("offset", Arc::new(UInt64Array::from_iter_values(extents.clone().map(|own| own.offset)))),
            ("length", Arc::new(UInt64Array::from_iter_values(extents.clone().map(|own| own.length)))),
            ("crc32", Arc::new(UInt32Array::from_iter_values(extents.map(|own| own.crc32)))),
        ])
    }

    pub fn at(array: &dyn Array, row: usize) -> Self {
        let parts = array.as_struct().columns();
        let [offset, length] = [0, 1].map(|part| parts[part].as_primitive::<UInt64Type>().value(row));
        Self { offset, length, crc32: parts[2].as_primitive::<UInt32Type>().value(row) }
    }
}

pub(super) fn batch<const N: usize>(columns: [(&str, ArrayRef); N]) -> RecordBatch {
    let columns = columns.map(|(name, array)| (name, array, true));
    RecordBatch::try_from_iter_with_nullable(columns).expect("each column has a value for each row")
}

pub(super) fn structs<const N: usize>(fields: [(&str, ArrayRef); N]) -> ArrayRef {
    Arc::new(StructArray::from(batch(fields)))
}

pub(super) fn lists(lengths: impl IntoIterator<Item = usize>, items: ArrayRef) -> ArrayRef {
    let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    Arc::new(ListArray::new(field, OffsetBuffer::from_lengths(lengths), items, None))
}

/// Where the items of one row are.
pub(super) fn items_of(lists: &ListArray, row: usize) -> Range<usize> {
    lists.value_offsets()[row] as usize..lists.value_offsets()[row + 1] as usize
}

/// Makes a file in memory.
#[derive(Default)]
pub(super) struct TableWriter(Option<FileWriter<Vec<u8>>>);

impl TableWriter {
    pub fn write(&mut self, batch: &RecordBatch) -> Result<Extent> {
        // The usual 64 bytes would be most of a small batch.
        const ALIGNMENT: usize = 8;
        let writer = match &mut self.0 {
            Some(writer) => writer,
            unstarted => {
                let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5).map_err(unexpected)?;
                let writer = FileWriter::try_new_with_options(Vec::new(), &batch.schema(), options);
                unstarted.insert(writer.map_err(unexpected)?)
            }
        };
        let start = writer.get_ref().len();
        writer.write(batch).map_err(unexpected)?;
        Ok(Extent::of(writer.get_ref(), start))
    }

    /// `None` if it has no batch.
    pub fn finish(self) -> Result<Option<Bytes>> {
        self.0.map(|writer| writer.into_inner().map(Bytes::from).map_err(unexpected)).transpose()
    }
}

/// `bytes` are those of `extent`. The batch takes no more memory than they do.
pub(super) fn decode(bytes: Bytes, extent: &Extent, schema: SchemaRef) -> Result<RecordBatch> {
    /// A marker, and the length of the message.
    const PREFIX: usize = 8;
    extent.check(crc32fast::hash(&bytes))?;
    let block = || {
        let (prefix, rest) = bytes.split_first_chunk::<PREFIX>()?;
        let (message, body) = rest.split_at_checked(u32::from_le_bytes(*prefix.last_chunk()?) as usize)?;
        let header = root_as_message(message).ok()?.header_as_record_batch()?;
        let is_inside = |buffer: &arrow::ipc::Buffer| {
            let end = buffer.offset().checked_add(buffer.length());
            buffer.offset().min(buffer.length()) >= 0 && end.is_some_and(|end| end <= body.len() as i64)
        };
        let is_sound = header.compression().is_none() && header.buffers()?.iter().all(is_inside);
        is_sound.then_some(Block::new(0, (PREFIX + message.len()).try_into().ok()?, body.len() as i64))
    };
    let decoder = FileDecoder::new(schema, MetadataVersion::V5);
    let batch = block().and_then(|block| decoder.read_record_batch(&block, &Buffer::from(bytes.clone())).ok()?);
    batch.ok_or_else(invalid)
}

pub(super) fn invalid() -> Error {
    Error::corrupt("a table is not valid")
}
