//! A segment's table of summaries: a batch for each column, with a row for each row group of the files that have it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, AsArray, BinaryArray, BinaryBuilder, Int64Array, Int64Builder, RecordBatch, UInt8Array, UInt32Array,
    UInt64Array, UInt64Builder,
};
use arrow::buffer::ScalarBuffer;
use arrow::datatypes::{UInt8Type, UInt32Type, i256};
use bytes::Bytes;

use super::ipc::batch;
use crate::predicate::{Bounds, Held, Summary};
use crate::schema::keys::key;

/// A longer bound is cut short.
const LONGEST_BOUND: usize = 128;

const IS_CUT: u8 = 1;
const HOLDS_LEAST: u8 = 2;
const HOLDS_GREATEST: u8 = 4;
const IS_VOUCHED: u8 = 8;
/// The bounds are keys that 64 bits do not hold.
const HAS_LONG_KEYS: u8 = 16;

pub(super) struct SummariesBuilder {
    file: Vec<u32>,
    keys: [Int64Builder; 2],
    bytes: [BinaryBuilder; 2],
    nulls: UInt64Builder,
    nans: UInt64Builder,
    stored_bytes: UInt64Builder,
    flags: Vec<u8>,
    filter_bits: Vec<u8>,
}

/// A table may have very many columns that few of its files have, so nothing is reserved.
impl Default for SummariesBuilder {
    fn default() -> Self {
        Self {
            file: Vec::new(),
            keys: [0, 0].map(Int64Builder::with_capacity),
            bytes: [0, 0].map(|none| BinaryBuilder::with_capacity(none, none)),
            nulls: UInt64Builder::with_capacity(0),
            nans: UInt64Builder::with_capacity(0),
            stored_bytes: UInt64Builder::with_capacity(0),
            flags: Vec::new(),
            filter_bits: Vec::new(),
        }
    }
}

/// A short value that is not below `greatest`, if there is one.
fn cut_upwards(greatest: &[u8]) -> Option<Vec<u8>> {
    if greatest.len() <= LONGEST_BOUND {
        return Some(greatest.to_vec());
    }
    let last = greatest[..LONGEST_BOUND].iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&greatest[..last], &[greatest[last] + 1]].concat())
}

impl SummariesBuilder {
    pub fn is_empty(&self) -> bool {
        self.file.is_empty()
    }

    /// Files come in order, each with all of its row groups. Returns about the bytes that the row takes.
    pub fn push(&mut self, file: u32, summary: &Summary, filter_bits: u8) -> usize {
        const ROW_BYTES: usize = 56;
        let flag = |is_set, flag| if is_set { flag } else { 0 };
        let mut flags = flag(summary.is_cut, IS_CUT)
            | flag(summary.held.least, HOLDS_LEAST)
            | flag(summary.held.greatest, HOLDS_GREATEST)
            | flag(summary.is_vouched, IS_VOUCHED);
        let narrow = |key: &i256| i64::try_from(key.to_i128()?).ok();
        let bytes = match &summary.bounds {
            None => self.push_bounds(None, None),
            Some(Bounds::Keys(min, max)) => match narrow(min).zip(narrow(max)) {
                Some(keys) => self.push_bounds(Some(keys.into()), None),
                None => {
                    flags |= HAS_LONG_KEYS;
                    self.push_bounds(None, Some([&min.to_be_bytes(), &max.to_be_bytes()]))
                }
            },
            Some(Bounds::Bytes(min, max)) if min.len().max(max.len()) <= LONGEST_BOUND => {
                self.push_bounds(None, Some([min, max]))
            }
            Some(Bounds::Bytes(min, max)) => {
                flags = flags & IS_VOUCHED | IS_CUT;
                let (min, max) = (&min[..min.len().min(LONGEST_BOUND)], cut_upwards(max));
                self.push_bounds(None, max.as_deref().map(|max| [min, max]))
            }
        };
        self.file.push(file);
        self.nulls.append_option(summary.nulls);
        self.nans.append_option(summary.nans);
        self.stored_bytes.append_option(summary.stored_bytes);
        self.flags.push(flags);
        self.filter_bits.push(filter_bits);
        ROW_BYTES + bytes
    }

    fn push_bounds(&mut self, keys: Option<[i64; 2]>, bytes: Option<[&[u8]; 2]>) -> usize {
        for end in [0, 1] {
            self.keys[end].append_option(keys.map(|keys| keys[end]));
            self.bytes[end].append_option(bytes.map(|bytes| bytes[end]));
        }
        bytes.map_or(0, |[min, max]| min.len() + max.len())
    }

