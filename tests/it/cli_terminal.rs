//! The command on a pseudo-terminal.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;
use std::sync::Arc;

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};
use unicode_width::UnicodeWidthStr;
use unionscan::arrow::array::{ArrayRef, StringArray};

use crate::cli::{Folder, integers};

/// The exit status, and what the command shows with its stdout on a terminal of `width` cells.
fn on_terminal(mut command: Command, width: u16) -> (i32, String) {
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&master).unwrap();
    tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: width, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let name = pty::ptsname(&master, Vec::new()).unwrap();
    let terminal = File::options().write(true).open(OsStr::from_bytes(name.as_bytes())).unwrap();
    let mut child = command.env("TERM", "xterm").stdout(terminal).stderr(std::process::Stdio::null()).spawn().unwrap();
    drop(command);
    let mut shown = Vec::new();
    // Reading ends with an error once the other side is closed.
    File::from(master).read_to_end(&mut shown).unwrap_err();
    (child.wait().unwrap().code().unwrap(), String::from_utf8(shown).unwrap().replace("\r\n", "\n"))
}

fn without_colour(folder: &Folder, arguments: &str, width: u16) -> String {
    let mut command = folder.command(arguments);
    command.env("NO_COLOR", "1");
    let (status, shown) = on_terminal(command, width);
    assert_eq!(status, 0, "{arguments}");
    shown
}

#[test]
fn a_table_fits_the_width_and_shows_the_first_rows() {
    let folder = Folder::new();
    let text = || Arc::new(StringArray::from(vec!["広い文字 and 👩‍👩‍👧 ".repeat(9); 100])) as ArrayRef;
    folder.write("a.parquet", [("id", integers(1000..1100)), ("a", text()), ("b", text()), ("c", text())]);
    for width in [45, 60, 80, 200] {
        let shown = without_colour(&folder, "scan a.parquet", width);
        assert!(shown.lines().all(|line| line.width() <= width.into()), "{shown}");
        assert!(shown.contains("int64") && shown.contains("1039") && !shown.contains("1040"), "{shown}");
        assert!(shown.contains("there are more") && shown.contains("of 4 columns") == (width < 80), "{shown}");
    }
    assert!(!without_colour(&folder, "scan a.parquet --where id<1040", 80).contains("there are more"));
    assert!(without_colour(&folder, "scan a.parquet --limit 60", 80).contains("1059"));
}

#[test]
fn control_characters_never_reach_a_terminal() {
    let folder = Folder::new();
    let hostile = "\u{1b}[2J\u{9b}\u{7}\u{7f}\r\u{202e}";
    folder.write(&format!("t/{hostile}.parquet"), [(hostile, Arc::new(StringArray::from(vec![hostile])) as ArrayRef)]);
    for call in ["scan", "scan -f csv", "scan -f jsonl", "schema", "schema -f json", "explain", "explain -f json"] {
        let shown = without_colour(&folder, &format!("{call} t"), 200);
        assert!(shown.contains("[2J"), "{call}: {shown:?}");
        assert!(!shown.contains(['\u{1b}', '\u{9b}', '\u{7}', '\u{7f}', '\r', '\u{202e}']), "{call}: {shown:?}");
    }
}

#[test]
fn a_terminal_gets_colour_but_no_binary() {
    let folder = Folder::new();
    folder.write("a.parquet", [("id", integers(0..3))]);
    let mut command = folder.command("scan a.parquet");
    command.env_remove("NO_COLOR");
    assert!(on_terminal(command, 80).1.contains("\u{1b}[1m"));
    assert_eq!(on_terminal(folder.command("scan a.parquet --format arrow"), 80), (2, String::new()));
}

#[test]
fn a_narrow_list_of_files_still_shows_the_errors() {
    let folder = Folder::new();
    folder.write("t/a.parquet", [("id", integers(0..1))]);
    std::fs::write(folder.path().join("t/b.parquet"), "").unwrap();
    let shown = without_colour(&folder, "files t --column id", 60);
    assert!(shown.contains("the file is empty") && shown.contains("│ int64  │"), "{shown}");
}
