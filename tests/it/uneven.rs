//! Rows of very different sizes: batches are cut by their bytes, and no row is lost or moved by that.

use std::sync::Arc;

use fastrand::Rng;
use parquet::basic::Encoding;
use parquet::file::properties::{WriterProperties, WriterVersion};
use unionscan::ErrorKind::LimitExceeded;
use unionscan::arrow::array::{Array, ArrayRef, FixedSizeBinaryArray, Int64Array, RecordBatch, StringArray};
use unionscan::{Limits, Verification};

use crate::support::orc::{Layout, Orc};
use crate::support::value::{Value, array_of, rows_of, values_of};
use crate::support::{Files, assert_fails, batches, number_from_environment, parquet_with, spec};

const ROWS: usize = 1500;
/// Twice what a batch aims at under the lowest memory limit.
const MOST_BATCH_BYTES: usize = 128 << 10;

fn text_bytes(value: &Value) -> usize {
    value.bytes().map_or_else(|| value.parts().iter().map(text_bytes).sum(), <[u8]>::len)
}

/// Mostly short rows, with a run of long ones and a few that no batch has room for beside another.
fn uneven_table(rng: &mut Rng) -> RecordBatch {
    let run_start = rng.usize(..ROWS);
    let size = |rng: &mut Rng, row| match rng.usize(..300) {
        0 => 150_000,
        _ if (run_start..run_start + 60).contains(&row) => rng.usize(..20_000),
        _ => rng.usize(..30),
    };
    let text = |rng: &mut Rng, len| Value::Bytes(format!("{}{}", "x".repeat(len), rng.u8(..4)).into());
    let mut column = |name, data_type, value: &dyn Fn(&mut Rng, usize) -> Value| {
        let of_row = |row| {
            let bytes = size(rng, row);
            if rng.u8(..10) == 0 { Value::Null } else { value(rng, bytes) }
        };
        (name, array_of(&spec::data_type(data_type), &(0..ROWS).map(of_row).collect::<Vec<_>>()), true)
    };
    let words =
        |rng: &mut Rng, bytes: usize| Value::Parts((0..bytes.isqrt() / 2).map(|_| text(rng, bytes.isqrt())).collect());
    let grid = |rng: &mut Rng, bytes: usize| Value::Parts((0..rng.usize(..4)).map(|_| words(rng, bytes / 2)).collect());
    RecordBatch::try_from_iter_with_nullable([
        ("id", Arc::new(Int64Array::from_iter_values(0..ROWS as i64)) as ArrayRef, true),
        column("a", "string", &text),
        column("b", "string", &text),
        column("l", "list<list<string>>", &grid),
    ])
    .unwrap()
}

fn in_every_layout(rng: &mut Rng, table: &RecordBatch) -> Vec<Vec<u8>> {
    let encodings =
        [None, Some(Encoding::PLAIN), Some(Encoding::DELTA_BYTE_ARRAY), Some(Encoding::DELTA_LENGTH_BYTE_ARRAY)];
    let parquet = encodings.map(|encoding| {
        let mut properties = WriterProperties::builder()
            .set_writer_version(if rng.bool() { WriterVersion::PARQUET_1_0 } else { WriterVersion::PARQUET_2_0 })
            .set_dictionary_enabled(encoding.is_none())
            .set_data_page_size_limit(rng.choice([2000, 30_000, 1 << 20]).unwrap())
            .set_write_batch_size(4);
        for path in [&["a"][..], &["b"], &["l", "list", "item", "list", "item"]] {
            let path = || path.iter().map(|name| name.to_string()).collect::<Vec<_>>().into();
            properties =
                encoding.into_iter().fold(properties, |own, encoding| own.set_column_encoding(path(), encoding));
        }
        parquet_with(table, properties)
    });
    let orc = [false, true].map(|dictionary| {
        Orc::laid_out(table, Layout { dictionary, stride: rng.choice([100, 10_000]).unwrap(), ..Layout::default() })
            .to_bytes()
    });
    parquet.into_iter().chain(orc).collect()
}

