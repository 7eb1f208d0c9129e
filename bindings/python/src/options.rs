//! Python's arguments as options and literals.

use std::collections::BTreeMap;
use std::path::PathBuf;

use arrow::datatypes::DataType;
use arrow::error::ArrowError;
use arrow::ipc::reader::StreamReader;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use unionscan::{KeyRequest, Keyring, Limits, Literal, Scan, parse_time, parse_type};

use crate::ipc::read_schema;
use crate::report::exception;

/// The options of a table, as `_options.py` completes them. `None` keeps the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Arguments {
    skip_corrupt: bool,
    raw_files: bool,
    exclude_files: Vec<String>,
    allow_empty: bool,
    index: Option<PathBuf>,
    use_index: bool,
    trust_index: bool,
    modified_after: Option<String>,
    modified_before: Option<String>,
    cast: Vec<(String, Type)>,
    try_cast: Vec<(String, Type)>,
    rename: Vec<(String, String)>,
    defaults: Vec<(String, String)>,
    match_by: Option<String>,
    path_pattern: Option<String>,
    case_sensitive: bool,
    partitions: bool,
    schema: Option<Vec<u8>>,
    schema_from: Option<PathBuf>,
    with_filename: Option<String>,
    with_row_number: Option<String>,
    key_file: Option<PathBuf>,
    /// It takes a key's metadata and its file's path.
    key_callback: Option<Py<PyAny>>,
    anonymous: bool,
    storage_options: BTreeMap<String, String>,
    max_requests: Option<usize>,
    threads: Option<usize>,
    memory_limit: Option<usize>,
    max_footer_size: Option<usize>,
    max_page_size: Option<usize>,
    max_schema_depth: Option<usize>,
    max_filter_depth: Option<usize>,
}

/// Those that each scan of a dataset may set anew.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct ScanArguments {
    pushdown: bool,
    ordered: bool,
    string_views: bool,
    dictionary: Vec<String>,
    batch_size: Option<usize>,
}

impl ScanArguments {
    pub fn apply(self, scan: Scan) -> Scan {
        let scan = self.batch_size.into_iter().fold(scan, Scan::batch_size).dictionaries(self.dictionary);
        scan.pushdown(self.pushdown).ordered(self.ordered).string_views(self.string_views)
    }
}

#[derive(FromPyObject)]
enum Type {
    Name(String),
    /// An IPC schema of one field.
    Serialized(Vec<u8>),
}

impl Type {
    fn resolve(self) -> PyResult<DataType> {
        match self {
            Self::Name(name) => parse_type(&name).map_err(exception),
            Self::Serialized(bytes) => Ok(read_schema(&bytes)?.field(0).data_type().clone()),
        }
    }
}

#[pyclass(frozen, module = "unionscan._native")]
pub struct Options {
    pub files: unionscan::Options,
    pub limits: Limits,
}

