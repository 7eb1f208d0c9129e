//! Listing the row groups that may have a row that passes, with what the index or the footers say of them.

use std::ops::Range;
use std::sync::Arc;

use super::fetch::stored_bytes;
use super::files::plan_file;
use super::indexed_path::{IndexedPath, indexed_column};
use super::ledger::Ledger;
use super::mapping::{Mapping, Output, Supply};
use super::query::Query;
use super::sieve::Sieve;
use crate::catalog::FileEntry;
use crate::error::{Error, Result};
use crate::format::{Footer, Target};
use crate::predicate::{Held, Seen, Summary};
use crate::runtime::{Executor, check_cancelled};
use crate::schema::keys::Keys;
use crate::stats::{Rule, Stats};

/// A row group that the filter has not ruled out.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub file: usize,
    pub number: usize,
    /// In its file.
    pub first_row: u64,
    pub rows: u64,
    pub all_pass: bool,
}

/// A file with some candidates.
pub(crate) struct Surveyed {
    pub query: Arc<Query>,
    pub candidates: Vec<Candidate>,
    pub mapping: Arc<Mapping>,
    /// `None` if the index has spoken for it.
    pub footer: Option<Arc<dyn Footer>>,
}

/// What the passes of one query share.
#[derive(Clone)]
pub(crate) struct Passes {
    pub query: Arc<Query>,
    pub executor: Arc<Executor>,
    pub ledger: Arc<Ledger>,
}

/// `left` is each row group's number, and whether all of its rows pass.
fn candidates(file: usize, row_counts: &[u64], left: impl IntoIterator<Item = (usize, bool)>) -> Vec<Candidate> {
    let (mut first_row, mut passed) = (0u64, 0);
    let candidate = |(number, all_pass)| {
        first_row = row_counts[passed..number].iter().fold(first_row, |sum, &rows| sum.saturating_add(rows));
        passed = number;
        Candidate { file, number, first_row, rows: row_counts[number], all_pass }
    };
    left.into_iter().map(candidate).collect()
}

impl Passes {
    pub fn new(query: Arc<Query>, executor: Arc<Executor>) -> Self {
        Self { query, executor, ledger: Arc::default() }
    }

    pub fn all_files(&self) -> Range<usize> {
        0..self.query.catalog.files.len()
    }

    /// Those of `files`, in scan order.
    pub async fn candidates(&self, files: Range<usize>) -> Result<Vec<Candidate>> {
        let (query, entries) = (&self.query, &self.query.catalog.files[files.clone()]);
        let counts_suffice = query.predicate.as_constant() == Some(true) && !query.catalog.opener.options.skip_corrupt;
        let known = entries.iter().map(|entry| entry.row_counts().filter(|_| counts_suffice));
        let Some(known) = known.collect::<Option<Vec<_>>>() else {
            return Ok(self.survey(files, false, |file| async { Ok(file.candidates) }).await?.concat());
        };
        let mut all = Vec::new();
        for (file, row_counts) in files.zip(known) {
            let with_rows = (0..row_counts.len()).filter(|&number| row_counts[number] > 0);
            all.extend(candidates(file, row_counts, with_rows.map(|number| (number, true))));
            self.ledger.add(file, &Stats::of_file(row_counts));
        }
        Ok(all)
    }

    /// What `describe` makes of each of `files` that has a candidate, in scan order. What is ruled out goes to the ledger.
    pub async fn survey<T: Send + 'static, F: Future<Output = Result<T>> + Send>(
        &self,
        files: Range<usize>,
        needs_footers: bool,
        describe: impl Fn(Surveyed) -> F + Send + Sync + 'static,
    ) -> Result<Vec<T>> {
        let catalog = &self.query.catalog;
        let at_once = catalog.opener.concurrency(&catalog.files[files.clone()], &self.executor);
        let per_part = (files.len() / (4 * at_once)).clamp(1, 256);
        let (parts, shared) = (files.len().div_ceil(per_part), Arc::new((self.clone(), describe)));
        let survey_part = move |part: usize| {
            let (shared, files) = (shared.clone(), files.clone().skip(part * per_part).take(per_part));
            async move {
                let (passes, describe) = &*shared;
                let (mut sieve, mut described) = (Sieve::new(&passes.query), Vec::new());
                for file in files {
                    check_cancelled()?;
                    let Some(surveyed) = passes.survey_file(&mut sieve, file, needs_footers).await? else { continue };
                    match describe(surveyed).await {
                        Ok(outcome) => described.push(outcome),
                        Err(error) => passes.ledger.forgive(&passes.query, file, error)?,
                    }
                }
                Ok(described)
            }
        };
        Ok(self.executor.map(parts, at_once, survey_part).await?.into_iter().flatten().collect())
    }

    async fn survey_file(&self, sieve: &mut Sieve<'_>, file: usize, needs_footer: bool) -> Result<Option<Surveyed>> {
        let (query, mut stats) = (&self.query, Stats::default());
        if self.ledger.has_lost(file) {
            return Ok(None);
        }
        let judged = sieve.judge(file).await?;
        let (candidates, mapping, footer) = match judged {
            Some(judged) if !needs_footer || judged.left.is_empty() => {
                judged.settle(query, &mut stats)?;
                (candidates(file, judged.row_counts, judged.left), judged.mapping.clone(), None)
            }
            _ => {
                let Some(plan) = plan_file(query, file, judged.map(|judged| judged.numbers()).as_deref()).await? else {
                    self.ledger.lose(file);
                    return Ok(None);
                };
                stats = plan.stats;
                let left = plan.row_groups.iter().map(|own| (own.number, own.predicate.as_constant() == Some(true)));
                (candidates(file, plan.footer.row_counts(), left), plan.mapping, Some(plan.footer))
            }
        };
        self.ledger.add(file, &stats);
        Ok((!candidates.is_empty()).then(|| Surveyed { query: query.clone(), candidates, mapping, footer }))
    }
}

