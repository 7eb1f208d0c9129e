//! The arrays that stand for columns and fields that a file lacks.

use std::sync::Mutex;

use arrow::array::{Array, ArrayRef, new_null_array};
use arrow::datatypes::DataType;
use foldhash::HashMap;

use crate::runtime::lock;

/// One array of NULLs for each type, however many columns and batches use it.
#[derive(Default)]
pub(crate) struct Nulls(Mutex<HashMap<DataType, ArrayRef>>);

impl Nulls {
    pub fn array(&self, data_type: &DataType, rows: usize) -> ArrayRef {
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
