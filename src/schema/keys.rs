//! Every ordered value that is not a string, as an integer that sorts the same way: its key.
//!
//! Filters, bounds and casts all work on keys, so each rule about comparing or converting stands once.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, make_array};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, TimeUnit, i256};
use half::f16;

use super::file::Kind;
use crate::error::{Result, unexpected};

pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub(crate) const NANOS_PER_DAY: i64 = 86_400 * NANOS_PER_SECOND;

/// What a key counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Boolean,
    /// Units of 10^-scale.
    Decimal {
        scale: i8,
    },
    /// The floats of one width, in order. Both zeros are 0, and NaN follows infinity.
    Float(Width),
    /// Doubles and 64-bit integers together: a double's key, then [`REAL_GAP`] bits for the integers up to the next.
    Real,
    /// Units of this many nanoseconds.
    Temporal(Clock, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Width {
    Half,
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    Instant,
    TimeOfDay,
    Duration,
}

pub(crate) const REAL_GAP: u32 = 12;

/// The keys that a type can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Keys {
    pub domain: Domain,
    pub min: i256,
    pub max: i256,
}

pub(crate) fn key(value: impl Into<i128>) -> i256 {
    i256::from_i128(value.into())
}

pub(crate) fn power_of_ten(exponent: u32) -> i256 {
    10i128.checked_pow(exponent).map_or_else(|| key(10).wrapping_pow(exponent.min(76)), key)
}

/// Beyond every key of every type, with room left to add one.
pub(crate) fn beyond() -> i256 {
    power_of_ten(76).wrapping_mul(key(2))
}

pub(crate) fn nanos_in(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => NANOS_PER_SECOND,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

impl Keys {
    pub fn of(data_type: &DataType) -> Option<Self> {
        use DataType::*;
        let signed =
            |domain, bits: u32| Self { domain, min: key(-1i128 << (bits - 1)), max: key((1i128 << (bits - 1)) - 1) };
        let integer = Domain::Decimal { scale: 0 };
        let bits = data_type.primitive_width().unwrap_or(0) as u32 * 8;
        let float =
            |width: Width| Self { domain: Domain::Float(width), min: key(-width.infinity()), max: key(width.nan()) };
        Some(match data_type {
            Boolean => Self { domain: Domain::Boolean, min: key(0), max: key(1) },
            Int8 | Int16 | Int32 | Int64 => signed(integer, bits),
            UInt8 | UInt16 | UInt32 | UInt64 => Self { domain: integer, min: key(0), max: key((1i128 << bits) - 1) },
            Float16 => float(Width::Half),
            Float32 => float(Width::Single),
            Float64 => float(Width::Double),
            Decimal32(digits, scale)
            | Decimal64(digits, scale)
            | Decimal128(digits, scale)
            | Decimal256(digits, scale) => {
                let max = power_of_ten((*digits).into()) - i256::ONE;
                Self { domain: Domain::Decimal { scale: *scale }, min: -max, max }
            }
            Date32 => signed(Domain::Temporal(Clock::Instant, NANOS_PER_DAY), bits),
            Date64 => signed(Domain::Temporal(Clock::Instant, 1_000_000), bits),
            Timestamp(unit, _) => signed(Domain::Temporal(Clock::Instant, nanos_in(*unit)), bits),
            Time32(unit) | Time64(unit) => signed(Domain::Temporal(Clock::TimeOfDay, nanos_in(*unit)), bits),
            Duration(unit) => signed(Domain::Temporal(Clock::Duration, nanos_in(*unit)), bits),
            _ => return None,
        })
    }

    pub fn of_kind(kind: &Kind) -> Option<Self> {
        match kind {
            Kind::Flat(data_type) => Self::of(data_type),
            Kind::Wide { .. } => Some(Self {
                domain: Domain::Temporal(Clock::Instant, 1),
                min: key(-1i128 << 100),
                max: key(1i128 << 100),
            }),
            _ => None,
        }
    }

    /// Those of a domain that holds every file's exact values, for a column that counts in `unified`. They are not cut
    /// to its type: a file's value may lie outside that, as year 9999 does for nanoseconds.
    pub fn of_any_file(unified: Domain) -> Self {
        let domain = match unified {
            Domain::Float(_) => Domain::Real,
            Domain::Temporal(clock, _) => Domain::Temporal(clock, 1),
            other => other,
        };
        Self { domain, min: -beyond() - key(2), max: beyond() + key(2) }
    }

    pub fn contains(&self, key: i256) -> bool {
        self.min <= key && key <= self.max
    }

    pub fn is_integer(&self) -> bool {
        self.domain == Domain::Decimal { scale: 0 } && self.max <= key(u64::MAX)
    }

    /// The least key for which `reached` holds, or one past the last. Once it holds, it must hold for all above.
    pub fn first_where(&self, reached: impl Fn(i256) -> bool) -> i256 {
        let (mut low, mut high) = (self.min, self.max + i256::ONE);
        while low < high {
            let middle = low + ((high - low) >> 1u8);
            if reached(middle) { high = middle } else { low = middle + i256::ONE }
        }
        low
    }
}

impl Width {
    pub const fn infinity(self) -> i64 {
        match self {
            Self::Half => 0x7c00,
            Self::Single => 0x7f80_0000,
            Self::Double => 0x7ff0 << 48,
        }
    }

    pub const fn nan(self) -> i64 {
        self.infinity() + 1
    }

    /// The key of a float whose bits were read as a signed integer of its own width.
    #[inline(always)]
    pub fn key_of_bits(self, bits: i64) -> i64 {
        let magnitude = bits & (self.infinity() | (self.infinity() - 1));
        match (magnitude > self.infinity(), bits < 0) {
            (true, _) => self.nan(),
            (false, true) => -magnitude,
            (false, false) => magnitude,
        }
    }

    /// The key of the nearest float of this width.
    pub fn key_of(self, value: f64) -> i64 {
        self.key_of_bits(match self {
            Self::Half => (f16::from_f64(value).to_bits() as i16).into(),
            Self::Single => ((value as f32).to_bits() as i32).into(),
            Self::Double => value.to_bits() as i64,
        })
    }

    pub fn value_of(self, key: i64) -> f64 {
        let magnitude = match self {
            _ if key > self.infinity() => f64::NAN,
            Self::Half => f16::from_bits(key.unsigned_abs() as u16).to_f64(),
            Self::Single => f32::from_bits(key.unsigned_abs() as u32).into(),
            Self::Double => f64::from_bits(key.unsigned_abs()),
        };
        if key < 0 { -magnitude } else { magnitude }
    }
}

pub(crate) fn real_of_float(value: f64) -> i256 {
    key(i128::from(Width::Double.key_of(value)) << REAL_GAP)
}

/// Exact up to 64 bits. Larger integers share the last key of their gap, which no column's value has.
pub(crate) fn real_of_integer(value: i128) -> i256 {
    let nearest = value as f64;
    let below = if nearest as i128 > value { nearest.next_down() } else { nearest };
    real_of_float(below) + key((value - below as i128).min((1 << REAL_GAP) - 1))
}

/// A key in another domain, and whether it stands for the same value.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Converted {
    pub key: i256,
    pub exact: bool,
}