impl Surveyed {
    pub fn entry(&self) -> &FileEntry {
        &self.query.catalog.files[self.candidates[0].file]
    }

    /// What gets the credit for rows that these summaries spare.
    pub fn rule(&self) -> Rule {
        if self.footer.is_some() { Rule::RowGroupStatistics } else { Rule::Index }
    }

    /// For each candidate, what may be believed of the column in a slot that the file has, in the type that it has there.
    pub async fn summaries(&self, slot: usize) -> Result<Vec<Summary>> {
        let (input, candidates) = (&self.mapping.inputs[slot], self.candidates.iter());
        let constant = input.constant(self.entry(), &self.query.catalog.partitions);
        Ok(match (&input.supply, constant) {
            _ if !self.query.request.pushdown => self.unknown(),
            (Supply::Stored(target), _) => self.stored_summaries(target).await?,
            (Supply::RowNumber, _) => candidates.map(|own| Summary::of_row_numbers(own.first_row, own.rows)).collect(),
            (_, Some(value)) => {
                let Seen { nulls, nans, bounds } = Seen::of(&value, Keys::of_kind(&self.mapping.kinds[slot]))?;
                let summary = |own: &Candidate| Summary {
                    bounds: bounds.clone(),
                    held: Held::both_if(bounds.is_some()),
                    nulls: Some(nulls * own.rows),
                    nans: Some(nans * own.rows),
                    is_vouched: true,
                    ..Summary::unknown(own.rows)
                };
                candidates.map(summary).collect()
            }
            _ => self.unknown(),
        })
    }

    fn unknown(&self) -> Vec<Summary> {
        self.candidates.iter().map(|own| Summary::unknown(own.rows)).collect()
    }

    pub async fn stored_summaries(&self, target: &Target) -> Result<Vec<Summary>> {
        if let Some(footer) = &self.footer {
            let all = footer.summaries(target).row_groups;
            return Ok(self.candidates.iter().map(|own| all[own.number].clone()).collect());
        }
        let Some((entry, _)) = self.entry().indexed() else { return Ok(self.unknown()) };
        let (segment, counters) = (&entry.segment, &self.query.counters);
        if let Some(extraction) = &target.extraction {
            let (path, row_counts) =
                (IndexedPath::load(extraction, segment, counters).await?, segment.row_counts(entry.file));
            return Ok(self.candidates.iter().map(|own| path.summary(entry.file, row_counts, own.number).0).collect());
        }
        let summaries = indexed_column(segment, &target.field, counters).await?.and_then(|column| {
            let first = column.rows_of(entry.file, segment.row_counts(entry.file).len())?.start;
            Some(self.candidates.iter().map(|own| column.summary(first + own.number, own.rows)).collect())
        });
        Ok(summaries.unwrap_or_else(|| self.unknown()))
    }

    /// For each candidate, the bytes of each selected column that the file stores, after its position in the output.
    pub async fn stored_bytes(&self) -> Result<Vec<Vec<(usize, u64)>>> {
        let (mapping, footer) = match &self.footer {
            Some(footer) => (self.mapping.clone(), footer.clone()),
            None => match self.stored_bytes_by_index().await? {
                Some(bytes) => return Ok(bytes),
                None => {
                    let plan = plan_file(&self.query, self.candidates[0].file, None).await?;
                    let plan = plan.ok_or_else(|| Error::corrupt("its footer cannot be read"))?;
                    (plan.mapping, plan.footer)
                }
            },
        };
        let (positions, targets): (Vec<_>, Vec<_>) = mapping.stored_outputs().unzip();
        let numbers: Vec<_> = self.candidates.iter().map(|own| own.number).collect();
        let bytes =
            stored_bytes(self.entry().source.open(&self.query.counters.io), &footer, &numbers, &targets).await?;
        Ok(bytes.into_iter().map(|bytes| positions.iter().copied().zip(bytes).collect()).collect())
    }

    async fn stored_bytes_by_index(&self) -> Result<Option<Vec<Vec<(usize, u64)>>>> {
        let mut bytes = vec![Vec::with_capacity(self.mapping.outputs.len()); self.candidates.len()];
        for Output { input, position, .. } in &self.mapping.outputs {
            let Some(target) = input.target() else { continue };
            for (bytes, summary) in bytes.iter_mut().zip(self.stored_summaries(target).await?) {
                let Some(own) = summary.stored_bytes else { return Ok(None) };
                bytes.push((*position, own));
            }
        }
        Ok(Some(bytes))
    }
}
