//! Reading what an index keeps of one file.

use std::sync::Arc;

use super::values::{Chosen, ChosenColumns};
use crate::catalog::{warn_of_empty, warn_of_foreign};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{ColumnSummaries, Footer, FooterReader, Opened, Target};
use crate::index::{ColumnFacts, Content, FileFacts};
use crate::limits::Limits;
use crate::plan::stored_bytes;
use crate::predicate::{Held, Summary};
use crate::runtime::Executor;
use crate::schema::{FileField, Wanted};
use crate::stats::Counters;
use crate::storage::Source;
use crate::warning::WarningKind;

pub(super) struct FactReader {
    footers: FooterReader,
    chosen: ChosenColumns,
    counters: Arc<Counters>,
    executor: Arc<Executor>,
}

impl FactReader {
    pub fn new(chosen: ChosenColumns, limits: Limits, counters: Arc<Counters>, executor: Arc<Executor>) -> Self {
        // A file that only `--raw-files` opens stays unread, so that other scans still refuse it. So does an encrypted one,
        // as this reader has no keys.
        Self { footers: FooterReader::new(Wanted::All, limits, false), chosen, counters, executor }
    }

    /// `None` if the file has changed or gone since it was listed.
    pub async fn facts_of(&self, source: &Arc<Source>, row_groups_at_once: usize) -> Result<Option<FileFacts>> {
        let error = match self.read(source, row_groups_at_once).await {
            Ok(facts) => return Ok(Some(facts)),
            Err(error) if error.is_about_content() => error,
            Err(error) if matches!(error.kind(), ErrorKind::Changed | ErrorKind::Conversion) => error,
            Err(error) => return Err(error.in_file(source.path())),
        };
        let has_changed = error.kind() == ErrorKind::Changed;
        let cause = match error.kind() {
            ErrorKind::Changed => "it changed while the index was made".into(),
            ErrorKind::Encrypted => "it is encrypted, and an index is not. Scans read its footer instead".into(),
            _ => error.cause(),
        };
        self.counters.warnings.add(WarningKind::NotIndexed, source.path(), format!("the file is not indexed: {cause}"));
        Ok((!has_changed).then(|| FileFacts::without_table(Content::Unread)))
    }

    async fn read(&self, source: &Arc<Source>, row_groups_at_once: usize) -> Result<FileFacts> {
        if !source.version()?.is_some_and(|version| version.is_certain()) {
            return Err(Error::new(ErrorKind::Unsupported, "its store gives no ETag to tell its versions apart"));
        }
        let (file, footer) = match self.footers.open(source, &self.counters.io).await? {
            (file, Opened::Table(footer)) => (file, footer),
            (_, Opened::Empty) => {
                warn_of_empty(source, &self.counters.warnings);
                return Ok(FileFacts::without_table(Content::Empty));
            }
            (_, Opened::Foreign) => {
                warn_of_foreign(source, &self.counters.warnings);
                return Ok(FileFacts::without_table(Content::Foreign));
            }
        };
        let (schema, mut columns) = (footer.schema(), Vec::with_capacity(footer.schema().fields.len()));
        let mut unweighed = Vec::new();
        for field in &schema.fields {
            let target = Target::new(Vec::new(), field.clone());
            // What a file keeps encrypted must not be stored in the clear.
            field
                .check_readable()
                .and_then(|()| footer.check_readable(&target))
                .map_err(|e| e.in_column(&field.name))?;
            add_believed(&*footer, target, &mut columns, &mut unweighed);
        }
        if !unweighed.is_empty() {
            let (numbers, targets): (Vec<_>, Vec<_>) =
                ((0..footer.row_counts().len()).collect(), unweighed.iter().map(|(_, target)| target).collect());
            let weighed = stored_bytes(async { Ok(file.clone()) }, &footer, &numbers, &targets).await?;
            for (number, bytes) in weighed.into_iter().enumerate() {
                for ((position, _), bytes) in unweighed.iter().zip(bytes) {
                    columns[*position].summaries[number].stored_bytes = Some(bytes);
                }
            }
        }
        let chosen = self.chosen.among(&schema.fields);
        if !chosen.is_empty() {
            let read = Chosen::read_all(chosen, &file, &footer, &self.executor, row_groups_at_once).await;
            // A file that changes under its reader looks damaged.
            file.check_unchanged()?;
            for (position, mut facts) in read? {
                let believed = columns[position].summaries.iter();
                facts.summaries.iter_mut().zip(believed).for_each(|(own, other)| own.stored_bytes = other.stored_bytes);
                columns[position] = facts;
            }
        }
        let row_counts = footer.row_counts().to_vec();
        Ok(FileFacts { content: Content::Table, schema: Some(schema.clone()), row_counts, columns })
    }
}

/// Of a field, and then of those below it. Those whose summaries lack their bytes go to `unweighed`, after their positions.
fn add_believed(
    footer: &dyn Footer,
    target: Target,
    columns: &mut Vec<ColumnFacts>,
    unweighed: &mut Vec<(usize, Target)>,
) {
    let ColumnSummaries { file, mut row_groups, .. } = footer.summaries(&target);
    for summary in row_groups.iter_mut().filter(|summary| summary.bounds.is_none() && !summary.is_all_null()) {
        // The file's bounds are those of each row group too, though wider.
        *summary = Summary { bounds: file.bounds.clone(), is_cut: true, held: Held::NEITHER, ..summary.clone() };
    }
    if row_groups.iter().any(|summary| summary.stored_bytes.is_none()) {
        unweighed.push((columns.len(), target.clone()));
    }
    columns.push(ColumnFacts { summaries: row_groups, filters: Vec::new() });
    let Target { parents, field: FileField { id, children, .. }, .. } = target;
    for field in children {
        add_believed(footer, Target::new([&parents[..], &[id]].concat(), field), columns, unweighed);
    }
}
