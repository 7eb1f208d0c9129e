//! Renames, field ids, positions, defaults and casts that make NULLs.

mod guide;
mod paths;
mod reports;
mod table_file;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use unionscan::ErrorKind::{InvalidArgument, TypeConflict, UnknownColumn};
use unionscan::arrow::array::{RecordBatch, make_array};
use unionscan::arrow::datatypes::{DataType, Field, Schema};
use unionscan::{Dataset, Index, MatchBy, Options, Rule, Scan, Split, WarningKind};

use crate::cli::Folder;
use crate::support::spec::{batch, data_type, schema};
use crate::support::{Files, assert_fails, assert_says, columns, rows, stats, text_of};

/// Writes `files` into `folder`, under their own paths.
fn save(folder: &Folder, files: &Files) {
    for (path, bytes) in files.paths.iter().zip(&files.contents) {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
}

/// Files on disk, as [`Files::of`] reads them.
pub fn folder_of<S: AsRef<str>>(files: impl IntoIterator<Item = S>) -> Folder {
    let folder = Folder::new();
    save(&folder, &Files::of(files));
    folder
}

pub fn rows_by_splits(scan: &Scan, options: &Options) -> String {
    let run = |split: &Split| rows(&Split::from_bytes(&split.to_bytes()).unwrap().scan(options.clone()));
    let each: Vec<_> = scan.plan().unwrap().splits(9).iter().map(run).filter(|rows| !rows.is_empty()).collect();
    each.join(", ")
}

/// Each filter gives its ids by every way in: a scan, a dataset, stored splits and an index.
#[track_caller]
fn assert_ids(files: &Files, mend: impl Fn(Options) -> Options, cases: &[(&str, &str)]) {
    let (folder, options) = (Folder::new(), mend(Options::new()));
    save(&folder, files);
    let root: [PathBuf; 1] = [folder.path().into()];
    for options in [options.clone(), options.trust_index(true)] {
        let dataset = Dataset::open_with(&root, options.clone()).unwrap();
        for (filter, ids) in cases {
            let narrowed = |scan: Scan| scan.filter(filter.parse().unwrap()).select(["id"]);
            let scan = narrowed(Scan::with_options(&root, options.clone()));
            let found = [rows(&scan), rows(&narrowed(dataset.scan())), rows_by_splits(&scan, &Options::new())];
            assert_eq!(found, [*ids; 3], "{filter}");
            assert_eq!(scan.count().unwrap() as usize, ids.split_terminator(',').count(), "{filter}");
        }
        Index::new(&root[0]).update().unwrap();
    }
}

fn renamed() -> Files {
    Files::of([
        "k=1/a.orc id: int64 = [1, 2]; UID: int16 = [7, 8]; s: struct<zip: string> = [{'zip': 'a'}, {'zip': 'b'}]",
        "k=2/b.parquet id: int64 = [3]; user: int32 = [9]; l: list<struct<n: int8>> = [[{'n': 1}]]",
        "k=3/c.parquet id: int64 = [4]; user_id: int64 = [3000000000]; home: struct<code: string> = [{'code': 'b'}]; \
         l: list<struct<qty: int64>> = [[{'qty': 2}]]",
    ])
}

fn rename_all(options: Options) -> Options {
    let pairs = [("user", "user_id"), ("uid", "user"), ("s.zip", "s.code"), ("s", "home"), ("l.item.n", "l.item.qty")];
    pairs.into_iter().fold(options, |options, (old, new)| options.rename(old, new))
}

#[test]
fn renames_chain_and_reach_every_depth() {
    let files = renamed().with(rename_all);
    let expected = "id: int64, user_id: int64, home: struct<code: string>, l: list<struct<qty: int64>>, k: int64";
    assert_eq!(columns(&files.scan()), expected);
    assert_eq!(stats(&files.filter("user_id > 100")).files_skipped(), 2);
    assert_eq!(rows(&files.scan().order_by("user_id DESC").limit(3).select(["id"])), "4, 3, 2");
    let cases = [
        ("user_id BETWEEN 8 AND 9", "2, 3"),
        ("user_id IS NULL", ""),
        ("home.code = 'b'", "2, 4"),
        ("1 = ANY(l.qty)", "3"),
        ("k = 3 AND user_id > 0", "4"),
        ("k = 1 AND l IS NULL", "1, 2"),
    ];
    assert_ids(&renamed(), rename_all, &cases);
}

#[test]
fn a_rename_holds_for_keys_given_schemas_and_columns_without_values() {
    let files = Files::of(["dt=1/a.orc uid: string = [null]", "day=2/b.parquet user: int32 = [5]"]);
    let files = files.with(|options| options.rename("dt", "day").rename("uid", "user"));
    assert_eq!(rows(&files.scan()), "NULL|1, 5|2");
    assert_eq!(rows_by_splits(&files.filter("day = 1"), &files.options), "NULL|1");
    let given = files.with(|options| options.schema(schema("uid: int64, dt: int8").into()));
    assert_eq!((columns(&given.scan()), rows(&given.scan())), ("user: int64, day: int8".into(), "NULL|1, 5|2".into()));
}

#[test]
fn a_rename_that_cannot_hold_is_refused() {
    let with = |pairs: &[(&str, &str)]| {
        let files =
            renamed().with(|options| pairs.iter().fold(options, |options, (old, new)| options.rename(*old, *new)));
        files.filter("k = 3").select(["id"])
    };
    assert_fails(&with(&[("usr_id", "x")]), UnknownColumn, &["usr_id", "Did you mean user_id?"]);
    assert_fails(&with(&[("user_id", "id")]), TypeConflict, &["c.parquet", "both", "user_id"]);
    assert_fails(&with(&[("uid", "user"), ("user", "uid")]), InvalidArgument, &["circle"]);
    assert_fails(&with(&[("home.code", "code")]), InvalidArgument, &["stays in its struct"]);
    assert_fails(&with(&[("user_id", "home.user")]), InvalidArgument, &["into a struct"]);
}

/// A name such as `a_2` stands for the name `a` with the id 2.
fn with_ids(text: &str) -> RecordBatch {
    fn numbered(field: &Field) -> Field {
        let (name, id) = field.name().split_once('_').unwrap();
        let data_type = match field.data_type() {
            DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| numbered(field)).collect()),
            other => other.clone(),
        };
        Field::new(name, data_type, true).with_metadata(HashMap::from([("PARQUET:field_id".to_owned(), id.to_owned())]))
    }
    let plain = batch(text);
    let fields: Vec<_> = plain.schema().fields().iter().map(|field| numbered(field)).collect();
    let retyped = fields.iter().zip(plain.columns()).map(|(field, column)| {
        make_array(column.to_data().into_builder().data_type(field.data_type().clone()).build().unwrap())
    });
    RecordBatch::try_new(Schema::new(fields.clone()).into(), retyped.collect()).unwrap()
}

