//! A table whose footers have been read.

use std::path::PathBuf;

use pyo3::prelude::*;

use crate::options::Options;
use crate::report::{exception, warn};
use crate::scan::{LatestRun, Scan};
use crate::wait::call;

#[pyclass(frozen, module = "unionscan._native")]
pub struct Dataset {
    dataset: unionscan::Dataset,
    limits: unionscan::Limits,
    /// Of any of its scans.
    latest: LatestRun,
}

#[pymethods]
impl Dataset {
    #[new]
    fn new(py: Python<'_>, paths: Vec<PathBuf>, options: &Options) -> PyResult<Self> {
        let files = options.files.clone();
        let dataset = call(py, move |cancellation| unionscan::Dataset::open_cancellable(paths, files, cancellation))?;
        warn(py, &dataset.warnings())?;
        Ok(Self { dataset, limits: options.limits, latest: LatestRun::default() })
    }

    /// The table as it is now, and the statistics of finding that out.
    fn refreshed(&self, py: Python<'_>) -> PyResult<(Self, String)> {
        let mut dataset = self.dataset.clone();
        let (stats, dataset) = call(py, move |cancellation| Ok((dataset.refresh_cancellable(cancellation)?, dataset)))?;
        warn(py, &dataset.warnings())?;
        Ok((Self { dataset, limits: self.limits, latest: self.latest.clone() }, stats.to_json()))
    }

    fn scan(&self) -> Scan {
        Scan::of(self.dataset.scan(), self.limits, Some(self.latest.clone()))
    }

    /// Each file's path and rows.
    fn files(&self) -> Vec<(String, u64)> {
        self.dataset.files().iter().map(|file| (file.path().to_owned(), file.rows())).collect()
    }

    /// A schema cannot give them if a column has no type.
    fn column_names(&self, py: Python<'_>) -> Vec<String> {
        let drift = py.detach(|| self.dataset.drift());
        drift.columns().iter().filter(|column| column.depth() == 0).map(|column| column.name().to_owned()).collect()
    }

    fn drift_json(&self, py: Python<'_>, against: Option<&str>) -> PyResult<String> {
        py.detach(|| {
            let changes = against.map(|saved| self.dataset.changes_since(saved)).transpose()?;
            Ok(self.dataset.drift().to_json(changes.as_deref()))
        })
        .map_err(exception)
    }

    fn table_file(&self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.dataset.to_toml()).map_err(exception)
    }

    fn stats_json(&self) -> Option<String> {
        self.latest.stats_json()
    }
}
