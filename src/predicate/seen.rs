//! What decoded values really are, in the terms of summaries.

use arrow::array::Array;
use arrow::datatypes::i256;
use bytes::Bytes;

use super::summary::{Bounds, Point};
use crate::error::Result;
use crate::schema::keys::{Domain, Keys, key, keys_of};
use crate::schema::{Values, as_bytes};

/// The values of a flat column that are not NULL, in the terms that bounds and bloom filters use.
pub(crate) enum Points {
    Keys(Vec<i256>),
    Bytes(arrow::array::BinaryViewArray),
}

impl Points {
    /// `keys` are those of the column's type.
    pub fn of(values: &Values, keys: Option<Keys>) -> Result<Self> {
        if matches!(values, Values::Nested(_)) || values.null_count() == values.len() {
            return Ok(Self::Keys(Vec::new()));
        }
        let array = values.flatten()?;
        if keys.is_none() {
            return Ok(Self::Bytes(as_bytes(&array)));
        }
        let rows = keys_of(&array).into_iter().enumerate();
        Ok(Self::Keys(rows.filter(|(row, _)| array.is_valid(*row)).map(|(_, value)| value).collect()))
    }

    pub fn iter(&self) -> Box<dyn Iterator<Item = Point<'_>> + '_> {
        match self {
            Self::Keys(keys) => Box::new(keys.iter().copied().map(Point::Key)),
            Self::Bytes(array) => Box::new(array.iter().flatten().map(Point::Bytes)),
        }
    }
}

pub(crate) fn nan_of(keys: Option<Keys>) -> Option<i256> {
    if let Domain::Float(width) = keys?.domain { Some(key(width.nan())) } else { None }
}

/// The truth about one column in some rows.
#[derive(Clone, Default)]
pub(crate) struct Seen {
    pub nulls: u64,
    pub nans: u64,
    pub bounds: Option<Bounds>,
}

impl Seen {
    pub fn of(values: &Values, points: &Points, keys: Option<Keys>) -> Self {
        let mut seen = Self { nulls: values.null_count() as u64, ..Self::default() };
        match points {
            Points::Keys(all) => {
                let nan = nan_of(keys);
                let numbers = || all.iter().copied().filter(|&value| Some(value) != nan);
                seen.nans = (all.len() - numbers().count()) as u64;
                seen.bounds = numbers().min().zip(numbers().max()).map(|(min, max)| Bounds::Keys(min, max));
            }
            Points::Bytes(array) => {
                let copied = |end: Option<&[u8]>| end.map(Bytes::copy_from_slice);
                let ends = copied(array.iter().flatten().min()).zip(copied(array.iter().flatten().max()));
                seen.bounds = ends.map(|(min, max)| Bounds::Bytes(min, max));
            }
        }
        seen
    }

    pub fn add(&mut self, other: &Self) {
        self.nulls += other.nulls;
        self.nans += other.nans;
        self.bounds = match (self.bounds.take(), other.bounds.clone()) {
            (Some(Bounds::Keys(min, max)), Some(Bounds::Keys(other_min, other_max))) => {
                Some(Bounds::Keys(min.min(other_min), max.max(other_max)))
            }
            (Some(Bounds::Bytes(min, max)), Some(Bounds::Bytes(other_min, other_max))) => {
                Some(Bounds::Bytes(min.min(other_min), max.max(other_max)))
            }
            (own, other) => own.or(other),
        };
    }
}
