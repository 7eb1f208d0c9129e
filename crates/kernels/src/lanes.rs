//! Moving values between a sparse and a dense numbering, by a mask. Those of four and eight bytes move a vector at a time.

use arrow_buffer::{ArrowNativeType, BooleanBuffer};

use super::{bits, recycle};

/// How much spare room [`append_kept`] takes.
pub const VECTOR_BYTES: usize = 32;

/// Whether [`append_kept`] is quicker than picking by position, for `kept` of `all` values of `width` bytes.
#[inline]
pub fn is_quick(width: usize, kept: usize, all: usize) -> bool {
    has_lanes(width) && kept * 32 / width >= all
}

#[inline]
fn has_lanes(width: usize) -> bool {
    #[cfg(target_arch = "x86_64")]
    let has_avx2 = super::has_avx2();
    #[cfg(not(target_arch = "x86_64"))]
    let has_avx2 = false;
    matches!(width, 4 | 8) && has_avx2
}

/// Appends the values at the set positions of `mask`. Each value is `step` items.
pub fn append_kept<T: ArrowNativeType>(items: &[T], step: usize, mask: &BooleanBuffer, out: &mut Vec<T>) {
    assert_eq!(items.len(), mask.len() * step);
    recycle::reserve(out, bits::count(mask) * step + VECTOR_BYTES.div_ceil(size_of::<T>()));
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_mut))]
    let mut done = 0;
    #[cfg(target_arch = "x86_64")]
    if let width = size_of::<T>() * step
        && has_lanes(width)
    {
        let (from, to) = (items.as_ptr().cast(), out.spare_capacity_mut().as_mut_ptr().cast());
        // SAFETY: the processor has AVX2, there is a value for each bit, and there is room for those that are kept and
        // for a vector more. Arrow's native types have no padding.
        unsafe {
            let kept = if width == 4 { avx2::keep::<8>(from, mask, to) } else { avx2::keep::<4>(from, mask, to) };
            out.set_len(out.len() + kept * step);
        }
        done = mask.len() / 64 * 64;
    }
    for position in mask.slice(done, mask.len() - done).set_indices() {
        out.extend_from_slice(&items[(done + position) * step..][..step]);
    }
}

/// `dense`, moved to the set positions of `valid`. The other positions hold the default value.
pub fn spread<T: ArrowNativeType>(dense: &[T], valid: &BooleanBuffer) -> Vec<T> {
    let (mut out, mut rest) = (recycle::with_capacity::<T>(valid.len()), dense);
    for mut word in bits::words(valid) {
        let (start, len, count) = (out.len(), (valid.len() - out.len()).min(64), word.count_ones() as usize);
        let values = &rest[..count];
        #[cfg(target_arch = "x86_64")]
        if count < len && len == 64 && rest.len() >= count + 8 && has_lanes(size_of::<T>()) {
            let (from, to) = (rest.as_ptr().cast(), out.spare_capacity_mut()[..64].as_mut_ptr().cast());
            // SAFETY: the processor has AVX2, a vector's worth of values follows those that are used, and there is room
            // for 64. Arrow's native types have no padding, and their default is all zeros.
            unsafe {
                if size_of::<T>() == 4 {
                    avx2::spread::<8>(from, word, to)
                } else {
                    avx2::spread::<4>(from, word, to)
                }
                out.set_len(start + 64);
            }
            rest = &rest[count..];
            continue;
        }
        rest = &rest[count..];
        if count == len {
            out.extend_from_slice(values);
            continue;
        }
        out.resize(start + len, T::default());
        let slots = &mut out[start..];
        for &value in values {
            slots[word.trailing_zeros() as usize] = value;
            word &= word - 1;
        }
    }
    out
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use arrow_buffer::BooleanBuffer;

    use super::VECTOR_BYTES;

    /// For each mask of so many lanes, where each 32-bit part of the result comes from. -1 is nowhere.
    struct Orders<const LANES: usize>;

    impl<const LANES: usize> Orders<LANES> {
        const KEEPING: &[[i8; 8]; 256] = &Self::table(true);
        const SPREADING: &[[i8; 8]; 256] = &Self::table(false);

        const fn table(keeps: bool) -> [[i8; 8]; 256] {
            let (mut table, mut mask) = ([[-1; 8]; 256], 0);
            while mask < 1 << LANES {
                let (mut sparse, mut dense) = (0, 0);
                while sparse < 8 {
                    if mask >> (sparse * LANES / 8) & 1 == 1 {
                        let (to, from) = if keeps { (dense, sparse) } else { (sparse, dense) };
                        table[mask][to] = from as i8;
                        dense += 1;
                    }
                    sparse += 1;
                }
                mask += 1;
            }
            table
        }
    }

    #[target_feature(enable = "avx2")]
    #[inline]
    fn widened(order: [i8; 8]) -> __m256i {
        _mm256_cvtepi8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(order.map(i8::cast_unsigned))))
    }

    /// For the whole words of `mask`. Returns how many values it kept.
    ///
    /// # Safety
    /// `from` has a value for each bit, and `to` has room for those that are kept and for a vector more.
    #[target_feature(enable = "avx2,popcnt")]
    pub unsafe fn keep<const LANES: usize>(mut from: *const u8, mask: &BooleanBuffer, to: *mut u8) -> usize {
        let mut kept = 0;
        for word in mask.bit_chunks().iter() {
            for group in 0..64 / LANES {
                let lanes = (word >> (group * LANES)) as usize & ((1 << LANES) - 1);
                // SAFETY: as the caller promises.
                unsafe {
                    let values = _mm256_loadu_si256(from.cast());
                    let values = _mm256_permutevar8x32_epi32(values, widened(Orders::<LANES>::KEEPING[lanes]));
                    _mm256_storeu_si256(to.add(kept * (VECTOR_BYTES / LANES)).cast(), values);
                    from = from.add(VECTOR_BYTES);
                }
                kept += lanes.count_ones() as usize;
            }
        }
        kept
    }

    /// # Safety
    /// `from` has a value for each set bit and a vector more, and `to` has room for 64.
    #[target_feature(enable = "avx2,popcnt")]
    pub unsafe fn spread<const LANES: usize>(mut from: *const u8, word: u64, to: *mut u8) {
        for group in 0..64 / LANES {
            let lanes = (word >> (group * LANES)) as usize & ((1 << LANES) - 1);
            let order = widened(Orders::<LANES>::SPREADING[lanes]);
            // SAFETY: as the caller promises.
            unsafe {
                let values = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(from.cast()), order);
                let values = _mm256_andnot_si256(_mm256_srai_epi32::<31>(order), values);
                _mm256_storeu_si256(to.add(group * VECTOR_BYTES).cast(), values);
                from = from.add(lanes.count_ones() as usize * (VECTOR_BYTES / LANES));
            }
        }
    }
}
