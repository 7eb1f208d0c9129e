//! Reading a column that has one value or NULL per row. A page without a picked row is never touched.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use unionscan_kernels::bits;

use super::dictionary::ColumnChunk;
use super::pages::Pages;
use crate::error::{Error, Result};
use crate::format::parquet::encoding::collector::Collector;
use crate::format::parquet::encoding::levels::LevelBits;
use crate::format::parquet::encoding::page::DEFINITION;
use crate::format::parquet::encoding::values::PageValues;
use crate::format::parquet::metadata::index::PageLocation;
use crate::format::{ColumnReader, Meter, Picks};
use crate::schema::Values;
use crate::storage::OpenFile;

#[derive(Clone)]
pub(crate) struct FlatReader {
    column: Arc<ColumnChunk>,
    /// The rows that this reader may be asked for. Other readers have the rest.
    share: Range<u64>,
    page: Option<OpenPage>,
}

#[derive(Clone)]
struct OpenPage {
    rows: Range<u64>,
    /// The first row that has not been passed, from the page's start.
    next: usize,
    /// `None` if there is no NULL.
    valid: Option<BooleanBuffer>,
    values: PageValues,
}

impl FlatReader {
    pub fn new(column: Arc<ColumnChunk>, share: Range<u64>) -> Self {
        Self { column, share, page: None }
    }
}

impl OpenPage {
    fn load(chunk: &Pages, file: &OpenFile, location: &PageLocation, shared: bool) -> Result<Self> {
        let mut page = if shared { chunk.shared_page(file, location)? } else { chunk.page(file, location)? };
        let (count, max) = (page.header.values, chunk.max.definition);
        if count as u64 != location.rows.end - location.rows.start {
            return Err(Error::corrupt("a page does not have as many rows as its index says"));
        }
        chunk.limits.check_page(if max > 1 { count as u64 * 2 } else { count as u64 / 8 })?;
        let valid = LevelBits::take(&mut page, DEFINITION, max)?.reaching(max);
        let present = valid.as_ref().map_or(count, bits::count);
        let values =
            PageValues::new(page.header.encoding, page.body, present, chunk.leaf_type.physical, &chunk.limits)?;
        Ok(Self { rows: location.rows.clone(), next: 0, valid: valid.filter(|_| present < count), values })
    }

    /// Returns which of the picked rows are not NULL, unless none is.
    fn pick(&mut self, picks: &Picks, out: &mut Collector<'_, '_>) -> Result<Option<BooleanBuffer>> {
        let valid = self.valid.as_ref().map(|valid| valid.slice(self.next, picks.span()));
        self.next += picks.span();
        match &valid {
            Some(valid) => self.values.pick(&picks.among(valid), out)?,
            None => self.values.pick(picks, out)?,
        }
        Ok(valid.map(|valid| picks.keep_bits(&valid)))
    }
}

impl ColumnReader for FlatReader {
    fn read(&mut self, file: &OpenFile, start: u64, picks: &Picks, meter: &mut Meter<'_>) -> Result<Values> {
        let Self { column, share, page: open } = self;
        let chunk = &column.pages;
        let file = chunk.view(file)?;
        let (pages, end) = (chunk.locations(file)?.0, start + picks.span() as u64);
        let look_up = |codes| column.look_up(file, codes, share.end);
        let (mut out, mut valid, mut done) =
            (Collector::new(&chunk.leaf_type, &look_up, picks.count(), meter), None, 0);
        let overlapping = pages[pages.partition_point(|page| page.rows.end <= start)..]
            .iter()
            .take_while(|page| page.rows.start < end);
        for location in overlapping {
            let from = location.rows.start.max(start);
            let (before, part) =
                picks.slice((from - start) as usize, (location.rows.end.min(end) - from) as usize).trimmed();
            if part.count() == 0 {
                continue;
            }
            let reached = open.as_ref().map_or(0, |page| page.rows.end);
            if reached < location.rows.start && !chunk.may_pass_over_pages(file)? {
                return Err(Error::corrupt("an offset index does not match its pages"));
            }
            let page = match open.take().filter(|page| page.rows == location.rows) {
                Some(page) => open.insert(page),
                None => {
                    out.leave_page()?;
                    let is_shared = location.rows.start < share.start || location.rows.end > share.end;
                    open.insert(OpenPage::load(chunk, file, location, is_shared)?)
                }
            };
            page.pick(&Picks::none((from - location.rows.start) as usize + before - page.next), &mut out)?;
            let part_valid = page.pick(&part, &mut out)?;
            if part_valid.is_some() || valid.is_some() {
                let valid = valid.get_or_insert_with(|| BooleanBufferBuilder::new(picks.count()));
                valid.append_n(done - valid.len(), true);
                bits::append_or_set(valid, part_valid.as_ref(), part.count());
            }
            done += part.count();
        }
        out.finish()?.spread(valid.map(BooleanBufferBuilder::build).as_ref())
    }

    fn duplicate(&self) -> Box<dyn ColumnReader> {
        Box::new(self.clone())
    }
}
