//! A leaf column's type: from physical values to the file's own logical ones, and back for bloom filters.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryViewArray, FixedSizeBinaryArray, NullArray};
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, i256};
use bytes::Bytes;
use unionscan_kernels::recycle;
use unionscan_kernels::unpack::load;

use super::hints::Conventions;
use super::physical::Physical;
use super::schema::LeafColumn;
use crate::error::{Result, unexpected};
use crate::format::calendar::{
    FIRST_GREGORIAN_DAY, FIRST_JAVA_ZONE_SECOND, Zone, rebase_bounds, rebase_day, rebase_nanos,
};
use crate::format::values::{self, array, out_of_range};
use crate::format::writers::Stored;
use crate::predicate::{Bounds, Point};
use crate::schema::Kind;
use crate::schema::calendar::days_from_civil;
use crate::schema::keys::{Domain, Keys, NANOS_PER_DAY, NANOS_PER_SECOND, Width, array_of, key, nanos_in, typed_array};

#[derive(Clone, Debug)]
pub(crate) struct LeafType {
    pub physical: Physical,
    /// The null type for INT96.
    logical: DataType,
    keys: Option<Keys>,
    /// Its days are those of the Julian calendar before 1582.
    pub hybrid: bool,
    spark: bool,
    spark_zone: Option<Box<str>>,
    hive_zone: Option<Box<str>>,
    hive_legacy_zones: bool,
    has_null_marker: bool,
    /// The code -1 stands for NULL, as pandas has it for a missing category.
    pub has_null_code: bool,
}

/// NumPy's "not a time".
const NAT: i64 = i64::MIN;

/// Any length of big-endian two's complement. `None` if it needs more than 256 bits.
fn big_endian(bytes: &[u8]) -> Option<i256> {
    let sign = if *bytes.first()? >= 0x80 { 0xff } else { 0 };
    let (padding, digits) = bytes.split_at(bytes.len().saturating_sub(32));
    let mut wide = [sign; 32];
    wide[32 - digits.len()..].copy_from_slice(digits);
    (padding.iter().all(|&byte| byte == sign) && (wide[0] ^ sign) < 0x80).then(|| i256::from_be_bytes(wide))
}

/// The days since 1970, and the nanoseconds after them.
fn int96_parts(bytes: &[u8; 12]) -> (i64, i64) {
    const JULIAN_DAY_OF_1970: i64 = 2_440_588;
    let day = i32::from_le_bytes(load(bytes, 8));
    (i64::from(day) - JULIAN_DAY_OF_1970, i64::from_le_bytes(load(bytes, 0)))
}

/// Spark's own arithmetic wraps for far dates, so only wrapping the same way gets its value back.
pub(crate) fn int96_nanos(bytes: &[u8; 12], spark: bool) -> i128 {
    const MICROS_PER_DAY: i64 = 86_400_000_000;
    let (days, nanos) = int96_parts(bytes);
    if spark {
        return i128::from(days.wrapping_mul(MICROS_PER_DAY).wrapping_add(nanos / 1000)) * 1000
            + i128::from(nanos % 1000);
    }
    i128::from(days) * i128::from(MICROS_PER_DAY) * 1000 + i128::from(nanos)
}

/// `None` unless all are times of days from 1901 to 2261, which need no rebasing and which 64 bits hold.
fn recent_int96_nanos(bytes: &[u8]) -> Option<Vec<i64>> {
    const DAYS: std::ops::Range<i64> = days_from_civil(1901, 1, 1)..days_from_civil(2262, 1, 1);
    let mut are_recent = true;
    let nanos = recycle::collect(bytes.as_chunks().0.iter().map(int96_parts).map(|(days, nanos)| {
        are_recent &= DAYS.contains(&days) & (0..NANOS_PER_DAY).contains(&nanos);
        days.wrapping_mul(NANOS_PER_DAY).wrapping_add(nanos)
    }));
    are_recent.then_some(nanos)
}

fn native<T: ArrowNativeType>(bytes: Buffer) -> ScalarBuffer<T> {
    if bytes.as_ptr().cast::<T>().is_aligned() { bytes.into() } else { Buffer::from_slice_ref(bytes.as_slice()).into() }
}

