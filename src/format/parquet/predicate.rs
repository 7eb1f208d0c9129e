//! The native predicate: leaves on column chunks and physical types, and the summaries that Parquet can vouch for.

use std::ops::Range;
use std::sync::Arc;

use super::faults::NullCounts;
use super::footer::{Order, ParquetFooter};
use super::leaf::LeafType;
use super::row_group::ParquetRowGroup;
use crate::error::Result;
use crate::format::{NativePredicate, RowGroup, Target};
use crate::predicate::{Bounds, Leaf, Predicate, Summary, Verdict};
use crate::storage::OpenFile;

pub(super) struct ParquetPredicate {
    pub footer: Arc<ParquetFooter>,
    predicate: Predicate,
    /// By slot. A nested column has no statistics of its own, and no filter reaches a leaf under a list.
    columns: Vec<Option<PredicateColumn>>,
}

pub(super) struct PredicateColumn {
    pub leaf: usize,
    pub leaf_type: LeafType,
    order: Order,
    pub required: bool,
    has_wrong_bounds: bool,
    pub null_counts: NullCounts,
}

impl PredicateColumn {
    /// From `min_value` and `max_value`, or from a column index.
    pub fn bounds<'a>(&self, min: &'a [u8], max: &'a [u8]) -> Option<Bounds<'a>> {
        // With no order stated, old writers compared signed bytes, and parquet-mr before 1.8 also corrupted them.
        let usable = self.order == Order::OfType || self.order == Order::Absent && self.leaf_type.sorts_signed();
        self.leaf_type.bounds(min, max).filter(|_| usable && !self.has_wrong_bounds)
    }
}

impl ParquetPredicate {
    pub fn new(footer: Arc<ParquetFooter>, predicate: &Predicate, targets: &[Option<&Target>]) -> Self {
        let column = |target: &Target| {
            let leaf = footer.tree.leaf_of(&target.field)?;
            let required = footer.tree.leaves[leaf].max.definition == 0;
            let leaf_type = footer.leaf_type(leaf, &target.field);
            Some(PredicateColumn {
                leaf,
                has_wrong_bounds: footer.software.has_wrong_bounds(&leaf_type),
                null_counts: footer.software.null_counts(leaf_type.physical),
                leaf_type,
                order: footer.orders[leaf],
                required,
            })
        };
        Self {
            columns: targets.iter().map(|target| column((*target)?)).collect(),
            predicate: predicate.clone(),
            footer,
        }
    }

    pub fn column(&self, leaf: &Leaf) -> Option<&PredicateColumn> {
        self.columns[leaf.column.slot].as_ref()
    }

    fn summary(&self, row_group: usize, column: &PredicateColumn) -> Summary<'_> {
        let chunk = self.footer.chunk(row_group, column.leaf);
        let statistics = &chunk.statistics;
        let bounds = match (statistics.bounds, statistics.deprecated_bounds) {
            ([Some(min), Some(max)], _) => column.bounds(min, max),
            (_, [Some(min), Some(max)]) if column.leaf_type.sorts_signed() && !column.has_wrong_bounds => {
                column.leaf_type.bounds(min, max)
            }
            _ => None,
        };
        let nulls = if column.required { Some(0) } else { statistics.nulls.filter(|&nulls| nulls <= chunk.values) };
        Summary {
            // A count that says all are NULL beside bounds contradicts itself.
            has_values: nulls.map(|nulls| nulls < chunk.values || bounds.is_some() || chunk.values == 0),
            has_nulls: nulls.map(|nulls| nulls > 0),
            has_nan: statistics.nans.map(|nans| nans > 0),
            exact: !statistics.truncated,
            bounds,
        }
    }
}

impl NativePredicate for ParquetPredicate {
    fn describe(&self) -> String {
        self.predicate.sql_with(&|bound| match &self.columns[bound.slot] {
            Some(column) => format!(
                "{}[#{} {}]",
                bound.sql(),
                self.footer.tree.leaves[column.leaf].column,
                column.leaf_type.physical.name()
            ),
            None => bound.sql(),
        })
    }

    fn judge_file(&self, _: &Leaf) -> Verdict {
        Verdict::Maybe
    }

    fn judge_row_group(&self, row_group: usize, leaf: &Leaf) -> Verdict {
        self.column(leaf).map_or(Verdict::Maybe, |column| leaf.judge(&self.summary(row_group, column)))
    }

    fn bytes_to_open(&self, _: usize) -> Option<Range<u64>> {
        None
    }

    fn open(self: Arc<Self>, _: &OpenFile, row_group: usize, use_indexes: bool) -> Result<Arc<dyn RowGroup>> {
        Ok(Arc::new(ParquetRowGroup::new(self, row_group, use_indexes)))
    }
}
