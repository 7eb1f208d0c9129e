//! Each column's extremes, NULLs and bytes.

use std::io;

use unionscan::{ColumnSummary, TableSummary, type_name};

use super::Grid;
use crate::output::{first_value, quoted};
use crate::terminal::{Screen, Tone, byte_size, clip, counted, grouped, printable};

const WIDEST_CELL: usize = 32;

pub fn text(summary: &TableSummary, screen: Screen) -> io::Result<String> {
    let mut grid = Grid::new([false, false, false, false, true, true]);
    grid.add(["column", "type", "min", "max", "nulls", "bytes"].map(|heading| (heading, Tone::Strong)));
    for column in summary.columns() {
        let (min, max) = (first_value(&column.min(), false)?, first_value(&column.max(), false)?);
        let [kind, min, max] = [Some(type_name(column.data_type())), min, max]
            .map(|text| clip(&printable(&text.unwrap_or_default()), WIDEST_CELL).into_owned());
        let (nulls, bytes) = (grouped(column.nulls()), byte_size(column.bytes()));
        grid.add([column.name(), &kind, &min, &max, &nulls, &bytes].map(|cell| (cell, Tone::Plain)));
    }
    Ok(format!("{}\n{}\n", grid.render(screen), counted(summary.rows(), "row")))
}

/// Values are as JSON Lines has them.
pub fn json(summary: &TableSummary) -> io::Result<String> {
    let object = |column: &ColumnSummary| {
        let [min, max] = [column.min(), column.max()]
            .map(|end| Ok::<_, io::Error>(first_value(&end, true)?.unwrap_or("null".into())));
        let (name, kind) = (quoted(column.name()), quoted(&type_name(column.data_type())));
        let (min, max, nulls, bytes) = (min?, max?, column.nulls(), column.bytes());
        Ok(format!(r#"{{"name":{name},"type":{kind},"min":{min},"max":{max},"nulls":{nulls},"bytes":{bytes}}}"#))
    };
    let columns = summary.columns().iter().map(object).collect::<io::Result<Vec<_>>>()?;
    Ok(format!("{{\"rows\":{},\"columns\":[{}]}}\n", summary.rows(), columns.join(",")))
}