impl LeafType {
    pub fn new(column: &LeafColumn, kind: &Kind, conventions: &Conventions) -> Self {
        let (logical, hybrid) = match kind {
            Kind::Wide { .. } => (DataType::Null, conventions.hybrid_int96),
            _ => match kind.flat_type().unwrap_or(DataType::Null) {
                DataType::Date32 => (DataType::Date32, conventions.hybrid_dates),
                // Spark's zoneless timestamps came after the hybrid calendar.
                zoned @ DataType::Timestamp(_, Some(_)) => (zoned, conventions.hybrid_timestamps),
                other => (other, false),
            },
        };
        let physical = column.physical;
        let is_numpy_time = physical == Physical::Int96 || physical == Physical::Int64 && logical.is_temporal();
        Self {
            physical,
            keys: Keys::of_kind(kind),
            hybrid,
            spark: conventions.spark,
            spark_zone: conventions.spark_zone.clone().filter(|_| hybrid),
            hive_zone: conventions.hive_zone.clone().filter(|_| physical == Physical::Int96),
            hive_legacy_zones: conventions.hive_legacy_zones,
            // In a column that can hold NULL, NaT is stored as one.
            has_null_marker: conventions.is_from_pandas && is_numpy_time && column.max.definition == 0,
            has_null_code: conventions.is_from_pandas && column.max.definition == 0,
            logical,
        }
    }

    /// Whether one of its values stands for NULL, which its statistics do not count.
    pub fn has_null_marker(&self) -> bool {
        self.has_null_marker
    }

    /// From whole values of the physical width.
    pub fn fixed_values(&self, bytes: Buffer) -> Result<ArrayRef> {
        let logical = &self.logical;
        let len = bytes.len() / self.physical.width().unwrap_or(1);
        match (self.physical, logical) {
            (Physical::Int96, _) => self.int96_values(&bytes),
            (_, DataType::Null) => Ok(Arc::new(NullArray::new(len))),
            (Physical::Int32, DataType::Date32) => values::dates(native(bytes), self.hybrid),
            (Physical::Int32, _) if logical.is_decimal() => {
                values::small_decimals(native::<i32>(bytes).iter().map(|&value| i64::from(value)).collect(), logical)
            }
            (Physical::Int32, _) => values::narrowed(native(bytes), logical),
            (Physical::Int64, _) if logical.is_decimal() => values::small_decimals(native(bytes), logical),
            (Physical::Int64, _) if self.has_null_marker => {
                let counts = native::<i64>(bytes);
                let valid = counts.iter().map(|&count| count != NAT).collect();
                typed_array(logical, counts.into_inner(), len, Some(valid))
            }
            (Physical::Int64, DataType::Timestamp(unit, _)) if self.hybrid => {
                let unit = i128::from(nanos_in(*unit));
                let nanos =
                    self.rebased(native::<i64>(bytes).iter().map(|&value| i128::from(value) * unit).collect())?;
                array(
                    logical,
                    nanos
                        .iter()
                        .map(|nanos| i64::try_from(nanos / unit).map_err(|_| out_of_range(logical)))
                        .collect::<Result<Vec<_>>>()?,
                )
            }
            (Physical::Fixed(width @ ..=8), _) if logical.is_decimal() => {
                values::small_decimals(recycle::scalars(short_big_endian(&bytes, width)), logical)
            }
            (Physical::Fixed(16), _) if logical.is_decimal() => {
                let decimals = bytes.as_chunks().0.iter().map(|&bytes| i128::from_be_bytes(bytes));
                values::large_decimals(decimals, logical)
            }
            (Physical::Fixed(width @ ..16), _) if logical.is_decimal() => {
                let value = |index| i128::from_be_bytes(load(&bytes, index * width)) >> (128 - 8 * width);
                values::large_decimals((0..len).map(value), logical)
            }
            (Physical::Fixed(width), _) if logical.is_decimal() => self.decimals(bytes.chunks_exact(width)),
            (_, DataType::FixedSizeBinary(width)) => {
                Ok(Arc::new(FixedSizeBinaryArray::try_new(*width, bytes, None).map_err(unexpected)?))
            }
            _ => typed_array(logical, bytes, len, None),
        }
    }

