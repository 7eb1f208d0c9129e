//! Values that a program puts in a filter.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, IntervalMonthDayNanoType, IntervalUnit};

use super::tokens::plain_number;
use super::value::{ListBuilder, Value};
use crate::error::{Error, ErrorKind, Result};
use crate::schema::keys::{Clock, Domain, Keys, keys_of};
use crate::schema::text::format_key;
use crate::schema::{small_integers, type_name};

/// A value in a [`Filter`](crate::Filter). It displays as SQL.
///
/// Booleans, numbers, strings and bytes convert with `From`, and so does an `Option` of them, where `None` is NULL.
/// A string is read as its column's type, like a quoted literal in SQL.
///
/// ```
/// use unionscan::{Literal, col};
///
/// let filter = col("price").lt(Literal::decimal("19.99")?).and(col("day").eq(Literal::date("2026-01-09")));
/// assert_eq!(filter.to_string(), "price < 19.99 AND day = DATE '2026-01-09'");
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Literal(pub(crate) Value);

impl Literal {
    /// NULL.
    pub fn null() -> Self {
        Self(Value::Null)
    }

    /// An exact number of any size, such as `-19.99` or `15e-3`. Any other text is an error.
    pub fn decimal(text: &str) -> Result<Self> {
        let number = plain_number(text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text));
        let invalid = || Error::new(ErrorKind::InvalidFilter, format!("{text:?} is not a decimal number"));
        number.map(Self).ok_or_else(invalid)
    }

    /// A date, such as `2026-01-09`. The text is checked when the filter meets a schema.
    pub fn date(text: impl Into<String>) -> Self {
        Self(Value::Date(text.into()))
    }

    /// A time of day, such as `12:30:00.25`. The text is checked when the filter meets a schema.
    pub fn time(text: impl Into<String>) -> Self {
        Self(Value::Time(text.into()))
    }

    /// A timestamp, such as `2026-01-09 12:30:00` or `2026-01-09T12:30:00.25+02:00`. The text is checked when the
    /// filter meets a schema.
    pub fn timestamp(text: impl Into<String>) -> Self {
        Self(Value::Timestamp(text.into()))
    }

    /// A length of time, such as `90 minutes` or `1 month 2 days`. The text is checked when the filter meets a schema.
    pub fn interval(text: impl Into<String>) -> Self {
        Self(Value::Interval(text.into()))
    }

    /// Any number of values as one literal, for `IN`. Millions take about the memory that they would in a file.
    ///
    /// ```
    /// use unionscan::{Filter, Limits, Literal, Scan};
    ///
    /// let filter = Filter::parse_with("dep_delay IN ?", &[Literal::list(1000..1_000_000)], &Limits::new())?;
    /// assert_eq!(Scan::new(["data/flights"]).filter(filter).count()?, 5);
    /// # Ok::<(), unionscan::Error>(())
    /// ```
    pub fn list(values: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let mut list = ListBuilder::default();
        values.into_iter().for_each(|value| list.push(value.into().0));
        Self(Value::List(Arc::new(list.finish())))
    }

    /// Like [`Literal::list`], of the values in some arrays. Fails if their type is nested.
    pub fn list_of_arrays(arrays: impl IntoIterator<Item = impl AsRef<dyn Array>>) -> Result<Self> {
        let mut list = ListBuilder::default();
        arrays.into_iter().try_for_each(|array| push_array(&mut list, array.as_ref()))?;
        Ok(Self(Value::List(Arc::new(list.finish()))))
    }
}

fn push_array(list: &mut ListBuilder, array: &dyn Array) -> Result<()> {
    if let Some(coded) = array.as_any_dictionary_opt() {
        let entries = values_of(coded.values())?.collect::<Vec<_>>();
        let codes = if entries.is_empty() { vec![0; array.len()] } else { coded.normalized_keys() };
        let value = |(row, code): (usize, usize)| if array.is_null(row) { Value::Null } else { entries[code].clone() };
        codes.into_iter().enumerate().for_each(|pair| list.push(value(pair)));
    } else if let Some(integers) =
        small_integers(array).filter(|_| array.data_type().is_integer() && array.null_count() == 0)
    {
        list.integers.extend_from_slice(&integers);
    } else {
        // A few at a time, as each value's key takes 32 bytes.
        for start in (0..array.len()).step_by(4096) {
            for value in values_of(&array.slice(start, 4096.min(array.len() - start)))? {
                list.push(value);
            }
        }
    }
    Ok(())
}

