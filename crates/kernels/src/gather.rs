//! Picking values by position, and making room for NULLs.

use std::ops::Deref;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::ByteViewType;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, FixedSizeBinaryArray, GenericByteViewArray, PrimitiveArray,
    downcast_primitive_array, new_null_array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow_schema::{ArrowError, DataType};

use super::{bits, lanes, recycle, vectorized};

/// Positions, with a length that all of them are below.
#[derive(Clone, Debug)]
pub struct Positions<P> {
    positions: P,
    bound: usize,
}

pub type Codes = Positions<ScalarBuffer<u32>>;

impl<'a> Positions<&'a [u32]> {
    /// One vectorized pass costs a fraction of a check for each.
    #[inline]
    pub fn of(positions: &'a [u32]) -> Self {
        Self { positions, bound: bound_of(positions) }
    }
}

impl Codes {
    #[inline]
    pub fn new(codes: Vec<u32>) -> Self {
        Self { bound: bound_of(&codes), positions: recycle::scalars(codes) }
    }

    #[inline]
    pub fn as_slice(&self) -> Positions<&[u32]> {
        Positions { positions: &self.positions, bound: self.bound }
    }
}

impl<P> Positions<P> {
    /// One more than the largest, or 0 if there are none.
    pub fn bound(&self) -> usize {
        self.bound
    }
}

impl<P: Deref<Target = [u32]>> Deref for Positions<P> {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        &self.positions
    }
}

fn bound_of(positions: &[u32]) -> usize {
    if positions.is_empty() { 0 } else { (largest(positions) as usize).saturating_add(1) }
}

pub fn gather<T: Copy + Send + 'static>(values: &[T], positions: &[u32]) -> Vec<T> {
    gather_bounded(values, Positions::of(positions))
}

/// Appends the values at `positions`, each of `width` bytes.
pub fn append_fixed_at(values: &[u8], width: usize, positions: &[u32], out: &mut Vec<u8>) {
    fn of_width<const WIDTH: usize>(values: &[u8], positions: &[u32], out: &mut Vec<u8>) {
        let (values, len) = (values.as_chunks::<WIDTH>().0, positions.len() * WIDTH);
        recycle::reserve(out, len);
        for (slot, &position) in out.spare_capacity_mut()[..len].as_chunks_mut::<WIDTH>().0.iter_mut().zip(positions) {
            slot.write_copy_of_slice(&values[position as usize]);
        }
        // SAFETY: the loop wrote a value for each position.
        unsafe { out.set_len(out.len() + len) };
    }
    match width {
        4 => of_width::<4>(values, positions, out),
        8 => of_width::<8>(values, positions, out),
        12 => of_width::<12>(values, positions, out),
        16 => of_width::<16>(values, positions, out),
        _ => positions.iter().for_each(|&at| out.extend_from_slice(&values[at as usize * width..][..width])),
    }
}

fn gather_bounded<T: Copy + Send + 'static>(values: &[T], Positions { positions, bound }: Positions<&[u32]>) -> Vec<T> {
    // A bound saturates where `usize` has 32 bits. Only a slice of values without size could be that long.
    const { assert!(size_of::<T>() > 0) };
    assert!(bound <= values.len(), "a position lies outside its values");
    let mut out = recycle::with_capacity(positions.len());
    // SAFETY: the positions are below their bound, and there is room for them.
    let rest = &positions[unsafe { gather_pairs(values, positions, &mut out) }..];
    // SAFETY: as above.
    out.extend(rest.iter().map(move |&position| *unsafe { values.get_unchecked(position as usize) }));
    out
}

