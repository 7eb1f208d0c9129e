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

    /// Makes a field of the text from `start` on, which `splits` if any of its bytes does.
    #[inline(always)]
    fn escape(&self, start: usize, mut splits: bool, out: &mut Vec<u8>) {
        if self.escape_formulas && is_formula(&out[start..]) {
            out.insert(start, b'\'');
        }
        if self.on_terminal {
            let raw = out.split_off(start);
            out.extend_from_slice(printable(&String::from_utf8_lossy(&raw)).as_bytes());
            splits = out[start..].iter().any(|&byte| splits_cells(byte));
        }
        if splits || out.len() == start {
            quote(start, out);
        }
    }
}

/// Spreadsheets in many locales also split at a semicolon or a tab, which would start a new cell.
#[inline(always)]
fn splits_cells(byte: u8) -> bool {
    // The compiler vectorizes this form, and not a `match`.
    b",\"\n\r;\t".iter().fold(u8::MAX, |least, special| least.min(byte ^ special)) == 0
}

fn quote(start: usize, out: &mut Vec<u8>) {
    if memchr::memchr(b'"', &out[start..]).is_some() {
        let raw = out.split_off(start);
        for piece in raw.split_inclusive(|&byte| byte == b'"') {
            out.extend_from_slice(piece);
            out.extend(piece.ends_with(b"\"").then_some(b'"'));
        }
    }
    out.insert(start, b'"');
    out.push(b'"');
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
            self.escape(start, field.name().bytes().any(splits_cells), &mut out);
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
            match cells.kind {
                _ if cells.is_null(row) => {}
                Kind::Text | Kind::Nested => {
                    let start = out.len();
                    let splits = cells.write_and_search(row, out, splits_cells);
                    self.escape(start, splits, out);
                }
                _ => cells.write(row, out),
            }
        }
    }
}
