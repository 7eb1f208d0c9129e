//! Encoding one leaf of one row group into pages.

use std::io;

use arrow::array::Array;
use arrow::buffer::BooleanBuffer;
use bytes::Bytes;
use parquet::basic::{Encoding, Type as Physical};
use parquet::column::writer::ColumnCloseResult;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescPtr;
use rayon::prelude::*;

use super::bloom::Hashes;
use super::dictionary::Dictionary;
use super::hybrid::Hybrid;
use super::page::{self, Page};
use super::shred::{Levels, Slots};
use super::statistics::{self, Order, Summary};
use super::values::{Values, width_of};
use crate::write::options::Compression;

/// A page ends once it has either.
const PAGE_ROWS: usize = 20_000;
const PAGE_BYTES: usize = 1 << 20;
/// A dictionary is given up at this size, or if nearly all values of the first page are distinct.
const DICTIONARY_BYTES: usize = 1 << 20;

pub struct Chunk {
    column: ColumnDescPtr,
    codec: Compression,
    /// For a bloom filter.
    hashes: Option<Hashes>,
    order: Order,
    width: Option<usize>,
    dictionary: Dictionary,
    /// Whether the open page holds codes.
    is_coded: bool,
    open: OpenPage,
    pages: Vec<Page>,
    summaries: Vec<Summary>,
    rows: usize,
}

struct OpenPage {
    rows: usize,
    slots: usize,
    /// Repetitions, then definitions.
    levels: [Hybrid; 2],
    codes: Vec<u32>,
    plain: Vec<u8>,
    summary: Summary,
}

impl OpenPage {
    fn new(column: &ColumnDescPtr) -> Self {
        let levels = [column.max_rep_level(), column.max_def_level()].map(|max| Hybrid::new(max as u32));
        Self { rows: 0, slots: 0, levels, codes: Vec::new(), plain: Vec::new(), summary: Summary::default() }
    }

    fn bytes(&self) -> usize {
        self.levels.iter().map(Hybrid::len).sum::<usize>() + size_of_val(&self.codes[..]) + self.plain.len()
    }
}

impl Chunk {
    pub fn new(column: ColumnDescPtr, codec: Compression, has_bloom_filter: bool) -> Self {
        Self {
            codec,
            hashes: (has_bloom_filter && column.physical_type() != Physical::BOOLEAN).then(Hashes::default),
            order: Order::of(&column),
            width: width_of(&column),
            dictionary: Dictionary::default(),
            is_coded: column.physical_type() != Physical::BOOLEAN,
            open: OpenPage::new(&column),
            pages: Vec::new(),
            summaries: Vec::new(),
            rows: 0,
            column,
        }
    }

    /// About what it holds.
    pub fn memory(&self) -> usize {
        let pages: usize = self.pages.iter().map(|page| page.bytes.len()).sum();
        self.dictionary.memory() + self.open.bytes() + pages + self.hashes.as_ref().map_or(0, Hashes::memory)
    }

    /// `slots` are those of so many whole `rows`.
    pub fn add(&mut self, rows: usize, array: &dyn Array, slots: &Slots) -> io::Result<()> {
        let open = &mut self.open;
        open.rows += rows;
        open.slots += slots.count;
        open.summary.nulls += (slots.count - slots.positions.len()) as u64;
        for (out, levels) in open.levels.iter_mut().zip([&slots.repetitions, &slots.definitions]) {
            match levels {
                Levels::Same(level) => out.repeat((*level).into(), slots.count),
                Levels::Each(levels) => out.extend(levels),
            }
        }
        if slots.positions.len() > 0 {
            self.add_values(&Values::at(&slots.positions, array, &self.column)?);
        }
        let is_dictionary_full = self.is_coded && self.dictionary.page_bytes() >= DICTIONARY_BYTES;
        if is_dictionary_full || self.open.rows >= PAGE_ROWS || self.open.bytes() >= PAGE_BYTES {
            let is_mostly_new = self.pages.is_empty() && self.dictionary.len() * 8 > self.open.codes.len() * 7;
            self.end_page();
            self.is_coded &= !is_dictionary_full && !is_mostly_new;
        }
        Ok(())
    }

