//! Reading files whole, to find damage and metadata that does not match the values.

mod column;
mod file;
mod findings;
mod mismatch;
mod row_group;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::catalog::Opener;
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::runtime::{Cancellation, Executor};
use crate::schema::Wanted;
use crate::stats::Counters;
use crate::storage::{Source, Storage, max_open_files};
use crate::table_file;
use crate::warning::{Warning, WarningKind};
use file::FileCheck;

pub use findings::Finding;

/// What reading every value of some files has shown: which are damaged, and which have statistics, indexes or bloom
/// filters that would make a scan lose rows or gain them.
///
/// ```
/// use unionscan::{Options, Verification};
///
/// let verification = Verification::run(["data/flights"], Options::new())?;
/// for file in verification.files().iter().filter(|file| file.failed()) {
///     println!("{}: {:?} {:?}", file.path(), file.error(), file.findings());
/// }
/// assert_eq!((verification.files().len(), verification.failed()), (12, 0));
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Verification {
    files: Vec<FileVerification>,
    warnings: Vec<Warning>,
}

/// One file's part in a [`Verification`].
#[derive(Clone, Debug)]
pub struct FileVerification {
    path: String,
    format: Option<&'static str>,
    writer: Option<String>,
    is_vouched: bool,
    rows: u64,
    error: Option<Error>,
    findings: Vec<Finding>,
}

impl Verification {
    /// Reads files, directories, globs or URLs, each file by itself, so their types need not unify. Of `options`, only
    /// storage, threads, limits, `raw_files`, `exclude_files` and `allow_empty` count.
    ///
    /// A file that cannot be read is part of the result. The call fails only if listing does, or a store.
    pub fn run(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: Options) -> Result<Self> {
        Self::run_cancellable(paths, options, Cancellation::new())
    }

    /// Like [`Verification::run`], and lets another thread stop it.
    pub fn run_cancellable(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: Options,
        cancellation: Cancellation,
    ) -> Result<Self> {
        let paths: Vec<PathBuf> = paths.into_iter().map(|path| path.as_ref().into()).collect();
        let executor = options.executor(Some(cancellation))?;
        executor.clone().run(async move { Self::of(paths, options, &executor).await })
    }

    async fn of(paths: Vec<PathBuf>, options: Options, executor: &Arc<Executor>) -> Result<Self> {
        let counters = Arc::<Counters>::default();
        let table = table_file::expanded(paths, options, &counters).await?;
        let opener = Opener::new(table.options, Wanted::All)?;
        let sources = opener.list(&table.paths, &counters).await?;
        let count = sources.len();
        // Each holds one column of one row group at a time. Remote ones spend most of it waiting.
        let is_remote = sources.iter().any(|source| source.is_remote());
        let at_once = executor.threads() * if is_remote { 4 } else { 1 };
        let row_groups_at_once = at_once.div_ceil(count.max(1));
        let shared = Arc::new((opener, sources, counters.clone(), executor.clone()));
        let verify = move |index: usize| {
            let shared = shared.clone();
            async move {
                let (opener, sources, counters, executor) = &*shared;
                FileVerification::of(opener, &sources[index], counters, executor, row_groups_at_once).await
            }
        };
        let files = executor.map(count, at_once.min(max_open_files()), verify).await?;
        let warnings = counters.warnings.grouped();
        let is_all = |warning: &Warning| warning.kind() == WarningKind::UnknownFormat && warning.count() == count;
        if warnings.iter().any(is_all) {
            return Err(Storage::no_table_among(&table.paths[0]));
        }
        Ok(Self { files: files.into_iter().flatten().collect(), warnings })
    }

    /// In scan order, without those that a scan would leave out with a warning.
    pub fn files(&self) -> &[FileVerification] {
        &self.files
    }

    /// How many of the files [failed](FileVerification::failed).
    pub fn failed(&self) -> usize {
        self.files.iter().filter(|file| file.failed()).count()
    }

    /// The rows that the files' footers count.
    pub fn rows(&self) -> u64 {
        self.files.iter().fold(0, |sum, file| sum.saturating_add(file.rows))
    }

    /// The warnings from listing and opening the files.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.clone()
    }
}

impl FileVerification {
    /// `None` for a file that is empty or of another format.
    async fn of(
        opener: &Opener,
        source: &Arc<Source>,
        counters: &Counters,
        executor: &Arc<Executor>,
        row_groups_at_once: usize,
    ) -> Result<Option<Self>> {
        let path = source.path();
        let mut report = Self {
            path: path.into(),
            format: None,
            writer: None,
            is_vouched: false,
            rows: 0,
            error: None,
            findings: Vec::new(),
        };
        let error = match opener.open_unforgiving(source, counters).await {
            Ok(None) => return Ok(None),
            Ok(Some((file, footer))) => {
                report.format = Some(footer.format());
                report.writer = Some(footer.writer().name.clone());
                report.is_vouched = footer.writer().is_vouched();
                report.rows = footer.rows();
                let outcome = FileCheck::new(file.clone(), footer).run(executor, row_groups_at_once).await;
                report.findings = outcome.findings.into_list();
                // A file that changes under its reader looks damaged.
                file.check_unchanged().err().or(outcome.error)
            }
            Err(error) => Some(error),
        };
        match error.map(|error| error.in_file(path)) {
            // Every other file of that store would take as long to fail.
            Some(error) if error.kind() == ErrorKind::Io && source.is_remote() => Err(error),
            error => Ok(Some(Self { error, ..report })),
        }
    }

    /// The file's path or URL.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// `parquet` or `orc`, or `None` if the footer could not be read.
    pub fn format(&self) -> Option<&str> {
        self.format
    }

    /// Who the file says wrote it, or `None` if the footer could not be read.
    pub fn writer(&self) -> Option<&str> {
        self.writer.as_deref()
    }

    /// Whether that writer's metadata may prove that rows pass a filter. Any other's may only skip rows.
    pub fn is_vouched(&self) -> bool {
        self.is_vouched
    }

    /// The rows that its footer counts.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// The first reason why some of it could not be read.
    pub fn error(&self) -> Option<&Error> {
        self.error.as_ref()
    }

    /// Each kind of its metadata that does not match the values, whether or not scans believe it.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// Whether it has an error, or a finding that scans [believe](Finding::is_believed).
    pub fn failed(&self) -> bool {
        self.error.is_some() || self.findings.iter().any(Finding::is_believed)
    }
}
