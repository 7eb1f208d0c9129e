//! The row groups that a scan would read, going by footers alone.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::files::{plan_chosen_file, plan_file};
use super::prune::{FilePlan, RowGroupPlan};
use super::query::Query;
use super::sieve::{Sieve, Sifted};
use super::split::{Split, Unit};
use crate::error::Result;
use crate::runtime::Executor;
use crate::stats::Stats;
use crate::warning::Warning;

/// What a scan would read, going by footers alone. It divides into [`Split`]s.
#[derive(Clone)]
pub struct Plan {
    query: Arc<Query>,
    units: Vec<Unit>,
}

/// `None` if a scan would read nothing of the file.
async fn plan_as_scanned(query: &Query, file: usize) -> Result<Option<FilePlan>> {
    if let Some(chosen) = query.chosen.get().filter(|chosen| file < chosen.first_whole_file) {
        let Some(own) = chosen.of_file(file) else { return Ok(None) };
        return plan_chosen_file(query, own, true).await;
    }
    match Sieve::new(query).sift(file, false, &mut Stats::default()).await? {
        Sifted::Left(sifted) => plan_file(query, file, sifted.as_deref()).await,
        Sifted::Settled { .. } => Ok(None),
    }
}

impl Plan {
    pub(crate) async fn new(query: Arc<Query>, executor: &Arc<Executor>) -> Result<Self> {
        let (shared, files) = (query.clone(), &query.catalog.files);
        let units_of = move |file| {
            let query = shared.clone();
            async move {
                let Some(plan) = plan_as_scanned(&query, file).await? else { return Ok(Vec::new()) };
                let unit = |part: &RowGroupPlan| {
                    let all_match = part.predicate.as_constant() == Some(true);
                    let known = part.choice.as_ref().map_or(all_match.then_some(part.rows), |own| own.count(part.rows));
                    let (rows, bytes, choice) =
                        (known.unwrap_or(part.rows), plan.weight(part).stored, part.choice.clone());
                    Unit { file, row_group: part.number, rows, bytes, is_exact: known.is_some(), choice }
                };
                Ok(plan.row_groups.iter().map(unit).filter(|unit| unit.rows > 0).collect())
            }
        };
        let units =
            executor.map(files.len(), query.catalog.opener.concurrency(files, executor), units_of).await?.concat();
        Ok(Self { query, units })
    }

    /// The schema of the scan's batches.
    pub fn schema(&self) -> SchemaRef {
        self.query.schema.clone()
    }

    /// The warnings from listing the files and reading their footers.
    pub fn warnings(&self) -> Vec<Warning> {
        self.query.counters.warnings.grouped()
    }

    /// The most rows that the scan can return.
    pub fn max_rows(&self) -> u64 {
        let in_units = || self.units.iter().fold(0, |sum: u64, unit| sum.saturating_add(unit.rows));
        self.order().map_or_else(in_units, |order| order.len() as u64).min(self.query.request.limit.unwrap_or(u64::MAX))
    }

    /// Unless the rows come in scan order.
    fn order(&self) -> Option<&[(usize, u64)]> {
        self.query.chosen.get()?.order.as_deref()
    }

    /// The number of rows that the scan returns, if the footers prove it.
    pub fn exact_rows(&self) -> Option<u64> {
        let may_lose_rows = self.query.catalog.opener.options.skip_corrupt && !self.units.is_empty();
        (!may_lose_rows && self.units.iter().all(|unit| unit.is_exact)).then(|| self.max_rows())
    }

    /// At most `count` splits of about equal bytes, in scan order, and none if no row can match. A split is made of whole
    /// row groups, and the scan's limit applies to each. A `count` of 0 is taken as 1, and so is any if the rows
    /// do not come in scan order.
    pub fn splits(&self, count: usize) -> Vec<Split> {
        let count = if self.order().is_some() { 1 } else { count };
        // A query that reads no column still works by the row.
        let work = |unit: &Unit| u128::from(unit.bytes.max(unit.rows / 64).max(1));
        let (total, mut before) = (self.units.iter().map(work).sum::<u128>(), 0);
        let share = |unit| {
            before += work(unit);
            (before - work(unit) / 2).saturating_mul(count as u128) / (total + 1)
        };
        let shared: Vec<_> = self.units.iter().map(share).zip(&self.units).collect();
        let template = Split::template(&self.query);
        shared
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| template.with_units(&self.query, same.iter().map(|(_, unit)| *unit)))
            .collect()
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("row_groups", &self.units.len())
            .field("max_rows", &self.max_rows())
            .finish_non_exhaustive()
    }
}
