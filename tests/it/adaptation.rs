//! Adapting a filter to one file, through the two public functions.

use std::collections::HashMap;

use unionscan::arrow::datatypes::{DataType, Field, Schema};
use unionscan::{
    AdaptedFilter, Conjunct, ErrorKind, Filter, adapt_filter_for_file, adapt_filter_for_file_with_types, parse_type,
};

const NO_ROWS: &str = "no rows";
const ALL_ROWS: &str = "all rows";

fn bind(filter: &str, fields: &[(&str, DataType)]) -> unionscan::Result<Vec<Conjunct>> {
    let fields: Vec<_> = fields.iter().map(|(name, data_type)| Field::new(*name, data_type.clone(), true)).collect();
    filter.parse::<Filter>()?.bind(&Schema::new(fields))
}

fn integers(filter: &str) -> Vec<Conjunct> {
    bind(filter, &["a", "b", "missing"].map(|name| (name, DataType::Int64))).unwrap()
}

fn describe(adapted: &AdaptedFilter) -> String {
    assert_eq!(adapted.conjuncts().is_empty(), !matches!(adapted, AdaptedFilter::Remaining(_)));
    match adapted {
        AdaptedFilter::NoRows => NO_ROWS.into(),
        AdaptedFilter::AllRows => ALL_ROWS.into(),
        AdaptedFilter::Remaining(conjuncts) => conjuncts.iter().map(Conjunct::to_string).collect::<Vec<_>>().join("; "),
    }
}

/// Each filter against a file that has `a` and `b`, through both functions.
#[track_caller]
fn assert_without_a_column(cases: &[(&str, &str)]) {
    for (filter, expected) in cases {
        let conjuncts = integers(filter);
        let typed = adapt_filter_for_file_with_types(&conjuncts, &["a", "b"], &HashMap::new());
        assert_eq!(describe(&adapt_filter_for_file(&conjuncts, &["a", "b"])), *expected, "{filter}");
        assert_eq!(describe(&typed), *expected, "{filter}");
    }
}

/// Each filter on `x`, which has the type `unified` in the table and `own` in the file.
#[track_caller]
fn assert_narrowed(unified: &str, own: &str, cases: &[(&str, &str)]) {
    let types = HashMap::from([("x".to_owned(), parse_type(own).unwrap())]);
    for (filter, expected) in cases {
        let conjuncts = bind(filter, &[("x", parse_type(unified).unwrap())]).unwrap();
        let adapted = adapt_filter_for_file_with_types(&conjuncts, &["x"], &types);
        assert_eq!(describe(&adapted), *expected, "{filter}, from {unified} to {own}");
    }
}

#[test]
fn no_comparison_with_a_missing_column_passes() {
    for test in ["= 5", "!= 5", "< 5", "<= 5", "> 5", ">= 5", "IN (1, 9)", "NOT IN (1, 9)", "BETWEEN 1 AND 9", "= a"] {
        assert_without_a_column(&[(&format!("missing {test}"), NO_ROWS), (&format!("NOT (missing {test})"), NO_ROWS)]);
    }
    for filter in ["s LIKE '%a%'", "s NOT ILIKE 'a_'", "flag", "NOT flag", "flag IS FALSE"] {
        let conjuncts = bind(filter, &[("s", DataType::Utf8), ("flag", DataType::Boolean)]).unwrap();
        assert_eq!(describe(&adapt_filter_for_file(&conjuncts, &["other"])), NO_ROWS, "{filter}");
    }
}

#[test]
fn a_missing_column_is_null() {
    assert_without_a_column(&[
        ("missing IS NULL", ALL_ROWS),
        ("missing IS NULL AND a = 1", "a = 1"),
        ("missing IS NOT NULL", NO_ROWS),
        ("a = 1 AND missing IS NOT NULL AND b = 2", NO_ROWS),
        ("missing IS DISTINCT FROM 5", ALL_ROWS),
        ("missing IS NOT DISTINCT FROM 5", NO_ROWS),
        ("missing IS DISTINCT FROM a", "a IS NOT NULL"),
        ("missing IS NOT DISTINCT FROM a", "a IS NULL"),
    ]);
}

#[test]
fn and_and_or_fold_around_a_missing_column() {
    assert_without_a_column(&[
        ("a = 1 AND b = 2", "a = 1; b = 2"),
        ("a = 1 AND missing = 5", NO_ROWS),
        ("a = 1 OR missing = 5", "a = 1"),
        ("a = 1 OR missing IS NULL", ALL_ROWS),
        ("a = 1 OR b = 2 OR missing > 0", "a = 1 OR b = 2"),
        ("(a = 1 AND missing = 5) OR (b = 2 AND missing IS NULL)", "b = 2"),
        ("(a = 1 AND b = 2) OR missing IS NOT NULL", "a = 1; b = 2"),
    ]);
}