#[test]
fn ids_outlast_names_whichever_files_are_chosen() {
    let old = "id_1: int64 = [1]; a_2: int8 = [10]; b_3: int8 = [20]; c_4: string = ['gone']; s_5: struct<x_6: int8> = [{'x_6': 1}]";
    let new = "id_1: int64 = [2]; a_3: int64 = [21]; b_2: int64 = [11]; c_7: int64 = [5]; t_5: struct<y_6: int8> = [{'y_6': 2}]";
    let files = Files::default().and_batch("k=1/a.parquet", &with_ids(old)).and_batch("k=2/b.parquet", &with_ids(new));
    let by_id = |options: Options| options.match_by(MatchBy::Id);
    let expected = "id: int64, b: int64, a: int64, c:1: string, t: struct<y: int8>, c: int64, k: int64";
    assert_eq!(columns(&files.with(by_id).scan()), expected);
    let cases = [("b = 10", "1"), ("a = 10", ""), ("k = 1 AND a = 20", "1"), ("c IS NULL", "1"), ("t.y > 0", "1, 2")];
    assert_ids(&files, by_id, &cases);
    assert_fails(&renamed().with(by_id).scan(), InvalidArgument, &["a.orc", "field ids"]);
}

#[test]
fn orc_has_its_ids_in_attributes() {
    let orc = |name: &str| {
        let mut file = crate::support::orc::Orc::of(&batch(&format!("{name}: int64 = [1]")));
        let id = orc_rust::proto::StringPair { key: Some("iceberg.id".into()), value: Some("3".into()) };
        file.footer.types[1].attributes.push(id);
        file.to_bytes()
    };
    let files = Files::one("a.orc", orc("first")).and("b.orc", orc("second"));
    let scan =
        files.and_batch("c.parquet", &with_ids("last_3: int8 = [2]")).with(|own| own.match_by(MatchBy::Id)).scan();
    assert_eq!((columns(&scan), rows(&scan)), ("last: int64".into(), "1, 1, 2".into()));
}

