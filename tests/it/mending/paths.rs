//! Path patterns, folders that stay unlisted, and times of modification.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use unionscan::ErrorKind::InvalidArgument;
use unionscan::{Dataset, Options, Scan, WarningKind};

use super::{assert_ids, folder_of};
use crate::cli::Folder;
use crate::support::spec::{data_type, schema};
use crate::support::{Files, assert_fails, columns, rows, stats};

/// Each file has one row, whose `id` counts from 1.
fn numbered(paths: &[&str]) -> Vec<String> {
    paths.iter().zip(1..).map(|(path, id)| format!("{path} id: int64 = [{id}]")).collect()
}

fn scan(folder: &Folder, options: Options, filter: &str) -> Scan {
    Scan::with_options([folder.path()], options).filter(filter.parse().unwrap())
}

#[test]
fn a_pattern_makes_keys_of_folders_and_names() {
    let paths = ["2025/zone=eu/x/e-2025-12-31-7.orc", "2026/x/e-2026-01-09-a-b.parquet", "2026/x/e-2026-01-10-c.orc"];
    let mend = |options: Options| options.path_pattern("/{year}/{part}/e-{day:date}-{tag}.*");
    let folder = folder_of(numbered(&paths));
    let all = scan(&folder, mend(Options::new()), "TRUE");
    assert_eq!(columns(&all), "id: int64, zone: string, year: int64, part: string, day: date, tag: string");
    assert_eq!(rows(&all.select(["day", "tag"])), "2025-12-31|7, 2026-01-09|a-b, 2026-01-10|c");
    let cases = [("year = 2026 AND day < '2026-01-10'", "2"), ("tag = '7' OR zone IS NULL", "1, 2, 3")];
    assert_ids(&Files::of(numbered(&paths)), mend, &cases);
    let given = mend(Options::new()).schema(schema("id: int8").into());
    assert_eq!(rows(&scan(&folder, given, "year = 2025").select(["id", "day"])), "1|2025-12-31");
}

#[test]
fn a_file_that_is_named_is_matched_from_its_end() {
    let files = Files::of(numbered(&["lake/2026/01/a.orc"])).with(|options| options.path_pattern("{year}/{month}"));
    assert_eq!(rows(&files.scan()), "1|2026|01");
}

#[test]
fn a_path_that_leaves_the_pattern_keeps_the_keys_up_to_there() {
    let folder = folder_of(numbered(&["2025/a.orc", "2026/01/b.orc", "c.orc"]));
    let with = |pattern: &str| Options::new().path_pattern(pattern);
    assert_eq!(rows(&scan(&folder, with("{y:int16}/{m}"), "y IS NULL OR m IS NULL")), "1|2025|NULL, 3|NULL|NULL");
    let warnings = Dataset::open_with([folder.path()], with("{y}/{m}")).unwrap().warnings();
    assert_eq!((warnings[0].kind(), warnings[0].count()), (WarningKind::UnmatchedPath, 2));
    for (pattern, cause) in [
        ("{a}/{b}/{c}", "nor any other follows"),
        ("{a}{b}", "where one part ends"),
        ("{a}/{A}", "twice"),
        ("{a", "braces"),
        ("**/{a}", "fixed depth"),
        ("{}", "no name"),
        ("{a:number}", "not a type"),
        ("*", "no column"),
    ] {
        assert_fails(&scan(&folder, with(pattern), "TRUE"), InvalidArgument, &[cause]);
    }
}

#[test]
fn folders_are_not_listed_where_their_keys_have_types() {
    let folder = folder_of(numbered(&["y=2025/m=12/a.orc", "y=2026/m=01/b.orc", "y=2026/m=02/c.parquet"]));
    let typed = |name: &str| Options::new().cast(name, data_type("int32"));
    let given = Options::new().schema(schema("id: int64, y: int16, m: int8").into());
    for (options, filter, ids, skipped) in [
        (Options::new(), "y = 2026", "2, 3", 0),
        (typed("y"), "y = 2026", "2, 3", 1),
        (typed("y"), "y = 2026 OR id = 1", "1, 2, 3", 0),
        (typed("m"), "m + 1 = 2 AND id > 0", "2", 2),
        (typed("y"), "y = 2030", "", 0),
        (given.clone(), "y = 2030", "", 2),
        (given, "y = 2026 AND m = 2", "3", 2),
    ] {
        let scan = scan(&folder, options, filter).select(["id"]);
        assert_eq!((rows(&scan).as_str(), stats(&scan).folders_skipped()), (ids, skipped), "{filter}");
    }
    folder.fails("scan . --cast y=int32 -w y=2026 -o y=2025/m=12/a.orc -f csv", 2, &["one of the inputs"]);
}

