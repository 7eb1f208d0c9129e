//! Copies of whole flat arrays that scans spend time in.
//!
//! Arrow's `cast` and `concat` do the same, but for every pair of types, so `Cargo.toml` leaves them unoptimized to keep
//! the build short.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, GenericByteViewArray, MutableArrayData, PrimitiveArray, make_array,
};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{
    ArrowNativeType, ArrowPrimitiveType, ByteArrayType, ByteViewType, DataType, Float16Type, Float32Type, Float64Type,
    Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow::error::ArrowError;
use unionscan_kernels::views::with_offsets;
use unionscan_kernels::{recycle, vectorized};

use super::dictionaries;
use super::keys::{Width, raw_values};

/// Numbers in a type that holds every value of theirs. `None` for any other pair of types.
pub(crate) fn widen(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    // A pair that could change a value has no `From`, and would not compile.
    macro_rules! widenings {
        ($($from:ty => $($to:ty),+;)+) => {$($(
            if *array.data_type() == <$from>::DATA_TYPE && *to == <$to>::DATA_TYPE {
                let wide = recycle::collect(array.as_primitive::<$from>().values().iter().map(|&value| value.into()));
                return Some(Arc::new(PrimitiveArray::<$to>::new(recycle::scalars(wide), array.nulls().cloned())));
            }
        )+)+};
    }
    widenings! {
        Int8Type => Int16Type, Int32Type, Int64Type, Float64Type;
        Int16Type => Int32Type, Int64Type, Float64Type;
        Int32Type => Int64Type, Float64Type;
        UInt8Type => UInt16Type, UInt32Type, UInt64Type, Int16Type, Int32Type, Int64Type, Float64Type;
        UInt16Type => UInt32Type, UInt64Type, Int32Type, Int64Type, Float64Type;
        UInt32Type => UInt64Type, Int64Type, Float64Type;
        Float16Type => Float32Type, Float64Type;
        Float32Type => Float64Type;
    }
    (array.data_type() == to).then(|| array.clone())
}

/// Maps every value, if all lie in `low..=high`.
pub(crate) fn within<F: ArrowNativeType, T: ArrowNativeType>(
    values: &[F],
    low: F,
    high: F,
    map: impl Fn(F) -> T,
) -> Option<ScalarBuffer<T>> {
    vectorized(
        #[inline(always)]
        || {
            let fits = values.iter().fold(true, |fits, value| fits & (low <= *value) & (*value <= high));
            // In a closure of its own, the loop would be compiled without AVX2.
            if fits { Some(recycle::scalars(recycle::collect(values.iter().map(|&value| map(value))))) } else { None }
        },
    )
}

/// The integers that an array of integers, decimals or times holds, if 64 bits hold every one.
pub(crate) fn small_integers(array: &dyn Array) -> Option<ScalarBuffer<i64>> {
    fn widened<T: ArrowNativeType + Into<i64>>(array: &dyn Array) -> Option<ScalarBuffer<i64>> {
        Some(recycle::scalars(recycle::collect(raw_values::<T>(array).iter().map(|&value| value.into()))))
    }
    let data_type = array.data_type();
    match (data_type.primitive_width().filter(|_| !data_type.is_floating())?, data_type.is_unsigned_integer()) {
        (1, true) => widened::<u8>(array),
        (2, true) => widened::<u16>(array),
        (4, true) => widened::<u32>(array),
        (8, true) => within(&raw_values::<u64>(array), 0, i64::MAX as u64, |value| value as i64),
        (1, _) => widened::<i8>(array),
        (2, _) => widened::<i16>(array),
        (4, _) => widened::<i32>(array),
        (8, _) => Some(raw_values(array)),
        (16, _) => within(&raw_values::<i128>(array), i64::MIN.into(), i64::MAX.into(), |value| value as i64),
        _ => None,
    }
}

/// The floats of `width` that are nearest to some decimals. `None` unless one division finds them, as it does where that
/// width holds both the digits and the power of ten exactly.
pub(crate) fn nearest_floats(array: &dyn Array, scale: i8, width: Width) -> Option<ScalarBuffer<f64>> {
    let digits = small_integers(array)?;
    match (width, scale) {
        (Width::Double, 0..=22) => {
            let divisor = 10u128.pow(scale as u32) as f64;
            within(&digits, -(1 << f64::MANTISSA_DIGITS), 1 << f64::MANTISSA_DIGITS, |value| value as f64 / divisor)
        }
        (Width::Single, 0..=10) => {
            let (divisor, most) = (10u64.pow(scale as u32) as f32, 1 << f32::MANTISSA_DIGITS);
            within(&digits, -most, most, |value| f64::from(value as f32 / divisor))
        }
        _ => None,
    }
}

/// The same strings or bytes, back to back behind 32-bit offsets.
pub(super) fn without_views<V, B>(views: &GenericByteViewArray<V>) -> Result<ArrayRef, ArrowError>
where
    V: ByteViewType,
    B: ByteArrayType<Native = V::Native, Offset = i32>,
{
    let array = with_offsets::<V, B>(views).ok_or_else(|| ArrowError::OffsetOverflowError(views.total_bytes_len()))?;
    Ok(Arc::new(array))
}

/// Arrays of one type, one after the other.
pub(crate) fn concat(arrays: &[ArrayRef]) -> Result<ArrayRef, ArrowError> {
    if let Some(DataType::Dictionary(_, entries)) = arrays.first().map(|array| array.data_type()) {
        return dictionaries::merge(arrays, entries);
    }
    let parts: Vec<ArrayData> = arrays.iter().map(|array| array.to_data()).collect();
    let rows = parts.iter().map(ArrayData::len).sum();
    let mut whole = MutableArrayData::try_new(parts.iter().collect(), false, rows)?;
    for (index, part) in parts.iter().enumerate() {
        whole.try_extend(index, 0, part.len())?;
    }
    Ok(make_array(whole.freeze()))
}

#[cfg(test)]
mod tests {
    use arrow::array::{BooleanArray, Float64Array, StringViewArray};
    use arrow::compute::cast;
    use arrow::datatypes::Utf8Type;

    use super::*;

    const LONG: &str = "longer than a view holds in itself";

    #[test]
    fn widening_agrees_with_arrow() {
        use DataType::*;
        let types = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64];
        let edges = [-2147483648.0, -32768.0, -128.0, -0.0, 0.5, 127.0, 255.0, 65535.0, 4294967295.0, f64::NAN];
        let doubles: Float64Array = edges.into_iter().map(Some).chain([None]).collect();
        let mut widened = 0;
        for (from, to) in types.iter().flat_map(|from| types.iter().map(move |to| (from, to))) {
            let array = cast(&doubles, from).unwrap();
            if let Some(wide) = widen(&array, to) {
                assert_eq!(&wide, &cast(&array, to).unwrap(), "{from} to {to}");
                widened += usize::from(from != to);
            }
        }
        assert_eq!(widened, 27);
    }

    #[test]
    fn a_slice_of_views_keeps_its_text_and_nulls() {
        let views = StringViewArray::from(vec![Some("cut"), Some(LONG), None, Some(""), Some("é")]).slice(1, 4);
        assert_eq!(&without_views::<_, Utf8Type>(&views).unwrap(), &cast(&views, &DataType::Utf8).unwrap());
    }

    #[test]
    fn text_of_every_length_gets_the_offsets_that_arrow_gives_it() {
        let texts =
            (0..150).chain((0..150).rev()).map(|length| (length % 11 > 0).then(|| LONG.repeat(5)[..length].to_owned()));
        let views: StringViewArray = texts.collect();
        for views in [views.slice(1, 10), views.slice(0, 0), views] {
            let array = without_views::<_, Utf8Type>(&views).unwrap();
            array.to_data().validate_full().unwrap();
            assert_eq!(&array, &cast(&views, &DataType::Utf8).unwrap());
        }
    }

    #[test]
    fn concatenating_agrees_with_arrow() {
        let text = |values: Vec<Option<&str>>| Arc::new(StringViewArray::from(values)) as ArrayRef;
        let flags = |values: Vec<Option<bool>>| Arc::new(BooleanArray::from(values)) as ArrayRef;
        for parts in [
            [text(vec![Some(LONG), Some("a")]), text(vec![Some("cut"), None, Some(&LONG[1..])]).slice(1, 2)],
            [flags(vec![Some(true), None, Some(false)]).slice(1, 2), flags(vec![Some(true)])],
        ] {
            assert_eq!(&concat(&parts).unwrap(), &arrow::compute::concat(&[&parts[0], &parts[1]]).unwrap());
        }
    }
}
