//! Loops over arrays of numbers and times, in which a row may come out NULL.

use arrow::array::{Array, ArrayRef};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType};
use unionscan_kernels::{recycle, vectorized};

use super::function::Arguments;
use crate::error::{Error, Result};
use crate::schema::keys::{raw_values, typed_array};
use crate::schema::{small_integers, widen};

/// Values, and which of them there are if not all.
pub(super) struct Column<T> {
    values: Vec<T>,
    valid: Option<BooleanBuffer>,
}

#[inline(always)]
pub(super) fn map<A: Copy, T: ArrowNativeType>(values: &[A], compute: impl Fn(A) -> Option<T>) -> Column<T> {
    gather(
        #[inline(always)]
        || values.iter().map(|&value| compute(value)),
    )
}

/// A side of one value stands for every row.
#[inline(always)]
pub(super) fn zip<A: Copy, B: Copy, T: ArrowNativeType>(
    left: &[A],
    right: &[B],
    compute: impl Fn(A, B) -> Option<T>,
) -> Column<T> {
    match (left, right) {
        (_, &[right]) => map(left, |left| compute(left, right)),
        (&[left], _) => map(right, |right| compute(left, right)),
        _ => gather(
            #[inline(always)]
            || left.iter().zip(right).map(|(&left, &right)| compute(left, right)),
        ),
    }
}

/// Goes over the results a second time only if one is missing, so that the first pass has no branch.
#[inline(always)]
pub(super) fn gather<T: ArrowNativeType, I: ExactSizeIterator<Item = Option<T>>>(results: impl Fn() -> I) -> Column<T> {
    let (values, is_whole) = vectorized(
        #[inline(always)]
        || {
            let mut is_whole = true;
            let values = recycle::collect(results().map(|result| {
                is_whole &= result.is_some();
                result.unwrap_or_default()
            }));
            (values, is_whole)
        },
    );
    Column { values, valid: (!is_whole).then(|| results().map(|result| result.is_some()).collect()) }
}

impl<T: ArrowNativeType> Column<T> {
    /// `data_type` has the width of `T`. It is also NULL where an argument is.
    pub fn finish(self, data_type: &DataType, arguments: &Arguments<'_>) -> Result<ArrayRef> {
        let nulls = NullBuffer::union(self.valid.map(NullBuffer::new).as_ref(), arguments.nulls.as_ref());
        typed_array(data_type, recycle::buffer(self.values), arguments.rows, nulls)
    }
}

impl Column<i64> {
    /// As the digits of a decimal of type `to`, in the short layout. `None` if 64 bits did not hold one.
    pub fn short_decimals(self, to: &DataType, arguments: &Arguments<'_>) -> Option<Result<ArrayRef>> {
        let &DataType::Decimal128(precision, scale @ ..=18) = to else { return None };
        self.valid.is_none().then(|| self.finish(&DataType::Decimal64(precision.min(18), scale), arguments))
    }

    /// Like [`Column::finish`], for an integer or a time of any width. What that cannot hold is NULL.
    pub fn narrowed(self, data_type: &DataType, arguments: &Arguments<'_>) -> Result<ArrayRef> {
        fn to<T: ArrowNativeType + TryFrom<i64>>(wide: Column<i64>) -> Column<T> {
            let narrow = map(&wide.values, |value| T::try_from(value).ok());
            let valid = [wide.valid, narrow.valid].into_iter().flatten().reduce(|a, b| &a & &b);
            Column { values: narrow.values, valid }
        }
        match (data_type.primitive_width(), data_type.is_unsigned_integer()) {
            (Some(1), true) => to::<u8>(self).finish(data_type, arguments),
            (Some(2), true) => to::<u16>(self).finish(data_type, arguments),
            (Some(4), true) => to::<u32>(self).finish(data_type, arguments),
            (_, true) => to::<u64>(self).finish(data_type, arguments),
            (Some(1), _) => to::<i8>(self).finish(data_type, arguments),
            (Some(2), _) => to::<i16>(self).finish(data_type, arguments),
            (Some(4), _) => to::<i32>(self).finish(data_type, arguments),
            _ => self.finish(data_type, arguments),
        }
    }
}

impl Column<f64> {
    /// Like [`Column::finish`], for `float32` too. Rounding a double's sum, product or quotient gives the float's own.
    pub fn rounded(self, data_type: &DataType, arguments: &Arguments<'_>) -> Result<ArrayRef> {
        if *data_type == DataType::Float64 {
            return self.finish(data_type, arguments);
        }
        Column { valid: self.valid, ..map(&self.values, |value| Some(value as f32)) }.finish(data_type, arguments)
    }
}

impl Arguments<'_> {
    /// An argument of up to 64 bits, as the integers that it holds.
    pub(super) fn counts(&self, argument: usize) -> Result<ScalarBuffer<i64>> {
        small_integers(&self.arrays[argument]).ok_or_else(|| self.wrong_type(argument))
    }

    pub(super) fn doubles(&self, argument: usize) -> Result<ScalarBuffer<f64>> {
        Ok(raw_values(&widen(&self.arrays[argument], &DataType::Float64).ok_or_else(|| self.wrong_type(argument))?))
    }

    fn wrong_type(&self, argument: usize) -> Error {
        Error::internal(format_args!("a function was given {}", self.arrays[argument].data_type()))
    }
}

/// In the layout of its type `to`, which a short decimal does not have.
pub(crate) fn in_full(array: ArrayRef, to: &DataType) -> Result<ArrayRef> {
    if !matches!(array.data_type(), DataType::Decimal64(..)) {
        return Ok(array);
    }
    let digits = map(&raw_values::<i64>(&array), |digits| Some(i128::from(digits)));
    typed_array(to, recycle::buffer(digits.values), array.len(), array.nulls().cloned())
}
