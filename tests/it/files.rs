//! Which local files a path names, and what happens when they change.

pub mod samples;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use unionscan::{Dataset, ErrorKind, Options, Scan, Split};

use samples::{SELECTIONS, TABLE_MARKERS, TABLE_PATHS, TREE, assert_fails, failure, ids, one_row, parquet};

fn write(root: &TempDir, name: impl AsRef<Path>, bytes: &[u8]) -> PathBuf {
    let path = root.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

fn tree(files: &[(&str, i64)]) -> TempDir {
    let root = TempDir::new().unwrap();
    files.iter().for_each(|&(name, id)| drop(write(&root, name, &one_row(id))));
    root
}

fn scan(root: &TempDir, paths: &[&str]) -> Scan {
    Scan::new(paths.iter().map(|path| root.path().join(path)))
}

#[test]
fn paths_name_their_files_once_and_in_order() {
    let root = tree(TREE);
    for (paths, expected) in SELECTIONS {
        assert_eq!(ids(&scan(&root, paths)), *expected, "{paths:?}");
    }
    assert_eq!(ids(&scan(&root, &["t/a/../a.parquet", "t/./a.parquet", "t//a.parquet"])), [2]);
}

#[test]
fn a_path_that_matches_nothing_is_an_error_beside_others_too() {
    let root = tree(&[("t/a.parquet", 1), ("empty/_SUCCESS", 2)]);
    assert_fails(&scan(&root, &["t", "typo"]), ErrorKind::NotFound, &["typo"]);
    assert_fails(&scan(&root, &["t", "t/*.orc"]), ErrorKind::NotFound, &["t/*.orc", "no file matches"]);
    assert_fails(&scan(&root, &["typo/*"]), ErrorKind::NotFound, &["no file matches"]);
    assert_fails(&scan(&root, &["empty"]), ErrorKind::NotFound, &["no file matches"]);
    assert_fails(&scan(&root, &[]), ErrorKind::NotFound, &["no path"]);
    assert_fails(&scan(&root, &["t/{a"]), ErrorKind::InvalidArgument, &["never closed"]);
    assert_eq!(ids(&scan(&root, &["empty", "t"])), [1]);
}

#[test]
fn table_formats_are_refused_unless_raw() {
    for (marker, format) in TABLE_MARKERS {
        let root = tree(&[("lake/t/data/p.parquet", 1), ("lake/plain/metadata/q.parquet", 2)]);
        write(&root, marker, b"{}");
        for path in TABLE_PATHS {
            assert_fails(&scan(&root, &[path]), ErrorKind::Unsupported, &["lake/t", format, "--raw-files"]);
        }
        assert_eq!(ids(&scan(&root, &["lake/**/q.parquet"])), [2]);
        assert_eq!(ids(&Scan::with_options([root.path().join("lake/t")], Options::new().raw_files(true))), [1]);
    }
}

#[test]
fn partition_directories_choose_files() {
    let root = tree(&[("city=S%C3%A3o%20Paulo/a", 1), ("city=__HIVE_DEFAULT_PARTITION__/a", 2), ("city=Rio/a", 3)]);
    for (filter, expected) in [("city = 'São Paulo'", [1]), ("city IS NULL", [2])] {
        assert_eq!(ids(&scan(&root, &[""]).filter(filter.parse().unwrap())), expected);
    }
}

#[test]
fn bytes_in_memory_mix_with_files() {
    let root = tree(&[("a", 1)]);
    let options = Options::new().in_memory("k=1/b", one_row(2));
    let scan = Scan::with_options([Path::new("k=1/b"), root.path(), Path::new("k=1/b")], options.clone());
    assert_eq!(ids(&scan), [2, 1]);

    let split = Split::from_bytes(&scan.plan().unwrap().splits(1)[0].to_bytes()).unwrap();
    assert_eq!(ids(&split.scan(options)), [2, 1]);
    assert_fails(&split.scan(Options::new()), ErrorKind::NotFound, &["k=1/b", "in_memory"]);
    assert_fails(&split.scan(Options::new().in_memory("k=1/b", one_row(3))), ErrorKind::Changed, &["k=1/b"]);
}

const CHANGES: [fn(&Path); 4] = [
    |path| fs::remove_file(path).unwrap(),
    |path| fs::File::options().write(true).open(path).unwrap().set_len(1000).unwrap(),
    |path| {
        fs::write(path.with_file_name("_new"), parquet(50_000..100_000)).unwrap();
        fs::rename(path.with_file_name("_new"), path).unwrap();
    },
    |path| fs::write(path, parquet(50_000..100_000)).unwrap(),
];

#[test]
fn a_file_that_changes_after_its_footer_was_read_is_an_error() {
    for change in CHANGES {
        let root = TempDir::new().unwrap();
        let path = write(&root, "a.parquet", &parquet(0..50_000));
        fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let dataset = Dataset::open_with([&path], Options::new().skip_corrupt(true)).unwrap();
        let split = dataset.scan().plan().unwrap().splits(1)[0].to_bytes();
        change(&path);
        for scan in [dataset.scan(), Split::from_bytes(&split).unwrap().scan(Options::new())] {
            let error = failure(&scan);
            assert_eq!((error.kind(), error.path()), (ErrorKind::Changed, path.to_str()), "{error}");
        }
    }
}

#[test]
fn a_file_that_changes_between_batches_is_an_error() {
    for change in CHANGES {
        let root = TempDir::new().unwrap();
        let path = write(&root, "a.parquet", &parquet(0..400_000));
        let mut batches = Scan::with_options([&path], Options::new().threads(1).memory_limit(1)).run().unwrap();
        batches.next().unwrap().unwrap();
        change(&path);
        assert_eq!(batches.find_map(Result::err).map(|error| error.kind()), Some(ErrorKind::Changed));
    }
}

#[cfg(not(feature = "cloud"))]
#[test]
fn a_url_needs_the_cloud_feature() {
    assert_fails(&Scan::new(["s3://bucket/t"]), ErrorKind::Unsupported, &["`cloud` feature"]);
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_url_is_a_local_path() {
        let root = tree(&[("a b/x", 1), ("c%20d/x", 2)]);
        let url = |name| format!("file://{}/{name}", root.path().display());
        assert_eq!(ids(&Scan::new([url("a%20b"), url("c%20d"), url("a b/*")])), [1, 2]);
        assert_fails(&Scan::new(["file://host/x"]), ErrorKind::InvalidArgument, &["three slashes"]);
    }

    #[test]
    fn links_are_followed_and_nothing_is_read_twice() {
        let root = tree(&[("t/day=1/a", 1), ("outside/b", 2), ("outside/c", 3)]);
        let links =
            [("day=1", "current"), ("..", "day=1/up"), ("../outside/c", "c"), ("../outside", "far"), ("c", "d")];
        for (target, link) in links {
            symlink(target, root.path().join("t").join(link)).unwrap();
        }
        assert_eq!(ids(&scan(&root, &["t", "outside"])), [3, 1, 2]);
        assert_eq!(ids(&scan(&root, &["t/**/a"])), [1]);
        assert_eq!(ids(&scan(&root, &["t"]).filter("day = 1".parse().unwrap())), [1]);
        assert_eq!(ids(&scan(&root, &["t/d", "t/current/a", "t/day=1/a", "outside/c"])), [3, 1]);
    }

    #[test]
    fn a_broken_link_is_an_error_where_it_matches() {
        for (target, kind) in [("gone", ErrorKind::NotFound), ("link", ErrorKind::Io)] {
            let root = tree(&[("a.parquet", 1)]);
            symlink(target, root.path().join("link")).unwrap();
            assert_fails(&scan(&root, &[""]), kind, &["link: cannot follow"]);
            assert_fails(&scan(&root, &["link"]), kind, &["link: cannot follow"]);
            assert_eq!(ids(&scan(&root, &["*.parquet"])), [1]);
        }
    }

    #[test]
    fn pipes_and_sockets_never_block_a_scan() {
        let root = tree(&[("a", 1)]);
        let make_pipe = |name| {
            assert!(std::process::Command::new("mkfifo").arg(root.path().join(name)).status().unwrap().success())
        };
        make_pipe("pipe");
        let _socket = std::os::unix::net::UnixListener::bind(root.path().join("socket")).unwrap();
        assert_eq!(ids(&scan(&root, &[""])), [1]);
        for name in ["pipe", "socket"] {
            assert_fails(&scan(&root, &[name]), ErrorKind::InvalidArgument, &["pipe, socket or device"]);
        }
        let split = scan(&root, &["a"]).plan().unwrap().splits(1)[0].to_bytes();
        fs::remove_file(root.path().join("a")).unwrap();
        make_pipe("a");
        assert_fails(&Split::from_bytes(&split).unwrap().scan(Options::new()), ErrorKind::Changed, &[]);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn names_need_not_be_utf8() {
        use std::os::unix::ffi::OsStrExt;
        let root = TempDir::new().unwrap();
        write(&root, std::ffi::OsStr::from_bytes(b"\xfe.parquet"), &one_row(1));
        write(&root, std::ffi::OsStr::from_bytes(b"\xff.parquet"), &one_row(2));
        let scan = scan(&root, &["*.parquet"]);
        assert_eq!(ids(&scan), [1, 2]);
        let split = scan.plan().unwrap().splits(1)[0].to_bytes();
        assert_eq!(ids(&Split::from_bytes(&split).unwrap().scan(Options::new())), [1, 2]);
    }

    #[cfg(feature = "cli")]
    #[test]
    fn what_cannot_be_read_is_an_error_even_when_skipping_damage() {
        use std::os::unix::fs::{MetadataExt, PermissionsExt};
        use std::os::unix::process::CommandExt;

        let root = tree(&[("t/a", 1), ("t/locked/b", 2)]);
        let set_mode =
            |name, mode| fs::set_permissions(root.path().join(name), fs::Permissions::from_mode(mode)).unwrap();
        let program = Path::new(env!("CARGO_BIN_EXE_unionscan"));
        let mut command = std::process::Command::new(program);
        // Root may read everything, so it runs the command as `nobody`, who may not be able to reach the original.
        if root.path().metadata().unwrap().uid() == 0 {
            let copy = root.path().join("unionscan");
            assert!(std::process::Command::new("cp").args([program, &copy]).status().unwrap().success());
            ["", "t", "t/a", "t/locked", "t/locked/b", "unionscan"].into_iter().for_each(|name| set_mode(name, 0o755));
            command = std::process::Command::new(copy);
            command.uid(65534).gid(65534);
        }
        command.current_dir(root.path()).args(["scan", "t", "--skip-corrupt"]);
        for name in ["t/locked", "t/a"] {
            set_mode(name, 0);
            let output = command.output().unwrap();
            set_mode(name, 0o755);
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(!output.status.success() && message.contains(name) && message.contains("denied"), "{message}");
        }
    }
}
