//! Bitmaps: making them from tests, and moving bits between a sparse and a dense numbering.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer};

use super::vectorized;

/// `len` bits, all set or all clear.
#[inline]
pub fn every(set: bool, len: usize) -> BooleanBuffer {
    if set { BooleanBuffer::new_set(len) } else { BooleanBuffer::new_unset(len) }
}

/// Bit `i` says whether `values[i]` passes.
#[inline]
pub fn test_each<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> BooleanBuffer {
    test_pairs(values, values, |value, _| test(value))
}

/// Bit `i` says whether `left[i]` and `right[i]` pass. The two are as long.
#[inline]
pub fn test_pairs<T: Copy>(left: &[T], right: &[T], test: impl Fn(T, T) -> bool) -> BooleanBuffer {
    assert_eq!(left.len(), right.len());
    let mut words = vec![0u64; left.len().div_ceil(64)];
    vectorized(
        #[inline(always)]
        || {
            let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<64>(), right.as_chunks::<64>());
            for ((left, right), word) in left.iter().zip(right).zip(&mut words) {
                // Bytes first, because the compiler vectorizes that loop and not one that shifts bits into place.
                let mut bytes = [0u8; 64];
                for ((byte, &left), &right) in bytes.iter_mut().zip(left).zip(right) {
                    *byte = (test(left, right) as u8).wrapping_neg();
                }
                *word = pack(&bytes);
            }
            for (i, (&a, &b)) in left_rest.iter().zip(right_rest).enumerate() {
                words[left.len()] |= (test(a, b) as u64) << i;
            }
        },
    );
    BooleanBuffer::new(Buffer::from_vec(words), 0, left.len())
}

/// Those of the set `bits` whose positions pass.
#[inline]
pub fn retain(bits: &BooleanBuffer, mut test: impl FnMut(usize) -> bool) -> BooleanBuffer {
    let mut words = vec![0u64; bits.len().div_ceil(64)];
    for position in bits.set_indices() {
        words[position / 64] |= u64::from(test(position)) << (position % 64);
    }
    BooleanBuffer::new(Buffer::from_vec(words), 0, bits.len())
}

/// The top bit of each byte.
#[inline(always)]
pub(super) fn pack(bytes: &[u8; 64]) -> u64 {
    bytes.as_chunks().0.iter().enumerate().fold(0, |word, (i, part)| word | u64::from(top_bits(part)) << (16 * i))
}

#[inline(always)]
pub(super) fn top_bits(bytes: &[u8; 16]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    if super::has_sse2() {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_movemask_epi8};
        // SAFETY: every x86-64 processor has SSE2, and there are 16 bytes.
        return unsafe { _mm_movemask_epi8(_mm_loadu_si128(bytes.as_ptr().cast())) } as u32;
    }
    let of_word = |word: u64| ((word & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56) as u32;
    let bytes = u128::from_le_bytes(*bytes);
    of_word(bytes as u64) | of_word((bytes >> 64) as u64) << 8
}

#[inline]
pub fn count(bits: &BooleanBuffer) -> usize {
    vectorized(
        #[inline(always)]
        || words(bits).map(|word| word.count_ones() as usize).sum(),
    )
}

#[inline(always)]
pub(super) fn words(bits: &BooleanBuffer) -> impl Iterator<Item = u64> {
    let chunks = bits.bit_chunks();
    chunks.iter().chain((chunks.remainder_len() > 0).then(|| chunks.remainder_bits()))
}

/// The positions of the set bits.
pub fn positions(bits: &BooleanBuffer) -> Vec<u32> {
    let total = count(bits);
    let mut out = vec![0u32; total + 8];
    vectorized(
        #[inline(always)]
        || {
            let mut at = 0;
            for (index, mut word) in words(bits).enumerate() {
                let (base, mut next) = (index as u32 * 64, at);
                at += word.count_ones() as usize;
                // Eight at a time, spare ones overwritten later: a branch per bit would be mispredicted.
                while word != 0 {
                    for slot in &mut out[next..next + 8] {
                        *slot = base + word.trailing_zeros();
                        word &= word.wrapping_sub(1);
                    }
                    next += 8;
                }
            }
        },
    );
    out.truncate(total);
    out
}

/// The position of the last set bit.
pub fn last_position(bits: &BooleanBuffer) -> Option<usize> {
    let word_at = |start: usize| bits.inner().bit_chunks(bits.offset() + start, (bits.len() - start).min(64));
    (0..bits.len()).step_by(64).rev().find_map(|start| {
        let word = word_at(start).iter_padded().next()?;
        Some(start + word.checked_ilog2()? as usize)
    })
}

