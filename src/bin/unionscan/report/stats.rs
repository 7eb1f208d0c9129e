//! What a scan read and skipped.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use unionscan::{Rule, Stats};

use super::json_line;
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
    for (rule, saving) in savings(stats) {
        text += &format!("skipped     by {rule}: {saving}\n");
    }
    let (bytes, requests) = (byte_size(stats.bytes_read()), counted(stats.requests(), "request"));
    text + &format!("read        {bytes} in {requests}\ntime        {:.3} s\n", elapsed.as_secs_f64())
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

pub fn json(stats: &Stats, elapsed: Duration) -> String {
    #[derive(Serialize)]
    struct Timed {
        #[serde(flatten)]
        stats: StatsJson,
        seconds: f64,
    }
    json_line(&Timed { stats: stats.into(), seconds: elapsed.as_micros() as f64 / 1e6 })
}

#[derive(Serialize)]
pub struct StatsJson {
    files: u64,
    files_skipped: u64,
    row_groups: u64,
    row_groups_skipped: u64,
    rows: u64,
    rows_scanned: u64,
    rows_returned: u64,
    bytes_read: u64,
    requests: u64,
    skipped: BTreeMap<&'static str, SkippedJson>,
}

#[derive(Serialize)]
struct SkippedJson {
    files: u64,
    row_groups: u64,
    rows: u64,
}

impl From<&Stats> for StatsJson {
    fn from(stats: &Stats) -> Self {
        let by_rule = |&rule: &Rule| {
            let skipped = stats.skipped(rule);
            (
                rule.name(),
                SkippedJson { files: skipped.files(), row_groups: skipped.row_groups(), rows: skipped.rows() },
            )
        };
        Self {
            files: stats.files(),
            files_skipped: stats.files_skipped(),
            row_groups: stats.row_groups(),
            row_groups_skipped: stats.row_groups_skipped(),
            rows: stats.rows(),
            rows_scanned: stats.rows_scanned(),
            rows_returned: stats.rows_returned(),
            bytes_read: stats.bytes_read(),
            requests: stats.requests(),
            skipped: Rule::ALL.iter().map(by_rule).collect(),
        }
    }
}
