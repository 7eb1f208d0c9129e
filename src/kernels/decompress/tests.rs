//! Both decoders against their libraries, on sound input and on damaged input.

use fastrand::Rng;

use super::{Decoder, SLACK};

/// Parts of every kind that the loops tell apart.
fn sample(rng: &mut Rng, len: usize) -> Vec<u8> {
    let mut data = Vec::new();
    while data.len() < len {
        let (end, kind, mut sum) = (data.len() + rng.usize(1..=len), rng.u8(..9), rng.u64(..));
        let (bits, period) = (rng.u32(1..32), rng.usize(1..70));
        while data.len() < end {
            sum += rng.u64(..1 << (bits / 3));
            match kind {
                0 => data.extend(sum.to_le_bytes()),
                1 => data.extend(rng.u64(..1 << bits).to_le_bytes()),
                2 => data.extend(rng.u32(..1 << (bits / 8 + 1)).to_le_bytes()),
                3 => data.push(rng.u8(..) >> rng.u32(..=bits % 8)),
                4 => data.extend(std::iter::repeat_n(rng.u8(..4), rng.usize(1..=1 << (bits / 2)))),
                5 => data.extend(
                    format!("https://example.org/{}/{sum}", "page".repeat(rng.usize(..period / 4 + 1))).bytes(),
                ),
                _ => {
                    data.extend((0..rng.usize(1..=period)).map(|_| rng.u8(..)));
                    let far = rng.usize(1..=data.len());
                    let offset =
                        [period, period + 1, period * 3, far][rng.usize(..usize::from(kind) - 4)].min(data.len());
                    (0..rng.usize(3..4 + period * 2)).for_each(|_| data.push(data[data.len() - offset]));
                }
            }
        }
    }
    data.truncate(len);
    data
}

fn compress(rng: &mut Rng, data: &[u8], snappy: bool) -> Vec<u8> {
    use zstd::zstd_safe::CParameter::{ChecksumFlag, ContentSizeFlag};
    if snappy {
        return snap::raw::Encoder::new().compress_vec(data).unwrap();
    }
    let mut compressor = zstd::bulk::Compressor::new([-3, 1, 1, 3, 7, 16][rng.usize(..6)]).unwrap();
    compressor.set_parameter(ChecksumFlag(rng.u8(..4) == 0)).unwrap();
    compressor.set_parameter(ContentSizeFlag(rng.bool())).unwrap();
    compressor.compress(data).unwrap()
}

/// In steps, after other bytes, and in an allocation of just the promised size, so that valgrind sees any overrun.
fn decode(rng: &mut Rng, input: &[u8], snappy: bool, room: usize) -> Option<Vec<u8>> {
    let (mut input, before) = (input, rng.usize(..3));
    let mut decoder = if snappy { Decoder::snappy(&mut input) } else { Decoder::zstd(&mut input) }?;
    let mut out = Vec::with_capacity(before + room + SLACK);
    out.resize(before, 0xee);
    loop {
        let (wanted, step) = (out.len() + rng.usize(1..=room + 1), decoder.step_len(input).min(input.len()));
        let part = Box::<[u8]>::from(if rng.bool() { input } else { &input[..step] });
        let mut rest = &*part;
        if decoder.run(&mut rest, &mut out, before..before + room, wanted)? {
            // A decoder sees only its part, so the caller must refuse what follows the end.
            return (part.len() == input.len()).then(|| out.split_off(before));
        }
        assert!(out.len() >= wanted || decoder.step_len(rest) > rest.len());
        input = Some(&input[part.len() - rest.len()..]).filter(|rest| rest.len() < input.len())?;
    }
}

fn for_each_case(cases: u64, longest: usize, check: impl Fn(&mut Rng, &[u8], Vec<u8>, bool)) {
    let cases = std::env::var("UNIONSCAN_CASES").map_or(cases, |cases| cases.parse().unwrap());
    for seed in (0..cases).filter(|_| crate::kernels::has_avx2()) {
        let (rng, snappy) = (&mut Rng::with_seed(seed), seed % 3 == 0);
        let len = rng.usize(1..=longest >> (seed % 5 * 2));
        let data = sample(rng, len);
        let compressed = compress(rng, &data, snappy);
        check(rng, &data, compressed, snappy);
    }
}

#[test]
fn what_the_libraries_compress_comes_back() {
    for_each_case(150, 400_000, |rng, data, compressed, snappy| {
        assert!(decode(rng, &compressed, snappy, data.len()).is_some_and(|out| out == data));
        assert!(decode(rng, &compressed, snappy, data.len() - 1).is_none());
    });
}

#[test]
fn blocks_of_one_kind_of_sequence_come_back() {
    let rng = &mut Rng::with_seed(0);
    let counter = |step: u64| (0..40_000).flat_map(|count| (count * step + (1 << 50)).to_le_bytes()).collect();
    let long_matches = (0..9000).flat_map(|_| [vec![rng.u8(..)], vec![b'x'; rng.usize(20..30)]].concat()).collect();
    for data in [counter(1), counter(200), counter(200_000), long_matches] {
        let data: Vec<u8> = data;
        for level in [1, 3, 9].into_iter().filter(|_| crate::kernels::has_avx2()) {
            let compressed = zstd::bulk::compress(&data, level).unwrap();
            assert!(decode(rng, &compressed, false, data.len()).is_some_and(|out| out == data));
        }
    }
}

#[test]
fn damaged_input_is_refused_or_read_as_the_library_reads_it() {
    for_each_case(300, 20_000, |rng, data, compressed, snappy| {
        for _ in 0..20 {
            let (mut damaged, room) = (compressed.clone(), data.len() + rng.usize(..100));
            // Tables and the starts of bit streams lie at the two ends.
            let reach = rng.usize(1..=damaged.len()).min([40, usize::MAX][rng.usize(..2)]);
            let at = if rng.bool() { reach - 1 } else { damaged.len() - reach };
            match rng.u8(..8) {
                0 => damaged.truncate(at),
                1 => damaged[at] = rng.u8(..),
                _ => damaged[at] ^= 1 << rng.u8(..8),
            }
            let Some(ours) = decode(rng, &damaged, snappy, room) else { continue };
            let theirs = match snappy {
                true => snap::raw::Decoder::new().decompress_vec(&damaged).map_err(|error| error.to_string()),
                false => zstd::bulk::decompress(&damaged, room).map_err(|error| error.to_string()),
            };
            // We keep no window, so its size does not matter to us.
            let only_the_window = theirs.is_err() && !snappy && at <= 5 && ours == data;
            assert!(only_the_window || theirs.as_ref() == Ok(&ours), "byte {at}: {:?}", theirs.err());
        }
    });
}

#[test]
fn a_block_larger_than_its_window_is_refused() {
    let rng = &mut Rng::with_seed(0);
    // No stated length, a window of a kilobyte, and one last block that repeats a byte.
    let frame = |len: u32| [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0], &(len << 3 | 0b011).to_le_bytes()[..3], &[7]].concat();
    assert_eq!(decode(rng, &frame(1024), false, 2000), crate::kernels::has_avx2().then(|| vec![7; 1024]));
    assert_eq!(decode(rng, &frame(1025), false, 2000), None);
}
