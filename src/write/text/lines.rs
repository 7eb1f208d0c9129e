//! Writes formats of one line a row. Workers turn the rows into text, and the caller's thread writes that in order.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, mpsc};

use arrow::array::RecordBatch;

use super::arrays;
use super::cells::Cells;
use super::compressed::Compressed;
use super::style::Style;
use crate::write::sink::Sink;
use crate::write::workers::Workers;

const VALUES_PER_TASK: usize = 65_536;
/// What a task aims at, and where it stops if its rows are longer than those before.
const TASK_BYTES: usize = 512 << 10;
const MOST_TASK_BYTES: usize = 2 * TASK_BYTES;
/// The text of so many is held before any is written.
const TASKS_PER_THREAD: usize = 4;
/// A batch with fewer values is not worth a task, and is written as soon as it comes.
const FEW_VALUES: usize = 8192;

pub trait LineFormat: Send + Sync + Sized + 'static {
    fn header(&self) -> Vec<u8>;
    /// Appends a row, without its line end.
    fn line(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>);

    fn in_style(self, style: Style) -> Arc<dyn Renderer> {
        Arc::new((self, style))
    }
}

/// A format with a style. It is called for many rows at a time, so that the format's own loop is inlined.
pub trait Renderer: Send + Sync {
    fn header(&self) -> Vec<u8>;
    /// Replaces the task's text by that of its next rows, up to about [`MOST_TASK_BYTES`].
    fn render(&self, task: Task) -> io::Result<Task>;
}

pub struct Lines<'a> {
    format: Arc<dyn Renderer>,
    /// Held back until there are rows, so that a scan that fails at once prints nothing.
    header: Vec<u8>,
    workers: Workers,
    /// The average of the latest rows.
    row_bytes: Option<usize>,
    running: VecDeque<mpsc::Receiver<std::thread::Result<io::Result<Task>>>>,
    /// Text that has been written, for its memory.
    spare: Vec<Vec<u8>>,
    out: Compressed<'a>,
}

pub struct Task {
    batch: RecordBatch,
    /// Those that are not text yet.
    rows: Range<usize>,
    text: Vec<u8>,
    rows_in_text: usize,
}

impl<F: LineFormat> Renderer for (F, Style) {
    fn header(&self) -> Vec<u8> {
        self.0.header()
    }

    fn render(&self, mut task: Task) -> io::Result<Task> {
        let ((format, style), first) = (self, task.rows.start);
        let columns = arrays::cells_of_each(task.batch.schema_ref().fields(), task.batch.columns(), style)?;
        task.text.clear();
        while task.text.len() < MOST_TASK_BYTES
            && let Some(row) = task.rows.next()
        {
            format.line(&columns, row, &mut task.text);
            task.text.push(b'\n');
        }
        drop(columns);
        Ok(Task { rows_in_text: task.rows.start - first, ..task })
    }
}

impl<'a> Lines<'a> {
    pub fn new(format: Arc<dyn Renderer>, workers: Workers, out: Compressed<'a>) -> Self {
        let header = format.header();
        Self { format, header, workers, row_bytes: None, running: VecDeque::new(), spare: Vec::new(), out }
    }

    /// Writes its text, and then any rows that it has left.
    fn complete(&mut self, mut task: Task) -> io::Result<()> {
        self.out.writer().write_all(&std::mem::take(&mut self.header))?;
        loop {
            self.out.writer().write_all(&task.text)?;
            self.row_bytes = task.text.len().checked_div(task.rows_in_text).or(self.row_bytes);
            if task.rows.is_empty() {
                break;
            }
            task = self.format.render(task)?;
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
        let render = AssertUnwindSafe(move || format.render(task));
        self.workers.pool()?.spawn_fifo(move || _ = sender.send(panic::catch_unwind(render)));
        self.running.push_back(receiver);
        self.complete_all_but(TASKS_PER_THREAD * self.workers.count)
    }
}

impl Sink for Lines<'_> {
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
            if self.row_bytes.is_none_or(is_short) || self.workers.include_caller() {
                self.complete_all_but(0)?;
                self.complete(self.format.render(task)?)?;
            } else {
                self.start(task)?;
            }
            start = end;
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.complete_all_but(0)?;
        self.spare.clear();
        self.out.writer().flush()
    }

    fn finish(&mut self) -> io::Result<()> {
        self.complete_all_but(0)?;
        self.out.writer().write_all(&self.header)?;
        self.out.finish()
    }
}
