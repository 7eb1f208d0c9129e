//! Snappy's raw format.
//!
//! Where an element starts depends on all before it, which makes a plain decoder wait for one load after another. Here,
//! vectors first work out for every byte what a sequence (perhaps a short literal, then a copy) would be if it started there.

use std::arch::x86_64::*;
use std::hint::cold_path;

use super::copy::{NEAR, Output, copy_by, pattern};
use super::take_number;

/// How many bytes of the input are looked at in one go.
const STRETCH: usize = 1024;
/// How far beyond its start a sequence is read.
const REACH: usize = 32;
/// Writing by words is tried again after this many stretches.
const TRIAL_EVERY: usize = 15;

pub(super) struct Decoder {
    used: usize,
    len: usize,
}

/// By where in a stretch a sequence starts.
#[repr(C, align(32))]
struct Sequences {
    /// In the input. At most 20.
    size: [u8; STRETCH],
    /// At most 15.
    literals: [u8; STRETCH],
    /// The tag where the copy should be.
    tag: [u8; STRETCH],
    /// How many were written as one word.
    words: usize,
}

/// What a copy's tag says. The offset is the copy's last two bytes, shifted right, plus `high`.
#[derive(Clone, Copy)]
#[repr(C, align(4))]
struct Copy {
    len: u8,
    shift: u8,
    high: u16,
}

/// Tags that are not those of short copies give the offset 0.
static COPIES: [Copy; 256] = {
    let (mut copies, mut tag) = ([Copy { len: 1, shift: 16, high: 0 }; 256], 0);
    while tag < 256 {
        match tag & 3 {
            1 => copies[tag] = Copy { len: 4 + (tag >> 2 & 7) as u8, shift: 8, high: (tag >> 5 << 8) as u16 },
            2 => copies[tag] = Copy { len: 1 + (tag >> 2) as u8, shift: 0, high: 0 },
            _ => {}
        }
        tag += 1;
    }
    copies
};

impl Sequences {
    /// Returns for how many bytes of `input`, all of which are at least [`REACH`] from its end.
    #[target_feature(enable = "avx2")]
    fn find(&mut self, input: &[u8]) -> usize {
        let count = input.len().saturating_sub(REACH).min(STRETCH) / 32 * 32;
        let every = _mm256_set1_epi8;
        let places = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
        for at in (0..count).step_by(32) {
            // SAFETY: `count` leaves 32 bytes of the input to spare.
            let [here, beyond] = [at, at + 16].map(|at| unsafe { _mm256_loadu_si256(input.as_ptr().add(at).cast()) });
            let stated = _mm256_and_si256(_mm256_srli_epi16::<2>(here), every(63));
            let is_literal = _mm256_cmpeq_epi8(_mm256_and_si256(here, every(3)), every(0));
            // A longer literal is taken for the copy, whose tag then tells.
            let is_short = _mm256_and_si256(is_literal, _mm256_cmpgt_epi8(every(15), stated));
            let literals = _mm256_and_si256(_mm256_add_epi8(stated, every(1)), is_short);
            let before_copy = _mm256_sub_epi8(literals, is_short);
            let place = _mm256_add_epi8(places, before_copy);
            let is_beyond = _mm256_cmpgt_epi8(place, every(15));
            let tag =
                _mm256_blendv_epi8(_mm256_shuffle_epi8(here, place), _mm256_shuffle_epi8(beyond, place), is_beyond);
            let size = _mm256_add_epi8(_mm256_add_epi8(before_copy, every(1)), _mm256_and_si256(tag, every(3)));
            for (to, bytes) in [(&mut self.size, size), (&mut self.literals, literals), (&mut self.tag, tag)] {
                // SAFETY: `count` is a multiple of 32, within the arrays.
                unsafe { _mm256_storeu_si256(to.as_mut_ptr().add(at).cast(), bytes) };
            }
        }
        count
    }

