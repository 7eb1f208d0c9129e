//! Holds each decoder against its library, on any bytes. The fuzz targets and the seeded tests both call this.

use fastrand::Rng;

use super::{Decoder, SLACK};

/// Longer output is refused by both sides.
const LONGEST_OUTPUT: usize = 1 << 19;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codec {
    Snappy,
    Zstd,
}

impl Codec {
    /// Takes `input` first as compressed bytes, and then as bytes for the library to compress. Returns whether ours
    /// accepted them as compressed.
    pub fn check(self, input: &[u8]) -> bool {
        let rng = &mut Rng::with_seed(twox_hash::XxHash64::oneshot(0, input));
        let theirs = self.decompress_by_library(input);
        // An output that just fills its room is the likeliest to overrun it.
        let room = theirs.as_ref().map_or(LONGEST_OUTPUT, Vec::len) + [0, 0, 1, 100][rng.usize(..4)];
        let ours = self.decode(rng, input, room.min(LONGEST_OUTPUT));
        if ours.is_some() && !self.has_window_beyond_library(input) {
            assert!(ours == theirs, "ours accepts what the library refuses or reads otherwise");
        }
        let compressed = self.compress(rng, input);
        self.check_comes_back(rng, &compressed, input);
        ours.is_some()
    }

    /// Without AVX2 there is no decoder of ours, and nothing may come back.
    pub(super) fn check_comes_back(self, rng: &mut Rng, compressed: &[u8], data: &[u8]) {
        let ours = self.decode(rng, compressed, data.len());
        assert!(
            ours.as_deref() == crate::has_avx2().then_some(data),
            "{self:?} does not give back what was compressed"
        );
    }

    pub(super) fn compress(self, rng: &mut Rng, data: &[u8]) -> Vec<u8> {
        use zstd::zstd_safe::CParameter::{ChecksumFlag, ContentSizeFlag};
        if self == Self::Snappy {
            return snap::raw::Encoder::new().compress_vec(data).unwrap();
        }
        let mut compressor = zstd::bulk::Compressor::new([-3, 1, 1, 3, 7, 16][rng.usize(..6)]).unwrap();
        compressor.set_parameter(ChecksumFlag(rng.u8(..4) == 0)).unwrap();
        compressor.set_parameter(ContentSizeFlag(rng.bool())).unwrap();
        compressor.compress(data).unwrap()
    }

    fn decompress_by_library(self, input: &[u8]) -> Option<Vec<u8>> {
        match self {
            Self::Snappy => {
                snap::raw::decompress_len(input).ok().filter(|&len| len <= LONGEST_OUTPUT)?;
                snap::raw::Decoder::new().decompress_vec(input).ok()
            }
            Self::Zstd => zstd::bulk::decompress(input, LONGEST_OUTPUT).ok(),
        }
    }

    /// The library refuses a window of more than 2 GiB. We keep none, so its size does not matter to us.
    fn has_window_beyond_library(self, input: &[u8]) -> bool {
        const SINGLE_SEGMENT: u8 = 1 << 5;
        match (self, input) {
            (Self::Zstd, [_, _, _, _, flags, window, ..]) => flags & SINGLE_SEGMENT == 0 && 10 + (window >> 3) > 31,
            _ => false,
        }
    }

    /// In steps, after other bytes, and in an allocation of just the promised size, so that a sanitizer sees any overrun.
    pub(super) fn decode(self, rng: &mut Rng, input: &[u8], room: usize) -> Option<Vec<u8>> {
        let (mut input, before) = (input, rng.usize(..3));
        let mut decoder = if self == Self::Snappy { Decoder::snappy(&mut input) } else { Decoder::zstd(&mut input) }?;
        let mut out = Vec::with_capacity(before + room + SLACK);
        out.resize(before, 0xee);
        loop {
            let (wanted, step) = (out.len() + rng.usize(1..=room + 1), decoder.step_len(input).min(input.len()));
            let part = Box::<[u8]>::from(if rng.bool() { input } else { &input[..step] });
            let mut rest = &*part;
            decoder.expect_more(part.len() < input.len());
            if decoder.run(&mut rest, &mut out, before..before + room, wanted)? {
                // A decoder sees only its part, so the caller must refuse what follows the end.
                return (part.len() == input.len()).then(|| out.split_off(before));
            }
            assert!(out.len() >= wanted || decoder.step_len(rest) > rest.len());
            input = Some(&input[part.len() - rest.len()..]).filter(|rest| rest.len() < input.len())?;
        }
    }
}
