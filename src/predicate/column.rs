//! A column of the table that a filter reads, and when a file's values must be cast before it sees them.

use std::sync::Arc;

use arrow::datatypes::DataType;

use crate::schema::keys::{Domain, Keys};
use crate::schema::variant::VariantGet;
use crate::schema::{Column, FlatConversion, Kind, Shape, Table};

/// A column or struct field that the filter or an expression reads, or the items of a list that the filter skips by.
#[derive(Debug)]
pub(crate) struct BoundColumn {
    /// Its position among the filter's columns.
    pub slot: usize,
    /// Its position in the unified schema, level by level, and the name at each level.
    pub path: Vec<usize>,
    pub names: Vec<String>,
    pub exact_names: Vec<bool>,
    pub column: Column,
    /// Set if it stands for a path in the variant that `path` and `names` lead to. `column` is then its own type.
    pub get: Option<Arc<VariantGet>>,
}

impl BoundColumn {
    pub(super) fn new(table: &Table, slot: usize, path: &[usize]) -> Self {
        let (mut names, mut exact_names, mut above) = (Vec::new(), Vec::new(), &Shape::Struct);
        for (column, &position) in table.along(path).zip(path) {
            // A given schema may call the parts of a map anything.
            names.push(if *above == Shape::Map { ["key", "value"][position].into() } else { column.name.clone() });
            exact_names.push(column.exact_name);
            above = &column.shape;
        }
        Self { slot, path: path.to_vec(), names, exact_names, column: table.at(path).clone(), get: None }
    }

    pub fn name(&self) -> String {
        self.names.join(".")
    }
}

/// For a leaf or a comparison that is handed its values, in the type of `column`, and reads none itself.
pub(super) fn standing_for(column: &Column) -> Arc<BoundColumn> {
    let column = Column { cast: false, ..column.clone() };
    Arc::new(BoundColumn {
        slot: 0,
        path: Vec::new(),
        names: vec![column.name.clone()],
        exact_names: vec![true],
        column,
        get: None,
    })
}

/// Whether each value of `file` has a key of its own in `domain`.
pub(super) fn embeds(file: &Keys, domain: Domain) -> bool {
    match (file.domain, domain) {
        (Domain::Decimal { scale: from }, Domain::Decimal { scale: to }) => from <= to,
        (Domain::Temporal(a, from), Domain::Temporal(b, to)) => a == b && from >= to,
        (Domain::Float(from), Domain::Float(to)) => from <= to,
        (from, Domain::Real) => matches!(from, Domain::Float(_)) || file.is_integer(),
        (from, to) => from == to,
    }
}

/// The conversion that must run before the filter can see a file's values, if they cannot stand for themselves.
pub(super) fn needed_cast(bound: &BoundColumn, kind: &Kind) -> Option<FlatConversion> {
    let Shape::Flat(unified) = &bound.column.shape else { return None };
    let conversion = FlatConversion::to_column(&bound.name(), kind, &bound.column)?;
    let exact = match (Keys::of_kind(kind), Keys::of(unified).map(|keys| keys.domain)) {
        _ if conversion.spells_uuids() || conversion.makes_nulls() => false,
        (None, None) => !bound.column.cast || !matches!(unified, DataType::FixedSizeBinary(_)),
        _ if bound.column.cast => conversion.is_lossless(),
        (Some(file), Some(Domain::Float(_))) => embeds(&file, Domain::Real),
        (Some(file), Some(domain @ Domain::Decimal { .. })) => embeds(&file, domain),
        _ => true,
    };
    (!exact).then_some(conversion)
}
