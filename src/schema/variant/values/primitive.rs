//! From the values of a plain column to the primitives of a variant, and back.

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, Date32Type, TimeUnit};
use arrow::temporal_conversions::{
    date32_to_datetime, time_to_time64us, time64us_to_time, timestamp_ns_to_datetime, timestamp_us_to_datetime,
};
use parquet_variant::{Uuid, Variant, VariantDecimal4, VariantDecimal8, VariantDecimal16};

use super::encoded::invalid;
use crate::error::{Error, Result};
use crate::schema::file::Kind;
use crate::schema::keys::{Clock, Domain, NANOS_PER_DAY, raw_values};
use crate::schema::values::as_bytes;
use crate::schema::variant::get::Sort;

/// A `typed_value` that is neither an object nor an array.
pub struct Primitives {
    kind: Kind,
    stored: Stored,
}

/// By their width. Floats are their bits.
enum Stored {
    Bits(BooleanBuffer),
    One(ScalarBuffer<i8>),
    Two(ScalarBuffer<i16>),
    Four(ScalarBuffer<i32>),
    Eight(ScalarBuffer<i64>),
    Sixteen(ScalarBuffer<i128>),
    Bytes(BinaryViewArray),
}

impl Primitives {
    /// `array` is as a decoder gives it for a kind that a variant may be shredded as.
    pub fn new(kind: &Kind, array: &ArrayRef) -> Self {
        let stored = match array.data_type().primitive_width() {
            Some(1) => Stored::One(raw_values(array)),
            Some(2) => Stored::Two(raw_values(array)),
            Some(4) => Stored::Four(raw_values(array)),
            Some(8) => Stored::Eight(raw_values(array)),
            Some(_) => Stored::Sixteen(raw_values(array)),
            None => array
                .as_boolean_opt()
                .map_or_else(|| Stored::Bytes(as_bytes(array)), |own| Stored::Bits(own.values().clone())),
        };
        Self { kind: kind.clone(), stored }
    }

    /// Of a row that is not NULL.
    pub fn get(&self, row: usize) -> Result<Variant<'static, '_>> {
        let number: i128 = match &self.stored {
            Stored::Bits(bits) => return Ok(bits.value(row).into()),
            Stored::Bytes(array) => return self.of_bytes(array.value(row)),
            Stored::One(values) => values[row].into(),
            Stored::Two(values) => values[row].into(),
            Stored::Four(values) => values[row].into(),
            Stored::Eight(values) => values[row].into(),
            Stored::Sixteen(values) => values[row],
        };
        self.of_number(number).ok_or_else(|| invalid(format_args!("a shredded {} is out of range", self.kind.name())))
    }

    fn of_bytes<'a>(&self, bytes: &'a [u8]) -> Result<Variant<'static, 'a>> {
        match self.kind {
            Kind::Uuid => Uuid::from_slice(bytes).map(Variant::Uuid).map_err(Error::internal),
            Kind::Flat(DataType::Utf8View) => str::from_utf8(bytes).map(Variant::from).map_err(invalid),
            _ => Ok(Variant::Binary(bytes)),
        }
    }

    fn of_number(&self, number: i128) -> Option<Variant<'static, 'static>> {
        let Kind::Flat(data_type) = &self.kind else { return None };
        let (int, long) = (number as i32, number as i64);
        Some(match data_type {
            DataType::Int8 => Variant::Int8(number as i8),
            DataType::Int16 => Variant::Int16(number as i16),
            DataType::Int32 => Variant::Int32(int),
            DataType::Int64 => Variant::Int64(long),
            DataType::Float32 => Variant::Float(f32::from_bits(int as u32)),
            DataType::Float64 => Variant::Double(f64::from_bits(long as u64)),
            &DataType::Decimal128(..=9, scale) => {
                VariantDecimal4::try_new(number.try_into().ok()?, scale as u8).ok()?.into()
            }
            &DataType::Decimal128(..=18, scale) => {
                VariantDecimal8::try_new(number.try_into().ok()?, scale as u8).ok()?.into()
            }
            &DataType::Decimal128(_, scale) => VariantDecimal16::try_new(number, scale as u8).ok()?.into(),
            DataType::Date32 => Variant::Date(date32_to_datetime(int)?.date()),
            DataType::Time64(_) => Variant::Time(time64us_to_time(long)?),
            DataType::Timestamp(TimeUnit::Microsecond, None) => {
                Variant::TimestampNtzMicros(timestamp_us_to_datetime(long)?)
            }
            DataType::Timestamp(TimeUnit::Microsecond, _) => {
                Variant::TimestampMicros(timestamp_us_to_datetime(long)?.and_utc())
            }
            DataType::Timestamp(_, None) => Variant::TimestampNtzNanos(timestamp_ns_to_datetime(long)?),
            DataType::Timestamp(..) => Variant::TimestampNanos(timestamp_ns_to_datetime(long)?.and_utc()),
            _ => return None,
        })
    }
}

/// The [key](crate::schema::keys) of a primitive that is no float and has one.
pub fn key_of(value: &Variant<'_, '_>) -> Option<(Sort, i128, Domain)> {
    let exact = |digits: i128, scale: u8| (Sort::Exact, digits, Domain::Decimal { scale: scale as i8 });
    let instant = |count: i64, unit| (Sort::Timestamp, count.into(), Domain::Temporal(Clock::Instant, unit));
    Some(match value {
        Variant::BooleanTrue => (Sort::Boolean, 1, Domain::Boolean),
        Variant::BooleanFalse => (Sort::Boolean, 0, Domain::Boolean),
        &Variant::Int8(own) => exact(own.into(), 0),
        &Variant::Int16(own) => exact(own.into(), 0),
        &Variant::Int32(own) => exact(own.into(), 0),
        &Variant::Int64(own) => exact(own.into(), 0),
        Variant::Decimal4(own) => exact(own.integer().into(), own.scale()),
        Variant::Decimal8(own) => exact(own.integer().into(), own.scale()),
        Variant::Decimal16(own) => exact(own.integer(), own.scale()),
        &Variant::Date(own) => {
            (Sort::Date, Date32Type::from_naive_date(own).into(), Domain::Temporal(Clock::Instant, NANOS_PER_DAY))
        }
        &Variant::Time(own) => (Sort::Time, time_to_time64us(own).into(), Domain::Temporal(Clock::TimeOfDay, 1000)),
        Variant::TimestampMicros(own) => instant(own.timestamp_micros(), 1000),
        Variant::TimestampNtzMicros(own) => instant(own.and_utc().timestamp_micros(), 1000),
        Variant::TimestampNanos(own) => instant(own.timestamp_nanos_opt()?, 1),
        Variant::TimestampNtzNanos(own) => instant(own.and_utc().timestamp_nanos_opt()?, 1),
        _ => return None,
    })
}

pub fn float_of(value: &Variant<'_, '_>) -> Option<f64> {
    match *value {
        Variant::Float(own) => Some(own.into()),
        Variant::Double(own) => Some(own),
        _ => None,
    }
}