#[test]
fn a_batch_has_few_bytes_or_one_row_and_the_rows_are_the_same() {
    let rng = &mut Rng::with_seed(number_from_environment("UNIONSCAN_SEED", 1));
    let table = uneven_table(rng);
    let all = rows_of(&table);
    let ends_in = |value: &Value, last: u8| value.bytes().is_some_and(|text| text.ends_with(&[last]));
    let filters: [(&str, &dyn Fn(usize) -> bool); 4] = [
        ("TRUE", &|_| true),
        ("a LIKE '%1' OR b LIKE '%2'", &|row| ends_in(&all[row][1], b'1') || ends_in(&all[row][2], b'2')),
        ("a LIKE '%1' AND b LIKE '%2' AND l IS NOT NULL", &|row| {
            ends_in(&all[row][1], b'1') && ends_in(&all[row][2], b'2') && all[row][3] != Value::Null
        }),
        ("id < 3 OR id > 900", &|row| !(3..=900).contains(&row)),
    ];
    for (layout, file) in in_every_layout(rng, &table).into_iter().enumerate() {
        let files = Files::one("uneven", file).with(|options| options.memory_limit(1));
        for (filter, passes) in filters {
            let limit = if rng.u8(..4) == 0 { rng.usize(1..ROWS) } else { ROWS };
            let scan = files.filter(filter).pushdown(rng.u8(..4) > 0).string_views(rng.bool()).limit(limit as u64);
            let batches: Vec<_> = batches(&scan).unwrap().iter().map(rows_of).collect();
            for rows in &batches {
                let bytes: usize = rows.iter().flatten().map(text_bytes).sum();
                assert!(rows.len() == 1 || bytes <= MOST_BATCH_BYTES, "{bytes} bytes in layout {layout}, {scan:?}");
            }
            let expected = (0..ROWS).filter(|&row| passes(row)).take(limit).map(|row| &all[row]);
            assert!(batches.iter().flatten().eq(expected), "layout {layout}, {scan:?}");
        }
        assert_eq!(Verification::run(&files.paths, files.options).unwrap().failed(), 0);
    }
}

#[test]
fn only_a_row_that_is_returned_is_held_to_the_limit_and_by_its_bytes() {
    let list = |items| Value::Parts(vec![Value::of_steps(7.into(), &spec::data_type("int64")); items]);
    let lists = array_of(&spec::data_type("list<int64>"), &[list(6000), list(6000), list(14_000), list(1)]);
    let table =
        RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from_iter_values(0..4)) as ArrayRef), ("l", lists)]);
    let table = table.unwrap();
    let properties = WriterProperties::builder().set_data_page_row_count_limit(1).set_write_batch_size(1);
    for file in [parquet_with(&table, properties), Orc::of(&table).to_bytes()] {
        let files = Files::one("lists", file).with(|options| options.limits(Limits::new().max_page_size(100_000)));
        assert_fails(&files.scan(), LimitExceeded, &["lists", "column l", "limit of 100000", "--max-page-size"]);
        let others: Vec<_> =
            batches(&files.filter("id != 2")).unwrap().iter().flat_map(|batch| values_of(&batch["l"])).collect();
        assert!(others == [list(6000), list(6000), list(1)]);
    }
}

#[test]
fn a_page_of_shared_prefixes_may_stand_for_more_than_the_limit() {
    let text = StringArray::from_iter_values((0..500).map(|number| format!("{number:x>10000}")));
    let fixed = FixedSizeBinaryArray::try_from_iter(text.iter().flatten()).unwrap();
    let id = Int64Array::from_iter_values(0..500);
    let table = RecordBatch::try_from_iter([
        ("id", Arc::new(id) as ArrayRef),
        ("text", Arc::new(text)),
        ("fixed", Arc::new(fixed)),
    ]);
    let (table, mut properties) = (table.unwrap(), WriterProperties::builder().set_dictionary_enabled(false));
    for name in ["text", "fixed"] {
        properties = properties.set_column_encoding(name.into(), Encoding::DELTA_BYTE_ARRAY);
    }
    let limits = Limits::new().max_page_size(1 << 20);
    let files = Files::one("prefixes", parquet_with(&table, properties)).with(|options| options.limits(limits));
    let all = rows_of(&table);
    for (filter, rows) in [("TRUE", Vec::from_iter(0..500)), ("id IN (1, 2, 300, 499)", vec![1, 2, 300, 499])] {
        let found: Vec<_> = batches(&files.filter(filter)).unwrap().iter().flat_map(rows_of).collect();
        assert!(found.iter().eq(rows.iter().map(|&row| &all[row])), "{filter}");
    }
}

/// With many bytes in its other columns, a remote piece is filtered whole before those are fetched.
#[test]
#[cfg(feature = "cloud")]
fn a_remote_piece_need_not_keep_what_its_filter_read() {
    let long = |fill| (0..4000).map(move |row| format!("{}{row}", String::from(fill).repeat(1500)));
    let [a, b] = ['a', 'b'].map(|fill| Arc::new(StringArray::from_iter_values(long(fill))) as ArrayRef);
    let c = Arc::new(StringArray::from_iter_values(long('c').map(|text| text.repeat(2))));
    let table = RecordBatch::try_from_iter([("a", a), ("b", b), ("c", c)]).unwrap();
    let expected: Vec<_> = rows_of(&table).into_iter().skip(7).step_by(10).collect();
    for file in
        [parquet_with(&table, WriterProperties::builder().set_dictionary_enabled(false)), Orc::of(&table).to_bytes()]
    {
        let mock = crate::remote::mock::Mock::new([("t", file)]);
        let scan = unionscan::Scan::with_options(["s3://lake/t"], mock.options().memory_limit(12 << 20).threads(1));
        let batches = batches(&scan.filter("a LIKE '%7'".parse().unwrap())).unwrap();
        assert!(batches.iter().flat_map(rows_of).eq(expected.iter().cloned()));
        assert!(batches.iter().all(|batch| batch["a"].len() * 6000 <= 6 << 20));
    }
}
