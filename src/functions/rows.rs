//! Picking rows of arrays of any type.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, MutableArrayData, StructArray, make_array};
use arrow::buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use unionscan_kernels::bits::every;
use unionscan_kernels::gather::{Positions, gather_array};
use unionscan_kernels::recycle;

use crate::error::{Result, unexpected};
use crate::schema::keys::{raw_values, typed_array};
use crate::schema::{Nulls, concat, with_keys};

/// The rows of `array` at `positions`. Those that are not `valid` are NULL, and their positions may be 0.
pub(crate) fn take(array: &ArrayRef, positions: &[u32], valid: Option<&NullBuffer>) -> Result<ArrayRef> {
    let rows = positions.len();
    if array.logical_null_count() == array.len() {
        return Ok(Nulls::default().array(array.data_type(), rows));
    }
    let taken =
        |own: &NullBuffer| BooleanBuffer::collect_bool(rows, |row| own.is_valid(positions[row] as usize)).into();
    let nulls = NullBuffer::union(array.nulls().filter(|own| own.null_count() > 0).map(taken).as_ref(), valid);
    match array.data_type() {
        DataType::Struct(fields) => {
            let columns = array.as_struct().columns().iter().map(|column| take(column, positions, nulls.as_ref()));
            let whole = StructArray::try_new_with_length(fields.clone(), columns.collect::<Result<_>>()?, nulls, rows);
            Ok(Arc::new(whole.map_err(unexpected)?))
        }
        DataType::Dictionary(..) => {
            let keys = gather_array(array.as_any_dictionary().keys(), Positions::of(positions), nulls);
            keys.and_then(|keys| with_keys(array, &keys)).map_err(unexpected)
        }
        other if other.is_nested() || matches!(other, DataType::Utf8 | DataType::Binary) => {
            let data = array.to_data();
            let mut taken = MutableArrayData::try_new(vec![&data], true, rows).map_err(unexpected)?;
            for (row, position) in positions.iter().map(|&position| position as usize).enumerate() {
                let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                let outcome =
                    if is_null { taken.try_extend_nulls(1) } else { taken.try_extend(0, position, position + 1) };
                outcome.map_err(unexpected)?;
            }
            Ok(make_array(taken.freeze()))
        }
        _ => gather_array(array, Positions::of(positions), nulls).map_err(unexpected),
    }
}

/// For each row the one of `array` that `choose` gives, or else NULL.
pub(crate) fn pick(array: &ArrayRef, rows: usize, mut choose: impl FnMut(usize) -> Option<usize>) -> Result<ArrayRef> {
    let mut positions = vec![0; rows];
    let valid =
        BooleanBuffer::collect_bool(rows, |row| choose(row).inspect(|&at| positions[row] = at as u32).is_some());
    take(array, &positions, Some(&valid.into()))
}

/// For each row the value of `second` if it `is_chosen`, and otherwise that of `first`. Both are flat.
pub(crate) fn either(first: &ArrayRef, second: &ArrayRef, is_chosen: &BooleanBuffer) -> Result<ArrayRef> {
    fn blend<T: ArrowNativeType>(first: &ArrayRef, second: &ArrayRef, is_chosen: &BooleanBuffer) -> Buffer {
        let (mut values, second) = (recycle::collect(raw_values::<T>(first).iter().copied()), raw_values::<T>(second));
        is_chosen.set_indices().for_each(|row| values[row] = second[row]);
        recycle::buffer(values)
    }
    let rows = is_chosen.len();
    let values = match first.data_type().primitive_width() {
        Some(4) => blend::<i32>(first, second, is_chosen),
        Some(8) => blend::<i64>(first, second, is_chosen),
        Some(16) => blend::<i128>(first, second, is_chosen),
        _ => {
            let both = concat(&[first.clone(), second.clone()]).map_err(unexpected)?;
            return pick(&both, rows, |row| Some(if is_chosen.value(row) { rows + row } else { row }));
        }
    };
    let valid = |array: &ArrayRef| array.nulls().map_or_else(|| every(true, rows), |nulls| nulls.inner().clone());
    let nulls = NullBuffer::new(&(&valid(first) & &!is_chosen) | &(&valid(second) & is_chosen));
    typed_array(first.data_type(), values, rows, Some(nulls).filter(|nulls| nulls.null_count() > 0))
}
