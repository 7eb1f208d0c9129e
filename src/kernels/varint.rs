//! Runs of base-128 varints. Their ends are found 64 bytes at a time, so no value waits for the one before it.

use super::bits::pack;
use super::{unzigzag, vectorized};

/// Decodes zigzag varints of up to eight bytes while `input` has a whole block left, and stops at a longer one.
/// Returns the number of bytes and of values.
pub(crate) fn decode_short(input: &[u8], out: &mut [i64]) -> (usize, usize) {
    vectorized(
        #[inline(always)]
        || {
            let (mut read, mut done) = (0, 0);
            while let Some(block) = input[read..].first_chunk::<72>() {
                let (mut ends, mut start) = (!pack(block.first_chunk().expect("64 bytes")), 0);
                let count = (ends.count_ones() as usize).min(out.len() - done);
                for (index, value) in out[done..done + count].iter_mut().enumerate() {
                    let end = ends.trailing_zeros() as usize + 1;
                    if end - start > 8 {
                        return (read + start, done + index);
                    }
                    let bytes = u64::from_le_bytes(*block[start % 64..].first_chunk().expect("8 bytes"));
                    *value = unzigzag(squeeze(bytes & u64::MAX >> (64 - 8 * (end - start))));
                    (ends, start) = (ends & (ends - 1), end);
                }
                if count == 0 {
                    break;
                }
                (read, done) = (read + start, done + count);
            }
            (read, done)
        },
    )
}

/// Joins the low seven bits of each byte.
#[inline(always)]
fn squeeze(bytes: u64) -> u64 {
    let pairs = bytes & 0x007f_007f_007f_007f | (bytes & 0x7f00_7f00_7f00_7f00) >> 1;
    let quads = pairs & 0x0000_3fff_0000_3fff | (pairs & 0x3fff_0000_3fff_0000) >> 2;
    quads & 0x0fff_ffff | (quads & 0x0fff_ffff_0000_0000) >> 4
}

/// Passes over up to `count` varints. Returns the number of bytes, which may end inside one, and of whole varints.
pub(crate) fn skip(input: &[u8], count: usize) -> (usize, usize) {
    vectorized(
        #[inline(always)]
        || {
            let (mut read, mut done) = (0, 0);
            for block in input.as_chunks::<64>().0 {
                let ends = pack(block).count_zeros() as usize;
                if done + ends >= count {
                    break;
                }
                (read, done) = (read + 64, done + ends);
            }
            while done < count && read < input.len() {
                (read, done) = (read + 1, done + usize::from(input[read] < 0x80));
            }
            (read, done)
        },
    )
}
