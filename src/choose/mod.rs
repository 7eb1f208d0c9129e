//! Working out which rows an order, an offset, a sample or a list of positions asks for, before any of them is built.
//!
//! [`tally`] counts the rows that pass in each row group, from which [`positions`] finds those at certain places. [`top`]
//! visits the row groups that [`prospects`] ranks, and keeps the [`best`] rows.

mod best;
mod positions;
mod prospects;
mod tally;
mod top;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::error::Result;
use crate::plan::{Chosen, Passes, Query};
use crate::runtime::Executor;
use crate::stats::Stats;

/// Tells `query` its rows, if it asks for only some of those that pass. Returns the counts of the first files, as far as
/// that has settled them.
pub(crate) async fn choose_rows(query: &Arc<Query>, executor: &Arc<Executor>) -> Result<Vec<Stats>> {
    let request = &query.request;
    if !request.picking.is_any() || request.limit == Some(0) {
        return Ok(Vec::new());
    }
    let passes = Passes::new(query.clone(), executor.clone());
    let chosen = passes.ledger.without_damaged_files(|| attempt(&passes)).await?;
    let counts = passes.ledger.close(query, chosen.counted_files());
    let done = chosen.first_whole_file - chosen.files.len();
    query.counters.files_done.fetch_add(done as u64, Ordering::Relaxed);
    query.chosen.get_or_init(|| Arc::new(chosen));
    Ok(counts)
}

async fn attempt(passes: &Passes) -> Result<Chosen> {
    let (query, picking) = (&passes.query, &passes.query.request.picking);
    // The order of rows makes no difference to their number.
    let is_sorted = picking.order.is_some() && !query.schema.fields().is_empty();
    match (&picking.take, picking.sample) {
        (Some(places), _) => positions::take(passes, places).await,
        (_, Some(sample)) if is_sorted => {
            top::first_rows(passes, Some(positions::sample(passes, sample, 0).await?)).await
        }
        (_, Some(sample)) => positions::sample(passes, sample, picking.offset).await,
        _ if is_sorted => top::first_rows(passes, None).await,
        _ => positions::after_offset(passes, picking.offset).await,
    }
}
