//! The rules of `docs/semantics.md` that its own examples do not show.

mod manual;
mod partitions;
mod valueless;

use std::sync::Arc;

use parquet::file::properties::WriterProperties;
use unionscan::ErrorKind::{Conversion, Corrupt, InvalidArgument, InvalidFilter, TypeConflict, UnknownColumn};
use unionscan::arrow::datatypes::DataType;
use unionscan::{Rule, WarningKind};

use crate::support::thrift::Parquet;
use crate::support::{Files, assert_fails, assert_says, columns, parquet, parquet_with, rows, spec, stats, text_of};

#[track_caller]
fn assert_table(scan: &unionscan::Scan, expected_columns: &str, expected_rows: &str) {
    assert_eq!((columns(scan).as_str(), rows(scan).as_str()), (expected_columns, expected_rows));
}

#[test]
fn columns_match_by_name_in_the_order_first_seen() {
    let files = Files::of([
        "k=1/a.parquet Id: int8 = [1]; É: int8 = [2]",
        "k=2/b.orc new: int8 = [5]; é: int8 = [4]; id: int8 = [3]",
    ]);
    assert_table(&files.scan(), "Id: int8, É: int8, new: int8, k: int64", "1|2|NULL|1, 3|4|5|2");
    assert_table(&files.filter("ID = 3").select(["NEW", "id", "new"]), "new: int8, Id: int8", "5|3");
    assert!(files.dataset().schema().unwrap().fields().iter().all(|field| field.is_nullable()));
    let exact = files.with(|options| options.case_sensitive(true));
    assert_table(&exact.scan().select(["Id", "id"]), "Id: int8, id: int8", "1|NULL, NULL|3");
    assert_fails(&exact.filter("ID = 3"), UnknownColumn, &["ID"]);
}

#[test]
fn names_that_one_file_has_twice_stay_apart() {
    let files = Files::of(["a.parquet A: int8 = [1]", "b.orc a: int8 = [2]; A: int8 = [3]", "c.parquet a: int8 = [4]"]);
    assert_table(&files.scan(), "A: int8, a: int8", "1|NULL, 3|2, NULL|4");
    assert_eq!(rows(&files.filter("a > 0").select(["a"])), "2, 4");

    let twins = spec::batch("a: int8 = [1]; a: int8 = [2]; b: int8 = [3]");
    let mut file = crate::support::orc::Orc::of(&twins);
    assert_table(&Files::one("twins", file.to_bytes()).filter("\"a:1\" = 2"), "a: int8, a:1: int8, b: int8", "1|2|3");
    file.footer.types[0].field_names[2] = "a:1".into();
    assert_table(&Files::one("twins", file.to_bytes()).scan(), "a: int8, a:2: int8, a:1: int8", "1|2|3");
}

#[test]
fn a_dotted_name_is_a_column_before_it_is_a_field() {
    let files = Files::of([
        "a.parquet a: struct<b: int8, c: int8> = [{'b': 1, 'c': 2}, null]; a.b: int8 = [3, 4]; odd name: int8 = [5, 6]",
    ]);
    assert_table(&files.scan().select(["a.b", "a.c"]), "a.b: int8, a.c: int8", "3|2, 4|NULL");
    assert_eq!(
        rows(&files.filter("a.b = 4 AND a.c IS NULL AND a IS NULL AND `odd name` = 6").select(["odd name"])),
        "6"
    );
    assert_fails(&files.filter("a = 1"), InvalidFilter, &["struct"]);
}

#[test]
fn strings_are_views_unless_offsets_are_asked_for() {
    let files = Files::of(["a.parquet s: LargeUtf8 = ['a']; l: list<Binary> = [['b']]"]);
    for (views, text, bytes) in
        [(true, DataType::Utf8View, DataType::BinaryView), (false, DataType::Utf8, DataType::Binary)]
    {
        let batch = files.scan().string_views(views).run().unwrap().next().unwrap().unwrap();
        assert_eq!([batch["s"].data_type(), batch["l"].data_type()], [&text, &DataType::new_list(bytes, true)]);
    }
}

