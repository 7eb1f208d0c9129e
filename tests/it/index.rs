//! An index saves reads, and never changes an answer.

mod damage;
#[cfg(feature = "cloud")]
pub mod stores;
mod updates;

use std::fs;
use std::path::{Path, PathBuf};

use parquet::file::properties::{EnabledStatistics, WriterProperties};
use tempfile::TempDir;
use unionscan::{
    Dataset, ErrorKind, Index, IndexReport, Literal, Options, Rule, Scan, Split, TableSummary, WarningKind, col,
};

use crate::support::orc::Orc;
use crate::support::spec::batch;
use crate::support::{assert_error, assert_fails, batches, parquet, parquet_with, rows, stats, text_of};

/// A table on disk.
struct Lake(TempDir);

impl Lake {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// File `n` is in the partition `n % 3`, and has the ids `10 n` and `10 n + 2`.
    fn numbered(files: usize) -> Self {
        let lake = Self::new();
        (0..files).for_each(|number| lake.add_numbered(number));
        lake
    }

    fn add_numbered(&self, number: usize) {
        let (extension, own) = [("parquet", "int32"), ("orc", "int64")][number % 2];
        let columns = format!("id: {own} = [{}, {}]", number * 10, number * 10 + 2);
        self.write(&format!("part={}/{number:03}.{extension}", number % 3), &columns);
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn home(&self) -> PathBuf {
        self.root().join("_unionscan")
    }

    fn write(&self, name: &str, columns: &str) {
        let batch = batch(columns);
        self.put(name, if name.ends_with(".orc") { Orc::of(&batch).to_bytes() } else { parquet(&batch) });
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root().join(name).parent().unwrap()).unwrap();
        fs::write(self.root().join(name), bytes).unwrap();
    }

    fn index(&self, columns: &[&str]) -> IndexReport {
        columns.iter().copied().fold(Index::new(self.root()), Index::column).update().unwrap()
    }

    fn scan(&self, filter: &str, options: Options) -> Scan {
        Scan::with_options([self.root()], options).filter(filter.parse().unwrap())
    }

    /// The ids that pass, and the footers that were read for them.
    #[track_caller]
    fn ask(&self, filter: &str) -> (String, u64) {
        self.ask_with(filter, Options::new())
    }

    #[track_caller]
    fn ask_with(&self, filter: &str, options: Options) -> (String, u64) {
        let [with, without] =
            [true, false].map(|uses| self.scan(filter, options.clone().use_index(uses)).select(["id"]));
        assert_eq!(rows(&with), rows(&without), "the index changed {filter}");
        (rows(&with), stats(&with).footers_read())
    }
}

fn trusting() -> Options {
    Options::new().trust_index(true)
}

fn found(ids: &str, footers: u64) -> (String, u64) {
    (ids.into(), footers)
}

#[test]
fn only_the_files_that_may_match_are_opened() {
    let lake = Lake::numbered(12);
    assert_eq!(lake.ask("id = 52"), found("52", 12));
    let report = lake.index(&[]);
    assert_eq!((report.files(), report.files_covered(), report.rows_covered()), (12, 12, 24));
    assert_eq!(lake.ask("id = 52"), found("52", 1));
    assert_eq!(lake.ask("id = 51"), found("", 1));
    assert_eq!(lake.ask("id = 55 OR id IS NULL"), found("", 0));
    assert_eq!(lake.ask("part = 1 AND id < 20 OR id * 2 = 220"), found("10, 12, 110", 2));
    let skipped = stats(&lake.scan("id = 52", Options::new())).skipped(Rule::Index);
    assert_eq!((skipped.files(), skipped.row_groups(), skipped.rows()), (11, 11, 22));
    assert_eq!(stats(&lake.scan("id = 52", Options::new()).pushdown(false)).rows_scanned(), 24);
}

#[test]
fn counts_schemas_plans_and_explanations_come_from_it() {
    let lake = Lake::numbered(12);
    let drift = |options| format!("{:?}", Dataset::open_with([lake.root()], options).unwrap().drift());
    lake.index(&["id"]);
    assert_eq!(drift(Options::new()), drift(Options::new().use_index(false)));
    for (filter, limit, count, footers) in
        [("TRUE", 99, 24, 0), ("TRUE", 5, 5, 0), ("id >= 30", 99, 18, 0), ("id > 30", 99, 17, 1)]
    {
        let counted = lake.scan(filter, Options::new()).limit(limit).count_with_stats().unwrap();
        assert_eq!((counted.rows(), counted.stats().footers_read()), (count, footers), "{filter}");
    }
    let scan = lake.scan("id IN (2, 51, 110)", Options::new()).select(["id"]);
    let explanation = scan.explain().unwrap();
    assert_eq!((explanation.stats().skipped(Rule::Index).files(), explanation.stats().footers_read()), (10, 2));
    assert_eq!(explanation.files().iter().filter(|file| file.format().is_none()).count(), 10);
    let sent = |split: &Split| rows(&Split::from_bytes(&split.to_bytes()).unwrap().scan(Options::new()));
    assert_eq!(scan.plan().unwrap().splits(5).iter().map(sent).collect::<Vec<_>>(), ["2", "110"]);
}

