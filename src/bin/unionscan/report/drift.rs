//! The drift report: each column's unified type, and the types that the files have.

use serde::Serialize;
use unionscan::arrow::datatypes::DataType;
use unionscan::{ColumnDrift, DriftReport, SeenType, type_name};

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
            Some(DataType::Struct(_)) => ("struct".to_owned(), Tone::Plain),
            Some(data_type) => (type_name(data_type), Tone::Plain),
            None => ("conflict".to_owned(), Tone::Error),
        };
        let is_partial = column.files() < report.files();
        let drifted = match column.types() {
            [only] => only.name() != unified && !matches!(column.data_type(), Some(DataType::Struct(_))),
            several => !several.is_empty(),
        };
        let note = match column.types() {
            _ if column.is_partition() => "partition".to_owned(),
            [only] if is_partial && !drifted => span(only),
            _ => String::new(),
        };
        let (files, rows) = (grouped(column.files()), grouped(column.rows()));
        let coverage = if is_partial { Tone::Warning } else { Tone::Plain };
        grid.add([(&name, Tone::Plain), (&unified, tone), (&files, coverage), (&rows, coverage), (&note, Tone::Faint)]);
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
    text
}

fn span(seen: &SeenType) -> String {
    match seen.files() {
        1 => seen.first_file().to_owned(),
        _ => format!("{} … {}", seen.first_file(), seen.last_file()),
    }
}

#[derive(Serialize)]
struct ReportJson<'a> {
    files: u64,
    rows: u64,
    conflicts: usize,
    columns: Vec<ColumnJson<'a>>,
}

#[derive(Serialize)]
struct ColumnJson<'a> {
    name: &'a str,
    depth: usize,
    r#type: Option<String>,
    partition: bool,
    conflict: bool,
    fix: Option<&'a str>,
    files: u64,
    rows: u64,
    types: Vec<SeenJson<'a>>,
}

#[derive(Serialize)]
struct SeenJson<'a> {
    r#type: &'a str,
    files: u64,
    rows: u64,
    first_file: &'a str,
    last_file: &'a str,
}

pub fn json(report: &DriftReport) -> String {
    let columns = report.columns().iter().map(|column| ColumnJson {
        name: column.name(),
        depth: column.depth(),
        r#type: column.data_type().map(type_name),
        partition: column.is_partition(),
        conflict: column.data_type().is_none(),
        fix: column.fix(),
        files: column.files(),
        rows: column.rows(),
        types: column.types().iter().map(seen_json).collect(),
    });
    let (files, rows) = (report.files(), report.rows());
    let json = ReportJson { files, rows, conflicts: conflicts(report).count(), columns: columns.collect() };
    json_line(&serde_json::to_string(&json).expect("the report has only string keys"))
}

fn seen_json(seen: &SeenType) -> SeenJson<'_> {
    let (first_file, last_file) = (seen.first_file(), seen.last_file());
    SeenJson { r#type: seen.name(), files: seen.files(), rows: seen.rows(), first_file, last_file }
}
