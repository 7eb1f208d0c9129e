//! How the values of each Arrow type become text. Nested values become JSON, whatever the output's format.

use std::io;
use std::ops::Range;

use arrow::array::{
    Array, ArrayAccessor, ArrayRef, ArrowPrimitiveType, AsArray, MapArray, OffsetSizeTrait, StructArray, UnionArray,
    downcast_integer_array,
};
use arrow::datatypes::{self as types, ArrowNativeType, DataType, Field, Fields, TimeUnit};
use arrow::util::display::{ArrayFormatter, FormatOptions};

use super::cells::{Cells, Kind, Writer};
use super::style::Style;
use super::{json, numbers, times};
use crate::schema::Extension;
use crate::schema::keys::raw_values;
use crate::schema::text::format_uuid;
use crate::schema::variant::{is_variant_type, write_json};

pub fn cells<'a>(field: &Field, array: &'a dyn Array, style: &Style) -> io::Result<Cells<'a>> {
    let (kind, writer) = match array.data_type() {
        DataType::Boolean => (Kind::Bare, each(array.as_boolean(), boolean)),
        DataType::Float16 => {
            let values = array.as_primitive::<types::Float16Type>();
            (Kind::Float, each(values, |value, out| numbers::float(value.to_f32(), out)))
        }
        DataType::Float32 => (Kind::Float, each(array.as_primitive::<types::Float32Type>(), numbers::float)),
        DataType::Float64 => (Kind::Float, each(array.as_primitive::<types::Float64Type>(), numbers::double)),
        &DataType::Decimal128(_, scale) => {
            let values = array.as_primitive::<types::Decimal128Type>();
            (Kind::Symbol, each(values, move |value, out| numbers::decimal(value, scale, out)))
        }
        &DataType::Decimal256(_, scale) => {
            let values = array.as_primitive::<types::Decimal256Type>();
            (Kind::Symbol, each(values, move |value, out| numbers::long_decimal(&value.to_string(), scale, out)))
        }
        DataType::Int32 => (Kind::Bare, signed::<types::Int32Type>(array)),
        DataType::Int64 => (Kind::Bare, signed::<types::Int64Type>(array)),
        DataType::Utf8 => (Kind::Text, each(array.as_string::<i32>(), text)),
        DataType::Utf8View => (Kind::Text, each(array.as_string_view(), text)),
        DataType::Binary => (Kind::Text, each(array.as_binary::<i32>(), hex)),
        DataType::BinaryView => (Kind::Text, each(array.as_binary_view(), hex)),
        DataType::FixedSizeBinary(16)
            if style.has_dashed_uuids && field.extension_type_name() == Some(Extension::UUID) =>
        {
            (Kind::Symbol, each(array.as_fixed_size_binary(), uuid))
        }
        DataType::FixedSizeBinary(_) => (Kind::Text, each(array.as_fixed_size_binary(), hex)),
        DataType::Date32 => {
            let days = array.as_primitive::<types::Date32Type>();
            (Kind::Symbol, each(days, |days, out| times::date(days.into(), out)))
        }
        &DataType::Time32(unit) => (Kind::Symbol, counts::<i32>(array, unit, times::time)),
        &DataType::Time64(unit) => (Kind::Symbol, counts::<i64>(array, unit, times::time)),
        &DataType::Duration(unit) => (Kind::Symbol, counts::<i64>(array, unit, times::duration)),
        DataType::Timestamp(unit, zone) if style.digits.is_some() || style.zone.is_some() => {
            let (values, unit, style, is_zoned) = (raw_values::<i64>(array), *unit, style.clone(), zone.is_some());
            (
                Kind::Symbol,
                Box::new(move |row, out: &mut _| times::styled(values[row], unit, is_zoned, &style, out)) as Writer,
            )
        }
        &DataType::Timestamp(unit, Some(_)) => (Kind::Symbol, counts::<i64>(array, unit, instant)),
        &DataType::Timestamp(unit, None) => (Kind::Symbol, counts::<i64>(array, unit, times::timestamp)),
        DataType::List(item) => {
            let lists = array.as_list::<i32>();
            (Kind::Nested, sequences(cells(item, lists.values(), style)?, between(lists.value_offsets())))
        }
        DataType::LargeList(item) => {
            let lists = array.as_list::<i64>();
            (Kind::Nested, sequences(cells(item, lists.values(), style)?, between(lists.value_offsets())))
        }
        DataType::FixedSizeList(item, size) => {
            let (size, items) = (*size as usize, cells(item, array.as_fixed_size_list().values(), style)?);
            (Kind::Nested, sequences(items, move |row| row * size..(row + 1) * size))
        }
        DataType::Map(..) => (Kind::Nested, maps(array.as_map(), style)?),
        own if field.extension_type_name() == Some(Extension::VARIANT) && is_variant_type(own) => {
            (Kind::Nested, variants(array.as_struct(), style)?)
        }
        DataType::Struct(_) => (Kind::Nested, structs(array.as_struct(), style)?),
        DataType::Union(fields, _) => (Kind::Nested, unions(array.as_union(), fields, style)?),
        _ => downcast_integer_array!(
            array => (Kind::Bare, each(array, |value, out| text(itoa::Buffer::new().format(value), out))),
            _ => (Kind::Text, others(array)?),
        ),
    };
    Ok(Cells::new(kind, array.logical_nulls(), writer, array.as_string_view_opt()))
}

