//! The arrays that stand for columns and fields that a file lacks.

use std::sync::{Arc, Mutex};

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, new_null_array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType;
use foldhash::HashMap;

use crate::runtime::lock;

/// One array of NULLs for each type, however many columns and batches use it.
#[derive(Default)]
pub(crate) struct Nulls(Mutex<HashMap<DataType, ArrayRef>>);

impl Nulls {
    pub fn array(&self, data_type: &DataType, rows: usize) -> ArrayRef {
        // Arrow would give each field below these an array of its own.
        let (none_valid, no_items) = (|| Some(NullBuffer::new_null(rows)), || OffsetBuffer::new_zeroed(rows));
        match data_type {
            DataType::Struct(fields) if !fields.is_empty() => {
                let columns = self.fill_in(fields.iter().map(|field| field.data_type()), [], rows);
                Arc::new(StructArray::new(fields.clone(), columns, none_valid()))
            }
            DataType::List(item) => {
                Arc::new(ListArray::new(item.clone(), no_items(), self.array(item.data_type(), 0), none_valid()))
            }
            DataType::Map(entry, sorted) => {
                let entries = self.array(entry.data_type(), 0).as_struct().clone();
                Arc::new(MapArray::new(entry.clone(), no_items(), entries, none_valid(), *sorted))
            }
            _ => self.shared(data_type, rows),
        }
    }

    fn shared(&self, data_type: &DataType, rows: usize) -> ArrayRef {
        let mut arrays = lock(&self.0);
        if let Some(long_enough) = arrays.get(data_type).filter(|array| array.len() >= rows) {
            return long_enough.slice(0, rows);
        }
        let array = new_null_array(data_type, rows);
        arrays.insert(data_type.clone(), array.clone());
        array
    }

    /// An array for each of `types`: the one that `present` has for its position, or else NULLs.
    pub fn fill_in<'a>(
        &self,
        types: impl Iterator<Item = &'a DataType>,
        present: impl IntoIterator<Item = (usize, ArrayRef)>,
        rows: usize,
    ) -> Vec<ArrayRef> {
        let (mut present, mut of_type) = (present.into_iter().peekable(), HashMap::default());
        let array = |(position, data_type)| match present.next_if(|(own, _)| *own == position) {
            Some((_, array)) => array,
            None => ArrayRef::clone(of_type.entry(data_type).or_insert_with(|| self.array(data_type, rows))),
        };
        types.enumerate().map(array).collect()
    }
}
