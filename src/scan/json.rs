//! Statistics and explanations as JSON. The keys are public: one may be added, but never changed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Explanation, Rule, Stats};
use crate::schema::type_name;

impl Stats {
    /// One JSON object, as the command's `--stats=json` prints it but for `seconds`. Its keys are the names of these
    /// methods, and under `skipped` each [`Rule::name`]. Later releases may add keys.
    pub fn to_json(&self) -> String {
        text(&StatsJson::of(self))
    }
}

impl Explanation {
    /// One JSON object, as the command's `explain --format json` prints it. Later releases may add keys.
    pub fn to_json(&self) -> String {
        let schema = self.schema();
        let columns =
            schema.fields().iter().map(|field| ColumnJson { name: field.name(), r#type: type_name(field.data_type()) });
        let files = self.files().iter().map(|file| FileJson {
            path: file.path(),
            format: file.format(),
            predicate: file.predicate(),
            stats: StatsJson::of(&file.stats()),
        });
        let stats = StatsJson::of(&self.stats());
        text(&ExplanationJson { filter: self.filter(), columns: columns.collect(), stats, files: files.collect() })
    }
}

fn text(report: &impl Serialize) -> String {
    serde_json::to_string(report).expect("reports have only string keys")
}

#[derive(Serialize)]
struct ExplanationJson<'a> {
    filter: &'a str,
    columns: Vec<ColumnJson<'a>>,
    stats: StatsJson,
    files: Vec<FileJson<'a>>,
}

#[derive(Serialize)]
struct ColumnJson<'a> {
    name: &'a str,
    r#type: String,
}

#[derive(Serialize)]
struct FileJson<'a> {
    path: &'a str,
    format: Option<&'a str>,
    predicate: &'a str,
    stats: StatsJson,
}

#[derive(Serialize)]
struct StatsJson {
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

impl StatsJson {
    fn of(stats: &Stats) -> Self {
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