#[test]
fn a_value_that_would_change_is_an_error_only_when_returned() {
    let files = Files::of([
        "big.parquet x: int64 = [1, 9007199254740993]; t: timestamp[s] = ['2000-01-01', '9999-01-01']",
        "small.parquet x: float32 = [0.5]; t: timestamp[ns] = [1]",
    ]);
    assert_fails(
        &files.scan().select(["x"]),
        Conversion,
        &["big.parquet", "column x", "9007199254740993", "--cast x="],
    );
    assert_fails(&files.scan().select(["t"]), Conversion, &["big.parquet", "9999-01-01", "--cast 't=timestamp[us]'"]);
    assert_eq!(rows(&files.filter("x < 2").select(["x"])), "1.0, 0.5");
    assert_eq!(rows(&files.scan().limit(1)), "1.0|2000-01-01T00:00:00");
    assert_eq!(files.filter("x = 9007199254740993 AND t = '9999-01-01'").count().unwrap(), 1);
    assert_eq!(files.filter("x = 9007199254740992").count().unwrap(), 0);
    assert_eq!(rows(&files.cast("t", "timestamp[us]").filter("x > 1").select(["t"])), "9999-01-01T00:00:00");
}

#[test]
fn a_nested_value_past_the_limit_is_no_error() {
    let batch = spec::batch("l: list<int64> = [[1], [2], [3], [9007199254740993]]");
    let pairs = parquet_with(&batch, WriterProperties::builder().set_max_row_group_row_count(Some(2)));
    let files = Files::one("big.parquet", pairs).and_batch("small.parquet", &spec::batch("l: list<float32> = [[0.5]]"));
    assert_eq!(rows(&files.scan().limit(3)), "[1.0], [2.0], [3.0]");
    assert_fails(&files.scan().limit(4), Conversion, &["big.parquet", "l.item", "9007199254740993"]);
}

fn conflicting() -> Files {
    Files::of([
        "a.parquet id: int8 = [1]; code: int32 = [7]; s: struct<ok: int8, bad: decimal(2,1)> = [{'ok': 1, 'bad': 1.5}]",
        "b.orc id: int8 = [2, 3]; code: string = ['x', '7']; s: struct<bad: float64> = [{'bad': 0.25}, null]",
        "c.parquet id: int64 = [4]; code: int32 = [8]",
    ])
}

#[test]
fn a_conflict_fails_only_the_scans_that_need_its_column() {
    let files = conflicting();
    let words =
        ["code is int32 in a.parquet", "string in b.orc", "s.bad is", "--cast code=string --cast s.bad=float64"];
    assert_fails(&files.scan(), TypeConflict, &words);
    assert_fails(&files.filter("code IS NULL").select(["id"]), TypeConflict, &words[..2]);
    assert_eq!(rows(&files.filter("s IS NOT NULL").select(["id", "s.ok"])), "1|1, 2|NULL");
    assert_eq!(files.scan().count().unwrap(), 4);
    let mended = files.cast("code", "string").cast("s.bad", "float64");
    assert_eq!(rows(&mended.filter("code = '7'")), "1|7|{ok: 1, bad: 1.5}, 3|7|NULL");
}

