//! Rows as CSV. NULL is an empty field, and the empty string is `""`.

use arrow::datatypes::SchemaRef;

use super::cells::{Cells, Kind};
use super::lines::LineFormat;
use super::printable::printable;
use crate::write::options::{OutputFormat, WriteOptions};

pub struct Csv {
    schema: SchemaRef,
    delimiter: u8,
    /// The bytes that a field must be quoted for.
    special: [u8; 7],
    has_header: bool,
    has_bom: bool,
    escape_formulas: bool,
    on_terminal: bool,
}

impl Csv {
    pub fn new(schema: SchemaRef, options: &WriteOptions) -> Self {
        let by_format = if options.format == Some(OutputFormat::Tsv) { b'\t' } else { b',' };
        let delimiter = options.delimiter.map_or(by_format, |own| own as u8);
        // Spreadsheets in many locales also split at a semicolon or a tab, which would start a new cell.
        let [a, b, c] = if delimiter == b',' || options.escape_formulas { *b",;\t" } else { [delimiter; 3] };
        Self {
            schema,
            delimiter,
            special: [delimiter, b'"', b'\n', b'\r', a, b, c],
            has_header: !options.omits_header,
            has_bom: options.bom,
            escape_formulas: options.escape_formulas,
            on_terminal: options.escape_controls,
        }
    }

    #[inline(always)]
    fn splits_cells(&self) -> impl Fn(u8) -> bool + use<> {
        let special = self.special;
        // The compiler vectorizes this form, and not a `match`.
        move |byte| special.iter().fold(u8::MAX, |least, special| least.min(byte ^ special)) == 0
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
            splits = out[start..].iter().copied().any(self.splits_cells());
        }
        if splits || out.len() == start {
            quote(start, out);
        }
    }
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
        for field in self.schema.fields().iter().filter(|_| self.has_header) {
            let start = out.len();
            out.extend_from_slice(field.name().as_bytes());
            self.escape(start, field.name().bytes().any(self.splits_cells()), &mut out);
            out.push(self.delimiter);
        }
        if let Some(last) = out.last_mut() {
            *last = b'\n';
        }
        if self.has_bom { ["\u{feff}".as_bytes(), &out].concat() } else { out }
    }

    fn line(&self, columns: &[Cells], row: usize, out: &mut Vec<u8>) {
        for (index, cells) in columns.iter().enumerate() {
            if index > 0 {
                out.push(self.delimiter);
            }
            match cells.kind {
                _ if cells.is_null(row) => {}
                Kind::Text | Kind::Nested => {
                    let start = out.len();
                    let splits = cells.write_and_search(row, out, self.splits_cells());
                    self.escape(start, splits, out);
                }
                _ => cells.write(row, out),
            }
        }
    }
}
