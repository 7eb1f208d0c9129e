//! The command's arguments, reports and exit statuses.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use serde_json::{Value, json};
use tempfile::TempDir;
use unionscan::arrow::array::{ArrayRef, Int32Array, Int64Array, RecordBatch, StringArray};

/// A folder of files, which is also the command's working directory.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Two files in which `id` widens, `code` conflicts and `note` is added.
    fn drifted() -> Self {
        let folder = Self::new();
        let numbers = || Arc::new(Int32Array::from(vec![1, 2])) as ArrayRef;
        let text = |value: &str| Arc::new(StringArray::from(vec![value])) as ArrayRef;
        folder.write("t/day=1/a.parquet", [("id", numbers()), ("code", numbers())]);
        folder.write("t/day=2/b.parquet", [("ID", integers(3..4)), ("code", text("x")), ("note", text("new"))]);
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write<'a>(&self, name: &str, columns: impl IntoIterator<Item = (&'a str, ArrayRef)>) {
        let nullable = columns.into_iter().map(|(name, array)| (name, array, true));
        let (path, batch) = (self.path().join(name), RecordBatch::try_from_iter_with_nullable(nullable).unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(20_000)).build();
        let mut writer = ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        writer.close().unwrap();
    }

    /// Arguments are separated by spaces, and `~` stands for a space inside one.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unionscan"));
        command.args(arguments.split(' ').map(|argument| argument.replace('~', " "))).current_dir(self.path());
        command
    }

    pub fn run(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }

    pub fn stdout(&self, arguments: &str) -> String {
        String::from_utf8(self.run(arguments).stdout).unwrap()
    }

    pub fn fails(&self, arguments: &str, status: i32, words: &[&str]) {
        let output = self.command(arguments).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{arguments}: {message}");
        assert!(words.iter().all(|word| message.contains(word)), "{arguments}: {message}");
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

pub fn integers(values: std::ops::Range<i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

#[test]
fn options_reach_the_scan() {
    let folder = Folder::drifted();
    fs::write(folder.path().join("filter.sql"), "\u{feff}-- the last\nid = 3\n").unwrap();
    for (arguments, expected) in [
        ("scan t --cast code=string", "id,code,note,day\n1,1,,1\n2,2,,1\n3,x,new,2\n"),
        ("scan t --cast code=string --no-partitions --limit 1", "id,code,note\n1,1,\n"),
        ("scan t --select note,id --where -1~<~id --where id~!=~2", "note,id\n,1\nnew,3\n"),
        ("scan t --select id --where @filter.sql --threads 1 --memory-limit 1MiB --no-pushdown", "id\n3\n"),
        ("scan t --select id --where id~>~9", "id\n"),
        ("scan t --select id,ID --case-sensitive", "id,ID\n1,\n2,\n,3\n"),
        ("scan --with-filename --with-row-number=n t -s filename,n -w id=2", "filename,n\nt/day=1/a.parquet,1\n"),
        ("scan t --schema-from t/day=1/a.parquet -w day=1", "id,code,day\n1,1,1\n2,2,1\n"),
        ("scan t --select id --format null --unordered", "3\n"),
        ("count t --where note~IS~NULL", "2\n"),
        ("scan t -s id,coalesce(note,~',')~AS~n,\"id\"*2 -w id%2=1", "id,n,\"\"\"id\"\"*2\"\n1,\",\",2\n3,new,6\n"),
    ] {
        assert_eq!(folder.stdout(arguments), expected, "{arguments}");
    }
}

#[test]
fn names_that_look_like_the_start_of_an_expression_are_still_selected() {
    let folder = Folder::new();
    let names = ["it's", "Bob's", "a(", "b)", "size (in)", "x,y", "2 + 2"];
    folder.write("a.parquet", names.into_iter().zip(0..).map(|(name, value)| (name, integers(value..value + 1))));
    let rows = folder.stdout("scan a.parquet --select it's,Bob's,a(,b),size~(in),\"x,y\",2~+~2");
    assert_eq!(rows.lines().nth(1), Some("0,1,2,3,4,5,6"));
}

#[test]
fn values_come_from_text_as_people_save_it_or_from_a_table() {
    let folder = Folder::drifted();
    let save = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    for text in ["1\n3\n", "1\n3", "\u{feff}1\r\n\r\n 3 \r\n", "1\r3\r", "03\n+1\n7\n"] {
        save("k=v.txt", text.as_bytes());
        assert_eq!(folder.stdout("scan t -s id --where-in id=k=v.txt"), "id\n1\n3\n", "{text:?}");
    }
    save("words", b"ORCL\nnew\n");
    save("empty", b"");
    folder.write("one", [("other", integers(2..5000))]);
    folder.write("two.parquet", [("other", integers(1..2)), ("ID", integers(2..3))]);
    for (lists, expected) in
        [("note=words", "3\n"), ("id=empty", ""), ("id=one", "2\n3\n"), ("id=one --where-in id=two.parquet", "2\n")]
    {
        assert_eq!(folder.stdout(&format!("scan t -s id --where-in {lists}")), format!("id\n{expected}"));
    }
    save("wide.txt", b"\xff\xfe1\0\n\0");
    save("cut.parquet", b"PAR1");
    folder.fails("count t --where-in id=wide.txt", 2, &["wide.txt", "Save it as UTF-8"]);
    folder.fails("count t --where-in id=words", 2, &["'ORCL' does not suit the column id"]);
    folder.fails("count t --where-in note=two.parquet", 2, &["two.parquet", "a column note"]);
    folder.fails("count t --where-in id=cut.parquet", 2, &["cut.parquet", "damaged"]);
    folder.fails("count t --where-in id=absent", 2, &["absent"]);
    folder.fails("count t --where-in words", 2, &["COLUMN=FILE"]);
}

#[test]
fn paths_come_from_stdin_by_lines_or_with_nul() {
    let folder = Folder::drifted();
    for list in ["t/day=2/b.parquet\r\n\nt/day=1/a.parquet\n", "t/day=2/b.parquet\0t/day=1/a.parquet\0"] {
        let mut command = folder.command("scan --files-from - --select id");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(list.as_bytes()).unwrap();
        assert_eq!(child.wait_with_output().unwrap().stdout, b"ID\n3\n1\n2\n");
    }
}

#[test]
fn a_wrong_call_is_status_2_and_a_failed_scan_is_status_1() {
    let folder = Folder::drifted();
    folder.fails("scan", 2, &["PATH"]);
    folder.fails("scan t --where id~+", 2, &["needs a column or a literal", "^"]);
    folder.fails("count t --where nope~=~1", 2, &["nope", "note"]);
    folder.fails("count t --where id~=~'x'", 2, &["'x'"]);
    folder.fails("count t --where NOT~NOT~NOT~id=1 --max-filter-depth 3", 2, &["--max-filter-depth"]);
    folder.fails("count t --where @absent.sql", 2, &["absent.sql"]);
    folder.fails("scan t --cast code=strin", 2, &["strin"]);
    folder.fails("scan t --memory-limit lots", 2, &["64MiB"]);
    folder.fails("scan t -o rows.xls", 2, &["--format"]);
    folder.fails("scan absent", 1, &["absent"]);
    folder.fails("scan t", 1, &["--cast code=string"]);
    folder.fails("count t --max-footer-size 10", 1, &["--max-footer-size"]);
}

#[test]
fn warnings_and_stats_go_to_stderr_with_the_json_last() {
    let folder = Folder::drifted();
    fs::write(folder.path().join("t/day=2/\u{1b}cut.parquet"), "PAR1 and no more").unwrap();
    let output = folder.run("scan t --select id --where id=3 --skip-corrupt --stats=json");
    assert_eq!(output.stdout, b"id\n3\n");
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(stderr.starts_with(r"warning: t/day=2/\u{1b}cut.parquet"), "{stderr}");
    let stats: Value = serde_json::from_str(stderr.lines().last().unwrap()).unwrap();
    for (key, value) in [("row_groups", 2), ("row_groups_skipped", 1), ("rows_scanned", 1), ("rows_returned", 1)] {
        assert_eq!(stats[key], value, "{key}");
    }
    assert!(["files", "files_skipped", "bytes_read", "requests"].iter().all(|&key| stats[key].as_u64() > Some(0)));
}

#[test]
fn schema_reports_drift_and_checks_for_conflicts() {
    let folder = Folder::drifted();
    let report: Value = serde_json::from_str(&folder.stdout("schema t --format json")).unwrap();
    let seen =
        |name, rows, file| json!({"type": name, "files": 1, "rows": rows, "first_file": file, "last_file": file});
    let code = json!({
        "name": "code", "spellings": [], "depth": 0, "type": null, "partition": false, "conflict": true,
        "fix": "--cast code=string", "files": 2, "rows": 3,
        "types": [seen("int32", 2, "t/day=1/a.parquet"), seen("string", 1, "t/day=2/b.parquet")],
    });
    assert_eq!((&report["files"], &report["rows"], &report["conflicts"]), (&json!(2), &json!(3), &json!(1)));
    assert_eq!((&report["columns"][0]["type"], &report["columns"][1]), (&json!("int64"), &code));
    let text = folder.stdout("schema t");
    assert!(["int32", "t/day=1/a.parquet", "partition", "--cast code=string"].iter().all(|word| text.contains(word)));
    folder.fails("schema t --check", 1, &["conflict"]);
    folder.run("schema t --check --cast code=string");
}

#[test]
fn verify_names_each_file_that_fails_and_then_exits_with_1() {
    let folder = Folder::drifted();
    assert!(folder.stdout("verify t").contains("2 files, 3 rows"));
    folder.write("t/lying.parquet", [("n", Arc::new(Int64Array::from(vec![1000, 7777])) as ArrayRef)]);
    let mut bytes = fs::read(folder.path().join("t/lying.parquet")).unwrap();
    let maximum = bytes.windows(8).rposition(|value| value == 7777i64.to_le_bytes()).unwrap();
    bytes[maximum..][..8].copy_from_slice(&2000i64.to_le_bytes());
    fs::write(folder.path().join("t/lying.parquet"), bytes).unwrap();
    fs::write(folder.path().join("t/z.parquet"), "PAR1 cut short").unwrap();
    folder.fails("verify t", 1, &["2 files failed"]);

    let printed = |arguments| String::from_utf8(folder.command(arguments).output().unwrap().stdout).unwrap();
    let text = printed("verify t");
    let words = ["t/lying.parquet", "parquet-rs", "column n", "1000 to 2000", "--no-pushdown", "t/z.parquet"];
    assert!(words.iter().all(|word| text.contains(word)) && !text.contains("a.parquet"), "{text}");
    let report: Value = serde_json::from_str(&printed("verify t --format json")).unwrap();
    assert_eq!((&report["files"], &report["rows"], &report["failed"]), (&json!(4), &json!(5), &json!(2)));
    let (lying, damaged) = (&report["reports"][2], &report["reports"][3]);
    let finding = json!({
        "column": "n", "type": "int64", "metadata": "row_group_statistics", "claim": "bounds", "believed": true,
        "count": 1, "example": lying["findings"][0]["example"],
    });
    assert_eq!((&lying["findings"][0], &lying["vouched"], &lying["error"]), (&finding, &json!(true), &Value::Null));
    assert_eq!((&damaged["error"]["kind"], &damaged["writer"]), (&json!("corrupt"), &Value::Null));
}

#[test]
fn explain_groups_the_files_that_share_a_plan() {
    let folder = Folder::new();
    (0..20).for_each(|file| folder.write(&format!("t/{file:02}.parquet"), [("id", integers(file * 5..file * 5 + 5))]));
    folder.write("t/other.parquet", [("other", integers(0..5))]);
    let text = folder.stdout("explain t --where id=97");
    assert!(text.contains("20 parquet files:") && text.contains("1 parquet file:"), "{text}");
    assert!(
        text.contains("t/19.parquet") && !text.contains("t/18.parquet") && text.contains("1 of 21 files"),
        "{text}"
    );
    assert!(folder.stdout("explain t --where id=97 --all-files").contains("t/18.parquet"));
    let report: Value = serde_json::from_str(&folder.stdout("explain t --where id=97 --format json")).unwrap();
    assert_eq!(report["stats"]["rows_scanned"], 5);
    assert_eq!(report["files"][20]["stats"]["skipped"]["schema"]["files"], 1);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let folder = Folder::new();
    folder.write("a.parquet", [("id", integers(0..200_000))]);
    for format in ["csv", "jsonl", "table", "arrow", "parquet"] {
        let mut command = folder.command(&format!("scan a.parquet --format {format}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{format}");
    }
}

#[test]
fn an_output_file_is_whole_or_untouched() {
    let folder = Folder::drifted();
    let out = folder.path().join("out.csv");
    fs::write(&out, "before").unwrap();
    // The first file converts and the second does not.
    folder.fails("scan t --cast code=int32 -o out.csv", 1, &["b.parquet"]);
    folder.fails("scan t --cast code=int32 -o new.parquet", 1, &["b.parquet"]);
    assert_eq!(fs::read_to_string(&out).unwrap(), "before");
    assert_eq!(folder.stdout("scan t --select id -o out.csv"), "");
    assert_eq!(fs::read_to_string(&out).unwrap(), "id\n1\n2\n3\n");
    assert_eq!(folder.names(), ["out.csv", "t"]);
}

#[test]
fn an_input_is_never_replaced() {
    let folder = Folder::drifted();
    let input = folder.path().join("t/day=1/a.parquet");
    let before = fs::read(&input).unwrap();
    folder.fails("scan t --select id -o ./t/../t/day=1/a.parquet", 2, &["one of the inputs"]);
    folder.fails("scan t --select id --where day=2 -o t/day=1/a.parquet", 2, &["one of the inputs"]);
    folder.fails("scan t/day=2 --schema-from t/day=1/a.parquet -o t/day=1/a.parquet", 2, &["one of the inputs"]);
    folder.fails(&format!("scan file://{} -o t/day=1/a.parquet", input.display()), 2, &["one of the inputs"]);
    assert_eq!(fs::read(&input).unwrap(), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_or_a_limit_on_file_size_leaves_no_file() {
    let folder = Folder::new();
    folder.write("a.parquet", [("id", integers(0..100_000))]);
    folder.fails("scan a.parquet --format csv -o /dev/full", 1, &["/dev/full", "No space"]);
    for output in ["-o out.parquet", "-o out.csv"] {
        let script = format!("ulimit -f 8; exec \"$0\" scan a.parquet {output}");
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_unionscan")]).current_dir(folder.path());
        let Output { status, stderr, .. } = shell.output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(status.code() == Some(1) && message.contains("out.") && message.contains("ulimit -f"), "{message}");
        assert_eq!(folder.names(), ["a.parquet"]);
    }
}

#[test]
fn help_has_examples_and_completions_have_the_options() {
    let folder = Folder::new();
    assert!(folder.stdout("--help").contains("unionscan scan data/flights"));
    for shell in ["bash", "zsh", "fish"] {
        assert!(folder.stdout(&format!("completions {shell}")).contains("escape-formulas"));
    }
}