    fn int96_values(&self, bytes: &[u8]) -> Result<ArrayRef> {
        if !self.has_null_marker
            && self.hive_zone.is_none()
            && let Some(nanos) = recent_int96_nanos(bytes)
        {
            return array(&values::NANOS, recycle::scalars(nanos));
        }
        let stored: Vec<i128> = bytes.as_chunks().0.iter().map(|bytes| int96_nanos(bytes, self.spark)).collect();
        let valid: Option<NullBuffer> =
            self.has_null_marker.then(|| stored.iter().map(|&nanos| nanos != NAT.into()).collect());
        let mut nanos = self.rebased(stored)?;
        if let Some(mut zone) = Zone::named(self.hive_zone.as_deref().unwrap_or(""), self.hive_legacy_zones)? {
            nanos.iter_mut().for_each(|instant| *instant = zone.wall_clock(*instant));
        }
        values::wide_timestamps(nanos, valid)
    }

    pub fn variable_values(&self, views: BinaryViewArray) -> Result<ArrayRef> {
        match &self.logical {
            DataType::Null => Ok(Arc::new(NullArray::new(views.len()))),
            logical if logical.is_decimal() => self.decimals(views.bytes_iter()),
            _ => Ok(Arc::new(views)),
        }
    }

    fn decimals<'a>(&self, values: impl Iterator<Item = &'a [u8]>) -> Result<ArrayRef> {
        let fits = |value: &i256| self.keys.is_some_and(|keys| keys.contains(*value));
        let keys = values
            .map(|bytes| big_endian(bytes).filter(fits).ok_or_else(|| out_of_range(&self.logical)))
            .collect::<Result<Vec<_>>>()?;
        match self.logical {
            DataType::Decimal128(..) => array(&self.logical, keys.iter().map(|key| key.as_i128()).collect::<Vec<_>>()),
            _ => array_of(&keys, &self.logical, None),
        }
    }

    fn rebased(&self, mut nanos: Vec<i128>) -> Result<Vec<i128>> {
        let modern = i128::from(FIRST_JAVA_ZONE_SECOND) * i128::from(NANOS_PER_SECOND);
        if self.hybrid && nanos.iter().any(|&nanos| nanos < modern) {
            let mut zone = Zone::named(self.spark_zone.as_deref().unwrap_or(""), true)?;
            for value in nanos.iter_mut().filter(|nanos| **nanos < modern) {
                *value = zone.as_mut().map_or_else(|| rebase_nanos(*value), |zone| zone.rebase_instant(*value));
            }
        }
        Ok(nanos)
    }

    pub fn stored(&self) -> Stored {
        match (self.physical, &self.logical) {
            (Physical::Boolean, _) => Stored::Boolean,
            (Physical::Float, _) => Stored::Float32,
            (Physical::Double, _) => Stored::Float64,
            (_, DataType::Float16) => Stored::Float16,
            (Physical::Bytes, logical) if logical.is_decimal() => Stored::VariableDecimal,
            (Physical::Bytes, _) => Stored::Text,
            (Physical::Fixed(_), logical) if logical.is_decimal() => Stored::LongDecimal,
            (Physical::Fixed(_), _) => Stored::Fixed,
            (Physical::Int96, _) | (_, DataType::Timestamp(..)) => Stored::Timestamp,
            (_, DataType::Date32 | DataType::Date64) => Stored::Date,
            (_, DataType::Int8) => Stored::Int8,
            (_, logical) if logical.is_temporal() => Stored::Time,
            (_, logical) if logical.is_decimal() => Stored::ShortDecimal,
            (_, logical) if logical.is_unsigned_integer() => Stored::Unsigned,
            _ => Stored::Signed,
        }
    }

    /// Whether the signed comparison of old writers is this type's own order.
    pub fn sorts_signed(&self) -> bool {
        matches!(
            self.physical,
            Physical::Boolean | Physical::Int32 | Physical::Int64 | Physical::Float | Physical::Double
        ) && !self.logical.is_unsigned_integer()
    }

    fn key_of(&self, bytes: &[u8]) -> Option<i256> {
        let domain = self.keys?.domain;
        let bits: i64 = match (self.physical, domain) {
            (Physical::Boolean, _) => u8::from_le_bytes(bytes.try_into().ok()?).into(),
            (Physical::Int32, _) if self.logical.is_unsigned_integer() => {
                u32::from_le_bytes(bytes.try_into().ok()?).into()
            }
            (Physical::Int64, _) if self.logical.is_unsigned_integer() => {
                return Some(key(u64::from_le_bytes(bytes.try_into().ok()?)));
            }
            (Physical::Int32 | Physical::Float, _) => i32::from_le_bytes(bytes.try_into().ok()?).into(),
            (Physical::Int64 | Physical::Double, _) => i64::from_le_bytes(bytes.try_into().ok()?),
            (Physical::Fixed(2), Domain::Float(_)) => i16::from_le_bytes(bytes.try_into().ok()?).into(),
            (Physical::Fixed(width), _) if width == bytes.len() => return big_endian(bytes),
            (Physical::Bytes, _) => return big_endian(bytes),
            // INT96 bounds are unordered, and a decimal that was cut short is another number.
            _ => return None,
        };
        match domain {
            Domain::Float(width) => Some(width.key_of_bits(bits)).filter(|&value| value != width.nan()).map(key),
            _ => Some(key(bits)),
        }
    }

    /// From statistics in this type's own order, which are parts of `metadata`.
    pub fn bounds(&self, metadata: &Bytes, min: &[u8], max: &[u8]) -> Option<Bounds> {
        if self.keys.is_none() {
            return Some(Bounds::Bytes(metadata.slice_ref(min), metadata.slice_ref(max)));
        }
        let (min, max) = (self.key_of(min)?, self.key_of(max)?);
        Some(match self.logical {
            DataType::Date32 if self.hybrid => {
                Bounds::Keys(key(rebase_day(min.as_i128() as i64)), key(rebase_day(max.as_i128() as i64)))
            }
            DataType::Timestamp(unit, _) if self.hybrid => {
                let unit = i128::from(nanos_in(unit));
                let (min, max) = rebase_bounds(min.as_i128() * unit, max.as_i128() * unit);
                Bounds::Keys(key(min / unit), key(max / unit))
            }
            _ => Bounds::Keys(min, max),
        })
    }

    /// Each way in which the file may store `point`, plainly encoded. `None` if they cannot be listed.
    pub fn encodings_of(&self, point: &Point<'_>) -> Option<Vec<Vec<u8>>> {
        let value = match *point {
            Point::Bytes(bytes) => return Some(vec![bytes.to_vec()]),
            Point::Key(value) => value,
        };
        let width = self.physical.width().filter(|_| self.physical != Physical::Int96)?;
        let little_endian = |bits: i256| bits.to_le_bytes()[..width].to_vec();
        match (self.keys?.domain, self.physical) {
            (Domain::Float(float), _) => {
                let sign = key(1u64
                    << [(Width::Half, 15), (Width::Single, 31), (Width::Double, 63)]
                        .iter()
                        .find(|(known, _)| *known == float)?
                        .1);
                let signs: &[i256] = if value == i256::ZERO {
                    &[i256::ZERO, sign]
                } else if value.is_negative() {
                    &[sign]
                } else {
                    &[i256::ZERO]
                };
                Some(signs.iter().map(|&sign| little_endian(value.wrapping_abs() | sign)).collect())
            }
            (Domain::Temporal(..), Physical::Int32) if self.hybrid && value < key(FIRST_GREGORIAN_DAY) => None,
            (Domain::Temporal(..), Physical::Int64) if self.hybrid && value.is_negative() => None,
            (_, Physical::Fixed(..=32)) => Some(vec![value.to_be_bytes()[32 - width..].to_vec()]),
            (_, Physical::Fixed(_)) => None,
            _ => Some(vec![little_endian(value)]),
        }
    }
}

fn short_big_endian(bytes: &[u8], width: usize) -> Vec<i64> {
    fn of_width<const WIDTH: usize>(bytes: &[u8]) -> Vec<i64> {
        // Each is the top of a word, as far as whole words reach.
        let value = |word: [u8; 8]| i64::from_be_bytes(word) >> (64 - 8 * WIDTH);
        let mut values: Vec<i64> = recycle::with_capacity(bytes.len() / WIDTH);
        let whole_words = bytes.len().checked_sub(8).map_or(0, |last| last / WIDTH + 1);
        values.extend((0..whole_words).map(|index| value(*bytes[index * WIDTH..].first_chunk().expect("a word"))));
        values.extend((values.len()..bytes.len() / WIDTH).map(|index| value(load(bytes, index * WIDTH))));
        values
    }
    let by_width = [
        of_width::<1>,
        of_width::<2>,
        of_width::<3>,
        of_width::<4>,
        of_width::<5>,
        of_width::<6>,
        of_width::<7>,
        of_width::<8>,
    ];
    by_width[width - 1](bytes)
}
