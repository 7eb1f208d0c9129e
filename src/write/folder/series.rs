//! The numbered files of one folder, each of about one size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use arrow::array::RecordBatch;

use crate::error::{Error, Result};
use crate::write::sink::{Sink, cannot_write};
use crate::write::writer::Encoder;

/// The most rows between two looks at a file's size.
const MOST_UNMEASURED_ROWS: u64 = 1 << 18;

/// What all files of a write have in common.
pub struct Shared {
    pub encoder: Encoder,
    pub root: PathBuf,
    /// The output as messages have it.
    pub name: String,
    pub extension: String,
    pub file_bytes: u64,
}

impl Shared {
    pub fn failed(&self, error: &io::Error) -> Error {
        cannot_write(&self.name, error)
    }

    pub fn file_name(&self, folder: &str, number: usize) -> String {
        format!("{folder}part-{number:06}.{}", self.extension)
    }
}

/// A file that is open only from a write to the next flush, so that any number can be under way.
struct Appender {
    path: PathBuf,
    file: Option<File>,
    bytes: Arc<AtomicU64>,
}

impl Write for Appender {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let file = self.file.take().map_or_else(|| File::options().append(true).open(&self.path), Ok)?;
        self.file.insert(file).write(bytes).inspect(|&written| _ = self.bytes.fetch_add(written as u64, Relaxed))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file = None;
        Ok(())
    }
}

struct Begun {
    sink: Box<dyn Sink>,
    bytes: Arc<AtomicU64>,
    rows: u64,
    /// The count of rows at which its size is looked at next.
    measured_at: u64,
}

pub struct Series {
    shared: Arc<Shared>,
    /// Below the root. It is empty, or ends in a slash.
    folder: String,
    first_number: usize,
    files: Vec<PathBuf>,
    begun: Option<Begun>,
    /// What a byte that a sink holds has come to in the file.
    shrinkage: f64,
    /// A size is judged by the rows so far, so the first are taken a few at a time.
    first_rows: u64,
}

impl Series {
    pub fn new(shared: Arc<Shared>, folder: String, first_number: usize) -> Self {
        // Few rows are larger than a megabyte.
        let first_rows = (shared.file_bytes >> 20).clamp(1, MOST_UNMEASURED_ROWS);
        Self { shared, folder, first_number, files: Vec::new(), begun: None, shrinkage: 1.0, first_rows }
    }

    pub fn next_file(&self) -> String {
        self.shared.file_name(&self.folder, self.first_number + self.files.len())
    }

    fn begin(&mut self) -> io::Result<Begun> {
        let (name, bytes) = (self.next_file(), Arc::<AtomicU64>::default());
        let path = self.shared.root.join(&name);
        fs::create_dir_all(self.shared.root.join(&self.folder))?;
        // Where a file system takes two values for one name, this fails rather than lose rows.
        let file = Some(File::create_new(&path)?);
        self.files.push(name.into());
        let sink = self.shared.encoder.open(Box::new(Appender { path, file, bytes: bytes.clone() }))?;
        Ok(Begun { sink, bytes, rows: 0, measured_at: self.first_rows })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.write_all(batch).map_err(|error| self.shared.failed(&error))
    }

    fn write_all(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let mut done = 0;
        while done < batch.num_rows() {
            let mut file = self.begun.take().map_or_else(|| self.begin(), Ok)?;
            let rows = (batch.num_rows() - done).min((file.measured_at - file.rows) as usize);
            file.sink.write(&batch.slice(done, rows))?;
            (done, file.rows) = (done + rows, file.rows + rows as u64);
            if file.rows == file.measured_at && self.is_full(&mut file)? {
                file.sink.finish()?;
            } else {
                self.begun = Some(file);
            }
        }
        Ok(())
    }

    /// If not, it plans the next look.
    fn is_full(&mut self, file: &mut Begun) -> io::Result<bool> {
        file.sink.flush()?;
        let (wanted, written, held) =
            (self.shared.file_bytes as f64, file.bytes.load(Relaxed) as f64, file.sink.held() as f64);
        let mut size = written + held * self.shrinkage;
        if size >= 0.95 * wanted {
            file.sink.release()?;
            size = file.bytes.load(Relaxed) as f64;
            if held > 0.0 {
                self.shrinkage = (size - written) / held;
            }
            if size >= 0.8 * wanted {
                return Ok(true);
            }
        }
        let rows_that_fit = ((wanted - size) / size * file.rows as f64) as u64;
        file.measured_at += rows_that_fit.min(8 * file.rows).clamp(1, MOST_UNMEASURED_ROWS);
        Ok(false)
    }

    /// Lets go of the batches, and of the file's descriptor.
    pub fn flush(&mut self) -> Result<()> {
        self.on_sink(|sink| sink.flush())
    }

    pub fn held(&self) -> usize {
        self.begun.as_ref().map_or(0, |file| file.sink.held())
    }

    pub fn release(&mut self) -> Result<()> {
        self.on_sink(|sink| sink.release())
    }

    /// Returns its files' paths below the root.
    pub fn finish(mut self) -> Result<Vec<PathBuf>> {
        self.on_sink(|sink| sink.finish())?;
        Ok(self.files)
    }

    /// Like [`Series::finish`]. Without rows, one file still tells the columns.
    pub fn finish_with_a_file(mut self) -> Result<Vec<PathBuf>> {
        if self.files.is_empty() {
            self.begun = Some(self.begin().map_err(|error| self.shared.failed(&error))?);
        }
        self.finish()
    }

    fn on_sink(&mut self, act: impl FnOnce(&mut dyn Sink) -> io::Result<()>) -> Result<()> {
        self.begun.as_mut().map_or(Ok(()), |file| act(&mut *file.sink)).map_err(|error| self.shared.failed(&error))
    }
}