/// The literal that stands for one value of a flat array.
pub(crate) fn value_at(array: &dyn Array, row: usize) -> Option<Value> {
    values_of(&array.slice(row, 1)).ok()?.next()
}

fn values_of(array: &dyn Array) -> Result<impl Iterator<Item = Value>> {
    let keyed = Keys::of(array.data_type()).map(|keys| (keys.domain, keys_of(array)));
    let value = |row: usize| match (array.data_type(), &keyed) {
        _ if array.data_type().is_null() || array.is_null(row) => Some(Value::Null),
        (data_type, Some((domain, keys))) => Some(match (*domain, format_key(keys[row], *domain)) {
            (Domain::Boolean, text) => Value::Boolean(text == "true"),
            (Domain::Float(width), _) => Value::Double(width.value_of(keys[row].as_i128() as i64)),
            (Domain::Decimal { .. } | Domain::Real, text) => Value::Number(text),
            (Domain::Temporal(Clock::Instant, _), text) if *data_type == DataType::Date32 => Value::Date(text),
            (Domain::Temporal(Clock::Instant, _), text) => Value::Timestamp(text),
            (Domain::Temporal(Clock::TimeOfDay, _), text) => Value::Time(text),
            (Domain::Temporal(Clock::Duration, _), text) => Value::Interval(text),
        }),
        (DataType::Utf8, _) => Some(Value::Text(array.as_string::<i32>().value(row).into())),
        (DataType::LargeUtf8, _) => Some(Value::Text(array.as_string::<i64>().value(row).into())),
        (DataType::Utf8View, _) => Some(Value::Text(array.as_string_view().value(row).into())),
        (DataType::Binary, _) => Some(Value::Bytes(array.as_binary::<i32>().value(row).into())),
        (DataType::LargeBinary, _) => Some(Value::Bytes(array.as_binary::<i64>().value(row).into())),
        (DataType::BinaryView, _) => Some(Value::Bytes(array.as_binary_view().value(row).into())),
        (DataType::FixedSizeBinary(_), _) => Some(Value::Bytes(array.as_fixed_size_binary().value(row).into())),
        (DataType::Interval(IntervalUnit::MonthDayNano), _) => {
            let interval = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
            let (months, days, nanoseconds) = (interval.months, interval.days, interval.nanoseconds);
            let parts = [(months.into(), "months"), (days.into(), "days"), (nanoseconds, "nanoseconds")];
            let shown = parts.iter().filter(|&&(count, unit)| count != 0 || unit == "months");
            Some(Value::Interval(shown.map(|(count, unit)| format!("{count} {unit}")).collect::<Vec<_>>().join(" ")))
        }
        _ => None,
    };
    let unsuitable = || {
        let message =
            format!("a list for IN cannot hold {}. Give numbers, text or times", type_name(array.data_type()));
        Error::new(ErrorKind::InvalidArgument, message)
    };
    (0..array.len()).map(value).collect::<Option<Vec<_>>>().map(Vec::into_iter).ok_or_else(unsuitable)
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! convert {
    ($($source:ty),+ => |$value:ident| $converted:expr) => {$(
        impl From<$source> for Literal {
            fn from($value: $source) -> Self {
                Self($converted)
            }
        }
    )+};
}

convert!(bool => |value| Value::Boolean(value));
convert!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize => |value| Value::Number(value.to_string()));
convert!(f32 => |value| Value::of_float(value.into()));
convert!(f64 => |value| Value::of_float(value));
convert!(char, &str, &String => |value| Value::Text(value.into()));
convert!(String => |value| Value::Text(value));
convert!(&[u8] => |value| Value::Bytes(value.into()));
convert!(Vec<u8> => |value| Value::Bytes(value));

impl<const N: usize> From<&[u8; N]> for Literal {
    fn from(value: &[u8; N]) -> Self {
        value.as_slice().into()
    }
}

impl<T: Into<Literal>> From<Option<T>> for Literal {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(Self::null, Into::into)
    }
}
