//! The quick ways to test rows, at the values where each must give way to the general one.

use crate::support::{Files, rows, stats};

fn ids(file: &str, filter: &str) -> String {
    let in_both =
        ["parquet", "orc"].map(|format| rows(&Files::of([format!("a.{format} {file}")]).filter(filter).select(["id"])));
    assert_eq!(in_both[0], in_both[1]);
    in_both[0].clone()
}

#[test]
fn two_columns_compare_exactly_where_doubles_or_64_bits_would_not() {
    let numbers = "id: int8 = [1, 2, 3, 4]; n: int64 = [9007199254740993, 1, 2, null]; \
                   f: float64 = [9007199254740992, 'NaN', 2, 0]; g: float32 = [0.1, 'NaN', '-0.0', 0]; \
                   d: decimal(18,9) = [0.1, 1, 0, 0]";
    assert_eq!(ids(numbers, "n > f"), "1");
    assert_eq!(ids(numbers, "n <= f"), "2, 3");
    assert_eq!(ids(numbers, "f = g"), "2, 4");
    assert_eq!(ids(numbers, "d = g"), "1, 3, 4");
    assert_eq!(ids(numbers, "d < n"), "1, 3");
    let long = "id: int8 = [1, 2, 3]; x: decimal(38,0) = ['1e37', '1e20', 1]; y: decimal(38,10) = [1, '1e20', 2]";
    assert_eq!(ids(&long.replace("1e37", &"9".repeat(38)).replace("1e20", &"9".repeat(20)), "x >= y"), "1, 2");
    assert_eq!(ids(&long.replace("1e37", "7").replace("1e20", &"9".repeat(20)), "x > y"), "1");
    let times = "id: int8 = [1, 2]; day: date = ['9999-12-31', '2026-01-09']; \
                 at: timestamp[ns] = ['2026-01-09T00:00:00', '2026-01-09T00:00:00']";
    assert_eq!(ids(times, "day > at"), "1");
    assert_eq!(ids(times, "day = at"), "2");
}

#[test]
fn the_bounds_of_two_columns_rule_rows_out() {
    for format in ["parquet", "orc"] {
        let files = Files::of([
            format!(
                "a.{format} low: int32 = [1, 5]; high: decimal(4,1) = [5, 9.5]; s: Utf8 = ['a', 'b']; t: Utf8 = ['c', 'd']"
            ),
            format!(
                "b.{format} low: int64 = [1, 7]; high: decimal(4,1) = [6, 9]; s: Utf8 = ['a', 'e']; t: Utf8 = ['c', 'd']"
            ),
        ]);
        for (filter, scanned, expected) in [("low > high", 2, ""), ("low >= high", 4, ""), ("s >= t", 2, "7")] {
            assert_eq!(rows(&files.filter(filter).select(["low"])), expected);
            assert_eq!(stats(&files.filter(filter)).rows_scanned(), scanned, "{format}: {filter}");
        }
    }
    // ORC's statistics do not count NaNs, which are greater than anything.
    assert_eq!(ids("id: int8 = [1, 2]; x: float64 = [1, 'NaN']; y: float64 = [5, 6]", "x > y"), "2");
}

#[test]
fn ilike_finds_the_letters_whose_lower_case_is_ascii() {
    let file = "id: int8 = [1, 2, 3, 4]; s: Utf8 = ['three hundred \u{212a}ELVIN', 'the old TAXİ rank', 'a long TAXI ride, é', 'x']";
    assert_eq!(ids(file, "s ILIKE '%kelvin%'"), "1");
    assert_eq!(ids(file, "s ILIKE '%taxi%'"), "2, 3");
    assert_eq!(ids(file, "s ILIKE '%taxi r%'"), "3");
    assert_eq!(ids(file, "s ILIKE '%TAXİ%'"), "2");
    let russian = "id: int8 = [1, 2, 3]; s: Utf8 = ['большой ПРИВЕТ всем', 'привет', 'ѿривет не тот']";
    assert_eq!(ids(russian, "s ILIKE '%Привет%'"), "1, 2");
    assert_eq!(ids(file, "s NOT ILIKE '%o%i%É'"), "1, 2, 4");
}