pub(crate) fn floor_divide(value: i256, divisor: i256) -> Converted {
    let (quotient, remainder) = match (value.to_i128(), divisor.to_i128()) {
        (Some(value), Some(divisor)) => (key(value / divisor), key(value % divisor)),
        _ => (value / divisor, value % divisor),
    };
    Converted {
        key: if remainder.is_negative() { quotient - i256::ONE } else { quotient },
        exact: remainder == i256::ZERO,
    }
}

/// A primitive array's values as integers of their own width.
pub(crate) fn raw_values<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}

/// An array of `data_type` over `values`, which have that type's width.
pub(crate) fn typed_array(
    data_type: &DataType,
    values: Buffer,
    len: usize,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let builder = arrow::array::ArrayData::builder(data_type.clone()).len(len).add_buffer(values).nulls(nulls);
    Ok(make_array(builder.align_buffers(true).build().map_err(unexpected)?))
}

/// The key of each slot of an array whose type has [`Keys`]. This is the general way, not the quick one.
pub(crate) fn keys_of(array: &dyn Array) -> Vec<i256> {
    fn each<T: ArrowNativeType + Into<i128>>(array: &dyn Array) -> Vec<i256> {
        raw_values::<T>(array).iter().map(|&value| key(value)).collect()
    }
    let data_type = array.data_type();
    let keys = match (data_type.primitive_width(), data_type.is_unsigned_integer()) {
        (None, _) => array.as_boolean().values().iter().map(key).collect(),
        (Some(1), true) => each::<u8>(array),
        (Some(2), true) => each::<u16>(array),
        (Some(4), true) => each::<u32>(array),
        (Some(8), true) => each::<u64>(array),
        (Some(1), _) => each::<i8>(array),
        (Some(2), _) => each::<i16>(array),
        (Some(4), _) => each::<i32>(array),
        (Some(8), _) => each::<i64>(array),
        (Some(16), _) => each::<i128>(array),
        _ => raw_values::<i256>(array).to_vec(),
    };
    match Keys::of(data_type).map(|keys| keys.domain) {
        Some(Domain::Float(width)) => keys.iter().map(|bits| key(width.key_of_bits(bits.as_i128() as i64))).collect(),
        _ => keys,
    }
}

/// The inverse of [`keys_of`], for keys that `data_type` can hold.
pub(crate) fn array_of(keys: &[i256], data_type: &DataType, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let Some(width) = data_type.primitive_width() else {
        return Ok(std::sync::Arc::new(BooleanArray::new(keys.iter().map(|&key| key != i256::ZERO).collect(), nulls)));
    };
    let mut bytes = Vec::with_capacity(keys.len() * width);
    for &value in keys {
        let bits = match data_type {
            DataType::Float16 => key(f16::from_f64(Width::Half.value_of(value.as_i128() as i64)).to_bits()),
            DataType::Float32 => key((Width::Single.value_of(value.as_i128() as i64) as f32).to_bits()),
            DataType::Float64 => key(Width::Double.value_of(value.as_i128() as i64).to_bits()),
            _ => value,
        };
        bytes.extend_from_slice(&bits.to_le_bytes()[..width]);
    }
    typed_array(data_type, bytes.into(), keys.len(), nulls)
}
