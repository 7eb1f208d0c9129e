//! Describing a scan, and the ways to run it.

mod binding;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::TryStreamExt;

use crate::catalog::Catalog;
use crate::choose::choose_rows;
use crate::error::{Error, ErrorKind, Result};
use crate::filter::Filter;
use crate::options::Options;
use crate::plan::{Plan, Query, Request, Sample, Split};
use crate::read::{BatchStream, Batches, Count};
use crate::report::{Explanation, FileList, Layout, TableSummary};
use crate::runtime::{Cancellation, Executor};
use crate::warning::Warning;
#[cfg(feature = "write")]
use crate::write::{WriteOptions, Written};

/// What to read: which files, rows and columns. Building one does no I/O, and it can be run any number of times.
///
/// ```
/// use unionscan::{Scan, col};
///
/// let batches = Scan::new(["data/flights"])
///     .filter(col("dep_delay").gt(300).and(col("origin").eq("JFK")))
///     .select(["carrier", "dep_delay"])
///     .run()?;
/// assert_eq!(batches.schema().fields().len(), 2);
/// for batch in batches {
///     assert!(batch?.num_rows() > 0);
/// }
/// # Ok::<(), unionscan::Error>(())
/// ```
#[derive(Clone)]
pub struct Scan {
    files: Files,
    request: Request,
    cancellation: Option<Cancellation>,
}

#[derive(Clone)]
enum Files {
    Paths(Arc<[PathBuf]>, Arc<Options>),
    /// Those of a dataset, with the warnings from opening it.
    Opened(Arc<Catalog>, Arc<[Warning]>),
    Split(Box<Split>, Arc<Options>),
}

impl Scan {
    /// A scan of files, directories, globs or URLs, or of what a table file (`orders.toml`) stands for. Only the metadata that it needs is parsed.
    pub fn new(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        Self::with_options(paths, Options::new())
    }

    /// Like [`Scan::new`], with options.
    pub fn with_options(paths: impl IntoIterator<Item = impl AsRef<Path>>, options: Options) -> Self {
        let paths = paths.into_iter().map(|path| path.as_ref().into()).collect();
        Self { files: Files::Paths(paths, Arc::new(options)), request: Request::default(), cancellation: None }
    }

    pub(crate) fn of_catalog(catalog: Arc<Catalog>, warnings: Arc<[Warning]>) -> Self {
        Self { files: Files::Opened(catalog, warnings), request: Request::default(), cancellation: None }
    }

    /// Keeps the rows for which `filter` is TRUE. Several filters must all hold.
    pub fn filter(mut self, filter: Filter) -> Self {
        self.request.filter =
            Some(self.request.filter.take().into_iter().fold(filter, |filter, earlier| earlier.and(filter)));
        self
    }

    /// Returns these columns or struct fields (`a.b`), in this order, instead of all. The file name and the row number
    /// follow them, if the options ask for those. A column named twice comes once, and with no column at all, batches
    /// have only a row count. It replaces an earlier selection.
    ///
    /// `*` stands for all columns, and `a.*` for a struct's fields. What names no column is an expression, perhaps with a name: `price * qty AS total`, as SQL or from
    /// [`Expression::alias`](crate::Expression::alias).
    pub fn select(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.request.select = Some(columns.into_iter().map(Into::into).collect());
        self
    }

    /// Leaves these out of the selected columns, or out of all. It replaces an earlier list.
    pub fn exclude(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.request.exclude = columns.into_iter().map(Into::into).collect();
        self
    }

    /// Stops after this many rows that pass the filter. It replaces an earlier limit.
    pub fn limit(mut self, rows: u64) -> Self {
        self.request.limit = Some(rows);
        self
    }

    /// Returns the first rows in this order, which needs a [`limit`](Scan::limit). `terms` is what follows SQL's `ORDER BY`:
    /// columns, struct fields, expressions or the names of selected ones, each perhaps with `DESC` and with `NULLS FIRST`.
    /// NaN is greatest, and ties come in scan order. It replaces an earlier order.
    ///
    /// ```
    /// let latest = unionscan::Scan::new(["data/flights"]).order_by("scheduled DESC, carrier").limit(20);
    /// let mut batches = latest.run()?;
    /// assert_eq!(batches.next().unwrap()?.num_rows(), 20);
    /// assert_eq!(batches.stats().files_skipped(), 11);
    /// # Ok::<(), unionscan::Error>(())
    /// ```
    pub fn order_by(mut self, terms: impl Into<String>) -> Self {
        self.request.picking.order = Some(terms.into());
        self
    }

    /// Leaves out this many rows, after any sample and order and before the limit. It replaces an earlier offset.
    pub fn offset(mut self, rows: u64) -> Self {
        self.request.picking.offset = rows;
        self
    }