#[pymethods]
impl Options {
    #[new]
    fn new(given: Arguments) -> PyResult<Self> {
        let mut limits = given.max_footer_size.into_iter().fold(Limits::new(), Limits::max_footer_size);
        limits = given.max_page_size.into_iter().fold(limits, Limits::max_page_size);
        limits = given.max_schema_depth.into_iter().fold(limits, Limits::max_schema_depth);
        limits = given.max_filter_depth.into_iter().fold(limits, Limits::max_filter_depth);

        let mut files = unionscan::Options::new()
            .skip_corrupt(given.skip_corrupt)
            .raw_files(given.raw_files)
            .allow_empty(given.allow_empty)
            .use_index(given.use_index)
            .trust_index(given.trust_index)
            .case_sensitive(given.case_sensitive)
            .partitions(given.partitions)
            .anonymous(given.anonymous)
            .keys(keyring(given.key_file, given.key_callback)?)
            .limits(limits);
        for (name, data_type) in given.cast {
            files = files.cast(name, data_type.resolve()?);
        }
        for (name, data_type) in given.try_cast {
            files = files.try_cast(name, data_type.resolve()?);
        }
        files = given.rename.into_iter().fold(files, |files, (old, new)| files.rename(old, new));
        files = given.defaults.into_iter().fold(files, |files, (name, value)| files.default_value(name, value));
        files = given.exclude_files.into_iter().fold(files, unionscan::Options::exclude_files);
        files = given.path_pattern.into_iter().fold(files, unionscan::Options::path_pattern);
        let match_by = given.match_by.map(|text| text.parse()).transpose().map_err(exception)?;
        files = match_by.into_iter().fold(files, unionscan::Options::match_by);
        let time = |text: Option<String>| text.as_deref().map(parse_time).transpose().map_err(exception);
        files = time(given.modified_after)?.into_iter().fold(files, unionscan::Options::modified_after);
        files = time(given.modified_before)?.into_iter().fold(files, unionscan::Options::modified_before);
        files = given.schema_from.into_iter().fold(files, unionscan::Options::schema_from);
        if let Some(bytes) = given.schema {
            files = files.schema(read_schema(&bytes)?.into());
        }
        files = given.index.into_iter().fold(files, unionscan::Options::index);
        files = given.with_filename.into_iter().fold(files, unionscan::Options::with_filename);
        files = given.with_row_number.into_iter().fold(files, unionscan::Options::with_row_number);
        files = given.storage_options.into_iter().fold(files, |files, (key, value)| files.storage_option(key, value));
        files = given.max_requests.into_iter().fold(files, unionscan::Options::max_requests);
        files = given.threads.into_iter().fold(files, unionscan::Options::threads);
        files = given.memory_limit.into_iter().fold(files, unionscan::Options::memory_limit);
        Ok(Self { files, limits })
    }
}

fn keyring(file: Option<PathBuf>, callback: Option<Py<PyAny>>) -> PyResult<Keyring> {
    let keys = file.map_or_else(|| Ok(Keyring::new()), Keyring::from_file).map_err(exception)?;
    let Some(callback) = callback else { return Ok(keys) };
    Ok(keys.callback(move |request: &KeyRequest<'_>| {
        let ask = |py: Python<'_>| callback.call1(py, (request.metadata(), request.path()))?.extract(py);
        let answer = Python::try_attach(|py| ask(py).map_err(|error: PyErr| error.to_string()));
        Ok(answer.ok_or("Python is shutting down")??)
    }))
}

/// A parameter, as `_params.py` tags it.
pub fn literal((kind, value): &(String, Bound<'_, PyAny>)) -> PyResult<Literal> {
    Ok(match kind.as_str() {
        "null" => Literal::null(),
        "boolean" => value.extract::<bool>()?.into(),
        "float" => value.extract::<f64>()?.into(),
        "text" => value.extract::<String>()?.into(),
        "bytes" => value.extract::<&[u8]>()?.into(),
        "number" => Literal::decimal(value.extract()?).map_err(exception)?,
        "date" => Literal::date(value.extract::<String>()?),
        "time" => Literal::time(value.extract::<String>()?),
        "timestamp" => Literal::timestamp(value.extract::<String>()?),
        "list" => Literal::list(value.extract::<Vec<_>>()?.iter().map(literal).collect::<PyResult<Vec<_>>>()?),
        "arrow" => {
            let invalid = |error: ArrowError| PyValueError::new_err(format!("the array cannot be read: {error}"));
            let mut outcome = Ok(());
            let batches = StreamReader::try_new(value.extract::<&[u8]>()?, None).map_err(invalid)?;
            let batches = batches.map_while(|batch| batch.map_err(|error| outcome = Err(invalid(error))).ok());
            let list = Literal::list_of_arrays(batches.map(|batch| batch.column(0).clone())).map_err(exception);
            outcome.and(list)?
        }
        _ => return Err(PyValueError::new_err(format!("{kind} is not a kind of parameter"))),
    })
}
