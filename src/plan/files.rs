//! Planning each file of a query from its footer.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::prune::FilePlan;
use super::query::Query;
use crate::error::Result;
use crate::format::Footer;
use crate::runtime::{Executor, check_cancelled};
use crate::stats::Stats;

/// Plans one file from its footer. `None` if the file was forgiven its damage.
async fn plan_footer(query: &Query, file: usize, footer: Arc<dyn Footer>) -> Result<Option<FilePlan>> {
    let path = query.catalog.files[file].source.path();
    FilePlan::new(query, file, footer)
        .await
        .map(Some)
        .or_else(|error| query.catalog.opener.forgive(error, path, 0, &query.counters.warnings).map(|()| None))
}

/// Plans one file, reading its footer if need be. `None` if it has no part in the table.
pub(crate) async fn plan_file(query: &Query, file: usize) -> Result<Option<FilePlan>> {
    let entry = &query.catalog.files[file];
    let footer = match entry.footer() {
        Some(footer) => {
            // Opening a local file checks its version. A remote one is checked by each request.
            if query.catalog.is_reused && !entry.source.is_remote() {
                entry.source.open(&query.counters.io).await?;
            }
            Some(footer.clone())
        }
        None => query.catalog.opener.open(&entry.source, &query.counters).await?.map(|(_, footer)| footer),
    };
    let plan = match footer {
        Some(footer) => plan_footer(query, file, footer).await?,
        None => None,
    };
    if plan.is_none() {
        query.counters.leave_out_file();
    }
    Ok(plan)
}

/// The files that may have something to scan. The others are counted. Those whose footers are at hand come with their
/// plans, as long as there is room for these, and the rest are planned when their turn comes.
pub(crate) async fn plan_known_files(
    query: &Arc<Query>,
    executor: &Arc<Executor>,
) -> Result<Vec<(usize, Option<Box<FilePlan>>)>> {
    const AT_A_TIME: usize = 256;
    const KEPT_PLANS: usize = 16 << 20;
    let kept_bytes = Arc::new(AtomicUsize::new(0));
    let (shared, files) = (query.clone(), query.catalog.files.len());
    let plan_some = move |part: usize| {
        let (query, kept_bytes) = (shared.clone(), kept_bytes.clone());
        async move {
            let (mut left, mut skipped, mut done) = (Vec::new(), Stats::default(), 0);
            let mut kept_mappings = foldhash::HashSet::default();
            for file in part * AT_A_TIME..files.min((part + 1) * AT_A_TIME) {
                check_cancelled()?;
                if query.catalog.files[file].footer().is_none() || kept_bytes.load(Ordering::Relaxed) > KEPT_PLANS {
                    left.push((file, None));
                    continue;
                }
                match plan_file(&query, file).await? {
                    Some(plan) if plan.row_groups.is_empty() => {
                        skipped.add(&plan.stats);
                        done += 1;
                    }
                    Some(plan) => {
                        let has_new_mapping = kept_mappings.insert(Arc::as_ptr(&plan.mapping).addr());
                        let bytes = plan.bytes + if has_new_mapping { plan.mapping.bytes } else { 0 };
                        kept_bytes.fetch_add(bytes, Ordering::Relaxed);
                        left.push((file, Some(Box::new(plan))));
                    }
                    None => {}
                }
            }
            query.counters.add(&skipped);
            query.counters.files_done.fetch_add(done, Ordering::Relaxed);
            Ok(left)
        }
    };
    Ok(executor.map(files.div_ceil(AT_A_TIME), executor.threads(), plan_some).await?.into_iter().flatten().collect())
}
