//! Keeping an index up to date while files come, go and change.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};

use unionscan::{Cancellation, ErrorKind, Index, IndexReport, Limits, Options, WarningKind};

use super::{Lake, found, trusting};

fn changes(report: &IndexReport) -> [u64; 3] {
    [report.files_new(), report.files_changed(), report.files_removed()]
}

fn stored_bytes(lake: &Lake) -> u64 {
    fs::read_dir(lake.home()).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}

#[test]
fn only_the_very_same_file_counts() {
    let lake = Lake::numbered(9);
    lake.index(&["id"]);
    lake.write("part=9/new.parquet", "id: int64 = [55]");
    fs::remove_file(lake.root().join("part=2/002.parquet")).unwrap();
    // In place, at the same size, and with its time put back.
    let path = lake.root().join("part=1/004.parquet");
    let before = fs::metadata(&path).unwrap();
    lake.write("part=1/004.parquet", "id: int32 = [77, 79]");
    File::options().write(true).open(&path).unwrap().set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().len(), before.len());

    let status = Index::new(lake.root()).status().unwrap();
    assert_eq!((changes(&status), status.is_current(), status.files_covered()), ([1, 1, 1], false, 7));
    assert_eq!(lake.ask("id IN (20, 40, 55, 77, 78)"), found("77, 55", 2));
    let report = lake.index(&[]);
    assert_eq!((changes(&report), report.columns(), report.files_covered()), ([1, 1, 1], &["id".to_owned()][..], 9));
    assert_eq!(lake.ask("id IN (20, 40, 78)"), found("", 0));
    assert_eq!(lake.ask("id IN (0, 55, 77)"), found("0, 77, 55", 3));
    assert!(Index::new(lake.root()).status().unwrap().is_current());
    assert_eq!(lake.index(&["ID"]).bytes_written(), 0);
}

#[test]
fn an_update_writes_in_proportion_to_the_change_and_leaves_few_files() {
    let lake = Lake::numbered(400);
    let whole = lake.index(&["id"]).bytes();
    for number in 400..420 {
        lake.add_numbered(number);
        let report = lake.index(&[]);
        assert!(report.bytes_written() < whole / 4, "{} of {whole}", report.bytes_written());
        assert_eq!(report.bytes(), stored_bytes(&lake));
    }
    // Four tables for each of three segments, the manifest and the lock.
    assert!(fs::read_dir(lake.home()).unwrap().count() <= 14);
    assert_eq!(lake.ask("id IN (2, 4001, 4052, 4190)"), found("2, 4052, 4190", 3));
    let before = stored_bytes(&lake);
    for part in ["part=0", "part=1"] {
        fs::remove_dir_all(lake.root().join(part)).unwrap();
    }
    assert!(lake.index(&[]).bytes() < before / 2);
    assert_eq!(lake.ask("id IN (2, 20, 21, 4190)"), found("20, 4190", 2));
    assert_eq!(lake.scan("TRUE", trusting()).count().unwrap(), 280);
}

#[test]
fn updates_and_scans_may_run_at_once() {
    let (lake, is_over) = (Lake::numbered(5), AtomicBool::new(false));
    lake.index(&["id"]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                assert_eq!(lake.scan("id IN (2, 11, 40)", trusting()).count().unwrap(), 2);
            }
        });
        let mut outcomes = Vec::new();
        for number in 5..12 {
            lake.add_numbered(number);
            outcomes.extend([(); 2].map(|()| scope.spawn(|| lake.index(&[]))).map(|update| update.join().is_ok()));
        }
        is_over.store(true, Ordering::Relaxed);
        assert_eq!(outcomes, [true; 14]);
    });
    let status = Index::new(lake.root()).status().unwrap();
    assert_eq!((status.is_current(), status.files_covered(), status.bytes()), (true, 12, stored_bytes(&lake)));
}

#[test]
fn an_update_that_stops_leaves_the_index_as_it_was() {
    let lake = Lake::numbered(3);
    lake.index(&[]);
    (3..40).for_each(|number| lake.add_numbered(number));
    let cancellation = Cancellation::new();
    let index = Index::with_options(lake.root(), Options::new().threads(1)).cancel_on(cancellation.clone());
    let stopped = index.on_progress(move |done, files| {
        if 2 * done > files {
            cancellation.cancel()
        }
    });
    assert_eq!(stopped.update().unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(lake.scan("TRUE", trusting()).count().unwrap(), 6);

    // What a killed update leaves goes with the next, and nobody else's files do.
    lake.put("_unionscan/unionscan-0123456789abcdef.files.arrow", "half a table");
    lake.put("_unionscan/notes.arrow", "mine");
    assert_eq!(lake.index(&[]).bytes() + 4, stored_bytes(&lake));
}

#[test]
fn a_file_over_a_limit_is_left_out() {
    let lake = Lake::numbered(3);
    let wide: Vec<_> = (0..500).map(|number| format!("c{number}: int8 = [1]")).collect();
    lake.write("part=0/wide.parquet", &wide.join("; "));
    let limited = Options::new().limits(Limits::new().max_footer_size(20_000));
    let report = Index::with_options(lake.root(), limited).column("id").update().unwrap();
    assert_eq!((report.files(), report.files_covered()), (4, 3));
    assert_eq!(report.warnings().iter().map(|own| own.kind()).collect::<Vec<_>>(), [WarningKind::NotIndexed]);
}

#[test]
fn an_index_of_another_table_is_not_taken_for_its_own() {
    let (lake, other) = (Lake::numbered(3), Lake::numbered(1));
    Index::with_options(other.root(), Options::new().index(lake.home())).update().unwrap();
    assert_eq!(lake.ask("id = 20"), found("20", 3));
    assert_eq!(lake.scan("TRUE", trusting()).count().unwrap_err().kind(), ErrorKind::NotFound);
}
