//! What stands in for a column in the files that lack it.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray};
use arrow::datatypes::DataType;

use super::column::{Column, Shape, cast_option};
use super::keys::{Keys, array_of};
use super::names::type_name;
use super::text::{parse_key, parse_uuid, quoted, would_round};
use super::values::is_bytes;
use crate::error::{Error, ErrorKind, Result};

#[derive(Clone, Debug)]
pub(crate) struct DefaultValue {
    pub text: String,
    /// One value of the column's type, laid out as a decoder would.
    pub array: ArrayRef,
}

impl DefaultValue {
    /// Reads `text` like a quoted literal, which must not need rounding.
    pub fn new(text: &str, column: &Column) -> Result<Self> {
        let (name, data_type) = (&column.name, column.data_type());
        let refusal = |cause: String| Self::refusal(name, &cause);
        let does_not_fit =
            || refusal(format!("{} is no value of its type, {}", quoted(text.as_bytes()), type_name(&data_type)));
        let of_bytes = |bytes: &[u8]| Arc::new(BinaryViewArray::from(vec![bytes])) as ArrayRef;
        let array = match (&column.shape, Keys::of(&data_type)) {
            (Shape::Flat(DataType::Null), _) => {
                return Err(refusal(format!(
                    "no file gives it a type. Choose one, as with {}",
                    cast_option(name, "string")
                )));
            }
            (Shape::Flat(_), Some(keys)) => {
                let key = parse_key(text, keys.domain)
                    .filter(|&key| keys.contains(key) && !would_round(text.trim(), keys.domain));
                array_of(&[key.ok_or_else(does_not_fit)?], &data_type, None)?
            }
            (Shape::Flat(_), None) if column.is_uuid() => of_bytes(&parse_uuid(text).ok_or_else(does_not_fit)?),
            (Shape::Flat(DataType::FixedSizeBinary(width)), _) if text.len() != *width as usize => {
                return Err(does_not_fit());
            }
            (Shape::Flat(_), None) if is_bytes(&data_type) => of_bytes(text.as_bytes()),
            (Shape::Conflict { fix, .. }, _) => {
                return Err(refusal(format!("its types conflict. Choose one, as with {}", cast_option(name, fix))));
            }
            _ => return Err(refusal(format!("a column of {} takes none", type_name(&data_type)))),
        };
        Ok(Self { text: text.into(), array })
    }

    pub fn refusal(column: &str, cause: &str) -> Error {
        Error::new(ErrorKind::InvalidArgument, format!("cannot give {column} a default: {cause}"))
    }
}
