//! Each kernel against a naive loop, on the vector path and on the portable one.

use arrow_array::cast::AsArray;
use arrow_array::{Array, BinaryViewArray, StringViewArray};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use fastrand::Rng;
use memchr::memmem::Finder;

use super::unpack::{LSB_FIRST, MSB_FIRST, append_unpacked, unpack, value_at};
use super::views::ViewBuilder;
use super::{PORTABLE_ONLY, bits, gather, lanes, search, views};

fn on_both_paths(check: impl Fn(&mut Rng)) {
    for portable in [false, true] {
        PORTABLE_ONLY.set(portable);
        (0..20).for_each(|seed| check(&mut Rng::with_seed(seed)));
    }
}

fn random_bits(rng: &mut Rng, len: usize) -> BooleanBuffer {
    let (density, offset) = (rng.u8(..=10), rng.usize(..70));
    (0..len + offset).map(|_| rng.u8(..10) < density).collect::<BooleanBuffer>().slice(offset, len)
}

#[test]
fn unpacking_equals_reading_bit_by_bit() {
    on_both_paths(|rng| {
        for width in 0..=64 {
            let count = rng.usize(..90);
            let data: Vec<u8> = (0..(count * width).div_ceil(8)).map(|_| rng.u8(..)).collect();
            let bit = |at: usize, shift: usize| u64::from(data[at / 8] >> shift & 1);
            let (mut low, mut high) = (vec![0; count], vec![0; count]);
            if width <= 32 {
                unpack::<LSB_FIRST>(&data, width, &mut low);
                high.clear();
                append_unpacked::<MSB_FIRST>(&data, width, count, &mut high);
            }
            for i in 0..count {
                let span = i * width..(i + 1) * width;
                let lsb = span.clone().rev().fold(0, |value, at| value << 1 | bit(at, at % 8));
                let msb = span.fold(0, |value, at| value << 1 | bit(at, 7 - at % 8));
                assert_eq!(
                    (value_at::<LSB_FIRST>(&data, width, i), value_at::<MSB_FIRST>(&data, width, i)),
                    (lsb, msb)
                );
                assert!(width > 32 || (u64::from(low[i]), u64::from(high[i])) == (lsb, msb), "width {width}");
            }
        }
    });
}

#[test]
fn bitmap_kernels_equal_naive_loops() {
    on_both_paths(|rng| {
        let len = rng.usize(..400);
        let (values, mask) = (random_bits(rng, len), random_bits(rng, len));
        let kept: Vec<u32> = (0..len as u32).filter(|&i| mask.value(i as usize)).collect();
        assert_eq!((bits::positions(&mask), bits::count(&mask)), (kept.clone(), kept.len()));
        let compressed = bits::compress(&values, &mask);
        assert_eq!(compressed, kept.iter().map(|&i| values.value(i as usize)).collect());
        assert_eq!(bits::expand(&compressed, &mask), &values & &mask);
        let spread = lanes::spread(&kept, &mask);
        assert_eq!(spread, (0..len as u32).map(|i| if mask.value(i as usize) { i } else { 0 }).collect::<Vec<_>>());
        assert_eq!(bits::test_each(&spread, |i| i % 3 == 1), spread.iter().map(|i| i % 3 == 1).collect());
        let ends = kept.iter().skip(1).copied().chain([len as u32]);
        let between = |(&start, end)| (start..end).filter(|&i| values.value(i as usize)).count() as u32;
        assert_eq!(bits::count_between(&values, &mask), kept.iter().zip(ends).map(between).collect::<Vec<_>>());
        assert_eq!(bits::last_position(&mask), kept.last().map(|&last| last as usize));
        let long: Vec<u64> = kept.iter().map(|&i| u64::from(i) << 31 | 1).collect();
        let spread_long = spread.iter().zip(&mask).map(|(&i, is_set)| u64::from(i) << 31 | u64::from(is_set));
        assert_eq!(lanes::spread(&long, &mask), spread_long.collect::<Vec<_>>());
        for width in [1, 4, 8, 12] {
            let bytes: Vec<u8> = (0..len * width).map(|_| rng.u8(..)).collect();
            let expected = kept.iter().flat_map(|&i| &bytes[i as usize * width..][..width]);
            let (mut by_mask, mut by_position) = (vec![7], vec![7]);
            lanes::append_kept(&bytes, width, &mask, &mut by_mask);
            gather::append_fixed_at(&bytes, width, &kept, &mut by_position);
            assert!(by_mask == by_position && by_mask.iter().eq([7].iter().chain(expected)));
        }
        let wide: Vec<i128> = (0..len).map(|_| rng.i128(..)).collect();
        assert_eq!(gather::gather(&wide, &kept), kept.iter().map(|&i| wide[i as usize]).collect::<Vec<_>>());
        assert_eq!(gather::Positions::of(&kept).bound(), kept.last().map_or(0, |&last| last as usize + 1));
    });
}

