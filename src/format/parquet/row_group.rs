//! One row group: finding its pages, and sharing its dictionaries between threads.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::bloom;
use super::chunk::Chunk;
use super::dictionary::{DictionaryPage, SMALL};
use super::flat::FlatReader;
use super::footer::ParquetFooter;
use super::index::{self, PageLocation};
use super::leaf::LeafType;
use super::nested::NestedReader;
use super::page::{Header, Page, StoredPage};
use super::predicate::ParquetPredicate;
use super::schema::Levels;
use crate::error::{Error, Result};
use crate::format::{ColumnReader, Footer, Lazy, Part, RowGroup, Target, force, unless_damaged};
use crate::limits::Limits;
use crate::predicate::{Leaf, RangeSet};
use crate::schema::{Dictionary, FileField};
use crate::storage::OpenFile;

pub(super) struct ParquetRowGroup {
    predicate: Arc<ParquetPredicate>,
    number: usize,
    use_indexes: bool,
    /// By leaf.
    columns: Mutex<foldhash::HashMap<usize, Arc<ColumnChunk>>>,
}

/// A leaf's pages in one row group.
pub(super) struct ColumnChunk {
    pub leaf_type: LeafType,
    pub max: Levels,
    pub limits: Limits,
    pub rows: u64,
    pub range: Range<u64>,
    pub codec: i64,
    pub dictionary: DictionaryPage,
    pub values: u64,
    offset_index: Option<Range<u64>>,
    held: Lazy<OpenFile>,
    indexed_pages: Lazy<Option<Vec<PageLocation>>>,
    walked_pages: Lazy<PageTable>,
    /// Pages that several readers may start or end in, so that each is decompressed once.
    shared_pages: Mutex<VecDeque<(u64, Arc<Lazy<Page>>)>>,
}

struct PageTable {
    pages: Vec<PageLocation>,
    /// Version 1 pages of a repeated column do not say how many rows they hold.
    knows_rows: bool,
}

impl ColumnChunk {
    /// The view of `file` to read pages through. A short local chunk takes one read, not one for each header and page.
    pub fn view<'a>(&'a self, file: &'a OpenFile) -> Result<&'a OpenFile> {
        const SHORT: u64 = 32 << 10;
        let is_short = file.is_on_disk() && self.range.end - self.range.start <= SHORT && self.range.end <= file.len();
        if is_short { force(&self.held, || file.holding(self.range.clone())) } else { Ok(file) }
    }

    /// The pages by the offset index, if there is a sound one.
    fn indexed_pages(&self, file: &OpenFile) -> Result<Option<&[PageLocation]>> {
        let read = |range: &Range<u64>| {
            index::parse_offset_index(&read_index(file, range, &self.limits)?, self.range.clone(), self.rows)
        };
        Ok(force(&self.indexed_pages, || {
            self.offset_index.as_ref().map_or(Ok(None), |range| unless_damaged(read(range)))
        })?
        .as_deref())
    }

    /// The data pages, and whether their rows are known.
    pub fn pages(&self, file: &OpenFile) -> Result<(&[PageLocation], bool)> {
        if let Some(pages) = self.indexed_pages(file)? {
            return Ok((pages, true));
        }
        force(&self.walked_pages, || self.walk(file)).map(|table| (&table.pages[..], table.knows_rows))
    }

    fn walk(&self, file: &OpenFile) -> Result<PageTable> {
        let (mut pages, mut offset, mut values, mut rows, mut stated) = (Vec::new(), self.range.start, 0, 0u64, true);
        while values < self.values {
            let header = Header::read(file, offset, self.range.end, &self.limits)?;
            let end = offset + header.page_len();
            if header.is_data() {
                let count = if self.max.repetition == 0 { Some(header.values as u64) } else { header.rows };
                let next = rows.saturating_add(count.unwrap_or(0));
                pages.push(PageLocation { bytes: offset..end, rows: rows..next });
                (values, rows, stated) = (values + header.values as u64, next, stated && count.is_some());
            }
            offset = end;
        }
        if self.max.repetition == 0 && rows != self.rows {
            return Err(Error::corrupt("a column does not have as many rows as its row group"));
        }
        Ok(PageTable { pages, knows_rows: stated && rows == self.rows })
    }

