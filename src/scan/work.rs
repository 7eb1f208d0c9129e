//! The jobs of a scan: a file becomes row groups, a row group pieces, and a piece batches.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use arrow::array::{RecordBatch, RecordBatchOptions};
use futures::FutureExt;

use super::evaluate::{Evaluator, Window};
use super::executor::Executor;
use super::fetch::{Fetched, ROUND_TRIP_BYTES, Ranges, total};
use super::mapping::RowSource;
use super::output::BatchBuilder;
use super::pipeline::{Budget, Job, Outlet, Pipeline};
use super::plan::plan_known_files;
use super::prune::{FilePlan, RowGroupPlan};
use super::query::Query;
use super::{Stats, lock};
use crate::error::{Error, Result, malformed};
use crate::format::{Part, RowGroup};
use crate::predicate::Predicate;
use crate::storage::OpenFile;

/// The most rows that are filtered and decoded at a time, and so the most in a batch. Their codes stay in the cache.
const WINDOW_ROWS: u64 = 32 << 10;
const BATCH_BYTES: u64 = 16 << 20;
/// Decoded. Smaller pieces cost time: their readers wait for one another's dictionaries, and in ORC they each decompress
/// the chunks that they straddle.
const PIECE_BYTES: u64 = 64 << 20;

pub(super) async fn start(query: Arc<Query>, executor: Arc<Executor>) -> Result<Pipeline> {
    let (files, opener, mut jobs) = (&query.catalog.files, &query.catalog.opener, Vec::new());
    if query.request.limit != Some(0) {
        for (file, plan) in plan_known_files(&query, &executor).await? {
            match plan {
                Some(plan) => jobs.extend(FileScan::jobs(query.clone(), *plan, None)),
                None => {
                    jobs.push(((file, 0, 0), job(query.clone(), move |query, outlet| open_file(query, file, outlet))))
                }
            }
        }
    }
    let halves = 1 + usize::from(files.iter().any(|file| file.source.is_remote()));
    let budget = Budget {
        bytes: opener.options.memory_limit / halves,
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

/// For a file whose footer is not at hand.
async fn open_file(query: Arc<Query>, file: usize, outlet: Outlet) -> Result<()> {
    match query.catalog.opener.open(&query.catalog.files[file].source, &query.tally).await? {
        Some((handle, footer)) => {
            outlet.add(FileScan::jobs(query.clone(), FilePlan::new(&query, file, footer)?, Some(handle)))
        }
        None => query.tally.leave_out_file(),
    }
    Ok(())
}

/// What the jobs of one file share. The file is closed when the last of them ends.
struct FileScan {
    query: Arc<Query>,
    plan: FilePlan,
    handle: futures::lock::Mutex<Option<OpenFile>>,
    /// Of the row groups that have been narrowed so far, and their number.
    narrowed: Mutex<(Stats, usize)>,
}

impl FileScan {
    fn jobs(query: Arc<Query>, plan: FilePlan, handle: Option<OpenFile>) -> Vec<(super::executor::Key, Job)> {
        query.tally.add(&plan.stats);
        let scan = Arc::new(Self { query, plan, handle: handle.into(), narrowed: Mutex::default() });
        let job = |index| {
            ((scan.plan.file, index + 1, 0), job(scan.clone(), move |scan, outlet| scan.row_group(index, outlet)))
        };
        (0..scan.plan.row_groups.len()).map(job).collect()
    }

    async fn handle(&self) -> Result<OpenFile> {
        let mut handle = self.handle.lock().await;
        match &*handle {
            Some(handle) => Ok(handle.clone()),
            None => Ok(handle
                .insert(self.query.catalog.files[self.plan.file].source.open(&self.query.tally.io).await?)
                .clone()),
        }
    }

    fn record(&self, mut stats: Stats) {
        let (own, count) = &mut *lock(&self.narrowed);
        own.add(&stats);
        *count += 1;
        if let Some(rule) = own.emptied_by().filter(|_| *count == self.plan.row_groups.len()) {
            stats.skip(rule, 1, 0, 0);
        }
        self.query.tally.add(&stats);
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
            (
                Some(Stored { row_group: narrowed.row_group, fetched: narrowed.fetched, complete: narrowed.complete }),
                narrowed.predicate,
                narrowed.rows,
            )
        };
        if rows.is_empty() {
            return Ok(());
        }
        let scan = Arc::new(RowGroupScan { row_bytes: self.row_bytes(plan), file: self, index, stored, predicate });
        let mut pieces = scan.pieces(rows, &outlet)?.into_iter();
        let first = pieces.next().unwrap_or_default();
        let piece = |(number, rows)| {
            ((outlet.key.0, outlet.key.1, number), job(scan.clone(), move |scan, outlet| scan.piece(rows, outlet)))
        };
        outlet.add((1..).zip(pieces).map(piece).collect());
        scan.piece(first, outlet).await
    }

    /// About what a row takes once decoded.
    fn row_bytes(&self, plan: &RowGroupPlan) -> u64 {
        let mut fixed = 0;
        for target in self.plan.targets(&plan.predicate).concat() {
            target.field.walk(&mut |field| {
                fixed += field.kind.flat_type().map_or(4, |data_type| crate::schema::slot_bytes(&data_type)) as u64
            });
        }
        // A column that the file lacks, or has narrower, still takes the unified type's width.
        let output = self.query.schema.fields().iter().map(|field| crate::schema::slot_bytes(field.data_type()) as u64);
        fixed
            .max(output.fold(0, u64::saturating_add))
            .saturating_add(self.plan.weight(plan).variable / plan.rows)
            .max(1)
    }
}

impl Drop for FileScan {
    fn drop(&mut self) {
        self.query.tally.files_done.fetch_add(1, Ordering::Relaxed);
    }
}

/// A file that changes under its reader looks damaged, and must not be skipped as such.
fn unless_changed(file: Option<&OpenFile>, error: Error) -> Error {
    file.and_then(|file| file.check_unchanged().err()).unwrap_or(error)
}

struct Stored {
    row_group: Arc<dyn RowGroup>,
    fetched: Fetched,
    complete: bool,
}

struct RowGroupScan {
    file: Arc<FileScan>,
    index: usize,
    /// `None` if the query needs nothing that is stored in the file.
    stored: Option<Stored>,
    predicate: Predicate,
    row_bytes: u64,
}

impl RowGroupScan {
    /// The step at which every needed column can be entered. `None` if one can only be read from its start.
    fn seek_step(&self) -> Result<Option<u64>> {
        let Some(stored) = &self.stored else { return Ok(None) };
        let steps = self
            .file
            .plan
            .targets(&self.predicate)
            .concat()
            .into_iter()
            .map(|target| stored.row_group.seek_step(&stored.fetched.file, target));
        Ok(steps.collect::<Result<Option<Vec<_>>>>()?.and_then(|steps| steps.into_iter().max()))
    }

    /// Cuts the rows so that no piece holds much memory while it waits for its turn, and no thread stays idle.
    fn pieces(&self, rows: Ranges, outlet: &Outlet) -> Result<Vec<Ranges>> {
        let (count, query) = (total(&rows), &self.file.query);
        let share = (query.catalog.opener.options.memory_limit / outlet.threads()) as u64;
        let by_size = count.saturating_mul(self.row_bytes).div_ceil(PIECE_BYTES.min(share).max(1 << 20));
        let by_threads =
            if outlet.has_idle_threads() { (count / WINDOW_ROWS).min(2 * outlet.threads() as u64) } else { 1 };
        let wanted = by_size.max(by_threads).min(1 << 16);
        let Some(step) = (if wanted > 1 { self.seek_step()? } else { None }) else { return Ok(vec![rows]) };
        let (per_piece, mut pieces, mut filled) = (count.div_ceil(wanted), vec![Vec::new()], 0);
        for mut range in rows {
            while !range.is_empty() {
                if filled >= per_piece {
                    pieces.push(Vec::new());
                    filled = 0;
                }
                let end = (range.start + per_piece - filled).next_multiple_of(step).min(range.end);
                pieces.last_mut().expect("there is a first piece").push(range.start..end);
                (filled, range.start) = (filled + end - range.start, end);
            }
        }
        Ok(pieces)
    }

    async fn piece(self: Arc<Self>, rows: Ranges, outlet: Outlet) -> Result<()> {
        self.read(rows, &outlet)
            .await
            .map_err(|error| unless_changed(self.stored.as_ref().map(|stored| &stored.fetched.file), error))
    }

    /// Fetches what the filter needs of `rows`. Returns whether the other columns must still be fetched.
    async fn fetch_first(&self, rows: &[Range<u64>], outlet: &Outlet) -> Result<(Option<Fetched>, bool)> {
        let Some(Stored { row_group, fetched, complete: false }) = &self.stored else {
            return Ok((self.stored.as_ref().map(|stored| stored.fetched.clone()), false));
        };
        let [filtered, others] = self
            .file
            .plan
            .targets(&self.predicate)
            .map(|targets| fetched.ranges(&**row_group, &targets, Part::Rows(rows)));
        let (filtered, others) = (filtered?, others?);
        let staged = self.file.query.request.pushdown
            && !filtered.is_empty()
            && total(&others) > ROUND_TRIP_BYTES
            && self.seek_step()?.is_some();
        Ok((
            Some(fetched.with(if staged { filtered } else { [filtered, others].concat() }, Some(outlet)).await?),
            staged,
        ))
    }

    /// Fetches what the output needs of the rows that passed.
    async fn fetch_rest(&self, fetched: &Fetched, windows: &[Window], outlet: &Outlet) -> Result<Fetched> {
        let span = |window: &Window| {
            let (before, picks) = window.picks.trimmed();
            window.start + before as u64..window.start + (before + picks.span()) as u64
        };
        let rows: Ranges = windows.iter().map(span).collect();
        let Some(stored) = self.stored.as_ref().filter(|_| !rows.is_empty()) else { return Ok(fetched.clone()) };
        fetched
            .with(
                fetched.ranges(
                    &*stored.row_group,
                    &self.file.plan.targets(&self.predicate).concat(),
                    Part::Rows(&rows),
                )?,
                Some(outlet),
            )
            .await
    }

    async fn read(&self, rows: Ranges, outlet: &Outlet) -> Result<()> {
        let FileScan { query, plan, .. } = &*self.file;
        let (catalog, request) = (&query.catalog, &query.request);
        if query.outputs.is_empty() && self.predicate.as_constant() == Some(true) {
            let count = RecordBatchOptions::new().with_row_count(Some(total(&rows) as usize));
            outlet
                .send(
                    RecordBatch::try_new_with_options(query.schema.clone(), Vec::new(), &count).map_err(malformed)?,
                    0,
                )
                .await;
            return Ok(());
        }
        let source = RowSource {
            entry: &catalog.files[plan.file],
            partitions: &catalog.partitions,
            row_group: self.stored.as_ref().map(|stored| &stored.row_group),
            first_row: plan.row_groups[self.index].first_row,
            share: rows[0].start..rows[rows.len() - 1].end,
        };
        let mut evaluator = Evaluator::new(&self.predicate, &plan.mapping, &source, &query.costs, request.pushdown);
        let mut builder = BatchBuilder::new(query, &plan.mapping, &source);
        let (mut fetched, staged) = self.fetch_first(&rows, outlet).await?;
        let batch_bytes = BATCH_BYTES.min(catalog.opener.options.memory_limit as u64 / 4).max(64 << 10);
        let mut window_rows = (batch_bytes / self.row_bytes).clamp(1, WINDOW_ROWS);
        let (mut rows, mut wanted) = (rows.into_iter().peekable(), request.limit.unwrap_or(u64::MAX));
        while wanted > 0 && rows.peek().is_some() {
            // One window at a time, unless the whole piece must be filtered to know what to fetch.
            let mut windows = Vec::new();
            while let Some(range) = rows.peek_mut().filter(|_| wanted > 0 && (staged || windows.is_empty())) {
                outlet.check_open()?;
                let len = window_rows.min(range.end - range.start);
                let mut window =
                    evaluator.filter(fetched.as_ref().map(|fetched| &fetched.file), range.start, len as usize)?;
                range.start += len;
                rows.next_if(Range::is_empty);
                window.picks = window.picks.first(wanted.min(len) as usize);
                wanted -= window.picks.count() as u64;
                windows.extend((window.picks.count() > 0 || !request.pushdown).then_some(window));
            }
            if let Some(first) = fetched.as_ref().filter(|_| staged) {
                fetched = Some(self.fetch_rest(first, &windows, outlet).await?);
            }
            let file = fetched.as_ref().map(|fetched| &fetched.file);
            for window in windows {
                let built = builder.build(file, &window, outlet.has_idle_threads())?;
                file.map_or(Ok(()), OpenFile::check_unchanged)?;
                // Metadata gives only an average, and these rows may be longer.
                if built.bytes as u64 > 2 * batch_bytes {
                    window_rows =
                        (window.picks.count() as u64 * batch_bytes / built.bytes as u64).clamp(1, window_rows);
                } else if (built.bytes as u64) < batch_bytes / 4 {
                    window_rows = (window_rows * 2).min(batch_bytes / self.row_bytes).clamp(1, WINDOW_ROWS);
                }
                drop(window);
                let bytes = built.bytes / built.batches.len().max(1);
                for batch in built.batches {
                    outlet.send(batch, bytes).await;
                }
                built.refusal.map_or(Ok(()), Err)?;
            }
        }
        fetched.map_or(Ok(()), |fetched| fetched.file.check_unchanged())
    }
}
