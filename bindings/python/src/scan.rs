//! Scans and their plans.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use arrow::datatypes::SchemaRef;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use unionscan::{Batches, Filter, Limits, Progress, Split, Stats, type_name};

use crate::ipc::read_schema;
use crate::options::{Options, ScanArguments, literal};
use crate::reader::{Chunk, Reader, Running};
use crate::report::{exception, warn};
use crate::wait::{call, call_to_its_end};
use crate::write::WriteArguments;

pyo3::import_exception!(unionscan._errors, ChangedError);

#[pyclass(frozen, module = "unionscan._native")]
pub struct Scan {
    scan: unionscan::Scan,
    limits: Limits,
    shown_schema: OnceLock<SchemaRef>,
    latest: LatestRun,
    latest_of_dataset: Option<LatestRun>,
}

#[derive(Clone, Default)]
pub struct LatestRun(Arc<Mutex<Option<Run>>>);

#[derive(Clone)]
enum Run {
    Read(Progress),
    Count(Box<Stats>),
}

impl LatestRun {
    fn lock(&self) -> MutexGuard<'_, Option<Run>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn stats_json(&self) -> Option<String> {
        self.lock().as_ref().map(|run| match run {
            Run::Read(progress) => progress.stats().to_json(),
            Run::Count(stats) => stats.to_json(),
        })
    }
}

#[derive(FromPyObject)]
enum Sample {
    Rows(u64),
    Share(f64),
}

/// The rows; each column's type, NULLs and bytes; and the two rows of extremes.
type SentSummary = (u64, Vec<(String, u64, u64)>, Chunk);

impl Scan {
    pub fn of(scan: unionscan::Scan, limits: Limits, latest_of_dataset: Option<LatestRun>) -> Self {
        Self { scan, limits, shown_schema: OnceLock::new(), latest: LatestRun::default(), latest_of_dataset }
    }

    fn changed_to(&self, scan: unionscan::Scan) -> Self {
        Self::of(scan, self.limits, self.latest_of_dataset.clone())
    }

    fn parse(&self, sql: &str, params: &[(String, Bound<'_, PyAny>)]) -> PyResult<unionscan::Result<Filter>> {
        let params = params.iter().map(literal).collect::<PyResult<Vec<_>>>()?;
        Ok(Filter::parse_with(sql, &params, &self.limits))
    }

    fn call<T: Send + 'static>(
        &self,
        py: Python<'_>,
        method: impl FnOnce(&unionscan::Scan) -> unionscan::Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let scan = self.scan.clone();
        call(py, move |cancellation| method(&scan.cancel_on(cancellation)))
    }

    fn note(&self, run: Run) {
        self.latest_of_dataset.iter().chain([&self.latest]).for_each(|latest| *latest.lock() = Some(run.clone()));
    }

    fn start(&self, py: Python<'_>, batches: Batches) -> PyResult<Running> {
        self.note(Run::Read(batches.progress()));
        Running::new(py, batches)
    }

    fn run(&self, py: Python<'_>) -> PyResult<Running> {
        self.run_as(py, unionscan::Scan::run)
    }

    /// A consumer such as DuckDB plans with one stream's schema and then reads another, whose buffers must suit it.
    fn run_as(
        &self,
        py: Python<'_>,
        run: impl FnOnce(&unionscan::Scan) -> unionscan::Result<Batches> + Send + 'static,
    ) -> PyResult<Running> {
        let batches = self.call(py, run)?;
        if *self.shown_schema.get_or_init(|| batches.schema()) != batches.schema() {
            return Err(ChangedError::new_err(
                "the files' schema has changed since this scan first ran. Make a new scan",
            ));
        }
        self.start(py, batches)
    }
}

#[pymethods]
impl Scan {
    #[new]
    fn new(paths: Vec<PathBuf>, options: &Options) -> Self {
        Self::of(unionscan::Scan::with_options(paths, options.files.clone()), options.limits, None)
    }

    #[staticmethod]
    fn of_split(split: &[u8], options: &Options) -> PyResult<Self> {
        Ok(Self::of(Split::from_bytes(split).map_err(exception)?.scan(options.files.clone()), options.limits, None))
    }

    fn configure(&self, arguments: ScanArguments) -> Self {
        self.changed_to(arguments.apply(self.scan.clone()))
    }

