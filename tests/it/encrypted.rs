//! Encrypted Parquet. `tests/fixtures/write_sealed.py` says what the files hold.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use unionscan::{ErrorKind, Index, KeyRequest, Keyring, Options, Rule, Scan, Split, Verification, WarningKind};

use crate::cli::Folder;
use crate::remote::mock::Mock;
use crate::support::{Files, assert_error, assert_fails, batches, rows, stats};

const KEY: &[u8; 16] = b"sixteen byte key";
const IN_BASE64: &str = "c2l4dGVlbiBieXRlIGtleQ==";

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("tests/fixtures/encrypted/{name}.parquet")).unwrap()
}

fn with_keys(name: &str, keys: Keyring) -> Files {
    Files::one(name, fixture(name)).with(|options| options.keys(keys))
}

/// The KMS of Spark's files only spells a key in base64.
fn unwrapped(request: &KeyRequest<'_>) -> Option<Vec<u8>> {
    let material: serde_json::Value = serde_json::from_slice(request.metadata()).ok()?;
    BASE64_STANDARD.decode(material["wrappedDEK"].as_str()?).ok()
}

fn all_keys() -> Keyring {
    Keyring::new().footer_key(*KEY).callback(|request| Ok(unwrapped(request)))
}

/// Of `spark_v2`: the footer's, and then those of `even`, `secret` and `point.x`.
fn keys_of_spark() -> Vec<Vec<u8>> {
    let seen = Arc::new(Mutex::new(std::collections::BTreeMap::new()));
    let noted = seen.clone();
    let note = move |request: &KeyRequest<'_>| {
        noted.lock().unwrap().insert(request.column().unwrap_or_default().to_owned(), unwrapped(request).unwrap());
        Ok(unwrapped(request))
    };
    batches(&with_keys("spark_v2", Keyring::new().callback(note)).scan()).unwrap();
    ["", "even", "secret", "point.x"].map(|name| seen.lock().unwrap()[name].clone()).into()
}

#[test]
fn each_writers_files_mix_with_plain_ones() {
    let plain = Files::of(["plain.orc id: int64 = [4]; secret: string = ['open']"]);
    let names = ["duckdb", "pyarrow_ctr", "pyarrow_signed", "spark_v2"];
    let files = names.iter().fold(plain, |files, name| files.and(name, fixture(name))).with(|own| own.keys(all_keys()));
    assert_eq!(rows(&files.filter("id = 4").select(["secret"])), "open, s1, s1, s1, s2");
    assert_eq!(rows(&files.filter("id = 1500").select(["even", "point"])), "382|{x: 150, y: 0}");
    assert_eq!(files.filter("secret IS NULL").count().unwrap(), 182);
}

#[test]
fn statistics_indexes_bloom_filters_and_dictionaries_still_skip() {
    let files = with_keys("spark_v2", all_keys());
    let skipped = |filter, rule| stats(&files.filter(filter)).skipped(rule).rows();
    assert_eq!(skipped("point.x = 150", Rule::RowGroupStatistics), 1000);
    assert_eq!(skipped("point.x = 150", Rule::PageIndex), 750);
    assert_eq!(skipped("even = 10001", Rule::BloomFilter), 2000);
    assert_eq!(skipped("secret = 's1'", Rule::Dictionary), 2000);
    assert_eq!(rows(&files.filter("even = 382").select(["id"])), "1500");
}

#[test]
fn only_the_columns_that_are_read_need_their_keys() {
    let [footer, even, secret, x] = keys_of_spark().try_into().unwrap();
    let some = Keyring::new().footer_key(footer).column_key("EVEN", even).column_key("point", x);
    let files = with_keys("spark_v2", some.clone());
    assert_eq!(rows(&files.dataset().scan().filter("even = 382".parse().unwrap()).select(["point.x"])), "150");
    assert_fails(&files.scan(), ErrorKind::Encrypted, &["spark_v2", "column secret", "was not given"]);
    assert_fails(&files.filter("secret IS NULL").select(["id"]), ErrorKind::Encrypted, &["column secret"]);
    let wrong = with_keys("spark_v2", some.clone().column_key("secret", *KEY));
    assert_fails(&wrong.scan(), ErrorKind::Encrypted, &["spark_v2", "column secret", "is wrong"]);
    assert_eq!(
        rows(&with_keys("spark_v2", some.column_key("secret", secret)).filter("id = 2").select(["secret"])),
        "s4"
    );

    let signed = with_keys("spark_wrapped_twice", Keyring::new());
    assert_eq!(rows(&signed.filter("id = 3").select(["point.y"])), "1");
    let refuse_columns =
        |request: &KeyRequest<'_>| request.column().map_or(Ok(unwrapped(request)), |own| Err(own.into()));
    let dataset = with_keys("spark_v2", Keyring::new().callback(refuse_columns)).dataset();
    assert_eq!(dataset.scan().filter("id < 7".parse().unwrap()).count().unwrap(), 7);
}

