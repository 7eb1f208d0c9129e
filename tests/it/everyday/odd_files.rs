//! Listing files, leaving them out, and what is said of the odd ones.

use std::fs;

use serde_json::{Value, json};
use unionscan::{Dataset, Options, Scan, WarningKind};

use super::stderr;
use crate::cli::Folder;
use crate::mending::folder_of;
use crate::support::{Files, assert_says, columns, rows};

fn with_odd_files() -> Folder {
    let folder = folder_of([
        "t/k=1/a.parquet id: int64 = [1, 2]; code: struct<n: int8> = [null, null]",
        "t/k=1/b.orc id: int32 = [3]; CODE: string = ['x']",
        "t/k=2/c.orc id: int64 = [4]",
    ]);
    for (name, content) in [("k=2/cut.parquet", "PAR1 and no more"), ("k=2/empty.orc", ""), ("notes.txt", "some words")]
    {
        fs::write(folder.path().join("t").join(name), content).unwrap();
    }
    folder
}

/// Some keys of each row of `files`.
fn listed(folder: &Folder, arguments: &str, keys: &[&str]) -> Value {
    let text = folder.stdout(&format!("files {arguments} -f jsonl"));
    let row = |line| Value::from_iter(keys.iter().map(|&key| serde_json::from_str::<Value>(line).unwrap()[key].take()));
    text.lines().map(row).collect()
}

#[test]
fn every_file_gets_a_row() {
    let folder = with_odd_files();
    let expected = json!([
        ["t/k=1/a.parquet", "parquet", 2, 1, "struct<n: int8>"],
        ["t/k=1/b.orc", "orc", 1, 1, "string"],
        ["t/k=2/c.orc", "orc", 1, 1, null],
        ["t/k=2/cut.parquet", null, null, null, null],
        ["t/k=2/empty.orc", null, null, null, null],
        ["t/notes.txt", null, null, null, null],
    ]);
    assert_eq!(listed(&folder, "t --column code", &["path", "format", "rows", "row_groups", "type"]), expected);
    let faults = listed(&folder, "t", &["bytes", "error"]);
    assert_eq!(faults[0], json!([fs::metadata(folder.path().join("t/k=1/a.parquet")).unwrap().len(), null]));
    assert_eq!((&faults[3][0], &faults[4]), (&json!(16), &json!([0, "the file is empty"])));
    assert_says(faults[3][1].as_str().unwrap(), &["cut short"]);
    assert_eq!(listed(&folder, "t/k=1 --column key --rename id=key", &["type"]), json!([["int64"], ["int32"]]));
    assert_eq!(listed(&folder, "t/k=1 --column k", &["type"]), json!([["int64"], ["int64"]]));
    assert_eq!(listed(&folder, "t/k=2/cut.parquet --column id -w id=1", &["type"]), json!([[null]]));
    folder.fails("files t --column cod", 2, &["Did you mean code?"]);
    folder.fails("files t -w k=2 -o t/k=1/a.parquet", 2, &["one of the inputs"]);
}

#[test]
fn a_filter_keeps_the_files_that_may_match() {
    let folder = with_odd_files();
    assert_eq!(listed(&folder, "t -w id=3", &["path"]), json!([["t/k=1/b.orc"], ["t/k=2/cut.parquet"]]));
    assert_eq!(listed(&folder, "t -w k=1 -w id<3", &["path"]), json!([["t/k=1/a.parquet"]]));
    let dataset = Dataset::open([folder.path().join("t/k=1")]).unwrap();
    assert_eq!(dataset.scan().filter("id = 3".parse().unwrap()).files(None).unwrap().batch().num_rows(), 1);
}

