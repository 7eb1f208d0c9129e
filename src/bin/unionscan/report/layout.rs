//! Why filters skip as much as they do: the sizes of row groups, how their ranges overlap, and what files lack.

use unionscan::{ColumnLayout, Layout};

use super::{Grid, json_line};
use crate::terminal::{Screen, Tone, byte_size, counted, grouped, printable};

const HEIGHTS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const FILES_NAMED: usize = 3;

pub fn text(layout: &Layout, screen: Screen) -> String {
    let (rows, bytes) = (layout.row_group_rows().map(grouped), layout.row_group_bytes().map(byte_size));
    let totals = [(layout.files(), "file"), (layout.row_groups(), "row group"), (layout.rows(), "row")];
    let mut text = totals.map(|(count, noun)| counted(count, noun)).join(", ") + "\n";
    if layout.row_groups() == 0 {
        return text;
    }
    text += &format!("A row group has {} to {} rows, with a median of {}.\n", rows[0], rows[2], rows[1]);
    text += &format!("It takes {} to {}, with a median of {}.\n\n", bytes[0], bytes[2], bytes[1]);
    let mut grid = Grid::new([false, false, true, true, true, true, true]);
    let headings = ["column", "ranges", "overlap", "files", "no statistics", "no page index", "no bloom filter"];
    grid.add(headings.map(|heading| (heading, Tone::Strong)));
    for column in layout.columns() {
        let height = |depth: &f64| HEIGHTS[((depth * HEIGHTS.len() as f64) as usize).min(HEIGHTS.len() - 1)];
        let picture: String = column.depths().iter().map(height).collect();
        let overlap = column.overlap().map(|share| format!("{:.0}%", 100.0 * share)).unwrap_or_default();
        let [statistics, pages, blooms] =
            lacking(column).map(|paths| if paths.is_empty() { String::new() } else { grouped(paths.len() as u64) });
        let cells = [column.name(), &picture, &overlap, &grouped(column.files()), &statistics, &pages, &blooms];
        grid.add(cells.map(|cell| (cell, Tone::Plain)));
    }
    text += &grid.render(screen);
    text += &screen.paint(Tone::Faint, "\nA filter skips row groups only by a column whose overlap is low.");
    text.push('\n');
    for (kind, what) in ["statistics", "page index", "bloom filter"].iter().enumerate() {
        // Few columns have bloom filters, so only their absence from some of a column's files is news.
        let is_news = |column: &ColumnLayout, paths: &[&str]| kind < 2 || (paths.len() as u64) < column.files();
        let of_columns = layout.columns().iter().map(|column| (column, lacking(column)[kind].clone()));
        let mut paths: Vec<_> =
            of_columns.filter(|(column, paths)| is_news(column, paths)).flat_map(|(_, paths)| paths).collect();
        paths.sort_unstable();
        paths.dedup();
        if !paths.is_empty() {
            let (named, others) = paths.split_at(paths.len().min(FILES_NAMED));
            let more =
                if others.is_empty() { String::new() } else { format!(" and {} more", grouped(others.len() as u64)) };
            text += &format!("No {what} for some column: {}{more}\n", printable(&named.join(", ")));
        }
    }
    text
}

/// The files without statistics, a page index and a bloom filter.
fn lacking(column: &ColumnLayout) -> [Vec<&str>; 3] {
    [
        column.without_statistics().collect(),
        column.without_page_index().collect(),
        column.without_bloom_filter().collect(),
    ]
}

pub fn json(layout: &Layout) -> String {
    json_line(&layout.to_json())
}
