//! The columns of a table, or the parts of one column.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, OnceLock};

use arrow::datatypes::Fields;

use super::column::Column;
use super::file::{FieldIndex, FileField};

/// Columns side by side. What takes a pass over all of them is worked out once, so that matching a file against them
/// costs only what the file has. Clones are cheap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Siblings(Option<Arc<Shared>>);

#[derive(Clone, Debug, Default)]
struct Shared {
    columns: Vec<Column>,
    index: OnceLock<FieldIndex<'static>>,
    fields: OnceLock<Fields>,
}

impl Siblings {
    /// As Arrow has them.
    pub fn fields(&self) -> Fields {
        let fields =
            |shared: &Arc<Shared>| shared.fields.get_or_init(|| self.iter().map(Column::field).collect()).clone();
        self.0.as_ref().map(fields).unwrap_or_default()
    }

    /// The position of the one called `name`.
    pub fn find(&self, name: &str, exactly: bool) -> Option<usize> {
        self.index()?.find(name, exactly)
    }

    /// For each column that one of `fields` supplies, in order: its position, and that field's.
    pub fn supplied_by(&self, fields: &[FileField]) -> Vec<(usize, usize)> {
        let (Some(own), theirs) = (self.index(), FieldIndex::of(fields)) else { return Vec::new() };
        let mut pairs = Vec::with_capacity(fields.len());
        for (field, FileField { name, .. }) in fields.iter().enumerate() {
            let finds_it = |&column: &usize| theirs.find(&self[column].name, self[column].exact_name) == Some(field);
            pairs.extend(own.in_any_case(name).filter(finds_it).map(|column| (column, field)));
        }
        pairs.sort_unstable();
        pairs
    }

    /// For a change that leaves the column's name as it is.
    pub fn keeping_name(&mut self, position: usize) -> &mut Column {
        let shared = Arc::make_mut(self.0.get_or_insert_default());
        shared.fields.take();
        &mut shared.columns[position]
    }

    fn index(&self) -> Option<&FieldIndex<'static>> {
        Some(self.0.as_ref()?.index.get_or_init(|| FieldIndex::new(self.iter().map(|column| column.name.clone()))))
    }
}

impl Deref for Siblings {
    type Target = Vec<Column>;

    fn deref(&self) -> &Vec<Column> {
        static NONE: Vec<Column> = Vec::new();
        self.0.as_ref().map_or(&NONE, |shared| &shared.columns)
    }
}

impl DerefMut for Siblings {
    /// Forgets what was worked out.
    fn deref_mut(&mut self) -> &mut Vec<Column> {
        let shared = Arc::make_mut(self.0.get_or_insert_default());
        shared.index.take();
        shared.fields.take();
        &mut shared.columns
    }
}

impl From<Vec<Column>> for Siblings {
    fn from(columns: Vec<Column>) -> Self {
        Self((!columns.is_empty()).then(|| Arc::new(Shared { columns, ..Shared::default() })))
    }
}
