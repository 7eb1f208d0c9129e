//! Arrays that both formats build from decoded numbers.

use arrow::array::ArrayRef;
use arrow::buffer::{Buffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, TimeUnit};
use unionscan_kernels::{recycle, vectorized};

use super::calendar::{FIRST_GREGORIAN_DAY, rebase_day};
use crate::error::{Error, Result};
use crate::schema::keys::{Keys, typed_array};
use crate::schema::{Values, type_name};

pub(super) fn array<T: ArrowNativeType>(data_type: &DataType, values: impl Into<ScalarBuffer<T>>) -> Result<ArrayRef> {
    let values = values.into();
    let len = values.len();
    typed_array(data_type, Buffer::from(values), len, None)
}

/// Adaptation counts on a column holding only what its type can, so a value outside it is damage.
pub(super) fn check_range<T: Copy + Ord + TryFrom<i128>>(values: &[T], data_type: &DataType) -> Result<()> {
    let bound = |key: arrow::datatypes::i256| key.to_i128().and_then(|key| T::try_from(key).ok());
    let Some((Some(min), Some(max))) = Keys::of(data_type).map(|keys| (bound(keys.min), bound(keys.max))) else {
        return Ok(());
    };
    let fits = vectorized(
        #[inline(always)]
        || values.iter().fold(true, |fits, &value| fits & (min <= value) & (value <= max)),
    );
    if fits { Ok(()) } else { Err(out_of_range(data_type)) }
}

pub(super) fn out_of_range(data_type: &DataType) -> Error {
    Error::corrupt(format_args!("a value does not fit its own type, {}", type_name(data_type)))
}

/// Integers that the file stores in 32 bits, as a type that may be narrower.
pub(super) fn narrowed(values: ScalarBuffer<i32>, data_type: &DataType) -> Result<ArrayRef> {
    if data_type.primitive_width() == Some(4) {
        return array(data_type, values);
    }
    check_range(&values, data_type)?;
    match data_type.primitive_width() {
        Some(1) => array(data_type, values.iter().map(|&value| value as i8).collect::<Vec<_>>()),
        _ => array(data_type, values.iter().map(|&value| value as i16).collect::<Vec<_>>()),
    }
}

pub(super) fn dates(days: ScalarBuffer<i32>, hybrid: bool) -> Result<ArrayRef> {
    if hybrid && days.iter().min().is_some_and(|&day| i64::from(day) < FIRST_GREGORIAN_DAY) {
        return array(&DataType::Date32, days.iter().map(|&day| rebase_day(day.into()) as i32).collect::<Vec<_>>());
    }
    array(&DataType::Date32, days)
}

/// Decimals of up to 18 digits stay in 64 bits, on which filters are quicker.
pub(super) fn small_decimals(values: ScalarBuffer<i64>, data_type: &DataType) -> Result<ArrayRef> {
    check_range(&values, data_type)?;
    match *data_type {
        DataType::Decimal128(precision @ ..=18, scale) => array(&DataType::Decimal64(precision, scale), values),
        _ => large_decimals(values.iter().map(|&value| value.into()), data_type),
    }
}

pub(super) fn large_decimals(values: impl ExactSizeIterator<Item = i128>, data_type: &DataType) -> Result<ArrayRef> {
    let most = Keys::of(data_type).and_then(|keys| keys.max.to_i128()).map_or(u128::MAX, i128::unsigned_abs);
    let mut fits = true;
    let values = recycle::collect(values.inspect(|value| fits &= value.unsigned_abs() <= most));
    if !fits {
        return Err(out_of_range(data_type));
    }
    match data_type {
        DataType::Decimal256(..) => {
            array(data_type, values.into_iter().map(arrow::datatypes::i256::from_i128).collect::<Vec<_>>())
        }
        _ => array(data_type, recycle::scalars(values)),
    }
}

pub(super) const NANOS: DataType = DataType::Timestamp(TimeUnit::Nanosecond, None);

/// Wide timestamps, in 64 bits if they all fit.
pub(super) fn wide_timestamps(nanos: Vec<i128>, valid: Option<NullBuffer>) -> Result<ArrayRef> {
    let len = nanos.len();
    match nanos.iter().map(|&nanos| i64::try_from(nanos).ok()).collect::<Option<Vec<_>>>() {
        Some(narrow) => typed_array(&NANOS, narrow.into(), len, valid),
        None => typed_array(&Values::WIDE_NANOS, nanos.into(), len, valid),
    }
}
