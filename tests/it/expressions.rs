//! Expressions in filters and selections: the rules that the examples of the manual do not show.

use std::sync::Arc;

use parquet::file::properties::WriterProperties;
use unionscan::ErrorKind::{Conversion, InvalidArgument, InvalidFilter, LimitExceeded, TypeConflict, UnknownColumn};
use unionscan::arrow::array::{ArrayRef, DictionaryArray, Int32Array, RecordBatch, StringArray};
use unionscan::arrow::datatypes::{DataType, Int8Type};
use unionscan::{
    AdaptedFilter, Filter, Limits, Literal, Options, Rule, Scan, Split, adapt_filter_for_file,
    adapt_filter_for_file_with_types, call, col,
};

use crate::support::orc::{Layout, Orc};
use crate::support::{Files, assert_error, assert_fails, columns, parquet_with, rows, schema_text, spec, stats};

/// The same rows in both formats, in row groups of two.
fn in_pairs(columns: &str) -> [Files; 2] {
    let batch = spec::batch(columns);
    let parquet = parquet_with(&batch, WriterProperties::builder().set_max_row_group_row_count(Some(2)));
    let orc = Orc::laid_out(&batch, Layout { stripe_rows: 2, ..Layout::default() });
    [Files::one("a.parquet", parquet), Files::one("a.orc", orc.to_bytes())]
}

fn ids(files: &Files, filter: &str) -> String {
    rows(&files.filter(filter).select(["id"]))
}

#[track_caller]
fn assert_fails_either_way(scan: &Scan, words: &[&str]) {
    assert_fails(scan, Conversion, words);
    assert_fails(&scan.clone().pushdown(false), Conversion, words);
}

#[test]
fn a_refused_value_fails_only_the_row_that_depends_on_it() {
    for files in in_pairs("id: int8 = [1, 2, 3, 4]; s: string = ['7', 'n/a', '3', 'oops']; k: int8 = [0, null, 0, 1]") {
        for filter in ["CAST(s AS INT) > 5 AND length(s) = 1", "length(s) = 1 AND CAST(s AS INT) > 5"] {
            assert_eq!(ids(&files, filter), "1");
        }
        assert_eq!(ids(&files, "CAST(s AS INT) > 5 OR s > 'a'"), "1, 2, 4");
        assert_eq!(ids(&files, "NOT (s::INT > 5 AND s < 'a')"), "2, 3, 4");
        assert_eq!(ids(&files, "CASE WHEN s < 'a' THEN s::INT ELSE id END * id > 8"), "3, 4");
        assert_eq!(ids(&files, "s::INT + k > 5 AND id < 4"), "1");
        assert_fails_either_way(
            &files.filter("CAST(s AS INT) > 5 AND s != 'n/a'"),
            &[&files.paths[0], "\"oops\"", "TRY_CAST"],
        );
        assert_fails_either_way(&files.filter("CAST(s AS INT) IS NULL"), &["\"n/a\""]);
        assert_eq!(rows(&files.filter("s::INT > 5").select(["id"]).limit(1)), "1");

        let selected = |filter| files.filter(filter).select(["s::INT * 2 AS twice"]);
        assert_eq!(rows(&selected("s < 'a'")), "14, 6");
        assert_eq!(rows(&selected("id != 2").limit(2)), "14, 6");
        assert_fails_either_way(&selected("id != 2"), &[&files.paths[0], "twice", "\"oops\""]);
    }
}

#[test]
fn skipping_hides_no_overflow() {
    for files in in_pairs("id: int64 = [1, 2, 3, 9223372036854775807]") {
        assert_fails_either_way(&files.filter("id + 1 = 2"), &["id + 1", "overflows", "9223372036854775807"]);
        assert_eq!(ids(&files, "id + 1 = 2 AND id < 9"), "1");
    }
    let lacking = Files::of(["a.parquet id: int8 = [1]", "b.orc id: int8 = [2]; s: string = ['5']"]);
    assert_fails_either_way(&lacking.filter("coalesce(s, 'none')::INT = 5 OR id = 9"), &["a.parquet", "none"]);
    assert_fails_either_way(&Files::of(["k=x/a.orc id: int8 = [1]"]).filter("k::INT = 5"), &["k=x/a.orc", "\"x\""]);
}