#[test]
fn not_keeps_three_valued_logic() {
    assert_without_a_column(&[
        ("NOT (missing IS NOT NULL)", ALL_ROWS),
        ("NOT (missing IS NULL)", NO_ROWS),
        ("NOT (NOT (missing = 5))", NO_ROWS),
        ("NOT (missing = 5 AND a = 1)", "a != 1"),
        ("NOT (missing = 5 OR a = 1)", NO_ROWS),
        ("(missing = 5) IS NOT TRUE", ALL_ROWS),
        ("(missing = 5) IS NOT FALSE", ALL_ROWS),
        ("(missing = a) IS NOT TRUE", ALL_ROWS),
        ("a NOT IN (1, NULL)", NO_ROWS),
        ("a IN (1, NULL)", "a = 1"),
    ]);
}

#[test]
fn no_conjunct_passes_every_row() {
    assert_eq!(describe(&adapt_filter_for_file(&[], &["a"])), ALL_ROWS);
    assert_without_a_column(&[("TRUE", ALL_ROWS), ("FALSE", NO_ROWS), ("a > 5 AND a < 3", NO_ROWS)]);
}

#[test]
fn names_match_ignoring_case_unless_two_differ_only_in_it() {
    let types = HashMap::from([("A".to_owned(), DataType::Int8)]);
    assert_eq!(describe(&adapt_filter_for_file(&integers("A = 1"), &["A"])), "a = 1");
    assert_eq!(describe(&adapt_filter_for_file_with_types(&integers("a = 300"), &["A"], &types)), NO_ROWS);
    let twins = bind("a = 1", &[("a", DataType::Int64), ("A", DataType::Int64)]).unwrap();
    assert_eq!(describe(&adapt_filter_for_file(&twins, &["A"])), NO_ROWS);
}

#[test]
fn a_column_that_is_not_in_the_map_has_the_unified_type() {
    let types = HashMap::from([("a".to_owned(), DataType::Int8), ("missing".to_owned(), DataType::Int64)]);
    let adapt = |filter| describe(&adapt_filter_for_file_with_types(&integers(filter), &["a", "b"], &types));
    assert_eq!(adapt("a = 300 OR b = 3000000000"), "b = 3000000000");
    assert_eq!(adapt("missing = 1"), NO_ROWS);
}

#[test]
fn a_literal_beyond_the_files_type_is_resolved_by_its_operator() {
    let ranges: [(&str, i128, i128); 7] = [
        ("int8", -128, 127),
        ("int16", -32_768, 32_767),
        ("int32", i32::MIN.into(), i32::MAX.into()),
        ("int64", i64::MIN.into(), i64::MAX.into()),
        ("uint8", 0, 255),
        ("uint32", 0, u32::MAX.into()),
        ("uint64", 0, u64::MAX.into()),
    ];
    for (own, min, max) in ranges {
        let (below, above) = (min - 1, max + 1);
        let never = [("=", above), (">=", above), (">", max), ("=", below), ("<=", below), ("<", min)];
        let always = [("!=", above), ("<", above), ("<=", max), ("!=", below), (">", below), (">=", min)];
        for unified in ["decimal(20,0)", "decimal(45,5)", "float64"] {
            for (cases, expected) in [(never, NO_ROWS), (always, "x IS NOT NULL")] {
                for (op, literal) in cases {
                    assert_narrowed(unified, own, &[(&format!("x {op} {literal}"), expected)]);
                }
            }
        }
    }
    assert_narrowed(
        "int64",
        "int32",
        &[
            ("x > 3e9", NO_ROWS),
            ("x < 3e9", "x IS NOT NULL"),
            ("NOT (x > 3e9)", "x IS NOT NULL"),
            ("x < 3e9 OR x IS NULL", ALL_ROWS),
            ("x IS DISTINCT FROM 3e9", ALL_ROWS),
            ("x BETWEEN 5 AND 3e9", "x >= 5"),
        ],
    );
}

#[test]
fn lists_keep_what_the_files_type_can_hold() {
    assert_narrowed(
        "int64",
        "int16",
        &[
            ("x IN (70000, 7, -70000, 100)", "x IN (7, 100)"),
            ("x IN (70000, 80000)", NO_ROWS),
            ("x NOT IN (70000, 7, 100)", "x NOT IN (7, 100)"),
            ("x NOT IN (70000, 80000)", "x IS NOT NULL"),
        ],
    );
}

#[test]
fn fractions_move_to_the_integers_beside_them() {
    for unified in ["int32", "float64", "decimal(18,2)"] {
        let cases = [
            ("x < 5.5", "x <= 5"),
            ("x >= 5.5", "x >= 6"),
            ("x <= -5.5", "x <= -6"),
            ("x = 5.5", NO_ROWS),
            ("x != 5.5", "x IS NOT NULL"),
            ("x IN (5.0, 6.5)", "x = 5"),
        ];
        assert_narrowed(unified, "int32", &cases);
    }
    assert_narrowed("float64", "int32", &[("x = 'NaN'", NO_ROWS), ("x < 'Infinity'", "x IS NOT NULL")]);
    assert_narrowed("float64", "int64", &[("x = 9007199254740993", "x = 9007199254740993")]);
}

