//! How a table's files differ, and its table file.

use std::path::PathBuf;

use pyo3::prelude::*;
use unionscan::Dataset;

use crate::options::Options;
use crate::report::{exception, warn};
use crate::wait::call;

fn open(py: Python<'_>, paths: Vec<PathBuf>, options: &Options) -> PyResult<Dataset> {
    let files = options.files.clone();
    let dataset = call(py, move |cancellation| Dataset::open_cancellable(paths, files, cancellation))?;
    warn(py, &dataset.warnings())?;
    Ok(dataset)
}

#[pyfunction]
pub fn drift_json(py: Python<'_>, paths: Vec<PathBuf>, against: Option<&str>, options: &Options) -> PyResult<String> {
    let dataset = open(py, paths, options)?;
    py.detach(|| {
        let changes = against.map(|saved| dataset.changes_since(saved)).transpose()?;
        Ok(dataset.drift().to_json(changes.as_deref()))
    })
    .map_err(exception)
}

#[pyfunction]
pub fn table_file(py: Python<'_>, paths: Vec<PathBuf>, options: &Options) -> PyResult<String> {
    let dataset = open(py, paths, options)?;
    py.detach(|| dataset.to_toml()).map_err(exception)
}
