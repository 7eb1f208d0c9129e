//! A stripe as a scan sees it: its indexes, and readers of its columns.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use orc_rust::proto::stream::Kind as StreamKind;

use super::column::reader::StripeReader;
use super::column::stripe::{Stripe, ids_of, read_message};
use super::metadata::messages::{self, RowIndexEntry};
use super::pruning::bloom::StripeFilters;
use crate::error::{Error, Result};
use crate::format::{BloomFilters, ColumnReader, Part, RowGroup, Target, WholeDictionary, no_bloom_filter};
use crate::predicate::Summary;
use crate::schema::{Kind, is_bytes};
use crate::storage::OpenFile;

impl RowGroup for Stripe {
    fn bytes_of(&self, file: &OpenFile, target: &Target, part: Part<'_>) -> Result<Vec<Range<u64>>> {
        use StreamKind::{BloomFilterUtf8, Data, DictionaryData, Length, Present, RowIndex, Secondary};
        let (ids, mut ranges) = (ids_of(&self.rooted(target)), Vec::new());
        let seeks = matches!(part, Part::Rows(_)) && self.can_seek(file, &ids)?;
        for &id in &ids {
            let dictionary: &[_] =
                if self.has_dictionary(id) && !self.is_dictionary_read(id) { &[DictionaryData, Length] } else { &[] };
            let kinds = match part {
                Part::Positions if !self.by_index => &[][..],
                Part::Positions | Part::Statistics => &[RowIndex],
                Part::BloomFilter => &[BloomFilterUtf8],
                Part::Dictionary => dictionary,
                Part::Rows(rows) if seeks => {
                    self.bytes_of_rows(file, id, rows, &mut ranges)?;
                    dictionary
                }
                Part::Rows(_) | Part::Data => &[Present, Data, Length, DictionaryData, Secondary],
            };
            ranges.extend(kinds.iter().filter_map(|&kind| self.range(id, kind)));
        }
        Ok(ranges)
    }

    fn stated_page_summaries(&self, file: &OpenFile, target: &Target) -> Result<Vec<Summary>> {
        let statistics = self.footer.statistics(target, self.footer.stripe_statistics(self.number));
        let stride = self.footer.stride;
        let summary = |(number, entry): (u64, &RowIndexEntry)| {
            statistics.summarize(entry.statistics.as_ref(), stride.min(self.rows() - number * stride))
        };
        Ok((0..).zip(self.stated_index(file, target.field.id)?).map(summary).collect())
    }

    /// The stride alone tells which rows an entry is for.
    fn index_holds_for(&self, _: &OpenFile, _: &Target, _: &[Range<u64>]) -> Result<Option<bool>> {
        Ok(Some(true))
    }

    fn stated_positions(&self, file: &OpenFile, target: &Target) -> Result<Vec<u64>> {
        for id in ids_of(&self.rooted(target)) {
            // C++ gives no positions for a column that stores nothing.
            let is_stored =
                |(kind, _): &(StreamKind, usize)| self.range(id, *kind).is_some_and(|range| !range.is_empty());
            let needs_positions =
                !self.stated_index(file, id)?.is_empty() && self.positioned_streams(id).iter().any(is_stored);
            if needs_positions && !self.has_positions(file, id)? {
                return Err(Error::corrupt("the positions of a row index do not suit its streams"));
            }
        }
        let step = self.seek_step(file, target)?;
        Ok(step.map_or_else(Vec::new, |stride| (0..self.rows()).step_by(stride as usize).collect()))
    }

    /// The older kind of filter hashed text in the writer's default charset, so only `BLOOM_FILTER_UTF8` counts.
    fn has_bloom_filters(&self, target: &Target) -> bool {
        self.footer.stride > 0 && self.range(target.field.id, StreamKind::BloomFilterUtf8).is_some()
    }

    fn bloom_filters(&self, file: &OpenFile, target: &Target, _: usize) -> Result<Box<dyn BloomFilters>> {
        let stride = self.footer.stride;
        let range = self.range(target.field.id, StreamKind::BloomFilterUtf8).filter(|_| stride > 0);
        let range = range.ok_or_else(no_bloom_filter)?;
        let filters = read_message::<messages::BloomFilterIndex>(self.footer(), file, range, "a bloom filter")?.filters;
        if filters.len() != self.strides() {
            return Err(Error::corrupt("the bloom filters do not add up to their stripe"));
        }
        Ok(Box::new(StripeFilters { stride, filters }))
    }

    fn whole_dictionary(&self, file: &OpenFile, target: &Target, _: u64) -> Result<Option<WholeDictionary>> {
        if !self.has_dictionary(target.field.id)
            || !matches!(&target.field.kind, Kind::Flat(data_type) if is_bytes(data_type))
        {
            return Ok(None);
        }
        let stores_nulls = ids_of(&self.rooted(target)).iter().any(|&id| self.has_nulls(id));
        Ok(Some(WholeDictionary { dictionary: self.dictionary(file, target.field.id)?, stores_nulls }))
    }

    fn seek_step(&self, file: &OpenFile, target: &Target) -> Result<Option<u64>> {
        Ok(self.can_seek(file, &ids_of(&self.rooted(target)))?.then_some(self.footer().stride))
    }

    fn reader(self: Arc<Self>, target: &Target, share: Range<u64>) -> Result<Box<dyn ColumnReader>> {
        self.is_in_pieces.fetch_or(share.start > 0, Ordering::Relaxed);
        let target = self.rooted(target);
        Ok(Box::new(StripeReader::new(self, &target, ids_of(&target))?))
    }
}
