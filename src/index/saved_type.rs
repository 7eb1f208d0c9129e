//! The type of a file's field, as an index stores it.
//!
//! Later releases must read these names, so they may be added to but never changed.

use std::ops::Not;

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use crate::schema::{Extension, FileField, Kind, parse_type, type_name};

#[derive(Serialize, Deserialize)]
struct SavedType {
    kind: SavedKind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    extension: Option<Box<Extension>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stored_as: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    field_id: Option<u32>,
    /// It has the fields of a variant, and its file does not call it one.
    #[serde(default, skip_serializing_if = "Not::not")]
    not_variant: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedKind {
    Flat(String),
    WideTimestamp { zoned: bool, by_spark: bool, beyond_nanos: bool },
    Uuid,
    Struct,
    List,
    Map,
    Union,
}

/// `None` if it would not come back the same.
pub(super) fn save_type(field: &FileField) -> Option<String> {
    let name_of = |data_type: &DataType| {
        Some(type_name(data_type)).filter(|name| flat_type(name).is_some_and(|read| read == *data_type))
    };
    let kind = match field.kind {
        Kind::Flat(ref data_type) => SavedKind::Flat(name_of(data_type)?),
        Kind::Wide { zoned, by_spark, beyond_nanos } => SavedKind::WideTimestamp { zoned, by_spark, beyond_nanos },
        Kind::Uuid => SavedKind::Uuid,
        Kind::Struct => SavedKind::Struct,
        Kind::List => SavedKind::List,
        Kind::Map => SavedKind::Map,
        Kind::Union => SavedKind::Union,
        Kind::Unreadable { .. } => return None,
    };
    let stored_as = field.stored_type.as_deref().map_or(Some(None), |stored| name_of(stored).map(Some))?;
    let (extension, not_variant) = (field.extension.clone(), field.may_be_variant() && !field.is_variant());
    serde_json::to_string(&SavedType { kind, extension, stored_as, field_id: field.field_id, not_variant }).ok()
}

/// Whether only its file can tell if `field` is a variant, as the index was made without regard to them.
pub(super) fn is_in_doubt(field: &FileField, saved: &str) -> bool {
    field.may_be_variant()
        && !field.is_variant()
        && !serde_json::from_str(saved).is_ok_and(|own: SavedType| own.not_variant)
}

fn flat_type(name: &str) -> Option<DataType> {
    parse_type(name).ok().filter(|data_type| !data_type.is_nested())
}

/// It has no children yet.
pub(super) fn restore_field(name: &str, id: usize, saved: &str) -> Option<FileField> {
    let SavedType { kind, extension, stored_as, field_id, .. } = serde_json::from_str(saved).ok()?;
    let kind = match kind {
        SavedKind::Flat(name) => Kind::Flat(flat_type(&name)?),
        SavedKind::WideTimestamp { zoned, by_spark, beyond_nanos } => Kind::Wide { zoned, by_spark, beyond_nanos },
        SavedKind::Uuid => Kind::Uuid,
        SavedKind::Struct => Kind::Struct,
        SavedKind::List => Kind::List,
        SavedKind::Map => Kind::Map,
        SavedKind::Union => Kind::Union,
    };
    let stored_type = stored_as.map_or(Some(None), |name| flat_type(&name).map(|stored| Some(Box::new(stored))))?;
    Some(FileField { name: name.into(), id, field_id, kind, children: Vec::new(), extension, stored_type })
}

pub(super) fn may_have_children(kind: &Kind, count: usize) -> bool {
    match kind {
        Kind::Struct => true,
        Kind::List => count == 1,
        Kind::Map => count == 2,
        Kind::Union => (1..=128).contains(&count),
        _ => count == 0,
    }
}
