//! Indexes in an object store, and the one that the first release with indexes stored.

use std::path::Path;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures::{FutureExt, TryStreamExt};
use unionscan::object_store::memory::InMemory;
use unionscan::object_store::{ObjectStore, ObjectStoreExt};
use unionscan::{ErrorKind, Index, Options, Scan};

use crate::support::spec::batch;
use crate::support::{assert_fails, parquet, rows, stats};

/// It answers at once, and numbers its ETags from 0.
#[derive(Clone, Default)]
pub struct Bucket(Arc<InMemory>);

impl Bucket {
    pub const TABLE: &str = "memory://bucket/table";

    pub fn put(&self, name: &str, bytes: impl Into<Bytes>) {
        self.0.put(&format!("table/{name}").into(), bytes.into().into()).now_or_never().unwrap().unwrap();
    }

    fn put_ids(&self, name: &str, ids: &str) {
        self.put(name, parquet(&batch(&format!("id: int64 = [{ids}]"))));
    }

    pub fn reached_by(&self, options: Options) -> Options {
        options.object_store("memory://bucket", self.0.clone())
    }

    pub fn index(&self) -> Index {
        Index::with_options(Self::TABLE, self.reached_by(Options::new()))
    }

    fn scan(&self, below: &str, filter: &str, options: Options) -> Scan {
        Scan::with_options([format!("{}{below}", Self::TABLE)], self.reached_by(options))
            .filter(filter.parse().unwrap())
    }

    fn index_files(&self) -> Vec<(String, u64)> {
        let objects: Vec<_> =
            self.0.list(Some(&"table/_unionscan".into())).try_collect().now_or_never().unwrap().unwrap();
        objects.iter().map(|object| (object.location.filename().unwrap().to_owned(), object.size)).collect()
    }
}

fn thirty_files() -> Bucket {
    let bucket = Bucket::default();
    (0..30).for_each(|n| bucket.put_ids(&format!("day={}/{n:02}.parquet", n % 3), &format!("{n}, {}", 100 + n)));
    bucket
}

#[test]
fn a_scan_takes_a_few_requests_before_its_data() {
    let bucket = thirty_files();
    // The listing, and a request for each file.
    assert_eq!(stats(&bucket.scan("", "id = 7", Options::new())).requests(), 31);
    bucket.index().column("id").update().unwrap();
    // The manifest, the four tables and the file. A look at a folder above finds the manifest, or finds nothing.
    for (below, trusts, requests) in [("", false, 7), ("/day=1", false, 7), ("/*/*", false, 7), ("/day=1", true, 8)] {
        let scan = bucket.scan(below, "id = 7", Options::new().trust_index(trusts));
        assert_eq!(
            (rows(&scan), stats(&scan).footers_read(), stats(&scan).requests()),
            ("7|1".into(), 1, requests),
            "{below}"
        );
    }
}

#[test]
fn an_object_is_known_by_its_etag() {
    let bucket = thirty_files();
    bucket.index().column("id").update().unwrap();
    bucket.put_ids("day=1/07.parquet", "50, 150");
    assert_eq!(rows(&bucket.scan("", "id IN (7, 50)", Options::new())), "50|1");
    let trusted = bucket.scan("", "id IN (7, 50)", Options::new().trust_index(true));
    assert_fails(&trusted, ErrorKind::Changed, &["07.parquet", "since it was indexed"]);
    assert_eq!(bucket.index().update().unwrap().files_changed(), 1);
    assert_eq!(rows(&trusted), "50|1");
}

#[test]
fn an_update_that_is_overtaken_starts_again() {
    let bucket = thirty_files();
    for round in 0..4 {
        bucket.put_ids(&format!("day=5/{round}.parquet"), "200");
        let rival = Mutex::new(Some(bucket.clone()));
        let overtaken = bucket.index().on_progress(move |_, _| {
            let Some(bucket) = rival.lock().unwrap().take() else { return };
            bucket.put_ids(&format!("day=6/{round}.parquet"), "300");
            let own_threads = bucket.reached_by(Options::new().threads(1));
            std::thread::spawn(|| Index::with_options(Bucket::TABLE, own_threads).update().unwrap()).join().unwrap();
        });
        let report = overtaken.update().unwrap();
        assert_eq!((report.files_covered(), report.bytes_written()), (32 + 2 * round, 0));
        assert_eq!(report.bytes(), bucket.index_files().iter().map(|(_, bytes)| bytes).sum::<u64>());
    }
}

/// The fixture was made from these files, put in this order, with `--column dest`. A release that believes other statistics
/// may warn instead of skipping, but must then bring it up to date with its columns.
#[test]
fn an_index_of_version_1_opens() {
    let (bucket, root) = (Bucket::default(), Path::new(env!("CARGO_MANIFEST_DIR")));
    for name in ["2013-01.orc", "2013-07.parquet", "2013-11.parquet"] {
        bucket.put(name, std::fs::read(root.join("data/flights").join(name)).unwrap());
    }
    for file in std::fs::read_dir(root.join("tests/fixtures/index_v1")).unwrap().map(Result::unwrap) {
        bucket.put(&format!("_unionscan/{}", file.file_name().to_str().unwrap()), std::fs::read(file.path()).unwrap());
    }
    // The counts are pyarrow's.
    for (filter, count, footers) in [("TRUE", 83_697, 0), ("dest = 'LEX'", 1, 1), ("dep_delay > 1100", 2, 1)] {
        let counted = bucket.scan("", filter, Options::new().trust_index(true)).count_with_stats().unwrap();
        assert_eq!(
            (counted.rows(), counted.stats().footers_read(), counted.warnings()),
            (count, footers, vec![]),
            "{filter}"
        );
    }
    let report = bucket.index().update().unwrap();
    assert_eq!((report.columns(), report.files_covered()), (&["dest".to_owned()][..], 3));
}
