//! Schemas that pyarrow has serialized.

use arrow::datatypes::Schema;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

pub fn read_schema(bytes: &[u8]) -> PyResult<Schema> {
    arrow::ipc::convert::try_schema_from_ipc_buffer(bytes).map_err(|error| PyValueError::new_err(error.to_string()))
}

/// The metadata in a message that holds a schema, in its order and with its repeated keys, which a dict would lose.
#[pyfunction]
pub fn metadata_pairs(message: &[u8]) -> PyResult<Vec<(&str, &str)>> {
    let message = arrow::ipc::root_as_message(message).map_err(|error| PyValueError::new_err(error.to_string()))?;
    let pairs = message.header_as_schema().and_then(|schema| schema.custom_metadata()).into_iter().flatten();
    Ok(pairs.map(|pair| (pair.key().unwrap_or_default(), pair.value().unwrap_or_default())).collect())
}
