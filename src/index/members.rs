//! Membership filters, which tell the row groups that may hold a value.
//!
//! A row group's filter is the first bits of each of its values' hashes. All filters of one column with equally many bits
//! are stored as one sorted list, so that a lookup reads one small block of it, however many row groups there are.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{AsArray, BinaryArray, RecordBatch, UInt64Array};
use arrow::datatypes::UInt64Type;
use twox_hash::XxHash64;

use super::ipc::{Extent, TableWriter, batch};
use super::rice::{self, LOW_BITS};
use crate::error::Result;
use crate::predicate::Point;
use crate::runtime::check_cancelled;

/// A run is decoded from its start, and a block is read and checked whole.
const RUN: usize = 256;
const BLOCK: usize = 64 * RUN;

/// Of a value in its file's own type.
pub(crate) fn hash_of(point: &Point<'_>) -> u64 {
    match point {
        Point::Bytes(bytes) => XxHash64::oneshot(0, bytes),
        Point::Key(key) => match key.to_i128().and_then(|key| i64::try_from(key).ok()) {
            Some(narrow) => XxHash64::oneshot(0, &narrow.to_le_bytes()),
            None => XxHash64::oneshot(0, &key.to_le_bytes()),
        },
    }
}

/// One row group's filter. With no bits, it has none.
#[derive(Clone, Default)]
pub(crate) struct Fingerprints {
    pub(super) bits: u8,
    pub(super) values: Vec<u64>,
}

impl Fingerprints {
    /// `hashes` are sorted and distinct. At most one in 2^[`LOW_BITS`] other values will seem to be among them.
    pub fn of(mut hashes: Vec<u64>) -> Self {
        if hashes.is_empty() {
            return Self::default();
        }
        let bits = (hashes.len().next_power_of_two().ilog2() + LOW_BITS) as u8;
        hashes.iter_mut().for_each(|hash| *hash = fingerprint(*hash, bits));
        hashes.dedup();
        hashes.shrink_to_fit();
        Self { bits, values: hashes }
    }

    /// `None` if they are too few for their bits, as their gaps would then take any amount of memory.
    pub(super) fn restored(bits: u8, values: Vec<u64>) -> Option<Self> {
        let most_bits = values.len().next_power_of_two().ilog2() + LOW_BITS + 1;
        (u32::from(bits) <= most_bits && values.iter().all(|value| value >> bits == 0)).then_some(Self { bits, values })
    }
}

pub(super) fn fingerprint(hash: u64, bits: u8) -> u64 {
    hash.unbounded_shr(u64::BITS.saturating_sub(bits.into()))
}

/// A batch of the table of members. A *posting* is a fingerprint times the number of filters with so many `bits`, plus the
/// number of the filter that has it.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub bits: u8,
    /// Its least posting.
    pub first: u64,
    pub extent: Extent,
}

pub(super) fn block_batch(postings: &[u64]) -> RecordBatch {
    batch([
        ("first", Arc::new(UInt64Array::from_iter_values(postings.chunks(RUN).map(|run| run[0])))),
        ("gaps", Arc::new(BinaryArray::from_iter_values(postings.chunks(RUN).map(rice::encode_gaps)))),
    ])
}

/// `filters` are those of one column, in the order of its summaries.
pub(super) fn write_filters(filters: Vec<Fingerprints>, to: &mut TableWriter) -> Result<Vec<Block>> {
    let mut by_bits = BTreeMap::<_, Vec<_>>::new();
    filters.into_iter().for_each(|filter| by_bits.entry(filter.bits).or_default().push(filter.values));
    let mut blocks = Vec::new();
    for (bits, filters) in by_bits {
        let (count, mut postings) = (filters.len() as u64, Vec::with_capacity(filters.iter().map(Vec::len).sum()));
        for (number, values) in (0..).zip(filters) {
            postings.extend(values.iter().map(|value| value * count + number));
        }
        postings.sort_unstable();
        for postings in postings.chunks(BLOCK) {
            check_cancelled()?;
            blocks.push(Block { bits, first: postings[0], extent: to.write(&block_batch(postings))? });
        }
    }
    Ok(blocks)
}

/// Which fingerprints are looked for among so many filters.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    /// Sorted. `None` is all.
    pub wanted: Option<&'a [u64]>,
    pub filters: u64,
}

impl Search<'_> {
    /// Whether a wanted one may be among the postings from `first` up to `next`.
    pub fn may_find(&self, first: u64, next: Option<u64>) -> bool {
        let Some(wanted) = self.wanted else { return true };
        let nearest = wanted.get(wanted.partition_point(|&value| value < first / self.filters));
        nearest.is_some_and(|&nearest| next.is_none_or(|next| nearest <= next / self.filters))
    }

    /// Calls `found` with each wanted fingerprint in a block, and the number of the filter that has it.
    pub fn visit(&self, block: &RecordBatch, mut found: impl FnMut(u64, usize)) {
        let (firsts, gaps) = (block["first"].as_primitive::<UInt64Type>().values(), block["gaps"].as_binary::<i32>());
        for (run, &first) in firsts.iter().enumerate() {
            if !self.may_find(first, firsts.get(run + 1).copied()) {
                continue;
            }
            for posting in rice::decode(first, gaps.value(run)) {
                let value = posting / self.filters;
                if self.wanted.is_none_or(|wanted| wanted.binary_search(&value).is_ok()) {
                    found(value, (posting % self.filters) as usize);
                }
            }
        }
    }
}
