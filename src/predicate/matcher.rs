//! A set of values in the form that is quickest to test, on a file's own types and on dictionary codes.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BinaryViewArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use arrow::datatypes::{ArrowNativeType, DataType, i256};
use foldhash::HashSet;
use unionscan_kernels::bits::{self, every, test_each};
use unionscan_kernels::views;

use super::condition::Test;
use super::members::Members;
use super::set::RangeSet;
use crate::schema::keys::{Keys, Width, key, keys_of, raw_values};
use crate::schema::small_integers;

/// A leaf's set, in the form that is quickest to test.
#[derive(Debug)]
pub(super) struct Matcher {
    lookup: Lookup,
    /// `lookup` holds the values that fail.
    inverted: bool,
}

#[derive(Debug)]
enum Lookup {
    /// Few enough to test one after the other. Both ends are included.
    Ranges(Vec<(i64, i64)>),
    /// One bit for each value from `first` on.
    Bitmap {
        first: i64,
        bits: Vec<u64>,
    },
    /// A bitmap of hashes that turns most values away before the search.
    Hashed {
        shift: u32,
        bits: Vec<u64>,
        points: Vec<i64>,
    },
    Search(Vec<(i64, i64)>),
    /// Many single values. For each stretch of `1 << shift` from the first on, `starts` has where its points begin.
    Stretches {
        shift: u32,
        starts: Vec<u32>,
        points: Arc<Vec<i64>>,
    },
    OneString(Vec<u8>),
    Strings(HashSet<Vec<u8>>),
    /// The leaf's own set is as good as any.
    None,
}

