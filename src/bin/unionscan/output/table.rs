//! Rows as a table for people. On a terminal it fits the width; elsewhere nothing is cut.

use std::io;

use unicode_width::UnicodeWidthStr;
use unionscan::arrow::array::RecordBatch;
use unionscan::arrow::datatypes::{DataType, Field, Schema};

use super::{Output, Sink, count_of};
use crate::terminal::{Screen, Tone, clip, counted, pad, printable};

/// Rows are laid out a page at a time, so that a long table needs little memory.
const PAGE_ROWS: usize = 1000;
const PAGE_BYTES: usize = 4 << 20;
/// Text is not cut shorter than this to make room for more columns.
const NARROWEST_TEXT: usize = 20;
/// Nor is a type's name.
const NARROWEST_TYPE: usize = 13;
/// Longer text is not padded to, as one such value would widen every line.
const WIDEST_PADDING: usize = 200;
/// A border and a space on each side of a cell.
const CELL_FRAME: usize = 3;
const NULL: &str = "NULL";

pub struct Table<'a> {
    columns: Vec<Column>,
    screen: Screen,
    preview_rows: Option<usize>,
    rows: usize,
    page_rows: usize,
    page_bytes: usize,
    has_more: bool,
    output: &'a Output,
}

struct Column {
    name: String,
    type_name: String,
    is_number: bool,
    /// Text and nested values still make sense when cut. Numbers and dates do not.
    may_be_cut: bool,
    cells: Vec<Option<String>>,
}

impl Column {
    fn widest_cell(&self) -> usize {
        self.cells.iter().map(|cell| cell.as_deref().unwrap_or(NULL).width()).max().unwrap_or(0)
    }

    fn full_width(&self) -> usize {
        self.widest_cell().max(self.name.width()).max(self.type_name.width())
    }

    fn least_width(&self) -> usize {
        let cells = if self.may_be_cut { self.widest_cell().min(NARROWEST_TEXT) } else { self.widest_cell() };
        cells.max(self.name.width().min(NARROWEST_TEXT)).max(self.type_name.width().min(NARROWEST_TYPE))
    }
}

fn may_be_cut(field: &Field) -> bool {
    let is_uuid = field.extension_type_name() == Some("arrow.uuid");
    !(is_uuid || field.data_type().is_primitive() || *field.data_type() == DataType::Boolean)
}

impl<'a> Table<'a> {
    pub fn new(schema: &Schema, output: &'a Output) -> Self {
        let columns = schema.fields().iter().map(|field| Column {
            name: printable(field.name()).into_owned(),
            type_name: printable(&unionscan::type_name(field.data_type())).into_owned(),
            is_number: field.data_type().is_numeric(),
            may_be_cut: may_be_cut(field),
            cells: Vec::new(),
        });
        Self {
            columns: columns.collect(),
            screen: output.screen,
            preview_rows: output.preview_rows,
            rows: 0,
            page_rows: 0,
            page_bytes: 0,
            has_more: false,
            output,
        }
    }

    /// The widths of the leading columns that fit.
    fn widths(&self) -> Vec<usize> {
        let full: Vec<usize> = self.columns.iter().map(Column::full_width).collect();
        let Some(room) = self.screen.width else {
            return full.into_iter().map(|width| width.min(WIDEST_PADDING)).collect();
        };
        let needed = |widths: &[usize]| {
            let ellipsis_column = if widths.len() < full.len() { 1 + CELL_FRAME } else { 0 };
            widths.iter().map(|width| width + CELL_FRAME).sum::<usize>() + ellipsis_column + 1
        };
        let mut widths: Vec<usize> = self.columns.iter().take(room).map(Column::least_width).collect();
        while widths.len() > 1 && needed(&widths) > room {
            widths.pop();
        }
        let excess = needed(&widths).saturating_sub(room);
        if let Some(only) = widths.first_mut() {
            *only = only.saturating_sub(excess).max(1);
        }
        for _ in needed(&widths)..room {
            let cut = widths.iter_mut().zip(&full).filter(|(width, full)| **width < **full);
            let Some(narrowest) = cut.map(|(width, _)| width).min() else { break };
            *narrowest += 1;
        }
        widths
    }

