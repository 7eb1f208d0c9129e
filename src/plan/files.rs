//! Planning each file of a query from its footer, or from an index.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::choice::ChosenFile;
use super::prune::FilePlan;
use super::query::Query;
use super::sieve::{Sieve, Sifted};
use crate::error::Result;
use crate::runtime::{Executor, check_cancelled};
use crate::stats::Stats;

/// What is still to do for a file.
pub(crate) enum Pending {
    Planned(Box<FilePlan>),
    /// With the row groups that an index has left, if there is one.
    Unplanned(Option<Vec<usize>>),
    /// So many rows pass, here and in some of the next files, and nothing is read of them.
    Counted(u64),
}

/// Plans one file, reading its footer if need be. `None` if it has no part in the table, or was forgiven its damage.
pub(crate) async fn plan_file(query: &Query, file: usize, sifted: Option<&[usize]>) -> Result<Option<FilePlan>> {
    let (catalog, entry) = (&query.catalog, &query.catalog.files[file]);
    let footer = match entry.footer() {
        Some(footer) => {
            // Opening a local file checks its version. A remote one is checked by each request.
            if catalog.is_reused && !entry.source.is_remote() {
                entry.source.open(&query.counters.io).await?;
            }
            Some(footer.clone())
        }
        None => catalog.read_footer(file, &query.counters).await?.map(|(_, footer)| footer),
    };
    let forgive =
        |error| catalog.opener.forgive(error, entry.source.path(), 0, &query.counters.warnings).map(|()| None);
    let plan = match footer {
        Some(footer) => FilePlan::new(query, file, footer, sifted).await.map(Some).or_else(forgive)?,
        None => None,
    };
    if plan.is_none() {
        query.counters.leave_out_file(file);
    }
    Ok(plan)
}

/// Like [`plan_file`], for just the chosen rows.
pub(crate) async fn plan_chosen_file(query: &Query, chosen: &ChosenFile, is_counted: bool) -> Result<Option<FilePlan>> {
    // The row groups that are not named count as skipped by the index, so only an index may leave any out of a count.
    let numbers = (is_counted || query.catalog.files[chosen.file].indexed().is_some()).then(|| chosen.numbers());
    Ok(plan_file(query, chosen.file, numbers.as_deref()).await?.map(|plan| plan.restricted_to(chosen)))
}

/// The files that may have something to scan, but for those of which only some rows were chosen. The others are counted. Those whose footers are at hand come with their
/// plans, as long as there is room for these, and the rest are planned when their turn comes.
pub(crate) async fn plan_known_files(query: &Arc<Query>, executor: &Arc<Executor>) -> Result<Vec<(usize, Pending)>> {
    const AT_A_TIME: usize = 256;
    let kept_bytes = Arc::new(AtomicUsize::new(0));
    let first = query.chosen.get().map_or(0, |chosen| chosen.first_whole_file);
    let (shared, files) = (query.clone(), &query.catalog.files[first..]);
    let count = files.len();
    let plan_part = move |part: usize| {
        let (query, kept_bytes) = (shared.clone(), kept_bytes.clone());
        async move {
            plan_some(&query, first + part * AT_A_TIME..first + count.min((part + 1) * AT_A_TIME), &kept_bytes).await
        }
    };
    // The parts of a remote index are best asked for together.
    let is_remote =
        files.first().and_then(|file| file.indexed()).is_some_and(|(own, _)| own.segment.home().is_remote());
    let at_once = if is_remote { query.catalog.opener.storage.max_requests() } else { executor.threads() };
    Ok(executor.map(count.div_ceil(AT_A_TIME), at_once, plan_part).await?.into_iter().flatten().collect())
}

async fn plan_some(query: &Query, files: Range<usize>, kept_bytes: &AtomicUsize) -> Result<Vec<(usize, Pending)>> {
    const KEPT_PLANS: usize = 16 << 20;
    let (mut left, mut settled, mut done) = (Vec::new(), Stats::default(), 0);
    let (mut kept_mappings, mut sieve) = (foldhash::HashSet::default(), Sieve::new(query));
    for file in files {
        check_cancelled()?;
        let sifted = match sieve.sift(file, query.schema.fields().is_empty(), &mut settled).await? {
            Sifted::Left(row_groups) => row_groups,
            Sifted::Settled { passing } => {
                done += 1;
                match left.last_mut() {
                    _ if passing == 0 => {}
                    Some((_, Pending::Counted(rows))) => *rows = rows.saturating_add(passing),
                    _ => left.push((file, Pending::Counted(passing))),
                }
                continue;
            }
        };
        if query.catalog.files[file].footer().is_none() || kept_bytes.load(Ordering::Relaxed) > KEPT_PLANS {
            left.push((file, Pending::Unplanned(sifted)));
            continue;
        }
        match plan_file(query, file, sifted.as_deref()).await? {
            Some(plan) if plan.row_groups.is_empty() => {
                settled.add(&plan.stats);
                done += 1;
            }
            Some(plan) => {
                let has_new_mapping = kept_mappings.insert(Arc::as_ptr(&plan.mapping).addr());
                let bytes = plan.bytes + if has_new_mapping { plan.mapping.bytes } else { 0 };
                kept_bytes.fetch_add(bytes, Ordering::Relaxed);
                left.push((file, Pending::Planned(Box::new(plan))));
            }
            None => {}
        }
    }
    query.counters.add(&settled);
    query.counters.files_done.fetch_add(done, Ordering::Relaxed);
    Ok(left)
}