    /// Whether a filter is within the limits, and suits the columns of a serialized schema.
    fn accepts(&self, sql: &str, params: Vec<(String, Bound<'_, PyAny>)>, schema: &[u8]) -> PyResult<bool> {
        let schema = read_schema(schema)?;
        Ok(self.parse(sql, &params)?.is_ok_and(|filter| filter.bind(&schema).is_ok()))
    }

    fn narrow(
        &self,
        sql: Option<&str>,
        params: Vec<(String, Bound<'_, PyAny>)>,
        select: Option<Vec<String>>,
        limit: Option<u64>,
    ) -> PyResult<Self> {
        let filter = sql.map(|sql| self.parse(sql, &params)?.map_err(exception)).transpose()?;
        let mut scan = filter.into_iter().fold(self.scan.clone(), unionscan::Scan::filter);
        scan = select.into_iter().fold(scan, unionscan::Scan::select);
        Ok(self.changed_to(limit.into_iter().fold(scan, unionscan::Scan::limit)))
    }

    fn choose(&self, order_by: Option<String>, offset: u64, sample: Option<Sample>, seed: u64) -> Self {
        let scan = order_by.into_iter().fold(self.scan.clone().offset(offset).seed(seed), unionscan::Scan::order_by);
        let scan = match sample {
            Some(Sample::Rows(rows)) => scan.sample(rows),
            Some(Sample::Share(share)) => scan.sample_share(share),
            None => scan,
        };
        self.changed_to(scan)
    }

    fn exclude(&self, columns: Vec<String>) -> Self {
        self.changed_to(self.scan.clone().exclude(columns))
    }

    /// The files and the rows.
    fn write(&self, py: Python<'_>, path: PathBuf, arguments: WriteArguments) -> PyResult<(Vec<OsString>, u64)> {
        let (scan, options) = (self.scan.clone(), arguments.into_options().map_err(exception)?);
        let written = call_to_its_end(py, move |cancellation| scan.cancel_on(cancellation).write(path, &options))?;
        self.note(Run::Count(written.stats().into()));
        warn(py, &written.warnings())?;
        Ok((written.files().iter().map(OsString::from).collect(), written.rows()))
    }

    fn files(&self, py: Python<'_>, column: Option<String>) -> PyResult<Chunk> {
        let list = self.call(py, move |scan| scan.files(column.as_deref()))?;
        warn(py, &list.warnings())?;
        Ok(Chunk { schema: list.batch().schema(), batches: vec![list.batch()] })
    }

    fn take(&self, py: Python<'_>, rows: Vec<u64>) -> PyResult<Reader> {
        Ok(Reader(Mutex::new(self.run_as(py, |scan| scan.clone().take(rows).run())?)))
    }

    fn summary(&self, py: Python<'_>) -> PyResult<SentSummary> {
        let summary = self.call(py, unionscan::Scan::summary)?;
        self.note(Run::Count(summary.stats().into()));
        warn(py, &summary.warnings())?;
        let columns = summary.columns().iter().map(|own| (type_name(own.data_type()), own.nulls(), own.bytes()));
        let extremes = Chunk { schema: summary.extremes().schema(), batches: vec![summary.extremes()] };
        Ok((summary.rows(), columns.collect(), extremes))
    }

    fn layout_json(&self, py: Python<'_>) -> PyResult<String> {
        let layout = self.call(py, unionscan::Scan::layout)?;
        warn(py, &layout.warnings())?;
        Ok(layout.to_json())
    }

    /// The schema, with no rows.
    fn empty(&self, py: Python<'_>) -> PyResult<Chunk> {
        let schema = match self.shown_schema.get() {
            Some(schema) => schema,
            None => {
                let batches = self.call(py, |scan| scan.clone().limit(0).run())?;
                warn(py, &batches.warnings())?;
                self.shown_schema.get_or_init(|| batches.schema())
            }
        };
        Ok(Chunk { schema: schema.clone(), batches: Vec::new() })
    }

    /// Whether [`empty`](Self::empty) would succeed. It gives no warnings.
    fn has_schema(&self, py: Python<'_>) -> PyResult<bool> {
        self.call(py, |scan| Ok(scan.clone().limit(0).run().is_ok()))
    }

    fn reader(&self, py: Python<'_>) -> PyResult<Reader> {
        Ok(Reader(Mutex::new(self.run(py)?)))
    }

    fn reader_with_offsets(&self, py: Python<'_>) -> PyResult<Reader> {
        let batches = self.call(py, |scan| scan.clone().string_views(false).run())?;
        Ok(Reader(Mutex::new(self.start(py, batches)?)))
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        self.run(py)?.into_capsule(py)
    }

    fn count(&self, py: Python<'_>) -> PyResult<u64> {
        let count = self.call(py, unionscan::Scan::count_with_stats)?;
        self.note(Run::Count(count.stats().into()));
        warn(py, &count.warnings())?;
        Ok(count.rows())
    }

    fn explain_json(&self, py: Python<'_>) -> PyResult<String> {
        let explanation = self.call(py, unionscan::Scan::explain)?;
        warn(py, &explanation.warnings())?;
        Ok(explanation.to_json())
    }

    fn stats_json(&self) -> Option<String> {
        self.latest.stats_json()
    }

    fn plan(&self, py: Python<'_>) -> PyResult<Plan> {
        let plan = self.call(py, unionscan::Scan::plan)?;
        warn(py, &plan.warnings())?;
        Ok(Plan(plan))
    }
}

/// A serialized split, its stored bytes, and its rows if the footers prove them.
type SentSplit = (Vec<u8>, u64, Option<u64>);

#[pyclass(frozen, module = "unionscan._native")]
pub struct Plan(unionscan::Plan);

#[pymethods]
impl Plan {
    fn empty(&self) -> Chunk {
        Chunk { schema: self.0.schema(), batches: Vec::new() }
    }

    fn stored_bytes(&self, py: Python<'_>) -> u64 {
        py.detach(|| self.0.splits(1).iter().map(Split::stored_bytes).sum())
    }

    fn splits(&self, py: Python<'_>, count: usize) -> Vec<SentSplit> {
        let is_exact = self.0.exact_rows().is_some();
        let describe = |split: &Split| (split.to_bytes(), split.stored_bytes(), is_exact.then(|| split.max_rows()));
        py.detach(|| self.0.splits(count).iter().map(describe).collect())
    }
}
