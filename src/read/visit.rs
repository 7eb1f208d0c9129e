//! A pass over some row groups, in any order, for a visitor.

use std::ops::Range;
use std::sync::Arc;

use super::file::{FileScan, Purpose, Visit};
use super::observe::Visitor;
use super::work::{budget, job};
use crate::error::{Error, ErrorKind, Result};
use crate::plan::{Candidate, Choice, Passes, RowGroupPlan, plan_file};
use crate::predicate::Predicate;
use crate::runtime::{Budget, Outlet, Pipeline, Position};

/// A row group to visit.
#[derive(Clone)]
pub(crate) struct Stop {
    /// What the visitor knows it by.
    pub id: usize,
    pub candidate: Candidate,
    /// What the visitor is shown, among the query's watched columns.
    pub watched: Arc<[usize]>,
    /// If not all.
    pub rows: Option<Range<u64>>,
    /// Either all stops of a pass have one, which counted their rows when it was made, or none has.
    pub choice: Option<Arc<Choice>>,
}

impl Stop {
    pub fn new(id: usize, candidate: Candidate, watched: Arc<[usize]>) -> Self {
        Self { id, candidate, watched, rows: None, choice: None }
    }
}

/// Why a pass ended early. All stops before this one have been visited.
pub(crate) struct Failure {
    pub stop: Box<Stop>,
    error: Error,
}

impl Failure {
    /// Whether it lies in the file, so that the next reader of these rows meets it too.
    pub fn will_recur(&self) -> bool {
        self.error.is_about_content() || self.error.kind() == ErrorKind::Conversion
    }

    /// As a scan would give it.
    pub fn into_error(self, passes: &Passes) -> Error {
        let forgiven = passes.ledger.forgive(&passes.query, self.stop.candidate.file, self.error.clone());
        forgiven.err().unwrap_or(self.error)
    }
}

/// Starts them in order. Neighbours in one file share its plan, and no row group may come twice among those.
pub(crate) async fn visit(passes: &Passes, stops: Vec<Stop>, visitor: Arc<dyn Visitor>) -> Result<(), Failure> {
    let legs: Vec<Arc<[Stop]>> = stops.chunk_by(|a, b| a.candidate.file == b.candidate.file).map(Arc::from).collect();
    let job_of = |(number, leg): (usize, &Arc<[Stop]>)| {
        let state = (passes.clone(), leg.clone(), visitor.clone());
        (
            Position::start_of(number),
            job(state, |(passes, leg, visitor), outlet| start_leg(passes, leg, visitor, outlet)),
        )
    };
    let (query, jobs) = (&passes.query, legs.iter().enumerate().map(job_of).collect());
    let budget = Budget { rows: None, ..budget(query, &passes.executor) };
    let pipeline = Pipeline::start_within_task(passes.executor.clone(), jobs, budget);
    while let Some((position, outcome)) = std::future::poll_fn(|context| pipeline.poll_next(context, None)).await {
        let Err(error) = outcome else { continue };
        let stop = &legs[position.file][position.row_group.saturating_sub(1)];
        if !query.catalog.opener.forgives(&error) {
            return Err(Failure { stop: Box::new(stop.clone()), error });
        }
        _ = passes.ledger.forgive(query, stop.candidate.file, error);
        pipeline.abandon(position.file);
    }
    Ok(())
}

async fn start_leg(passes: Passes, stops: Arc<[Stop]>, visitor: Arc<dyn Visitor>, outlet: Outlet) -> Result<()> {
    let (query, file) = (&passes.query, stops[0].candidate.file);
    let mut numbers: Vec<_> = stops.iter().map(|stop| stop.candidate.number).collect();
    numbers.sort_unstable();
    let Some(mut plan) = plan_file(query, file, Some(&numbers)).await? else {
        passes.ledger.lose(file);
        return Ok(());
    };
    if !query.directions.is_empty() {
        plan.judge_also(query.watched[0].columns.iter().map(|column| column.slot));
    }
    let row_group_of = |stop: &Stop| {
        let Candidate { number, first_row, rows, .. } = stop.candidate;
        let planned = plan.row_groups.binary_search_by_key(&number, |own| own.number).ok();
        // The footer may rule out what the index has not.
        let predicate = planned.map_or(Predicate::Constant(false), |at| plan.row_groups[at].predicate.clone());
        let columns = stop.watched.iter().flat_map(|&position| &query.watched[position].columns);
        let mut slots: Vec<_> = columns.map(|column| column.slot).collect();
        slots.retain(|&slot| plan.mapping.inputs.get(slot).is_some());
        slots.sort_unstable();
        slots.dedup();
        let whole = RowGroupPlan::new(number, first_row, rows, predicate);
        RowGroupPlan {
            part: stop.rows.clone(),
            watched_slots: Some(slots.into()),
            ..whole.with_choice(stop.choice.clone())
        }
    };
    plan.row_groups = stops.iter().map(row_group_of).collect();
    let watched = stops.iter().map(|stop| (stop.id, stop.watched.clone())).collect();
    let ledger = stops[0].choice.is_none().then(|| passes.ledger.clone());
    let purpose = Purpose::Visit(Visit { visitor, stops: watched, ledger });
    outlet.add(FileScan::new(query.clone(), plan, None, purpose).jobs(outlet.position.file));
    Ok(())
}
