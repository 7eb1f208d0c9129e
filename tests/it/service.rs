//! What a service needs: async calls, errors that a program can take apart, and answers from metadata alone.

use std::error::Error as _;
use std::io;

use futures::{FutureExt, StreamExt, TryStreamExt};
use unionscan::{Dataset, ErrorKind, Options, Scan};

use crate::support::{Files, batches, one_thread, schema_text, settle, text_of};

fn files() -> Files {
    Files::of([
        "a.parquet id: int8 = [1, 2]; x: float64 = [0.5, null]",
        "b.orc id: int64 = [3, 4]; code: string = ['a', 'b']",
    ])
}

/// On no runtime at all.
fn block_on<T>(future: impl Future<Output = T>) -> T {
    let mut future = std::pin::pin!(future);
    std::iter::repeat_with(|| (&mut future).now_or_never()).flatten().next().unwrap()
}

fn sendable<T: Send>(future: T) -> T {
    future
}

/// The caller is the pool's only thread, so a call that blocked or did the work itself would be ready at once.
#[test]
fn async_calls_wait_without_blocking() {
    let pool = one_thread();
    let Files { paths, options, .. } = files().with(|options| options.thread_pool(pool.clone()));
    let mut opening = Box::pin(sendable(Dataset::open_async(&paths, options)));
    assert!(pool.install(|| (&mut opening).now_or_never()).is_none());
    let scan = block_on(opening).unwrap().scan().filter("id > 1".parse().unwrap());
    assert!(pool.install(|| scan.count_async().now_or_never().is_none() && scan.plan_async().now_or_never().is_none()));
    settle(&pool);
    assert_eq!(block_on(sendable(scan.count_async())).unwrap(), 3);
    assert_eq!(block_on(sendable(scan.plan_async())).unwrap().max_rows(), 4);
    assert_eq!(block_on(Dataset::open_async(["data/none"], Options::new())).unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn a_stream_tells_its_schema_before_and_after_its_batches() {
    let mut stream = files().scan().select(["id"]).stream();
    assert_eq!(schema_text(&block_on(sendable(stream.schema())).unwrap()), "id: int64");
    assert_eq!(text_of(&block_on((&mut stream).try_collect::<Vec<_>>()).unwrap()), "1, 2, 3, 4");
    assert_eq!(schema_text(&block_on(stream.schema()).unwrap()), "id: int64");

    for asks_first in [true, false] {
        let mut failing = files().scan().select(["none"]).stream();
        assert!(!asks_first || block_on(failing.schema()).is_err());
        assert_eq!(block_on(failing.next()).unwrap().unwrap_err().kind(), ErrorKind::UnknownColumn);
        assert_eq!(block_on(failing.schema()).unwrap_err().kind(), ErrorKind::UnknownColumn);
        assert!(block_on(failing.next()).is_none());
    }
}

#[test]
fn an_error_gives_its_column() {
    let conflicting =
        Files::of(["a.parquet p: struct<n: int8> = [{'n': 1}]", "b.orc p: struct<n: string> = [{'n': 'x'}]"]);
    for (scan, column) in [
        (files().scan().select(["cdoe"]), Some("cdoe")),
        (files().filter("cdoe = 'a'"), Some("cdoe")),
        (files().cast("code", "int8").scan(), Some("code")),
        (files().cast("cdoe", "int8").scan(), Some("cdoe")),
        (conflicting.scan(), Some("p.n")),
        (Scan::new(["data/none"]), None),
    ] {
        assert_eq!(batches(&scan).unwrap_err().column(), column, "{scan:?}");
    }
}

#[cfg(unix)]
#[test]
fn an_error_gives_the_systems_own() {
    let folder = tempfile::tempdir().unwrap();
    let circle = folder.path().join("circle");
    std::os::unix::fs::symlink(&circle, &circle).unwrap();
    let error = Scan::new([&circle]).count().unwrap_err();
    let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    assert_eq!(source.and_then(io::Error::raw_os_error), std::fs::metadata(&circle).unwrap_err().raw_os_error());
}

#[test]
fn a_summary_from_metadata_has_only_what_is_proven() {
    let flights = Scan::new(["data/flights"]).select(["dep_delay", "distance", "dep_delay + 1 AS later"]);
    let summary = flights.summary_from_metadata().unwrap().unwrap();
    // A float may hide NaN, and an expression has no statistics.
    assert_eq!(schema_text(&summary.extremes().schema()), "dep_delay: int64");
    assert_eq!((summary.rows(), summary.columns()[0].nulls()), (336_776, 8255));
    assert_eq!((text_of(&[summary.extremes()]), summary.stats().rows_scanned()), ("-43, 1301".into(), 0));
    assert!(flights.filter("dep_delay > 0".parse().unwrap()).summary_from_metadata().unwrap().is_none());
}
