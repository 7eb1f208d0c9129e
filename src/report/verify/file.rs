//! Checking one file, row group by row group.

use std::sync::Arc;

use super::column::Checked;
use super::findings::{Findings, Metadata};
use super::row_group::RowGroupCheck;
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Footer, NativePredicate};
use crate::plan::Fetched;
use crate::predicate::{Predicate, Seen};
use crate::runtime::{Executor, catching_panics};
use crate::storage::OpenFile;

pub(super) struct FileCheck {
    file: OpenFile,
    footer: Arc<dyn Footer>,
    columns: Vec<Checked>,
    /// With a slot for each of `columns`.
    native: Box<dyn NativePredicate>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub findings: Findings,
    pub error: Option<Error>,
    /// For each column. `None` if it could not be read.
    seen: Vec<Option<Seen>>,
}

impl FileCheck {
    pub fn new(file: OpenFile, footer: Arc<dyn Footer>) -> Self {
        let columns = Checked::all_of(&*footer);
        let targets = columns.iter().map(|column| &column.target).enumerate().collect();
        Self { native: footer.lower(&Predicate::Constant(true), &targets), file, footer, columns }
    }

    pub async fn run(self, executor: &Arc<Executor>, at_once: usize) -> Outcome {
        let check = Arc::new(self);
        let shared = check.clone();
        let check_row_group = move |number| {
            let check = shared.clone();
            async move { check.row_group(number).await }
        };
        let mut whole = Outcome { seen: vec![Some(Seen::default()); check.columns.len()], ..Outcome::default() };
        match executor.map(check.footer.row_counts().len(), at_once, check_row_group).await {
            Ok(parts) => parts.into_iter().for_each(|part| whole.append(part)),
            Err(error) => return Outcome { error: Some(error), ..whole },
        }
        for (column, seen) in check.columns.iter().zip(&whole.seen) {
            let Some(seen) = seen else { continue };
            let (stated, place) =
                (check.footer.stated_file_summary(&column.target), (Metadata::FileStatistics, "the file"));
            column.compare(seen, &stated, &column.believed.file, place, &mut whole.findings);
        }
        whole
    }

    /// A column that cannot be read does not keep the others from being checked.
    async fn row_group(&self, number: usize) -> Result<Outcome> {
        let mut outcome = Outcome::default();
        let rows = self.footer.row_counts()[number];
        if rows == 0 {
            return Ok(Outcome { seen: vec![Some(Seen::default()); self.columns.len()], ..outcome });
        }
        let fetched = Fetched::new(self.file.clone());
        let fetched = fetched.with(self.footer.bytes_to_open(number).into_iter().collect(), None).await?;
        let check = RowGroupCheck::open(&self.footer, &*self.native, &fetched.file, number)?;
        for family in self.columns.chunk_by(|_, next| !next.is_top_level()) {
            match catching_panics(check.column(&fetched, family, &mut outcome.findings)).await {
                Ok(seen) => outcome.seen.extend(seen.into_iter().map(Some)),
                Err(error) if error.is_about_content() || error.kind() == ErrorKind::Internal => {
                    outcome.seen.extend(family.iter().map(|_| None));
                    outcome.error.get_or_insert(error.in_column(&family[0].label.name));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(outcome)
    }
}

impl Outcome {
    fn append(&mut self, later: Self) {
        self.findings.append(later.findings);
        self.error = self.error.take().or(later.error);
        for (seen, more) in self.seen.iter_mut().zip(later.seen) {
            match (&mut *seen, more) {
                (Some(seen), Some(more)) => seen.add(&more),
                _ => *seen = None,
            }
        }
    }
}
