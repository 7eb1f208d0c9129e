//! Files from Spark and pyarrow, whose values are functions of the row's id. See the scripts in `tests/fixtures/`.

use std::fs;
use std::path::{Path, PathBuf};

use unionscan::arrow::array::{Array, AsArray, RecordBatch};
use unionscan::arrow::compute::cast;
use unionscan::arrow::datatypes::{DataType, Int64Type, TimeUnit};
use unionscan::arrow::util::display::{ArrayFormatter, FormatOptions};
use unionscan::{Rule, Scan, Stats};

const DAY: i64 = 86_400_000_000;

struct Fixture {
    path: PathBuf,
    rows: i64,
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn fixtures(extension: &str) -> Vec<Fixture> {
    let of_writer = |(writer, rows)| {
        fs::read_dir(folder().join(writer)).unwrap().map(move |entry| Fixture { path: entry.unwrap().path(), rows })
    };
    let all = [("pyarrow", 900), ("spark", 3000)].into_iter().flat_map(of_writer);
    let chosen: Vec<_> = all.filter(|fixture| fixture.path.extension().unwrap() == extension).collect();
    assert!(chosen.len() > 10);
    chosen
}

fn old_day(n: i64) -> i64 {
    let date = jiff::civil::date((100 + n / 2) as i16, (1 + n % 12) as i8, (1 + n % 28) as i8);
    date.duration_since(jiff::civil::date(1970, 1, 1)).as_hours() / 24
}

fn decimal(unscaled: i128, scale: usize) -> String {
    let (sign, one) = (if unscaled < 0 { "-" } else { "" }, 10i128.pow(scale as u32));
    format!("{sign}{}.{:0scale$}", unscaled.abs() / one, unscaled.abs() % one)
}

fn list(length: i64, item: impl Fn(i64) -> String) -> String {
    (0..length).map(item).collect::<Vec<_>>().join(", ")
}

fn is_null(n: i64) -> bool {
    n % 11 == 3
}

/// The value as Arrow displays it, but with dates and times as counts of days or microseconds.
fn expected(column: &str, n: i64) -> String {
    match column {
        "id" => n.to_string(),
        "choice" if n % 2 == 0 => n.to_string(),
        "choice" => format!("u{n}"),
        _ if is_null(n) || column == "nothing" => "NULL".into(),
        "flag" => (n % 3 == 0).to_string(),
        "tiny" => (n % 256 - 128).to_string(),
        "small" => (n * 7 % 2000 - 1000).to_string(),
        "spiky" => (if n % 50 == 0 { n * 100_000 } else { n * 5 % 16 }).to_string(),
        "big" => ((n - 500) * 3_000_000_007).to_string(),
        "scattered" => (n * 7919 % 10_007 * 2).to_string(),
        "unsigned" => ((1 << 63) - 500 + n as u64).to_string(),
        "half" => format!("{:?}", n as f64 / 2.0),
        "quarter" => format!("{:?}", n as f64 / 4.0),
        "eighth" if n == 700 => "NaN".into(),
        "eighth" => format!("{:?}", n as f64 / 8.0 - 50.0),
        "price" => decimal((n * 101 - 50_000).into(), 2),
        "wide" => decimal(i128::from(n - 500) * 10i128.pow(25) + i128::from(n), 10),
        "label" => ["amber", "blue", "", "grün"][n as usize % 4].into(),
        "text" => format!("row {n:05} of the fixture"),
        "code" => format!("c{}", n / 100),
        "blob" => format!("{:02x}", n % 256).repeat(n as usize % 5),
        "fixed" => format!("{n:04x}"),
        "day" => (n * 3 - 1000).to_string(),
        "moment" | "instant" => ((n - 500) * 7 * DAY + DAY / 2 + n * 1001).to_string(),
        "clock" => (n * 60_000_001).to_string(),
        "lapse" => (n * 1500 - 3000).to_string(),
        "old_day" => old_day(n).to_string(),
        "old_moment" => (old_day(n) * DAY + 45_296_789_000).to_string(),
        "point" => format!("{{x: {}, tag: {}}}", n * 2, if n % 5 == 0 { "NULL".into() } else { format!("t{}", n % 7) }),
        "numbers" => format!("[{}]", list(n % 4, |i| if i == 2 { "NULL".into() } else { (n + i).to_string() })),
        "attributes" => format!("{{{}}}", list(n % 3, |i| format!("k{i}: {}", n + i))),
        "routes" => format!("[{}]", list(n % 4, |i| format!("{{stops: [{}]}}", list(i, |_| n.to_string())))),
        other => panic!("no fixture has a column {other}"),
    }
}

fn displayed(array: &dyn Array, row: usize) -> String {
    let as_type = |data_type| displayed(&cast(&array.slice(row, 1), &data_type).unwrap(), 0);
    match array.data_type() {
        DataType::Timestamp(TimeUnit::Nanosecond, _) if array.is_valid(row) => {
            let nanoseconds: i64 = as_type(DataType::Int64).parse().unwrap();
            assert_eq!(nanoseconds % 1000, 0);
            (nanoseconds / 1000).to_string()
        }
        temporal if temporal.is_temporal() => as_type(DataType::Int64),
        DataType::Float16 | DataType::Float32 => as_type(DataType::Float64),
        DataType::Union(..) => displayed(&array.as_union().value(row), 0),
        _ => ArrayFormatter::try_new(array, &FormatOptions::new().with_null("NULL")).unwrap().value(row).to_string(),
    }
}

/// Checks every value that the scan returns against its row's id, and returns the ids.
fn checked_ids(scan: &Scan, context: &str) -> Vec<i64> {
    let check = |batch: unionscan::Result<RecordBatch>| {
        let batch = batch.unwrap_or_else(|error| panic!("{context}: {error}"));
        let ids = batch["id"].as_primitive::<Int64Type>().values().to_vec();
        for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
            for (row, &id) in ids.iter().enumerate() {
                assert_eq!(displayed(column, row), expected(field.name(), id), "{context}: {} of {id}", field.name());
            }
        }
        ids
    };
    scan.run().unwrap_or_else(|error| panic!("{context}: {error}")).flat_map(check).collect()
}

