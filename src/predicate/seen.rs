//! What decoded values really are, in the terms of summaries.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, i256};
use bytes::Bytes;
use unionscan_kernels::recycle;

use super::summary::{Bounds, Point};
use crate::error::Result;
use crate::schema::keys::{Domain, Keys, Width, key, keys_of, raw_values};
use crate::schema::{Values, as_bytes, is_bytes, small_integers};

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
    /// `keys` are those of the column's type. Of nested values it sees only the NULLs.
    pub fn of(values: &Values, keys: Option<Keys>) -> Result<Self> {
        let nulls = values.null_count();
        if matches!(values, Values::Nested(_)) || nulls == values.len() {
            return Ok(Self { nulls: nulls as u64, ..Self::default() });
        }
        let (array, nan) =
            (if nan_of(keys).is_some() { values.flatten()? } else { without_repeats(values)? }, nan_of(keys));
        let (bounds, nans) = match keys.map(|keys| small_keys(&array, keys)) {
            Some(Some(small)) => small_bounds(&small, array.nulls(), nan.map(|nan| nan.as_i128() as i64)),
            Some(None) => {
                let all = keys_of(&array).into_iter().enumerate().filter(|(row, _)| array.is_valid(*row));
                (ends(all.map(|(_, key)| key)).map(|[min, max]| Bounds::Keys(min, max)), 0)
            }
            None if is_bytes(array.data_type()) => {
                let copied = ends(as_bytes(&array).iter().flatten()).map(|ends| ends.map(Bytes::copy_from_slice));
                (copied.map(|[min, max]| Bounds::Bytes(min, max)), 0)
            }
            None => (None, 0),
        };
        Ok(Self { nulls: nulls as u64, nans, bounds })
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

/// Each value at least once. Of a short dictionary, that is the entries in use.
fn without_repeats(values: &Values) -> Result<ArrayRef> {
    match values {
        Values::Coded { dictionary, codes, nulls } if dictionary.entries.len() <= codes.len() => {
            let mut is_used = vec![false; dictionary.entries.len()];
            match nulls {
                Some(nulls) => nulls.valid_indices().for_each(|row| is_used[codes[row] as usize] = true),
                None => codes.iter().for_each(|&code| is_used[code as usize] = true),
            }
            Values::Plain(dictionary.entries.clone()).keep(&is_used.into())?.flatten()
        }
        _ => values.flatten(),
    }
}

/// The key of each slot, if 64 bits hold them all, as they do for floats.
fn small_keys(array: &dyn Array, keys: Keys) -> Option<ScalarBuffer<i64>> {
    fn of_floats<T: ArrowNativeType + Into<i64>>(array: &dyn Array, width: Width) -> ScalarBuffer<i64> {
        recycle::scalars(recycle::collect(raw_values::<T>(array).iter().map(|&bits| width.key_of_bits(bits.into()))))
    }
    match keys.domain {
        Domain::Float(Width::Half) => Some(of_floats::<i16>(array, Width::Half)),
        Domain::Float(Width::Single) => Some(of_floats::<i32>(array, Width::Single)),
        Domain::Float(Width::Double) => Some(of_floats::<i64>(array, Width::Double)),
        _ => small_integers(array),
    }
}

/// With the number of NaNs, which have the key `nan` and are left out.
fn small_bounds(keys: &[i64], nulls: Option<&NullBuffer>, nan: Option<i64>) -> (Option<Bounds>, u64) {
    let (mut min, mut max, mut nans) = (i64::MAX, i64::MIN, 0);
    let mut see = |keys: &[i64]| {
        for &key in keys {
            let is_nan = Some(key) == nan;
            (min, max, nans) = (min.min(key), max.max(if is_nan { i64::MIN } else { key }), nans + u64::from(is_nan));
        }
    };
    match nulls {
        Some(nulls) => nulls.valid_slices().for_each(|(start, end)| see(&keys[start..end])),
        None => see(keys),
    }
    ((min <= max).then(|| Bounds::Keys(key(min), key(max))), nans)
}

fn ends<T: Ord + Copy>(mut values: impl Iterator<Item = T>) -> Option<[T; 2]> {
    let first = values.next()?;
    Some(values.fold([first; 2], |[min, max], value| if value < min { [value, max] } else { [min, max.max(value)] }))
}
