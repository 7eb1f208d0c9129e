//! Many small files, each with a schema of its own.

use std::sync::Arc;

use parquet::file::properties::WriterProperties;
use unionscan::arrow::array::{Array, AsArray, RecordBatch};
use unionscan::{ErrorKind, Result, Rule, Scan};

use crate::support::{Files, batches, one_thread, parquet_with, rows, settle, spec, stats, text_of};

/// With every file read before the first batch is asked for, so that time has no say in what is joined.
fn read_ahead(files: &Files, narrow: impl Fn(Scan) -> Scan) -> Vec<Result<RecordBatch>> {
    let pool = one_thread();
    let running = narrow(files.with(|options| options.thread_pool(pool.clone())).scan()).run().unwrap();
    settle(&pool);
    running.collect()
}

fn own_columns(count: usize) -> Files {
    let format = |number| ["parquet", "orc"][number % 2];
    Files::of((0..count).map(|n| format!("{n:03}.{} id: int32 = [{n}, {n}]; c{n}: int64 = [1, null]", format(n))))
}

#[test]
fn the_rows_of_small_files_come_in_one_batch() {
    let files = Files::of([
        "a.parquet id: int8 = [1, 2]; s: struct<x: int32, t: struct<y: string>> = [{'x': 1, 't': {'y': 'longer than a view holds'}}, null]",
        "b.orc id: int64 = [3]; l: list<string> = [['p', null]]",
        "c.parquet id: int8 = [4, 5]; s: struct<z: boolean> = [{'z': true}, {}]; m: map<string, int32> = [[{'key': 'k', 'value': 1}], null]",
        "d.parquet s: struct<x: int32> = [null]; l: list<string> = [[]]",
    ]);
    let expected = [
        "1|{x: 1, t: {y: longer than a view holds}, z: NULL}|NULL|NULL",
        "2|NULL|NULL|NULL",
        "3|NULL|[p, NULL]|NULL",
        "4|{x: NULL, t: NULL, z: true}|NULL|{k: 1}",
        "5|{x: NULL, t: NULL, z: NULL}|NULL|NULL",
        "NULL|NULL|[]|NULL",
    ];
    for views in [true, false] {
        let batches: Vec<_> = read_ahead(&files, |scan| scan.string_views(views)).into_iter().flatten().collect();
        assert_eq!((batches.len(), text_of(&batches)), (1, expected.join(", ")));
        batches[0].columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
    }
    assert_eq!(rows(&files.scan().limit(4)), expected[..4].join(", "));
}

#[test]
fn joined_batches_keep_to_their_size() {
    let files = own_columns(200).with(|options| options.memory_limit(1));
    let batches = batches(&files.scan()).unwrap();
    assert_eq!(batches.iter().map(RecordBatch::num_rows).sum::<usize>(), 400);
    assert!(batches.iter().all(|batch| batch.num_rows() * 200 * 8 <= 64 << 10));
}

#[test]
fn rows_that_wait_to_be_joined_come_before_an_error() {
    let files =
        Files::of(["a.parquet x: string = ['1']", "b.orc x: string = ['2']", "c.parquet x: string = ['three']"]);
    let [Ok(batch), Err(error)] = &read_ahead(&files.cast("x", "int32"), |scan| scan)[..] else { panic!() };
    assert_eq!((text_of(std::slice::from_ref(batch)).as_str(), error.kind()), ("1, 2", ErrorKind::Conversion));
}

#[test]
fn missing_columns_and_fields_share_their_arrays() {
    let files = Files::of([
        "a.parquet x: int64 = [1]; y: int64 = [1]; s: struct<p: int64, q: int64> = [{'p': 1, 'q': 2}]",
        "b.parquet z: int64 = [2]; s: struct<r: int64> = [{'r': 3}]",
    ]);
    let batch = &batches(&files.filter("z = 2")).unwrap()[0];
    let fields = batch["s"].as_struct().columns();
    assert!(Arc::ptr_eq(&batch["x"], &batch["y"]) && Arc::ptr_eq(&fields[0], &fields[1]));
}

#[test]
fn a_filter_on_many_columns_is_decided_by_those_that_a_file_has() {
    let files = own_columns(100);
    let chain = |term: &str, joint| (0..90).map(|n| term.replace('#', &n.to_string())).collect::<Vec<_>>().join(joint);
    for (filter, expected) in [
        (chain("c# = 1", " OR "), 90),
        (chain("c# IS NULL", " AND "), 110),
        (chain("c# IS NULL", " OR "), 200),
        (chain("c# = 1", " AND "), 0),
        (format!("id < 50 AND ({})", chain("c# = 1 AND id = #", " OR ")), 50),
    ] {
        assert_eq!(files.filter(&filter).count().unwrap(), expected, "{filter}");
    }
}

#[test]
fn a_long_chain_still_skips() {
    let pairs: Vec<_> = (0..5000).map(|n| format!("id = {} AND c7 = {}", 7 * n, n % 2)).collect();
    let files = Files::of((0..20).map(|n| format!("{n:02}.parquet id: int32 = [{n}]; c7: int8 = [1]")));
    let scan = files.filter(&pairs.join(" OR "));
    assert_eq!((rows(&scan).as_str(), stats(&scan).files_skipped()), ("7|1", 19));
}

#[test]
fn explain_cuts_a_long_filter_short_for_each_file() {
    let values: Vec<_> = (0..5000).map(|n| (5 * n).to_string()).collect();
    let pairs: Vec<_> = values.iter().map(|value| format!("id = {value} AND c0 = {value}")).collect();
    for filter in
        [format!("id IN ({})", values.join(", ")), format!("id NOT IN ({})", values.join(", ")), pairs.join(" OR ")]
    {
        let explanation = own_columns(2).filter(&filter).explain().unwrap();
        let own = explanation.files()[0].predicate();
        assert!(explanation.filter().contains("24995") && own.len() < 5000 && own.contains(" more"), "{own}");
    }
}

#[test]
fn a_bloom_filter_gets_no_more_lookups_than_it_could_spare_rows() {
    let properties = WriterProperties::builder().set_bloom_filter_enabled(true).set_dictionary_enabled(false);
    let files = Files::one("a", parquet_with(&spec::batch("s: string = ['a', 'z']"), properties));
    for (values, skipped) in [(3, 1), (500, 0)] {
        let list: Vec<_> = (0..values).map(|n| format!("'m{n}'")).collect();
        let stats = stats(&files.filter(&format!("s IN ({})", list.join(", "))));
        assert_eq!((stats.skipped(Rule::BloomFilter).files(), stats.rows_returned()), (skipped, 0));
    }
}
