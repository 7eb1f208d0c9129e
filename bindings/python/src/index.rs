//! Making an index.

use std::path::PathBuf;

use pyo3::prelude::*;
use unionscan::Index;

use crate::options::Options;
use crate::report::warn;
use crate::wait::call;

#[pyfunction]
pub fn index_json(
    py: Python<'_>,
    path: PathBuf,
    columns: Vec<String>,
    status: bool,
    options: &Options,
) -> PyResult<String> {
    let index = columns.into_iter().fold(Index::with_options(path, options.files.clone()), Index::column);
    let report = call(py, move |cancellation| {
        let index = index.cancel_on(cancellation);
        if status { index.status() } else { index.update() }
    })?;
    warn(py, &report.warnings())?;
    Ok(report.to_json())
}
