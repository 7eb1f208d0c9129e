//! The types of `CAST`: SQL's names, and those that `--cast` takes.

use arrow::datatypes::DataType;

use crate::error::Result;
use crate::schema::parse_type;

/// As DuckDB reads it, where `INT8` has eight bytes.
pub(super) fn parse_sql_type(text: &str) -> Result<DataType> {
    let lowered = text.to_ascii_lowercase();
    let name = lowered.split_whitespace().collect::<Vec<_>>().join(" ");
    parse_type(match name.as_str() {
        "int1" => "int8",
        "int2" | "short" => "int16",
        "int4" | "signed" => "int32",
        "int8" => "int64",
        "hugeint" => "decimal(38,0)",
        "utinyint" => "uint8",
        "usmallint" => "uint16",
        "uinteger" => "uint32",
        "ubigint" => "uint64",
        "float4" => "float32",
        "float8" | "double precision" => "float64",
        "decimal" | "numeric" => "decimal(18,3)",
        "datetime" | "timestamp_us" | "timestamp without time zone" => "timestamp",
        "timestamp with time zone" => "timestamptz",
        "timestamp_s" => "timestamp[s]",
        "timestamp_ms" => "timestamp[ms]",
        "timestamp_ns" => "timestamp[ns]",
        "bytea" | "varbinary" => "binary",
        // A length limits nothing.
        _ if matches!(name.split('(').next().map(str::trim_end), Some("varchar" | "char")) => "string",
        _ => text,
    })
}
