//! How many rows of each row group pass: by its metadata wherever that proves it, and otherwise by its filter's columns.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::Result;
use crate::plan::{Candidate, Passes};
use crate::read::{Failure, Sight, Stop, Visitor, visit};

struct Tally(Vec<AtomicU64>);

impl Visitor for Tally {
    fn see(&self, stop: usize, sight: Sight<'_>) -> Result<()> {
        self.0[stop].fetch_add(sight.picks.count() as u64, Ordering::Relaxed);
        Ok(())
    }
}

/// A count for each of `candidates`, or for those before the first that fails.
pub(super) async fn tally_until_failure(passes: &Passes, candidates: &[Candidate]) -> (Vec<u64>, Option<Failure>) {
    let proven = candidates.iter().map(|own| AtomicU64::new(if own.all_pass { own.rows } else { 0 }));
    let (tally, nothing) = (Arc::new(Tally(proven.collect())), Arc::<[usize]>::default());
    let undecided = candidates.iter().enumerate().filter(|(_, own)| !own.all_pass);
    let stops = undecided.map(|(id, &own)| Stop::new(id, own, nothing.clone())).collect();
    let failure = visit(passes, stops, tally.clone()).await.err();
    let counted = failure.as_ref().map_or(candidates.len(), |failure| failure.stop.id);
    (tally.0[..counted].iter().map(|count| count.load(Ordering::Relaxed)).collect(), failure)
}

/// Every candidate of the table, with its count.
pub(super) async fn tally_all(passes: &Passes) -> Result<Vec<(Candidate, u64)>> {
    let candidates = passes.candidates(passes.all_files()).await?;
    match tally_until_failure(passes, &candidates).await {
        (_, Some(failure)) => Err(failure.into_error(passes)),
        (counts, None) => Ok(candidates.into_iter().zip(counts).collect()),
    }
}
