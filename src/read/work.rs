//! The jobs of a scan: a file becomes row groups, and a row group pieces.

use std::sync::Arc;

use futures::FutureExt;

use super::file::FileScan;
use super::piece::{RowGroupScan, Stored, unless_changed};
use crate::error::Result;
use crate::plan::{FilePlan, Narrowed, Pending, Query, plan_file, plan_known_files};
use crate::runtime::{Budget, Executor, Job, Outlet, Parcel, Pipeline, Position};
use crate::stats::Stats;
use crate::storage::OpenFile;

/// For each thread. Local files keep nobody waiting, so reading further ahead would only take new memory.
const LOCAL_LEAD: usize = 32 << 20;

pub(crate) async fn start(query: Arc<Query>, executor: Arc<Executor>) -> Result<Pipeline> {
    let (files, opener, mut jobs) = (&query.catalog.files, &query.catalog.opener, Vec::new());
    if query.request.limit != Some(0) {
        for (file, pending) in plan_known_files(&query, &executor).await? {
            let job = match pending {
                Pending::Planned(plan) => {
                    jobs.extend(FileScan::jobs(query.clone(), *plan, None));
                    continue;
                }
                Pending::Unplanned(sifted) => {
                    job(query.clone(), move |query, outlet| open_file(query, file, sifted, outlet))
                }
                Pending::Counted(rows) => job(rows, send_count),
            };
            jobs.push((Position::start_of(file), job));
        }
    }
    let limit = opener.options.memory_limit;
    let budget = Budget {
        bytes: if query.catalog.has_remote_files() { limit / 2 } else { limit.min(LOCAL_LEAD * executor.threads()) },
        jobs: opener.concurrency(files, &executor),
        rows: query.request.limit,
    };
    Ok(Pipeline::start(executor, jobs, budget, query.request.ordered))
}

fn job<S: Send + 'static, F: Future<Output = Result<()>> + Send + 'static>(
    state: S,
    run: impl FnOnce(S, Outlet) -> F + Send + 'static,
) -> Job {
    Box::new(move |outlet| run(state, outlet).boxed())
}

async fn send_count(rows: u64, outlet: Outlet) -> Result<()> {
    outlet.send(Parcel { rows: rows as usize, columns: Vec::new(), bytes: 0 }).await;
    Ok(())
}

/// For a file that has no plan yet.
async fn open_file(query: Arc<Query>, file: usize, sifted: Option<Vec<usize>>, outlet: Outlet) -> Result<()> {
    if query.catalog.files[file].footer().is_some() {
        let plan = plan_file(&query, file, sifted.as_deref()).await?;
        outlet.add(plan.map(|plan| FileScan::jobs(query.clone(), plan, None)).unwrap_or_default());
        return Ok(());
    }
    match query.catalog.read_footer(file, &query.counters).await? {
        Some((handle, footer)) => {
            let plan = FilePlan::new(&query, file, footer, sifted.as_deref()).await?;
            outlet.add(FileScan::jobs(query.clone(), plan, Some(handle)));
        }
        None => query.counters.leave_out_file(),
    }
    Ok(())
}

impl FileScan {
    fn jobs(query: Arc<Query>, plan: FilePlan, handle: Option<OpenFile>) -> Vec<(Position, Job)> {
        let scan = Arc::new(Self::new(query, plan, handle));
        let job_of = |index| {
            let position = Position { file: scan.plan.file, row_group: index + 1, piece: 0 };
            (position, job(scan.clone(), move |scan, outlet| scan.row_group(index, outlet)))
        };
        (0..scan.plan.row_groups.len()).map(job_of).collect()
    }

    async fn row_group(self: Arc<Self>, index: usize, outlet: Outlet) -> Result<()> {
        let plan = &self.plan.row_groups[index];
        let (stored, predicate, rows) = if self.plan.targets(&plan.predicate).iter().all(Vec::is_empty) {
            self.record(Stats::of_scanned_rows(plan.rows));
            (None, plan.predicate.clone(), Vec::from([0..plan.rows; 1]))
        } else {
            let file = self.handle().await?;
            let narrowed = self
                .plan
                .narrow(&self.query, plan, file.clone(), Some(&outlet))
                .await
                .map_err(|error| unless_changed(Some(&file), error))?;
            file.check_unchanged()?;
            self.record(narrowed.stats);
            let Narrowed { row_group, fetched, complete, relies_on_index, predicate, rows, .. } = narrowed;
            (Some(Stored { row_group, fetched, complete, relies_on_index }), predicate, rows)
        };
        if rows.is_empty() {
            return Ok(());
        }
        let scan = Arc::new(RowGroupScan { row_bytes: self.row_bytes(plan), file: self, index, stored, predicate });
        let mut pieces = scan.pieces(rows, &outlet)?.into_iter();
        let first = pieces.next().unwrap_or_default();
        let piece = |(number, rows)| {
            (
                Position { piece: number, ..outlet.position },
                job(scan.clone(), move |scan, outlet| scan.piece(rows, outlet)),
            )
        };
        outlet.add((1..).zip(pieces).map(piece).collect());
        scan.piece(first, outlet).await
    }
}
