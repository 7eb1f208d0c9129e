//! One row group: its columns' indexes and readers, and what those share between threads.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::column::dictionary::{ColumnChunk, SMALL};
use super::column::flat::FlatReader;
use super::column::nested::NestedReader;
use super::column::pages::{ChunkSetting, Pages};
use super::encryption::{ChunkCipher, Module};
use super::metadata::chunk::Chunk;
use super::metadata::footer::ParquetFooter;
use super::pruning::bloom::{self, ChunkFilter};
use crate::error::Result;
use crate::format::{
    BloomFilters, ColumnReader, Footer, Part, RowGroup, Target, WholeDictionary, no_bloom_filter, unless_damaged,
};
use crate::predicate::Summary;
use crate::schema::FileField;
use crate::storage::OpenFile;

pub(super) struct ParquetRowGroup {
    footer: Arc<ParquetFooter>,
    number: usize,
    by_index: bool,
    /// By leaf.
    columns: Mutex<foldhash::HashMap<usize, Arc<ColumnChunk>>>,
}

impl ParquetRowGroup {
    pub fn new(footer: Arc<ParquetFooter>, number: usize, by_index: bool) -> Self {
        Self { footer, number, by_index, columns: Mutex::default() }
    }

    fn metadata(&self, leaf: usize) -> Chunk<'_> {
        self.footer.chunk(self.number, leaf)
    }

    fn rows(&self) -> u64 {
        self.footer.row_counts()[self.number]
    }

    fn column(&self, leaf: usize, field: &FileField) -> Arc<ColumnChunk> {
        let new = || {
            let setting = ChunkSetting {
                leaf_type: self.footer.leaf_type(leaf, field),
                max: self.footer.tree.leaves[leaf].max,
                limits: self.footer.limits,
                rows: self.rows(),
                is_always_compressed: self.footer.conventions.is_always_compressed,
                by_index: self.by_index,
            };
            Arc::new(ColumnChunk::new(Pages::new(&self.metadata(leaf), setting)))
        };
        self.columns.lock().unwrap_or_else(PoisonError::into_inner).entry(leaf).or_insert_with(new).clone()
    }

    /// Its offset, and what decrypts it.
    fn bloom_filter(&self, target: &Target) -> Option<(u64, Option<&ChunkCipher>)> {
        let chunk = self.metadata(self.footer.tree.leaf_of(&target.field)?);
        Some((chunk.bloom_offset?, chunk.cipher()))
    }

    /// Those of the leaves in or below `target`.
    fn columns(&self, target: &Target) -> impl Iterator<Item = Arc<ColumnChunk>> {
        self.footer.tree.leaves_of(&target.field).into_iter().map(|(leaf, field)| self.column(leaf, field))
    }
}

