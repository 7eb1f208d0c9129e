//! How much memory the rows that are read together may take.
//!
//! Metadata has only averages, so readers count the bytes of text and of lists' items just before they take them. Once
//! that is too much they fail, and their caller goes back to copies of them and asks for fewer rows.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::{ColumnReader, Picks};
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::schema::Values;
use crate::storage::OpenFile;

/// After rows took too much, this many times fewer are tried.
pub(crate) const RETRY_DIVISOR: u64 = 8;

/// What some rows may take in all of their columns.
pub(crate) struct Allowance {
    /// `None` for a single row, which only the limits can refuse.
    most: Option<u64>,
    limits: Limits,
    taken: AtomicU64,
    is_overdrawn: AtomicBool,
}

/// One column's draw on an allowance.
pub(crate) struct Meter<'a> {
    allowance: &'a Allowance,
    taken: u64,
}

impl Allowance {
    pub fn new(rows: usize, bytes: u64, limits: Limits) -> Self {
        Self { most: (rows > 1).then_some(bytes), limits, taken: 0.into(), is_overdrawn: false.into() }
    }

    /// For a read that cannot be made shorter, and is held only to the limits.
    pub fn only_limits(limits: Limits) -> Self {
        Self::new(1, 0, limits)
    }

    pub fn meter(&self) -> Meter<'_> {
        Meter { allowance: self, taken: 0 }
    }

    pub fn taken(&self) -> u64 {
        self.taken.load(Relaxed)
    }

    /// Whether an error means only that fewer rows must be asked for.
    pub fn is_overdrawn(&self) -> bool {
        self.is_overdrawn.load(Relaxed)
    }

    /// For bytes that are known to be within the limits for each row.
    pub fn take(&self, bytes: u64) -> Result<()> {
        let taken = self.taken.fetch_add(bytes, Relaxed).saturating_add(bytes);
        if self.most.is_some_and(|most| taken > most) { Err(self.overdraw()) } else { Ok(()) }
    }

    fn overdraw(&self) -> Error {
        self.is_overdrawn.store(true, Relaxed);
        Error::internal("rows that take too much memory together were not read apart")
    }
}

impl Meter<'_> {
    pub fn take(&mut self, bytes: u64) -> Result<()> {
        self.taken = self.taken.saturating_add(bytes);
        match self.allowance.limits.check_page(self.taken) {
            Ok(_) => self.allowance.take(bytes),
            // Only reading them one by one tells whether a row is over the limit.
            Err(_) if self.allowance.most.is_some() => Err(self.allowance.overdraw()),
            Err(error) => Err(error),
        }
    }
}

/// Reads all rows of one column, as many at a time as fit a few megabytes.
pub(crate) struct WholeColumn {
    reader: Box<dyn ColumnReader>,
    limits: Limits,
    rows_at_a_time: u64,
}

impl WholeColumn {
    const ROWS: u64 = 8192;
    const BYTES: u64 = 16 << 20;

    pub fn new(reader: Box<dyn ColumnReader>, limits: Limits) -> Self {
        Self { reader, limits, rows_at_a_time: Self::ROWS }
    }

    /// The first of `rows`, at least one.
    pub fn read(&mut self, file: &OpenFile, rows: std::ops::Range<u64>) -> Result<Values> {
        loop {
            let (count, saved) = (self.rows_at_a_time.min(rows.end - rows.start), self.reader.clone());
            let allowance = Allowance::new(count as usize, Self::BYTES, self.limits);
            let values = self.reader.read(file, rows.start, &Picks::all(count as usize), &mut allowance.meter());
            if !allowance.is_overdrawn() {
                if allowance.taken() < Self::BYTES / 4 {
                    self.rows_at_a_time = Self::ROWS.min(self.rows_at_a_time * 2);
                }
                return values;
            }
            self.reader = saved;
            self.rows_at_a_time = count.div_ceil(RETRY_DIVISOR);
        }
    }
}
