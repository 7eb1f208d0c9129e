//! Holds Parquet's parsers against the `parquet` crate, on any bytes. Each check returns whether ours accepted them.

use arrow::buffer::Buffer;
use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::data_type::{Int32Type, Int64Type};
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter};

use super::encoding::hybrid::{Hybrid, read_varint};
use super::encoding::page::{self, Compression};
use super::encoding::{delta, stock};
use super::metadata::chunk::Chunk;
use super::metadata::footer::{ParquetFooter, Schemas};
use super::metadata::index::parse_offset_index;
use crate::error::Result;
use crate::format::fuzz::{by_library, check_picking};
use crate::format::tail::Settings;
use crate::format::{Footer, Picks, Target};
use crate::keyring::Keyring;
use crate::limits::Limits;
use crate::schema::Wanted;
use crate::storage::OpenFile;

/// Takes `input` as a page, an offset index and a footer.
pub(crate) fn check_thrift(input: &[u8]) -> bool {
    let stored_as_it_is = Compression { codec: 0, is_always_compressed: false };
    _ = page::Page::read(&OpenFile::of_bytes(input), 0..input.len() as u64, stored_as_it_is, None, &Limits::new());
    _ = parse_offset_index(input, 4..1 << 20, 1000);
    let Ok(footer) = parse_footer(input) else { return false };
    for field in &footer.schema.fields {
        footer.summaries(&Target::new(Vec::new(), field.clone()));
    }
    // The crate does not look at a field's type, so the two may read a damaged footer differently. What it writes of
    // its reading has only one meaning.
    if let Some((theirs, rewritten)) = by_library(|| rewrite(input))
        && let Ok(ours) = parse_footer(&rewritten)
    {
        compare_footers(&ours, &theirs);
    }
    true
}

/// Takes `input` as a whole file, and reads all that it has of each column.
#[cfg(feature = "encryption")]
pub(crate) fn check_encrypted(input: &[u8], keys: &Keyring) -> bool {
    use futures::FutureExt;

    use crate::format::{FooterReader, Opened, WholeColumn};
    let (file, limits) = (OpenFile::of_bytes(input), Limits::new().max_page_size(1 << 20));
    let reader = FooterReader::new(Wanted::All, limits, false).with_keys(keys.clone());
    let Some(Ok(Opened::Table(footer))) = reader.read(&file, "").now_or_never() else { return false };
    let read = |field: &crate::schema::FileField| {
        let (target, rows) = (Target::new(Vec::new(), field.clone()), *footer.row_counts().first()?);
        field.check_readable().and_then(|()| footer.check_readable(&target)).ok()?;
        let row_group = footer.clone().open(&file, 0, true).ok()?;
        _ = (row_group.stated_page_summaries(&file, &target), row_group.bloom_filters(&file, &target, 1));
        let mut column = WholeColumn::new(row_group.reader(&target, 0..rows).ok()?, limits);
        (rows > 0).then(|| column.read(&file, 0..rows).ok())?
    };
    footer.schema().fields.iter().filter_map(read).count() > 0
}

fn parse_footer(bytes: &[u8]) -> Result<ParquetFooter> {
    ParquetFooter::parse(bytes, "", &settings(Keyring::new()), &Schemas::default())
}

fn settings(keys: Keyring) -> Settings {
    Settings { wanted: Wanted::All, limits: Limits::new(), raw_files: false, keeps_metadata: true, keys }
}

fn rewrite(footer: &[u8]) -> Option<(ParquetMetaData, Vec<u8>)> {
    const LENGTH_AND_MAGIC: usize = 8;
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(&mut bytes, &ParquetMetaDataReader::decode_metadata(footer).ok()?).finish().ok()?;
    bytes.truncate(bytes.len() - LENGTH_AND_MAGIC);
    Some((ParquetMetaDataReader::decode_metadata(&bytes).ok()?, bytes))
}

fn compare_footers(ours: &ParquetFooter, theirs: &ParquetMetaData) {
    let row_counts: Vec<_> = theirs.row_groups().iter().map(|row_group| row_group.num_rows() as u64).collect();
    assert_eq!(ours.row_counts, row_counts);
    for (number, row_group) in theirs.row_groups().iter().enumerate() {
        for (index, leaf) in ours.tree.leaves.iter().enumerate() {
            compare_chunks(&ours.chunk(number, index), row_group.column(leaf.column));
        }
    }
}

