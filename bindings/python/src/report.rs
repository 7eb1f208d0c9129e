//! Errors, warnings and statistics as Python's own.

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use unionscan::{Error, Explanation, Rule, Stats, Warning, type_name};

/// The class in `_errors.py` that is named after the error's kind.
pub fn exception(error: Error) -> PyErr {
    Python::attach(|py| {
        let arguments = (format!("{:?}", error.kind()), error.to_string(), error.path());
        let made = py.import("unionscan._errors").and_then(|module| module.call_method1("make_error", arguments));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Fails where the user has turned warnings into errors.
pub fn warn(py: Python<'_>, warnings: &[Warning]) -> PyResult<()> {
    for warning in warnings {
        let arguments = (format!("{:?}", warning.kind()), warning.to_string(), warning.paths().collect::<Vec<_>>());
        py.import("unionscan._errors")?.call_method1("warn", arguments)?;
    }
    Ok(())
}

/// The keys are those of the command's `--stats=json`.
pub fn stats<'py>(py: Python<'py>, stats: &Stats) -> PyResult<Bound<'py, PyDict>> {
    let totals = [
        ("files", stats.files()),
        ("files_skipped", stats.files_skipped()),
        ("row_groups", stats.row_groups()),
        ("row_groups_skipped", stats.row_groups_skipped()),
        ("rows", stats.rows()),
        ("rows_scanned", stats.rows_scanned()),
        ("rows_returned", stats.rows_returned()),
        ("bytes_read", stats.bytes_read()),
        ("requests", stats.requests()),
    ];
    let (report, by_rule) = (totals.into_py_dict(py)?, PyDict::new(py));
    for &rule in Rule::ALL {
        let skipped = stats.skipped(rule);
        let counts = [("files", skipped.files()), ("row_groups", skipped.row_groups()), ("rows", skipped.rows())];
        by_rule.set_item(rule.name(), counts.into_py_dict(py)?)?;
    }
    report.set_item("skipped", by_rule)?;
    Ok(report)
}

/// The keys are those of the command's `explain --format json`.
pub fn explanation<'py>(py: Python<'py>, explanation: &Explanation) -> PyResult<Bound<'py, PyDict>> {
    let (mut columns, mut files) = (Vec::new(), Vec::new());
    for field in explanation.schema().fields() {
        columns.push([("name", field.name()), ("type", &type_name(field.data_type()))].into_py_dict(py)?);
    }
    for file in explanation.files() {
        let entry = [("path", Some(file.path())), ("format", file.format()), ("predicate", Some(file.predicate()))];
        let entry = entry.into_py_dict(py)?;
        entry.set_item("stats", stats(py, &file.stats())?)?;
        files.push(entry);
    }
    let report = [("filter", explanation.filter())].into_py_dict(py)?;
    report.set_item("columns", columns)?;
    report.set_item("stats", stats(py, &explanation.stats())?)?;
    report.set_item("files", files)?;
    Ok(report)
}
