//! Writing all rows of a scan to a path.

use std::io::Write;
use std::path::{Path, PathBuf};

use arrow::datatypes::SchemaRef;

use super::file::{OutputFile, folder};
use super::folder::{FolderWriter, Staging};
use super::meaning;
use super::options::{OutputFormat, WriteOptions};
use super::sink::cannot_write;
use super::writer::RowWriter;
use crate::error::Result;
use crate::read::Batches;
use crate::stats::Stats;
use crate::warning::{Warning, WarningKind};

/// What [`Scan::write`](crate::Scan::write) has made.
#[derive(Clone, Debug)]
pub struct Written {
    files: Vec<PathBuf>,
    stats: Stats,
    warnings: Vec<Warning>,
}

impl Written {
    /// The files, in the order of their paths.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The rows that the scan has returned.
    pub fn rows(&self) -> u64 {
        self.stats.rows_returned()
    }

    /// What was read and skipped.
    pub fn stats(&self) -> Stats {
        self.stats.clone()
    }

    /// The warnings, one for each kind.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }
}

impl Batches {
    /// Writes the remaining rows, as [`Scan::write`](crate::Scan::write) does.
    pub fn write(&mut self, path: impl AsRef<Path>, options: &WriteOptions) -> Result<Written> {
        let (path, options) = (path.as_ref(), options.for_path(&path)?);
        let files = if options.makes_folder(path) {
            self.write_folder(path, &options)?
        } else {
            self.write_file(path, &options)?;
            vec![path.to_owned()]
        };
        Ok(Written { files, stats: self.stats(), warnings: self.warnings() })
    }

    /// A writer for these batches, on as many threads as the scan has. For Parquet it looks at the files' footers, and keeps
    /// the field ids, annotations and metadata that they agree on.
    pub fn writer<'a>(&self, out: impl Write + Send + 'a, options: &WriteOptions) -> Result<RowWriter<'a>> {
        let options = &self.suited(options);
        RowWriter::open(Box::new(out), self.schema(), self.described(options)?, options, self.threads())
    }

    fn write_file(&mut self, path: &Path, options: &WriteOptions) -> Result<()> {
        let failed = |error| cannot_write(path.display(), &error);
        let output = OutputFile::create(path)?;
        output.check_against(self, options)?;
        let mut writer = self.writer(output.file(), options)?;
        self.try_for_each(|batch| writer.write(&batch?).map_err(failed))?;
        writer.finish().map_err(failed)?;
        output.commit()
    }

    fn write_folder(&mut self, path: &Path, options: &WriteOptions) -> Result<Vec<PathBuf>> {
        let (staging, options) = (Staging::new(path)?, &self.suited(options));
        if self.query().catalog.is_void() && !options.partition_by.is_empty() {
            options.check()?;
            return staging.commit().map(|()| Vec::new());
        }
        let mut writer = FolderWriter::new(&staging, &self.described(options)?, options, self.threads())?;
        let (target, name) = (staging.target(), path.display().to_string());
        let below = Path::new(target.file_name().unwrap_or_default()).join(writer.some_file());
        self.warn_if_scanned(folder(target), &below, &name, options);
        self.try_for_each(|batch| writer.write(batch?))?;
        let mut files = writer.finish(&|| self.check_cancelled())?;
        staging.commit()?;
        files.sort();
        Ok(files.iter().map(|file| path.join(file)).collect())
    }

    /// A table without files has no columns to give bloom filters to.
    fn suited(&self, options: &WriteOptions) -> WriteOptions {
        let bloom_filters = if self.query().catalog.is_void() { Vec::new() } else { options.bloom_filters.clone() };
        WriteOptions { bloom_filters, ..options.clone() }
    }

    fn threads(&self) -> usize {
        let options = &self.query().catalog.opener.options;
        options.pool.as_ref().map_or(options.threads, |pool| pool.current_num_threads())
    }

    fn described(&self, options: &WriteOptions) -> Result<SchemaRef> {
        options.check()?;
        if options.format != Some(OutputFormat::Parquet) {
            return Ok(self.schema());
        }
        let (query, executor) = (self.query().clone(), self.executor()?);
        let keeps_all_columns = options.partition_by.is_empty();
        executor.clone().run(async move { meaning::described(&query, keeps_all_columns, &executor).await })
    }

    /// `file` is a path below `parent`, which exists.
    pub(super) fn warn_if_scanned(&self, parent: &Path, file: &Path, name: &str, options: &WriteOptions) {
        let (query, Ok(parent)) = (self.query(), parent.canonicalize()) else { return };
        if options.format == Some(OutputFormat::Parquet) && query.catalog.would_list(&parent.join(file)) {
            let message =
                "it is inside the table that was scanned, so later scans will count its rows twice. Move it out";
            query.counters.warnings.add(WarningKind::OutputInTable, name, message);
        }
    }
}