#[test]
fn globs_leave_files_out() {
    let paths = ["tmp/a.orc", "tmp/a.orc.BAK", "tmp/old/b.orc", "tmp/x/old/c.orc", "tmp/x/z.parquet"];
    let folder = folder_of(paths.iter().zip(1..).map(|(path, id)| format!("{path} id: int64 = [{id}]")));
    assert_says(&stderr(&folder, "count tmp"), &["tmp/a.orc.BAK", "--exclude-files '*.BAK'"]);
    assert_eq!(stderr(&folder, "count tmp --quiet") + &stderr(&folder, "count tmp/a.orc.BAK"), "");
    folder.run("index tmp");
    for (glob, ids) in
        [("*.BAK", "1345"), ("old", "125"), ("x/old/**", "1235"), ("tmp/*.{orc,BAK}", "345"), ("tmp", "12345")]
    {
        for listing in ["--no-index", "--trust-index"] {
            let found = folder.stdout(&format!("scan tmp --no-header --exclude-files {glob} {listing}"));
            assert_eq!(found.replace('\n', ""), ids, "{glob}");
        }
    }
    fs::write(folder.path().join("t.toml"), folder.stdout("schema tmp --exclude-files old -f toml")).unwrap();
    assert_eq!(folder.stdout("count t.toml --exclude-files *.BAK"), "2\n");
    folder.fails("count tmp --exclude-files *", 1, &["leaves out all"]);
    folder.fails("count tmp --exclude-files {a", 2, &["needs a glob"]);
}

#[test]
fn a_hidden_column_is_told_only_if_it_differs() {
    for (file, is_told) in [
        ("k=7/a.parquet k: int32 = [7, 7]", false),
        ("k=7/a.orc K: int32 = [7, 8]", true),
        ("k=7/a.parquet k: int32 = [7, null]", true),
        ("k=x/a.orc k: string = ['x']", false),
        ("k=x/a.parquet k: string = ['y']", true),
        ("k=20260109/a.parquet k: date = ['2026-01-09']", false),
        ("k=2026-01-09/a.parquet k: timestamp[ms] = ['2026-01-09T12:00:00']", true),
        ("k=__HIVE_DEFAULT_PARTITION__/a.parquet k: int32 = [null]", false),
        ("k=__HIVE_DEFAULT_PARTITION__/a.parquet k: int32 = [1]", true),
    ] {
        let warnings = Files::of([file]).dataset().warnings();
        assert_eq!(warnings.iter().any(|warning| warning.kind() == WarningKind::HiddenColumn), is_told, "{file}");
    }
}

#[test]
fn json_reports_carry_every_path_of_every_warning() {
    let folder = folder_of(["t/a.orc id: int64 = [1]"]);
    ["t/x.orc", "t/y.orc"].iter().for_each(|name| fs::write(folder.path().join(name), "").unwrap());
    let reports = ["schema", "explain", "verify", "summary", "summary --layout", "index"];
    let reports = reports.map(|report| folder.stdout(&format!("{report} t -f json")));
    for report in reports.into_iter().chain([stderr(&folder, "count t -q --stats=json")]) {
        let warning = &serde_json::from_str::<Value>(&report).unwrap()["warnings"][0];
        assert_eq!(
            (&warning["kind"], &warning["paths"]),
            (&json!("empty_file"), &json!(["t/x.orc", "t/y.orc"])),
            "{report}"
        );
    }
}