#[test]
fn a_wrong_key_is_skipped_as_a_missing_one_is() {
    for name in ["duckdb", "pyarrow_ctr", "pyarrow_signed"] {
        for keys in [Keyring::new(), Keyring::new().footer_key([7; 16]), Keyring::new().footer_key([7; 32])] {
            let files = with_keys(name, keys);
            assert_fails(&files.scan(), ErrorKind::Encrypted, &[name, "--key-file", "--skip-corrupt"]);
            let files = files.and_batch("b.orc", &crate::support::spec::batch("id: int64 = [1]"));
            assert_eq!(rows(&files.with(|options| options.skip_corrupt(true)).scan().select(["id"])), "1");
        }
    }
    assert_fails(
        &with_keys("duckdb", Keyring::new().footer_key([7; 5])).scan(),
        ErrorKind::InvalidArgument,
        &["5 bytes"],
    );
}

#[test]
fn a_stored_prefix_must_be_the_given_one() {
    let under = |prefix| with_keys("pyarrow_ctr", Keyring::new().footer_key(*KEY).aad_prefix(prefix)).scan();
    assert_eq!(under("ctr").count().unwrap(), 100);
    assert_fails(&under("other"), ErrorKind::Encrypted, &["aad_prefix"]);
}

#[test]
fn no_changed_byte_changes_a_row() {
    for name in ["duckdb", "pyarrow_signed"] {
        let (whole, mut named_columns) = (fixture(name), 0);
        let read = |bytes: Vec<u8>| batches(&Files::one(name, bytes).with(|own| own.keys(all_keys())).filter("id > 0"));
        let expected = read(whole.clone()).unwrap();
        for place in 0..whole.len() {
            let mut changed = whole.clone();
            changed[place] ^= 1 << (place % 8);
            match read(changed) {
                Ok(found) => assert_eq!(found, expected, "byte {place} of {name}"),
                Err(error) => {
                    assert!(error.path() == Some(name) && error.kind() != ErrorKind::Internal, "{error}");
                    named_columns += usize::from(error.column().is_some());
                }
            }
        }
        assert!(named_columns > whole.len() / 3, "{named_columns} in {name}");
    }
}

#[test]
fn a_callback_that_fails_is_never_skipped_and_is_asked_again() {
    let is_down = Arc::new(AtomicBool::new(true));
    let seen = is_down.clone();
    let ask = move |request: &KeyRequest<'_>| match seen.load(SeqCst) && request.column().is_some() {
        true => Err("the KMS is down".into()),
        false => Ok(unwrapped(request)),
    };
    let dataset = with_keys("spark_v2", Keyring::new().callback(ask)).with(|own| own.skip_corrupt(true)).dataset();
    let scan = dataset.scan().filter("even = 382".parse().unwrap()).select(["id"]);
    assert_fails(&scan, ErrorKind::Io, &["spark_v2", "column even", "the KMS is down"]);
    is_down.store(false, SeqCst);
    assert_eq!(rows(&scan), "1500");
}

