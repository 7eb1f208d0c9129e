//! Adaptation as a public service, with no I/O.

use std::collections::HashMap;
use std::fmt;
use std::hash::BuildHasher;

use arrow::datatypes::{DataType, Field, Schema};

use super::adapt::adapt;
use super::bind::{Binder, time_now};
use super::column::BoundColumn;
use super::tree::Predicate;
use crate::error::Result;
use crate::filter::Filter;
use crate::limits::Limits;
use crate::schema::{Column, FieldIndex, FileField, Kind, Table};

/// One of the conditions that a filter joins with `AND`, bound to the unified schema. It displays as SQL.
///
/// Conjuncts come from [`Filter::bind`], in a normal form: there is no `NOT`, the conditions on one column are merged,
/// and literals have the column's type. Adapting also turns an expression into conditions on bare columns, where it can.
#[derive(Clone)]
pub struct Conjunct(Predicate);

impl Conjunct {
    /// The columns that it reads. A struct's field has a dotted name.
    pub fn columns(&self) -> Vec<String> {
        self.0.columns().iter().map(|column| column.name()).collect()
    }
}

impl fmt::Display for Conjunct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.sql())
    }
}

impl fmt::Debug for Conjunct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Conjunct({self})")
    }
}

fn conjuncts_of(predicate: Predicate) -> Vec<Conjunct> {
    match predicate {
        Predicate::Constant(true) => Vec::new(),
        Predicate::And(parts) => parts.iter().cloned().map(Conjunct).collect(),
        single => vec![Conjunct(single)],
    }
}

impl Filter {
    /// Binds the filter to a unified schema, for [`adapt_filter_for_file`]. Names match ignoring case, and `now()` is
    /// the time of this call.
    ///
    /// Fails if the schema lacks a column, or if a literal does not suit its column.
    pub fn bind(&self, schema: &Schema) -> Result<Vec<Conjunct>> {
        Limits::new().max_filter_depth(Limits::DEEPEST).check_filter_depth(self.depth())?;
        Ok(conjuncts_of(Binder::new(&Table::from_arrow(schema, false), time_now()).bind(&self.expr)?))
    }
}

/// What a filter asks of one file. These three cases are all there will be.
#[derive(Clone, Debug)]
pub enum AdaptedFilter {
    /// No row can match, so the file need not be read.
    NoRows,
    /// Every row matches.
    AllRows,
    /// A row matches if it passes each of these. There is at least one.
    Remaining(Vec<Conjunct>),
}

impl AdaptedFilter {
    /// What there is to push down: nothing, if no row matches or every row does.
    pub fn conjuncts(&self) -> &[Conjunct] {
        if let Self::Remaining(conjuncts) = self { conjuncts } else { &[] }
    }
}

/// Adapts a filter to a file that may lack some of its columns.
///
/// A missing column is NULL in every row: a comparison with it cannot pass, with or without a `NOT` around it,
/// `IS NULL` is TRUE, and `IS NOT NULL` is FALSE. The result matches exactly the rows that the filter does.
///
/// ```
/// use unionscan::arrow::datatypes::{DataType, Field, Schema};
/// use unionscan::{AdaptedFilter, Filter, adapt_filter_for_file};
///
/// let unified = Schema::new(vec![Field::new("id", DataType::Int64, true), Field::new("score", DataType::Int64, true)]);
/// let conjuncts = "id = 7 AND score IS NULL".parse::<Filter>()?.bind(&unified)?;
/// assert_eq!(adapt_filter_for_file(&conjuncts, &["id"]).conjuncts()[0].to_string(), "id = 7");
/// assert!(matches!(adapt_filter_for_file(&conjuncts, &["score"]), AdaptedFilter::NoRows));
/// # Ok::<(), unionscan::Error>(())
/// ```
pub fn adapt_filter_for_file(conjuncts: &[Conjunct], file_column_names: &[impl AsRef<str>]) -> AdaptedFilter {
    adapt_filter_for_file_with_types(conjuncts, file_column_names, &HashMap::<String, DataType>::new())
}

/// Like [`adapt_filter_for_file`], and casts literals down to the file's own types.
///
/// A literal beyond a type's range is resolved by its operator. A column that is not in `file_column_types` has the
/// unified type. A struct's type tells which of its fields the file has.
///
/// ```
/// use std::collections::HashMap;
/// use unionscan::arrow::datatypes::{DataType, Field, Schema};
/// use unionscan::{Filter, adapt_filter_for_file_with_types};
///
/// let unified = Schema::new(vec![Field::new("x", DataType::Int64, true)]);
/// let conjuncts = "x < 3e9".parse::<Filter>()?.bind(&unified)?;
/// let types = HashMap::from([("x".to_string(), DataType::Int32)]);
/// let adapted = adapt_filter_for_file_with_types(&conjuncts, &["x"], &types);
/// assert_eq!(adapted.conjuncts()[0].to_string(), "x IS NOT NULL");
/// # Ok::<(), unionscan::Error>(())
/// ```
pub fn adapt_filter_for_file_with_types(
    conjuncts: &[Conjunct],
    file_column_names: &[impl AsRef<str>],
    file_column_types: &HashMap<String, DataType, impl BuildHasher>,
) -> AdaptedFilter {
    let names = FieldIndex::new(file_column_names.iter().map(|name| name.as_ref()));
    let types: Vec<_> = file_column_types.iter().collect();
    let typed = FieldIndex::new(types.iter().map(|(name, _)| name.as_str()));
    let kind_of = |bound: &BoundColumn| -> Option<Kind> {
        let name = file_column_names[names.find(&bound.names[0], bound.exact_names[0])?].as_ref();
        let Some(position) = typed.find(name, bound.exact_names[0]) else {
            return Some(bound.get.as_ref().map_or_else(|| bound.column.as_file_field().kind, |get| get.kind()));
        };
        let field: FileField =
            Column::from_arrow(&Field::new(name, types[position].1.clone(), true), false).as_file_field();
        let chain =
            field.descend(bound.names.iter().map(String::as_str).zip(bound.exact_names.iter().copied()).skip(1));
        let kind = &chain.get(bound.names.len() - 1)?.kind;
        Some(bound.get.as_ref().filter(|_| !kind.is_null()).map_or_else(|| kind.clone(), |get| get.kind()))
    };
    match adapt(&Predicate::junction(true, conjuncts.iter().map(|conjunct| conjunct.0.clone())), &kind_of) {
        Predicate::Constant(false) => AdaptedFilter::NoRows,
        Predicate::Constant(true) => AdaptedFilter::AllRows,
        remaining => AdaptedFilter::Remaining(conjuncts_of(remaining)),
    }
}