    /// Returns this many of the rows that pass, or all if there are fewer, in scan order. Each is as likely as any other.
    /// It replaces an earlier sample.
    pub fn sample(mut self, rows: u64) -> Self {
        self.request.picking.sample = Some(Sample::Rows(rows));
        self
    }

    /// Like [`Scan::sample`], for a share from 0 to 1 of the rows that pass, rounded to the nearest row.
    pub fn sample_share(mut self, share: f64) -> Self {
        self.request.picking.sample = Some(Sample::Share(share));
        self
    }

    /// Makes a sample of the same rows the same in every run. Without it, each run draws another.
    pub fn seed(mut self, seed: u64) -> Self {
        self.request.picking.seed = Some(seed);
        self
    }

    /// Returns the rows at these positions among those that pass, from 0, in the order given and as often as given. A
    /// position beyond the last row is an error. It replaces an earlier list, and goes with neither an order nor a sample.
    pub fn take(mut self, rows: impl IntoIterator<Item = u64>) -> Self {
        self.request.picking.take = Some(rows.into_iter().collect());
        self
    }

    /// With `false`, no statistic or index is trusted: every row is decoded and then filtered. The rows are the same.
    pub fn pushdown(mut self, pushdown: bool) -> Self {
        self.request.pushdown = pushdown;
        self
    }

    /// With `false`, batches come as they finish instead of in file order.
    pub fn ordered(mut self, ordered: bool) -> Self {
        self.request.ordered = ordered;
        self
    }

    /// With `false`, strings and binaries are `Utf8` and `Binary`, which costs a copy, instead of view types.
    pub fn string_views(mut self, string_views: bool) -> Self {
        self.request.string_views = string_views;
        self
    }

    /// Returns these columns of strings or binaries as Arrow dictionaries with 32-bit keys, straight from the files' own
    /// codes where they have some. A name that is not selected is passed over. It replaces an earlier list.
    ///
    /// Each batch may have another dictionary, with entries that none of its rows uses.
    pub fn dictionaries(mut self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.request.dictionaries = columns.into_iter().map(Into::into).collect();
        self
    }

    /// Gives each batch this many rows, at least 1. Only the last has fewer, and one that would exceed the memory limit.
    /// Without it, batches are as long as is quickest.
    pub fn batch_size(mut self, rows: usize) -> Self {
        self.request.batch_size = Some(rows);
        self
    }

    /// Lets another thread stop the scan.
    pub fn cancel_on(self, cancellation: Cancellation) -> Self {
        Self { cancellation: Some(cancellation), ..self }
    }

    /// Starts the scan, once the schema is known and any order, offset or sample has chosen its rows. It is safe to call from a rayon pool or a tokio runtime.
    pub fn run(&self) -> Result<Batches> {
        Batches::start(self.stream())
    }

    /// Starts the scan without waiting for anything. It needs no particular runtime.
    pub fn stream(&self) -> BatchStream {
        let scan = self.clone();
        let bind = move |executor, counters| async move {
            let query = scan.bind(&executor, counters).await?;
            choose_rows(&query, &executor).await.map(|_| query)
        };
        BatchStream::new(self.executor(), bind)
    }

    /// Writes the rows to a local file, or to [a folder](WriteOptions::makes_folder) of numbered files. Either appears whole
    /// or not at all. A folder that is not empty is refused, and so is a file of the table.
    ///
    /// ```
    /// use unionscan::{Scan, WriteOptions};
    ///
    /// # let scratch = tempfile::tempdir().unwrap();
    /// # let folder = scratch.path().join("clean");
    /// let written = Scan::new(["data/flights"]).write(&folder, &WriteOptions::new().partition_by(["origin"]))?;
    /// assert_eq!(written.files()[0], folder.join("origin=EWR/part-000000.parquet"));
    /// assert_eq!(Scan::new([folder]).count()?, written.rows());
    /// # Ok::<(), unionscan::Error>(())
    /// ```
    #[cfg(feature = "write")]
    pub fn write(&self, path: impl AsRef<Path>, options: &WriteOptions) -> Result<Written> {
        let keeps_dictionaries = self.request.dictionaries.is_empty() || options.for_path(&path)?.takes_dictionaries();
        let scan = if keeps_dictionaries { self.clone() } else { self.clone().dictionaries([""; 0]) };
        scan.run()?.write(path, options)
    }

    /// A row for each file, with the type that it gives `column`. A file that cannot be read has its `error`, and stops
    /// nothing. With a filter, it lists only the files that may match. The selection and the choice of rows do not count.
    pub fn files(&self, column: Option<&str>) -> Result<FileList> {
        let (scan, column) = (self.clone(), column.map(String::from));
        let executor = self.executor()?;
        executor.clone().run(async move { scan.list_files(column, &executor).await })
    }

