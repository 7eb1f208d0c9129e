//! Reports on files and scans, for people and as JSON. The JSON keys are a public interface.

pub mod drift;
pub mod explain;
pub mod index;
pub mod layout;
pub mod stats;
pub mod summary;
pub mod verify;

use unicode_width::UnicodeWidthStr;
use unionscan::Warning;

use crate::terminal::{Screen, Tone, is_unprintable, pad, printable};

/// One line of JSON that is safe on a terminal.
fn json_line(json: &str) -> String {
    let mut line = String::new();
    for character in json.chars() {
        match is_unprintable(character) {
            true => line += &format!("\\u{:04x}", u32::from(character)),
            false => line.push(character),
        }
    }
    line + "\n"
}

fn warnings_json(warnings: &[Warning]) -> String {
    format!("[{}]", warnings.iter().map(Warning::to_json).collect::<Vec<_>>().join(","))
}

/// Lines of cells in aligned columns.
struct Grid<const N: usize> {
    right_aligned: [bool; N],
    lines: Vec<[(String, Tone); N]>,
}

impl<const N: usize> Grid<N> {
    /// A longer cell pushes the rest of its own line aside instead of widening all.
    const WIDEST_COLUMN: usize = 60;

    fn new(right_aligned: [bool; N]) -> Self {
        Self { right_aligned, lines: Vec::new() }
    }

    fn add(&mut self, cells: [(&str, Tone); N]) {
        self.lines.push(cells.map(|(text, tone)| (printable(text).into_owned(), tone)));
    }

    fn render(&self, screen: Screen) -> String {
        let widths: [usize; N] = std::array::from_fn(|column| {
            let widths = self.lines.iter().map(|line| line[column].0.width());
            widths.filter(|&width| width <= Self::WIDEST_COLUMN).max().unwrap_or(0)
        });
        let mut text = String::new();
        for line in &self.lines {
            let used = line.iter().rposition(|(cell, _)| !cell.is_empty()).map_or(0, |last| last + 1);
            for (column, (cell, tone)) in line[..used].iter().enumerate() {
                let is_last = column + 1 == used;
                let width = if is_last && !self.right_aligned[column] { 0 } else { widths[column] };
                text += &screen.paint(*tone, &pad(cell, width, self.right_aligned[column]));
                text += if is_last { "" } else { "  " };
            }
            text.push('\n');
        }
        text
    }
}
