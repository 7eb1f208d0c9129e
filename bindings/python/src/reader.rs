//! A running scan, and handing its batches over through Arrow's C stream interface.

use std::sync::Mutex;

use arrow::array::{RecordBatch, RecordBatchIterator};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ffi_stream::FFI_ArrowArrayStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use unionscan::{BatchStream, Batches, Warning};

use crate::report::{exception, warn};
use crate::wait::wait;

pub struct Running {
    schema: SchemaRef,
    /// `None` once it has ended.
    stream: Option<BatchStream>,
    reported: Vec<Warning>,
    /// What came after batches that were handed over first.
    failure: Option<unionscan::Error>,
    process: u32,
}

#[derive(Clone, Copy)]
enum Amount {
    All,
    /// The next batch, and those that are ready after it until there are so many rows.
    Ready(usize),
}

async fn gather(
    stream: &mut BatchStream,
    amount: Amount,
    failure: &mut Option<unionscan::Error>,
) -> unionscan::Result<Vec<RecordBatch>> {
    let Amount::Ready(enough) = amount else { return stream.try_collect().await };
    let mut batches = Vec::from_iter(stream.try_next().await?);
    let mut rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
    while rows < enough
        && let Some(Some(next)) = stream.next().now_or_never()
    {
        let Some(batch) = next.map_err(|error| *failure = Some(error)).ok() else { break };
        rows += batch.num_rows();
        batches.push(batch);
    }
    Ok(batches)
}

impl Running {
    pub fn new(py: Python<'_>, batches: Batches) -> PyResult<Self> {
        let (schema, reported) = (batches.schema(), batches.warnings());
        warn(py, &reported)?;
        Ok(Self { schema, stream: Some(batches.into_stream()), reported, failure: None, process: std::process::id() })
    }

    /// None at the end.
    fn read(&mut self, py: Python<'_>, amount: Amount) -> PyResult<Vec<RecordBatch>> {
        if self.process != std::process::id() {
            return Err(PyRuntimeError::new_err("this read began before a fork. Read the scan anew in this process"));
        }
        let Some(stream) = &mut self.stream else { return Ok(Vec::new()) };
        let outcome = match self.failure.take() {
            Some(error) => Err(exception(error)),
            None => wait(py, gather(stream, amount, &mut self.failure)).and_then(|batches| batches.map_err(exception)),
        };
        if matches!(amount, Amount::All) || outcome.as_ref().map_or(true, Vec::is_empty) {
            let warnings = self.stop();
            warn(py, &warnings)?;
        }
        outcome
    }

    /// Returns the warnings that are yet to be reported.
    fn stop(&mut self) -> Vec<Warning> {
        let mut warnings = self.stream.take().map_or_else(Vec::new, |stream| stream.warnings());
        warnings.retain(|warning| !self.reported.contains(warning));
        warnings
    }

    pub fn into_capsule(mut self, py: Python<'_>) -> PyResult<Bound<'_, PyCapsule>> {
        let schema = self.schema.clone();
        // The consumer calls from any thread, with or without the GIL.
        let next = move || {
            let read = Python::try_attach(|py| self.read(py, Amount::Ready(0)).map_err(|error| as_text(py, &error)));
            let read = read.unwrap_or_else(|| Err("Python is shutting down".into()));
            read.map(|mut batches| batches.pop()).map_err(|text| ArrowError::ExternalError(text.into())).transpose()
        };
        export(py, schema, std::iter::from_fn(next))
    }
}

/// A C stream can only fail with text, so an interrupt is set to strike again once the consumer has returned.
fn as_text(py: Python<'_>, error: &PyErr) -> String {
    let text = error.to_string().replace('\0', "\\0");
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        _ = py.import("_thread").and_then(|module| module.call_method0("interrupt_main"));
    }
    text
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // Its threads are gone, and may have held its locks.
            return std::mem::forget(self.stream.take());
        }
        let warnings = self.stop();
        if !warnings.is_empty() {
            Python::try_attach(|py| {
                let pending = PyErr::take(py);
                warn(py, &warnings).unwrap_or_else(|error| error.write_unraisable(py, None));
                pending.into_iter().for_each(|error| error.restore(py));
            });
        }
    }
}

fn export(
    py: Python<'_>,
    schema: SchemaRef,
    batches: impl Iterator<Item = Result<RecordBatch, ArrowError>> + Send + 'static,
) -> PyResult<Bound<'_, PyCapsule>> {
    let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, schema)));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

/// Reads outside a C stream, so that exceptions keep their types.
#[pyclass(module = "unionscan._native")]
pub struct Reader(pub Mutex<Running>);

impl Reader {
    fn chunk(&mut self, py: Python<'_>, amount: Amount) -> PyResult<Chunk> {
        let running = self.0.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
        Ok(Chunk { batches: running.read(py, amount)?, schema: running.schema.clone() })
    }
}

#[pymethods]
impl Reader {
    fn read_all(&mut self, py: Python<'_>) -> PyResult<Chunk> {
        self.chunk(py, Amount::All)
    }

    fn read_ready(&mut self, py: Python<'_>, enough_rows: usize) -> PyResult<Chunk> {
        self.chunk(py, Amount::Ready(enough_rows))
    }
}

/// Batches that have been read.
#[pyclass(frozen, module = "unionscan._native")]
pub struct Chunk {
    pub schema: SchemaRef,
    pub batches: Vec<RecordBatch>,
}

#[pymethods]
impl Chunk {
    fn __bool__(&self) -> bool {
        !self.batches.is_empty()
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        // The protocol lets a producer leave casts to the consumer.
        drop(requested_schema);
        export(py, self.schema.clone(), self.batches.clone().into_iter().map(Ok))
    }
}