    /// Prints and forgets the rows held, and returns how many columns fitted.
    fn print_page(&mut self) -> io::Result<usize> {
        let widths = self.widths();
        if !widths.is_empty() {
            let mut text = self.rule(&widths, ["┌", "┬", "┐"]);
            text += &self.line(&widths, |column| (&column.name, Tone::Strong));
            text += &self.line(&widths, |column| (&column.type_name, Tone::Faint));
            text += &self.rule(&widths, ["├", "┼", "┤"]);
            for row in 0..self.page_rows {
                // Padding can make the lines far longer than their cells.
                if text.len() > PAGE_BYTES {
                    self.output.print(&std::mem::take(&mut text))?;
                }
                text += &self.line(&widths, |column| match &column.cells[row] {
                    Some(cell) => (cell, Tone::Plain),
                    None => (NULL, Tone::Faint),
                });
            }
            text += &self.rule(&widths, ["└", "┴", "┘"]);
            self.output.print(&text)?;
        }
        self.columns.iter_mut().for_each(|column| column.cells.clear());
        self.page_rows = 0;
        self.page_bytes = 0;
        Ok(widths.len())
    }

    fn rule(&self, widths: &[usize], [left, middle, right]: [&str; 3]) -> String {
        let ellipsis_column = (widths.len() < self.columns.len()).then_some(&1);
        let spans: Vec<_> = widths.iter().chain(ellipsis_column).map(|width| "─".repeat(width + 2)).collect();
        self.screen.paint(Tone::Faint, &format!("{left}{}{right}", spans.join(middle))) + "\n"
    }

    fn line<'s>(&'s self, widths: &[usize], content: impl Fn(&'s Column) -> (&'s str, Tone)) -> String {
        let border = self.screen.paint(Tone::Faint, "│");
        let mut line = border.clone();
        for (column, &width) in self.columns.iter().zip(widths) {
            let (text, tone) = content(column);
            let text = if self.screen.is_terminal() { clip(text, width) } else { text.into() };
            line += &format!(" {} {border}", self.screen.paint(tone, &pad(&text, width, column.is_number)));
        }
        if widths.len() < self.columns.len() {
            line += &self.screen.paint(Tone::Faint, " … │");
        }
        line + "\n"
    }
}

impl Sink for Table<'_> {
    fn write(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let batch_cells = self.output.values_of(batch)?;
        for row in 0..batch.num_rows() {
            if Some(self.rows) == self.preview_rows {
                self.has_more = true;
                break;
            }
            if self.page_rows == PAGE_ROWS || self.page_bytes > PAGE_BYTES && self.preview_rows.is_none() {
                self.print_page()?;
            }
            for (column, cells) in self.columns.iter_mut().zip(&batch_cells) {
                column.cells.push(cells.text(row).map(|text| {
                    // No terminal shows more bytes than this of one value.
                    let end = text.floor_char_boundary(self.screen.width.map_or(usize::MAX, |width| 64 * width));
                    printable(&text[..end]).into_owned()
                }));
                self.page_bytes +=
                    size_of::<String>() + column.cells.last().into_iter().flatten().map(String::len).sum::<usize>();
            }
            self.rows += 1;
            self.page_rows += 1;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        let shown = self.print_page()?;
        let mut notes = vec![count_of(self.rows, self.has_more)];
        if shown < self.columns.len() {
            notes.push(format!("{shown} of {} shown (see --select).", counted(self.columns.len() as u64, "column")));
        }
        notes.iter().try_for_each(|note| self.output.print(&(self.screen.paint(Tone::Faint, note) + "\n")))
    }
}
