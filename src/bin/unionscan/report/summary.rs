//! Each column's extremes, NULLs and bytes.

use serde_json::Value;
use unionscan::{Result, TableSummary, ValueText, WriteOptions, type_name};

use super::{Grid, json_line, warnings_json};
use crate::terminal::{Screen, Tone, byte_size, clip, counted, grouped, printable};

/// It has room for a UUID.
const WIDEST_CELL: usize = 36;

/// For each column, its least value and its greatest.
fn extremes<T>(summary: &TableSummary, spell: impl Fn(&ValueText, usize) -> T) -> Result<Vec<[T; 2]>> {
    let batch = summary.extremes();
    let values = batch.schema_ref().fields().iter().zip(batch.columns());
    let values = values.map(|(field, array)| ValueText::new(field, array, &WriteOptions::new()));
    values.map(|own| own.map(|own| [0, 1].map(|row| spell(&own, row)))).collect()
}

pub fn text(summary: &TableSummary, screen: Screen) -> Result<String> {
    let mut grid = Grid::new([false, false, false, false, true, true]);
    grid.add(["column", "type", "min", "max", "nulls", "bytes"].map(|heading| (heading, Tone::Strong)));
    for (column, [min, max]) in summary.columns().iter().zip(extremes(summary, |values, row| values.text(row))?) {
        let [kind, min, max] = [Some(type_name(column.data_type())), min, max]
            .map(|text| clip(&printable(&text.unwrap_or_default()), WIDEST_CELL).into_owned());
        let (nulls, bytes) = (grouped(column.nulls()), byte_size(column.bytes()));
        grid.add([column.name(), &kind, &min, &max, &nulls, &bytes].map(|cell| (cell, Tone::Plain)));
    }
    Ok(format!("{}\n{}\n", grid.render(screen), counted(summary.rows(), "row")))
}

/// Values are as JSON Lines has them.
pub fn json(summary: &TableSummary) -> Result<String> {
    let mut columns = Vec::new();
    for (column, [min, max]) in summary.columns().iter().zip(extremes(summary, |values, row| values.json(row))?) {
        let (name, kind) = (Value::from(column.name()), Value::from(type_name(column.data_type())));
        let (nulls, bytes) = (column.nulls(), column.bytes());
        columns.push(format!(
            r#"{{"name":{name},"type":{kind},"min":{min},"max":{max},"nulls":{nulls},"bytes":{bytes}}}"#
        ));
    }
    let (rows, columns, warnings) = (summary.rows(), columns.join(","), warnings_json(&summary.warnings()));
    Ok(json_line(&format!(r#"{{"rows":{rows},"columns":[{columns}],"warnings":{warnings}}}"#)))
}
