//! A running scan, and handing its batches over through Arrow's C stream interface.

use std::sync::Mutex;

use arrow::array::{RecordBatch, RecordBatchIterator};
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ffi_stream::FFI_ArrowArrayStream;
use futures::TryStreamExt;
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
    process: u32,
}

impl Running {
    pub fn new(py: Python<'_>, batches: Batches) -> PyResult<Self> {
        let (schema, reported) = (batches.schema(), batches.warnings());
        warn(py, &reported)?;
        Ok(Self { schema, stream: Some(batches.into_stream()), reported, process: std::process::id() })
    }

    /// The next batch, or all that are left. None at the end.
    fn read(&mut self, py: Python<'_>, to_end: bool) -> PyResult<Vec<RecordBatch>> {
        if self.process != std::process::id() {
            return Err(PyRuntimeError::new_err("this read began before a fork. Read the scan anew in this process"));
        }
        let Some(stream) = &mut self.stream else { return Ok(Vec::new()) };
        let gather =
            async { if to_end { stream.try_collect().await } else { stream.try_next().await.map(Vec::from_iter) } };
        let outcome = wait(py, gather).and_then(|batches| batches.map_err(exception));
        if to_end || outcome.as_ref().map_or(true, Vec::is_empty) {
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
            let read = Python::try_attach(|py| self.read(py, false).map_err(|error| as_text(py, &error)));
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

#[pymethods]
impl Reader {
    fn read(&mut self, py: Python<'_>, to_end: bool) -> PyResult<Chunk> {
        let running = self.0.get_mut().unwrap_or_else(std::sync::PoisonError::into_inner);
        Ok(Chunk { batches: running.read(py, to_end)?, schema: running.schema.clone() })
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
