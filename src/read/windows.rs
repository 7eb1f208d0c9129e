//! Reading a piece window by window, each as long as its bytes allow.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::Ordering;

use super::evaluate::{Evaluator, Window};
use super::observe::Observer;
use super::output::{BatchBuilder, Built};
use super::window_size::{WindowSize, batch_bytes};
use crate::error::{Error, Result};
use crate::plan::{Choice, Query};
use crate::runtime::{Outlet, Parcel, check_cancelled};
use crate::storage::OpenFile;

/// What becomes of the rows that pass.
pub(super) enum Maker<'a> {
    Batches(BatchBuilder<'a>),
    Sights(Observer<'a>),
}

pub(super) struct PieceReader<'a> {
    pub query: &'a Query,
    pub outlet: &'a Outlet,
    pub evaluator: Evaluator<'a>,
    pub choice: Option<&'a Choice>,
    /// How many rows have passed the filter, whether or not they were chosen.
    pub passed: u64,
    pub maker: Maker<'a>,
    pub size: WindowSize,
    /// How many more rows the limit allows.
    pub wanted: u64,
    /// What the piece ends with, once the rows before it have been sent.
    pub refusal: Option<Error>,
}

impl PieceReader<'_> {
    /// Takes rows off the front of `rows` until a window has some that pass, or with `all` until none is left.
    pub fn filter(
        &mut self,
        file: Option<&OpenFile>,
        rows: &mut VecDeque<Range<u64>>,
        all: bool,
    ) -> Result<Vec<Window>> {
        let (mut windows, mut held_bytes) = (Vec::new(), 0);
        while let Some(range) = rows.front_mut().filter(|_| self.wanted > 0 && (all || windows.is_empty())) {
            check_cancelled()?;
            let len = self.size.rows.min(range.end - range.start);
            let (end, allowance) = (range.start + len, self.size.allowance(len as usize, 0));
            let Some(mut window) = self.evaluator.filter(file, range.start, len as usize, &allowance)? else {
                self.size.found_too_much(range.start..end);
                continue;
            };
            range.start = end;
            rows.pop_front_if(|range| range.is_empty());
            if let Some(choice) = self.choice.filter(|_| window.picks.count() > 0) {
                let (first, count) =
                    (if choice.is_proven { window.start } else { self.passed }, window.picks.count() as u64);
                window.picks = window.picks.narrowed(&choice.places.mask(first..first + count));
                self.passed += count;
            }
            window.picks = window.picks.first(self.wanted.min(len) as usize);
            self.wanted -= window.picks.count() as u64;
            if let Some(refusal) = window.refusal.take().filter(|_| self.wanted > 0) {
                self.refusal = Some(refusal);
                self.wanted = 0;
            }
            if window.picks.count() == 0 && self.query.request.pushdown {
                self.size.found_nothing(end, window.bytes_taken);
                continue;
            }
            if all {
                held_bytes += window.bytes() as u64;
                if held_bytes > batch_bytes(&self.query.catalog.opener.options) {
                    window.forget_values();
                }
            }
            windows.push(window);
        }
        Ok(windows)
    }

    /// Sends the rows that passed, in as many parcels as their bytes call for.
    pub async fn send(&mut self, file: Option<&OpenFile>, window: Window) -> Result<()> {
        let (start, span) = (window.start, window.picks.span());
        let (mut window, mut done) = (Some(window), 0);
        while let Some(whole) = &window {
            check_cancelled()?;
            let len = (span - done).min(self.size.rows as usize);
            let rows = start + done as u64..start + (done + len) as u64;
            let built = if len == span { self.build(file, whole) } else { self.build(file, &whole.part(done, len)?) };
            let Some(Built { parcel, bytes_taken, refusal }) = built? else {
                self.size.found_too_much(rows);
                continue;
            };
            file.map_or(Ok(()), OpenFile::check_unchanged)?;
            let bytes_taken = bytes_taken.max(whole.bytes_taken * len as u64 / span as u64);
            self.size.found(rows.end, parcel.rows as u64, bytes_taken, self.outlet.batches());
            self.query.latest_row_bytes.store(bytes_taken / len as u64, Ordering::Relaxed);
            done += len;
            window.take_if(|_| done == span);
            if parcel.rows > 0 {
                self.outlet.send(parcel).await;
            }
            refusal.map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    fn build(&mut self, file: Option<&OpenFile>, window: &Window) -> Result<Option<Built>> {
        let builder = match &mut self.maker {
            Maker::Batches(builder) => builder,
            Maker::Sights(observer) => {
                let parcel = Parcel { rows: 0, columns: Vec::new(), bytes: 0 };
                let taken = observer.observe(file, window, &self.size)?;
                return Ok(taken.map(|bytes_taken| Built { parcel, bytes_taken, refusal: None }));
            }
        };
        // On a caller's pool, a thread that waits for other columns could pick up this scan's own consumer.
        let in_parallel = self.query.catalog.opener.options.pool.is_none() && self.outlet.has_idle_threads();
        builder.build(file, window, &self.size, in_parallel)
    }
}
