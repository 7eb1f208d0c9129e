//! What to read from a table, before its columns are known.

use std::sync::Arc;

use arrow::datatypes::{DataType, Schema, SchemaRef};

use super::choice::Chosen;
use super::picking::Picking;
use crate::catalog::{Origin, Unified};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::expr::{Form, Operand};
use crate::filter::{Filter, Selection};
use crate::predicate::{Binder, Scalar, Watched};
use crate::schema::{Column, Shape, Table, dictionary_layout, offset_layout, type_name};

/// What to read from a table.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub filter: Option<Filter>,
    /// Each is a column's name, or else an expression. `None` is every column.
    pub select: Option<Vec<String>>,
    /// The columns and struct fields to take out of those.
    pub exclude: Vec<String>,
    /// Whether the file name and the row number come along even if they are not selected.
    pub adds_provenance: bool,
    /// Only the number of rows is wanted.
    pub counts: bool,
    /// Only the extremes and the NULLs of the selected columns are.
    pub summarizes: bool,
    pub picking: Picking,
    /// What a split's plan made of its picking.
    pub chosen: Option<Arc<Chosen>>,
    pub limit: Option<u64>,
    pub pushdown: bool,
    pub ordered: bool,
    pub string_views: bool,
    /// The columns to return as dictionaries.
    pub dictionaries: Vec<String>,
    pub batch_size: Option<usize>,
    /// What `now()` is, in microseconds. Unless a split has fixed it, it is the time at which the scan starts.
    pub now: Option<i64>,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            filter: None,
            select: None,
            exclude: Vec::new(),
            adds_provenance: true,
            counts: false,
            summarizes: false,
            picking: Picking::default(),
            chosen: None,
            limit: None,
            pushdown: true,
            ordered: true,
            string_views: true,
            dictionaries: Vec::new(),
            batch_size: None,
            now: None,
        }
    }
}

/// A column of the output.
pub(crate) enum Selected {
    /// By where in the table it is.
    Column(Vec<usize>),
    Computed {
        name: String,
        /// As it was selected.
        sql: String,
        value: Arc<Scalar>,
    },
}

impl Selected {
    pub fn path(&self) -> Option<&Vec<usize>> {
        if let Self::Column(path) = self { Some(path) } else { None }
    }

    pub fn column<'a>(&'a self, table: &'a Table) -> &'a Column {
        match self {
            Self::Column(path) => table.at(path),
            Self::Computed { value, .. } => &value.column,
        }
    }

    pub fn name(&self, table: &Table) -> String {
        match self {
            Self::Column(path) => table.name_of(path),
            Self::Computed { name, .. } => name.clone(),
        }
    }

    pub fn as_expression(&self) -> Option<(&str, &Arc<Scalar>)> {
        if let Self::Computed { name, value, .. } = self { Some((name, value)) } else { None }
    }

    pub fn watched(&self, table: &Table, binder: &mut Binder<'_>) -> Watched {
        match self {
            Self::Column(path) => binder.watch_column(self.name(table), path.clone()),
            Self::Computed { value, .. } => Watched::new(self.name(table), value.clone()),
        }
    }

    /// What selects it again.
    pub fn text(&self, table: &Table) -> String {
        if let Self::Computed { sql, .. } = self { sql.clone() } else { self.name(table) }
    }

    fn bind(text: &str, table: &Table, binder: &mut Binder<'_>) -> Result<Self> {
        if let Some(path) = table.find(text) {
            return Ok(Self::Column(path));
        }
        let unknown = |more: String| Error::unknown_column(text, table.unknown(text) + &more);
        let selection = match Selection::parse(text) {
            Ok(selection) if !selection.is_lone_literal() => selection,
            Err(error) if Selection::may_be_expression(text) => {
                return Err(unknown(format!("\nNor is it an expression: {error}")));
            }
            _ => return Err(unknown(String::new())),
        };
        let plain_name = selection.operand.column_name().filter(|_| selection.alias.is_none());
        if let Some(path) = plain_name.and_then(|name| table.find(&name)) {
            return Ok(Self::Column(path));
        }
        let value = binder.output(&selection.operand).map_err(|error| match error.kind() {
            // `user-id` is more likely a name than a difference.
            ErrorKind::UnknownColumn if !Selection::may_be_expression(text) => unknown(String::new()),
            _ => error,
        })?;
        Ok(Self::Computed { name: selection.alias.unwrap_or_else(|| text.trim().into()), sql: text.into(), value })
    }
}

impl Request {
    pub fn filtered_names(&self) -> Vec<String> {
        self.filter.iter().flat_map(|filter| filter.expr.named_columns()).collect()
    }

    /// Whether it may name a field that is inside a list or a map.
    pub fn may_name_fields_of_items(&self) -> bool {
        let mut does = self.select.iter().flatten().chain(&self.picking.order).any(|text| text.contains(['.', '[']));
        let mut visit = |operand: &Operand| {
            does |= matches!(operand.form(), Some(Form::Field(_) | Form::Subscript));
            does |= operand.column_name().is_some_and(|name| name.contains('.'));
        };
        self.filter.iter().for_each(|filter| filter.expr.visit(&mut visit));
        does
    }