    /// The number of rows, from footers alone wherever they prove it.
    pub fn count(&self) -> Result<u64> {
        self.count_with_stats().map(|count| count.rows())
    }

    /// Like [`Scan::count`], with what it took.
    pub fn count_with_stats(&self) -> Result<Count> {
        Count::of(self.counting().run()?)
    }

    /// Like [`Scan::count`], for async code on any runtime. Dropping the future stops the work.
    pub async fn count_async(&self) -> Result<u64> {
        self.counting().stream().try_fold(0, async |rows, batch| Ok(rows + batch.num_rows() as u64)).await
    }

    /// The selected columns must exist, but their values and conflicts do not matter.
    fn counting(&self) -> Self {
        Self { request: Request { counts: true, ..self.request.clone() }, ..self.clone() }
    }

    /// The least and the greatest value, the NULLs and the bytes of each selected column, in the rows that pass. It reads
    /// only what metadata does not prove. A scan with a limit, or one that chooses among its rows, has none.
    pub fn summary(&self) -> Result<TableSummary> {
        self.of_all_rows("summary")?.after_binding(TableSummary::new)
    }

    /// What [`Scan::summary`] can tell without reading a row: only the columns of which metadata proves all, and not their
    /// bytes. `None` if it does not prove which rows pass.
    pub fn summary_from_metadata(&self) -> Result<Option<TableSummary>> {
        self.of_all_rows("summary")?.after_binding(TableSummary::from_metadata)
    }

    /// How the selected columns lie in the row groups that the filter does not rule out, which tells why it skips no more.
    pub fn layout(&self) -> Result<Layout> {
        self.of_all_rows("layout")?.after_binding(Layout::new)
    }

    fn of_all_rows(&self, report: &str) -> Result<Self> {
        let request = &self.request;
        if request.limit.is_some() || request.picking.is_any() || request.chosen.is_some() {
            let message = format!("a {report} is of all rows that pass. Leave out the limit, offset, order or sample");
            return Err(Error::new(ErrorKind::InvalidArgument, message));
        }
        Ok(Self { request: Request { summarizes: true, ..request.clone() }, ..self.clone() })
    }

    /// Reads the footers and prunes by them. An order, an offset or a sample chooses its rows now.
    pub fn plan(&self) -> Result<Plan> {
        self.after_binding(plan)
    }

    /// Like [`Scan::plan`], for async code on any runtime. Dropping the future stops the work.
    pub async fn plan_async(&self) -> Result<Plan> {
        let executor = self.executor()?;
        executor.run_async(self.clone().bind_then(executor.clone(), plan)).await
    }

    /// Does all of the scan's pruning. It reads no rows, but for the columns by which an order, an offset or a sample chooses.
    pub fn explain(&self) -> Result<Explanation> {
        self.after_binding(|query, executor| async move { Explanation::new(query, &executor).await })
    }

    fn after_binding<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        then: impl FnOnce(Arc<Query>, Arc<Executor>) -> F + Send + 'static,
    ) -> Result<T> {
        let executor = self.executor()?;
        executor.run(self.clone().bind_then(executor.clone(), then))
    }

    async fn bind_then<T, F: Future<Output = Result<T>>>(
        self,
        executor: Arc<Executor>,
        then: impl FnOnce(Arc<Query>, Arc<Executor>) -> F,
    ) -> Result<T> {
        then(self.bind(&executor, Arc::default()).await?, executor).await
    }

    fn executor(&self) -> Result<Arc<Executor>> {
        self.options().executor(self.cancellation.clone())
    }

    fn options(&self) -> &Options {
        match &self.files {
            Files::Paths(_, options) | Files::Split(_, options) => options,
            Files::Opened(catalog, _) => &catalog.opener.options,
        }
    }
}

async fn plan(query: Arc<Query>, executor: Arc<Executor>) -> Result<Plan> {
    choose_rows(&query, &executor).await?;
    Plan::new(query, &executor).await
}

impl Split {
    /// The scan of this split. Of `options`, only storage, threads, memory and limits count: the rest was planned.
    pub fn scan(&self, options: Options) -> Scan {
        Scan {
            files: Files::Split(Box::new(self.clone()), Arc::new(options)),
            request: self.request.clone(),
            cancellation: None,
        }
    }
}

impl fmt::Debug for Scan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request { filter, select, limit, .. } = &self.request;
        f.debug_struct("Scan")
            .field("filter", &filter.as_ref().map(Filter::sql_without_lists))
            .field("select", select)
            .field("limit", limit)
            .finish_non_exhaustive()
    }
}
