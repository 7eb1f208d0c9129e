//! Orders, offsets, samples, positions and summaries: how little they read, and what they make of faults.

use std::sync::Arc;

use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde_json::{Value, json};
use unionscan::arrow::array::{ArrayRef, AsArray, Int64Array, RecordBatch};
use unionscan::arrow::datatypes::{DataType, Int64Type};
use unionscan::{ErrorKind, Options, Rule, Scan, Split, WarningKind};

use crate::cli::Folder;
use crate::support::orc::Orc;
use crate::support::spec::batch;
use crate::support::{Files, assert_error, assert_fails, batches, parquet, parquet_with, rows, stats, text_of};

/// `id` counts the rows, and `mixed` has the same values in no order.
fn numbered(ids: std::ops::Range<i64>, all: i64) -> RecordBatch {
    let column =
        |value: &dyn Fn(i64) -> i64| Arc::new(Int64Array::from_iter_values(ids.clone().map(value))) as ArrayRef;
    RecordBatch::try_from_iter([("id", column(&|id| id)), ("mixed", column(&|id| id * 7919 % all))]).unwrap()
}

/// Ten files of four row groups, each of ten pages of 100 rows.
fn forty_thousand() -> Files {
    let layout = WriterProperties::builder().set_max_row_group_row_count(Some(1000));
    let layout = layout.set_write_batch_size(100).set_data_page_row_count_limit(100);
    let file = |number: i64| parquet_with(&numbered(number * 4000..(number + 1) * 4000, 40_000), layout.clone());
    (0..10).fold(Files::default(), |files, number| files.and(&format!("{number}.parquet"), file(number)))
}

fn ids(scan: &Scan) -> Vec<i64> {
    batches(scan).unwrap().iter().flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values().to_vec()).collect()
}

#[test]
fn the_first_rows_of_sorted_files_come_from_a_few_pages() {
    let files = forty_thousand();
    for (order, first) in
        [("id DESC", "39999, 39998"), ("id", "0, 1"), ("-id, mixed", "39999, 39998"), ("id / 2 DESC", "39999, 39998")]
    {
        let scan = files.scan().select(["id"]).order_by(order).limit(2);
        assert_eq!(rows(&scan), first, "{order}");
        assert_eq!((stats(&scan).files_skipped(), stats(&scan).row_groups_skipped()), (9, 39), "{order}");
        assert!(stats(&scan).rows_scanned() <= 300, "{order}");
    }
    // Ties come in scan order, so no later row group can have a better row.
    let tied = files.scan().select(["id"]).order_by("floor(id / 30000)").limit(2);
    assert_eq!((rows(&tied), stats(&tied).row_groups_skipped()), ("0, 1".into(), 39));
}

#[test]
fn an_order_takes_partitions_provenance_and_the_names_of_expressions() {
    let files =
        Files::of(["day=1/a.orc id: int32 = [1, 2]", "day=2/a.parquet id: int64 = [3, 4]; total: int8 = [9, 0]"]);
    let by = |order: &str, select: &[&str]| files.scan().select(select.to_vec()).order_by(order).limit(2);
    assert_eq!(rows(&by("day DESC", &["id"])), "3, 4");
    assert_eq!(stats(&by("day DESC", &["id"])).files_skipped(), 1);
    assert_eq!(rows(&by("total", &["id"])), "4, 3");
    assert_eq!(rows(&by("TOTAL", &["id * -2 AS total"])), "-8, -6");
    let numbered = files.with(|options| options.with_row_number("n")).scan().select(["id"]);
    assert_eq!(rows(&numbered.order_by("n DESC").limit(3)), "2|1, 4|1, 1|0");
}

#[test]
fn an_order_casts_only_the_rows_that_pass() {
    let files = Files::of([
        "a.parquet s: string = ['5', '6']; ok: bool = [true, true]",
        "b.parquet s: string = ['n/a', '7']; ok: bool = [false, true]",
    ]);
    let files = files.with(|options| options.cast("s", DataType::Int64));
    for pushdown in [true, false] {
        assert_eq!(rows(&files.filter("ok").select(["s"]).order_by("s DESC").limit(1).pushdown(pushdown)), "7");
    }
}

#[test]
fn a_smaller_limit_on_a_sorted_split_keeps_its_first_rows() {
    let files = Files::of(["a.parquet id: int64 = [1, 2, 3, 4]"]);
    let split = files.scan().order_by("id DESC").limit(3).plan().unwrap().splits(1).remove(0);
    assert_eq!(rows(&split.scan(files.options.clone()).limit(2)), "4, 3");
}