    pub fn finish(mut self) -> RecordBatch {
        batch([
            ("file", Arc::new(UInt32Array::from(self.file))),
            ("min_key", Arc::new(self.keys[0].finish())),
            ("max_key", Arc::new(self.keys[1].finish())),
            ("min_bytes", Arc::new(self.bytes[0].finish())),
            ("max_bytes", Arc::new(self.bytes[1].finish())),
            ("nulls", Arc::new(self.nulls.finish())),
            ("nans", Arc::new(self.nans.finish())),
            ("stored_bytes", Arc::new(self.stored_bytes.finish())),
            ("flags", Arc::new(UInt8Array::from(self.flags))),
            ("filter_bits", Arc::new(UInt8Array::from(self.filter_bits))),
        ])
    }
}

/// One column's batch.
pub(super) struct Summaries {
    file: ScalarBuffer<u32>,
    keys: [Int64Array; 2],
    bytes: [(BinaryArray, Bytes); 2],
    nulls: UInt64Array,
    nans: UInt64Array,
    stored_bytes: UInt64Array,
    flags: ScalarBuffer<u8>,
    filter_bits: ScalarBuffer<u8>,
}

impl Summaries {
    pub fn new(batch: &RecordBatch) -> Self {
        let shared = |array: &BinaryArray| (array.clone(), Bytes::from(array.values().clone()));
        Self {
            file: batch["file"].as_primitive::<UInt32Type>().values().clone(),
            keys: ["min_key", "max_key"].map(|name| batch[name].as_primitive().clone()),
            bytes: ["min_bytes", "max_bytes"].map(|name| shared(batch[name].as_binary())),
            nulls: batch["nulls"].as_primitive().clone(),
            nans: batch["nans"].as_primitive().clone(),
            stored_bytes: batch["stored_bytes"].as_primitive().clone(),
            flags: batch["flags"].as_primitive::<UInt8Type>().values().clone(),
            filter_bits: batch["filter_bits"].as_primitive::<UInt8Type>().values().clone(),
        }
    }

    /// Those of a file with so many `row_groups`, if it has any here.
    pub fn rows_of(&self, file: usize, row_groups: usize) -> Option<Range<usize>> {
        let start = self.file.partition_point(|&other| (other as usize) < file);
        let last = self.file.get((start + row_groups).checked_sub(1)?)?;
        (*last as usize == file).then_some(start..start + row_groups)
    }

    /// Of a row group with so many `rows`.
    pub fn summary(&self, row: usize, rows: u64) -> Summary {
        let has = |flag| self.flags[row] & flag != 0;
        let count = |counts: &UInt64Array| counts.is_valid(row).then(|| counts.value(row));
        Summary {
            rows,
            bounds: self.bounds(row),
            is_cut: has(IS_CUT),
            held: Held { least: has(HOLDS_LEAST), greatest: has(HOLDS_GREATEST) },
            nulls: count(&self.nulls),
            nans: count(&self.nans),
            is_vouched: has(IS_VOUCHED),
            stored_bytes: count(&self.stored_bytes),
        }
    }

    fn bounds(&self, row: usize) -> Option<Bounds> {
        if self.keys[0].is_valid(row) {
            return Some(Bounds::Keys(key(self.keys[0].value(row)), key(self.keys[1].value(row))));
        }
        if self.bytes[0].0.is_null(row) {
            return None;
        }
        let [min, max] = self.bytes.each_ref().map(|(array, all)| all.slice_ref(array.value(row)));
        if self.flags[row] & HAS_LONG_KEYS == 0 {
            return Some(Bounds::Bytes(min, max));
        }
        let long_key = |bytes: &[u8]| bytes.try_into().ok().map(i256::from_be_bytes);
        Some(Bounds::Keys(long_key(&min)?, long_key(&max)?))
    }

    pub fn has_filter(&self, row: usize) -> bool {
        self.filter_bits[row] > 0
    }

    /// The rows that have a membership filter, by the length of its fingerprints.
    pub fn filtered_rows(&self) -> BTreeMap<u8, Vec<usize>> {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for (row, &bits) in self.filter_bits.iter().enumerate().filter(|(_, bits)| **bits > 0) {
            rows.entry(bits).or_default().push(row);
        }
        rows
    }
}
