//! The TOML file that stands for a table.

use std::fs;

use unionscan::{Dataset, Index, Options, Scan};

use super::folder_of;
use crate::cli::Folder;
use crate::support::{Files, rows, stats};

/// Never rewrite it: every later release must read it.
const VERSION_1: &str = include_str!("../../fixtures/table_v1.toml");
const ROWS: &str = "7|{code: 1}|NULL|1000.000000000000000001|2025, 8|{code: x}|3|2.000000000000000000|2026";

fn lake() -> Folder {
    folder_of([
        "t/2025/k=1/a.orc uid: int32 = [7]; home: struct<zip: int8> = [{'zip': 1}]; n: int64 = [300]",
        "t/2026/b.parquet user_id: int64 = [8]; home: struct<code: string> = [{'code': 'x'}]; n: int8 = [3]; \
         rate: decimal(30,18) = [2]",
    ])
}

fn scan_of(folder: &Folder, name: &str, text: &str) -> Scan {
    fs::write(folder.path().join(name), text).unwrap();
    Scan::new([folder.path().join(name)])
}

#[test]
fn a_table_file_of_version_1_opens_however_it_was_saved() {
    let folder = lake();
    assert_eq!(rows(&scan_of(&folder, "t.toml", VERSION_1)), ROWS);
    let from_windows = format!("\u{feff}\n{}", VERSION_1.replace('\n', "\r\n").replace("\"name\"", "\"Name\""));
    assert_eq!(rows(&scan_of(&folder, "T.TOML", &from_windows)), ROWS);
    assert!(folder.stdout("verify t.toml").contains("2 files"));
    folder.fails("scan t.toml -f csv -o t.toml", 2, &["one of the inputs"]);
}

#[test]
fn what_a_dataset_writes_reads_back_from_anywhere() {
    let (folder, elsewhere) = (lake(), Folder::new());
    scan_of(&folder, "t.toml", VERSION_1);
    let written = Dataset::open([folder.path().join("t.toml")]).unwrap().to_toml().unwrap();
    assert_eq!(rows(&scan_of(&elsewhere, "copy.toml", &written)), ROWS);
    assert_eq!(elsewhere.stdout("schema copy.toml -f toml"), written);
}

#[test]
fn odd_names_stay_text_and_suggestions_stay_comments() {
    let odd = "x\"\n[cast]\u{1b}";
    let folder = folder_of([format!("t/a.parquet {odd}: int8 = [1]"), "t/b.parquet n: int8 = [2]".into()]);
    let written = folder.stdout("schema t -f toml");
    assert!(!written.contains('\u{1b}'), "{written}");
    assert_eq!(rows(&scan_of(&folder, "t.toml", &written)), "1|NULL, NULL|2");
    let accepted = written.replace("# \"", "\"");
    assert_eq!(rows(&scan_of(&folder, "t.toml", &accepted)), "1, 2");
}

#[test]
fn a_wrong_table_file_is_refused_without_its_secrets() {
    let folder = lake();
    for (text, status, cause) in [
        ("paths = ['t']", 2, "version = 1"),
        ("version = 2\nnew = 1", 1, "Upgrade"),
        ("version = 1", 2, "paths"),
        ("version = 1\npaths = []", 2, "names no path"),
        ("version = 1\npaths = ['t']\n\naws_secret = 'hunter2'", 2, "line 4: unknown field `aws_secret`"),
        ("version = 1\npaths = ['t']\n[storage_options]\nendpoint = 'hunter2'", 2, "storage_options"),
        ("version = 1\npaths = ['s3://key:hunter2@lake/t']", 2, "no secrets"),
        ("version = 1\npaths = ['t']\ncast.n = 'int8'\ntry_cast.n = 'int8'", 2, "twice"),
        ("version = 1\npaths = ['t']\ncast.n = 'number'", 2, "not a type"),
        ("version = 1\npaths = ['t']\nmatch_by = 'number'", 2, "name, id or position"),
        ("version = 1\npaths = ['t']\nrename = 'uid=user_id'", 2, "line 3"),
        ("version = 1\npaths = ['t']\ndefault.n = [1]", 2, "default.n"),
    ] {
        fs::write(folder.path().join("t.toml"), text).unwrap();
        folder.fails("count t.toml", status, &["t.toml", cause]);
        assert!(
            !String::from_utf8(folder.command("count t.toml").output().unwrap().stderr).unwrap().contains("hunter2")
        );
    }
    fs::write(folder.path().join("t.toml"), VERSION_1).unwrap();
    folder.fails("count t.toml ./t.toml", 2, &["one table file"]);
}

#[test]
fn data_of_such_a_name_is_still_data() {
    assert_eq!(rows(&Files::of(["a.toml id: int8 = [1]"]).scan()), "1");
    assert_eq!(folder_of(["t.toml/a.orc id: int8 = [1]"]).stdout("count t.toml"), "1\n");
}

#[test]
fn an_index_follows_the_renames_of_its_column() {
    let folder = folder_of(["t/a.orc uid: int32 = [1, 9]", "t/b.parquet user_id: int64 = [1, 5, 9]"]);
    let scan = scan_of(&folder, "t.toml", "version = 1\npaths = ['t']\nrename.uid = 'user_id'");
    Index::with_options(folder.path().join("t.toml"), Options::new()).column("user_id").update().unwrap();
    let scan = scan.filter("user_id = 5".parse().unwrap());
    assert_eq!((rows(&scan), stats(&scan).footers_read()), ("5".into(), 1));
}

#[cfg(feature = "cloud")]
#[test]
fn a_table_file_in_a_store_stays_in_that_store() {
    use crate::remote::mock::Mock;
    use crate::support::{assert_fails, parquet, spec::batch};

    let mock = Mock::new([("d/t/a.parquet", parquet(&batch("uid: int8 = [1]")))]);
    let with = |path: &str| {
        mock.put("d/t.toml", format!("version = 1\npaths = ['{path}']\nrename.uid = 'id'").into());
        mock.scan("s3://lake/d/t.toml").select(["id"])
    };
    assert_eq!([rows(&with("t")), rows(&with("s3://lake/d/t/"))], ["1"; 2]);
    for path in ["/t", "../t", "file:///t", "s3://other/t"] {
        assert_fails(&with(path), unionscan::ErrorKind::InvalidArgument, &["t.toml", "in that store"]);
    }
}
