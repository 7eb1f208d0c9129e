//! Finding the pages of one column chunk: by its offset index where that holds, and otherwise by their headers.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use crate::error::{Error, ErrorKind, Result};
use crate::format::parquet::encoding::page::{Compression, Header, Page, Seal};
use crate::format::parquet::encryption::{ChunkCipher, Module};
use crate::format::parquet::metadata::chunk::Chunk;
use crate::format::parquet::metadata::index::{PageLocation, parse_offset_index};
use crate::format::parquet::metadata::leaf::LeafType;
use crate::format::parquet::metadata::schema::Levels;
use crate::format::{Lazy, force, unless_damaged};
use crate::limits::Limits;
use crate::storage::OpenFile;

/// With more pages than this, reading each header would cost a lookup more than the index saves it.
const MOST_CHECKED: usize = 256;

/// A leaf's pages in one row group.
pub(crate) struct Pages {
    pub leaf_type: LeafType,
    pub max: Levels,
    pub limits: Limits,
    pub rows: u64,
    pub range: Range<u64>,
    pub compression: Compression,
    pub values: u64,
    cipher: Option<ChunkCipher>,
    offset_index: Option<Range<u64>>,
    /// Whether pages may be found by the offset index.
    by_index: bool,
    held: Lazy<OpenFile>,
    indexed: Lazy<Option<Vec<PageLocation>>>,
    every_header_agrees: Lazy<bool>,
    walked: Lazy<PageTable>,
    /// Pages that several readers may start or end in, so that each is decompressed once.
    shared: Mutex<VecDeque<(u64, Arc<Lazy<Page>>)>>,
}

struct PageTable {
    pages: Vec<PageLocation>,
    /// Version 1 pages of a repeated column do not say how many rows they hold.
    knows_rows: bool,
}

/// What a chunk's own metadata does not say about it.
pub(crate) struct ChunkSetting {
    pub leaf_type: LeafType,
    pub max: Levels,
    pub limits: Limits,
    pub rows: u64,
    pub is_always_compressed: bool,
    pub by_index: bool,
}

impl Pages {
    pub fn new(chunk: &Chunk<'_>, setting: ChunkSetting) -> Self {
        let ChunkSetting { leaf_type, max, limits, rows, is_always_compressed, by_index } = setting;
        Self {
            leaf_type,
            max,
            limits,
            rows,
            range: chunk.range(),
            compression: Compression { codec: chunk.codec, is_always_compressed },
            values: chunk.values,
            cipher: chunk.cipher().cloned(),
            offset_index: chunk.offset_index.clone(),
            by_index,
            held: Lazy::new(),
            indexed: Lazy::new(),
            every_header_agrees: Lazy::new(),
            walked: Lazy::new(),
            shared: Mutex::default(),
        }
    }

    /// The view of `file` to read pages through. A short local chunk takes one read, not one for each header and page.
    pub fn view<'a>(&'a self, file: &'a OpenFile) -> Result<&'a OpenFile> {
        const SHORT: u64 = 32 << 10;
        let is_short = file.is_on_disk() && self.range.end - self.range.start <= SHORT && self.range.end <= file.len();
        if is_short { force(&self.held, || file.holding(self.range.clone())) } else { Ok(file) }
    }

    pub fn read_index(&self, file: &OpenFile, range: &Range<u64>, which: Module) -> Result<Bytes> {
        if range.end <= file.len() {
            self.limits.check_footer(range.end - range.start)?;
        }
        let stored = file.read(range.clone())?;
        self.cipher.as_ref().map_or_else(|| Ok(stored.clone()), |cipher| cipher.open(which, &stored))
    }