    /// The columns of the output. One that is selected twice comes once.
    pub fn selected(&self, unified: &Unified, binder: &mut Binder<'_>) -> Result<Vec<Selected>> {
        let (table, origins) = (&unified.table, &unified.origins);
        let mut selected = Vec::new();
        for text in self.select.iter().flatten() {
            match starred(text, unified)? {
                Some(paths) => selected.extend(paths.into_iter().map(Selected::Column)),
                None => selected.push(Selected::bind(text, table, binder)?),
            }
        }
        let (mut paths, mut expressions) = (foldhash::HashSet::default(), foldhash::HashSet::default());
        selected.retain(|output| match output {
            Selected::Column(path) => paths.insert(path.clone()),
            Selected::Computed { sql, .. } => expressions.insert(sql.clone()),
        });
        let comes_along = |origin| match origin {
            Origin::Files | Origin::Partition(_) => self.select.is_none(),
            Origin::Filename | Origin::RowNumber => self.adds_provenance,
            Origin::Elsewhere => false,
        };
        let others = (0..origins.len()).filter(|&index| comes_along(origins[index])).map(|index| vec![index]);
        selected.extend(others.filter(|path| !paths.contains(path)).map(Selected::Column));
        let had_columns = !selected.is_empty();
        self.exclude.iter().try_for_each(|name| leave_out(name, &mut selected, table))?;
        if had_columns && selected.is_empty() && !self.counts {
            return Err(Error::new(
                ErrorKind::InvalidArgument,
                "--exclude leaves no column. Exclude fewer, or select others",
            ));
        }
        if !expressions.is_empty() || self.select.iter().flatten().any(|text| Selection::before_star(text).is_some()) {
            refuse_repeated_names(&selected, table)?;
        }
        Ok(selected)
    }

    pub fn output_schema(&self, table: &Table, selected: &[Selected]) -> Result<SchemaRef> {
        let fields = selected.iter().map(|output| output.column(table).field().with_name(output.name(table)));
        let mut fields: Vec<_> =
            fields.map(|field| if self.string_views { field } else { offset_layout(&field) }).collect();
        for name in self.dictionaries.iter().filter(|_| !self.counts && !self.summarizes) {
            let path = table.find(name);
            let is_meant = |output: &Selected| match output {
                Selected::Column(own) => Some(own) == path.as_ref(),
                Selected::Computed { name: own, .. } => own == name,
            };
            match selected.iter().position(is_meant) {
                Some(position) => fields[position] = dictionary_layout(&fields[position])?,
                None if path.is_some() => {}
                None => return Err(Error::unknown_column(name, format!("--dictionary: {}", table.unknown(name)))),
            }
        }
        Ok(Arc::new(Schema::new(fields)))
    }
}

/// What `*` or `a.*` stands for. `None` for any other text, and where a column has that very name.
fn starred(text: &str, Unified { table, origins, .. }: &Unified) -> Result<Option<Vec<Vec<usize>>>> {
    let Some(above) = Selection::before_star(text).filter(|_| table.find(text).is_none()) else { return Ok(None) };
    if above.is_empty() {
        let own = (0..origins.len()).filter(|&index| matches!(origins[index], Origin::Files | Origin::Partition(_)));
        return Ok(Some(own.map(|index| vec![index]).collect()));
    }
    let path = table.find(above).ok_or_else(|| Error::unknown_column(above, table.unknown(above)))?;
    let column = table.at(&path);
    Column::report_conflicts(&[(table.name_of(&path), column)])?;
    if !matches!(column.shape, Shape::Struct | Shape::Flat(DataType::Null)) {
        let message = format!("{text} stands for a struct's fields, and {above} is {}", type_name(&column.data_type()));
        return Err(Error::new(ErrorKind::InvalidArgument, message).with_fix("Select it without the star"));
    }
    Ok(Some((0..column.children.len()).map(|field| [&path[..], &[field]].concat()).collect()))
}

/// Takes out of `selected` the column called `name`, with any of its fields.
fn leave_out(name: &str, selected: &mut Vec<Selected>, table: &Table) -> Result<()> {
    let (before, path) = (selected.len(), table.find(name));
    selected.retain(|output| match output {
        Selected::Column(own) => !path.as_ref().is_some_and(|path| own.starts_with(path)),
        // One may take the place of the column that is left out.
        Selected::Computed { name: own, .. } => own != name || path.is_some(),
    });
    let Some(path) = path else {
        let unknown = || Error::unknown_column(name, table.unknown(name));
        return if selected.len() < before { Ok(()) } else { Err(unknown()) };
    };
    match selected.iter().filter_map(Selected::path).find(|own| path.starts_with(own)).map(|own| table.name_of(own)) {
        Some(whole) => {
            Err(Error::new(ErrorKind::InvalidArgument, format!("{name} cannot be taken out of the struct {whole}"))
                .with_fix(format_args!("Exclude all of that, or select its fields instead of it, as '{whole}.*'")))
        }
        None => Ok(()),
    }
}

fn refuse_repeated_names(selected: &[Selected], table: &Table) -> Result<()> {
    let mut names = foldhash::HashSet::default();
    match selected.iter().map(|output| output.name(table)).find(|name| !names.insert(name.clone())) {
        Some(name) => {
            let message = format!("two selected columns are called {name}. Give one another name with AS");
            Err(Error::new(ErrorKind::InvalidArgument, message))
        }
        None => Ok(()),
    }
}
