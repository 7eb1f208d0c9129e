//! Rows as JSON Lines.

use arrow::datatypes::Schema;

use super::cells::Cells;
use super::json;
use super::lines::LineFormat;

pub struct JsonLines {
    keys: Vec<json::Key>,
}

impl JsonLines {
    pub fn new(schema: &Schema) -> Self {
        Self { keys: json::keys(schema.fields()) }
    }
}

impl LineFormat for JsonLines {
    fn header(&self) -> Vec<u8> {
        Vec::new()
    }

    fn line(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>) {
        json::object(&self.keys, columns, row, out);
    }
}