#[test]
fn floats_narrow_only_where_the_value_is_the_same() {
    for own in ["float32", "float16"] {
        let cases = [("x = 0.5", "x = 0.5"), ("x = 0.1", NO_ROWS), ("x != 0.1", "x IS NOT NULL")];
        assert_narrowed("float64", own, &cases);
    }
    assert_narrowed("float64", "float32", &[("x > 1e300", "x >= 'Infinity'"), ("x > 'Infinity'", "x >= 'NaN'")]);
    assert_narrowed("float32", "float32", &[("x = 0.1", "x = 0.1")]);
}

#[test]
fn decimals_move_to_the_files_scale_and_precision() {
    for unified in ["decimal(12,4)", "decimal(50,20)"] {
        let cases = [
            ("x = 1.4000", "x = 1.4"),
            ("x = 1.45", NO_ROWS),
            ("x > 1.45", "x >= 1.5"),
            ("x < -1.45", "x <= -1.5"),
            ("x >= 1000", NO_ROWS),
            ("x <= 999.9", "x IS NOT NULL"),
        ];
        assert_narrowed(unified, "decimal(4,1)", &cases);
    }
}

#[test]
fn times_move_to_the_files_unit() {
    let cases = [
        ("x = '2026-01-09 12:00:00.25'", "x = TIMESTAMP '2026-01-09 12:00:00.25'"),
        ("x = '2026-01-09 12:00:00.0005'", NO_ROWS),
        ("x > '2026-01-09 11:59:59.9995'", "x >= TIMESTAMP '2026-01-09 12:00:00'"),
        ("x = '2026-01-09T14:00:00+02:00'", "x = TIMESTAMP '2026-01-09 12:00:00'"),
        ("x = '9999-01-01'", "x = TIMESTAMP '9999-01-01 00:00:00'"),
    ];
    assert_narrowed("timestamp[ns]", "timestamp[ms]", &cases);
    assert_narrowed("timestamp[us, tz=UTC]", "timestamp[ms]", &cases);
    assert_narrowed("timestamp[ns]", "timestamp[ns]", &[("x < '9999-01-01'", "x IS NOT NULL")]);
    assert_narrowed("time[ns]", "time[s]", &[("x = '12:00:00.5'", NO_ROWS), ("x = '12:00'", "x = TIME '12:00:00'")]);
    assert_narrowed("duration[us]", "duration[s]", &[("x = '1500ms'", NO_ROWS), ("x = '2000ms'", "x = '00:00:02'")]);
}

#[test]
fn a_date_is_its_midnight() {
    let cases = [
        ("x = '2026-01-09 00:00:00'", "x = DATE '2026-01-09'"),
        ("x = '2026-01-09 00:00:01'", NO_ROWS),
        ("x > '2026-01-09 12:00:00'", "x >= DATE '2026-01-10'"),
        ("x < '1969-12-30 12:00:00'", "x <= DATE '1969-12-30'"),
    ];
    assert_narrowed("timestamp[us]", "date", &cases);
}

#[test]
fn strings_need_no_narrowing_and_the_null_type_is_missing() {
    assert_narrowed("binary", "string", &[("x = 'a'", "x = 'a'"), ("x LIKE 'ab%'", "x >= 'ab' AND x < 'ac'")]);
    assert_narrowed("int64", "null", &[("x = 1", NO_ROWS), ("x IS NULL", ALL_ROWS)]);
}

#[test]
fn a_struct_field_adapts_like_a_column() {
    let point = |fields: &[(&str, DataType)]| {
        DataType::Struct(fields.iter().map(|(name, data_type)| Field::new(*name, data_type.clone(), true)).collect())
    };
    let unified = [("p", point(&[("x", DataType::Int64), ("y", DataType::Int64)]))];
    let types = HashMap::from([("p".to_owned(), point(&[("X", DataType::Int8)]))]);
    for (filter, expected) in [("p.x IN (1, 300)", "p.x = 1"), ("p.y = 1", NO_ROWS), ("p.y IS NULL", ALL_ROWS)] {
        let conjuncts = bind(filter, &unified).unwrap();
        assert_eq!(describe(&adapt_filter_for_file_with_types(&conjuncts, &["p"], &types)), expected, "{filter}");
    }
    assert_eq!(bind("p.x < p.y", &unified).unwrap()[0].columns(), ["p.x", "p.y"]);
}

#[test]
fn binding_checks_names_and_literals() {
    let fields = [("score", DataType::Int64)];
    assert_eq!(bind("scroe = 1", &fields).unwrap_err().kind(), ErrorKind::UnknownColumn);
    assert_eq!(bind("score = 'high'", &fields).unwrap_err().kind(), ErrorKind::InvalidFilter);
}
