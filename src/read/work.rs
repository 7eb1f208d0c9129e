//! The jobs of a scan: a file becomes row groups, and a row group pieces.

use std::borrow::Cow;
use std::sync::Arc;

use futures::FutureExt;

use super::file::{FileScan, Purpose};
use super::piece::{RowGroupScan, Stored, unless_changed};
use super::rearrange::rearrange;
use crate::error::Result;
use crate::plan::{
    Chosen, ChosenFile, FilePlan, Narrowed, Pending, Query, RowGroupPlan, plan_chosen_file, plan_file,
    plan_known_files, total,
};
use crate::runtime::{Budget, Executor, Job, Outlet, Parcel, Pipeline, Position, traced};
use crate::stats::{Rule, Stats};

/// For each thread. Local files keep nobody waiting, so reading further ahead would only take new memory.
const LOCAL_LEAD: usize = 32 << 20;

pub(crate) async fn start(query: Arc<Query>, executor: Arc<Executor>) -> Result<Pipeline> {
    let mut jobs = Vec::new();
    if query.request.limit != Some(0) {
        jobs.extend(query.chosen.get().into_iter().flat_map(|chosen| chosen_jobs(&query, chosen, &executor)));
        for (file, pending) in plan_known_files(&query, &executor).await? {
            let job = match pending {
                Pending::Planned(plan) => {
                    jobs.extend(FileScan::new(query.clone(), *plan, None, Purpose::Scan).jobs(file));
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
    Ok(Pipeline::start(executor.clone(), jobs, budget(&query, &executor), query.request.ordered))
}

pub(super) fn budget(query: &Query, executor: &Executor) -> Budget {
    let (catalog, limit) = (&query.catalog, query.catalog.opener.options.memory_limit);
    Budget {
        bytes: if catalog.has_remote_files() { limit / 2 } else { limit.min(LOCAL_LEAD * executor.threads()) },
        jobs: catalog.opener.concurrency(&catalog.files, executor),
        rows: query.request.limit,
    }
}

fn chosen_jobs(query: &Arc<Query>, chosen: &Arc<Chosen>, executor: &Arc<Executor>) -> Vec<(Position, Job)> {
    let job_of = |(index, own): (usize, &ChosenFile)| {
        let open = move |(query, chosen), outlet| open_chosen_file(query, chosen, index, outlet);
        (Position::start_of(own.file), job((query.clone(), chosen.clone()), open))
    };
    let jobs = chosen.files.iter().enumerate().map(job_of).collect();
    if chosen.order.is_none() {
        return jobs;
    }
    let state = (query.clone(), chosen.clone(), executor.clone());
    let in_order = job(state, |(query, chosen, executor), outlet| async move {
        let budget = Budget { rows: None, ..budget(&query, &executor) };
        rearrange(&query, &chosen, Pipeline::start_within_task(executor, jobs, budget), &outlet).await
    });
    vec![(Position::default(), in_order)]
}

async fn open_chosen_file(query: Arc<Query>, chosen: Arc<Chosen>, index: usize, outlet: Outlet) -> Result<()> {
    if let Some(plan) = plan_chosen_file(&query, &chosen.files[index], chosen.is_counted).await? {
        let purpose = if chosen.is_counted { Purpose::Fetch } else { Purpose::Scan };
        outlet.add(FileScan::new(query, plan, None, purpose).jobs(outlet.position.file));
    }
    Ok(())
}

pub(super) fn job<S: Send + 'static, F: Future<Output = Result<()>> + Send + 'static>(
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
        outlet.add(plan.map(|plan| FileScan::new(query, plan, None, Purpose::Scan).jobs(file)).unwrap_or_default());
        return Ok(());
    }
    match query.catalog.read_footer(file, &query.counters).await? {
        Some((handle, footer)) => {
            let plan = FilePlan::new(&query, file, footer, sifted.as_deref()).await?;
            outlet.add(FileScan::new(query, plan, Some(handle), Purpose::Scan).jobs(file));
        }
        None => query.counters.leave_out_file(file),
    }
    Ok(())
}

impl FileScan {
    #[cfg(feature = "tracing")]
    fn path(&self) -> &str {
        self.query.catalog.files[self.plan.file].source.path()
    }

    /// `place` is the file's among those of its pipeline.
    pub(super) fn jobs(self, place: usize) -> Vec<(Position, Job)> {
        let scan = Arc::new(self);
        let job_of = |index: usize| {
            let position = Position { file: place, row_group: index + 1, piece: 0 };
            (
                position,
                job(scan.clone(), move |scan: Arc<Self>, outlet| {
                    traced!(
                        scan.row_group(index, outlet),
                        DEBUG,
                        "row_group",
                        path = scan.path(),
                        number = scan.plan.row_groups[index].number
                    )
                }),
            )
        };
        (0..scan.plan.row_groups.len()).map(job_of).collect()
    }

    /// With what a visitor has come to ask of the rows since the file was planned.
    fn plan_by_now(&self, index: usize) -> Cow<'_, RowGroupPlan> {
        let plan = &self.plan.row_groups[index];
        let first_row = plan.part.as_ref().map_or(0, |rows| rows.start);
        match self
            .visit()
            .and_then(|visit| visit.visitor.condition(visit.stops[index].0, first_row, &self.plan.mapping))
        {
            Some(condition) => Cow::Owned(RowGroupPlan { predicate: plan.predicate.and(condition), ..plan.clone() }),
            None => Cow::Borrowed(plan),
        }
    }

    async fn row_group(self: Arc<Self>, index: usize, outlet: Outlet) -> Result<()> {
        let plan = &*self.plan_by_now(index);
        let (mut rows, mut stats) = (plan.ranges(), Stats::default());
        if plan.choice.is_some() {
            stats.skip(Rule::Position, 0, u64::from(rows.is_empty()), plan.rows - total(&rows));
        }
        if self.query.request.pushdown && plan.predicate.as_constant() == Some(false) {
            let is_whole = plan.part.is_none() && !rows.is_empty();
            stats.skip(Rule::RowGroupStatistics, 0, u64::from(is_whole), total(&std::mem::take(&mut rows)));
        }
        let reads_nothing = rows.is_empty() || self.plan.targets(plan, &plan.predicate).iter().all(Vec::is_empty);
        let (stored, predicate, rows) = if reads_nothing {
            stats.add(&Stats::of_scanned_rows(total(&rows)));
            (None, plan.predicate.clone(), rows)
        } else {
            let file = self.handle().await?;
            let narrowed = self
                .plan
                .narrow(&self.query, plan, file.clone(), Some(&outlet))
                .await
                .map_err(|error| unless_changed(Some(&file), error))?;
            file.check_unchanged()?;
            stats.add(&narrowed.stats);
            let Narrowed { row_group, fetched, complete, relies_on_index, predicate, rows, .. } = narrowed;
            (Some(Stored { row_group, fetched, complete, relies_on_index }), predicate, rows)
        };
        self.record(stats);
        if rows.is_empty() {
            return Ok(());
        }
        let scan =
            Arc::new(RowGroupScan { row_bytes: self.row_bytes(plan), file: self.clone(), index, stored, predicate });
        let mut pieces = scan.pieces(rows, &outlet)?.into_iter();
        let first = pieces.next().unwrap_or_default();
        let piece = |(number, rows)| {
            (
                Position { piece: number, ..outlet.position },
                job(scan.clone(), move |scan, outlet| {
                    traced!(scan.piece(rows, outlet), DEBUG, "piece", path = scan.file.path(), number)
                }),
            )
        };
        outlet.add((1..).zip(pieces).map(piece).collect());
        scan.piece(first, outlet).await
    }
}
