//! The drift report: each column's unified type, and the types that the files have.

use unionscan::arrow::datatypes::DataType;
use unionscan::{ColumnDrift, DriftReport, SchemaChange, SeenType, type_name};

use super::{Grid, json_line};
use crate::terminal::{Screen, Tone, counted, grouped, printable};

pub fn conflicts(report: &DriftReport) -> impl Iterator<Item = &ColumnDrift> {
    report.columns().iter().filter(|column| column.data_type().is_none())
}

pub fn text(report: &DriftReport, screen: Screen) -> String {
    let mut grid = Grid::new([false, false, true, true, false]);
    grid.add(["column", "type", "files", "rows", ""].map(|heading| (heading, Tone::Strong)));
    for column in report.columns() {
        let name = format!("{}{}", "  ".repeat(column.depth()), column.name());
        let (unified, tone) = match column.data_type() {
            // Its fields follow.
            Some(own @ DataType::Struct(_)) if type_name(own) != "variant" => ("struct".to_owned(), Tone::Plain),
            Some(data_type) => (type_name(data_type), Tone::Plain),
            None => ("conflict".to_owned(), Tone::Error),
        };
        let is_partial = column.files() < report.files();
        let drifted = column.has_drifted();
        let note = match column.types() {
            _ if column.is_partition() => "partition".to_owned(),
            [only] if is_partial && !drifted => span(only),
            _ => String::new(),
        };
        let (files, rows) = (grouped(column.files()), grouped(column.rows()));
        let coverage = if is_partial { Tone::Warning } else { Tone::Plain };
        grid.add([(&name, Tone::Plain), (&unified, tone), (&files, coverage), (&rows, coverage), (&note, Tone::Faint)]);
        if !column.other_spellings().is_empty() {
            let spellings = format!("{}  also {}", "  ".repeat(column.depth()), column.other_spellings().join(", "));
            grid.add([&spellings, "", "", "", ""].map(|cell| (cell, Tone::Faint)));
        }
        for seen in column.types().iter().filter(|_| drifted) {
            let cells = ["", &format!("↳ {}", seen.name()), &grouped(seen.files()), &grouped(seen.rows()), &span(seen)];
            grid.add(cells.map(|cell| (cell, Tone::Faint)));
        }
    }
    let columns = report.columns().iter().filter(|column| column.depth() == 0).count() as u64;
    let totals = [counted(report.files(), "file"), counted(report.rows(), "row"), counted(columns, "column")];
    let mut text = format!("{}\n{}\n", grid.render(screen), totals.join(", "));
    for column in conflicts(report) {
        if let Some(fix) = column.fix() {
            let label = screen.paint(Tone::Error, "conflict");
            text += &format!("{label} in {}: fix it with {}\n", printable(column.name()), printable(fix));
        }
    }
    for rename in report.renames() {
        let (old, new, reason) = (rename.old_name(), rename.new_name(), rename.reason());
        let line = format!("{old} ends where {new} begins ({reason}): if they are one, use {}", rename.fix());
        text += &format!("{} {}\n", screen.paint(Tone::Warning, "renamed?"), printable(&line));
    }
    text
}

fn span(seen: &SeenType) -> String {
    match seen.files() {
        1 => seen.first_file().to_owned(),
        _ => format!("{} … {}", seen.first_file(), seen.last_file()),
    }
}

pub fn json(report: &DriftReport, changes: Option<&[SchemaChange]>) -> String {
    json_line(&report.to_json(changes))
}

pub fn changes_text(changes: &[SchemaChange], screen: Screen) -> String {
    let line = |change: &SchemaChange| {
        let verdict =
            if change.breaks_readers() { screen.paint(Tone::Error, " (breaks readers)") } else { String::new() };
        format!("{}{verdict}\n", printable(&change.to_string()))
    };
    if changes.is_empty() { "no column has changed\n".into() } else { changes.iter().map(line).collect() }
}
