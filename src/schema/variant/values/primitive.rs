//! A value that is neither an object nor an array.

use std::sync::LazyLock;

use arrow::error::ArrowError;
use parquet_variant::{EMPTY_VARIANT_METADATA, Variant, VariantList};

use crate::schema::keys::{Clock, Domain, NANOS_PER_DAY};
use crate::schema::variant::sort::Sort;

pub enum Primitive<'a> {
    /// The library has fewer years than the format, and so not those that DuckDB writes for infinity.
    Time(TimeType, i64),
    Other(Variant<'static, 'a>),
}

/// With their numbers in the format.
#[derive(Clone, Copy)]
pub enum TimeType {
    Date = 11,
    ZonedMicros = 12,
    Micros = 13,
    TimeOfDay = 17,
    ZonedNanos = 18,
    Nanos = 19,
}

impl TimeType {
    const ALL: [Self; 6] =
        [Self::Date, Self::ZonedMicros, Self::Micros, Self::TimeOfDay, Self::ZonedNanos, Self::Nanos];

    fn header(self) -> u8 {
        (self as u8) << 2
    }
}

impl<'a> Primitive<'a> {
    /// The one that `bytes` start with.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ArrowError> {
        let time = bytes.split_first().and_then(|(&header, rest)| {
            let own = TimeType::ALL.into_iter().find(|own| own.header() == header)?;
            let count = match own {
                TimeType::Date => i32::from_le_bytes(*rest.first_chunk()?).into(),
                _ => i64::from_le_bytes(*rest.first_chunk()?),
            };
            Some(Self::Time(own, count))
        });
        time.map_or_else(|| Variant::try_new_with_metadata(EMPTY_VARIANT_METADATA, bytes).map(Self::Other), Ok)
    }

    /// Shows `add` what a builder must copy as bytes.
    pub fn build(self, add: impl FnOnce(Variant<'_, '_>)) {
        // A builder takes no bytes as they are, but for those of an array or an object.
        static CARRIER: LazyLock<VariantList> = LazyLock::new(|| VariantList::new(EMPTY_VARIANT_METADATA, &[3, 0, 0]));
        match self {
            Self::Other(value) => add(value),
            Self::Time(own, count) => {
                let (mut bytes, mut carrier) = ([own.header(); 9], CARRIER.clone());
                bytes[1..].copy_from_slice(&count.to_le_bytes());
                carrier.value = &bytes[..if matches!(own, TimeType::Date) { 5 } else { 9 }];
                add(Variant::List(carrier));
            }
        }
    }

    /// Its [key](crate::schema::keys), if it has one and is no float.
    pub fn key(&self) -> Option<(Sort, i128, Domain)> {
        let exact = |digits: i128, scale: u8| (Sort::Exact, digits, Domain::Decimal { scale: scale as i8 });
        Some(match *self {
            Self::Time(own, count) => {
                let (sort, clock, unit) = match own {
                    TimeType::Date => (Sort::Date, Clock::Instant, NANOS_PER_DAY),
                    TimeType::TimeOfDay => (Sort::Time, Clock::TimeOfDay, 1000),
                    TimeType::Micros | TimeType::ZonedMicros => (Sort::Timestamp, Clock::Instant, 1000),
                    TimeType::Nanos | TimeType::ZonedNanos => (Sort::Timestamp, Clock::Instant, 1),
                };
                (sort, count.into(), Domain::Temporal(clock, unit))
            }
            Self::Other(Variant::BooleanTrue) => (Sort::Boolean, 1, Domain::Boolean),
            Self::Other(Variant::BooleanFalse) => (Sort::Boolean, 0, Domain::Boolean),
            Self::Other(Variant::Int8(own)) => exact(own.into(), 0),
            Self::Other(Variant::Int16(own)) => exact(own.into(), 0),
            Self::Other(Variant::Int32(own)) => exact(own.into(), 0),
            Self::Other(Variant::Int64(own)) => exact(own.into(), 0),
            Self::Other(Variant::Decimal4(own)) => exact(own.integer().into(), own.scale()),
            Self::Other(Variant::Decimal8(own)) => exact(own.integer().into(), own.scale()),
            Self::Other(Variant::Decimal16(own)) => exact(own.integer(), own.scale()),
            Self::Other(_) => return None,
        })
    }

    pub fn float(&self) -> Option<f64> {
        match *self {
            Self::Other(Variant::Float(own)) => Some(own.into()),
            Self::Other(Variant::Double(own)) => Some(own),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&'a str> {
        match *self {
            Self::Other(Variant::String(text)) => Some(text),
            Self::Other(Variant::ShortString(text)) => Some(text.as_str()),
            _ => None,
        }
    }

    pub fn binary(&self) -> Option<&'a [u8]> {
        if let Self::Other(Variant::Binary(bytes)) = *self { Some(bytes) } else { None }
    }

    pub fn uuid(&self) -> Option<[u8; 16]> {
        if let Self::Other(Variant::Uuid(uuid)) = self { Some(uuid.into_bytes()) } else { None }
    }
}
