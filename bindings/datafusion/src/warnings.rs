//! Gathering the warnings of a table's queries.

use std::sync::{Mutex, PoisonError};

use unionscan::Warning;

/// A table's warnings, without repeats.
#[derive(Debug, Default)]
pub(crate) struct WarningLog(Mutex<Vec<Warning>>);

impl WarningLog {
    pub fn add(&self, mut warnings: Vec<Warning>) {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        warnings.retain(|warning| !known.contains(warning));
        known.append(&mut warnings);
    }

    pub fn all(&self) -> Vec<Warning> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
