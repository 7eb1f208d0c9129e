//! The values of one column that pass.

use std::sync::Arc;

use arrow::array::Array;
use arrow::datatypes::i256;

use super::column::embeds;
use super::members::Members;
use super::pattern::Pattern;
use super::set::RangeSet;
use crate::schema::as_bytes;
use crate::schema::keys::{Domain, Keys, floor_divide, keys_of};

/// A set of values, without NULL.
#[derive(Clone, Debug)]
pub(crate) enum Test {
    /// All values, or none.
    Every(bool),
    Keys(Keys, RangeSet<i256>),
    Bytes(RangeSet<Vec<u8>>),
    /// Strings, by the key of the value that each spells, and by their text if they spell none.
    Spelled {
        domain: Domain,
        by_value: RangeSet<i256>,
        by_text: RangeSet<Vec<u8>>,
    },
    Like {
        pattern: Arc<Pattern>,
        negated: bool,
    },
    /// Too many single values for a set of ranges.
    Among {
        members: Arc<Members>,
        negated: bool,
    },
}

impl Test {
    pub(super) fn like(pattern: Pattern) -> Self {
        pattern.as_range().map_or_else(|| Self::Like { pattern: pattern.into(), negated: false }, Self::Bytes)
    }

    pub(super) fn boolean(truth: bool) -> Self {
        Self::Keys(Keys::of_any_file(Domain::Boolean), RangeSet::from_flips(!truth, [i256::ONE]))
    }

    /// The values of `array`, which has a file's own type and no NULL. `keys` are those of that type.
    pub(super) fn equal_to_any(array: &dyn Array, keys: Option<Keys>) -> Self {
        match keys {
            Some(keys) => {
                let points: Vec<_> = keys_of(array)
                    .into_iter()
                    .map(|value| RangeSet::from_flips(false, [value, value + i256::ONE]))
                    .collect();
                Self::Keys(keys, RangeSet::combine(false, &points))
            }
            None => Self::Bytes(RangeSet::combine(
                false,
                &as_bytes(array).bytes_iter().map(RangeSet::equal_to).collect::<Vec<_>>(),
            )),
        }
    }

    /// The same test on the keys of `file`. `None` if it has no keys to move.
    pub(super) fn on_keys(&self, file: Option<Keys>) -> Option<Self> {
        let file = file?;
        let (domain, set) = match self {
            Self::Keys(keys, set) => (keys.domain, set),
            Self::Among { members, negated } if let Members::Keys(list) = &**members => {
                let members = embeds(&file, list.keys.domain).then(|| Members::Keys(list.on_keys(file)))?.into();
                return Some(Self::Among { members, negated: *negated });
            }
            _ => return None,
        };
        let first_reaching = |&flip: &i256| match (file.domain, domain) {
            (from, to) if from == to => flip,
            (Domain::Decimal { .. }, Domain::Decimal { .. }) | (Domain::Temporal(..), _) => {
                -floor_divide(-flip, file.domain.convert(i256::ONE, domain).key).key
            }
            (from, to) => file.first_where(|value| from.convert(value, to).key >= flip),
        };
        embeds(&file, domain).then(|| Self::Keys(file, set.preimage(&file.min, &file.max, first_reaching)))
    }

    pub(super) fn complement(&self) -> Self {
        match self {
            Self::Every(passes) => Self::Every(!passes),
            Self::Keys(keys, set) => Self::Keys(*keys, set.complement()),
            Self::Bytes(set) => Self::Bytes(set.complement()),
            Self::Spelled { domain, by_value, by_text } => {
                Self::Spelled { domain: *domain, by_value: by_value.complement(), by_text: by_text.complement() }
            }
            Self::Like { pattern, negated } => Self::Like { pattern: pattern.clone(), negated: !negated },
            Self::Among { members, negated } => Self::Among { members: members.clone(), negated: !negated },
        }
    }

    pub(super) fn simplified(self) -> Self {
        let constant = match &self {
            Self::Keys(_, set) => set.as_constant(),
            Self::Spelled { by_value, by_text, .. } => {
                by_value.as_constant().filter(|&passes| by_text.as_constant() == Some(passes))
            }
            Self::Bytes(set) => set.as_constant(),
            _ => None,
        };
        constant.map_or(self, Self::Every)
    }
}
