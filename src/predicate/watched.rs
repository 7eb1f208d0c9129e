//! Columns and expressions whose values are compared with each other, across files: to sort by them, or for their extremes.

use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryViewArray};
use arrow::datatypes::i256;

use super::bind::{Binder, invalid};
use super::column::{BoundColumn, needed_cast, standing_for};
use super::condition::Test;
use super::expression::Scalar;
use super::literal::{around_key, around_text};
use super::summary::{Bounds, Point};
use super::tree::Predicate;
use crate::error::Result;
use crate::filter::Direction;
use crate::filter::expr::{Op, Operand};
use crate::schema::keys::{Converted, Keys, array_of};
use crate::schema::{Kind, Values, is_bytes, type_name};

pub(crate) struct Watched {
    pub name: String,
    pub value: Arc<Scalar>,
    /// Those that it reads.
    pub columns: Vec<Arc<BoundColumn>>,
}

/// A value that is not NULL. It is *exact* if its key is in the domain that holds every file's values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OwnedPoint {
    Key(i256),
    Bytes(Box<[u8]>),
}

/// The values of something watched. A column's are as its file has them, unless a cast stands between.
pub(crate) struct Observed {
    pub values: Values,
    pub kind: Kind,
}

impl Binder<'_> {
    pub fn watch_column(&mut self, name: String, path: Vec<usize>) -> Watched {
        Watched::new(name, Scalar::input(&self.column_at(path)))
    }
}

impl Watched {
    pub fn new(name: String, value: Arc<Scalar>) -> Self {
        Self { name, columns: value.columns(), value }
    }

    /// Fails unless rows can be sorted by it. `operand` is where it was typed.
    pub fn check_sorts(&self, operand: &Operand) -> Result<()> {
        // A column of the null type is bound as a constant too, but naming it is no slip.
        let mut names_a_column = false;
        operand.visit(&mut |part| names_a_column |= part.column_name().is_some());
        if self.columns.is_empty() && !names_a_column {
            return Err(invalid(operand, "this is the same for every row. Order by a column's name"));
        }
        if self.has_order() {
            return Ok(());
        }
        Err(invalid(
            operand,
            format!("{} has no order. Order by a part of it", type_name(&self.value.column.data_type())),
        ))
    }

    pub fn has_order(&self) -> bool {
        let data_type = self.value.column.data_type();
        Keys::of(&data_type).is_some() || is_bytes(&data_type) || data_type.is_null()
    }

    /// Its column's slot, if it is no more than that.
    pub fn slot(&self) -> Option<usize> {
        self.value.as_input().map(|bound| bound.slot)
    }

    /// Whether it is a column, whose values of this kind need no conversion to be compared.
    pub fn is_as_stored(&self, kind: &Kind) -> bool {
        self.value.as_input().is_some_and(|bound| needed_cast(bound, kind).is_none())
    }

    pub fn unified_kind(&self) -> Kind {
        self.value.column.as_file_field().kind
    }

    /// Makes its values of one kind exact.
    pub fn exactly(&self, kind: &Kind) -> impl Fn(Point<'_>) -> OwnedPoint + use<> {
        let domains = Keys::of_kind(kind).zip(self.exact_keys()).map(|(own, exact)| (own.domain, exact.domain));
        move |point| match (point, domains) {
            (Point::Key(key), Some((own, exact))) => OwnedPoint::Key(own.convert(key, exact).key),
            (point, _) => point.into(),
        }
    }

    fn exact_keys(&self) -> Option<Keys> {
        Keys::of(&self.value.column.data_type()).map(|keys| Keys::of_any_file(keys.domain))
    }

    /// The rows in which it comes before `last`, an exact value or NULL. With `or_level`, also those in which it is that.
    pub fn rows_before(&self, direction: Direction, last: Option<&OwnedPoint>, or_level: bool) -> Predicate {
        let (test, null_passes) = self.test_before(direction, last, or_level);
        match self.value.as_input() {
            Some(bound) => Predicate::leaf(bound, test, null_passes),
            None => self.value.rows_that_pass(&test, null_passes),
        }
    }

    /// Like [`Watched::rows_before`], as a leaf that is handed what was observed, in slot 0.
    pub fn values_before(&self, direction: Direction, last: Option<&OwnedPoint>, or_level: bool) -> Predicate {
        let (test, null_passes) = self.test_before(direction, last, or_level);
        Predicate::leaf(&standing_for(&self.value.column), test, null_passes)
    }

    /// With whether NULL passes.
    fn test_before(&self, direction: Direction, last: Option<&OwnedPoint>, or_level: bool) -> (Test, bool) {
        let op = if or_level { Op::LtEq } else { Op::Lt };
        let op = if direction.descending { op.flipped() } else { op };
        let test = match (last, self.exact_keys()) {
            (None, _) => return (Test::Every(!direction.nulls_first), or_level),
            (Some(&OwnedPoint::Key(key)), Some(keys)) => {
                Test::Keys(keys, around_key(op, Converted { key, exact: true }))
            }
            (Some(OwnedPoint::Bytes(bytes)), _) => Test::Bytes(around_text(op, bytes)),
            (Some(OwnedPoint::Key(_)), None) => Test::Every(true),
        };
        (test, direction.nulls_first)
    }
}

impl From<Point<'_>> for OwnedPoint {
    fn from(point: Point<'_>) -> Self {
        match point {
            Point::Key(key) => Self::Key(key),
            Point::Bytes(bytes) => Self::Bytes(bytes.into()),
        }
    }
}

impl Point<'_> {
    /// An array of this one value, as a decoder would give it for a column of that kind.
    pub fn to_array(self, kind: &Kind) -> Result<ArrayRef> {
        match (self, kind) {
            (Self::Bytes(bytes), _) => Ok(Arc::new(BinaryViewArray::from(vec![bytes]))),
            (Self::Key(key), Kind::Flat(data_type)) => array_of(&[key], data_type, None),
            (Self::Key(key), _) => array_of(&[key], &Values::WIDE_NANOS, None),
        }
    }
}

impl OwnedPoint {
    pub fn as_point(&self) -> Point<'_> {
        match self {
            Self::Key(key) => Point::Key(*key),
            Self::Bytes(bytes) => Point::Bytes(bytes),
        }
    }
}

impl Bounds {
    pub fn ends(&self) -> [Point<'_>; 2] {
        match self {
            Self::Keys(min, max) => [Point::Key(*min), Point::Key(*max)],
            Self::Bytes(min, max) => [Point::Bytes(min), Point::Bytes(max)],
        }
    }
}