#[test]
fn top_rows_positions_and_summaries_open_only_their_files() {
    let lake = Lake::numbered(12);
    let summary = || lake.scan("id > 15", Options::new()).summary().unwrap();
    let facts = |own: TableSummary| (own.rows(), own.extremes(), own.columns()[0].bytes(), own.stats().footers_read());
    let (rows_before, extremes, bytes, _) = facts(summary());
    lake.index(&[]);
    assert_eq!(facts(summary()), (rows_before, extremes, bytes, 0));
    let all = || lake.scan("TRUE", Options::new()).select(["id"]);
    for (scan, ids) in
        [(all().order_by("id DESC").limit(2), "112, 110"), (all().offset(22), "110, 112"), (all().take([1, 0]), "2, 0")]
    {
        assert_eq!((rows(&scan), stats(&scan).files_skipped()), (ids.into(), 11));
        assert!(stats(&scan).footers_read() <= 2);
    }
}

#[test]
fn a_scattered_value_is_found_under_drift_and_without_statistics() {
    let lake = Lake::new();
    lake.write("a.parquet", "id: int64 = [1, 2]; key: int16 = [-9, 900]; name: string = ['a', 'zed']");
    lake.write("b.orc", "id: int64 = [3, 4]; KEY: int64 = [7, 5000000000]; name: string = ['b', 'y']");
    lake.write("c.parquet", "id: int64 = [5, 6]; key: float32 = [-0.0, 2000.5]");
    let bare = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None);
    let file = batch("id: int64 = [7, 8, 9]; key: uint8 = [7, 200, null]");
    lake.put("d.parquet", parquet_with(&file, bare.set_max_row_group_row_count(Some(1))));
    lake.index(&["Key", "name"]);
    for (filter, ids, footers) in [
        ("key = 7", "3, 7", 2),
        ("key = 8", "", 0),
        ("key = 0", "5", 1),
        ("key IN (900, 2000.5, 5000000000)", "2, 4, 6", 3),
        ("key + 1 = 201", "8", 1),
        ("key IS NULL", "9", 1),
        ("key < -5", "1", 1),
        ("key = 100 OR name = 'y'", "4", 1),
        ("name = 'm'", "", 0),
        ("name != 'b'", "1, 2, 4", 2),
    ] {
        assert_eq!(lake.ask(filter), found(ids, footers), "{filter}");
    }
    assert_eq!(stats(&lake.scan("key = 200", Options::new())).rows_scanned(), 1);
    let long_list = col("key").is_in([Literal::list((0..5000).map(|step| Literal::from(200 + 3 * step)))]);
    let scan = Scan::new([lake.root()]).filter(long_list).select(["id"]);
    assert_eq!((rows(&scan), stats(&scan).footers_read()), found("8", 1));
}

#[test]
fn every_value_of_a_large_column_is_found_for_under_three_bytes() {
    let (lake, key) = (Lake::new(), |id: u64| id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 1);
    for (file, ids) in [0..30_000, 30_000..60_000, 60_000..61_000].into_iter().enumerate() {
        let list = |of: &dyn Fn(u64) -> u64| ids.clone().map(|id| of(id).to_string()).collect::<Vec<_>>().join(", ");
        lake.write(
            &format!("{file}.parquet"),
            &format!("id: int64 = [{}]; key: int64 = [{}]", list(&|id| id), list(&key)),
        );
    }
    assert!(lake.index(&["key"]).bytes() < 3 * 61_000);
    let dataset = Dataset::open([lake.root()]).unwrap();
    let scanned = |key: u64| dataset.scan().filter(col("key").eq(key)).plan().unwrap().max_rows();
    for id in (0..61_000).step_by(97) {
        assert_eq!(scanned(key(id)), if id < 60_000 { 30_000 } else { 1000 }, "{id}");
        assert_eq!(scanned(key(id) + 1), 0, "{id}");
    }
}

