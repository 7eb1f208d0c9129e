//! What is known of one column in some rows: a file, a row group, a page or a row index entry.

use arrow::datatypes::i256;
use bytes::Bytes;

use crate::schema::keys::{Keys, key};

/// `None` is unknown.
#[derive(Clone, Debug)]
pub(crate) struct Summary {
    pub rows: u64,
    /// In the file's own type. They leave NaN out.
    pub bounds: Option<Bounds>,
    /// The bounds may have been cut short, so they can prove only that no row passes.
    pub is_cut: bool,
    pub held: Held,
    pub nulls: Option<u64>,
    pub nans: Option<u64>,
    /// Its writer has earned the right to prove that every row passes. Any other summary can only skip rows.
    pub is_vouched: bool,
    /// What the values take in their file.
    pub stored_bytes: Option<u64>,
}

/// The least value and the greatest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Bounds {
    Keys(i256, i256),
    Bytes(Bytes, Bytes),
}

/// A value that is not NULL, in the terms of bounds, bloom filters and membership filters.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Point<'a> {
    Key(i256),
    Bytes(&'a [u8]),
}

/// Which bounds are values that some row holds. Any other may lie beyond all values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Held {
    pub least: bool,
    pub greatest: bool,
}

impl Held {
    pub const NEITHER: Self = Self::both_if(false);

    pub const fn both_if(are_held: bool) -> Self {
        Self { least: are_held, greatest: are_held }
    }
}

impl Summary {
    pub fn unknown(rows: u64) -> Self {
        let (bounds, nulls, nans, stored_bytes) = Default::default();
        Self { rows, bounds, is_cut: false, held: Held::NEITHER, nulls, nans, is_vouched: false, stored_bytes }
    }

    pub fn of_row_numbers(first_row: u64, rows: u64) -> Self {
        let bounds = Some(Bounds::Keys(key(first_row), key(first_row.saturating_add(rows).saturating_sub(1))));
        Self { bounds, held: Held::both_if(true), nulls: Some(0), is_vouched: true, ..Self::unknown(rows) }
    }

    /// With bounds that do not keep their footer in memory.
    pub fn detached(mut self) -> Self {
        if let Some(Bounds::Bytes(min, max)) = &mut self.bounds {
            (*min, *max) = (Bytes::copy_from_slice(min), Bytes::copy_from_slice(max));
        }
        self
    }

    pub fn is_all_null(&self) -> bool {
        self.nulls == Some(self.rows)
    }
}

impl Bounds {
    /// Whether some values could have them. `keys` are those that the column's type can hold.
    pub fn are_possible(&self, keys: Option<Keys>) -> bool {
        match self {
            Self::Keys(min, max) => min <= max && keys.is_some_and(|keys| keys.contains(*min) && keys.contains(*max)),
            Self::Bytes(min, max) => min <= max,
        }
    }

    pub fn enclose(&self, inner: &Self) -> bool {
        match (self, inner) {
            (Self::Keys(min, max), Self::Keys(inner_min, inner_max)) => min <= inner_min && inner_max <= max,
            (Self::Bytes(min, max), Self::Bytes(inner_min, inner_max)) => min <= inner_min && inner_max <= max,
            _ => false,
        }
    }
}