#[test]
fn a_store_and_a_split_give_the_same_rows_and_hold_no_key() {
    let mock = Mock::new(["duckdb", "spark_v2"].map(|name| (format!("t/{name}.parquet"), fixture(name))));
    let options = mock.options().keys(all_keys());
    let scan = Scan::with_options(["s3://lake/t"], options.clone()).filter("id = 4 OR even = 382".parse().unwrap());
    let scan = scan.select(["id", "secret"]);
    assert_eq!(rows(&scan), "4|s1, 4|s2, 1500|s0");
    let stored = scan.plan().unwrap().splits(1)[0].to_bytes();
    let split = Split::from_bytes(&stored).unwrap();
    assert_eq!(rows(&split.scan(options.clone())), "4|s1, 4|s2, 1500|s0");
    assert_fails(&split.scan(mock.options()), ErrorKind::Encrypted, &["duckdb.parquet"]);
    let shown = format!(
        "{options:?} {scan:?} {split:?} {} {}",
        String::from_utf8_lossy(&stored),
        scan.explain().unwrap().to_json()
    );
    assert!(!["sixteen", IN_BASE64, "115, 105, 120"].iter().any(|spelling| shown.contains(spelling)), "{shown}");
    assert_eq!(Verification::run(["s3://lake/t"], options).unwrap().failed(), 0);
}

#[test]
fn an_index_has_nothing_of_an_encrypted_file() {
    let folder = Folder::new();
    for name in ["duckdb", "pyarrow_signed", "spark_v2"] {
        std::fs::write(folder.path().join(format!("{name}.parquet")), fixture(name)).unwrap();
    }
    folder.write("plain.parquet", [("id", crate::cli::integers(0..5))]);
    let options = Options::new().keys(all_keys());
    let report = Index::with_options(folder.path(), options.clone()).column("id").update().unwrap();
    assert!(report.warnings().iter().any(|own| (own.kind(), own.count()) == (WarningKind::NotIndexed, 3)));
    for entry in std::fs::read_dir(folder.path().join("_unionscan")).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(entry.unwrap().path()).unwrap()).contains("secret"));
    }
    assert_eq!(Scan::with_options([folder.path()], options).filter("id = 4".parse().unwrap()).count().unwrap(), 4);
    assert_fails(&Scan::new([folder.path()]), ErrorKind::Encrypted, &["duckdb.parquet"]);
}

#[test]
fn the_command_takes_a_key_file_as_people_save_it() {
    let folder = Folder::new();
    std::fs::write(folder.path().join("a.parquet"), fixture("pyarrow_ctr")).unwrap();
    let saved =
        format!("\u{feff}\r\n{{\r\n \"Footer\": \" {} \",\r\n \"keys\": null }}\r\n", IN_BASE64.trim_end_matches('='));
    std::fs::write(folder.path().join("keys.json"), saved).unwrap();
    assert_eq!(folder.stdout("count a.parquet --key-file keys.json -w secret='s0'"), "34\n");
    for subcommand in ["schema", "summary", "explain", "files", "verify"] {
        assert!(!folder.stdout(&format!("{subcommand} a.parquet --key-file keys.json")).contains("encrypted"));
    }
    folder.run("scan a.parquet --key-file keys.json -o plain.parquet");
    assert_eq!(folder.stdout("count plain.parquet"), "100\n");
    folder.fails("count a.parquet --key-file missing.json", 2, &["missing.json", "key file"]);
}

#[test]
fn a_bad_key_file_is_refused_without_quoting_a_key() {
    let cases = [
        (r#"{"footer": "KEY""#, "not JSON"),
        (r#""KEY""#, "Lay it out"),
        (r#"{"keys": "KEY"}"#, "Lay it out"),
        (r#"{"KEY": "footer"}"#, "Lay it out"),
        (r#"{"keys": {"KEY": "kf"}}"#, "base64"),
        (r#"{"keys": {"kf": "KEY!"}}"#, "\"kf\" that is not base64"),
        (r#"{"columns": {"a": "AAAA"}}"#, "\"a\" that has 3 bytes"),
    ];
    let of_json = cases.map(|(json, words)| (Keyring::from_json(&json.replace("KEY", IN_BASE64)), words));
    let of_paths = [IN_BASE64.into(), format!("footer={IN_BASE64}"), format!(r#"'{{"footer": "{IN_BASE64}"}}'"#)]
        .map(|path| (Keyring::from_file(path), "its path"));
    for (outcome, words) in of_json.into_iter().chain(of_paths) {
        let error = outcome.unwrap_err();
        assert_error(&error, ErrorKind::InvalidArgument, &[words]);
        assert!(!error.to_string().contains(&IN_BASE64[..20]), "{error}");
    }
}