#[test]
fn the_drift_report_counts_files_and_rows_by_type() {
    let report = conflicting().dataset().drift();
    let line = |column: &unionscan::ColumnDrift| {
        let seen = |own: &unionscan::SeenType| {
            format!("{} {} {} {}..{}", own.name(), own.files(), own.rows(), own.first_file(), own.last_file())
        };
        let verdict = column.data_type().map(unionscan::type_name).or(column.fix().map(String::from)).unwrap();
        let types: Vec<_> = column.types().iter().map(seen).collect();
        format!(
            "{} {} {verdict} {} {}: {}",
            column.depth(),
            column.name(),
            column.files(),
            column.rows(),
            types.join(", ")
        )
    };
    let expected = [
        "0 id int64 3 4: int8 2 3 a.parquet..b.orc, int64 1 1 c.parquet..c.parquet",
        "0 code --cast code=string 3 4: int32 2 2 a.parquet..c.parquet, string 1 2 b.orc..b.orc",
        "0 s --cast s.bad=float64 2 3: struct 2 3 a.parquet..b.orc",
        "1 s.ok int8 1 1: int8 1 1 a.parquet..a.parquet",
        "1 s.bad --cast s.bad=float64 2 3: decimal(2,1) 1 1 a.parquet..a.parquet, float64 1 2 b.orc..b.orc",
    ];
    assert_eq!(report.columns().iter().map(line).collect::<Vec<_>>(), expected);
    assert_eq!((report.files(), report.rows()), (3, 4));
    assert_eq!(conflicting().dataset().schema().unwrap_err().kind(), TypeConflict);
}

#[test]
fn the_filter_sees_cast_values_and_still_prunes() {
    let files =
        Files::of(["a.parquet x: decimal(4,2) = [1.49, 1.5, 2.49]", "b.orc x: float64 = [2.5, 9]"]).cast("x", "int8");
    assert_eq!(rows(&files.filter("x = 2")), "2, 2");
    assert_eq!(stats(&files.filter("x = 2")).files_skipped(), 1);
    let days = Files::of([
        "a.parquet t: timestamp[ms] = ['2026-01-09T23:59:59.9']",
        "b.parquet t: timestamp[s] = ['2026-01-10']",
    ]);
    let scan = days.cast("t", "date").filter("t = '2026-01-09'");
    assert_eq!((rows(&scan).as_str(), stats(&scan).files_skipped()), ("2026-01-09", 1));

    let numbers = Files::of(["a.parquet x: int64 = [9, 10, 300]"]);
    assert_eq!(rows(&numbers.cast("x", "string").filter("x < '2'")), "10");
    assert_fails(&numbers.cast("x", "int8").filter("x = 1"), Conversion, &["a.parquet", "300", "int8"]);
    assert_fails(&numbers.cast("xx", "int8").scan(), UnknownColumn, &["xx", "Did you mean x"]);
}

#[test]
fn parts_of_nested_columns_and_whole_ones_can_be_cast() {
    let files = Files::of(["a.parquet l: list<int8> = [[1, 2], null]", "b.orc l: list<string> = [['3']]"]);
    assert_fails(&files.scan(), TypeConflict, &["--cast l.item=string"]);
    assert_table(&files.cast("l.item", "int64").scan(), "l: list<int64>", "[1, 2], NULL, [3]");
    assert_table(&files.cast("l", "string").filter("l LIKE '%2%' OR l IS NULL"), "l: string", "[1, 2], NULL");
    let zoned = Files::of(["a.parquet l: list<timestamp[ms, tz=Asia/Tokyo]> = [['2026-01-09T12:00:00']]"]);
    assert_eq!(rows(&zoned.cast("l", "string").scan()), "[2026-01-09T12:00:00Z]");
}

#[test]
fn a_given_schema_decides_the_columns_and_never_rounds() {
    let files =
        Files::of(["k=01/a.parquet x: int64 = [1, 300]; other: int8 = [0, 0]", "k=02/b.orc X: float64 = [2, 2.5]"]);
    let given = |schema| files.with(|options| options.schema(Arc::new(spec::schema(schema))));
    let narrow = given("k: int8, new: Utf8, x: int8");
    assert_table(&narrow.filter("k = 1 AND x < 5"), "k: int8, new: string, x: int8", "1|NULL|1");
    assert_fails(&narrow.filter("k = 1"), Conversion, &["a.parquet", "300", "int8"]);
    assert_fails(&narrow.filter("k = 2"), Conversion, &["b.orc", "2.5", "--cast x="]);
    assert_fails(&narrow.filter("other = 0"), UnknownColumn, &["other"]);
    assert_fails(&given("x: date").scan(), TypeConflict, &["a.parquet", "int64", "date"]);
}