    fn add_values(&mut self, values: &Values) {
        self.hashes.iter_mut().for_each(|hashes| hashes.add(values, self.width));
        let (OpenPage { codes, plain, summary, .. }, order) = (&mut self.open, self.order);
        match values {
            Values::Numbers(numbers) => summary.add_numbers(numbers, order),
            Values::Bytes(bytes) if !self.is_coded => summary.add_bytes(bytes, order),
            Values::Bytes(_) => {}
        }
        match values {
            _ if !self.is_coded => values.write_plain(self.width, plain),
            Values::Numbers(numbers) => self.dictionary.code_numbers(numbers, codes),
            Values::Bytes(bytes) => {
                self.dictionary.code_bytes(bytes, self.width, codes, |value| summary.add_value(value, order))
            }
        }
    }

    fn end_page(&mut self) {
        let OpenPage { rows, slots, levels, codes, plain, summary } = &mut self.open;
        let mut bytes = Vec::with_capacity(plain.len() + codes.len());
        for encoded in levels.iter_mut().map(|levels| (levels.width() > 0, levels.finish())) {
            if let (true, encoded) = encoded {
                bytes.extend_from_slice(&(encoded.len() as u32).to_le_bytes());
                bytes.extend_from_slice(&encoded);
            }
        }
        if self.is_coded {
            // Some readers stumble over codes of no bits.
            let mut packed = Hybrid::new(self.dictionary.len().saturating_sub(1).max(1) as u32);
            packed.extend(codes);
            bytes.push(packed.width() as u8);
            bytes.extend_from_slice(&packed.finish());
        } else if self.column.physical_type() == Physical::BOOLEAN {
            let bits = BooleanBuffer::collect_bool(plain.len(), |row| plain[row] == 1);
            bytes.extend_from_slice(&bits.values()[..plain.len().div_ceil(8)]);
        } else {
            bytes.extend_from_slice(plain);
        }
        codes.clear();
        plain.clear();
        summary.cut(self.order);
        self.summaries.push(std::mem::take(summary));
        self.rows += *rows;
        let encoding = if self.is_coded { Encoding::RLE_DICTIONARY } else { Encoding::PLAIN };
        self.pages.push(Page::of_data(encoding, std::mem::take(slots), std::mem::take(rows), bytes));
    }

    /// The pages that have ended.
    pub fn compress(&mut self) -> Result<()> {
        let done = self.pages.partition_point(Page::is_compressed);
        self.pages[done..].par_iter_mut().try_for_each(|page| page.compress(self.codec))
    }

    pub fn close(mut self) -> Result<(Bytes, ColumnCloseResult)> {
        if self.open.rows > 0 {
            self.end_page();
        }
        self.compress()?;
        let Self { column, codec, hashes, order, width, dictionary, mut pages, summaries, rows, .. } = self;
        if column.physical_type() != Physical::BOOLEAN {
            pages.insert(0, Page::of_dictionary(dictionary.len(), dictionary.into_plain(width)));
            pages[0].compress(codec)?;
        }
        let statistics = statistics::of_chunk(&summaries, &column, order, width);
        let column_index = (order != Order::None).then(|| statistics::column_index(&summaries, &column, order, width));
        let (bytes, metadata, offset_index) = page::join(pages, codec, ColumnChunkMetaData::builder(column))?;
        let closed = ColumnCloseResult {
            bytes_written: bytes.len() as u64,
            rows_written: rows as u64,
            metadata: metadata.set_statistics(statistics).build()?,
            bloom_filter: hashes.map(Hashes::into_filter).transpose()?,
            column_index: column_index.transpose()?,
            offset_index: Some(offset_index),
        };
        Ok((bytes, closed))
    }
}
