//! Object stores and web servers: which files a URL names, and how few requests read them.

#[cfg(feature = "cli")]
mod azure;
#[cfg(feature = "cli")]
mod environment;
mod faults;
#[cfg(feature = "cli")]
mod google;
pub mod mock;
mod quirks;
pub mod server;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use futures::{FutureExt, TryStreamExt};
use unionscan::object_store::memory::InMemory;
use unionscan::object_store::path::Path;
use unionscan::object_store::{ObjectStore, ObjectStoreExt};
use unionscan::{Dataset, ErrorKind, Options, Scan, Split, WarningKind};

use crate::files::samples::{SELECTIONS, TABLE_MARKERS, TABLE_PATHS, TREE, assert_fails, ids, one_row, parquet};
use mock::Mock;
use server::Fault;

fn put(store: &dyn ObjectStore, key: &str, bytes: Vec<u8>) {
    store.put(&Path::parse(key).unwrap(), bytes.into()).now_or_never().unwrap().unwrap();
}

fn small_files(count: i64) -> Mock {
    Mock::new((0..count).map(|id| (format!("t/{id:04}.parquet"), one_row(id))))
}

#[test]
fn every_kind_of_store_names_the_same_files_as_a_disk() {
    let mock = Mock::new(TREE.iter().map(|&(key, id)| (key, one_row(id))));
    let store = Arc::new(InMemory::new());
    TREE.iter().for_each(|&(key, id)| put(&*store, key, one_row(id)));
    let options = mock.options().object_store("mine://", store.clone()).object_store("s3://other/root/", store);
    let azure = "abfss://lake@account.dfs.core.windows.net/";
    let hadoop = "wasbs://lake@account.blob.core.windows.net/";
    for root in ["s3://lake/", "gs://lake/", "az://lake/", azure, hadoop, "mine://", "s3://other/root/"] {
        let scan = |paths: &[&str]| Scan::with_options(paths.iter().map(|path| [root, path].concat()), options.clone());
        for (paths, expected) in SELECTIONS {
            assert_eq!(ids(&scan(paths)), *expected, "{root} {paths:?}");
        }
        for path in ["typo", "typo.parquet", "t/*.orc", "t/da"] {
            assert_fails(&scan(&["t", path]), ErrorKind::NotFound, &[&[root, path].concat(), "no file matches"]);
        }
    }
}

#[test]
fn urls_mix_with_local_paths_and_with_other_spellings() {
    let mock = small_files(3);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a"), one_row(7)).unwrap();
    let paths =
        ["s3a://lake/t/0002.parquet", folder.path().to_str().unwrap(), &mock.web_url("t/0001.parquet"), "s3://lake"];
    assert_eq!(ids(&Scan::with_options(paths, mock.options())), [2, 7, 1, 0, 1]);
}

