//! The row groups that a scan would read, going by footers alone.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::files::plan_file;
use super::prune::RowGroupPlan;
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

impl Plan {
    pub(crate) async fn new(query: Arc<Query>, executor: &Arc<Executor>) -> Result<Self> {
        let (shared, files) = (query.clone(), &query.catalog.files);
        let units_of = move |file| {
            let query = shared.clone();
            async move {
                let Sifted::Left(sifted) = Sieve::new(&query).sift(file, false, &mut Stats::default()).await? else {
                    return Ok(Vec::new());
                };
                let Some(plan) = plan_file(&query, file, sifted.as_deref()).await? else { return Ok(Vec::new()) };
                let unit = |part: &RowGroupPlan| {
                    let all_match = part.predicate.as_constant() == Some(true);
                    Unit { file, row_group: part.number, rows: part.rows, bytes: plan.weight(part).stored, all_match }
                };
                Ok(plan.row_groups.iter().map(unit).collect())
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
        self.units
            .iter()
            .fold(0, |sum: u64, unit| sum.saturating_add(unit.rows))
            .min(self.query.request.limit.unwrap_or(u64::MAX))
    }

    /// The number of rows that the scan returns, if the footers prove it.
    pub fn exact_rows(&self) -> Option<u64> {
        let may_lose_rows = self.query.catalog.opener.options.skip_corrupt && !self.units.is_empty();
        (!may_lose_rows && self.units.iter().all(|unit| unit.all_match)).then(|| self.max_rows())
    }

    /// At most `count` splits of about equal bytes, in scan order, and none if no row can match. A split is made of whole
    /// row groups, and the scan's limit applies to each. A `count` of 0 is taken as 1.
    pub fn splits(&self, count: usize) -> Vec<Split> {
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
