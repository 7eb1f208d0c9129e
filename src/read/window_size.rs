//! How many rows are filtered and decoded at a time.

use std::ops::Range;

use crate::format::{Allowance, RETRY_DIVISOR};
use crate::limits::Limits;
use crate::options::Options;

/// The most, and so the most in a batch. Their codes stay in the cache.
const WINDOW_ROWS: u64 = 32 << 10;
/// Windows shrink to this where most rows pass, so that a batch fits the cache too.
pub(crate) const BATCH_ROWS: u64 = 16 << 10;
/// This many batches are a quarter as long: a short scan spends more on touching new memory than on handing batches over.
const FIRST_BATCHES: usize = 16;

/// What a batch aims at. It may take twice as much.
pub(crate) fn batch_bytes(options: &Options) -> u64 {
    (options.memory_limit as u64 / 4).clamp(64 << 10, 16 << 20)
}

pub(crate) struct WindowSize {
    pub rows: u64,
    batch_bytes: u64,
    limits: Limits,
    longest: u64,
    /// The end of the latest rows that took too much. Windows do not grow before it.
    heavy_until: u64,
}

fn batch_rows(batches_so_far: usize) -> u64 {
    if batches_so_far < FIRST_BATCHES { BATCH_ROWS / 4 } else { BATCH_ROWS }
}

impl WindowSize {
    /// `row_bytes` is what metadata gives as the average, and `latest_row_bytes` what the scan's latest rows took.
    pub fn new(row_bytes: u64, latest_row_bytes: u64, options: &Options, batches_so_far: usize) -> Self {
        let batch_bytes = batch_bytes(options);
        let longest = (batch_bytes / row_bytes).clamp(1, WINDOW_ROWS);
        Self {
            rows: longest.min(batch_rows(batches_so_far)).min(batch_bytes.div_ceil(latest_row_bytes.max(1))),
            batch_bytes,
            limits: options.limits,
            longest,
            heavy_until: 0,
        }
    }

    /// For `rows` that already take `row_bytes` each.
    pub fn allowance(&self, rows: usize, row_bytes: u64) -> Allowance {
        Allowance::new(rows, (2 * self.batch_bytes).saturating_sub(row_bytes.saturating_mul(rows as u64)), self.limits)
    }

    /// After `rows` overdrew their allowance.
    pub fn found_too_much(&mut self, rows: Range<u64>) {
        self.rows = (rows.end - rows.start).div_ceil(RETRY_DIVISOR);
        self.heavy_until = rows.end;
    }

    /// After a window that gave no rows, for which the length of batches does not matter.
    pub fn found_nothing(&mut self, end: u64, bytes: u64) {
        self.found(end, 0, bytes, 0);
    }

    /// After the window that ends at row `end` gave so many rows, and took `bytes` at its worst step.
    pub fn found(&mut self, end: u64, rows: u64, bytes: u64, batches_so_far: usize) {
        let wanted = batch_rows(batches_so_far);
        if bytes > self.batch_bytes * 3 / 2 {
            self.rows = (self.rows * self.batch_bytes / bytes).max(1);
        } else if rows > wanted {
            self.rows = self.rows.min(wanted);
        } else if bytes < self.batch_bytes / 4 && rows <= wanted / 2 && end >= self.heavy_until {
            self.rows = (self.rows * 2).min(self.longest);
        }
    }
}
