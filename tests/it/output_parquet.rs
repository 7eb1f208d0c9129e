//! The command's Parquet files against the `parquet` crate: as it reads them, and as it writes the same rows.

use std::fs::File;
use std::sync::Arc;

use fastrand::Rng;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::basic::Encoding;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use unionscan::arrow::array::*;
use unionscan::arrow::buffer::{NullBuffer, OffsetBuffer};
use unionscan::arrow::compute::{cast, concat_batches};
use unionscan::arrow::datatypes::{DataType, Field, Fields};

use crate::cli::{Folder, integers};
use crate::support::{parquet, spec};

/// How a column's values are drawn.
#[derive(Clone, Copy)]
struct Style {
    distinct: u64,
    nulls_in_ten: u8,
}

fn flat(rng: &mut Rng, data_type: &DataType, len: usize, style: Style) -> ArrayRef {
    let mut draws = (0..len).map(|_| Rng::with_seed(rng.u64(..style.distinct)));
    let text = |mut rng: Rng| {
        let start = ["", "a", "\u{10ffff}", "é"][rng.usize(..4)].repeat([1, 70][rng.usize(..2)]);
        start + &rng.u32(..).to_string()[..rng.usize(..2)] + &"z".repeat(rng.usize(..20))
    };
    let specials = [f64::NAN, -f64::NAN, 0.0, -0.0, f64::INFINITY];
    let source: ArrayRef = match data_type {
        DataType::Utf8 | DataType::Binary => Arc::new(StringArray::from_iter_values(draws.map(text))),
        DataType::FixedSizeBinary(width) => {
            let bytes = draws.by_ref().flat_map(|mut rng| (0..*width).map(move |_| rng.u8(..)));
            Arc::new(FixedSizeBinaryArray::new(*width, bytes.collect::<Vec<_>>().into(), None))
        }
        _ if data_type.is_floating() => Arc::new(Float64Array::from_iter_values(
            draws.map(|mut rng| specials.get(rng.usize(..50)).copied().unwrap_or(rng.f64() * 100.0 - 50.0)),
        )),
        DataType::Boolean => Arc::new(Int32Array::from_iter_values(draws.map(|mut rng| rng.i32(0..2)))),
        DataType::UInt32 => Arc::new(UInt32Array::from_iter_values(draws.map(|mut rng| rng.u32(..)))),
        DataType::UInt64 => Arc::new(UInt64Array::from_iter_values(draws.map(|mut rng| rng.u64(..)))),
        DataType::UInt8 => Arc::new(UInt8Array::from_iter_values(draws.map(|mut rng| rng.u8(..)))),
        DataType::Int8 => Arc::new(Int8Array::from_iter_values(draws.map(|mut rng| rng.i8(..)))),
        DataType::Date32 => Arc::new(Int32Array::from_iter_values(draws.map(|mut rng| rng.i32(..)))),
        _ => Arc::new(Int64Array::from_iter_values(draws.map(|mut rng| rng.i64(-999_999..=999_999)))),
    };
    cast(&source, data_type).unwrap()
}

fn random(rng: &mut Rng, field: &Field, len: usize, style: Style) -> ArrayRef {
    let nulls: Option<NullBuffer> =
        field.is_nullable().then(|| (0..len).map(|_| rng.u8(..10) >= style.nulls_in_ten).collect());
    let children = |rng: &mut Rng, fields: &Fields| fields.iter().map(|field| random(rng, field, len, style)).collect();
    let offsets = OffsetBuffer::<i32>::from_lengths((0..len).map(|_| rng.usize(..3)).collect::<Vec<_>>());
    let items = offsets[len] as usize;
    match field.data_type() {
        DataType::Struct(fields) => Arc::new(StructArray::new(fields.clone(), children(rng, fields), nulls)),
        DataType::List(item) => Arc::new(ListArray::new(item.clone(), offsets, random(rng, item, items, style), nulls)),
        DataType::FixedSizeList(item, size) => {
            let items = random(rng, item, len * *size as usize, style);
            Arc::new(FixedSizeListArray::new(item.clone(), *size, items, nulls))
        }
        DataType::Map(entry, _) => {
            let entries = random(rng, entry, items, style).as_struct().clone();
            Arc::new(MapArray::new(entry.clone(), offsets, entries, nulls, false))
        }
        other => make_array(flat(rng, other, len, style).into_data().into_builder().nulls(nulls).build().unwrap()),
    }
}

fn footer_of(file: impl Into<bytes::Bytes>) -> ParquetMetaData {
    ParquetMetaDataReader::new().parse_and_finish(&file.into()).unwrap()
}

