//! Writes formats of one line a row. Workers turn the rows into text, and the caller's thread writes that in order.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};

use unionscan::arrow::array::RecordBatch;

use super::arrays;
use super::cells::Cells;
use super::sink::Sink;
use super::workers::Workers;

const VALUES_PER_TASK: usize = 65_536;
/// What a task aims at, and where it stops if its rows are longer than those before.
const TASK_BYTES: usize = 512 << 10;
const MOST_TASK_BYTES: usize = 2 * TASK_BYTES;
/// The text of so many is held before any is written.
const TASKS_PER_THREAD: usize = 4;
/// A batch with fewer values is not worth a task, and is written as soon as it comes.
const FEW_VALUES: usize = 8192;

pub trait LineFormat: Send + Sync + 'static {
    fn header(&self) -> Vec<u8>;
    /// Appends a row, without its line end.
    fn line(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>);
}

pub struct Lines<'a, F> {
    format: Arc<F>,
    /// Held back until there are rows, so that a scan that fails at once prints nothing.
    header: Vec<u8>,
    workers: Workers,
    /// The average of the latest rows.
    row_bytes: Option<usize>,
    running: VecDeque<mpsc::Receiver<std::thread::Result<io::Result<Task>>>>,
    /// Text that has been written, for its memory.
    spare: Vec<Vec<u8>>,
    out: &'a File,
}

struct Task {
    batch: RecordBatch,
    /// Those that are not text yet.
    rows: Range<usize>,
    text: Vec<u8>,
    rows_in_text: usize,
}

impl Task {
    /// Replaces its text by that of the next rows, up to about [`MOST_TASK_BYTES`].
    fn render(mut self, format: &impl LineFormat) -> io::Result<Self> {
        let (columns, first) = (arrays::cells_of_each(self.batch.columns())?, self.rows.start);
        self.text.clear();
        while self.text.len() < MOST_TASK_BYTES
            && let Some(row) = self.rows.next()
        {
            format.line(&columns, row, &mut self.text);
            self.text.push(b'\n');
        }
        drop(columns);
        Ok(Self { rows_in_text: self.rows.start - first, ..self })
    }
}

impl<'a, F: LineFormat> Lines<'a, F> {
    pub fn new(format: F, workers: Workers, out: &'a File) -> Self {
        let (header, format) = (format.header(), Arc::new(format));
        Self { format, header, workers, row_bytes: None, running: VecDeque::new(), spare: Vec::new(), out }
    }

    /// Writes its text, and then any rows that it has left.
    fn complete(&mut self, mut task: Task) -> io::Result<()> {
        self.out.write_all(&std::mem::take(&mut self.header))?;
        loop {
            self.out.write_all(&task.text)?;
            self.row_bytes = task.text.len().checked_div(task.rows_in_text).or(self.row_bytes);
            if task.rows.is_empty() {
                break;
            }
            task = task.render(&*self.format)?;
        }
        self.spare.extend(Some(task.text).filter(|text| text.capacity() <= 2 * MOST_TASK_BYTES));
        Ok(())
    }

    fn complete_all_but(&mut self, tasks: usize) -> io::Result<()> {
        while self.running.len() > tasks
            && let Some(earliest) = self.running.pop_front()
        {
            let task = earliest.recv().map_err(io::Error::other)?.unwrap_or_else(|panic| panic::resume_unwind(panic));
            self.complete(task?)?;
        }
        Ok(())
    }

    fn start(&mut self, task: Task) -> io::Result<()> {
        let ((sender, receiver), format) = (mpsc::channel(), self.format.clone());
        let render = AssertUnwindSafe(move || task.render(&*format));
        self.workers.pool()?.spawn_fifo(move || _ = sender.send(panic::catch_unwind(render)));
        self.running.push_back(receiver);
        self.complete_all_but(TASKS_PER_THREAD * self.workers.count)
    }
}

impl<F: LineFormat> Sink for Lines<'_, F> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        const FIRST_ROWS: usize = 64;
        let (rows, columns) = (batch.num_rows(), batch.num_columns().max(1));
        let mut start = 0;
        while start < rows {
            let longest = VALUES_PER_TASK.div_ceil(columns).max(FIRST_ROWS);
            let step = self.row_bytes.map_or(FIRST_ROWS, |bytes| (TASK_BYTES / bytes).clamp(1, longest));
            let (end, text) = (rows.min(start + step), self.spare.pop().unwrap_or_default());
            let task = Task { batch: batch.clone(), rows: start..end, text, rows_in_text: 0 };
            let is_short = |bytes: usize| rows * columns < FEW_VALUES && rows * bytes < TASK_BYTES;
            if self.row_bytes.is_none_or(is_short) {
                self.complete_all_but(0)?;
                self.complete(task.render(&*self.format)?)?;
            } else {
                self.start(task)?;
            }
            start = end;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.complete_all_but(0)
    }

    fn finish(&mut self) -> io::Result<()> {
        self.flush()?;
        self.out.write_all(&self.header)
    }
}
