//! Snappy's raw format.
//!
//! Where an element starts depends on all before it, which makes a plain decoder wait for one load after another. Here,
//! vectors first work out for every byte what a sequence (perhaps a short literal, then a copy) would be if it started there.

use std::arch::asm;
use std::arch::x86_64::*;
use std::mem::offset_of;

use super::copy::{Output, copy_by, pattern};
use super::input::take_number;

/// How many bytes of the input are looked at in one go.
const STRETCH: usize = 2048;
/// How far beyond its start a sequence is read.
const REACH: usize = 32;
/// Writing by words is tried again after this many stretches.
const TRIAL_EVERY: usize = 15;

/// How much of a long input is given at a time.
pub(super) const STEP_LEN: usize = 1 << 20;
/// More than the longest literal of the usual encoders, and a stretch before it.
const STEP_MARGIN: usize = 72 << 10;

pub(super) struct Decoder {
    pub len: usize,
    pub has_only_a_part: bool,
}

/// Marks a sequence's length if its copy is not a short one, or needs bytes that the sequence itself writes.
const UNUSUAL: u8 = 0x80;

/// From its place `16 - n` on, `n` bytes are set.
static FIRST_BYTES: [[u8; 16]; 2] = [[0xff; 16], [0; 16]];

/// By where in a stretch a sequence starts.
#[repr(C, align(32))]
struct Sequences {
    /// In the input. At most 20.
    size: [u8; STRETCH + REACH],
    /// The place in [`FIRST_BYTES`] for its literals, of which there are at most 15.
    mask: [u8; STRETCH],
    /// In the output: at most 79, perhaps with [`UNUSUAL`]. The places after the stretch are all marked so.
    len: [u8; STRETCH + REACH],
    /// 0 if the copy is not a short one.
    offset: [u16; STRETCH],
    /// How many were too long for a word.
    misses: usize,
}

impl Sequences {
    /// Returns for how many bytes of `input`, all of which are at least [`REACH`] from its end.
    #[target_feature(enable = "avx2")]
    fn find(&mut self, input: &[u8]) -> usize {
        let count = input.len().saturating_sub(REACH).min(STRETCH) / 32 * 32;
        let every = _mm256_set1_epi8;
        let (and, add, equal) = (_mm256_and_si256, _mm256_add_epi8, _mm256_cmpeq_epi8);
        let places = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
        for at in (0..count).step_by(32) {
            // SAFETY: `count` leaves `REACH` bytes of the input to spare.
            let load = |ahead: usize| unsafe { _mm256_loadu_si256(input.as_ptr().add(at + ahead).cast()) };
            let stated = |tag| and(_mm256_srli_epi16::<2>(tag), every(63));
            // A longer literal is taken for the copy, whose tag then tells.
            let is_literal =
                and(equal(and(load(0), every(3)), every(0)), _mm256_cmpgt_epi8(every(15), stated(load(0))));
            let literals = and(add(stated(load(0)), every(1)), is_literal);
            let before_copy = _mm256_sub_epi8(literals, is_literal);
            // A shuffle gives 0 for a place with its top bit set.
            let [near, far] = [0x70, -16].map(|shift| add(add(places, before_copy), every(shift)));
            let [tag, low, high] = [0, 1, 2].map(|byte| {
                _mm256_or_si256(_mm256_shuffle_epi8(load(byte), near), _mm256_shuffle_epi8(load(byte + 16), far))
            });
            let kind = and(tag, every(3));
            let [has_one, has_two] = [1, 2].map(|bytes| equal(kind, every(bytes)));
            let copied = _mm256_blendv_epi8(stated(tag), add(and(stated(tag), every(7)), every(3)), has_one);
            let len = add(add(literals, copied), every(1));
            let low = and(low, _mm256_or_si256(has_one, has_two));
            let high = _mm256_or_si256(and(high, has_two), and(and(_mm256_srli_epi16::<5>(tag), every(7)), has_one));
            let is_near = and(equal(high, every(0)), _mm256_cmpgt_epi8(len, _mm256_min_epu8(low, every(127))));
            let size = add(add(before_copy, kind), every(1));
            let halves = [_mm256_unpacklo_epi8(low, high), _mm256_unpackhi_epi8(low, high)];
            // SAFETY: `count` is a multiple of 32, within the arrays.
            unsafe {
                let len = _mm256_or_si256(len, and(is_near, every(UNUSUAL as i8)));
                let mask = _mm256_sub_epi8(every(16), literals);
                for (to, bytes) in [(&mut self.size[..], size), (&mut self.mask, mask), (&mut self.len, len)] {
                    _mm256_storeu_si256(to.as_mut_ptr().add(at).cast(), bytes);
                }
                let offsets = self.offset.as_mut_ptr().add(at).cast::<__m256i>();
                _mm256_storeu_si256(offsets, _mm256_permute2x128_si256::<0x20>(halves[0], halves[1]));
                _mm256_storeu_si256(offsets.add(1), _mm256_permute2x128_si256::<0x31>(halves[0], halves[1]));
            }
        }
        self.len[count..count + REACH].fill(UNUSUAL);
        count
    }

