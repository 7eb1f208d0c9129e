//! A row group that also answers for paths in variants.

use std::ops::Range;
use std::sync::Arc;

use super::Source;
use super::findings::{Findings, Found};
use super::reader::ExtractingReader;
use crate::error::Result;
use crate::format::{BloomFilters, ColumnReader, Footer, Part, RowGroup, Target, WholeDictionary, no_bloom_filter};
use crate::predicate::Summary;
use crate::storage::OpenFile;

pub(super) struct ExtractingRowGroup {
    pub footer: Arc<dyn Footer>,
    pub found: Arc<Findings>,
    pub inner: Arc<dyn RowGroup>,
    pub number: usize,
}

impl ExtractingRowGroup {
    fn stored<'a>(&'a self, target: &'a Target) -> Option<&'a Target> {
        self.found.stored(self.number, target)
    }

    /// The leaf, if all values are there.
    fn leaf<'a>(&self, found: &'a Found) -> Option<&'a Target> {
        found.extraction.leaf.as_ref().filter(|_| matches!(found.sources[self.number], Source::Leaf))
    }

    /// The column whose bloom filters speak for `target`.
    fn hashed<'a>(&'a self, target: &'a Target) -> Option<&'a Target> {
        self.found.of(target).map_or(Some(target), |found| self.leaf(found).filter(|_| found.extraction.keeps_keys()))
    }
}

impl RowGroup for ExtractingRowGroup {
    fn bytes_of(&self, file: &OpenFile, target: &Target, part: Part<'_>) -> Result<Vec<Range<u64>>> {
        self.stored(target).map_or(Ok(Vec::new()), |stored| self.inner.bytes_of(file, stored, part))
    }

    fn stated_page_summaries(&self, file: &OpenFile, target: &Target) -> Result<Vec<Summary>> {
        let Some(found) = self.found.of(target) else { return self.inner.stated_page_summaries(file, target) };
        let Some(leaf) = self.leaf(found) else { return Ok(Vec::new()) };
        // A contradiction would not survive the conversion.
        let (whole, pages) =
            (self.footer.stated_summary(leaf, self.number), self.inner.stated_page_summaries(file, leaf)?);
        let pages = found.trust.sift_pages(whole, pages, leaf.keys());
        Ok(pages.into_iter().map(|page| found.extraction.converted(page)).collect())
    }

    fn index_holds_for(&self, file: &OpenFile, target: &Target, rows: &[Range<u64>]) -> Result<Option<bool>> {
        self.stored(target).map_or(Ok(Some(true)), |stored| self.inner.index_holds_for(file, stored, rows))
    }

    fn stated_positions(&self, file: &OpenFile, target: &Target) -> Result<Vec<u64>> {
        self.stored(target).map_or(Ok(Vec::new()), |stored| self.inner.stated_positions(file, stored))
    }

    fn has_bloom_filters(&self, target: &Target) -> bool {
        self.hashed(target).is_some_and(|hashed| self.inner.has_bloom_filters(hashed))
    }

    fn bloom_filters(&self, file: &OpenFile, target: &Target, lookups: usize) -> Result<Box<dyn BloomFilters>> {
        self.inner.bloom_filters(file, self.hashed(target).ok_or_else(no_bloom_filter)?, lookups)
    }

    fn whole_dictionary(&self, file: &OpenFile, target: &Target, rows: u64) -> Result<Option<WholeDictionary>> {
        let Some(found) = self.found.of(target) else { return self.inner.whole_dictionary(file, target, rows) };
        let Some(leaf) = self.leaf(found) else { return Ok(None) };
        let converted = |whole: WholeDictionary| {
            Some(WholeDictionary { dictionary: found.extraction.converted_dictionary(&whole.dictionary)?, ..whole })
        };
        Ok(self.inner.whole_dictionary(file, leaf, rows)?.and_then(converted))
    }

    fn seek_step(&self, file: &OpenFile, target: &Target) -> Result<Option<u64>> {
        self.stored(target).map_or(Ok(Some(1)), |stored| self.inner.seek_step(file, stored))
    }

    fn reader(self: Arc<Self>, target: &Target, share: Range<u64>) -> Result<Box<dyn ColumnReader>> {
        let Some(found) = self.found.of(target) else { return self.inner.clone().reader(target, share) };
        let source = found.extraction.source_to_read(&found.sources[self.number]);
        let stored = if let Source::Parts(parts) = &source { Some(&**parts) } else { self.leaf(found) };
        let inner = stored.map(|stored| self.inner.clone().reader(stored, share)).transpose()?;
        Ok(Box::new(ExtractingReader { extraction: found.extraction.clone(), source, inner }))
    }
}