#[test]
fn a_value_that_its_unified_type_cannot_hold_is_refused() {
    let files = Files::of([
        "a.parquet id: int8 = [1, 2]; x: int64 = [9007199254740993, 4]; l: list<int64> = [[9007199254740993], [4]]",
        "b.orc id: int8 = [3]; x: float64 = [0.5]; l: list<float64> = [[0.5]]",
    ]);
    for filter in ["x % 2 = 0", "abs(x) = 9007199254740992", "l[1] > 1", "list_contains(l, 4)"] {
        assert_fails_either_way(&files.filter(filter), &["a.parquet", "9007199254740993", "--cast"]);
    }
    assert_eq!(ids(&files, "x % 2 = 0 AND l[1] = 4 AND id > 1"), "2");
}

#[test]
fn a_mistake_is_named_before_any_row_is_read() {
    let files =
        Files::of(["a.orc id: int8 = []; s: string = []; l: list<struct<sku: string>> = []; ts: timestamp[ns] = []"]);
    for (filter, kind, words) in [
        ("lowr(s) = 'a'", InvalidFilter, "Did you mean lower?"),
        ("lower(id) = 'a'", InvalidFilter, "lower(string), and was given int8"),
        ("substr(s) = 'a'", InvalidFilter, "substr(string, start[, length])"),
        ("starts_with(id, 'a')", InvalidFilter, "starts_with(string, string)"),
        ("regexp_matches(s, s)", InvalidFilter, "constant pattern"),
        ("regexp_matches(s, '(a')", InvalidFilter, "unclosed group"),
        ("regexp_extract(s, 'a', 1) = ''", InvalidFilter, "no group 1"),
        ("s + 1 > 0", InvalidFilter, "+ takes numbers"),
        ("id + 1", InvalidFilter, "not a condition"),
        ("id + 1 = 'x'", InvalidFilter, "id + 1, which is int64"),
        ("coalesce(id, s) IS NULL", InvalidFilter, "int8 and string"),
        ("ts > '2024-13-01'::DATE", InvalidFilter, "2024-13-01"),
        ("ts > now() - INTERVAL 1 FORTNIGHT", InvalidFilter, "1 fortnight"),
        ("date_trunc('eon', ts) > ts", InvalidFilter, "\"eon\""),
        ("ts AT TIME ZONE 'Mars/Olympus' > ts", InvalidFilter, "not a time zone"),
        ("l[1].sk = 'a'", UnknownColumn, "Did you mean sku?"),
        ("'a' = ANY(l.sk)", UnknownColumn, "Did you mean sku?"),
        ("l['a'] IS NULL", InvalidFilter, "a list and an integer"),
    ] {
        assert_error(&files.filter(filter).run().unwrap_err(), kind, &[words]);
    }
}

#[test]
fn text_that_grows_without_bound_is_refused() {
    let files = Files::of(["a.orc s: string = ['aaaa', 'a']"])
        .with(|options| options.limits(Limits::new().max_page_size(1 << 20)));
    let grown = (0..12).fold("s".to_owned(), |inner, _| format!("replace({inner}, 'a', 'aaaaaaaaaaaaaaaa')"));
    assert_fails(&files.filter(&format!("{grown} = 'b'")), LimitExceeded, &["a.orc", "--max-page-size"]);
}

#[test]
fn a_name_selects_its_column_before_it_is_read_as_an_expression() {
    let files =
        Files::of(["k=1/a.parquet a: int8 = [5]; b: int8 = [2]", "k=2/b.orc a-b: string = ['own']; f(x): int8 = [1]"]);
    assert_eq!(rows(&files.scan().select(["a-b", "f(x)", "a - b", "a AS c"])), "NULL|NULL|3|5, own|1|NULL|NULL");
    let chosen = files.filter("k = 1").select(["a-b", "a - b", "k * 2.5 AS \"twice k\""]);
    assert_eq!(
        (columns(&chosen).as_str(), rows(&chosen).as_str()),
        ("a-b: string, a - b: int64, twice k: decimal(21,1)", "NULL|3|2.5")
    );
    for name in ["2024", "true", "a-c", "no such"] {
        assert_fails(&files.scan().select([name]), UnknownColumn, &[&format!("no file has a column {name}")]);
    }
    assert_fails(&files.scan().select(["abs(a"]), UnknownColumn, &["closing parenthesis"]);
    assert_fails(&files.scan().select(["a", "b AS a"]), InvalidArgument, &["called a"]);
}

