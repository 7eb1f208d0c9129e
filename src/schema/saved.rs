//! The columns in the JSON of an earlier drift report.

use std::iter::Peekable;

use arrow::datatypes::DataType;
use serde::Deserialize;

use super::column::{Column, Shape};
use super::names::parse_type;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limits;

#[derive(Deserialize)]
struct Report {
    files: u64,
    columns: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    /// With those of the structs above it.
    name: String,
    depth: usize,
    r#type: Option<String>,
    files: u64,
}

/// A column, or a part of one.
#[derive(Clone)]
pub(crate) struct SavedPart {
    pub name: String,
    /// `None` for a conflict in or below it.
    pub type_name: Option<String>,
    /// How many files lacked it. The report does not tell that inside lists and maps.
    pub lacking: Option<u64>,
    /// Those that have rows of their own.
    fields: Vec<SavedPart>,
}

impl SavedPart {
    pub fn columns_in(json: &str) -> Result<Vec<Self>> {
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorKind::InvalidArgument, format!("this is no saved schema: {cause}"))
                .with_fix("Save one with `unionscan schema PATH --format json`")
        };
        let report: Report =
            serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(|error| invalid(&error))?;
        let mut rows = report.columns.into_iter().peekable();
        let columns = Self::level(&mut rows, "", 0, report.files);
        rows.next().map_or(Ok(columns), |row| Err(invalid(&format_args!("{} lies under no struct", row.name))))
    }

    fn level(rows: &mut Peekable<impl Iterator<Item = Row>>, prefix: &str, depth: usize, files: u64) -> Vec<Self> {
        let mut parts = Vec::new();
        while let Some(row) = rows.next_if(|row| row.depth == depth && depth <= Limits::DEEPEST) {
            parts.push(Self {
                name: row.name.strip_prefix(prefix).unwrap_or(&row.name).into(),
                fields: Self::level(rows, &format!("{}.", row.name), depth + 1, files),
                type_name: row.r#type,
                lacking: Some(files.saturating_sub(row.files)),
            });
        }
        parts
    }

    /// The column that it describes. One that was saved with a conflict has one, which a cast can resolve.
    pub fn to_column(&self, saved_in: &str, depth: usize) -> Result<Column> {
        let nested = [("struct", Shape::Struct, None), ("list", Shape::List, Some(1)), ("map", Shape::Map, Some(2))];
        for (kind, shape, count) in nested.into_iter().filter(|_| depth < Limits::DEEPEST) {
            if let Some(parts) = self.parts_as(kind).filter(|parts| count.is_none_or(|count| count == parts.len())) {
                let children = parts.iter().map(|part| part.to_column(saved_in, depth + 1)).collect::<Result<_>>()?;
                return Ok(Column::new(&self.name, shape, children));
            }
        }
        let shape = match &self.type_name {
            Some(name) => match parse_type(name).map_err(|error| error.in_column(&self.name))? {
                variant @ DataType::Struct(_) => return Ok(Column::of_type(&self.name, &variant)),
                flat => Shape::Flat(flat),
            },
            None => Shape::Conflict { seen: vec![("in conflict".into(), saved_in.into())], fix: "string" },
        };
        Ok(Column::new(&self.name, shape, Vec::new()))
    }

    /// Its parts, if it is a `struct`, a `list` or a `map` as `kind` says.
    pub fn parts_as(&self, kind: &str) -> Option<Vec<Self>> {
        if !self.fields.is_empty() {
            return (kind == "struct").then(|| self.fields.clone());
        }
        let inside = self.type_name.as_ref()?.strip_prefix(kind)?.strip_prefix('<')?.strip_suffix('>')?;
        let part = |(position, text): (usize, &str)| {
            let (name, type_name) = match kind {
                "struct" => text.split_once(": ")?,
                "list" => ("item", text),
                _ => (*["key", "value"].get(position)?, text),
            };
            Some(Self { name: name.into(), type_name: Some(type_name.into()), lacking: None, fields: Vec::new() })
        };
        outermost_items(inside).enumerate().map(part).collect()
    }
}

fn outermost_items(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0isize;
    let is_outer_comma = move |character| {
        depth += isize::from("<([".contains(character)) - isize::from(">)]".contains(character));
        character == ',' && depth == 0
    };
    list.split(is_outer_comma).map(str::trim).filter(|item| !item.is_empty())
}
