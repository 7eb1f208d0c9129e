//! One column against another, by exact value.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, i256};
use unionscan_kernels::bits::every;

use super::column::{BoundColumn, needed_cast};
use super::matcher::with_nulls;
use super::pairs;
use super::summary::{Bounds, Summary};
use super::verdict::Verdict;
use crate::error::{Error, ErrorKind, Result};
use crate::filter::expr::Op;
use crate::schema::keys::{Domain, Keys, Width, beyond, key, keys_of, real_of_float};
use crate::schema::text::{quoted, spelled_key};
use crate::schema::{FlatConversion, Kind, Shape, Values, as_bytes, is_bytes, nearest_floats};

pub(super) fn holds(op: Op, order: Ordering) -> bool {
    match op {
        Op::Eq => order.is_eq(),
        Op::NotEq => order.is_ne(),
        Op::Lt => order.is_lt(),
        Op::LtEq => order.is_le(),
        Op::Gt => order.is_gt(),
        Op::GtEq => order.is_ge(),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Comparison {
    pub(super) op: Op,
    /// Whether a row passes where either side is NULL.
    pub(super) null_passes: bool,
    sides: [Side; 2],
    /// Where both sides meet. `None` compares bytes.
    common: Option<Domain>,
}

#[derive(Clone, Debug)]
struct Side {
    column: Arc<BoundColumn>,
    cast: Option<FlatConversion>,
    /// What the values count, after any cast.
    domain: Option<Domain>,
    /// What the file's type can hold, once adapted.
    held: Option<Keys>,
    /// A decimal first rounds to the float type that it is compared with.
    rounds_to: Option<Width>,
}

impl Comparison {
    /// `None` if the types cannot be compared.
    pub(super) fn new(left: &Arc<BoundColumn>, op: Op, right: &Arc<BoundColumn>) -> Option<Self> {
        let (Shape::Flat(a), Shape::Flat(b)) = (&left.column.shape, &right.column.shape) else { return None };
        let domain = |data_type| Keys::of(data_type).map(|keys| keys.domain);
        // A partition's strings stand for their values beside a column of another type.
        let meant =
            |bound: &BoundColumn, own, other| bound.column.compares_as.filter(|_| !is_bytes(other)).or(domain(own));
        let common = match (meant(left, a, b), meant(right, b, a)) {
            (None, None) if is_bytes(a) && is_bytes(b) => None,
            (Some(Domain::Boolean), Some(Domain::Boolean)) => Some(Domain::Boolean),
            (Some(Domain::Decimal { scale: a }), Some(Domain::Decimal { scale: b })) => {
                Some(Domain::Decimal { scale: a.max(b) })
            }
            (Some(Domain::Decimal { .. } | Domain::Float(_)), Some(Domain::Decimal { .. } | Domain::Float(_))) => {
                Some(Domain::Real)
            }
            (Some(Domain::Temporal(a, _)), Some(Domain::Temporal(b, _))) if a == b => Some(Domain::Temporal(a, 1)),
            _ => return None,
        };
        let side = |column: &Arc<BoundColumn>, own: &DataType, other| {
            let has_fraction = matches!(column.column.compares_as, Some(Domain::Decimal { scale: 1.. }));
            let rounds_to = match domain(other) {
                Some(Domain::Float(width)) if own.is_decimal() || has_fraction => Some(width),
                _ => None,
            };
            Side {
                column: column.clone(),
                cast: None,
                domain: Keys::of(own).map(|keys| keys.domain),
                held: None,
                rounds_to,
            }
        };
        Some(Self { op, null_passes: false, sides: [side(left, a, b), side(right, b, a)], common })
    }

    pub(super) fn complement(&self) -> Self {
        Self { op: self.op.negated(), null_passes: !self.null_passes, ..self.clone() }
    }

    pub fn columns(&self) -> [&Arc<BoundColumn>; 2] {
        [&self.sides[0].column, &self.sides[1].column]
    }

    /// `kinds` are the file's types, `None` where it has only NULLs. Then there is nothing to compare.
    pub(super) fn adapt(&self, kinds: [Option<Kind>; 2]) -> Option<Self> {
        let mut adapted = self.clone();
        let meets_text = self.sides.iter().any(|side| side.column.column.shape == Shape::Flat(DataType::Utf8View));
        for (side, kind) in adapted.sides.iter_mut().zip(kinds) {
            let kind = kind?;
            side.cast = needed_cast(&side.column, &kind);
            if kind == Kind::Uuid && meets_text && !side.column.column.cast {
                side.cast = FlatConversion::new(&side.column.name(), &kind, &DataType::Utf8View, true);
            }
            if side.cast.is_none() {
                side.held = Keys::of_kind(&kind);
                side.domain = side.held.map(|keys| keys.domain);
            }
        }
        Some(adapted)
    }

    pub fn test(&self, left: &Values, right: &Values) -> Result<BooleanBuffer> {
        let array = |side: &Side, values: &Values| {
            side.cast.as_ref().map_or_else(|| values.flatten(), |cast| cast.apply(values))
        };
        let (a, b) = (array(&self.sides[0], left)?, array(&self.sides[1], right)?);
        if a.data_type().is_null() || b.data_type().is_null() {
            return Ok(every(self.null_passes, a.len()));
        }
        let passes = match self.common {
            None => pairs::bytes(self.op, &as_bytes(&a), &as_bytes(&b)),
            Some(common) => match self.test_natively(&a, &b, common) {
                Some(passes) => passes,
                None => pairs::integers(self.op, &self.sides[0].keys(&a, common)?, &self.sides[1].keys(&b, common)?),
            },
        };
        Ok(with_nulls(passes, NullBuffer::union(a.nulls(), b.nulls()).as_ref(), self.null_passes))
    }

    /// `None` leaves the values to their keys, which hold any.
    fn test_natively(&self, a: &dyn Array, b: &dyn Array, common: Domain) -> Option<BooleanBuffer> {
        let [left, right] = &self.sides;
        let domains = [left.domain?, right.domain?];
        match common {
            Domain::Boolean => Some(pairs::booleans(self.op, a, b)),
            Domain::Real => Some(pairs::doubles(self.op, &left.doubles(a)?, &right.doubles(b)?)),
            _ => {
                let [first, second] = domains.map(|domain| domain.convert(key(1), common).key.to_i128());
                pairs::counts(self.op, [a, b], [first?, second?])
            }
        }
    }

    /// The verdict on rows of which each side has a summary.
    pub(super) fn judge(&self, summaries: [&Summary; 2]) -> Verdict {
        // A side's summary speaks of its values before the cast.
        if self.sides.iter().any(|side| side.cast.is_some()) {
            return Verdict::Maybe;
        }
        let (of_nulls, of_values) = (Verdict::from(self.null_passes), self.judge_values(summaries));
        let verdict = if summaries.iter().any(|summary| summary.is_all_null()) {
            of_nulls
        } else if of_values == of_nulls || summaries.iter().all(|summary| summary.nulls == Some(0)) {
            of_values
        } else {
            Verdict::Maybe
        };
        verdict.if_vouched(summaries.iter().all(|summary| summary.is_vouched))
    }

    fn judge_values(&self, [left, right]: [&Summary; 2]) -> Verdict {
        let verdict = match (self.common, &left.bounds, &right.bounds) {
            (None, Some(Bounds::Bytes(a, b)), Some(Bounds::Bytes(c, d))) => judge_ranges(self.op, [a, b], [c, d]),
            (Some(common), ..) => match (self.sides[0].range(left, common), self.sides[1].range(right, common)) {
                (Some(left), Some(right)) => judge_ranges(self.op, left, right),
                _ => Verdict::Maybe,
            },
            _ => Verdict::Maybe,
        };
        verdict.if_vouched(!left.is_cut && !right.is_cut)
    }
}

/// Each range is its least value and its greatest.
fn judge_ranges<T: Ord>(op: Op, [left_min, left_max]: [T; 2], [right_min, right_max]: [T; 2]) -> Verdict {
    let possible = left_min.cmp(&right_max)..=left_max.cmp(&right_min);
    let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
    let mut outcomes = orders.into_iter().filter(|order| possible.contains(order)).map(|order| holds(op, order));
    match outcomes.next() {
        Some(first) if outcomes.all(|outcome| outcome == first) => first.into(),
        _ => Verdict::Maybe,
    }
}

impl Side {
    /// The values that a partition's strings stand for. A file's own column of that name may have others.
    fn spelled_keys(&self, array: &ArrayRef, domain: Domain) -> Result<Vec<i256>> {
        let refuse = |text| {
            let message = format!("the value {} cannot be compared as the paths' values are", quoted(text));
            Error::new(ErrorKind::Conversion, message)
                .with_fix("Choose a type with --cast")
                .in_column(&self.column.name())
        };
        let key_of = |text| spelled_key(text, domain).ok_or_else(|| refuse(text));
        let bytes = as_bytes(array);
        bytes.iter().map(|text| text.map_or(Ok(i256::ZERO), key_of)).collect()
    }

    /// `None` unless they are exactly the values that are compared.
    fn doubles(&self, array: &dyn Array) -> Option<ScalarBuffer<f64>> {
        match (self.domain?, self.rounds_to) {
            (Domain::Float(_), None) => pairs::widened(array),
            (Domain::Decimal { scale }, Some(width)) => nearest_floats(array, scale, width),
            (Domain::Decimal { scale: 0 }, None) => nearest_floats(array, 0, Width::Double),
            _ => None,
        }
    }

    fn keys(&self, array: &ArrayRef, common: Domain) -> Result<Vec<i256>> {
        let domain = self.domain.or(self.column.column.compares_as).unwrap_or(common);
        let keys = if self.domain.is_some() { keys_of(array) } else { self.spelled_keys(array, domain)? };
        Ok(keys.into_iter().map(|value| self.common_key(value, domain, common)).collect())
    }

    /// It keeps order.
    fn common_key(&self, value: i256, domain: Domain, common: Domain) -> i256 {
        match self.rounds_to.map(|width| (width, domain.convert(value, Domain::Float(width)).key)) {
            // Too large for the float type: between its greatest value and infinity.
            Some((_, rounded)) if rounded.wrapping_abs() == beyond() => {
                (real_of_float(f64::MAX) + key(1)) * rounded.signum()
            }
            Some((width, rounded)) => Domain::Float(width).convert(rounded, common).key,
            None => domain.convert(value, common).key,
        }
    }

    /// The least and the greatest that its values can be in `common`.
    fn range(&self, summary: &Summary, common: Domain) -> Option<[i256; 2]> {
        let (domain, bounds) = (self.domain?, summary.bounds.as_ref().filter(|bounds| bounds.are_possible(self.held))?);
        let &Bounds::Keys(min, max) = bounds else { return None };
        let max = match domain {
            Domain::Float(width) if summary.nans != Some(0) => key(width.nan()),
            _ => max,
        };
        Some([min, max].map(|end| self.common_key(end, domain, common)))
    }
}
