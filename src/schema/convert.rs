//! Building a unified column, nested or not, from a file's values.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, FixedSizeListArray, ListArray, MapArray, StringViewArray, StructArray, UnionArray, new_null_array,
};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, i256};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use super::cast::FlatConversion;
use super::column::{Column, Shape, cast_option};
use super::file::{FileField, Kind};
use super::keys::keys_of;
use super::names::type_name;
use super::nulls::Nulls;
use super::unify::unify;
use super::values::{Layout, Nested, Values, as_bytes, slot_bytes};
use super::variant::{as_json, unshred};
use crate::error::{Error, ErrorKind, Result, unexpected};

#[derive(Clone, Debug)]
pub(crate) enum Conversion {
    Flat(FlatConversion),
    /// The file has only NULLs here.
    Null(DataType),
    Nested {
        name: String,
        to: DataType,
        /// Those parts of `to` that the file has, in order.
        parts: Vec<Part>,
    },
    /// Nested values cast to text.
    Printed(Box<Conversion>, DataType),
    /// The fields of a variant, put together. Cast to text, that is JSON.
    Variant {
        name: String,
        from: Box<FileField>,
        text: Option<DataType>,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Part {
    /// Among the parts of the unified type, and among the children of the file's field.
    pub(super) position: usize,
    pub(super) child: usize,
    pub(super) conversion: Conversion,
}

impl FileField {
    /// For each part of `column` that one of its children supplies: the part's position, and the child's. `None` unless
    /// both are nested in the same way.
    pub fn parts_beside(&self, column: &Column) -> Option<Vec<(usize, usize)>> {
        match (&self.kind, &column.shape) {
            _ if column.is_variant => None,
            (Kind::Struct, Shape::Struct) => Some(column.children.supplied_by(&self.children)),
            (Kind::List, Shape::List) | (Kind::Map, Shape::Map) | (Kind::Union, Shape::Union)
                if self.children.len() == column.children.len() =>
            {
                Some((0..self.children.len()).map(|position| (position, position)).collect())
            }
            _ => None,
        }
    }

    /// With the type as stored wherever only that converts to `column`. A given schema or a split may ask for the
    /// integers that stand for Spark's timestamps.
    pub fn suited_to(&self, column: &Column) -> Self {
        let mut field = self.clone();
        let mut pending = vec![(&mut field, column)];
        while let Some((field, column)) = pending.pop() {
            if let (Some(stored), Shape::Flat(to)) = (&field.stored_type, &column.shape) {
                let stored = Kind::Flat(DataType::clone(stored));
                let converts = |kind| FlatConversion::new("", kind, to, column.cast).is_some();
                if !converts(&field.kind) && converts(&stored) {
                    field.kind = stored;
                }
            }
            let Some(pairs) = field.parts_beside(column) else { continue };
            let parts: foldhash::HashMap<_, _> =
                pairs.into_iter().map(|(part, child)| (child, &column.children[part])).collect();
            let children = field.children.iter_mut().enumerate();
            pending.extend(children.filter_map(|(position, child)| Some((child, *parts.get(&position)?))));
        }
        field
    }
}

impl Conversion {
    /// Its types fail only for a cast or a given schema: every file converts to the schema that it helped to make.
    pub fn plan(from: &FileField, to: &Column, name: &str) -> Result<Self> {
        if let Some(pairs) = from.parts_beside(to) {
            let part = |(position, child): (usize, usize)| {
                let part = &to.children[position];
                let conversion = Self::plan(&from.children[child], part, &format!("{name}.{}", part.name))?;
                Ok(Part { position, child, conversion })
            };
            let parts = pairs.into_iter().map(part).collect::<Result<_>>()?;
            return Ok(Self::Nested { name: name.into(), to: to.data_type(), parts });
        }
        match (&from.kind, &to.shape) {
            // One that cannot be read is refused when it is needed.
            (Kind::Flat(DataType::Null) | Kind::Unreadable { .. }, _) => return Ok(Self::Null(to.data_type())),
            (_, Shape::Struct) if to.is_variant && from.may_be_variant() => return Self::of_variant(from, name, None),
            (_, Shape::Flat(text @ (DataType::Utf8View | DataType::BinaryView)))
                if to.cast && (from.is_variant() || to.was_variant && from.may_be_variant()) =>
            {
                return Self::of_variant(from, name, Some(text.clone()));
            }
            (kind, Shape::Flat(text @ (DataType::Utf8View | DataType::BinaryView))) if kind.is_nested() && to.cast => {
                let mut own = unify(&[(std::slice::from_ref(from), "")], true, &mut |_, _| {})?;
                own.iter_mut().for_each(make_printable);
                return Ok(Self::Printed(Box::new(Self::plan(from, &own[0], name)?), text.clone()));
            }
            (kind, Shape::Flat(_)) => {
                if let Some(conversion) = FlatConversion::to_column(name, kind, to) {
                    return Ok(Self::Flat(conversion));
                }
            }
            _ => {}
        }
        let (from, to) = (from.type_name(), type_name(&to.data_type()));
        let message = format!(
            "this file has {from}, which does not convert to {to}. Choose a type with {}",
            cast_option(name, "string")
        );
        Err(Error::new(ErrorKind::TypeConflict, message).in_column(name))
    }

    fn of_variant(from: &FileField, name: &str, text: Option<DataType>) -> Result<Self> {
        from.check_shredding().map_err(|error| error.in_column(name))?;
        Ok(Self::Variant { name: name.into(), from: from.clone().into(), text })
    }

    /// Whether a cast of integers makes a date past the year 9999 of one of `values`.
    pub fn gives_far_dates(&self, values: &Values) -> bool {
        match (self, values) {
            (Self::Flat(conversion), _) => conversion.first_far_count().is_some_and(|first| {
                let is_far = |(row, count): (usize, i256), array: &ArrayRef| count >= first && array.is_valid(row);
                let array = values.flatten().ok().filter(|array| !array.data_type().is_null());
                array.is_some_and(|array| keys_of(&array).into_iter().enumerate().any(|pair| is_far(pair, &array)))
            }),
            (Self::Nested { parts, .. }, Values::Nested(nested)) => {
                parts.iter().any(|part| part.conversion.gives_far_dates(&nested.children[part.child]))
            }
            _ => false,
        }
    }

    /// How many of `values`, or of their parts, a cast makes NULL, and why one of them.
    pub fn nulls_made(&self, values: &Values) -> Option<(u64, String)> {
        match (self, values) {
            (Self::Flat(conversion), _) => conversion.nulls_made(values),
            (Self::Nested { parts, .. }, Values::Nested(nested)) => {
                let each = parts.iter().filter_map(|part| part.conversion.nulls_made(&nested.children[part.child]));
                each.reduce(|(count, example), (more, _)| (count + more, example))
            }
            _ => None,
        }
    }

    /// About how many bytes `values` become. Text counts in full for each value, as views that share it cost that much
    /// to whoever prints, copies or sends them.
    pub fn bytes_for(&self, values: &Values) -> u64 {
        let slots = |data_type| (values.len() as u64).saturating_mul(slot_bytes(data_type) as u64);
        match (self, values) {
            (Self::Flat(conversion), _) => {
                let has_text = matches!(conversion.to(), DataType::Utf8View | DataType::BinaryView);
                slots(conversion.to()).saturating_add(if has_text { values.text_bytes() } else { 0 })
            }
            (Self::Nested { to, parts, .. }, Values::Nested(nested)) => {
                let present = parts.iter().map(|part| part.conversion.bytes_for(&nested.children[part.child]));
                let mut all = present.fold(values.len() as u64 * 4, u64::saturating_add);
                if let DataType::Struct(fields) = to {
                    let mut present = parts.iter().map(|part| part.position).peekable();
                    let missing =
                        fields.iter().enumerate().filter(|(position, _)| present.next_if_eq(position).is_none());
                    all = missing.map(|(_, field)| slots(field.data_type())).fold(all, u64::saturating_add);
                }
                all
            }
            (Self::Null(to) | Self::Nested { to, .. }, _) => slots(to),
            (Self::Variant { text, .. }, _) => bytes_below(values).saturating_mul(if text.is_some() { 3 } else { 1 }),
            (Self::Printed(conversion, _), _) => conversion.bytes_for(values).saturating_mul(2),
        }
    }

    /// Like [`Conversion::apply`]. Where `to` is a dictionary and the file has one too, the result is one already.
    pub fn apply_for(&self, values: &Values, to: &DataType) -> Result<ArrayRef> {
        let recoded = match (self, to) {
            (Self::Flat(conversion), DataType::Dictionary(_, entries)) => conversion.recode(values, entries),
            _ => None,
        };
        recoded.map_or_else(|| self.apply(values), Ok)
    }

    pub fn apply(&self, values: &Values) -> Result<ArrayRef> {
        match (self, values) {
            (Self::Flat(conversion), _) => conversion.apply(values),
            (Self::Null(data_type), _) => Ok(new_null_array(data_type, values.len())),
            (Self::Nested { name, to, parts }, Values::Nested(nested)) => {
                let part = |part: &Part| Ok((part.position, part.conversion.apply(&nested.children[part.child])?));
                let present: Vec<_> = parts.iter().map(part).collect::<Result<_>>()?;
                let arrays = match to {
                    DataType::Struct(fields) => {
                        Nulls::default().fill_in(fields.iter().map(|field| field.data_type()), present, nested.len)
                    }
                    // Only its keys were read.
                    DataType::Map(entries, _)
                        if let (DataType::Struct(pair), [(_, keys)]) = (entries.data_type(), &present[..]) =>
                    {
                        vec![keys.clone(), Nulls::default().array(pair[1].data_type(), keys.len())]
                    }
                    _ => present.into_iter().map(|(_, array)| array).collect(),
                };
                assemble(to, nested, arrays).map_err(|error| error.in_column(name))
            }
            (Self::Nested { .. }, _) => Err(Error::internal("a nested column holds flat values")),
            (Self::Variant { name, from, text }, _) => {
                let variants = unshred(from, values).map_err(|error| error.in_column(name))?;
                let Some(text) = text else { return Ok(variants) };
                let json = as_json(&variants, &|_| Ok(()))?;
                Ok(if *text == DataType::Utf8View { json } else { Arc::new(as_bytes(&json)) })
            }
            (Self::Printed(conversion, text), _) => {
                let array = conversion.apply(values)?;
                let unprintable = |error| {
                    Error::new(ErrorKind::Conversion, format!("a nested value cannot be written as text: {error}"))
                };
                let formatter =
                    ArrayFormatter::try_new(&array, &FormatOptions::new().with_null("NULL")).map_err(unprintable)?;
                let nulls = array.logical_nulls();
                let print = |row| {
                    nulls
                        .as_ref()
                        .is_none_or(|nulls| nulls.is_valid(row))
                        .then(|| formatter.value(row).try_to_string())
                        .transpose()
                };
                let printed =
                    (0..array.len()).map(print).collect::<Result<StringViewArray, _>>().map_err(unprintable)?;
                Ok(if *text == DataType::Utf8View { Arc::new(printed) } else { Arc::new(printed.to_binary_view()) })
            }
        }
    }
}

/// About what all values in and below a variant take once they are encoded.
fn bytes_below(values: &Values) -> u64 {
    const SLOT_BYTES: u64 = 16;
    let below = match values {
        Values::Nested(nested) => nested.children.iter().map(bytes_below).fold(0, u64::saturating_add),
        _ => values.text_bytes(),
    };
    below.saturating_add((values.len() - values.null_count()) as u64 * SLOT_BYTES)
}

fn make_printable(column: &mut Column) {
    if column.is_variant {
        *column =
            Column { cast: true, exact_name: column.exact_name, ..Column::of_type(&column.name, &DataType::Utf8View) };
    }
    if column.is_uuid() {
        column.shape = Shape::Flat(DataType::Utf8View);
        column.extension = None;
    }
    // Arrow knows zones by name only with a feature, on which no answer may depend.
    if let Shape::Flat(DataType::Timestamp(_, Some(zone))) = &mut column.shape {
        *zone = "+00:00".into();
    }
    column.children.iter_mut().for_each(make_printable);
}

fn assemble(to: &DataType, nested: &Nested, mut parts: Vec<ArrayRef>) -> Result<ArrayRef> {
    let nulls = nested.nulls.clone();
    let offsets = |lengths: &[u32]| OffsetBuffer::from_lengths(lengths.iter().map(|&length| length as usize));
    Ok(match (to, &nested.layout) {
        (DataType::Struct(fields), _) => {
            Arc::new(StructArray::try_new_with_length(fields.clone(), parts, nulls, nested.len).map_err(unexpected)?)
        }
        (DataType::FixedSizeList(item, size), Layout::Lengths(lengths))
            if lengths.iter().all(|&length| length == *size as u32) =>
        {
            let lists =
                FixedSizeListArray::try_new_with_length(item.clone(), *size, parts.remove(0), nulls, nested.len);
            Arc::new(lists.map_err(unexpected)?)
        }
        (DataType::List(item) | DataType::FixedSizeList(item, _), Layout::Lengths(lengths)) => {
            let list =
                ListArray::try_new(item.clone(), offsets(lengths), parts.remove(0), nulls).map_err(unexpected)?;
            if matches!(to, DataType::List(_)) {
                return Ok(Arc::new(list));
            }
            let strictly = arrow::compute::CastOptions { safe: false, ..Default::default() };
            arrow::compute::cast_with_options(&list, to, &strictly).map_err(Error::corrupt)?
        }
        (DataType::Map(entries, _), Layout::Lengths(lengths)) => {
            let DataType::Struct(pair) = entries.data_type() else { unreachable!("map entries are a struct") };
            if parts[0].logical_null_count() > 0 {
                return Err(Error::new(
                    ErrorKind::Conversion,
                    "a map has a NULL key, which Arrow cannot hold. Select other columns",
                ));
            }
            let pairs = StructArray::try_new(pair.clone(), parts, None).map_err(unexpected)?;
            Arc::new(MapArray::try_new(entries.clone(), offsets(lengths), pairs, nulls, false).map_err(unexpected)?)
        }
        (DataType::Union(members, _), Layout::Union(tags)) => {
            Arc::new(UnionArray::try_new(members.clone(), tags.clone().into(), None, parts).map_err(unexpected)?)
        }
        _ => return Err(Error::internal("a nested column does not have the layout of its type")),
    })
}