#[test]
fn with_a_given_schema_a_limit_opens_only_a_few_files() {
    let batch = spec::batch("x: int8 = [1, 2, 3, 4]");
    let bytes = bytes::Bytes::from(parquet(&batch));
    let files = (0..2000).fold(Files::default(), |files, number| files.and(&number.to_string(), bytes.clone()));
    // One thread cannot run far ahead of the consumer, however that is delayed.
    let stats = stats(&files.with(|options| options.schema(batch.schema()).threads(1)).scan().limit(10));
    assert_eq!(stats.rows_returned(), 10);
    assert!(stats.row_groups() < 20, "{stats:?}");
}

#[test]
fn each_row_can_say_where_it_came_from() {
    let files = Files::of(["a.parquet x: int8 = [5, 6, 7]", "b.orc x: int8 = [7]"]);
    let traced = files.with(|options| options.with_filename("file").with_row_number("row"));
    assert_table(
        &traced.filter("x = 7").select(["x"]),
        "x: int8, file: string, row: int64",
        "7|a.parquet|2, 7|b.orc|0",
    );
    for filter in ["file LIKE '%.parquet' AND x = 7", "row > 1"] {
        assert_eq!(
            (rows(&traced.filter(filter)).as_str(), stats(&traced.filter(filter)).files_skipped()),
            ("7|a.parquet|2", 1)
        );
    }
    assert_fails(&files.with(|options| options.with_filename("X")).scan(), InvalidArgument, &["--with-filename"]);
}

#[test]
fn a_partitions_type_comes_from_all_its_values() {
    for (values, data_type, expected) in [
        (["-1", "__HIVE_DEFAULT_PARTITION__"], "int64", "-1, NULL"),
        (["1", "02"], "string", "1, 02"),
        (["1", "9223372036854775808"], "string", "1, 9223372036854775808"),
        (["2026-01-09", "0001-12-31"], "date", "2026-01-09, 0001-12-31"),
        (["2026-01-09", "2026-02-30"], "string", "2026-01-09, 2026-02-30"),
        (["a%2Fb%20%C3%A9", "50%"], "string", "a/b é, 50%"),
    ] {
        let files = Files::of(values.map(|value| format!("k={value}/a.parquet x: int8 = [1]")));
        assert_table(&files.scan().select(["k"]), &format!("k: {data_type}"), expected);
    }
}

#[test]
fn the_path_wins_over_the_files_own_column() {
    let files = Files::of([
        "k=9/k=1/a.parquet k: string = ['own']; x: int8 = [1]",
        "b.orc K: int8 = [2]; x: int8 = [2]",
        "c.orc x: int8 = [3]",
    ]);
    assert_eq!(rows(&files.scan()), "1|1, 2|2, 3|NULL");
    assert_eq!(rows(&files.filter("k = 2 OR k IS NULL").select(["x"])), "2, 3");
    assert_eq!(rows(&files.with(|options| options.partitions(false)).cast("k", "string").scan()), "own|1, 2|2, NULL|3");
}