pub fn cells_of_each<'a>(fields: &Fields, arrays: &'a [ArrayRef], style: &Style) -> io::Result<Vec<Cells<'a>>> {
    fields.iter().zip(arrays).map(|(field, array)| cells(field, array, style)).collect()
}

fn each<'a, A: ArrayAccessor + 'a>(array: A, write: impl Fn(A::Item, &mut Vec<u8>) + 'a) -> Writer<'a> {
    Box::new(move |row, out| write(array.value(row), out))
}

fn boolean(value: bool, out: &mut Vec<u8>) {
    text(if value { "true" } else { "false" }, out);
}

fn text(value: &str, out: &mut Vec<u8>) {
    out.extend_from_slice(value.as_bytes());
}

fn hex(value: &[u8], out: &mut Vec<u8>) {
    let digit = |nibble: u8| b"0123456789abcdef"[usize::from(nibble)];
    out.extend(value.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]));
}

fn uuid(value: &[u8], out: &mut Vec<u8>) {
    text(&format_uuid(value.try_into().expect("16 bytes")), out);
}

fn signed<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &dyn Array) -> Writer<'_> {
    each(array.as_primitive::<T>(), |value, out| numbers::signed(value.into(), out))
}

/// Times of any unit, read as the integers `T` that they are stored as.
fn counts<T>(
    array: &dyn Array,
    unit: TimeUnit,
    write: impl Fn(i64, TimeUnit, &mut Vec<u8>) + 'static,
) -> Writer<'static>
where
    T: ArrowNativeType + Into<i64>,
{
    let values = raw_values::<T>(array);
    // With the unit as a constant, its divisions are multiplications.
    macro_rules! in_unit {
        ($($unit:ident),+) => {
            match unit {
                $(TimeUnit::$unit => Box::new(move |row, out| write(values[row].into(), TimeUnit::$unit, out)),)+
            }
        };
    }
    in_unit!(Second, Millisecond, Microsecond, Nanosecond)
}

#[inline(always)]
fn instant(count: i64, unit: TimeUnit, out: &mut Vec<u8>) {
    times::timestamp(count, unit, out);
    out.push(b'Z');
}

fn between<O: OffsetSizeTrait>(offsets: &[O]) -> impl Fn(usize) -> Range<usize> {
    |row| offsets[row].as_usize()..offsets[row + 1].as_usize()
}

fn sequences<'a>(items: Cells<'a>, range: impl Fn(usize) -> Range<usize> + 'a) -> Writer<'a> {
    Box::new(move |row, out| json::enclose(*b"[]", range(row), out, |item, out| json::value(&items, item, out)))
}

/// An object where the keys are strings, and otherwise an array of `{"key": …, "value": …}`.
fn maps<'a>(array: &'a MapArray, style: &Style) -> io::Result<Writer<'a>> {
    let entries = between(array.value_offsets());
    let pair = cells_of_each(array.entries().fields(), array.entries().columns(), style)?;
    if matches!(array.key_type(), DataType::Utf8 | DataType::Utf8View) {
        let member = move |entry, out: &mut Vec<u8>| {
            json::value(&pair[0], entry, out);
            out.push(b':');
            json::value(&pair[1], entry, out);
        };
        return Ok(Box::new(move |row, out| json::enclose(*b"{}", entries(row), out, &member)));
    }
    let keys = [json::key("key"), json::key("value")];
    let entry = move |entry, out: &mut Vec<u8>| json::object(&keys, &pair, entry, out);
    Ok(Box::new(move |row, out| json::enclose(*b"[]", entries(row), out, &entry)))
}

fn structs<'a>(array: &'a StructArray, style: &Style) -> io::Result<Writer<'a>> {
    let keys = json::keys(array.fields());
    let fields = cells_of_each(array.fields(), array.columns(), style)?;
    Ok(Box::new(move |row, out| json::object(&keys, &fields, row, out)))
}

/// A scan has checked its own. Bytes from elsewhere that are not valid are written as the struct that they are.
fn variants<'a>(array: &'a StructArray, style: &Style) -> io::Result<Writer<'a>> {
    let bytes = |part: usize, row: usize| {
        let column = array.column(part);
        let of_offsets = || Some(column.as_binary_opt::<i32>()?.value(row));
        column.as_binary_view_opt().map(|views| views.value(row)).or_else(of_offsets).unwrap_or_default()
    };
    let as_struct = structs(array, style)?;
    Ok(Box::new(move |row, out| {
        if write_json(bytes(0, row), bytes(1, row), json::string, out).is_err() {
            as_struct(row, out);
        }
    }))
}

/// An object whose one key names the member.
fn unions<'a>(array: &'a UnionArray, fields: &types::UnionFields, style: &Style) -> io::Result<Writer<'a>> {
    let mut variants = std::collections::BTreeMap::new();
    for (id, field) in fields.iter() {
        variants.insert(id, ([json::key(field.name())], [cells(field, array.child(id), style)?]));
    }
    Ok(Box::new(move |row, out| {
        let (key, variant) = &variants[&array.type_id(row)];
        json::object(key, variant, array.value_offset(row), out);
    }))
}

/// Intervals and the rarer layouts, as Arrow writes them.
fn others(array: &dyn Array) -> io::Result<Writer<'_>> {
    const OPTIONS: FormatOptions<'static> = FormatOptions::new();
    let formatter = ArrayFormatter::try_new(array, &OPTIONS).map_err(io::Error::other)?;
    Ok(Box::new(move |row, out| text(&formatter.value(row).to_string(), out)))
}
