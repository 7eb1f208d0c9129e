//! An index that is damaged, forged or from another release costs a warning and time.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use unionscan::{ErrorKind, Index, Limits, Options, WarningKind};

use super::{Lake, found, trusting};
use crate::support::{assert_error, assert_says, number_from_environment};

fn manifest_path(lake: &Lake) -> PathBuf {
    lake.home().join("unionscan-index.jsonl")
}

/// The index's warning, once the answer has been found right.
#[track_caller]
fn warning(lake: &Lake, options: Options) -> Option<String> {
    let count = lake.scan("id IN (0, 11, 22, 51)", options).count_with_stats().unwrap();
    assert_eq!(count.rows(), 2);
    count.warnings().iter().find(|warning| warning.kind() == WarningKind::UnusableIndex).map(ToString::to_string)
}

/// Changes the manifest, and gives it the checksum to match.
fn forge(lake: &Lake, version: u32, change: impl FnOnce(&mut Value)) {
    let text = fs::read_to_string(manifest_path(lake)).unwrap();
    let mut manifest = serde_json::from_str(text.lines().nth(1).unwrap()).unwrap();
    change(&mut manifest);
    let body = manifest.to_string();
    let header = format!("{{\"version\":{version},\"crc32\":{}}}", crc32fast::hash(body.as_bytes()));
    fs::write(manifest_path(lake), format!("{header}\n{body}\n")).unwrap();
}

/// Changes the batch of the `files` or the `columns` table in the same way.
fn forge_batch(lake: &Lake, table: &str, change: impl FnOnce(&mut [u8])) {
    forge(lake, 1, |manifest| {
        let segment = &mut manifest["segments"][0];
        let path = lake.home().join(format!("{}.{table}.arrow", segment["name"].as_str().unwrap()));
        let [offset, length] = ["offset", "length"].map(|key| segment[table][key].as_u64().unwrap() as usize);
        let mut bytes = fs::read(&path).unwrap();
        change(&mut bytes[offset..][..length]);
        segment[table]["crc32"] = crc32fast::hash(&bytes[offset..][..length]).into();
        fs::write(path, bytes).unwrap();
    });
}

fn stored_files(lake: &Lake) -> Vec<(PathBuf, Vec<u8>)> {
    let paths = fs::read_dir(lake.home()).unwrap().map(|file| file.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).filter(|(_, bytes)| !bytes.is_empty()).collect()
}

#[test]
fn no_changed_byte_changes_an_answer() {
    let lake = Lake::numbered(6);
    lake.index(&["id"]);
    for (path, whole) in stored_files(&lake) {
        for at in (0..whole.len()).step_by(13) {
            let mut bytes = whole.clone();
            bytes[at] ^= 1 << (at % 8);
            fs::write(&path, bytes).unwrap();
            warning(&lake, Options::new().trust_index(at % 2 == 0));
        }
        fs::write(&path, whole).unwrap();
    }
    assert_eq!(warning(&lake, Options::new()), None);
}

#[test]
fn each_lost_or_cut_file_gets_a_warning_and_is_mended() {
    let lake = Lake::numbered(6);
    for table in ["jsonl", "files.arrow", "columns.arrow", "summaries.arrow", "members.arrow"] {
        for is_lost in [table != "jsonl", false] {
            lake.index(&["id"]);
            let (path, whole) =
                stored_files(&lake).into_iter().find(|(path, _)| path.to_str().unwrap().ends_with(table)).unwrap();
            if is_lost { fs::remove_file(path) } else { fs::write(path, &whole[..whole.len() / 5]) }.unwrap();
            for options in [Options::new(), trusting()] {
                assert_says(&warning(&lake, options).expect(table), &["_unionscan", "unionscan index"]);
            }
            assert!(!Index::new(lake.root()).status().unwrap().is_current());
            assert_eq!(lake.index(&["id"]).files_new(), 6);
            assert_eq!((warning(&lake, Options::new()), stored_files(&lake).len()), (None, 5));
        }
    }
}

#[test]
fn a_manifest_may_be_saved_by_an_editor() {
    let lake = Lake::numbered(3);
    lake.index(&[]);
    let text = fs::read_to_string(manifest_path(&lake)).unwrap();
    fs::write(manifest_path(&lake), format!("\u{feff}{}", text.replace('\n', "\r\n\r\n"))).unwrap();
    assert_eq!(lake.ask("id = 10"), found("10", 1));
}

#[test]
fn another_release_is_not_believed() {
    let lake = Lake::numbered(6);
    lake.index(&["id"]);
    forge(&lake, 1, |manifest| manifest["rules_of_trust"] = 7.into());
    assert_says(&warning(&lake, trusting()).unwrap(), &["other statistics"]);
    assert_eq!(lake.ask("id = 11"), found("", 6));
    assert_eq!(lake.index(&[]).files_new(), 6);
    assert_eq!(lake.ask("id = 11"), found("", 0));

    forge(&lake, 2, |_| ());
    assert_says(&warning(&lake, Options::new()).unwrap(), &["later release"]);
    assert_error(&Index::new(lake.root()).update().unwrap_err(), ErrorKind::Unsupported, &["later release"]);
}

#[test]
fn no_path_leads_out_of_the_table_and_limits_hold() {
    let lake = Lake::numbered(6);
    for outside in ["../x=0/000.parquet", "/art=0/000.parquet", "_unionscan/0.parqu"] {
        lake.index(&[]);
        forge_batch(&lake, "files", |bytes| {
            let at = bytes.windows(outside.len()).position(|name| name == b"part=0/000.parquet").unwrap();
            bytes[at..][..outside.len()].copy_from_slice(outside.as_bytes());
        });
        assert_says(&warning(&lake, trusting()).unwrap(), &["outside its table"]);
    }
    lake.index(&[]);
    assert_says(
        &warning(&lake, Options::new().limits(Limits::new().max_footer_size(900))).unwrap(),
        &["--max-footer-size"],
    );
    forge(&lake, 1, |manifest| manifest["segments"][0]["name"] = "../part=0/000".into());
    assert_says(&warning(&lake, Options::new()).unwrap(), &["not valid"]);
}

/// A forged index can lie, as a footer can. It must not crash a scan.
#[test]
fn forged_tables_crash_nothing() {
    let (lake, mut rng) = (Lake::numbered(6), fastrand::Rng::with_seed(number_from_environment("UNIONSCAN_SEED", 1)));
    lake.index(&["id"]);
    let whole = stored_files(&lake);
    for case in 0..600 {
        forge_batch(&lake, ["files", "columns"][case % 2], |bytes| {
            let any = rng.u8(..);
            bytes[rng.usize(..bytes.len())] = rng.choice([0, 1, 2, 0x7f, 0xff, any]).unwrap();
        });
        let outcome = lake.scan("id IN (0, 11, 22)", Options::new().trust_index(case % 4 < 2)).count();
        assert!(outcome.as_ref().is_ok() || outcome.as_ref().unwrap_err().kind() != ErrorKind::Internal, "{outcome:?}");
        whole.iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    }
}