/// For each set position of `starts`, how many of `bits` are set from there up to the next one, or to the end.
pub fn count_between(bits: &BooleanBuffer, starts: &BooleanBuffer) -> Vec<u32> {
    let (mut counts, mut ranked) = (positions(starts), Vec::with_capacity(bits.len().div_ceil(64)));
    vectorized(
        #[inline(always)]
        || {
            let mut before = 0;
            for word in words(bits) {
                ranked.push((word, before));
                before += word.count_ones();
            }
            // From the end, each position gives way to its count.
            for slot in counts.iter_mut().rev() {
                let (word, before_word) = ranked[*slot as usize / 64];
                let own = before_word + (word & !(u64::MAX << (*slot % 64))).count_ones();
                (*slot, before) = (before - own, own);
            }
        },
    );
    counts
}

/// The bits of `bits` at the set positions of `mask`, which is as long.
pub fn compress(bits: &BooleanBuffer, mask: &BooleanBuffer) -> BooleanBuffer {
    #[cfg(target_arch = "x86_64")]
    if super::has_avx2() {
        // SAFETY: the processor has BMI2.
        return compress_with(bits, mask, |word, mask| unsafe { std::arch::x86_64::_pext_u64(word, mask) });
    }
    compress_with(bits, mask, compress_word)
}

/// [`compress`], for one word.
#[inline]
pub fn compress_word(word: u64, mask: u64) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if super::has_avx2() {
        // SAFETY: the processor has BMI2.
        return unsafe { std::arch::x86_64::_pext_u64(word, mask) };
    }
    set_bits(mask).enumerate().fold(0, |out, (to, from)| out | (word >> from & 1) << to)
}

/// The inverse of [`compress`]: `bits`, one for each set position of `mask`, moved to those positions.
pub fn expand(bits: &BooleanBuffer, mask: &BooleanBuffer) -> BooleanBuffer {
    #[cfg(target_arch = "x86_64")]
    if super::has_avx2() {
        // SAFETY: the processor has BMI2.
        return expand_with(bits, mask, |word, mask| unsafe { std::arch::x86_64::_pdep_u64(word, mask) });
    }
    expand_with(bits, mask, |word, mask| {
        set_bits(mask).enumerate().fold(0, |out, (from, to)| out | (word >> from & 1) << to)
    })
}

fn set_bits(word: u64) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)))
        .take_while(|&word| word != 0)
        .map(u64::trailing_zeros)
}

#[inline(always)]
fn compress_with(bits: &BooleanBuffer, mask: &BooleanBuffer, extract: impl Fn(u64, u64) -> u64) -> BooleanBuffer {
    let mut out = vec![0u64; mask.len() / 64 + 2];
    let mut len = 0;
    vectorized(
        #[inline(always)]
        || {
            for (word, mask) in words(bits).zip(words(mask)) {
                let kept = (extract(word, mask) as u128) << (len % 64);
                out[len / 64] |= kept as u64;
                out[len / 64 + 1] = (kept >> 64) as u64;
                len += mask.count_ones() as usize;
            }
        },
    );
    BooleanBuffer::new(Buffer::from_vec(out), 0, len)
}

#[inline(always)]
fn expand_with(bits: &BooleanBuffer, mask: &BooleanBuffer, deposit: impl Fn(u64, u64) -> u64) -> BooleanBuffer {
    let dense: Vec<u64> = words(bits).chain([0, 0]).collect();
    let mut out = vec![0u64; mask.len().div_ceil(64)];
    vectorized(
        #[inline(always)]
        || {
            let mut at = 0;
            for (word, mask) in out.iter_mut().zip(words(mask)) {
                let next = (dense[at / 64] as u128 | (dense[at / 64 + 1] as u128) << 64) >> (at % 64);
                *word = deposit(next as u64, mask);
                at += mask.count_ones() as usize;
            }
        },
    );
    BooleanBuffer::new(Buffer::from_vec(out), 0, mask.len())
}

/// Appends `bits`, or `len` set bits for `None`.
pub fn append_or_set(builder: &mut BooleanBufferBuilder, bits: Option<&BooleanBuffer>, len: usize) {
    match bits {
        Some(bits) => builder.append_buffer(bits),
        None => builder.append_n(len, true),
    }
}
