//! What a scan read and skipped.

use std::time::Duration;

use unionscan::{Rule, Stats, Warning};

use super::{json_line, warnings_json};
use crate::terminal::{byte_size, counted, grouped};

pub fn text(stats: &Stats, elapsed: Duration) -> String {
    let mut text = format!(
        "files       {} in all, {} skipped\nrow groups  {} in all, {} skipped\nrows        {} in all, {} scanned, {} returned\n",
        grouped(stats.files()),
        grouped(stats.files_skipped()),
        grouped(stats.row_groups()),
        grouped(stats.row_groups_skipped()),
        grouped(stats.rows()),
        grouped(stats.rows_scanned()),
        grouped(stats.rows_returned()),
    );
    if stats.folders_skipped() > 0 {
        text += &format!("not listed  {}\n", counted(stats.folders_skipped(), "folder"));
    }
    for (rule, saving) in savings(stats) {
        text += &format!("skipped     by {rule}: {saving}\n");
    }
    let (bytes, requests) = (byte_size(stats.bytes_read()), counted(stats.requests(), "request"));
    let footers = counted(stats.footers_read(), "footer");
    text + &format!("read        {bytes} in {requests}, with {footers}\ntime        {:.3} s\n", elapsed.as_secs_f64())
}

/// Each rule that skipped anything, with what it skipped in words.
pub fn savings(stats: &Stats) -> impl Iterator<Item = (Rule, String)> {
    Rule::ALL.iter().filter_map(|&rule| {
        let skipped = stats.skipped(rule);
        let amounts = [(skipped.files(), "file"), (skipped.row_groups(), "row group"), (skipped.rows(), "row")];
        let words: Vec<_> =
            amounts.into_iter().filter(|amount| amount.0 > 0).map(|(n, noun)| counted(n, noun)).collect();
        (!words.is_empty()).then(|| (rule, words.join(", ")))
    })
}

/// The library's object, with two more keys.
pub fn json(stats: &Stats, warnings: &[Warning], elapsed: Duration) -> String {
    let counts = stats.to_json();
    let unclosed = counts.strip_suffix('}').expect("statistics are an object");
    json_line(&format!(
        "{unclosed},\"seconds\":{:.6},\"warnings\":{}}}",
        elapsed.as_secs_f64(),
        warnings_json(warnings)
    ))
}
