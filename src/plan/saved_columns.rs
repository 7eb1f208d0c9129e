//! The columns of a split, as it stores them.

use std::ops::{Not, RangeInclusive};

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use crate::catalog::{Origin, PartitionKey, Unified};
use crate::limits::Limits;
use crate::schema::{Column, DefaultValue, Extension, Shape, parse_type, type_name};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct SavedColumn {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    children: usize,
    extension: Option<Extension>,
    exact_name: bool,
    cast: bool,
    /// Its strings compare as the values of its partition key.
    digits: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    has_uuids: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    or_null: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    default: Option<String>,
    /// It is one, or if it is flat was one before its cast.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub variant: bool,
}

const NESTED: [(&str, Shape, RangeInclusive<usize>); 4] = [
    ("struct", Shape::Struct, 0..=usize::MAX),
    ("list", Shape::List, 1..=1),
    ("map", Shape::Map, 2..=2),
    ("union", Shape::Union, 1..=128),
];

impl SavedColumn {
    pub fn is_mended(&self) -> bool {
        self.or_null || self.default.is_some()
    }

    /// Each column is followed by those below it, so that depth costs the JSON none.
    pub fn all(unified: &Unified) -> Vec<Self> {
        let mut saved = Vec::new();
        for (position, column) in unified.table.columns.iter().enumerate() {
            save(column, unified.defaults.get(&position).map(|default| default.text.clone()), &mut saved);
        }
        saved
    }

    /// `None` if they make no table.
    pub fn restore_all(saved: &[Self], origins: &[Origin], keys: &[PartitionKey]) -> Option<Unified> {
        let (mut unified, mut saved) = (Unified::default(), saved.iter());
        for (position, &origin) in origins.iter().enumerate() {
            let key = if let Origin::Partition(key) = origin { Some(keys.get(key)?) } else { None };
            let default = &saved.as_slice().first()?.default;
            let column = restore(&mut saved, key, 0)?;
            if let Some(text) = default {
                unified.defaults.insert(position, DefaultValue::new(text, &column).ok()?);
            }
            unified.push(column, origin);
        }
        Some(unified)
    }
}

fn save(column: &Column, default: Option<String>, saved: &mut Vec<SavedColumn>) {
    let Column {
        name,
        shape,
        children,
        extension,
        exact_name,
        cast,
        or_null,
        compares_as,
        has_uuids,
        is_variant,
        was_variant,
    } = column.clone();
    // A conflict is in a part that the query does not use, and is saved as the null type.
    let nested = NESTED.iter().find(|(_, known, _)| *known == shape);
    saved.push(SavedColumn {
        name,
        type_name: nested.map_or_else(|| type_name(&column.data_type()), |(name, ..)| (*name).into()),
        children: children.len(),
        extension,
        exact_name,
        cast,
        digits: compares_as.is_some(),
        has_uuids,
        or_null,
        default,
        variant: is_variant || was_variant && matches!(shape, Shape::Flat(_)),
    });
    children.iter().for_each(|child| save(child, None, saved));
}

fn restore(saved: &mut std::slice::Iter<'_, SavedColumn>, key: Option<&PartitionKey>, depth: usize) -> Option<Column> {
    let own = saved.next().filter(|_| depth <= Limits::DEEPEST)?;
    let is_flat = |data_type: &DataType| own.children == 0 && !data_type.is_nested();
    let shape = match NESTED.iter().find(|(known, ..)| *known == own.type_name) {
        Some((_, shape, arity)) => arity.contains(&own.children).then(|| shape.clone())?,
        None => Shape::Flat(parse_type(&own.type_name).ok().filter(is_flat)?),
    };
    Some(Column {
        is_variant: own.variant && shape == Shape::Struct,
        was_variant: own.variant,
        name: own.name.clone(),
        shape,
        children: (0..own.children).map(|_| restore(saved, None, depth + 1)).collect::<Option<Vec<_>>>()?.into(),
        extension: own.extension.clone(),
        exact_name: own.exact_name,
        cast: own.cast,
        or_null: own.or_null,
        compares_as: key.and_then(PartitionKey::compares_as).filter(|_| own.digits),
        has_uuids: own.has_uuids,
    })
}
