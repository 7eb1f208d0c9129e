//! Servers that fail, stall, refuse or change their files.

use std::net::TcpListener;

use unionscan::{Dataset, ErrorKind, Options, Scan, Split};

use super::mock::{Mock, SECRET, s3_options};
use super::server::Fault;
use crate::files::samples::{assert_fails, failure, ids, one_row, parquet};

const ROWS: i64 = 100_000;

fn large_file() -> Mock {
    Mock::new([("t/a.parquet", parquet(0..ROWS))])
}

fn urls(mock: &Mock) -> [String; 3] {
    ["s3://lake/t".into(), "s3://lake/t/a.parquet".into(), mock.web_url("t/a.parquet")]
}

#[track_caller]
fn assert_whole(scan: &Scan) {
    assert!(ids(scan).into_iter().eq(0..ROWS));
}

#[test]
fn each_kind_of_request_outlasts_each_passing_fault() {
    let outlast = |fault| {
        let mock = large_file();
        mock.server.inject(move |request| [0, 2, 4].contains(&request.number).then_some(fault));
        for url in urls(&mock) {
            assert_whole(&Scan::with_options([&url], mock.options().storage_option("read_timeout", "2s")));
            assert!(mock.server.take_requests().len() > 3, "{fault:?} {url}");
        }
    };
    std::thread::scope(|scope| {
        for fault in Fault::PASSING.into_iter().chain([Fault::Stall, Fault::StallInBody]) {
            scope.spawn(move || outlast(fault));
        }
    });
}

#[test]
fn a_cut_body_is_resumed_and_not_fetched_again() {
    let mock = large_file();
    let dataset = Dataset::open_with(["s3://lake/t"], mock.options()).unwrap();
    let bytes_read = || {
        let mut batches = dataset.scan().run().unwrap();
        batches.by_ref().for_each(|batch| drop(batch.unwrap()));
        mock.server.take_requests();
        batches.stats().bytes_read()
    };
    let undisturbed = bytes_read();
    mock.server.inject(|request| (request.number < 12).then_some(Fault::CutBody));
    assert_eq!(bytes_read(), undisturbed);
}

#[test]
fn a_server_that_ignores_ranges_sends_its_file_once() {
    let mock = large_file();
    for fault in [Fault::IgnoreRange, Fault::IgnoreRangeAndLength] {
        mock.server.inject(move |_| Some(fault));
        let scan = mock.scan(&mock.web_url("t/a.parquet"));
        assert_whole(&scan);
        assert_eq!(mock.server.take_requests().len(), 1);

        let splits = scan.plan().unwrap().splits(3);
        let restored = splits.iter().map(|split| Split::from_bytes(&split.to_bytes()).unwrap());
        assert!(restored.flat_map(|split| ids(&split.scan(Options::new()))).eq(0..ROWS));
        mock.server.take_requests();
    }
}

#[test]
fn a_server_may_refuse_to_count_from_the_end() {
    let mock = large_file();
    let is_suffix = |range: &String| range.starts_with("bytes=-");
    mock.server
        .inject(move |request| request.headers.get("range").is_some_and(is_suffix).then_some(Fault::Status(400, "")));
    urls(&mock).iter().for_each(|url| assert_whole(&mock.scan(url)));
}

#[test]
fn an_overwritten_or_deleted_object_is_an_error() {
    let mock = large_file();
    for fault in [None, Some(Fault::IgnoreIfMatch), Some(Fault::Untagged)] {
        mock.server.inject(move |_| fault);
        for url in urls(&mock) {
            mock.put("t/a.parquet", parquet(0..ROWS));
            let dataset = Dataset::open_with([&url], mock.options().skip_corrupt(true)).unwrap();
            mock.put("t/a.parquet", parquet(ROWS..2 * ROWS));
            assert_fails(&dataset.scan(), ErrorKind::Changed, &["t/a.parquet", "changed"]);
            mock.put("t/a.parquet", one_row(1));
            assert_fails(&dataset.scan(), ErrorKind::Changed, &["changed"]);
            mock.delete("t/a.parquet");
            assert_fails(&dataset.scan(), ErrorKind::Changed, &["removed"]);
        }
    }
}

#[test]
fn a_refusal_says_what_is_wrong_and_is_not_retried() {
    let mock = large_file();
    for (fault, kind, words) in [
        (Fault::Status(404, "NoSuchBucket"), ErrorKind::NotFound, "the bucket does not exist"),
        (Fault::Status(403, "InvalidAccessKeyId"), ErrorKind::PermissionDenied, "the access key is not known"),
        (Fault::Status(403, "SignatureDoesNotMatch"), ErrorKind::PermissionDenied, "the secret key"),
        (Fault::Status(400, "ExpiredToken"), ErrorKind::PermissionDenied, "has expired"),
        (Fault::Status(400, "AuthorizationHeaderMalformed"), ErrorKind::InvalidArgument, "the region is wrong"),
        (Fault::WrongRegion("eu-north-1"), ErrorKind::InvalidArgument, "AWS_REGION=eu-north-1"),
        (Fault::Status(404, ""), ErrorKind::NotFound, "endpoint"),
    ] {
        mock.server.inject(move |_| Some(fault));
        let options = mock.options().storage_option("region", "us-west-2");
        assert_fails(&Scan::with_options(["s3://lake/t/"], options), kind, &["s3://lake/t/", words]);
        assert_eq!(mock.server.take_requests().len(), 1);
    }
    mock.server.inject(|_| None);
    for url in ["gs://typo/t", "az://typo/t", "s3://typo/a.parquet"] {
        assert_fails(&mock.scan(url), ErrorKind::NotFound, &["the bucket does not exist"]);
    }
}