#[test]
fn a_wrong_request_says_what_is_wrong() {
    let files = Files::of(["a.parquet id: int64 = [1, 2]; s: string = ['7', 'n/a']"]);
    let by = |order: &str| files.scan().order_by(order).limit(1);
    for (scan, kind, words) in [
        (files.scan().order_by("id"), ErrorKind::InvalidArgument, "needs --limit"),
        (by("di"), ErrorKind::UnknownColumn, "Did you mean id?"),
        (by("id DSC"), ErrorKind::InvalidFilter, "ASC, DESC"),
        (by("id NULLS"), ErrorKind::InvalidFilter, "FIRST or LAST"),
        (by("1"), ErrorKind::InvalidFilter, "the same for every row"),
        (by("CAST(s AS INT)"), ErrorKind::Conversion, "n/a"),
        (by("id").take([0]), ErrorKind::InvalidArgument, "--take"),
        (files.scan().take([0, 2]), ErrorKind::InvalidArgument, "no row 2: the scan has 2"),
        (files.scan().sample_share(f64::NAN), ErrorKind::InvalidArgument, "from 0 to 1"),
    ] {
        assert_fails(&scan, kind, &[words]);
    }
    assert_error(&files.scan().limit(1).summary().unwrap_err(), ErrorKind::InvalidArgument, &["all rows that pass"]);
    let split = files.scan().offset(1).plan().unwrap().splits(1).remove(0);
    let refiltered = split.scan(files.options.clone()).filter("id > 0".parse().unwrap());
    assert_fails(&refiltered, ErrorKind::InvalidArgument, &["chosen by its plan"]);
}

#[test]
fn an_offset_passes_over_what_is_proven_and_counts_the_rest() {
    let scan = forty_thousand().filter("id >= 1550").select(["id"]).offset(30_000).limit(2);
    assert_eq!(rows(&scan), "31550, 31551");
    // Only the second row group must be counted, from its sixth page on. The eighth file is the last that is looked at.
    assert_eq!((stats(&scan).rows_scanned(), stats(&scan).skipped(Rule::Position).rows()), (502, 29_998));
    // A value that is refused ends the scan only if the limit has not.
    let files = Files::of(["a.orc s: string = ['1', '2']", "b.parquet s: string = ['3', '4', 'n/a']"]);
    let after = |offset| files.filter("CAST(s AS INT) > 0").offset(offset).limit(1);
    assert_eq!(rows(&after(3)), "4");
    assert_fails(&after(4), ErrorKind::Conversion, &["b.parquet", "n/a"]);
}

#[test]
fn a_sample_is_even_and_reads_only_its_rows() {
    let files = forty_thousand();
    let few = files.scan().sample(5).seed(1);
    assert!(ids(&few).len() == 5 && stats(&few).bytes_read() < stats(&files.scan()).bytes_read() / 3);
    assert_ne!(ids(&files.scan().sample(20)), ids(&files.scan().sample(20)));
    let tenth = ids(&files.filter("mixed % 2 = 0").sample_share(0.1).seed(2));
    assert_eq!(tenth.len(), 2000);
    // 200 are expected of each file, with a deviation of 13.
    assert!(tenth.chunk_by(|a, b| a / 4000 == b / 4000).all(|file| (140..260).contains(&file.len())));
}

#[test]
fn a_sample_too_large_to_list_is_as_exact() {
    const ROWS: i64 = 1_200_000;
    let files = Files::one("a.parquet", parquet(&numbered(0..ROWS, ROWS)));
    let scan = files.scan().select(["id"]).sample(1_100_000).seed(3).offset(1_099_000);
    let last = ids(&scan);
    assert!(last.len() == 1000 && last.is_sorted_by(|a, b| a < b) && last[0] > ROWS - 1200);
    let split = Split::from_bytes(&scan.plan().unwrap().splits(1)[0].to_bytes()).unwrap();
    assert_eq!(ids(&split.scan(files.options.clone())), last);
}

#[test]
fn a_dataset_gives_rows_by_number_in_any_order() {
    let dataset = forty_thousand().dataset();
    let scan = dataset.take([39_999, 5, 4000, 5]).select(["id"]);
    assert_eq!((rows(&scan), stats(&scan).rows_scanned()), ("39999, 5, 4000, 5".into(), 3));
    assert_eq!(ids(&dataset.take((0..40_000).rev())), (0..40_000).rev().collect::<Vec<_>>());
    assert_eq!(rows(&dataset.take([])), "");
}

#[test]
fn a_damaged_file_has_no_part_in_a_choice() {
    let uncompressed = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None);
    let mut torn = parquet_with(&batch("id: int64 = [9, 8]"), uncompressed);
    torn[4..20].fill(0xff);
    let files = Files::one("a.parquet", torn).and_batch("b.orc", &batch("id: int64 = [1, 3, 2]"));
    assert_fails(&files.scan().order_by("id").limit(1), ErrorKind::Corrupt, &["a.parquet", "--skip-corrupt"]);
    let files = files.with(|options| options.skip_corrupt(true));
    assert_eq!(rows(&files.scan().order_by("id DESC").limit(2)), "3, 2");
    assert_eq!(rows(&files.filter("id > 1").offset(1)), "2");
    let summary = files.scan().summary().unwrap();
    assert_eq!((summary.rows(), text_of(&[summary.extremes()])), (3, "1, 3".into()));
    assert_eq!(
        summary.warnings().iter().map(|own| (own.kind(), own.count())).collect::<Vec<_>>(),
        [(WarningKind::SkippedCorrupt, 1)]
    );
}

