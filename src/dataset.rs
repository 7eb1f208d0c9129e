//! Files whose footers are read once and scanned many times.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use crate::catalog::{Catalog, FileEntry};
use crate::error::Result;
use crate::options::Options;
use crate::plan::{Query, Request};
use crate::report::{DriftReport, SchemaChange};
use crate::runtime::{Cancellation, Executor};
use crate::scan::Scan;
use crate::stats::{Counters, Stats};
use crate::storage::Source;
use crate::table_file::{self, Described};
use crate::warning::Warning;

/// A set of files with their footers read. Every scan of it has its schema, and sees the files as they were: one that
/// has changed since is an error. For a remote one, or one that is passed over by position, that takes a read of it.
/// Clones are cheap.
///
/// ```
/// use unionscan::{Dataset, col};
///
/// let flights = Dataset::open(["data/flights"])?;
/// let late = flights.scan().filter(col("dep_delay").gt(60)).count()?;
/// assert!(late < flights.scan().count()?);
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone)]
pub struct Dataset {
    table: Arc<Described>,
    catalog: Arc<Catalog>,
    warnings: Arc<[Warning]>,
}

impl Dataset {
    /// Lists files, directories, globs or URLs, or those of a table file (`orders.toml`), and reads each footer that no index has.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        Self::open_with(paths, Options::new())
    }

    /// Like [`Dataset::open`], with options that hold for all of its scans.
    pub fn open_with(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: Options) -> Result<Self> {
        Self::open_cancellable(paths, options, Cancellation::new())
    }

    /// Like [`Dataset::open_with`], and lets another thread stop the opening. To stop a scan, use [`Scan::cancel_on`].
    pub fn open_cancellable(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: Options,
        cancellation: Cancellation,
    ) -> Result<Self> {
        let executor = options.executor(Some(cancellation))?;
        executor.run(Self::load(owned(paths), options, executor.clone()))
    }

    /// Like [`Dataset::open_with`], for async code on any runtime. Dropping the future stops the work.
    ///
    /// ```
    /// use unionscan::{Dataset, Options};
    ///
    /// # async fn example() -> unionscan::Result<()> {
    /// let flights = Dataset::open_async(["data/flights"], Options::new()).await?;
    /// let late = flights.scan().filter("dep_delay > 60".parse()?).count_async().await?;
    /// # Ok(()) }
    /// ```
    pub fn open_async(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        options: Options,
    ) -> impl Future<Output = Result<Self>> + Send + 'static {
        let paths = owned(paths);
        async move {
            let executor = options.executor(None)?;
            executor.run_async(Self::load(paths, options, executor.clone())).await
        }
    }

    async fn load(paths: Vec<PathBuf>, options: Options, executor: Arc<Executor>) -> Result<Self> {
        let counters = Arc::new(Counters::default());
        let table = Arc::new(table_file::expanded(paths, options, &counters).await?);
        let catalog = Catalog::open(&table.paths, &table.options, None, &executor, &counters).await?;
        Ok(Self { table, catalog: Arc::new(catalog), warnings: counters.warnings.grouped().into() })
    }

    /// Lists the paths again, and reads the footers of the files that are new or have changed. Returns what that read.
    ///
    /// Its clones, and the scans made before, keep the files that they had. So does it, if the call fails.
    pub fn refresh(&mut self) -> Result<Stats> {
        self.refresh_cancellable(Cancellation::new())
    }

    /// Like [`Dataset::refresh`], and lets another thread stop it.
    pub fn refresh_cancellable(&mut self, cancellation: Cancellation) -> Result<Stats> {
        let (before, executor) = (self.clone(), self.catalog.opener.options.executor(Some(cancellation))?);
        let counters = Arc::new(Counters::default());
        let shared = counters.clone();
        let catalog = executor.clone().run(async move { before.catalog.refreshed(&executor, &shared).await })?;
        catalog.announce(&counters);
        (self.catalog, self.warnings) = (Arc::new(catalog), counters.warnings.grouped().into());
        Ok(counters.stats())
    }

    /// The files of the table, in scan order.
    pub fn files(&self) -> Vec<DatasetFile> {
        let rows = |file: &FileEntry| file.known.as_ref().map_or(0, |known| known.rows);
        self.catalog.files.iter().map(|file| DatasetFile { source: file.source.clone(), rows: rows(file) }).collect()
    }

    /// A scan of all rows and columns, to be narrowed.
    pub fn scan(&self) -> Scan {
        Scan::of_catalog(self.catalog.clone(), self.warnings.clone())
    }

    /// A scan of the rows with these numbers, counted from 0 through all files. See [`Scan::take`].
    pub fn take(&self, rows: impl IntoIterator<Item = u64>) -> Scan {
        self.scan().take(rows)
    }

    /// The unified schema. Fails if a column has a conflict, though scans that leave it out still work.
    pub fn schema(&self) -> Result<SchemaRef> {
        Ok(Query::bind(self.catalog.clone(), Request::default(), Arc::default())?.schema)
    }

    /// How the files' columns differ, conflicts included.
    pub fn drift(&self) -> DriftReport {
        DriftReport::new(&self.catalog, self.warnings())
    }

    /// How the columns differ from those in what [`DriftReport::to_json`] gave earlier.
    ///
    /// ```
    /// use unionscan::Dataset;
    ///
    /// let saved = Dataset::open(["data/flights/*-01.*"])?.drift().to_json(None);
    /// let changes = Dataset::open(["data/flights"])?.changes_since(&saved)?;
    /// assert!(changes.iter().any(|change| change.to_string().starts_with("widened dep_delay: int16 became int64")));
    /// # Ok::<(), unionscan::Error>(())
    /// ```
    pub fn changes_since(&self, saved_json: &str) -> Result<Vec<SchemaChange>> {
        SchemaChange::since(saved_json, &self.catalog)
    }

    /// The text of a table file with its paths and the options that shape the table. What [`Dataset::drift`] suggests is in
    /// comments. Saved under a name that ends in `.toml`, it can be given as a path.
    pub fn to_toml(&self) -> Result<String> {
        table_file::to_toml(&self.table.paths, &self.table.options, &self.drift().hints())
    }

    /// The warnings from opening it.
    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.to_vec()
    }
}

fn owned(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<PathBuf> {
    paths.into_iter().map(|path| path.as_ref().into()).collect()
}

/// One of [`Dataset::files`].
#[derive(Clone, Debug)]
pub struct DatasetFile {
    source: Arc<Source>,
    rows: u64,
}

impl DatasetFile {
    /// The file's path or URL.
    pub fn path(&self) -> &str {
        self.source.path()
    }

    /// How many rows it has.
    pub fn rows(&self) -> u64 {
        self.rows
    }
}

impl fmt::Debug for Dataset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dataset").field("files", &self.catalog.files.len()).finish_non_exhaustive()
    }
}