#[test]
fn a_column_hides_the_clock() {
    let files = Files::of([
        "day=2020-01-01/a.orc id: int8 = [1]; current_date: date = ['2019-01-01']",
        "day=9000-01-01/b.orc id: int8 = [2]",
    ]);
    assert_eq!(ids(&files, "day > current_date OR day < current_date AND id = 0"), "1");
    let plain = Files::of(["day=2020-01-01/a.orc id: int8 = [1]"]).and("day=2020-01-02/b.orc", "ORC, cut short");
    let plain = plain.and_batch("day=9000-01-01/c.orc", &spec::batch("id: int8 = [3]"));
    assert_eq!(ids(&plain, "day >= current_date - 7"), "3");
}

#[test]
fn functions_of_partitions_choose_files_unopened() {
    let files = Files::of(["y=2024/m=01/a.orc id: int8 = [1]", "y=2024/m=11/b.orc id: int8 = [2]"])
        .and("y=2023/m=12/c.orc", "ORC, cut short");
    assert_eq!(ids(&files, "make_date(y, m, 1) > '2024-06-01'"), "2");
    assert_eq!(ids(&files, "y * 100 + m = 202401 AND id + m > 0"), "1");
    assert_eq!(ids(&files, "y || m = '202401'"), "1");
}

#[test]
fn a_field_of_items_that_only_other_partitions_have_is_null() {
    let files = Files::of([
        "k=1/a.orc id: int8 = [1]; l: list<struct<a: int8>> = [[{'a': 1}]]",
        "k=2/b.orc l: list<struct<b: int8>> = [[{'b': 1}]]",
    ]);
    assert_eq!(ids(&files, "k = 1 AND l[1].b IS NULL"), "1");
}

#[test]
fn parts_that_come_round_again_skip_by_their_bounds() {
    let days = "'2023-04-01', '2023-04-30', '2023-05-01', '2023-05-31', '2023-06-01', '2024-04-30', '2024-05-31', '2024-06-01'";
    for files in in_pairs(&format!("id: int8 = [1, 2, 3, 4, 5, 6, 7, 8]; day: date = [{days}]")) {
        assert_eq!(ids(&files, "month(day) = 5"), "3, 4, 7");
        assert_eq!(stats(&files.filter("month(day) = 5")).rows_scanned(), 4);
    }
}

#[test]
fn the_leaves_of_lists_and_maps_skip_row_groups() {
    let tags = "tags: list<string> = [['a'], ['c', null], [], null, ['x', 'z'], ['z']]";
    let items = "items: list<struct<n: int32>> = [[{'n': 1}], [null], [], [{'n': 5}], [{'n': 7}, {'n': 9}], null]";
    let labels =
        "labels: map<string, int32> = [[], null, [{'key': 'k', 'value': 1}], [], [{'key': 'k', 'value': 8}], []]";
    for files in in_pairs(&format!("id: int8 = [1, 2, 3, 4, 5, 6]; {tags}; {items}; {labels}")) {
        for (filter, expected, most_scanned) in [
            ("list_contains(tags, 'x')", "5", 4),
            ("tags[1] = 'c'", "2", 4),
            ("8 < ANY(items.n)", "5", 2),
            ("items[1].n = 5", "4", 2),
            ("labels['k'] > 5", "5", 4),
            ("map_contains(labels, 'j')", "", 2),
            ("NOT list_contains(tags, 'x')", "1, 2, 3, 6", 6),
            ("(labels['k'] > 5) IS NOT TRUE", "1, 2, 3, 4, 6", 6),
        ] {
            assert_eq!(ids(&files, filter), expected, "{filter}");
            assert!(stats(&files.filter(filter)).rows_scanned() <= most_scanned, "{filter}");
        }
    }
    let [parquet, _] = in_pairs("tags: list<string> = [['a'], ['c']]");
    assert_eq!(stats(&parquet.filter("list_contains(tags, 'b')")).skipped(Rule::Dictionary).rows(), 2);
}

