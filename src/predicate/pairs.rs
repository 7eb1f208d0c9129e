//! Comparing two arrays row by row, in the machine's own numbers where those hold every value exactly.

use arrow::array::{Array, AsArray, BinaryViewArray};
use arrow::buffer::{BooleanBuffer, ScalarBuffer};
use arrow::datatypes::{DataType, Float64Type};
use unionscan_kernels::bits::test_pairs;
use unionscan_kernels::views;

use crate::filter::expr::Op;
use crate::schema::keys::raw_values;
use crate::schema::{small_integers, widen, within};

/// Every operator is one of these two, perhaps swapped or negated.
fn by_op<A: ?Sized>(
    op: Op,
    [left, right]: [&A; 2],
    less: impl Fn(&A, &A) -> BooleanBuffer,
    equal: impl Fn(&A, &A) -> BooleanBuffer,
) -> BooleanBuffer {
    match op {
        Op::Eq => equal(left, right),
        Op::NotEq => !&equal(left, right),
        Op::Lt => less(left, right),
        Op::GtEq => !&less(left, right),
        Op::Gt => less(right, left),
        Op::LtEq => !&less(right, left),
    }
}

pub(super) fn integers<T: Copy + Ord>(op: Op, left: &[T], right: &[T]) -> BooleanBuffer {
    by_op(op, [left, right], |a, b| test_pairs(a, b, |a, b| a < b), |a, b| test_pairs(a, b, |a, b| a == b))
}

/// NaN equals itself and lies above infinity.
pub(super) fn doubles(op: Op, left: &[f64], right: &[f64]) -> BooleanBuffer {
    let less = |a: f64, b: f64| (a < b) | (b.is_nan() & !a.is_nan());
    let equal = |a: f64, b: f64| (a == b) | (a.is_nan() & b.is_nan());
    by_op(op, [left, right], |a, b| test_pairs(a, b, less), |a, b| test_pairs(a, b, equal))
}

pub(super) fn bytes(op: Op, left: &BinaryViewArray, right: &BinaryViewArray) -> BooleanBuffer {
    by_op(op, [left, right], views::ascending_pairs, views::equal_pairs)
}

pub(super) fn booleans(op: Op, left: &dyn Array, right: &dyn Array) -> BooleanBuffer {
    by_op(op, [left, right].map(|array| array.as_boolean().values()), |a, b| &!a & b, |a, b| !&(a ^ b))
}

/// Arrays of counts, each first multiplied by its factor. `None` unless 128 bits hold them.
pub(super) fn counts(op: Op, arrays: [&dyn Array; 2], factors: [i128; 2]) -> Option<BooleanBuffer> {
    let [left, right] = arrays;
    let signed_width =
        |array: &dyn Array| array.data_type().primitive_width().filter(|_| !array.data_type().is_unsigned_integer());
    match (signed_width(left), signed_width(right)) {
        _ if factors[0] != factors[1] => {}
        (Some(4), Some(4)) => return Some(integers(op, &raw_values::<i32>(left), &raw_values::<i32>(right))),
        (Some(16), Some(16)) => return Some(integers(op, &raw_values::<i128>(left), &raw_values::<i128>(right))),
        _ => {}
    }
    // Of two units, the finer always divides the coarser.
    let finest = factors[0].min(factors[1]);
    let scaled = |array, factor: i128| match (small_integers(array)?, i64::try_from(factor / finest).ok()?) {
        (values, 1) => Some(values),
        (values, factor) => within(&values, i64::MIN / factor, i64::MAX / factor, |value| value * factor),
    };
    if let Some((left, right)) = scaled(left, factors[0]).and_then(|left| Some((left, scaled(right, factors[1])?))) {
        return Some(integers(op, &left, &right));
    }
    let wide = |array: &dyn Array, factor: i128| {
        let (low, high) = (i128::MIN / factor, i128::MAX / factor);
        match signed_width(array) {
            Some(16) if factor == 1 => Some(raw_values(array)),
            Some(16) => within(&raw_values::<i128>(array), low, high, |value| value * factor),
            _ => {
                let [low, high] = [low.max(i64::MIN.into()), high.min(i64::MAX.into())].map(|end| end as i64);
                within(&small_integers(array)?, low, high, |value| i128::from(value) * factor)
            }
        }
    };
    Some(integers(op, &wide(left, factors[0] / finest)?, &wide(right, factors[1] / finest)?))
}

/// Floats as doubles.
pub(super) fn widened(array: &dyn Array) -> Option<ScalarBuffer<f64>> {
    match array.data_type() {
        DataType::Float64 => Some(array.as_primitive::<Float64Type>().values().clone()),
        _ => widen(&array.slice(0, array.len()), &DataType::Float64).map(|wide| raw_values(&wide)),
    }
}
