//! A long list of values for `IN`, bound to a column's type, in about the memory that the list itself takes.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow::datatypes::i256;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::summary::{Bounds, Point};
use crate::error::Result;
use crate::filter::value::Packed;
use crate::runtime::check_cancelled;
use crate::schema::keys::{Domain, Keys, REAL_GAP, Width, floor_divide, key};

#[derive(Debug)]
pub(crate) enum Members {
    Keys(KeyList),
    Bytes(ByteList),
}

/// Both parts are sorted and distinct.
#[derive(Clone, Debug)]
pub(crate) struct KeyList {
    pub keys: Keys,
    pub narrow: Arc<Vec<i64>>,
    /// Those that 64 bits do not hold.
    wide: Vec<i256>,
}

#[derive(Debug)]
pub(crate) struct ByteList {
    packed: Arc<Packed>,
    /// Of where each distinct value starts.
    table: HashTable<u32>,
    hasher: RandomState,
    /// What all values start with.
    common: Vec<u8>,
    /// The eight bytes after that of each value, sorted. They tell what bounds cannot hold any.
    heads: Vec<u64>,
}

fn narrow_of(value: i256) -> Option<i64> {
    value.to_i128()?.try_into().ok()
}

fn has_within<T: Ord>(sorted: &[T], least: &T, greatest: &T) -> bool {
    sorted.get(sorted.partition_point(|value| value < least)).is_some_and(|value| value <= greatest)
}

impl KeyList {
    pub fn of_sorted(keys: Keys, narrow: Arc<Vec<i64>>) -> Self {
        Self { keys, narrow, wide: Vec::new() }
    }

    pub fn new(keys: Keys, values: impl Iterator<Item = i256>) -> Self {
        let (mut narrow, mut wide) = (Vec::new(), Vec::new());
        values.for_each(|value| narrow_of(value).map_or_else(|| wide.push(value), |value| narrow.push(value)));
        narrow.sort_unstable();
        narrow.dedup();
        wide.sort_unstable();
        wide.dedup();
        Self { keys, narrow: Arc::new(narrow), wide }
    }

    pub fn values(&self) -> impl Iterator<Item = i256> {
        self.narrow.iter().map(|&value| key(value)).chain(self.wide.iter().copied())
    }

    pub fn contains(&self, value: i256) -> bool {
        narrow_of(value)
            .map_or_else(|| self.wide.binary_search(&value).is_ok(), |value| self.narrow.binary_search(&value).is_ok())
    }

    fn has_nan(&self) -> bool {
        matches!(self.keys.domain, Domain::Float(width) if self.contains(key(width.nan())))
    }

    /// Those that `file` has keys for, as those keys. Each of its values must have a key here.
    pub fn on_keys(&self, file: Keys) -> Self {
        let domain = self.keys.domain;
        if file.domain == domain {
            return Self { keys: file, ..self.clone() };
        }
        let near = |value: i256| {
            let below = Width::Double.value_of((value.as_i128() >> REAL_GAP) as i64);
            match (file.domain, domain) {
                (Domain::Float(width), _) if domain == Domain::Real => key(width.key_of(below)),
                (_, Domain::Real) => key(below as i128) + key(value.as_i128() & ((1 << REAL_GAP) - 1)),
                (_, Domain::Float(_)) => domain.convert(value, file.domain).key,
                _ => floor_divide(value, file.domain.convert(i256::ONE, domain).key).key,
            }
        };
        let moved = |value| {
            Some(near(value)).filter(|&own| file.contains(own) && file.domain.convert(own, domain).key == value)
        };
        Self::new(file, self.values().filter_map(moved))
    }
}

impl ByteList {
    /// `None` if they take 4 GiB or more.
    pub fn new(packed: Arc<Packed>) -> Result<Option<Self>> {
        let Ok(offsets) = packed.offsets().try_fold(0, |count, offset| u32::try_from(offset).map(|_| count + 1)) else {
            return Ok(None);
        };
        let (hasher, mut table) = (RandomState::default(), HashTable::with_capacity(offsets));
        let mut common = packed.spelling(0);
        for (count, offset) in packed.offsets().enumerate() {
            if count % 65_536 == 0 {
                check_cancelled()?;
            }
            let (value, at) = (packed.spelling(offset), |&other: &u32| packed.spelling(other as usize));
            table
                .entry(hasher.hash_one(value), |other| at(other) == value, |other| hasher.hash_one(at(other)))
                .or_insert(offset as u32);
            common = &common[..common.iter().zip(value).take_while(|(a, b)| a == b).count()];
        }
        let mut heads: Vec<_> = packed.offsets().map(|offset| head(&packed.spelling(offset)[common.len()..])).collect();
        heads.sort_unstable();
        heads.dedup();
        let common = common.to_vec();
        Ok(Some(Self { packed, table, hasher, common, heads }))
    }

    #[inline]
    pub fn contains(&self, value: &[u8]) -> bool {
        self.table.find(self.hasher.hash_one(value), |&offset| self.packed.spelling(offset as usize) == value).is_some()
    }

    pub fn values(&self) -> impl Iterator<Item = &[u8]> {
        self.packed.offsets().map(|offset| self.packed.spelling(offset))
    }

    fn may_have_within(&self, least: &[u8], greatest: &[u8]) -> bool {
        let common = &self.common[..];
        let is_outside = greatest < common || least > common && !least.starts_with(common);
        let head_or = |end: &[u8], beyond| end.strip_prefix(common).map_or(beyond, head);
        !is_outside && has_within(&self.heads, &head_or(least, 0), &head_or(greatest, u64::MAX))
    }
}

/// It keeps order.
fn head(bytes: &[u8]) -> u64 {
    let mut head = [0; 8];
    head.iter_mut().zip(bytes).for_each(|(own, &byte)| *own = byte);
    u64::from_be_bytes(head)
}

impl Members {
    /// `None` if there are more, or if NaN is one.
    pub fn points_up_to(&self, most: usize) -> Option<Vec<Point<'_>>> {
        match self {
            Self::Keys(list) if list.narrow.len() + list.wide.len() <= most && !list.has_nan() => {
                Some(list.values().map(Point::Key).collect())
            }
            Self::Bytes(list) if list.table.len() <= most => {
                Some(list.table.iter().map(|&offset| Point::Bytes(list.packed.spelling(offset as usize))).collect())
            }
            _ => None,
        }
    }

    /// False if no value within `bounds` is one of them, nor NaN where the rows `may_have_nan`.
    pub fn may_meet(&self, bounds: &Bounds, may_have_nan: bool) -> bool {
        match (self, bounds) {
            (Self::Keys(list), &Bounds::Keys(min, max)) if bounds.are_possible(Some(list.keys)) => {
                let [least, greatest] = [min, max].map(|end| end.clamp(key(i64::MIN), key(i64::MAX)).as_i128() as i64);
                list.has_nan() && may_have_nan
                    || has_within(&list.narrow, &least, &greatest)
                    || has_within(&list.wide, &min, &max)
            }
            (Self::Bytes(list), Bounds::Bytes(min, max)) => list.may_have_within(min, max),
            _ => true,
        }
    }
}
