//! A `typed_value` that is a plain column, as the primitives that it stands for.

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, TimeUnit};
use parquet_variant::{Uuid, Variant, VariantDecimal4, VariantDecimal8, VariantDecimal16};

use super::encoded::invalid;
use super::primitive::{Primitive, TimeType};
use crate::error::{Error, Result};
use crate::schema::file::Kind;
use crate::schema::keys::raw_values;
use crate::schema::values::as_bytes;

pub struct Leaf {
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

impl Leaf {
    /// `array` is as a decoder gives it for a kind that a variant may be shredded as.
    pub fn new(kind: &Kind, array: &ArrayRef) -> Self {
        let stored = match (array.data_type().primitive_width(), array.as_boolean_opt()) {
            (Some(1), _) => Stored::One(raw_values(array)),
            (Some(2), _) => Stored::Two(raw_values(array)),
            (Some(4), _) => Stored::Four(raw_values(array)),
            (Some(8), _) => Stored::Eight(raw_values(array)),
            (Some(_), _) => Stored::Sixteen(raw_values(array)),
            (None, Some(booleans)) => Stored::Bits(booleans.values().clone()),
            (None, None) => Stored::Bytes(as_bytes(array)),
        };
        Self { kind: kind.clone(), stored }
    }

    /// Of a row that is not NULL.
    pub fn get(&self, row: usize) -> Result<Primitive<'_>> {
        let number: i128 = match &self.stored {
            Stored::Bits(bits) => return Ok(Primitive::Other(bits.value(row).into())),
            Stored::Bytes(array) => return self.of_bytes(array.value(row)).map(Primitive::Other),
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

    fn of_number(&self, number: i128) -> Option<Primitive<'static>> {
        let Kind::Flat(data_type) = &self.kind else { return None };
        let time = |own| Some(Primitive::Time(own, number as i64));
        Some(Primitive::Other(match *data_type {
            DataType::Int8 => Variant::Int8(number as i8),
            DataType::Int16 => Variant::Int16(number as i16),
            DataType::Int32 => Variant::Int32(number as i32),
            DataType::Int64 => Variant::Int64(number as i64),
            DataType::Float32 => Variant::Float(f32::from_bits(number as u32)),
            DataType::Float64 => Variant::Double(f64::from_bits(number as u64)),
            DataType::Decimal128(..=9, scale) => {
                VariantDecimal4::try_new(number.try_into().ok()?, scale as u8).ok()?.into()
            }
            DataType::Decimal128(..=18, scale) => {
                VariantDecimal8::try_new(number.try_into().ok()?, scale as u8).ok()?.into()
            }
            DataType::Decimal128(_, scale) => VariantDecimal16::try_new(number, scale as u8).ok()?.into(),
            DataType::Date32 => return time(TimeType::Date),
            DataType::Time64(_) => return time(TimeType::TimeOfDay),
            DataType::Timestamp(TimeUnit::Microsecond, None) => return time(TimeType::Micros),
            DataType::Timestamp(TimeUnit::Microsecond, _) => return time(TimeType::ZonedMicros),
            DataType::Timestamp(_, None) => return time(TimeType::Nanos),
            DataType::Timestamp(..) => return time(TimeType::ZonedNanos),
            _ => return None,
        }))
    }
}