fn compare_chunks(ours: &Chunk<'_>, theirs: &ColumnChunkMetaData) {
    let sizes = [theirs.num_values(), theirs.compressed_size(), theirs.uncompressed_size()];
    assert_eq!([ours.values, ours.stored, ours.uncompressed], sizes.map(|size| size.max(0) as u64));
    assert_eq!(ours.bloom_offset, theirs.bloom_filter_offset().filter(|&at| at > 0).map(|at| at as u64));
    let Some(statistics) = theirs.statistics() else { return };
    assert_eq!(ours.statistics.nulls, statistics.null_count_opt());
    let bounds =
        if statistics.is_min_max_deprecated() { ours.statistics.deprecated_bounds } else { ours.statistics.bounds };
    assert_eq!(bounds, [statistics.min_bytes_opt(), statistics.max_bytes_opt()]);
}

/// Takes `data` as `count` values in each encoding of runs. `shape` sets their width, and which are picked.
pub(crate) fn check_parquet_runs(data: &[u8], count: usize, shape: u8) -> bool {
    let data = Buffer::from(data);
    let is_hybrid = check_hybrid(&data, count, usize::from(shape) % 33, shape);
    check_delta(&data, count) || is_hybrid
}

fn check_hybrid(data: &Buffer, count: usize, width: usize, shape: u8) -> bool {
    let open = || Hybrid::new(data.clone(), width).expect("the width is valid");
    let pick = |hybrid: &mut Hybrid, picks: &Picks| {
        let mut codes = Vec::new();
        hybrid.pick(picks, &mut codes).map(|()| codes)
    };
    let Ok(codes) = pick(&mut open(), &Picks::all(count)) else { return false };
    let mut hybrid = open();
    check_picking(&codes, shape, |picks| pick(&mut hybrid, picks));
    for bit in 0..width {
        let bits = open().bit_of_each(bit, count).expect("the codes were read");
        let is_set = |row| bits.as_ref().is_none_or(|bits| bits.value(row));
        assert!((0..count).all(|row| is_set(row) == (codes[row] >> bit & 1 == 1)));
    }
    if has_valid_run_lengths(data, count, width)
        && let Some(theirs) = by_library(|| codes_by_library(data, count, width))
    {
        assert_eq!(codes, theirs);
    }
    true
}

/// The specification allows from 1 to 2^31 - 1 values in a run. Readers go on differently after any other.
fn has_valid_run_lengths(data: &[u8], count: usize, width: usize) -> bool {
    let (mut at, mut values) = (0, 0);
    while values < count {
        let Ok(header @ 2..0x1_0000_0000) = read_varint(data, &mut at) else { return false };
        let (is_packed, len) = (header & 1 == 1, header as usize >> 1);
        values += if is_packed { len * 8 } else { len };
        at += if is_packed { len * width } else { width.div_ceil(8) };
    }
    true
}

/// The crate gives codes only through a dictionary, so each entry is its own code.
fn codes_by_library(data: &[u8], count: usize, width: usize) -> Option<Vec<u32>> {
    let entries = 1u32 << width.min(10);
    let dictionary = Page::DictionaryPage {
        buf: (0..entries).flat_map(u32::to_le_bytes).collect(),
        num_values: entries,
        encoding: Encoding::PLAIN,
        is_sorted: false,
    };
    let page = [&[width as u8], data].concat();
    let codes = stock::decode::<Int32Type>(Some(dictionary), &page, Encoding::RLE_DICTIONARY, count).ok()?;
    (codes.len() == count).then(|| codes.into_iter().map(i32::cast_unsigned).collect())
}

fn check_delta(data: &Buffer, count: usize) -> bool {
    if let Ok(mut values) = delta::SharedPrefixes::new(data, count) {
        _ = values.skip(count / 3).and_then(|()| values.expand(count));
    }
    let Ok((ours, _)) = delta::integers(data, count, |value| value) else { return false };
    if let Some(theirs) =
        by_library(|| stock::decode::<Int64Type>(None, data, Encoding::DELTA_BINARY_PACKED, count).ok())
    {
        assert_eq!(ours, theirs);
    }
    true
}
