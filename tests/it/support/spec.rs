//! Columns written as text: `id: int32 = [1, null]; p: struct<x: string> = [{'x': 'a'}, null]`.

use serde_json::Value as Json;
use unionscan::arrow::array::{RecordBatch, StringArray};
use unionscan::arrow::compute::{CastOptions, cast_with_options};
use unionscan::arrow::datatypes::{DataType, Field, Schema};

use super::value::{Value, array_of, values_of};

/// Splits at the commas that no bracket encloses.
pub fn split_list(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from("<([".contains(character)) - i32::from(">)]".contains(character));
        character == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).collect()
}

/// A type as the crate prints it, or as Arrow does.
pub fn data_type(text: &str) -> DataType {
    let inside = |name: &str| text.strip_prefix(name)?.strip_prefix('<')?.strip_suffix('>');
    if let Some(fields) = inside("struct") {
        DataType::Struct(schema(fields).fields)
    } else if let Some(item) = inside("list") {
        DataType::new_list(data_type(item), true)
    } else if let Some(pair) = inside("map").map(split_list) {
        map_of(data_type(pair[0]), data_type(pair[1]))
    } else {
        text.parse().or_else(|_| unionscan::parse_type(text)).unwrap()
    }
}

pub fn map_of(key: DataType, value: DataType) -> DataType {
    let pair = vec![Field::new("key", key, false), Field::new("value", value, true)];
    DataType::Map(Field::new_struct("entries", pair, false).into(), false)
}

fn field(text: &str) -> Field {
    let (name, type_name) = text.split_once(':').unwrap();
    Field::new(name.trim(), data_type(type_name.trim()), true)
}

/// `a: int32, b: string`.
pub fn schema(text: &str) -> Schema {
    Schema::new(split_list(text).into_iter().map(field).collect::<Vec<_>>())
}

fn value(json: &Json, data_type: &DataType) -> Value {
    let parts = |parts: &mut dyn Iterator<Item = Value>| Value::Parts(parts.collect());
    match (json, data_type) {
        (Json::Null, _) => Value::Null,
        (_, DataType::Struct(fields)) => parts(&mut fields.iter().map(|f| value(&json[f.name()], f.data_type()))),
        (Json::Array(items), DataType::List(item) | DataType::LargeList(item) | DataType::FixedSizeList(item, _))
        | (Json::Array(items), DataType::Map(item, _)) => parts(&mut items.iter().map(|i| value(i, item.data_type()))),
        (Json::Bool(value), _) => Value::Boolean(*value),
        (Json::String(text), _) if !data_type.is_primitive() => Value::Bytes(text.clone().into()),
        (Json::Number(steps), _) if data_type.is_temporal() => {
            Value::of_steps(steps.as_i64().unwrap().into(), data_type)
        }
        _ => {
            let text = StringArray::from(vec![json.as_str().map_or(json.to_string(), String::from)]);
            let zoneless = if let DataType::Timestamp(unit, _) = data_type {
                &DataType::Timestamp(*unit, None)
            } else {
                data_type
            };
            let strictly = CastOptions { safe: false, ..CastOptions::default() };
            values_of(&cast_with_options(&text, zoneless, &strictly).unwrap()).remove(0)
        }
    }
}

/// The values are JSON with single quotes, which Arrow reads as the column's type. A zoned timestamp is in UTC.
pub fn batch(text: &str) -> RecordBatch {
    let column = |text: &str| {
        let (field, values) = text.split_once(" = ").map(|(name, values)| (field(name), values)).unwrap();
        let values: Vec<Json> = serde_json::from_str(&values.replace('\'', "\"")).unwrap();
        let values: Vec<_> = values.iter().map(|json| value(json, field.data_type())).collect();
        (field.name().clone(), array_of(field.data_type(), &values), true)
    };
    RecordBatch::try_from_iter_with_nullable(text.split(';').map(column)).unwrap()
}
