//! Suggested renames, and the changes since a saved schema.

use std::fs;

use serde_json::{Value, json};

use super::{folder_of, with_ids};
use crate::support::Files;

fn suggested(files: &Files) -> Vec<String> {
    files.dataset().drift().renames().iter().map(|own| format!("{} ({})", own.fix(), own.reason())).collect()
}

/// Each is a schema, of a file with one row of NULLs.
fn of_schemas(schemas: &[&str]) -> Files {
    let file =
        |(number, schema): (usize, &&str)| format!("{number}.parquet {} = [null]", schema.replace(';', " = [null];"));
    Files::of(schemas.iter().enumerate().map(file))
}

#[test]
fn a_rename_is_suggested_where_one_column_ends_as_another_begins() {
    for (schemas, expected) in [
        (&["a: int8; b: date", "x: int64; b: date"][..], &["--rename a=x (same position)"][..]),
        (&["userId: int8; b: date", "b: date; c: int8; user_id: int8"], &["--rename userId=user_id (close name)"]),
        (&["a: int8", "b: int8", "c: int8"], &["--rename a=b (same position)", "--rename b=c (same position)"]),
        (&["a: int8", "b: int8", "a: int8", "b: int8"], &["--rename a=b (same position)"]),
        (&["l: list<struct<a: int8>>", "l: list<struct<b: int8>>"], &["--rename l.item.a=l.item.b (same position)"]),
        (&["a: int8", "b: string"], &[]),
        (&["a: int8", "b: int8", "a: int8; b: int8"], &[]),
        (&["a: int8; z: date", "z: date", "b: int8; z: date"], &[]),
        (&["_col0: int8", "id: int8"], &[]),
    ] {
        assert_eq!(suggested(&of_schemas(schemas)), expected, "{schemas:?}");
    }
    let files = Files::default().and_batch("a.parquet", &with_ids("a_1: int8 = [1]; b_2: int8 = [1]"));
    let files = files.and_batch("b.parquet", &with_ids("x_3: int8 = [1]; y_1: int8 = [1]"));
    assert_eq!(suggested(&files), ["--rename a=y (same id)"]);
    assert_eq!(suggested(&files.with(|options| options.rename("a", "y"))), [""; 0]);
}

#[test]
fn a_change_breaks_readers_if_it_takes_a_column_or_its_kind_of_type() {
    for (saved, now, expected) in [
        ("a: int8", &["A: int8"][..], ""),
        ("a: int8", &["a: int8", "a: int8; b: date"], "added b 1"),
        ("a: int8", &["a: int8", "a: uint8"], "widened a 1"),
        ("a: int64", &["a: int8"], "narrowed a 0"),
        ("a: null", &["a: null", "a: date"], "widened a 1"),
        ("a: decimal(4,2)", &["a: decimal(4,2)", "a: decimal(4,0)"], "widened a 1"),
        ("a: int8", &["a: int8", "a: int64", "a: float32"], "broken a 2!"),
        ("a: date", &["a: date", "a: timestamp[ms]"], "broken a 1!"),
        ("a: timestamp[ms]", &["a: timestamp[ms]", "a: timestamp[ms, tz=UTC]"], "broken a 1!"),
        ("a: string", &["a: binary"], "broken a 0!"),
        ("a: int8", &["a: list<int8>"], "broken a 0!"),
        ("a: int8; b: date", &["a: int8"], "dropped b 0!"),
        ("a: int8; b: date", &["a: int8; b: date", "a: int8", "a: int8"], "dropped b 1"),
        (
            "s: struct<a: int8, b: date>",
            &["s: struct<a: int16, c: date>"],
            "widened s.a 0, added s.c 0, dropped s.b 0!",
        ),
        (
            "m: map<int8, struct<a: decimal(4,2)>>",
            &["m: map<int16, struct<a: date>>"],
            "widened m.key 0, broken m.value.a 0!",
        ),
    ] {
        let changes = of_schemas(now).dataset().changes_since(&of_schemas(&[saved]).dataset().drift().to_json(None));
        let each = changes.as_ref().unwrap().iter().map(|change| {
            let (file, mark) = (&change.first_file().unwrap()[..1], if change.breaks_readers() { "!" } else { "" });
            format!("{} {} {file}{mark}", change.kind().name(), change.column())
        });
        assert_eq!(each.collect::<Vec<_>>().join(", "), expected, "{saved} to {now:?}");
    }
}

#[test]
fn the_gate_reads_the_json_of_the_first_release() {
    let folder = folder_of(["t/a.orc n: int64 = [1]", "t/b.parquet n: string = ['x']"]);
    let seen = json!({"type": "int64", "files": 1, "rows": 1, "first_file": "t/a.orc", "last_file": "t/a.orc"});
    let column = json!({
        "name": "n", "depth": 0, "type": "int64", "partition": false, "conflict": false, "fix": null, "files": 1, "rows": 1,
        "types": [seen],
    });
    let saved = json!({"files": 1, "rows": 1, "conflicts": 0, "columns": [column]});
    fs::write(folder.path().join("saved.json"), format!("\u{feff}{saved}\r\n")).unwrap();
    let report: Value = serde_json::from_str(&folder.stdout("schema t --against saved.json -f json")).unwrap();
    let change = json!({
        "change": "broken", "column": "n", "old_type": "int64", "new_type": null, "first_file": "t/b.parquet",
        "breaks_readers": true,
    });
    assert_eq!(report["changes"], json!([change]));
    folder.fails("schema t --check --against saved.json", 1, &["1 change would break a reader"]);
    folder.run("schema t --check --against saved.json --try-cast n=int64");
    fs::write(folder.path().join("other.json"), "[1]").unwrap();
    folder.fails("schema t --check --against other.json", 2, &["other.json", "no saved schema"]);
}