#[test]
fn folders_are_listed_after_all_where_they_matter() {
    let typed = Options::new().cast("y", data_type("int32"));
    let padded = folder_of(numbered(&["y=1/m=12/a.orc", "y=2/m=01/b.orc"]));
    assert_eq!(columns(&scan(&padded, typed.clone(), "y = 1")), "id: int64, y: int32, m: string");
    let repeated = folder_of(numbered(&["y=1/y=2/a.orc", "y=2/y=2/b.orc"]));
    assert_eq!(rows(&scan(&repeated, typed.clone(), "y = 2")), "1|2, 2|2");
    let drifted = folder_of(["y=1/k=x/a.orc old: int8 = [1]", "y=2/k=5/b.orc id: int64 = [2]"]);
    assert_eq!(rows(&scan(&drifted, typed.clone(), "y = 2").select(["id", "old"])), "2|NULL");
    assert_eq!(rows(&scan(&drifted, typed.clone(), "y = 2 AND k != 'x'").select(["id"])), "2");
    assert_eq!(rows(&scan(&drifted, typed.default_value("old", 7), "y = 2").select(["old"])), "7");
}

#[cfg(feature = "cloud")]
#[test]
fn a_store_lists_only_the_folders_that_are_left() {
    use crate::remote::mock::Mock;
    use crate::support::{parquet, spec::batch};

    let file = parquet(&batch("id: int64 = [1]"));
    let keys = (0..2000).map(|n| format!("t/{}/{:02}/{n}.parquet", 2020 + n / 400, 1 + n % 10));
    let mock = Mock::new(keys.map(|key| (key, file.clone())));
    for url in ["s3://lake/t", "az://lake/t/", "s3://lake/t/*/*/*.parquet"] {
        let scan = Scan::with_options([url], mock.options().path_pattern("{year:int16}/{month:int8}"));
        let counted = scan.filter("year = 2022 AND month = 3".parse().unwrap()).count_with_stats().unwrap();
        let listings = mock.server.take_requests().iter().filter(|request| request.is_listing()).count();
        // The first page, the years, that year's months and that month. All of it takes 20 pages.
        assert_eq!((counted.rows(), counted.stats().folders_skipped(), listings), (40, 13, 4), "{url}");
    }
    let since = unionscan::parse_time("2026-01-01 00:00:59").unwrap();
    assert_eq!(Scan::with_options(["s3://lake/t"], mock.options().modified_after(since)).count().unwrap(), 2000 / 60);
}

#[test]
fn times_share_out_the_files_without_a_gap() {
    let folder = folder_of(["a.orc id: int64 = [1]; old: int8 = [5]", "b.parquet id: int64 = [2]"]);
    let at = |seconds| UNIX_EPOCH + Duration::from_secs(seconds);
    for (name, seconds) in [("a.orc", 100), ("b.parquet", 200)] {
        File::open(folder.path().join(name)).unwrap().set_modified(at(seconds)).unwrap();
    }
    let between = |start, end| scan(&folder, Options::new().modified_after(at(start)).modified_before(at(end)), "TRUE");
    assert_eq!([rows(&between(100, 200)), rows(&between(200, 300))], ["1|5", "2"]);
    assert_eq!(rows(&between(200, 300).select(["id", "old"])), "2|NULL");
    assert_eq!((rows(&between(0, 100)), columns(&between(0, 100))), (String::new(), "id: int64, old: int8".into()));
    assert_eq!(stats(&between(200, 300)).files(), 1);
    assert_fails(&between(2, 1), InvalidArgument, &["later than"]);
    let in_memory = Files::of(numbered(&["a.orc"])).with(|options| options.modified_after(at(1)));
    assert_fails(&in_memory.scan(), InvalidArgument, &["a.orc", "when this file was modified"]);
    folder.fails("count . --modified-after yesterday", 2, &["yesterday", "2026-01-09"]);
}
