//! Single values as text, for those who lay them out themselves.

use std::fmt;

use arrow::array::Array;
use arrow::datatypes::Field;

use super::cells::Cells;
use super::style::Style;
use super::{arrays, json};
use crate::error::Result;
use crate::write::options::WriteOptions;
use crate::write::sink::cannot_write;

/// The exact text of each value of a column.
///
/// ```
/// use unionscan::{Scan, ValueText, WriteOptions};
///
/// let batch = Scan::new(["data/flights"]).select(["scheduled"]).run()?.next().unwrap()?;
/// let values = ValueText::new(batch.schema_ref().field(0), batch.column(0), &WriteOptions::new().timestamp_digits(3))?;
/// assert_eq!(values.text(0).unwrap(), "2013-01-01T00:00:00.000");
/// # Ok::<(), unionscan::Error>(())
/// ```
pub struct ValueText<'a> {
    for_people: Cells<'a>,
    for_json: Cells<'a>,
}

impl<'a> ValueText<'a> {
    /// Of `options`, only the timestamps' digits and zone count.
    pub fn new(field: &Field, array: &'a dyn Array, options: &WriteOptions) -> Result<Self> {
        let style = Style::of(options)?;
        let cells =
            |style: &Style| arrays::cells(field, array, style).map_err(|error| cannot_write(field.name(), &error));
        Ok(Self { for_json: cells(&style)?, for_people: cells(&style.with_dashed_uuids())? })
    }

    /// As a table shows it, with dashes in a UUID. `None` is NULL. It panics beyond the last row.
    pub fn text(&self, row: usize) -> Option<String> {
        (!self.for_people.is_null(row)).then(|| written(|out| self.for_people.write(row, out)))
    }

    /// As JSON Lines has it. It panics beyond the last row.
    pub fn json(&self, row: usize) -> String {
        written(|out| json::value(&self.for_json, row, out))
    }
}

fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut text = Vec::new();
    write(&mut text);
    String::from_utf8_lossy(&text).into()
}

impl fmt::Debug for ValueText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ValueText").finish_non_exhaustive()
    }
}