#[test]
fn nested_values_drift_and_only_the_named_leaves_count() {
    let files = Files::of([
        "a.parquet id: int8 = [1, 2]; l: list<struct<sku: int8, note: string>> = [[{'sku': 7, 'note': 'a'}], []]",
        "b.orc id: int8 = [3]; l: list<struct<note: int64, SKU: int64>> = [[null, {'note': 1, 'SKU': 7}]]",
        "c.parquet id: int8 = [4, 5]; l: list<struct<note: string>> = [[{'note': 'c'}], null]",
        "d.orc id: int8 = [6]",
    ]);
    assert_eq!(ids(&files, "7 = ANY(l.sku)"), "1, 3");
    assert_eq!(ids(&files, "NOT (7 = ANY(l.sku))"), "2, 5, 6");
    let selected = files.scan().select(["len(l) AS n", "l[-1].sku AS last", "l.sku", "l[1] IS NULL AS lacks"]);
    assert_eq!(
        rows(&selected),
        "1|7|[7]|false, 0|NULL|[]|true, 2|7|[NULL, 7]|true, 1|NULL|[NULL]|false, NULL|NULL|NULL|true, NULL|NULL|NULL|true"
    );
    assert_fails(&files.filter("l[1].note = 'a'"), TypeConflict, &["l.item.note"]);
    assert_fails(&files.scan().select(["l[1]"]), TypeConflict, &["l.item.note"]);
    assert_eq!(ids(&files.cast("l.item.note", "string"), "list_contains(l.note, '1')"), "3");
}

#[test]
fn a_leaf_that_is_not_named_is_not_read() {
    let long =
        (0..500).map(|row| format!("[{{'n': 1, 'text': '{}'}}]", format!("{row:x}").repeat(300))).collect::<Vec<_>>();
    for files in in_pairs(&format!("l: list<struct<text: string, n: int32>> = [{}]", long.join(", "))) {
        let read = |filter| stats(&files.filter(filter).select([""; 0]).pushdown(false)).bytes_read();
        assert!(read("l[1].n = 1") + 100_000 < read("l[1].text = 'a'"));
    }
}

#[test]
fn adapting_turns_an_expression_into_bare_columns() {
    let schema = spec::schema("id: int64, score: int64, tags: list<string>");
    let bound = |sql: &str| sql.parse::<Filter>().unwrap().bind(&schema).unwrap();
    assert!(matches!(adapt_filter_for_file(&bound("coalesce(score, 0) > 5"), &["id"]), AdaptedFilter::NoRows));
    assert!(matches!(adapt_filter_for_file(&bound("coalesce(score, 0) < 5"), &["id"]), AdaptedFilter::AllRows));
    let types = [("id".into(), DataType::Int16), ("tags".into(), spec::data_type("list<string>"))];
    let types = std::collections::HashMap::<_, _>::from(types);
    for (filter, adapted) in [
        ("id * 2 + coalesce(score, 1) = 9", "id = 4"),
        ("id * 2 < 100000", "id IS NOT NULL"),
        ("id > coalesce(score, 3)", "id >= 4"),
        ("list_contains(tags, 'a')", "list_contains(tags, 'a') = TRUE"),
    ] {
        assert_eq!(
            adapt_filter_for_file_with_types(&bound(filter), &["id", "tags"], &types).conjuncts()[0].to_string(),
            adapted
        );
    }
}

