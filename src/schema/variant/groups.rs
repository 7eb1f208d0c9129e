//! The groups of `value` and `typed_value` that a shredded variant is made of.

use arrow::datatypes::{DataType, TimeUnit};

use super::{TYPED_VALUE, VALUE};
use crate::error::{Error, ErrorKind, Result};
use crate::schema::file::{FileField, Kind};

/// Fails unless the specification allows all that is in and below `group`.
pub(super) fn check(group: &FileField) -> Result<()> {
    check_own(group)?;
    group.child(TYPED_VALUE).iter().flat_map(|typed| &typed.children).try_for_each(check)
}

/// Like [`check`], but not for the groups below it.
pub(super) fn check_own(group: &FileField) -> Result<()> {
    let has_bytes = group.child(VALUE).is_none_or(|value| value.kind == Kind::Flat(DataType::BinaryView));
    let odd = match group.child(TYPED_VALUE) {
        _ if group.kind != Kind::Struct && !group.kind.is_null() || !has_bytes => group,
        Some(typed) if !may_be_shredded_as(&typed.kind) => typed,
        _ => return Ok(()),
    };
    let message =
        format!("a variant cannot be shredded as {}. Leave it out, or select its fields", odd.whole_type_name());
    Err(Error::new(ErrorKind::Unsupported, message))
}

fn may_be_shredded_as(kind: &Kind) -> bool {
    use {DataType::*, TimeUnit::*};
    matches!(
        kind,
        Kind::Struct
            | Kind::List
            | Kind::Uuid
            | Kind::Flat(
                Boolean
                    | Int8
                    | Int16
                    | Int32
                    | Int64
                    | Float32
                    | Float64
                    | Decimal128(..)
                    | Date32
                    | Time64(Microsecond)
                    | Timestamp(Microsecond | Nanosecond, _)
                    | Utf8View
                    | BinaryView
            )
    )
}
