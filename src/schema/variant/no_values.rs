//! A build without the feature `variant` reads a variant as a struct. Only a split from another build leads here.

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;

use super::step::Step;
use crate::error::{Error, ErrorKind, Result};
use crate::schema::file::FileField;
use crate::schema::values::Values;

fn missing<T>() -> Result<T> {
    Err(Error::new(ErrorKind::Unsupported, "this build cannot read variants. Build it with the feature `variant`"))
}

pub(super) fn parse_path(_: &str) -> Result<Vec<Step>> {
    missing()
}

pub(super) fn extract(_: &[Step], _: &DataType, _: &FileField, _: &Values) -> Result<ArrayRef> {
    missing()
}

pub(super) fn extract_from_whole(_: &[Step], _: &DataType, _: &ArrayRef) -> Result<ArrayRef> {
    missing()
}

pub(crate) fn unshred(_: &FileField, _: &Values) -> Result<ArrayRef> {
    missing()
}

pub(crate) fn as_json(_: &ArrayRef, _: &dyn Fn(u64) -> Result<()>) -> Result<ArrayRef> {
    missing()
}

#[cfg(feature = "write")]
pub(crate) fn write_json(_: &[u8], _: &[u8], _: fn(&str, &mut Vec<u8>), _: &mut Vec<u8>) -> Result<()> {
    missing()
}
