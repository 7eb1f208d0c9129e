//! Decoding runs of integers, in RLE versions 1 and 2.

use unionscan_kernels::unpack::{MSB_FIRST, unpack, value_at};
use unionscan_kernels::{unzigzag, vectorized};

pub(crate) const LONGEST_RUN: usize = 512;
/// Runs are written whole and in groups of eight, so this much may be written past the last value wanted.
pub(crate) const SLACK: usize = LONGEST_RUN + 16;
const WIDTHS: [u8; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

/// What a stream decodes to. The narrower it is, the more values fit a vector.
pub(crate) trait Integer: arrow::datatypes::ArrowNativeType {
    fn truncate(value: i64) -> Self;
    /// From up to 32 unpacked bits.
    fn widen(bits: u32, signed: bool) -> Self;
    /// `first + index * step`, wrapping.
    fn step(first: i64, step: i64, index: usize) -> Self;
}

macro_rules! integer {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            #[inline(always)]
            fn truncate(value: i64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn widen(bits: u32, signed: bool) -> Self {
                if signed { ((bits >> 1) as i32 ^ -((bits & 1) as i32)) as Self } else { bits as Self }
            }

            #[inline(always)]
            fn step(first: i64, step: i64, index: usize) -> Self {
                (first as Self).wrapping_add((step as Self).wrapping_mul(index as Self))
            }
        }
    )*};
}
integer!(u32, i32, i64);

#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    pub version_2: bool,
    pub signed: bool,
}

/// Why decoding stopped short.
pub(crate) enum Stop {
    NeedsBytes,
    Damaged,
}

/// Decodes whole runs into `out[done..]` until `goal` is reached. Returns the bytes used and the new `done`.
pub(crate) fn decode_runs<T: Integer>(
    input: &[u8],
    encoding: Encoding,
    out: &mut [T],
    mut done: usize,
    goal: usize,
) -> (usize, usize, Option<Stop>) {
    vectorized(
        #[inline(always)]
        || {
            let (mut at, mut scratch) = (0, [0; LONGEST_RUN]);
            while done < goal {
                let (input, out) = (&input[at..], &mut out[done..done + SLACK]);
                let decoded = match (encoding.version_2, encoding.signed) {
                    (true, true) => decode_run_v2(input, true, out, &mut scratch),
                    (true, false) => decode_run_v2(input, false, out, &mut scratch),
                    (false, signed) => decode_run_v1(input, signed, out).ok_or(Stop::NeedsBytes),
                };
                match decoded {
                    Ok((bytes, count)) => (at, done) = (at + bytes, done + count),
                    Err(stop) => return (at, done, Some(stop)),
                }
            }
            (at, done, None)
        },
    )
}

#[inline(always)]
fn varint(input: &[u8], at: &mut usize) -> Option<u64> {
    let mut value = 0;
    for shift in (0..).step_by(7) {
        let byte = *input.get(*at)?;
        *at += 1;
        value |= u64::from(byte & 0x7f).wrapping_shl(shift);
        if byte < 0x80 {
            break;
        }
    }
    Some(value)
}

#[inline(always)]
fn with_sign(value: u64, signed: bool) -> i64 {
    if signed { unzigzag(value) } else { value as i64 }
}

#[inline(always)]
fn fill_steps<T: Integer>(out: &mut [T], count: usize, first: i64, step: i64) {
    out[..count].iter_mut().enumerate().for_each(|(index, value)| *value = T::step(first, step, index));
}

#[inline(always)]
fn decode_run_v1<T: Integer>(input: &[u8], signed: bool, out: &mut [T]) -> Option<(usize, usize)> {
    let header = usize::from(*input.first()?);
    if header < 0x80 {
        let (step, mut at) = (*input.get(1)? as i8, 2);
        fill_steps(out, header + 3, with_sign(varint(input, &mut at)?, signed), step.into());
        return Some((at, header + 3));
    }
    let mut at = 1;
    for value in &mut out[..256 - header] {
        *value = T::truncate(with_sign(varint(input, &mut at)?, signed));
    }
    Some((at, 256 - header))
}

/// A version 2 run whose bytes are all at hand.
pub(crate) struct Run {
    pub count: usize,
    pub bytes: usize,
    /// Where its packed values start, and their width.
    packed: usize,
    width: usize,
    kind: RunKind,
}