    pub fn page(&self, file: &OpenFile, location: &PageLocation) -> Result<Page> {
        let page = StoredPage::read(file, location.bytes.clone(), &self.limits)?.decompress(self.codec)?;
        if page.header.is_data() { Ok(page) } else { Err(Error::corrupt("a data page is of another kind")) }
    }

    /// Like [`ColumnChunk::page`], for one that is too long for a single reader's share of the row group.
    pub fn shared_page(&self, file: &OpenFile, location: &PageLocation) -> Result<Page> {
        const KEPT: usize = 4;
        let mut shared = self.shared_pages.lock().unwrap_or_else(PoisonError::into_inner);
        let known = shared.iter().find(|(start, _)| *start == location.bytes.start).map(|(_, page)| page.clone());
        let page = known.unwrap_or_else(|| {
            let page = Arc::<Lazy<Page>>::default();
            shared.push_front((location.bytes.start, page.clone()));
            shared.truncate(KEPT);
            page
        });
        drop(shared);
        force(&page, || self.page(file, location)).cloned()
    }

    fn bytes_of_rows(&self, file: &OpenFile, rows: &[Range<u64>]) -> Result<Vec<Range<u64>>> {
        let Some(pages) = self.indexed_pages(file)? else { return Ok(vec![self.range.clone()]) };
        let mut ranges = Vec::new();
        if !self.dictionary.is_read() {
            // A header is read with some bytes to spare.
            ranges.push(self.range.start..pages[0].bytes.start.max(self.range.start + 256).min(self.range.end));
        }
        for rows in rows {
            let first = pages.partition_point(|page| page.rows.end <= rows.start);
            // Only the next page tells that a repeated column's last row has ended.
            let last = pages.partition_point(|page| page.rows.start < rows.end + u64::from(self.max.repetition > 0));
            ranges.extend(pages.get(first..last).unwrap_or_default().iter().map(|page| page.bytes.clone()));
        }
        Ok(ranges)
    }
}

fn read_index(file: &OpenFile, range: &Range<u64>, limits: &Limits) -> Result<bytes::Bytes> {
    if range.end <= file.len() {
        limits.check_footer(range.end - range.start)?;
    }
    file.read(range.clone())
}

impl ParquetRowGroup {
    pub fn new(predicate: Arc<ParquetPredicate>, number: usize, use_indexes: bool) -> Self {
        Self { predicate, number, use_indexes, columns: Mutex::default() }
    }

    pub fn footer(&self) -> &ParquetFooter {
        &self.predicate.footer
    }

    fn metadata(&self, leaf: usize) -> Chunk<'_> {
        self.footer().chunk(self.number, leaf)
    }

    pub fn column(&self, leaf: usize, field: &FileField) -> Arc<ColumnChunk> {
        self.column_with(leaf, || self.footer().leaf_type(leaf, field))
    }

    fn column_with(&self, leaf: usize, leaf_type: impl FnOnce() -> LeafType) -> Arc<ColumnChunk> {
        let new = || {
            let (footer, chunk) = (self.footer(), self.metadata(leaf));
            Arc::new(ColumnChunk {
                leaf_type: leaf_type(),
                max: footer.tree.leaves[leaf].max,
                limits: footer.limits,
                rows: footer.row_counts()[self.number],
                range: chunk.range(),
                codec: chunk.codec,
                values: chunk.values,
                offset_index: chunk.offset_index.filter(|_| self.use_indexes),
                held: Lazy::new(),
                indexed_pages: Lazy::new(),
                walked_pages: Lazy::new(),
                dictionary: DictionaryPage::default(),
                shared_pages: Mutex::default(),
            })
        };
        self.columns.lock().unwrap_or_else(PoisonError::into_inner).entry(leaf).or_insert_with(new).clone()
    }
}