#[test]
fn a_list_is_one_parameter() {
    let [files, _] =
        in_pairs("id: int32 = [1, 2, 5000, 5001, 9000, null]; s: string = ['1', '02', '5000', 'x', null, '7']");
    let among = |sql: &str, list: Literal| {
        files.scan().filter(Filter::parse_with(sql, &[list], &Limits::new()).unwrap()).select(["id"])
    };
    for last in [10, 5000] {
        let (odd, texts) = (|| (1..last).step_by(2).chain([5001]), || (0..last).map(|number| number.to_string()));
        assert_eq!(rows(&among("id IN ?", Literal::list(odd()))), "1, 5001");
        assert_eq!(rows(&among("id + 2 = ANY(?)", Literal::list(odd()))), "1");
        assert_eq!(rows(&among("id NOT IN (?, 2)", Literal::list(odd()))), "5000, 9000");
        assert_eq!(rows(&among("id NOT IN ?", Literal::list(odd().map(Some).chain([None])))), "");
        assert_eq!(rows(&among("id IN ?", Literal::list(texts()))), "1, 2");
        assert_eq!(rows(&among("s IN ?", Literal::list(texts()))), "1, NULL");
        assert_eq!(rows(&among("s IN ?", Literal::list(texts().chain(["x".into()])))), "1, 5001, NULL");
        assert_fails(&among("s IN ?", Literal::list(odd())), InvalidFilter, &["does not suit the column s"]);
        assert_fails(&among("id IN ?", Literal::list(texts().chain(["id".into()]))), InvalidFilter, &["'id'"]);
        assert_eq!(stats(&among("id IN ?", Literal::list(odd()))).rows_scanned(), 4);
    }
    assert_eq!(rows(&among("id IN ?", Literal::list([0; 0]))), "");
    let coded: ArrayRef =
        Arc::new(DictionaryArray::<Int8Type>::new(vec![1, 1].into(), Arc::new(StringArray::from(vec!["1", "x"]))));
    assert_eq!(rows(&among("s IN ?", Literal::list_of_arrays([coded]).unwrap())), "5001");
    assert_error(
        &Filter::parse_with("id = ?", &[Literal::list([1])], &Limits::new()).unwrap_err(),
        InvalidFilter,
        &["only follow IN"],
    );
}

#[test]
fn the_builder_says_what_sql_does() {
    let batch = RecordBatch::try_from_iter([("a b", Arc::new(Int32Array::from(vec![3, 4])) as ArrayRef)]).unwrap();
    let scan = Files::default().and_batch("a.orc", &batch).scan().filter((col("a b") % 2).eq(0));
    assert_eq!(rows(&scan.clone().filter(col("a b").cast(DataType::LargeUtf8).like("4%"))), "4");
    let selected = [call("abs", [-col("a b")]).cast(DataType::Utf8).concat("'").alias("x, \"y\"")];
    assert_eq!(
        (columns(&scan.clone().select(selected.clone())).as_str(), rows(&scan.select(selected)).as_str()),
        ("x, \"y\": string", "4'")
    );
}

fn split_of(scan: &Scan) -> String {
    String::from_utf8(scan.plan().unwrap().splits(1)[0].to_bytes()).unwrap()
}

#[test]
fn a_split_has_the_first_version_that_can_say_what_it_does() {
    let files = Files::of(["a.orc id: int8 = [1, 2]; tags: list<string> = [['a'], []]"]);
    let version = |scan: Scan| split_of(&scan).starts_with("{\"version\":1,");
    assert!(version(files.filter("id > 0 AND (id, 1) IN ((1, 1))").select(["tags", "id"])));
    for filter in
        ["id + 1 > 0", "id > 1 - 1", "'a' = ANY(tags)", "current_date > '2020-01-01'", "starts_with(tags[1], 'a')"]
    {
        assert!(!version(files.filter(filter)), "{filter}");
    }
    assert!(!version(files.scan().select(["id AS other"])));
    assert!(!version(files.scan().filter(col("id").is_in([Literal::list(0..2000)]))));
}

#[test]
fn splits_carry_the_time_of_their_plan() {
    let files = Files::of(["a.orc id: int8 = [1]"]);
    let stored = split_of(&files.scan().select(["now() AS at"]));
    let run = || rows(&Split::from_bytes(stored.as_bytes()).unwrap().scan(files.options.clone()));
    assert_eq!(run(), run());
}

/// Never rewrite this fixture: every later release must run it.
#[test]
fn a_stored_split_with_expressions_still_runs() {
    let split = Split::from_bytes(include_bytes!("../fixtures/split_v2.json")).unwrap();
    let file = &include_bytes!("../fixtures/split_v1.orc")[..];
    assert_eq!(schema_text(&split.schema()), "id: int32, twice: int64, today: date");
    assert_eq!(rows(&split.scan(Options::new().in_memory("k=01/a.orc", file))), "4|8|2026-12-29");
}
