//! Wide rows for people: a line for each value, which is never cut.

use std::io;

use unicode_width::UnicodeWidthStr;
use unionscan::arrow::array::RecordBatch;
use unionscan::arrow::datatypes::Schema;

use super::{Output, Sink, count_of};
use crate::terminal::{Tone, pad, printable};

/// A longer name pushes its own value aside instead of all.
const WIDEST_NAME: usize = 60;

pub struct Vertical<'a> {
    /// Padded and painted.
    names: Vec<String>,
    rows: usize,
    has_more: bool,
    output: &'a Output,
}

impl<'a> Vertical<'a> {
    pub fn new(schema: &Schema, output: &'a Output) -> Self {
        let names: Vec<_> = schema.fields().iter().map(|field| printable(field.name())).collect();
        let width = names.iter().map(|name| name.width()).filter(|&width| width <= WIDEST_NAME).max().unwrap_or(0);
        let names = names.iter().map(|name| output.screen.paint(Tone::Strong, &pad(name, width, false))).collect();
        Self { names, rows: 0, has_more: false, output }
    }
}

impl Sink for Vertical<'_> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let (columns, screen) = (self.output.values_of(batch)?, self.output.screen);
        for row in 0..batch.num_rows() {
            if Some(self.rows) == self.output.preview_rows {
                self.has_more = true;
                break;
            }
            self.rows += 1;
            let mut text = screen.paint(Tone::Faint, &format!("── row {} ──", self.rows)) + "\n";
            for (name, values) in self.names.iter().zip(&columns) {
                let value =
                    values.text(row).map_or_else(|| screen.paint(Tone::Faint, "NULL"), |own| printable(&own).into());
                text += &format!("{name}  {value}\n");
            }
            self.output.print(&text)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.output.print(&(self.output.screen.paint(Tone::Faint, &count_of(self.rows, self.has_more)) + "\n"))
    }
}
