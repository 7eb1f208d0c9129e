//! The kinds of value that `variant_get` tells apart.

use arrow::datatypes::DataType;

use crate::schema::file::Kind;
use crate::schema::keys::{Clock, Domain, Keys};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Boolean,
    /// An integer or a decimal. Writers may store either for the other.
    Exact,
    Float,
    Date,
    Time,
    Timestamp,
    Text,
    Binary,
    Uuid,
}

impl Sort {
    pub fn of(kind: &Kind) -> Option<Self> {
        Some(match (kind, Keys::of_kind(kind).map(|keys| keys.domain)) {
            (Kind::Uuid, _) => Self::Uuid,
            (Kind::Flat(DataType::Utf8View), _) => Self::Text,
            (Kind::Flat(DataType::BinaryView), _) => Self::Binary,
            (Kind::Flat(DataType::Date32 | DataType::Date64), _) => Self::Date,
            (_, Some(Domain::Boolean)) => Self::Boolean,
            (_, Some(Domain::Decimal { .. })) => Self::Exact,
            (_, Some(Domain::Float(_))) => Self::Float,
            (_, Some(Domain::Temporal(Clock::Instant, _))) => Self::Timestamp,
            (_, Some(Domain::Temporal(Clock::TimeOfDay, _))) => Self::Time,
            _ => return None,
        })
    }

    /// Whether a result of this sort can come from a value of that.
    pub fn takes(self, value: Self) -> bool {
        self == value || (self, value) == (Self::Float, Self::Exact)
    }
}
