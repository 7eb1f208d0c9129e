//! Statistics, explanations and verifications as JSON. The keys are public: one may be added, but never changed.

use std::collections::BTreeMap;

use serde::Serialize;

use super::explain::Explanation;
use super::verify::{FileVerification, Finding, Verification};
use crate::schema::type_name;
use crate::stats::{Rule, Stats};
use crate::warning::Warning;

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
        text(&ExplanationJson {
            filter: self.filter(),
            columns: columns.collect(),
            stats,
            files: files.collect(),
            warnings: self.warnings(),
        })
    }
}

impl Verification {
    /// One JSON object, as the command's `verify --format json` prints it. Later releases may add keys.
    pub fn to_json(&self) -> String {
        let reports = self.files().iter().map(ReportJson::of).collect();
        text(&VerificationJson {
            files: self.files().len(),
            rows: self.rows(),
            failed: self.failed(),
            reports,
            warnings: self.warnings(),
        })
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
    #[serde(serialize_with = "crate::warning::serialize_warnings")]
    warnings: Vec<Warning>,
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
    folders_skipped: u64,
    row_groups: u64,
    row_groups_skipped: u64,
    rows: u64,
    rows_scanned: u64,
    rows_returned: u64,
    bytes_read: u64,
    requests: u64,
    footers_read: u64,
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
            folders_skipped: stats.folders_skipped(),
            row_groups: stats.row_groups(),
            row_groups_skipped: stats.row_groups_skipped(),
            rows: stats.rows(),
            rows_scanned: stats.rows_scanned(),
            rows_returned: stats.rows_returned(),
            bytes_read: stats.bytes_read(),
            requests: stats.requests(),
            footers_read: stats.footers_read(),
            skipped: Rule::ALL.iter().map(by_rule).collect(),
        }
    }
}

#[derive(Serialize)]
struct VerificationJson<'a> {
    files: usize,
    rows: u64,
    failed: usize,
    reports: Vec<ReportJson<'a>>,
    #[serde(serialize_with = "crate::warning::serialize_warnings")]
    warnings: Vec<Warning>,
}

#[derive(Serialize)]
struct ReportJson<'a> {
    path: &'a str,
    format: Option<&'a str>,
    writer: Option<&'a str>,
    vouched: bool,
    rows: u64,
    failed: bool,
    error: Option<ErrorJson>,
    findings: Vec<FindingJson<'a>>,
}

#[derive(Serialize)]
struct ErrorJson {
    kind: &'static str,
    message: String,
}

#[derive(Serialize)]
struct FindingJson<'a> {
    column: &'a str,
    r#type: &'a str,
    metadata: &'static str,
    claim: &'static str,
    believed: bool,
    count: u64,
    example: &'a str,
}

impl<'a> ReportJson<'a> {
    fn of(file: &'a FileVerification) -> Self {
        let finding = |finding: &'a Finding| FindingJson {
            column: finding.column(),
            r#type: finding.type_name(),
            metadata: finding.metadata(),
            claim: finding.claim(),
            believed: finding.is_believed(),
            count: finding.count(),
            example: finding.example(),
        };
        Self {
            path: file.path(),
            format: file.format(),
            writer: file.writer(),
            vouched: file.is_vouched(),
            rows: file.rows(),
            failed: file.failed(),
            error: file.error().map(|error| ErrorJson { kind: error.kind().name(), message: error.cause() }),
            findings: file.findings().iter().map(finding).collect(),
        }
    }
}