fn read(folder: &Folder, name: &str) -> RecordBatch {
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(folder.path().join(name)).unwrap()).unwrap();
    let schema = reader.schema().clone();
    concat_batches(&schema, &reader.build().unwrap().map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

#[test]
fn every_type_comes_back_with_the_statistics_that_the_crate_gives_it() {
    let schema = spec::schema(
        "a: boolean, b: int8, c: uint8, d: uint32, e: int64, f: uint64, g: float16, h: float32, i: float64, j: Utf8, \
         k: Binary, l: FixedSizeBinary(3), m: date, n: timestamp[us], o: decimal(9,2), p: decimal(18,4), \
         q: decimal(30,9), r: decimal(60,1), s: list<list<Utf8>>, t: struct<x: int8, y: list<struct<z: float32>>>, \
         u: map<Utf8, struct<x: boolean>>",
    );
    let pairs = Field::new("v", DataType::new_fixed_size_list(DataType::Int64, 2, true), true);
    let styles = [(3, 0, 300), (1, 1, 50), (40, 10, 50), (u64::MAX, 3, 45_000), (500, 0, 25_000)];
    for (seed, (distinct, nulls_in_ten, rows)) in (0..).zip(styles) {
        let (folder, rng, style) = (Folder::new(), &mut Rng::with_seed(seed), Style { distinct, nulls_in_ten });
        let fields = schema.fields().iter().map(|field| &**field).chain([&pairs]);
        folder.write("a.parquet", fields.map(|field| (field.name().as_str(), random(rng, field, rows, style))));
        folder.run("scan a.parquet -o b.parquet");
        folder.run("verify b.parquet");
        let (expected, written) = (read(&folder, "a.parquet"), read(&folder, "b.parquet"));
        for (expected, written) in expected.columns().iter().zip(written.columns()) {
            assert!(&cast(expected, written.data_type()).unwrap() == written, "seed {seed}: {}", expected.data_type());
        }
        let ours = footer_of(std::fs::read(folder.path().join("b.parquet")).unwrap());
        for (ours, theirs) in
            ours.row_group(0).columns().iter().zip(footer_of(parquet(&expected)).row_group(0).columns())
        {
            let (name, [ours, theirs]) = (ours.column_path(), [ours, theirs].map(|chunk| chunk.statistics().unwrap()));
            assert_eq!(ours.null_count_opt(), theirs.null_count_opt(), "seed {seed}: {name}");
            assert_eq!(ours.min_bytes_opt(), theirs.min_bytes_opt(), "seed {seed}: {name}");
            // A bound that is cut can be raised in several ways, and `verify` has checked it.
            assert_eq!(ours.max_is_exact(), theirs.max_is_exact(), "seed {seed}: {name}");
            assert!(!ours.max_is_exact() || ours.max_bytes_opt() == theirs.max_bytes_opt(), "seed {seed}: {name}");
            assert_eq!(ours.nan_count_opt().unwrap_or(0), theirs.nan_count_opt().unwrap_or(0), "seed {seed}: {name}");
        }
    }
}

#[test]
fn a_long_output_has_row_groups_and_pages_that_filters_skip() {
    const ROWS: i64 = 1_100_000;
    let (folder, few) = (Folder::new(), Int64Array::from_iter_values((0..ROWS).map(|row| row % 7)));
    folder.write("a.parquet", [("id", integers(0..ROWS)), ("few", Arc::new(few))]);
    folder.run("scan a.parquet -o b.parquet");
    assert_eq!(read(&folder, "b.parquet").columns(), read(&folder, "a.parquet").columns());
    let footer = footer_of(std::fs::read(folder.path().join("b.parquet")).unwrap());
    assert_eq!(
        footer.row_groups().iter().map(|group| group.num_rows()).collect::<Vec<_>>(),
        [1 << 20, ROWS - (1 << 20)]
    );
    let is_coded = |column: usize| {
        footer.row_group(0).column(column).page_encoding_stats_mask().unwrap().is_only(Encoding::RLE_DICTIONARY)
    };
    assert_eq!([is_coded(0), is_coded(1)], [false, true]);
    let stats = folder.run("scan b.parquet --where id=500000 --stats=json").stderr;
    let scanned = serde_json::from_slice::<serde_json::Value>(&stats).unwrap()["rows_scanned"].as_u64().unwrap();
    assert!((1..22_000).contains(&scanned), "{scanned}");
}

#[test]
fn seconds_become_milliseconds_or_are_refused() {
    let folder = Folder::new();
    folder.write("a.parquet", [("at", Arc::new(Int64Array::from(vec![1, i64::MAX])) as ArrayRef)]);
    folder.run("scan a.parquet --cast at=timestamp[s] --limit 1 -o b.parquet");
    assert_eq!(read(&folder, "b.parquet")["at"].as_ref(), &TimestampMillisecondArray::from(vec![1000]));
    folder.fails("scan a.parquet --cast at=timestamp[s] -o c.parquet", 1, &["seconds", "milliseconds"]);
}