    /// Writes the sequences from `at` on while each fits one store, until `out` passes `last`.
    ///
    /// A store that straddles two halves of a cache line can take five cycles, so literals and match are joined in a register.
    /// `BY_WORDS` is for values of up to eight bytes, and lets the next one's load be served by that store.
    ///
    /// # Safety
    /// As for [`Sequences::write`]. The output has been written from `start` to `out`, which is not beyond `last`.
    /// There is room for 16 bytes at `last`.
    #[target_feature(enable = "avx2,bmi1")]
    #[inline]
    unsafe fn write_short<const BY_WORDS: bool>(
        &self,
        input: *const u8,
        mut at: usize,
        [start, mut out, last]: [*mut u8; 3],
    ) -> (usize, *mut u8) {
        // It is assembly because it loads bytes that are not yet written, and because the size must be loaded first.
        macro_rules! join_and_store {
            ($widest:literal, [$($lines:literal),*], $($registers:tt)*) => {
                asm!(
                    ".p2align 5",
                    "2:",
                    "movzx {size:e}, byte ptr [{of} + {at} + {SIZE}]","add {size}, {at}",
                    "movzx {len:e}, byte ptr [{of} + {at} + {LEN}]",
                    concat!("cmp {len:e}, ", $widest),
                    "ja 3f",
                    "movzx {offset:e}, word ptr [{of} + 2 * {at} + {OFFSET}]",
                    "mov {from}, {out}",
                    "sub {from}, {offset}",
                    "cmp {from}, {start}",
                    "jl 3f",
                    "movzx {offset:e}, byte ptr [{of} + {at} + {MASK}]",
                    $($lines,)*
                    "mov {at}, {size}",
                    "add {out}, {len}",
                    "cmp {out}, {last}",
                    "jbe 2b",
                    "3:",
                    of = in(reg) self,
                    input = in(reg) input,
                    masks = in(reg) &FIRST_BYTES,
                    start = in(reg) start,
                    last = in(reg) last,
                    at = inout(reg) at,
                    out = inout(reg) out,
                    size = out(reg) _,
                    len = out(reg) _,
                    offset = out(reg) _,
                    from = out(reg) _,
                    SIZE = const offset_of!(Self, size),
                    LEN = const offset_of!(Self, len),
                    OFFSET = const offset_of!(Self, offset),
                    MASK = const offset_of!(Self, mask),
                    $($registers)*
                    options(nostack),
                )
            };
        }
        // SAFETY: unless its length is marked, a sequence starts below the count, so the input reaches far enough. Its match
        // then ends before `out`, and is checked not to begin before `start`. Whatever else is loaded lands beyond its length.
        unsafe {
            if BY_WORDS {
                join_and_store!(
                    8,
                    [
                        "mov {offset}, [{masks} + {offset}]",
                        "andn {from}, {offset}, [{from}]",
                        "and {offset}, [{input} + {at} + 1]",
                        "or {from}, {offset}",
                        "mov [{out}], {from}"
                    ],
                );
            } else {
                join_and_store!(
                    16,
                    [
                        "vmovdqu {mask}, [{masks} + {offset}]",
                        "vmovdqu {bytes}, [{from}]",
                        "vpblendvb {bytes}, {bytes}, [{input} + {at} + 1], {mask}",
                        "vmovdqu [{out}], {bytes}"
                    ],
                    mask = out(xmm_reg) _,
                    bytes = out(xmm_reg) _,
                );
            }
        }
        (at, out)
    }

