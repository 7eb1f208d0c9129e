//! Compressing pages, and joining them into a column chunk.

use std::cell::RefCell;
use std::io;

use bytes::Bytes;
use libdeflater::{CompressionLvl, Compressor};
use parquet::basic::{Compression as Codec, Encoding, GzipLevel, PageType, ZstdLevel};
use parquet::column::page::{CompressedPage, Page as Body, PageWriter};
use parquet::errors::Result;
use parquet::file::metadata::{ColumnChunkMetaDataBuilder, OffsetIndexBuilder, PageEncodingStats};
use parquet::file::page_index::offset_index::OffsetIndexMetaData;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use zstd::zstd_safe::{self, CCtx};

use crate::write::options::Compression;

thread_local! {
    static ZSTD: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
    static GZIP: RefCell<Compressor> = RefCell::new(Compressor::new(CompressionLvl::default()));
}

pub struct Page {
    kind: PageType,
    encoding: Encoding,
    /// Its levels, or a dictionary's entries.
    count: usize,
    rows: usize,
    pub bytes: Vec<u8>,
    /// `None` until it is compressed.
    plain_len: Option<usize>,
}

impl Page {
    pub fn of_data(encoding: Encoding, levels: usize, rows: usize, bytes: Vec<u8>) -> Self {
        Self { kind: PageType::DATA_PAGE, encoding, count: levels, rows, bytes, plain_len: None }
    }

    pub fn of_dictionary(entries: usize, bytes: Vec<u8>) -> Self {
        Self { kind: PageType::DICTIONARY_PAGE, ..Self::of_data(Encoding::PLAIN, entries, 0, bytes) }
    }

    pub fn is_compressed(&self) -> bool {
        self.plain_len.is_some()
    }

    pub fn compress(&mut self, codec: Compression) -> Result<()> {
        self.plain_len = Some(self.bytes.len());
        let plain = &self.bytes;
        let out = match codec {
            Compression::Uncompressed => return Ok(()),
            Compression::Snappy => snap::raw::Encoder::new().compress_vec(plain).map_err(io::Error::other)?,
            Compression::Lz4 => lz4_flex::block::compress(plain),
            Compression::Gzip => GZIP.with_borrow_mut(|gzip| {
                let mut out = vec![0; gzip.gzip_compress_bound(plain.len())];
                let len = gzip.gzip_compress(plain, &mut out).map_err(io::Error::other)?;
                out.truncate(len);
                io::Result::Ok(out)
            })?,
            Compression::Zstd => {
                let (mut out, level) =
                    (Vec::with_capacity(zstd_safe::compress_bound(plain.len())), ZstdLevel::default());
                ZSTD.with_borrow_mut(|zstd| zstd.compress(&mut out, plain, level.compression_level()))
                    .map_err(|code| io::Error::other(zstd_safe::get_error_name(code)))?;
                out
            }
        };
        // A copy leaves the larger vector for the next page.
        self.bytes = out.as_slice().into();
        Ok(())
    }
}

fn stated(codec: Compression) -> Codec {
    match codec {
        Compression::Uncompressed => Codec::UNCOMPRESSED,
        Compression::Snappy => Codec::SNAPPY,
        Compression::Lz4 => Codec::LZ4_RAW,
        Compression::Gzip => Codec::GZIP(GzipLevel::default()),
        Compression::Zstd => Codec::ZSTD(ZstdLevel::default()),
    }
}

/// The chunk's bytes, and `metadata` with what they tell. A dictionary page comes first.
pub fn join(
    pages: Vec<Page>,
    codec: Compression,
    mut metadata: ColumnChunkMetaDataBuilder,
) -> Result<(Bytes, ColumnChunkMetaDataBuilder, OffsetIndexMetaData)> {
    const HEADER_BYTES: usize = 32;
    let mut out = TrackedWrite::new(Vec::with_capacity(pages.iter().map(|page| page.bytes.len() + HEADER_BYTES).sum()));
    let mut writer = SerializedPageWriter::new(&mut out);
    let (mut index, mut kinds) = (OffsetIndexBuilder::new(), Vec::<PageEncodingStats>::new());
    let (mut plain_bytes, mut values, mut data_offset) = (0, 0, None);
    for Page { kind, encoding, count, rows, bytes, plain_len } in pages {
        let (plain_len, buf, num_values) = (plain_len.unwrap_or(bytes.len()), bytes.into(), count.try_into()?);
        let body = if kind == PageType::DICTIONARY_PAGE {
            metadata = metadata.set_dictionary_page_offset(Some(0));
            Body::DictionaryPage { buf, num_values, encoding, is_sorted: false }
        } else {
            let (def_level_encoding, rep_level_encoding) = (Encoding::RLE, Encoding::RLE);
            Body::DataPage { buf, num_values, encoding, def_level_encoding, rep_level_encoding, statistics: None }
        };
        let written = writer.write_page(CompressedPage::new(body, plain_len))?;
        plain_bytes += written.uncompressed_size as i64;
        if kind == PageType::DATA_PAGE {
            data_offset.get_or_insert(written.offset as i64);
            values += count as i64;
            index.append_row_count(rows as i64);
            index.append_offset_and_size(written.offset as i64, written.compressed_size.try_into()?);
        }
        match kinds.last_mut().filter(|last| last.page_type == kind && last.encoding == encoding) {
            Some(last) => last.count += 1,
            None => kinds.push(PageEncodingStats { page_type: kind, encoding, count: 1 }),
        }
    }
    let bytes = Bytes::from(out.into_inner()?);
    let metadata = metadata
        .set_compression(stated(codec))
        .set_encodings(kinds.iter().map(|kind| kind.encoding).chain([Encoding::RLE]).collect())
        .set_page_encoding_stats(kinds)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(plain_bytes)
        .set_num_values(values)
        .set_data_page_offset(data_offset.unwrap_or(0));
    Ok((bytes, metadata, index.build()))
}
