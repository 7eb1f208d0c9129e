//! Searching the text of many values at once. Where they lie in order, each buffer is searched once, as a whole.

use arrow_array::{Array, BinaryViewArray, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer};
use memchr::arch::all::packedpair::Pair;
use memchr::memmem::Finder;

use super::bits::pack;
use super::vectorized;
use super::views::{INLINE, long_value};

/// Something of a fixed length to look for.
pub trait Needle {
    fn width(&self) -> usize;
    fn find(&self, text: &[u8]) -> Option<usize>;
}

impl Needle for Finder<'_> {
    #[inline]
    fn width(&self) -> usize {
        self.needle().len()
    }

    #[inline]
    fn find(&self, text: &[u8]) -> Option<usize> {
        Finder::find(self, text)
    }
}

/// Bytes that agree with two spellings of a text in each bit in which those agree with each other.
#[derive(Debug)]
pub struct EitherSpelling {
    /// Each byte with all the bits set that do not matter, and those bits.
    bytes: Box<[(u8, u8)]>,
    /// The places of its two rarest bytes.
    probes: [usize; 2],
}

impl EitherSpelling {
    /// A longer one would make the search quadratic in the worst case.
    pub const LONGEST: usize = 32;

    /// The two are as long, and the first is the commoner.
    pub fn new(first: &[u8], second: &[u8]) -> Self {
        assert!((1..=Self::LONGEST).contains(&first.len()) && first.len() == second.len());
        let probes = Pair::new(first).map_or([0, 0], |pair| [pair.index1().into(), pair.index2().into()]);
        Self { bytes: first.iter().zip(second).map(|(a, b)| (a | b, a ^ b)).collect(), probes }
    }
}

impl Needle for EitherSpelling {
    fn width(&self) -> usize {
        self.bytes.len()
    }

    fn find(&self, text: &[u8]) -> Option<usize> {
        let agrees = |byte: u8, (wanted, ignored): (u8, u8)| byte | ignored == wanted;
        let is_at = |&start: &usize| text[start..].iter().zip(&self.bytes).all(|(&byte, &own)| agrees(byte, own));
        let starts = (text.len() + 1).checked_sub(self.bytes.len())?;
        let [first, second] = self.probes.map(|probe| text[probe..][..starts].as_chunks::<64>().0);
        let wanted = self.probes.map(|probe| self.bytes[probe]);
        vectorized(
            #[inline(always)]
            || {
                for (chunk, (first, second)) in first.iter().zip(second).enumerate() {
                    let mut flags = [0u8; 64];
                    for ((flag, &first), &second) in flags.iter_mut().zip(first).zip(second) {
                        *flag = u8::from(agrees(first, wanted[0]) & agrees(second, wanted[1])).wrapping_neg();
                    }
                    let mut candidates = pack(&flags);
                    while candidates != 0 {
                        let start = chunk * 64 + candidates.trailing_zeros() as usize;
                        if is_at(&start) {
                            return Some(start);
                        }
                        candidates &= candidates - 1;
                    }
                }
                (first.len() * 64..starts).find(is_at)
            },
        )
    }
}

/// Any byte that is not ASCII.
struct HighByte;

impl Needle for HighByte {
    fn width(&self) -> usize {
        1
    }

    #[inline(always)]
    fn find(&self, text: &[u8]) -> Option<usize> {
        let (chunks, rest) = text.as_chunks::<64>();
        for (chunk, bytes) in chunks.iter().enumerate() {
            if let high @ 1.. = pack(bytes) {
                return Some(chunk * 64 + high.trailing_zeros() as usize);
            }
        }
        rest.iter().position(|byte| !byte.is_ascii()).map(|place| chunks.len() * 64 + place)
    }
}

/// Which values contain the needle.
pub fn containing(array: &BinaryViewArray, needle: &impl Needle) -> BooleanBuffer {
    let (views, buffers, width) = (array.views(), array.data_buffers(), needle.width());
    let mut words = vec![0u64; views.len().div_ceil(64)];
    // Places are a buffer's index and an offset in it. No match starts in `from..hit`.
    let (mut from, mut hit) = (0, 0);
    for (row, &view) in views.iter().enumerate() {
        let (len, place) = (view as u32 as usize, ((view >> 64) as u64).rotate_left(32));
        if len < width || len > INLINE && from <= place && place + ((len - width) as u64) < hit {
            continue;
        }
        let matches = if len <= INLINE {
            needle.find(&view.to_le_bytes()[4..4 + len]).is_some()
        } else if place < from {
            needle.find(long_value(buffers, view)).is_some()
        } else {
            if place >= hit {
                let rest = &buffers[(place >> 32) as usize][place as u32 as usize..];
                (from, hit) =
                    (place, needle.find(rest).map_or(place | u64::from(u32::MAX), |found| place + found as u64));
            }
            hit <= place + (len - width) as u64
        };
        words[row / 64] |= u64::from(matches) << (row % 64);
    }
    BooleanBuffer::new(Buffer::from_vec(words), 0, views.len())
}

/// The same values as text, or the position of one that is not UTF-8.
pub fn to_text(array: &BinaryViewArray) -> Result<StringViewArray, usize> {
    let is_invalid = |&row: &usize| simdutf8::basic::from_utf8(array.value(row)).is_err();
    let buffered: usize = array.data_buffers().iter().map(Buffer::len).sum();
    // Searching whole buffers is much quicker per byte, unless the values are long or use little of them.
    let invalid = if buffered > array.len() * 512 {
        (0..array.len()).find(is_invalid)
    } else if is_ascii(array) {
        None
    } else {
        containing(array, &HighByte).set_indices().find(is_invalid)
    };
    match invalid {
        Some(invalid) if array.is_valid(invalid) => Err(invalid),
        // What lies under a NULL must be text too, so blank it.
        Some(_) => to_text(&array.iter().collect()),
        // SAFETY: every value, NULL or not, is ASCII or was validated as UTF-8.
        None => Ok(unsafe { array.clone().to_string_view_unchecked() }),
    }
}

fn is_ascii(array: &BinaryViewArray) -> bool {
    // An inline value is padded with zeros, and a long one's prefix is checked with its buffer.
    let inline_bits = |view: u128| if view as u32 as usize <= INLINE { view as u64 | (view >> 64) as u64 } else { 0 };
    vectorized(
        #[inline(always)]
        || {
            for part in array.data_buffers().iter().flat_map(|buffer| buffer.chunks(4096)) {
                if !part.iter().fold(0, |all, byte| all | byte).is_ascii() {
                    return false;
                }
            }
            array.views().iter().fold(0, |all, &view| all | inline_bits(view)) & 0x8080_8080_8080_8080 == 0
        },
    )
}
