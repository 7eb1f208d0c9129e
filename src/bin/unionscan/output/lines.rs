//! Writes formats of one line a row. Turning values into text costs more than decoding them, so it runs in parallel.

use std::cell::OnceCell;
use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::ops::Range;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use unionscan::arrow::array::RecordBatch;

use super::arrays;
use super::cells::Cells;
use super::sink::{STACK_BYTES, Sink};

const VALUES_PER_TASK: usize = 16_384;
/// What a task aims at, and where it stops if its rows are longer than those before.
const TASK_BYTES: usize = 512 << 10;
const MOST_TASK_BYTES: usize = 2 * TASK_BYTES;
/// The text of so many is held before any is written.
const TASKS_PER_THREAD: usize = 8;

pub trait LineFormat: Sync {
    fn header(&self) -> Vec<u8>;
    /// Appends a row, without its line end.
    fn line(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>);
}

pub struct Lines<'a, F> {
    format: F,
    /// Held back until there are rows, so that a scan that fails at once prints nothing.
    header: Vec<u8>,
    threads: usize,
    /// The average of the latest rows.
    row_bytes: usize,
    /// Started by the first large batch. Without threads to be had, the work is done in turn.
    pool: OnceCell<Option<ThreadPool>>,
    out: &'a File,
}

impl<'a, F: LineFormat> Lines<'a, F> {
    pub fn new(format: F, threads: Option<NonZeroUsize>, out: &'a File) -> Self {
        let threads = threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from).min(1024);
        Self { header: format.header(), format, threads, row_bytes: 0, pool: OnceCell::new(), out }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let builder = || ThreadPoolBuilder::new().num_threads(self.threads).stack_size(STACK_BYTES);
        let start = || (self.threads > 1).then(|| builder().build().ok())?;
        self.pool.get_or_init(start).as_ref()
    }

    /// The text of the first of `rows`, up to about [`MOST_TASK_BYTES`], and the rows that are left.
    fn render(format: &F, batch: &RecordBatch, mut rows: Range<usize>) -> io::Result<(Vec<u8>, Range<usize>)> {
        let (columns, mut text) = (arrays::cells_of_each(batch.columns())?, Vec::new());
        while text.len() < MOST_TASK_BYTES
            && let Some(row) = rows.next()
        {
            format.line(&columns, row, &mut text);
            text.push(b'\n');
        }
        Ok((text, rows))
    }

    /// Writes `rows`, in tasks of `step` each. Returns how many bytes that was.
    fn write_round(&mut self, batch: &RecordBatch, rows: Range<usize>, step: usize) -> io::Result<usize> {
        let (format, tasks) = (&self.format, 0..rows.len().div_ceil(step));
        let render = |task: usize| {
            Self::render(format, batch, rows.start + task * step..rows.end.min(rows.start + (task + 1) * step))
        };
        let texts: io::Result<Vec<_>> = match (tasks.len() > 1).then(|| self.pool()).flatten() {
            Some(pool) => pool.install(|| tasks.into_par_iter().map(render).collect()),
            None => tasks.map(render).collect(),
        };
        self.out.write_all(&std::mem::take(&mut self.header))?;
        let mut bytes = 0;
        for (mut text, mut left) in texts? {
            while !text.is_empty() {
                self.out.write_all(&text)?;
                bytes += text.len();
                text.clear();
                if !left.is_empty() {
                    (text, left) = Self::render(&self.format, batch, left)?;
                }
            }
        }
        Ok(bytes)
    }
}

impl<F: LineFormat> Sink for Lines<'_, F> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let longest_step = VALUES_PER_TASK.div_ceil(batch.num_columns().max(1)).max(64);
        let mut start = 0;
        while start < batch.num_rows() {
            let step = (TASK_BYTES / self.row_bytes.max(1)).clamp(1, longest_step);
            let end = batch.num_rows().min(start + step * TASKS_PER_THREAD * self.threads);
            self.row_bytes = self.write_round(batch, start..end, step)? / (end - start);
            start = end;
        }
        Ok(())
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.write_all(&self.header)
    }
}
