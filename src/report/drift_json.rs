//! A drift report as JSON. The keys are public, and saved reports are read again: one may be added, but never changed.

use serde::Serialize;

use super::changes::SchemaChange;
use super::drift::DriftReport;
use super::tally::SeenType;
use crate::schema::type_name;
use crate::warning::Warning;

#[derive(Serialize)]
struct ReportJson<'a> {
    files: u64,
    rows: u64,
    conflicts: usize,
    columns: Vec<ColumnJson<'a>>,
    renames: Vec<RenameJson<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<ChangeJson<'a>>>,
    #[serde(serialize_with = "crate::warning::serialize_warnings")]
    warnings: &'a [Warning],
}

#[derive(Serialize)]
struct ColumnJson<'a> {
    name: &'a str,
    spellings: &'a [String],
    depth: usize,
    r#type: Option<String>,
    partition: bool,
    conflict: bool,
    fix: Option<&'a str>,
    files: u64,
    rows: u64,
    types: Vec<SeenJson<'a>>,
}

#[derive(Serialize)]
struct SeenJson<'a> {
    r#type: &'a str,
    files: u64,
    rows: u64,
    first_file: &'a str,
    last_file: &'a str,
}

#[derive(Serialize)]
struct RenameJson<'a> {
    old: &'a str,
    new: &'a str,
    reason: &'a str,
    fix: String,
}

#[derive(Serialize)]
struct ChangeJson<'a> {
    change: &'a str,
    column: &'a str,
    old_type: Option<&'a str>,
    new_type: Option<&'a str>,
    first_file: Option<&'a str>,
    breaks_readers: bool,
}

impl DriftReport {
    /// One JSON object, as the command's `schema --format json` prints it, with `changes` as under `--against`. Later
    /// releases may add keys.
    pub fn to_json(&self, changes: Option<&[SchemaChange]>) -> String {
        let columns = self.columns().iter().map(|column| ColumnJson {
            name: column.name(),
            spellings: column.other_spellings(),
            depth: column.depth(),
            r#type: column.data_type().map(type_name),
            partition: column.is_partition(),
            conflict: column.data_type().is_none(),
            fix: column.fix(),
            files: column.files(),
            rows: column.rows(),
            types: column.types().iter().map(seen_json).collect(),
        });
        let renames = self.renames().iter();
        let renames = renames.map(|own| RenameJson {
            old: own.old_name(),
            new: own.new_name(),
            reason: own.reason(),
            fix: own.fix(),
        });
        let json = ReportJson {
            files: self.files(),
            rows: self.rows(),
            conflicts: self.columns().iter().filter(|column| column.data_type().is_none()).count(),
            columns: columns.collect(),
            renames: renames.collect(),
            changes: changes.map(|changes| changes.iter().map(change_json).collect()),
            warnings: &self.warnings,
        };
        serde_json::to_string(&json).expect("the report has only string keys")
    }
}

fn seen_json(seen: &SeenType) -> SeenJson<'_> {
    let (first_file, last_file) = (seen.first_file(), seen.last_file());
    SeenJson { r#type: seen.name(), files: seen.files(), rows: seen.rows(), first_file, last_file }
}

fn change_json(change: &SchemaChange) -> ChangeJson<'_> {
    ChangeJson {
        change: change.kind().name(),
        column: change.column(),
        old_type: change.old_type(),
        new_type: change.new_type(),
        first_file: change.first_file(),
        breaks_readers: change.breaks_readers(),
    }
}
