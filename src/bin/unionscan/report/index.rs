//! What an index covers, and how stale it is.

use unionscan::IndexReport;

use super::json_line;
use crate::terminal::{byte_size, counted, grouped, printable};

pub fn text(report: &IndexReport, is_status: bool) -> String {
    let mut text = format!(
        "index    {}, {}\ncovers   {} of {}, {}\n",
        printable(report.location()),
        byte_size(report.bytes()),
        grouped(report.files_covered()),
        counted(report.files(), "file"),
        counted(report.rows_covered(), "row"),
    );
    if !report.columns().is_empty() {
        text += &format!("columns  {}\n", printable(&report.columns().join(", ")));
    }
    let [new, changed, removed] = [report.files_new(), report.files_changed(), report.files_removed()].map(grouped);
    let changes = format!("{new} new, {changed} changed, {removed} removed");
    text + &match (is_status, report.is_current()) {
        (true, true) => "state    up to date\n".into(),
        (true, false) => format!("state    stale: {changes}. Run it without --status to update it\n"),
        (false, _) => format!("files    {changes}\nwrote    {}\n", byte_size(report.bytes_written())),
    }
}

pub fn json(report: &IndexReport) -> String {
    json_line(&report.to_json())
}