/// Takes 128-bit integers two to a store, where the compiler would use four. Returns how many it took.
///
/// It takes no other type of that size: a vector register cannot hold padding, and would strip a pointer of its
/// provenance.
///
/// # Safety
/// Each position must lie in `values`, and `out` be empty with room for all.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables, clippy::ptr_arg))]
unsafe fn gather_pairs<T: Copy + Send + 'static>(values: &[T], positions: &[u32], out: &mut Vec<T>) -> usize {
    #[cfg(target_arch = "x86_64")]
    if is_128_bit_integer::<T>() && super::has_avx2() {
        use std::arch::x86_64::{__m128i, __m256i, _mm256_loadu2_m128i, _mm256_storeu_si256};
        #[target_feature(enable = "avx2")]
        unsafe fn copy(values: *const __m128i, pairs: &[[u32; 2]], out: *mut __m256i) {
            for (index, &[low, high]) in pairs.iter().enumerate() {
                // SAFETY: as the caller promises.
                unsafe {
                    let pair = _mm256_loadu2_m128i(values.add(high as usize), values.add(low as usize));
                    _mm256_storeu_si256(out.add(index), pair);
                }
            }
        }
        let pairs = positions.as_chunks().0;
        // SAFETY: the processor has AVX2, and these are 128-bit integers, which have no padding.
        unsafe {
            copy(values.as_ptr().cast(), pairs, out.as_mut_ptr().cast());
            out.set_len(2 * pairs.len());
        }
        return out.len();
    }
    0
}

/// The compiler works this out, so it costs nothing.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn is_128_bit_integer<T: 'static>() -> bool {
    use std::any::TypeId;
    TypeId::of::<T>() == TypeId::of::<i128>() || TypeId::of::<T>() == TypeId::of::<u128>()
}

/// 0 if there are none.
pub fn largest<T: Copy + Default + Ord>(values: &[T]) -> T {
    vectorized(
        #[inline(always)]
        || values.iter().fold(T::default(), |largest, &value| largest.max(value)),
    )
}

/// The entries of `array` at `positions`. The result has `nulls`, whatever `array` has.
pub fn gather_array(
    array: &dyn Array,
    positions: Positions<&[u32]>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef, ArrowError> {
    if array.is_empty() || array.data_type().is_null() {
        return Ok(new_null_array(array.data_type(), positions.len()));
    }
    Ok(downcast_primitive_array! {
        array => like(array, gather_bounded(array.values(), positions), nulls),
        DataType::BinaryView => Arc::new(gather_views(array.as_binary_view(), positions, nulls)),
        DataType::Utf8View => Arc::new(gather_views(array.as_string_view(), positions, nulls)),
        DataType::Boolean => {
            let values = array.as_boolean().values();
            let picked = BooleanBuffer::collect_bool(positions.len(), |index| values.value(positions[index] as usize));
            Arc::new(BooleanArray::new(picked, nulls))
        }
        DataType::FixedSizeBinary(width) => {
            let mut picked = Vec::with_capacity(positions.len() * *width as usize);
            let values = array.as_fixed_size_binary();
            positions.iter().for_each(|&position| picked.extend_from_slice(values.value(position as usize)));
            Arc::new(FixedSizeBinaryArray::try_new_with_len(*width, picked.into(), nulls, positions.len())?)
        }
        other => return Err(ArrowError::NotYetImplemented(format!("picking values of {other}"))),
    })
}

/// The values of `dense`, which has no NULLs, moved to the valid slots of `nulls`.
pub fn spread_array(dense: &dyn Array, nulls: NullBuffer) -> Result<ArrayRef, ArrowError> {
    Ok(downcast_primitive_array! {
        dense => like(dense, lanes::spread(dense.values(), nulls.inner()), Some(nulls)),
        DataType::Boolean => Arc::new(BooleanArray::new(bits::expand(dense.as_boolean().values(), nulls.inner()), Some(nulls))),
        _ => {
            let in_order: Vec<u32> = (0..dense.len() as u32).collect();
            gather_array(dense, Positions::of(&lanes::spread(&in_order, nulls.inner())), Some(nulls))?
        }
    })
}

fn like<T: ArrowPrimitiveType>(
    model: &PrimitiveArray<T>,
    values: Vec<T::Native>,
    nulls: Option<NullBuffer>,
) -> ArrayRef {
    Arc::new(PrimitiveArray::<T>::new(recycle::scalars(values), nulls).with_data_type(model.data_type().clone()))
}

/// Like [`gather_array`].
pub fn gather_views<T: ByteViewType>(
    array: &GenericByteViewArray<T>,
    positions: Positions<&[u32]>,
    nulls: Option<NullBuffer>,
) -> GenericByteViewArray<T> {
    assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == positions.len()));
    let views = gather_bounded(array.views(), positions);
    // SAFETY: every view comes from a valid array with the same buffers, and `nulls` has the right length.
    unsafe { GenericByteViewArray::new_unchecked(recycle::scalars(views), array.data_buffers().clone(), nulls) }
}