#[test]
fn the_schema_shows_spellings_and_only_real_drift() {
    let same = "l: list<struct<a: int8>> = [[]]; at: timestamp[ns] = [1]";
    let folder = folder_of([format!("t/a.orc id: int8 = [1]; {same}"), format!("t/b.orc ID: int8 = [2]; {same}")]);
    let text = folder.stdout("schema t");
    assert!(text.contains("also ID") && !text.contains('↳'), "{text}");
    assert_says(&folder.stdout("schema t --cast id=string"), &["↳ int8"]);
    assert_says(&folder.stdout("schema t -f json"), &[r#""name":"id","spellings":["ID"]"#]);
}

#[test]
fn a_saved_schema_keeps_one_shape() {
    let nested =
        "s: struct<a: decimal(4,2), l: list<struct<b: timestamp[ms, tz=UTC]>>> = [null]; m: map<string, int8> = [null]";
    let folder = folder_of([
        format!("t/1.parquet id: int64 = [1]; {nested}; code: int8 = [1]"),
        "t/2.orc id: int8 = [2]; code: string = ['x']; new: date = [null]".into(),
    ]);
    let saved = folder.stdout("schema t/1.parquet -f json");
    for (name, text) in [("saved.json", saved.clone()), ("saved.txt", format!("\u{feff}\r\n{saved}\r\n"))] {
        fs::write(folder.path().join(name), text).unwrap();
        let options = Options::new().schema_from(folder.path().join(name));
        let scan = Scan::with_options([folder.path().join("t/2.orc")], options).exclude(["code"]);
        assert_eq!(columns(&scan), columns(&Scan::new([folder.path().join("t/1.parquet")]).exclude(["code"])));
        assert_eq!(rows(&scan.select(["id"])), "2");
    }
    fs::write(folder.path().join("both.json"), folder.stdout("schema t -f json")).unwrap();
    folder.fails("scan t --schema-from both.json", 1, &["both.json", "--cast code=string"]);
    assert_eq!(folder.stdout("scan t --schema-from both.json --cast code=string -s code"), "code\n1\nx\n");
    fs::write(folder.path().join("other.json"), "[1]").unwrap();
    folder.fails("scan t --schema-from other.json", 2, &["other.json", "no saved schema"]);
}

#[test]
fn no_files_are_no_error_if_that_is_allowed() {
    let folder = folder_of(["t/a.orc id: int64 = [1]"]);
    fs::create_dir(folder.path().join("none")).unwrap();
    fs::write(folder.path().join("list"), " \r\n\t\n").unwrap();
    for paths in ["none", "missing", "t/*.parquet", "t --exclude-files *", "--files-from list"] {
        folder.fails(&format!("count {paths}"), 1, &[]);
        for (arguments, expected) in [
            ("count -w lower(a.b)='x' --rename p=q --cast c=int8 --default d=1", "0\n"),
            ("scan -s a,b*2~AS~c -w d>1 --order-by e -n 3", "a,c\n"),
            ("scan --schema-from t/a.orc", "id\n"),
            ("scan", ""),
            ("files --column a", "path,format,bytes,rows,row_groups,writer,error,type\n"),
        ] {
            assert_eq!(folder.stdout(&format!("{arguments} --allow-empty {paths}")), expected, "{arguments} {paths}");
        }
        for report in [
            "schema",
            "summary",
            "explain",
            "verify",
            "scan -o out.parquet --bloom-filter a",
            "scan -o out --partition-by a",
        ] {
            folder.run(&format!("{report} --allow-empty {paths}"));
        }
    }
    assert_eq!(folder.stdout("count out.parquet"), "0\n");
    assert_eq!(folder.stdout("count missing t none --allow-empty"), "1\n");
    folder.fails("count t -w nothing=1 --modified-after 2100-01-01 --allow-empty", 2, &["no file has a column"]);
    fs::write(folder.path().join("none/a.csv"), "a,b\n1,2\n").unwrap();
    folder.fails("count none --allow-empty", 1, &["is Parquet or ORC"]);
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_listed_or_left_out() {
    let folder = folder_of(["t/a.orc id: int64 = [1]"]);
    std::os::unix::fs::symlink("nowhere", folder.path().join("t/b.orc")).unwrap();
    assert_eq!(listed(&folder, "t -w id=1", &["rows"]), json!([[1], [null]]));
    assert_eq!(folder.stdout("count t --exclude-files b.orc"), "1\n");
    folder.fails("count t --exclude-files c.orc --skip-corrupt", 1, &["t/b.orc", "Mend or remove the link"]);
}
