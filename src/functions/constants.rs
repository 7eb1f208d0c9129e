//! The type that a literal has in an expression, where no column gives it one.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryViewArray, BooleanArray, Float64Array, IntervalMonthDayNanoArray, NullArray, StringViewArray,
};
use arrow::datatypes::{DataType, IntervalMonthDayNano, IntervalUnit, TimeUnit, i256};

use crate::filter::value::Value;
use crate::schema::decimal;
use crate::schema::interval::Interval;
use crate::schema::keys::{Clock, Keys, NANOS_PER_DAY, Width, array_of, floor_divide, key};
use crate::schema::number::Number;
use crate::schema::text::{parse_date, parse_temporal};

/// The type of an interval that has months. Any other is a duration.
pub(crate) const MONTHS: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

/// An array of just that value. `None` if its text is not valid.
pub(crate) fn constant_of(value: &Value) -> Option<ArrayRef> {
    let exact_nanos = |text, clock| Some(parse_temporal(text, clock, 1).filter(|nanos| nanos.exact)?.key);
    Some(match value {
        Value::Null => Arc::new(NullArray::new(1)),
        Value::Boolean(truth) => Arc::new(BooleanArray::from(vec![*truth])),
        Value::Number(text) => number(text)?,
        Value::Double(value) => Arc::new(Float64Array::from(vec![*value])),
        Value::Text(text) => Arc::new(StringViewArray::from(vec![text.as_str()])),
        Value::Bytes(bytes) => Arc::new(BinaryViewArray::from(vec![bytes.as_slice()])),
        Value::Date(text) => keyed(key(parse_date(text.trim())?), &DataType::Date32)?,
        Value::Time(text) => counted(exact_nanos(text, Clock::TimeOfDay)?, DataType::Time64)?,
        Value::Timestamp(text) => {
            let has_offset = text.split_once(':').is_some_and(|(_, rest)| rest.contains(['+', '-', 'Z', 'z', 'U']));
            let zone = has_offset.then(|| "UTC".into());
            counted(exact_nanos(text, Clock::Instant)?, |unit| DataType::Timestamp(unit, zone))?
        }
        Value::Interval(text) => match Interval::parse(text)? {
            Interval { months: 0, nanos } => counted(key(nanos), DataType::Duration)?,
            Interval { months, nanos } => {
                let day = i128::from(NANOS_PER_DAY);
                let interval = IntervalMonthDayNano::new(months, (nanos / day).try_into().ok()?, (nanos % day) as i64);
                Arc::new(IntervalMonthDayNanoArray::from(vec![interval]))
            }
        },
        Value::List(_) => return None,
    })
}

/// The type of the number, date or timestamp that some text spells.
pub(super) fn type_spelled(text: &str) -> Option<DataType> {
    let readings = [Value::Number, Value::Date, Value::Timestamp];
    readings.iter().find_map(|reading| Some(constant_of(&reading(text.trim().into()))?.data_type().clone()))
}

/// An integer if it can be, a float if it has an exponent or too many digits, and otherwise a decimal.
fn number(text: &str) -> Option<ArrayRef> {
    let number = Number::parse(text)?;
    if let Ok(integer) = text.parse::<i64>() {
        return keyed(key(integer), &DataType::Int64);
    }
    let (whole, fraction) = text.trim_start_matches(['-', '+']).split_once('.').unwrap_or((text, ""));
    let (digits, scale) = (whole.trim_start_matches(['-', '+', '0']).len() + fraction.len(), fraction.len());
    match decimal(digits.max(1) as i64, scale as i64)
        .filter(|_| !text.contains(['e', 'E']) && (digits <= 38 || scale == 0))
    {
        Some(data_type) => keyed(number.floor(scale as i8).key, &data_type),
        None => Some(Arc::new(Float64Array::from(vec![number.nearest(Width::Double)]))),
    }
}

/// In microseconds, unless that would lose digits.
fn counted(nanos: i256, type_of: impl FnOnce(TimeUnit) -> DataType) -> Option<ArrayRef> {
    match floor_divide(nanos, key(1000)) {
        micros if micros.exact => keyed(micros.key, &type_of(TimeUnit::Microsecond)),
        _ => keyed(nanos, &type_of(TimeUnit::Nanosecond)),
    }
}

fn keyed(value: i256, data_type: &DataType) -> Option<ArrayRef> {
    Keys::of(data_type)?.contains(value).then(|| array_of(&[value], data_type, None).ok())?
}
