//! Types as users write them.

use arrow::datatypes::{DataType, TimeUnit};

use super::layouts::{is_variant_type, variant_type, without_layout};
use crate::error::{Error, ErrorKind, Result};

const UNITS: [(&str, TimeUnit); 4] = [
    ("s", TimeUnit::Second),
    ("ms", TimeUnit::Millisecond),
    ("us", TimeUnit::Microsecond),
    ("ns", TimeUnit::Nanosecond),
];

/// The first name of each is the one that is printed.
const PLAIN: [(&[&str], DataType); 17] = [
    (&["null"], DataType::Null),
    (&["boolean", "bool"], DataType::Boolean),
    (&["int8", "tinyint"], DataType::Int8),
    (&["int16", "smallint"], DataType::Int16),
    (&["int32", "int", "integer"], DataType::Int32),
    (&["int64", "bigint", "long"], DataType::Int64),
    (&["uint8"], DataType::UInt8),
    (&["uint16"], DataType::UInt16),
    (&["uint32"], DataType::UInt32),
    (&["uint64"], DataType::UInt64),
    (&["float16", "halffloat"], DataType::Float16),
    (&["float32", "float", "real"], DataType::Float32),
    (&["float64", "double"], DataType::Float64),
    (&["string", "utf8", "text", "varchar"], DataType::Utf8View),
    (&["binary", "bytes", "blob"], DataType::BinaryView),
    (&["date", "date32"], DataType::Date32),
    (&["date64"], DataType::Date64),
];

/// A type's name, as messages print it and [`parse_type`] reads it. Layouts (views, dictionaries) are left out.
pub fn type_name(data_type: &DataType) -> String {
    let unit_name = |unit: &TimeUnit| UNITS.iter().find(|(_, known)| known == unit).map_or("", |(name, _)| name);
    let list = |names: Vec<String>| names.join(", ");
    match &without_layout(data_type) {
        DataType::Decimal128(precision, scale) | DataType::Decimal256(precision, scale) => {
            format!("decimal({precision},{scale})")
        }
        DataType::FixedSizeBinary(width) => format!("binary({width})"),
        DataType::Timestamp(unit, None) => format!("timestamp[{}]", unit_name(unit)),
        DataType::Timestamp(unit, Some(zone)) => format!("timestamp[{}, tz={zone}]", unit_name(unit)),
        DataType::Time32(unit) | DataType::Time64(unit) => format!("time[{}]", unit_name(unit)),
        DataType::Duration(unit) => format!("duration[{}]", unit_name(unit)),
        DataType::List(item) => format!("list<{}>", type_name(item.data_type())),
        own if is_variant_type(own) => "variant".into(),
        DataType::Struct(fields) => {
            format!(
                "struct<{}>",
                list(fields.iter().map(|f| format!("{}: {}", f.name(), type_name(f.data_type()))).collect())
            )
        }
        DataType::Map(entries, _) => match entries.data_type() {
            DataType::Struct(pair) => format!("map<{}>", list(pair.iter().map(|f| type_name(f.data_type())).collect())),
            other => format!("map<{}>", type_name(other)),
        },
        DataType::Union(fields, _) => {
            format!("union<{}>", list(fields.iter().map(|(_, f)| type_name(f.data_type())).collect()))
        }
        other => PLAIN
            .iter()
            .find(|(_, known)| known == other)
            .map_or_else(|| other.to_string(), |(names, _)| names[0].into()),
    }
}

/// Reads a type's name: `string`, `int64`, `double`, `decimal(18,2)`, `timestamp[us]`, `timestamp[ms, tz=UTC]`,
/// `list<int64>` and so on.
///
/// ```
/// use unionscan::arrow::datatypes::DataType;
///
/// assert_eq!(unionscan::parse_type("decimal(18, 2)")?, DataType::Decimal128(18, 2));
/// # Ok::<(), unionscan::Error>(())
/// ```
pub fn parse_type(name: &str) -> Result<DataType> {
    parse(name, 0).ok_or_else(|| {
        let known = "string, binary, boolean, int8 to int64, uint8 to uint64, float32, float64, decimal(18,2), date, \
                     time[us], timestamp[us], timestamp[us, tz=UTC], duration[us] and list<int64>";
        Error::new(ErrorKind::InvalidArgument, format!("{name:?} is not a type. Types are written like {known}"))
    })
}

fn parse(text: &str, depth: usize) -> Option<DataType> {
    let text = text.trim();
    let (name, inside) = match text.find(['(', '[', '<']) {
        Some(open) => (&text[..open], Some(text[open + 1..].strip_suffix([')', ']', '>'])?)),
        None => (text, None),
    };
    let (first, second) = match inside.map(|inside| (inside, inside.split_once(','))) {
        Some((_, Some((first, second)))) => (Some(first.trim()), Some(second.trim())),
        other => (other.map(|(inside, _)| inside.trim()), None),
    };
    let unit = || UNITS.iter().find(|(name, _)| *name == first.unwrap_or("us")).map(|(_, unit)| *unit);
    Some(match (name.trim().to_ascii_lowercase().as_str(), first, second) {
        ("list", Some(_), _) if depth < 100 => DataType::new_list(parse(inside?, depth + 1)?, true),
        ("decimal" | "decimal128" | "decimal256" | "numeric", Some(precision), scale) => {
            decimal(precision.parse().ok()?, scale.unwrap_or("0").parse().ok()?)?
        }
        ("binary", Some(width), None) => {
            DataType::FixedSizeBinary(width.parse().ok().filter(|width| (1..=1 << 24).contains(width))?)
        }
        ("timestamp", _, zone) => DataType::Timestamp(unit()?, zone.map(|zone| zone.trim_start_matches("tz=").into())),
        ("timestamptz", _, None) => DataType::Timestamp(unit()?, Some("UTC".into())),
        ("time" | "time32" | "time64", _, None) => time(unit()?),
        ("variant", None, _) if cfg!(feature = "variant") => variant_type(),
        ("duration", _, None) => DataType::Duration(unit()?),
        (name, None, _) => PLAIN.iter().find(|(names, _)| names.contains(&name))?.1.clone(),
        _ => return None,
    })
}

/// `None` if no Arrow decimal has this precision and scale.
pub(crate) fn decimal(precision: i64, scale: i64) -> Option<DataType> {
    match precision {
        _ if !(0..=precision).contains(&scale) => None,
        1..=38 => Some(DataType::Decimal128(precision as u8, scale as i8)),
        39..=76 => Some(DataType::Decimal256(precision as u8, scale as i8)),
        _ => None,
    }
}

pub(super) fn time(unit: TimeUnit) -> DataType {
    match unit {
        TimeUnit::Second | TimeUnit::Millisecond => DataType::Time32(unit),
        TimeUnit::Microsecond | TimeUnit::Nanosecond => DataType::Time64(unit),
    }
}
