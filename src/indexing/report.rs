//! What an index covers, and how it differs from the files.

use serde::Serialize;

use crate::warning::Warning;

/// What [`Index::update`](crate::Index::update) did, or what [`Index::status`](crate::Index::status) found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct IndexReport {
    pub(super) location: String,
    pub(super) columns: Vec<String>,
    pub(super) files: u64,
    pub(super) files_covered: u64,
    pub(super) rows_covered: u64,
    pub(super) files_new: u64,
    pub(super) files_changed: u64,
    pub(super) files_removed: u64,
    pub(super) is_current: bool,
    pub(super) bytes: u64,
    pub(super) bytes_written: u64,
    #[serde(serialize_with = "crate::warning::serialize_warnings")]
    pub(super) warnings: Vec<Warning>,
}

impl IndexReport {
    /// The index's directory or URL.
    pub fn location(&self) -> &str {
        &self.location
    }

    /// Those that have membership filters.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The files that were listed.
    pub fn files(&self) -> u64 {
        self.files
    }

    /// Those of them that a scan need not open to know.
    pub fn files_covered(&self) -> u64 {
        self.files_covered
    }

    /// The rows of the covered files.
    pub fn rows_covered(&self) -> u64 {
        self.rows_covered
    }

    /// The files that the index lacked before the call. That is all of them, if it was damaged or got a further column.
    pub fn files_new(&self) -> u64 {
        self.files_new
    }

    /// The files that it had in another version.
    pub fn files_changed(&self) -> u64 {
        self.files_changed
    }

    /// The files that it had, and that are gone.
    pub fn files_removed(&self) -> u64 {
        self.files_removed
    }

    /// Whether, after the call, it has just the files that were listed.
    pub fn is_current(&self) -> bool {
        self.is_current
    }

    /// Its size.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// What the call wrote.
    pub fn bytes_written(&self) -> u64 {
        self.bytes_written
    }

    /// The warnings from listing and reading the files.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }

    /// One JSON object, as the command's `index --format json` prints it. Its keys are the names of these methods, but for
    /// `warnings`. Later releases may add keys.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report has only strings and numbers")
    }
}
