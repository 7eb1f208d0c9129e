//! Results in which some rows may have been refused.
//!
//! A value that a cast or an overflow refuses is no error yet. Its row is marked, and the mark goes wherever the result
//! depends on that value. Only a mark that is left at the end fails the scan.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::DataType;
use unionscan_kernels::bits::every;

use crate::error::{Error, Result};
use crate::functions::{in_full, take};

#[derive(Clone)]
pub(crate) struct Refused {
    /// At least one is set.
    pub rows: BooleanBuffer,
    /// Where there is just one row, it is that row's. Among several it may be another's.
    pub error: Error,
}

/// An expression's values. An array of one stands for every row, and a decimal may be short.
#[derive(Clone)]
pub(crate) struct Evaluated {
    pub array: ArrayRef,
    pub refused: Option<Refused>,
}

/// A condition's values.
pub(crate) struct Outcome {
    /// It includes the refused rows.
    pub may_pass: BooleanBuffer,
    pub refused: Option<Refused>,
}

/// A single bit stands for every row.
pub(super) fn for_rows(bits: &BooleanBuffer, rows: usize) -> BooleanBuffer {
    if bits.len() == rows { bits.clone() } else { every(bits.value(0), rows) }
}

impl Refused {
    /// `None` if none of them is in `mask`.
    pub(super) fn within(self, mask: &BooleanBuffer) -> Option<Self> {
        Some(Self { rows: &for_rows(&self.rows, mask.len()) & mask, ..self }).filter(|refused| refused.rows.has_true())
    }

    pub(super) fn union(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        match (first, second) {
            (Some(first), Some(second)) => {
                let rows = first.rows.len().max(second.rows.len());
                Some(Self { rows: &for_rows(&first.rows, rows) | &for_rows(&second.rows, rows), ..first })
            }
            (first, second) => first.or(second),
        }
    }
}

impl Evaluated {
    pub(super) fn certain(array: ArrayRef) -> Self {
        Self { array, refused: None }
    }

    /// In the layout of its type `to`.
    pub(super) fn in_full(self, to: &DataType) -> Result<Self> {
        Ok(Self { array: in_full(self.array, to)?, ..self })
    }

    /// With a slot for each row.
    pub(super) fn for_rows(self, rows: usize) -> Result<Self> {
        let array = if self.array.len() == rows { self.array } else { take(&self.array, &vec![0; rows], None)? };
        let refused = self.refused.map(|refused| Refused { rows: for_rows(&refused.rows, rows), ..refused });
        Ok(Self { array, refused })
    }

    /// The rows that have a value, or would have had one.
    pub(super) fn not_null(&self, rows: usize) -> BooleanBuffer {
        let valid = self.array.logical_nulls().map_or_else(|| every(true, rows), |nulls| for_rows(nulls.inner(), rows));
        self.refused.as_ref().map_or_else(|| valid.clone(), |refused| &valid | &for_rows(&refused.rows, rows))
    }

    /// Of a condition.
    pub(super) fn outcome(self, rows: usize) -> Outcome {
        let passes = for_rows(self.array.as_boolean().values(), rows);
        let refused = self.refused.map(|refused| Refused { rows: for_rows(&refused.rows, rows), ..refused });
        Outcome {
            may_pass: refused.as_ref().map_or_else(|| passes.clone(), |refused| &passes | &refused.rows),
            refused,
        }
    }
}

impl Outcome {
    pub fn certain(passes: BooleanBuffer) -> Self {
        Self { may_pass: passes, refused: None }
    }

    pub fn passes(&self) -> BooleanBuffer {
        self.refused.as_ref().map_or_else(|| self.may_pass.clone(), |refused| &self.may_pass & &!&refused.rows)
    }

    /// AND if `all`, else OR. A row that one side decides is not refused.
    pub fn join(self, other: Self, all: bool) -> Self {
        let join = |a: &BooleanBuffer, b: &BooleanBuffer| if all { a & b } else { a | b };
        let may_pass = join(&self.may_pass, &other.may_pass);
        if self.refused.is_none() && other.refused.is_none() {
            return Self::certain(may_pass);
        }
        let undecided = &may_pass & &!&join(&self.passes(), &other.passes());
        Self {
            may_pass,
            refused: Refused::union(self.refused, other.refused).and_then(|refused| refused.within(&undecided)),
        }
    }

    /// Whether no further part of a junction could change it.
    pub fn decides(&self, all: bool) -> bool {
        if all { !self.may_pass.has_true() } else { self.refused.is_none() && !self.may_pass.has_false() }
    }
}
