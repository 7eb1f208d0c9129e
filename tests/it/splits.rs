//! Plans, and the splits that they divide into.

use parquet::file::properties::WriterProperties;
use unionscan::{ErrorKind, Options, Scan, Split};

use crate::support::orc::{Layout, Orc};
use crate::support::{Files, assert_error, assert_fails, parquet_with, rows, schema_text, spec};

/// Ids 0 to 7, in four row groups of two files.
fn files() -> Files {
    let in_pairs = WriterProperties::builder().set_max_row_group_row_count(Some(2));
    let parquet = parquet_with(&spec::batch("id: int8 = [0, 1, 2, 3]; x: float64 = [0.5, 1.5, 2.5, null]"), in_pairs);
    let orc = Orc::laid_out(&spec::batch("ID: int64 = [4, 5, 6, 7]"), Layout { stripe_rows: 2, ..Layout::default() });
    Files::one("k=01/a.parquet", parquet).and("k=02/b.orc", orc.to_bytes())
}

fn rows_of_each(scan: &Scan, count: usize) -> Vec<String> {
    let run = |split: &Split| rows(&Split::from_bytes(&split.to_bytes()).unwrap().scan(files().options));
    scan.plan().unwrap().splits(count).iter().map(run).collect()
}

#[test]
fn splits_share_out_the_row_groups_in_order() {
    let ids = files().scan().select(["id"]);
    assert_eq!(rows_of_each(&ids, 1), ["0, 1, 2, 3, 4, 5, 6, 7"]);
    assert_eq!(rows_of_each(&ids, 1000), ["0, 1", "2, 3", "4, 5", "6, 7"]);
    assert_eq!(rows_of_each(&ids.clone().limit(1), 1000), ["0", "2", "4", "6"]);
    assert_eq!(rows_of_each(&files().filter("id > 7"), 4), [""; 0]);
    assert_eq!(rows_of_each(&ids, 0), ["0, 1, 2, 3, 4, 5, 6, 7"]);
}

#[test]
fn a_split_carries_casts_partitions_and_added_columns() {
    let planned = files().cast("x", "int8").with(|options| options.with_filename("file").with_row_number("row"));
    let scan = planned.filter("x = 3 OR k = 2 AND row = 3");
    assert_eq!(rows_of_each(&scan, 1000), ["2|3|01|k=01/a.parquet|2", "7|NULL|02|k=02/b.orc|3"]);
}

#[test]
fn a_split_that_is_planned_again_keeps_the_keys_of_its_pattern() {
    let folder = tempfile::tempdir().unwrap();
    for (day, content) in ["7", "8"].into_iter().zip(&files().contents) {
        std::fs::create_dir(folder.path().join(day)).unwrap();
        std::fs::write(folder.path().join(day).join("rows"), content).unwrap();
    }
    let scan = Scan::with_options([folder.path()], Options::new().path_pattern("{day}")).select(["id", "day"]);
    let narrowed = scan.plan().unwrap().splits(1)[0].scan(Options::new()).filter("id IN (1, 6)".parse().unwrap());
    assert_eq!(rows_of_each(&narrowed, 1000), ["1|7", "6|8"]);
}

#[test]
fn a_plan_knows_what_the_footers_prove() {
    let bounds = |filter| files().filter(filter).plan().map(|plan| (plan.max_rows(), plan.exact_rows())).unwrap();
    assert_eq!(
        [bounds("TRUE"), bounds("id >= 2"), bounds("id >= 3"), bounds("id > 7")],
        [(8, Some(8)), (6, Some(6)), (6, None), (0, Some(0))]
    );
}

#[test]
fn a_split_refuses_another_version_of_its_file() {
    let split = files().scan().plan().unwrap().splits(1).remove(0);
    let changed = Files::of(["k=01/a.parquet id: int8 = [9]", "k=02/b.orc id: int8 = [9]"]);
    assert_fails(&split.scan(changed.options), ErrorKind::Changed, &["k=01/a.parquet"]);
}

/// Never rewrite this fixture: it is what the first release wrote, and every later one must run it.
#[test]
fn a_split_stored_by_the_first_release_still_runs() {
    let stored = include_str!("../fixtures/split_v1.json");
    let split = Split::from_bytes(stored.as_bytes()).unwrap();
    let file = &include_bytes!("../fixtures/split_v1.orc")[..];
    assert_eq!(schema_text(&split.schema()), "id: int64, p: struct<x: string>, k: string, row: int64");
    assert_eq!(rows(&split.scan(Options::new().in_memory("k=01/a.orc", file))), "4|{x: 40}|01|3");

    let later = stored.replacen("\"version\":1", "\"version\":99", 1);
    assert_error(&Split::from_bytes(later.as_bytes()).unwrap_err(), ErrorKind::Unsupported, &["later release"]);
    assert_error(
        &Split::from_bytes(&stored.as_bytes()[..40]).unwrap_err(),
        ErrorKind::InvalidArgument,
        &["not a split"],
    );
}