#[test]
fn views_hold_find_and_validate_their_values() {
    on_both_paths(|rng| {
        let alphabet: &[u8] =
            [&b"ab"[..], b"abababababababababababababababababababababababababab\xc3\xa9"][rng.usize(..2)];
        let data: Vec<u8> = (0..600).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
        let mut spans: Vec<_> =
            (0..60).map(|_| (rng.usize(..=600), rng.usize(..=30))).map(|(at, len)| (at, len.min(600 - at))).collect();
        spans[..30].sort_unstable();
        let (buffer, mut builder) = (Buffer::from(data.clone()), ViewBuilder::default());
        let mut extend =
            |mut spans: &[(usize, usize)]| builder.extend(&buffer, spans.len(), || *spans.split_off_first().unwrap());
        assert!(extend(&spans[..20]));
        assert!(!extend(&[(0, 20), (590, 11)]));
        assert!(extend(&spans[20..]));
        let array = builder.finish();
        array.to_data().validate_full().unwrap();
        let values: Vec<&[u8]> = spans.iter().map(|&(at, len)| &data[at..at + len]).collect();
        assert_eq!(array, BinaryViewArray::from(values.clone()));
        let prefixed = values.iter().flat_map(|value| [&(value.len() as u32).to_le_bytes(), *value].concat());
        let (prefixed, mut builder) = (Buffer::from_iter(prefixed), ViewBuilder::default());
        assert_eq!(builder.extend_prefixed(&prefixed.slice_with_length(0, prefixed.len() - 1), values.len()), None);
        assert_eq!(builder.extend_prefixed(&prefixed, values.len() + 1), None);
        assert_eq!(builder.extend_prefixed(&prefixed, values.len()), Some(prefixed.len()));
        let from_prefixed = builder.finish();
        from_prefixed.to_data().validate_full().unwrap();
        assert_eq!(from_prefixed, array);
        for shortest in [0, 12, 13] {
            let long: Vec<_> = values.iter().copied().filter(|value| value.len() >= shortest).collect();
            let lengths: Vec<_> = long.iter().map(|value| value.len() as u32).collect();
            let (adjacent, mut builder) = (Buffer::from(long.concat()), ViewBuilder::default());
            assert!(!builder.extend_adjacent(&adjacent.slice(1), &lengths));
            assert!(builder.extend_adjacent(&adjacent, &lengths) && builder.extend_adjacent(&adjacent, &lengths));
            let twice = builder.finish();
            twice.to_data().validate_full().unwrap();
            assert_eq!(twice, BinaryViewArray::from(long.repeat(2)));
        }
        for needle in values.iter().take(20) {
            let contains = |value: &&[u8]| needle.is_empty() || value.windows(needle.len()).any(|part| part == *needle);
            assert_eq!(views::equal_to(&array, needle), values.iter().map(|value| value == needle).collect());
            assert_eq!(search::containing(&array, &Finder::new(needle)), values.iter().map(contains).collect());
            assert_eq!(views::less_than(&array, needle), values.iter().map(|value| value < needle).collect());
            if !needle.is_empty() {
                let any_case = search::EitherSpelling::new(&needle.to_ascii_uppercase(), needle);
                assert_eq!(search::containing(&array, &any_case), values.iter().map(contains).collect());
            }
        }
        let others: Vec<_> =
            values.iter().map(|&value| if rng.bool() { value } else { values[rng.usize(..60)] }).collect();
        let (pairs, other_array) = (|| values.iter().zip(&others), BinaryViewArray::from(others.clone()));
        assert_eq!(views::equal_pairs(&array, &other_array), pairs().map(|(a, b)| a == b).collect());
        assert_eq!(views::ascending_pairs(&array, &other_array), pairs().map(|(a, b)| a < b).collect());
        assert_eq!(search::to_text(&array).err(), values.iter().position(|value| str::from_utf8(value).is_err()));
        let texts: StringViewArray = values.iter().map(|value| Some(String::from_utf8_lossy(value))).collect();
        for (row, text) in texts.iter().flatten().enumerate() {
            let mut out = vec![1];
            let found = views::append_and_search(&texts, row, &mut out, |byte| byte < b'b');
            assert_eq!((found, &out[1..]), (text.contains('a'), text.as_bytes()));
        }

        let valid: BooleanBuffer = (0..120).map(|i| i % 2 == 1).collect();
        let spread = gather::spread_array(&array, NullBuffer::new(valid)).unwrap();
        spread.to_data().validate_full().unwrap();
        assert_eq!(spread.as_binary_view(), &values.iter().flat_map(|&value| [None, Some(value)]).collect());
    });
}

