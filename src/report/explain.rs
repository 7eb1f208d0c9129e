//! What a scan would skip, file by file, and why.

use std::sync::{Arc, Mutex};

use arrow::datatypes::SchemaRef;

use crate::choose::choose_rows;
use crate::error::Result;
use crate::plan::{FilePlan, Query, Sieve, Sifted, plan_chosen_file, plan_file, total};
use crate::predicate::as_understood;
use crate::runtime::{Executor, check_cancelled, lock};
use crate::stats::{Rule, Stats};
use crate::warning::Warning;

/// The outcome of all of a scan's pruning. It takes footers, indexes, bloom filters and dictionaries, and only
/// for an order, an offset or a sample any rows.
///
/// ```
/// let explanation = unionscan::Scan::new(["data/flights"]).filter("arr_delay > 900".parse()?).explain()?;
/// for file in explanation.files() {
///     println!("{}: {}, on {} rows", file.path(), file.predicate(), file.stats().rows_scanned());
/// }
/// // January's file lacks the column.
/// assert_eq!(explanation.files()[0].stats().rows_scanned(), 0);
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Explanation {
    schema: SchemaRef,
    filter: String,
    files: Vec<FileExplanation>,
    stats: Stats,
    warnings: Vec<Warning>,
}

/// One file's part in an [`Explanation`].
#[derive(Clone, Debug)]
pub struct FileExplanation {
    path: String,
    format: Option<&'static str>,
    predicate: Arc<str>,
    stats: Stats,
}

async fn narrow_all(query: &Query, plan: &FilePlan) -> Result<Stats> {
    let (mut stats, mut handle) = (Stats::default(), None);
    for row_group in &plan.row_groups {
        check_cancelled()?;
        let rows = total(&row_group.ranges());
        stats.skip(Rule::Position, 0, u64::from(rows == 0), row_group.rows - rows);
        if !query.request.pushdown || row_group.predicate.as_constant().is_some() || rows == 0 {
            stats.add(&Stats::of_scanned_rows(rows));
            continue;
        }
        let file = match handle.take() {
            Some(file) => file,
            None => query.catalog.files[plan.file].source.open(&query.counters.io).await?,
        };
        stats.add(&plan.narrow(query, row_group, handle.insert(file).clone(), None).await?.stats);
    }
    if let Some(rule) = stats.emptied_by() {
        stats.skip(rule, 1, 0, 0);
    }
    stats.add(&plan.stats);
    Ok(stats)
}

/// Each distinct text, kept once for all the files that have it.
type Texts = Mutex<foldhash::HashSet<Arc<str>>>;

/// `counted` is the file's counts, if choosing the rows has settled them.
async fn explain_file(
    query: &Query,
    texts: &Texts,
    file: usize,
    counted: Option<Stats>,
) -> Result<Option<FileExplanation>> {
    let (entry, mut stats) = (&query.catalog.files[file], Stats::default());
    let path = entry.source.path();
    let plan = match (&counted, query.chosen.get().and_then(|chosen| chosen.of_file(file))) {
        (Some(counted), _) if counted.files_skipped() > 0 && entry.indexed().is_some() => {
            return Ok(Some(FileExplanation::of_unopened(path, counted.clone())));
        }
        (Some(_), _) => plan_file(query, file, None).await?,
        (None, Some(chosen)) => plan_chosen_file(query, chosen, false).await?,
        (None, None) => {
            let Sifted::Left(sifted) = Sieve::new(query).sift(file, false, &mut stats).await? else {
                query.counters.add(&stats);
                return Ok(Some(FileExplanation::of_unopened(path, stats)));
            };
            plan_file(query, file, sifted.as_deref()).await?
        }
    };
    let Some(plan) = plan else { return Ok(None) };
    let mut stats = match counted {
        Some(counted) => counted,
        None => match narrow_all(query, &plan).await {
            Ok(stats) => {
                query.counters.add(&stats);
                stats
            }
            Err(error) => return query.catalog.opener.forgive(error, path, 0, &query.counters.warnings).map(|()| None),
        },
    };
    stats.files = 1;
    let (text, mut texts) = (plan.native.describe(), lock(texts));
    let predicate = texts.get(&*text).cloned().unwrap_or_else(|| text.into());
    texts.insert(predicate.clone());
    Ok(Some(FileExplanation { path: path.into(), format: Some(plan.footer.format()), predicate, stats }))
}

impl Explanation {
    pub(crate) async fn new(query: Arc<Query>, executor: &Arc<Executor>) -> Result<Self> {
        let (catalog, counted) = (&query.catalog, choose_rows(&query, executor).await?);
        let shared = Arc::new((query.clone(), Texts::default(), counted));
        let explain = move |file| {
            let shared = shared.clone();
            async move { explain_file(&shared.0, &shared.1, file, shared.2.get(file).cloned()).await }
        };
        let at_once = catalog.opener.concurrency(&catalog.files, executor);
        let opened = executor.map(catalog.files.len(), at_once, explain).await?;
        let mut unchosen = Stats::default();
        unchosen.skip(Rule::Partition, 1, 0, 0);
        let unopened = catalog
            .left_out
            .by_path
            .iter()
            .map(|file| FileExplanation::of_unopened(file.source.path(), unchosen.clone()));
        let files = opened.into_iter().flatten().chain(unopened).collect();
        Ok(Self {
            schema: query.schema.clone(),
            filter: as_understood(&query.predicate).sql_without_long_lists(),
            files,
            stats: query.counters.stats(),
            warnings: query.counters.warnings.grouped(),
        })
    }

    /// The schema of the scan's batches.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The filter as SQL, once bound to the unified schema. The text is for people, and may change.
    pub fn filter(&self) -> &str {
        &self.filter
    }

    /// The files in scan order, then those that their paths ruled out.
    pub fn files(&self) -> &[FileExplanation] {
        &self.files
    }

    /// The counts over all files. Bytes and requests are those of explaining.
    pub fn stats(&self) -> Stats {
        self.stats.clone()
    }

    /// The warnings so far.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }
}

impl FileExplanation {
    fn of_unopened(path: &str, mut stats: Stats) -> Self {
        stats.files = 1;
        Self { path: path.into(), format: None, predicate: "FALSE".into(), stats }
    }

    /// The file's path or URL.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// `parquet` or `orc`, or `None` if the file was never opened.
    pub fn format(&self) -> Option<&str> {
        self.format
    }

    /// The filter adapted to this file, on its own column ids and physical types. The text is for people, and may
    /// change. It is cut short after 200 terms and values.
    pub fn predicate(&self) -> &str {
        &self.predicate
    }

    /// What was kept and skipped of this file. Bytes and requests are counted only in [`Explanation::stats`].
    pub fn stats(&self) -> Stats {
        self.stats.clone()
    }
}