#[test]
fn the_leaves_of_structs_and_lists_can_be_chosen() {
    use std::sync::Arc;

    use unionscan::arrow::array::{ArrayRef, Int32Array, ListArray, RecordBatch, StructArray};
    use unionscan::arrow::datatypes::Int32Type;

    let lake = Lake::new();
    for (name, id, own) in [("a.parquet", 1, 50), ("b.orc", 2, 60)] {
        let numbers = |values: [i32; 2]| Arc::new(Int32Array::from(values.to_vec())) as ArrayRef;
        let tags = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([0, own, 99].map(Some)), None]);
        let user = StructArray::try_from(vec![("code", numbers([own, 100 - own]))]).unwrap();
        let columns = [("id", numbers([id, -id])), ("tags", Arc::new(tags) as _), ("user", Arc::new(user) as _)];
        let batch = RecordBatch::try_from_iter(columns).unwrap();
        lake.put(name, if id == 2 { Orc::of(&batch).to_bytes() } else { parquet(&batch) });
    }
    lake.index(&["tags", "user.code"]);
    assert_eq!(lake.ask("list_contains(tags, 60)"), found("2", 1));
    assert_eq!(lake.ask("NOT list_contains(tags, 60)"), found("1", 2));
    assert_eq!(lake.ask("tags IS NULL").0, "-1, -2");
    assert_eq!(lake.ask("user.code = 50"), found("1, -1", 1));
}

#[test]
fn long_text_keeps_its_place_between_bounds_that_are_cut() {
    let (lake, start) = (Lake::new(), "x".repeat(300));
    lake.write("a.parquet", &format!("id: int64 = [1, 2]; text: string = ['{start}a', '{start}c']"));
    lake.write("b.parquet", "id: int64 = [3]; text: string = ['y']");
    lake.index(&["text"]);
    assert_eq!(lake.ask(&format!("text > '{start}b' AND text < 'y'")), found("2", 1));
    assert_eq!(lake.ask(&format!("text = '{start}b'")), found("", 0));
    assert_eq!(lake.scan(&format!("text <= '{start}b'"), Options::new()).count().unwrap(), 1);
}

#[test]
fn any_option_works_later() {
    let lake = Lake::new();
    lake.write("a.parquet", "id: int64 = [1]; x: int32 = [10]; Y: int32 = [1]; z: string = [null]; w: int32 = [1]");
    lake.write("b.orc", "id: int64 = [2]; x: int64 = [9]; y: int32 = [2]; z: int32 = [5]; w: string = ['one']");
    lake.index(&["x"]);
    let as_text = |name| Options::new().cast(name, unionscan::arrow::datatypes::DataType::Utf8);
    assert_eq!(lake.ask_with("x < '9'", as_text("x")).0, "1");
    assert_eq!(lake.ask_with("y IS NULL", Options::new().case_sensitive(true)), found("1", 1));
    let named = format!("2|{}", lake.root().join("b.orc").display());
    assert_eq!(lake.ask_with("filename LIKE '%.orc'", Options::new().with_filename("filename")), found(&named, 1));
    assert_eq!(lake.ask_with("n > 0", Options::new().with_row_number("n")), found("", 0));
    assert_eq!(
        lake.ask_with("x = 9", Options::new().schema(batch("id: int64 = [0]; x: int64 = [0]").schema())),
        found("2", 1)
    );
    // A column without values gives way, and one with values conflicts, as without an index.
    assert_eq!(lake.ask("z = 5").0, "2");
    assert_fails(&lake.scan("w = 1", Options::new()), ErrorKind::TypeConflict, &["--cast w=string"]);
    assert_eq!(lake.ask_with("w = 'one' AND id = 2", as_text("w")), found("2", 1));
}

#[test]
fn it_serves_the_paths_below_it() {
    let lake = Lake::numbered(9);
    lake.write("part=1/plain/deep.parquet", "id: int64 = [1000]");
    lake.index(&[]);
    for (paths, ids) in [
        (&["part=1"][..], "10, 40, 70, 1000"),
        (&["part=1/plain/"], "1000"),
        (&["part=*/*.orc"], "30, 10, 70, 50"),
        (&["part=2/005.orc", "part=0/../part=2", "part=1/plain"], "50, 20, 80, 1000"),
    ] {
        for options in [Options::new(), trusting()] {
            let scan = Scan::with_options(paths.iter().map(|path| lake.root().join(path)), options);
            assert_eq!(rows(&scan.clone().filter("id % 10 = 0".parse().unwrap()).select(["id"])), ids, "{paths:?}");
            assert_eq!(scan.count_with_stats().unwrap().stats().footers_read(), 0, "{paths:?}");
        }
    }
}