    pub fn seal(&self, page: Module) -> Seal<'_> {
        self.cipher.as_ref().map(|cipher| (cipher, page))
    }

    fn header(&self, file: &OpenFile, offset: u64, page: Module) -> Result<Header> {
        Header::read(file, offset, self.range.end, self.seal(page), &self.limits)
    }

    /// An encrypted one decrypts only as what it is, and not all writers say whether that is a dictionary's.
    pub fn first_header(&self, file: &OpenFile) -> Result<Header> {
        match self.header(file, self.range.start, Module::DictionaryPage) {
            Err(error) if error.kind() == ErrorKind::Encrypted => {
                self.header(file, self.range.start, Module::DataPage(0))
            }
            header => header,
        }
    }

    /// What the offset index says, if there is one. Fails if it does not add up.
    fn stated(&self, file: &OpenFile) -> Result<Option<Vec<PageLocation>>> {
        let Some(range) = &self.offset_index else { return Ok(None) };
        parse_offset_index(&self.read_index(file, range, Module::OffsetIndex)?, self.range.clone(), self.rows).map(Some)
    }

    /// What the offset index says, or nothing if there is none. Fails if any page's header says otherwise.
    pub fn checked_on_every_header(&self, file: &OpenFile) -> Result<Vec<PageLocation>> {
        let pages = self.stated(file)?.unwrap_or_default();
        let agree = self.headers_agree(file, pages.iter())?;
        if agree { Ok(pages) } else { Err(Error::corrupt("an offset index does not match its pages")) }
    }

    /// The pages by the offset index, unless there is a reason to doubt it. Each is checked again as it is read.
    pub fn indexed(&self, file: &OpenFile) -> Result<Option<&[PageLocation]>> {
        let load = || {
            let Some(pages) = unless_damaged(self.stated(file))?.flatten() else { return Ok(None) };
            // An index that counts wrongly throughout is right about the pages between, but not about these two.
            let ends = [&pages[0], &pages[pages.len() - 1]];
            let is_checked = pages.len() > MOST_CHECKED && file.has_at_hand(&self.range);
            let holds = !is_checked || self.headers_agree(file, ends.into_iter())?;
            Ok(holds.then_some(pages))
        };
        if self.by_index { Ok(force(&self.indexed, load)?.as_deref()) } else { Ok(None) }
    }

    /// The pages that the column index speaks of. An offset index that is not trusted must first prove itself on every
    /// header, which for a chunk that has not been fetched would take all the bytes that it is meant to save.
    pub fn summarized(&self, file: &OpenFile) -> Result<Option<&[PageLocation]>> {
        if self.by_index || !file.has_at_hand(&self.range) {
            return self.indexed(file);
        }
        let Some(stated) = unless_damaged(self.stated(file))?.flatten() else { return Ok(None) };
        let walked = unless_damaged(self.walked(file))?;
        Ok(walked.map(|table| &table.pages[..]).filter(|walked| **walked == stated))
    }

    /// Whether the index is right about the pages that hold `rows`. `None` if their headers have not been fetched.
    pub fn index_holds_for(&self, file: &OpenFile, rows: &[Range<u64>]) -> Result<Option<bool>> {
        let Some(pages) = self.indexed(file)? else { return Ok(Some(!self.by_index)) };
        if !file.has_at_hand(&self.range) {
            return Ok(None);
        }
        if pages.len() <= MOST_CHECKED {
            return self.may_pass_over_pages(file).map(Some);
        }
        self.headers_agree(file, rows.iter().flat_map(|rows| holding(pages, rows))).map(Some)
    }

    /// A page's first row is only as right as the counts of all before it, so those are checked before any is left out.
    pub fn may_pass_over_pages(&self, file: &OpenFile) -> Result<bool> {
        let Some(pages) = self.indexed(file)? else { return Ok(true) };
        if pages.len() > MOST_CHECKED || !file.has_at_hand(&self.range) {
            return Ok(true);
        }
        force(&self.every_header_agrees, || self.headers_agree(file, pages.iter())).copied()
    }

    /// Where the chunk is damaged, the headers prove nothing, and the damage shows only if its page is needed.
    fn headers_agree<'a>(&self, file: &OpenFile, pages: impl Iterator<Item = &'a PageLocation>) -> Result<bool> {
        for page in pages {
            let header = unless_damaged(self.header(file, page.bytes.start, Module::DataPage(page.number)))?;
            if !header.is_some_and(|header| self.is_at(&header, page)) {
                return Ok(unless_damaged(self.walked(file))?.is_none());
            }
        }
        Ok(true)
    }

    /// Whether the index counts rows that no header does, in pages that are at hand to be checked.
    pub fn hides_rows(&self, file: &OpenFile) -> Result<bool> {
        Ok(self.max.repetition > 0 && file.has_at_hand(&self.range) && self.indexed(file)?.is_some())
    }

    fn is_at(&self, header: &Header, location: &PageLocation) -> bool {
        header.is_data()
            && header.page_len() == location.bytes.end - location.bytes.start
            && self.rows_in(header).is_none_or(|rows| rows == location.rows.end - location.rows.start)
    }

    fn rows_in(&self, header: &Header) -> Option<u64> {
        if self.max.repetition == 0 { Some(header.values as u64) } else { header.rows }
    }

    /// The data pages, and whether their rows are known.
    pub fn locations(&self, file: &OpenFile) -> Result<(&[PageLocation], bool)> {
        if let Some(pages) = self.indexed(file)? {
            return Ok((pages, true));
        }
        self.walked(file).map(|table| (&table.pages[..], table.knows_rows))
    }

    fn walked(&self, file: &OpenFile) -> Result<&PageTable> {
        force(&self.walked, || self.walk(file))
    }

    fn walk(&self, file: &OpenFile) -> Result<PageTable> {
        let is_flat = self.max.repetition == 0;
        let (mut pages, mut knows_rows) = (Vec::new(), true);
        let (mut offset, mut values, mut rows) = (self.range.start, 0, 0u64);
        // Of a flat chunk's count of values and its length, either may be too small.
        let has_more = |offset, values, rows| match is_flat {
            true => rows < self.rows && (values < self.values || offset < self.range.end),
            false => values < self.values,
        };
        while has_more(offset, values, rows) {
            let header = match offset == self.range.start {
                true => self.first_header(file)?,
                false => self.header(file, offset, Module::DataPage(pages.len()))?,
            };
            let end = offset + header.page_len();
            if header.is_data() {
                let count = self.rows_in(&header);
                let next_row = rows.saturating_add(count.unwrap_or(0));
                pages.push(PageLocation { number: pages.len(), bytes: offset..end, rows: rows..next_row });
                values += header.values as u64;
                rows = next_row;
                knows_rows &= count.is_some();
            }
            offset = end;
        }
        if is_flat && rows != self.rows {
            return Err(Error::corrupt("a column does not have as many rows as its row group"));
        }
        Ok(PageTable { pages, knows_rows: knows_rows && rows == self.rows })
    }

    pub fn page(&self, file: &OpenFile, location: &PageLocation) -> Result<Page> {
        let seal = self.seal(Module::DataPage(location.number));
        let page = Page::read(file, location.bytes.clone(), self.compression, seal, &self.limits)?;
        if !page.header.is_data() {
            return Err(Error::corrupt("a data page is of another kind"));
        }
        let is_whole = page.header.page_len() == location.bytes.end - location.bytes.start;
        if is_whole { Ok(page) } else { Err(Error::corrupt("a page is not as long as its index says")) }
    }

    /// Like [`Pages::page`], for one that is too long for a single reader's share of the row group.
    pub fn shared_page(&self, file: &OpenFile, location: &PageLocation) -> Result<Page> {
        const KEPT: usize = 4;
        let mut shared = self.shared.lock().unwrap_or_else(PoisonError::into_inner);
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

    /// What reading `rows` takes.
    pub fn bytes_of_rows(
        &self,
        file: &OpenFile,
        rows: &[Range<u64>],
        with_dictionary: bool,
    ) -> Result<Vec<Range<u64>>> {
        let Some(pages) = self.indexed(file)? else { return Ok(vec![self.range.clone()]) };
        let mut ranges = Vec::new();
        if with_dictionary {
            // A header is read with some bytes to spare.
            ranges.push(self.range.start..pages[0].bytes.start.max(self.range.start + 256).min(self.range.end));
        }
        for rows in rows {
            // Only the next page tells that a repeated column's last row has ended.
            let reached = rows.start..rows.end + u64::from(self.max.repetition > 0);
            ranges.extend(holding(pages, &reached).iter().map(|page| page.bytes.clone()));
        }
        Ok(ranges)
    }
}

fn holding<'a>(pages: &'a [PageLocation], rows: &Range<u64>) -> &'a [PageLocation] {
    let first = pages.partition_point(|page| page.rows.end <= rows.start);
    let end = pages.partition_point(|page| page.rows.start < rows.end);
    pages.get(first..end).unwrap_or_default()
}
