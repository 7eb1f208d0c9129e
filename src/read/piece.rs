//! Reading a row group: cutting it into pieces, and fetching what each needs.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::computed::ExpressionReaders;
use super::evaluate::{Evaluator, Window};
use super::file::FileScan;
use super::input::RowSource;
use super::observe::Observer;
use super::output::BatchBuilder;
use super::window_size::{BATCH_ROWS, WindowSize};
use super::windows::{Maker, PieceReader};
use crate::error::{Error, Result};
use crate::format::{Part, RowGroup, Target};
use crate::plan::{Fetched, ROUND_TRIP_BYTES, Ranges, RowGroupPlan, total};
use crate::predicate::Predicate;
use crate::runtime::{Outlet, Parcel};
use crate::storage::OpenFile;

/// Decoded. A row group of up to this size stays whole, as pieces wait for one another's dictionaries, and in ORC each
/// decompress the chunks that they straddle.
const WHOLE_BYTES: u64 = 64 << 20;
/// Of a larger one. A piece's batches take new memory while they wait for their turn.
const PIECE_BYTES: u64 = 20 << 20;

/// A file that changes under its reader looks damaged, and must not be skipped as such.
pub(crate) fn unless_changed(file: Option<&OpenFile>, error: Error) -> Error {
    file.and_then(|file| file.check_unchanged().err()).unwrap_or(error)
}

pub(crate) struct Stored {
    pub row_group: Arc<dyn RowGroup>,
    pub fetched: Fetched,
    pub complete: bool,
    pub relies_on_index: bool,
}

pub(crate) struct RowGroupScan {
    pub file: Arc<FileScan>,
    pub index: usize,
    /// `None` if the query needs nothing that is stored in the file.
    pub stored: Option<Stored>,
    pub predicate: Predicate,
    pub row_bytes: u64,
}

impl RowGroupScan {
    fn plan(&self) -> &RowGroupPlan {
        &self.file.plan.row_groups[self.index]
    }

    fn targets(&self) -> [Vec<&Target>; 2] {
        self.file.plan.targets(self.plan(), &self.predicate)
    }

    /// The step at which every needed column can be entered. `None` if one can only be read from its start.
    fn seek_step(&self) -> Result<Option<u64>> {
        let Some(stored) = &self.stored else { return Ok(None) };
        let steps =
            self.targets().concat().into_iter().map(|target| stored.row_group.seek_step(&stored.fetched.file, target));
        Ok(steps.collect::<Result<Option<Vec<_>>>>()?.and_then(|steps| steps.into_iter().max()))
    }

