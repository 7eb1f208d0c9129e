//! Stars, exclusions, and the formats for people.

use std::sync::Arc;

use unionscan::ErrorKind::{InvalidArgument, TypeConflict, UnknownColumn};
use unionscan::arrow::array::{FixedSizeBinaryArray, RecordBatch};
use unionscan::arrow::datatypes::{DataType, Field, Schema};

use crate::cli::Folder;
use crate::mending::{folder_of, rows_by_splits};
use crate::support::{Files, assert_fails, assert_says, columns, parquet, rows};

fn logs() -> Files {
    Files::of([
        r#"k=1/a.parquet id: int8 = [1]; http: struct<status: int16> = [{"status": 500}]; odd: int8 = [1]"#,
        r#"k=2/b.orc id: int8 = [2]; http: struct<path: string> = [{"path": "/"}]; odd: string = ['x']"#,
    ])
}

#[test]
fn stars_stand_for_columns_and_fields() {
    let files = logs();
    for scan in [files.scan(), files.dataset().scan()] {
        let all = scan.clone().select(["id * 2 AS twice", "*"]).exclude(["ODD", "http"]);
        assert_eq!((&*columns(&all), &*rows(&all)), ("twice: int64, id: int8, k: int64", "2|1|1, 4|2|2"));
        assert_eq!(rows_by_splits(&all, &files.options), rows(&all));
        assert_eq!(columns(&scan.clone().select(["http.*"])), "http.status: int16, http.path: string");
        assert_eq!(rows(&scan.select(["id", "http.*"]).exclude(["http.status"]).offset(1)), "2|/");
    }
    assert_fails(&files.scan().select(["id.*"]), InvalidArgument, &["id is int8"]);
    assert_fails(&files.scan().select(["htp.*"]), UnknownColumn, &["Did you mean http?"]);
    assert_eq!(rows(&Files::of(["a.parquet *: int8 = [1]; b: int8 = [2]"]).scan().select(["*"])), "1");
}

#[test]
fn an_excluded_column_may_conflict_and_still_filter() {
    let files = logs();
    assert_fails(&files.scan(), TypeConflict, &["--exclude odd"]);
    assert_eq!(rows(&files.filter("http.status = 500").exclude(["odd", "http"])), "1|1");
    assert_fails(&files.scan().exclude(["od"]), UnknownColumn, &["Did you mean odd?"]);
    assert_fails(&files.scan().exclude(["http.path"]), InvalidArgument, &["'http.*'"]);
    assert!(!files.filter("odd = 1").run().unwrap_err().to_string().contains("--exclude"));
    assert_eq!(rows(&files.scan().select(["k", "id", "id + 1 AS id"]).exclude(["id"])), "1|2, 2|3");
    assert_fails(&files.scan().select(["id"]).exclude(["id"]), InvalidArgument, &["no column"]);
    let elsewhere = Files::of(["k=1/a.orc id: int8 = [1]", "k=2/a.orc id: int8 = [2]; late: int8 = [2]"]);
    assert_eq!(rows(&elsewhere.filter("k = 1").exclude(["late"])), "1|1");
}

#[test]
fn the_vertical_format_has_a_line_for_each_value() {
    let folder = folder_of([r"a.orc id: int8 = [1, 2]; message: string = ['a\nb', null]"]);
    let expected = "── row 1 ──\nid       1\nmessage  a\\nb\n── row 2 ──\nid       2\nmessage  NULL\n2 rows\n";
    assert_eq!(folder.stdout("scan a.orc -f vertical"), expected);
}

#[test]
fn people_see_dashes_in_a_uuid() {
    let metadata = std::collections::HashMap::from([("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())]);
    let schema = Schema::new(vec![Field::new("u", DataType::FixedSizeBinary(16), true).with_metadata(metadata)]);
    let values = FixedSizeBinaryArray::new(16, Vec::from_iter(0..16u8).into(), None);
    let folder = Folder::new();
    let batch = RecordBatch::try_new(schema.into(), vec![Arc::new(values)]).unwrap();
    std::fs::write(folder.path().join("a.parquet"), parquet(&batch)).unwrap();
    for arguments in ["scan a.parquet -f table", "scan a.parquet -f vertical", "summary a.parquet"] {
        assert_says(&folder.stdout(arguments), &["00010203-0405-0607-0809-0a0b0c0d0e0f"]);
    }
    assert_eq!(folder.stdout("scan a.parquet"), "u\n000102030405060708090a0b0c0d0e0f\n");
}

#[test]
fn a_column_without_a_type_sorts_as_null() {
    let files = Files::of(["a.parquet id: int8 = [2, 1]; none: null = [null, null]", "b.orc id: int8 = [3]"]);
    for (order, ids) in [("none", "2, 1"), ("none DESC NULLS FIRST, id DESC", "3, 2"), ("id, lower(none)", "1, 2")] {
        assert_eq!(rows(&files.scan().select(["id"]).order_by(order).limit(2)), ids, "{order}");
    }
}
