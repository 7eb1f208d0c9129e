//! The exact text of each value of an array, shared by the table, CSV and JSON Lines.

use arrow::array::StringViewArray;
use arrow::buffer::NullBuffer;
use unionscan_kernels::views;

/// What the text of a value needs around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An integer or a boolean: JSON as it stands.
    Bare,
    /// JSON as it stands, unless it is NaN or infinite.
    Float,
    /// A decimal, a date or the like, which never holds a character that needs escaping.
    Symbol,
    /// Any text, perhaps empty.
    Text,
    /// A JSON array or object.
    Nested,
}

/// Appends the text of the value in a row.
pub type Writer<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

pub struct Cells<'a> {
    pub kind: Kind,
    nulls: Option<NullBuffer>,
    writer: Writer<'a>,
    /// The array, if it holds strings as views.
    strings: Option<&'a StringViewArray>,
}

impl<'a> Cells<'a> {
    pub fn new(
        kind: Kind,
        nulls: Option<NullBuffer>,
        writer: Writer<'a>,
        strings: Option<&'a StringViewArray>,
    ) -> Self {
        Self { kind, nulls, writer, strings }
    }

    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }

    /// Appends the UTF-8 text of a value that is not NULL.
    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        (self.writer)(row, out);
    }

    /// Like [`Cells::write`], and tells whether any byte of the text is special.
    #[inline(always)]
    pub fn write_and_search(&self, row: usize, out: &mut Vec<u8>, is_special: impl Fn(u8) -> bool) -> bool {
        if let Some(strings) = self.strings {
            return views::append_and_search(strings, row, out, is_special);
        }
        let start = out.len();
        self.write(row, out);
        out[start..].iter().fold(false, |any, &byte| any | is_special(byte))
    }
}