    /// Cuts the rows so that no piece holds much memory while it waits for its turn, and no thread stays idle.
    pub fn pieces(&self, rows: Ranges, outlet: &Outlet) -> Result<Vec<Ranges>> {
        // A piece would not know how many rows have passed before it.
        if self.plan().choice.as_ref().is_some_and(|choice| !choice.is_proven) {
            return Ok(vec![rows]);
        }
        let (count, query) = (total(&rows), &self.file.query);
        let share = (query.catalog.opener.options.memory_limit / outlet.threads()) as u64;
        let (bytes, most) = (count.saturating_mul(self.row_bytes), share.max(1 << 20));
        // Each piece of a remote row group makes its own requests.
        let is_remote = self.stored.as_ref().is_some_and(|stored| stored.fetched.file.is_remote() && !stored.complete);
        let by_size =
            bytes.div_ceil(most.min(if bytes <= WHOLE_BYTES || is_remote { WHOLE_BYTES } else { PIECE_BYTES }));
        let will_idle = outlet.found_rare_rows() && !is_remote || outlet.has_idle_threads();
        let by_threads = if will_idle { (count / BATCH_ROWS).min(outlet.threads() as u64) } else { 1 };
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
                filled += end - range.start;
                range.start = end;
            }
        }
        Ok(pieces)
    }

    pub async fn piece(self: Arc<Self>, rows: Ranges, outlet: Outlet) -> Result<()> {
        self.read(rows, &outlet)
            .await
            .map_err(|error| unless_changed(self.stored.as_ref().map(|stored| &stored.fetched.file), error))
    }

    /// Fetches what the filter needs of `rows`. Returns whether the other columns must still be fetched.
    async fn fetch_first(&self, rows: &[Range<u64>], outlet: &Outlet) -> Result<(Option<Fetched>, bool)> {
        let Some(Stored { row_group, fetched, complete: false, .. }) = &self.stored else {
            return Ok((self.stored.as_ref().map(|stored| stored.fetched.clone()), false));
        };
        let [filtered, others] = self.targets().map(|targets| fetched.ranges(&**row_group, &targets, Part::Rows(rows)));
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
            .with(fetched.ranges(&*stored.row_group, &self.targets().concat(), Part::Rows(&rows))?, Some(outlet))
            .await
    }

    async fn read(&self, rows: Ranges, outlet: &Outlet) -> Result<()> {
        let FileScan { query, plan, .. } = &*self.file;
        let (catalog, request) = (&query.catalog, &query.request);
        let (choice, visit) = (self.plan().choice.as_deref(), self.file.visit());
        let takes_all = self.predicate.as_constant() == Some(true) && choice.is_none() && visit.is_none();
        if query.schema.fields().is_empty() && takes_all {
            outlet.send(Parcel { rows: total(&rows) as usize, columns: Vec::new(), bytes: 0 }).await;
            return Ok(());
        }
        let source = RowSource {
            entry: &catalog.files[plan.file],
            partitions: &catalog.partitions,
            warnings: &query.counters.warnings,
            footer: &plan.footer,
            number: self.plan().number,
            relies_on_index: self.stored.as_ref().is_some_and(|stored| stored.relies_on_index),
            row_group: self.stored.as_ref().map(|stored| &stored.row_group),
            first_row: self.plan().first_row,
            // No other piece wants the rows before the first.
            share: if outlet.position.piece == 0 { 0 } else { rows[0].start }..rows[rows.len() - 1].end,
            is_visit: visit.is_some(),
        };
        let maker = match (visit, &self.plan().watched_slots) {
            (Some(visit), Some(slots)) => {
                let ((stop, watched), readers) = (&visit.stops[self.index], ExpressionReaders::new(slots));
                let (mapping, visitor) = (&plan.mapping, &*visit.visitor);
                Maker::Sights(Observer { query, mapping, source: &source, readers, visitor, stop: *stop, watched })
            }
            _ => Maker::Batches(BatchBuilder::new(
                query,
                &plan.mapping,
                &source,
                outlet.position.piece,
                outlet.threads(),
            )),
        };
        // The first rows of a piece are the first of the scan only in scan order.
        let is_in_scan_order = visit.is_none() && query.chosen.get().is_none_or(|chosen| chosen.order.is_none());
        let mut reader = PieceReader {
            query,
            outlet,
            evaluator: Evaluator::new(&self.predicate, &plan.mapping, &source, &query.costs, request.pushdown),
            choice,
            passed: 0,
            maker,
            size: WindowSize::new(
                self.row_bytes,
                query.latest_row_bytes.load(Ordering::Relaxed),
                &catalog.opener.options,
                outlet.batches(),
            ),
            wanted: request.limit.filter(|_| is_in_scan_order).unwrap_or(u64::MAX),
            refusal: None,
        };
        let (mut fetched, staged) = self.fetch_first(&rows, outlet).await?;
        let is_remote = fetched.as_ref().is_some_and(|fetched| fetched.file.is_remote());
        let mut rows = VecDeque::from(rows);
        while reader.wanted > 0 && !rows.is_empty() {
            // One window at a time, unless the whole piece must be filtered to know what to fetch.
            let windows = reader.filter(fetched.as_ref().map(|fetched| &fetched.file), &mut rows, staged)?;
            if let Some(first) = fetched.as_ref().filter(|_| staged) {
                fetched = Some(self.fetch_rest(first, &windows, outlet).await?);
            }
            if is_remote {
                outlet.room().await;
            }
            for window in windows {
                reader.send(fetched.as_ref().map(|fetched| &fetched.file), window).await?;
            }
        }
        fetched.map_or(Ok(()), |fetched| fetched.file.check_unchanged())?;
        reader.refusal.map_or(Ok(()), Err)
    }
}