    /// Writes the sequences from `at` on, while they are usual and start below `count`. Returns where it stopped.
    /// `BY_WORDS` is for pages of eight-byte values. Elsewhere, asking whether a match is near is often mispredicted.
    ///
    /// # Safety
    /// [`Sequences::find`] gave `count` for the bytes at `input`, which are not the first of their slice.
    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
    #[inline]
    unsafe fn write<const BY_WORDS: bool>(
        &mut self,
        input: *const u8,
        mut at: usize,
        count: usize,
        output: &mut Output<'_>,
    ) -> usize {
        const LONGEST: usize = 15 + 64;
        let (mut out, start, last) = (output.at, output.start.addr() as isize, output.end.wrapping_sub(LONGEST));
        let mut words = 0;
        while at < count && out <= last {
            // SAFETY: `at` is below `count`, so the input reaches far enough, and there is room for the longest sequence.
            // Each branch checks that its source lies in what was written, and that no byte is needed before it is there.
            unsafe {
                let [size, literals, tag] =
                    [&self.size, &self.literals, &self.tag].map(|of| usize::from(*of.get_unchecked(at)));
                let (copy, source, middle) = (COPIES.get_unchecked(tag), input.add(at + 1), out.add(literals));
                let ending = usize::from(input.add(at + size).sub(2).cast::<u16>().read_unaligned());
                let (len, offset) =
                    (usize::from(copy.len), ending.wrapping_shr(copy.shift.into()) + usize::from(copy.high));
                if offset >= if BY_WORDS { NEAR } else { len } && middle.addr() as isize - offset as isize >= start {
                    copy_by::<16>(source, out, 0);
                    copy_by::<16>(middle.sub(offset), middle, 0);
                    if len > 16 {
                        cold_path();
                        copy_by::<16>(middle.sub(offset).add(16), middle.add(16), 0);
                        copy_by::<32>(middle.sub(offset).add(32), middle.add(32), 0);
                    }
                } else if BY_WORDS
                    && offset >= 8
                    && literals + len <= 8
                    && out.addr() as isize - offset as isize >= start
                {
                    // One store, from which the next value's load can be forwarded.
                    let [old, new] =
                        [out.sub(offset).cast_const(), source].map(|word| word.cast::<u64>().read_unaligned());
                    out.cast::<u64>().write_unaligned(_bzhi_u64(old ^ new, 8 * literals as u32) ^ old);
                    words += 1;
                } else if offset > 0 && len <= 16 && middle.addr() as isize - offset as isize >= start {
                    copy_by::<16>(source, out, 0);
                    _mm_storeu_si128(middle.cast(), pattern(middle, offset));
                } else {
                    break;
                }
                (at, out) = (at + size, middle.add(len));
            }
        }
        (output.at, self.words) = (out, self.words + words);
        at
    }
}

/// Takes one element of any form off the front of `input`. Returns whether it was a copy.
#[target_feature(enable = "avx2")]
#[inline]
fn write_element(input: &mut &[u8], out: &mut Output<'_>) -> Option<bool> {
    let tag = usize::from(*input.split_off_first()?);
    let mut number = |bytes| take_number(input, bytes).map(|number| number as usize);
    match tag & 3 {
        0 => {
            let len = 1 + if tag >> 2 < 60 { tag >> 2 } else { number((tag >> 2) - 59)? };
            out.literals(input, len)?;
            *input = &input[len..];
        }
        1 => out.repeat(tag >> 5 << 8 | number(1)?, 4 + (tag >> 2 & 7))?,
        2 => out.repeat(number(2)?, 1 + (tag >> 2))?,
        _ => out.repeat(number(4)?, 1 + (tag >> 2))?,
    }
    Some(tag & 3 != 0)
}

impl Decoder {
    pub fn new(input: &[u8]) -> Option<Self> {
        let used = 1 + input.iter().take(5).position(|&byte| byte < 0x80)?;
        Some(Self { used, len: input[..used].iter().rfold(0, |len, &byte| len << 7 | usize::from(byte & 0x7f)) })
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
    pub fn run(&mut self, input: &[u8], out: &mut Output<'_>, wanted: usize) -> Option<bool> {
        let mut sequences = Sequences { size: [0; STRETCH], literals: [0; STRETCH], tag: [0; STRETCH], words: 0 };
        let mut until_trial = 0;
        while out.len() < wanted && self.used < input.len() {
            let stretch = &input[self.used..];
            let (count, mut at) = (sequences.find(stretch), 0);
            while at < count.max(1) {
                // SAFETY: the stated length comes before the stretch.
                at = unsafe {
                    let from = input.as_ptr().add(self.used);
                    if until_trial == 0 {
                        sequences.write::<true>(from, at, count, out)
                    } else {
                        sequences.write::<false>(from, at, count, out)
                    }
                };
                let mut rest = &stretch[at..];
                if !write_element(&mut rest, out)? && !rest.is_empty() {
                    write_element(&mut rest, out)?;
                }
                at = stretch.len() - rest.len();
            }
            self.used += at;
            until_trial = match until_trial {
                0 if std::mem::take(&mut sequences.words) * 10 >= at => 0,
                0 => TRIAL_EVERY,
                _ => until_trial - 1,
            };
        }
        let has_ended = self.used == input.len();
        (!has_ended || out.written().len() == self.len).then_some(has_ended)
    }
}
