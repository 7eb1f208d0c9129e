//! A real S3 server. `.ci/s3` starts MinIO and runs these.

use std::io::{BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;

use futures::{StreamExt, TryStreamExt};
use unionscan::object_store::ObjectStoreExt;
use unionscan::object_store::aws::AmazonS3Builder;
use unionscan::object_store::path::Path;
use unionscan::{Dataset, ErrorKind, Index, Options, Scan};

use crate::files::samples::{SELECTIONS, TREE, assert_fails, ids, one_row, parquet};
use crate::remote::mock::{SECRET, s3_options};
use crate::remote::server::{Fault, Request, Response, Server, read_head};

const REGION: &str = "eu-west-1";

fn endpoint() -> String {
    std::env::var("MINIO_ENDPOINT").expect("run these tests through .ci/s3")
}

fn options(endpoint: &str) -> Options {
    s3_options(endpoint).storage_option("region", REGION)
}

fn upload(files: impl IntoIterator<Item = (String, Vec<u8>)>) {
    let builder = AmazonS3Builder::new().with_endpoint(endpoint()).with_allow_http(true).with_region(REGION);
    let store = builder.with_bucket_name("lake").with_access_key_id("tester").with_secret_access_key(SECRET);
    let store = &store.build().unwrap();
    let puts = futures::stream::iter(files)
        .map(|(key, bytes)| async move { store.put(&Path::parse(key)?, bytes.into()).await });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(puts.buffer_unordered(8).try_collect::<Vec<_>>()).unwrap();
}

/// Asks in HTTP/1.0, so that the answer ends with its connection and is not chunked.
fn forward(request: &Request) -> Response {
    let mut stream = TcpStream::connect(endpoint().trim_start_matches("http://")).unwrap();
    let headers: String = request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    stream.write_all(format!("{} {} HTTP/1.0\r\n{headers}\r\n", request.method, request.target).as_bytes()).unwrap();
    let (mut reader, mut body) = (BufReader::new(stream), Vec::new());
    let (words, mut headers) = read_head(&mut reader).unwrap();
    reader.read_to_end(&mut body).unwrap();
    headers.entry("content-length".into()).or_insert(body.len().to_string());
    Response { status: words[1].parse().unwrap(), headers: headers.into_iter().collect(), body }
}

#[test]
#[ignore = "needs MinIO"]
fn urls_name_the_same_files_as_local_paths() {
    upload(TREE.iter().map(|&(key, id)| (format!("tree/{key}"), one_row(id))));
    for (paths, expected) in SELECTIONS {
        let urls = paths.iter().map(|path| format!("s3://lake/tree/{path}"));
        assert_eq!(ids(&Scan::with_options(urls, options(&endpoint()))), *expected, "{paths:?}");
    }
}

#[test]
#[ignore = "needs MinIO"]
fn answers_equal_the_local_ones_while_a_tenth_of_the_requests_fail() {
    let names = ["a b", "100%", "%41", "a+b", "é ü", "日本", "a&b'<c>", "a#b"];
    let small = (0..1200).map(|id| (format!("n={}/{}-{id}.parquet", id % 7, names[id as usize % 8]), one_row(id)));
    let large = (1..4).map(|n| (format!("n={n}/large.parquet"), parquet(n * 200_000..n * 200_000 + 150_000)));
    let files: Vec<_> = small.chain(large).collect();
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in &files {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    upload(files.into_iter().map(|(name, bytes)| (format!("odd keys+%/{name}"), bytes)));

    let proxy = Server::start(forward);
    let random = Mutex::new(fastrand::Rng::with_seed(1));
    proxy.inject(move |_| Fault::PASSING.get(random.lock().unwrap().usize(..10 * Fault::PASSING.len())).copied());
    for (filter, rows) in [("id >= 0", 451_200), ("id = 412345 OR id = 77", 2), ("n = 2 AND id < 400010", 182)] {
        let expected = ids(&Scan::new([folder.path()]).filter(filter.parse().unwrap()));
        assert_eq!(expected.len(), rows);
        for endpoint in [endpoint(), proxy.endpoint()] {
            let scan = Scan::with_options(["s3://lake/odd keys+%"], options(&endpoint).max_requests(32));
            assert!(ids(&scan.filter(filter.parse().unwrap())) == expected, "{filter} at {endpoint}");
        }
    }
}

#[test]
#[ignore = "needs MinIO"]
fn an_overwrite_is_an_error() {
    upload([("changing/a.parquet".into(), parquet(0..50_000))]);
    let urls = ["s3://lake/changing", "s3://lake/changing/a.parquet"];
    let datasets = urls.map(|url| Dataset::open_with([url], options(&endpoint())).unwrap());
    upload([("changing/a.parquet".into(), parquet(50_000..100_000))]);
    datasets.iter().for_each(|dataset| assert_fails(&dataset.scan(), ErrorKind::Changed, &["changing/a.parquet"]));
}

#[test]
#[ignore = "needs MinIO"]
fn updates_at_once_leave_one_whole_index() {
    let (url, options) = ("s3://lake/indexed", options(&endpoint()));
    let index = Index::with_options(url, options.clone()).column("id");
    for round in 1..=3 {
        upload((0..40).map(|n| (format!("indexed/round={round}/{n}.parquet"), one_row(round * 100 + n))));
        std::thread::scope(|scope| _ = [(); 3].map(|()| scope.spawn(|| index.update().unwrap())));
        let status = index.status().unwrap();
        assert_eq!((status.is_current(), status.files_covered(), status.warnings()), (true, 40 * round as u64, vec![]));
    }
    upload([("indexed/round=2/7.parquet".into(), one_row(999))]);
    for (below, trusts, filter, expected, footers) in [
        ("", false, "id IN (105, 207, 999)", &[105, 999][..], 2),
        ("/round=3", false, "id = 311", &[311], 1),
        ("/round=[13]/*", true, "id IN (105, 208)", &[105], 1),
    ] {
        let scan = Scan::with_options([format!("{url}{below}")], options.clone().trust_index(trusts));
        let scan = scan.filter(filter.parse().unwrap());
        assert_eq!((&ids(&scan)[..], scan.explain().unwrap().stats().footers_read()), (expected, footers), "{below}");
    }
    let stale = Scan::with_options([url], options.trust_index(true)).filter("id = 207".parse().unwrap());
    assert_fails(&stale, ErrorKind::Changed, &["round=2/7.parquet", "since it was indexed"]);
}

#[test]
#[ignore = "needs MinIO"]
fn an_empty_object_has_no_rows() {
    upload([("empty/a.parquet".into(), Vec::new()), ("empty/b.parquet".into(), one_row(1))]);
    let urls = ["s3://lake/empty/a.parquet", "s3://lake/empty/b.parquet"];
    assert_eq!(ids(&Scan::with_options(urls, options(&endpoint()))), [1]);
}

#[test]
#[ignore = "needs MinIO"]
fn a_wrong_setting_is_named() {
    upload([("settings/a.parquet".into(), one_row(1))]);
    let with = |key, value| options(&endpoint()).storage_option(key, value);
    for path in ["settings", "settings/a.parquet"] {
        for (bucket, options, kind, words) in [
            ("typo", options(&endpoint()), ErrorKind::NotFound, "the bucket does not exist"),
            ("lake", with("access_key_id", "typo"), ErrorKind::PermissionDenied, "the access key is not known"),
            ("lake", with("secret_access_key", "typo"), ErrorKind::PermissionDenied, "the secret key"),
            ("lake", with("region", "ap-south-1"), ErrorKind::InvalidArgument, "the region is wrong"),
            ("lake", options(&endpoint()).anonymous(true), ErrorKind::PermissionDenied, "access is denied"),
        ] {
            assert_fails(&Scan::with_options([format!("s3://{bucket}/{path}")], options), kind, &[words]);
        }
    }
}
