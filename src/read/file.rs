//! What the jobs that read one file share.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::observe::Visitor;
use crate::error::Result;
use crate::plan::{FilePlan, Ledger, Query, RowGroupPlan};
use crate::runtime::lock;
use crate::schema::slot_bytes;
use crate::stats::Stats;
use crate::storage::OpenFile;

/// What the jobs of one file share. The file is closed when the last of them ends.
pub(crate) struct FileScan {
    pub query: Arc<Query>,
    pub plan: FilePlan,
    pub purpose: Purpose,
    handle: futures::lock::Mutex<Option<OpenFile>>,
    /// Of the row groups that have been narrowed so far, and their number.
    narrowed: Mutex<(Stats, usize)>,
}

pub(crate) enum Purpose {
    Scan,
    /// To return rows that an earlier pass has counted.
    Fetch,
    Visit(Visit),
}

pub(crate) struct Visit {
    pub visitor: Arc<dyn Visitor>,
    /// For each of the plan's row groups, its id and what is watched of it.
    pub stops: Vec<(usize, Arc<[usize]>)>,
    /// `None` if an earlier pass has counted them.
    pub ledger: Option<Arc<Ledger>>,
}

impl FileScan {
    pub fn new(query: Arc<Query>, plan: FilePlan, handle: Option<OpenFile>, purpose: Purpose) -> Self {
        if matches!(purpose, Purpose::Scan) {
            query.counters.add(&plan.stats);
        }
        Self { query, plan, purpose, handle: handle.into(), narrowed: Mutex::default() }
    }

    pub async fn handle(&self) -> Result<OpenFile> {
        let mut handle = self.handle.lock().await;
        match &*handle {
            Some(handle) => Ok(handle.clone()),
            None => Ok(handle
                .insert(self.query.catalog.files[self.plan.file].source.open(&self.query.counters.io).await?)
                .clone()),
        }
    }

    pub fn visit(&self) -> Option<&Visit> {
        if let Purpose::Visit(visit) = &self.purpose { Some(visit) } else { None }
    }

    pub fn record(&self, mut stats: Stats) {
        match &self.purpose {
            Purpose::Scan => {}
            Purpose::Visit(Visit { ledger: Some(ledger), .. }) => return ledger.add(self.plan.file, &stats),
            Purpose::Visit(_) | Purpose::Fetch => return,
        }
        let (own, count) = &mut *lock(&self.narrowed);
        own.add(&stats);
        *count += 1;
        if let Some(rule) = own.emptied_by().filter(|_| *count == self.plan.row_groups.len()) {
            stats.skip(rule, 1, 0, 0);
        }
        self.query.counters.add(&stats);
    }

    /// About what a row takes once decoded.
    pub fn row_bytes(&self, plan: &RowGroupPlan) -> u64 {
        let mut fixed = 0;
        for target in self.plan.targets(plan, &plan.predicate).concat() {
            target.field.walk(&mut |field| {
                fixed += field.kind.flat_type().map_or(4, |data_type| slot_bytes(&data_type)) as u64
            });
        }
        // A column that the file lacks, or has narrower, still takes the unified type's width.
        let least = if self.visit().is_some() { 0 } else { self.query.row_width };
        fixed.max(least).saturating_add(self.plan.weight(plan).variable / plan.rows).max(1)
    }
}

impl Drop for FileScan {
    fn drop(&mut self) {
        self.query.counters.files_done.fetch_add(self.visit().is_none().into(), Ordering::Relaxed);
    }
}
