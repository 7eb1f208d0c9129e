//! Each slip gets the hint that fits it.

use super::stderr;
use crate::cli::Folder;
use crate::mending::folder_of;
use crate::support::assert_says;

fn logs() -> Folder {
    folder_of([
        r#"a.orc level: string = ['ERROR']; http: struct<status: int16> = [{"status": 500}]; n: int64 = [2022]; m: int64 = [2]; n-m: int64 = [7]; x-request-id: string = ['r5']"#,
    ])
}

#[test]
fn slips_in_a_query() {
    let folder = logs();
    for (arguments, hint) in [
        ("-w level=\"ERROR\"", "single ones: 'ERROR'"),
        ("-w status=500", "Did you mean http.status?"),
        ("-w n=2026-03-01", "'2026-03-01'"),
        ("-w n~IN~(1,~2026-03)", "'2026-03'"),
        ("-w 01/03/2026<n", "a date needs quotes"),
        ("-w x-request-id='r5'", "\"x-request-id\""),
        ("-w 2*n-m=7", "\"n-m\""),
        ("-s n-m~AS~d", "\"n-m\""),
        ("-s n --order-by n-m -n 1", "\"n-m\""),
    ] {
        folder.fails(&format!("scan a.orc {arguments}"), 2, &[hint]);
    }
    for filter in ["n=2026~-~03~-~01", "\"n-m\"=7", "n~-~m=2020", "m-n<0", "n-1=2021", "n=2025-3", "n>1000-10"] {
        assert_eq!(folder.stdout(&format!("count a.orc -w {filter}")), "1\n", "{filter}");
    }
}

#[test]
fn no_far_name_is_offered() {
    let folder = logs();
    for filter in ["revenue=1", "\"revenue\"=1", "frobnicate(n)=1"] {
        let output = folder.command(&format!("count a.orc -w {filter}")).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && !message.contains("Did you mean") && !message.contains("quotes"),
            "{message}"
        );
    }
}

#[test]
fn a_comparison_with_null_is_warned_of() {
    let folder = logs();
    for filter in ["n=NULL", "n~NOT~IN~(1,NULL)", "NOT~(null<>n)~OR~m=2", "CASE~n~WHEN~NULL~THEN~1~END=1"] {
        assert_says(&stderr(&folder, &format!("count a.orc -w {filter}")), &["warning: a comparison", "IS NULL"]);
    }
    assert_eq!(stderr(&folder, "count a.orc -w n~IS~DISTINCT~FROM~NULL"), "");
}

#[test]
fn slips_on_the_command_line() {
    let folder = logs();
    folder.fails("scan a.orc --filter n=1", 2, &["calls that --where"]);
    folder.fails("scan a.orc --columns=n", 2, &["calls that --select"]);
    folder.fails("count a.orc --stats json", 2, &["--stats=json"]);
    folder.fails("scan a.orc --with-filename source", 2, &["--with-filename=source"]);
    std::fs::write(folder.path().join("list"), "  \r\na.orc \r\n\t\n").unwrap();
    assert_eq!(folder.stdout("count --files-from list"), "1\n");
}