#[test]
fn a_summary_reads_only_what_metadata_leaves_open() {
    let files = forty_thousand();
    let whole = files.scan().summary().unwrap();
    assert_eq!((text_of(&[whole.extremes()]), whole.stats().rows_scanned()), ("0|0, 39999|39999".into(), 0));
    let part = files.filter("id BETWEEN 1550 AND 30049").select(["id"]).summary().unwrap();
    assert_eq!(
        (part.rows(), text_of(&[part.extremes()]), part.stats().rows_scanned()),
        (28_500, "1550, 30049".into(), 600)
    );

    // ORC's bounds of timestamps are widened, so the outermost files are read and no others.
    let stamped =
        |day: u32| format!("{day}.orc at: timestamp[ns] = ['2024-01-0{day}T01:00:00.0001', '2024-01-0{day}T02:00:00']");
    let summary = Files::of((1..8).map(stamped)).scan().summary().unwrap();
    assert_eq!(text_of(&[summary.extremes()]), "2024-01-01T01:00:00.000100, 2024-01-07T02:00:00");
    assert_eq!(summary.stats().files_skipped(), 5);
}

#[test]
fn a_summary_gives_the_bytes_that_the_writer_states() {
    let bytes = bytes::Bytes::from(parquet(&numbered(0..5000, 7)));
    let metadata = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&bytes).unwrap();
    let stated: Vec<_> = metadata.row_group(0).columns().iter().map(|chunk| chunk.compressed_size() as u64).collect();
    let summary = Files::one("a.parquet", bytes).scan().summary().unwrap();
    assert_eq!(summary.columns().iter().map(|column| column.bytes()).collect::<Vec<_>>(), stated);

    let orc = Orc::of(&batch(&format!("id: int64 = [1]; text: string = ['{}']", "x".repeat(900)))).to_bytes();
    let summary = Files::one("a.orc", orc).scan().summary().unwrap();
    assert!(summary.columns()[0].bytes() < 20 && (900..920).contains(&summary.columns()[1].bytes()));
}

#[test]
fn a_layout_shows_overlap_and_what_files_lack() {
    let bare = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None);
    let layout = forty_thousand().scan().layout().unwrap();
    assert_eq!((layout.files(), layout.row_groups(), layout.row_group_rows()), (10, 40, [1000; 3]));
    let overlaps: Vec<_> = layout.columns().iter().map(|column| (column.overlap().unwrap() * 40.0).round()).collect();
    assert_eq!(overlaps, [1.0, 40.0]);
    let layout =
        forty_thousand().and("bare.parquet", parquet_with(&numbered(0..9, 9), bare)).filter("id < 9").layout().unwrap();
    let id = &layout.columns()[0];
    assert_eq!((layout.row_groups(), id.without_bloom_filter().len()), (2, 2));
    assert_eq!(id.without_statistics().chain(id.without_page_index()).collect::<Vec<_>>(), ["bare.parquet"; 2]);
}

/// Never rewrite these fixtures: every later release must run them.
#[test]
fn stored_splits_with_chosen_rows_still_run() {
    let options = Options::new().in_memory("k=01/a.orc", &include_bytes!("../fixtures/split_v1.orc")[..]);
    let run = |line: &str| rows(&Split::from_bytes(line.as_bytes()).unwrap().scan(options.clone()));
    let returned: Vec<_> = include_str!("../fixtures/splits_v3.jsonl").lines().map(run).collect();
    // Of the ids 1 to 4: three positions, an offset of 1 under `id != 1`, and a draw of two.
    assert_eq!(returned, ["3, 1, 3", "3, 4", "1, 3"]);
}

#[test]
fn the_command_chooses_and_summarizes() {
    let folder = Folder::new();
    folder.write("t/a.parquet", [("id", numbered(0..10, 10)["id"].clone())]);
    assert_eq!(folder.stdout("scan t --order-by id~DESC --offset 1 -n 2"), "id\n8\n7\n");
    assert_eq!(folder.stdout("count t --sample 25%"), "3\n");
    assert_eq!(
        folder.stdout("scan t --sample 4 --seed 9"),
        folder.stdout("scan t --sample 40% --seed 9 --no-pushdown")
    );
    std::fs::write(folder.path().join("rows.txt"), "\u{feff}7\r\n\r\n 3, 7\r\n").unwrap();
    assert_eq!(folder.stdout("scan t --take @rows.txt"), "id\n7\n3\n7\n");
    folder.fails("scan t --take 1,x", 2, &["--take", "`x`"]);
    folder.fails("scan t --sample 101%", 2, &["up to 100%"]);
    folder.fails("scan t --order-by id", 2, &["--limit"]);
    let summary: Value = serde_json::from_str(&folder.stdout("summary t -w id>2 -s id/2~AS~half -f json")).unwrap();
    let half = json!({"name": "half", "type": "float64", "min": 1.5, "max": 4.5, "nulls": 0, "bytes": 0});
    assert_eq!(summary, json!({"rows": 7, "columns": [half], "warnings": []}));
    assert!(folder.stdout("summary t --layout").contains("████████████████████     100%"));
}
