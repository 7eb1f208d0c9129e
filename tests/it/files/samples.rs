//! Small Parquet files whose rows say where they came from.

use std::ops::Range;
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use unionscan::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use unionscan::arrow::datatypes::Int64Type;
use unionscan::{Error, Result, Scan};

/// Columns `id` and `noise`, which does not compress, in row groups of 20,000 rows.
pub fn parquet(ids: Range<i64>) -> Vec<u8> {
    let id: ArrayRef = Arc::new(Int64Array::from_iter_values(ids.clone()));
    let noise: ArrayRef = Arc::new(Int64Array::from_iter_values(ids.map(noise_of)));
    let batch = RecordBatch::try_from_iter([("id", id), ("noise", noise)]).unwrap();
    let properties =
        WriterProperties::builder().set_dictionary_enabled(false).set_max_row_group_row_count(Some(20_000)).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

pub fn one_row(id: i64) -> Vec<u8> {
    parquet(id..id + 1)
}

fn noise_of(id: i64) -> i64 {
    id.wrapping_mul(0x5851_F42D_4C95_7F2D)
}

/// The ids that a scan returns, after checking that each row is intact.
pub fn try_ids(scan: &Scan) -> Result<Vec<i64>> {
    let mut ids = Vec::new();
    for batch in scan.run()? {
        let batch = batch?;
        let column = |name| batch[name].as_primitive::<Int64Type>().values();
        assert!(column("id").iter().zip(column("noise")).all(|(&id, &noise)| noise == noise_of(id)));
        ids.extend(column("id"));
    }
    Ok(ids)
}

#[track_caller]
pub fn ids(scan: &Scan) -> Vec<i64> {
    try_ids(scan).unwrap()
}

#[track_caller]
pub fn failure(scan: &Scan) -> Error {
    try_ids(scan).map(|ids| ids.len()).unwrap_err()
}

#[track_caller]
pub fn assert_fails(scan: &Scan, kind: unionscan::ErrorKind, words: &[&str]) {
    let error = failure(scan);
    assert_eq!(error.kind(), kind, "{error}");
    for word in words {
        assert!(error.to_string().contains(word), "`{word}` is missing from: {error}");
    }
}

/// Files with the id that each holds, and paths with the ids that each must give. Every kind of storage is held to it.
pub const TREE: &[(&str, i64)] = &[
    ("t/a.parquet", 2),
    ("t/a/x.parquet", 3),
    ("t/B.parquet", 1),
    ("t/a0", 4),
    ("t/day=1/p.parquet", 5),
    ("t/day=2/deep/p.parquet", 6),
    ("t/é.parquet", 7),
    ("t/_temporary/0/p.parquet", 90),
    ("t/.hidden.parquet", 91),
    ("t/day=1/_p=1.parquet", 92),
    ("t/day=1_$folder$", 93),
    ("t2/_key=1/p.parquet", 8),
    ("odd/[ab].parquet", 9),
    ("odd/a.parquet", 10),
    ("odd/{x/p.parquet", 11),
    ("odd/50% a+b#c.parquet", 12),
    ("job.parquet/part-0.parquet", 13),
];

pub const SELECTIONS: &[(&[&str], &[i64])] = &[
    (&["t"], &[1, 2, 3, 4, 5, 6, 7]),
    (&["t/"], &[1, 2, 3, 4, 5, 6, 7]),
    (&["t2"], &[8]),
    (&["job.parquet"], &[13]),
    (&["t/a0"], &[4]),
    (&["t/*.parquet"], &[1, 2, 7]),
    (&["t/?.parquet"], &[1, 2, 7]),
    (&["t/[a-z].parquet"], &[2]),
    (&["t/**/p.parquet"], &[5, 6]),
    (&["t/day=*"], &[5, 6]),
    (&["t/*/"], &[3, 5, 6]),
    (&["t/{day=2,a,a}/**"], &[3, 6]),
    (&["t*/*=1/*"], &[5, 8]),
    (&["t/.hidden.parquet", "t/_temporary"], &[91, 90]),
    (&["t/day=2", "t/a.parquet", "t", "t/*"], &[6, 2, 1, 3, 4, 5, 7]),
    (&["odd/[ab].parquet"], &[9]),
    (&["odd/[ac].parquet"], &[10]),
    (&["odd/{x"], &[11]),
    (&["odd/50% a+b#c.parquet"], &[12]),
];

/// A file that marks `lake/t` as a table, and the format's name.
pub const TABLE_MARKERS: [(&str, &str); 3] = [
    ("lake/t/_delta_log/00000000000000000000.json", "Delta"),
    ("lake/t/.hoodie/hoodie.properties", "Hudi"),
    ("lake/t/metadata/00001-a.metadata.json", "Iceberg"),
];

/// Each reaches `lake/t/data/p.parquet` through the table's directory.
pub const TABLE_PATHS: [&str; 4] = ["lake/t", "lake", "lake/t/**/*.parquet", "lake/t/da*"];
