//! DataFusion's values as unionscan's.

use datafusion::arrow::datatypes::{
    ArrowPrimitiveType, Date32Type, Time32MillisecondType, Time32SecondType, Time64MicrosecondType,
    Time64NanosecondType, TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
    TimestampSecondType,
};
use datafusion::arrow::temporal_conversions::{as_date, as_datetime, as_time};
use datafusion::common::ScalarValue;
use unionscan::Literal;

/// The same value, if a literal can say it exactly. NaN cannot: DataFusion tells its bit patterns apart.
pub(crate) fn literal(value: &ScalarValue) -> Option<Literal> {
    use ScalarValue::*;
    match value {
        _ if value.is_null() => Some(Literal::null()),
        _ if value.data_type().is_integer() => Literal::decimal(&value.to_string()).ok(),
        Boolean(value) => Some((*value).into()),
        Float32(Some(value)) if !value.is_nan() => Some((*value).into()),
        Float64(Some(value)) if !value.is_nan() => Some((*value).into()),
        Decimal128(Some(digits), _, scale) => decimal(digits, *scale),
        Decimal256(Some(digits), _, scale) => decimal(digits, *scale),
        Utf8(text) | LargeUtf8(text) | Utf8View(text) => Some(text.clone().into()),
        Binary(bytes) | LargeBinary(bytes) | BinaryView(bytes) | FixedSizeBinary(_, bytes) => {
            Some(bytes.clone().into())
        }
        Date32(Some(days)) => as_date::<Date32Type>((*days).into()).map(|date| Literal::date(date.to_string())),
        Time32Second(Some(ticks)) => time::<Time32SecondType>((*ticks).into()),
        Time32Millisecond(Some(ticks)) => time::<Time32MillisecondType>((*ticks).into()),
        Time64Microsecond(Some(ticks)) => time::<Time64MicrosecondType>(*ticks),
        Time64Nanosecond(Some(ticks)) => time::<Time64NanosecondType>(*ticks),
        // Ticks with a zone count from UTC's epoch, which is how a literal without an offset is read.
        TimestampSecond(Some(ticks), _) => timestamp::<TimestampSecondType>(*ticks),
        TimestampMillisecond(Some(ticks), _) => timestamp::<TimestampMillisecondType>(*ticks),
        TimestampMicrosecond(Some(ticks), _) => timestamp::<TimestampMicrosecondType>(*ticks),
        TimestampNanosecond(Some(ticks), _) => timestamp::<TimestampNanosecondType>(*ticks),
        _ => None,
    }
}

fn decimal(digits: &dyn std::fmt::Display, scale: i8) -> Option<Literal> {
    Literal::decimal(&format!("{digits}e{}", -i32::from(scale))).ok()
}

fn time<T: ArrowPrimitiveType>(ticks: i64) -> Option<Literal> {
    as_time::<T>(ticks).map(|time| Literal::time(time.to_string()))
}

fn timestamp<T: ArrowPrimitiveType>(ticks: i64) -> Option<Literal> {
    as_datetime::<T>(ticks).map(|moment| Literal::timestamp(moment.to_string()))
}
