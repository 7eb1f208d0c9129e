//! Errors and warnings as Python's own.

use pyo3::prelude::*;
use unionscan::{Error, Warning};

/// The class in `_errors.py` that is named after the error's kind.
pub fn exception(error: Error) -> PyErr {
    Python::attach(|py| {
        let arguments = (error.kind().name(), error.to_string(), error.path(), error.column());
        let made = py.import("unionscan._errors").and_then(|module| module.call_method1("make_error", arguments));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Fails where the user has turned warnings into errors.
pub fn warn(py: Python<'_>, warnings: &[Warning]) -> PyResult<()> {
    for warning in warnings {
        let arguments = (warning.kind().name(), warning.to_string(), warning.paths().collect::<Vec<_>>());
        py.import("unionscan._errors")?.call_method1("warn", arguments)?;
    }
    Ok(())
}