#[inline(always)]
fn hash(value: i64, shift: u32) -> u64 {
    (value as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> shift
}

#[inline(always)]
fn has_bit(bits: &[u64], index: u64) -> bool {
    bits.get((index / 64) as usize).is_some_and(|word| word >> (index % 64) & 1 == 1)
}

fn bitmap(len: usize, set: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut bits = vec![0; len.div_ceil(64)];
    set.for_each(|index| bits[(index / 64) as usize] |= 1 << (index % 64));
    bits
}

impl Lookup {
    /// `points` are sorted. It takes a fraction of the memory that they do.
    fn of_points(points: &Arc<Vec<i64>>) -> Self {
        let (Some(&first), Some(last)) = (points.first(), points.last()) else { return Self::Ranges(Vec::new()) };
        let (span, count) = (last.abs_diff(first), points.len() as u64);
        if span < (32 * count).max(1 << 18) {
            return Self::Bitmap {
                first,
                bits: bitmap(span as usize + 1, points.iter().map(|point| point.abs_diff(first))),
            };
        }
        let shift = ((span / count).ilog2() + 2).min(63);
        let mut starts = Vec::with_capacity((span >> shift) as usize + 2);
        for (position, point) in (0..).zip(points.iter()) {
            starts.resize((point.abs_diff(first) >> shift) as usize + 1, position);
        }
        starts.push(count as u32);
        Self::Stretches { shift, starts, points: points.clone() }
    }
}

impl Matcher {
    pub fn new(test: &Test) -> Self {
        match test {
            Test::Keys(keys, set) => Self::of_keys(keys, set),
            Test::Bytes(set) => {
                let inverted = set.points().is_none();
                let lookup = match if inverted { set.complement() } else { set.clone() }.points().as_deref() {
                    Some([one]) => Lookup::OneString(one.to_vec()),
                    Some(many) => Lookup::Strings(many.iter().map(|value| value.to_vec()).collect()),
                    None => Lookup::None,
                };
                Self { inverted: inverted && !matches!(lookup, Lookup::None), lookup }
            }
            Test::Among { members, negated } if let Members::Keys(list) = &**members => {
                Self { lookup: Lookup::of_points(&list.narrow), inverted: *negated }
            }
            _ => Self { lookup: Lookup::None, inverted: false },
        }
    }

    /// For values of up to 64 bits.
    fn of_keys(keys: &Keys, set: &RangeSet<i256>) -> Self {
        let (min, max) = (keys.min.max(key(i64::MIN)), keys.max.min(key(i64::MAX)));
        let set = set.preimage(&min, &max, |&flip| flip);
        let inverted = set.contains(&min) && set.contains(&max);
        let set = if inverted { set.complement() } else { set };
        let ends = |(start, end): (Option<&i256>, Option<&i256>)| {
            (start.map_or(min, |&start| start), end.map_or(max, |&end| end - i256::ONE))
        };
        let ranges: Vec<_> =
            set.ranges().map(ends).map(|(low, high)| (low.as_i128() as i64, high.as_i128() as i64)).collect();
        let members = || ranges.iter().flat_map(|&(low, high)| low..=high);
        let lookup = match ranges[..] {
            [] | [_] | [_, _] | [_, _, _] => Lookup::Ranges(ranges),
            [(first, _), .., (_, last)] if last.abs_diff(first) < 1 << 18 => Lookup::Bitmap {
                first,
                bits: bitmap(last.abs_diff(first) as usize + 1, members().map(|value| value.abs_diff(first))),
            },
            _ if ranges.iter().all(|(low, high)| high.abs_diff(*low) < 16) => {
                let points: Vec<i64> = members().collect();
                let width = (points.len().ilog2() + 9).min(24);
                Lookup::Hashed {
                    shift: 64 - width,
                    bits: bitmap(1 << width, points.iter().map(|&point| hash(point, 64 - width))),
                    points,
                }
            }
            _ => Lookup::Search(ranges),
        };
        Self { lookup, inverted }
    }

    /// `K` is as narrow as the values, so that more of them fit a vector.
    #[inline(always)]
    fn integers<T: ArrowNativeType, K: Copy + Ord + Into<i64> + TryFrom<i64>>(
        &self,
        values: ScalarBuffer<T>,
        key_of: impl Fn(T) -> K,
    ) -> BooleanBuffer {
        let passes = match &self.lookup {
            Lookup::Bitmap { first, bits } => {
                test_each(&values, |value| has_bit(bits, key_of(value).into().wrapping_sub(*first) as u64))
            }
            Lookup::Hashed { shift, bits, points } => test_each(&values, |value| {
                let value = key_of(value).into();
                has_bit(bits, hash(value, *shift)) && points.binary_search(&value).is_ok()
            }),
            Lookup::Search(ranges) => test_each(&values, |value| {
                let value = key_of(value).into();
                ranges.get(ranges.partition_point(|&(_, high)| high < value)).is_some_and(|&(low, _)| low <= value)
            }),
            Lookup::Stretches { shift, starts, points } => test_each(&values, |value| {
                let value = key_of(value).into();
                let stretch = (value.wrapping_sub(points[0]) as u64 >> shift) as usize;
                let ends = starts.get(stretch..).and_then(<[u32]>::first_chunk);
                ends.is_some_and(|&[start, end]| points[start as usize..end as usize].binary_search(&value).is_ok())
            }),
            Lookup::Ranges(ranges) => {
                let within = |&(low, high): &(i64, i64)| match (K::try_from(low), K::try_from(high)) {
                    (Ok(low), Ok(high)) => test_each(&values, |value| (low <= key_of(value)) & (key_of(value) <= high)),
                    _ => test_each(&values, |value| (low..=high).contains(&key_of(value).into())),
                };
                ranges
                    .iter()
                    .map(within)
                    .reduce(|a, b| &a | &b)
                    .unwrap_or_else(|| BooleanBuffer::new_unset(values.len()))
            }
            _ => unreachable!("a set of keys has no string lookup"),
        };
        if self.inverted { !&passes } else { passes }
    }

    /// `passes` is the general way, for what 64 bits do not hold.
    pub fn keys(&self, array: &dyn Array, passes: impl Fn(i256) -> bool) -> BooleanBuffer {
        match (array.data_type(), array.data_type().primitive_width()) {
            (DataType::Boolean, _) => match (passes(i256::ZERO), passes(i256::ONE)) {
                (false, true) => array.as_boolean().values().clone(),
                (true, false) => !array.as_boolean().values(),
                (both, _) => every(both, array.len()),
            },
            (DataType::Float32, _) => {
                self.integers(raw_values(array), |bits: i32| Width::Single.key_of_bits(bits.into()) as i32)
            }
            (DataType::Float64, _) => self.integers(raw_values(array), |bits: i64| Width::Double.key_of_bits(bits)),
            (DataType::UInt8, _) => self.integers::<u8, i32>(raw_values(array), i32::from),
            (DataType::UInt16, _) => self.integers::<u16, i32>(raw_values(array), i32::from),
            (DataType::UInt32, _) => self.integers::<u32, i64>(raw_values(array), i64::from),
            (DataType::Int8, _) => self.integers::<i8, i32>(raw_values(array), i32::from),
            (DataType::Int16, _) => self.integers::<i16, i32>(raw_values(array), i32::from),
            (_, Some(4)) => self.integers(raw_values(array), |value: i32| value),
            _ if let Some(values) = small_integers(array) => self.integers(values, |value: i64| value),
            (_, Some(16)) => test_each(&raw_values::<i128>(array), |value| passes(key(value))),
            _ => test_each(&keys_of(array), passes),
        }
    }

    pub fn bytes(&self, set: &RangeSet<Vec<u8>>, array: &BinaryViewArray) -> BooleanBuffer {
        let passes = match &self.lookup {
            Lookup::OneString(value) => views::equal_to(array, value),
            Lookup::Strings(values) => {
                BooleanBuffer::collect_bool(array.len(), |row| values.contains(array.value(row)))
            }
            _ if set.range_count() <= 4 => {
                let below = |end: Option<&Vec<u8>>, is_start: bool| {
                    end.map_or_else(|| every(!is_start, array.len()), |bound| views::less_than(array, bound))
                };
                let within = set.ranges().map(|(start, end)| &!&below(start, true) & &below(end, false));
                within.reduce(|a, b| &a | &b).unwrap_or_else(|| every(false, array.len()))
            }
            _ => BooleanBuffer::collect_bool(array.len(), |row| set.contains(array.value(row))),
        };
        if self.inverted { !&passes } else { passes }
    }
}

/// Which codes of one dictionary pass.
pub(super) enum Codes {
    Every(bool),
    Range {
        first: u32,
        count: u32,
    },
    /// For a dictionary of up to 32 entries.
    Mask(u32),
    Table(Vec<bool>),
}

impl Codes {
    pub fn new(passes: &BooleanBuffer) -> Self {
        let (count, first) = (bits::count(passes), passes.set_indices().next().unwrap_or(0));
        match count {
            0 => Self::Every(false),
            _ if count == passes.len() => Self::Every(true),
            _ if bits::count(&passes.slice(first, count)) == count => {
                Self::Range { first: first as u32, count: count as u32 }
            }
            _ if passes.len() <= 32 => Self::Mask(passes.set_indices().map(|code| 1 << code).sum()),
            _ => {
                let mut table = vec![false; passes.len()];
                passes.set_indices().for_each(|code| table[code] = true);
                Self::Table(table)
            }
        }
    }

    pub fn test(&self, codes: &[u32]) -> BooleanBuffer {
        match *self {
            Self::Every(passes) => every(passes, codes.len()),
            Self::Range { first, count } => test_each(codes, |code| code.wrapping_sub(first) < count),
            Self::Mask(mask) => test_each(codes, |code| mask.wrapping_shr(code) & 1 == 1),
            Self::Table(ref table) => {
                let (table, last) = (&table[..], table.len() - 1);
                test_each(codes, move |code| table[last.min(code as usize)])
            }
        }
    }
}

/// `passes`, with each NULL's bit set to `null_passes`.
pub(super) fn with_nulls(passes: BooleanBuffer, nulls: Option<&NullBuffer>, null_passes: bool) -> BooleanBuffer {
    match nulls {
        None => passes,
        Some(nulls) if null_passes => &passes | &!nulls.inner(),
        Some(nulls) => &passes & nulls.inner(),
    }
}