#[test]
fn skipping_damage_hides_no_refusal() {
    let mock = large_file();
    for first_refused in [1, 2] {
        mock.server.take_requests();
        mock.server
            .inject(move |request| (request.number >= first_refused).then_some(Fault::Status(403, "AccessDenied")));
        let scan = Scan::with_options(["s3://lake/t"], mock.options().skip_corrupt(true));
        assert_fails(&scan, ErrorKind::PermissionDenied, &["s3://lake/t/a.parquet", "access is denied"]);
    }
}

#[test]
fn a_lasting_fault_ends_in_an_error_that_skipping_damage_does_not_hide() {
    // On an address of its own where there is one, so that no other test takes the port.
    let closed = format!(
        "http://{}",
        TcpListener::bind("127.0.0.2:0").or_else(|_| TcpListener::bind("127.0.0.1:0")).unwrap().local_addr().unwrap()
    );
    let faults =
        [(Fault::Status(503, "SlowDown"), "SlowDown"), (Fault::Disconnect, "cannot reach"), (Fault::Stall, "in time")];
    // Each waits through its pauses, so they run side by side.
    std::thread::scope(|scope| {
        for (fault, words) in faults {
            scope.spawn(move || {
                let mock = large_file();
                mock.server.inject(move |request| (request.number > 0).then_some(fault));
                let options = mock.options().skip_corrupt(true).storage_option("read_timeout", "2s");
                assert_fails(&Scan::with_options(["s3://lake/t"], options), ErrorKind::Io, &["t/a.parquet", words]);
            });
        }
        scope.spawn(|| {
            let mock = large_file();
            mock.server.inject(|_| Some(Fault::Stall));
            assert_fails(&mock.scan("s3://lake/t"), ErrorKind::Io, &["did not answer", &mock.server.endpoint()]);
            assert_eq!(mock.server.take_requests().len(), 2);
        });
        assert_fails(
            &Scan::with_options(["s3://lake/t"], s3_options(&closed)),
            ErrorKind::Io,
            &["cannot reach", &closed],
        );
    });
}

#[test]
fn credentials_reach_the_server_and_nothing_else() {
    let mock = large_file();
    let web = mock.web_url(&format!("t/a.parquet?sig={SECRET}%2B")).replace("://", &format!("://me:{SECRET}@"));
    for url in [&web, &format!("az://lake/t?sv=1&sig={SECRET}"), "s3://lake/t"] {
        mock.server.inject(|_| None);
        let options = mock.options().storage_option("aws_session_token", SECRET).with_filename("file");
        let scan = Scan::with_options([url], options.clone());
        assert_whole(&scan);
        assert!(mock.server.take_requests().iter().all(|request| format!("{request:?}").contains(SECRET)));

        let split = scan.plan().unwrap().splits(1).remove(0);
        let mut shown = vec![
            format!("{options:?} {scan:?} {split:?}"),
            scan.explain().unwrap().files()[0].path().into(),
            format!("{:?}", scan.run().unwrap().next().unwrap().unwrap().slice(0, 1)),
            String::from_utf8_lossy(&split.to_bytes()).into(),
        ];
        mock.server.inject(|_| Some(Fault::Status(403, "AccessDenied")));
        shown.push(format!("{:?}", failure(&scan)));
        shown.iter().for_each(|text| assert!(!text.contains(SECRET), "{text}"));
        mock.server.take_requests();
    }
}

#[test]
fn a_signed_url_is_sent_as_typed_and_is_not_stored() {
    let mock = Mock::new([("a b", one_row(1))]);
    let scan = mock.scan(&mock.web_url("%61%20b?z=%2f&a=+").replace("://", "://Aladdin:open%20sesame@"));
    assert_eq!(ids(&scan), [1]);
    let request = mock.server.take_requests().remove(0);
    assert_eq!(request.target, "/lake/%61%20b?z=%2f&a=+");
    // The example of RFC 7617.
    assert_eq!(request.headers["authorization"], "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==");

    let split = Split::from_bytes(&scan.plan().unwrap().splits(1)[0].to_bytes()).unwrap();
    assert_fails(&split.scan(Options::new()), ErrorKind::InvalidArgument, &["does not keep"]);
}