impl RowGroup for ParquetRowGroup {
    fn bytes_of(&self, file: &OpenFile, target: &Target, part: Part<'_>) -> Result<Vec<Range<u64>>> {
        let mut ranges = Vec::new();
        for (leaf, field) in self.footer().tree.leaves_of(&target.field) {
            let chunk = self.metadata(leaf);
            match part {
                Part::Positions => ranges.extend(chunk.offset_index.filter(|_| self.use_indexes)),
                Part::Statistics => ranges.extend(chunk.column_index),
                // Without a length, a guess: the usual filter takes about a byte for each value.
                Part::BloomFilter => ranges.extend(chunk.bloom_offset.map(|offset| {
                    offset
                        ..offset.saturating_add(
                            chunk.bloom_length.unwrap_or(chunk.values.min(1 << 19) * 2).max(bloom::HEADER),
                        )
                })),
                Part::Dictionary => ranges.extend(
                    chunk
                        .only_dictionary
                        .then(|| chunk.dictionary_range())
                        .map(|range| range.start..range.end.max(range.start + 256)),
                ),
                Part::Rows(rows) => ranges.extend(self.column(leaf, field).bytes_of_rows(file, rows)?),
                Part::Data => ranges.push(chunk.range()),
            }
        }
        Ok(ranges)
    }

    fn rows_by_index(&self, file: &OpenFile, leaf: &Leaf) -> Result<RangeSet<u64>> {
        let all = RangeSet::constant(true);
        let Some(column) = self.predicate.column(leaf) else { return Ok(all) };
        let Some(range) = self.metadata(column.leaf).column_index else { return Ok(all) };
        let chunk = self.column_with(column.leaf, || column.leaf_type.clone());
        let Some(pages) = chunk.indexed_pages(file)? else { return Ok(all) };
        let rows = read_index(file, &range, &chunk.limits)
            .and_then(|bytes| index::candidate_rows(&bytes, pages, column, leaf));
        Ok(unless_damaged(rows)?.unwrap_or(all))
    }

    fn rows_by_bloom_filter(&self, file: &OpenFile, leaf: &Leaf) -> Result<RangeSet<u64>> {
        let probe = || {
            let column = self.predicate.column(leaf)?;
            let offset = self.metadata(column.leaf).bloom_offset?;
            let values =
                leaf.points()?.iter().map(|point| column.leaf_type.encodings_of(point)).collect::<Option<Vec<_>>>()?;
            Some(bloom::may_hold_any(file, offset, &values.concat(), &self.footer().limits))
        };
        Ok(RangeSet::constant(probe().map_or(Ok(None), unless_damaged)?.unwrap_or(true)))
    }

    fn whole_dictionary(
        &self,
        file: &OpenFile,
        target: &Target,
        rows: u64,
    ) -> Result<Option<(Arc<Dictionary>, Option<bool>)>> {
        let Some(leaf) = self.footer().tree.leaf_of(&target.field) else { return Ok(None) };
        let (chunk, column) = (self.metadata(leaf), self.column(leaf, &target.field));
        chunk.check_readable()?;
        let has_nulls =
            if column.max.definition == 0 { Some(false) } else { chunk.statistics.nulls.map(|nulls| nulls > 0) };
        let read = || {
            // A remote one has been fetched already, and may save requests.
            let is_wanted = chunk.only_dictionary
                && (file.is_remote() || column.dictionary.len(&column, file)? <= SMALL.max(rows as usize));
            is_wanted.then(|| column.dictionary.whole(&column, file)).transpose()
        };
        // A chunk of only NULLs may have no dictionary page.
        Ok(unless_damaged(read())?.flatten().map(|dictionary| (dictionary, has_nulls)))
    }

    fn seek_step(&self, file: &OpenFile, target: &Target) -> Result<Option<u64>> {
        for (leaf, field) in self.footer().tree.leaves_of(&target.field) {
            let column = self.column(leaf, field);
            // Walking the pages of a remote chunk would take all of its bytes.
            let known = if file.is_remote() {
                column.indexed_pages(file)?.is_some()
            } else {
                column.max.repetition == 0 || column.pages(file)?.1
            };
            if !known {
                return Ok(None);
            }
        }
        Ok(Some(1))
    }

    fn reader(self: Arc<Self>, target: &Target, rows: Range<u64>) -> Result<Box<dyn ColumnReader>> {
        self.footer()
            .tree
            .leaves_of(&target.field)
            .iter()
            .try_for_each(|(leaf, _)| self.metadata(*leaf).check_readable())?;
        Ok(match self.footer().tree.leaf_of(&target.field) {
            Some(leaf) => Box::new(FlatReader::new(self.column(leaf, &target.field), rows)),
            None => Box::new(NestedReader::new(&self, &target.field)),
        })
    }
}