/// The files are too large to come with their footers, so each part must have been asked for before it is read.
#[cfg(feature = "orc")]
#[test]
fn expressions_fetch_what_they_read() {
    use unionscan::arrow::array::{ArrayRef, Int64Array, ListBuilder, RecordBatch, StringBuilder};

    use crate::support::orc::Orc;

    let rows = 0..600_000;
    let noise = |salt: i64| rows.clone().map(move |row: i64| (row + salt).wrapping_mul(0x1e37_79b9_7f4a_7c15) >> 8);
    let mut tags = ListBuilder::new(StringBuilder::new());
    rows.clone().for_each(|row| tags.append_value([Some(if row == 400_000 { "m" } else { "a" }), Some("z")]));
    let columns: [(_, ArrayRef); 4] = [
        ("id", Arc::new(Int64Array::from_iter_values(rows.clone()))),
        ("a", Arc::new(Int64Array::from_iter_values(noise(0)))),
        ("b", Arc::new(Int64Array::from_iter_values(noise(1)))),
        ("tags", Arc::new(tags.finish())),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mock = Mock::new([("t/a.parquet", crate::support::parquet(&batch)), ("t/b.orc", Orc::of(&batch).to_bytes())]);
    let [a, b] = [0, 1].map(|salt| noise(salt).nth(400_000).unwrap());
    for filter in ["list_contains(tags, 'm')", "id * 2 = 800000", "upper(tags[1]) = 'M' AND a % 1 = 0"] {
        let scan = mock.scan("s3://lake/t").filter(filter.parse().unwrap()).select(["a - b", "len(tags)"]);
        assert_eq!(crate::support::rows(&scan), format!("{0}|2, {0}|2", a - b), "{filter}");
    }
}

#[test]
fn table_formats_are_refused_unless_raw() {
    for (marker, format) in TABLE_MARKERS {
        let files = [("lake/t/data/p.parquet", one_row(1)), ("lake/plain/metadata/q.parquet", one_row(2))];
        let mock = Mock::new(files);
        mock.put(marker, b"{}".into());
        for path in TABLE_PATHS {
            assert_fails(
                &mock.scan(&format!("s3://lake/{path}")),
                ErrorKind::Unsupported,
                &["s3://lake/lake/t", format],
            );
        }
        assert_eq!(ids(&mock.scan("s3://lake/lake/**/q.parquet")), [2]);
        assert_eq!(ids(&Scan::with_options(["s3://lake/lake/t"], mock.options().raw_files(true))), [1]);
    }
}

#[test]
fn directory_markers_are_no_files_but_empty_objects_are() {
    let mock = Mock::new([("t/", vec![]), ("t/d/", vec![]), ("t/d/a", one_row(1)), ("u", vec![]), ("u/a", one_row(2))]);
    let count = Scan::with_options(["s3://lake/t", "s3://lake/u"], mock.options()).count_with_stats().unwrap();
    assert_eq!((count.rows(), count.warnings().len()), (2, 0));

    mock.put("empty.parquet", vec![]);
    for url in ["s3://lake/empty.parquet", "s3://lake/e*", &mock.web_url("empty.parquet")] {
        let count = Scan::with_options(["s3://lake/t", url], mock.options()).count_with_stats().unwrap();
        assert_eq!((count.rows(), count.warnings()[0].kind()), (1, WarningKind::EmptyFile), "{url}");
    }
}

#[test]
fn a_small_file_costs_one_request() {
    let mock = small_files(250);
    let mut batches = Scan::with_options(["s3://lake/t"], mock.options().max_requests(4)).run().unwrap();
    assert_eq!(batches.by_ref().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 250);
    let pages = 3;
    assert_eq!(mock.server.take_requests().len(), 250 + pages);
    assert_eq!(batches.stats().requests(), 250 + pages as u64);
    assert_eq!(batches.stats().bytes_read(), (0..250).map(|id| one_row(id).len() as u64).sum::<u64>());
    assert!(mock.server.connections() < 50, "connections are reused");

    for url in ["s3://lake/t/0007.parquet", &mock.web_url("t/0007.parquet")] {
        assert_eq!(ids(&mock.scan(url)), [7]);
        assert_eq!(mock.server.take_requests().len(), 1, "{url}");
    }
}

#[test]
fn a_glob_lists_from_its_fixed_start_and_partitions_spare_requests() {
    let mock = Mock::new((0..300).map(|id| (format!("t/n={id}/a"), one_row(id))));
    let scan = Scan::with_options(["s3://lake/t/n=25?/*"], mock.options().raw_files(true));
    assert_eq!(ids(&scan.filter("n = 253".parse().unwrap())), [253]);
    let requests = mock.server.take_requests();
    assert_eq!((requests.len(), requests[0].parameter("prefix").unwrap()), (2, "t/n=25".into()));
}

#[test]
fn a_point_lookup_fetches_a_fraction_of_a_large_file() {
    let file = parquet(0..400_000);
    let size = file.len() as u64;
    let mock = Mock::new([("t/a", file)]);
    let mut batches = mock.scan("s3://lake/t").filter("id = 123456".parse().unwrap()).run().unwrap();
    assert_eq!(batches.by_ref().map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 1);
    assert!(batches.stats().bytes_read() < size / 10 && batches.stats().requests() <= 4, "{:?}", batches.stats());
}

#[test]
fn requests_overlap_up_to_the_limit() {
    let mock = small_files(24);
    let (waiting, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (group, seen) = (std::sync::Barrier::new(6), most.clone());
    // No file is served until six are asked for.
    mock.server.inject(move |request| {
        if !request.is_listing() {
            seen.fetch_max(waiting.fetch_add(1, SeqCst) + 1, SeqCst);
            group.wait();
            waiting.fetch_sub(1, SeqCst);
        }
        None
    });
    assert_eq!(ids(&Scan::with_options(["s3://lake/t"], mock.options().max_requests(6).threads(1))).len(), 24);
    assert_eq!(most.load(SeqCst), 6);
}

#[test]
fn an_object_can_be_read_without_the_right_to_list() {
    let mock = Mock::new([("a", one_row(1)), ("[b]", one_row(2))]);
    mock.server.inject(|request| request.is_listing().then_some(Fault::Status(403, "AccessDenied")));
    assert_eq!(ids(&Scan::with_options(["s3://lake/a", "s3://lake/[b]"], mock.options())), [1, 2]);
    assert_fails(&mock.scan("s3://lake/t"), ErrorKind::PermissionDenied, &["AccessDenied"]);
}

#[test]
fn a_split_reads_its_planned_version_anywhere() {
    let mock = Mock::new([("t/a?b=c", parquet(0..50_000))]);
    let store = Arc::new(InMemory::new());
    put(&*store, "a", parquet(50_000..100_000));
    let options = mock.options().object_store("mine://", store.clone());
    let dataset = Dataset::open_with(["s3://lake/t", "mine://a"], options.clone()).unwrap();
    let splits = dataset.scan().plan().unwrap().splits(2);
    let scans: Vec<_> =
        splits.iter().map(|split| Split::from_bytes(&split.to_bytes()).unwrap().scan(options.clone())).collect();
    assert_eq!(scans.iter().flat_map(ids).collect::<Vec<_>>(), Vec::from_iter(0..100_000));

    mock.put("t/a?b=c", parquet(0..50_000));
    put(&*store, "a", parquet(50_000..100_000));
    scans.iter().for_each(|scan| assert_fails(scan, ErrorKind::Changed, &[]));
}

#[test]
fn scans_run_inside_a_tokio_runtime() {
    let mock = small_files(300);
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async {
        assert_eq!(ids(&mock.scan("s3://lake/t")).len(), 300);
        let batches: Vec<_> = mock.scan("s3://lake/t").stream().try_collect().await.unwrap();
        assert_eq!(batches.iter().map(|batch| batch.num_rows()).sum::<usize>(), 300);
        drop(mock.scan("s3://lake/t").run().unwrap());
    });
}

#[test]
fn wrong_urls_and_options_are_refused_before_any_request() {
    let mock = small_files(1);
    let with = |key, value| Scan::with_options(["s3://lake/t"], mock.options().storage_option(key, value));
    for (scan, words) in [
        (with("regoin", "x"), "Did you mean `region`?"),
        (with("endpoint", "localhost:9000"), "the endpoint must be a URL"),
        (with("region", "eu west"), "the region must be"),
        (with("access_key_id", "pasted\n"), "a line break"),
        (with("read_timeout", "soon"), "not a duration"),
        (with("connect_timeout", "soon"), "settings are wrong"),
        (mock.scan("s3://la*/t"), "bucket name"),
        (mock.scan("s3://lake/t?region=x"), "--storage-option"),
        (mock.scan("http://"), "not a valid URL"),
        (Scan::with_options(["s3://lake/t"], mock.options().max_requests(0)), "at least 1"),
    ] {
        assert_fails(&scan, ErrorKind::InvalidArgument, &[words]);
    }
    assert_fails(&mock.scan("hdfs://name/t"), ErrorKind::Unsupported, &["hdfs://"]);
    assert_fails(
        &Scan::with_options(["."], Options::new().storage_option("x", "y")),
        ErrorKind::InvalidArgument,
        &["`x`"],
    );
    assert!(mock.server.take_requests().is_empty());
}