#[test]
fn a_partition_filter_chooses_files_before_they_are_opened() {
    let files = Files::of(["k=1/a.parquet x: int8 = [1]", "k=2/b.orc x: string = ['b']; y: int8 = [2]"]);
    let broken = files.clone().and("k=3/c.parquet", &b"PAR1 and no more"[..]);
    assert_table(&broken.filter("k = 1 AND x = 1"), "x: int8, k: int64", "1|1");
    assert_eq!(stats(&broken.filter("k = 1")).skipped(Rule::Partition).files(), 2);
    assert_table(&broken.filter("k = 7"), "x: int8, k: int64", "");
    assert_table(&broken.filter("k = 1 AND y IS NULL").select(["x", "y"]), "x: int8, y: int8", "1|NULL");
    assert_fails(&broken.filter("k = 1").select(["z"]), UnknownColumn, &["z"]);
    let dataset = files.cast("x", "string").dataset();
    assert_table(&dataset.scan().filter("k = 1".parse().unwrap()), "x: string, y: int8, k: int64", "1|NULL|1");
}

#[test]
fn a_wrong_filter_is_pointed_out_before_any_row_is_read() {
    let files = Files::of(["a.parquet delay: int8 = [1]; day: date = [1]"]);
    let message = |filter| files.filter(filter).select(["day"]).run().unwrap_err().to_string();
    assert_says(&message("day IS NULL OR dealy > 3"), &["Did you mean delay?", "^^^^^"]);
    assert_says(&message("day = 'soon'"), &["'soon'", "day", "date", "^^^^^^"]);
    assert_says(&message("day < delay"), &["date", "int8"]);
    assert_says(&message("delay"), &["boolean"]);
}

#[test]
fn an_offset_is_cut_at_its_colon() {
    let files = Files::of(["a.parquet t: timestamp[ms] = ['2026-01-09T12:00:00']"]);
    for time in ["13:03+1:3", "13:03+01:03", "13:03+0103", "01:00-11"] {
        assert_eq!(files.filter(&format!("t = '2026-01-09 {time}'")).count().unwrap(), 1, "{time}");
    }
}

#[test]
fn many_warnings_of_a_kind_are_one() {
    let files = (0..50)
        .fold(Files::of(["a.parquet x: int8 = [1]"]), |files, number| files.and(&format!("empty{number}"), vec![]));
    let count = files.scan().count_with_stats().unwrap();
    let [warning] = &count.warnings()[..] else { panic!("{count:?}") };
    assert_eq!((count.rows(), warning.kind(), warning.count()), (1, WarningKind::EmptyFile, 50));
    assert_says(&warning.to_string(), &["empty0", "50"]);
    assert_eq!(warning.to_string().lines().count(), 1);
}

#[test]
fn a_skipped_file_says_how_many_rows_it_had_given() {
    let in_pairs = WriterProperties::builder().set_max_row_group_row_count(Some(2));
    let mut hurt = Parquet::parse(&parquet_with(&spec::batch("x: int8 = [1, 2, 3, 4, 5, 6]"), in_pairs));
    let second_page = hurt.footer.at(&[4, 1, 1, 0, 3, 9]).integer() as usize;
    hurt.body[second_page..][..8].fill(0xff);
    let files =
        Files::one("hurt", hurt.to_bytes()).and("cut", hurt.body).and_batch("sound", &spec::batch("x: int8 = [7]"));
    assert_fails(&files.scan(), Corrupt, &["cut", "cut short", "--skip-corrupt"]);

    let mut batches = files.with(|options| options.skip_corrupt(true)).scan().run().unwrap();
    assert_eq!(text_of(&batches.by_ref().map(Result::unwrap).collect::<Vec<_>>()), "1, 2, 7");
    let [warning] = &batches.warnings()[..] else { panic!("{batches:?}") };
    assert_eq!(
        (warning.kind(), warning.paths().collect::<Vec<_>>()),
        (WarningKind::SkippedCorrupt, vec!["cut", "hurt"])
    );
    assert_says(&warning.to_string(), &["0 of its rows", "2 rows returned"]);
}

#[test]
fn skipping_damage_hides_no_other_error() {
    let files =
        Files::of(["a.parquet x: string = ['one']"]).cast("x", "int8").with(|options| options.skip_corrupt(true));
    assert_fails(&files.scan(), Conversion, &["a.parquet", "one"]);
}