#[test]
fn lengths_that_would_wrap_32_bits_are_refused() {
    let buffer_of =
        |lengths: &[u32]| Buffer::from_iter(lengths.iter().flat_map(|length| length.to_le_bytes()).chain([b'x'; 40]));
    let mut builder = ViewBuilder::default();
    // With its own four bytes, each of these ends at most 20 bytes short of 2^32, or just past it.
    for length in u32::MAX - 24..=u32::MAX {
        for count in 1..=3 {
            assert_eq!(builder.extend_prefixed(&buffer_of(&[length, 0]), count), None);
            assert_eq!(builder.extend_prefixed(&buffer_of(&[0, length]), count + 1), None);
        }
        assert!(!builder.extend_adjacent(&buffer_of(&[]), &[length, 30]));
        assert!(!builder.extend(&buffer_of(&[]), 1, || (30, length as usize)));
        assert!(!builder.extend(&buffer_of(&[]), 1, || (length as usize, 30)));
    }
    assert!(!builder.extend(&buffer_of(&[]), 1, || (20, usize::MAX)));
    assert_eq!(builder.finish().len(), 0);
}

#[test]
fn values_with_padding_or_pointers_are_gathered_whole() {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(align(16))]
    struct Wide<T>(T);
    on_both_paths(|_| {
        assert_eq!(gather::gather(&[Wide(1_u8), Wide(2)], &[1, 0, 1]), [Wide(2), Wide(1), Wide(2)]);
        assert_eq!(gather::gather(&[Wide("a"), Wide("bc")], &[1, 0, 1]), [Wide("bc"), Wide("a"), Wide("bc")]);
    });
}

#[test]
#[should_panic(expected = "a position lies outside its values")]
fn gathering_never_reads_past_the_values() {
    gather::gather(&[1_i128, 2], &[0, u32::MAX]);
}

#[test]
fn varints_decode_to_what_was_encoded() {
    use super::varint;
    on_both_paths(|rng| {
        let range = [-60..60, 100..5000, -1 << 20..1 << 20, -1 << 54..1 << 54][rng.usize(..4)].clone();
        let values: Vec<i64> =
            (0..300)
                .map(|i| {
                    if i == 280 { i64::MIN } else { rng.i64(range.clone()) >> (range.end.ilog2() / 20 * rng.u32(..20)) }
                })
                .collect();
        let (mut bytes, mut ends) = (Vec::new(), vec![0]);
        for value in &values {
            let mut rest = (value << 1 ^ value >> 63) as u64;
            while rest >= 0x80 {
                bytes.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            bytes.push(rest as u8);
            ends.push(bytes.len());
        }
        let mut out = vec![0; rng.usize(..300)];
        let varint::Progress { bytes: read, decoded: done, .. } = varint::decode_short(&bytes, &mut out);
        assert!(done + 72 >= out.len().min(280));
        assert_eq!((read, &out[..done]), (ends[done], &values[..done]));
        let positions: Vec<u32> = (5..300).filter(|_| rng.u8(..4) == 0).collect();
        let mut picked = vec![0; positions.len()];
        let progress = varint::pick_short(&bytes[ends[5]..], &positions, 5, &mut picked);
        assert!(progress.passed > 150 && ends[5] + progress.bytes == ends[5 + progress.passed]);
        let expected =
            positions.iter().map(|&at| at as usize).take_while(|&at| at < 5 + progress.passed).map(|at| values[at]);
        assert_eq!(picked[..progress.decoded], expected.collect::<Vec<_>>());
        assert_eq!(varint::skip(&bytes, out.len()), (ends[out.len()], out.len()));
    });
}