fn every_value_reads(extension: &str) {
    for Fixture { path, rows } in fixtures(extension) {
        assert_eq!(checked_ids(&Scan::new([&path]), &path.to_string_lossy()), Vec::from_iter(0..rows));
    }
}

/// Each filter starts with its column, and comes with the rows that pass if that column is not NULL.
type Case = (&'static str, fn(i64) -> bool);

const FILTERS: &[Case] = &[
    ("id IN (0, 99, 100, 299, 300, 650, 899, 1000, 2001)", |n| {
        [0, 99, 100, 299, 300, 650, 899, 1000, 2001].contains(&n)
    }),
    ("id BETWEEN 2490 AND 2510", |n| (2490..=2510).contains(&n)),
    ("flag AND id < 40", |n| n % 3 == 0 && n < 40),
    ("tiny IN (-128, -3, 127)", |n| [0, 125, 255].contains(&(n % 256))),
    ("small > 985.5", |n| n * 7 % 2000 > 1985),
    ("spiky >= 80000000", |n| n % 50 == 0 && n >= 800),
    ("big < -1400000000000", |n| n < 34),
    ("scattered = 15838", |n| n == 1),
    ("unsigned BETWEEN 9223372036854775800 AND 9223372036854775810", |n| (492..=502).contains(&n)),
    ("half = 200.5", |n| n == 401),
    ("quarter <= 2.25", |n| n <= 9),
    ("eighth > 1e9", |n| n == 700),
    ("eighth = -0.0", |n| n == 400),
    ("price BETWEEN -1.061 AND 1.97", |n| (494..=497).contains(&n)),
    ("wide = 1000000000000000.0000000501", |n| n == 501),
    ("label = 'grün' AND id > 850 AND id < 1050", |n| n % 4 == 3 && (851..1050).contains(&n)),
    ("label = '' AND id < 50", |n| n % 4 == 2 && n < 50),
    ("text = 'row 00777 of the fixture'", |n| n == 777),
    ("text LIKE 'row 0029%'", |n| (290..300).contains(&n)),
    ("text LIKE '%99 of%'", |n| n % 100 == 99),
    ("code = 'c9'", |n| n / 100 == 9),
    ("code <= 'c0'", |n| n < 100),
    ("blob = X'ffffff'", |n| n % 256 == 255 && n % 5 == 3),
    ("fixed >= X'037a'", |n| n >= 890),
    ("day BETWEEN '1969-12-25' AND '1970-01-06'", |n| (331..=335).contains(&n)),
    ("moment = '1969-12-25 12:00:00.499499'", |n| n == 499),
    ("moment < '1960-06-09 12:00:00.001002'", |n| n <= 1),
    ("instant = '1970-01-01T14:00:00.5005+02:00'", |n| n == 500),
    ("clock < TIME '00:05:00'", |n| n < 5),
    ("old_day = '0100-01-01'", |n| n == 0),
    ("old_day >= '1582-01-01'", |n| n >= 2964),
    ("old_moment <= '0100-02-02 12:34:56.789'", |n| n <= 1),
    ("old_moment = '0600-05-21 12:34:56.789'", |n| n == 1000),
    ("point.x BETWEEN 1190 AND 1210", |n| (595..=605).contains(&n)),
    ("point.tag = 't3' AND id > 800", |n| n % 5 != 0 && n % 7 == 3 && n > 800),
];

fn filters_keep_the_right_rows(extension: &str) {
    for Fixture { path, rows } in fixtures(extension) {
        let scan = Scan::new([&path]);
        let schema = scan.run().unwrap().schema();
        for (sql, passes) in FILTERS {
            let column = sql.split([' ', '.']).next().unwrap();
            if schema.field_with_name(column).is_err() {
                continue;
            }
            let ids: Vec<i64> = (0..rows).filter(|&n| passes(n) && (column == "id" || !is_null(n))).collect();
            let (scan, context) = (scan.clone().filter(sql.parse().unwrap()), format!("{}, {sql}", path.display()));
            assert_eq!(checked_ids(&scan, &context), ids, "{context}");
            assert_eq!(scan.count().unwrap(), ids.len() as u64, "{context}");
            assert_eq!(checked_ids(&scan.pushdown(false).select(["id"]), &context), ids, "{context}");
        }
    }
}

fn stats(fixture: &str, sql: &str) -> Stats {
    let mut batches = Scan::new([folder().join(fixture)]).filter(sql.parse().unwrap()).run().unwrap();
    batches.by_ref().for_each(|batch| drop(batch.unwrap()));
    batches.stats()
}

/// `index_rows` is how many rows the file's finest index covers with one entry.
fn skips_at_every_level(fixture: &str, index_rows: u64) {
    for sql in ["id = 450", "text = 'row 00450 of the fixture'", "price = -45.50", "day = '1970-12-17'"] {
        let stats = stats(fixture, sql);
        assert_eq!((stats.rows_scanned(), stats.rows_returned()), (index_rows, 1), "{fixture}, {sql}");
    }
    assert_eq!(stats(fixture, "id < 0").files_skipped(), 1, "{fixture}");
    // Odd, so inside the bounds of every entry but in none.
    let absent = stats(fixture, "scattered = 10001");
    assert_eq!(absent.rows_scanned(), 0, "{fixture}");
    assert!(absent.skipped(Rule::BloomFilter).rows() + absent.skipped(Rule::Dictionary).rows() > 0, "{fixture}");
}

#[test]
fn every_parquet_value_reads() {
    every_value_reads("parquet");
}

#[test]
fn parquet_filters_keep_the_right_rows() {
    filters_keep_the_right_rows("parquet");
}

#[test]
fn parquet_skips_at_every_level() {
    skips_at_every_level("pyarrow/plain_v1.parquet", 100);
    skips_at_every_level("pyarrow/dictionary_v2.parquet", 100);
    skips_at_every_level("spark/flat_int96.parquet", 1000);
}

#[cfg(feature = "orc")]
mod orc {
    use super::*;

    #[test]
    fn every_orc_value_reads() {
        every_value_reads("orc");
    }

    #[test]
    fn orc_filters_keep_the_right_rows() {
        filters_keep_the_right_rows("orc");
    }

    #[test]
    fn orc_skips_at_every_level() {
        skips_at_every_level("pyarrow/flat_v12.orc", 100);
        skips_at_every_level("spark/flat_los_angeles.orc", 1000);
    }

    /// The expected counts are pandas', over the table that the files were written from.
    #[test]
    fn the_sample_flights_scan_as_one_table() {
        let flights = Scan::new([Path::new(env!("CARGO_MANIFEST_DIR")).join("data/flights")]);
        assert_eq!(flights.count().unwrap(), 336_776);
        for (sql, rows) in [("dep_delay > 300 AND origin = 'JFK'", 175), ("tailnum = 'N14228'", 16)] {
            assert_eq!(flights.clone().filter(sql.parse().unwrap()).count().unwrap(), rows, "{sql}");
        }
    }
}
