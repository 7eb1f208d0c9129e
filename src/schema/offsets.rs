//! Strings and binaries behind offsets, for callers that take no views.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, FixedSizeListArray, ListArray, MapArray, StructArray, UnionArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{BinaryType, DataType, Field, FieldRef, Utf8Type};
use arrow::error::ArrowError;

use super::copying::without_views;
use super::dictionaries;
use super::nulls::Nulls;

/// The same field with offsets in place of views.
pub(crate) fn offset_layout(field: &Field) -> Field {
    let part = |field: &FieldRef| Arc::new(offset_layout(field));
    field.clone().with_data_type(match field.data_type() {
        DataType::Utf8View => DataType::Utf8,
        DataType::BinaryView => DataType::Binary,
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(part).collect()),
        DataType::List(item) => DataType::List(part(item)),
        DataType::FixedSizeList(item, length) => DataType::FixedSizeList(part(item), *length),
        DataType::Map(entries, sorted) => DataType::Map(part(entries), *sorted),
        DataType::Union(members, mode) => {
            DataType::Union(members.iter().map(|(tag, member)| (tag, part(member))).collect(), *mode)
        }
        other => other.clone(),
    })
}

/// The offsets of a list or a map, and just the items that lie between them.
pub(crate) fn lists_of(array: &dyn Array) -> (&OffsetBuffer<i32>, ArrayRef) {
    let (offsets, items) = match array.as_map_opt() {
        Some(map) => (map.offsets(), Arc::new(map.entries().clone()) as ArrayRef),
        None => (array.as_list().offsets(), array.as_list::<i32>().values().clone()),
    };
    let (first, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
    // Slicing a struct makes a new array for each of its fields.
    (offsets, if end - first == items.len() { items } else { items.slice(first, end - first) })
}

/// `array` in the type that [`offset_layout`] or `dictionary_layout` gave. Of a slice of lists, only its own items are copied.
pub(crate) fn with_offsets(array: &ArrayRef, to: &DataType) -> Result<ArrayRef, ArrowError> {
    let own_items = |item: &Field| {
        let (offsets, items) = lists_of(array);
        with_offsets(&items, item.data_type()).map(|items| (OffsetBuffer::from_lengths(offsets.lengths()), items))
    };
    let (nulls, len) = (array.nulls().cloned(), array.len());
    Ok(match to {
        _ if array.data_type() == to => array.clone(),
        DataType::Struct(fields) => {
            let parts = array.as_struct().columns().iter().zip(fields).enumerate();
            let present = parts.filter(|(_, (part, _))| part.null_count() < len);
            let present =
                present.map(|(position, (part, field))| Ok((position, with_offsets(part, field.data_type())?)));
            let present: Vec<_> = present.collect::<Result<_, ArrowError>>()?;
            let parts = Nulls::default().fill_in(fields.iter().map(|field| field.data_type()), present, len);
            Arc::new(StructArray::try_new_with_length(fields.clone(), parts, nulls, len)?)
        }
        DataType::List(item) => {
            let (offsets, items) = own_items(item)?;
            Arc::new(ListArray::try_new(item.clone(), offsets, items, nulls)?)
        }
        DataType::Map(entry, sorted) => {
            let (offsets, entries) = own_items(entry)?;
            Arc::new(MapArray::try_new(entry.clone(), offsets, entries.as_struct().clone(), nulls, *sorted)?)
        }
        DataType::FixedSizeList(item, length) => {
            let items = with_offsets(array.as_fixed_size_list().values(), item.data_type())?;
            Arc::new(FixedSizeListArray::try_new_with_length(item.clone(), *length, items, nulls, len)?)
        }
        DataType::Union(members, _) => {
            let union = array.as_union();
            let parts = members.iter().map(|(tag, member)| with_offsets(union.child(tag), member.data_type()));
            Arc::new(UnionArray::try_new(
                members.clone(),
                union.type_ids().clone(),
                None,
                parts.collect::<Result<_, _>>()?,
            )?)
        }
        DataType::Dictionary(_, entries) => dictionaries::from_views(array, entries)?,
        DataType::Utf8 => without_views::<_, Utf8Type>(array.as_string_view())?,
        DataType::Binary => without_views::<_, BinaryType>(array.as_binary_view())?,
        _ => return Err(ArrowError::CastError(format!("{} has no layout {to}", array.data_type()))),
    })
}
