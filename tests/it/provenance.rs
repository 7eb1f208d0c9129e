//! Columns that come from a file's path, where they meet its own columns or a given schema.

use std::sync::Arc;

use parquet::file::properties::WriterProperties;
use unionscan::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use unionscan::arrow::datatypes::{DataType, Field, Int64Type, Schema};
use unionscan::{Dataset, ErrorKind, Options, Scan};

use crate::support::{Files, assert_fails, batches, columns, parquet_with, rows, spec};

fn file(columns: &[(&str, i64)]) -> Vec<u8> {
    let columns = columns.iter().map(|&(name, value)| (name, Arc::new(Int64Array::from(vec![value])) as ArrayRef));
    parquet_with(&RecordBatch::try_from_iter(columns).unwrap(), WriterProperties::builder())
}

fn given(name: &str, data_type: DataType) -> Options {
    Options::new().schema(Arc::new(Schema::new(vec![Field::new(name, data_type, true)])))
}

#[test]
fn a_key_overrides_only_its_own_spelling_of_two() {
    let options = Options::new().in_memory("K=1/a", file(&[("k", 7), ("K", 8)]));
    let batch = batches(&Scan::with_options(["K=1/a"], options)).unwrap().remove(0);
    assert_eq!(["k", "K"].map(|name| batch[name].as_primitive::<Int64Type>().value(0)), [7, 1]);
}

#[test]
fn a_given_schema_does_not_round_a_partition_value() {
    for (path, data_type) in [("k=1.57/a", DataType::Int64), ("k=16777217/a", DataType::Float32)] {
        let options = given("k", data_type.clone()).in_memory(path, file(&[("x", 1)]));
        assert_eq!(Scan::with_options([path], options.clone()).count().unwrap_err().kind(), ErrorKind::Conversion);
        assert_eq!(Scan::with_options([path], options.cast("k", data_type)).count().unwrap(), 1);
    }
}

#[test]
fn a_given_schema_does_not_round_a_files_own_column_of_a_keys_name() {
    let options =
        given("k", DataType::Float32).in_memory("k=1/a", file(&[("x", 1)])).in_memory("b", file(&[("k", 16_777_217)]));
    assert_eq!(batches(&Scan::with_options(["k=1/a", "b"], options)).unwrap_err().kind(), ErrorKind::TypeConflict);
}

#[test]
fn the_row_number_never_replaces_a_column() {
    let options = given("row", DataType::Int64).in_memory("a", file(&[("row", 5)])).with_row_number("row");
    assert_eq!(Scan::with_options(["a"], options).count().unwrap_err().kind(), ErrorKind::InvalidArgument);
}

#[test]
fn a_dataset_does_not_count_from_the_footer_of_a_file_that_is_gone() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.parquet"), file(&[("x", 1)])).unwrap();
    let dataset = Dataset::open([folder.path()]).unwrap();
    assert_eq!(dataset.scan().count().unwrap(), 1);
    std::fs::remove_file(folder.path().join("a.parquet")).unwrap();
    assert_eq!(dataset.scan().count().unwrap_err().kind(), ErrorKind::Changed);
}

#[test]
fn a_keys_type_does_not_rule_out_a_file_that_has_its_own_column() {
    let numbers = Files::of(["k=1/a.parquet id: int8 = [1]", "b.parquet id: int8 = [2, 3]; k: float64 = [1.5, 1e30]"]);
    for (filter, expected) in [("k = 1.5", "2"), ("k > 1 AND k < 2", "2"), ("k > 1e20", "3"), ("k < 2", "1, 2")] {
        assert_eq!(rows(&numbers.filter(filter).select(["id"])), expected, "{filter}");
    }
    let times = Files::of([
        "day=2026-01-09/a.parquet id: int8 = [1]",
        "b.parquet id: int8 = [2]; day: timestamp[ms] = ['2026-01-09T12:00:00']",
    ]);
    assert_eq!(rows(&times.filter("day = '2026-01-09 12:00'").select(["id"])), "2");
}

#[test]
fn a_given_type_hides_no_row_from_the_filter_with_or_without_partitions() {
    for path in ["a.parquet", "k=1/a.parquet"] {
        let files = Files::one(path, file(&[("id", 1), ("x", 300)]));
        let given = |schema| files.with(|options| options.schema(Arc::new(spec::schema(schema))));
        assert_eq!(rows(&given("id: int8, x: int8").filter("x > 200").select(["id"])), "1");
        for filter in ["x = 300", "x IS NULL"] {
            let scan = given("id: int8, x: null").filter(filter).select(["id"]);
            assert_fails(&scan, ErrorKind::TypeConflict, &[path, "column x"]);
        }
    }
}

#[test]
fn a_given_schema_reads_a_partition_value_as_its_text() {
    let scan = |path: &str, data_type| {
        Scan::with_options([path], given("k", spec::data_type(data_type)).in_memory(path, file(&[("x", 1)])))
    };
    for (path, data_type) in [("k=20260109/a", "date"), ("k=2026/a", "timestamp[s]"), ("k=2026-01-09/a", "int32")] {
        assert_fails(&scan(path, data_type), ErrorKind::Conversion, &[path, data_type, "--cast k="]);
    }
    assert_eq!(rows(&scan("k=2026-01-09/a", "timestamp[s]")), "2026-01-09T00:00:00");
}

#[test]
fn a_nested_column_that_only_other_partitions_have_is_null_and_can_be_cast() {
    let files = Files::of([
        "k=1/a.parquet id: int8 = [1]",
        "k=2/a.parquet l: list<int8> = [[1]]; s: struct<a: int8> = [{'a': 1}]",
        "k=3/a.parquet l: list<string> = [['x']]",
    ]);
    assert_eq!(rows(&files.filter("k = 1").select(["id", "l"])), "1|NULL");
    let cast = files.cast("l.item", "string").cast("s.a", "int64");
    let scan = cast.filter("k = 1 AND s.a IS NULL").select(["l", "s"]);
    assert_eq!(columns(&scan), "l: list<string>, s: struct<a: int64>");
    assert_eq!(rows(&scan), "NULL|NULL");
}
