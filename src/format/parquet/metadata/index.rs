//! The offset index: where each page lies, and which rows it holds.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::format::parquet::thrift::{Reader, Value};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PageLocation {
    /// Among its chunk's data pages.
    pub number: usize,
    /// With its header.
    pub bytes: Range<u64>,
    pub rows: Range<u64>,
}

impl PageLocation {
    /// As if it were the last page of a chunk of `rows`.
    fn parse(location: Value<'_, '_>, number: usize, rows: u64) -> Self {
        const OFFSET: i16 = 1;
        const COMPRESSED_PAGE_SIZE: i16 = 2;
        const FIRST_ROW_INDEX: i16 = 3;

        let (mut offset, mut size, mut first_row) = (0, 0, 0);
        location.fields(|id, value| match id {
            OFFSET => offset = value.unsigned().unwrap_or(0),
            COMPRESSED_PAGE_SIZE => size = value.unsigned().unwrap_or(0),
            FIRST_ROW_INDEX => first_row = value.unsigned().unwrap_or(0),
            _ => value.skip(),
        });
        Self { number, bytes: offset..offset + size, rows: first_row..rows }
    }
}

/// The pages must follow one another to the end of `chunk`, and hold its `rows`.
pub(crate) fn parse_offset_index(bytes: &[u8], chunk: Range<u64>, rows: u64) -> Result<Vec<PageLocation>> {
    const PAGE_LOCATIONS: i16 = 1;

    let (mut pages, mut has_empty_page) = (Vec::<PageLocation>::new(), false);
    let mut reader = Reader::new(bytes);
    reader.fields(|id, value| match id {
        PAGE_LOCATIONS => value.items(|location| {
            let page = PageLocation::parse(location, pages.len(), rows);
            // Such a page may take one byte of the index, and far more in memory.
            has_empty_page |= page.bytes.is_empty();
            if has_empty_page {
                return;
            }
            if let Some(previous) = pages.last_mut() {
                previous.rows.end = page.rows.start;
            }
            pages.push(page);
        }),
        _ => value.skip(),
    });
    reader.finish("an offset index")?;
    let adds_up = pages.first().is_some_and(|first| first.rows.start == 0 && first.bytes.start >= chunk.start)
        && pages.last().is_some_and(|last| last.bytes.end == chunk.end)
        && pages.iter().all(|page| page.rows.start <= page.rows.end)
        && !has_empty_page
        && pages.windows(2).all(|pair| pair[0].bytes.end == pair[1].bytes.start);
    if adds_up { Ok(pages) } else { Err(Error::corrupt("an offset index does not add up to its chunk")) }
}