enum RunKind {
    Repeat,
    Direct,
    Patched { patches: usize, patch_width: usize, entry_width: usize },
    Delta { first: u64, step: i64 },
}

impl Run {
    /// The value that it repeats, if it is a long run of one.
    pub fn constant(&self, signed: bool) -> Option<i64> {
        match self.kind {
            RunKind::Delta { first, step: 0 } if self.width == 0 => Some(with_sign(first, signed)),
            _ => None,
        }
    }

    /// Its deltas vary, and the first is 0. ORC's own readers then add the others, and `orc-rust` subtracts them.
    #[cfg(any(test, fuzzing))]
    pub fn starts_level(&self) -> bool {
        matches!(self.kind, RunKind::Delta { step: 0, .. }) && self.width > 0
    }

    #[inline(always)]
    pub fn parse(input: &[u8]) -> Option<Self> {
        let &[first, second] = input.first_chunk()?;
        let (width, count) = (
            usize::from(WIDTHS[usize::from(first >> 1 & 31)]),
            (usize::from(first & 1) << 8 | usize::from(second)) + 1,
        );
        let run = |packed: usize, values: usize, kind| Self {
            count,
            bytes: packed + (values * width).div_ceil(8),
            packed,
            width,
            kind,
        };
        let run = match first >> 6 {
            0 => {
                let bytes = usize::from(first >> 3) + 1;
                Self {
                    count: usize::from(first & 7) + 3,
                    bytes: 1 + bytes,
                    packed: 1,
                    width: bytes * 8,
                    kind: RunKind::Repeat,
                }
            }
            1 => run(2, count, RunKind::Direct),
            2 => {
                let &[_, _, third, fourth] = input.first_chunk()?;
                let (patches, patch_width) = (usize::from(fourth & 31), usize::from(WIDTHS[usize::from(third & 31)]));
                let needed = patch_width + usize::from(fourth >> 5) + 1;
                let entry_width =
                    WIDTHS.iter().map(|&width| usize::from(width)).find(|&width| width >= needed).unwrap_or(needed);
                let run =
                    run(4 + usize::from(third >> 5) + 1, count, RunKind::Patched { patches, patch_width, entry_width });
                Self { bytes: run.bytes + (patches * entry_width).div_ceil(8), ..run }
            }
            _ => {
                let mut at = 2;
                let kind = RunKind::Delta { first: varint(input, &mut at)?, step: unzigzag(varint(input, &mut at)?) };
                if first >> 1 & 31 == 0 {
                    Self { width: 0, ..run(at, 0, kind) }
                } else {
                    run(at, count.saturating_sub(2), kind)
                }
            }
        };
        (run.bytes <= input.len()).then_some(run)
    }
}

/// Unpacks `count` values, and perhaps a few more, through `narrow` or `wide` as their width demands.
#[inline(always)]
fn unpack_into<T>(
    data: &[u8],
    width: usize,
    count: usize,
    out: &mut [T],
    scratch: &mut [u32; LONGEST_RUN],
    mut narrow: impl FnMut(u32) -> T,
    mut wide: impl FnMut(u64) -> T,
) {
    if width <= 32 {
        let bits = &mut scratch[..count.next_multiple_of(8)];
        unpack::<MSB_FIRST>(data, width, bits);
        for (out, bits) in out.as_chunks_mut::<8>().0.iter_mut().zip(bits.as_chunks::<8>().0) {
            for (value, &bits) in out.iter_mut().zip(bits) {
                *value = narrow(bits);
            }
        }
    } else {
        out[..count]
            .iter_mut()
            .enumerate()
            .for_each(|(index, value)| *value = wide(value_at::<MSB_FIRST>(data, width, index)));
    }
}