#[test]
fn a_trusted_index_is_the_table() {
    let (lake, elsewhere) = (Lake::numbered(6), tempfile::tempdir().unwrap());
    let kept = Options::new().index(elsewhere.path().join("kept"));
    let trusted = kept.clone().trust_index(true);
    assert_fails(&lake.scan("TRUE", trusted.clone()), ErrorKind::NotFound, &["no index", "unionscan index"]);
    Index::with_options(lake.root(), kept.clone()).update().unwrap();
    assert!(!lake.home().exists());
    lake.write("part=0/later.parquet", "id: int64 = [5]");
    assert_eq!(lake.ask_with("id < 9", kept), found("0, 2, 5", 2));
    assert_eq!(rows(&lake.scan("id < 9", trusted.clone())), "0|0, 2|0");
    lake.write("part=1/001.orc", "id: int64 = [10, 11]");
    fs::remove_file(lake.root().join("part=2/002.parquet")).unwrap();
    assert_eq!(lake.scan("id != 31", trusted.clone()).count().unwrap(), 12);
    for (filter, name) in [("id = 10", "001.orc"), ("id = 20", "002.parquet")] {
        assert_fails(&lake.scan(filter, trusted.clone()), ErrorKind::Changed, &[name, "since it was indexed"]);
    }
    // Nothing would tell that these are other files.
    assert_fails(&Lake::numbered(1).scan("TRUE", trusted.clone()), ErrorKind::NotFound, &["no index"]);
    assert_fails(&lake.scan("TRUE", trusted.raw_files(true)), ErrorKind::InvalidArgument, &["--raw-files"]);
}

#[test]
fn files_that_are_no_tables_fare_as_without_it() {
    let lake = Lake::numbered(2);
    lake.put("empty.parquet", "");
    lake.put("notes.txt", "some words");
    lake.put("torn.parquet", "PAR1 and no more");
    let report = lake.index(&["id"]);
    assert_eq!((report.files(), report.files_covered()), (5, 4));
    assert!(report.warnings().iter().any(|warning| warning.kind() == WarningKind::NotIndexed));
    assert_eq!(lake.index(&[]).bytes_written(), 0);
    for options in [Options::new(), trusting()] {
        assert_fails(&lake.scan("id = 0", options.clone()), ErrorKind::Corrupt, &["torn.parquet"]);
        let warnings =
            |options: Options| lake.scan("TRUE", options.skip_corrupt(true)).count_with_stats().unwrap().warnings();
        assert_eq!(warnings(options), warnings(Options::new().use_index(false)));
    }
}

#[test]
fn a_wrong_call_is_refused_and_writes_nothing() {
    let lake = Lake::numbered(2);
    let inside = Options::new().index(lake.root().join("index"));
    for (index, kind, words) in [
        (Index::new(lake.root()).column("di"), ErrorKind::UnknownColumn, "Did you mean id?"),
        (Index::new(lake.root()).column("part"), ErrorKind::InvalidArgument, "is a partition"),
        (Index::new(lake.root().join("*/*")), ErrorKind::InvalidArgument, "whole directory"),
        (Index::new(lake.root().join("part=1/001.orc")), ErrorKind::InvalidArgument, "whole directory"),
        (Index::new(lake.root().join("typo")), ErrorKind::NotFound, "typo"),
        (Index::with_options(lake.root(), inside), ErrorKind::InvalidArgument, "part of the table"),
    ] {
        assert_error(&index.update().unwrap_err(), kind, &[words]);
    }
    assert_error(&Index::new(lake.root()).status().unwrap_err(), ErrorKind::NotFound, &["no index"]);
    assert_eq!(lake.scan("TRUE", Options::new()).count().unwrap(), 4);
    assert_eq!(fs::read_dir(lake.root()).unwrap().count(), 2);
}

#[test]
fn a_dataset_reads_again_only_what_changed() {
    for is_indexed in [false, true] {
        let lake = Lake::numbered(6);
        if is_indexed {
            lake.index(&[]);
        }
        let mut dataset = Dataset::open([lake.root()]).unwrap();
        let before = dataset.clone();
        assert_eq!(dataset.refresh().unwrap().footers_read(), 0);
        lake.write("part=0/000.parquet", "id: int32 = [7]; note: string = ['rewritten']");
        lake.write("part=9/new.orc", "id: int64 = [1, 3, 5]");
        fs::remove_file(lake.root().join("part=1/004.parquet")).unwrap();
        assert_fails(&before.scan().filter("id = 7".parse().unwrap()), ErrorKind::Changed, &["000.parquet"]);
        assert_eq!(dataset.refresh().unwrap().footers_read(), 2);
        let files = dataset.files();
        let files: Vec<_> = files.iter().map(|file| (file.path().rsplit('/').next().unwrap(), file.rows())).collect();
        let names = ["000.parquet", "003.orc", "001.orc", "002.parquet", "005.orc", "new.orc"];
        assert_eq!(files, names.into_iter().zip([1, 2, 2, 2, 2, 3]).collect::<Vec<_>>());
        let scan = dataset.scan().filter("id IN (7, 5, 40, 50)".parse().unwrap());
        assert_eq!(text_of(&batches(&scan).unwrap()), "7|rewritten|0, 50|NULL|2, 5|NULL|9");
        assert_eq!((stats(&scan).footers_read(), before.files().len()), (0, 6));
    }
}