    /// Writes the sequences from `at` on, while they are usual. Returns where it stopped.
    ///
    /// # Safety
    /// [`Sequences::find`] gave `count` for the bytes at `input`, and `at` is not beyond it.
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
        let (mut out, start, last) = (output.at, output.start, output.end.wrapping_sub(LONGEST));
        while out <= last {
            // SAFETY: there is room for the longest sequence, and no sequence reaches past the marks after `count`.
            (at, out) = unsafe { self.write_short::<BY_WORDS>(input, at, [start, out, last]) };
            if at >= count || out > last {
                break;
            }
            let (literals, offset) = (16 - usize::from(self.mask[at]), usize::from(self.offset[at]));
            let (middle, len) = (out.wrapping_add(literals), usize::from(self.len[at] & !UNUSUAL) - literals);
            if offset == 0 || offset > middle.addr() - start.addr() || offset < len && len > 16 {
                break;
            }
            // SAFETY: `at` is below `count`, so the input reaches far enough, and there is room. The match starts in what was
            // written, and none of its bytes is needed before it is there.
            unsafe {
                copy_by::<16>(input.add(at + 1), out, 0);
                if offset < len {
                    _mm_storeu_si128(middle.cast(), pattern(middle, offset));
                } else {
                    copy_by::<32>(middle.sub(offset), middle, 0);
                    copy_by::<32>(middle.sub(offset).add(32), middle.add(32), 0);
                }
                (at, out) = (at + usize::from(self.size[at]), middle.add(len));
            }
            self.misses += usize::from(BY_WORDS);
        }
        output.at = out;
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
    pub fn new(input: &mut &[u8]) -> Option<Self> {
        let stated = input.split_off(..=input.iter().take(5).position(|&byte| byte < 0x80)?)?;
        Some(Self {
            len: stated.iter().rfold(0, |len, &byte| len << 7 | usize::from(byte & 0x7f)),
            has_only_a_part: false,
        })
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt")]
    pub fn run(&self, input: &mut &[u8], out: &mut Output<'_>, wanted: usize) -> Option<bool> {
        let mut sequences = Sequences {
            size: [0; STRETCH + REACH],
            mask: [0; STRETCH],
            len: [0; STRETCH + REACH],
            offset: [0; STRETCH],
            misses: 0,
        };
        let mut until_trial = 0;
        // A part may end within an element, so the next part starts before that.
        let margin = if self.has_only_a_part { STEP_MARGIN } else { 0 };
        while out.len() < wanted && input.len() > margin {
            let stretch = *input;
            let (count, mut at) = (sequences.find(stretch), 0);
            while at < count.max(1) {
                // SAFETY: `count` is for this stretch, and the loop keeps `at` within it.
                at = unsafe {
                    let from = stretch.as_ptr();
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
            *input = &stretch[at..];
            until_trial = match until_trial {
                0 if std::mem::take(&mut sequences.misses) * 100 <= at => 0,
                0 => TRIAL_EVERY,
                _ => until_trial - 1,
            };
        }
        let has_ended = input.is_empty();
        (!has_ended || out.written().len() == self.len).then_some(has_ended)
    }
}