#[inline(always)]
fn decode_run_v2<T: Integer>(
    input: &[u8],
    signed: bool,
    out: &mut [T],
    scratch: &mut [u32; LONGEST_RUN],
) -> Result<(usize, usize), Stop> {
    let Run { count, bytes, packed, width, kind } = Run::parse(input).ok_or(Stop::NeedsBytes)?;
    let data = &input[packed..];
    match kind {
        RunKind::Repeat => out[..16].fill(T::truncate(with_sign(value_at::<MSB_FIRST>(data, width, 0), signed))),
        RunKind::Direct => unpack_into(
            data,
            width,
            count,
            out,
            scratch,
            |bits| T::widen(bits, signed),
            |bits| T::truncate(with_sign(bits, signed)),
        ),
        RunKind::Delta { first, step } if width == 0 => fill_steps(out, count, with_sign(first, signed), step),
        RunKind::Delta { first, step } => {
            fill_steps(out, 2, with_sign(first, signed), step);
            // The first step's sign is that of all the others.
            let (value, sign) =
                (std::cell::Cell::new(with_sign(first, signed).wrapping_add(step)), if step < 0 { -1 } else { 1 });
            let next = |delta: u64| {
                value.set(value.get().wrapping_add((delta as i64).wrapping_mul(sign)));
                T::truncate(value.get())
            };
            unpack_into(data, width, count.saturating_sub(2), &mut out[2..], scratch, |delta| next(delta.into()), next);
        }
        RunKind::Patched { patches, patch_width, entry_width } => {
            if entry_width > 64 {
                return Err(Stop::Damaged);
            }
            // The base is a sign bit and a magnitude.
            let base_width = (packed - 4) * 8;
            let stored = value_at::<MSB_FIRST>(&input[4..], base_width, 0);
            let magnitude = (stored & !(1 << (base_width - 1))) as i64;
            let base = if stored >> (base_width - 1) == 1 { -magnitude } else { magnitude };
            let based = |bits: u64| T::truncate(base.wrapping_add(bits as i64));
            unpack_into(data, width, count, out, scratch, |bits| based(bits.into()), based);
            let list = &data[(count * width).div_ceil(8)..];
            let (mut index, mut last_patched) = (0usize, None);
            for entry in (0..patches).map(|patch| value_at::<MSB_FIRST>(list, entry_width, patch)) {
                let (gap, patch) = (entry >> patch_width, entry & ((1 << patch_width) - 1));
                index = index.saturating_add(gap as usize);
                // Readers disagree on a value with two patches.
                if index >= count || last_patched == Some(index) {
                    return Err(Stop::Damaged);
                }
                let only_bridges_a_gap = gap == 255 && patch == 0;
                if !only_bridges_a_gap {
                    let high_bits = patch.unbounded_shl(width as u32);
                    out[index] = based(value_at::<MSB_FIRST>(data, width, index) | high_bits);
                    last_patched = Some(index);
                }
            }
        }
    }
    Ok((bytes, count))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &[u8], version_2: bool) -> Vec<i64> {
        let mut out = vec![0; SLACK + 1];
        let (used, count, stop) = decode_runs(bytes, Encoding { version_2, signed: false }, &mut out, 0, 1);
        assert!(used == bytes.len() && stop.is_none());
        out[..count].to_vec()
    }

    /// The worked examples of the ORC specification.
    #[test]
    fn each_kind_of_run_decodes_as_specified() {
        assert_eq!(decode(&[0x61, 0xff, 0x64], false), (1..=100).rev().collect::<Vec<_>>());
        assert_eq!(decode(&[0xfb, 2, 3, 6, 7, 11], false), [2, 3, 6, 7, 11]);
        assert_eq!(decode(&[0x0a, 0x27, 0x10], true), [10_000; 5]);
        assert_eq!(
            decode(&[0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef], true),
            [23713, 43806, 57005, 48879]
        );
        assert_eq!(
            decode(&[0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46], true),
            [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]
        );
        let patched = [
            0x8e, 0x09, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46, 0x50, 0x5a, 0xfc, 0xe8,
        ];
        assert_eq!(decode(&patched, true), [2030, 2000, 2020, 1_000_000, 2040, 2050, 2060, 2070, 2080, 2090]);
    }

    #[test]
    fn a_value_with_two_patches_is_damage() {
        // Two values of 8 bits on a base of 0. Each patch has 1 bit of gap and 7 of value.
        let run = |second_patch: u8| [0x8e, 0x01, 0x06, 0x02, 0x00, 5, 6, 0x01, second_patch];
        assert_eq!(decode(&run(0x82), true), [256 + 5, 512 + 6]);
        let encoding = Encoding { version_2: true, signed: false };
        let (.., stop) = decode_runs(&run(0x02), encoding, &mut [0i64; SLACK + 1], 0, 1);
        assert!(matches!(stop, Some(Stop::Damaged)));
    }
}