#[test]
fn positions_take_the_last_real_names() {
    let files = Files::of([
        "k=1/a.orc _col0: int32 = [1]; _col1: string = ['x']",
        "k=2/b.parquet key: int64 = [2]; label: string = ['y']; age: int8 = [40]",
        "k=3/c.orc id: int64 = [3]; name: string = ['z']",
        "k=4/d.orc _col0: int64 = [4]",
    ]);
    let by_position = |options: Options| options.match_by(MatchBy::Position);
    let cases = [("name < 'z'", "1, 2"), ("age IS NULL", "1, 3, 4"), ("k = 1 AND name = 'x'", "1")];
    assert_ids(&files, by_position, &cases);
    assert_eq!(files.with(by_position).dataset().warnings(), []);
    let given = |options| by_position(options).schema(schema("id: int64, k: int8, word: string").into());
    assert_ids(&files, given, &[("word = 'y' OR k = 4", "2, 4")]);
}

#[test]
fn a_schema_from_a_file_keeps_that_files_positions() {
    let files = Files::of(["k=1/a.orc id: int64 = [1]; k: int64 = [1]; n: int64 = [7]"]);
    let scan = files.with(|options| options.match_by(MatchBy::Position).schema_from("k=1/a.orc")).scan();
    assert_eq!(rows(&scan.select(["n"])), "7");
}

fn with_gaps() -> Files {
    Files::of([
        "k=1/a.orc id: int64 = [1]",
        "k=2/b.parquet id: int64 = [2, 3]; code: string = ['EUR', null]; rate: decimal(4,2) = [1.5, 2]",
        "k=3/c.parquet id: int64 = [4]; code: null = [null]",
        "z.parquet id: int64 = [5]",
    ])
}

#[test]
fn a_default_stands_in_only_for_a_missing_column() {
    let mend = |own: Options| own.default_value("code", "USD").default_value("RATE", 1).default_value("k", 0);
    let files = with_gaps().with(mend);
    assert_eq!(rows(&files.scan()), "1|USD|1.00|1, 2|EUR|1.50|2, 3|NULL|2.00|2, 4|NULL|1.00|3, 5|USD|1.00|0");
    assert_eq!(rows(&files.filter("k = 1").select(["code", "rate * 2 AS twice"])), "USD|2.00");
    assert_eq!(stats(&files.filter("code = 'EUR'")).skipped(Rule::Schema).files(), 3);
    assert_eq!(rows(&files.scan().order_by("code DESC, rate").limit(3).select(["id"])), "1, 5, 2");
    let summary = files.scan().select(["code"]).summary().unwrap();
    assert_eq!((summary.columns()[0].nulls(), text_of(&[summary.extremes()])), (2, "EUR, USD".into()));
    let cases = [
        ("code IS NULL", "3, 4"),
        ("lower(code) = 'usd'", "1, 5"),
        ("k < 2 AND code != 'EUR'", "1, 5"),
        ("rate < id", "2, 3, 4, 5"),
        ("k = 0", "5"),
    ];
    assert_ids(&with_gaps(), mend, &cases);
}

#[test]
fn a_default_that_does_not_fit_is_refused() {
    let with = |name: &str, value: &str| with_gaps().with(|own| own.default_value(name, value)).scan().select(["id"]);
    assert_fails(&with("rate", "1.005"), InvalidArgument, &["rate", "1.005", "decimal(4,2)"]);
    assert_fails(&with("id", "many"), InvalidArgument, &["id", "many"]);
    assert_fails(&with("kode", "x"), UnknownColumn, &["kode", "Did you mean code?"]);
    let nested = |name: &str| renamed().with(|options| options.default_value(name, "x")).scan();
    assert_fails(&nested("s"), InvalidArgument, &["takes none"]);
    assert_fails(&nested("s.zip"), InvalidArgument, &["coalesce"]);
}

#[test]
fn a_try_cast_makes_nulls_that_filters_see() {
    let files = Files::of([
        "a.parquet id: int64 = [1, 2, 3, 4]; n: string = ['10', 'n/a', null, 'n/a']",
        "b.orc id: int64 = [5, 6]; n: int64 = [3000000000, 9]",
        "c.parquet id: int64 = [7, 8]; n: float64 = ['NaN', 9.5]",
    ]);
    let mend = |options: Options| options.try_cast("n", data_type("int32"));
    let cases = [
        ("n IS NULL", "2, 3, 4, 5, 7"),
        ("n IS NOT NULL", "1, 6, 8"),
        ("n > 9", "1, 8"),
        ("n IS DISTINCT FROM 10", "2, 3, 4, 5, 6, 7"),
        ("coalesce(n, 0) + 1 = 1", "2, 3, 4, 5, 7"),
        ("n > id", "1, 6, 8"),
    ];
    assert_ids(&files, mend, &cases);
    let scan = files.with(mend).scan().select(["n"]);
    assert_eq!(rows(&scan.clone().order_by("n DESC").limit(4)), "10, 10, 9, NULL");
    let summary = scan.summary().unwrap();
    assert_eq!((summary.columns()[0].nulls(), text_of(&[summary.extremes()])), (5, "9, 10".into()));
    let mut batches = scan.run().unwrap();
    batches.by_ref().for_each(drop);
    assert_eq!(batches.warnings()[0].kind(), WarningKind::CastToNull);
    assert_says(&batches.warnings()[0].to_string(), &["a.parquet", "n/a", "4 such values"]);
    assert_eq!(stats(&files.with(mend).filter("n < 0")).files_skipped(), 2);
}