impl RowGroup for ParquetRowGroup {
    fn bytes_of(&self, file: &OpenFile, target: &Target, part: Part<'_>) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        for (leaf, field) in self.footer.tree.leaves_of(&target.field) {
            let chunk = self.metadata(leaf);
            match part {
                Part::Positions => ranges.extend(chunk.offset_index.filter(|_| self.by_index)),
                Part::Statistics => {
                    if let Some(column_index) = chunk.column_index {
                        ranges.push(column_index);
                        ranges.extend(chunk.offset_index.filter(|_| !self.by_index));
                    }
                }
                Part::BloomFilter => {
                    // Without a length, a guess: the usual filter takes about a byte for each value.
                    let len = chunk.bloom_length.unwrap_or(chunk.values.min(1 << 19) * 2).max(bloom::HEADER);
                    ranges.extend(chunk.bloom_offset.map(|offset| offset..offset.saturating_add(len)));
                }
                Part::Dictionary if chunk.only_dictionary => {
                    let range = chunk.dictionary_range();
                    ranges.push(range.start..range.end.max(range.start + 256));
                }
                Part::Dictionary => {}
                Part::Rows(rows) => {
                    let column = self.column(leaf, field);
                    ranges.extend(column.pages.bytes_of_rows(file, rows, !column.is_dictionary_read())?);
                }
                Part::Data => ranges.push(chunk.range()),
            }
        }
        Ok(ranges)
    }

    fn stated_page_summaries(&self, file: &OpenFile, target: &Target) -> Result<Vec<Summary>> {
        let Some(leaf) = self.footer.tree.leaf_of(&target.field) else { return Ok(Vec::new()) };
        let Some(range) = self.metadata(leaf).column_index else { return Ok(Vec::new()) };
        let column = self.column(leaf, &target.field);
        let Some(pages) = column.pages.summarized(file)? else { return Ok(Vec::new()) };
        self.footer
            .statistics(leaf, &target.field)
            .of_pages(&column.pages.read_index(file, &range, Module::ColumnIndex)?, pages)
    }

    fn index_holds_for(&self, file: &OpenFile, target: &Target, rows: &[Range<u64>]) -> Result<Option<bool>> {
        let mut verdict = Some(true);
        for column in self.columns(target) {
            if verdict == Some(true) {
                verdict = column.pages.index_holds_for(file, rows)?;
            }
        }
        Ok(verdict)
    }

    fn stated_positions(&self, file: &OpenFile, target: &Target) -> Result<Vec<u64>> {
        let mut first_rows = Vec::new();
        for column in self.columns(target) {
            first_rows.extend(column.pages.checked_on_every_header(file)?.iter().map(|page| page.rows.start));
        }
        Ok(first_rows)
    }

    fn has_bloom_filters(&self, target: &Target) -> bool {
        self.bloom_filter(target).is_some()
    }

    fn bloom_filters(&self, file: &OpenFile, target: &Target, lookups: usize) -> Result<Box<dyn BloomFilters>> {
        let (offset, cipher) = self.bloom_filter(target).ok_or_else(no_bloom_filter)?;
        Ok(Box::new(ChunkFilter::open(file, offset, cipher, self.rows(), lookups, &self.footer.limits)?))
    }

    fn whole_dictionary(&self, file: &OpenFile, target: &Target, rows: u64) -> Result<Option<WholeDictionary>> {
        let Some(leaf) = self.footer.tree.leaf_of(&target.field) else { return Ok(None) };
        let (chunk, column) = (self.footer.readable_chunk(self.number, leaf)?, self.column(leaf, &target.field));
        let read = || {
            // A remote one has been fetched already, and may save requests.
            let is_wanted = chunk.only_dictionary
                && !column.pages.leaf_type.has_null_marker()
                && (file.is_remote() || column.dictionary_len(file)? <= SMALL.max(rows as usize));
            is_wanted.then(|| column.whole_dictionary(file)).transpose()
        };
        // A chunk of only NULLs may have no dictionary page.
        let dictionary = unless_damaged(read())?.flatten();
        let stores_nulls = column.pages.max.definition > 0 || column.pages.leaf_type.has_null_code;
        Ok(dictionary.map(|dictionary| WholeDictionary { dictionary, stores_nulls }))
    }

    fn seek_step(&self, file: &OpenFile, target: &Target) -> Result<Option<u64>> {
        for column in self.columns(target) {
            // Walking the pages of a remote chunk would take all of its bytes.
            let known = if file.is_remote() {
                column.pages.indexed(file)?.is_some()
            } else {
                column.pages.max.repetition == 0 || column.pages.locations(file)?.1
            };
            if !known {
                return Ok(None);
            }
        }
        Ok(Some(1))
    }

    fn reader(self: Arc<Self>, target: &Target, rows: Range<u64>) -> Result<Box<dyn ColumnReader>> {
        let tree = &self.footer.tree;
        tree.leaves_of(&target.field)
            .iter()
            .try_for_each(|(leaf, _)| self.footer.readable_chunk(self.number, *leaf).map(drop))?;
        Ok(match tree.leaf_of(&target.field) {
            Some(leaf) => Box::new(FlatReader::new(self.column(leaf, &target.field), rows)),
            None => Box::new(NestedReader::new(tree.clone(), &target.field, self.columns(target))),
        })
    }
}
