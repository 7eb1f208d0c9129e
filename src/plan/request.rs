//! What to read from a table, before its columns are known.

use std::sync::Arc;

use arrow::datatypes::{Schema, SchemaRef};

use crate::catalog::{Origin, Unified};
use crate::error::{Error, ErrorKind, Result};
use crate::filter::Filter;
use crate::predicate::named_columns;
use crate::schema::{Table, offset_layout};

/// What to read from a table.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub filter: Option<Filter>,
    /// `None` is every column.
    pub select: Option<Vec<String>>,
    /// Whether the file name and the row number come along even if they are not selected.
    pub adds_provenance: bool,
    /// Only the number of rows is wanted.
    pub counts: bool,
    pub limit: Option<u64>,
    pub pushdown: bool,
    pub ordered: bool,
    pub string_views: bool,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            filter: None,
            select: None,
            adds_provenance: true,
            counts: false,
            limit: None,
            pushdown: true,
            ordered: true,
            string_views: true,
        }
    }
}

impl Request {
    pub fn filtered_names(&self) -> Vec<String> {
        self.filter.iter().flat_map(|filter| named_columns(&filter.expr)).collect()
    }

    /// Where in the table each output column is. One that is selected twice comes once.
    pub fn output_paths(&self, unified: &Unified) -> Result<Vec<Vec<usize>>> {
        let (table, origins) = (&unified.table, &unified.origins);
        let find =
            |name: &String| table.find(name).ok_or_else(|| Error::new(ErrorKind::UnknownColumn, table.unknown(name)));
        let mut paths: Vec<Vec<usize>> = self.select.iter().flatten().map(find).collect::<Result<_>>()?;
        let mut selected = foldhash::HashSet::default();
        paths.retain(|path| selected.insert(path.clone()));
        let comes_along = |origin| match origin {
            Origin::Files | Origin::Partition(_) => self.select.is_none(),
            Origin::Filename | Origin::RowNumber => self.adds_provenance,
            Origin::Elsewhere => false,
        };
        paths.extend(
            (0..origins.len())
                .filter(|&index| comes_along(origins[index]))
                .map(|index| vec![index])
                .filter(|path| !selected.contains(path)),
        );
        Ok(if self.counts { Vec::new() } else { paths })
    }

    pub fn output_schema(&self, table: &Table, paths: &[Vec<usize>]) -> SchemaRef {
        let fields = paths.iter().map(|path| table.at(path).field().with_name(table.name_of(path)));
        Arc::new(Schema::new(
            fields.map(|field| if self.string_views { field } else { offset_layout(&field) }).collect::<Vec<_>>(),
        ))
    }
}