#[test]
fn a_float_that_overflows_leaves_the_sign_of_a_zero_beside_it() {
    let files = Files::of(["a.parquet x: float64 = [-0.0, 1e300]"]);
    let files = files.with(|options| options.try_cast("x", DataType::Float32));
    assert_eq!(rows(&files.scan()), "-0.0, NULL");
}

#[test]
fn expressions_see_the_nulls_of_a_try_cast() {
    let files = Files::of(["k=1/a.parquet n: string = ['10', 'n/a']", "k=x/b.orc n: string = ['n/a']"]);
    let files = files.with(|options| options.try_cast("n", DataType::Int32).try_cast("k", DataType::Int32));
    let selected = ["n IS NULL AS a", "CASE WHEN n IS NULL THEN 0 ELSE n END AS b", "k IS NOT NULL AS c"];
    assert_eq!(rows(&files.scan().select(selected)), "false|10|true, true|0|true, true|0|false");
}

#[test]
fn one_bad_folder_leaves_the_other_hours_of_a_try_cast() {
    let files = Files::of(["hour=2026010914/a.orc id: int64 = [1]", "hour=unknown/a.orc id: int64 = [2]"]);
    let cases = [("hour = '2026-01-09 14:00'", "1"), ("hour IS NULL", "2")];
    assert_ids(&files, |options| options.try_cast("hour", data_type("timestamp[s]")), &cases);
}

#[test]
fn a_rename_cannot_merge_two_keys_of_a_path() {
    let files = Files::of(["dt=2026-01-09/day=9/a.orc id: int64 = [1]"]).with(|options| options.rename("dt", "day"));
    assert_fails(&files.scan(), TypeConflict, &["both dt and day"]);
}

#[test]
fn a_filter_does_not_move_the_positions_of_a_given_schema() {
    let columns = "_col0: int64 = [1]; _col1: int64 = [2]";
    let folder = folder_of([format!("year=2025/region=7/a.orc {columns}"), format!("year=2026/a.orc {columns}")]);
    let given = schema("a: int64, region: int64, b: int64, year: int64");
    let scan = Scan::with_options([folder.path()], Options::new().schema(given.into()).match_by(MatchBy::Position));
    assert_eq!(rows(&scan.filter("year = 2026".parse().unwrap()).select(["a", "b"])), "1|2");
}

#[test]
fn a_try_cast_holds_for_keys_and_parts() {
    let files = Files::of([
        "day=20260109/a.orc id: int64 = [1]; l: list<string> = [['1', 'x']]",
        "day=soon/b.parquet id: int64 = [2]; l: list<int64> = [[300, 3]]",
    ]);
    let mend = |own: Options| own.try_cast("day", data_type("date")).try_cast("l.item", data_type("int8"));
    assert_eq!(rows(&files.with(mend).scan()), "1|[1, NULL]|2026-01-09, 2|[NULL, 3]|NULL");
    assert_says(&files.with(mend).dataset().warnings()[0].to_string(), &["b.parquet", "soon"]);
    assert_ids(&files, mend, &[("day IS NULL", "2"), ("day = '2026-01-09'", "1"), ("l[1] IS NULL", "2")]);
}

/// Never rewrite these fixtures: every later release must run them.
#[test]
fn stored_splits_of_mended_tables_still_run() {
    let options = Options::new().in_memory("k=01/a.orc", &include_bytes!("../fixtures/split_v1.orc")[..]);
    let run = |line: &str| rows(&Split::from_bytes(line.as_bytes()).unwrap().scan(options.clone()));
    let returned: Vec<_> = include_str!("../fixtures/splits_v4.jsonl").lines().map(run).collect();
    // The ids 1 to 4: renamed and beside a pattern's key, then by position, under a try-cast and beside a default.
    assert_eq!(returned, ["3|a, 4|a", "1|none, 2|none"]);
}
