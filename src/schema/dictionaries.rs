//! Strings and binaries as Arrow dictionaries, whose entries are distinct and never NULL, as categories must be.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryDictionaryBuilder, DictionaryArray, StringArray};
use arrow::datatypes::{DataType, Field, Int32Type};
use arrow::error::ArrowError;

use super::names::type_name;
use crate::error::{Error, ErrorKind, Result};

/// The same field as a dictionary. One of the null type stays as it is, as no file has a value for it yet.
pub(crate) fn dictionary_layout(field: &Field) -> Result<Field> {
    let entries = match field.data_type() {
        DataType::Utf8 | DataType::Utf8View => DataType::Utf8,
        DataType::Binary | DataType::BinaryView => DataType::Binary,
        DataType::Null | DataType::Dictionary(..) => return Ok(field.clone()),
        other => {
            let message =
                format!("--dictionary is for strings and binaries, and it is {}. Leave it out", type_name(other));
            return Err(Error::new(ErrorKind::InvalidArgument, message).in_column(field.name()));
        }
    };
    // Without its metadata, as an extension type does not go with another layout.
    Ok(Field::new_dictionary(field.name(), DataType::Int32, entries, true))
}

/// `views` as a dictionary of `entries`.
pub(super) fn from_views(views: &dyn Array, entries: &DataType) -> Result<ArrayRef, ArrowError> {
    let views =
        views.as_string_view_opt().map_or_else(|| views.as_binary_view().clone(), |text| text.clone().to_binary_view());
    let bytes = views.total_bytes_len();
    if i32::try_from(bytes).is_err() {
        return Err(ArrowError::OffsetOverflowError(bytes));
    }
    encode(views.iter(), entries)
}

/// The dictionary of `coded`, with other keys.
pub(crate) fn with_keys(coded: &dyn Array, keys: &dyn Array) -> Result<ArrayRef, ArrowError> {
    let entries = coded.as_any_dictionary().values().clone();
    Ok(Arc::new(DictionaryArray::try_new(keys.as_primitive::<Int32Type>().clone(), entries)?))
}

/// Dictionaries of `entries`, one after the other, with just the entries that their rows use.
pub(super) fn merge(arrays: &[ArrayRef], entries: &DataType) -> Result<ArrayRef, ArrowError> {
    fn values(array: &ArrayRef) -> impl Iterator<Item = Option<&[u8]>> {
        let coded = array.as_dictionary::<Int32Type>();
        let (text, bytes) = (coded.values().as_string_opt::<i32>(), coded.values().as_binary_opt::<i32>());
        let entry = move |key| text.map(|text| text.value(key).as_bytes()).or_else(|| Some(bytes?.value(key)));
        coded.keys_iter().map(move |key| key.and_then(entry))
    }
    encode(arrays.iter().flat_map(values), entries)
}

fn encode<'a>(values: impl Iterator<Item = Option<&'a [u8]>>, entries: &DataType) -> Result<ArrayRef, ArrowError> {
    let mut builder = BinaryDictionaryBuilder::<Int32Type>::new();
    builder.extend(values);
    let coded = builder.finish();
    if *entries == DataType::Binary {
        return Ok(Arc::new(coded));
    }
    let text = StringArray::try_from_binary(coded.values().as_binary().clone())?;
    Ok(Arc::new(coded.with_values(Arc::new(text))))
}
