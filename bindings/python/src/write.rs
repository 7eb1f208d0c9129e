//! Python's arguments for writing.

use pyo3::prelude::*;
use unionscan::WriteOptions;

/// Every option, as `_write.py` completes them. `None` keeps the library's default.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct WriteArguments {
    format: Option<String>,
    compression: Option<String>,
    partition_by: Vec<String>,
    file_size: Option<u64>,
    row_group_rows: Option<usize>,
    bloom_filter: Vec<String>,
    delimiter: Option<char>,
    header: bool,
    bom: bool,
    escape_formulas: bool,
    timestamp_digits: Option<u64>,
    time_zone: Option<String>,
}

impl WriteArguments {
    pub fn into_options(self) -> unionscan::Result<WriteOptions> {
        let mut options = WriteOptions::new()
            .partition_by(self.partition_by)
            .header(self.header)
            .bom(self.bom)
            .escape_formulas(self.escape_formulas);
        options = self.format.map(|name| name.parse()).transpose()?.into_iter().fold(options, WriteOptions::format);
        let compression = self.compression.map(|name| name.parse()).transpose()?;
        options = compression.into_iter().fold(options, WriteOptions::compression);
        options = self.file_size.into_iter().fold(options, WriteOptions::file_size);
        options = self.row_group_rows.into_iter().fold(options, WriteOptions::row_group_rows);
        options = self.bloom_filter.into_iter().fold(options, WriteOptions::bloom_filter);
        options = self.delimiter.into_iter().fold(options, WriteOptions::delimiter);
        let digits = self.timestamp_digits.map(|digits| digits.try_into().unwrap_or(u8::MAX));
        options = digits.into_iter().fold(options, WriteOptions::timestamp_digits);
        Ok(self.time_zone.into_iter().fold(options, WriteOptions::time_zone))
    }
}
