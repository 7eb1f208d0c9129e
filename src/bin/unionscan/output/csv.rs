//! Rows as CSV. NULL is an empty field, and the empty string is `""`.

use unionscan::arrow::datatypes::SchemaRef;

use super::cells::{Cells, Kind};
use super::lines::LineFormat;
use crate::terminal::printable;

pub struct Csv {
    schema: SchemaRef,
    escape_formulas: bool,
    on_terminal: bool,
}

impl Csv {
    pub fn new(schema: SchemaRef, escape_formulas: bool, on_terminal: bool) -> Self {
        Self { schema, escape_formulas, on_terminal }
    }

    /// Makes a field of the text from `start` on.
    fn escape(&self, start: usize, out: &mut Vec<u8>) {
        if self.escape_formulas && is_formula(&out[start..]) {
            out.insert(start, b'\'');
        }
        if self.on_terminal {
            let raw = out.split_off(start);
            out.extend_from_slice(printable(&String::from_utf8_lossy(&raw)).as_bytes());
        }
        // Spreadsheets in many locales also split at a semicolon or a tab, which would start a new cell.
        let splits = |byte: &u8| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t');
        if out.len() == start || out[start..].iter().any(splits) {
            let raw = out.split_off(start);
            out.push(b'"');
            for piece in raw.split_inclusive(|&byte| byte == b'"') {
                out.extend_from_slice(piece);
                out.extend(piece.ends_with(b"\"").then_some(b'"'));
            }
            out.push(b'"');
        }
    }
}

fn is_formula(text: &[u8]) -> bool {
    matches!(text.first(), Some(b'\t' | b'\r' | b'\n'))
        || matches!(text.trim_ascii_start().first(), Some(b'=' | b'+' | b'-' | b'@'))
}

impl LineFormat for Csv {
    fn header(&self) -> Vec<u8> {
        let mut out = Vec::new();
        for field in self.schema.fields() {
            let start = out.len();
            out.extend_from_slice(field.name().as_bytes());
            self.escape(start, &mut out);
            out.push(b',');
        }
        if let Some(last) = out.last_mut() {
            *last = b'\n';
        }
        out
    }

    fn line(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>) {
        for (index, cells) in columns.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            if !cells.is_null(row) {
                let start = out.len();
                cells.write(row, out);
                if matches!(cells.kind, Kind::Text | Kind::Nested) {
                    self.escape(start, out);
                }
            }
        }
    }
}
