//! Columns that come from a file's path, where they meet its own columns or a given schema.

use std::sync::Arc;

use parquet::file::properties::WriterProperties;
use unionscan::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use unionscan::arrow::datatypes::{DataType, Field, Int64Type, Schema};
use unionscan::{Dataset, ErrorKind, Options, Scan};

use crate::support::{batches, parquet_with};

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
