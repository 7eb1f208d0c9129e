//! Reaching into lists, maps and structs.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field};

use super::function::{Arguments, Function};
use super::given::Given;
use super::numbers::gather;
use super::rows::{pick, take};
use crate::error::{Result, unexpected};

/// Where each row's items start, and all the items. Those of a map are structs of a key and a value.
pub(crate) fn items_of(lists: &ArrayRef) -> (OffsetBuffer<i32>, ArrayRef) {
    match lists.as_fixed_size_list_opt() {
        Some(fixed) => {
            (OffsetBuffer::from_repeated_length(fixed.value_length() as usize, fixed.len()), fixed.values().clone())
        }
        None => match lists.as_map_opt() {
            Some(maps) => (maps.offsets().clone(), Arc::new(maps.entries().clone())),
            None => (lists.as_list::<i32>().offsets().clone(), lists.as_list::<i32>().values().clone()),
        },
    }
}

/// Each row's value, once for each item of that row.
pub(crate) fn repeat_for_items(values: &ArrayRef, offsets: &OffsetBuffer<i32>) -> Result<ArrayRef> {
    let mut positions = vec![0; offsets[0] as usize];
    for (row, length) in offsets.lengths().enumerate() {
        positions.extend(std::iter::repeat_n(if values.len() == 1 { 0 } else { row as u32 }, length));
    }
    take(values, &positions, None)
}

fn with_items(lists: &ArrayRef, item: Field, items: ArrayRef) -> Result<ArrayRef> {
    let list = ListArray::try_new(item.into(), items_of(lists).0, items, lists.nulls().cloned());
    Ok(Arc::new(list.map_err(unexpected)?))
}

/// The field at `position` of a struct, or of each struct in lists of any depth.
pub(crate) fn field_of(array: &ArrayRef, position: usize, result: &DataType) -> Result<ArrayRef> {
    match (array.as_struct_opt(), result) {
        (None, DataType::List(item)) => {
            with_items(array, Field::clone(item), field_of(&items_of(array).1, position, item.data_type())?)
        }
        // A variant's fields are not NULL where it is.
        (Some(whole), _) if !whole.fields()[position].is_nullable() => Ok(whole.flatten().1.swap_remove(position)),
        _ => Ok(array.as_struct().column(position).clone()),
    }
}

/// `list[i]`: from 1, or from the end if it is negative. One that is not there is NULL.
pub(crate) fn item_at(list: DataType, position: &Given, item: DataType) -> Option<Function> {
    Some(Function::new([list, position.integer()?], item, |arguments| {
        let ((offsets, items), positions) = (items_of(&arguments.arrays[0]), arguments.counts(1)?);
        pick(&items, arguments.rows, |row| {
            let (list, position) = (arguments.place(0, row), positions[arguments.place(1, row)]);
            let (start, end) = (i64::from(offsets[list]), i64::from(offsets[list + 1]));
            let at = if position < 0 { end.saturating_add(position) } else { start.saturating_add(position - 1) };
            ((start..end).contains(&at) && !arguments.is_null(row)).then_some(at as usize)
        })
    }))
}

/// The number of items in a list or a map.
pub(super) fn count_items(value: &Given) -> Option<Function> {
    let kernel = |arguments: &Arguments<'_>| {
        let offsets = items_of(&arguments.arrays[0]).0;
        gather(|| offsets.lengths().map(|length| Some(length as i64))).finish(&DataType::Int64, arguments)
    };
    let has_items = matches!(value.data_type, DataType::List(_) | DataType::FixedSizeList(..) | DataType::Map(..));
    has_items.then(|| Function::new([value.data_type.clone()], DataType::Int64, kernel))
}
